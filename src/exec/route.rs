//! Where a plan runs: here, or on the cluster.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source_as_provider;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;
use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::session::Mode;
use crate::error::Result;
use crate::operator::Plan;
use crate::storage::{DepotAddress, StoredTable};

#[derive(Debug, Clone)]
pub(super) struct Request {
    pub mode: Mode,
    /// Whether it is a graph's, whose faults count even on the way to rows that a join never asks for.
    pub is_sink: bool,
    /// If the rows are for a stored table, workers write the files themselves.
    pub staging: Option<Staging>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Staging {
    pub depot: DepotAddress,
    #[serde(with = "crate::connect::ipc::schema")]
    pub schema: SchemaRef,
    pub file_bytes: usize,
}

pub(super) enum Route {
    Here(Plan),
    /// With [`Request::staging`], its one column has each file as JSON.
    Cluster(Plan),
}

impl Route {
    pub fn into_plan(self) -> Plan {
        let (Self::Here(plan) | Self::Cluster(plan)) = self;
        plan
    }
}

/// `plan` is optimised.
pub(super) async fn route(
    cluster: Option<&Cluster>,
    plan: &LogicalPlan,
    session: &SessionState,
    request: &Request,
) -> Result<Route> {
    let is_report = matches!(plan, LogicalPlan::Explain(_));
    match cluster.filter(|_| !is_report && stored_rows(plan).is_none_or(|rows| rows > SMALL_ROWS)) {
        Some(cluster) => cluster.route(plan, session, request).await,
        None => Ok(Route::Here(session.query_planner().create_physical_plan(plan, session).await?)),
    }
}

/// A batch or so, which costs more to share out than to work on.
pub(super) const SMALL_ROWS: usize = 8192;

/// The rows of the tables that a plan reads, if all those are stored ones.
pub(super) fn stored_rows(plan: &LogicalPlan) -> Option<usize> {
    let mut rows = Some(0_usize);
    let count = |node: &LogicalPlan| {
        if let LogicalPlan::TableScan(scan) = node {
            let source = source_as_provider(&scan.source).ok();
            let stored = source.and_then(|source| Some(source.downcast_ref::<StoredTable>()?.table.rows()));
            rows = rows.zip(stored).map(|(before, own)| before.saturating_add(own));
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(count).ok().and(rows)
}
