//! The scripts in graphs. JavaScript and CTL2 parse into one tree (`syntax`), and share one `library` of functions.
//! `compile` checks a script, and chooses a back end: `lower` makes DataFusion expressions of straight-line code, and
//! the `interpreter` runs any. What SQL's operators do differently runs as a `call`.
//!
//! The `.tr` files of flows parse into the same tree. Their values are untyped (`item`), so `rules` has their back ends.

mod call;
mod compile;
mod datum;
mod interpreter;
pub(crate) mod item;
mod kernels;
mod library;
mod lower;
mod record;
pub(crate) mod rules;
mod shape;
mod summaries;
mod surroundings;
mod syntax;
mod types;
mod value;

#[cfg(feature = "cluster")]
pub(crate) use call::Call;
pub(crate) use call::{
    Checksum, Collation, can_fail, checksum, collation_key, distinct_count, hash_port, median, most_frequent,
    passes_on, required,
};
pub(crate) use compile::{Backend, Compiled, ErrorActions, Input, Output, Request, Routing, Task, compile, evaluate};
pub(crate) use interpreter::{Channel, Influence, Interpret, Script, Shared, Source, Table, Uses, World};
pub(crate) use lower::{convert, divide, now, store};
pub(crate) use record::{Container, Record, RecordField};
pub(crate) use shape::Shape;
pub(crate) use surroundings::{Entry, Lookup, Surroundings};
pub(crate) use syntax::java_class;
pub(crate) use syntax::rules::PARTS;
pub(crate) use types::Type;
