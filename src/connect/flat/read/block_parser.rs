//! One block of text to columns and bad rows.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;

use super::ReadOptions;
use super::blocks::{Block, count_lines};
use super::columns::{Cells, Fault, PADDING, parse_column};
use super::simd::Splitter;
use super::tokenizer::{Input, Tokenizer};
use crate::connect::flat::Layout;
use crate::error::{Error, Result, shown_value};

#[derive(Debug)]
pub(super) struct BlockParser {
    layout: Arc<Layout>,
    splitter: Option<Splitter>,
    tokenizer: Tokenizer,
    /// For each field, whether its values are needed. The others are only checked.
    wanted: Vec<bool>,
    finds_empty_rows: bool,
}

pub(super) struct ParsedBlock {
    /// A value for every record, bad ones included.
    pub columns: Vec<Option<ArrayRef>>,
    pub rows: usize,
    pub bad_rows: Vec<BadRow>,
    /// Only looked for if they are to be dropped.
    pub empty_rows: Vec<usize>,
    /// The bytes that whole records took. The rest belongs with the next block.
    pub consumed: usize,
    pub lines: u64,
    /// The lines, counted from 0, that were joined with the next.
    pub joined_lines: Vec<u64>,
}

pub(super) struct BadRow {
    pub fault: Fault,
    /// Counted from 0 in the block.
    pub line: u64,
    pub text: String,
}

/// The cells of a block after the tokenizer, copied into the form that the SIMD splitter finds in place.
#[derive(Default)]
struct Tokenized {
    text: Vec<u8>,
    starts: Vec<u32>,
    records: Vec<Range<usize>>,
    faults: Vec<Fault>,
    joined: Vec<usize>,
    consumed: usize,
}

/// The columns of a few records that stand in a definition.
pub(crate) fn parse_records(layout: Layout, text: &str) -> Result<Vec<ArrayRef>> {
    let (layout, mut block) =
        (Arc::new(layout), Block { file: Arc::default(), text: text.into(), skipped_lines: None, is_last: true });
    let parsed = BlockParser::new(Arc::clone(&layout), &ReadOptions::default(), vec![true; layout.fields.len()])
        .parse(&mut block)?;
    match parsed.bad_rows.first() {
        Some(BadRow { fault, line, .. }) => Err(Error::invalid(format!(
            "line {}: field `{}`: {}",
            line + 1,
            layout.fields[fault.field].name,
            fault.cause
        ))),
        None => Ok(parsed.columns.into_iter().flatten().collect()),
    }
}

impl BlockParser {
    pub fn new(layout: Arc<Layout>, options: &ReadOptions, wanted: Vec<bool>) -> Self {
        let mut tokenizer = Tokenizer::new(Arc::clone(&layout), options.joins_lines);
        tokenizer.merges_delimiters = options.merges_delimiters;
        Self {
            splitter: Splitter::for_layout(&layout).filter(|_| !options.merges_delimiters),
            tokenizer,
            finds_empty_rows: options.drops_empty_rows && layout.fields.len() > 1,
            layout,
            wanted,
        }
    }

    #[cfg(test)]
    pub fn without_simd(self) -> Self {
        Self { splitter: None, ..self }
    }

    pub fn parse(&self, block: &mut Block) -> Result<ParsedBlock> {
        if let Some(delimiter) =
            self.layout.record_delimiter.as_ref().filter(|_| block.is_last && !block.text.is_empty())
            && !delimiter.accepted().any(|end| block.text.ends_with(end))
        {
            block.text.extend_from_slice(delimiter.written().as_bytes());
        }
        let length = block.text.len();
        let is_text = simdutf8::basic::from_utf8(&block.text).is_ok();
        block.text.extend_from_slice(&[0; PADDING]);
        let parsed = match self.parse_in_place(&block.text, is_text).transpose() {
            Some(parsed) => parsed,
            None => self.parse_by_record(Input { text: &block.text[..length], is_last: block.is_last }, is_text),
        };
        block.text.truncate(length);
        parsed
    }

    fn parse_in_place(&self, padded: &[u8], is_text: bool) -> Result<Option<ParsedBlock>> {
        let text = &padded[..padded.len() - PADDING];
        let Some(splitter) = self.splitter.filter(|_| is_text) else { return Ok(None) };
        let Some(split) = splitter.split(text) else { return Ok(None) };
        let width = self.layout.fields.len();
        let cells = Cells {
            text: padded,
            starts: &split.starts,
            width,
            has_crlf: split.has_crlf,
            has_doubled_quotes: split.has_doubled_quotes,
        };
        let extent = |row: usize| split.starts[row * width] as usize..cells.range(row, width - 1).end;
        let mut parsed = self.parse_cells(&cells, Vec::new(), text, extent)?;
        parsed.consumed = text.len();
        parsed.lines = if splitter.ends_records_with_lines() { split.record_ends as u64 } else { count_lines(text) };
        Ok(Some(parsed))
    }

