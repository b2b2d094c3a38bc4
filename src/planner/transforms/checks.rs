//! Each check is a query for the rows that break it.

use std::collections::BTreeSet;

use datafusion::logical_expr::LogicalPlan;
use serde_json::Value;

use super::declare::{VALID_TO, column_named};
use crate::error::{At, Error, Excerpt, Result};
use crate::planner::sql::{Names, Query, is_path};
use crate::project::transforms::{Check, Materialize, Transform};
use crate::project::{TableName, quoted, quoted_list, single_quoted};

pub(super) fn tables_of_check(transform: &Transform, check: &Check) -> Result<BTreeSet<TableName>> {
    Ok(match check {
        Check::Sql(sql) => Query::parse(&transform.header_part(sql))?.tables(),
        Check::References { table, .. } => referenced(table).into_iter().collect(),
        _ => BTreeSet::new(),
    })
}

/// A table, a source or a file.
fn referenced(name: &str) -> Option<TableName> {
    let path = name.trim_matches('\'');
    if is_path(path) { Some(TableName::bare(path)) } else { TableName::parse(name) }
}

/// Among `names`, the transform's table must be the version to check.
pub(crate) fn plan_check(transform: &Transform, check: &Check, names: &Names<'_>) -> Result<LogicalPlan> {
    let table = names.existing(&transform.target)?;
    let each = |columns: &[String], condition: &str, joiner: &str| -> Result<String> {
        let one = |name: &String| {
            column_named(transform, table.schema.fields(), name).map(|_| format!("t.{} {condition}", quoted(name)))
        };
        Ok(columns.iter().map(one).collect::<Result<Vec<_>>>()?.join(joiner))
    };
    // Only the current rows of a history have to be right, since its past cannot be mended.
    let current = if transform.header.materialize == Materialize::History {
        format!(" WHERE {VALID_TO} IS NULL")
    } else {
        String::new()
    };
    let rows = format!("(SELECT * FROM {}{current}) t", table.name.sql());
    let sql = match check {
        Check::Sql(sql) => return names.dialect.plan(&Query::parse(&transform.header_part(sql))?, names),
        Check::NotNull(columns) => format!("SELECT * FROM {rows} WHERE {}", each(columns, "IS NULL", " OR ")?),
        Check::Unique(columns) => {
            let (list, known) = (quoted_list("t", columns), each(columns, "IS NOT NULL", " AND ")?);
            format!(
                "SELECT {list}, count(*) AS \"(times)\" FROM {rows} WHERE {known} GROUP BY {list} HAVING count(*) > 1"
            )
        }
        Check::AcceptedValues { column, values } => {
            let is_text = column_named(transform, table.schema.fields(), column)?.data_type().is_string();
            let literal = |value: &Value| match value {
                Value::Number(_) | Value::Bool(_) if !is_text => value.to_string(),
                _ => single_quoted(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
            };
            let accepted: Vec<String> = values.iter().filter(|value| !value.is_null()).map(literal).collect();
            let condition = if accepted.is_empty() {
                "IS NOT NULL".to_owned()
            } else {
                format!("NOT IN ({})", accepted.join(", "))
            };
            format!("SELECT * FROM {rows} WHERE t.{} {condition}", quoted(column))
        }
        Check::References { column, table: other, to } => {
            let to = if to.is_empty() { column } else { to };
            if to.len() != column.len() {
                return Err(transform.place_of(other).error("`column` and `to` differ in length"));
            }
            let other = referenced(other)
                .map_or_else(|| quoted(other), |name| if name.is_bare() { quoted(&name.name) } else { name.sql() });
            let equal: Vec<String> =
                column.iter().zip(to.iter()).map(|(own, to)| format!("t.{} = o.{}", quoted(own), quoted(to))).collect();
            format!(
                "SELECT t.* FROM {rows} LEFT ANTI JOIN {other} o ON {} WHERE {}",
                equal.join(" AND "),
                each(column, "IS NOT NULL", " AND ")?
            )
        }
    };
    let plan = Query::parse(&Excerpt::named("check", &sql)).and_then(|query| names.dialect.plan(&query, names));
    plan.map_err(Error::without_place).at(&transform.place_of(check.kind()))
}
