//! The cells of one field to an Arrow array. A column that nobody uses goes through the same checks, but is not kept.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, ArrowPrimitiveType, BinaryBuilder, BooleanArray, BooleanBufferBuilder, PrimitiveArray, StringViewArray,
};
use datafusion::arrow::buffer::{Buffer, NullBuffer};
use datafusion::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, Int8Type, Int32Type, Int64Type, TimeUnit,
    TimestampMicrosecondType, TimestampMillisecondType,
};
use datafusion::common::ScalarValue;

use super::values;
use crate::connect::flat::{FieldEnd, FieldLayout, Layout, Quoting, Spelling};
use crate::error::{Error, Result, shown_value};
use crate::text::{self, Charset, DatePattern, MICROS_PER_DAY, NumberStyle};

/// Bytes after the last cell, so that any cell can be loaded as whole words.
pub(super) const PADDING: usize = 16;

/// Rows of cells. Every cell that is not of a byte field is UTF-8.
pub(super) struct Cells<'t> {
    pub text: &'t [u8],
    /// Cell `i` is `starts[i]..starts[i + 1] - 1`.
    pub starts: &'t [u32],
    pub width: usize,
    pub has_crlf: bool,
    pub has_doubled_quotes: bool,
}

impl Cells<'_> {
    pub fn rows(&self) -> usize {
        (self.starts.len() - 1) / self.width
    }

    #[inline(always)]
    pub fn range(&self, row: usize, column: usize) -> Range<usize> {
        let bounds = &self.starts[row * self.width + column..][..2];

        let (start, end) = (bounds[0] as usize, bounds[1] as usize - 1);
        let has_return = self.has_crlf && column + 1 == self.width && end > start && self.text[end - 1] == b'\r';
        start..end - usize::from(has_return)
    }

    #[inline(always)]
    fn column(&self, column: usize) -> impl Iterator<Item = Range<usize>> {
        let rows = self.starts.chunks_exact(self.width).zip(self.starts[1..].chunks_exact(self.width));
        let may_have_return = self.has_crlf && column + 1 == self.width;
        rows.map(
            #[inline(always)]
            move |(starts, nexts)| {
                let (start, end) = (starts[column] as usize, nexts[column] as usize - 1);
                start..end - usize::from(may_have_return && end > start && self.text[end - 1] == b'\r')
            },
        )
    }
}

pub(super) struct Fault {
    pub row: usize,
    pub field: usize,
    pub cause: String,
}

/// Reads one value as a file would spell it, such as a field's default.
pub(crate) fn parse_value(field: &FieldLayout, text: &str) -> Result<ScalarValue> {
    let field = FieldLayout { nullable: true, ..field.clone() };
    let layout = Layout {
        fields: vec![field],
        field_delimiter: None,
        record_delimiter: None,
        quoting: Quoting::Off,
        charset: Charset::UTF_8,
    };
    let padded = [text.as_bytes(), &[0; PADDING + 1]].concat();
    let cells = Cells {
        text: &padded,
        starts: &[0, text.len() as u32 + 1],
        width: 1,
        has_crlf: false,
        has_doubled_quotes: false,
    };
    let mut faults = Vec::new();
    match (parse_column(&cells, &layout, 0, true, &mut faults)?, faults.pop()) {
        (Some(array), None) => Ok(ScalarValue::try_from_array(&array, 0)?),
        (_, fault) => Err(Error::invalid(fault.map(|fault| fault.cause).unwrap_or_default())),
    }
}

