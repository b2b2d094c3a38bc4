//! How logical plans become physical ones here.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::compute::SortOptions;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{LogicalPlan, TableScan, UserDefinedLogicalNode};
use datafusion::physical_expr::create_physical_expr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::joins::{HashJoinExec, SortMergeJoinExec};
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_planner::{DefaultPhysicalPlanner, ExtensionPlanner, PhysicalPlanner};

use super::concatenate::Concatenate;
use super::interpret::Interpreter;
use super::interrupt::{pausing, with_watched_conditions};
use super::namesakes::BelowNamesakes;
use super::partial_groups::partial_groups;
use super::per_row::{PerRow, Stage};
use super::runs::FindRuns;
use super::small_decimals::with_small_decimals;
use super::sort::StableSort;
use super::spool::SpoolScan;
use crate::error::Result;
use crate::exec::joins::{self, Estimated, RowEstimate, UseEstimates, filter_before_groups, merge_hashed_text};
use crate::exec::session::Mode;
use crate::job::{Fence, Runs, SpoolSource};
use crate::operator::{Operator, OperatorExec, Plan};
use crate::script::Interpret;

/// Plans Lineal's own logical nodes.
#[derive(Debug)]
pub(in crate::exec) struct Planner;

#[async_trait]
impl QueryPlanner for Planner {
    async fn create_physical_plan(&self, plan: &LogicalPlan, session: &dyn Session) -> DataFusionResult<Plan> {
        // An ordered plan has one partition, and the order of its joins is part of its result.
        let plan =
            if session.config().options().optimizer.join_reordering { &joins::arranged(plan.clone())? } else { plan };
        let plan = match session.config().get_extension() {
            Some(monitor) if !matches!(plan, LogicalPlan::Explain(_)) => {
                &with_watched_conditions(plan.clone(), &monitor)?
            }
            _ => plan,
        };
        DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(Self)]).create_physical_plan(plan, session).await
    }
}

