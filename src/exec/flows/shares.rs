//! Shares a large batch out among the threads.

use std::sync::Mutex;

use crate::error::{Error, Result, locked};
use crate::planner::STACK_BYTES;

/// Small, so that a share fits the processor's cache, and no thread waits long for another.
const SHARE: usize = 512;

/// Gives what was made of each share, in the items' order. Each thread frees the items that it has worked on.
pub(super) fn share_out<T: Send, U: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(&[T]) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    if items.len() <= SHARE {
        return Ok(vec![work(&items)?]);
    }
    let (count, waiting) = (items.len(), Mutex::new((0, items.into_iter())));
    let next = || {
        let (number, rest) = &mut *locked(&waiting);
        *number += 1;
        (rest.len() > 0).then(|| (*number, Vec::from_iter(rest.take(SHARE))))
    };
    let work = || -> Result<Vec<(usize, U)>> {
        std::iter::from_fn(next).map(|(number, share)| Ok((number, work(&share)?))).collect()
    };
    let mut done = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_BYTES / 8).spawn_scoped(scope, work);
        // If a thread cannot be had, the others do its part.
        let others: Vec<_> = (1..threads.min(count / SHARE)).flat_map(spawn).collect();
        let mut done = work()?;
        for thread in others {
            done.extend(thread.join().unwrap_or_else(|_| Err(Error::internal("a thread of the flow failed")))?);
        }
        Ok::<_, Error>(done)
    })?;
    done.sort_unstable_by_key(|(number, _)| *number);
    Ok(done.into_iter().map(|(_, made)| made).collect())
}
