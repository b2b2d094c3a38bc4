//! A date pattern made only of full-width numbers and punctuation, so that every part has a fixed place.

use serde::{Deserialize, Serialize};

use super::calendar::Civil;
use super::date_tokens::Token;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Template {
    /// The text with `0` for every digit.
    text: [u8; Self::LONGEST],
    length: usize,
    /// Three words that cover the text: offset, bytes, and what to add to push a wrong byte past 127.
    words: [(usize, u64, u64); 3],
    /// Where year, month and day start.
    date: [usize; 3],
    /// Where hour, minute and second start.
    time: Option<[usize; 3]>,
}

impl Template {
    const LONGEST: usize = 24;

    pub fn of(tokens: &[Token]) -> Option<Self> {
        let (mut text, mut slack, mut starts) = (Vec::new(), Vec::new(), [None; 6]);
        for token in tokens {
            match *token {
                Token::Literal(byte) => {
                    text.push(byte);
                    slack.push(127);
                }
                Token::Number(letter, width) if width == if letter == b'y' { 4 } else { 2 } => {
                    if starts[b"yMdHms".iter().position(|&known| known == letter)?].replace(text.len()).is_some() {
                        return None;
                    }
                    text.resize(text.len() + width, b'0');
                    slack.resize(text.len(), 127 - 9);
                }
                _ => return None,
            }
        }
        let length = Some(text.len()).filter(|length| (8..=Self::LONGEST).contains(length))?;
        let words = [0, (length - 8) / 2, length - 8].map(|at| (at, word(&text, at), word(&slack, at)));
        let time = if starts[3..] == [None; 3] { None } else { Some([starts[3]?, starts[4]?, starts[5]?]) };
        text.resize(Self::LONGEST, 0);
        Some(Self { text: text.try_into().ok()?, length, words, date: [starts[0]?, starts[1]?, starts[2]?], time })
    }

    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Option<Civil> {
        if text.len() != self.length {
            return None;
        }
        let wrong = |(at, expected, slack): (usize, u64, u64)| {
            let difference = word(text, at) ^ expected;
            difference | difference.wrapping_add(slack)
        };
        let [first, middle, last] = self.words;
        if (wrong(first) | wrong(last) | if self.length > 16 { wrong(middle) } else { 0 }) & 0x8080_8080_8080_8080 != 0
        {
            return None;
        }
        // One multiplication adds ten times the first digit to the second.
        let pair = |at: usize| {
            text[at..]
                .first_chunk()
                .map_or(0, |&digits| u32::from((u16::from_le_bytes(digits) & 0x0F0F).wrapping_mul(2561) >> 8))
        };
        let [year, month, day] = self.date;
        let [hour, minute, second] = self.time.map_or([0; 3], |[h, m, s]| [pair(h), pair(m), pair(s)]);
        Some(Civil {
            year: (pair(year) * 100 + pair(year + 2)) as i32,
            month: pair(month),
            day: pair(day),
            hour,
            minute,
            second,
            micro: 0,
        })
    }

    #[inline]
    pub fn write(&self, civil: &Civil, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.text);
        let text = &mut out[start..];
        let mut pair = |at: usize, value: u32| {
            text[at..at + 2].copy_from_slice(&[b'0' + (value / 10) as u8, b'0' + (value % 10) as u8])
        };
        let [year, month, day] = self.date;
        pair(year, civil.year as u32 / 100);
        pair(year + 2, civil.year as u32 % 100);
        pair(month, civil.month);
        pair(day, civil.day);
        if let Some([hour, minute, second]) = self.time {
            pair(hour, civil.hour);
            pair(minute, civil.minute);
            pair(second, civil.second);
        }
        out.truncate(start + self.length);
    }
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(u64::MAX, |word| u64::from_le_bytes(*word))
}
