//! Splits text into records and fields, one at a time, for any layout.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;

use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Layout, Quoting};

/// Bounds the look-ahead for a file whose delimiter is not the declared one.
const MAX_JOINED_LINES: usize = 16;

#[derive(Debug)]
pub(super) struct Tokenizer {
    layout: Arc<Layout>,
    joins_lines: bool,
    pub merges_delimiters: bool,
    skips_blank_lines: bool,
    starts_delimiter: [bool; 256],
}

pub(super) struct Record {
    /// The record's delimiter. Its text ends where this starts.
    pub delimiter: Range<usize>,
    /// The field at fault and the cause.
    pub fault: Option<(usize, String)>,
    pub spans_lines: bool,
}

/// Some text, and whether the file ends with it. If more may follow, a search that reaches its end gives `None`.
#[derive(Clone, Copy)]
pub(super) struct Input<'t> {
    pub text: &'t [u8],
    pub is_last: bool,
}

/// What a field ran into.
enum Stop {
    /// The field's cell, and its delimiter.
    Own(Range<usize>, Range<usize>),
    RecordEnd(Range<usize>),
    /// A cause, and the place from which to look for the end of the record.
    Fault(String, usize),
    /// A field delimiter in the last field, and the place after it.
    ExtraField(usize),
}

impl Tokenizer {
    pub fn new(layout: Arc<Layout>, joins_lines: bool) -> Self {
        let mut starts_delimiter = [false; 256];
        for delimiter in layout.delimiters().flat_map(Delimiter::accepted) {
            starts_delimiter[usize::from(delimiter[0])] = true;
        }
        // With one field, or one field a line, a blank line is a null.
        let skips_blank_lines =
            layout.fields.len() > 1 && layout.fields[0].delimiter() != layout.record_delimiter.as_ref();
        Self { layout, joins_lines, merges_delimiters: false, skips_blank_lines, starts_delimiter }
    }

