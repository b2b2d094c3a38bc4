//! Holds a statement to what its caller may touch.

use std::path::Path;

use serde_json::Value;

use super::file_tables::FileFormat;
use super::{Command, Names, TableCommand};
use crate::access::{Caller, Confinement, Role};
use crate::connect::files::FilePattern;
use crate::error::{Error, Excerpt, Result};
use crate::project::{DEFAULT_SCHEMA, Dataset, TableName, paths_in, s3_location};
use crate::storage::Table;

impl Names<'_> {
    /// For the project's own definitions, of which a caller is shown only a part.
    pub fn as_owner(&self) -> Self {
        Self { caller: None, ..self.clone() }
    }

    pub fn sees(&self, dataset: &Dataset) -> bool {
        self.caller.is_none_or(|caller| match dataset {
            Dataset::Table(name) => caller.sees_table(name),
            Dataset::Source(_) => caller.sees(DEFAULT_SCHEMA),
            Dataset::File(path) if let Some(bucket) = self.bucket_of(path) => {
                bucket.is_ok_and(|bucket| caller.sees_table(&bucket))
            }
            Dataset::File(_) | Dataset::Exposure(_) | Dataset::Step(_) | Dataset::Topic(_) => caller.sees_project(),
        })
    }

    fn grantee(&self) -> Option<&Caller> {
        self.caller.filter(|_| !self.is_in_stored_view)
    }

    pub fn check_table(&self, table: &TableName) -> Result<()> {
        self.grantee().map_or(Ok(()), |caller| caller.check_table(table))
    }

    /// For a path in S3. A bucket is granted as a schema of its connection.
    fn bucket_of(&self, path: &str) -> Option<Result<TableName>> {
        let bucket = self.connections.bucket(s3_location(path)?.0);
        Some(bucket.map(|bucket| TableName::remote(&bucket.peer.name, bucket.name.clone(), String::new())))
    }

    /// The role, and what the statement writes. What it reads is checked as it is planned.
    pub fn check_command(&self, command: &Command) -> Result<()> {
        let Some(caller) = self.caller else { return Ok(()) };
        match command {
            Command::Query(_)
            | Command::Explain { .. }
            | Command::ExplainLineage(_)
            | Command::Describe(_)
            | Command::ShowTables(_) => Ok(()),
            Command::Copy { path, .. } => self.check_write(caller, path),
            Command::Table(command) => self.check_table_command(command),
            Command::Transform(_) | Command::Run(_) => caller.check_role(Role::Analyst),
            Command::RunModel { .. } => {
                caller.check_role(Role::Analyst).and_then(|()| caller.check_project("run a model"))
            }
            Command::Vacuum { .. } => caller.check_role(Role::Admin),
        }
    }

    pub fn check_table_command(&self, command: &TableCommand) -> Result<()> {
        let Some(caller) = self.caller else { return Ok(()) };
        caller.check_role(Role::Analyst)?;
        match command {
            TableCommand::CreateSchema { name, .. } | TableCommand::DropSchema { name, .. } => {
                caller.check_schema(name)
            }
            TableCommand::Drop { names, .. } => names.iter().try_for_each(|name| caller.check_table(name)),
            TableCommand::Create { name, .. }
            | TableCommand::Rename { name, .. }
            | TableCommand::Restore { name, .. }
            | TableCommand::Alter { name, .. } => caller.check_table(name),
        }
    }

    /// An earlier version of a view reads today's rows, and may have been replaced so as to hide them.
    pub fn check_earlier(&self, table: &Table) -> Result<()> {
        let (Some(text), Some(_)) = (&table.definition.view, self.grantee()) else { return Ok(()) };
        self.declare_view(&table.name, &Excerpt::named(&format!("the view {}", table.name), text), &[]).map(drop)
    }

    pub(super) fn check_read(&self, paths: Option<&Value>) -> Result<()> {
        let Some(caller) = self.caller else { return Ok(()) };
        for pattern in paths_in(paths).iter().filter_map(Value::as_str) {
            if let Some(bucket) = self.bucket_of(pattern) {
                self.check_table(&bucket?)?;
                continue;
            }
            self.grantee().map_or(Ok(()), |caller| caller.check_project("read a file by its path"))?;
            let confinement = Confinement::of(caller, self.project)?;
            confinement.check_pattern(pattern)?;
            // The reader reports a file that is missing.
            for file in FilePattern::new(&self.project.root, pattern).find().unwrap_or_default() {
                confinement.check(&file, pattern)?;
            }
        }
        Ok(())
    }

    fn check_write(&self, caller: &Caller, path: &str) -> Result<()> {
        caller.check_role(Role::Analyst)?;
        if let Some(bucket) = self.bucket_of(path) {
            return caller.check_table(&bucket?);
        }
        caller.check_project("write a file")?;
        let file = Confinement::of(caller, self.project)?.check(Path::new(path), path)?;
        // Any other name could be that of a script which someone runs.
        FileFormat::of_path(&file.to_string_lossy()).map(drop).ok_or_else(|| {
            let endings = FileFormat::NAMES.map(|(ending, _)| ending).join(", ");
            Error::denied(format!(
                "SQL from the network may not write `{path}`, whose ending is not that of a data file"
            ))
            .with_hint(format!("choose from: {endings}"))
        })
    }
}
