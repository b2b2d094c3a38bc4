//! The letters and literals of a date pattern.

use serde::{Deserialize, Serialize};

/// The letter of a fraction of a second. No pattern spells it so.
pub(super) const FRACTION: u8 = b'.';

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Token {
    Literal(u8),
    /// A pattern letter that stands for a number, and how often it is repeated.
    Number(u8, usize),
    /// A pattern letter that stands for a name or a zone.
    Name(u8, usize),
    /// A time of day in any everyday spelling, or none. Written only as finely as it needs.
    AnyTime,
}

/// Joda's `Y` is the year, its `S` a fraction of a second, and its `ZZ` an offset with a colon.
pub(super) fn tokenize_joda(pattern: &str) -> Result<Vec<Token>, String> {
    let respelled =
        |(index, part): (usize, &str)| if index % 2 == 0 { part.replace('Y', "y") } else { part.to_owned() };
    let own = |token| match token {
        Token::Number(b'S', width) => Ok(Token::Number(FRACTION, width)),
        Token::Name(b'Z', 2) => Ok(Token::Name(b':', 2)),
        Token::Name(b'Z', 3..) => Err("a zone's id, `ZZZ`, is not supported".to_owned()),
        other => Ok(other),
    };
    tokenize(&pattern.split('\'').enumerate().map(respelled).collect::<Vec<_>>().join("'"))?
        .into_iter()
        .map(own)
        .collect()
}

pub(super) fn tokenize(pattern: &str) -> Result<Vec<Token>, String> {
    let (mut tokens, mut rest, mut quoted) = (Vec::new(), pattern.as_bytes(), false);
    while let Some(&byte) = rest.first() {
        let mut width = 1;
        if rest.starts_with(b"''") {
            tokens.push(Token::Literal(byte));
            width = 2;
        } else if byte == b'\'' {
            quoted = !quoted;
        } else if quoted || !byte.is_ascii_alphabetic() {
            tokens.push(Token::Literal(byte));
        } else {
            width = rest.iter().take_while(|&&next| next == byte).count();
            tokens.push(match byte {
                b'M' | b'L' if width > 2 => Token::Name(byte, width),
                b'L' => Token::Number(b'M', width),
                b'w' | b'u' => Token::Number(byte, width),
                // Beside a month, these are nearly always slips.
                b'D' if !pattern.contains('M') => Token::Number(byte, width),
                b'Y' if pattern.contains('w') => Token::Number(byte, width),
                b'E' | b'a' | b'z' | b'Z' | b'X' => Token::Name(byte, width),
                b'y' | b'M' | b'd' | b'H' | b'h' | b'K' | b'k' | b'm' | b's' | b'S' => Token::Number(byte, width),
                b'Y' | b'D' => return Err("the year is `yyyy` and the day of the month is `dd`".to_owned()),
                _ => return Err(format!("the letter `{}` is not supported", char::from(byte))),
            });
        }
        rest = &rest[width..];
    }
    if quoted { Err("a quote is not closed".to_owned()) } else { Ok(tokens) }
}
