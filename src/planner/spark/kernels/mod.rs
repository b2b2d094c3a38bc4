//! What runs where neither DataFusion nor `datafusion-spark` gives Spark's answer.

mod cast;
mod cell;
pub(super) mod date_patterns;
pub(super) mod dates;
pub(super) mod json;
pub(super) mod numbers;
pub(super) mod patterns;
mod sliding;

use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature, Volatility,
};

pub(super) use self::cast::{cast, converted, text, text_of, try_cast, unhex};
pub(super) use self::cell::{Cell, Row, check_length};
pub(super) use self::sliding::recomputed;
use crate::error::Result;

/// The arguments of a function for one batch, all of one length.
pub(super) struct Call<'c> {
    pub columns: &'c [ArrayRef],
    pub returns: &'c DataType,
}

pub(super) type Body = fn(&Call<'_>) -> Result<ArrayRef>;
pub(super) type RowBody = fn(&Row<'_>) -> Result<Cell>;

#[derive(Debug, Clone, Copy)]
pub(super) enum Work {
    Columns(Body),
    /// A null argument gives null.
    Rows(RowBody),
    /// Is called with nulls too.
    Nulls(RowBody),
}

impl Call<'_> {
    pub fn rows(&self, body: impl Fn(&Row<'_>) -> Result<Cell>) -> Result<ArrayRef> {
        self.nulls(|row| if row.cells.contains(&Cell::Null) { Ok(Cell::Null) } else { body(row) })
    }

    pub fn nulls(&self, body: impl Fn(&Row<'_>) -> Result<Cell>) -> Result<ArrayRef> {
        let count = self.columns.first().map_or(1, |column| column.len());
        let (mut row, mut results, mut size) = (Row { cells: Vec::new(), call: self }, Vec::with_capacity(count), 0);
        for position in 0..count {
            row.cells.clear();
            for column in self.columns {
                row.cells.push(Cell::read(column, position)?);
            }
            let result = body(&row)?;
            size += result.size();
            cell::check_batch(size)?;
            results.push(result);
        }
        cell::build(results, self.returns)
    }
}

/// The optimiser takes two kernels of one name and one type for the same function.
#[derive(Debug)]
pub(super) struct Kernel {
    pub name: &'static str,
    pub work: Work,
    pub returns: DataType,
}

impl Kernel {
    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        (self.name, &self.returns) == (other.name, &other.returns)
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name, &self.returns).hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> = LazyLock::new(|| {
            Signature::one_of(vec![TypeSignature::Nullary, TypeSignature::VariadicAny], Volatility::Immutable)
        });
        &ANY
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.returns.clone())
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let is_constant = arguments.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let call = Call { columns: &ColumnarValue::values_to_arrays(&arguments.args)?, returns: &self.returns };
        let result = match self.work {
            Work::Columns(body) => body(&call),
            Work::Rows(body) => call.rows(body),
            Work::Nulls(body) => call.nulls(body),
        }?;
        Ok(if is_constant { ScalarValue::try_from_array(&result, 0)?.into() } else { result.into() })
    }
}

/// What `make` gives for the key. It is kept for the next rows, which nearly always have the same pattern.
macro_rules! remembered {
    ($of:ty, $key:expr, $make:expr) => {{
        thread_local!(static KNOWN: std::cell::RefCell<std::collections::HashMap<String, std::rc::Rc<$of>>> = Default::default());
        KNOWN.with_borrow_mut(|known| -> Result<std::rc::Rc<$of>> {
            if let Some(found) = known.get($key) {
                return Ok(found.clone());
            }
            if known.len() > 64 {
                known.clear();
            }
            Ok(known.entry($key.to_owned()).or_insert(std::rc::Rc::new($make)).clone())
        })
    }};
}
use remembered;
