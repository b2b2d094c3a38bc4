//! Definitions to jobs. A planner reads schemas, but moves no rows and writes nothing.

pub(crate) mod graph;
pub(crate) mod sql;
pub(crate) mod transforms;
