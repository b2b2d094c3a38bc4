//! The DataFusion functions of lowered rules. A value is its JSON text, and null if it is missing.
//!
//! None of them fails: a row that would fail gets [`FAILED`], which spreads to what is computed from it. So both sides
//! of an `if` can be computed for all rows, and one bad event costs its batch nothing.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{Array, AsArray, StringArray, StringBuilder};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::DataType;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use super::functions::Operation;
use crate::script::item::{Item, Step, json};
use crate::script::library::Patterns;

/// No JSON is spelled so.
pub(crate) const FAILED: &str = "!";
/// The rows that come after so much text are left to the interpreter.
const MAX_COLUMN_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kernel {
    Apply(Operation),
    /// Of a condition and two values.
    Choose,
    OrNull,
    /// Of a value for each of these names, which are spelled `"name":`. A missing one is left out.
    Object(Vec<String>),
    /// An object whose fields are all there: these texts, with a value between each two.
    Template(Vec<String>),
    Select(Vec<Step>),
    /// Of a container and a value.
    Assign(Vec<Step>),
    /// [`FAILED`] if any argument is, and otherwise missing.
    AnyFailed,
}

enum Cells<'a> {
    Same(Option<&'a str>),
    Each(&'a StringArray),
}

impl<'a> Cells<'a> {
    #[inline(always)]
    fn at(&self, row: usize) -> Option<&'a str> {
        match *self {
            Self::Same(cell) => cell,
            Self::Each(array) => array.is_valid(row).then(|| array.value(row)),
        }
    }
}

/// What is used again from row to row.
#[derive(Default)]
struct Scratch {
    text: String,
    items: Vec<Item>,
    patterns: Patterns,
}

impl Kernel {
    pub fn on(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }

    fn cell<'a>(&self, cells: &[Option<&'a str>], scratch: &'a mut Scratch) -> Option<&'a str> {
        match self {
            Self::Choose => match cells[0] {
                Some("true") => cells[1],
                None | Some("false" | "null") => cells[2],
                Some(_) => Some(FAILED),
            },
            _ if cells.contains(&Some(FAILED)) => Some(FAILED),
            Self::AnyFailed => None,
            Self::OrNull => cells[0].or(Some("null")),
            Self::Object(names) => {
                let text = &mut scratch.text;
                text.clear();
                for (name, cell) in names.iter().zip(cells).filter_map(|(name, cell)| Some((name, (*cell)?))) {
                    text.push(if text.is_empty() { '{' } else { ',' });
                    text.push_str(name);
                    text.push_str(cell);
                }
                text.push_str(if text.is_empty() { "{}" } else { "}" });
                Some(text)
            }
            Self::Apply(operation) if operation.is_concat() && joined(cells, &mut scratch.text) => Some(&scratch.text),
            _ => self.through_items(cells, scratch).unwrap_or(Some(FAILED)),
        }
    }

    fn through_items<'a>(&self, cells: &[Option<&str>], scratch: &'a mut Scratch) -> Result<Option<&'a str>, String> {
        let Scratch { text, items, patterns } = scratch;
        items.clear();
        for cell in cells {
            items.push(cell.map_or(Ok(Item::Missing), json::parse_valid)?);
        }
        let result = match (self, &mut items[..]) {
            (Self::Apply(operation), arguments) => operation.apply(arguments, patterns)?,
            (Self::Select(steps), [item]) => steps.iter().try_fold(&*item, |item, step| item.select(step))?.clone(),
            (Self::Assign(steps), [target, value]) => {
                target.assign(steps, std::mem::take(value)).map(|()| target.clone())?
            }
            _ => return Err("the kernel takes other arguments".to_owned()),
        };
        text.clear();
        json::write(&result, text)?;
        Ok((!matches!(result, Item::Missing)).then_some(text))
    }
}

/// Joins strings as they are spelled. Tells whether all were strings with no escape, and within the limit for one.
fn joined(cells: &[Option<&str>], text: &mut String) -> bool {
    const PLAIN_BYTES: usize = 1 << 16;
    text.clear();
    text.push('"');
    for cell in cells {
        match cell.and_then(|cell| cell.strip_prefix('"')?.strip_suffix('"')) {
            Some(inner) if text.len() + inner.len() < PLAIN_BYTES => text.push_str(inner),
            _ => return false,
        }
    }
    text.push('"');
    !text.bytes().any(|byte| byte == b'\\')
}

/// Writes straight into the result, since this is where most rules spend their time.
fn filled(texts: &[String], columns: &[Cells<'_>], rows: usize) -> StringArray {
    let size = |column: &Cells<'_>| match column {
        Cells::Same(cell) => cell.map_or(0, str::len) * rows,
        Cells::Each(array) => array.value_data().len(),
    };
    let size = columns.iter().map(size).chain(texts.iter().map(|text| text.len() * rows)).sum::<usize>();
    let (mut all, mut ends) = (String::with_capacity(size.min(MAX_COLUMN_BYTES)), Vec::with_capacity(rows + 1));
    ends.push(0);
    for row in 0..rows {
        let start = all.len();
        let is_good = texts.iter().zip(columns).all(|(text, column)| {
            let cell = column.at(row).filter(|cell| *cell != FAILED && all.len() + cell.len() <= MAX_COLUMN_BYTES);
            cell.map(|cell| all.extend([text.as_str(), cell])).is_some()
        });
        if !is_good {
            all.truncate(start);
        }
        all.push_str(if is_good { &texts[columns.len()] } else { FAILED });
        ends.push(all.len() as i32);
    }
    StringArray::new(OffsetBuffer::new(ends.into()), all.into_bytes().into(), None)
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        match self {
            Self::Apply(operation) => operation.name(),
            Self::Choose => "choose",
            Self::OrNull => "or_null",
            Self::Object(_) | Self::Template(_) => "object",
            Self::Select(_) => "select",
            Self::Assign(_) => "assign",
            Self::AnyFailed => "any_failed",
        }
    }

    fn signature(&self) -> &Signature {
        static STEADY: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        static CHANGING: LazyLock<Signature> = LazyLock::new(|| Signature::nullary(Volatility::Volatile));
        if matches!(self, Self::Apply(operation) if operation.arity().1 == 0) { &CHANGING } else { &STEADY }
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        if let (Self::OrNull, [whole @ ColumnarValue::Array(array)]) = (self, &call.args[..])
            && array.null_count() == 0
        {
            return Ok(whole.clone());
        }
        let columns = call.args.iter().map(|argument| match argument {
            ColumnarValue::Scalar(value) => Cells::Same(value.try_as_str().flatten()),
            ColumnarValue::Array(array) => Cells::Each(array.as_string()),
        });
        let (columns, rows) = (Vec::from_iter(columns), call.number_rows);
        if let Self::Template(texts) = self {
            return Ok(ColumnarValue::Array(Arc::new(filled(texts, &columns, rows))));
        }
        let (mut result, mut scratch) = (StringBuilder::with_capacity(rows, rows * 32), Scratch::default());
        let (mut cells, too_long) = (Vec::new(), Some(FAILED));
        for row in 0..rows {
            cells.clear();
            cells.extend(columns.iter().map(|column| column.at(row)));
            let size = result.values_slice().len() + cells.iter().flatten().map(|cell| cell.len()).sum::<usize>();
            result.append_option(if size > MAX_COLUMN_BYTES { too_long } else { self.cell(&cells, &mut scratch) });
        }
        Ok(ColumnarValue::Array(Arc::new(result.finish())))
    }
}
