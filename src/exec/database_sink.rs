//! The database sinks of a graph's phase. Those of one connection share a transaction.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, UInt32Array};
use datafusion::arrow::compute::{concat_batches, take};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Mutex;

use crate::connect::database::{Database, Load, Manner, Relation, RemoteTable, Rows, Session, Template, unknown_table};
use crate::error::{Error, Result, Span};
use crate::job::{Action, DatabaseTarget};
use crate::operator::{Batches, Monitor, Threads, batch_of};

/// Sent in one request.
const STATEMENTS_AT_ONCE: usize = 500;
const LOOKUPS_AT_ONCE: usize = 4;
/// Keys whose rows are remembered from one batch to the next, and the bytes of those rows.
const MOST_REMEMBERED: (usize, usize) = (100_000, 64 << 20);

/// By the address of their server.
#[derive(Default)]
pub(super) struct Transactions(Mutex<BTreeMap<String, Box<dyn Session>>>);

impl Transactions {
    pub async fn write(
        &self,
        target: &DatabaseTarget,
        schema: SchemaRef,
        mut batches: Batches,
        monitor: &Monitor,
    ) -> Result<()> {
        let (database, mut open) = (&target.database, self.0.lock().await);
        let session = match open.entry(database.peer().name.clone()) {
            std::collections::btree_map::Entry::Occupied(entry) => entry.into_mut(),
            std::collections::btree_map::Entry::Vacant(entry) => entry.insert(Arc::clone(database).session().await?),
        };
        match &target.action {
            Action::Insert { table, columns } => {
                let held = session.hold(table).await?.ok_or_else(|| unknown_table(database, table))?.source;
                let (given, all) = (schema.fields().len(), held.columns.iter().map(|column| column.name().clone()));
                let named =
                    |name: &String| if held.column(name).is_some() { name.clone() } else { database.folded(name) };
                let names: Vec<String> = columns
                    .as_ref()
                    .map_or_else(|| all.take(given).collect(), |names| names.iter().map(named).collect());
                if names.len() < given {
                    return Err(Error::invalid(format!(
                        "`{table}` has {} column(s), but {given} fields are written",
                        names.len()
                    )));
                }
                let fields =
                    schema.fields().iter().zip(names).map(|(field, name)| field.as_ref().clone().with_name(name));
                let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
                let load = Load::plain(held.name.as_ref().unwrap_or(table), schema, Manner::Insert);
                let rows = session.load(&load, Rows::Batches(batches)).await?.rows;
                monitor.observed().rows.written += rows;
            }
            Action::ForEachRow(template) => {
                while let Some(batch) = batches.try_next().await? {
                    for start in (0..batch.num_rows()).step_by(STATEMENTS_AT_ONCE) {
                        let rows = start..batch.num_rows().min(start + STATEMENTS_AT_ONCE);
                        let statements =
                            rows.map(|row| template.filled(&**database, &batch, row)).collect::<Result<_>>()?;
                        session.execute(statements).await?;
                    }
                    monitor.observed().rows.written += batch.num_rows() as u64;
                }
            }
            Action::Execute(statements) => session.execute(statements.clone()).await?,
            Action::LookUp { .. } => return Err(Error::internal("a look-up is written")),
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        for session in self.0.into_inner().into_values() {
            session.commit().await?;
        }
        Ok(())
    }
}

/// `joined` has the first column of `keys`, and then those that the query gives.
pub(super) fn look_up(
    database: Arc<dyn Database>,
    query: Template,
    joined: SchemaRef,
    keys: Batches,
    span: Span,
) -> Batches {
    let lookup = Lookup {
        found: Arc::new(Schema::new(&joined.fields()[1..])),
        database,
        query,
        joined,
        span,
        known: HashMap::new(),
    };
    let next = |(mut lookup, mut keys): (Lookup, Batches)| async move {
        let Some(batch) = keys.try_next().await? else { return Ok(None) };
        Ok(Some((lookup.rows_for(&batch).await?, (lookup, keys))))
    };
    stream::try_unfold((lookup, keys), next).boxed()
}

struct Lookup {
    database: Arc<dyn Database>,
    query: Template,
    found: SchemaRef,
    joined: SchemaRef,
    span: Span,
    /// By the query's text.
    known: HashMap<String, RecordBatch>,
}

impl Lookup {
    async fn rows_for(&mut self, keys: &RecordBatch) -> Result<RecordBatch> {
        if self.known.len() > MOST_REMEMBERED.0
            || self.known.values().map(RecordBatch::get_array_memory_size).sum::<usize>() > MOST_REMEMBERED.1
        {
            self.known.clear();
        }
        let queries: Vec<String> =
            (0..keys.num_rows()).map(|row| self.query.filled(&*self.database, keys, row)).collect::<Result<_>>()?;
        let unknown: std::collections::BTreeSet<String> =
            queries.iter().filter(|sql| !self.known.contains_key(*sql)).cloned().collect();
        let (database, schema, span) = (Arc::clone(&self.database), Arc::clone(&self.found), self.span.clone());
        let ask = move |sql: String| {
            let table = RemoteTable::declared(
                Arc::clone(&database),
                Relation::Query(sql.clone()),
                Arc::clone(&schema),
                span.clone(),
            );
            let schema = Arc::clone(&schema);
            async move {
                let batches: Vec<RecordBatch> =
                    table.rows((0..schema.fields().len()).collect(), Threads(1)).await?.try_collect().await?;
                Ok::<_, Error>((sql, concat_batches(&schema, &batches)?))
            }
        };
        let answers: Vec<_> = stream::iter(unknown).map(ask).buffered(LOOKUPS_AT_ONCE).boxed().try_collect().await?;
        self.known.extend(answers);
        let answers = || queries.iter().map(|sql| &self.known[sql]);
        let owners: UInt32Array =
            (0..).zip(answers()).flat_map(|(row, rows)| std::iter::repeat_n(row, rows.num_rows())).collect();
        let found = concat_batches(&self.found, answers())?;
        batch_of(&self.joined, [&[take(keys.column(0), &owners, None)?], found.columns()].concat(), owners.len())
    }
}
