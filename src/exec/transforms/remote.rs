//! A transform whose table is in a database. What must be compared or checked is staged here as a stand-in for that table.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{LogicalPlan, ident};
use futures::TryStreamExt;

use super::build::shaped_as;
use super::compare::compared_columns;
use super::incremental::greater;
use crate::connect::database::{
    Database, Held, Load, Loaded, Manner, Relation, RemoteTable, Rows, Session, Sieve, Source, condition,
};
use crate::error::Result;
use crate::exec::tables::Workspace;
use crate::job;
use crate::lineage::{Origin, cursor_warning};
use crate::planner::transforms::{Blank, Declared, Window, evolved, retyped};
use crate::project::transforms::Materialize;
use crate::storage::Table;

struct Target<'t> {
    declared: &'t Declared,
    database: Arc<dyn Database>,
    session: Box<dyn Session>,
    /// The table as it is, if an incremental run goes on from it.
    held: Option<Held>,
    load: Load,
}

impl Workspace {
    /// Does all but commit.
    pub(super) async fn build_remote(
        &self,
        declared: &Declared,
        database: Arc<dyn Database>,
        is_full_refresh: bool,
    ) -> Result<Box<dyn Session>> {
        let (table, header) = (&declared.table, &declared.transform.header);
        let is_in_server = header.connection.as_ref().is_some_and(|name| name.to_lowercase() == database.peer().name);
        let is_incremental = header.materialize == Materialize::Incremental;
        let load = Load {
            key: header.key.to_vec(),
            cursor: header.cursor.clone(),
            ..Load::plain(&table.name, Arc::clone(&table.schema), Manner::Replace)
        };
        if !is_in_server && !is_incremental && header.checks.is_empty() {
            let mut session = self.load_result(&database, &load, &declared.plan).await?;
            return session.prepare().await.map(|()| session);
        }
        let mut session = Arc::clone(&database).session().await?;
        let held = session.hold(&table.name).await?.filter(|_| is_incremental && !is_full_refresh);
        if held.as_ref().is_none_or(|held| !held.has_rows) {
            cursor_warning(declared).into_iter().for_each(|warning| self.monitor.warn(warning));
        }
        let load = Load { manner: if held.is_some() { Manner::Extend } else { Manner::Replace }, ..load };
        let mut target = Target { declared, database, session, held, load };
        match declared.native.as_ref().filter(|_| is_in_server) {
            Some(_) if header.materialize == Materialize::View => {
                self.check_rows(declared, &declared.plan).await?;
                target.session.make_view(&table.name, &declared.transform.query).await?;
            }
            Some(query) if !is_incremental || target.can_stay_in_server(query) => {
                self.in_server(&mut target, query).await?
            }
            _ => self.through_lineal(&mut target).await?,
        }
        target.session.prepare().await.map(|()| target.session)
    }

    async fn check_rows(&self, declared: &Declared, rows: &LogicalPlan) -> Result<()> {
        if declared.transform.header.checks.is_empty() {
            return Ok(());
        }
        self.check_stand_in(declared, declared.table.with_files(self.stage(rows, &declared.table.schema).await?)).await
    }

    async fn check_stand_in(&self, declared: &Declared, table: Table) -> Result<()> {
        let mut workspace = self.clone();
        workspace.staged.insert(table.name.clone(), Arc::new(table));
        workspace.run_checks(&declared.transform).await
    }

    async fn in_server(&self, target: &mut Target<'_>, query: &Source) -> Result<()> {
        let (declared, header) = (target.declared, &target.declared.transform.header);
        let saved = target.saved_cursor().await?;
        let mut sieve = None;
        if header.materialize == Materialize::Incremental {
            target.settle_columns(Blank::default())?;
            let window = Window::after(saved.as_ref(), &declared.transform)?;
            let on = |source: &Source| target.window_sql(&window, source);
            let window = target.held.as_ref().and_then(|held| on(query).zip(on(&held.source)));
            sieve = Some(Sieve {
                window,
                null_cursor: header.null_cursor,
                compared: compared_columns(declared, Origin::is_stamp),
            });
        }
        let Loaded { rows, skipped, staged } =
            target.session.load(&target.load, Rows::Query(query.clone(), sieve)).await?;
        self.monitor.observed().rows.written = rows;
        self.monitor.observed().rows.rejected = skipped;
        let Some((fresh, whole)) = staged else { return Ok(()) };
        if !header.checks.is_empty() {
            let (schema, table) = (whole.schema(), &declared.table.name);
            let rows = target.session.read(whole.select(&whole.columns), Arc::clone(&schema)).await?;
            let files = self.stage_batches(rows, &schema).await?;
            self.check_stand_in(declared, Table::empty(table.clone(), schema).with_files(files)).await?;
        }
        let cursor = greater(saved, target.greatest_cursor(&fresh).await?)?;
        Window::after(cursor.as_ref(), &declared.transform)?;
        target.session.save_cursor(&declared.table.name, cursor.as_ref()).await
    }

