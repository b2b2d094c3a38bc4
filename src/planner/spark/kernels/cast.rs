//! Spark's casts. Text that cannot be read is null, and so is a decimal that does not fit; integers wrap.

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::{DataType, i256};

use super::{Call, Cell, dates, numbers};
use crate::error::Result;
use crate::planner::spark::types::{INTERVAL, entry_of};
use crate::text::decimal::{self, POWERS, Parsed};
use crate::text::{MICROS_PER_DAY, float, parse_boolean};

pub(in crate::planner::spark) fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if array.data_type().is_null() {
        return Ok(datafusion::arrow::array::new_null_array(to, array.len()));
    }
    Call { columns: std::slice::from_ref(array), returns: to }.rows(|row| converted(&row[0], row.of(0), to))
}

/// Takes a value and its cast, and keeps the cast where ANSI mode would.
pub(in crate::planner::spark) fn try_cast(call: &Call<'_>) -> Result<ArrayRef> {
    call.rows(|row| {
        let is_kept = match (&row[0], call.returns.is_integer()) {
            (Cell::Text(text), true) => !text.contains('.'),
            (Cell::Int(number), true) if row.of(0).is_integer() => *number == row[1].int(),
            (Cell::Float(_) | Cell::Decimal(..), true) => row[0].float().trunc() == row[1].float(),
            _ => true,
        };
        Ok(is_kept.then_some(&row[1]).into())
    })
}

pub(in crate::planner::spark) fn converted(cell: &Cell, from: &DataType, to: &DataType) -> Result<Cell> {
    use DataType as T;
    let (is_time, is_date) = (matches!(from, T::Timestamp(..)), *from == T::Date32);
    Ok(match (cell, to) {
        _ if cell.is_null() || from == to => cell.clone(),
        (_, T::Utf8) => text(cell, from, "null")?.into(),
        (Cell::Text(written), _) => read(written, to)?,
        (Cell::List(items), _) => {
            let (from, to) = (parts(from), parts(to));
            items
                .iter()
                .zip(from.iter().zip(&to).cycle())
                .map(|(item, (from, to))| converted(item, from, to))
                .collect::<Result<_>>()?
        }
        (_, T::Date32) => cell.int().div_euclid(MICROS_PER_DAY).into(),
        (_, T::Timestamp(..)) if is_date => cell.int().checked_mul(MICROS_PER_DAY).into(),
        _ if is_date => Cell::Null,
        (Cell::Bool(_), T::Timestamp(..)) => cell.int().into(),
        (Cell::Int(seconds), T::Timestamp(..)) => seconds.saturating_mul(1_000_000).into(),
        (Cell::Decimal(digits, scale), T::Timestamp(..)) => {
            decimal::rescale(*digits, *scale, 6).map(|micros| micros as i64).into()
        }
        (_, T::Timestamp(..)) => cell.float().is_finite().then(|| (cell.float() * 1e6) as i64).into(),
        (_, T::Boolean) => (cell.float() != 0.0).into(),
        (Cell::Int(micros), _) if is_time && to.is_integer() => micros.div_euclid(1_000_000).into(),
        (Cell::Int(micros), _) if is_time => converted(&Cell::Float(*micros as f64 / 1e6), &T::Float64, to)?,
        (_, T::Float32 | T::Float64) => cell.float().into(),
        (Cell::Float(number), T::Decimal128(..)) => read(&format!("{number:e}"), to)?,
        (Cell::Decimal(digits, scale), T::Decimal128(..)) => {
            numbers::fitted(i256::from_i128(*digits), (*scale).into(), to)
        }
        (_, T::Decimal128(..)) => numbers::fitted(cell.int().into(), 0, to),
        (Cell::Float(number), T::Int64) => (*number as i64).into(),
        (Cell::Float(number), _) => (*number as i32).into(),
        (Cell::Decimal(digits, scale), _) => ((digits / POWERS[*scale as usize]) as i64).into(),
        _ => cell.int().into(),
    })
}

/// The types of what a nested value holds.
fn parts(nested: &DataType) -> Vec<&DataType> {
    match nested {
        DataType::List(item) | DataType::Map(item, _) => vec![item.data_type()],
        DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
        _ => Vec::new(),
    }
}

