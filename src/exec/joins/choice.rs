//! Carries the estimates to the physical plan, where DataFusion chooses by them which side of a join to hash.

use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::{FileScanConfig, FileScanConfigBuilder, FileSource, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::{HashJoinExec, PartitionMode};
use datafusion::physical_plan::{ExecutionPlanProperties, replace_children_if_necessary};

use crate::error::Result;
use crate::operator::{self, Batches, Operator, OperatorExec, Plan};

#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(in crate::exec) struct Estimated {
    input: Arc<LogicalPlan>,
    pub rows: usize,
}

impl Estimated {
    pub fn plan(input: Arc<LogicalPlan>, rows: f64) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Self { input, rows: rows as usize }) })
    }
}

impl UserDefinedLogicalNodeCore for Estimated {
    fn name(&self) -> &str {
        "Estimated"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Estimated: {}", RowEstimate(self.rows))
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> DataFusionResult<Self> {
        Ok(Self { input: Arc::new(inputs.swap_remove(0)), rows: self.rows })
    }
}

#[derive(Debug)]
pub(in crate::exec) struct RowEstimate(pub usize);

impl fmt::Display for RowEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "about {} rows", self.0)
    }
}

impl Operator for RowEstimate {
    const NAME: &'static str = "RowEstimate";

    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(inputs[0].equivalence_properties().clone())
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        operator::open(&inputs[0], &context)
    }

    fn estimated_rows(&self) -> Option<usize> {
        Some(self.0)
    }
}

/// Follows DataFusion's choice of sides, and takes the estimates out again.
#[derive(Debug)]
pub(in crate::exec) struct UseEstimates;

impl PhysicalOptimizerRule for UseEstimates {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> DataFusionResult<Plan> {
        let rows = |plan: &Plan| plan.downcast_ref::<OperatorExec<RowEstimate>>().map(|estimate| estimate.operator.0);
        // One table for all partitions is built by one thread, but spares repartitioning both sides.
        let shares_table = |join: &HashJoinExec| {
            let others = config.execution.target_partitions.saturating_sub(1);
            rows(join.left())
                .zip(rows(join.right()))
                .is_some_and(|(build, probe)| build.saturating_mul(others) <= probe)
        };
        let plan =
            plan.transform_down(|plan| match plan.downcast_ref::<HashJoinExec>().filter(|join| shares_table(join)) {
                Some(join) => {
                    join.builder().with_partition_mode(PartitionMode::CollectLeft).build_exec().map(Transformed::yes)
                }
                None => Ok(Transformed::no(plan)),
            });
        let unwrapped = |plan: Plan| match rows(&plan) {
            Some(_) => Ok(Transformed::yes(Arc::clone(plan.children()[0]))),
            None => Ok(Transformed::no(plan)),
        };
        plan.data()?.transform_up(unwrapped).data()
    }

    fn name(&self) -> &str {
        "UseEstimates"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// A join tells the scan on its other side which keys it has, and the scan skips row groups by them. If the rows are
/// grouped on their way, it pays to test each row too, since most groups would be made only to be dropped.
pub(in crate::exec) fn filter_before_groups(plan: &Plan) -> Result<Option<Plan>> {
    fn filtering(plan: &Plan) -> DataFusionResult<Option<Plan>> {
        if let [input] = plan.children()[..] {
            return filtering(input)?
                .map(|input| replace_children_if_necessary(Arc::clone(plan), vec![input]))
                .transpose();
        }
        let scan =
            plan.downcast_ref::<DataSourceExec>().and_then(DataSourceExec::downcast_to_file_source::<ParquetSource>);
        let Some((config, source)): Option<(&FileScanConfig, _)> = scan else { return Ok(None) };
        let (schema, filter) = (source.table_schema().table_schema(), source.filter());
        let has = |test: &dyn Fn(&Arc<dyn PhysicalExpr>) -> bool| {
            filter.as_ref().is_some_and(|filter| filter.exists(|expr| Ok(test(expr))).unwrap_or(true))
        };
        // The filter tells the two zeros apart, and a join does not.
        let has_floats = has(&|expr| expr.data_type(schema).map_or(true, |own| own.is_floating() || own.is_nested()));
        if has_floats || !has(&|expr| expr.is::<DynamicFilterPhysicalExpr>()) {
            return Ok(None);
        }
        let source = Arc::new(source.clone().with_pushdown_filters(true));
        Ok(Some(DataSourceExec::from_data_source(
            FileScanConfigBuilder::from(config.clone()).with_source(source).build(),
        )))
    }
    let has_groups = plan.downcast_ref::<AggregateExec>().is_some_and(|aggregate| !aggregate.group_expr().is_empty());
    Ok(if has_groups { filtering(plan)? } else { None })
}
