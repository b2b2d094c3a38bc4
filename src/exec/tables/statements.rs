//! The statements that change stored tables. Each is one commit.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{FieldRef, Schema};

use futures::TryStreamExt;

use super::Workspace;
use crate::error::{Error, Excerpt, Result};
use crate::exec::{Environment, Progress};
use crate::planner::sql::{
    Alteration, Columns, Content, Effect, IfExists, Insert, InsertedRows, Modify, ModifyKind, Query, Staged,
    TableCommand, renamed,
};
use crate::project::{DEFAULT_SCHEMA, SYSTEM_SCHEMA, TableName};
use crate::storage::{Change, Table, Writer, stored_schema};

/// Gives the number of rows that the statement touched, if it is one that does.
pub(crate) async fn change_tables(
    command: &TableCommand,
    text: &Excerpt,
    environment: &Arc<Environment>,
    progress: &Progress,
) -> Result<Option<u64>> {
    let monitor = progress.start("statement");
    let work = async {
        let targets = targets(command, environment)?;
        let writer = Writer::of(&environment.catalog, &targets).await?;
        let workspace = Workspace {
            environment: Arc::clone(environment),
            writer,
            staged: Staged::new(),
            monitor: Arc::clone(&monitor),
        };
        if targets.iter().any(|table| table.connection.is_some()) {
            return workspace.change_remote(command, &targets, text).await;
        }
        let (changes, rows) = workspace.changes(command, &targets, text).await?;
        if !changes.is_empty() {
            workspace.writer.commit(&changes, None)?;
        }
        Ok(rows)
    };
    let outcome = progress.unless_cancelled(work).await;
    progress.end(&monitor);
    progress.warn(monitor.observed().warnings.clone());
    outcome
}

/// The tables to lock.
fn targets(command: &TableCommand, environment: &Environment) -> Result<Vec<TableName>> {
    Ok(match command {
        TableCommand::CreateSchema { .. } | TableCommand::DropSchema { cascade: false, .. } => Vec::new(),
        TableCommand::DropSchema { name, .. } => {
            environment.snapshot().names()?.into_iter().filter(|table| table.schema == *name).collect()
        }
        TableCommand::Drop { names, .. } => names.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect(),
        TableCommand::Rename { name, to } => vec![name.clone(), TableName { name: to.clone(), ..name.clone() }],
        TableCommand::Create { name, .. } | TableCommand::Restore { name, .. } | TableCommand::Alter { name, .. } => {
            vec![name.clone()]
        }
    })
}

impl Workspace {
    async fn changes(
        &self,
        command: &TableCommand,
        targets: &[TableName],
        text: &Excerpt,
    ) -> Result<(Vec<Change>, Option<u64>)> {
        let snapshot = &self.writer.snapshot;
        let changes = match command {
            TableCommand::CreateSchema { name, .. } | TableCommand::DropSchema { name, .. }
                if name == SYSTEM_SCHEMA =>
            {
                return Err(Error::invalid(format!("the schema `{name}` is Lineal's own")));
            }
            TableCommand::CreateSchema { name, if_absent } => match snapshot.has_schema(name)? {
                true if !if_absent => return Err(Error::invalid(format!("the schema `{name}` already exists"))),
                _ => vec![Change::CreateSchema(name.clone())],
            },
            TableCommand::DropSchema { name, if_present, .. } => match snapshot.has_schema(name)? {
                true if name == DEFAULT_SCHEMA => return Err(Error::invalid("the default schema cannot be dropped")),
                false if !if_present => return Err(Error::invalid(format!("unknown schema `{name}`"))),
                _ => targets.iter().cloned().map(Change::Drop).chain([Change::DropSchema(name.clone())]).collect(),
            },
            TableCommand::Create { name, if_exists: IfExists::Append, content: Content::Rows(query, _) }
                if snapshot.table(name)?.is_some() =>
            {
                return self.alter(name, &Alteration::Insert(Insert::by_name(query)), text).await;
            }
            TableCommand::Create { name, if_exists, content } => {
                return self.create(name, *if_exists, content, text).await;
            }
            TableCommand::Drop { kind, if_present, .. } => {
                let mut changes = Vec::new();
                for name in targets {
                    if !if_present || snapshot.table(name)?.is_some() {
                        changes.push(Change::Drop(of_kind(self.names().existing(name)?, kind)?.name.clone()));
                    }
                }
                changes
            }
            TableCommand::Rename { name, .. } => {
                let table = self.names().existing(name)?;
                self.may_create(&targets[1], IfExists::Fail, table.kind())?;
                vec![
                    Change::Drop(name.clone()),
                    put(Table { name: targets[1].clone(), ..Arc::unwrap_or_clone(table) }, "rename"),
                ]
            }
            TableCommand::Restore { name, moment } => {
                let earlier = snapshot.earlier(name, *moment)?;
                self.names().check_earlier(&earlier)?;
                vec![Change::Put(earlier, "restore")]
            }
            TableCommand::Alter { name, alteration } => return self.alter(name, alteration, text).await,
        };
        Ok((changes, None))
    }

