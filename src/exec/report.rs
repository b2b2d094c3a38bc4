use std::time::{Duration, Instant};

use datafusion::arrow::array::RecordBatch;

use crate::error::{Error, ErrorKind};
use crate::operator::{Monitor, RowCounts};
use crate::storage::StepRecord;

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
    /// It published nothing, because another step did not succeed or chose another branch.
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
    /// `Success` if no step failed or was cancelled.
    pub status: Status,
    /// In the order of the job.
    pub steps: Vec<StepReport>,
    /// From start to end.
    pub elapsed: Duration,
}

impl RunReport {
    pub(super) fn of(steps: Vec<StepReport>, started: Instant) -> Self {
        let status = [Status::Cancelled, Status::Failed]
            .into_iter()
            .find(|&status| steps.iter().any(|step| step.status == status));
        Self { run_id: None, status: status.unwrap_or(Status::Success), steps, elapsed: started.elapsed() }
    }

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
    /// The first rows of a model's trial.
    pub sample: Option<RecordBatch>,
    /// The code that a compute step of a pipeline gave.
    pub branch: Option<i64>,
    /// Whether it makes a view, and so writes no rows.
    pub is_view: bool,
    /// From start to end.
    pub elapsed: Duration,
}

impl StepReport {
    pub(super) fn ended(name: &str, monitor: &Monitor, started: Instant, error: Option<Error>) -> Self {
        let observed = monitor.observed();
        let (status, rows) = match error.as_ref().map(Error::kind) {
            None => (Status::Success, observed.total()),
            Some(ErrorKind::Cancelled) => (Status::Cancelled, RowCounts { written: 0, ..observed.total() }),
            Some(_) => (Status::Failed, RowCounts { written: 0, ..observed.total() }),
        };
        let report = Self::new(name, status, error.as_ref().map(ToString::to_string));
        Self {
            rows,
            error,
            warnings: observed.warnings.clone(),
            printed: observed.printed.clone(),
            elapsed: started.elapsed(),
            ..report
        }
    }

    /// `None` if all the steps that it waits for have succeeded.
    pub(super) fn blocked<'s>(name: &str, mut earlier: impl Iterator<Item = &'s Self>) -> Option<Self> {
        let cause = earlier.find(|earlier| earlier.status != Status::Success)?;
        Some(Self::new(name, Status::Skipped, Some(format!("{} did not succeed", cause.name))))
    }

    /// Makes it a failure, whatever it was.
    pub(super) fn failing(self, error: Error) -> Self {
        let status = if error.kind() == ErrorKind::Cancelled { Status::Cancelled } else { Status::Failed };
        let rows = RowCounts { written: 0, ..self.rows };
        Self { status, rows, reason: Some(error.to_string()), error: Some(error), branch: None, ..self }
    }

    pub(super) fn record(&self, position: usize) -> StepRecord<'_> {
        let Self { name, status, rows, elapsed, reason, .. } = self;
        StepRecord {
            position,
            name,
            status: status.as_str(),
            rows: *rows,
            elapsed: *elapsed,
            reason: reason.as_deref(),
        }
    }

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
            sample: None,
            branch: None,
            is_view: false,
            elapsed,
        }
    }
}
