//! Lineal's physical operators, and the rules that put them into DataFusion's plans.

pub(super) mod concatenate;
mod interpret;
pub(super) mod interrupt;
mod namesakes;
mod partial_groups;
pub(super) mod per_row;
pub(super) mod rules;
pub(super) mod runs;
mod small_decimals;
pub(super) mod sort;
pub(super) mod spill;
pub(super) mod spool;
