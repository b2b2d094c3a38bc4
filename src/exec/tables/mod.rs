//! Writes stored tables. Files never change, so every change stages new ones, and a commit names them.

mod constraints;
mod remote;
mod rewrite;
mod statements;
mod workspace;

pub(crate) use statements::change_tables;
#[cfg(feature = "cluster")]
pub(super) use workspace::in_files;
pub(super) use workspace::{Workspace, shown_row};
