//! `percentile_cont`, without DataFusion's accumulator for many groups, which panics when most groups have one row.

use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};

/// Any other function stays as it is.
pub(in crate::planner::sql) fn with_safe_percentile(function: Arc<AggregateUDF>) -> Arc<AggregateUDF> {
    if function.name() == "percentile_cont" { Arc::new(Percentile(function).into()) } else { function }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Percentile(Arc<AggregateUDF>);

impl AggregateUDFImpl for Percentile {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn aliases(&self) -> &[String] {
        self.0.aliases()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        self.0.state_fields(call)
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(MergingAll(self.0.accumulator(call)?)))
    }

    fn supports_within_group_clause(&self) -> bool {
        true
    }
}

/// DataFusion's accumulator for one group merges only the first of the states that it is given.
#[derive(Debug)]
struct MergingAll(Box<dyn Accumulator>);

impl Accumulator for MergingAll {
    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        (0..states[0].len()).try_for_each(|row| self.0.merge_batch(&[states[0].slice(row, 1)]))
    }

    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(values)
    }

    fn supports_retract_batch(&self) -> bool {
        self.0.supports_retract_batch()
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.0.retract_batch(values)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        self.0.evaluate()
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
