//! The one place that sets DataFusion up to run a plan.

use std::sync::{Arc, OnceLock};

use datafusion::execution::SessionState;
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::execution::session_state::SessionStateBuilder;

use super::cluster::Cluster;
use super::operators::rules::{Planner, physical_rules};
use super::operators::spool::Spools;
use super::pool::Pool;
use crate::error::Result;
use crate::operator::{Monitor, Threads};
use crate::planner::sql::Dialect;

/// What one thread's batches in flight take, outside the pool.
const BYTES_PER_THREAD: usize = 16 << 20;

#[derive(Debug)]
pub(crate) struct Sessions {
    dialect: Arc<Dialect>,
    pub(super) runtime: Arc<RuntimeEnv>,
    pub(super) cluster: Option<Arc<Cluster>>,
    pub threads: usize,
    pub(super) memory_limit: usize,
    /// Whether every plan runs as one stream.
    pub(super) is_ordered: bool,
    /// One for each mode, since a copy is cheaper than building one.
    prepared: [OnceLock<SessionState>; 4],
}

/// How to run a plan.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mode {
    /// One stream whose operators share out their own work, so the rows come in one order whatever the threads.
    /// Otherwise DataFusion partitions the plan.
    pub keeps_order: bool,
    pub joins_spill: bool,
}

impl Mode {
    pub const ORDERED: Self = Self::new(true, false);

    /// Spilling joins always run as one stream, where their sorts are ours.
    pub const fn new(keeps_order: bool, joins_spill: bool) -> Self {
        Self { keeps_order: keeps_order || joins_spill, joins_spill }
    }
}

impl Sessions {
    pub fn new(dialect: Arc<Dialect>, threads: usize, memory_limit: usize) -> Result<Self> {
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(Pool::new(memory_limit)))
            .with_max_spill_merge_fan_in(64)
            .with_max_temp_directory_size(u64::MAX)
            // A cached listing would hide new files.
            .with_object_list_cache_limit(0)
            .build_arc()?;
        Ok(Self {
            dialect,
            runtime,
            cluster: None,
            threads: threads.min(memory_limit / BYTES_PER_THREAD).max(1),
            memory_limit,
            is_ordered: false,
            prepared: Default::default(),
        })
    }

    pub(super) fn ordered(&self) -> Self {
        let (dialect, runtime) = (Arc::clone(&self.dialect), Arc::clone(&self.runtime));
        Self {
            dialect,
            runtime,
            cluster: self.cluster.clone(),
            is_ordered: true,
            prepared: Default::default(),
            ..*self
        }
    }

    pub(super) fn session(&self, mode: Mode, monitor: &Arc<Monitor>, spools: &Arc<Spools>) -> SessionState {
        let slot = &self.prepared[usize::from(mode.keeps_order) * 2 + usize::from(mode.joins_spill)];
        let mut state = slot.get_or_init(|| self.prepare(mode)).clone();
        state.config_mut().set_extension(Arc::clone(monitor));
        state.config_mut().set_extension(Arc::clone(spools));
        state.mark_start_execution();
        state
    }

    fn prepare(&self, mode: Mode) -> SessionState {
        let base = self.dialect.state();
        let mut config = base.config().clone().with_extension(Arc::new(Threads(self.threads)));

        let options = config.options_mut();
        options.execution.target_partitions = if mode.keeps_order { 1 } else { self.threads };
        options
            .set(
                "datafusion.execution.batch_size",
                &(self.memory_limit / self.threads / 4096).clamp(256, 8192).to_string(),
            )
            .ok();
        // Each partition's sort holds this back for its merge, which must leave it something to sort with.
        let reserve = &mut options.execution.sort_spill_reservation_bytes;
        *reserve = (self.memory_limit / self.threads / 16).min(*reserve);
        // A join whose keys are integers in so small a range finds its rows in an array, at four bytes for each value.
        options.execution.perfect_hash_join_small_build_threshold =
            (self.memory_limit / self.threads / 128).min(1 << 23);
        if mode.keeps_order {
            options.optimizer.join_reordering = false;
            options.optimizer.enable_dynamic_filter_pushdown = false;
            options.optimizer.enable_join_dynamic_filter_pushdown = false;
            options.optimizer.enable_sort_pushdown = false;
            options.execution.enable_file_stream_work_stealing = false;
        }
        SessionStateBuilder::new_from_existing(base.clone())
            .with_config(config)
            .with_runtime_env(Arc::clone(&self.runtime))
            .with_query_planner(Arc::new(Planner))
            .with_physical_optimizer_rules(physical_rules(mode))
            .build()
    }
}

#[cfg(test)]
mod tests {
    use datafusion::physical_plan::{collect, displayable};

    use super::*;

    #[tokio::test]
    async fn the_spilling_join_keeps_rows_under_an_extra_condition() {
        let sessions = Sessions::new(Arc::new(Dialect::new()), 2, 1 << 30).unwrap();
        for keeps_order in [true, false] {
            let session = sessions.session(Mode { keeps_order, joins_spill: true }, &Arc::default(), &Arc::default());
            let query = "SELECT l.column2 AS a, r.column2 AS b FROM (VALUES (100, 1, 0)) l JOIN (VALUES (10, 1)) r
                         ON l.column2 = r.column2 AND l.column1 > r.column1";
            let plan = session.create_physical_plan(&session.create_logical_plan(query).await.unwrap()).await.unwrap();
            assert!(displayable(plan.as_ref()).indent(false).to_string().contains("SortMergeJoin"));
            let batches = collect(plan, session.task_ctx()).await.unwrap();
            assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 1);
        }
    }
}
