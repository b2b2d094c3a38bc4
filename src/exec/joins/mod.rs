//! Chooses the order of joins, and the side that each one hashes. DataFusion joins tables in the order of the query's
//! text, and takes a join to be as small as its smaller input.

mod choice;
mod hashed_text;
mod order;
mod selectivity;
mod size;

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{JoinType, LogicalPlan};

pub(super) use self::choice::{Estimated, RowEstimate, UseEstimates, filter_before_groups};
pub(super) use self::hashed_text::merge_hashed_text;
use self::order::Region;
use self::size::Size;

/// A plan, and its size if all its tables tell theirs.
#[derive(Clone)]
struct Arranged {
    plan: LogicalPlan,
    size: Option<Size>,
}

/// `plan` is optimised. The result has the same rows and columns.
pub(super) fn arranged(plan: LogicalPlan) -> Result<LogicalPlan> {
    if super::sink::has_join(&plan) { arrange(plan).map(|found| found.plan) } else { Ok(plan) }
}

fn arrange(plan: LogicalPlan) -> Result<Arranged> {
    if let Some(region) = Region::of(&plan) {
        return region.arrange();
    }
    let mut sizes = Vec::new();
    let plan = plan.map_subqueries(|subquery| arranged(subquery).map(Transformed::yes))?.data;
    let plan = plan.map_children(|input| {
        let Arranged { plan, size } = arrange(input)?;
        sizes.push(size);
        Ok(Transformed::yes(plan))
    })?;
    Ok(with_size(plan.data, sizes.into_iter().collect()))
}

/// A join is also told the sizes of its inputs.
fn with_size(mut plan: LogicalPlan, inputs: Option<Vec<Size>>) -> Arranged {
    let size = inputs.as_ref().and_then(|inputs| Size::of(&plan, inputs));
    if let (LogicalPlan::Join(join), Some([left, right])) = (&mut plan, inputs.as_deref()) {
        for (input, size) in [(&mut join.left, left), (&mut join.right, right)] {
            *input = Arc::new(Estimated::plan(Arc::clone(input), size.rows));
        }
    }
    Arranged { plan, size }
}

fn only_filters(join_type: JoinType) -> bool {
    matches!(join_type, JoinType::LeftSemi | JoinType::LeftAnti)
}
