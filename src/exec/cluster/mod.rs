//! Runs plans on other machines, through Apache Ballista. The process that was given the work is its coordinator: it
//! plans, sends each plan whole or not at all, and commits.

mod codec;
mod edge;
mod job;
mod outline;
mod pinned;
mod reader;
mod recovery;
mod report;
mod scheduler;
mod settings;
mod stages;
mod status;
mod subqueries;
mod task;
mod whole;
mod worker;

use std::sync::Arc;

use ballista_core::extension::SessionConfigHelperExt;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;

use self::codec::Codec;
use self::edge::{Edge, Task};
use self::job::Remote;
pub use self::scheduler::ClusterScheduler;
use self::status::Address;
use self::whole::Whole;
pub use self::worker::ClusterWorker;
use super::operators::rules::portable_rules;
use super::route::{Request, Route};
use crate::connect::connections::Connections;
use crate::error::Result;
use crate::operator::{Monitor, Operator, Plan};
use crate::planner::sql::Dialect;

/// Of a plan, and of a batch between two machines.
const MAX_MESSAGE_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub(crate) struct Cluster {
    address: Address,
    dialect: Arc<Dialect>,
    connections: Arc<Connections>,
}

impl Cluster {
    pub fn new(url: &str, dialect: Arc<Dialect>, connections: Arc<Connections>) -> Result<Self> {
        Ok(Self { address: Address::parse(url)?, dialect, connections })
    }

    /// `plan` is optimised, and `session` is the one that would run it here.
    pub(super) async fn route(&self, plan: &LogicalPlan, session: &SessionState, request: &Request) -> Result<Route> {
        let partitions = self.address.status().await?.cores(&self.address)?;
        let plan = subqueries::with_values(plan, self, session, request).await?;
        let sent = session_for(session, request, partitions);
        let physical = sent.query_planner().create_physical_plan(&plan, &sent).await?;
        let codec = Codec::new(Arc::clone(&self.dialect), Some(Arc::clone(&self.connections))).keeping_spans();
        let encode = || -> Result<_> {
            let stages = match request.mode.keeps_order {
                true => Whole::of(physical, request.is_sink, &codec, &sent.task_ctx())?,
                false => stages::cut(physical, &codec, &sent.task_ctx())?,
            };
            let stages = Edge::over(stages, request.staging.clone().map_or(Task::Compact, Task::Stage));
            Ok((stages.schema(), codec.encode_checked(&stages, &sent.task_ctx())?))
        };
        match encode() {
            Ok((schema, bytes)) => {
                let (address, settings) = (self.address.clone(), sent.config().to_key_value_pairs());
                let remote = Remote { address, plan: bytes, schema, settings, spans: codec.into_spans() };
                remote.plan(Vec::new()).map(Route::Cluster)
            }
            Err(_) => {
                let reason = codec.refusal();
                Monitor::of(&session.task_ctx())
                    .warn(format!("a plan runs here and not on the cluster, since {reason}"));
                session.query_planner().create_physical_plan(&plan, session).await.map(Route::Here).map_err(Into::into)
            }
        }
    }

    async fn physical(&self, plan: &LogicalPlan, session: &SessionState, request: &Request) -> Result<Plan> {
        Box::pin(super::route::route(Some(self), plan, session, request)).await.map(Route::into_plan)
    }
}

/// Leaves out all that needs two operators in one process.
fn session_for(local: &SessionState, request: &Request, partitions: usize) -> SessionState {
    let mut config = local.config().clone();
    let options = config.options_mut();
    if !request.mode.keeps_order {
        options.execution.target_partitions = partitions;
    }
    options.execution.enable_file_stream_work_stealing = false;
    let optimizer = &mut options.optimizer;
    optimizer.enable_round_robin_repartition = false;
    optimizer.enable_dynamic_filter_pushdown = false;
    optimizer.enable_join_dynamic_filter_pushdown = false;
    optimizer.enable_topk_dynamic_filter_pushdown = false;
    optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    optimizer.enable_sort_pushdown = false;
    optimizer.prefer_existing_union = true;
    SessionStateBuilder::new_from_existing(local.clone())
        .with_config(config)
        .with_physical_optimizer_rules(portable_rules(request.mode))
        .build()
}
