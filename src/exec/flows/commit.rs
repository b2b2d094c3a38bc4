//! Syncs files and tables, and only then moves the positions.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use tokio::runtime::Handle;

use super::open::OpenSource;
use super::sinks::Sink;
use super::state;
use super::steps::Steps;
use crate::connect::stream::{Event, Position, Positions};
use crate::error::{Error, Result};
use crate::exec::tables::Workspace;
use crate::exec::{Environment, Status};
use crate::planner::sql::Staged;
use crate::project::TableName;
use crate::project::flows::{Action, Endpoint};
use crate::script::item::json;
use crate::storage::{Change, Checkpoint, PartitionRecord, StateChange, StepRecord, Writer};

/// Rows wait in memory for the next commit, which comes early once they take this much.
const MOST_PENDING_BYTES: usize = 64 << 20;

pub(super) struct Reading {
    pub open: OpenSource,
    pub is_idle: bool,
    /// The events of each partition since the last commit.
    fresh: BTreeMap<i32, u64>,
}

impl Reading {
    pub fn of(open: OpenSource) -> Self {
        Self { open, is_idle: false, fresh: BTreeMap::new() }
    }

    pub fn start_at(&mut self, offsets: BTreeMap<i32, i64>) {
        let position = |(partition, next_offset)| (partition, Position { next_offset, ..Position::default() });
        self.open.positions.extend(offsets.into_iter().map(position));
    }

    pub fn advance(&mut self, events: &[Arc<Event>]) {
        for run in events.chunk_by(|one, next| one.partition == next.partition) {
            let last = &run[run.len() - 1];
            self.move_past(last.partition, last.offset, last.end, run.len());
        }
    }

    /// `offset` and `end` are those of the last of the events.
    pub fn move_past(&mut self, partition: i32, offset: i64, end: u64, events: usize) {
        self.open.positions.insert(partition, Position { next_offset: offset + 1, bytes: end, ..Position::default() });
        *self.fresh.entry(partition).or_default() += events as u64;
    }
}

pub(super) struct Committer<'c> {
    pub environment: &'c Arc<Environment>,
    pub runtime: &'c Handle,
    pub run: i64,
    pub started: Instant,
    pub last: Instant,
    /// Whether the catalog has rates or lags that the next commit must correct, even if nothing happens.
    pub is_unsettled: bool,
    pub has_claimed_name: bool,
    /// Whether the next commit is the last.
    pub is_ending: bool,
}

