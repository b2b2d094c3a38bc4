//! The counts of each graph's last run, alone or in a pipeline. They are JSON, so a field's name is part of the format.

use chrono::{DateTime, Utc};
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::storage::Catalog;
use crate::storage::catalog::now;

#[derive(Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct PhaseCounts {
    /// Such as `phase 0`.
    pub name: String,
    pub status: String,
    pub reason: Option<String>,
    pub duration_ms: u64,
    pub rows_read: u64,
    pub rows_written: u64,
    pub rows_rejected: u64,
    /// Its readers of text files, and its writers. The nodes between them are fused into one plan, and have no counts.
    pub nodes: Vec<NodeCounts>,
}

#[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct NodeCounts {
    pub id: String,
    pub rows_read: Option<u64>,
    pub rows_rejected: Option<u64>,
    pub rows_written: Option<u64>,
}

impl Catalog {
    /// `graph` is its file, from the project's folder.
    pub fn record_graph_run(&self, graph: &str, phases: &[PhaseCounts]) -> Result<()> {
        self.write(|transaction| {
            let values = params![graph, now(), serde_json::to_string(phases)?];
            Ok(transaction.execute("REPLACE INTO graph_runs VALUES (?, ?, ?)", values).map(drop)?)
        })
    }

    /// With its end.
    pub fn last_graph_run(&self, graph: &str) -> Result<Option<(DateTime<Utc>, Vec<PhaseCounts>)>> {
        let found = self.read(|transaction| {
            let query = "SELECT ended_at, phases FROM graph_runs WHERE graph = ?";
            let row = transaction.query_one(query, [graph], |row| <(i64, String)>::try_from(row)).optional()?;
            let Some((ended_at, phases)) = row else { return Ok(None) };
            Ok(Some((DateTime::from_timestamp_micros(ended_at).unwrap_or_default(), serde_json::from_str(&phases)?)))
        });
        found.map(Option::flatten)
    }
}