    fn parse_by_record(&self, input: Input<'_>, is_text: bool) -> Result<ParsedBlock> {
        let Tokenized { text, starts, records, faults, joined, consumed } = self.tokenize(input, is_text);
        let cells = Cells {
            text: &text,
            starts: &starts,
            width: self.layout.fields.len(),
            has_crlf: false,
            has_doubled_quotes: true,
        };
        let mut parsed = self.parse_cells(&cells, faults, input.text, |row| records[row].clone())?;
        parsed.consumed = consumed;
        parsed.lines = count_lines(&input.text[..consumed]);
        let mut lines = LineCounter::new(input.text);
        parsed.joined_lines = joined.into_iter().map(|start| lines.line_of(start)).collect();
        Ok(parsed)
    }

    fn tokenize(&self, input: Input<'_>, is_text: bool) -> Tokenized {
        let mut out =
            Tokenized { text: Vec::with_capacity(input.text.len() + PADDING), starts: vec![0], ..Tokenized::default() };
        let mut cells = Vec::new();
        loop {
            let start = self.tokenizer.skip_blank_lines(input, out.consumed);
            out.consumed = start;
            let Some(record) =
                (start < input.text.len()).then(|| self.tokenizer.record(input, start, &mut cells)).flatten()
            else {
                break;
            };
            let fault = record.fault.or_else(|| if is_text { None } else { self.first_malformed(input.text, &cells) });
            if let Some((field, cause)) = fault {
                out.faults.push(Fault { row: out.records.len(), field, cause });
                cells.clear();
                cells.resize(self.layout.fields.len(), 0..0);
            }
            for cell in &cells {
                out.text.extend_from_slice(&input.text[cell.clone()]);
                out.text.push(0);
                out.starts.push(out.text.len() as u32);
            }
            out.joined.extend(record.spans_lines.then_some(start));
            out.records.push(start..record.delimiter.start);
            out.consumed = record.delimiter.end;
        }
        out.text.extend_from_slice(&[0; PADDING]);
        out
    }

    fn first_malformed(&self, text: &[u8], cells: &[Range<usize>]) -> Option<(usize, String)> {
        let cell = |index: usize| &text[cells[index].clone()];
        let is_malformed = |&index: &usize| {
            self.layout.fields[index].data_type != DataType::Binary && str::from_utf8(cell(index)).is_err()
        };
        let index = (0..cells.len()).find(is_malformed)?;
        let value = shown_value(&String::from_utf8_lossy(cell(index)));
        Some((
            index,
            format!(
                "{value} is not {} text; give the file's charset, such as windows-1251",
                self.layout.charset.name()
            ),
        ))
    }

    fn parse_cells(
        &self,
        cells: &Cells<'_>,
        mut faults: Vec<Fault>,
        raw: &[u8],
        extent: impl Fn(usize) -> Range<usize>,
    ) -> Result<ParsedBlock> {
        let parse = |(index, &wanted)| parse_column(cells, &self.layout, index, wanted, &mut faults);
        let columns = self.wanted.iter().enumerate().map(parse).collect::<Result<_>>()?;
        // The sort is stable, so a row keeps its structural fault, or else that of its leftmost field.
        faults.sort_by_key(|fault| fault.row);
        faults.dedup_by_key(|fault| fault.row);
        let mut lines = LineCounter::new(raw);
        let describe = |fault: Fault| {
            let extent = extent(fault.row);
            BadRow {
                fault,
                line: lines.line_of(extent.start),
                text: String::from_utf8_lossy(&raw[extent]).into_owned(),
            }
        };
        let bad_rows = faults.into_iter().map(describe).collect();
        let is_empty = |&row: &usize| (0..cells.width).all(|column| cells.range(row, column).is_empty());
        let empty_rows = if self.finds_empty_rows { (0..cells.rows()).filter(is_empty).collect() } else { Vec::new() };
        Ok(ParsedBlock {
            columns,
            rows: cells.rows(),
            bad_rows,
            empty_rows,
            consumed: 0,
            lines: 0,
            joined_lines: Vec::new(),
        })
    }
}

/// Gives the lines of rising offsets in one pass.
struct LineCounter<'t> {
    text: &'t [u8],
    offset: usize,
    line: u64,
}

impl<'t> LineCounter<'t> {
    fn new(text: &'t [u8]) -> Self {
        Self { text, offset: 0, line: 0 }
    }

    fn line_of(&mut self, offset: usize) -> u64 {
        self.line += count_lines(&self.text[std::mem::replace(&mut self.offset, offset)..offset]);
        self.line
    }
}
