//! The nodes that read and write databases. No server is asked before the run, since an earlier phase may make the table.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};
use datafusion::sql::sqlparser::ast::ObjectNamePart;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::{NodePlanner, filling, joins};
use crate::connect::database::{Database, Relation, RemoteTable, Template, split_statements};
use crate::error::{Excerpt, Result};
use crate::job::{self, Action, DatabaseTarget, SpoolId, SpoolSource, Target};
use crate::planner::graph::document::Quotes;
use crate::planner::graph::{keys, plans};
use crate::project::TableName;
use crate::script::{self, Record};

/// They size JDBC's round trips and transactions.
const TUNING: [&str; 6] = ["fetchSize", "batchMode", "batchSize", "commit", "inTransaction", "printStatements"];

fn database(node: &mut NodePlanner<'_, '_>) -> Result<Arc<dyn Database>> {
    node.attributes.ignore(&TUNING);
    let id = node.attributes.required(&["dbConnection", "connection"])?;
    node.document.database(&id, node.project, node.connections)
}

/// In the attribute, or in a file.
fn sql(node: &mut NodePlanner<'_, '_>, database: &dyn Database) -> Result<Option<Excerpt>> {
    let escapes = database.parser_dialect().supports_string_literal_backslash_escape();
    let quotes = if escapes { Quotes::SqlWithBackslashes } else { Quotes::Sql };
    let charset = node.attributes.text(&["charset"])?;
    match node.attributes.text(&["url"])? {
        Some(url) => node.document.code_in(&url, charset.as_ref(), quotes).map(Some),
        None => node.attributes.code(&["sqlQuery", "query", "dbSQL", "SQLCode"], quotes),
    }
}

fn table(node: &mut NodePlanner<'_, '_>, database: &dyn Database) -> Result<Option<TableName>> {
    let Some(text) = node.attributes.text(&["dbTable", "table"])? else { return Ok(None) };
    let parsed = Parser::new(&GenericDialect).try_with_sql(&text).and_then(|mut parser| {
        let name = parser.parse_object_name(false)?;
        parser.expect_token(&datafusion::sql::sqlparser::tokenizer::Token::EOF).map(|_| name)
    });
    let part = |part: &ObjectNamePart| {
        part.as_ident()
            .map(|name| if name.quote_style.is_some() { name.value.clone() } else { database.folded(&name.value) })
    };
    let (schema, name) =
        match parsed.ok().and_then(|name| name.0.iter().map(part).collect::<Option<Vec<_>>>()).as_deref() {
            Some([name]) => (database.default_schema(), name.clone()),
            Some([schema, name]) => (schema.clone(), name.clone()),
            _ => return Err(text.error("expected TABLE or SCHEMA.TABLE")),
        };
    Ok(Some(TableName::remote(&database.peer().name, schema, name)))
}

/// The server's values as the fields hold them.
fn stored(node: &NodePlanner<'_, '_>, record: &Record) -> Result<Vec<Expr>> {
    record.fields.iter().map(|field| script::store(ident(&field.name), field.value_type, field, &node.span())).collect()
}

pub(super) fn reader(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (database, metadata) = (database(node)?, node.outputs[0].metadata);
    node.attributes.only(&["dataPolicy"], &["strict"])?;
    let relation = match (sql(node, &*database)?, table(node, &*database)?) {
        (None, Some(table)) => Relation::Table(table),
        (sql, _) => Relation::Query(node.attributes.present(sql, "sqlQuery")?.to_string()),
    };
    metadata.check_flat(&metadata.read_positions(), &node.span())?;
    let rows = RemoteTable::declared(database, relation, filling::source_schema(metadata), node.span());
    let plan = filling::from_table(node, rows.into_plan()?, metadata)?;
    node.broadcast(plan, metadata)
}

