//! The `sql` step: a query over the table `input`, which works on each event alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, TimeUnit};
use datafusion::common::TableReference;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, TableSource};

use crate::error::{Excerpt, Result};
use crate::job::Fence;
use crate::planner::sql::{Dialect, OpaqueTable, Tables};
use crate::project::Dataset;

const TABLE: &str = "input";
pub(crate) const KEY: &str = "_key";

pub(crate) struct SqlPlan {
    /// Filters and projections over one scan.
    pub plan: LogicalPlan,
    /// The scan's columns: fields of the body, and then what the query names of the message.
    pub declared: Vec<FieldRef>,
    pub implied: Vec<FieldRef>,
}

struct Input(Arc<OpaqueTable>);

impl Tables for Input {
    fn table(&self, name: &TableReference, _: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        Ok((name.to_string() == TABLE).then(|| Arc::clone(&self.0) as _))
    }

    fn names(&self) -> Vec<String> {
        vec![TABLE.to_owned()]
    }
}

impl SqlPlan {
    pub(super) fn of(declared: Vec<FieldRef>, query: &Excerpt, dialect: &Dialect) -> Result<Self> {
        let lower = query.to_lowercase();
        let words: Vec<&str> =
            lower.split(|own: char| !own.is_alphanumeric() && own != '_').filter(|word| !word.is_empty()).collect();
        let is_read = |name: &str| words.windows(2).any(|pair| pair[1] == name && pair[0] != "as");
        let implied = [
            (KEY, DataType::Utf8View),
            ("_topic", DataType::Utf8View),
            ("_partition", DataType::Int32),
            ("_offset", DataType::Int64),
            ("_timestamp", DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()))),
        ];
        let implied =
            implied.into_iter().filter(|(name, _)| is_read(name) && declared.iter().all(|own| own.name() != name));
        let implied: Vec<FieldRef> =
            implied.map(|(name, data_type)| Arc::new(Field::new(name, data_type, true))).collect();
        let schema = Arc::new(Schema::new([&declared[..], &implied].concat()));
        let table = OpaqueTable { datasets: vec![Dataset::Source(TABLE.to_owned())], schema, options: String::new() };
        let plan = dialect.plan_text(query, &Input(Arc::new(table)))?;
        if let Some(what) = obstacle(&plan)? {
            let error = query.error(format!("the query of a flow works on each event alone, so it cannot have {what}"));
            return Err(
                error.with_hint("group events with an `aggregation` step, or write them to a table and query that")
            );
        }
        let mut names = BTreeSet::new();
        if let Some(repeated) = plan.schema().fields().iter().find(|field| !names.insert(field.name())) {
            return Err(query.error(format!("two columns are named `{}`", repeated.name())));
        }
        Ok(Self { plan, declared, implied })
    }
}

fn obstacle(plan: &LogicalPlan) -> Result<Option<&'static str>> {
    let mut found = None;
    let is_subquery = |expr: &Expr| {
        Ok(matches!(expr, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::SetComparison(_)))
    };
    plan.apply(|node| {
        found = match node {
            _ if node.expressions().iter().any(|expr| expr.exists(is_subquery).unwrap_or(true)) => Some("a subquery"),
            LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => None,
            LogicalPlan::TableScan(scan) if scan.source.downcast_ref::<OpaqueTable>().is_some() => None,
            LogicalPlan::Extension(own) if own.node.as_any().is::<Fence>() => None,
            LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) => Some("groups"),
            LogicalPlan::Unnest(_) => Some("`unnest`; rules can make several messages of one"),
            LogicalPlan::Window(_) => Some("a window"),
            LogicalPlan::Join(_) => Some("a join"),
            LogicalPlan::Sort(_) => Some("a sort"),
            LogicalPlan::Limit(_) => Some("a limit"),
            _ => Some("other rows than those of `input`"),
        };
        Ok(if found.is_some() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    Ok(found)
}
