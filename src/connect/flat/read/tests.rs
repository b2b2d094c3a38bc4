use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::record_batch::RecordBatch;
use datafusion::execution::TaskContext;
use futures::TryStreamExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Quoting, Spelling};
use crate::text::Charset;

fn layout(field: &str, record: &str, quoting: Quoting) -> Layout {
    let delimiter = |text: &str| Delimiter::any_of(text.split('/').map(str::to_owned)).unwrap();
    let column = |name, data_type, end| FieldLayout::new(name, data_type, FieldEnd::Delimiter(delimiter(end)));
    Layout {
        fields: vec![
            column("a", DataType::Utf8View, field),
            column("n", DataType::Int32, field),
            column("b", DataType::Utf8View, record),
        ],
        field_delimiter: Some(delimiter(field)),
        record_delimiter: Some(delimiter(record)),
        quoting,
        charset: Charset::UTF_8,
    }
}

fn read(table: &FlatTable, columns: Vec<usize>, block_bytes: usize, simd: bool) -> RecordBatch {
    let schema = Arc::new(table.schema().project(&columns).unwrap());
    let mut scan = scan::FlatScan::new(table.clone(), columns).unwrap();
    scan.block_bytes = block_bytes;
    if !simd {
        scan.parser = scan.parser.without_simd();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let batches = Arc::new(scan).open(&[], Arc::new(TaskContext::default())).unwrap();
    concat_batches(&schema, &runtime.block_on(batches.try_collect::<Vec<_>>()).unwrap()).unwrap()
}

fn pieces() -> impl Strategy<Value = Vec<u8>> {
    let rows = ["x,1,y\n", "\"p,\n\"\"q\",22,\"r\"\r\n", "é,,a text of some length\n", "x||3||y\r\n", "x,no,\n"];
    let scraps: [&[u8]; 11] = [b",", b"\n", b"\r", b"\"", b"'", b"|", b"7", b" ", b"z", b"\xFF", "я".as_bytes()];
    let piece = prop_oneof![
        5 => proptest::sample::select(rows.map(str::as_bytes).to_vec()),
        2 => proptest::sample::select(scraps.to_vec()),
    ];
    proptest::collection::vec(piece, 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rows_and_verdicts_do_not_depend_on_blocks_simd_or_columns(
        text in pieces(),
        block_bytes in 1_usize..150,
        (field, record) in proptest::sample::select(vec![(",", "\n"), (",", "\n"), ("||", "\r\n"), (",", "\r\n/\n/\r/\n\r")]),
        quoting in proptest::sample::select(vec![Quoting::Off, Quoting::AsNeeded(b'"'), Quoting::Always(*b"\"'")]),
        joins_lines: bool,
        skip_per_file in 0_u64..2,
    ) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("in"), text).unwrap();
        let table = FlatTable {
            name: "in".into(),
            files: vec![FilePattern::new(folder.path(), "in")],
            layout: Arc::new(layout(field, record, quoting)),
            options: ReadOptions { bad_rows: BadRows::Keep, joins_lines, skip_per_file, ..ReadOptions::default() },
            span: None,
        };
        let whole = read(&table, (0..7).collect(), 1 << 16, false);
        whole.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
        prop_assert_eq!(&read(&table, (0..7).collect(), block_bytes, true), &whole);
        prop_assert_eq!(read(&table, vec![3, 6], block_bytes, true), whole.project(&[3, 6]).unwrap());
    }

    #[test]
    fn quick_numbers_agree_with_thorough_ones(text in "-?[0-9]{0,18}[.:/ -]?[0-9]{0,4}", scale in 0_i8..5) {
        let padded = [text.as_bytes(), &[b'1'; columns::PADDING]].concat();
        if let Some(value) = values::quick_integer(&padded, 0, text.len()) {
            prop_assert_eq!(Ok(value), values::integer(&text, &Spelling::Plain));
        }
        if let Some(value) = values::quick_decimal(&padded, 0, text.len(), 9 - scale as usize, scale as usize) {
            prop_assert_eq!(Ok(value), values::decimal(&text, &Spelling::Plain, 9, scale));
        }
        if let Some(value) = values::quick_float(&padded, 0, text.len()) {
            prop_assert_eq!(Ok(value), values::float(&text, &Spelling::Plain));
        }
    }
}
