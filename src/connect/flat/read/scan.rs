//! Takes parsed blocks in file order, mends wrong cuts, and applies the limits and the data policy.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, BooleanArray, Int32Array, Int64Array, RecordBatch, StringViewArray, TimestampMillisecondArray,
};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt, stream};

use super::block_parser::{BadRow, BlockParser, ParsedBlock};
use super::blocks::{BLOCK_BYTES, Block, Blocks, MAX_RECORD_BYTES, Source, record_too_long};
use super::{BadRows, FlatTable, REJECT_COLUMNS};
use crate::connect::files::FilePattern;
use crate::error::{Error, Result, shown_from, shown_value};
use crate::operator::{Batches, Monitor, Operator, Plan, ReaderState, RowCounts, Threads, batch_of};

const MOST_LOGGED: u64 = 10;

#[derive(Debug)]
pub(crate) struct FlatScan {
    pub table: FlatTable,
    pub columns: Vec<usize>,
    /// A rejected row names its file from here, also when another machine reads it.
    pub working_folder: PathBuf,
    schema: SchemaRef,
    pub(super) parser: BlockParser,
    pub(super) block_bytes: usize,
}

impl FlatScan {
    pub fn new(table: FlatTable, columns: Vec<usize>) -> Result<Self> {
        let wanted = (0..table.layout.fields.len()).map(|field| columns.contains(&field)).collect();
        let parser = BlockParser::new(Arc::clone(&table.layout), &table.options, wanted);
        Ok(Self {
            schema: Arc::new(table.schema().project(&columns)?),
            table,
            columns,
            working_folder: std::env::current_dir().unwrap_or_default(),
            parser,
            block_bytes: BLOCK_BYTES,
        })
    }

    fn placed(&self, error: Error) -> Error {
        self.table.span.iter().fold(error, Error::at)
    }
}

impl fmt::Display for FlatScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files: Vec<_> = self.table.files.iter().map(ToString::to_string).collect();
        let columns: Vec<_> = self.schema.fields().iter().map(|field| field.name().as_str()).collect();
        write!(f, "files=[{}], columns=[{}]", files.join(", "), columns.join(", "))
    }
}

impl Operator for FlatScan {
    const NAME: &'static str = "FlatScan";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn estimated_rows(&self) -> Option<usize> {
        const BYTES_PER_CELL: usize = 10;
        let bytes: u64 = self.table.files.iter().map(FilePattern::estimated_bytes).sum();
        Some(bytes as usize / (BYTES_PER_CELL * self.table.layout.fields.len()) + 1)
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let files = FilePattern::find_all(&self.table.files).map_err(|error| self.placed(error))?;
        let reads_pipe = files.iter().any(|file| file.is_pipe());
        let blocks = Blocks::new(files, Arc::clone(&self.table.layout), &self.table.options, self.block_bytes);
        let scan = Arc::clone(&self);
        let parsed = Threads::of(&context)
            .map(stream::iter(blocks), move |mut block| Ok((scan.parser.parse(&mut block)?, block)));
        let reading = Reading {
            scan: Arc::clone(&self),
            parsed,
            monitor: Monitor::of(&context),
            place: Place::default(),
            reads_pipe,
        };
        reading.report(false);
        let batches = stream::try_unfold(reading, |mut reading| async move {
            Ok(reading.next_batch().await?.map(|batch| (batch, reading)))
        });
        Ok(batches.map_err(move |error| self.placed(error)).boxed())
    }
}

struct Reading {
    scan: Arc<FlatScan>,
    parsed: BoxStream<'static, Result<(ParsedBlock, Block)>>,
    monitor: Arc<Monitor>,
    place: Place,
    reads_pipe: bool,
}

#[derive(Default)]
struct Place {
    /// The start of a record that the last block did not finish.
    unfinished: Vec<u8>,
    lines_in_file: u64,
    records_in_file: u64,
    records: u64,
    bad_rows: u64,
    first_bad_row: Option<String>,
    joined_lines: usize,
    first_joined_line: Option<String>,
}

