//! The Native format: blocks of columns, each with its name and its type. Every server has it, which is not so of Arrow's.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, BinaryViewBuilder, Decimal128Array, ListArray, NullArray, RecordBatch,
    make_array,
};
use datafusion::arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use datafusion::arrow::compute::{cast, nullif};
use datafusion::arrow::datatypes::{DataType, Decimal128Type, Field, Int64Type};
use datafusion::arrow::util::display::array_value_to_string;

use super::types::Type;
use crate::connect::database::unfit;
use crate::error::Result;

const MAX_NAME_BYTES: u64 = 1 << 20;
/// 1900 to 2299, which is what `Date32` and `DateTime64` hold. The server clamps what lies outside.
const WIDE_DAYS: std::ops::RangeInclusive<i64> = -25_567..=120_529;
/// The last days of a `Date` are wrong on old servers, which end in 2105.
const NARROW_DAYS: std::ops::RangeInclusive<i64> = 0..=49_672;
const SECONDS_PER_DAY: i64 = 86_400;

fn malformed() -> io::Error {
    io::Error::other("the answer is not in the Native format")
}

/// Memory grows with what arrives, not with what is announced.
fn bytes(input: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let found = input.take(length).read_to_end(&mut bytes)?;
    if found as u64 == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn varint(input: &mut impl Read) -> io::Result<u64> {
    let mut value = 0;
    for shift in (0..63).step_by(7) {
        let mut byte = [0];
        input.read_exact(&mut byte)?;
        value |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(value);
        }
    }
    Err(malformed())
}

fn name(input: &mut impl Read) -> io::Result<String> {
    let length = Some(varint(input)?).filter(|&length| length <= MAX_NAME_BYTES).ok_or_else(malformed)?;
    Ok(String::from_utf8_lossy(&bytes(input, length)?).into_owned())
}

fn decimal_bytes(precision: u8) -> usize {
    match precision {
        ..=9 => 4,
        10..=18 => 8,
        _ => 16,
    }
}

/// The columns of the next block, with text as bytes. `None` at the end.
pub(super) fn read_block(input: &mut impl BufRead) -> io::Result<Option<Vec<ArrayRef>>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (columns, rows) = (varint(input)?, varint(input)?);
    let column = |_| {
        let own = name(input).and_then(|_| name(input))?;
        read_column(input, &Type::parse(&own), rows)
    };
    (0..columns).map(column).collect::<io::Result<_>>().map(Some)
}

fn read_column(input: &mut impl BufRead, own: &Type, rows: u64) -> io::Result<ArrayRef> {
    let mut fixed = |width: usize| bytes(input, rows.checked_mul(width as u64).ok_or_else(malformed)?);
    Ok(match own {
        Type::Number(number) => {
            let values = Buffer::from_slice_ref(fixed(number.primitive_width().unwrap_or(1))?);
            let data = ArrayData::builder(number.clone()).len(rows as usize).add_buffer(values).build();
            make_array(data.map_err(io::Error::other)?)
        }
        Type::Bool => read_column(input, &Type::Number(DataType::UInt8), rows)?,
        &Type::Decimal(precision, _) => {
            let width = decimal_bytes(precision);
            let widened = |value: &[u8]| {
                let mut wide = [if value[width - 1] < 0x80 { 0 } else { 0xff }; 16];
                wide[..width].copy_from_slice(value);
                i128::from_le_bytes(wide)
            };
            Arc::new(
                Decimal128Array::from_iter_values(fixed(width)?.chunks(width).map(widened)).with_data_type(own.arrow()),
            )
        }
        Type::Nothing => Arc::new(NullArray::new(fixed(1)?.len())),
        Type::String => {
            let mut texts = BinaryViewBuilder::new();
            for _ in 0..rows {
                let length = varint(input)?;
                match input.fill_buf()?.get(..length as usize) {
                    Some(text) => {
                        texts.try_append_value(text).map_err(io::Error::other)?;
                        input.consume(length as usize);
                    }
                    None => texts.try_append_value(bytes(input, length)?).map_err(io::Error::other)?,
                }
            }
            Arc::new(texts.finish())
        }
        Type::Nullable(inner) => {
            let is_null = fixed(1)?.iter().map(|&flag| Some(flag != 0)).collect();
            nullif(&read_column(input, inner, rows)?, &is_null).map_err(io::Error::other)?
        }
        Type::Array(item) => {
            let ends = fixed(8)?;
            let ends =
                ends.as_chunks().0.iter().map(|&end| i32::try_from(u64::from_le_bytes(end)).map_err(|_| malformed()));
            let offsets: Vec<i32> = [Ok(0)].into_iter().chain(ends).collect::<io::Result<_>>()?;
            if !offsets.is_sorted() {
                return Err(malformed());
            }
            let items = read_column(input, item, offsets[offsets.len() - 1] as u64)?;
            let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(
                ListArray::try_new(field, OffsetBuffer::new(offsets.into()), items, None).map_err(io::Error::other)?,
            )
        }
        _ => return Err(malformed()),
    })
}