    async fn alter(
        &self,
        name: &TableName,
        alteration: &Alteration,
        text: &Excerpt,
    ) -> Result<(Vec<Change>, Option<u64>)> {
        let table = of_kind(self.names().existing(name)?, "table")?;
        if table.definition.is_json {
            return Err(table.only_replaced());
        }
        let (next, operation, rows) = self.altered(&table, alteration, text).await?;
        Ok((Vec::from_iter((next != *table).then(|| put(next, operation))), rows))
    }

    fn may_create(&self, name: &TableName, if_exists: IfExists, kind: &str) -> Result<bool> {
        self.names().check_free(name)?;
        match name.model().map(|model| (model, self.environment.project.model_named(model))) {
            Some((model, Ok(_))) => drop(TableName::of_object(model, &name.name)?),
            _ if self.writer.snapshot.has_schema(&name.schema)? => {}
            Some((_, Err(unknown))) => return Err(unknown),
            None => {
                return Err(
                    Error::invalid(format!("unknown schema `{}`", name.schema)).with_hint("make it with CREATE SCHEMA")
                );
            }
        }
        match (self.names().stored(name)?, if_exists) {
            (None, _) => Ok(true),
            (Some(_), IfExists::Keep) => Ok(false),
            (Some(table), IfExists::Replace) => of_kind(table, kind).map(|_| true),
            (Some(table), IfExists::Fail | IfExists::Append) => {
                Err(Error::invalid(format!("the {} `{name}` already exists", table.kind())))
            }
        }
    }

    async fn create(
        &self,
        name: &TableName,
        if_exists: IfExists,
        content: &Content,
        text: &Excerpt,
    ) -> Result<(Vec<Change>, Option<u64>)> {
        if !self.may_create(name, if_exists, if matches!(content, Content::View(..)) { "view" } else { "table" })? {
            return Ok((Vec::new(), None));
        }
        let table = match content {
            Content::Json(text) => self.writer.stage_document(name, text).await?,
            Content::View(query, columns) => self.names().declare_view(name, query, columns)?.1,
            Content::Empty(columns) => {
                self.with_columns(&Table::empty(name.clone(), Arc::new(Schema::empty())), columns, text).await?
            }
            Content::Rows(query, columns) => {
                let plan = self.environment.dialect.plan(query, &self.names())?;
                let table = Table::empty(name.clone(), stored_schema(&renamed(plan.schema().fields(), columns)?)?);
                table.with_files(self.stage_result(&plan, &table.schema).await?)
            }
        };
        let rows = matches!(content, Content::Rows(..)).then(|| table.rows() as u64);
        Ok((vec![put(table, "create")], rows))
    }

