//! How many statements run, and for how long.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use uuid::Uuid;

use super::{Refusal, ServerOptions};
use crate::error::{Error, ErrorKind, Result, locked};
use crate::exec::Progress;

const REMEMBERED_CANCELLATIONS: usize = 4096;

/// Names a query for cancelling. It is random, and known only to whoever asked for the query.
pub(super) type QueryId = Uuid;

pub(super) struct Admission {
    max_queries: usize,
    query_time: Duration,
    runtime: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each under a number of its own, since one ticket may be used twice at once.
    running: Vec<(u64, Option<QueryId>, Progress)>,
    started: u64,
    /// A cancellation may overtake its query.
    cancelled: VecDeque<QueryId>,
}

/// A place among the running, until it is dropped.
pub(super) struct Place(Arc<Admission>, u64);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.state().running.retain(|running| running.0 != self.1);
    }
}

struct CancelOnDrop(Progress);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Admission {
    pub fn new(options: &ServerOptions) -> Self {
        Self {
            max_queries: options.max_queries,
            query_time: options.query_time,
            runtime: Handle::current(),
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    /// Runs the work as a task of its own, so its time is limited even if nobody waits for it. At the limit, and if the
    /// result is dropped, it is cancelled and not aborted: the outcome then tells truly whether it has committed.
    pub fn start<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        id: Option<QueryId>,
        work: impl FnOnce(Progress) -> F,
    ) -> Result<BoxFuture<'static, Result<T, Refusal>>> {
        let (progress, query_time) = (Progress::default(), self.query_time);
        let place = self.place(id, &progress)?;
        let (work, guard) = (Box::pin(work(progress.clone())), CancelOnDrop(progress.clone()));
        let mut task = self.runtime.spawn(async move {
            let _place = place;
            work.await
        });
        // Apart from the work, which may not pause.
        let watchdog = tokio::spawn(async move {
            if let Ok(outcome) = tokio::time::timeout(query_time, &mut task).await {
                return Ok(outcome??);
            }
            progress.cancel();
            task.await?.map_err(|_| Refusal::Late(query_time))
        });
        Ok(Box::pin(async move {
            let _guard = guard;
            watchdog.await?
        }))
    }

    /// For a run, which has time limits of its own and outlives its request.
    pub fn place(self: &Arc<Self>, id: Option<QueryId>, progress: &Progress) -> Result<Place> {
        let mut state = self.state();
        if id.is_some_and(|id| state.cancelled.contains(&id)) {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled"));
        }
        if state.running.len() >= self.max_queries {
            let message = format!("the server is at its limit of {} queries at once", self.max_queries);
            return Err(Error::new(ErrorKind::Resources, message).with_hint("try again, or raise --max-queries"));
        }
        state.started += 1;
        let number = state.started;
        state.running.push((number, id, progress.clone()));
        Ok(Place(Arc::clone(self), number))
    }

    /// On the engine's runtime, with no place and no limit.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> tokio::task::JoinHandle<T> {
        self.runtime.spawn(work)
    }

    pub fn running(&self) -> usize {
        self.state().running.len()
    }

    pub fn cancel(&self, id: QueryId) {
        let mut state = self.state();
        state.running.iter().filter(|running| running.1 == Some(id)).for_each(|running| running.2.cancel());
        state.cancelled.truncate(REMEMBERED_CANCELLATIONS);
        state.cancelled.push_front(id);
    }

    pub fn cancel_all(&self) {
        self.state().running.iter().for_each(|running| running.2.cancel());
    }
}
