//! Shapes a partitioned plan so that Ballista's stages give the rows that one process would. Ballista ends a stage at
//! each merge and each hash repartition, gives each task some of a stage's partitions, and then plans each stage again.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::physical_plan::FileScanConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, PartitionMode};
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlanProperties, replace_children_if_necessary};

use super::codec::Codec;
use super::edge::{Edge, Task};
use super::pinned::Pinned;
use super::whole::Whole;
use crate::error::Result;
use crate::operator::{OperatorExec, Plan};

pub(super) fn cut(plan: Plan, codec: &Codec, context: &TaskContext) -> Result<Plan> {
    // A placeholder's row is not of the types that it declares, so it stays with the constants that replace it.
    let constants = |node: Plan| match node.children().iter().any(|input| input.is::<PlaceholderRowExec>())
        && node.is::<ProjectionExec>()
    {
        true => Ok(Transformed::yes(Whole::of(node, false, codec, context)?)),
        false => Ok(Transformed::no(node)),
    };
    let plan = plan.transform_down(constants).data()?;
    Ok(plan.transform_up(|node| Ok(Transformed::yes(shaped(node, codec, context)?))).data()?)
}

fn shaped(node: Plan, codec: &Codec, context: &TaskContext) -> Result<Plan> {
    let limited = |plan: Plan| match node.fetch() {
        Some(rows) => Arc::new(GlobalLimitExec::new(plan, 0, Some(rows))),
        None => plan,
    };
    let input = |position: usize| Arc::clone(node.children()[position]);
    if node.is::<OperatorExec<Whole>>() {
        return Ok(in_own_stage(node));
    }
    if node.children().is_empty() {
        // Ballista can share out only the files of a scan. Any other source would give its rows in every task.
        let is_of_files =
            node.downcast_ref::<DataSourceExec>().is_some_and(|scan| scan.data_source().is::<FileScanConfig>());
        return Ok(if is_of_files { node } else { in_own_stage(Whole::of(node, false, codec, context)?) });
    }
    if node.is::<CoalescePartitionsExec>() {
        return Ok(limited(in_own_stage(input(0))));
    }
    if let Some(merge) = node.downcast_ref::<SortPreservingMergeExec>() {
        let merged = SortPreservingMergeExec::new(merge.expr().clone(), Edge::over(input(0), Task::Compact));
        return Ok(limited(Edge::over(Arc::new(merged), Task::KeepOrder(merge.expr().clone()))));
    }
    if let Some(order) = node.output_ordering().filter(|_| node.is::<RepartitionExec>()) {
        // A shuffle keeps no order.
        let shuffled = RepartitionExec::try_new(input(0), node.output_partitioning().clone())?;
        return Ok(Arc::new(SortExec::new(order.clone(), Arc::new(shuffled)).with_preserve_partitioning(true)));
    }
    let Some(join_type) = broadcast_type(&node) else { return Ok(node) };
    // Whether a row of the left has a match is known only where all of the right has passed.
    let is_one_task = !matches!(
        join_type,
        JoinType::Inner | JoinType::Right | JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark
    );
    let inputs = vec![in_own_stage(input(0)), if is_one_task { in_own_stage(input(1)) } else { input(1) }];
    Ok(Arc::new(Pinned { join: replace_children_if_necessary(node, inputs)?, is_one_task }))
}

/// The type of a join in which every partition of the right meets all of the left.
fn broadcast_type(node: &Plan) -> Option<JoinType> {
    let hashed =
        node.downcast_ref::<HashJoinExec>().filter(|join| *join.partition_mode() == PartitionMode::CollectLeft);
    let looped = node.downcast_ref::<NestedLoopJoinExec>().map(|join| *join.join_type());
    hashed.map(|join| *join.join_type()).or(looped).or(node.is::<CrossJoinExec>().then_some(JoinType::Inner))
}

fn in_own_stage(plan: Plan) -> Plan {
    if plan.is::<CoalescePartitionsExec>() {
        return plan;
    }
    Arc::new(CoalescePartitionsExec::new(Edge::over(plan, Task::Compact)))
}
