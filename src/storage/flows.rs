//! How far each flow has read, and the state that goes with that.

use rusqlite::{Transaction, params};

use super::catalog::{Outcome, now};
use super::history::record_steps;
use super::locks::LockFile;
use super::{Catalog, NewRun, OpenRun, StepRecord};
use crate::connect::stream::{Position, Positions};
use crate::error::Result;

/// All that one commit of a flow records, beside its tables.
pub(crate) struct Checkpoint<'c> {
    pub flow: &'c str,
    pub run: i64,
    pub steps: Vec<StepRecord<'c>>,
    pub partitions: Vec<PartitionRecord<'c>>,
    /// In order.
    pub changes: Vec<StateChange>,
}

pub(crate) struct PartitionRecord<'p> {
    /// The topic or the file.
    pub source: &'p str,
    pub partition: i32,
    pub position: Position,
    /// Since the last commit.
    pub events: u64,
    pub events_per_second: u64,
}

/// A flow's state is a list of values for each owner and key.
pub(crate) enum StateChange {
    Clear { owner: String, key: Vec<u8> },
    Push { owner: String, key: Vec<u8>, value: Vec<u8> },
}

/// The right to keep the positions of one flow.
pub(crate) struct FlowLock {
    _file: LockFile,
}

/// What the history of steps calls a flow.
pub(crate) fn flow_subject(flow: &str) -> String {
    format!("flows/{flow}")
}

impl Catalog {
    /// The steps get a subject, or they would pass for the transforms of their names.
    pub fn start_flow_run<'s>(&self, flow: &str, steps: impl Iterator<Item = &'s str>) -> Result<OpenRun> {
        self.write(|transaction| {
            let run = self.open_run(transaction, &NewRun { target: flow, ..NewRun::default() })?;
            let mut insert = transaction.prepare(
                "INSERT INTO steps (run_id, position, name, subject, status, rows_read, rows_written, rows_rejected, elapsed_ms)
                 VALUES (?, ?, ?, ?, 'running', 0, 0, 0, 0)",
            )?;
            (0_i64..).zip(steps).try_for_each(|(position, name)| insert.execute(params![run.id, position, name, flow_subject(flow)]).map(drop))?;
            Ok(run)
        })
    }

    pub fn last_flow_run(&self, flow: &str) -> Result<Option<i64>> {
        let query = "SELECT max(run_id) FROM steps WHERE coalesce(subject, name) = ?";
        self.read(|transaction| Ok(transaction.query_one(query, [flow_subject(flow)], |row| row.get(0))?))
            .map(Option::flatten)
    }

    /// `None` while another process holds it.
    pub fn lock_flow(&self, flow: &str) -> Result<Option<FlowLock>> {
        self.create()?;
        Ok(LockFile::try_for_writing(self, &format!("flow {flow}"))?.map(|_file| FlowLock { _file }))
    }

    pub fn flow_positions(&self, flow: &str, source: &str) -> Result<Positions> {
        let positions = self.read(|transaction| {
            let query = "SELECT partition, next_offset, bytes, hash FROM flow_positions WHERE flow = ? AND source = ?";
            let position = |row: &rusqlite::Row<'_>| {
                let (partition, next_offset, bytes, hash): (i32, i64, i64, Vec<u8>) = row.try_into()?;
                Ok((partition, Position { next_offset, bytes: bytes.cast_unsigned(), hash, lag: None }))
            };
            Ok(transaction.prepare(query)?.query_map([flow, source], position)?.collect::<Result<_, _>>()?)
        });
        positions.map(Option::unwrap_or_default)
    }

    /// Keys and values, in the order in which they were pushed.
    pub fn flow_state(&self, flow: &str, owner: &str) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let entries = self.read(|transaction| {
            let mut query =
                transaction.prepare("SELECT key, value FROM flow_state WHERE flow = ? AND owner = ? ORDER BY id")?;
            Ok(query.query_map([flow, owner], |row| row.try_into())?.collect::<Result<_, _>>()?)
        });
        entries.map(Option::unwrap_or_default)
    }

    /// Those that have any state.
    pub fn flow_owners(&self, flow: &str) -> Result<Vec<String>> {
        let owners = self.read(|transaction| {
            let mut query = transaction.prepare("SELECT DISTINCT owner FROM flow_state WHERE flow = ?")?;
            Ok(query.query_map([flow], |row| row.get(0))?.collect::<Result<_, _>>()?)
        });
        owners.map(Option::unwrap_or_default)
    }

    pub fn forget_flow(&self, flow: &str) -> Result<()> {
        self.write(|transaction| {
            let forget = |table| transaction.execute(&format!("DELETE FROM {table} WHERE flow = ?"), [flow]).map(drop);
            Ok(["flow_positions", "flow_state"].into_iter().try_for_each(forget)?)
        })
    }

    pub fn commit_flow(&self, checkpoint: &Checkpoint<'_>) -> Result<()> {
        self.write(|transaction| checkpoint.record(transaction))
    }
}

impl Checkpoint<'_> {
    pub(super) fn record(&self, transaction: &Transaction<'_>) -> Outcome<()> {
        record_steps(transaction, self.run, &self.steps)?;
        let mut upsert = transaction.prepare_cached(
            "INSERT INTO flow_positions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE
             SET (next_offset, bytes, hash, lag, events, rate, run_id, updated_at) = (?4, ?5, ?6, ?7, events + ?8, ?9, ?10, ?11)",
        )?;
        for PartitionRecord { source, partition, position, events, events_per_second } in &self.partitions {
            let [bytes, events, rate] = [position.bytes, *events, *events_per_second].map(u64::cast_signed);
            let Position { next_offset, hash, lag, .. } = position;
            upsert.execute(params![
                self.flow,
                source,
                partition,
                next_offset,
                bytes,
                hash,
                lag,
                events,
                rate,
                self.run,
                now()
            ])?;
        }
        let mut clear =
            transaction.prepare_cached("DELETE FROM flow_state WHERE flow = ? AND owner = ? AND key = ?")?;
        let mut push = transaction.prepare_cached("INSERT INTO flow_state VALUES (NULL, ?, ?, ?, ?)")?;
        for change in &self.changes {
            match change {
                StateChange::Clear { owner, key } => clear.execute(params![self.flow, owner, key])?,
                StateChange::Push { owner, key, value } => push.execute(params![self.flow, owner, key, value])?,
            };
        }
        Ok(())
    }
}
