//! The nodes whose script makes many rows of one, or one of many.

use std::num::NonZeroU64;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::{NodePlanner, scripts};
use crate::error::Result;
use crate::job::Direction;
use crate::planner::graph::keys;
use crate::script::Task;

pub(super) fn normalize(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = scripts::required_code(node, ["normalize", "normalizeURL", "normalizeClass"])?;
    scripts::on_input(node, &code, Task::Normalize, node.input().0)
}

pub(super) fn denormalize(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    const ORDERS: [(&str, Direction); 4] = [
        ("Auto", Direction::Either),
        ("Asc", Direction::Ascending),
        ("Desc", Direction::Descending),
        ("Ignore", Direction::Unchecked),
    ];
    let code = scripts::required_code(node, ["denormalize", "denormalizeURL", "denormalizeClass"])?;
    let ((plan, record), attributes) = (node.input(), &mut *node.attributes);
    let keys = keys::optional(attributes, "key", record)?;
    let order = attributes.choice(&["order"], &ORDERS)?.unwrap_or(Direction::Either);
    let nulls_equal = attributes.flag(&["equalNULL"])?.unwrap_or(true);
    let may_be_short = attributes.flag(&["incompleteGroupAllowed"])?.unwrap_or(false);
    match (attributes.count(&["groupSize"])?.and_then(NonZeroU64::new), keys.first()) {
        (Some(_), Some(key)) => Err(key.span.error("give `key` or `groupSize`, not both")),
        (Some(size), None) => scripts::on_input(node, &code, Task::Denormalize(Some((size.get(), may_be_short))), plan),
        (None, _) => {
            scripts::on_input(node, &code, Task::Denormalize(None), node.runs(0, plan, &keys, order, nulls_equal, 0)?)
        }
    }
}

pub(super) fn rollup(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let code = scripts::required_code(node, ["transform", "transformURL", "transformClassName"])?;
    node.attributes.ignore(&["transformUrlCharset"]);
    let ((plan, record), attributes) = (node.input(), &mut *node.attributes);
    let lists = attributes.text(&["groupKeyFields"])?.map(|text| text.items(&['#'])).unwrap_or_default();
    let keys = lists.iter().map(|list| keys::list(list, record)).collect::<Result<Vec<_>>>()?.concat();
    let accumulator =
        attributes.text(&["groupAccumulatorMetadataId"])?.map(|id| node.document.metadata(&id)).transpose()?;
    let accumulator = accumulator.map(|metadata| Arc::new(metadata.record.clone()));
    let nulls_equal = attributes.flag(&["equalNULL"])?.unwrap_or(true);
    if attributes.flag(&["inputSorted"])?.unwrap_or(true) || keys.is_empty() {
        let runs = node.runs(0, plan, &keys, Direction::Either, nulls_equal, 0)?;
        return scripts::on_input(node, &code, Task::Rollup { accumulator, unsorted: None }, runs);
    }
    let fields = keys.iter().map(|key| record.position(&key.name, &key.span)).collect::<Result<_>>()?;
    scripts::on_input(node, &code, Task::Rollup { accumulator, unsorted: Some((fields, nulls_equal)) }, plan)
}
