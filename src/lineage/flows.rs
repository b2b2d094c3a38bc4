//! Traces a flow. Events have no schema, so the columns of its datasets are the paths that it reads and writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use regex::Regex;

use super::paths::WHOLE;
use super::trace::{Input, Link, Origin, Role, Trace, Tracer};
use super::work::{Fault, Kind, Output, Work};
use crate::error::Error;
use crate::planner::flows::{FlowPlan, KEY, RulePlan, SqlPlan, StepPlan};
use crate::planner::sql::native_tables;
use crate::project::flows::{Action, Database, Endpoint, RuleStep};
use crate::project::{Dataset, Project, TableName};
use crate::script::rules::{Manner, Read, Sources, Traced};

/// What reaches a step.
#[derive(Clone, Default)]
struct Stream {
    message: Option<Sources>,
    /// What decides which messages there are.
    rows: BTreeSet<(Read, Role)>,
    datasets: BTreeSet<usize>,
    /// A hash of the rules and the queries on the way.
    logic: u64,
}

impl Stream {
    fn join(&mut self, other: &Self) {
        match (&mut self.message, &other.message) {
            (Some(own), Some(other)) => own.merge(other),
            (own, other) => *own = own.take().or_else(|| other.clone()),
        }
        self.rows.extend(other.rows.iter().cloned());
        self.datasets.extend(&other.datasets);
        self.note(other.logic);
    }

    fn note(&mut self, logic: impl std::hash::Hash) {
        let mut origin = Origin { logic: self.logic, ..Origin::default() };
        origin.note(logic);
        self.logic = origin.logic;
    }
}

#[derive(Default)]
struct FlowTracer {
    /// Each with the columns that have been found so far.
    inputs: Vec<(Dataset, Vec<String>)>,
    outputs: Vec<Output>,
}

fn read(dataset: usize, part: &str) -> Sources {
    Sources::of([Read { dataset, path: vec![part.to_owned()], manner: Manner::Copied, is_masked: false }])
}

fn as_read(dataset: usize, parts: &[&str]) -> Sources {
    Sources {
        fields: parts.iter().map(|part| ((*part).to_owned(), read(dataset, part))).collect(),
        ..Sources::default()
    }
}

/// Of a path in a message.
fn column_name(path: &[String]) -> String {
    match path {
        [part, rest @ ..] if part == "body" && !rest.is_empty() => rest.join("."),
        [part, ..] if part != "body" => format!("#{part}"),
        _ => WHOLE.to_owned(),
    }
}

fn untyped(names: impl IntoIterator<Item = String>) -> SchemaRef {
    Arc::new(Schema::new(Vec::from_iter(names.into_iter().map(|name| Field::new(name, DataType::Utf8View, true)))))
}

fn dataset(endpoint: &Endpoint, project: &Project) -> Dataset {
    match endpoint {
        Endpoint::File(path) => Dataset::File(project.file_name(path)),
        Endpoint::Table(name) => Dataset::Table(name.clone()),
        Endpoint::Kafka { topic, .. } => Dataset::Topic(topic.clone()),
    }
}

impl Work {
    pub fn of_flow(plan: &FlowPlan, project: &Project) -> Self {
        let (flow, mut tracer) = (&plan.flow, FlowTracer::default());
        let mut streams = vec![Stream::default(); flow.steps.len()];
        for (position, (step, planned)) in flow.steps.iter().zip(&plan.steps).enumerate() {
            let mut stream = std::mem::take(&mut streams[position]);
            if let Some(error) = step.error.filter(|_| !matches!(planned, StepPlan::Source)) {
                let mut originals = Stream { datasets: stream.datasets.clone(), ..Stream::default() };
                for &source in &stream.datasets {
                    originals.join(&Stream { message: Some(tracer.event_of(source)), ..Stream::default() });
                }
                let wraps = matches!(
                    flow.steps[error].action,
                    Action::Destination { endpoint: Endpoint::File(_) | Endpoint::Table(_), .. }
                );
                originals.message = originals.message.map(|message| if wraps { wrapped(&message) } else { message });
                streams[error].join(&originals);
            }
            match (&step.action, planned) {
                (Action::Source(endpoint), _) => {
                    let source = tracer.input(dataset(endpoint, project));
                    stream = Stream { message: Some(tracer.event_of(source)), datasets: [source].into(), ..stream };
                }
                (Action::Rules(definition), StepPlan::Rules(own)) => {
                    tracer.rules(definition, own, position, &mut stream)
                }
                (Action::Sql { query, .. }, StepPlan::Sql(own)) => {
                    stream.note(query.as_str());
                    through_query(own, &mut stream);
                }
                (Action::Destination { endpoint, .. }, _) => {
                    tracer.destination(plan, position, dataset(endpoint, project), &stream)
                }
                _ => {}
            }
            step.next.iter().for_each(|&next| streams[next].join(&stream));
        }
        let input = |(dataset, columns): (Dataset, Vec<String>)| Input {
            dataset,
            schema: untyped(columns),
            is_positional: false,
        };
        let mut work = Self::new(&flow.name, Kind::Flow, Some(project.file_name(&flow.path)));
        (work.inputs, work.outputs) = (tracer.inputs.into_iter().map(input).collect(), tracer.outputs);
        for (_, endpoint) in flow.sources().chain(flow.destinations()) {
            if let Endpoint::Kafka { topic, settings: Some(settings) } = endpoint {
                let first = settings.get("bootstrap.servers").and_then(|servers| servers.value.split(',').next());
                let filled =
                    first.and_then(|first| crate::project::with_variables(first, &mut |_| Ok("***".to_owned())).ok());
                work.brokers.extend(filled.map(|broker| (topic.clone(), broker.trim().to_owned())));
            }
        }
        work
    }

