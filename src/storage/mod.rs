//! What lasts: the catalog, and files put in place so that a reader sees the old one or the new, never a part.

mod catalog;
mod history;
mod staged_file;

pub(crate) use catalog::Catalog;
pub(crate) use history::{SYSTEM_TABLES, StepRecord};
pub(crate) use staged_file::StagedFile;
