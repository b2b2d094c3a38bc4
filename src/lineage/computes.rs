//! The lineage of compute steps. The row of each is a dataset, which whatever names its fields depends on as a whole.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::trace::Tracer;
use super::work::{Fault, Kind, Output, Work};
use crate::error::Result;
use crate::planner::pipelines::{plan_computes, tables_of_compute};
use crate::planner::sql::{Names, live_placeholders};
use crate::project::pipelines::{Action, Pipeline};
use crate::project::transforms::name_of;
use crate::project::{Dataset, Project};

/// For each field of one pipeline's context, the steps that make it.
#[derive(Default)]
pub(super) struct Makers(HashMap<String, Vec<Dataset>>);

impl Makers {
    pub fn of<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> BTreeSet<Dataset> {
        let fields = texts.into_iter().flat_map(live_placeholders).filter(|found| found.is_context);
        fields.filter_map(|field| self.0.get(&field.name)).flatten().cloned().collect()
    }
}

impl Work {
    /// `plan` must be in outline.
    pub fn of_compute(pipeline: &str, step: &str, sql: &str, plan: &Result<LogicalPlan>, project: &Project) -> Self {
        let (name, mut tracer) = (format!("{pipeline}/{step}"), Tracer::new(Some(project)));
        let traced = plan.as_ref().ok().map(|plan| (Arc::clone(plan.schema().inner()), tracer.plan(plan)));
        Self {
            text: Some(sql.trim().to_owned()),
            inputs: tracer.inputs,
            outputs: vec![Output { dataset: Dataset::Step(name.clone()), is_view: false, sink: 0, traced, plan: None }],
            fault: plan.as_ref().err().cloned().map(Fault::Broken),
            ..Self::new(&name, Kind::Compute, None)
        }
    }
}

/// One for each compute step, or one for a pipeline that cannot be read.
pub(super) fn works_of(path: &Path, pipeline: &Result<Pipeline>, names: &Names<'_>) -> (Vec<Work>, Makers) {
    let file = Some(names.project.file_name(path));
    let pipeline = match pipeline.as_ref().and_then(|own| own.faults.first().map_or(Ok(own), Err)) {
        Ok(pipeline) => pipeline,
        Err(error) => {
            let fault = Some(Fault::Broken(error.clone()));
            return (vec![Work { fault, ..Work::new(&name_of(path), Kind::Compute, file) }], Makers::default());
        }
    };
    let (mut works, mut makers) = (Vec::new(), Makers::default());
    for (step, plan) in plan_computes(pipeline, names).0 {
        let Action::Compute { sql, connection } = &step.action else { continue };
        let mut work =
            Work { file: file.clone(), ..Work::of_compute(&pipeline.name, &step.name, sql, &plan, names.project) };
        work.mentions = makers.of([sql.as_str()]);
        match &plan {
            Ok(plan) => plan.schema().fields().iter().for_each(|field| {
                makers.0.entry(field.name().to_lowercase()).or_default().push(Dataset::Step(work.name.clone()));
            }),
            Err(_) => {
                let reads = tables_of_compute(sql, connection.as_ref(), &pipeline.params.defaults());
                work.mentions.extend(reads.iter().map(|table| names.dataset(table)));
            }
        }
        works.push(work);
    }
    (works, makers)
}
