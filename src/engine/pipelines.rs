//! Compiling, checking and explaining pipelines.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use super::{Engine, Findings};
use crate::error::Result;
use crate::exec;
use crate::job::{self, Job, Task};
use crate::lineage::{Definitions, found_edges};
use crate::planner::models;
use crate::planner::pipelines::{self, Fields, compile_graph, plan_compute};
use crate::planner::sql::{Names, Staged};
use crate::planner::transforms::{Declared, filled};
use crate::project::params::{Given, Values, placeholders};
use crate::project::pipelines::{Action, Edge, MAX_FAULTS, Pipeline};

const PREVIEWED_TICKS: usize = 3;

impl Engine {
    pub(crate) fn compile_pipeline(&self, definition: Pipeline, given: &Given) -> Result<Job> {
        definition.faults.first().cloned().map_or(Ok(()), Err)?;
        let (values, snapshot) = (definition.params.values(given)?, self.0.snapshot());
        let names = self.0.names(&snapshot);
        let resolved = pipelines::resolve(&definition, &values, &names)?;
        let found = found_edges(&definition, &values, &resolved, &names)?;
        pipelines::job(definition, values, resolved, found)
    }

    /// `project` has the tables as they are once everything has run.
    pub(super) fn check_pipeline(
        &self,
        definition: Result<Pipeline>,
        given: &Given,
        project: &Definitions,
    ) -> Findings {
        let mut findings = Findings { definitions: 1, ..Findings::default() };
        let job = definition.and_then(|mut definition| {
            findings.errors = std::mem::take(&mut definition.faults);
            self.compile_pipeline(definition, given)
        });
        match job {
            Ok(job) => {
                findings.errors.extend(job.atomic_targets().err());
                job.pipeline.iter().for_each(|pipeline| self.check_steps(pipeline, project, &mut findings));
            }
            Err(error) => findings.errors.push(error),
        }
        findings
    }

    /// Plans each step as a run would, but with nulls of the right types for the context.
    fn check_steps(&self, pipeline: &job::Pipeline, project: &Definitions, findings: &mut Findings) {
        let snapshot = self.0.snapshot();
        let all = project.names(&self.0.names(&snapshot));
        let mut checker = Checker { engine: self, pipeline, staged: all.staged.clone(), fields: Fields::default() };
        let mut broken = Vec::new();
        for (position, step) in pipeline.steps.iter().enumerate() {
            let written = pipeline.written(position);
            if findings.errors.len() >= MAX_FAULTS {
                return findings
                    .warnings
                    .push(format!("only the first {MAX_FAULTS} errors of `{}` are told", pipeline.definition.name));
            }
            if written.has_fault {
                broken.push(position);
                continue;
            }
            let is_blocked = step.task.is_ok() && broken.iter().any(|&earlier| step.ancestors.contains(earlier));
            let mut own = Findings::default();
            let outcome = checker.step(position, &all, &mut own);
            own.errors.extend(outcome.err());
            findings.warnings.extend(own.warnings);
            if !is_blocked && !own.errors.is_empty() {
                broken.push(position);
                findings.errors.extend(own.errors.into_iter().map(|error| written.blame(error)));
            }
        }
    }

    /// Its schedule, and its steps with their edges.
    pub(super) fn explain_pipeline(pipeline: &job::Pipeline) -> String {
        let mut text = format!("pipeline {}\n", pipeline.definition.name);
        let mut line = |line: std::fmt::Arguments<'_>| _ = writeln!(text, "  {line}");
        if let Some(schedule) = &pipeline.definition.schedule {
            let ticks = schedule.ticks_after(chrono::Utc::now()).take(PREVIEWED_TICKS).map(|tick| tick.to_rfc3339());
            line(format_args!("schedule {}, next at {}", schedule.text, ticks.collect::<Vec<_>>().join(", ")));
        }
        pipeline.values.params_json().iter().for_each(|(name, value)| line(format_args!("param {name} = {value}")));
        for (position, step) in pipeline.steps.iter().enumerate() {
            let written = pipeline.written(position);
            let subject = match (&step.task, &written.action) {
                (Ok(Task::Transform { planned, .. }), _) => format!(" {} -> {}", step.subject, planned.target),
                (_, Action::Compute { connection, .. }) => {
                    connection.iter().map(|name| format!(" on {name}")).collect()
                }
                _ => format!(" {}", step.subject),
            };
            line(format_args!("step {}: {}{subject}", written.name, written.action.kind()));
            step.task.as_ref().err().iter().for_each(|error| line(format_args!("  broken: {error}")));
            for Edge { from, branches, is_found } in &step.after {
                let branches = if branches.is_empty() { String::new() } else { format!(", branch {branches:?}") };
                let origin = if *is_found { "found" } else { "manual" };
                line(format_args!("  after {} ({origin}{branches})", pipeline.written(*from).name));
            }
        }
        text
    }
}

struct Checker<'c> {
    engine: &'c Engine,
    pipeline: &'c job::Pipeline,
    staged: Staged,
    fields: Fields,
}

impl Checker<'_> {
    fn step(&mut self, position: usize, all: &Names<'_>, findings: &mut Findings) -> Result<()> {
        let (step, values) = (self.pipeline.written(position), self.fields.values_for(self.pipeline, position));
        let names = Names { staged: &self.staged, ..all.clone() };
        match (self.pipeline.steps[position].task.clone()?, &step.action) {
            (Task::Transform { written, .. }, _) => {
                let transform = Arc::new(filled(&written, &values, names.connections)?);
                let declared = Declared::of(&transform, &names)?;
                self.staged.insert(transform.target.clone(), Arc::new(declared.table.clone()));
                self.engine.check_declared(&declared, &Names { staged: &self.staged, ..all.clone() }, findings)
            }
            (Task::Model(model), _) => models::declare(&model, &names).map(drop),
            (Task::Graph(path), _) => match self.fields_named(position, &values)? {
                0 => compile_graph(&path, step, &values, &names).map(drop),
                _ => {
                    findings
                        .warnings
                        .push(format!("the graph of `{}` was not checked, since it reads the context", step.name));
                    Ok(())
                }
            },
            (Task::Compute, Action::Compute { sql, connection }) => {
                let plan = plan_compute(sql, connection.as_ref(), &values, &names)?;
                exec::explain_plan(&plan, &self.engine.0.sessions)?;
                self.fields.add_planned(self.pipeline, position, &plan)
            }
            (Task::Compute, _) => Ok(()),
        }
    }

    /// How many fields of the context a step names. Refuses a placeholder that would have no value.
    fn fields_named(&self, position: usize, values: &Values) -> Result<usize> {
        let mut fields = BTreeSet::new();
        for found in self.pipeline.texts(position).into_iter().flat_map(placeholders) {
            if found.is_context {
                values.field(&found.name)?;
                fields.insert(found.name);
            } else {
                values.param(&found.name)?;
            }
        }
        Ok(fields.len())
    }
}