impl Committer<'_> {
    pub fn is_due(&self, steps: &mut Steps<'_>) -> bool {
        let pending =
            steps.sinks().flat_map(|(_, sink)| if let Sink::Table(table) = sink { &table.pending[..] } else { &[] });
        let bytes: usize = pending.map(|rows| rows.get_array_memory_size()).sum();
        self.last.elapsed() >= steps.flow.commit_interval
            || bytes > MOST_PENDING_BYTES.min(self.environment.sessions.memory_limit / 8)
    }

    /// `has_worked` tells whether any batch has run since the last one.
    pub fn commit(&mut self, steps: &mut Steps<'_>, readings: &mut [Reading], has_worked: bool) -> Result<()> {
        let seconds = std::mem::replace(&mut self.last, Instant::now()).elapsed().as_secs_f64().max(1e-3);
        if !std::mem::replace(&mut self.is_unsettled, has_worked) && !has_worked && !self.is_ending {
            return Ok(());
        }
        let mut changes = self.settle(steps)?;
        if !std::mem::replace(&mut self.has_claimed_name, true) && steps.flow.keeps_positions() {
            changes.extend(state::set(state::DEFINITION.to_owned(), state::definition(steps.flow, self.environment)));
        }
        let (mut partitions, keeps_positions) = (Vec::new(), steps.flow.has_state());
        for Reading { open: OpenSource { name, source, positions, .. }, is_idle, fresh } in readings.iter_mut() {
            for (&partition, position) in positions.iter_mut() {
                source.complete(partition, position)?;
                // The markers of transactions take offsets too.
                position.lag = position.lag.map(|lag| if *is_idle { 0 } else { lag });
                self.is_unsettled |= position.lag > Some(0);
                let events = fresh.get(&partition).copied().unwrap_or(0);
                // Otherwise another process has this partition now.
                if events > 0 || position.lag.is_some() || position.bytes > 0 || keeps_positions {
                    let events_per_second = (events as f64 / seconds).ceil() as u64;
                    partitions.push(PartitionRecord {
                        source: name,
                        partition,
                        position: position.clone(),
                        events,
                        events_per_second,
                    });
                }
            }
        }
        let (flow, status, elapsed) = (steps.flow, Status::Running.as_str(), self.started.elapsed());
        let record = |(position, rows): (usize, &_)| StepRecord {
            position,
            name: &flow.steps[position].name,
            status,
            rows: *rows,
            elapsed,
            reason: None,
        };
        let records = steps.counts.iter().enumerate().map(record).collect();
        self.store(steps, &Checkpoint { flow: &flow.name, run: self.run, steps: records, partitions, changes })?;
        for Reading { open, fresh, .. } in readings.iter_mut().filter(|reading| !reading.fresh.is_empty()) {
            let moved: Positions = std::mem::take(fresh)
                .into_keys()
                .map(|partition| (partition, open.positions[&partition].clone()))
                .collect();
            open.source.commit(&moved);
        }
        Ok(())
    }

    /// Waits for the disk, and gives what has changed in the flow's state.
    fn settle(&self, steps: &mut Steps<'_>) -> Result<Vec<StateChange>> {
        let (flow, mut changes) = (steps.flow, Vec::new());
        for (step, sink) in steps.sinks() {
            if let (Sink::File(file), Action::Destination { endpoint: Endpoint::File(path), .. }) =
                (sink, &flow.steps[step].action)
            {
                let length = format!("{}{}", file.sync()?, if self.is_ending { state::CLOSED } else { "" });
                changes.extend(state::set(state::file_owner(path, self.environment), length));
            }
        }
        for (step, own) in steps.rules_workers() {
            let name = &flow.steps[step].name;
            own.groups.iter_mut().for_each(|groups| groups.save(&state::groups_owner(name), &mut changes));
            if own.rules.definition.keeps_cache && !std::mem::replace(&mut own.is_cache_saved, true) {
                let text = json::to_string(&own.kept_cache)
                    .map_err(|cause| Error::data(format!("Environment.cache: {cause}")))?;
                changes.extend(state::set(state::cache_owner(name), text));
            }
        }
        Ok(changes)
    }

    fn store(&self, steps: &mut Steps<'_>, checkpoint: &Checkpoint<'_>) -> Result<()> {
        let tables =
            steps.sinks().filter_map(|(_, sink)| if let Sink::Table(table) = sink { Some(table) } else { None });
        let tables: Vec<_> = tables.filter(|table| table.is_new || !table.pending.is_empty()).collect();
        if tables.is_empty() {
            return self.environment.catalog.commit_flow(checkpoint);
        }
        self.runtime.block_on(async {
            let writer = Writer::of(&self.environment.catalog, tables.iter().map(|table| table.name())).await?;
            let (environment, mut next) = (Arc::clone(self.environment), HashMap::<TableName, _>::new());
            let workspace = Workspace { environment, writer, staged: Staged::new(), monitor: Arc::default() };
            for table in tables {
                let current = next
                    .remove(table.name())
                    .map_or_else(|| workspace.writer.snapshot.table(table.name()), |own| Ok(Some(own)))?;
                next.insert(table.name().clone(), table.staged(current, &workspace).await?);
            }
            workspace
                .writer
                .commit_flow(&Vec::from_iter(next.into_values().map(|table| Change::Put(table, "flow"))), checkpoint)
        })
    }
}
