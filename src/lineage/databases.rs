//! What the database nodes of a graph write.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use regex::Regex;

use super::trace::{Origin, Role, Trace, Tracer};
use crate::connect::database::{Database, Relation, describe};
use crate::job::{Action, DatabaseTarget};
use crate::project::TableName;

/// `given` and `trace` are those of the sink's rows. A look-up writes no table, and leaves its spool with the tracer.
pub(super) fn written(
    DatabaseTarget { database, action }: &DatabaseTarget,
    given: &SchemaRef,
    mut trace: Trace,
    tracer: &mut Tracer<'_>,
) -> Vec<(TableName, (SchemaRef, Trace))> {
    let statements = match action {
        Action::Insert { table, columns } => {
            let held = || Some(describe(database, Relation::Table(table.clone())).ok()??.columns);
            let names = columns.clone().or_else(|| Some(held()?.iter().map(|column| column.name().clone()).collect()));
            let Some(names) = names.filter(|names| names.len() >= given.fields().len()) else {
                return vec![(table.clone(), obscured(trace))];
            };
            let fields = given.fields().iter().zip(names).map(|(field, name)| field.as_ref().clone().with_name(name));
            return vec![(table.clone(), (Arc::new(Schema::new(fields.collect::<Vec<_>>())), trace))];
        }
        Action::LookUp { query, found, spool } => {
            let mut rows = tracer.native(database, &query.with_nulls(), found.fields().len() - 1);
            trace.columns.iter().for_each(|key| trace.rows.absorb(key, Role::Join));
            rows.rows.absorb(&trace.rows, Role::Join);
            rows.rows.count(&trace.rows);
            rows.columns.insert(0, Origin::default());
            tracer.spools.insert(*spool, rows);
            return Vec::new();
        }
        Action::ForEachRow(template) => vec![template.with_nulls()],
        Action::Execute(statements) => statements.clone(),
    };
    let table = |sql: &String| {
        let (table, mut own) = (changed_table(&**database, sql)?, trace.clone());
        let read = tracer.native(database, sql, 0);
        own.rows.links.extend(
            read.rows.links.iter().filter(|link| tracer.inputs[link.input].dataset.to_string() != table.to_string()),
        );
        own.rows.note(sql);
        Some((table, obscured(own)))
    };
    statements.iter().filter_map(table).collect()
}

/// For a table whose columns are not known.
fn obscured(Trace { columns, mut rows }: Trace) -> (SchemaRef, Trace) {
    columns.iter().for_each(|column| rows.absorb(column, Role::Unknown));
    (Arc::new(Schema::empty()), Trace { columns: Vec::new(), rows })
}

/// The one whose rows a statement writes, if it starts by naming it.
fn changed_table(database: &dyn Database, sql: &str) -> Option<TableName> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let (verb, name) = (
            r"insert\s+into|update|delete\s+from|merge\s+into|create\s+table(?:\s+if\s+not\s+exists)?",
            r#"\w+|"[^"]+""#,
        );
        Regex::new(&format!(r"(?i)^\s*(?:{verb})\s+(?:({name})\.)?({name})")).expect("the pattern is fixed")
    });
    let found = START.captures(sql)?;
    let part = |text: &str| {
        text.strip_prefix('"').map_or_else(|| database.folded(text), |rest| rest.trim_end_matches('"').to_owned())
    };
    let schema = found.get(1).map_or_else(|| database.default_schema(), |schema| part(schema.as_str()));
    Some(TableName::remote(&database.peer().name, schema, part(&found[2])))
}
