//! Lineal's physical operators, and the rules that put them into DataFusion's plans.

mod concatenate;
mod interpret;
mod interrupt;
mod per_row;
pub(super) mod rules;
mod runs;
mod sort;
pub(super) mod spill;
pub(super) mod spool;