    pub(super) fn of_broken_flow(path: &Path, error: &Error, project: &Project) -> Self {
        let file = project.file_name(path);
        Self { fault: Some(Fault::Broken(error.clone())), ..Self::new(&file, Kind::Flow, Some(file.clone())) }
    }
}

/// A bad event, as a file or a table gets it.
fn wrapped(message: &Sources) -> Sources {
    let whole = |part: &str| Sources::of(message.field(part).used(Manner::Computed));
    let fields =
        [("body", whole("body")), ("key", whole("key")), ("error", whole("body")), ("body_base64", whole("body"))]
            .map(|(name, own)| (name.to_owned(), own));
    Sources {
        fields: [("body".to_owned(), Sources { fields: fields.into(), ..Sources::default() })].into(),
        ..Sources::default()
    }
}

fn through_query(sql: &SqlPlan, stream: &mut Stream) {
    let (mut message, trace) = (stream.message.take().unwrap_or_default(), Tracer::new(None).plan(&sql.plan));
    let declared = sql
        .declared
        .iter()
        .map(|field| field.name().split('.').fold(message.field("body"), |own, name| own.field(name)));
    let implied =
        sql.implied.iter().map(|field| if field.name() == KEY { message.field("key") } else { Sources::default() });
    let columns: Vec<Sources> = declared.chain(implied).collect();
    let reads = |link: &Link| {
        let manner = match link.role {
            Role::Identity => Manner::Copied,
            role if role.is_direct() => Manner::Computed,
            _ => Manner::Steering,
        };
        let is_masked = link.is_masked;
        columns[link.column]
            .used(manner)
            .into_iter()
            .map(move |read| Read { is_masked: read.is_masked || is_masked, ..read })
    };
    stream.rows.extend(trace.rows.links.iter().flat_map(reads).map(|read| (read, Role::Filter)));
    let names = sql.plan.schema().fields().iter().map(|field| field.name().clone());
    let mut fields: BTreeMap<_, _> =
        names.zip(trace.columns.iter().map(|own| Sources::of(own.links.iter().flat_map(reads)))).collect();
    message.fields.extend(fields.remove(KEY).map(|key| ("key".to_owned(), key)));
    message.fields.insert("body".to_owned(), Sources { fields, ..Sources::default() });
    stream.message = Some(message);
}

impl FlowTracer {
    fn input(&mut self, dataset: Dataset) -> usize {
        self.inputs.iter().position(|known| known.0 == dataset).unwrap_or_else(|| {
            self.inputs.push((dataset, Vec::new()));
            self.inputs.len() - 1
        })
    }

    fn event_of(&self, source: usize) -> Sources {
        as_read(
            source,
            if let Dataset::Topic(_) = self.inputs[source].0 { &["body", "key", "headers"] } else { &["body"] },
        )
    }

    fn rules(&mut self, definition: &RuleStep, plan: &RulePlan, step: usize, stream: &mut Stream) {
        let (input, database) = (stream.message.take().unwrap_or_default(), definition.database.as_ref());
        let mut results = vec![Sources::default(); plan.statements.len()];
        for (&position, database) in plan.rules.called.iter().zip(database.into_iter().cycle()) {
            for table in native_tables(&database.name, &plan.statements[position].sql) {
                results[position].merge(&read(self.input(Dataset::Table(table)), "body"));
            }
        }
        let Traced { output, filter, arguments } = plan.rules.trace(&input, &results);
        if definition.aggregation.is_some() {
            let verdict = |rules: &crate::script::rules::Rules| rules.trace(&input, &[]).output.used(Manner::Steering);
            let key = plan.key.as_ref().map_or_else(|| input.field("key").used(Manner::Steering), verdict);
            stream
                .rows
                .extend(key.into_iter().chain(plan.trigger.iter().flat_map(verdict)).map(|read| (read, Role::GroupBy)));
        }
        stream.note((definition.rules.as_str(), &definition.environment));
        for (position, given) in arguments {
            if let Some(table) = database.and_then(|database| written_table(database, &plan.statements[position].sql)) {
                self.output(Dataset::Table(table), step, vec![(WHOLE.to_owned(), given)], stream);
            }
        }
        stream.rows.extend(filter.into_iter().map(|read| (read, Role::Filter)));
        stream.message = Some(output);
    }

