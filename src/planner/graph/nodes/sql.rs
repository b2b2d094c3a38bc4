//! SQL: a query over the tables `in0`, `in1` and so on.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::TableReference;

use datafusion::logical_expr::{Expr, LogicalPlan, TableSource, cast};

use super::NodePlanner;
use crate::error::Result;
use crate::job::fence;
use crate::planner::graph::document::Quotes;
use crate::planner::graph::plans;
use crate::planner::sql::{self, Query, Tables};
use crate::script::{self, Type};

struct Ports(Vec<LogicalPlan>);

impl Tables for Ports {
    fn table(&self, name: &TableReference, _: &BTreeSet<String>) -> Result<Option<Arc<dyn TableSource>>> {
        let port = self.names().iter().position(|known| *known == name.to_string());
        Ok(port.map(|port| sql::as_view(self.0[port].clone())))
    }

    fn names(&self) -> Vec<String> {
        (0..self.0.len()).map(|port| format!("in{port}")).collect()
    }
}

pub(super) fn query(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let text = node.attributes.code(&["query", "sqlQuery"], Quotes::Sql)?;
    let text = node.attributes.present(text, "query")?;
    // A query may read a port twice, or not to its end.
    let inputs = node.inputs.clone().into_iter().map(|input| node.spool(input.plan)).collect::<Result<_>>()?;
    let plan = sql::in_defined_order(node.dialect.plan(&Query::parse(&text)?, &Ports(inputs))?)?;

    let (metadata, span) = (node.outputs[0].metadata, text.span());
    let names = || plan.schema().fields().iter().map(|column| column.name());
    if let Some(extra) =
        names().find(|name| metadata.record.fields.iter().all(|field| !field.name.eq_ignore_ascii_case(name)))
    {
        let error = span.error(format!("the query's column `{extra}` is not a field of `{}`", metadata.id));
        return Err(error.suggesting(extra, metadata.record.fields.iter().map(|field| &field.name)));
    }
    let mut values = Vec::new();
    for field in &metadata.record.fields {
        let position = names()
            .position(|name| *name == field.name)
            .or_else(|| names().position(|name| name.eq_ignore_ascii_case(&field.name)));
        let position = position.ok_or_else(|| {
            span.error(format!("the query has no column for the field `{}` of `{}`", field.name, metadata.id))
        })?;
        let (column, data_type) =
            (Expr::from(plan.schema().qualified_field(position)), plan.schema().field(position).data_type());
        let value_type = Type::holding(data_type).ok_or_else(|| {
            span.error(format!("the column `{}` is of type {data_type}, which no field holds", field.name))
        })?;
        values.push(script::store(cast(column, value_type.arrow()), value_type, field, &span)?);
    }
    // The fence keeps later filters from mixing with the query's own.
    node.broadcast(fence(plans::record_of(plan, values, &metadata.record)?), metadata)
}
