//! One value to text, without a detour through strings.

use std::cell::RefCell;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, StringViewArray};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimeUnit, TimestampMicrosecondType,
    TimestampMillisecondType,
};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::connect::flat::{FieldLayout, Spelling};
use crate::error::Result;
use crate::text::{Charset, DatePattern, MICROS_PER_DAY, NumberPattern, decimal, float};

/// A column, ready to be written cell by cell.
pub(super) struct CellWriter<'b> {
    values: Values<'b>,
    nulls: Option<NullBuffer>,
    null_text: &'b [u8],
    /// The last instant and its text, since dates often come in runs.
    last_date: RefCell<(Option<i64>, Vec<u8>)>,
}

enum Values<'b> {
    Text(&'b StringViewArray),
    Bytes(&'b BinaryArray, Charset),
    Boolean(&'b BooleanArray),
    Int32(&'b [i32]),
    Int64(&'b [i64]),
    Float(&'b [f64]),
    Decimal(&'b [i128], i8),
    PatternInt32(&'b [i32], &'b NumberPattern),
    PatternInt64(&'b [i64], &'b NumberPattern),
    PatternFloat(&'b [f64], &'b NumberPattern),
    PatternDecimal(&'b [i128], i8, &'b NumberPattern),
    Days(&'b [i32], &'b DatePattern),
    /// Counts, and the microseconds in each.
    Instants(&'b [i64], i64, &'b DatePattern),
    Other(ArrayFormatter<'b>),
}

impl<'b> CellWriter<'b> {
    pub fn new(array: &'b ArrayRef, field: &'b FieldLayout, charset: Charset) -> Result<Self> {
        let values = match (array.data_type(), &field.spelling) {
            (DataType::Utf8View, _) => Values::Text(array.as_string_view()),
            (DataType::Binary, _) => Values::Bytes(array.as_binary(), charset),
            (DataType::Boolean, _) => Values::Boolean(array.as_boolean()),
            (DataType::Int32, Spelling::Number(pattern)) => {
                Values::PatternInt32(array.as_primitive::<Int32Type>().values(), pattern)
            }
            (DataType::Int64, Spelling::Number(pattern)) => {
                Values::PatternInt64(array.as_primitive::<Int64Type>().values(), pattern)
            }
            (DataType::Float64, Spelling::Number(pattern)) => {
                Values::PatternFloat(array.as_primitive::<Float64Type>().values(), pattern)
            }
            (&DataType::Decimal128(_, scale), Spelling::Number(pattern)) => {
                Values::PatternDecimal(array.as_primitive::<Decimal128Type>().values(), scale, pattern)
            }
            (DataType::Int32, _) => Values::Int32(array.as_primitive::<Int32Type>().values()),
            (DataType::Int64, _) => Values::Int64(array.as_primitive::<Int64Type>().values()),
            (DataType::Float64, Spelling::Inferred(_)) => {
                Values::Other(ArrayFormatter::try_new(array, &const { FormatOptions::new() })?)
            }
            (DataType::Float64, _) => Values::Float(array.as_primitive::<Float64Type>().values()),
            (&DataType::Decimal128(_, scale), _) => {
                Values::Decimal(array.as_primitive::<Decimal128Type>().values(), scale)
            }
            (DataType::Date32, Spelling::Date(pattern)) => {
                Values::Days(array.as_primitive::<Date32Type>().values(), pattern)
            }
            (DataType::Timestamp(TimeUnit::Millisecond, _), Spelling::Date(pattern)) => {
                Values::Instants(array.as_primitive::<TimestampMillisecondType>().values(), 1000, pattern)
            }
            (DataType::Timestamp(TimeUnit::Microsecond, _), Spelling::Date(pattern)) => {
                Values::Instants(array.as_primitive::<TimestampMicrosecondType>().values(), 1, pattern)
            }
            _ => Values::Other(ArrayFormatter::try_new(array, &const { FormatOptions::new() })?),
        };
        Ok(Self {
            values,
            nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0),
            null_text: field.null_text.as_bytes(),
            last_date: RefCell::default(),
        })
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline(always)]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        if self.is_null(row) {
            return out.extend_from_slice(self.null_text);
        }
        match &self.values {
            Values::Text(array) => write_text(array, row, out),
            Values::Bytes(array, charset) if *charset == Charset::UTF_8 => out.extend_from_slice(array.value(row)),
            // The batch is encoded as a whole afterwards, which gives these bytes back.
            Values::Bytes(array, charset) => out.extend_from_slice(charset.decode(array.value(row)).as_bytes()),
            Values::Boolean(array) => out.extend_from_slice(if array.value(row) { b"true" } else { b"false" }),
            Values::Int32(values) => decimal::write(values[row].into(), 0, out),
            Values::Int64(values) => decimal::write(values[row].into(), 0, out),
            Values::Float(values) => float::write_java(values[row], out),
            Values::Decimal(values, scale) => decimal::write(values[row], *scale, out),
            Values::PatternInt32(values, pattern) => pattern.write_decimal(values[row].into(), 0, out),
            Values::PatternInt64(values, pattern) => pattern.write_decimal(values[row].into(), 0, out),
            Values::PatternFloat(values, pattern) => pattern.write_float(values[row], out),
            Values::PatternDecimal(values, scale, pattern) => pattern.write_decimal(values[row], *scale, out),
            Values::Days(values, pattern) => {
                self.write_date(pattern, i64::from(values[row]).saturating_mul(MICROS_PER_DAY), out)
            }
            Values::Instants(values, unit, pattern) => self.write_date(pattern, values[row].saturating_mul(*unit), out),
            Values::Other(formatter) => out.extend_from_slice(formatter.value(row).to_string().as_bytes()),
        }
    }

    #[inline(always)]
    fn write_date(&self, pattern: &DatePattern, instant: i64, out: &mut Vec<u8>) {
        let (last, text) = &mut *self.last_date.borrow_mut();
        if last.replace(instant) != Some(instant) {
            text.clear();
            pattern.write(instant, text);
        }
        out.extend_from_slice(text);
    }
}

#[inline(always)]
fn write_text(array: &StringViewArray, row: usize, out: &mut Vec<u8>) {
    let view = array.views()[row];
    let length = view as u32 as usize;
    if length <= 12 {
        // Copying a fixed size and cutting back is cheaper than a call to `memcpy`.
        let end = out.len() + length;
        out.extend_from_slice(&(view >> 32).to_le_bytes());
        out.truncate(end);
    } else {
        out.extend_from_slice(array.value(row).as_bytes());
    }
}

/// The text of every cell of a column, as a file would hold it.
pub(crate) fn cell_texts(array: &ArrayRef, field: &FieldLayout) -> Result<Vec<String>> {
    let writer = CellWriter::new(array, field, Charset::UTF_8)?;
    let text = |row| {
        let mut out = Vec::new();
        writer.write(row, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    };
    Ok((0..array.len()).map(text).collect())
}
