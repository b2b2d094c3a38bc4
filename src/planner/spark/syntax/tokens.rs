//! Literals as Spark spells them. A number keeps its suffix, and every string becomes one with single quotes.

use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::SparkDialect;
use crate::error::{Excerpt, Result};
use crate::planner::spark::unsupported;
use crate::planner::sql::{check_depth, check_size, span};

pub(super) fn of(text: &Excerpt) -> Result<Vec<TokenWithSpan>> {
    check_size(text)?;
    if let Some(start) = text.find("${").filter(|start| text[*start..].contains('}')) {
        return Err(unsupported("a `${variable}`")
            .at(&text.span_of(start..start + 2))
            .with_hint("in a string, write $\\{"));
    }
    let raw = Tokenizer::new(&SparkDialect, text).with_unescape(false).tokenize_with_location();
    let mut tokens: Vec<TokenWithSpan> = Vec::new();
    for mut next in raw.map_err(|cause| span(text, cause.location, cause.location).error(cause.message))? {
        let touches = tokens.last().is_some_and(|last| last.span.end == next.span.start);
        match (tokens.last_mut().map(|last| &mut last.token), &mut next.token) {
            (_, Token::Whitespace(_)) => continue,
            (Some(Token::Number(digits, _)), Token::Word(suffix)) if touches => {
                digits.push_str(&suffix.value.to_uppercase());
                continue;
            }
            (_, Token::Number(digits, true)) => next.token = Token::Number(format!("{digits}L"), false),
            (last, Token::SingleQuotedString(_) | Token::DoubleQuotedString(_)) => {
                let written = next.token.to_string();
                let (quote, written) = (char::from(written.as_bytes()[0]), string_of(&next.token));
                match last {
                    Some(Token::Word(prefix)) if touches && prefix.value.eq_ignore_ascii_case("r") => {
                        next.token = Token::SingleQuotedString(written.to_owned());
                        tokens.pop();
                    }
                    Some(Token::SingleQuotedString(start)) => {
                        start.push_str(&unescaped(written, quote));
                        continue;
                    }
                    _ => next.token = Token::SingleQuotedString(unescaped(written, quote)),
                }
            }
            (_, Token::Word(word)) if word.quote_style.is_some() => word.value = word.value.replace("``", "`"),
            // Spark has no such operator, so it closes two types.
            (_, Token::ShiftRight) => {
                next.token = Token::Gt;
                tokens.push(next.clone());
            }
            _ => {}
        }
        tokens.push(next);
    }
    check_depth(text, &tokens)?;
    Ok(tokens)
}

fn string_of(token: &Token) -> &str {
    if let Token::SingleQuotedString(text) | Token::DoubleQuotedString(text) = token { text } else { "" }
}

/// A doubled quote ends one string and starts the next, which is joined to it.
fn unescaped(written: &str, quote: char) -> String {
    let (mut units, mut rest) = (Vec::<u16>::new(), written);
    let push = |units: &mut Vec<u16>, character: char| units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    while let Some(first) = rest.chars().next() {
        rest = &rest[first.len_utf8()..];
        let Some(escaped) = rest.chars().next().filter(|_| first == '\\') else {
            if first != quote {
                push(&mut units, first);
            }
            continue;
        };
        let code =
            |start: usize, end: usize, radix| Some((u32::from_str_radix(rest.get(start..end)?, radix).ok()?, end));
        let coded = match escaped {
            'u' => code(1, 5, 16),
            'U' => code(1, 9, 16),
            '0' | '1' => code(0, 3, 8),
            _ => None,
        };
        match (coded, escaped) {
            (Some((code, _)), _) => match char::from_u32(code) {
                Some(character) => push(&mut units, character),
                None => units.push(code as u16),
            },
            (None, '%' | '_') => units.extend([b'\\'.into(), escaped as u16]),
            (None, other) => {
                push(&mut units, "0bnrtZ".find(other).map_or(other, |known| b"\0\x08\n\r\t\x1a"[known].into()))
            }
        }
        rest = &rest[coded.map_or(escaped.len_utf8(), |(_, length)| length)..];
    }
    String::from_utf16_lossy(&units)
}
