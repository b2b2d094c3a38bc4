//! Lineal compiles ETL definitions into DataFusion plans, runs them, and publishes the results atomically.
//!
//! [`Engine`] is the way in. [`Engine::compile`] turns a definition into a [`Job`] without touching any rows, and
//! [`Engine::run`] runs it and gives a [`RunReport`]. Failures are [`Error`]s that know their place in the definition.
#![warn(missing_docs)]

mod connect;
mod engine;
mod error;
mod exec;
mod job;
mod lineage;
mod operator;
mod planner;
mod project;
mod script;
mod storage;
mod text;

pub use datafusion::arrow;
pub use engine::{Answer, Changes, Engine, Findings, Lineage, Options, Replacement, Rows, Verification};
pub use error::{Error, ErrorKind, Result, Span};
pub use exec::{Progress, RunReport, Status, StepReport};
pub use job::Job;
pub use lineage::{Focus, LineageFormat};
pub use operator::RowCounts;
pub use planner::sql::Statement;
pub use project::find_project;
