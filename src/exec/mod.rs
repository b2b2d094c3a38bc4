//! Runs jobs, queries and the statements that change tables.

#[cfg_attr(not(feature = "cluster"), path = "no_cluster.rs")]
mod cluster;
mod database_sink;
mod environment;
mod explain;
mod files;
pub(crate) mod flows;
mod joins;
mod models;
mod notify;
mod operators;
mod outputs;
mod pipelines;
mod pool;
mod print;
mod progress;
mod prune;
mod query;
mod readiness;
mod report;
mod route;
mod run;
mod session;
mod sink;
mod tables;
mod transforms;

#[cfg(feature = "cluster")]
pub use cluster::{ClusterScheduler, ClusterWorker};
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
