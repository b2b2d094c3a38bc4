//! Finds the definition that each step names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::tables_of_compute;
use crate::access::Role;
use crate::error::{At, Error, Excerpt, Result, shown_value};
use crate::job::{Job, Task};
use crate::planner::sql::Names;
use crate::planner::transforms::{Node, filled};
use crate::planner::{graph, in_parallel};
use crate::project::TableName;
use crate::project::models::Model;
use crate::project::params::{Placeholder, Values, substituted};
use crate::project::pipelines::{Action, Pipeline, Step};
use crate::project::transforms::{Transform, name_of, target_of};
use crate::storage::Vault;

/// Of names, for all the suggestions of one pipeline.
const MAX_COMPARISONS: usize = 100_000;

pub(crate) struct Resolved {
    pub subject: String,
    pub task: Result<Task>,
    /// What a transform or a compute step names, even if it is broken.
    pub reads: BTreeSet<TableName>,
    pub writes: Option<TableName>,
}

impl Resolved {
    fn of(subject: &str, task: Result<Task>) -> Self {
        Self { subject: subject.to_owned(), task, reads: BTreeSet::new(), writes: None }
    }
}

/// One for each step, in the order of the file.
pub(crate) fn resolve(pipeline: &Pipeline, values: &Values, names: &Names<'_>) -> Result<Vec<Resolved>> {
    let mut transforms: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for path in names.project.transform_files()? {
        if names.caller.is_none_or(|caller| caller.sees_project() || caller.sees_table(&target_of(&path))) {
            transforms.entry(name_of(&path).to_lowercase()).or_default().push(path);
        }
    }
    let resolver = Resolver { values, names, transforms, comparisons: AtomicUsize::new(0) };
    let mut steps = in_parallel(&pipeline.steps, |step| resolver.step(step));
    let mut writers = HashMap::new();
    for (resolved, step) in steps.iter_mut().zip(&pipeline.steps) {
        if let Some(table) = &resolved.writes
            && let Some(other) = writers.insert(table.clone(), &step.name)
        {
            resolved.task =
                Err(Error::invalid(format!("both `{other}` and `{}` write the table `{table}`", step.name)));
        }
        resolved.task = resolved.task.clone().map_err(|error| step.blame(error));
    }
    Ok(steps)
}

struct Resolver<'r> {
    values: &'r Values,
    names: &'r Names<'r>,
    /// Those that the caller sees, by their names in lower case.
    transforms: HashMap<String, Vec<PathBuf>>,
    comparisons: AtomicUsize,
}

impl Resolver<'_> {
    fn step(&self, step: &Step) -> Resolved {
        let Names { project, caller, .. } = self.names;
        let allowed = |action: &str| {
            caller.map_or(Ok(()), |caller| caller.check_role(Role::Analyst).and_then(|()| caller.check_project(action)))
        };
        match &step.action {
            Action::Transform(name) => self.transform(name),
            Action::Model(name) => {
                let model = allowed("run a model").and_then(|()| Model::read(&project.model_named(name)?));
                let writes = Some(model.as_ref().map_or_else(|_| TableName::bare(name), Model::table));
                Resolved {
                    writes,
                    ..Resolved::of(name, model.map(|model| Task::Model(Arc::new(model))).at(&name.span()))
                }
            }
            Action::Graph { name, .. } => match allowed("run a graph").and_then(|()| self.graph(name)) {
                Ok(path) => Resolved::of(&project.file_name(&path), Ok(Task::Graph(path))),
                Err(error) => Resolved::of(name, Err(error.at(&name.span()))),
            },
            Action::Compute { sql, connection } => {
                let reads = tables_of_compute(sql, connection.as_ref(), self.values);
                Resolved { reads, ..Resolved::of("", Ok(Task::Compute)) }
            }
        }
    }

    fn transform(&self, name: &Excerpt) -> Resolved {
        let path = match self.transforms.get(&name.to_lowercase()).map(Vec::as_slice) {
            Some([only]) => only,
            Some(_) => return Resolved::of(name, Err(name.error(format!("several transforms are named `{name}`")))),
            None => {
                let unknown = name.error(format!("unknown transform `{name}`"));
                return Resolved::of(
                    name,
                    Err(unknown.suggesting(
                        name,
                        self.transforms.keys().take_while(|_| self.comparisons.fetch_add(1, Relaxed) < MAX_COMPARISONS),
                    )),
                );
            }
        };
        let written = Transform::read(path);
        let planned = written
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|written| filled(written, &self.values.assuming(written.texts()), self.names.connections));
        let Node { name, target, transform, reads, .. } = Node::new(path.clone(), planned);
        let task = transform.and_then(|planned| Ok(Task::Transform { written: Arc::new(written?), planned }));
        Resolved { subject: name, task, reads, writes: Some(target) }
    }

    /// By its name, or by its path from the project's folder.
    fn graph(&self, name: &str) -> Result<PathBuf> {
        let project = self.names.project;
        let files = project.graph_files()?;
        let is_graph = |path: &PathBuf| {
            path.is_file() && path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("grf"))
        };
        let candidates = [project.root.join("graphs").join(format!("{name}.grf")), project.root.join(name)];
        let found =
            candidates.into_iter().find(is_graph).or_else(|| files.iter().find(|path| name_of(path) == name).cloned());
        found.ok_or_else(|| {
            Error::invalid(format!("unknown graph `{name}`")).suggesting(name, files.iter().map(|path| name_of(path)))
        })
    }
}

/// Compiles the graph of a step, with its `params` filled.
pub(crate) fn compile_graph(path: &Path, step: &Step, values: &Values, names: &Names<'_>) -> Result<Job> {
    let mut given = BTreeMap::new();
    if let Action::Graph { params, .. } = &step.action {
        for (name, text) in params {
            let value = substituted(text, |found| graph_value(found, values));
            given.insert(
                name.clone(),
                value.at(&text.span()).map_err(|error| error.without_field().in_field("params"))?,
            );
        }
    }
    let vault = Vault::of(&names.snapshot.catalog);
    graph::compile(path, &given, &names.project.root, names.dialect, &vault, names.connections)
}

/// A graph puts its parameters into paths, scripts and SQL as plain text, where nothing can be escaped.
fn graph_value(found: &Placeholder, values: &Values) -> Result<String> {
    let text = if found.is_context {
        let value = values.field(&found.name)?;
        // A null of no type stands for the value until the step starts.
        if value.is_null() && !value.data_type().is_null() {
            return Err(Error::data(format!("`ctx.{}` is NULL, which the parameter of a graph cannot be", found.name)));
        }
        datafusion::arrow::util::display::array_value_to_string(&value.to_array()?, 0)?
    } else {
        let argument = values.param(&found.name)?;
        if argument.is_raw {
            return Ok(argument.text());
        }
        argument.text()
    };
    let is_plain = |letter: char| letter.is_alphanumeric() || " _-.:/+@,".contains(letter);
    if text.chars().all(is_plain)
        && !text.starts_with('/')
        && !["..", "--", "//"].iter().any(|pair| text.contains(pair))
    {
        return Ok(text);
    }
    Err(Error::invalid(format!("the value {} could alter the graph that it goes into", shown_value(&text))).with_hint(
        "a value for a graph holds letters, digits, blanks and _ - . : / + @ , with no .. -- // or leading /; \
         a parameter with `raw: true` may hold anything",
    ))
}