pub(super) fn writer(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let (database, (plan, record)) = (database(node)?, node.input());
    node.attributes.only(&["maxErrors"], &["0"])?;
    node.attributes.ignore(&["atomicSQL", "psqlPath", "errorAction"]);
    let names = |text: &Excerpt| -> Result<Vec<String>> {
        Ok(keys::list(text, record)?.into_iter().map(|key| key.name).collect())
    };
    let mut fields = node.attributes.text(&["cloverFields"])?.as_ref().map(names).transpose()?;
    let mut columns = node.attributes.text(&["dbFields"])?.map(|list| list.items(&[';', ',']));
    if let Some(map) = node.attributes.text(&["fieldMap"])? {
        for pair in map.items(&[';']) {
            let (field, column) = pair.split_once(":=").ok_or_else(|| pair.error("expected `$field:=column`"))?;
            fields.get_or_insert_default().extend(names(&pair.part(field.trim().trim_start_matches('$')))?);
            columns.get_or_insert_default().push(pair.part(column.trim()));
        }
    }
    let mut fields = fields.unwrap_or_else(|| record.fields.iter().map(|field| field.name.clone()).collect());
    let action = match (sql(node, &*database)?, table(node, &*database)?) {
        (Some(sql), _) => {
            let (template, mut unnamed) = (Template::parse(&sql), std::mem::take(&mut fields).into_iter());
            for name in &template.names {
                let field = match name {
                    Some(name) => record.fields.iter().map(|field| &field.name).find(|field| *field == name).cloned(),
                    None => unnamed.next(),
                };
                let mark = name.as_ref().map_or_else(|| "the last `?`".to_owned(), |name| format!("`${name}`"));
                fields.push(field.ok_or_else(|| sql.error(format!("the input has no field for {mark}")))?);
            }
            Action::ForEachRow(template)
        }
        (None, table) => {
            if let Some(columns) = columns.as_ref().filter(|columns| columns.len() != fields.len()) {
                return Err(node.span().error(format!(
                    "{} column(s) are named for {} field(s)",
                    columns.len(),
                    fields.len()
                )));
            }
            let columns = columns.map(|names| names.iter().map(|name| name.trim_matches('"').to_owned()).collect());
            Action::Insert { table: node.attributes.present(table, "dbTable")?, columns }
        }
    };
    // Spooled, so that no reader of this phase waits for a lock that its transaction holds.
    let rows = job::project(node.spool(plan)?, numbered_fields(&fields))?;
    node.sink(rows, Target::Database(DatabaseTarget { database, action }));
    Ok(Vec::new())
}

/// Under names that differ, even if a field comes twice.
fn numbered_fields(fields: &[String]) -> impl Iterator<Item = Expr> {
    fields.iter().enumerate().map(|(position, name)| ident(name).alias(format!("{position}#{name}")))
}

pub(super) fn execute(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let database = database(node)?;
    let sql = sql(node, &*database)?;
    let delimiter =
        node.attributes.text(&["sqlStatementDelimiter"])?.map_or_else(|| ";".to_owned(), |text| text.to_string());
    let action = Action::Execute(split_statements(&node.attributes.present(sql, "sqlQuery")?, &delimiter));
    node.sink(LogicalPlanBuilder::empty(false).build()?, Target::Database(DatabaseTarget { database, action }));
    Ok(Vec::new())
}

pub(super) fn join(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let database = database(node)?;
    let sql = sql(node, &*database)?;
    let (sql, key) = (node.attributes.present(sql, "sqlQuery")?, node.attributes.required(&["joinKey"])?);
    let key: Vec<String> = keys::list(&key, node.input().1)?.into_iter().map(|key| key.name).collect();
    let query = Template::parse(&sql);
    if query.names.len() != key.len() || query.names.iter().any(Option::is_some) {
        return Err(sql.error(format!("the query must have a `?` for each of the {} field(s) of `joinKey`", key.len())));
    }
    let metadata = node.document.metadata(&node.attributes.required(&["metadata", "meta"])?)?;
    let master = node.spool(joins::numbered(node, 0)?)?;
    let (number, spool) = (joins::ordinal(0), SpoolId(*node.spools));
    *node.spools += 1;
    let numbers = Schema::new([Arc::clone(master.schema().field_with_unqualified_name(&number)?)]);
    let found: SchemaRef = Arc::new(Schema::try_merge([numbers, plans::schema_of(&metadata.record.fields)])?);
    let keys = job::project(master.clone(), [ident(&number)].into_iter().chain(numbered_fields(&key)))?;
    let action = Action::LookUp { query, found: Arc::clone(&found), spool };
    node.sink(keys, Target::Database(DatabaseTarget { database, action }));
    let values = stored(node, &metadata.record)?
        .into_iter()
        .zip(&metadata.record.fields)
        .map(|(value, field)| value.alias(&field.name));
    let slave = job::project(SpoolSource::scan(spool, found)?, values.chain([ident(&number).alias(joins::OWNER)]))?;
    joins::looked_up(&mut node.with_slave(slave, &metadata), master)
}
