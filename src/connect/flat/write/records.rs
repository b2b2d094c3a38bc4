//! One batch to the bytes of its records.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::arrow::record_batch::RecordBatch;
use memchr::memmem;

use super::cells::{CellWriter, cell_texts};
use crate::connect::flat::{FieldEnd, FieldLayout, Layout, Quoting};
use crate::error::{Error, Result, shown_value};
use crate::text::Charset;

pub(super) struct RecordEncoder {
    layout: Arc<Layout>,
    fields: Vec<FieldFrame>,
    /// The delimiters that a reader would look for.
    hazards: Vec<Vec<u8>>,
}

/// What goes around a field's text.
struct FieldFrame {
    frame: Frame,
    end: Vec<u8>,
}

impl FieldFrame {
    #[inline(always)]
    fn write_end(&self, out: &mut Vec<u8>) {
        match self.end.as_slice() {
            [byte] => out.push(*byte),
            end => out.extend_from_slice(end),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Frame {
    Bare,
    Quoted(u8),
    QuotedIfNeeded(u8),
    Width(usize),
}

pub(super) struct Chunk {
    pub bytes: Vec<u8>,
    pub rows: usize,
    /// For each field, the values that were cut, or that hold a delimiter without quotes.
    pub harmed: Vec<u64>,
}

impl RecordEncoder {
    pub fn new(layout: Arc<Layout>) -> Self {
        let frame = |field: &FieldLayout| match (&field.end, layout.quoting) {
            (FieldEnd::Width(width), _) => Frame::Width(*width),
            (_, Quoting::Always([quote, _])) if field.data_type != DataType::Binary => Frame::Quoted(quote),
            (_, Quoting::AsNeeded(quote)) => Frame::QuotedIfNeeded(quote),
            _ => Frame::Bare,
        };
        let last = layout.fields.len().saturating_sub(1);
        let fields = layout.fields.iter().enumerate().map(|(index, field)| {
            let end = field.delimiter().or(layout.record_delimiter.as_ref().filter(|_| index == last));
            FieldFrame { frame: frame(field), end: end.map(|end| end.written().into()).unwrap_or_default() }
        });
        let as_read = |written: &str| written.replace("\r\n", "\n").into_bytes();
        let mut hazards: Vec<_> = layout.delimiters().map(|delimiter| as_read(delimiter.written())).collect();
        hazards.sort();
        hazards.dedup();
        Self { fields: fields.collect(), hazards, layout }
    }

    pub fn header(&self) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        for (frame, field) in self.fields.iter().zip(&self.layout.fields) {
            let start = out.len();
            out.extend_from_slice(field.label.as_bytes());
            self.frame(frame.frame, field, start, false, &mut out);
            out.extend_from_slice(&frame.end);
        }
        self.in_charset(out).map_err(|character| self.lacks(character, "the header".to_owned()))
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<Chunk> {
        let columns = batch.columns().iter().zip(&self.layout.fields);
        let columns: Vec<_> =
            columns.map(|(array, field)| CellWriter::new(array, field, self.layout.charset)).collect::<Result<_>>()?;
        let rows = batch.num_rows();
        let mut harmed = vec![0; columns.len()];
        let mut bytes = Vec::with_capacity(rows * columns.len() * 16);
        let is_optional = |field: &FieldFrame| matches!(field.frame, Frame::Bare | Frame::QuotedIfNeeded(_));
        if !(self.fields.iter().all(is_optional) && self.encode_bare(batch, &columns, &mut bytes)) {
            bytes.clear();
            for row in 0..rows {
                for (index, (column, field)) in columns.iter().zip(&self.fields).enumerate() {
                    if let Frame::Quoted(quote) = field.frame {
                        bytes.push(quote);
                        let start = bytes.len();
                        column.write(row, &mut bytes);
                        close_quotes(&mut bytes, start, quote);
                    } else {
                        let (start, layout) = (bytes.len(), &self.layout.fields[index]);
                        column.write(row, &mut bytes);
                        harmed[index] +=
                            u64::from(self.frame(field.frame, layout, start, column.is_null(row), &mut bytes));
                    }
                    field.write_end(&mut bytes);
                }
            }
        }
        let bytes =
            self.in_charset(bytes).map_err(|character| self.lacks(character, self.value_with(character, batch)))?;
        Ok(Chunk { bytes, rows, harmed })
    }

    /// Writes the values as they are, and tells whether that was right. Counting the delimiters in the whole batch
    /// afterwards is far cheaper than looking for them in each value.
    fn encode_bare(&self, batch: &RecordBatch, columns: &[CellWriter<'_>], out: &mut Vec<u8>) -> bool {
        for row in 0..batch.num_rows() {
            for (column, field) in columns.iter().zip(&self.fields) {
                column.write(row, out);
                field.write_end(out);
            }
        }
        let per_row = |needle: &[u8]| self.fields.iter().map(|field| count(&field.end, needle)).sum::<usize>();
        let is_as_expected = |needle: &[u8]| count(out, needle) == per_row(needle) * batch.num_rows();
        let needs_quotes =
            |quote| !is_as_expected(&[quote]) || !is_as_expected(b"\r") || has_text_like_null(batch, &self.layout);
        self.hazards.iter().all(|hazard| is_as_expected(hazard))
            && !matches!(self.layout.quoting, Quoting::AsNeeded(quote) if needs_quotes(quote))
    }

    /// Quotes, cuts or pads the value at `out[start..]`, and tells whether a reader would get something else.
    fn frame(&self, frame: Frame, field: &FieldLayout, start: usize, is_null: bool, out: &mut Vec<u8>) -> bool {
        let value = &out[start..];
        let has_delimiter = || {
            self.hazards
                .iter()
                .any(|hazard| value.windows(hazard.len()).any(|window| window[0] == hazard[0] && window == hazard))
        };
        match frame {
            Frame::Bare => return has_delimiter(),
            Frame::Quoted(quote) => put_in_quotes(out, start, quote),
            Frame::QuotedIfNeeded(quote) => {
                if !is_null
                    && (value == field.null_text.as_bytes()
                        || value.iter().any(|&byte| byte == quote || byte == b'\r')
                        || has_delimiter())
                {
                    put_in_quotes(out, start, quote);
                }
            }
            Frame::Width(width) => {
                let character_starts = || (0..value.len()).filter(|&at| value[at] & 0xC0 != 0x80);
                if let Some(cut) = character_starts().nth(width) {
                    out.truncate(start + cut);
                    return true;
                }
                out.resize(out.len() + width - character_starts().count(), b' ');
            }
        }
        false
    }

    fn in_charset(&self, text: Vec<u8>) -> Result<Vec<u8>, char> {
        if self.layout.charset == Charset::UTF_8 {
            Ok(text)
        } else {
            self.layout.charset.encode(&String::from_utf8_lossy(&text))
        }
    }

    fn value_with(&self, character: char, batch: &RecordBatch) -> String {
        let described = |(array, field): (_, &FieldLayout)| {
            let value = cell_texts(array, field).ok()?.into_iter().find(|text| text.contains(character))?;
            Some(format!("the value {} of field `{}`", shown_value(&value), field.name))
        };
        batch.columns().iter().zip(&self.layout.fields).find_map(described).unwrap_or_else(|| "a delimiter".to_owned())
    }

    fn lacks(&self, character: char, place: String) -> Error {
        Error::data(format!("{} has no character `{character}`, which is in {place}", self.layout.charset.name()))
    }
}

fn count(text: &[u8], needle: &[u8]) -> usize {
    match needle {
        [byte] => memchr::memchr_iter(*byte, text).count(),
        _ => memmem::find_iter(text, needle).count(),
    }
}

fn has_text_like_null(batch: &RecordBatch, layout: &Layout) -> bool {
    use datafusion::arrow::array::AsArray;
    batch.columns().iter().zip(&layout.fields).any(|(array, field)| {
        array.as_string_view_opt().is_some_and(|texts| texts.iter().flatten().any(|text| text == field.null_text))
    })
}

fn put_in_quotes(out: &mut Vec<u8>, start: usize, quote: u8) {
    out.insert(start, quote);
    close_quotes(out, start + 1, quote);
}

/// Doubles the quotes in the value at `out[start..]`, and ends it.
#[inline(always)]
fn close_quotes(out: &mut Vec<u8>, start: usize, quote: u8) {
    if let Some(first) = memchr::memchr(quote, &out[start..]) {
        for piece in out.split_off(start + first).split_inclusive(|&byte| byte == quote) {
            out.extend_from_slice(piece);
            out.extend(piece.last().filter(|&&last| last == quote));
        }
    }
    out.push(quote);
}
