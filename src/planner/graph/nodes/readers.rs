use std::sync::Arc;

use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::catalog::TableProvider;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident, lit};

use super::NodePlanner;
use crate::connect::files::FilePattern;
use crate::connect::flat::{BadRows, FlatTable, REJECT_COLUMNS, ReadOptions};
use crate::connect::parquet::ParquetTable;
use crate::error::{At, Result};
use crate::job::Reader;
use crate::planner::graph::document::{TextOptions, local_path};
use crate::planner::graph::plans;
use crate::script::{self, Type};
use crate::text::Charset;

pub(super) fn flat_file(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    read_text(node, false)
}

pub(super) fn csv(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    read_text(node, true)
}

pub(super) fn parquet(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (record, span) = (&node.outputs[0].metadata.record, node.span());
    let fields: Vec<Field> =
        record.fields.iter().map(|field| Field::new(&field.name, field.value_type.arrow(), true)).collect();
    let files = files(node)?;
    node.step.readers.push(Reader { name: node.id.clone(), files: files.clone(), check: None });
    let table = ParquetTable::declared(files, Arc::new(Schema::new(fields)), span.clone());
    let values = record.fields.iter().map(|field| script::store(ident(&field.name), field.value_type, field, &span));
    Ok(vec![plans::record_of(scan(node, Arc::new(table))?, values.collect::<Result<Vec<_>>>()?, record)?])
}

fn files(node: &mut NodePlanner<'_, '_>) -> Result<Vec<FilePattern>> {
    let urls = node.attributes.required(&["fileURL", "file"])?;
    let files: Vec<_> = urls
        .items(&[';'])
        .iter()
        .map(|url| FilePattern::of(local_path(url)?, node.project, node.connections).at(&url.span()))
        .collect::<Result<_>>()?;
    if files.is_empty() { Err(urls.error("`fileURL` names no file")) } else { Ok(files) }
}

fn scan(node: &NodePlanner<'_, '_>, table: Arc<dyn TableProvider>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::scan(TableReference::bare(node.id.as_str()), provider_as_source(table), None)?.build()?)
}

fn read_text(node: &mut NodePlanner<'_, '_>, is_csv: bool) -> Result<Vec<LogicalPlan>> {
    let (metadata, files) = (node.outputs[0].metadata, files(node)?);
    let attributes = &mut *node.attributes;
    let mut text = TextOptions::read(attributes)?;
    if is_csv && !metadata.declares_quotes() {
        text.quotes.get_or_insert([b'"'; 2]);
    }
    let charset = attributes.parsed(&["charset", "encoding"], Charset::parse)?.unwrap_or(Charset::UTF_8);
    let all: Vec<usize> = (0..metadata.record.fields.len()).collect();
    let mut layout = metadata.layout(&all, &text, charset, false);
    let trim =
        attributes.choice(&["trim"], &[("true", Some(true)), ("false", Some(false)), ("default", None)])?.flatten();
    let (start, end) =
        (attributes.flag(&["skipLeadingBlanks"])?.or(trim), attributes.flag(&["skipTrailingBlanks"])?.or(trim));
    for field in &mut layout.fields {
        (field.trim_start, field.trim_end) = (start.unwrap_or(field.trim_start), end.unwrap_or(field.trim_end));
    }

    let controlled = if node.outputs.len() > 1 { BadRows::Keep } else { BadRows::Log };
    let bad_rows = attributes
        .choice(&["dataPolicy"], &[("strict", BadRows::Fail), ("controlled", controlled), ("lenient", BadRows::Drop)])?
        .unwrap_or_default();
    let header = attributes.flag(&["header", "skipFirstLine"])?.map(u64::from);
    let options = ReadOptions {
        bad_rows,
        max_bad_rows: attributes.count(&["maxErrorCount"])?.filter(|_| bad_rows == controlled),
        skip_per_file: attributes
            .count(&["skipSourceRows"])?
            .or(header)
            .or(metadata.header_rows)
            .unwrap_or(is_csv.into()),
        skip: attributes.count(&["skipRows"])?.unwrap_or(0),
        limit_per_file: attributes.count(&["numSourceRecords"])?,
        limit: attributes.count(&["numRecords"])?,
        joins_lines: !is_csv,
        ..ReadOptions::default()
    };
    attributes.only(&["treatMultipleDelimitersAsOne"], &["false"])?;
    attributes.only(&["incrementalFile", "incrementalKey"], &[])?;
    attributes.ignore(&["verbose", "parser"]);

    let table = FlatTable {
        name: node.id.clone(),
        files: files.clone(),
        layout: Arc::new(layout),
        options,
        span: Some(node.span()),
    };
    let rows = scan(node, Arc::new(table))?;
    node.step.readers.push(Reader { name: node.id.clone(), files, check: Some(rows.clone()) });
    let fields = plans::fields_of(&metadata.record, "");
    if bad_rows != BadRows::Keep {
        let good = plans::record_of(rows, fields, &metadata.record)?;
        // Under another policy, a reject port stays empty.
        let none = (node.outputs.len() > 1)
            .then(|| rejects(node, LogicalPlanBuilder::empty(false).build()?, false))
            .transpose()?;
        return Ok([good].into_iter().chain(none).collect());
    }
    let rows = node.shared(rows)?;
    let is_good = ident(REJECT_COLUMNS[0].0).is_null();
    let good = plans::record_of(plans::filter(rows.clone(), is_good.clone())?, fields, &metadata.record)?;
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
