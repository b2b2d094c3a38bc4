use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};

/// Passes its rows on, but lets no filter move below it. An expression that can fail stands on a fence: pushed down,
/// it would meet rows that an earlier filter or join had taken out. Unused columns are still pruned through it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct Fence {
    input: LogicalPlan,
}

pub(crate) fn fence(input: LogicalPlan) -> LogicalPlan {
    match &input {
        LogicalPlan::Extension(_) => input,
        _ => LogicalPlan::Extension(Extension { node: Arc::new(Fence { input }) }),
    }
}

impl UserDefinedLogicalNodeCore for Fence {
    fn name(&self) -> &str {
        "Fence"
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
        f.write_str("Fence")
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> DataFusionResult<Self> {
        Ok(Self { input: inputs.swap_remove(0) })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}
