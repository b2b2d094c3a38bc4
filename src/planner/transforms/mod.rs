//! Transforms. A job names them and their order; each is planned when its step starts, against the tables of that moment.

mod checks;
mod declare;
mod dependencies;
mod drift;
mod selectors;
mod window;

pub(crate) use checks::plan_check;
pub(crate) use declare::{Declared, Outcomes, VALID_FROM, VALID_TO};
pub(crate) use dependencies::{Node, Transforms};
pub(crate) use drift::{Blank, evolved, holds, retyped};
pub(crate) use window::Window;

use crate::error::Result;
use crate::job::{Job, Step};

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
            if is_chosen {
                stand_ins.push(vec![job.steps.len()]);
                job.steps.push(Step { after, transform: Some(node.transform.clone()), ..Step::named(&node.name) });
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
}
