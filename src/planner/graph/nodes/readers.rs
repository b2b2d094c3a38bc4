//! The nodes that read files.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident, lit};

use super::{NodePlanner, filling};
use crate::connect::arrow_file::ArrowTable;
use crate::connect::files::FilePattern;
use crate::connect::flat::{BadRows, FlatTable, Layout, REJECT_COLUMNS, ReadOptions};
use crate::connect::parquet::ParquetTable;
use crate::error::{At, Excerpt, Result};
use crate::job::Reader;
use crate::planner::graph::document::TextOptions;
use crate::planner::graph::plans;
use crate::script::{self, Type};

pub(super) fn flat_file(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    read_text(node, false)
}

pub(super) fn csv(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    read_text(node, true)
}

pub(super) fn parquet(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (schema, files) = (filling::source_schema(node.outputs[0].metadata), files(node)?);
    if !files.iter().all(FilePattern::has_random_access) {
        return Err(node.span().error("Parquet is read only from a local file or from S3"));
    }
    let table = ParquetTable::declared(files.clone(), schema, node.span());
    read_table(node, files, Arc::new(table))
}

pub(super) fn arrow(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let table =
        ArrowTable { schema: filling::source_schema(node.outputs[0].metadata), files: files(node)?, span: node.span() };
    read_table(node, table.files.clone(), Arc::new(table))
}

fn read_table(
    node: &mut NodePlanner<'_, '_>,
    files: Vec<FilePattern>,
    table: Arc<dyn TableProvider>,
) -> Result<Vec<LogicalPlan>> {
    node.step.readers.push(Reader { name: node.id.clone(), files, check: None });
    Ok(vec![filling::from_table(node, scan(&node.id, table)?, node.outputs[0].metadata)?])
}

fn files(node: &mut NodePlanner<'_, '_>) -> Result<Vec<FilePattern>> {
    let urls = node.attributes.required(&["fileURL", "file"])?;
    patterns(node, &urls)
}

pub(super) fn patterns(node: &NodePlanner<'_, '_>, urls: &Excerpt) -> Result<Vec<FilePattern>> {
    let pattern = |url: &Excerpt| FilePattern::of_url(url, node.project, node.connections).at(&url.span());
    let files: Vec<_> = urls.items(&[';']).iter().map(pattern).collect::<Result<_>>()?;
    if files.is_empty() { Err(urls.error("`fileURL` names no file")) } else { Ok(files) }
}

fn scan(name: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan(TableReference::bare(name), provider_as_source(table), None)?.build()?)
}

pub(super) fn scan_text(node: &mut NodePlanner<'_, '_>, table: FlatTable) -> Result<LogicalPlan> {
    let (name, files) = (table.name.clone(), table.files.clone());
    let rows = scan(&name, Arc::new(table))?;
    node.step.readers.push(Reader { name, files, check: Some(rows.clone()) });
    Ok(rows)
}

fn read_text(node: &mut NodePlanner<'_, '_>, is_csv: bool) -> Result<Vec<LogicalPlan>> {
    let metadata = node.outputs[0].metadata;
    let attributes = &mut *node.attributes;
    let mut text = TextOptions::read(attributes)?;
    if is_csv && !metadata.declares_quotes() {
        text.quotes.get_or_insert([b'"'; 2]);
    }
    metadata.check_flat(&metadata.read_positions(), &node.outputs[0].span)?;
    let mut layout = metadata.layout(&metadata.read_positions(), &text, attributes.charset()?, false);
    let trim =
        attributes.choice(&["trim"], &[("true", Some(true)), ("false", Some(false)), ("default", None)])?.flatten();
    let (start, end) =
        (attributes.flag(&["skipLeadingBlanks"])?.or(trim), attributes.flag(&["skipTrailingBlanks"])?.or(trim));
    for field in &mut layout.fields {
        (field.trim_start, field.trim_end) = (start.unwrap_or(field.trim_start), end.unwrap_or(field.trim_end));
    }

    let header = attributes.flag(&["header", "skipFirstLine"])?.map(u64::from);
    let options = ReadOptions {
        skip_per_file: attributes
            .count(&["skipSourceRows"])?
            .or(header)
            .or(metadata.header_rows)
            .unwrap_or(is_csv.into()),
        joins_lines: !is_csv,
        merges_delimiters: attributes.flag(&["treatMultipleDelimitersAsOne"])?.unwrap_or(false),
        ..ReadOptions::default()
    };
    attributes.ignore(&["verbose", "parser"]);
    read_records(node, layout, options)
}

/// Adds what all readers of text have in common: the files, the data policy, the limits and the reject port.
pub(super) fn read_records(
    node: &mut NodePlanner<'_, '_>,
    layout: Layout,
    options: ReadOptions,
) -> Result<Vec<LogicalPlan>> {
    let (metadata, files) = (node.outputs[0].metadata, files(node)?);
    let attributes = &mut *node.attributes;
    let controlled = if node.outputs.len() > 1 { BadRows::Keep } else { BadRows::Log };
    let bad_rows = attributes
        .choice(&["dataPolicy"], &[("strict", BadRows::Fail), ("controlled", controlled), ("lenient", BadRows::Drop)])?
        .unwrap_or_default();
    let options = ReadOptions {
        bad_rows,
        max_bad_rows: attributes.count(&["maxErrorCount"])?.filter(|_| bad_rows == controlled),
        skip: attributes.count(&["skipRows", "skipRecords"])?.unwrap_or(0),
        limit_per_file: attributes.count(&["numSourceRecords"])?,
        limit: attributes.count(&["numRecords"])?,
        describes_files: filling::is_needed(metadata),
        ..options
    };
    attributes.only(&["incrementalFile", "incrementalKey"], &[])?;

    let table = FlatTable { name: node.id.clone(), files, layout: Arc::new(layout), options, span: Some(node.span()) };
    let rows = scan_text(node, table)?;
    if bad_rows != BadRows::Keep {
        let good = filling::from_text(node, rows, metadata)?;
        // Under another policy, a reject port stays empty.
        let none = (node.outputs.len() > 1)
            .then(|| rejects(node, LogicalPlanBuilder::empty(false).build()?, false))
            .transpose()?;
        return Ok([good].into_iter().chain(none).collect());
    }
    let rows = node.shared(rows)?;
    let is_good = ident(REJECT_COLUMNS[0].0).is_null();
    let good = filling::from_text(node, plans::filter(rows.clone(), is_good.clone())?, metadata)?;
    Ok(vec![good, rejects(node, plans::filter(rows, !is_good)?, true)?])
}

/// The fields of the reject port are filled by position.
fn rejects(node: &NodePlanner<'_, '_>, rows: LogicalPlan, has_columns: bool) -> Result<LogicalPlan> {
    let (record, span) = (&node.outputs[1].metadata.record, &node.outputs[1].span);
    let hint = "its fields are the record number, the field number, the record's text, the message and, if wanted, the file name";
    if !(4..=REJECT_COLUMNS.len()).contains(&record.fields.len()) {
        return Err(span
            .error(format!("the metadata of a reject port has 4 or 5 fields, not {}", record.fields.len()))
            .with_hint(hint));
    }
    let mut values = Vec::new();
    for (field, (column, data_type)) in record.fields.iter().zip(&REJECT_COLUMNS) {
        let value = if has_columns { ident(*column) } else { lit(ScalarValue::try_new_null(data_type)?) };
        let stored = script::store(value, Type::holding(data_type).unwrap_or(Type::Null), field, span);
        values.push(stored.map_err(|error| error.with_hint(hint))?);
    }
    plans::record_of(rows, values, record)
}