fn put_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn put_text(text: &str, out: &mut Vec<u8>) {
    put_varint(text.len(), out);
    out.extend_from_slice(text.as_bytes());
}

/// The batch has the [`Type::arrow`] of each of the types, which are [`Type::plain`].
pub(super) fn write_block(batch: &RecordBatch, types: &[Type], out: &mut Vec<u8>) -> Result<()> {
    put_varint(types.len(), out);
    put_varint(batch.num_rows(), out);
    for ((field, values), own) in batch.schema_ref().fields().iter().zip(batch.columns()).zip(types) {
        put_text(field.name(), out);
        put_text(&own.to_string(), out);
        write_column(values, own, false, out).map_err(|cause| unfit(field.name(), cause))?;
    }
    Ok(())
}

fn write_column(
    values: &ArrayRef,
    own: &Type,
    may_be_null: bool,
    out: &mut Vec<u8>,
) -> Result<(), Box<dyn std::error::Error>> {
    if values.null_count() > 0 && !may_be_null && !matches!(own, Type::Nullable(_)) {
        return Err(format!("it is null, which {own} cannot be").into());
    }
    // Each is the number that Arrow has, in ticks, if that is whole and lies within the days.
    let mut ticks = |width: usize, per_tick: i64, per_day: i64, days: std::ops::RangeInclusive<i64>| {
        for (row, value) in cast(values, &DataType::Int64)?.as_primitive::<Int64Type>().iter().enumerate() {
            let value = value.unwrap_or(0);
            if value % per_tick != 0 || !days.contains(&value.div_euclid(per_day)) {
                return Err(format!("{own} cannot hold {}", array_value_to_string(values, row)?).into());
            }
            out.extend_from_slice(&(value / per_tick).to_le_bytes()[..width]);
        }
        Ok(())
    };
    match own {
        Type::Date => return ticks(2, 1, 1, NARROW_DAYS),
        Type::Date32 => return ticks(4, 1, 1, WIDE_DAYS),
        Type::Time { digits: None, .. } => return ticks(4, 1_000_000, SECONDS_PER_DAY * 1_000_000, NARROW_DAYS),
        &Type::Time { digits: Some(digits), .. } => {
            let arrow_digits = if digits > 6 { 9 } else { 6 };
            return ticks(8, 10_i64.pow(arrow_digits - digits), SECONDS_PER_DAY * 10_i64.pow(arrow_digits), WIDE_DAYS);
        }
        Type::Nullable(inner) => {
            let nulls = values.nulls().cloned().unwrap_or_else(|| NullBuffer::new_valid(values.len()));
            out.extend(nulls.iter().map(|is_valid| u8::from(!is_valid)));
            write_column(values, inner, true, out)?;
        }
        Type::Array(item) => {
            let (lists, offsets) = (values.as_list::<i32>(), values.as_list::<i32>().value_offsets());
            out.extend(offsets[1..].iter().flat_map(|end| ((end - offsets[0]) as u64).to_le_bytes()));
            let items = lists.values().slice(offsets[0] as usize, (offsets[values.len()] - offsets[0]) as usize);
            write_column(&items, item, false, out)?;
        }
        Type::Number(number) => {
            let (data, width) = (values.to_data(), number.primitive_width().unwrap_or(1));
            out.extend_from_slice(&data.buffers()[0][data.offset() * width..][..values.len() * width]);
        }
        &Type::Decimal(precision, _) => {
            for value in values.as_primitive::<Decimal128Type>() {
                out.extend_from_slice(&value.unwrap_or(0).to_le_bytes()[..decimal_bytes(precision)]);
            }
        }
        Type::Bool => out.extend(values.as_boolean().values().iter().map(u8::from)),
        _ => values.as_string_view().iter().for_each(|text| put_text(text.unwrap_or_default(), out)),
    }
    Ok(())
}
