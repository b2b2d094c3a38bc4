//! Traces one definition: a transform, a phase of a graph, or a stored view. Models, compute steps and flows have files of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::logical_expr::LogicalPlan;

use super::trace::{Input, Link, Origin, Role, Trace, Tracer};
use crate::error::{Error, Excerpt, Result};
use crate::job::{Job, Target};
use crate::planner::graph;
use crate::planner::sql::{Names, native_tables, tables_in};
use crate::planner::transforms::{Declared, Node, plan_check};
use crate::project::transforms::{Check, Header, Materialize, Transform};
use crate::project::{Dataset, Project, TableName};
use crate::storage::{Table, Vault};

/// What one step, or one view, reads and writes.
#[derive(Clone)]
pub(crate) struct Work {
    pub name: String,
    pub kind: Kind,
    /// The definition's file, from the project's folder.
    pub file: Option<String>,
    /// The SQL, if that is all of the definition.
    pub text: Option<String>,
    pub(super) owner: Option<String>,
    pub(super) header: Option<Header>,
    pub(super) inputs: Vec<Input>,
    pub(super) outputs: Vec<Output>,
    /// Of a definition that cannot be planned: what it names.
    pub(super) mentions: BTreeSet<Dataset>,
    /// Of a graph that cannot be planned, its files of metadata, parameters and code; of a model, its Python files. From the
    /// project's folder.
    pub(super) included_files: Vec<String>,
    pub(super) fault: Option<Fault>,
    /// Of a flow: a server of each topic.
    pub(super) brokers: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Transform,
    Graph,
    Model,
    View,
    Compute,
    Flow,
}

#[derive(Clone)]
pub(super) enum Fault {
    Broken(Error),
    /// What it reads is broken.
    Blocked,
}

#[derive(Clone)]
pub(super) struct Output {
    pub dataset: Dataset,
    pub is_view: bool,
    /// The position of the sink in its step.
    pub sink: usize,
    /// `None` if the definition cannot be planned.
    pub traced: Option<(SchemaRef, Trace)>,
    /// Where its expressions may be shown.
    pub plan: Option<LogicalPlan>,
}

impl Work {
    pub(super) fn new(name: &str, kind: Kind, file: Option<String>) -> Self {
        let (inputs, outputs, mentions) = Default::default();
        Self {
            name: name.to_owned(),
            kind,
            file,
            text: None,
            owner: None,
            header: None,
            inputs,
            outputs,
            mentions,
            included_files: Vec::new(),
            fault: None,
            brokers: BTreeMap::new(),
        }
    }

    /// One for each step.
    pub fn of_graph(job: &Job, project: &Project) -> Vec<Self> {
        let (mut tracer, mut works) = (Tracer::new(Some(project)), Vec::new());
        let masked_schema = |schema: &SchemaRef| {
            let fields =
                schema.fields().iter().map(|field| field.as_ref().clone().with_name(job.secrets.mask(field.name())));
            Arc::new(Schema::new(fields.collect::<Vec<_>>()))
        };
        for step in &job.steps {
            let name = if job.steps.len() == 1 { job.name.clone() } else { format!("{} {}", job.name, step.name) };
            let mut work = Self::new(&name, Kind::Graph, Some(job.name.clone()));
            for (position, sink) in step.sinks.iter().enumerate() {
                let mut trace = tracer.plan(&sink.plan);
                if let Target::Flat(file, writer) = &sink.target {
                    trace.note_layout(&writer.layout);
                    trace.rows.note((file.append, writer.options.header));
                }
                if let Target::Spool(id) = sink.target {
                    tracer.spools.insert(id, trace);
                } else if let Target::Database(target) = &sink.target {
                    let written = super::databases::written(target, sink.plan.schema().inner(), trace, &mut tracer);
                    work.outputs.extend(written.into_iter().map(|(table, traced)| Output {
                        dataset: Dataset::Table(table),
                        is_view: false,
                        sink: position,
                        traced: Some(traced),
                        plan: None,
                    }));
                } else if let Some(file) = sink.target.file() {
                    trace.columns.truncate(trace.columns.len() - file.naming_columns());
                    let (dataset, schema) = (
                        Dataset::File(job.secrets.mask(&project.file_name(&file.path))),
                        masked_schema(&Arc::new(Schema::new(&sink.plan.schema().fields()[..trace.columns.len()]))),
                    );
                    work.outputs.push(Output {
                        dataset,
                        is_view: false,
                        sink: position,
                        traced: Some((schema, trace)),
                        plan: job.secrets.is_empty().then(|| sink.plan.clone()),
                    });
                }
            }
            let files = step.readers.iter().flat_map(|reader| &reader.files);
            work.mentions =
                files.map(|files| Dataset::File(job.secrets.mask(&project.file_name(files.path())))).collect();
            let masked = |input: &Input| Input {
                dataset: match &input.dataset {
                    Dataset::File(path) => Dataset::File(job.secrets.mask(path)),
                    other => other.clone(),
                },
                schema: masked_schema(&input.schema),
                ..input.clone()
            };
            work.inputs = tracer.inputs.iter().map(masked).collect();
            works.push(work);
        }
        works
    }

