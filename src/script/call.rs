//! The DataFusion function behind every script operation that is not one of DataFusion's own.

use std::sync::LazyLock;

use datafusion::arrow::array::{Array, ArrayRef, new_empty_array};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use serde::{Deserialize, Serialize};

use super::library::{Arguments, Effect, Function, Patterns};
use super::syntax::{Arithmetic, Comparison, Style, Syntax};
use super::types::Type;
use super::value::{self, Value};
use super::{kernels, summaries};
use crate::error::{Error, Span};
use crate::text::{Locale, Sensitivity};

/// The return code that sends a row to every port.
pub(super) const ALL: i32 = i32::MAX;
pub(super) const SKIP: i32 = -1;
pub(super) const STOP: i32 = -2;
pub(super) const RETURN_CODES: [(&str, i32); 4] = [("ALL", ALL), ("OK", 0), ("SKIP", SKIP), ("STOP", STOP)];

/// Serde would take a field that is written as a reference for a borrowed one.
type Declared = &'static Function;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Operation {
    Library(#[serde(with = "super::library::by_name")] Declared),
    Arithmetic(Arithmetic),
    /// Arrow orders NaN and tells the zeros apart; scripts do neither.
    CompareFloats(Comparison),
    /// To the result's type. The text starts the message if that fails.
    Convert(String),
    /// Passes its argument on, or fails with this message on a null.
    Require(String),
    /// Passes a return code on if it is `ALL`, `SKIP` or one of these ports.
    Route(Vec<usize>),
    /// Of a list.
    Median,
    MostFrequent,
    DistinctCount,
    Checksum(Checksum),
    /// Bytes that are in the order of their texts.
    CollationKey(Collation),
    /// One of so many ports, the same for equal arguments.
    HashPort(usize),
}

/// An order of texts that follows a language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Collation(pub Locale, pub Sensitivity);

/// Of the texts of a list's items, one after the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Checksum {
    Crc32,
    Md5Base64,
    Md5,
    Sha1,
    Sha256,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(super) operation: Operation,
    pub(super) arguments: Vec<Type>,
    pub(super) result: Type,
    pub(super) style: Style,
    #[serde(with = "crate::error::Place")]
    pub span: Span,
}

impl Call {
    pub fn on(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }

    fn can_fail(&self) -> bool {
        match self.operation {
            Operation::Library(function) => function.can_fail,
            Operation::CompareFloats(_) | Operation::CollationKey(_) | Operation::HashPort(_) => false,
            _ => true,
        }
    }

    fn evaluate(&self, arrays: &[ArrayRef], rows: usize) -> Result<ArrayRef, String> {
        let value = |argument: usize, row: usize| Value::at(&arrays[argument], self.arguments[argument], row);
        match &self.operation {
            Operation::Library(function) => {
                if let Some(array) = function.whole_column.and_then(|kernel| kernel(arrays)) {
                    return Ok(array);
                }
                let (patterns, mut values) = (Patterns::default(), Vec::new());
                let results = (0..rows).map(|row| {
                    values.clear();
                    values.extend((0..arrays.len()).map(|argument| value(argument, row)));
                    function.apply(&Arguments { values: &values, style: self.style, patterns: &patterns })
                });
                value::collect(self.result, self.style, results)
                    .map_err(|cause| format!("{}: {cause}", function.shown_name()))
            }
            Operation::Arithmetic(operator) => {
                kernels::arithmetic(*operator, &arrays[0], &arrays[1], self.result, self.style.syntax)
            }
            Operation::CompareFloats(comparison) => Ok(kernels::compare_floats(*comparison, &arrays[0], &arrays[1])),
            Operation::Convert(context) => kernels::narrow(&arrays[0], self.result)
                .map_or_else(|| value::collect(self.result, self.style, (0..rows).map(|row| Ok(value(0, row)))), Ok)
                .map_err(|cause| format!("{context}{cause}")),
            Operation::Require(message) if arrays[0].logical_null_count() > 0 => Err(message.clone()),
            Operation::Require(_) => Ok(ArrayRef::clone(&arrays[0])),
            Operation::Route(ports) => {
                (0..rows).try_for_each(|row| check_route(&value(0, row), ports)).map(|()| ArrayRef::clone(&arrays[0]))
            }
            Operation::Median => summaries::summarise(&arrays[0], self.arguments[0], self.result, summaries::median),
            Operation::DistinctCount => {
                summaries::summarise(&arrays[0], self.arguments[0], self.result, summaries::distinct_count)
            }
            Operation::MostFrequent => {
                summaries::summarise(&arrays[0], self.arguments[0], self.result, summaries::most_frequent)
            }
            Operation::Checksum(kind) => summaries::summarise(&arrays[0], self.arguments[0], self.result, |items| {
                summaries::checksum(*kind, &items)
            }),
            Operation::CollationKey(Collation(locale, sensitivity)) => {
                let collator = locale.collator(*sensitivity)?;
                let key = |row| {
                    if let Value::Text(text) = value(0, row) { Value::bytes(collator.key(&text)) } else { Value::Null }
                };
                value::collect(self.result, self.style, (0..rows).map(|row| Ok(key(row))))
            }
            Operation::HashPort(ports) => {
                let port = |row| {
                    summaries::stable_hash((0..arrays.len()).map(|argument| value(argument, row))) % *ports as u64
                };
                value::collect(self.result, self.style, (0..rows).map(|row| Ok(Value::Whole(port(row) as i64))))
            }
        }
    }
}

