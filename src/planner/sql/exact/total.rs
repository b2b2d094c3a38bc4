//! `sum` and `avg` of integers and decimals. DataFusion's wrap on overflow, and its average is cut, not rounded.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Decimal128Array, Int64Array, ListArray};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Field, FieldRef, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};

use super::functions::rounded_quotient;
use crate::error::Error;
use crate::operator::cast_strictly;
use crate::text::decimal::{MAX_PRECISION, fits};

/// Holds the bits of a running total, whatever its scale.
const TOTAL: DataType = DataType::Decimal128(MAX_PRECISION, 0);

/// The checked twin of an aggregate function, or the function itself.
pub(crate) fn replacement(function: &Arc<AggregateUDF>, argument: Option<DataType>) -> Arc<AggregateUDF> {
    match (function.name(), argument) {
        ("sum" | "avg", Some(DataType::Int64 | DataType::UInt64 | DataType::Decimal128(..)))
            if !function.inner().is::<Total>() =>
        {
            Arc::new(AggregateUDF::new_from_impl(Total(Arc::clone(function))))
        }
        _ => Arc::clone(function),
    }
}

/// It keeps the name, the arguments and the result type of DataFusion's function.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Total(pub Arc<AggregateUDF>);

impl Total {
    fn totals(&self, call: &AccumulatorArgs<'_>) -> Totals {
        let scale = |data_type: &DataType| if let DataType::Decimal128(_, scale) = data_type { *scale } else { 0 };
        let average_shift = (self.0.name() == "avg")
            .then(|| (scale(call.return_type()) - scale(call.expr_fields[0].data_type())) as u32);
        Totals { groups: Vec::new(), result: call.return_type().clone(), average_shift }
    }
}

impl AggregateUDFImpl for Total {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.0.coerce_types(given)
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.0.return_type(arguments)
    }

    fn state_fields(&self, call: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let types = if call.is_distinct { vec![DataType::new_list(TOTAL, true)] } else { vec![TOTAL, DataType::Int64] };
        Ok(types
            .into_iter()
            .enumerate()
            .map(|(index, part)| Arc::new(Field::new(format!("{}[{index}]", call.name), part, true)))
            .collect())
    }

    fn accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let totals = Totals { groups: vec![(0, 0)], ..self.totals(&call) };
        Ok(Box::new(OneTotal { totals, distinct: call.is_distinct.then(HashMap::new) }))
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs<'_>) -> bool {
        !call.is_distinct
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.totals(&call)))
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> datafusion::logical_expr::utils::AggregateOrderSensitivity {
        datafusion::logical_expr::utils::AggregateOrderSensitivity::Insensitive
    }
}

#[derive(Debug, Clone)]
struct Totals {
    /// The sum and the count of each group.
    groups: Vec<(i128, i64)>,
    result: DataType,
    /// For an average, how many more fraction digits it has than the values.
    average_shift: Option<u32>,
}

fn overflow(result: &DataType) -> Error {
    Error::data(format!("Arithmetic overflow: a sum does not fit {}", crate::planner::sql::type_name(result)))
}

fn unscaled(values: &ArrayRef) -> Result<Decimal128Array> {
    let values = if values.data_type().is_integer() { cast_strictly(values, &TOTAL)? } else { Arc::clone(values) };
    Ok(values.as_primitive::<Decimal128Type>().clone().with_data_type(TOTAL))
}

impl Totals {
    fn add(&mut self, items: impl Iterator<Item = (usize, i128, i64)>) -> Result<()> {
        let mut overflowed = false;
        items.for_each(|(group, value, count)| {
            let (total, rows) = &mut self.groups[group];
            let (sum, wrapped) = total.overflowing_add(value);
            (*total, *rows, overflowed) = (sum, *rows + count, overflowed | wrapped);
        });
        if overflowed { Err(overflow(&self.result).into()) } else { Ok(()) }
    }

