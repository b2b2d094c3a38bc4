//! What the name of a table means in a project.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::TableReference;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::logical_expr::TableSource;

use super::file_tables::{FileFormat, file_table};
use super::{Dialect, Tables};
use crate::error::{Error, Result};
use crate::project::{Options, Project};
use crate::storage::{Catalog, SYSTEM_TABLES};

pub(crate) struct Names<'n> {
    pub project: &'n Project,
    pub catalog: &'n Catalog,
    pub dialect: &'n Dialect,
}

impl Tables for Names<'_> {
    fn table(&self, name: &TableReference, quoted: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        if name.schema() == Some("lineal") {
            let Some(rows) = self.catalog.system_table(name.table())? else { return Ok(None) };
            return Ok(Some(provider_as_source(Arc::new(MemTable::try_new(rows.schema(), vec![vec![rows]])?))));
        }
        let TableReference::Bare { table } = name else { return Ok(None) };
        let mut options = Options::new(&format!("the source `{table}`"));
        if FileFormat::of_path(table).is_some() || table.contains('/') {
            options.insert("path", table.as_ref().into())?;
        } else if let Some((_, source)) = self
            .project
            .settings()?
            .sources
            .into_iter()
            .find(|(known, _)| *known == **table || known.to_lowercase() == **table)
        {
            source.into_iter().try_for_each(|(option, value)| options.insert(&option, value))?;
        } else {
            return Ok(None);
        }
        file_table(None, options, &self.project.root, quoted, self.dialect).map(Some)
    }

    fn called(&self, name: &str, options: Options, quoted: &BTreeSet<String>) -> Result<Arc<dyn TableSource>> {
        let known = FileFormat::NAMES.iter().map(|(format, _)| format!("read_{format}"));
        let format = name.strip_prefix("read_").and_then(FileFormat::named);
        let format =
            format.ok_or_else(|| Error::invalid(format!("unknown table function `{name}`")).suggesting(name, known))?;
        file_table(Some(format), options, &self.project.root, quoted, self.dialect)
    }

    fn names(&self) -> Vec<String> {
        let sources = self.project.settings().unwrap_or_default().sources.into_keys();
        sources.chain(SYSTEM_TABLES.iter().map(|table| format!("lineal.{}", table.name))).collect()
    }
}
