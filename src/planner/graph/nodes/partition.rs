//! PARTITION: each row to one port, by a script, by ranges, by a hash of its key, or in turn.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, cast, expr::Case, ident, lit};

use super::{NodePlanner, scripts};
use crate::connect::flat::parse_value;
use crate::error::{At, Excerpt, Result};
use crate::planner::graph::document::Metadata;
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;
use crate::script::{self, Task, Type};

/// An index into the connected outputs.
const OUTPUT: &str = "#output";
const ORDINAL: &str = "#row";

pub(super) fn partition(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    if let Some(code) = scripts::code(node, ["partitionSource", "partitionURL", "partitionClass"])? {
        node.attributes.ignore(&["partitionKey", "ranges", "locale", "useI18N"]);
        return scripts::choose_ports(node, &code, Task::Partition);
    }
    let ((mut plan, record), span, count) = (node.input(), node.span(), node.outputs.len());
    let mut keys = keys::optional(node.attributes, "partitionKey", record)?;
    keys::collate(node.attributes, &mut keys)?;
    let output = match node.attributes.text(&["ranges"])? {
        Some(ranges) if keys.is_empty() => return Err(ranges.error("`ranges` needs a `partitionKey`")),
        Some(ranges) => by_ranges(node, &ranges, &keys)?,
        None if keys.is_empty() => {
            plan = plans::numbered(plan, ORDINAL, &span)?;
            cast(ident(ORDINAL) % lit(count as i64), Type::Integer.arrow())
        }
        None => script::hash_port(keys.iter().map(|key| (key.exact().value(), key.value_type)).collect(), count, &span),
    };
    let plan = node.spool(plans::with_column(plan, OUTPUT, output)?)?;
    let rows = |index: usize| plans::filter(plan.clone(), ident(OUTPUT).eq(lit(index as i32)));
    (0..count).map(|index| node.pass_on(index, rows(index)?, node.inputs[0].metadata, "")).collect()
}

/// The first range that holds the key counts.
fn by_ranges(node: &NodePlanner<'_, '_>, ranges: &Excerpt, keys: &[Key]) -> Result<Expr> {
    let (items, mut cases) = (ranges.items(&[';']), Vec::new());
    for (port, item) in items.iter().enumerate() {
        let output = node.outputs.iter().position(|output| output.port == port);
        let output = output
            .ok_or_else(|| item.error(format!("output port {port}, which this range feeds, is not connected")))?;
        cases.push((Box::new(holds(item, keys, node.inputs[0].metadata)?), Box::new(lit(output as i32))));
    }
    if cases.is_empty() {
        return Err(ranges.error("`ranges` has no range"));
    }
    let rest = (node.outputs.len() > items.len()).then(|| node.outputs.len() as i32 - 1);
    let output = Expr::Case(Case::new(None, cases, Some(Box::new(lit(ScalarValue::Int32(rest))))));
    let message = "a row is in none of the ranges, and no further port is connected to take it".to_owned();
    Ok(script::required(output, Type::Integer, message, &ranges.span()))
}

/// `<1,9)(,m>` has an interval for each field of the key. Null is below every bound.
fn holds(item: &Excerpt, keys: &[Key], metadata: &Metadata) -> Result<Expr> {
    let intervals: Vec<&str> = item.split_inclusive(['>', ')']).map(str::trim).collect();
    if intervals.len() != keys.len() {
        return Err(item.error(format!(
            "this range has {} interval(s), but the key has {} field(s)",
            intervals.len(),
            keys.len()
        )));
    }
    let mut condition = lit(true);
    for (interval, key) in intervals.into_iter().zip(keys) {
        let place = item.part(interval);
        let bounds = interval.strip_prefix(['<', '(']).and_then(|rest| rest.strip_suffix(['>', ')'])?.split_once(','));
        let (least, most) =
            bounds.ok_or_else(|| place.error(format!("expected an interval such as `<1,9)`, found `{interval}`")))?;
        let field = &metadata.spellings(&[metadata.record.position(&key.name, &key.span)?])[0];
        let bound = |text: &str| {
            (!text.trim().is_empty()).then(|| parse_value(field, text.trim()).at(&place.span())).transpose()
        };
        if let Some(least) = bound(least)?.map(|value| key.collated(lit(value))) {
            let is_above = if interval.starts_with('<') { key.value().gt_eq(least) } else { key.value().gt(least) };
            condition = condition.and(is_above.is_true());
        }
        if let Some(most) = bound(most)?.map(|value| key.collated(lit(value))) {
            let is_below = if interval.ends_with('>') { key.value().lt_eq(most) } else { key.value().lt(most) };
            condition = condition.and(is_below.is_not_false());
        }
    }
    Ok(condition)
}
