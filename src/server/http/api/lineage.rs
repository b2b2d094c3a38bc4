//! The lineage graph, and its diagnostics.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use chrono::{DateTime, Duration, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::instant;
use crate::engine::Engine;
use crate::error::{Error, Result, locked};
use crate::lineage::{ExportRequest, Focus, Graph, LineageFormat};
use crate::project::definitions::Kind;
use crate::server::http::Api;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};
use crate::storage::RunFilter;

/// After this, files and servers may have changed with no sign in the project.
const SNAPSHOT_LIFE: Duration = Duration::minutes(5);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Export {
    /// By default, `json`. `csv` is a ZIP archive.
    format: Option<Format>,
    /// `TABLE` or `TABLE.COLUMN`, to give only what is connected to it.
    root: Option<String>,
    /// From the root. By default, both.
    direction: Option<Way>,
    /// The most steps from the root.
    depth: Option<usize>,
    /// Gives each column its `expression`. It takes a grant for the whole project.
    expressions: Option<bool>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Way {
    Upstream,
    Downstream,
    Both,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Csv,
}

fn graph(engine: &Engine) -> Result<Graph> {
    Graph::of_project(&engine.0.names(&engine.0.snapshot()).as_owner())
}

pub(crate) async fn export(call: Call, export: Export, _: Nothing) -> Result<Reply<Map<String, Value>>> {
    let as_bundle = export.format == Some(Format::Csv);
    let focus = export.root.as_deref().map_or_else(Focus::default, Focus::on).depth(export.depth);
    let focus =
        focus.upstream(export.direction == Some(Way::Upstream)).downstream(export.direction == Some(Way::Downstream));
    let (with_expressions, generated_at) = (export.expressions == Some(true), instant(Utc::now()));
    let request = ExportRequest { focus, as_bundle, with_expressions, generated_at };
    let bytes = move |engine: &Engine| graph(engine)?.export_seen(&engine.0.names(&engine.0.snapshot()), request);
    let bytes = call.engine.aside(bytes).await?;
    let attachment = (CONTENT_DISPOSITION, "attachment; filename=\"content-graph-export.zip\"");
    Ok(match as_bundle {
        true => Reply::other(([(CONTENT_TYPE, "application/zip"), attachment], bytes)),
        false => Reply::other(([(CONTENT_TYPE, "application/json")], bytes)),
    })
}

pub(crate) async fn bulk(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Vec<Map<String, Value>>>> {
    let events = |engine: &Engine| {
        let lines = graph(engine)?.export(
            &Focus::default(),
            LineageFormat::OpenLineage,
            &engine.0.project,
            &engine.0.connections,
        )?;
        let events = serde_json::Deserializer::from_slice(&lines).into_iter().collect::<Result<_, _>>();
        events.map_err(|cause| Error::internal(cause.to_string()))
    };
    call.engine.aside(events).await.map(Reply::json)
}

#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Report {
    /// `ready`, or `rebuilding` while there is no snapshot yet.
    status: &'static str,
    message: Option<&'static str>,
    generated_at: Option<String>,
    /// Whether a newer snapshot is being worked out.
    stale: bool,
    /// The rows of `lineal.diagnostics`.
    diagnostics: Vec<Map<String, Value>>,
}

/// The last snapshot, which is served while the next is worked out.
#[derive(Default)]
pub(crate) struct Diagnostics(Mutex<State>);

#[derive(Default)]
struct State {
    snapshot: Option<Snapshot>,
    is_rebuilding: bool,
}

struct Snapshot {
    at: DateTime<Utc>,
    fingerprint: u64,
    rows: Result<Vec<Map<String, Value>>>,
}

fn state(api: &Api) -> MutexGuard<'_, State> {
    locked(&api.diagnostics.0)
}

/// Changes with every definition and every run.
fn fingerprint(engine: &Engine) -> Result<u64> {
    let (mut hasher, project) = (DefaultHasher::new(), &engine.0.project);
    for kind in [Kind::Transform, Kind::Model, Kind::Pipeline, Kind::Graph] {
        project.cards(kind)?.iter().for_each(|card| (&card.name, card.hash).hash(&mut hasher));
    }
    project.root.join("lineal.yaml").metadata().and_then(|found| found.modified()).ok().hash(&mut hasher);
    let ended = RunFilter { statuses: vec!["success".to_owned(), "failed".to_owned()], ..RunFilter::default() };
    engine.0.catalog.runs(None, &ended)?.total.hash(&mut hasher);
    Ok(hasher.finish())
}

/// Joins the rebuild that is under way, if one is.
fn start_rebuild(api: &Arc<Api>, state: &mut State, fingerprint: u64) {
    if std::mem::replace(&mut state.is_rebuilding, true) {
        return;
    }
    let (api, at) = (Arc::clone(api), Utc::now());
    tokio::spawn(async move {
        let engine = api.engine.clone();
        let rows = tokio::spawn(async move {
            let mut text = Vec::new();
            engine.query("FROM lineal.diagnostics", []).await?.write_json(&mut text).await?;
            serde_json::from_slice(&text).map_err(|cause| Error::internal(cause.to_string()))
        });
        let rows = rows.await.unwrap_or_else(|cause| Err(cause.into()));
        *self::state(&api) = State { snapshot: Some(Snapshot { at, fingerprint, rows }), is_rebuilding: false };
    });
}

fn rebuilding() -> Reply<Report> {
    let message = Some("the diagnostics are being worked out; ask again in a moment");
    Reply::json(Report { status: "rebuilding", message, generated_at: None, stale: true, diagnostics: Vec::new() })
        .with_status(StatusCode::ACCEPTED)
}

pub(crate) async fn diagnostics(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Report>> {
    let current = call.engine.aside(fingerprint).await?;
    let mut state = state(&call.api);
    if state.snapshot.as_ref().is_none_or(|own| own.fingerprint != current || own.at + SNAPSHOT_LIFE < Utc::now()) {
        start_rebuild(&call.api, &mut state, current);
    }
    let Some(Snapshot { at, rows, .. }) = &state.snapshot else { return Ok(rebuilding()) };
    let (generated_at, stale) = (Some(instant(*at)), state.is_rebuilding);
    Ok(Reply::json(Report { status: "ready", message: None, generated_at, stale, diagnostics: rows.clone()? }))
}

pub(crate) async fn rebuild(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Report>> {
    let current = call.engine.aside(fingerprint).await?;
    start_rebuild(&call.api, &mut state(&call.api), current);
    Ok(rebuilding())
}