pub(super) fn parse_column(
    cells: &Cells<'_>,
    layout: &Layout,
    index: usize,
    wanted: bool,
    faults: &mut Vec<Fault>,
) -> Result<Option<ArrayRef>> {
    let field = &layout.fields[index];
    let quoting = if matches!(field.end, FieldEnd::Width(_)) { Quoting::Off } else { layout.quoting };
    let mut column = Column { cells, index, field, quoting, wanted, faults, null_rows: Vec::new() };
    let spelling = &field.spelling;
    let is_inferred = matches!(spelling, Spelling::Inferred(_));
    // Where the type is only inferred, a leading zero marks a code.
    let is_number =
        |text: &[u8], start: usize| !(is_inferred && text[start] == b'0' && text[start + 1].is_ascii_digit());
    let array: ArrayRef = match (&field.data_type, spelling) {
        (DataType::Utf8View, Spelling::Plain) if !wanted && field.nullable => return Ok(None),
        (DataType::Utf8View, _) => Arc::new(column.strings()),
        (DataType::Binary, _) => column.bytes(layout.charset),
        (DataType::Int32, _) => Arc::new(column.values::<Int32Type>(
            #[inline(always)]
            |text, start, end| values::quick_integer(text, start, end)?.try_into().ok(),
            |text| values::integer(text, spelling),
        )),
        (DataType::Int64, _) => Arc::new(column.values::<Int64Type>(
            #[inline(always)]
            |text, start, end| values::quick_integer(text, start, end).filter(|_| is_number(text, start)),
            |text| values::integer(text, spelling),
        )),
        (DataType::Float64, _) => Arc::new(column.values::<Float64Type>(
            #[inline(always)]
            |text, start, end| values::quick_float(text, start, end).filter(|_| is_number(text, start)),
            |text| values::float(text, spelling),
        )),
        (&DataType::Decimal128(precision, scale), _) => {
            let whole_digits = usize::from(precision).saturating_sub(scale as usize);
            let array = column.values::<Decimal128Type>(
                #[inline(always)]
                |text, start, end| {
                    values::quick_decimal(text, start, end, whole_digits, scale as usize)
                        .filter(|_| is_number(text, start))
                },
                |text| values::decimal(text, spelling, precision, scale),
            );
            Arc::new(array.with_data_type(field.data_type.clone()))
        }
        (DataType::Boolean, _) => {
            let truth =
                |text: &str| text::parse_boolean(text).map(i8::from).ok_or_else(|| "is not true or false".to_owned());
            Arc::new(BooleanArray::from_unary(&column.values::<Int8Type>(|_, _, _| None, truth), |value| value != 0))
        }
        (DataType::Timestamp(TimeUnit::Millisecond, None), Spelling::Date(pattern)) => {
            Arc::new(column.dates::<TimestampMillisecondType>(pattern, |micros| micros.div_euclid(1000)))
        }
        (DataType::Timestamp(TimeUnit::Microsecond, _), Spelling::Date(pattern)) => Arc::new(
            column.dates::<TimestampMicrosecondType>(pattern, |micros| micros).with_data_type(field.data_type.clone()),
        ),
        (DataType::Date32, Spelling::Date(pattern)) => {
            Arc::new(column.dates::<Date32Type>(pattern, |micros| micros.div_euclid(MICROS_PER_DAY) as i32))
        }
        (other, _) => {
            return Err(Error::invalid(format!("field `{}`: a flat file cannot be read as {other}", field.name)));
        }
    };
    Ok(wanted.then_some(array))
}

struct Column<'c> {
    cells: &'c Cells<'c>,
    index: usize,
    field: &'c FieldLayout,
    quoting: Quoting,
    wanted: bool,
    faults: &'c mut Vec<Fault>,
    null_rows: Vec<usize>,
}

impl<'c> Column<'c> {
    fn dates<T: ArrowPrimitiveType>(
        &mut self,
        pattern: &DatePattern,
        unit: impl Fn(i64) -> T::Native,
    ) -> PrimitiveArray<T> {
        self.values(
            #[inline(always)]
            |text, start, end| pattern.parse_full_width(&text[start..end]).map(&unit),
            |text| {
                pattern
                    .parse(text.as_bytes())
                    .map(&unit)
                    .ok_or_else(|| format!("is not a date in the form {}", pattern.as_str()))
            },
        )
    }

