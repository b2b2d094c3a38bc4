//! Runs transforms. A step stages its table, checks it, and commits it with its cursor and its record.

mod build;
mod checks;
mod compare;
mod history;
mod incremental;
mod keyless;
mod remote;
mod schedule;
mod step;
mod verify;

pub(super) use schedule::run;
pub(super) use step::Run;
pub(crate) use verify::{Difference, difference_label, verify};
