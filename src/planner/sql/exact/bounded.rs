//! Functions that make a value of any size from a number. The memory pool does not count values, so one call could
//! take a server from all its users.

use std::sync::LazyLock;

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::functions::expr_fn::{abs, octet_length};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, lit, try_cast,
};

use crate::error::{Error, ErrorKind};

const MAX_BATCH_BYTES: f64 = (1 << 30) as f64;
const ITEM_BYTES: f64 = 16.0;

/// Puts the check on the call's first argument.
pub(super) fn bound(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::ScalarFunction(mut call) = expr else { return Ok(Transformed::no(expr)) };
    let number = |value: &Expr| try_cast(value.clone(), DataType::Float64);
    let is = |value: &Expr, test: fn(&DataType) -> bool| value.get_type(schema).is_ok_and(|found| test(&found));
    let width =
        |item: &Expr| if is(item, DataType::is_string) { number(&octet_length(item.clone())) } else { lit(ITEM_BYTES) };
    let bytes = match (call.name(), &call.args[..]) {
        ("repeat" | "array_repeat", [item, count]) => width(item) * number(count),
        ("lpad" | "rpad", [_, length, ..]) => number(length),
        ("array_resize", [_, length, ..]) => number(length) * lit(ITEM_BYTES),
        ("range" | "generate_series", ends @ [first, ..]) if is(first, DataType::is_integer) => {
            let [start, end, step] = [0, 1, 2].map(|position| ends.get(position).map(number));
            let length = (start.unwrap_or(lit(0.0)) - end.unwrap_or(lit(0.0))) / step.unwrap_or(lit(1.0));
            abs(length) * lit(ITEM_BYTES / 2.0)
        }
        _ => return Ok(Transformed::no(Expr::ScalarFunction(call))),
    };
    let checked = vec![std::mem::take(&mut call.args[0]), bytes];
    call.args[0] = ScalarUDF::new_from_impl(Bounded(call.name().to_owned())).call(checked);
    Ok(Transformed::yes(Expr::ScalarFunction(call)))
}

/// Gives its first argument, if the second, summed over the batch, is within the limit.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Bounded(String);

impl ScalarUDFImpl for Bounded {
    fn name(&self) -> &str {
        "bounded"
    }

    fn signature(&self) -> &Signature {
        // Volatile, or a large constant would be made while planning and then copied for each row.
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::any(2, Volatility::Volatile));
        &SIGNATURE
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        Ok(arguments.arg_fields[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let sizes: ArrayRef = cast(&call.args[1].to_array(call.number_rows)?, &DataType::Float64)?;
        let total: f64 =
            sizes.as_primitive::<Float64Type>().iter().flatten().filter(|size| size.is_finite() && *size > 0.0).sum();
        if total > MAX_BATCH_BYTES {
            let message =
                format!("`{}` would make more than 1 GiB for {} row(s), the limit on a server", self.0, sizes.len());
            return Err(Error::new(ErrorKind::Resources, message).into());
        }
        Ok(call.args.swap_remove(0))
    }
}