    async fn with_columns(
        &self,
        table: &Table,
        Columns { types, definition }: &Columns,
        text: &Excerpt,
    ) -> Result<Table> {
        let added = types.iter().map(|column| self.environment.dialect.column(column));
        let fields: Vec<FieldRef> =
            table.schema.fields().iter().cloned().map(Ok).chain(added).collect::<Result<_>>()?;
        let mut table = Table { schema: stored_schema(&fields)?, ..table.clone() };
        for column in definition.not_null.iter().chain(definition.unique.iter().flatten()) {
            table.position_of(column)?;
        }
        table.definition.not_null.extend(definition.not_null.clone());
        table.definition.unique.extend(definition.unique.clone());
        table.definition.defaults.extend(definition.defaults.clone());
        let defaults = Insert { columns: Vec::new(), rows: InsertedRows::Defaults };
        if !definition.defaults.is_empty() {
            let plan = self.names().plan_insert(&table, &defaults, text).map_err(Error::without_place)?;
            self.consume(&plan, |_, rows| rows.try_collect::<Vec<_>>()).await?;
        }
        Ok(table)
    }

    /// The next version, the word for what made it, and the rows touched.
    async fn altered(
        &self,
        table: &Arc<Table>,
        alteration: &Alteration,
        text: &Excerpt,
    ) -> Result<(Table, &'static str, Option<u64>)> {
        Ok(match alteration {
            // With no cursor, an incremental transform fills the table again.
            Alteration::Truncate => {
                (Table { cursor: None, ..table.with_files(Vec::new()) }, "truncate", Some(table.rows() as u64))
            }
            Alteration::Each(steps) => {
                let (mut outcome, mut workspace) = ((Table::clone(table), "", Some(0)), self.clone());
                for step in steps {
                    let current = Arc::new(outcome.0);
                    workspace.staged.insert(table.name.clone(), Arc::clone(&current));
                    let (next, operation, rows) = Box::pin(workspace.altered(&current, step, text)).await?;
                    outcome = (next, operation, outcome.2.zip(rows).map(|(before, rows)| before + rows));
                }
                outcome
            }
            Alteration::Compact => (self.compacted(table).await?, "compact", None),
            Alteration::AddColumn(columns) => (self.widened(table, columns, text).await?, "alter", None),
            Alteration::Insert(insert) => {
                let plan = self.names().plan_insert(table, insert, text)?;
                let added = table.with_files(self.stage_result(&plan, &table.schema).await?);
                let rows = added.rows() as u64;
                (self.extended(table, added.files).await?, "insert", Some(rows))
            }
            Alteration::Modify(modify) => {
                let (plan, operation) = (self.names().plan_modify(table, modify, text)?, verb(modify));
                let (gone, files, rows) = self.modifications(table, &plan, operation == "delete").await?;
                (self.extended(&self.without(table, &gone).await?, files).await?, operation, Some(rows))
            }
        })
    }

    /// A plain column costs nothing, since a file that lacks it reads as nulls. Otherwise all rows are inserted again.
    async fn widened(&self, table: &Table, columns: &Columns, text: &Excerpt) -> Result<Table> {
        let mut wider = self.with_columns(table, columns, text).await?;
        let is_plain = wider.definition == table.definition;
        wider.definition.gapped_columns.extend(wider.columns().split_off(table.schema.fields().len()));
        if is_plain {
            return Ok(wider);
        }
        let all = format!("SELECT * FROM {}", table.name.sql());
        let plan =
            self.names().plan_insert(&wider, &Insert::by_name(&Query::parse(&Excerpt::named("sql", &all))?), text)?;
        self.extended(&wider.with_files(Vec::new()), self.stage(&plan, &wider.schema).await?).await
    }
}

fn verb(modify: &Modify) -> &'static str {
    match (&modify.kind, &modify.actions[0].effect) {
        (ModifyKind::Merge { .. }, _) => "merge",
        (_, Effect::Delete) => "delete",
        _ => "update",
    }
}

fn put(table: Table, operation: &'static str) -> Change {
    Change::Put(Arc::new(table), operation)
}

fn of_kind(table: Arc<Table>, kind: &str) -> Result<Arc<Table>> {
    if table.kind() == kind {
        Ok(table)
    } else {
        Err(Error::invalid(format!("`{}` is a {}, not a {kind}", table.name, table.kind())))
    }
}
