//! Functions that make a value of any size from a number. The memory pool does not count values, so one call could
//! take a server from all its users.

mod windows;

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::length::length;
use datafusion::arrow::datatypes::{
    DataType, FieldRef, Float64Type, IntervalMonthDayNano, IntervalMonthDayNanoType, IntervalUnit, TimeUnit,
};
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

pub(super) use self::windows::with_bounded_windows;
use crate::error::{Error, ErrorKind};

const MAX_VALUE_BYTES: f64 = (64 << 20) as f64;
const MAX_BATCH_BYTES: f64 = (1 << 30) as f64;
const ITEM_BYTES: f64 = 8.0;

/// The same function, but it refuses to make too much.
pub(super) fn bounded(function: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    match function.name() {
        "repeat" | "array_repeat" | "lpad" | "rpad" | "array_resize" | "range" | "generate_series" => {
            Arc::new(Bounded(function).into())
        }
        _ => function,
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Bounded(Arc<ScalarUDF>);

impl Bounded {
    /// About how many bytes the call makes for each row.
    fn sizes(&self, arguments: &[ArrayRef]) -> Result<Vec<f64>> {
        let numbers: Vec<Vec<f64>> = arguments.iter().map(magnitudes).collect::<Result<_>>()?;
        let size = |row: usize| {
            let [first, second, third] = [0, 1, 2].map(|position| numbers.get(position).map(|column| column[row]));
            let (first, second) = (first.unwrap_or(0.0), second.unwrap_or(0.0));
            match self.name() {
                "repeat" | "array_repeat" if arguments[0].data_type().is_string() => first * second,
                "array_repeat" | "array_resize" => ITEM_BYTES * second,
                "range" | "generate_series" if arguments.len() == 1 => ITEM_BYTES * first,
                "range" | "generate_series" => ITEM_BYTES * (second - first) / third.unwrap_or(1.0),
                _ => second,
            }
        };
        // A step of zero is the function's own to refuse.
        Ok((0..numbers.first().map_or(0, Vec::len)).map(size).filter(|size| size.is_finite() && *size > 0.0).collect())
    }
}

/// The bytes of a text, the microseconds of a time or an interval, and a number itself. Null is NaN.
fn magnitudes(values: &ArrayRef) -> Result<Vec<f64>> {
    const DAY: f64 = 86_400e6;
    let numbers = match values.data_type() {
        text if text.is_string() => length(values)?,
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let micros = |step: IntervalMonthDayNano| {
                (f64::from(step.months) * 30.0 + f64::from(step.days)) * DAY + step.nanoseconds as f64 / 1e3
            };
            Arc::new(values.as_primitive::<IntervalMonthDayNanoType>().unary::<_, Float64Type>(micros))
        }
        DataType::Date32 | DataType::Timestamp(..) => {
            cast(&cast(values, &DataType::Timestamp(TimeUnit::Microsecond, None))?, &DataType::Int64)?
        }
        number if number.is_numeric() => Arc::clone(values),
        _ => return Ok(vec![f64::NAN; values.len()]),
    };
    Ok(cast(&numbers, &DataType::Float64)?
        .as_primitive::<Float64Type>()
        .iter()
        .map(|number| number.unwrap_or(f64::NAN))
        .collect())
}

impl ScalarUDFImpl for Bounded {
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

    fn return_field_from_args(&self, arguments: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        self.0.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let sizes = self.sizes(&ColumnarValue::values_to_arrays(&call.args)?)?;
        if sizes.iter().any(|&size| size > MAX_VALUE_BYTES) {
            return Err(excess(self.name(), "a value of more than 64 MiB"));
        }
        if sizes.iter().sum::<f64>() > MAX_BATCH_BYTES {
            return Err(excess(self.name(), "more than 1 GiB for one batch of rows"));
        }
        self.0.invoke_with_args(call)
    }
}

fn excess(function: &str, amount: &str) -> DataFusionError {
    Error::new(ErrorKind::Resources, format!("`{function}` would make {amount}, the limit on a server")).into()
}
