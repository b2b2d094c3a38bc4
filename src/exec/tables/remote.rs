//! The statements that change a database's tables. Each is one transaction there.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use datafusion::logical_expr::{LogicalPlan, ident};
use datafusion::sql::sqlparser::ast;
use futures::{StreamExt, TryStreamExt, stream};

use super::Workspace;
use crate::connect::database::{Database, Load, Manner, Relation, Rows, Session, unknown_table};
use crate::error::{Error, Excerpt, Result};
use crate::exec::query::consume;
use crate::job;
use crate::operator::Batches;
use crate::planner::column_names;
use crate::planner::sql::{Alteration, Content, IfExists, Insert, InsertedRows, Query, TableCommand, renamed};
use crate::project::TableName;
use crate::storage::{Definition, Table, declared_schema};

impl Workspace {
    /// Streams the rows of the user's query to the server, in a session that is still to be committed.
    pub async fn load_result(
        &self,
        database: &Arc<dyn Database>,
        load: &Load,
        plan: &LogicalPlan,
    ) -> Result<Box<dyn Session>> {
        let send = |_, batches: Batches| async move {
            let (mut session, monitor) = (Arc::clone(database).session().await?, Arc::clone(&self.monitor));
            session.hold(&load.table).await?;
            let counted = batches.inspect_ok(move |batch| monitor.observed().rows.written += batch.num_rows() as u64);
            session.load(load, Rows::Batches(counted.boxed())).await?;
            if load.manner == Manner::Replace {
                session.save_cursor(&load.table, None).await?;
            }
            Ok(session)
        };
        consume(plan, &self.environment.sessions, &self.monitor, send).await
    }

    /// Replaces the server's table of the same name with a staged one.
    pub async fn send_table(&self, table: &Table) -> Result<Box<dyn Session>> {
        let database =
            self.names().database_of(&table.name)?.ok_or_else(|| Error::internal("a stored table is sent"))?;
        let load = Load::plain(&table.name, Arc::clone(&table.schema), Manner::Replace);
        let rows = job::project(self.scan(table)?, table.columns().into_iter().map(ident))?;
        let mut session = self.load_result(&database, &load, &rows).await?;
        session.prepare().await.map(|()| session)
    }

    /// `targets` are the tables that the command names.
    pub(super) async fn change_remote(
        &self,
        command: &TableCommand,
        targets: &[TableName],
        text: &Excerpt,
    ) -> Result<Option<u64>> {
        let name = &targets[0];
        let database =
            self.names().database_of(name)?.filter(|_| targets.iter().all(|other| other.connection == name.connection));
        let database = database.ok_or_else(|| Error::invalid("one statement changes the tables of one connection"))?;
        let found = async |name: &TableName| Arc::clone(&database).describe(Relation::Table(name.clone())).await;
        let existing =
            async |name| Ok::<_, Error>(found(name).await?.ok_or_else(|| unknown_table(&database, name))?.schema());
        let (session, rows) = match command {
            TableCommand::Drop { kind, if_present, .. } => {
                let mut session = Arc::clone(&database).session().await?;
                for name in targets {
                    match session.hold(name).await? {
                        Some(_) => session.remove(&format!("DROP {}", kind.to_uppercase()), name).await?,
                        None if *if_present => {}
                        None => return Err(unknown_table(&database, name)),
                    }
                }
                (session, false)
            }
            TableCommand::Alter { alteration: Alteration::Truncate, .. } => {
                let mut session = Arc::clone(&database).session().await?;
                session.hold(name).await?.ok_or_else(|| unknown_table(&database, name))?;
                session.remove("TRUNCATE TABLE", name).await.map(|()| (session, false))?
            }
            TableCommand::Alter { alteration: Alteration::Insert(insert), .. } => {
                (self.insert_remote(&database, name, existing(name).await?, insert, text).await?, true)
            }
            TableCommand::Alter { alteration: Alteration::Each(steps), .. }
                if let [Alteration::Insert(insert)] = &steps[..] =>
            {
                (self.insert_remote(&database, name, existing(name).await?, insert, text).await?, true)
            }
            TableCommand::Create { if_exists, content, .. } => match (found(name).await?, if_exists, content) {
                (Some(_), IfExists::Keep, _) => return Ok(None),
                (Some(held), IfExists::Append, Content::Rows(query, _)) => {
                    (self.insert_remote(&database, name, held.schema(), &Insert::by_name(query), text).await?, true)
                }
                (Some(_), IfExists::Fail | IfExists::Append, _) => {
                    return Err(Error::invalid(format!("the table `{name}` already exists")));
                }
                (_, _, Content::Rows(query, columns)) => {
                    let plan = self.environment.dialect.plan(query, &self.names())?;
                    let schema = declared_schema(&renamed(plan.schema().fields(), columns)?)?;
                    (self.load_result(&database, &Load::plain(name, schema, Manner::Replace), &plan).await?, true)
                }
                (_, _, Content::Empty(columns)) if columns.definition == Definition::default() => {
                    let fields: Vec<FieldRef> = columns
                        .types
                        .iter()
                        .map(|column| self.environment.dialect.column(column))
                        .collect::<Result<_>>()?;
                    let (load, mut session) = (
                        Load::plain(name, declared_schema(&fields)?, Manner::Replace),
                        Arc::clone(&database).session().await?,
                    );
                    session.hold(name).await?;
                    session.load(&load, Rows::Batches(stream::empty().boxed())).await.map(|_| (session, false))?
                }
                _ => return Err(unsupported(name)),
            },
            _ => return Err(unsupported(name)),
        };
        session.commit().await?;
        Ok(rows.then(|| self.monitor.observed().rows.written))
    }

