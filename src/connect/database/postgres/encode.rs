//! Arrow to rows in COPY's binary format.

use bytes::{BufMut, Bytes};
use datafusion::arrow::array::{Array, ArrowPrimitiveType, AsArray, RecordBatch};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType,
};
use tokio_postgres::types::Type;

use super::decode::POWERS_OF_TEN;
use super::types::{EPOCH_DAYS, EPOCH_MICROS, Typed};
use crate::connect::database::unfit;
use crate::error::{Result, shown_value};

/// Writes the value of a row, or says why it cannot.
type Encoder<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), String> + 'a>;

/// The batch has the types of the columns.
pub(super) fn rows(batch: &RecordBatch, columns: &[Typed]) -> Result<Bytes> {
    let encoders: Vec<_> = batch.columns().iter().zip(columns).map(|(values, typed)| cells(values, typed)).collect();
    let mut out = Vec::with_capacity(batch.num_rows() * columns.len() * 16);
    for row in 0..batch.num_rows() {
        out.put_i16(columns.len() as i16);
        for (encode, typed) in encoders.iter().zip(columns) {
            encode(row, &mut out).map_err(|cause| unfit(typed.column.name(), cause))?;
        }
    }
    Ok(out.into())
}

/// Each value after its length.
fn framed<'a>(values: &'a dyn Array, write: impl Fn(usize, &mut Vec<u8>) -> Result<(), String> + 'a) -> Encoder<'a> {
    let nulls = values.nulls();
    Box::new(move |row, out| {
        out.put_i32(-1);
        if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
            let start = out.len();
            write(row, out)?;
            let length = i32::try_from(out.len() - start).map_err(|_| "it is too long")?;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
        Ok(())
    })
}

fn fixed<'a, T: ArrowPrimitiveType, const N: usize>(
    values: &'a dyn Array,
    bytes: impl Fn(T::Native) -> Result<[u8; N], &'static str> + 'a,
) -> Encoder<'a> {
    let numbers = values.as_primitive::<T>();
    framed(values, move |row, out| Ok(bytes(numbers.value(row)).map(|bytes| out.extend_from_slice(&bytes))?))
}

fn cells<'a>(values: &'a dyn Array, typed: &'a Typed) -> Encoder<'a> {
    const FAR: &str = "it is too far from today";
    // The server would round a time to the digits that its column declares.
    let tick = if (0..6).contains(&typed.modifier) { POWERS_OF_TEN[6 - typed.modifier as usize] as i64 } else { 1 };
    let time = move |micros: i64| match micros % tick {
        0 => Ok(micros.to_be_bytes()),
        _ => Err("its seconds have more decimal places than the column"),
    };
    match values.data_type() {
        DataType::Boolean => {
            let flags = values.as_boolean();
            framed(values, move |row, out| {
                out.push(flags.value(row).into());
                Ok(())
            })
        }
        DataType::Int16 => fixed::<Int16Type, _>(values, |value| Ok(value.to_be_bytes())),
        DataType::Int32 => fixed::<Int32Type, _>(values, |value| Ok(value.to_be_bytes())),
        DataType::Int64 => fixed::<Int64Type, _>(values, |value| Ok(value.to_be_bytes())),
        DataType::Float32 => fixed::<Float32Type, _>(values, |value| Ok(value.to_be_bytes())),
        DataType::Float64 => fixed::<Float64Type, _>(values, |value| Ok(value.to_be_bytes())),
        DataType::Date32 => {
            fixed::<Date32Type, _>(values, |days| days.checked_sub(EPOCH_DAYS).map(i32::to_be_bytes).ok_or(FAR))
        }
        DataType::Time64(_) => fixed::<Time64MicrosecondType, _>(values, time),
        DataType::Timestamp(..) => fixed::<TimestampMicrosecondType, _>(values, move |micros| {
            time(micros.checked_sub(EPOCH_MICROS).ok_or(FAR)?)
        }),
        &DataType::Decimal128(_, scale) => {
            let numbers = values.as_primitive::<Decimal128Type>();
            framed(values, move |row, out| {
                numeric(numbers.value(row), scale, out);
                Ok(())
            })
        }
        DataType::Binary => {
            let binaries = values.as_binary::<i32>();
            framed(values, move |row, out| {
                out.extend_from_slice(binaries.value(row));
                Ok(())
            })
        }
        DataType::List(_) => {
            let lists = values.as_list::<i32>();
            let item = cells(lists.values(), typed);
            framed(values, move |row, out| {
                let (start, length) = (lists.value_offsets()[row], lists.value_length(row));
                // One dimension, which may hold nulls, and starts at 1.
                [1, 1, typed.scalar.oid() as i32, length, 1].into_iter().for_each(|word| out.put_i32(word));
                (start..start + length).try_for_each(|position| item(position as usize, out))
            })
        }
        _ => {
            let (texts, is_uuid, is_jsonb) =
                (values.as_string_view(), typed.scalar == Type::UUID, typed.scalar == Type::JSONB);
            framed(values, move |row, out| {
                let text = texts.value(row);
                if is_uuid {
                    let uuid =
                        uuid::Uuid::try_parse(text).map_err(|_| format!("{} is not a UUID", shown_value(text)))?;
                    out.extend_from_slice(uuid.as_bytes());
                } else {
                    // The version of the format.
                    out.extend(is_jsonb.then_some(1));
                    out.extend_from_slice(text.as_bytes());
                }
                Ok(())
            })
        }
    }
}

/// Digits in base 10,000, which part at the point.
pub(super) fn numeric(value: i128, scale: i8, out: &mut Vec<u8>) {
    let (mut rest, scale) = (value.unsigned_abs(), scale as usize);
    // Dividing 128 bits is slow.
    let mut take = |digits: usize| {
        let power = POWERS_OF_TEN[digits] as u64;
        let (higher, low) = match u64::try_from(rest) {
            Ok(small) => (u128::from(small / power), small % power),
            Err(_) => (rest / u128::from(power), (rest % u128::from(power)) as u64),
        };
        rest = higher;
        (low as i16, higher == 0)
    };
    let (mut groups, mut count, mut digits) = ([0_i16; 11], 0, if scale % 4 == 0 { 4 } else { scale % 4 });
    loop {
        let (group, is_last) = take(digits);
        (groups[count], count, digits) = (group * POWERS_OF_TEN[4 - digits] as i16, count + 1, 4);
        if is_last {
            break;
        }
    }
    // A column that declares no scale shows as many places as it is told, so only those that count are.
    let (fraction, zeros) = (scale.div_ceil(4), groups[..count].iter().take_while(|&&group| group == 0).count());
    let places = match groups[zeros..count].first() {
        Some(&last) if zeros < fraction => {
            (fraction - zeros) * 4 - [10, 100, 1000].iter().filter(|&&power| last % power == 0).count()
        }
        _ => 0,
    };
    let head =
        [(count - zeros) as i16, count as i16 - fraction as i16 - 1, if value < 0 { 0x4000 } else { 0 }, places as i16];
    head.iter().chain(groups[zeros..count].iter().rev()).for_each(|&word| out.put_i16(word));
}
