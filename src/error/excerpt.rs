use std::ops::{Deref, Range};
use std::sync::Arc;

use super::{Error, Source, Span};

/// Text taken from a file that still knows where each part came from, after escapes and parameters have changed it.
#[derive(Clone)]
pub(crate) struct Excerpt {
    text: String,
    source: Arc<Source>,
    pieces: Vec<Piece>,
}

#[derive(Clone)]
struct Piece {
    start: usize,
    origin: Range<usize>,
    /// Whether the piece is the file's text byte for byte, and not something that stands for it.
    verbatim: bool,
}

impl Excerpt {
    pub fn empty(source: &Arc<Source>, at: usize) -> Self {
        let anchor = Piece { start: 0, origin: at..at, verbatim: true };
        Self { text: String::new(), source: Arc::clone(source), pieces: vec![anchor] }
    }

    pub fn of(source: &Arc<Source>, range: Range<usize>) -> Self {
        let mut excerpt = Self::empty(source, range.start);
        excerpt.push_verbatim(range);
        excerpt
    }

    pub fn whole(source: &Arc<Source>) -> Self {
        Self::of(source, 0..source.text.len())
    }

    /// A text that is in no file. `name` stands for it in errors.
    pub fn named(name: &str, text: &str) -> Self {
        Self::whole(&Source::new(name, text))
    }

    pub fn push_verbatim(&mut self, origin: Range<usize>) {
        self.pieces.push(Piece { start: self.text.len(), origin: origin.clone(), verbatim: true });
        self.text.push_str(&self.source.text[origin]);
    }

    pub fn push_standing_for(&mut self, text: &str, origin: Range<usize>) {
        self.pieces.push(Piece { start: self.text.len(), origin, verbatim: false });
        self.text.push_str(text);
    }

    /// The same text with some ranges replaced. The ranges are in order and do not overlap.
    pub fn replacing(&self, replacements: &[(Range<usize>, String)]) -> Self {
        let mut result = Self::empty(&self.source, self.origin(0..0).start);
        let mut done = 0;
        for (range, text) in replacements {
            self.copy_into(&mut result, done..range.start);
            result.push_standing_for(text, self.origin(range.clone()));
            done = range.end;
        }
        self.copy_into(&mut result, done..self.text.len());
        result
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut result = Self::empty(&self.source, self.origin(range.clone()).start);
        self.copy_into(&mut result, range);
        result
    }

    /// The excerpt for `part`, which must be borrowed from this one.
    pub fn part(&self, part: &str) -> Self {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.slice(start..start + part.len())
    }

    /// The trimmed, non-empty items of a list.
    pub fn items(&self, separators: &[char]) -> Vec<Self> {
        self.text.split(separators).map(str::trim).filter(|item| !item.is_empty()).map(|item| self.part(item)).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn span(&self) -> Span {
        self.span_of(0..self.text.len())
    }

    pub fn span_of(&self, range: Range<usize>) -> Span {
        self.source.span(self.origin(range))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.span().error(message)
    }

    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.start <= offset) - 1
    }

    fn origin(&self, range: Range<usize>) -> Range<usize> {
        let first = &self.pieces[self.piece_at(range.start)];
        let last = &self.pieces[self.piece_at(range.end.saturating_sub(1).max(range.start))];
        let start = first.origin.start + if first.verbatim { range.start - first.start } else { 0 };
        let end = if last.verbatim { last.origin.start + range.end - last.start } else { last.origin.end };
        start..end
    }

    fn copy_into(&self, target: &mut Self, range: Range<usize>) {
        let mut start = range.start;
        while start < range.end {
            let index = self.piece_at(start);
            let end = self.pieces.get(index + 1).map_or(range.end, |next| next.start.min(range.end));
            let verbatim = self.pieces[index].verbatim;
            target.pieces.push(Piece { start: target.text.len(), origin: self.origin(start..end), verbatim });
            target.text.push_str(&self.text[start..end]);
            start = end;
        }
    }
}

impl Deref for Excerpt {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl std::fmt::Display for Excerpt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