    /// Of a graph that does not compile: the files that its nodes name.
    pub(super) fn of_broken_graph(path: &Path, error: &Error, project: &Project, vault: &Vault) -> Self {
        let file = project.file_name(path);
        let mut work =
            Self { fault: Some(Fault::Broken(error.clone())), ..Self::new(&file, Kind::Graph, Some(file.clone())) };
        let named = graph::files_named(path, &project.root, vault);
        work.included_files = named.included.iter().map(|path| project.file_name(path)).collect();
        for (name, is_written) in named.data {
            let dataset = Dataset::File(project.file_name(name));
            if is_written {
                work.outputs.push(Output { dataset, is_view: false, sink: 0, traced: None, plan: None });
            } else {
                work.mentions.insert(dataset);
            }
        }
        work
    }

    /// `names` must plan in outline.
    pub fn of_transform(name: &str, transform: &Result<Arc<Transform>>, names: &Names<'_>) -> Self {
        let mut work = Self::new(name, Kind::Transform, None);
        if let Ok(transform) = transform {
            work.text = Some(transform.query.trim().to_owned());
            match Declared::of(transform, names) {
                Ok(declared) => work.trace(&declared, names.project),
                Err(error) => {
                    let native = transform.header.connection.as_ref().map(|name| native_tables(name, &transform.query));
                    work.give_up(
                        Fault::Broken(error),
                        &transform.target,
                        &native.unwrap_or_else(|| tables_in(&transform.query)),
                        names,
                    )
                }
            }
        }
        work
    }

    fn untraced(node: &Node, project: &Project) -> Self {
        let transform = node.transform.as_ref().ok();
        let (text, header) =
            transform.map(|transform| (transform.query.trim().to_owned(), transform.header.clone())).unzip();
        Self { text, header, ..Self::new(&node.name, Kind::Transform, Some(project.file_name(&node.path))) }
    }

    /// Without its checks, which can be planned only once its own table is declared.
    pub(super) fn of_declared(node: &Node, declared: &Declared, project: &Project) -> Self {
        let mut work = Self::untraced(node, project);
        work.trace(declared, project);
        work
    }

    /// Completes what [`Self::of_declared`] gave, if anything.
    pub(super) fn of_node(node: &Node, outcome: Option<&Result<Arc<Self>>>, names: &Names<'_>) -> Arc<Self> {
        let fault = match (outcome, &node.transform) {
            (Some(Ok(work)), Ok(transform)) => {
                let mut work = Arc::clone(work);
                for check in transform
                    .header
                    .checks
                    .iter()
                    .filter(|check| matches!(check, Check::Sql(_) | Check::References { .. }))
                {
                    Arc::make_mut(&mut work).add_check(plan_check(transform, check, names), names.project);
                }
                return work;
            }
            (Some(Err(error)), _) => Fault::Broken(error.clone()),
            _ => Fault::Blocked,
        };
        let mut work = Self::untraced(node, names.project);
        work.give_up(fault, &node.target, &node.reads, names);
        Arc::new(work)
    }

