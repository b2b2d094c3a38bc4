//! Runs jobs and queries.

mod explain;
mod operators;
mod print;
mod progress;
mod prune;
mod query;
mod report;
mod run;
mod session;
mod sink;

pub(crate) use explain::explain;
pub use progress::Progress;
pub(crate) use query::query;
pub use report::{RunReport, Status, StepReport};
pub(crate) use run::run;
pub(crate) use session::Sessions;
