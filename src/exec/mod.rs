//! Runs jobs, queries and the statements that change tables.

mod database_sink;
mod environment;
mod explain;
mod files;
pub(crate) mod flows;
mod models;
mod notify;
mod operators;
mod outputs;
mod pipelines;
mod print;
mod progress;
mod prune;
mod query;
mod report;
mod run;
mod session;
mod sink;
mod tables;
mod transforms;

pub(crate) use environment::Environment;
pub(crate) use explain::{explain, explain_plan};
pub(crate) use files::run as write_files;
pub(crate) use models::preview as preview_model;
pub(crate) use notify::notify;
pub use progress::Progress;
pub(crate) use query::query;
pub use report::{RunReport, Status, StepReport};
pub(crate) use run::{begin, give_up, perform, run};
pub(crate) use tables::change_tables;
pub(crate) use transforms::{Difference, difference_label, verify};
