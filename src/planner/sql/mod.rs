//! Lineal's SQL: DataFusion's, corrected where that gives wrong answers.

mod context;
mod dialect;
mod order;
mod parse;

pub(crate) use context::Tables;
pub(crate) use dialect::Dialect;
pub(crate) use order::{in_defined_order, keeps_input_order};
