//! Values that are computed once, as columns. Substituting them instead would double a plan with each `x = x + x`.

use std::collections::{BTreeMap, HashMap};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan, ident};

use crate::error::Result;
use crate::job::fence;
use crate::script::can_fail;

#[derive(Default)]
pub(super) struct Bindings {
    values: Vec<Bound>,
    /// The layer of projections in which each value is computed. The input's columns are in layer 0.
    layers: HashMap<String, usize>,
}

struct Bound {
    name: String,
    expr: Expr,
    layer: usize,
}

/// Whether evaluating an expression again costs less than a column.
pub(super) fn is_cheap(expr: &Expr) -> bool {
    const MOST_NODES: usize = 16;
    let mut nodes = 0;
    let mut visit = |node: &Expr| {
        nodes += if matches!(node, Expr::ScalarFunction(_)) { MOST_NODES + 1 } else { 1 };
        Ok(if nodes > MOST_NODES { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    };
    expr.apply(&mut visit).is_ok_and(|end| end != TreeNodeRecursion::Stop)
}

impl Bindings {
    /// A column that holds the value, which must be safe to evaluate on every row.
    pub fn column(&mut self, expr: Expr) -> Expr {
        if matches!(expr, Expr::Column(_) | Expr::Literal(..)) {
            return expr;
        }
        let layer =
            1 + expr.column_refs().iter().filter_map(|column| self.layers.get(&column.name)).max().unwrap_or(&0);
        let name = format!("#{}", self.values.len());
        self.layers.insert(name.clone(), layer);
        self.values.push(Bound { name: name.clone(), expr, layer });
        ident(name)
    }

    pub fn column_unless_cheap(&mut self, expr: Expr) -> Expr {
        if is_cheap(&expr) { expr } else { self.column(expr) }
    }

    /// Adds the projections that give `results` their columns. Each carries only what a later one reads.
    pub fn compute<'e>(self, mut plan: LogicalPlan, results: impl Iterator<Item = &'e Expr>) -> Result<LogicalPlan> {
        let mut last_use: HashMap<String, usize> =
            results.flat_map(Expr::column_refs).map(|column| (column.name.clone(), usize::MAX)).collect();
        let mut layers: BTreeMap<usize, Vec<Expr>> = BTreeMap::new();
        for Bound { name, expr, layer } in self.values.into_iter().rev() {
            if !last_use.contains_key(&name) {
                continue;
            }
            for column in expr.column_refs() {
                let last = last_use.entry(column.name.clone()).or_default();
                *last = layer.max(*last);
            }
            layers.entry(layer).or_default().push(expr.alias(name));
        }
        for (layer, values) in layers {
            let is_live = |name: &&String| last_use.get(*name).is_some_and(|&last| last > layer);
            let carried: Vec<Expr> =
                plan.schema().fields().iter().map(|field| field.name()).filter(is_live).map(ident).collect();
            let input = if values.iter().any(can_fail) { fence(plan) } else { plan };
            // The fence above keeps a later filter from substituting the values after all.
            plan = fence(crate::job::project(input, carried.into_iter().chain(values.into_iter().rev()))?);
        }
        Ok(plan)
    }
}
