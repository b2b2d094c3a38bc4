//! Definitions to jobs. A planner reads schemas, but moves no rows and writes nothing.

pub(crate) mod flows;
pub(crate) mod graph;
pub(crate) mod models;
pub(crate) mod pipelines;
pub(crate) mod spark;
pub(crate) mod sql;
pub(crate) mod transforms;

use std::sync::atomic::{AtomicUsize, Ordering};

use datafusion::logical_expr::LogicalPlan;

/// Planners recurse as deep as their input nests, which the stated limits keep within this stack.
pub(crate) const STACK_BYTES: usize = 256 << 20;

pub(crate) fn column_names(plan: &LogicalPlan) -> Vec<String> {
    plan.schema().fields().iter().map(|field| field.name().clone()).collect()
}

/// Shares a long list out among the processors. The results are in the order of the items.
pub(crate) fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    const LEAST_SHARE: usize = 8;
    if items.len() < 2 * LEAST_SHARE {
        return items.iter().map(work).collect();
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len() / LEAST_SHARE);
    let next = AtomicUsize::new(0);
    let share = || -> Vec<(usize, U)> {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes.map_while(|index| Some((index, work(items.get(index)?)))).collect()
    };
    let mut results = std::thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let start = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, share).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let mut results = share();
        results.extend(
            others
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
        );
        results
    });
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
