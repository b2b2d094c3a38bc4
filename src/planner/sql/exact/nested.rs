//! The order of lists and structs in aggregates. DataFusion compares those as scalars, which passes over a null field, and
//! fails or panics on a second level. Here they are compared as Arrow sorts them, by the bytes of its row format.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, ArrayRef, BinaryArray};
use datafusion::arrow::compute::{SortOptions, cast};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::functions_aggregate::min_max::{
    MaxAccumulator, MinAccumulator, SlidingMaxAccumulator, SlidingMinAccumulator,
};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, ReversedUDAF, Signature, SortExpr, Volatility};

use super::Exact;

pub(super) fn is_list_or_struct(of: &DataType) -> bool {
    matches!(of, DataType::List(_) | DataType::LargeList(_) | DataType::FixedSizeList(..) | DataType::Struct(_))
}

/// The same order, in a form that an aggregate can follow. `of` is the type of the key.
pub(crate) fn for_aggregate(mut key: SortExpr, of: &DataType) -> SortExpr {
    if is_list_or_struct(of) {
        key.expr = Exact::SortKey { nulls_are_least: key.asc == key.nulls_first }.call(vec![key.expr]);
    }
    key
}

fn converter(of: &DataType, nulls_are_least: bool) -> Result<RowConverter> {
    let options = SortOptions { descending: false, nulls_first: nulls_are_least };
    Ok(RowConverter::new(vec![SortField::new_with_options(of.clone(), options)])?)
}

/// A null stays null.
pub(super) fn sort_keys(values: &ArrayRef, nulls_are_least: bool) -> Result<ArrayRef> {
    let rows = converter(values.data_type(), nulls_are_least)?.convert_columns(&[Arc::clone(values)])?;
    let (offsets, bytes, _) = rows.try_into_binary()?.into_parts();
    Ok(Arc::new(BinaryArray::try_new(offsets, bytes, values.nulls().cloned())?))
}

/// `min` and `max` of lists and structs. A null inside one is above all values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    #[cfg(feature = "cluster")]
    pub fn named(name: &str) -> Option<Self> {
        [Self::Least, Self::Greatest].into_iter().find(|own| own.name() == name)
    }
}

impl AggregateUDFImpl for Extreme {
    /// Not DataFusion's names, by which its optimiser would compare the values itself.
    fn name(&self) -> &str {
        match self {
            Self::Least => "nested_min",
            Self::Greatest => "nested_max",
        }
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[key]", call.name), DataType::Binary, true))])
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let keys: Box<dyn Accumulator> = match self {
            Self::Least => Box::new(MinAccumulator::try_new(&DataType::Binary)?),
            Self::Greatest => Box::new(MaxAccumulator::try_new(&DataType::Binary)?),
        };
        Ok(Box::new(ByKeys { keys, of: call.return_type().clone() }))
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let keys: Box<dyn Accumulator> = match self {
            Self::Least => Box::new(SlidingMinAccumulator::try_new(&DataType::Binary)?),
            Self::Greatest => Box::new(SlidingMaxAccumulator::try_new(&DataType::Binary)?),
        };
        Ok(Box::new(ByKeys { keys, of: call.return_type().clone() }))
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

#[derive(Debug)]
struct ByKeys {
    keys: Box<dyn Accumulator>,
    of: DataType,
}

impl Accumulator for ByKeys {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.keys.update_batch(&[sort_keys(&values[0], false)?])
    }

    fn supports_retract_batch(&self) -> bool {
        self.keys.supports_retract_batch()
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.keys.retract_batch(&[sort_keys(&values[0], false)?])
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.keys.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.keys.merge_batch(states)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let ScalarValue::Binary(Some(key)) = self.keys.evaluate()? else { return ScalarValue::try_new_null(&self.of) };
        let converter = converter(&self.of, false)?;
        let values = converter.convert_rows([converter.parser().parse(&key)])?;
        // The row format gives a dictionary back as its values.
        ScalarValue::try_from_array(&cast(&values[0], &self.of)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.keys.size()
    }
}
