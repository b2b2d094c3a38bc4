//! Lets a join be stopped. DataFusion pauses only where rows are read, but a join can work for hours on one batch.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, LogicalPlan, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};

use crate::error::{Error, ErrorKind, Result};
use crate::operator::{Monitor, Plan};

/// A join that gives rows pauses between them.
pub(super) fn pausing(plan: &Plan) -> Result<Option<Plan>> {
    let is_join = plan.is::<HashJoinExec>()
        || plan.is::<NestedLoopJoinExec>()
        || plan.is::<CrossJoinExec>()
        || plan.is::<SortMergeJoinExec>();
    Ok(is_join.then(|| Arc::new(CooperativeExec::new(Arc::clone(plan))) as Plan))
}

/// One whose condition lets nothing through never returns, so the condition itself fails once the work is cancelled.
pub(super) fn with_watched_conditions(plan: LogicalPlan, monitor: &Arc<Monitor>) -> DataFusionResult<LogicalPlan> {
    let watch = |node| match node {
        LogicalPlan::Join(mut join) if join.filter.is_some() => {
            join.filter = join.filter.map(|filter| ScalarUDF::from(Watched(Arc::clone(monitor))).call(vec![filter]));
            Ok(Transformed::yes(LogicalPlan::Join(join)))
        }
        other => Ok(Transformed::no(other)),
    };
    plan.transform_up_with_subqueries(watch).data()
}

#[derive(Debug)]
pub(in crate::exec) struct Watched(pub Arc<Monitor>);

impl PartialEq for Watched {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Watched {}

impl Hash for Watched {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl ScalarUDFImpl for Watched {
    fn name(&self) -> &str {
        "unless_cancelled"
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, arguments: &[DataType]) -> DataFusionResult<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        if self.0.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "cancelled").into());
        }
        Ok(call.args.remove(0))
    }
}
