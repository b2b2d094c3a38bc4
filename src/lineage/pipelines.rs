//! Finds the edges of a pipeline from what its steps read and write.

use std::collections::{BTreeSet, HashMap};

use super::models::named_by;
use super::work::Work;
use crate::connect::files::overlap;
use crate::error::{Excerpt, Result};
use crate::job::Task;
use crate::planner::pipelines::{Resolved, compile_graph};
use crate::planner::sql::{Names, tables_in};
use crate::project::params::Values;
use crate::project::pipelines::{Action, Pipeline, Step};
use crate::project::{Dataset, TableName};
use crate::storage::Vault;

/// For each step, the others that write what it reads.
pub(crate) fn found_edges(
    pipeline: &Pipeline,
    values: &Values,
    resolved: &[Resolved],
    names: &Names<'_>,
) -> Result<Vec<Vec<usize>>> {
    let footprints =
        pipeline.steps.iter().zip(resolved).map(|(step, resolved)| footprint(step, resolved, values, names));
    let (reads, writes): (Vec<_>, Vec<_>) = footprints.unzip();
    let (mut tables, mut files) = (HashMap::<String, Vec<(&TableName, usize)>>::new(), Vec::new());
    for (step, dataset) in writes.iter().enumerate().flat_map(|(step, all)| all.iter().map(move |one| (step, one))) {
        match dataset {
            Dataset::Table(table) => tables.entry(table.name.to_lowercase()).or_default().push((table, step)),
            other => files.push((other.to_string(), step)),
        }
    }
    let models: HashMap<&str, usize> = (resolved.iter().enumerate())
        .filter(|(_, step)| matches!(step.task, Ok(Task::Model(_))))
        .map(|(position, step)| (step.subject.as_str(), position))
        .collect();
    let settings = names.project.settings()?;
    let writers = |(reader, mut seen): (usize, BTreeSet<Dataset>)| {
        let (mut waiting, mut found) = (Vec::from_iter(seen.iter().cloned()), BTreeSet::new());
        while let Some(dataset) = waiting.pop() {
            let mut further = Vec::new();
            match &dataset {
                Dataset::Table(read) => {
                    let candidates = tables.get(&read.name.to_lowercase()).into_iter().flatten();
                    let own =
                        candidates.filter(|(table, _)| *table == read || read.may_be(table)).map(|writer| writer.1);
                    let own: Vec<usize> =
                        own.chain(read.model().and_then(|model| models.get(model)).copied()).collect();
                    let view = names.snapshot.table(read)?.and_then(|table| table.definition.view.clone());
                    if let Some(text) = view.filter(|_| own.is_empty()) {
                        further = tables_in(&Excerpt::named("view", &text))
                            .iter()
                            .map(|table| names.dataset(table))
                            .collect();
                    }
                    found.extend(own);
                }
                Dataset::Source(name) => {
                    let paths =
                        names.project.file_names(settings.sources.get(name).and_then(|source| source.get("path")));
                    further.extend(paths.into_iter().map(Dataset::File));
                }
                Dataset::File(pattern) => {
                    found.extend(files.iter().filter(|(file, _)| overlap(pattern, file)).map(|writer| writer.1));
                }
                Dataset::Exposure(_) | Dataset::Step(_) | Dataset::Topic(_) => {}
            }
            waiting.extend(further.into_iter().filter(|dataset| seen.insert(dataset.clone())));
        }
        Ok(found.into_iter().filter(|&writer| writer != reader).collect())
    };
    reads.into_iter().enumerate().map(writers).collect()
}

/// What a step reads, and what it writes.
fn footprint(
    step: &Step,
    resolved: &Resolved,
    values: &Values,
    names: &Names<'_>,
) -> (BTreeSet<Dataset>, Vec<Dataset>) {
    let mut reads: BTreeSet<Dataset> = resolved.reads.iter().map(|table| names.dataset(table)).collect();
    let mut writes = Vec::from_iter(resolved.writes.clone().map(Dataset::Table));
    match (&resolved.task, &step.action) {
        (Ok(Task::Model(model)), _) => reads.extend(named_by(model).iter().map(|table| names.dataset(table))),
        (Ok(Task::Graph(path)), Action::Graph { params, .. }) => {
            let values = values.assuming(params.iter().map(|(_, text)| text.as_str()));
            let works = match compile_graph(path, step, &values, names) {
                Ok(job) => Work::of_graph(&job, names.project),
                Err(error) => {
                    vec![Work::of_broken_graph(path, &error, names.project, &Vault::of(&names.snapshot.catalog))]
                }
            };
            for work in works {
                reads.extend(work.inputs.into_iter().map(|input| input.dataset).chain(work.mentions));
                writes.extend(work.outputs.into_iter().map(|output| output.dataset));
            }
        }
        _ => {}
    }
    (reads, writes)
}