    /// Only the columns that the statement names are sent, so that the others get the server's defaults.
    async fn insert_remote(
        &self,
        database: &Arc<dyn Database>,
        name: &TableName,
        schema: SchemaRef,
        insert: &Insert,
        text: &Excerpt,
    ) -> Result<Box<dyn Session>> {
        let (whole, mut named) = (Table::empty(name.clone(), schema), insert.columns.clone());
        let is_default = |value: &ast::Expr| matches!(value, ast::Expr::Identifier(word) if word.value.eq_ignore_ascii_case("default"));
        let given = match &insert.rows {
            InsertedRows::Query { query, by_name } => {
                let plan = self
                    .environment
                    .dialect
                    .plan(&Query { ast: (**query).clone(), text: text.clone() }, &self.names())?;
                if *by_name {
                    named = column_names(&plan);
                }
                plan.schema().fields().to_vec()
            }
            InsertedRows::Values(rows) if !rows.iter().flatten().any(is_default) => Vec::new(),
            _ => {
                return Err(Error::invalid(format!("Lineal does not know the defaults of `{name}`"))
                    .with_hint("leave those columns out"));
            }
        };
        let positions = named.iter().map(|column| whole.position_of(column)).collect::<Result<Vec<_>>>()?;
        let schema = if named.is_empty() { whole.schema } else { Arc::new(whole.schema.project(&positions)?) };
        // The planner's casts round, so values keep types that hold them until they meet the server's column.
        let roomy = |(position, field): (usize, &FieldRef)| {
            let data_type = match (given.get(position), field.data_type()) {
                (Some(given), _) => given.data_type().clone(),
                (None, exact) if exact.is_integer() || exact.is_decimal() => DataType::Decimal256(76, 38),
                (None, DataType::Date32) => DataType::Timestamp(TimeUnit::Microsecond, None),
                (None, other) => other.clone(),
            };
            field.as_ref().clone().with_data_type(data_type)
        };
        let roomy = Schema::new(schema.fields().iter().enumerate().map(roomy).collect::<Vec<_>>());
        let plan = self.names().plan_insert(&Table::empty(name.clone(), Arc::new(roomy)), insert, text)?;
        self.load_result(database, &Load::plain(name, schema, Manner::Insert), &plan).await
    }
}

fn unsupported(name: &TableName) -> Error {
    Error::invalid(format!("this statement is not supported on `{name}`, which is in a connection"))
        .with_hint("CREATE TABLE without constraints, INSERT, TRUNCATE and DROP are; to update rows, use an incremental transform with a `key`")
}
