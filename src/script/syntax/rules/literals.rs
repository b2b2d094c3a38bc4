//! Strings and numbers in rules.

use std::sync::LazyLock;

use regex::Regex;

use crate::script::item::{Item, number};

/// The value and its length, or the length and the cause of a fault.
type Literal = Result<(Item, usize), (usize, String)>;

/// `None` if the text starts with no literal.
pub(super) fn read(text: &str) -> Option<Literal> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(-?)0*([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)(\w*)").expect("the pattern is fixed")
    });
    if text.starts_with(['"', '\'']) {
        return Some(string(text));
    }
    let (whole, [sign, digits, suffix]) = NUMBER.captures(text)?.extract();
    Some(
        number(&format!("{sign}{digits}"), suffix)
            .map(|item| (item, whole.len()))
            .map_err(|cause| (whole.len(), cause)),
    )
}

fn number(digits: &str, suffix: &str) -> Result<Item, String> {
    let fits = match suffix {
        // A double would round it, and so miss the identifier that it is compared with.
        "" if digits.len() > 15 && !digits.contains(['.', 'e', 'E']) => {
            return Ok(Item::Number(format!("{digits}.0").into()));
        }
        "" | "D" | "f" | "F" => {
            let value = digits.parse().map_err(|_| "this number cannot be read")?;
            return number::double(value).map_err(|_| "this number is out of range".to_owned());
        }
        "d" => true,
        "s" | "S" | "i" | "l" | "L" | "I" | "bI" | "BI" if digits.contains(['.', 'e', 'E']) => {
            return Err(format!("a number with the suffix `{suffix}` is whole"));
        }
        "s" | "S" => digits.parse::<i16>().is_ok(),
        "i" => digits.parse::<i32>().is_ok(),
        "l" | "L" => digits.parse::<i64>().is_ok(),
        "I" | "bI" | "BI" => true,
        _ => return Err(format!("`{suffix}` is no suffix of a number; those are s, i, l, I, d, f and D")),
    };
    if fits {
        Ok(Item::Number(digits.into()))
    } else {
        Err(format!("this number is out of range for the suffix `{suffix}`"))
    }
}

fn string(text: &str) -> Literal {
    let (mut characters, mut units) = (text.char_indices().skip(1), Vec::new());
    let unclosed = || (1, "this string is never closed".to_owned());
    loop {
        let character = match characters.next().ok_or_else(unclosed)? {
            (at, quote) if text.starts_with(quote) => {
                let value = String::from_utf16(&units).map_err(|_| (at + 1, "a `\\u` is half of a pair".to_owned()))?;
                return Ok((Item::text(&value), at + 1));
            }
            (_, '\n') => return Err(unclosed()),
            (at, '\\') => match characters.next().ok_or_else(unclosed)?.1 {
                'u' if let Some(Ok(unit)) = text.get(at + 2..at + 6).map(|code| u16::from_str_radix(code, 16)) => {
                    units.push(unit);
                    characters.nth(3);
                    continue;
                }
                'u' => return Err((at + 2, "`\\u` needs four hexadecimal digits".to_owned())),
                escaped => match "bnfrt\"'\\".find(escaped) {
                    Some(index) => char::from(b"\x08\n\x0c\r\t\"'\\"[index]),
                    None => return Err((at + 2, format!("`\\{escaped}` is no escape; a backslash is written `\\\\`"))),
                },
            },
            (_, character) => character,
        };
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
}
