//! Cuts files into blocks of UTF-8 that probably end where a record does.

use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::{Decoder, DecoderResult, Encoding};

use super::ReadOptions;
use super::columns::PADDING;
use super::tokenizer::{Input, Tokenizer};
use crate::connect::files::FoundFile;
use crate::connect::flat::{Delimiter, FieldEnd, Layout};
use crate::connect::sheets::{SheetReader, SheetText};
use crate::error::{Error, Result, shown_path};
use crate::text::Charset;

/// A block and the positions of its cells fit in a core's own cache.
pub(super) const BLOCK_BYTES: usize = 192 << 10;
pub(super) const MAX_RECORD_BYTES: usize = 64 << 20;
/// Stands for bytes that are not text in the file's charset. It is not UTF-8 either, so the row becomes a bad one.
const MALFORMED: u8 = 0xFF;

/// What some text comes from: a file, or a sheet of one.
#[derive(Default)]
pub(super) struct Source {
    pub path: PathBuf,
    /// Among those that the reader reads.
    pub number: usize,
    pub bytes: u64,
    pub modified: Option<i64>,
    /// Its name, and the row of each line.
    pub sheet: Option<(String, Vec<u32>)>,
}

impl Source {
    /// Lines count from 0.
    pub fn place(&self, line: u64) -> String {
        match &self.sheet {
            Some((name, rows)) => {
                format!("{}, sheet `{name}`, row {}", shown_path(&self.path), rows.get(line as usize).unwrap_or(&0))
            }
            None => format!("{}:{}", shown_path(&self.path), line + 1),
        }
    }
}

pub(super) struct Block {
    pub file: Arc<Source>,
    pub text: Vec<u8>,
    /// For the first block of a file, the number of lines skipped before it.
    pub skipped_lines: Option<u64>,
    pub is_last: bool,
}

pub(super) struct Blocks {
    files: std::vec::IntoIter<FoundFile>,
    current: Option<OpenFile>,
    layout: Arc<Layout>,
    tokenizer: Tokenizer,
    skip_per_file: u64,
    left_to_skip: u64,
    block_bytes: usize,
    converted: Option<bytes::Bytes>,
    sheets: Option<Arc<SheetReader>>,
    /// The sheets of the current workbook that are still to come, the next one last.
    waiting: Vec<(FoundFile, SheetText)>,
    started: usize,
}

struct OpenFile {
    source: Arc<Source>,
    content: Box<dyn Read + Send>,
    decoding: Decoding,
    pending: Vec<u8>,
    ended: bool,
    skipped_lines: Option<u64>,
}

enum Decoding {
    None,
    UpTo(u8),
    With(Decoder),
}

impl Blocks {
    pub fn new(files: Vec<FoundFile>, layout: Arc<Layout>, options: &ReadOptions, block_bytes: usize) -> Self {
        Self {
            files: files.into_iter(),
            current: None,
            tokenizer: Tokenizer::new(Arc::clone(&layout), false),
            layout,
            skip_per_file: options.skip_per_file,
            left_to_skip: options.skip,
            converted: options.converted.clone(),
            sheets: options.sheets.clone(),
            waiting: Vec::new(),
            started: 0,
            block_bytes,
        }
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        let mut file = match self.current.take() {
            Some(file) => file,
            None => match self.start_next()? {
                Some(file) => file,
                None => return Ok(None),
            },
        };
        let cut = loop {
            // Reading as much again keeps the search for the end of a long record linear.
            file.read(self.block_bytes.max(file.pending.len()))?;
            if file.ended {
                break None;
            }
            if let Some(cut) = self.likely_record_end(&file.pending) {
                break Some(cut);
            }
            file.check_record_length()?;
        };
        let mut rest = Vec::new();
        if let Some(cut) = cut {
            rest.reserve(file.pending.len() - cut + self.block_bytes + PADDING);
            rest.extend(file.pending.drain(cut..));
        }
        let text = std::mem::replace(&mut file.pending, rest);
        let block = Block {
            file: Arc::clone(&file.source),
            text,
            skipped_lines: file.skipped_lines.take(),
            is_last: file.ended,
        };
        self.current = (!file.ended).then_some(file);
        Ok(Some(block))
    }

