//! `+`, `-` and `*` of decimals whose values fit 64 bits, as nearly all do. Those cannot overflow 128, so they are spared
//! Arrow's check of each step, which takes most of its time.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Datum, Decimal128Array, RecordBatch};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Schema};
use datafusion::arrow::error::ArrowError;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::logical_expr::{ColumnarValue, Operator};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::BinaryExpr;
use datafusion::physical_expr_common::datum::apply;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::error::Result;
use crate::operator::Plan;
use crate::text::decimal::POWERS;

type Expr = Arc<dyn PhysicalExpr>;

/// Of projections, and of the arguments of aggregates. Filters keep their form, since scans skip row groups by it.
pub(super) fn with_small_decimals(plan: &Plan) -> Result<Option<Plan>> {
    let mut is_changed = false;
    let mut rewrite = |expr: &Expr, schema: &Schema| {
        let rewritten = Arc::clone(expr).transform_up(|expr| {
            Ok(SmallDecimals::of(&expr, schema).map_or(Transformed::no(expr), |own| Transformed::yes(Arc::new(own))))
        })?;
        is_changed |= rewritten.transformed;
        Ok::<_, DataFusionError>(rewritten.data)
    };
    if let Some(projection) = plan.downcast_ref::<ProjectionExec>() {
        let (input, mut values) = (projection.input(), projection.expr().to_vec());
        for value in &mut values {
            value.expr = rewrite(&value.expr, &input.schema())?;
        }
        let rebuilt = || ProjectionExec::try_new_with_schema_metadata(values, Arc::clone(input), &plan.schema());
        return Ok(is_changed.then(rebuilt).transpose()?.map(|projection| Arc::new(projection) as Plan));
    }
    let Some(aggregate) = plan.downcast_ref::<AggregateExec>() else { return Ok(None) };
    let mut calls = aggregate.aggr_expr().to_vec();
    // A call that is rebuilt forgets whether its order was reversed.
    for call in calls.iter_mut().filter(|call| call.order_bys().is_empty() && !call.is_reversed()) {
        let arguments = call.expressions().into_iter().map(|argument| rewrite(&argument, &aggregate.input_schema()));
        if let Some(rebuilt) = call.with_new_expressions(arguments.collect::<DataFusionResult<_>>()?, Vec::new()) {
            *call = Arc::new(rebuilt);
        }
    }
    Ok(is_changed.then(|| Arc::new(aggregate.with_new_aggr_exprs(calls)) as Plan))
}

/// It gives what the expression inside would, and shows as that.
#[derive(Debug, PartialEq, Eq, Hash)]
struct SmallDecimals(BinaryExpr);

impl SmallDecimals {
    fn of(expr: &Expr, schema: &Schema) -> Option<Self> {
        let binary = expr.downcast_ref::<BinaryExpr>()?;
        let is_decimal =
            |side: &Expr| side.is::<Self>() || matches!(side.data_type(schema), Ok(DataType::Decimal128(..)));
        let is_arithmetic = matches!(binary.op(), Operator::Plus | Operator::Minus | Operator::Multiply);
        (is_arithmetic && is_decimal(binary.right()) && is_decimal(binary.left())).then(|| Self(binary.clone()))
    }
}

impl fmt::Display for SmallDecimals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", self.0)
    }
}

impl PhysicalExpr for SmallDecimals {
    fn data_type(&self, schema: &Schema) -> DataFusionResult<DataType> {
        self.0.data_type(schema)
    }

    fn nullable(&self, schema: &Schema) -> DataFusionResult<bool> {
        self.0.nullable(schema)
    }

    fn evaluate(&self, batch: &RecordBatch) -> DataFusionResult<ColumnarValue> {
        let (left, right) = (self.0.left().evaluate(batch)?, self.0.right().evaluate(batch)?);
        apply(&left, &right, |left, right| calculate(left, *self.0.op(), right))
    }

    fn children(&self) -> Vec<&Expr> {
        self.0.children()
    }

    fn with_new_children(self: Arc<Self>, sides: Vec<Expr>) -> DataFusionResult<Expr> {
        Ok(Arc::new(Self(BinaryExpr::new(Arc::clone(&sides[0]), *self.0.op(), Arc::clone(&sides[1])))))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        self.0.fmt_sql(f)?;
        f.write_str(")")
    }
}