pub(super) fn check_route(code: &Value<'_>, ports: &[usize]) -> Result<(), String> {
    match *code {
        Value::Whole(code)
            if code == i64::from(ALL) || code == i64::from(SKIP) || ports.iter().any(|&port| port as i64 == code) =>
        {
            Ok(())
        }
        Value::Whole(port @ 0..) => Err(format!("the transform returned port {port}, which is not connected")),
        Value::Whole(code) => Err(format!("the transform returned {code} (STOP), which stops the graph")),
        _ => Err("the transform returned null, not ALL, SKIP or a port".to_owned()),
    }
}

impl ScalarUDFImpl for Call {
    fn name(&self) -> &str {
        match &self.operation {
            Operation::Library(function) => function.shown_name(),
            Operation::Arithmetic(operator) => {
                ["add", "subtract", "multiply", "divide", "remainder"][*operator as usize]
            }
            Operation::CompareFloats(comparison) => ["eq", "ne", "lt", "le", "gt", "ge"][*comparison as usize],
            Operation::Convert(_) => "convert",
            Operation::Require(_) => "not_null",
            Operation::Route(_) => "route",
            Operation::Median => "median",
            Operation::MostFrequent => "modus",
            Operation::DistinctCount => "countunique",
            Operation::Checksum(_) => "digest",
            Operation::CollationKey(_) => "collate",
            Operation::HashPort(_) => "hash_port",
        }
    }

    fn signature(&self) -> &Signature {
        static STEADY: LazyLock<Signature> = LazyLock::new(|| Signature::user_defined(Volatility::Immutable));
        static CHANGING: LazyLock<Signature> = LazyLock::new(|| Signature::nullary(Volatility::Volatile));
        static CONSTANT: LazyLock<Signature> = LazyLock::new(|| Signature::nullary(Volatility::Immutable));
        match self.operation {
            _ if !self.arguments.is_empty() => &STEADY,
            Operation::Library(function) if function.effect == Effect::ReadsClock => &CHANGING,
            _ => &CONSTANT,
        }
    }

    fn coerce_types(&self, given: &[DataType]) -> DataFusionResult<Vec<DataType>> {
        let takes_list = matches!(
            self.operation,
            Operation::Median | Operation::MostFrequent | Operation::DistinctCount | Operation::Checksum(_)
        );
        Ok(if takes_list { given.to_vec() } else { self.arguments.iter().map(|argument| argument.arrow()).collect() })
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(self.result.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        if call.number_rows == 0 {
            return Ok(ColumnarValue::Array(new_empty_array(&self.result.arrow())));
        }
        let is_constant = call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let rows = if is_constant { 1 } else { call.number_rows };
        let arrays: Vec<_> =
            call.args.into_iter().map(|argument| argument.into_array(rows)).collect::<DataFusionResult<_>>()?;
        let result = self.evaluate(&arrays, rows).map_err(|cause| Error::data(cause).at(&self.span))?;
        Ok(if is_constant {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}

/// Whether an expression fails on some rows, and so must see only the rows that the graph gives it.
pub(crate) fn can_fail(expr: &Expr) -> bool {
    let fails = |expr: &Expr| match expr {
        Expr::ScalarFunction(function) => function.func.inner().downcast_ref::<Call>().is_none_or(Call::can_fail),
        _ => false,
    };
    expr.exists(|expr| Ok(fails(expr))).unwrap_or(true)
}

/// Whether a function only checks its argument, and passes it on.
pub(crate) fn passes_on(function: &ScalarUDF) -> bool {
    function
        .inner()
        .downcast_ref::<Call>()
        .is_some_and(|call| matches!(call.operation, Operation::Require(_) | Operation::Route(_)))
}

/// The middle of a list of numbers, or the mean of the middle two in their own type.
pub(crate) fn median(list: Expr, items: Type, span: &Span) -> Expr {
    summary(Operation::Median, list, items, span)
}

/// The commonest item of a list; of several, the one that comes first.
pub(crate) fn most_frequent(list: Expr, items: Type, span: &Span) -> Expr {
    summary(Operation::MostFrequent, list, items, span)
}

/// How many different items a list has, null aside.
pub(crate) fn distinct_count(list: Expr, items: Type, span: &Span) -> Expr {
    summary(Operation::DistinctCount, list, items, span)
}

/// Gives its type too.
pub(crate) fn checksum(kind: Checksum, list: Expr, items: Type, span: &Span) -> (Expr, Type) {
    let result = if kind == Checksum::Crc32 { Type::Long } else { Type::String };
    (call(Operation::Checksum(kind), vec![(list, items)], result, span), result)
}

pub(crate) fn collation_key(text: Expr, collation: Collation, span: &Span) -> Expr {
    call(Operation::CollationKey(collation), vec![(text, Type::String)], Type::Bytes, span)
}

pub(crate) fn hash_port(keys: Vec<(Expr, Type)>, ports: usize, span: &Span) -> Expr {
    call(Operation::HashPort(ports), keys, Type::Integer, span)
}

/// Passes a value on, or fails with the message on a null.
pub(crate) fn required(value: Expr, value_type: Type, message: String, span: &Span) -> Expr {
    call(Operation::Require(message), vec![(value, value_type)], value_type, span)
}

fn summary(operation: Operation, list: Expr, items: Type, span: &Span) -> Expr {
    let result = if operation == Operation::DistinctCount { Type::Long } else { items };
    call(operation, vec![(list, items)], result, span)
}

fn call(operation: Operation, arguments: Vec<(Expr, Type)>, result: Type, span: &Span) -> Expr {
    let (values, arguments) = arguments.into_iter().unzip();
    Call { operation, arguments, result, style: Syntax::Ctl2.into(), span: span.clone() }.on(values)
}
