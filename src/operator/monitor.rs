use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use datafusion::execution::TaskContext;
use tokio::sync::watch;

use crate::error::locked;

/// How many rows a run or a step has moved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RowCounts {
    /// Records taken from files, the rejected ones included.
    pub read: u64,
    /// Rows given to files and tables.
    pub written: u64,
    /// Records that a data policy dropped or sent to a reject port.
    pub rejected: u64,
}

impl std::ops::Add for RowCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            read: self.read + other.read,
            written: self.written + other.written,
            rejected: self.rejected + other.rejected,
        }
    }
}

/// What operators report while a step runs. It travels in the session, so that plans stay plain data.
#[derive(Debug, Default)]
pub(crate) struct Monitor {
    observed: Mutex<Observed>,
    is_cancelled: watch::Sender<bool>,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct Observed {
    /// What is not counted by reader.
    pub rows: RowCounts,
    /// By name. A reader that starts again counts from zero.
    pub readers: BTreeMap<String, ReaderState>,
    pub warnings: Vec<String>,
    /// What `TRASH` nodes printed.
    pub printed: Vec<String>,
}

#[derive(Debug, Default, Clone)]
pub(crate) struct ReaderState {
    pub rows: RowCounts,
    pub is_drained: bool,
    /// A pipe cannot be read a second time.
    pub reads_pipe: bool,
}

impl Observed {
    pub fn total(&self) -> RowCounts {
        self.readers.values().fold(self.rows, |total, reader| total + reader.rows)
    }
}

impl Monitor {
    pub fn cancelled_by(is_cancelled: &watch::Sender<bool>) -> Self {
        Self { observed: Mutex::default(), is_cancelled: is_cancelled.clone() }
    }

    /// For work that is cancelled with this one's, but not counted.
    pub fn uncounted(&self) -> Self {
        Self::cancelled_by(&self.is_cancelled)
    }

    pub fn is_cancelled(&self) -> bool {
        *self.is_cancelled.borrow()
    }

    pub fn of(context: &TaskContext) -> Arc<Self> {
        context.session_config().get_extension().unwrap_or_default()
    }

    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        locked(&self.observed)
    }

    pub fn warn(&self, warning: String) {
        let warnings = &mut self.observed().warnings;
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
}