fn read(written: &str, to: &DataType) -> Result<Cell> {
    let text = written.trim_matches(|letter: char| letter <= ' ' || letter == '\x7f');
    Ok(match to {
        DataType::Binary => written.as_bytes().to_vec().into(),
        DataType::Boolean => parse_boolean(text).into(),
        DataType::Date32 => dates::read_date(text).into(),
        DataType::Timestamp(..) => dates::read_timestamp(text).into(),
        DataType::Float32 | DataType::Float64 => {
            let is_digit_before =
                |number: &&str| number.ends_with(|letter: char| letter.is_ascii_digit() || letter == '.');
            text.strip_suffix(['d', 'D', 'f', 'F']).filter(is_digit_before).unwrap_or(text).parse::<f64>().ok().into()
        }
        DataType::Decimal128(_, scale) => {
            // One more digit decides the rounding.
            let at = |scale: i8| match decimal::parse(text, scale) {
                Parsed::Exact(digits) | Parsed::Cut(digits) => {
                    Some(numbers::fitted(i256::from_i128(digits), scale.into(), to))
                }
                _ => None,
            };
            at(scale + 1).or_else(|| at(*scale)).into()
        }
        _ => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let number =
                if text.contains('.') && matches!(whole, "" | "-" | "+") { Some(0) } else { whole.parse::<i64>().ok() };
            let spare_bits = 64 - 8 * to.primitive_width().unwrap_or(8);
            number
                .filter(|number| {
                    number << spare_bits >> spare_bits == *number
                        && fraction.bytes().all(|digit| digit.is_ascii_digit())
                })
                .into()
        }
    })
}

pub(in crate::planner::spark) fn text_of(array: &dyn Array, row: usize, null: &str) -> Result<String> {
    text(&Cell::read(array, row)?, array.data_type(), null)
}

pub(in crate::planner::spark) fn text(cell: &Cell, of: &DataType, null: &str) -> Result<String> {
    Ok(match (cell, of) {
        (Cell::Null, _) => null.to_owned(),
        (Cell::Bool(truth), _) => truth.to_string(),
        (Cell::Int(days), DataType::Date32) => dates::day(*days)?.to_string(),
        (Cell::Int(micros), DataType::Timestamp(..)) => dates::moment(*micros)?
            .format("%Y-%m-%d %H:%M:%S%.6f")
            .to_string()
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        (Cell::Int(number), _) => number.to_string(),
        (Cell::Float(number), DataType::Float32) => {
            float::java((*number as f32).to_string().parse().unwrap_or(*number))
        }
        (Cell::Float(number), _) => float::java(*number),
        (Cell::Decimal(digits, scale), _) => decimal_text(*digits, *scale),
        (Cell::Text(_) | Cell::Bytes(_), _) => String::from_utf8_lossy(cell.bytes()).into_owned(),
        (Cell::List(_), _) if *of == INTERVAL => {
            format!("{} months {} days {} seconds", cell.at(0).int(), cell.at(1).int(), cell.at(2).float() / 1e9)
        }
        (Cell::List(entries), _) if let Some((key, value)) = entry_of(of) => {
            let entry =
                |entry: &Cell| Ok(format!("{} -> {}", text(entry.at(0), key, null)?, text(entry.at(1), value, null)?));
            format!("{{{}}}", entries.iter().map(entry).collect::<Result<Vec<_>>>()?.join(", "))
        }
        (Cell::List(items), _) => {
            let items = items
                .iter()
                .zip(parts(of).into_iter().cycle())
                .map(|(item, of)| text(item, of, null))
                .collect::<Result<Vec<_>>>()?
                .join(", ");
            if matches!(of, DataType::List(_)) { format!("[{items}]") } else { format!("{{{items}}}") }
        }
    })
}

/// Java gives an exponent to what is below a millionth.
fn decimal_text(digits: i128, scale: i8) -> String {
    let unsigned = digits.unsigned_abs().to_string();
    let exponent = unsigned.len() as i32 - 1 - i32::from(scale);
    if exponent >= -6 {
        return decimal::format(digits, scale);
    }
    let (first, rest) = unsigned.split_at(1);
    format!("{}{first}{}{rest}E{exponent}", if digits < 0 { "-" } else { "" }, if rest.is_empty() { "" } else { "." })
}

pub(in crate::planner::spark) fn unhex(digits: &str) -> Option<Vec<u8>> {
    let byte =
        |pair: &[u8]| pair.iter().try_fold(0, |byte, digit| Some(byte * 16 + char::from(*digit).to_digit(16)? as u8));
    digits.as_bytes().rchunks(2).rev().map(byte).collect()
}
