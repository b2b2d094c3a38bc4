//! The tables of connections, and SQL in a server's own dialect.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use datafusion::common::TableReference;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{LogicalPlan, TableSource};
use datafusion::sql::sqlparser::ast::{self, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::Parser;

use super::{Dialect, Names, OpaqueTable, Query, Tables, checked_tokens, tables_in};
use crate::access::Grant;
use crate::connect::database::{Database, Relation, RemoteTable, describe, split_statements, tables, unknown_table};
use crate::error::{Error, Excerpt, Result};
use crate::project::{Dataset, TableName};
use crate::storage::declared_schema;

impl Names<'_> {
    pub fn database_of(&self, table: &TableName) -> Result<Option<Arc<dyn Database>>> {
        table.connection.as_ref().map(|connection| self.connections.database(connection)).transpose()
    }

    pub(super) fn remote_table(&self, name: &TableName, database: Arc<dyn Database>) -> Result<Arc<dyn TableSource>> {
        let relation = Relation::Table(name.clone());
        let source = || describe(&database, relation.clone())?.ok_or_else(|| unknown_table(&database, name));
        let Some(outline) = self.outline else {
            let source = source()?;
            return Ok(provider_as_source(Arc::new(RemoteTable::described(database, relation, source))));
        };
        let schema = outline.remembered(name.sql(), || Ok(source()?.schema()))?;
        Ok(Arc::new(OpaqueTable { datasets: vec![Dataset::Table(name.clone())], schema, options: String::new() }))
    }

    pub fn remote_listing(&self, connection: &str) -> Result<Vec<TableName>> {
        if let Some(caller) = self.caller.filter(|caller| !caller.has_any_of(connection)) {
            return Err(Error::denied(format!("`{}` has no grant for the connection `{connection}`", caller.name)));
        }
        let mut tables = tables(&self.connections.database(connection)?)?;
        tables.retain(|table| self.sees(&Dataset::Table(table.clone())));
        tables.sort();
        Ok(tables)
    }

    /// The server says what columns the query has, and runs it whole.
    pub fn native_query(&self, connection: &str, sql: &Excerpt) -> Result<RemoteTable> {
        self.check_table(&TableName::remote(connection, Grant::ALL.to_owned(), String::new()))?;
        if split_statements(sql, ";").len() != 1 {
            return Err(sql.error("expected one query"));
        }
        let (database, relation) = (self.connections.database(connection)?, Relation::Query(sql.to_string()));
        let source = describe(&database, relation.clone())?.ok_or_else(|| Error::internal("a query has no columns"))?;
        declared_schema(source.schema().fields())?;
        Ok(RemoteTable::described(database, relation, source))
    }

    /// For a query that the server cannot describe yet, because it reads a table that is only declared.
    pub fn foreseen_query(&self, connection: &str, sql: &Excerpt) -> Option<LogicalPlan> {
        let is_declared = |read: &TableName| self.staged.keys().any(|table| read.may_be(table));
        native_tables(connection, sql).iter().any(is_declared).then_some(())?;
        planned(&self.connections.database(connection).ok()?, sql, Some(self))
    }
}

/// What native SQL reads, as far as its text tells. A table that it names bare has no schema.
pub(crate) fn native_tables(connection: &str, sql: &str) -> BTreeSet<TableName> {
    let text = Excerpt::named("sql", sql);
    let is_written = |name: &str| {
        static PUBLIC: LazyLock<regex::Regex> =
            LazyLock::new(|| regex::Regex::new(r#"(?i)\bpublic"?\s*\.\s*"?(\w+)"#).expect("the pattern is fixed"));
        PUBLIC.captures_iter(sql).any(|found| found[1].eq_ignore_ascii_case(name))
    };
    let remote = |table: TableName| {
        let schema = if table.is_bare() && !is_written(&table.name) { String::new() } else { table.schema };
        TableName::remote(connection, schema, table.name)
    };
    tables_in(&text).into_iter().map(remote).collect()
}

/// Native SQL as Lineal would plan it, in outline. `None` if it cannot.
pub(crate) fn native_outline(database: &Arc<dyn Database>, sql: &str) -> Option<LogicalPlan> {
    planned(database, sql, None)
}

fn planned(database: &Arc<dyn Database>, sql: &str, names: Option<&Names<'_>>) -> Option<LogicalPlan> {
    // Without the functions that a program has registered, which the server does not know.
    static DIALECT: LazyLock<Dialect> = LazyLock::new(Dialect::new);
    let text = Excerpt::named("sql", sql);
    // Refuses what nests too deep.
    checked_tokens(&text).ok()?;
    let parsed =
        Parser::parse_sql(&*database.parser_dialect(), sql).or_else(|_| Parser::parse_sql(&GenericDialect, sql));
    let [ast::Statement::Query(mut ast)] = <[_; 1]>::try_from(parsed.ok()?).ok()? else { return None };
    let std::ops::ControlFlow::Continue(()) = ast.visit(&mut KeepCase(&**database));
    DIALECT.plan(&Query { ast: *ast, text }, &Server { database, names }).ok()
}

/// For servers that do not read names in lower case.
struct KeepCase<'k>(&'k dyn Database);

impl KeepCase<'_> {
    fn keep(&self, name: &mut ast::Ident) {
        if name.quote_style.is_none() && self.0.folded(&name.value) != name.value.to_lowercase() {
            name.quote_style = Some('"');
        }
    }
}

impl VisitorMut for KeepCase<'_> {
    type Break = std::convert::Infallible;

    fn pre_visit_relation(&mut self, name: &mut ast::ObjectName) -> std::ops::ControlFlow<Self::Break> {
        for part in &mut name.0 {
            if let ast::ObjectNamePart::Identifier(part) = part {
                self.keep(part);
            }
        }
        std::ops::ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> std::ops::ControlFlow<Self::Break> {
        match expr {
            ast::Expr::Identifier(name) => self.keep(name),
            ast::Expr::CompoundIdentifier(parts) => parts.last_mut().into_iter().for_each(|name| self.keep(name)),
            _ => {}
        }
        std::ops::ControlFlow::Continue(())
    }
}

struct Server<'s> {
    database: &'s Arc<dyn Database>,
    names: Option<&'s Names<'s>>,
}

impl Tables for Server<'_> {
    fn table(&self, reference: &TableReference, _: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        let schema = reference.schema().unwrap_or_default().to_owned();
        let name = TableName::remote(&self.database.peer().name, schema, reference.table().to_owned());
        let declared = self.names.and_then(|names| names.staged.values().find(|table| name.may_be(&table.name)));
        let found = match describe(self.database, Relation::Table(name.clone()))? {
            Some(source) => Some((source.schema(), source.name.unwrap_or(name))),
            None => declared.map(|table| (Arc::clone(&table.schema), table.name.clone())),
        };
        Ok(found.map(|(schema, name)| {
            Arc::new(OpaqueTable { datasets: vec![Dataset::Table(name)], schema, options: String::new() }) as _
        }))
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}
