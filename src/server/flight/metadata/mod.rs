//! What tools ask about the catalog and the server. An answer holds only what the caller sees.

mod dialect;
mod keys;
mod tables;

use arrow_flight::sql::{Command, CommandGetDbSchemas, CommandGetSqlInfo, CommandGetTables, CommandGetXdbcTypeInfo};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
pub(super) use tables::flights;

use self::keys::TableFilter;
use super::wire::from_flight;
use crate::engine::Engine;
use crate::error::Result;
use crate::planner::sql::Names;
use crate::project::OWN_CATALOG;
use crate::server::Refusal;

pub(super) enum Question {
    SqlInfo(CommandGetSqlInfo),
    Types(CommandGetXdbcTypeInfo),
    Catalogs,
    TableTypes,
    Schemas(CommandGetDbSchemas),
    Tables(CommandGetTables),
    PrimaryKeys(TableFilter),
    ForeignKeys { referenced: Option<TableFilter>, referring: Option<TableFilter> },
}

impl Question {
    pub fn of(command: Command) -> Result<Self, Refusal> {
        let filter = |catalog, schema, table| TableFilter { catalog, schema, table };
        Ok(match command {
            Command::CommandGetSqlInfo(asked) => Self::SqlInfo(asked),
            Command::CommandGetXdbcTypeInfo(asked) => Self::Types(asked),
            Command::CommandGetCatalogs(_) => Self::Catalogs,
            Command::CommandGetTableTypes(_) => Self::TableTypes,
            Command::CommandGetDbSchemas(asked) => Self::Schemas(asked),
            Command::CommandGetTables(asked) => Self::Tables(asked),
            Command::CommandGetPrimaryKeys(of) => Self::PrimaryKeys(filter(of.catalog, of.db_schema, of.table)),
            Command::CommandGetExportedKeys(of) => {
                Self::ForeignKeys { referenced: Some(filter(of.catalog, of.db_schema, of.table)), referring: None }
            }
            Command::CommandGetImportedKeys(of) => {
                Self::ForeignKeys { referenced: None, referring: Some(filter(of.catalog, of.db_schema, of.table)) }
            }
            Command::CommandGetCrossReference(of) => Self::ForeignKeys {
                referenced: Some(filter(of.pk_catalog, of.pk_db_schema, of.pk_table)),
                referring: Some(filter(of.fk_catalog, of.fk_db_schema, of.fk_table)),
            },
            other => {
                return Err(Refusal::Unsupported(other.type_url().rsplit('.').next().unwrap_or_default().to_owned()));
            }
        })
    }

    pub fn columns(&self) -> Result<SchemaRef> {
        Ok(self.rows(None)?.schema())
    }

    pub fn answer(&self, engine: &Engine) -> Result<RecordBatch> {
        self.rows(Some(&engine.0.names(&engine.0.snapshot())))
    }

    /// Without `names`, as if there were no tables.
    fn rows(&self, names: Option<&Names<'_>>) -> Result<RecordBatch> {
        match self {
            Self::SqlInfo(asked) => dialect::sql_info(asked, names.and_then(|names| names.caller)).map_err(from_flight),
            Self::Types(asked) => dialect::types(asked).map_err(from_flight),
            Self::Catalogs => {
                let mut catalogs = arrow_flight::sql::CommandGetCatalogs {}.into_builder();
                catalogs.append(OWN_CATALOG);
                catalogs.build().map_err(from_flight)
            }
            Self::TableTypes => tables::table_types(),
            Self::Schemas(asked) => tables::schemas(asked, names),
            Self::Tables(asked) => tables::tables(asked, names),
            Self::PrimaryKeys(filter) => keys::primary(filter, names),
            Self::ForeignKeys { referenced, referring } => {
                keys::foreign(referenced.as_ref(), referring.as_ref(), names)
            }
        }
    }
}