    fn start_next(&mut self) -> Result<Option<OpenFile>> {
        if let Some(sheets) = self.sheets.as_ref().filter(|_| self.waiting.is_empty())
            && let Some(workbook) = self.files.next()
        {
            self.waiting = sheets.read(&workbook)?.into_iter().rev().map(|sheet| (workbook.clone(), sheet)).collect();
        }
        let (found, content, sheet): (_, Box<dyn Read + Send>, _) = match self.waiting.pop() {
            Some((workbook, SheetText { name, text, rows })) => {
                (workbook, Box::new(Cursor::new(text)), Some((name, rows)))
            }
            None => match (self.files.next(), self.converted.take()) {
                (Some(found), Some(text)) => (found, Box::new(Cursor::new(text)), None),
                (Some(found), None) => found.open().map(|content| (found.clone(), content, None))?,
                (None, _) => return Ok(None),
            },
        };
        self.started += 1;
        let source = Source {
            path: found.to_path_buf(),
            number: self.started,
            bytes: found.bytes(),
            modified: found.modified(),
            sheet,
        };
        let mut file = OpenFile::new(source, content, self.layout.charset)?;
        self.skip_records(&mut file, self.skip_per_file)?;
        self.left_to_skip -= self.skip_records(&mut file, self.left_to_skip)?;
        Ok(Some(file))
    }

    /// Gives the number of records skipped, which is less than `count` in a shorter file.
    fn skip_records(&self, file: &mut OpenFile, count: u64) -> Result<u64> {
        let (mut skipped, mut at) = (0, 0);
        while skipped < count && !(file.ended && at == file.pending.len()) {
            let input = Input { text: &file.pending, is_last: file.ended };
            // A delimiter at the very end may be the start of a longer one.
            match self.tokenizer.skip_record(input, at).filter(|&end| file.ended || end < file.pending.len()) {
                Some(end) => (skipped, at) = (skipped + 1, end),
                None => {
                    file.discard(std::mem::take(&mut at));
                    file.check_record_length()?;
                    file.read(self.block_bytes.max(file.pending.len()))?;
                }
            }
        }
        file.discard(at);
        Ok(skipped)
    }

    /// A wrong guess costs time but changes no result: the scan notices, and parses the next block again.
    fn likely_record_end(&self, text: &[u8]) -> Option<usize> {
        const MOST_LINES_BACK: usize = 200;
        let alternatives = || self.layout.delimiters().flat_map(Delimiter::accepted);
        let reach = text.len().checked_sub(alternatives().map(<[u8]>::len).max().unwrap_or(0).max(4))?;
        let splits_delimiter = |cut: usize| {
            alternatives().any(|d| (1..d.len().min(cut + 1)).any(|back| text[cut - back..].starts_with(d)))
        };
        let Some(delimiter) = &self.layout.record_delimiter else {
            if let Some(line_end) = memchr::memrchr(b'\n', &text[..reach]).filter(|&at| !splits_delimiter(at + 1)) {
                return Some(line_end + 1);
            }
            let width = |end: &FieldEnd| if let FieldEnd::Width(width) = end { *width } else { 1 };
            let width: usize = self.layout.fields.iter().map(|field| width(&field.end)).sum();
            let character_starts = (0..reach).filter(|&at| text[at] & 0xC0 != 0x80);
            return character_starts.step_by(width).skip(1).filter(|&cut| !splits_delimiter(cut)).last();
        };
        let mut ends = (1..=reach)
            .rev()
            .filter(|&cut| delimiter.accepted().any(|d| text[..cut].ends_with(d)) && !splits_delimiter(cut));
        let last = ends.next()?;
        let Some([quote, _]) = self.layout.quoting.characters() else { return Some(last) };
        let quotes = |range: std::ops::Range<usize>| memchr::memchr_iter(quote, &text[range]).count();
        let (mut cut, mut open) = (last, quotes(0..last));
        for earlier in ends.take(MOST_LINES_BACK) {
            if open % 2 == 0 {
                break;
            }
            open -= quotes(earlier..cut);
            cut = earlier;
        }
        Some(if open % 2 == 0 { cut } else { last })
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_block().transpose()
    }
}

