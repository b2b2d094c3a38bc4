use std::sync::{Arc, Mutex, MutexGuard};

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;

use crate::error::{Error, ErrorKind, Result, locked};
use crate::operator::{Batches, Monitor, RowCounts};

/// Watches and stops a run or a query from another task. Clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Progress(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    steps: Mutex<Steps>,
    is_cancelled: watch::Sender<bool>,
    /// Counts the steps of this one too.
    parent: Option<Progress>,
}

#[derive(Debug, Default)]
struct Steps {
    running: Vec<(String, Arc<Monitor>)>,
    ended: RowCounts,
    warnings: Vec<String>,
}

impl Progress {
    /// The rows moved so far.
    pub fn rows(&self) -> RowCounts {
        let steps = self.steps();
        steps.running.iter().fold(steps.ended, |total, (_, monitor)| total + monitor.observed().total())
    }

    /// The names of the steps that are running.
    pub fn running(&self) -> Vec<String> {
        self.steps().running.iter().map(|(name, _)| name.clone()).collect()
    }

    /// What a statement noticed that did not stop it. Those of a run are in its report.
    pub fn warnings(&self) -> Vec<String> {
        self.steps().warnings.clone()
    }

    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        self.steps().warnings.extend(warnings);
    }

    /// Stops the work. What is not yet published never will be.
    pub fn cancel(&self) {
        self.0.is_cancelled.send_replace(true);
    }

    /// For a part of the work, which can be cancelled on its own. Its owner passes a cancellation of the whole on.
    pub(super) fn part(&self) -> Self {
        Self(Arc::new(Shared { parent: Some(self.clone()), ..Shared::default() }))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        *self.0.is_cancelled.borrow()
    }

    pub(crate) async fn cancelled(&self) {
        // This holds the sender, so the wait cannot fail.
        self.0.is_cancelled.subscribe().wait_for(|is_cancelled| *is_cancelled).await.ok();
    }

    fn steps(&self) -> MutexGuard<'_, Steps> {
        locked(&self.0.steps)
    }

    pub(super) fn start(&self, name: &str) -> Arc<Monitor> {
        let monitor = Arc::new(Monitor::cancelled_by(&self.0.is_cancelled));
        self.watch(name, &monitor);
        monitor
    }

    /// Counts a step that something else can cancel too.
    pub(super) fn watch(&self, name: &str, monitor: &Arc<Monitor>) {
        self.steps().running.push((name.to_owned(), Arc::clone(monitor)));
        self.0.parent.iter().for_each(|parent| parent.watch(name, monitor));
    }

    pub(super) fn end(&self, monitor: &Arc<Monitor>) {
        self.0.parent.iter().for_each(|parent| parent.end(monitor));
        let mut steps = self.steps();
        steps.running.retain(|(_, running)| !Arc::ptr_eq(running, monitor));
        steps.ended = steps.ended + monitor.observed().total();
    }

    pub(crate) fn cancellable(&self, batches: Batches) -> Batches {
        let next = |(mut batches, progress): (Batches, Self)| async move {
            Ok(progress.unless_cancelled(batches.try_next()).await?.map(|batch| (batch, (batches, progress))))
        };
        stream::try_unfold((batches, self.clone()), next).boxed()
    }

    /// Drops the work as soon as it is cancelled.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.cancelled() => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
            result = work => result,
        }
    }
}
