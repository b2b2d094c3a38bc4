//! Steps over JSON and checks it, without decoding it. What is rare, such as an escape, is left to the parser.

use jiter::Jiter;

use super::MAX_DEPTH;

/// Each method gives `None` where the text is not JSON.
pub(super) struct Scanner<'t> {
    bytes: &'t [u8],
    pub at: usize,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { bytes: text.as_bytes(), at: 0 }
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, token: u8) -> bool {
        let is_there = self.peek() == Some(token);
        self.at += usize::from(is_there);
        is_there
    }

    /// At the opening bracket. Calls `item` at the start of each item or field.
    #[inline(always)]
    pub fn each(&mut self, closing: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.at += 1;
        if self.take(closing) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return self.take(closing).then_some(());
            }
        }
    }

    /// A field's name in its quotes, and whether it has no escape. The colon is taken too.
    #[inline(always)]
    pub fn name(&mut self) -> Option<(&'t [u8], bool)> {
        let start = (self.peek()? == b'"').then_some(self.at)?;
        let (is_plain, end) = (self.string()?, self.at);
        self.take(b':').then(|| (&self.bytes[start..end], is_plain))
    }

    /// `depth` is the number of containers around it.
    #[inline(always)]
    pub fn value(&mut self, depth: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string().map(drop),
            b'1'..=b'9' => self.number(),
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            b'[' | b'{' => self.container(depth),
            _ => self.by_parser(),
        }
    }

    fn container(&mut self, depth: usize) -> Option<()> {
        match self.bytes[self.at] {
            _ if depth >= MAX_DEPTH => None,
            b'[' => self.each(b']', |this| this.value(depth + 1)),
            _ => self.each(b'}', |this| this.name().and_then(|_| this.value(depth + 1))),
        }
    }

    #[inline(always)]
    fn word<const N: usize>(&mut self, word: &[u8; N]) -> Option<()> {
        (self.bytes[self.at..].first_chunk() == Some(word)).then(|| self.at += N)
    }

    #[inline(always)]
    fn number(&mut self) -> Option<()> {
        const PLAIN_DIGITS: usize = 100;
        let digits_end =
            |start: usize| start + self.bytes[start..].iter().take_while(|own| own.is_ascii_digit()).count();
        let mut end = digits_end(self.at);
        if let Some([b'.', b'0'..=b'9']) = self.bytes[end..].first_chunk() {
            end = digits_end(end + 1);
        }
        if matches!(self.bytes.get(end), Some(b'.' | b'e' | b'E')) || end - self.at > PLAIN_DIGITS {
            return self.by_parser();
        }
        self.at = end;
        Some(())
    }

    /// Tells whether it has no escape. It looks at eight bytes at a time.
    #[inline(always)]
    fn string(&mut self) -> Option<bool> {
        const ONES: u64 = u64::MAX / 255;
        // The lowest bit that this sets is exact; a borrow can only spoil the higher ones.
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let mut end = self.at + 1;
        loop {
            let Some(chunk) = self.bytes[end..].first_chunk() else {
                end += self.bytes[end..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
                break;
            };
            let word = u64::from_le_bytes(*chunk);
            let stops = (equal(word, b'"') | equal(word, b'\\') | below(word, b' ')) & (ONES << 7);
            if stops != 0 {
                end += stops.trailing_zeros() as usize / 8;
                break;
            }
            end += 8;
        }
        if self.bytes[end] != b'"' {
            return self.by_parser().map(|()| false);
        }
        self.at = end + 1;
        Some(true)
    }

    /// Of a value that is no container.
    #[cold]
    fn by_parser(&mut self) -> Option<()> {
        let mut parser = Jiter::new(&self.bytes[self.at..]);
        parser.next_skip().ok().map(|()| self.at += parser.current_index())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::super::json;
    use super::Scanner;

    #[test]
    fn it_takes_what_the_parser_takes() {
        const TEXT: &str = r#" {"id": 10, "a long name of a field": [true,false,null, -1, 0.5, 12.50, 1e-3, {}, []], "é\n": "\u0410\ud83d\ude00\\", "s":""}"#;
        let letters = Vec::from_iter("\"\\{}[],: \n\u{1}#]!01.-eEutfné".chars().map(Some).chain([None; 4]));
        let edits = prop::collection::vec((any::<Index>(), select(letters), any::<bool>()), 0..3);
        let config =
            Config { cases: 20_000, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&edits, |edits| {
            let mut letters = Vec::from_iter(TEXT.chars());
            for (place, letter, replaces) in edits {
                let at = place.index(letters.len());
                letters.splice(at..at + usize::from(replaces), letter);
            }
            let text = String::from_iter(letters);
            let mut scanner = Scanner::new(&text);
            prop_assert_eq!(
                scanner.value(0).is_some() && scanner.peek().is_none(),
                json::parse(&text).is_ok(),
                "{}",
                text
            );
            Ok(())
        });
        outcome.unwrap();
    }
}
