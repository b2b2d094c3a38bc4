use std::time::Duration;

use crate::error::Error;
use crate::operator::RowCounts;

/// Where a run or a step stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not started.
    Pending,
    /// It has started and not ended.
    Running,
    /// Its results are published.
    Success,
    /// It published nothing.
    Failed,
    /// It did not run, because a step before it did not succeed.
    Skipped,
    /// The caller stopped it, and it published nothing.
    Cancelled,
}

impl Status {
    /// The name in JSON and in SQL.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Success => "success",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}

/// How a run ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RunReport {
    /// The run's number in the project's history.
    pub run_id: Option<i64>,
    /// `Success` if every step succeeded.
    pub status: Status,
    /// In the order of the job.
    pub steps: Vec<StepReport>,
    /// From start to end.
    pub elapsed: Duration,
}

impl RunReport {
    /// The sums over all steps.
    pub fn rows(&self) -> RowCounts {
        self.steps.iter().fold(RowCounts::default(), |total, step| total + step.rows)
    }
}

/// How a step ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct StepReport {
    /// Its name in the job.
    pub name: String,
    /// How it ended.
    pub status: Status,
    /// A step that did not succeed has written none.
    pub rows: RowCounts,
    /// Why it did not succeed.
    pub reason: Option<String>,
    /// The failure, with its place.
    pub error: Option<Error>,
    /// What the user should know, though the step went on.
    pub warnings: Vec<String>,
    /// Text that the step was asked to print.
    pub printed: Vec<String>,
    /// From start to end.
    pub elapsed: Duration,
}

impl StepReport {
    pub(super) fn new(name: &str, status: Status, reason: Option<String>) -> Self {
        let (rows, elapsed) = Default::default();
        Self {
            name: name.to_owned(),
            status,
            rows,
            reason,
            error: None,
            warnings: Vec::new(),
            printed: Vec::new(),
            elapsed,
        }
    }
}