    /// What a check reads of other tables is in use.
    fn add_check(&mut self, plan: Result<LogicalPlan>, project: &Project) {
        match (plan, &mut self.outputs[..]) {
            (Ok(plan), [Output { dataset, traced: Some((_, trace)), .. }]) => {
                let mut tracer = Tracer::new(Some(project));
                tracer.inputs = std::mem::take(&mut self.inputs);
                let checked = tracer.plan(&plan);
                let links = checked.columns.iter().chain([&checked.rows]).flat_map(|origin| &origin.links);
                let others = links.filter(|link| tracer.inputs[link.input].dataset != *dataset);
                trace.rows.links.extend(others.map(|link| Link { role: Role::Check, ..*link }));
                self.inputs = tracer.inputs;
            }
            (plan, _) => self.fault = plan.err().map(Fault::Broken),
        }
    }

    pub(super) fn of_view(view: &Table, names: &Names<'_>) -> Option<Self> {
        let text = Excerpt::named(&format!("the view {}", view.name), view.definition.view.as_ref()?);
        let mut work = Self { text: Some(text.to_string()), ..Self::new(&view.name.to_string(), Kind::View, None) };
        match names.declare_view(&view.name, &text, &view.definition.view_columns) {
            Ok((plan, table)) => {
                let mut tracer = Tracer::new(Some(names.project));
                work.outputs.push(Output::of_table(&table, &plan, tracer.plan(&plan)));
                work.inputs = tracer.inputs;
            }
            Err(error) => work.give_up(Fault::Broken(error), &view.name, &tables_in(&text), names),
        }
        Some(work)
    }

    fn give_up(&mut self, fault: Fault, target: &TableName, reads: &BTreeSet<TableName>, names: &Names<'_>) {
        self.outputs.push(Output {
            dataset: Dataset::Table(target.clone()),
            is_view: self.kind == Kind::View,
            sink: 0,
            traced: None,
            plan: None,
        });
        (self.fault, self.mentions) = (Some(fault), reads.iter().map(|name| names.dataset(name)).collect());
    }

    fn trace(&mut self, declared: &Declared, project: &Project) {
        let (header, mut tracer) = (&declared.transform.header, Tracer::new(Some(project)));
        let mut trace = tracer.plan(&declared.plan);
        if header.materialize.goes_on() {
            trace.rows.note(format!(
                "{:?}",
                (header.materialize, &header.key, &header.cursor, header.ties, header.null_cursor)
            ));
        }
        // The cursor and the key choose among the query's rows.
        for (name, column) in declared.columns().iter().zip(&trace.columns) {
            for (chooses, role) in
                [(header.cursor.as_ref() == Some(name), Role::Filter), (header.key.contains(name), Role::GroupBy)]
            {
                if chooses {
                    trace.rows.absorb(column, role);
                }
            }
        }
        if header.materialize == Materialize::History {
            let mut validity = Origin::default();
            trace.columns.iter().for_each(|column| validity.absorb(column, Role::Conditional));
            trace.columns.extend([validity.clone(), validity]);
        }
        // A column that the table has kept was filled by an earlier query, of which nothing is known.
        let kept = || {
            let columns = tracer.inputs.iter().map(|input| 0..input.schema.fields().len()).enumerate();
            let link = |(input, column)| Link { input, column, role: Role::Unknown, is_masked: false };
            let all = columns.flat_map(|(input, columns)| columns.map(move |column| (input, column)));
            Origin { links: all.map(link).collect(), reads_data: true, ..Origin::default() }
        };
        trace.columns.resize_with(declared.table.schema.fields().len(), kept);
        (self.inputs, self.outputs) = (tracer.inputs, vec![Output::of_table(&declared.table, &declared.plan, trace)]);
    }
}

impl Output {
    pub(super) fn of_table(table: &Table, plan: &LogicalPlan, trace: Trace) -> Self {
        Self {
            dataset: Dataset::Table(table.name.clone()),
            is_view: table.is_view(),
            sink: 0,
            traced: Some((Arc::clone(&table.schema), trace)),
            plan: Some(plan.clone()),
        }
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Broken(error) => error.fmt(f),
            Self::Blocked => f.write_str("what it reads is broken"),
        }
    }
}
