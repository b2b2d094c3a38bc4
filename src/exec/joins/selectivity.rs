//! The share of rows that pass a condition. Values are taken to be spread evenly, and columns to be independent.

use std::collections::HashMap;

use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::size::{Spread, as_number};

const OF_EQUALITY: f64 = 0.1;
const OF_ANYTHING: f64 = 0.2;
const OF_TWO_COLUMNS: f64 = 0.5;
const LEAST: f64 = 0.001;

pub(super) fn selectivity(condition: &Expr, spread: &dyn Fn(&Expr) -> Spread) -> f64 {
    // Two bounds on one column are one range, and not independent.
    let (mut ranges, mut share) = (HashMap::<String, (f64, f64)>::new(), 1.0);
    for part in split_conjunction(condition) {
        match range(part, spread) {
            Some((column, from, to)) => {
                let range = ranges.entry(column).or_insert((0.0, 1.0));
                *range = (range.0.max(from), range.1.min(to));
            }
            None => share *= of_one(part, spread),
        }
    }
    ranges.values().map(|(from, to)| (to - from).max(LEAST)).product::<f64>() * share
}

/// The column that a comparison bounds, and the part of its values that pass, from 0 to 1.
fn range(condition: &Expr, spread: &dyn Fn(&Expr) -> Spread) -> Option<(String, f64, f64)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition else { return None };
    let ((least, most), value) = (spread(left).bounds?, as_number(right.as_literal()?)?);
    let place = (most > least).then(|| ((value - least) / (most - least)).clamp(0.0, 1.0))?;
    match op {
        Operator::Lt | Operator::LtEq => Some((left.to_string(), 0.0, place)),
        Operator::Gt | Operator::GtEq => Some((left.to_string(), place, 1.0)),
        _ => None,
    }
}

fn of_one(condition: &Expr, spread: &dyn Fn(&Expr) -> Spread) -> f64 {
    let equal = |value: &Expr| spread(value).distinct.map_or(OF_EQUALITY, f64::recip);
    let unless = |is_negated: bool, share: f64| if is_negated { (1.0 - share).max(OF_EQUALITY) } else { share };
    match condition {
        Expr::Alias(named) => selectivity(&named.expr, spread),
        Expr::Not(inner) => unless(true, selectivity(inner, spread)),
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Or => 1.0 - (1.0 - selectivity(left, spread)) * (1.0 - selectivity(right, spread)),
            Operator::Eq | Operator::NotEq => unless(*op == Operator::NotEq, equal(left)),
            _ if right.as_literal().is_none() => OF_TWO_COLUMNS,
            _ => OF_ANYTHING,
        },
        Expr::InList(test) => unless(test.negated, (equal(&test.expr) * test.list.len() as f64).min(0.9)),
        Expr::Like(like) => unless(like.negated, OF_EQUALITY),
        Expr::IsNull(_) | Expr::IsNotNull(_) => unless(matches!(condition, Expr::IsNotNull(_)), OF_EQUALITY),
        _ => OF_ANYTHING,
    }
}
