//! Rows in COPY's binary format to Arrow.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BinaryViewArray, BooleanArray, ListArray, PrimitiveArray, RecordBatch,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, FieldRef, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    SchemaRef, Time64MicrosecondType, TimestampMicrosecondType,
};

use super::types::{EPOCH_DAYS, EPOCH_MICROS};
use crate::connect::database::unfit;
use crate::error::{Error, Result};
use crate::operator::batch_of;
use crate::text::MICROS_PER_DAY;

/// `None` is null.
type Cell<'c> = Option<&'c [u8]>;
type Decoded<T> = Result<T, String>;

const MALFORMED: &str = "the server's bytes do not match the column's type, which may have changed meanwhile";

pub(super) const POWERS_OF_TEN: [i128; 39] = {
    let (mut powers, mut exponent) = ([1; 39], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

fn take<const N: usize>(bytes: &mut &[u8]) -> Decoded<[u8; N]> {
    let (first, rest) = bytes.split_first_chunk().ok_or(MALFORMED)?;
    *bytes = rest;
    Ok(*first)
}

fn take_cell<'c>(bytes: &mut &'c [u8]) -> Decoded<Cell<'c>> {
    let Ok(length) = usize::try_from(i32::from_be_bytes(take(bytes)?)) else { return Ok(None) };
    Ok(Some(bytes.split_off(..length).ok_or(MALFORMED)?))
}

pub(super) fn batch(mut block: &[u8], schema: &SchemaRef) -> Result<RecordBatch> {
    let (mut columns, mut rows) = (vec![Vec::new(); schema.fields().len()], 0);
    while !block.is_empty() {
        // The trailer has a negative width.
        let Ok(width) = usize::try_from(i16::from_be_bytes(take(&mut block).map_err(Error::data)?)) else { break };
        for position in 0..width {
            let cell = take_cell(&mut block).map_err(Error::data)?;
            columns.get_mut(position).into_iter().for_each(|column| column.push(cell));
        }
        rows += 1;
    }
    let column = |(cells, field): (&Vec<Cell<'_>>, &FieldRef)| {
        array(cells, field.data_type()).map_err(|cause| {
            let error = unfit(field.name(), &cause);
            if cause.contains("decimal places") {
                return error.with_hint("round it in native SQL, or give the connection a greater `numeric_scale`");
            }
            error
        })
    };
    batch_of(schema, columns.iter().zip(schema.fields()).map(column).collect::<Result<_>>()?, rows)
}

fn array(cells: &[Cell<'_>], data_type: &DataType) -> Decoded<ArrayRef> {
    fn whole<const N: usize>(bytes: &[u8]) -> Decoded<[u8; N]> {
        Ok(bytes.try_into().map_err(|_| MALFORMED)?)
    }
    const INFINITE: &str = "it is infinity, or too far from today";
    match data_type {
        DataType::Boolean => {
            Ok(Arc::new(cells.iter().map(|cell| cell.map(|bytes| bytes != [0])).collect::<BooleanArray>()))
        }
        DataType::Int16 => primitive::<Int16Type>(cells, data_type, |bytes| whole(bytes).map(i16::from_be_bytes)),
        DataType::Int32 => primitive::<Int32Type>(cells, data_type, |bytes| whole(bytes).map(i32::from_be_bytes)),
        DataType::Int64 => primitive::<Int64Type>(cells, data_type, |bytes| whole(bytes).map(i64::from_be_bytes)),
        DataType::Float32 => primitive::<Float32Type>(cells, data_type, |bytes| whole(bytes).map(f32::from_be_bytes)),
        DataType::Float64 => primitive::<Float64Type>(cells, data_type, |bytes| whole(bytes).map(f64::from_be_bytes)),
        &DataType::Decimal128(precision, scale) => {
            primitive::<Decimal128Type>(cells, data_type, |bytes| numeric(bytes, precision, scale))
        }
        DataType::Date32 => primitive::<Date32Type>(cells, data_type, |bytes| {
            let days = Some(i32::from_be_bytes(whole(bytes)?)).filter(|&days| days != i32::MIN);
            Ok(days.and_then(|days| days.checked_add(EPOCH_DAYS)).ok_or(INFINITE)?)
        }),
        DataType::Timestamp(..) => primitive::<TimestampMicrosecondType>(cells, data_type, |bytes| {
            let micros = Some(i64::from_be_bytes(whole(bytes)?)).filter(|&micros| micros != i64::MIN);
            Ok(micros.and_then(|micros| micros.checked_add(EPOCH_MICROS)).ok_or(INFINITE)?)
        }),
        DataType::Time64(_) => primitive::<Time64MicrosecondType>(cells, data_type, |bytes| {
            Ok(Some(i64::from_be_bytes(whole(bytes)?))
                .filter(|&micros| micros < MICROS_PER_DAY)
                .ok_or("it is 24:00")?)
        }),
        DataType::Binary => Ok(Arc::new(cells.iter().copied().collect::<BinaryArray>())),
        DataType::List(item) => lists(cells, item),
        _ => {
            let texts = cells.iter().copied().collect::<BinaryViewArray>().to_string_view();
            Ok(Arc::new(texts.map_err(|_| "it is not UTF-8")?))
        }
    }
}

fn primitive<T: ArrowPrimitiveType>(
    cells: &[Cell<'_>],
    data_type: &DataType,
    read: impl Fn(&[u8]) -> Decoded<T::Native>,
) -> Decoded<ArrayRef> {
    let mut values = Vec::with_capacity(cells.len());
    for cell in cells {
        values.push(cell.map_or(Ok(T::Native::default()), &read)?);
    }
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls(cells)).with_data_type(data_type.clone())))
}

