//! Finds what is wrong in a project without running anything.

use std::collections::BTreeMap;

use super::{Engine, on_deep_stack};
use crate::error::{At, Error, Excerpt, Result};
use crate::exec;
use crate::lineage::cursor_warning;
use crate::planner::sql::{Names, Query};
use crate::planner::transforms::{Blank, Declared, Transforms, evolved, plan_check};
use crate::project::quoted;
use crate::project::transforms::Materialize;

/// What [`Engine::check`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// How many graphs and transforms it looked at.
    pub definitions: usize,
    /// What would make a run fail.
    pub errors: Vec<Error>,
    /// What may give a result that is not meant.
    pub warnings: Vec<String>,
}

impl Engine {
    /// Type-checks what [`Engine::compile_all`] would compile. No target stands for the whole project.
    pub fn check(&self, targets: &[&str], parameters: &BTreeMap<String, String>) -> Result<Findings> {
        if targets.is_empty() {
            return on_deep_stack(|| self.check_project(parameters));
        }
        let job = self.compile_all(targets, parameters)?;
        if job.has_transforms() {
            return on_deep_stack(|| self.check_transforms(&self.transforms()?, targets));
        }
        // Optimising finds what lowering alone does not, such as a type error in a query.
        Ok(Findings { definitions: 1, errors: Vec::from_iter(self.explain(&job).err()), warnings: job.warnings })
    }

    fn check_project(&self, parameters: &BTreeMap<String, String>) -> Result<Findings> {
        if let Some(name) = parameters.keys().next() {
            return Err(Error::invalid(format!("name the graph that takes the parameter `{name}`")));
        }
        let (project, snapshot, transforms) = (&self.0.project, self.0.snapshot(), self.transforms()?);
        let (sources, mut findings) = (project.settings()?.sources, self.check_transforms(&transforms, &[])?);
        for path in project.graph_files()? {
            let graph = self
                .check(&[&path.to_string_lossy()], parameters)
                .unwrap_or_else(|error| Findings { errors: vec![error], ..Findings::default() });
            findings.definitions += 1;
            findings.errors.extend(graph.errors);
            findings.warnings.extend(graph.warnings);
        }
        let staged = transforms.declare(&transforms.select(&[])?, &self.0.names(&snapshot)).1;
        let names = Names { staged: &staged, ..self.0.names(&snapshot) };
        let fault = |table: &str| {
            Query::parse(&Excerpt::named("sql", &format!("FROM {table}")))
                .and_then(|query| self.0.dialect.plan(&query, &names))
                .err()
        };
        for source in sources.keys() {
            let error = fault(&quoted(source))
                .filter(|error| findings.errors.iter().all(|known| known.message() != error.message()));
            findings.errors.extend(
                error.map(|error| error.without_place().map_message(|cause| format!("the source `{source}`: {cause}"))),
            );
        }
        for name in snapshot.names()? {
            if names.existing(&name)?.definition.transform.is_none()
                && let Some(error) = fault(&name.sql())
            {
                findings.warnings.push(format!("the view `{name}` cannot be read: {}", error.message()));
            }
        }
        Ok(findings)
    }

    pub(super) fn check_transforms(&self, transforms: &Transforms, selectors: &[&str]) -> Result<Findings> {
        let (snapshot, chosen, mut findings) = (self.0.snapshot(), transforms.select(selectors)?, Findings::default());
        let (outcomes, staged) = transforms.declare(&chosen, &self.0.names(&snapshot));
        let names = Names { staged: &staged, ..self.0.names(&snapshot) };
        for ((node, outcome), is_chosen) in transforms.nodes.iter().zip(outcomes).zip(chosen) {
            findings.definitions += usize::from(is_chosen);
            match outcome {
                Some(Ok(declared)) if is_chosen => self.check_declared(&declared, &names, &mut findings)?,
                Some(Err(error)) => findings.errors.push(error),
                None if is_chosen => {
                    findings.warnings.push(format!("`{}` was not checked, because what it reads has errors", node.name))
                }
                _ => {}
            }
        }
        Ok(findings)
    }

    fn check_declared(&self, declared: &Declared, names: &Names<'_>, findings: &mut Findings) -> Result<()> {
        let transform = &declared.transform;
        let checks = transform.header.checks.iter().map(|check| plan_check(transform, check, names));
        for plan in [Ok(declared.plan.clone())].into_iter().chain(checks) {
            findings
                .errors
                .extend(plan.and_then(|plan| exec::explain_plan(&plan, &self.0.sessions)).at(&transform.span()).err());
        }
        findings.warnings.extend(cursor_warning(declared));
        let goes_on = matches!(transform.header.materialize, Materialize::Incremental | Materialize::History);
        if let Some(held) = names.snapshot.table(&transform.target)?.filter(|held| goes_on && held.rows() > 0) {
            findings.warnings.extend(evolved(&held, declared, &Blank::default()).err().map(|drift| drift.to_string()));
        }
        Ok(())
    }
}
