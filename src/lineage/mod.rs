//! What the plans say about where values come from. `trace` reads one plan, `work` one definition, and
//! `assemble` joins those into the `graph`. The rest asks questions of that graph.

mod assemble;
mod changes;
mod computes;
mod cursor;
mod databases;
mod definitions;
mod diagnostics;
mod export;
mod flows;
mod formula;
mod graph;
mod models;
pub(crate) mod openlineage;
mod paths;
mod pipelines;
mod replace;
mod tables;
mod tags;
mod trace;
mod walk;
mod work;

pub(crate) use changes::changes;
pub(crate) use cursor::cursor_warning;
pub(crate) use definitions::Definitions;
pub use export::LineageFormat;
pub(crate) use export::Request as ExportRequest;
pub(crate) use graph::Graph;
pub(crate) use models::record;
pub(crate) use pipelines::found_edges;
pub(crate) use replace::{Edit, Plan as ReplacementPlan, plan_replacement};
pub(crate) use tables::{explain_lineage, system_table};
pub(crate) use trace::{Origin, origins};
pub use walk::Focus;
pub(crate) use work::Work;