    fn destination(&mut self, plan: &FlowPlan, step: usize, dataset: Dataset, stream: &Stream) {
        let (message, mut columns) = (stream.message.clone().unwrap_or_default(), Vec::new());
        let body = message.field("body");
        let typed = plan.known_fields(step).filter(|_| matches!(dataset, Dataset::Table(_)));
        match &typed {
            Some(fields) => columns.extend(fields.iter().map(|field| {
                let own = body.fields.contains_key(field.name()).then(|| body.field(field.name()));
                let own =
                    own.unwrap_or_else(|| field.name().split('.').fold(body.clone(), |own, name| own.field(name)));
                (field.name().clone(), own.used(Manner::Copied))
            })),
            None if let Dataset::Table(_) = dataset => {
                columns.extend(body.fields.keys().map(|name| (name.clone(), body.field(name).used(Manner::Copied))));
                columns.extend(
                    body.reads
                        .iter()
                        .any(|read| read.manner != Manner::Steering)
                        .then(|| (WHOLE.to_owned(), body.reads.clone())),
                );
            }
            None => leaves(&body, &mut vec!["body".to_owned()], &mut columns),
        }
        let mut stream = stream.clone();
        for part in ["key", "headers"].into_iter().filter(|_| matches!(dataset, Dataset::Topic(_))) {
            columns.extend(
                Some(message.field(part).used(Manner::Copied))
                    .filter(|reads| !reads.is_empty())
                    .map(|reads| (format!("#{part}"), reads)),
            );
        }
        let routing = ["branch", "targetTopic"].into_iter().flat_map(|part| message.field(part).used(Manner::Steering));
        stream.rows.extend(routing.map(|read| (read, Role::Filter)));
        self.output(dataset, step, columns, &stream);
        if let (Some(fields), Some(Output { traced: Some((schema, _)), .. })) = (typed, self.outputs.last_mut()) {
            *schema = Arc::new(Schema::new(fields));
        }
    }

    fn output(&mut self, dataset: Dataset, sink: usize, columns: Vec<(String, BTreeSet<Read>)>, stream: &Stream) {
        let blank = Origin { reads_data: true, logic: stream.logic, ..Origin::default() };
        let mut rows = Origin { counted: stream.datasets.clone(), ..blank.clone() };
        rows.links = stream.rows.iter().map(|(read, role)| Link { role: *role, ..self.link(read) }).collect();
        let mut origin = |reads: &BTreeSet<Read>| Origin {
            links: reads.iter().map(|read| self.link(read)).collect(),
            ..blank.clone()
        };
        let origins: Vec<Origin> = columns.iter().map(|column| origin(&column.1)).collect();
        rows.counted.extend(origins.iter().flat_map(|origin| &origin.links).map(|link| link.input));
        let traced = Some((untyped(columns.into_iter().map(|column| column.0)), Trace { columns: origins, rows }));
        self.outputs.push(Output { dataset, is_view: false, sink, traced, plan: None });
    }

    fn link(&mut self, read: &Read) -> Link {
        let (name, columns) = (column_name(&read.path), &mut self.inputs[read.dataset].1);
        let column = columns.iter().position(|known| *known == name).unwrap_or_else(|| {
            columns.push(name);
            columns.len() - 1
        });
        let role = [Role::Identity, Role::Transformation, Role::Conditional][read.manner as usize];
        Link { input: read.dataset, column, role, is_masked: read.is_masked }
    }
}

fn leaves(value: &Sources, path: &mut Vec<String>, columns: &mut Vec<(String, BTreeSet<Read>)>) {
    if value.fields.is_empty() || value.reads.iter().any(|read| read.manner != Manner::Steering) {
        columns.push((column_name(path), value.reads.clone()));
    }
    for name in value.fields.keys() {
        path.push(name.clone());
        leaves(&value.field(name), path, columns);
        path.pop();
    }
}

fn written_table(database: &Database, sql: &str) -> Option<TableName> {
    static TARGET: std::sync::LazyLock<Regex> = std::sync::LazyLock::new(|| {
        Regex::new(r#"(?i)^\s*(?:(?:insert|merge)\s+into|update|delete\s+from)\s+((?:"[^"]*"|[\w.])+)"#)
            .expect("the pattern is fixed")
    });
    native_tables(&database.name, &format!("SELECT * FROM {}", &TARGET.captures(sql)?[1])).pop_first()
}
