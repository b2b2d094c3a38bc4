use std::fmt;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Error, Result, shown_path};

/// The text of a definition file or of a statement.
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub const MAX_BYTES: u64 = 16 << 20;

    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }

    /// Reads a definition file. `encoding` gets its bytes, because XML names its own.
    pub fn read(path: &Path, encoding: impl FnOnce(&[u8]) -> &'static encoding_rs::Encoding) -> Result<Arc<Self>> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(Self::MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::io("read", path, cause))?;
        let name = shown_path(path);
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(Error::invalid(format!("{name} is larger than 16 MiB, the limit for a definition")));
        }
        let (text, encoding, malformed) = encoding(&bytes).decode(&bytes);
        let source = Self::new(name, text);
        if malformed {
            let at = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return Err(source.span(at..at + 1).error(format!("this file is not {} text", encoding.name())));
        }
        Ok(source)
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        let start = self.text.floor_char_boundary(range.start);
        Span {
            source: Arc::clone(self),
            range: start..self.text.ceil_char_boundary(range.end.max(start).min(self.text.len())),
        }
    }

    /// The byte offset of a line and a column, both counted from 1.
    pub fn offset(&self, line: usize, column: usize) -> usize {
        let start: usize = self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let rest = &self.text[start..];
        start + rest.char_indices().nth(column.saturating_sub(1)).map_or(rest.len(), |(at, _)| at)
    }
}

/// A stretch of a definition file or of a statement.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Span {
    /// The name of the file.
    pub fn file(&self) -> &str {
        &self.source.name
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        self.before().matches('\n').count() + 1
    }

    /// The character of that line at which the span starts, counted from 1.
    pub fn column(&self) -> usize {
        self.before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self)
    }

    /// Its bytes, if it lies in the text of this name.
    pub(crate) fn range_in(&self, name: &str) -> Option<Range<usize>> {
        (self.file() == name).then(|| self.range.clone())
    }

    pub(super) fn source_text(&self) -> &str {
        &self.source.text
    }

    pub(super) fn first_line(&self) -> Range<usize> {
        let length = self.source.text[self.range.clone()].find(['\r', '\n']).unwrap_or(self.range.len());
        self.range.start..self.range.start + length
    }

    fn before(&self) -> &str {
        self.source.text.get(..self.range.start).unwrap_or_default()
    }
}

/// Serde's form of a span. It leaves out the file's text, which may hold passwords, so what is read back can only be compared.
pub(crate) struct Place;

impl Place {
    pub fn serialize<S: Serializer>(span: &Span, out: S) -> Result<S::Ok, S::Error> {
        (span.file(), &span.range).serialize(out)
    }

    pub fn deserialize<'d, D: Deserializer<'d>>(input: D) -> Result<Span, D::Error> {
        <(String, _)>::deserialize(input).map(|(name, range)| Span { source: Source::new(name, ""), range })
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range == other.range && self.file() == other.file()
    }
}

impl Eq for Span {}

impl PartialOrd for Span {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        (self.file(), self.range.start, self.range.end).partial_cmp(&(other.file(), other.range.start, other.range.end))
    }
}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.range.hash(state);
    }
}