fn checked(left: &dyn Datum, operator: Operator, right: &dyn Datum) -> Result<ArrayRef, ArrowError> {
    match operator {
        Operator::Plus => numeric::add(left, right),
        Operator::Minus => numeric::sub(left, right),
        _ => numeric::mul(left, right),
    }
}

fn calculate(left: &dyn Datum, operator: Operator, right: &dyn Datum) -> Result<ArrayRef, ArrowError> {
    let quickly = || {
        let (ours, theirs) = (Operand::of(left)?, Operand::of(right)?);
        // Arrow has the say on the type of the result.
        let no_rows = checked(&ours.values.slice(0, 0), operator, &theirs.values.slice(0, 0)).ok()?;
        let scale = no_rows.as_primitive::<Decimal128Type>().scale();
        let factor = |side: &Operand<'_>| {
            i64::try_from(*POWERS.get(usize::try_from(scale.checked_sub(side.values.scale())?).ok()?)?).ok()
        };
        let product = |one: i64, other: i64| i128::from(one) * i128::from(other);
        let values = if operator == Operator::Multiply {
            ours.combine(&theirs, product)?
        } else {
            let (our_factor, their_factor) = (factor(&ours)?, factor(&theirs)?);
            let their_factor = if operator == Operator::Minus { -their_factor } else { their_factor };
            ours.combine(&theirs, |one, other| product(one, our_factor) + product(other, their_factor))?
        };
        let nulls = NullBuffer::union(ours.values.nulls(), theirs.values.nulls());
        Some(Arc::new(Decimal128Array::new(values.into(), nulls).with_data_type(no_rows.data_type().clone()))
            as ArrayRef)
    };
    quickly().map_or_else(|| checked(left, operator, right), Ok)
}

struct Operand<'v> {
    values: &'v Decimal128Array,
    /// Whether its one value stands for every row.
    is_scalar: bool,
}

impl<'v> Operand<'v> {
    fn of(side: &'v dyn Datum) -> Option<Self> {
        let (values, is_scalar) = side.get();
        let values = values.as_primitive_opt().filter(|values| !is_scalar || values.nulls().is_none())?;
        Some(Self { values, is_scalar })
    }

    /// `None` if a value does not fit 64 bits.
    fn combine(&self, other: &Self, operation: impl Fn(i64, i64) -> i128) -> Option<Vec<i128>> {
        let mut all_fit = true;
        let mut one = |ours: i128, theirs: i128| {
            all_fit &= (i128::from(ours as i64) == ours) & (i128::from(theirs as i64) == theirs);
            operation(ours as i64, theirs as i64)
        };
        let (ours, theirs) = (self.values.values(), other.values.values());
        let values = match (self.is_scalar, other.is_scalar) {
            (true, _) => theirs.iter().map(|&value| one(ours[0], value)).collect(),
            (_, true) => ours.iter().map(|&value| one(value, theirs[0])).collect(),
            _ => ours.iter().zip(theirs).map(|(&left, &right)| one(left, right)).collect(),
        };
        all_fit.then_some(values)
    }
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::Scalar;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VALUES: [i128; 8] = [0, 1, -7, 12_345, i64::MAX as i128, i64::MIN as i128, 1 << 63, -(10_i128.pow(37))];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn gives_what_arrow_gives(
            rows in prop::collection::vec(prop::array::uniform2(prop::option::weighted(0.9, 0_usize..8)), 1..3),
            scales in prop::array::uniform2(prop::sample::select(vec![-2_i8, 0, 2, 18, 19, 30])),
            scalars in any::<[bool; 2]>(),
            operator in prop::sample::select(vec![Operator::Plus, Operator::Minus, Operator::Multiply]),
        ) {
            let [left, right] = [0, 1].map(|side| -> Box<dyn Datum> {
                let values: Decimal128Array = rows.iter().map(|row| row[side].map(|pick| VALUES[pick])).collect();
                let values = values.with_precision_and_scale(38, scales[side]).unwrap();
                if scalars[side] { Box::new(Scalar::new(values.slice(0, 1))) } else { Box::new(values) }
            });
            let (found, expected) = (calculate(&*left, operator, &*right), checked(&*left, operator, &*right));
            prop_assert_eq!(found.map_err(|cause| cause.to_string()), expected.map_err(|cause| cause.to_string()));
        }
    }
}
