//! The fields with `auto_filling`, which a reader fills itself.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::ScalarValue;
use datafusion::functions::expr_fn::now;
use datafusion::logical_expr::{Expr, LogicalPlan, cast, ident, lit};

use super::NodePlanner;
use crate::connect::flat::SOURCE_COLUMNS;
use crate::error::Result;
use crate::job::{Direction, POSITION};
use crate::planner::graph::document::{Filling, Metadata};
use crate::planner::graph::keys::Key;
use crate::planner::graph::plans;
use crate::script::{self, RecordField, Type};

const ORDINAL: &str = "#row";

pub(super) fn is_needed(metadata: &Metadata) -> bool {
    metadata.read_positions().len() < metadata.record.fields.len()
}

/// Of the other fields.
pub(super) fn source_schema(metadata: &Metadata) -> SchemaRef {
    Arc::new(plans::schema_of(metadata.read_positions().into_iter().map(|position| &metadata.record.fields[position])))
}

/// The records of rows that have the other fields, and [`SOURCE_COLUMNS`] if filling [`is_needed`].
pub(super) fn from_text(node: &NodePlanner<'_, '_>, rows: LogicalPlan, metadata: &Metadata) -> Result<LogicalPlan> {
    filled(node, rows, metadata, true, |field| Ok(ident(&field.name)))
}

/// The records of rows that have the other fields, but may have nulls where a field takes none.
pub(super) fn from_table(node: &NodePlanner<'_, '_>, rows: LogicalPlan, metadata: &Metadata) -> Result<LogicalPlan> {
    filled(node, rows, metadata, false, |field| match field.container {
        Some(_) => Ok(ident(&field.name)),
        None => script::store(ident(&field.name), field.value_type, field, &node.span()),
    })
}

/// For rows that are whole records already.
pub(super) fn overwritten(node: &NodePlanner<'_, '_>, rows: LogicalPlan, metadata: &Metadata) -> Result<LogicalPlan> {
    if is_needed(metadata) { from_table(node, rows, metadata) } else { Ok(rows) }
}

fn filled(
    node: &NodePlanner<'_, '_>,
    mut rows: LogicalPlan,
    metadata: &Metadata,
    knows_files: bool,
    other: impl Fn(&RecordField) -> Result<Expr>,
) -> Result<LogicalPlan> {
    let (span, [source, name, size, time, sheet]) = (node.span(), SOURCE_COLUMNS.map(|(name, _)| name));
    let uses =
        |filling| metadata.all_positions().into_iter().any(|position| metadata.filling(position) == Some(filling));
    if uses(Filling::RowCount) {
        rows = plans::numbered(rows, ORDINAL, &span)?;
    }
    if uses(Filling::SourceRowCount) {
        let key = Vec::from_iter(knows_files.then(|| Key::numbering(source, &span)));
        rows = node.runs(0, rows, &key, Direction::Unchecked, true, 0)?;
    }
    let value = |(position, field): (usize, &RecordField)| {
        let of_file =
            |column: &str, value_type| match knows_files {
                true => Ok((ident(column), value_type)),
                false => Err(span
                    .error(format!("only a reader of flat files or spreadsheets can fill the field `{}`", field.name))),
            };
        let (value, value_type) = match metadata.filling(position) {
            None => return other(field),
            Some(Filling::SourceName) => of_file(name, Type::String)?,
            Some(Filling::SourceSize) => of_file(size, Type::Long)?,
            Some(Filling::SourceTime) => of_file(time, Type::Date)?,
            Some(Filling::SheetName) => of_file(sheet, Type::String)?,
            Some(Filling::RowCount) => (ident(ORDINAL), Type::Long),
            Some(Filling::SourceRowCount) => (ident(POSITION), Type::Long),
            Some(Filling::RowTime) => (script::now(&span)?, Type::Date),
            Some(Filling::ReaderTime) => (cast(now(), Type::Date.arrow()), Type::Date),
            Some(Filling::Default) => {
                field.default.clone().map_or((lit(ScalarValue::Null), Type::Null), |own| (lit(own), field.value_type))
            }
        };
        script::store(value, value_type, field, &span)
    };
    plans::record_of(
        rows,
        metadata.record.fields.iter().enumerate().map(value).collect::<Result<Vec<_>>>()?,
        &metadata.record,
    )
}
