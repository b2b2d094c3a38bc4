//! Tables and functions of the embedding program. They last as long as the engine, and all its clones see them.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::datasource::MemTable;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, WindowUDF};

use super::Engine;
use crate::error::{Error, Result};
use crate::project::TableName;

impl Engine {
    /// As [`Self::register_table`], for rows in memory. They are not copied.
    pub fn register_batches(&self, name: &str, schema: SchemaRef, batches: Vec<RecordBatch>) -> Result<()> {
        self.register_table(name, Arc::new(MemTable::try_new(schema, vec![batches])?))
    }

    /// Lets statements and transforms read a table under `NAME` or `SCHEMA.NAME`, spelled as in SQL. It replaces an
    /// earlier registration, but may not have the name of a stored table or a source.
    pub fn register_table(&self, name: &str, table: Arc<dyn TableProvider>) -> Result<()> {
        let (name, tables) = (table_name(name)?, &self.0.dialect.registered.tables);
        if tables.get(&name).is_none() {
            let snapshot = self.0.snapshot();
            self.0.names(&snapshot).check_free(&name)?;
            if let Some(stored) = snapshot.table(&name)? {
                return Err(Error::invalid(format!("the {} `{name}` already exists", stored.kind())));
            }
        }
        tables.put(name, table);
        Ok(())
    }

    /// Gives whether there was such a registration. Running queries keep their table.
    pub fn deregister_table(&self, name: &str) -> bool {
        table_name(name).is_ok_and(|name| self.0.dialect.registered.tables.remove(&name))
    }

    /// Adds a scalar function under its name and its aliases. It hides a built-in one of the same name.
    pub fn register_udf(&self, function: ScalarUDF) {
        let function = Arc::new(function);
        for name in all_names(function.name(), function.aliases()) {
            self.0.dialect.registered.scalars.put(name, Arc::clone(&function));
        }
    }

    /// As [`Self::register_udf`], for an aggregate.
    pub fn register_udaf(&self, function: AggregateUDF) {
        let function = Arc::new(function);
        for name in all_names(function.name(), function.aliases()) {
            self.0.dialect.registered.aggregates.put(name, Arc::clone(&function));
        }
    }

    /// As [`Self::register_udf`], for a window function.
    pub fn register_udwf(&self, function: WindowUDF) {
        let function = Arc::new(function);
        for name in all_names(function.name(), function.aliases()) {
            self.0.dialect.registered.windows.put(name, Arc::clone(&function));
        }
    }
}

fn table_name(text: &str) -> Result<TableName> {
    TableName::parse(text).ok_or_else(|| Error::invalid(format!("expected TABLE or SCHEMA.TABLE, not `{text}`")))
}

/// SQL reads a name without quotes in lower case.
fn all_names(name: &str, aliases: &[String]) -> Vec<String> {
    let names = aliases.iter().map(String::as_str).chain([name]);
    names.flat_map(|name| [name.to_owned(), name.to_ascii_lowercase()]).collect()
}
