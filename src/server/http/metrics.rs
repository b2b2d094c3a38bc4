//! Counts in the text format of Prometheus.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;

use super::Api;
use super::route::Route;
use crate::error::{Result, locked};

/// By their labels, how many there were and how long they took.
#[derive(Default)]
pub(super) struct Requests(Mutex<BTreeMap<String, (u64, Duration)>>);

impl Requests {
    pub fn count(&self, route: &Route, status: StatusCode, elapsed: Duration) {
        let labels = labels([("method", route.method.as_str()), ("route", &route.path), ("status", status.as_str())]);
        let mut all = locked(&self.0);
        let (count, time) = all.entry(labels).or_default();
        (*count, *time) = (*count + 1, *time + elapsed);
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let escaped = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{{{}}}", pairs.map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).join(","))
}

pub(super) fn exposition(api: &Api) -> Result<String> {
    let (mut text, tallies) = (String::new(), api.engine.0.catalog.run_tallies()?);
    let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
        _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        samples.iter().for_each(|(rest, value)| _ = writeln!(text, "{name}{rest} {value}"));
    };
    let requests = locked(&api.metrics.0).clone();
    let times = requests.iter().flat_map(|(labels, (count, time))| {
        [(format!("_count{labels}"), *count as f64), (format!("_sum{labels}"), time.as_secs_f64())]
    });
    family("lineal_http_request_seconds", "summary", "The requests that this process has answered.", times.collect());
    let running = vec![(String::new(), api.admission.running() as f64)];
    family(
        "lineal_queries_running",
        "gauge",
        "The statements, requests and runs that count against --max-queries.",
        running,
    );
    let of = |tally: &crate::storage::Tally| {
        labels([("kind", &tally.kind), ("name", &tally.name), ("status", &tally.status)])
    };
    let counts = tallies.iter().map(|tally| (of(tally), tally.count as f64)).collect();
    family("lineal_runs", "gauge", "The runs in the project's history.", counts);
    let lasts = tallies.iter().map(|tally| (of(tally), tally.last_start as f64 / 1e6)).collect();
    family("lineal_last_run_timestamp_seconds", "gauge", "When the last run of each status started.", lasts);
    let flows = api.engine.0.snapshot().system_table("flows")?;
    for (column, name, kind, help) in [
        (
            "lag",
            "lineal_flow_lag",
            "gauge",
            "The events of a partition that a flow had not yet committed, at its last commit.",
        ),
        ("events", "lineal_flow_events_total", "counter", "The events that a flow has read and committed."),
        ("events_per_second", "lineal_flow_events_per_second", "gauge", "Between a running flow's last two commits."),
    ] {
        family(name, kind, help, flows.as_ref().and_then(|flows| flow_samples(flows, column)).unwrap_or_default());
    }
    Ok(text)
}

fn flow_samples(flows: &RecordBatch, column: &str) -> Option<Vec<(String, f64)>> {
    let [names, topics] = ["flow", "topic"].map(|name| flows.column_by_name(name)?.as_string_view_opt());
    let [partitions, values] =
        ["partition", column].map(|name| flows.column_by_name(name)?.as_primitive_opt::<Int64Type>());
    let (names, topics, partitions) = (names?, topics?, partitions?);
    let of = |row| {
        labels([
            ("flow", names.value(row)),
            ("topic", topics.value(row)),
            ("partition", &partitions.value(row).to_string()),
        ])
    };
    Some(values?.iter().enumerate().filter_map(|(row, value)| Some((of(row), value? as f64))).collect())
}
