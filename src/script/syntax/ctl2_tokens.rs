//! CTL2 text to tokens.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{FieldReference, Literal, Port, Side};
use crate::error::{Excerpt, Result};
use crate::script::library::parse_iso_date;
use crate::text::Zone;

#[derive(Debug)]
pub(super) enum Token {
    Literal(Literal),
    Field(FieldReference),
    Word(String),
    Symbol(&'static str),
    End,
}

/// Spellings, longest first, and the symbol that each stands for.
const SYMBOLS: &[(&str, &str)] = &[
    (".eq.", "=="),
    (".ne.", "!="),
    (".lt.", "<"),
    (".le.", "<="),
    (".gt.", ">"),
    (".ge.", ">="),
    (".regex.", "~="),
    ("<>", "!="),
    ("=<", "<="),
    ("=>", ">="),
];
const PLAIN_SYMBOLS: &[&str] = &[
    "->", "==", "!=", "<=", ">=", "&&", "||", "~=", "?=", "++", "--", "+=", "-=", "*=", "/=", "%=", "<", ">", "=", "!",
    "+", "-", "*", "/", "%", "?", ":", ";", ",", "(", ")", "{", "}", "[", "]", ".",
];

static SHAPES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        r"^(?:\s+|//[^\n]*|/\*(?s:.*?)\*/)+",
        r"^[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?: [0-9]{1,2}:[0-9]{2}:[0-9]{2})?",
        r"^(?:0[xX][0-9a-fA-F]+[lL]?|[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?[dD]?|[0-9]+(?:[eE][-+]?[0-9]+|[lLdD])?)",
        r"^\$\w+(?:\.(?:\w+|\*)){0,2}",
        r"^[\w--\d]\w*",
    ]
    .map(|pattern| Regex::new(pattern).expect("the patterns are fixed"))
});

pub(super) fn tokenize(code: &Excerpt, zone: Zone) -> Result<Vec<(Token, Range<usize>)>> {
    let [blank, date, number, field, word] = &*SHAPES;
    let (mut tokens, mut at) = (Vec::new(), 0);
    loop {
        at += blank.find(&code[at..]).map_or(0, |found| found.end());
        let rest = &code[at..];
        let find = |shape: &Regex| shape.find(rest).map(|found| found.as_str());
        let bad = |length: usize, message: &str| code.span_of(at..at + length).error(message);
        let (token, length) = if rest.is_empty() {
            tokens.push((Token::End, code.trim_end().len().saturating_sub(1)..code.trim_end().len()));
            return Ok(tokens);
        } else if rest.starts_with("/*") {
            return Err(bad(2, "this comment is never closed"));
        } else if rest.starts_with(['"', '\'']) {
            let (text, length) = string(rest).ok_or_else(|| bad(1, "this string is never closed"))?;
            (Token::Literal(Literal::Text(text)), length)
        } else if let Some(text) = find(date) {
            (
                Token::Literal(Literal::Date(
                    parse_iso_date(text, zone).ok_or_else(|| bad(text.len(), "there is no such date"))?,
                )),
                text.len(),
            )
        } else if let Some(text) = find(number) {
            (
                Token::Literal(number_literal(text).ok_or_else(|| bad(text.len(), "this number is out of range"))?),
                text.len(),
            )
        } else if let Some(text) = find(field) {
            let (reference, length) = field_reference(text, rest);
            (Token::Field(reference), length)
        } else if let Some(text) = find(word) {
            let symbol = [("and", "&&"), ("or", "||"), ("not", "!")]
                .into_iter()
                .find(|(word, _)| *word == text || word.to_uppercase() == text);
            (symbol.map_or_else(|| Token::Word(text.to_owned()), |(_, symbol)| Token::Symbol(symbol)), text.len())
        } else if rest.starts_with('*') && matches!(tokens.last(), Some((Token::Symbol("."), _))) {
            // In `record.*=other.*`, it is no part of `*=`.
            (Token::Symbol("*"), 1)
        } else {
            let mut spellings = SYMBOLS.iter().copied().chain(PLAIN_SYMBOLS.iter().map(|symbol| (*symbol, *symbol)));
            let (spelling, symbol) = spellings
                .find(|(spelling, _)| rest.starts_with(spelling))
                .ok_or_else(|| bad(1, "unexpected character"))?;
            (Token::Symbol(symbol), spelling.len())
        };
        tokens.push((token, at..at + length));
        at += length;
    }
}

fn number_literal(text: &str) -> Option<Literal> {
    let digits = text.trim_end_matches(['l', 'L']);
    let whole = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&digits[2..], 16).ok()?,
        [.., b'd' | b'D'] => return Literal::decimal(&digits[..digits.len() - 1]),
        _ if digits.contains(['.', 'e', 'E']) => return Literal::fractional(digits),
        [b'0', _, ..] => i64::from_str_radix(digits, 8).ok()?,
        _ => digits.parse().ok()?,
    };
    Some(if digits.len() < text.len() { Literal::Long(whole) } else { Literal::whole(whole) })
}

/// Reads `$in.0.x`, `$0.x`, `$record.x` or `$x` from `text`, which may have run on into an operator such as `.lt.`.
fn field_reference(text: &str, rest: &str) -> (FieldReference, usize) {
    let parts: Vec<&str> = text[1..].split('.').collect();
    let port = |part: &str| part.parse().map_or_else(|_| Port::Named(part.to_owned()), Port::Number);
    let operator_follows = SYMBOLS.iter().any(|(spelling, _)| rest[1 + parts[0].len()..].starts_with(spelling));
    let (side, port, used) = match parts.as_slice() {
        [side @ ("in" | "out"), number] if number.parse::<usize>().is_ok() => {
            let side = Some(if *side == "in" { Side::In } else { Side::Out });
            return (FieldReference { side, port: port(number), name: None }, text.len());
        }
        ["in", number, _] => (Some(Side::In), port(number), 3),
        ["out", number, _] => (Some(Side::Out), port(number), 3),
        [first, _, ..] if !operator_follows => (None, port(first), 2),
        _ => (None, Port::Number(0), 1),
    };
    let name = Some(parts[used - 1]).filter(|name| *name != "*").map(str::to_owned);
    (FieldReference { side, port, name }, parts[..used].iter().map(|part| part.len() + 1).sum())
}

/// The value and the length of the string literal with which `text` starts. Single quotes take no escapes but `\'`.
fn string(text: &str) -> Option<(String, usize)> {
    if let Some(rest) = text.strip_prefix("\"\"\"") {
        return rest.find("\"\"\"").map(|end| (rest[..end].to_owned(), end + 6));
    }
    let mut characters = text.char_indices();
    let (quote, mut value) = (characters.next()?.1, String::new());
    loop {
        match characters.next()? {
            (at, character) if character == quote => return Some((value, at + 1)),
            (_, '\n') => return None,
            (at, '\\') => match characters.next()?.1 {
                escaped if escaped == quote => value.push(quote),
                escaped if quote == '\'' => value.extend(['\\', escaped]),
                'u' => {
                    value.push(char::from_u32(u32::from_str_radix(text.get(at + 2..at + 6)?, 16).ok()?)?);
                    characters.nth(3);
                }
                escaped => match "ntrbf\\'".find(escaped) {
                    Some(index) => value.push(char::from(b"\n\t\r\x08\x0c\\'"[index])),
                    None => value.extend(['\\', escaped]),
                },
            },
            (_, character) => value.push(character),
        }
    }
}
