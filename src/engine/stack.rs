//! Plans recurse as deep as their SQL nests, which the stated limits keep within [`STACK_BYTES`]. An overflow would
//! end the whole process, and the threads of an embedding program's runtime usually have far less.

use std::any::Any;
use std::sync::Once;

use datafusion::common::runtime::{JoinSetTracer, set_join_set_tracer};
use futures::future::{BoxFuture, poll_fn};

use crate::error::{Error, ErrorKind, Result};
use crate::planner::STACK_BYTES;

/// Blocks until a thread of its own has done the work.
pub(super) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::new(ErrorKind::Resources, format!("cannot start the planner: {cause}")))?;
        thread.join().unwrap_or_else(|_| Err(Error::internal("the planner failed")))
    })
}

/// On this thread, which borrows a deep stack if it has none.
pub(super) fn deeply<T>(work: impl FnOnce() -> T) -> T {
    if stacker::remaining_stack().is_some_and(|left| left > STACK_BYTES / 2) {
        return work();
    }
    // DataFusion has one such hook for the process. If the program has taken it, its own must see to the stacks.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| drop(set_join_set_tracer(&SpawnedDeeply)));
    stacker::grow(STACK_BYTES, work)
}

pub(super) async fn polled_deeply<T>(work: impl Future<Output = T>) -> T {
    let mut work = Box::pin(work);
    poll_fn(|context| deeply(|| work.as_mut().poll(context))).await
}

/// For the tasks that a running plan starts.
struct SpawnedDeeply;

type Output = Box<dyn Any + Send>;

impl JoinSetTracer for SpawnedDeeply {
    fn trace_future(&self, task: BoxFuture<'static, Output>) -> BoxFuture<'static, Output> {
        Box::pin(polled_deeply(task))
    }

    fn trace_block(&self, task: Box<dyn FnOnce() -> Output + Send>) -> Box<dyn FnOnce() -> Output + Send> {
        task
    }
}