    fn values<T: ArrowPrimitiveType>(
        &mut self,
        quick: impl Fn(&[u8], usize, usize) -> Option<T::Native>,
        thorough: impl Fn(&str) -> Result<T::Native, String>,
    ) -> PrimitiveArray<T> {
        let (cells, index) = (self.cells, self.index);
        let null_text = [self.field.null_text.as_bytes(), &[0; PADDING]].concat();
        let null_looks_like_value = quick(&null_text, 0, self.field.null_text.len()).is_some();
        let is_plain = match &self.field.spelling {
            Spelling::Number(pattern) => pattern.reads_plain_numbers(),
            Spelling::Inferred(style) => *style == NumberStyle::Point,
            _ => true,
        };
        let tries_quick = is_plain && !null_looks_like_value;
        let mut values = vec![T::Native::default(); if self.wanted { cells.rows() } else { 0 }];
        // The quick pass calls nothing, so it stays in registers. Where no value is kept, only its checks remain.
        let mut unusual = Vec::new();
        if !tries_quick {
            unusual.extend(0..cells.rows());
        } else if self.wanted {
            for (row, (cell, value)) in cells.column(index).zip(&mut values).enumerate() {
                match quick(cells.text, cell.start, cell.end) {
                    Some(parsed) => *value = parsed,
                    None => unusual.push(row),
                }
            }
        } else {
            for (row, cell) in cells.column(index).enumerate() {
                if quick(cells.text, cell.start, cell.end).is_none() {
                    unusual.push(row);
                }
            }
        }
        let quick = |cell: Range<usize>| if tries_quick { quick(cells.text, cell.start, cell.end) } else { None };
        for row in unusual {
            let parsed = self.unusual_value(row, &quick, &thorough);
            values.get_mut(row).into_iter().for_each(|value| *value = parsed);
        }
        PrimitiveArray::new(values.into(), self.nulls())
    }

    #[inline(never)]
    fn unusual_value<T: Default>(
        &mut self,
        row: usize,
        quick: &dyn Fn(Range<usize>) -> Option<T>,
        thorough: &dyn Fn(&str) -> Result<T, String>,
    ) -> T {
        if let Some(value) = quick(self.inner(row).0) {
            return value;
        }
        let Some(text) = self.content(row) else { return T::default() };
        let text = str::from_utf8(&text).unwrap_or("\u{FFFD}");
        thorough(text).unwrap_or_else(|cause| {
            self.fail(row, format!("{} {cause}", shown_value(text)));
            T::default()
        })
    }

    fn strings(&mut self) -> StringViewArray {
        let (cells, field) = (self.cells, self.field);
        let is_plain = field.null_text.is_empty() && matches!(field.spelling, Spelling::Plain);
        let (mut views, mut data) = (Vec::with_capacity(cells.rows()), Vec::new());
        for row in 0..cells.rows() {
            let (cell, quote) = self.inner(row);
            if is_plain && !cell.is_empty() && !(quote.is_some() && cells.has_doubled_quotes) {
                if self.wanted {
                    views.push(view(&cells.text[cell.start..], cell.len(), &mut data));
                }
                continue;
            }
            let text = self.content(row);
            if let Spelling::Matching(pattern) = &field.spelling
                && let Some(text) = text.as_deref().map(String::from_utf8_lossy)
                && let Some(cause) = match pattern.is_match(&text) {
                    Ok(matches) => {
                        (!matches).then(|| format!("{} does not match the field's format", shown_value(&text)))
                    }
                    Err(cause) => Some(cause),
                }
            {
                self.fail(row, cause);
            }
            if self.wanted {
                let text = text.unwrap_or_default();
                views.push(view(&text, text.len(), &mut data));
            }
        }
        data.shrink_to_fit();
        let buffers = if data.is_empty() { Vec::new() } else { vec![Buffer::from_vec(data)] };
        // SAFETY: `view` made every view, over `data`. The cells are UTF-8, and only ASCII was cut from their ends.
        unsafe { StringViewArray::new_unchecked(views.into(), buffers, self.nulls()) }
    }

