//! What the plans say about where values come from. `trace` reads one plan, `definitions` traces all of a project's, and
//! `graph` joins them. The rest asks questions of that graph.

mod changes;
mod cursor;
mod definitions;
mod diagnostics;
mod export;
mod graph;
pub(crate) mod openlineage;
mod replace;
mod tables;
mod tags;
mod trace;
mod walk;

pub(crate) use changes::changes;
pub(crate) use cursor::cursor_warning;
pub(crate) use definitions::{Definitions, Work};
pub use export::LineageFormat;
pub(crate) use graph::Graph;
pub(crate) use replace::{Edit, Plan as ReplacementPlan, plan_replacement};
pub(crate) use tables::{explain_lineage, system_table};
pub(crate) use trace::{Origin, origins};
pub use walk::Focus;
