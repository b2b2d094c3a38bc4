//! The cast of a value to the column that takes it.

use std::sync::LazyLock;

use datafusion::arrow::compute::can_cast_types;
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::error::Error;
use crate::planner::sql::type_name;

/// Like `CAST`, but its errors name the column.
pub(crate) fn fit(value: Expr, column: &Field) -> Expr {
    ScalarUDF::new_from_impl(Fit(column.clone())).call(vec![value])
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fit(pub Field);

impl Fit {
    fn describe(&self) -> String {
        format!("the column `{}` of type {}", self.0.name(), type_name(self.0.data_type()))
    }
}

impl ScalarUDFImpl for Fit {
    fn name(&self) -> &str {
        "fit"
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        let (from, to) = (&arguments[0], self.0.data_type());
        // Arrow would take a number for days or microseconds since 1970, and a value for a list of one.
        let is_reinterpreted = (from.is_numeric() && to.is_temporal()) || (from.is_temporal() && to.is_numeric());
        if is_reinterpreted || (to.is_nested() && !from.is_nested() && !from.is_null()) || !can_cast_types(from, to) {
            return Err(
                Error::invalid(format!("{} cannot take a value of type {}", self.describe(), type_name(from))).into()
            );
        }
        Ok(to.clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        call.args[0].cast_to(self.0.data_type(), None).map_err(|cause| {
            Error::data(format!("a value does not fit {}: {}", self.describe(), Error::from(cause).message())).into()
        })
    }
}
