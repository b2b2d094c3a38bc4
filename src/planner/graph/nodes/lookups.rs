//! Lookup tables. A table is the plans of what has been put into it so far.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{LogicalPlan, Values, ident, lit};

use super::{NodePlanner, joins, readers};
use crate::connect::flat::{FlatTable, Layout, ReadOptions, parse_records};
use crate::error::{At, Result};
use crate::job::{Direction, REMAINING};
use crate::planner::graph::document::{LookupTable, TableContent};
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;
use crate::text::Charset;

/// By id.
#[derive(Default)]
pub(in crate::planner::graph) struct Tables(HashMap<String, Table>);

#[derive(Default)]
struct Table {
    parts: Vec<LogicalPlan>,
    /// The step and the node.
    last_read: Option<(String, String)>,
}

/// Stores the rows of the input, if there is one, and gives the whole table to each output.
pub(super) fn read_and_write(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let table = named(node)?;
    if let Some(input) = node.inputs.first() {
        let why = "the rows go into the lookup table unchanged; convert them with a MAP";
        table.metadata.check_same_types(input.metadata, why, &input.span)?;
        let rows =
            plans::record_of(input.plan.clone(), plans::fields_of(&input.metadata.record, ""), &table.metadata.record)?;
        put(node, &table.lookup.id, rows)?;
    }
    let outputs = if node.outputs.is_empty() {
        Vec::new()
    } else {
        content(node, &table).and_then(|rows| node.broadcast(rows, &table.metadata))?
    };
    if node.attributes.flag(&["freeLookupTable"])? == Some(true) {
        node.tables.0.remove(&table.lookup.id);
    }
    Ok(outputs)
}

pub(super) fn join(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (table, text) = (named(node)?, node.attributes.required(&["joinKey"])?);
    let key = keys::list(&text, node.input().1)?;
    if key.len() != table.key.len() {
        return Err(text.error(format!(
            "`joinKey` has {} field(s), but the key of the lookup table has {}",
            key.len(),
            table.key.len()
        )));
    }
    let pairs = vec![key.into_iter().zip(table.key.iter().cloned()).collect()];
    keys::check_comparable(&pairs)?;
    let rows = content(node, &table)?;
    if node.attributes.flag(&["freeLookupTable"])? == Some(true) {
        node.tables.0.remove(&table.lookup.id);
    }
    joins::with_table(&mut node.with_slave(rows, &table.metadata), pairs)
}

fn named(node: &mut NodePlanner<'_, '_>) -> Result<LookupTable> {
    let name = node.attributes.required(&["lookupTable"])?;
    node.document.lookup_table(&name, &name.span())
}

/// In the order in which they were put. Without duplicates, only the last row of each key.
fn content(node: &mut NodePlanner<'_, '_>, table: &LookupTable) -> Result<LogicalPlan> {
    const ORDINAL: &str = "#put";
    let all = rows(node, &table.lookup.id)?;
    if table.lookup.keeps_duplicates {
        return Ok(all);
    }
    let (key, record): (Vec<Key>, _) = (table.key.iter().map(Key::exact).collect(), &table.metadata.record);
    let by_key = plans::sort_by(plans::numbered(all, ORDINAL, &table.span)?, &key);
    let last =
        plans::filter(node.runs(0, by_key, &key, Direction::Unchecked, true, 1)?, ident(REMAINING).eq(lit(0_i64)))?;
    plans::record_of(
        plans::sort(last, vec![plans::sort_key(ident(ORDINAL), None)]),
        plans::fields_of(record, ""),
        record,
    )
}

/// All that has been put, also the rows that later ones replace.
pub(super) fn rows(node: &mut NodePlanner<'_, '_>, id: &str) -> Result<LogicalPlan> {
    let (declared, reader) = (node.document.lookup_table(id, &node.span())?, (node.step.name.clone(), node.id.clone()));
    let table = opened(node, &declared)?;
    table.last_read = Some(reader);
    match table.parts.clone() {
        parts if parts.is_empty() => plans::no_rows(&declared.metadata.record),
        parts => plans::concatenate(parts, &declared.metadata.record),
    }
}

pub(super) fn put(node: &mut NodePlanner<'_, '_>, id: &str, rows: LogicalPlan) -> Result<()> {
    let (declared, rows) = (node.document.lookup_table(id, &node.span())?, node.spool(rows)?);
    let table = opened(node, &declared)?;
    table.parts.push(rows);
    match table.last_read.clone() {
        Some((step, reader)) if step == node.step.name && reader != node.id => {
            let error = node.span().error(format!(
                "`{}` fills the lookup table `{id}` in the phase in which `{reader}` reads it",
                node.id
            ));
            Err(error.with_hint("put the one that must come first in an earlier phase"))
        }
        _ => Ok(()),
    }
}

/// Its file is read in the phase that first uses it.
fn opened<'n>(node: &'n mut NodePlanner<'_, '_>, table: &LookupTable) -> Result<&'n mut Table> {
    let (id, record) = (&table.lookup.id, &table.metadata.record);
    let first = match table.content.as_ref().filter(|_| !node.tables.0.contains_key(id)) {
        None => None,
        Some((TableContent::Files(urls), layout)) => {
            let options = ReadOptions {
                skip_per_file: table.metadata.header_rows.unwrap_or(0),
                joins_lines: true,
                ..ReadOptions::default()
            };
            let (files, layout, span) =
                (readers::patterns(node, urls)?, Arc::new(layout.clone()), Some(table.span.clone()));
            let rows = readers::scan_text(node, FlatTable { name: id.clone(), files, layout, options, span })?;
            Some(node.spool(plans::record_of(rows, plans::fields_of(record, ""), record)?)?)
        }
        Some((TableContent::Inline(text), layout)) => {
            let layout = Layout { charset: Charset::UTF_8, ..layout.clone() };
            let columns = parse_records(layout, text).at(&text.span())?;
            let row = |row| columns.iter().map(|column| ScalarValue::try_from_array(column, row).map(lit)).collect();
            let values: Vec<_> = (0..columns[0].len()).map(row).collect::<Result<_, _>>()?;
            let schema = Arc::new(DFSchema::try_from(plans::schema_of(&record.fields))?);
            (!values.is_empty()).then_some(LogicalPlan::Values(Values { schema, values }))
        }
    };
    let table = node.tables.0.entry(id.clone()).or_default();
    table.parts.extend(first);
    Ok(table)
}
