//! Pipelines. `tasks` finds what each step runs, `order` sorts the steps, and `compute` plans the steps that decide.

mod compute;
mod order;
mod tasks;

pub(crate) use compute::{BRANCH, Fields, plan_compute, plan_computes, tables_of_compute};
pub(crate) use order::job;
pub(crate) use tasks::{Resolved, compile_graph, resolve};
