//! A subquery that stands for one value runs first, as a job of its own. DataFusion shares such a value through memory,
//! and Ballista's way round that is a join, which repeats rows where the subquery gives several.

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::execution::SessionState;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, lit};
use futures::TryStreamExt;

use super::Cluster;
use crate::error::{Error, Result};
use crate::exec::route::Request;
use crate::operator::{self, Plan};

pub(super) async fn with_values(
    plan: &LogicalPlan,
    cluster: &Cluster,
    session: &SessionState,
    request: &Request,
) -> Result<LogicalPlan> {
    let mut subqueries = Vec::new();
    plan.apply(|node| {
        node.apply_expressions(|expr| {
            expr.apply(|expr| {
                if let Expr::ScalarSubquery(found) = expr
                    && found.outer_ref_columns.is_empty()
                    && !subqueries.contains(found)
                {
                    subqueries.push(found.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    let (request, mut values) = (Request { staging: None, ..request.clone() }, HashMap::new());
    for found in subqueries {
        let value = only_value(cluster.physical(&found.subquery, session, &request).await?, session).await?;
        values.insert(found, value);
    }
    let filled = |expr| match expr {
        Expr::ScalarSubquery(found) if let Some(value) = values.get(&found) => Ok(Transformed::yes(lit(value.clone()))),
        other => Ok(Transformed::no(other)),
    };
    let fill = |node: LogicalPlan| {
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(expr.transform_up(filled)?.update_data(|expr| name.restore(expr)))
        })
    };
    Ok(plan.clone().transform_up(fill).data()?)
}

async fn only_value(plan: Plan, session: &SessionState) -> Result<ScalarValue> {
    let (mut batches, mut value) = (operator::open(&plan, &session.task_ctx())?, None);
    while let Some(batch) = batches.try_next().await? {
        match (batch.num_rows(), &value) {
            (0, _) => {}
            (1, None) => value = Some(ScalarValue::try_from_array(batch.column(0), 0)?),
            _ => return Err(Error::data("Scalar subquery returned more than one row")),
        }
    }
    Ok(value.map_or_else(|| ScalarValue::try_from(plan.schema().field(0).data_type()), Ok)?)
}
