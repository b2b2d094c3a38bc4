use std::fmt::Write;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::prune;
use super::session::{Mode, Sessions};
use crate::error::Result;
use crate::job::Job;

/// The optimised plan of every sink. No file is opened.
pub(crate) fn explain(job: &Job, sessions: &Sessions) -> Result<String> {
    let session = sessions.session(Mode::ORDERED, &Arc::default(), &Arc::default());
    let optimized = prune::optimize(job, &session).map_err(|error| job.secrets.mask_error(error))?;
    let mut text = String::new();
    for (step, plans) in job.steps.iter().zip(&optimized.plans) {
        let _ = writeln!(text, "{}", step.name);
        for (reader, files) in
            step.readers.iter().flat_map(|reader| reader.files.iter().map(move |files| (reader, files)))
        {
            let _ = writeln!(text, "  {}: read {files}", reader.name);
        }
        for (sink, plan) in step.sinks.iter().zip(plans) {
            let _ = writeln!(text, "  {}: {}", sink.name, sink.target);
            text += &indented(plan);
        }
    }
    Ok(job.secrets.mask(&text))
}

pub(crate) fn explain_plan(plan: &LogicalPlan, sessions: &Sessions) -> Result<String> {
    Ok(indented(&sessions.session(Mode::ORDERED, &Arc::default(), &Arc::default()).optimize(plan)?))
}

pub(super) fn indented(plan: &LogicalPlan) -> String {
    plan.display_indent().to_string().lines().map(|line| format!("    {line}\n")).collect()
}
