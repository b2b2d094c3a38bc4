//! A script's UDF, as a function of a plan.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::compute::{cast, concat_batches};
use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature, Volatility,
};
use serde_json::json;
use tokio::runtime::{Handle, RuntimeFlavor};

use super::process::Process;
use crate::error::{Error, Result};
use crate::planner::spark::{UdfMaker, type_json};
use crate::storage::ipc;

pub(super) fn maker(process: Arc<Process>) -> UdfMaker {
    // The prefix keeps lineage and the optimiser from taking it for a function of theirs.
    Box::new(move |number, name, returns| {
        ScalarUDF::new_from_impl(Udf { process: Arc::clone(&process), number, name: format!("python:{name}"), returns })
    })
}

struct Udf {
    process: Arc<Process>,
    number: i64,
    name: String,
    returns: DataType,
}

impl Udf {
    fn call(&self, ScalarFunctionArgs { args, number_rows, .. }: ScalarFunctionArgs) -> Result<ArrayRef> {
        let columns = args
            .iter()
            .enumerate()
            .map(|(position, argument)| Ok((position.to_string(), argument.to_array(number_rows)?)));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let body = if columns.is_empty() { Vec::new() } else { ipc::encode(&RecordBatch::try_from_iter(columns)?)? };
        let (reply, body) = self
            .process
            .call(&json!({"udf": self.number, "rows": number_rows, "type": type_json(&self.returns)}), &body)?;
        if let Some(error) = reply["error"].as_str() {
            return Err(Error::data(error));
        }
        let reader = StreamReader::try_new(body.as_slice(), None)?;
        let result = concat_batches(&reader.schema(), &reader.collect::<Result<Vec<_>, _>>()?)?;
        Ok(cast(result.columns().first().ok_or_else(|| Error::internal("a UDF gave no column"))?, &self.returns)?)
    }
}

impl ScalarUDFImpl for Udf {
    fn name(&self) -> &str {
        &self.name
    }

    /// Volatile, so that it is not called while a plan is optimised.
    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| {
            Signature::one_of(vec![TypeSignature::Nullary, TypeSignature::VariadicAny], Volatility::Volatile)
        });
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        if arguments.number_rows == 0 {
            return Ok(datafusion::arrow::array::new_empty_array(&self.returns).into());
        }
        // Otherwise a UDF that hangs would hold up the time limit and Ctrl-C.
        let has_workers =
            Handle::try_current().is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::MultiThread);
        Ok(if has_workers { tokio::task::block_in_place(|| self.call(arguments)) } else { self.call(arguments) }?
            .into())
    }
}

impl PartialEq for Udf {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl Eq for Udf {}

impl Hash for Udf {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.number.hash(state);
    }
}

impl std::fmt::Debug for Udf {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}
