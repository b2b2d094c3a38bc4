//! Definitions to jobs. A planner reads schemas, but moves no rows and writes nothing.

pub(crate) mod graph;
pub(crate) mod sql;
pub(crate) mod transforms;

/// Planners recurse as deep as their input nests, which the stated limits keep within this stack.
pub(crate) const STACK_BYTES: usize = 256 << 20;

/// Shares a long list out among the processors.
pub(crate) fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    const LEAST_SHARE: usize = 8;
    let share = items.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(LEAST_SHARE);
    let (own, rest) = items.split_at(share.min(items.len()));
    let all = |items: &[T]| items.iter().map(&work).collect::<Vec<U>>();
    std::thread::scope(|scope| {
        let start = |items| {
            (items, std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || all(items)))
        };
        let threads: Vec<_> = rest.chunks(share).map(start).collect();
        let mut results = all(own);
        for (items, thread) in threads {
            results.extend(thread.map_or_else(
                |_| all(items),
                |thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            ));
        }
        results
    })
}
