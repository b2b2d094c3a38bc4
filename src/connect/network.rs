//! Sockets live on a runtime of their own. So planners, which are synchronous, can wait for a server from any thread, and
//! a pooled connection outlives the runtime that first asked for it.

use std::sync::{LazyLock, mpsc};

use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio::task::AbortHandle;

use crate::error::{Error, ErrorKind, Result};

pub(crate) fn runtime() -> Result<&'static Handle> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().thread_name("connections").enable_all().build());
    let failed = |cause| Error::new(ErrorKind::Resources, format!("cannot start the threads for connections: {cause}"));
    RUNTIME.as_ref().map(Runtime::handle).map_err(failed)
}

/// Ends a task when it is dropped.
#[derive(Debug)]
pub(crate) struct Task(pub AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(crate) async fn run<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let task = runtime()?.spawn(work);
    let _until_dropped = Task(task.abort_handle());
    task.await?
}

/// Blocks the calling thread.
pub(crate) fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime()?.spawn(async move { sender.send(work.await).ok() });
    let receive =
        || receiver.recv().unwrap_or_else(|_| Err(Error::internal("the task of a connection has ended early")));
    match Handle::try_current().map(|current| current.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(receive),
        _ => receive(),
    }
}

/// Drives a stream on the network's threads, a little ahead of its reader.
pub(crate) fn pump<T: Send + 'static>(
    items: impl Stream<Item = Result<T>> + Send + 'static,
) -> Result<BoxStream<'static, Result<T>>> {
    let (sender, receiver) = tokio::sync::mpsc::channel(2);
    let task = runtime()?.spawn(async move {
        let mut items = std::pin::pin!(items);
        while let Some(item) = items.next().await
            && sender.send(item).await.is_ok()
        {}
    });
    Ok(received(receiver, task))
}

/// Runs a reader that blocks on a thread of its own. It stops when its `give` returns false.
pub(crate) fn produce<T: Send + 'static>(
    work: impl FnOnce(&mut dyn FnMut(T) -> bool) -> Result<()> + Send + 'static,
) -> Result<BoxStream<'static, Result<T>>> {
    let (sender, receiver) = tokio::sync::mpsc::channel(2);
    let task = runtime()?.spawn_blocking(move || {
        if let Err(error) = work(&mut |item| sender.blocking_send(Ok(item)).is_ok()) {
            sender.blocking_send(Err(error)).ok();
        }
    });
    Ok(received(receiver, task))
}

/// A task that dies must not look like the end of the rows.
fn received<T: Send + 'static>(
    receiver: tokio::sync::mpsc::Receiver<Result<T>>,
    task: tokio::task::JoinHandle<()>,
) -> BoxStream<'static, Result<T>> {
    let guard = Task(task.abort_handle());
    let next = |(mut receiver, task, guard): (
        tokio::sync::mpsc::Receiver<Result<T>>,
        tokio::task::JoinHandle<()>,
        Task,
    )| async move {
        match receiver.recv().await {
            Some(item) => Ok(Some((item?, (receiver, task, guard)))),
            None => Ok(task.await.map(|()| None)?),
        }
    };
    stream::try_unfold((receiver, task, guard), next).boxed()
}