    fn bytes(&mut self, charset: Charset) -> ArrayRef {
        let mut builder = BinaryBuilder::new();
        for row in 0..self.cells.rows() {
            // The whole file was decoded, so the field's own bytes come back by encoding it again.
            let encoded = |text: &[u8]| charset.encode(str::from_utf8(text).ok()?).ok().map(Cow::Owned);
            builder.append_option(self.content(row).map(|text| encoded(&text).unwrap_or(text)));
        }
        Arc::new(builder.finish())
    }

    /// A cell without its quotes and the blanks that the field trims, and the quote.
    #[inline(always)]
    fn inner(&self, row: usize) -> (Range<usize>, Option<u8>) {
        let (text, Range { mut start, mut end }) = (self.cells.text, self.cells.range(row, self.index));
        let quote = Some(text[start]).filter(|&first| self.quoting.opens(first) && end - start >= 2);
        if quote.is_some() {
            (start, end) = (start + 1, end - 1);
        }
        // Quotes protect the blanks of text, but not those around a number.
        if (self.field.trim_start || self.field.trim_end)
            && !(quote.is_some() && self.field.data_type == DataType::Utf8View)
        {
            if self.field.trim_start {
                start = end - text[start..end].trim_ascii_start().len();
            }
            if self.field.trim_end {
                end = start + text[start..end].trim_ascii_end().len();
            }
        }
        (start..end, quote)
    }

    /// The text of a cell's value, or `None` after noting that it has none.
    fn content(&mut self, row: usize) -> Option<Cow<'c, [u8]>> {
        let (cell, quote) = self.inner(row);
        let (text, field) = (&self.cells.text[cell], self.field);
        let is_string = field.data_type == DataType::Utf8View;
        let is_protected = is_string && quote.is_some() && matches!(self.quoting, Quoting::AsNeeded(_));
        if is_protected || !(text == field.null_text.as_bytes() || (text.is_empty() && !is_string)) {
            return Some(match quote {
                Some(quote) if text.contains(&quote) => undouble(text, quote).into(),
                _ => text.into(),
            });
        }
        match &field.default {
            Some(default) if !field.nullable => return Some(default.as_bytes().into()),
            None if !field.nullable => self.fail(row, "the value is missing, and the field is not nullable".to_owned()),
            _ => self.null_rows.push(row),
        }
        None
    }

    fn fail(&mut self, row: usize, cause: String) {
        self.faults.push(Fault { row, field: self.index, cause });
    }

    fn nulls(&self) -> Option<NullBuffer> {
        if !self.wanted || self.null_rows.is_empty() {
            return None;
        }
        let mut valid = BooleanBufferBuilder::new(self.cells.rows());
        valid.append_n(self.cells.rows(), true);
        self.null_rows.iter().for_each(|&row| valid.set_bit(row, false));
        Some(NullBuffer::new(valid.finish()))
    }
}

/// Arrow's view of the first `length` bytes of `text`. A longer value is copied to `data`.
#[inline(always)]
fn view(text: &[u8], length: usize, data: &mut Vec<u8>) -> u128 {
    match text.first_chunk() {
        Some(head) if length <= 12 => (u128::from_le_bytes(*head) & ((1 << (8 * length)) - 1)) << 32 | length as u128,
        _ => {
            let offset = data.len() as u32;
            if length > 12 {
                data.extend_from_slice(&text[..length]);
            }
            datafusion::arrow::array::make_view(&text[..length], 0, offset)
        }
    }
}

fn undouble(mut text: &[u8], quote: u8) -> Vec<u8> {
    let mut single = Vec::with_capacity(text.len());
    while let Some(at) = memchr::memchr(quote, text) {
        single.extend_from_slice(&text[..=at]);
        text = &text[at + 1..];
        text = text.strip_prefix(&[quote]).unwrap_or(text);
    }
    single.extend_from_slice(text);
    single
}
