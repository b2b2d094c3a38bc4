//! DataFusion finds the column of a filter that it pushes down by name, and takes the first of that name. A join's rows
//! often have two `id`s, so a filter could land on the wrong table, and rows would be lost.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::replace_children_if_necessary;

use crate::operator::Plan;

/// Applies a rule only to the parts of a plan in which each name means one column.
#[derive(Debug)]
pub(super) struct BelowNamesakes(pub Arc<dyn PhysicalOptimizerRule + Send + Sync>);

impl BelowNamesakes {
    /// `None` if the whole plan is such a part, which is then left to the caller.
    fn within(&self, plan: &Plan, config: &ConfigOptions) -> Result<Option<Plan>> {
        let inputs = plan.children();
        let done: Vec<_> = inputs.iter().map(|input| self.within(input, config)).collect::<Result<_>>()?;
        let schemas =
            if plan.is::<HashJoinExec>() { inputs.iter().map(|input| input.schema()).collect() } else { Vec::new() };
        if done.iter().all(Option::is_none) && are_distinct(&schemas) && are_distinct(&[plan.schema()]) {
            return Ok(None);
        }
        let finish =
            |(done, input): (Option<Plan>, &Plan)| done.map_or_else(|| self.0.optimize(Arc::clone(input), config), Ok);
        replace_children_if_necessary(
            Arc::clone(plan),
            done.into_iter().zip(inputs).map(finish).collect::<Result<_>>()?,
        )
        .map(Some)
    }
}

fn are_distinct(schemas: &[datafusion::arrow::datatypes::SchemaRef]) -> bool {
    let mut names = HashSet::new();
    schemas.iter().flat_map(|schema| schema.fields()).all(|field| names.insert(field.name()))
}

impl PhysicalOptimizerRule for BelowNamesakes {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        self.within(&plan, config)?.map_or_else(|| self.0.optimize(plan, config), Ok)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn schema_check(&self) -> bool {
        self.0.schema_check()
    }
}