#[async_trait]
impl ExtensionPlanner for Planner {
    async fn plan_extension(
        &self,
        _: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        logical_inputs: &[&LogicalPlan],
        inputs: &[Plan],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> DataFusionResult<Option<Plan>> {
        if let Some(runs) = node.as_any().downcast_ref::<Runs>() {
            let keys = runs
                .keys
                .iter()
                .map(|key| create_physical_expr(key, logical_inputs[0].schema(), session.execution_props(), context));
            return Ok(Some(
                FindRuns { keys: keys.collect::<DataFusionResult<_>>()?, rules: runs.rules.clone() }
                    .plan(inputs.to_vec())?,
            ));
        }
        if let Some(Interpret { name, script, .. }) = node.as_any().downcast_ref() {
            return Ok(Some(Interpreter { name: name.clone(), script: Arc::clone(script) }.plan(inputs.to_vec())?));
        }
        if let Some(Estimated { rows, .. }) = node.as_any().downcast_ref() {
            return Ok(Some(RowEstimate(*rows).plan(inputs.to_vec())?));
        }
        Ok(node.as_any().is::<Fence>().then(|| PerRow::default().plan(inputs.to_vec())).transpose()?)
    }

    async fn plan_table_scan(
        &self,
        _: &dyn PhysicalPlanner,
        scan: &TableScan,
        _: &dyn Session,
        _: &PhysicalPlanningContext,
    ) -> DataFusionResult<Option<Plan>> {
        let schema = Arc::clone(scan.projected_schema.inner());
        Ok(SpoolSource::of(scan).map(|spool| SpoolScan { id: spool.id, schema }.plan(Vec::new())).transpose()?)
    }
}

/// Replaces single operators, from the leaves up.
#[derive(Debug)]
struct Replace(&'static str, fn(&Plan) -> Result<Option<Plan>>);

impl PhysicalOptimizerRule for Replace {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> DataFusionResult<Plan> {
        plan.transform_up(|plan| Ok(self.1(&plan)?.map_or(Transformed::no(plan), Transformed::yes))).data()
    }

    fn name(&self) -> &str {
        self.0
    }

    fn schema_check(&self) -> bool {
        true
    }
}

type Rule = Arc<dyn PhysicalOptimizerRule + Send + Sync>;

fn replacing(wanted: bool, name: &'static str, replace: fn(&Plan) -> Result<Option<Plan>>) -> Option<Rule> {
    wanted.then(|| Arc::new(Replace(name, replace)) as Rule)
}

/// DataFusion's rules, with ours among them.
pub(in crate::exec) fn physical_rules(mode: Mode) -> Vec<Rule> {
    // First, so that all that DataFusion works out about a plan's order is of the expressions that stay.
    let mut rules = Vec::from_iter(replacing(true, "SmallDecimals", with_small_decimals));
    rules.extend(portable_rules(mode));
    rules.extend(replacing(mode.keeps_order, "FusePerRow", fuse_per_row));
    rules.extend(replacing(!mode.keeps_order, "FilterBeforeGroups", filter_before_groups));
    rules.extend(replacing(!mode.keeps_order, "PartialGroups", partial_groups));
    rules.extend(replacing(true, "MergeText", merge_hashed_text));
    rules
}

/// Those whose result a cluster can be sent.
pub(in crate::exec) fn portable_rules(Mode { keeps_order, joins_spill }: Mode) -> Vec<Rule> {
    let mut rules = Vec::new();
    // First, because DataFusion drops the sorts whose order it sees no use for.
    rules.extend(replacing(joins_spill, "SpillingJoin", spilling_join));
    rules.extend(replacing(keeps_order, "KeepOrder", keep_order));
    for rule in PhysicalOptimizer::new().rules {
        let chooses_joins = rule.name() == "join_selection";
        // This rule leaves a sort-merge join's filter pointing at the wrong columns, and rows are lost
        // (apache/datafusion#24414).
        if !(joins_spill && rule.name() == "ProjectionPushdown") {
            rules.push(if rule.name().starts_with("FilterPushdown") { Arc::new(BelowNamesakes(rule)) } else { rule });
        }
        rules.extend((chooses_joins && !keeps_order).then(|| Arc::new(UseEstimates) as Rule));
    }
    // Again, for the sorts that DataFusion has added.
    rules.extend(replacing(keeps_order, "KeepOrder", keep_order));
    rules.extend(replacing(true, "PauseJoins", pausing));
    rules
}

/// What a worker does to an ordered plan that it has been sent.
#[cfg(feature = "cluster")]
pub(in crate::exec) fn fused(plan: Plan) -> Result<Plan> {
    Ok(Replace("FusePerRow", fuse_per_row).optimize(plan, &ConfigOptions::default())?)
}

/// A hash join cannot spill. DataFusion's own switch for the join that can needs several partitions.
fn spilling_join(plan: &Plan) -> Result<Option<Plan>> {
    let Some(join) = plan.downcast_ref::<HashJoinExec>().filter(|join| !join.null_aware && !join.contains_projection())
    else {
        return Ok(None);
    };
    let (left, right, options) =
        (Arc::clone(&join.left), Arc::clone(&join.right), vec![SortOptions::default(); join.on.len()]);
    let merge = SortMergeJoinExec::try_new(
        left,
        right,
        join.on.clone(),
        join.filter.clone(),
        join.join_type,
        options,
        join.null_equality,
    )?;
    Ok(Some(Arc::new(merge)))
}

fn keep_order(plan: &Plan) -> Result<Option<Plan>> {
    if plan.is::<UnionExec>() {
        return Concatenate { schema: plan.schema() }.plan(plan.children().into_iter().cloned().collect()).map(Some);
    }
    let Some(sort) = plan.downcast_ref::<SortExec>() else { return Ok(None) };
    let mut sorted = Arc::clone(sort.input());
    if !sorted.equivalence_properties().ordering_satisfy(sort.expr().clone())? {
        sorted = StableSort { keys: sort.expr().clone() }.plan(vec![sorted])?;
    }
    Ok(Some(if sort.fetch().is_some() { Arc::new(GlobalLimitExec::new(sorted, 0, sort.fetch())) } else { sorted }))
}

fn fuse_per_row(plan: &Plan) -> Result<Option<Plan>> {
    let stages = if let Some(filter) = plan.downcast_ref::<FilterExec>().filter(|_| plan.fetch().is_none()) {
        vec![Stage::Filter(Arc::clone(filter.predicate()), filter.projection().as_deref().map(<[usize]>::to_vec))]
    } else if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        vec![Stage::Project(projection.expr().to_vec(), plan.schema())]
    } else if let Some(per_row) = plan.downcast_ref::<OperatorExec<PerRow>>() {
        per_row.operator.stages.clone()
    } else {
        return Ok(None);
    };
    let input = plan.children()[0];
    let (earlier, input) = match input.downcast_ref::<OperatorExec<PerRow>>() {
        Some(below) => (below.operator.stages.clone(), input.children()[0]),
        None => (Vec::new(), input),
    };
    let fused = PerRow { stages: [earlier, stages].concat(), output: Some(plan.equivalence_properties().clone()) };
    if fused.stages.is_empty() { Ok(Some(Arc::clone(input))) } else { fused.plan(vec![Arc::clone(input)]).map(Some) }
}