impl OpenFile {
    fn new(source: Source, mut content: Box<dyn Read + Send>, charset: Charset) -> Result<Self> {
        let mut head = Vec::new();
        content.by_ref().take(3).read_to_end(&mut head).map_err(|cause| Error::io("read", &source.path, cause))?;
        let (charset, mark) =
            Encoding::for_bom(&head).map_or((charset, 0), |(encoding, length)| (Charset::Other(encoding), length));
        let decoding = match charset {
            Charset::UpTo(last) => Decoding::UpTo(last),
            Charset::Utf16 => Decoding::With(encoding_rs::UTF_16BE.new_decoder_without_bom_handling()),
            Charset::Other(_) if charset == Charset::UTF_8 => Decoding::None,
            Charset::Other(encoding) => Decoding::With(encoding.new_decoder_without_bom_handling()),
        };
        let mut file = Self {
            source: Arc::new(source),
            content,
            decoding,
            pending: Vec::new(),
            ended: false,
            skipped_lines: Some(0),
        };
        file.decode(&head[mark..]);
        Ok(file)
    }

    fn read(&mut self, count: usize) -> Result<()> {
        if self.ended {
            return Ok(());
        }
        let mut raw = Vec::new();
        let target = if matches!(self.decoding, Decoding::None) { &mut self.pending } else { &mut raw };
        target.reserve(count + PADDING);
        let length = self
            .content
            .by_ref()
            .take(count as u64)
            .read_to_end(target)
            .map_err(|cause| Error::io("read", &self.source.path, cause))?;
        self.ended = length < count;
        self.decode(&raw);
        Ok(())
    }

    fn decode(&mut self, mut raw: &[u8]) {
        let out = &mut self.pending;
        match &mut self.decoding {
            Decoding::None => out.extend_from_slice(raw),
            Decoding::UpTo(u8::MAX) => out.extend_from_slice(encoding_rs::mem::decode_latin1(raw).as_bytes()),
            Decoding::UpTo(last) => out.extend(raw.iter().map(|byte| if byte <= last { *byte } else { MALFORMED })),
            Decoding::With(decoder) => {
                let mut buffer = [0; 16 << 10];
                loop {
                    let (result, read, written) =
                        decoder.decode_to_utf8_without_replacement(raw, &mut buffer, self.ended);
                    out.extend_from_slice(&buffer[..written]);
                    raw = &raw[read..];
                    match result {
                        DecoderResult::InputEmpty => break,
                        DecoderResult::Malformed(..) => out.push(MALFORMED),
                        DecoderResult::OutputFull => {}
                    }
                }
            }
        }
    }

    fn discard(&mut self, length: usize) {
        self.skipped_lines = self.skipped_lines.map(|lines| lines + count_lines(&self.pending[..length]));
        self.pending.drain(..length);
    }

    fn check_record_length(&self) -> Result<()> {
        if self.pending.len() > MAX_RECORD_BYTES {
            Err(record_too_long(&shown_path(&self.source.path)))
        } else {
            Ok(())
        }
    }
}

pub(super) fn record_too_long(place: &str) -> Error {
    Error::data(format!("{place}: a record is longer than 64 MiB, the limit"))
        .with_hint("look for a quote that is never closed, or check the record delimiter")
}

pub(super) fn count_lines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
