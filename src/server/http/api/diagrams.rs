//! Graphs and flows as they are drawn, with their last runs.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::instant;
use super::runs::Run;
use crate::engine::Engine;
use crate::error::Result;
use crate::planner::flows::FlowPlan;
use crate::planner::graph::diagram::{DrawnEdge, DrawnNode, diagram};
use crate::project::definitions::Kind;
use crate::project::flows::{self, Action, Endpoint, Presets};
use crate::project::params::Given;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};
use crate::storage::PhaseCounts;

#[derive(Serialize, JsonSchema)]
pub(crate) struct GraphDiagram {
    nodes: Vec<DrawnNode>,
    edges: Vec<DrawnEdge>,
    /// Why it cannot run with its parameters' defaults.
    problem: Option<String>,
    last_run: Option<GraphRun>,
}

#[derive(Serialize, JsonSchema)]
struct GraphRun {
    ended_at: String,
    phases: Vec<PhaseCounts>,
}

pub(crate) async fn graph(call: Call, _: Nothing, _: Nothing) -> Result<Reply<GraphDiagram>> {
    let reference = call.part("id");
    let draw = move |engine: &Engine| {
        let (card, project) = (engine.definition(Kind::Graph, &reference)?.card, &engine.0.project);
        let drawn = diagram(&card.path, &project.root, &engine.vault());
        let problem = engine.job_of(&card, &Given::default()).err().map(|error| error.to_string());
        let last_run = engine.0.catalog.last_graph_run(&project.file_name(&card.path))?;
        let last_run = last_run.map(|(ended_at, phases)| GraphRun { ended_at: instant(ended_at), phases });
        let (nodes, edges) = drawn.unwrap_or_default();
        Ok(GraphDiagram { nodes, edges, problem, last_run })
    };
    call.engine.aside(draw).await.map(Reply::json)
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Flow {
    path: String,
    /// Null if its file cannot be read.
    name: Option<String>,
    problem: Option<String>,
    /// Each comes after those that feed it.
    steps: Vec<FlowStep>,
    last_run: Option<Run>,
}

#[derive(Serialize, JsonSchema)]
struct FlowStep {
    name: String,
    /// `source`, `dsl`, `aggregation`, `sql` or `destination`.
    r#type: &'static str,
    /// Of a source or a destination: `kafka`, `file` or `table`. Null if its preset is not known.
    transport: Option<&'static str>,
    /// That topic, file or table. `lineal.flows` has a source's lag under it.
    target: Option<String>,
    /// Its rules or its query.
    code: Option<String>,
    next: Vec<String>,
    /// Where its bad events go.
    error: Option<String>,
}

impl FlowStep {
    fn of(step: &flows::Step, flow: &flows::Flow, engine: &Engine) -> Self {
        let (r#type, endpoint, code) = match &step.action {
            Action::Source(endpoint) => ("source", Some(endpoint), None),
            Action::Rules(own) => {
                (if own.aggregation.is_some() { "aggregation" } else { "dsl" }, None, Some(&own.rules))
            }
            Action::Sql { query, .. } => ("sql", None, Some(query)),
            Action::Destination { endpoint, .. } => ("destination", Some(endpoint), None),
        };
        let (transport, target) = match endpoint {
            Some(Endpoint::Kafka { topic, settings }) => (settings.as_ref().map(|_| "kafka"), Some(topic.clone())),
            Some(Endpoint::File(path)) => (Some("file"), Some(engine.0.project.file_name(path))),
            Some(Endpoint::Table(name)) => (Some("table"), Some(name.to_string())),
            None => (None, None),
        };
        let name_of = |&other: &usize| flow.steps[other].name.to_string();
        Self {
            name: step.name.to_string(),
            r#type,
            transport,
            target,
            code: code.map(ToString::to_string),
            next: step.next.iter().map(name_of).collect(),
            error: step.error.as_ref().map(name_of),
        }
    }
}

impl Flow {
    fn of(file: &Path, presets: Presets<'_>, engine: &Engine) -> Result<Self> {
        let (path, catalog) = (engine.0.project.file_name(file), &engine.0.catalog);
        let flow = match flows::Flow::read(file, presets, &engine.0.project) {
            Ok(flow) => flow,
            Err(error) => {
                return Ok(Self {
                    path,
                    name: None,
                    problem: Some(error.to_string()),
                    steps: Vec::new(),
                    last_run: None,
                });
            }
        };
        let last_run = catalog.last_flow_run(&flow.name)?.map(|run| catalog.run(run)).transpose()?.flatten();
        Ok(Self {
            path,
            name: Some(flow.name.clone()),
            steps: flow.steps.iter().map(|step| FlowStep::of(step, &flow, engine)).collect(),
            last_run: last_run.map(Run::of).transpose()?,
            problem: FlowPlan::of(flow, &engine.0.dialect).err().map(|error| error.to_string()),
        })
    }
}

pub(crate) async fn flows(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Vec<Flow>>> {
    let defaults = call.api.flow_defaults.clone();
    let list = move |engine: &Engine| {
        let presets = defaults.as_deref().map_or(Presets::Optional, |file| Presets::Required(Some(file)));
        engine.0.project.flow_files()?.iter().map(|file| Flow::of(file, presets, engine)).collect()
    };
    call.engine.aside(list).await.map(Reply::json)
}
