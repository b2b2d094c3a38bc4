//! One value that stands for a whole row, so that rows of any types can be compared, nulls included.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use crate::project::quoted_list;

/// SQL for the fingerprint of these columns of `table`.
pub(crate) fn fingerprint(table: &str, columns: &[String]) -> String {
    if columns.is_empty() { "0".to_owned() } else { format!("sha256(\"#encode#\"({}))", quoted_list(table, columns)) }
}

pub(super) fn function() -> Arc<ScalarUDF> {
    Arc::new(ScalarUDF::new_from_impl(Encode))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Encode;

impl ScalarUDFImpl for Encode {
    fn name(&self) -> &str {
        "#encode#"
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Binary)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let columns =
            call.args.into_iter().map(|column| column.into_array(call.number_rows)).collect::<Result<Vec<_>>>()?;
        let converter =
            RowConverter::new(columns.iter().map(|column| SortField::new(column.data_type().clone())).collect())?;
        Ok(ColumnarValue::Array(Arc::new(converter.convert_columns(&columns)?.try_into_binary()?)))
    }
}
