//! Single values, for the functions that go row by row.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Decimal128Array, ListArray, MapArray, NullArray,
    PrimitiveArray, StringArray, StructArray,
};
use datafusion::arrow::buffer::{NullBuffer, OffsetBuffer};
use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNanoType, TimestampMicrosecondType,
};

use super::Call;
use crate::error::{Error, Result};
use crate::planner::spark::unsupported;
use crate::text::decimal;

const MAX_LENGTH: i64 = 100_000_000;
const MAX_BATCH_BYTES: usize = 1 << 30;

/// For a text or an array that is about to be made from a number.
pub(in crate::planner::spark) fn check_length(length: i64, bytes_each: usize) -> Result<usize> {
    if length.saturating_mul(bytes_each as i64) > MAX_LENGTH {
        return Err(Error::data(format!("a value would be larger than the limit of {} MB", MAX_LENGTH / 1_000_000)));
    }
    Ok(length.max(0) as usize)
}

pub(super) fn check_batch(bytes: usize) -> Result<()> {
    if bytes > MAX_BATCH_BYTES {
        Err(Error::data("the values of one batch of rows would be larger than the limit of 1 GiB"))
    } else {
        Ok(())
    }
}

/// A date is its days and a timestamp its microseconds. A struct is the list of its members, a map that of its
/// entries, and an interval that of its months, days and nanoseconds.
#[derive(Debug, Clone)]
pub(in crate::planner::spark) enum Cell {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal(i128, i8),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Cell>),
}

impl Cell {
    pub fn read(array: &dyn Array, row: usize) -> Result<Self> {
        let all = |items: &dyn Array| (0..items.len()).map(|item| Self::read(items, item)).collect::<Result<Self>>();
        Ok(match array.data_type() {
            of if of.is_null() || array.is_null(row) => Self::Null,
            DataType::Utf8 => array.as_string::<i32>().value(row).into(),
            DataType::Utf8View => array.as_string_view().value(row).into(),
            DataType::Boolean => array.as_boolean().value(row).into(),
            DataType::Int8 => Self::Int(array.as_primitive::<Int8Type>().value(row).into()),
            DataType::Int16 => Self::Int(array.as_primitive::<Int16Type>().value(row).into()),
            DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
            DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
            DataType::Date32 => array.as_primitive::<Date32Type>().value(row).into(),
            of if *of == crate::planner::spark::TIMESTAMP => {
                array.as_primitive::<TimestampMicrosecondType>().value(row).into()
            }
            DataType::Float32 => Self::Float(array.as_primitive::<Float32Type>().value(row).into()),
            DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into(),
            DataType::Decimal128(_, scale) => Self::Decimal(array.as_primitive::<Decimal128Type>().value(row), *scale),
            DataType::Binary => Self::Bytes(array.as_binary::<i32>().value(row).to_vec()),
            DataType::List(_) => all(&array.as_list::<i32>().value(row))?,
            DataType::Map(..) => all(&array.as_map().value(row))?,
            DataType::Struct(_) => {
                array.as_struct().columns().iter().map(|member| Self::read(member, row)).collect::<Result<_>>()?
            }
            _ if let Some(lengths) = array.as_primitive_opt::<IntervalMonthDayNanoType>() => {
                let length = lengths.value(row);
                Self::List(vec![length.months.into(), length.days.into(), length.nanoseconds.into()])
            }
            other => return Err(unsupported(format!("a value of type {other}"))),
        })
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn int(&self) -> i64 {
        match self {
            Self::Int(number) => *number,
            Self::Bool(truth) => (*truth).into(),
            _ => 0,
        }
    }

    pub fn float(&self) -> f64 {
        match self {
            Self::Float(number) if number.is_nan() => f64::NAN,
            Self::Float(number) => *number,
            Self::Decimal(digits, scale) => decimal::to_float(*digits, *scale),
            other => other.int() as f64,
        }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { self.text().as_bytes() }
    }

    pub fn list(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Null past the end.
    pub fn at(&self, position: usize) -> &Self {
        self.list().get(position).unwrap_or(&Self::Null)
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.bytes().len() + self.list().iter().map(Self::size).sum::<usize>()
    }
}

/// Spark's order: null is first, and NaN last.
impl Ord for Cell {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => other.is_null().cmp(&self.is_null()),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
            (Self::Decimal(a, _), Self::Decimal(b, _)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            (a, b) => (a.int(), a.bytes()).cmp(&(b.int(), b.bytes())),
        }
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}

macro_rules! cells_from {
    ($($of:ty => $make:expr),*) => {$(
        impl From<$of> for Cell {
            fn from(value: $of) -> Self {
                $make(value)
            }
        }
    )*};
}
cells_from!(
    bool => Cell::Bool, i64 => Cell::Int, f64 => Cell::Float, String => Cell::Text, Vec<u8> => Cell::Bytes,
    i32 => |number| Cell::Int(i64::from(number)), u32 => |number| Cell::Int(i64::from(number)),
    usize => |number| Cell::Int(number as i64), &str => |text| Cell::Text(String::from(text)), &Cell => Cell::clone
);

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> FromIterator<T> for Cell {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

/// The arguments of a function in one row.
pub(in crate::planner::spark) struct Row<'r> {
    pub cells: Vec<Cell>,
    pub call: &'r Call<'r>,
}

impl Row<'_> {
    pub fn of(&self, position: usize) -> &DataType {
        self.call.columns.get(position).map_or(&DataType::Null, |column| column.data_type())
    }
}

impl std::ops::Index<usize> for Row<'_> {
    type Output = Cell;

