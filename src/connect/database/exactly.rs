//! Casts that keep a value or fail. A server would round, wrap or clamp it in silence.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch};
use datafusion::arrow::compute::kernels::cmp::distinct;
use datafusion::arrow::datatypes::{DataType, Field, Float32Type, Float64Type, SchemaRef, TimeUnit};
use datafusion::arrow::util::display::array_value_to_string;

use super::unfit;
use crate::error::{Error, Result};
use crate::operator::{batch_of, cast_strictly};

/// The columns match by position.
pub(crate) fn conformed(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let column = |(values, field): (&ArrayRef, &Arc<Field>)| {
        exactly(values, field.data_type()).map_err(|cause| unfit(field.name(), cause.message()))
    };
    batch_of(schema, batch.columns().iter().zip(schema.fields()).map(column).collect::<Result<_>>()?, batch.num_rows())
}

fn exactly(values: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    use DataType::{Decimal128, Decimal256, Dictionary, FixedSizeList, LargeList, List, Time64, Timestamp};
    let from = values.data_type();
    match (from, to) {
        _ if from == to => return Ok(Arc::clone(values)),
        (Dictionary(_, inner), _) => return exactly(&cast_strictly(values, inner)?, to),
        (List(inner) | LargeList(inner) | FixedSizeList(inner, _), List(item)) => {
            let lists = cast_strictly(values, &List(Arc::clone(inner)))?;
            let (_, offsets, items, nulls) = lists.as_list::<i32>().clone().into_parts();
            return Ok(Arc::new(ListArray::try_new(
                Arc::clone(item),
                offsets,
                exactly(&items, item.data_type())?,
                nulls,
            )?));
        }
        // Reading text as a decimal rounds.
        (text, Decimal128(..)) if text.is_string() => return exactly(&cast_strictly(values, &Decimal256(76, 38))?, to),
        _ if (from.is_numeric() && to.is_temporal())
            || (from.is_temporal() && to.is_numeric())
            || (to.is_nested() && !from.is_null()) =>
        {
            return Err(Error::data(format!("it takes {to}, not {from}")));
        }
        _ => {}
    }
    let cast = cast_strictly(values, to)?;
    if let (Some(wide), Some(narrow)) =
        (values.as_primitive_opt::<Float64Type>(), cast.as_primitive_opt::<Float32Type>())
        && let Some((Some(value), _)) = wide
            .iter()
            .zip(narrow)
            .find(|(wide, narrow)| wide.is_some_and(f64::is_finite) && narrow.is_some_and(f32::is_infinite))
    {
        return Err(Error::data(format!("{value:e} would become infinity")));
    }
    let drops_nanoseconds = matches!(
        (from, to),
        (Timestamp(TimeUnit::Nanosecond, _), Timestamp(TimeUnit::Microsecond, _)) | (Time64(_), Time64(_))
    );
    let may_lose =
        (from.is_numeric() && !to.is_floating() && !to.is_string()) || (from.is_temporal() && to.is_temporal());
    if may_lose
        && !drops_nanoseconds
        && let Some(row) = distinct(&cast_strictly(&cast, from)?, values)?.values().set_indices().next()
    {
        let [before, after] = [values, &cast].map(|side| array_value_to_string(side, row).unwrap_or_default());
        return Err(Error::data(format!("{before} would become {after}")));
    }
    Ok(cast)
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{Float64Array, Int64Array, StringArray};

    use super::*;

    #[test]
    fn a_cast_keeps_the_value_or_fails() {
        let cents = DataType::Decimal128(5, 2);
        let (half, large): (ArrayRef, ArrayRef) =
            (Arc::new(Float64Array::from(vec![1.5])), Arc::new(Int64Array::from(vec![70_000])));
        assert_eq!(array_value_to_string(&exactly(&half, &cents).unwrap(), 0).unwrap(), "1.50");
        assert_eq!(exactly(&half, &DataType::Int32).unwrap_err().message(), "1.5 would become 1");
        assert!(exactly(&large, &DataType::Int16).is_err());
        assert!(exactly(&large, &DataType::Date32).is_err());
        assert!(exactly(&(Arc::new(StringArray::from(vec!["1.005"])) as ArrayRef), &cents).is_err());
    }
}