    fn finish(&self, groups: &[(i128, i64)]) -> Result<ArrayRef> {
        let precision = if let DataType::Decimal128(precision, _) = self.result { precision } else { MAX_PRECISION };
        let value = |&(total, count): &(i128, i64)| {
            let value = || self.average_shift.map_or(Some(total), |shift| rounded_quotient(total, shift, count.into()));
            (count > 0)
                .then(|| value().filter(|&value| fits(value, precision)).ok_or_else(|| overflow(&self.result)))
                .transpose()
        };
        let values: Decimal128Array = groups.iter().map(value).collect::<Result<_, Error>>()?;
        match self.result {
            DataType::Decimal128(..) => Ok(Arc::new(values.with_data_type(self.result.clone()))),
            _ => Ok(cast_strictly(&values.with_data_type(TOTAL), &self.result).map_err(|_| overflow(&self.result))?),
        }
    }

    fn parts(groups: &[(i128, i64)]) -> Vec<ArrayRef> {
        let totals = Decimal128Array::from_iter_values(groups.iter().map(|group| group.0)).with_data_type(TOTAL);
        vec![Arc::new(totals), Arc::new(Int64Array::from_iter_values(groups.iter().map(|group| group.1)))]
    }
}

/// Which rows count: those that pass the filter and are not null.
fn counted<'v>(values: &'v Decimal128Array, filter: Option<&'v BooleanArray>) -> impl Fn(usize) -> bool + 'v {
    move |row| values.is_valid(row) && filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.groups.resize(count, (0, 0));
        let values = unscaled(&values[0])?;
        let (items, counts) =
            (groups.iter().zip(values.values()).map(|(&group, &value)| (group, value, 1)), counted(&values, filter));
        match values.null_count() == 0 && filter.is_none() {
            true => self.add(items),
            false => self.add(items.enumerate().filter(|(row, _)| counts(*row)).map(|(_, item)| item)),
        }
    }

    fn merge_batch(&mut self, parts: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.groups.resize(count, (0, 0));
        let parts = parts[0]
            .as_primitive::<Decimal128Type>()
            .values()
            .iter()
            .zip(parts[1].as_primitive::<Int64Type>().values());
        self.add(groups.iter().zip(parts).map(|(&group, (&total, &count))| (group, total, count)))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let values = unscaled(&values[0])?;
        let counts = counted(&values, filter);
        Ok(Self::parts(
            &(0..values.len()).map(|row| if counts(row) { (values.value(row), 1) } else { (0, 0) }).collect::<Vec<_>>(),
        ))
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let groups = emit.take_needed(&mut self.groups);
        self.finish(&groups)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(Self::parts(&emit.take_needed(&mut self.groups)))
    }

    fn size(&self) -> usize {
        self.groups.capacity() * size_of::<(i128, i64)>()
    }
}

#[derive(Debug)]
struct OneTotal {
    totals: Totals,
    /// With `DISTINCT`, how often each value has come.
    distinct: Option<HashMap<i128, i64>>,
}

impl OneTotal {
    /// `sign` is 1 for values that enter and -1 for those that leave a window.
    fn apply(&mut self, values: &ArrayRef, sign: i64) -> Result<()> {
        let distinct = &mut self.distinct;
        let changes_total = |value: &i128| {
            distinct.as_mut().is_none_or(|seen| {
                let count = seen.entry(*value).or_default();
                *count += sign;
                *count == sign.max(0)
            })
        };
        self.totals.add(
            unscaled(values)?.iter().flatten().filter(changes_total).map(|value| (0, value * i128::from(sign), sign)),
        )
    }
}

impl Accumulator for OneTotal {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.apply(&values[0], 1)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.apply(&values[0], -1)
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn merge_batch(&mut self, parts: &[ArrayRef]) -> Result<()> {
        match self.distinct {
            Some(_) => parts[0].as_list::<i32>().iter().flatten().try_for_each(|values| self.apply(&values, 1)),
            None => self.totals.merge_batch(parts, &vec![0; parts[0].len()], 1),
        }
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let parts = match &self.distinct {
            Some(seen) => {
                let values = Decimal128Array::from_iter_values(seen.keys().copied()).with_data_type(TOTAL);
                let list: ListArray =
                    datafusion::common::utils::SingleRowListArrayBuilder::new(Arc::new(values)).build_list_array();
                vec![Arc::new(list) as ArrayRef]
            }
            None => Totals::parts(&self.totals.groups),
        };
        parts.iter().map(|part| ScalarValue::try_from_array(part, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.totals.finish(&self.totals.groups)?, 0)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.distinct.as_ref().map_or(0, |seen| seen.capacity() * size_of::<(i128, i64)>())
    }
}
