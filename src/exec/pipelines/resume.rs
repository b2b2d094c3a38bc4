//! What a resumed run may take over. It is refused where that would mix the rows of two runs, or write some twice.

use std::collections::HashMap;

use crate::error::{Error, Result};
use crate::exec::Status;
use crate::job::{Job, Task};
use crate::storage::{Catalog, StepRow};

/// The steps that count as done, by their names. `own` is the number of the new run, once it has one.
pub(crate) fn earlier_steps(job: &Job, own: Option<i64>, catalog: &Catalog) -> Result<HashMap<String, StepRow>> {
    let Some((retry, pipeline)) = job.retry.filter(|retry| retry.resumes).zip(job.pipeline.as_ref()) else {
        return Ok(HashMap::new());
    };
    let (run, steps) =
        catalog.run(retry.of)?.ok_or_else(|| Error::not_found(format!("there is no run {}", retry.of)))?;
    let refusal = |cause: String| {
        Error::conflict(format!("run {} cannot be resumed: {cause}", run.id))
            .with_hint("a retry starts from the beginning")
    };
    if run.status == Status::Success.as_str() {
        return Err(refusal("it has succeeded, so there is nothing to resume".to_owned()));
    }
    let now = pipeline.values.params_json();
    if let Some((name, _)) = run.params.iter().find(|(name, value)| now.get(*name).is_some_and(|now| now != *value)) {
        let error = Error::invalid(format!("a resumed run keeps its parameters, but `{name}` would change"));
        return Err(error.with_hint("a retry starts from the beginning").in_field(format!("params.{name}")));
    }
    if let Some(later) = catalog.successor(&run, own)? {
        return Err(refusal(format!("the pipeline has run since, as run {later}")));
    }
    let (done, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.status == Status::Success.as_str());
    if let Some(graph) = others.iter().find(|step| step.rows_written > 0) {
        return Err(refusal(format!("the first phases of `{}` are published, and would run again", graph.name)));
    }
    let done: HashMap<_, _> = done.into_iter().map(|step| (step.name.clone(), step)).collect();
    for (position, step) in pipeline.steps.iter().enumerate() {
        let takes_values = matches!(&step.task, Ok(Task::Transform { written, .. }) if written.has_placeholders());
        if takes_values
            && done.contains_key(pipeline.written(position).name.as_str())
            && let Some(later) = catalog.later_success(&step.subject, run.id)?
        {
            return Err(refusal(format!("run {later} has since run `{}`, perhaps with other values", step.subject)));
        }
    }
    Ok(done)
}
