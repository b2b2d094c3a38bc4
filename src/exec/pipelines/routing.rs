//! Whether a step runs, given how its parents have ended.

use crate::exec::{Status, StepReport};
use crate::project::pipelines::Edge;

const BLOCKED: &str = "Blocked by failed dependency";
const NOT_ELIGIBLE: &str = "No eligible dependencies";

/// The status and the reason of a step that does not run. `None` if it does.
pub(super) fn verdict(after: &[Edge], reports: &[StepReport]) -> Option<(Status, &'static str)> {
    let any_parent = |status| after.iter().any(|edge| reports[edge.from].status == status);
    if any_parent(Status::Failed) {
        return Some((Status::Failed, BLOCKED));
    }
    if any_parent(Status::Cancelled) {
        return Some((Status::Cancelled, "a step before it was cancelled"));
    }
    let passes = |edge: &Edge| {
        let StepReport { status, branch, .. } = &reports[edge.from];
        *status == Status::Success
            && (edge.branches.is_empty() || branch.is_some_and(|code| edge.branches.contains(&code)))
    };
    // Or any step that reads a table of the pipeline would run on every branch.
    let has_written = after.iter().any(|edge| !edge.is_found);
    let is_eligible = after.is_empty() || after.iter().filter(|edge| edge.is_found != has_written).any(passes);
    (!is_eligible).then_some((Status::Skipped, NOT_ELIGIBLE))
}
