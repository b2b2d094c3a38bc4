//! The scripts in graphs. JavaScript and CTL2 parse into one tree (`syntax`), which `lower` turns into DataFusion
//! expressions. What SQL's operators do differently runs as a `call` into `kernels` or the function `library`.
//!
//! The `.tr` files of flows parse into the same tree. Their values are untyped (`item`), so `rules` has their back ends.

mod call;
pub(crate) mod item;
mod kernels;
mod library;
mod lower;
pub(crate) mod rules;
mod syntax;
mod value;

pub(crate) use call::{can_fail, distinct_count, median, most_frequent, passes_on};
pub(crate) use library::compile_regex;
pub(crate) use lower::{
    Compiled, Input, Record, RecordField, Routing, compile_filter, compile_transform, convert, divide, store,
};
pub(crate) use syntax::rules::PARTS;
pub(crate) use value::Type;