    fn index(&self, position: usize) -> &Cell {
        self.cells.get(position).unwrap_or(&Cell::Null)
    }
}

/// Integers wrap into a narrower type.
pub(super) fn build(cells: Vec<Cell>, of: &DataType) -> Result<ArrayRef> {
    fn numbers<T: ArrowPrimitiveType>(cells: &[Cell], native: fn(&Cell) -> T::Native) -> ArrayRef {
        Arc::new(cells.iter().map(|cell| (!cell.is_null()).then(|| native(cell))).collect::<PrimitiveArray<T>>())
    }
    let present = || cells.iter().map(|cell| (!cell.is_null()).then_some(cell));
    let nulls = || Some(present().map(|cell| cell.is_some()).collect::<NullBuffer>());
    let offsets = || OffsetBuffer::<i32>::from_lengths(cells.iter().map(|cell| cell.list().len()));
    let items = |of| build(cells.iter().flat_map(Cell::list).cloned().collect(), of);
    Ok(match of {
        DataType::Null => Arc::new(NullArray::new(cells.len())),
        DataType::Boolean => Arc::new(present().map(|cell| Some(cell?.int() != 0)).collect::<BooleanArray>()),
        DataType::Int8 => numbers::<Int8Type>(&cells, |cell| cell.int() as i8),
        DataType::Int16 => numbers::<Int16Type>(&cells, |cell| cell.int() as i16),
        DataType::Int32 => numbers::<Int32Type>(&cells, |cell| cell.int() as i32),
        DataType::Int64 => numbers::<Int64Type>(&cells, Cell::int),
        DataType::Date32 => numbers::<Date32Type>(&cells, |cell| cell.int() as i32),
        DataType::Timestamp(..) => numbers::<TimestampMicrosecondType>(&cells, Cell::int),
        DataType::Float32 => numbers::<Float32Type>(&cells, |cell| cell.float() as f32),
        DataType::Float64 => numbers::<Float64Type>(&cells, Cell::float),
        DataType::Decimal128(..) => {
            let digits =
                cells.iter().map(|cell| if let Cell::Decimal(digits, _) = cell { Some(*digits) } else { None });
            Arc::new(digits.collect::<Decimal128Array>().with_data_type(of.clone()))
        }
        DataType::Utf8 => Arc::new(present().map(|cell| cell.map(Cell::text)).collect::<StringArray>()),
        DataType::Binary => Arc::new(present().map(|cell| cell.map(Cell::bytes)).collect::<BinaryArray>()),
        DataType::List(item) => {
            Arc::new(ListArray::try_new(item.clone(), offsets(), items(item.data_type())?, nulls())?)
        }
        DataType::Map(entry, _) => Arc::new(MapArray::try_new(
            entry.clone(),
            offsets(),
            items(entry.data_type())?.as_struct().clone(),
            nulls(),
            false,
        )?),
        DataType::Struct(fields) => {
            let members = fields.iter().enumerate().map(|(position, field)| {
                build(cells.iter().map(|cell| cell.at(position).clone()).collect(), field.data_type())
            });
            Arc::new(StructArray::try_new_with_length(
                fields.clone(),
                members.collect::<Result<_>>()?,
                nulls(),
                cells.len(),
            )?)
        }
        other => return Err(unsupported(format!("a result of type {other}"))),
    })
}
