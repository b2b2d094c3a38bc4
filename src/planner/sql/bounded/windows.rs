//! `array_agg` and `string_agg` over a window give each row all the values of its frame: the square of their size.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr::WindowFunctionDefinition;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Expr, LogicalPlan, Signature};

use super::{MAX_BATCH_BYTES, excess};

pub(crate) fn with_bounded_windows(plan: LogicalPlan) -> Result<LogicalPlan> {
    let bound = |mut expr: Expr| {
        if let Expr::WindowFunction(call) = &mut expr
            && let WindowFunctionDefinition::AggregateUDF(function) = &mut call.fun
            && ["array_agg", "string_agg"].contains(&function.name())
        {
            *function = Arc::new(Collecting(Arc::clone(function)).into());
            return Ok(Transformed::yes(expr));
        }
        Ok(Transformed::no(expr))
    };
    let in_node = |node: LogicalPlan| match node {
        LogicalPlan::Window(_) => node.map_expressions(|expr| expr.transform_up(bound)),
        other => Ok(Transformed::no(other)),
    };
    plan.transform_up_with_subqueries(in_node).data()
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Collecting(Arc<AggregateUDF>);

impl Collecting {
    fn watch(&self, inner: Box<dyn Accumulator>) -> Box<dyn Accumulator> {
        Box::new(Frame { inner, function: self.name().to_owned(), rows: 0 })
    }
}

impl AggregateUDFImpl for Collecting {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        self.0.state_fields(arguments)
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(self.watch(self.0.accumulator(arguments)?))
    }

    fn create_sliding_accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(self.watch(self.0.create_sliding_accumulator(arguments)?))
    }
}

#[derive(Debug)]
struct Frame {
    inner: Box<dyn Accumulator>,
    function: String,
    rows: usize,
}

impl Accumulator for Frame {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.rows += values[0].len();
        self.inner.update_batch(values)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.rows = self.rows.saturating_sub(values[0].len());
        self.inner.retract_batch(values)
    }

    fn supports_retract_batch(&self) -> bool {
        self.inner.supports_retract_batch()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let value = self.inner.evaluate()?;
        let bytes = match &value {
            ScalarValue::List(list) => match list.values().as_string_view_opt() {
                Some(texts) => texts.len() * 16,
                None => list.values().to_data().get_slice_memory_size()?,
            },
            text => text.try_as_str().flatten().map_or(0, str::len),
        };
        if bytes as f64 * self.rows as f64 > MAX_BATCH_BYTES {
            return Err(excess(&self.function, "more than 1 GiB for the rows of one window"));
        }
        Ok(value)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.inner.merge_batch(states)
    }
}