impl Reading {
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.scan.table.options.limit != Some(self.place.records) {
            let Some((mut parsed, mut block)) = self.parsed.try_next().await? else { break };
            if let Some(lines) = block.skipped_lines {
                (self.place.lines_in_file, self.place.records_in_file) = (lines, 0);
            }
            if !self.place.unfinished.is_empty() {
                // The block was cut inside a record, so what a thread made of it is void.
                self.place.unfinished.append(&mut block.text);
                block.text = std::mem::take(&mut self.place.unfinished);
                parsed = self.scan.parser.parse(&mut block)?;
            }
            self.place.unfinished = block.text[parsed.consumed..].to_vec();
            let lines = parsed.lines;
            let batch = self.accept(parsed, &block.file)?;
            self.place.lines_in_file += lines;
            if self.place.unfinished.len() > MAX_RECORD_BYTES {
                return Err(record_too_long(&self.line(&block.file, 0)));
            }
            if batch.num_rows() > 0 {
                return Ok(Some(batch));
            }
        }
        self.finish();
        Ok(None)
    }

    fn accept(&mut self, mut parsed: ParsedBlock, file: &Source) -> Result<RecordBatch> {
        let scan = Arc::clone(&self.scan);
        let options = &scan.table.options;
        let left = |limit: Option<u64>, used: u64| limit.map_or(usize::MAX, |limit| (limit - used) as usize);
        let rows = parsed
            .rows
            .min(left(options.limit, self.place.records))
            .min(left(options.limit_per_file, self.place.records_in_file));
        parsed.bad_rows.retain(|bad| bad.fault.row < rows);
        for bad in &parsed.bad_rows {
            self.judge(bad, file)?;
        }
        if let Some(&line) = parsed.joined_lines.first().filter(|_| rows > 0 && self.place.joined_lines == 0) {
            self.place.first_joined_line = Some(self.line(file, line));
        }
        self.place.joined_lines += parsed.joined_lines.len();

        let column = |&index: &usize| match parsed.columns.get(index) {
            Some(Some(array)) => array.slice(0, rows),
            _ => match index - parsed.columns.len() {
                which if options.bad_rows != BadRows::Keep => source_column(which, rows, file),
                which if which < REJECT_COLUMNS.len() => self.reject_column(which, rows, &parsed.bad_rows, file),
                which => source_column(which - REJECT_COLUMNS.len(), rows, file),
            },
        };
        let columns = scan.columns.iter().map(column).collect();
        let batch = batch_of(&scan.schema, columns, rows)?;
        self.place.records += rows as u64;
        self.place.records_in_file += rows as u64;
        self.report(false);

        if (parsed.bad_rows.is_empty() && parsed.empty_rows.is_empty()) || options.bad_rows == BadRows::Keep {
            return Ok(batch);
        }
        let mut good = vec![true; rows];
        parsed.bad_rows.iter().for_each(|bad| good[bad.fault.row] = false);
        parsed.empty_rows.iter().filter(|&&row| row < rows).for_each(|&row| good[row] = false);
        Ok(filter_record_batch(&batch, &BooleanArray::from(good))?)
    }

    fn judge(&mut self, bad: &BadRow, file: &Source) -> Result<()> {
        let FlatTable { name, options, .. } = &self.scan.table;
        self.place.bad_rows += 1;
        let described = || format!("{}: {}", self.line(file, bad.line), self.cause(bad));
        let advice = options.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
        let failure =
            |message| Err(Error::data(message).with_hint(format!("the record is {}{advice}", shown_value(&bad.text))));
        match (options.bad_rows, options.max_bad_rows) {
            (BadRows::Fail, _) => return failure(described()),
            (_, Some(most)) if self.place.bad_rows > most => {
                return failure(format!("more than {most} bad rows (maxErrorCount): {}", described()));
            }
            (BadRows::Log, _) if self.place.bad_rows <= MOST_LOGGED => {
                self.monitor.warn(format!("{name}: rejected {}", described()))
            }
            (BadRows::Drop, _) if self.place.bad_rows == 1 => self.place.first_bad_row = Some(described()),
            _ => {}
        }
        Ok(())
    }

    fn reject_column(&self, which: usize, rows: usize, bad_rows: &[BadRow], file: &Source) -> ArrayRef {
        let mut bad_rows = bad_rows.iter().peekable();
        let rows = (0..rows).map(|row| bad_rows.next_if(|bad| bad.fault.row == row));
        let record = |bad: &BadRow| (self.place.records + bad.fault.row as u64 + 1) as i64;
        match which {
            0 => Arc::new(rows.map(|bad| bad.map(record)).collect::<Int64Array>()),
            1 => Arc::new(rows.map(|bad| bad.map(|bad| bad.fault.field as i32 + 1)).collect::<Int32Array>()),
            2 => Arc::new(rows.map(|bad| bad.map(|bad| &bad.text)).collect::<StringViewArray>()),
            3 => Arc::new(rows.map(|bad| bad.map(|bad| self.cause(bad))).collect::<StringViewArray>()),
            _ => Arc::new(
                rows.map(|bad| bad.map(|_| shown_from(&self.scan.working_folder, &file.path)))
                    .collect::<StringViewArray>(),
            ),
        }
    }

    fn cause(&self, bad: &BadRow) -> String {
        format!("field `{}`: {}", self.scan.table.layout.fields[bad.fault.field].name, bad.fault.cause)
    }

    fn line(&self, file: &Source, line_in_block: u64) -> String {
        file.place(self.place.lines_in_file + line_in_block)
    }

    fn finish(&self) {
        let (name, Place { bad_rows, joined_lines, .. }) = (&self.scan.table.name, &self.place);
        if let Some(first) = &self.place.first_bad_row {
            self.monitor.warn(format!("{name}: dropped {bad_rows} bad row(s); the first is {first}"));
        }
        if self.scan.table.options.bad_rows == BadRows::Log && *bad_rows > MOST_LOGGED {
            self.monitor
                .warn(format!("{name}: rejected {} more; connect port 1 to keep them all", bad_rows - MOST_LOGGED));
        }
        if let Some(first) = &self.place.first_joined_line {
            self.monitor.warn(format!(
                "{name}: {joined_lines} record(s) hold a line break outside quotes; the first starts at {first}"
            ));
        }
        self.report(true);
    }

    fn report(&self, is_drained: bool) {
        let rows = RowCounts { read: self.place.records, written: 0, rejected: self.place.bad_rows };
        self.monitor
            .observed()
            .readers
            .insert(self.scan.table.name.clone(), ReaderState { rows, is_drained, reads_pipe: self.reads_pipe });
    }
}

fn source_column(which: usize, rows: usize, file: &Source) -> ArrayRef {
    let text = |text: Option<&str>| Arc::new(std::iter::repeat_n(text, rows).collect::<StringViewArray>());
    match which {
        0 => Arc::new(Int64Array::from_value(file.number as i64, rows)),
        1 => text(Some(&file.path.to_string_lossy())),
        2 => Arc::new(Int64Array::from_value(file.bytes as i64, rows)),
        3 => Arc::new(TimestampMillisecondArray::from(vec![file.modified; rows])),
        _ => text(file.sheet.as_ref().map(|(name, _)| name.as_str())),
    }
}
