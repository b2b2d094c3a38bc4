//! What a graph does in a database.

use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;

use super::SpoolId;
use crate::connect::database::{Database, Template};
use crate::project::TableName;

#[derive(Debug, Clone)]
pub(crate) struct DatabaseTarget {
    pub database: Arc<dyn Database>,
    pub action: Action,
}

#[derive(Debug, Clone)]
pub(crate) enum Action {
    /// Into these columns, or into the table's first ones.
    Insert {
        table: TableName,
        columns: Option<Vec<String>>,
    },
    /// With the values of each row.
    ForEachRow(Template),
    Execute(Vec<String>),
    /// Writes nothing. The plan gives a row's number and its key, and the spool gets that number with each row that the
    /// query finds for the key.
    LookUp {
        query: Template,
        found: SchemaRef,
        spool: SpoolId,
    },
}

impl DatabaseTarget {
    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::LookUp { .. })
    }
}

impl std::fmt::Display for DatabaseTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.database.peer().name;
        match &self.action {
            Action::Insert { table, .. } => write!(f, "insert into {table}"),
            Action::ForEachRow(_) => write!(f, "run a statement for each row in {name}"),
            Action::Execute(statements) => write!(f, "run {} statement(s) in {name}", statements.len()),
            Action::LookUp { spool, .. } => write!(f, "look up in {name}, and fill {spool}"),
        }
    }
}
