//! Lineal compiles ETL definitions into DataFusion plans, runs them, and publishes the results atomically.
//!
//! [`Engine`] is the way in. [`Engine::compile`] turns a definition into a [`Job`] without touching any rows, and
//! [`Engine::run`] runs it and gives a [`RunReport`]. Failures are [`Error`]s that know their place in the definition.
//! [`Engine::query`] streams the rows of SQL, also over tables and functions that the program has registered.
#![warn(missing_docs)]
// Parts of the engine have only the server for a user.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

mod access;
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
#[cfg(feature = "server")]
mod server;
mod storage;
mod text;

pub use access::Role;
pub use datafusion::{self, arrow};
pub use engine::{
    Answer, Changes, ConnectionReport, Engine, Findings, FlowOptions, GraphReport, Lineage, Options, Replacement, Rows,
    Scheduler, Storage, Stored, Ticks, Verification,
};
pub use error::{Error, ErrorKind, Result, Span};
#[cfg(feature = "cluster")]
pub use exec::{ClusterScheduler, ClusterWorker};
pub use exec::{Progress, RunReport, Status, StepReport};
pub use job::{Job, RunMode};
pub use lineage::{Focus, LineageFormat};
pub use operator::RowCounts;
pub use planner::sql::Statement;
pub use project::find_project;
#[cfg(feature = "server")]
pub use server::{Client, Server, ServerOptions};
pub use storage::{ObjectMeta, Users, Vault};
