//! Putting results in place so that a reader sees the old state or the new, and never a part.

mod staged_file;

pub(crate) use staged_file::StagedFile;