fn nulls(cells: &[Cell<'_>]) -> Option<NullBuffer> {
    cells.contains(&None).then(|| cells.iter().map(Option::is_some).collect())
}

/// Digits in base 10,000, the first of which has the exponent `weight`.
fn numeric(mut bytes: &[u8], precision: u8, scale: i8) -> Decoded<i128> {
    let [_, _, high, low, sign, _, _, _] = take(&mut bytes)?;
    if sign > 0x40 {
        return Err("it is NaN or infinity".to_owned());
    }
    let too_large = || format!("it has more than {} digits before the point", i16::from(precision) - i16::from(scale));
    let (mut exponent, mut total) = (i32::from(i16::from_be_bytes([high, low])) * 4 + i32::from(scale), 0_i128);
    for &digit in bytes.as_chunks().0 {
        let digit = u16::from_be_bytes(digit);
        let part = match exponent {
            _ if digit == 0 => 0,
            0..=33 => i128::from(digit) * POWERS_OF_TEN[exponent as usize],
            34.. => POWERS_OF_TEN
                .get(exponent as usize)
                .and_then(|power| power.checked_mul(digit.into()))
                .ok_or_else(too_large)?,
            -3..0 if digit % POWERS_OF_TEN[-exponent as usize] as u16 == 0 => {
                (digit / POWERS_OF_TEN[-exponent as usize] as u16).into()
            }
            _ => return Err(format!("it has more than {scale} decimal places")),
        };
        (total, exponent) = (total.checked_add(part).ok_or_else(too_large)?, exponent - 4);
    }
    if total >= POWERS_OF_TEN[usize::from(precision)] {
        return Err(too_large());
    }
    Ok(if sign == 0 { total } else { -total })
}

fn lists(cells: &[Cell<'_>], item: &FieldRef) -> Decoded<ArrayRef> {
    let (mut items, mut lengths) = (Vec::new(), Vec::new());
    for cell in cells {
        let before = items.len();
        if let Some(mut bytes) = *cell {
            match i32::from_be_bytes(take(&mut bytes)?) {
                0 => bytes = &[],
                // A flag, the elements' type, their number and the first index.
                1 => drop(take::<16>(&mut bytes)?),
                _ => return Err("it is an array of more than one dimension".to_owned()),
            }
            while !bytes.is_empty() {
                items.push(take_cell(&mut bytes)?);
            }
        }
        lengths.push(items.len() - before);
    }
    let (offsets, values) = (OffsetBuffer::from_lengths(lengths), array(&items, item.data_type())?);
    Ok(Arc::new(
        ListArray::try_new(Arc::clone(item), offsets, values, nulls(cells)).map_err(|cause| cause.to_string())?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numerics_come_back_as_they_were_sent() {
        for scale in 0..=38 {
            for value in [0, 1, -17_685, 10_000, 1 << 64, 123_456_789_000_000_000_000, POWERS_OF_TEN[38] - 1] {
                let mut bytes = Vec::new();
                super::super::encode::numeric(value, scale, &mut bytes);
                assert_eq!(numeric(&bytes, 38, scale), Ok(value), "scale {scale}");
            }
        }
    }

    #[test]
    fn a_numeric_is_not_rounded() {
        // 17.685, as the server sends it.
        let bytes = [0, 2, 0, 0, 0, 0, 0, 3, 0, 17, 0x1a, 0xc2];
        assert_eq!(numeric(&bytes, 5, 3), Ok(17_685));
        assert!(numeric(&bytes, 5, 2).unwrap_err().contains("2 decimal places"));
        assert!(numeric(&bytes, 4, 3).unwrap_err().contains("1 digits"));
    }
}
