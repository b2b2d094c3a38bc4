//! Transforms. A job names them and their order; each is planned when its step starts, against the tables of that moment.

mod checks;
mod declare;
mod dependencies;
mod drift;
mod selectors;
mod template;
mod window;

use std::collections::BTreeSet;

pub(crate) use checks::plan_check;
pub(crate) use declare::{Declared, Outcomes, VALID_FROM, VALID_TO};
pub(crate) use dependencies::{Node, Transforms};
pub(crate) use drift::{Blank, common, evolved, holds, retyped};
pub(crate) use template::filled;
pub(crate) use window::Window;

use crate::error::{Error, Result};
use crate::job::{Job, Step};
use crate::project::params::Given;

impl Transforms {
    /// No selector chooses all.
    pub fn job(&self, selectors: &[&str]) -> Result<Job> {
        let chosen = self.select(selectors)?;
        let mut job = Job {
            name: if selectors.is_empty() { "transforms".to_owned() } else { selectors.join(" ") },
            ..Job::default()
        };
        // For each transform, the steps that stand for it: its own, or those that it would wait for.
        let mut stand_ins: Vec<Vec<usize>> = Vec::new();
        for (node, is_chosen) in self.nodes.iter().zip(chosen) {
            let mut after: Vec<usize> = node.after.iter().flat_map(|&earlier| &stand_ins[earlier]).copied().collect();
            after.sort_unstable();
            after.dedup();
            let dependence = node.template.as_ref().and_then(|template| template.dependence.as_ref());
            let is_named =
                || selectors.iter().any(|selector| selector.trim_matches('+').eq_ignore_ascii_case(&node.name));
            if is_chosen && (dependence.is_none() || is_named()) {
                stand_ins.push(vec![job.steps.len()]);
                let transform =
                    node.transform.clone().and_then(|transform| dependence.cloned().map_or(Ok(transform), Err));
                job.steps.push(Step { after, transform: Some(transform), ..Step::named(&node.name) });
            } else if let Some(dependence) = dependence.filter(|_| is_chosen) {
                stand_ins.push(after);
                job.warnings.push(format!("`{}` is left out: {}", node.name, dependence.message()));
            } else {
                stand_ins.push(after);
                if let (Err(error), true) =
                    (&node.transform, selectors.iter().any(|selector| selector.contains([':', '+'])))
                {
                    job.warnings.push(format!("`{}` cannot be read, so the selectors may miss it: {error}", node.name));
                }
            }
        }
        Ok(job)
    }

    fn nodes_of(&self, job: &Job) -> impl Iterator<Item = &Node> {
        let names: BTreeSet<String> = job.steps().map(str::to_owned).collect();
        self.nodes.iter().filter(move |node| names.contains(&node.name))
    }

    /// Those that the job's transforms take, in lower case. Refuses a given value of the wrong type.
    pub fn params_of(&self, job: &Job, given: &Given) -> Result<BTreeSet<&String>> {
        let is_of_value =
            |error: &&Error| error.span().is_none() && error.field().is_some_and(|field| field.starts_with("params."));
        match self.nodes_of(job).filter_map(|node| node.transform.as_ref().err()).find(is_of_value) {
            Some(error) if !given.values.is_empty() => Err(error.clone()),
            _ => Ok(self
                .nodes_of(job)
                .flat_map(|node| &node.template)
                .flat_map(|own| own.values.params.keys())
                .collect()),
        }
    }

    /// Refuses a value that none of the job's transforms takes. Of a broken one, that is not known.
    pub fn check_given(&self, job: &Job, given: &Given) -> Result<()> {
        let known = self.params_of(job, given)?;
        let unknown = given.values.keys().find(|name| !known.contains(&name.to_lowercase()));
        unknown.filter(|_| self.nodes_of(job).all(|node| node.transform.is_ok())).map_or(Ok(()), |name| {
            let error = match known.is_empty() {
                true => Error::invalid(format!("these transforms take no parameters, but `{name}` is given")),
                false => Error::invalid(format!("unknown parameter `{name}`")).suggesting(name, &known),
            };
            Err(error.in_field(format!("params.{name}")))
        })
    }
}