    /// Where the next record starts.
    pub fn skip_blank_lines(&self, input: Input<'_>, mut at: usize) -> usize {
        let Some(delimiter) = &self.layout.record_delimiter else {
            // Fixed-width records need no delimiter, but may still stand on lines.
            return at + input.text[at..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        };
        // Blanks are data where they pad a fixed width or part the fields.
        let skips_blanks = !self.starts_delimiter[usize::from(b' ')] && self.layout.fields[0].delimiter().is_some();
        let after_blanks =
            |at: usize| at + input.text[at..].iter().take_while(|&&byte| skips_blanks && byte == b' ').count();
        while self.skips_blank_lines
            && let Some(length) = delimiter.matched(&input.text[after_blanks(at)..])
        {
            at = after_blanks(at) + length;
        }
        at
    }

    /// Reads the record at `start`. A quoted cell keeps its quotes.
    pub fn record(&self, input: Input<'_>, start: usize, cells: &mut Vec<Range<usize>>) -> Option<Record> {
        self.read(input, start, cells, self.joins_lines)
    }

    fn read(&self, input: Input<'_>, start: usize, cells: &mut Vec<Range<usize>>, joins_lines: bool) -> Option<Record> {
        cells.clear();
        let count = self.layout.fields.len();
        let bad = |delimiter, field, cause| Record { delimiter, fault: Some((field, cause)), spans_lines: false };
        // The verdict on the first line alone, kept while we try whether the next lines complete it.
        let mut short_line: Option<Record> = None;
        let (mut delimiter, mut joined) = (start..start, 0);
        for (index, field) in self.layout.fields.iter().enumerate() {
            let (field_start, is_last) = (delimiter.end, index + 1 == count);
            let mut stop = self.field(input, field, field_start, is_last)?;
            loop {
                match stop {
                    Stop::Own(cell, end) => {
                        cells.push(cell);
                        delimiter = end;
                        while let Some(own) = field.delimiter().filter(|_| self.merges_delimiters && !is_last)
                            && let Some(length) = own.matched(&input.text[delimiter.end..])
                        {
                            delimiter.end += length;
                        }
                        break;
                    }
                    Stop::RecordEnd(end) => {
                        let cause = match field.end {
                            FieldEnd::Width(width) => {
                                format!("the record ends inside this field of {width} characters")
                            }
                            _ if is_last => "the record ends without this field's delimiter".to_owned(),
                            _ => format!("too few fields: the record has {} of {count}", index + 1),
                        };
                        let next = end.end;
                        short_line.get_or_insert_with(|| bad(end, index, cause));
                        joined += 1;
                        let is_bare_text = field.data_type == DataType::Utf8View
                            && field.delimiter().is_some()
                            && self.opening_quote(input.text, field, field_start).is_none();
                        if !(joins_lines && is_bare_text && !is_last && joined <= MAX_JOINED_LINES)
                            || (input.is_last && next == input.text.len())
                        {
                            return short_line;
                        }
                        // Where each field names its delimiter, one that starts a line ends the value before it.
                        let ends_value = index == 0
                            && self.layout.field_delimiter.is_none()
                            && field.delimiter().is_some_and(|own| own.matched(&input.text[next..]).is_some());
                        if self.read(input, next, &mut Vec::new(), false)?.fault.is_none() && !ends_value {
                            return short_line;
                        }
                        stop = self.find_end(input, field, field_start, next, is_last)?;
                    }
                    _ if short_line.is_some() => return short_line,
                    Stop::Fault(cause, from) => return Some(bad(self.line_end(input, from)?, index, cause)),
                    Stop::ExtraField(from) => {
                        let (end, extra) = self.skip_fields(input, from)?;
                        let mut cause = format!("too many fields: the record has {}, not {count}", count + extra);
                        if self.layout.quoting == Quoting::Off && input.text[start..end.start].contains(&b'"') {
                            cause.push_str(" (quotes are data unless quotedStrings is true)");
                        }
                        return Some(bad(end, index, cause));
                    }
                }
            }
        }
        if let (Some(FieldEnd::Width(_)), Some(record_delimiter)) =
            (self.layout.fields.last().map(|field| &field.end), &self.layout.record_delimiter)
        {
            let Some(length) = record_delimiter.matched(&input.text[delimiter.end..]) else {
                return Some(bad(
                    self.line_end(input, delimiter.end)?,
                    count - 1,
                    "the record is longer than its fields".to_owned(),
                ));
            };
            delimiter.end += length;
        }
        Some(Record { delimiter, fault: None, spans_lines: joined > 0 })
    }

    fn field(&self, input: Input<'_>, field: &FieldLayout, start: usize, is_last: bool) -> Option<Stop> {
        if let FieldEnd::Width(width) = field.end {
            return self.fixed_field(input, start, width);
        }
        let Some(open) = self.opening_quote(input.text, field, start) else {
            return self.find_end(input, field, start, start, is_last);
        };
        let Some(after) = after_closing_quote(input.text, open) else {
            return input.is_last.then(|| Stop::Fault("a quote is never closed".to_owned(), open));
        };
        let stop = self.find_end(input, field, after, after, is_last)?;
        Some(match stop {
            Stop::Own(gap, end)
                if gap.is_empty() || (field.trim_end && input.text[gap.clone()].trim_ascii().is_empty()) =>
            {
                Stop::Own(open..after, end)
            }
            Stop::RecordEnd(ref end) if end.start == after => stop,
            Stop::ExtraField(_)
                if self.layout.field_delimiter.as_ref().is_some_and(|d| d.matched(&input.text[after..]).is_some()) =>
            {
                stop
            }
            // The opening quote may be a stray one, so only its own line is given up.
            _ => Stop::Fault("text follows the closing quote; write a quote inside quotes twice".to_owned(), open),
        })
    }

    fn opening_quote(&self, text: &[u8], field: &FieldLayout, start: usize) -> Option<usize> {
        let is_blank = |&&byte: &&u8| field.trim_start && byte == b' ' && !self.starts_delimiter[usize::from(byte)];
        let first = start + text[start..].iter().take_while(is_blank).count();
        text.get(first).is_some_and(|&byte| self.layout.quoting.opens(byte)).then_some(first)
    }

    fn find_end(
        &self,
        input: Input<'_>,
        field: &FieldLayout,
        start: usize,
        mut at: usize,
        is_last: bool,
    ) -> Option<Stop> {
        let matched = |delimiter: Option<&Delimiter>, at: usize| {
            delimiter.and_then(|delimiter| delimiter.matched(&input.text[at..]))
        };
        while let Some(found) = self.next_candidate(input.text, at) {
            let own = matched(field.delimiter(), found);
            let record = matched(self.layout.record_delimiter.as_ref(), found);
            let extra = if is_last { matched(self.layout.field_delimiter.as_ref(), found) } else { None };
            match (own, record, extra) {
                (Some(length), ..) if own >= record && own >= extra => {
                    return Some(Stop::Own(start..found, found..found + length));
                }
                (_, Some(length), _) if record >= extra => return Some(Stop::RecordEnd(found..found + length)),
                (.., Some(length)) => return Some(Stop::ExtraField(found + length)),
                _ => at = found + 1,
            }
        }
        input.end().map(Stop::RecordEnd)
    }

    fn fixed_field(&self, input: Input<'_>, start: usize, width: usize) -> Option<Stop> {
        let mut at = start;
        for _ in 0..width {
            let Some(&byte) = input.text.get(at) else { return input.end().map(Stop::RecordEnd) };
            match &self.layout.record_delimiter {
                Some(delimiter) if self.starts_delimiter[usize::from(byte)] => {
                    if let Some(length) = delimiter.matched(&input.text[at..]) {
                        return Some(Stop::RecordEnd(at..at + length));
                    }
                }
                None if byte == b'\n' || byte == b'\r' => {
                    return Some(Stop::Fault(format!("the line ends inside this field of {width} characters"), at));
                }
                _ => {}
            }
            at += 1 + input.text[at + 1..].iter().take(3).take_while(|&&next| next & 0xC0 == 0x80).count();
        }
        Some(Stop::Own(start..at, at..at))
    }

    /// The end of the record at `start`, whatever its fields are. For headers.
    pub fn skip_record(&self, input: Input<'_>, start: usize) -> Option<usize> {
        match self.layout.record_delimiter {
            Some(_) if self.skips_blank_lines || self.layout.fields.len() == 1 => {
                Some(self.skip_fields(input, start)?.0.end)
            }
            _ => Some(self.read(input, self.skip_blank_lines(input, start), &mut Vec::new(), false)?.delimiter.end),
        }
    }

    /// The next record delimiter outside quotes, and the number of fields before it.
    fn skip_fields(&self, input: Input<'_>, mut at: usize) -> Option<(Range<usize>, usize)> {
        let (mut fields, mut starts_field) = (1, true);
        loop {
            if starts_field && input.text.get(at).is_some_and(|&byte| self.layout.quoting.opens(byte)) {
                match after_closing_quote(input.text, at) {
                    Some(after) if self.next_candidate(input.text, after) == Some(after) => at = after,
                    None if !input.is_last => return None,
                    _ => {}
                }
            }
            let Some(found) = self.next_candidate(input.text, at) else { return Some((input.end()?, fields)) };
            let matched = |delimiter: &Option<Delimiter>| delimiter.as_ref()?.matched(&input.text[found..]);
            if let Some(length) = matched(&self.layout.record_delimiter) {
                return Some((found..found + length, fields));
            }
            let length = matched(&self.layout.field_delimiter);
            starts_field = length.is_some();
            fields += usize::from(starts_field);
            at = found + length.unwrap_or(1);
        }
    }

    /// The next record delimiter, quoted or not.
    fn line_end(&self, input: Input<'_>, mut at: usize) -> Option<Range<usize>> {
        let Some(delimiter) = &self.layout.record_delimiter else { return Some(at..(at + 1).min(input.text.len())) };
        while let Some(found) = self.next_candidate(input.text, at) {
            if let Some(length) = delimiter.matched(&input.text[found..]) {
                return Some(found..found + length);
            }
            at = found + 1;
        }
        input.end()
    }

    #[inline]
    fn next_candidate(&self, text: &[u8], from: usize) -> Option<usize> {
        text[from..].iter().position(|&byte| self.starts_delimiter[usize::from(byte)]).map(|offset| from + offset)
    }
}

impl Input<'_> {
    fn end(&self) -> Option<Range<usize>> {
        self.is_last.then_some(self.text.len()..self.text.len())
    }
}

fn after_closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr::memchr(text[open], &text[at..])? + 1;
        if text.get(at) != Some(&text[open]) {
            return Some(at);
        }
        at += 1;
    }
}
