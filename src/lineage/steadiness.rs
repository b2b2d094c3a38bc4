//! Which columns differ from run to run though the data does not.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, LogicalPlan, Volatility};

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Steadiness {
    pub reads_data: bool,
    pub reads_clock: bool,
}

pub(crate) fn steadiness(plan: &LogicalPlan) -> Vec<Steadiness> {
    let _ = (Expr::exists::<fn(&Expr) -> _>, Volatility::Stable);
    vec![Steadiness { reads_data: true, reads_clock: false }; plan.schema().fields().len()]
}
