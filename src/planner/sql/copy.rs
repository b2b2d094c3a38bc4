//! `COPY ... TO`: a query and a file, as a job.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef, TimeUnit};
use datafusion::logical_expr::{Expr, LogicalPlan, cast};

use super::Names;
use super::file_tables::{self, FileFormat};
use crate::connect::files::FilePattern;
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, FlatWriter, Layout, Quoting, Spelling, WriteOptions};
use crate::connect::sheets::SheetWriter;
use crate::error::{Error, Result, Span};
use crate::job::{self, Job, OutputFile, Sink, Step, Target};
use crate::project::Options;
use crate::text::{Charset, DatePattern, NumberStyle, Zone};

pub(crate) fn copy_job(
    plan: LogicalPlan,
    path: &str,
    mut options: Options,
    names: &Names<'_>,
    span: Span,
) -> Result<Job> {
    let file = OutputFile::at(&FilePattern::of(path, &names.project.root, names.connections)?, false, true)?;
    let mut keeps_order = super::keeps_input_order(&plan);
    let (plan, target) = match FileFormat::settle(&mut options, path)? {
        FileFormat::Parquet => (plan, Target::Parquet(file)),
        FileFormat::Json => (plan, Target::Json { file, as_lines: false }),
        FileFormat::JsonLines => (plan, Target::Json { file, as_lines: true }),
        FileFormat::Xlsx => {
            let writer = SheetWriter::of(plan.schema().as_arrow());
            (plan, Target::Xlsx(file, writer))
        }
        format @ (FileFormat::Csv | FileFormat::Tsv) => {
            let delimiter = file_tables::delimiter(&mut options)?
                .unwrap_or_else(|| if format == FileFormat::Tsv { "\t" } else { "," }.to_owned());
            let charset = file_tables::charset(&mut options)?.unwrap_or(Charset::UTF_8);
            let null_text = options.text(&["null", "nullstr"])?.unwrap_or_default();
            // The casts of `as_csv` stand above any ORDER BY, whose order only one stream is sure to keep.
            keeps_order = super::order::is_ordered(&plan);
            let (plan, layout) = as_csv(plan, &delimiter, &null_text, charset)?;
            let options =
                WriteOptions { header: options.flag(&["header"])?.unwrap_or(true), ..WriteOptions::default() };
            (plan, Target::Flat(file, FlatWriter { layout: Arc::new(layout), options }))
        }
    };
    options.finish()?;
    let sink = Sink { name: "copy".to_owned(), keeps_order, plan, target, span };
    Ok(Job { steps: vec![Step { sinks: vec![sink], ..Step::named(&format!("copy to {path}")) }], ..Job::default() })
}

/// The plan with its text in the form that the writer quotes, and the layout for it.
fn as_csv(plan: LogicalPlan, delimiter: &str, null_text: &str, charset: Charset) -> Result<(LogicalPlan, Layout)> {
    let layout = csv_layout(plan.schema().fields(), delimiter, null_text, charset)?;
    let column = |(index, field): (usize, &FieldLayout)| {
        cast(Expr::from(plan.schema().qualified_field(index)), field.data_type.clone()).alias(format!("#{index}"))
    };
    let columns: Vec<Expr> = layout.fields.iter().enumerate().map(column).collect();
    Ok((job::project(plan, columns)?, layout))
}

/// RFC 4180, with ISO dates. An empty text is `""`, and null is nothing.
pub(crate) fn csv_layout(columns: &[FieldRef], delimiter: &str, null_text: &str, charset: Charset) -> Result<Layout> {
    let (between, line_end) = (
        Delimiter::any_of([delimiter.to_owned()]).unwrap_or_else(|| Delimiter::character(',')),
        Delimiter::character('\n'),
    );
    let date = DatePattern::new("yyyy-MM-dd", Zone::Utc).map_err(Error::internal)?;
    let field = |(index, column): (usize, &FieldRef)| {
        let (data_type, spelling) = match column.data_type() {
            text if text.is_string() => (DataType::Utf8View, Spelling::Plain),
            DataType::Binary => (DataType::BinaryView, Spelling::Plain),
            DataType::Date32 => (DataType::Date32, Spelling::Date(date.clone())),
            local @ DataType::Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, None) => {
                (local.clone(), Spelling::Date(date.clone().with_any_time()))
            }
            other => (other.clone(), Spelling::Inferred(NumberStyle::Point)),
        };
        let end = FieldEnd::Delimiter(if index + 1 == columns.len() { line_end.clone() } else { between.clone() });
        FieldLayout { spelling, null_text: null_text.to_owned(), ..FieldLayout::new(column.name(), data_type, end) }
    };
    let fields = columns.iter().enumerate().map(field).collect();
    Ok(Layout {
        fields,
        field_delimiter: Some(between),
        record_delimiter: Some(line_end),
        quoting: Quoting::AsNeeded(b'"'),
        charset,
    })
}