    async fn through_lineal(&self, target: &mut Target<'_>) -> Result<()> {
        let (declared, transform) = (target.declared, &target.declared.transform);
        let (mut stand_in, has_checks) = (declared.table.clone(), !transform.header.checks.is_empty());
        let mut blank = Blank::default();
        if let Some(held) = &target.held {
            let retyped = retyped(&declared.table.schema, &held.source.schema());
            blank.in_query = self.blank(declared.plan.clone(), retyped).await?;
        }
        stand_in.schema = target.settle_columns(blank)?;
        stand_in.cursor = target.saved_cursor().await?;
        if let Some(held) = target.held.as_ref().filter(|held| held.has_rows) {
            let relation = Relation::Table(declared.table.name.clone());
            let rows =
                RemoteTable::described(Arc::clone(&target.database), relation, held.source.clone()).into_plan()?;
            // Checks judge the whole table. New rows need only be compared with those in the window.
            let window = Window::after(stand_in.cursor.as_ref().filter(|_| !has_checks), transform)?;
            stand_in.files = self.stage(&window.filter(shaped_as(&stand_in, &rows)?)?, &stand_in.schema).await?;
        }
        let (fresh, whole) = if transform.header.materialize == Materialize::Incremental {
            let fresh = self.fresh_rows(declared, &stand_in).await?;
            let whole = if has_checks { Some(self.merged(declared, &stand_in, fresh.clone()).await?) } else { None };
            (fresh, whole)
        } else {
            let fresh = stand_in.with_files(self.stage_result(&declared.plan, &stand_in.schema).await?);
            (fresh.clone(), Some(fresh))
        };
        if let Some(whole) = whole {
            self.check_stand_in(declared, whole).await?;
        }
        let rows = job::project(self.scan(&fresh)?, declared.columns().into_iter().map(ident))?;
        let batches = self.consume(&rows, |_, batches| async { Ok(batches) }).await?;
        target.session.load(&target.load, Rows::Batches(batches)).await?;
        target.session.save_cursor(&declared.table.name, fresh.cursor.as_ref()).await
    }
}

impl Target<'_> {
    /// The columns that the table has after the run. Drift fails here, before any write.
    fn settle_columns(&mut self, mut blank: Blank) -> Result<SchemaRef> {
        let Some(held) = &self.held else { return Ok(Arc::clone(&self.load.schema)) };
        // Such a column holds any decimal, whatever scale it is read with. So the finer of the two types stands.
        for column in held.source.columns.iter().filter(|column| column.native == "numeric") {
            let wanted = self.declared.table.schema.field_with_name(column.name()).map(|field| field.data_type());
            if let (DataType::Decimal128(_, old), Ok(DataType::Decimal128(_, new))) = (column.field.data_type(), wanted)
            {
                if old < new { &mut blank.in_table } else { &mut blank.in_query }.push(column.name().clone());
            }
        }
        let schema = evolved(&Table::empty(self.load.table.clone(), held.source.schema()), self.declared, &blank)?;
        let positions =
            self.declared.columns().iter().map(|name| schema.index_of(name)).collect::<Result<Vec<_>, _>>()?;
        self.load.schema = Arc::new(schema.project(&positions)?);
        Ok(schema)
    }

    /// A window that the server cannot judge as Lineal does must be judged here.
    fn can_stay_in_server(&self, query: &Source) -> bool {
        let is_comparable = |name: &String| {
            let types = [Some(query), self.held.as_ref().map(|held| &held.source)].into_iter().flatten();
            types.filter_map(|source| source.column(name)).all(|column| !column.field.data_type().is_floating())
        };
        self.session.can_sieve() && Window::columns(&self.declared.transform.header).iter().all(is_comparable)
    }

    fn window_sql(&self, window: &Window, source: &Source) -> Option<String> {
        let filter = window.condition(&DFSchema::try_from(source.schema()).ok()?).ok()??;
        condition(&*self.database, source, &filter)
    }

    /// A table with rows and no saved cursor is adopted.
    async fn saved_cursor(&mut self) -> Result<Option<RecordBatch>> {
        let Some(held) = self.held.as_ref().filter(|held| held.has_rows) else { return Ok(None) };
        match held.cursor.clone().filter(|saved| Window::fits(saved, &self.declared.transform.header)) {
            Some(saved) => Ok(Some(saved)),
            None => self.greatest_cursor(&held.source.clone()).await,
        }
    }

    async fn greatest_cursor(&mut self, source: &Source) -> Result<Option<RecordBatch>> {
        let names = Window::columns(&self.declared.transform.header);
        let columns: Option<Vec<_>> = names.iter().map(|name| source.column(name).cloned()).collect();
        let Some(columns) = columns.filter(|columns| !columns.is_empty()) else { return Ok(None) };
        let order: Vec<String> = columns.iter().map(|column| self.database.sort_key(column) + " DESC").collect();
        let source = Source { columns, ..source.clone() };
        let (known, schema) = (&source.columns[0].value, source.schema());
        let sql = format!(
            "{} WHERE {known} IS NOT NULL ORDER BY {} LIMIT 1",
            source.select(&source.columns),
            order.join(", ")
        );
        let batches: Vec<RecordBatch> = self.session.read(sql, Arc::clone(&schema)).await?.try_collect().await?;
        Ok(Some(concat_batches(&schema, &batches)?).filter(|row| row.num_rows() > 0))
    }
}
