//! Primary keys, from constraints and incremental transforms; foreign keys, from `references` checks.

use std::sync::Arc;

use arrow_flight::sql::UpdateDeleteRules;
use datafusion::arrow::array::{ArrayRef, Int32Array, RecordBatch, StringArray, UInt8Array};

use crate::engine::schema::{Relationship, of_checks};
use crate::error::Result;
use crate::planner::sql::Names;
use crate::project::{OWN_CATALOG, TableName};

pub(crate) struct TableFilter {
    pub catalog: Option<String>,
    pub schema: Option<String>,
    pub table: String,
}

impl TableFilter {
    fn matches(&self, name: &TableName) -> bool {
        self.catalog.as_ref().is_none_or(|catalog| catalog == OWN_CATALOG)
            && self.schema.as_ref().is_none_or(|schema| *schema == name.schema)
            && self.table == name.name
    }
}

struct Column {
    table: TableName,
    name: String,
}

type Part = (String, ArrayRef, bool);

fn texts<'t>(name: &str, values: impl Iterator<Item = &'t str>, is_nullable: bool) -> Part {
    (name.to_owned(), Arc::new(StringArray::from_iter_values(values)), is_nullable)
}

fn parts<'c>(prefix: &str, columns: impl Iterator<Item = &'c Column> + Clone) -> [Part; 4] {
    [
        texts(&format!("{prefix}catalog_name"), columns.clone().map(|_| OWN_CATALOG), true),
        texts(&format!("{prefix}db_schema_name"), columns.clone().map(|column| column.table.schema.as_str()), true),
        texts(&format!("{prefix}table_name"), columns.clone().map(|column| column.table.name.as_str()), false),
        texts(&format!("{prefix}column_name"), columns.map(|column| column.name.as_str()), false),
    ]
}

fn sequence(numbers: impl Iterator<Item = i32>) -> Part {
    ("key_sequence".to_owned(), Arc::new(Int32Array::from_iter_values(numbers)), false)
}

fn primary_name(table: &TableName) -> String {
    format!("{}_pkey", table.name)
}

pub(super) fn primary(filter: &TableFilter, names: Option<&Names<'_>>) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    if let Some(names) = names {
        for (name, _) in names.listing()?.into_iter().filter(|(name, _)| filter.matches(name)) {
            let Some(table) = names.stored(&name)? else { continue };
            let row = |(number, column): (i32, &String)| {
                (Column { table: name.clone(), name: column.clone() }, primary_name(&name), number)
            };
            rows.extend((1..).zip(table.definition.primary_key()).map(row));
        }
    }
    let rest = [texts("key_name", rows.iter().map(|row| row.1.as_str()), true), sequence(rows.iter().map(|row| row.2))];
    Ok(RecordBatch::try_from_iter_with_nullable(parts("", rows.iter().map(|row| &row.0)).into_iter().chain(rest))?)
}

struct Reference {
    to: Column,
    from: Column,
    number: i32,
    name: String,
}

fn references(names: &Names<'_>) -> Result<Vec<Reference>> {
    let (listing, mut found) = (names.listing()?, Vec::new());
    let is_listed = |name: &TableName| listing.iter().any(|(known, _)| known == name);
    for Relationship { from, to, .. } in
        of_checks(names)?.iter().filter(|own| is_listed(&own.from.table) && is_listed(&own.to.table))
    {
        found.extend((1..).zip(from.columns.iter().zip(&to.columns)).map(|(number, (own, other))| Reference {
            to: Column { table: to.table.clone(), name: other.clone() },
            from: Column { table: from.table.clone(), name: own.clone() },
            number,
            name: format!("{}_{}_fkey", from.table.name, from.columns.join("_")),
        }));
    }
    Ok(found)
}

pub(super) fn foreign(
    referenced: Option<&TableFilter>,
    referring: Option<&TableFilter>,
    names: Option<&Names<'_>>,
) -> Result<RecordBatch> {
    let mut rows = names.map(references).transpose()?.unwrap_or_default();
    rows.retain(|row| {
        referenced.is_none_or(|filter| filter.matches(&row.to.table))
            && referring.is_none_or(|filter| filter.matches(&row.from.table))
    });
    // By the side that was not asked for.
    rows.sort_by_key(|row| {
        (if referring.is_some() { &row.to } else { &row.from }.table.clone(), row.name.clone(), row.number)
    });
    let rule = |name: &str| -> Part {
        (name.to_owned(), Arc::new(UInt8Array::from_value(UpdateDeleteRules::NoAction as u8, rows.len())), false)
    };
    let primary_names: Vec<String> = rows.iter().map(|row| primary_name(&row.to.table)).collect();
    let sides = [parts("pk_", rows.iter().map(|row| &row.to)), parts("fk_", rows.iter().map(|row| &row.from))];
    let rest = [
        sequence(rows.iter().map(|row| row.number)),
        texts("fk_key_name", rows.iter().map(|row| row.name.as_str()), true),
        texts("pk_key_name", primary_names.iter().map(String::as_str), true),
        rule("update_rule"),
        rule("delete_rule"),
    ];
    Ok(RecordBatch::try_from_iter_with_nullable(sides.into_iter().flatten().chain(rest))?)
}
