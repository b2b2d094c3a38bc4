use std::path::PathBuf;

/// A counter that the scripts of a graph share.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Sequence {
    pub id: String,
    pub start: i64,
    pub step: i64,
    /// Keeps the next value from run to run.
    pub file: Option<PathBuf>,
}
