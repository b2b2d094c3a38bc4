//! Dates in the patterns of `java.time`, which are stricter than those of `text::DatePattern`.

use std::rc::Rc;

use chrono::{Datelike, Month, NaiveDate, NaiveDateTime, Timelike};

use super::{dates, remembered};
use crate::error::{Error, Result};
use crate::planner::spark::unsupported;
use crate::text::{DatePattern, Zone};

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

enum Token {
    Literal(char),
    Field(char, usize),
}

fn tokens(pattern: &str) -> Result<Rc<Vec<Token>>> {
    remembered!(Vec<Token>, pattern, tokenized(pattern)?)
}

fn tokenized(pattern: &str) -> Result<Vec<Token>> {
    let (mut letters, mut found, mut is_quoted) = (pattern.chars().peekable(), Vec::new(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_none() => is_quoted = !is_quoted,
            '[' | ']' | '{' | '}' | '#' if !is_quoted => {
                return Err(unsupported(format!("`{letter}` in the date pattern `{pattern}`")));
            }
            _ if is_quoted || !letter.is_ascii_alphabetic() => found.push(Token::Literal(letter)),
            _ => {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                let most = match letter {
                    'S' => 9,
                    'y' => 6,
                    'M' | 'L' | 'E' => 4,
                    'D' | 'Q' | 'q' | 'X' | 'x' | 'Z' | 'z' => 3,
                    'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' => 2,
                    'a' => 1,
                    _ => 0,
                };
                if count > most {
                    return Err(unsupported(format!(
                        "`{}` in the date pattern `{pattern}`",
                        letter.to_string().repeat(count)
                    )));
                }
                found.push(Token::Field(letter, count));
            }
        }
    }
    if is_quoted {
        Err(Error::invalid(format!("a quote is not closed in the date pattern `{pattern}`")))
    } else {
        Ok(found)
    }
}

fn month_name(month: u32, count: usize) -> &'static str {
    Month::try_from(month as u8).map_or("", |month| if count == 3 { &month.name()[..3] } else { month.name() })
}

pub(in crate::planner::spark) fn format(moment: NaiveDateTime, pattern: &str) -> Result<String> {
    let mut out = String::new();
    for token in tokens(pattern)?.iter() {
        let (letter, count) = match *token {
            Token::Literal(letter) => {
                out.push(letter);
                continue;
            }
            Token::Field(letter, count) => (letter, count),
        };
        let padded = |number: u32| format!("{number:0count$}");
        let piece = match (letter, count) {
            ('y', 2) => padded(moment.year().rem_euclid(100) as u32),
            ('y', 4..) if moment.year() >= 10_i32.pow(count as u32) => format!("+{}", moment.year()),
            ('y', _) => format!("{:0count$}", moment.year()),
            ('M' | 'L', 3..) => month_name(moment.month(), count).to_owned(),
            ('M' | 'L', _) => padded(moment.month()),
            ('E', 4) => WEEKDAYS[moment.weekday().num_days_from_monday() as usize].to_owned(),
            ('E', _) => moment.weekday().to_string(),
            ('Q' | 'q', 3) => format!("Q{}", moment.quarter()),
            ('Q' | 'q', _) => padded(moment.quarter()),
            ('D', _) => padded(moment.ordinal()),
            ('d', _) => padded(moment.day()),
            ('H', _) => padded(moment.hour()),
            ('h', _) => padded(moment.hour12().1),
            ('k', _) => padded((moment.hour() + 23) % 24 + 1),
            ('K', _) => padded(moment.hour() % 12),
            ('m', _) => padded(moment.minute()),
            ('s', _) => padded(moment.second()),
            ('S', _) => format!("{:09}", moment.nanosecond())[..count].to_owned(),
            ('a', _) => if moment.hour12().0 { "PM" } else { "AM" }.to_owned(),
            ('X', _) => "Z".to_owned(),
            ('x', _) => ["+00", "+0000", "+00:00"][count - 1].to_owned(),
            ('Z', _) => "+0000".to_owned(),
            _ => "UTC".to_owned(),
        };
        out.push_str(&piece);
    }
    Ok(out)
}

/// As in Spark, text that only the parser of Spark 2 would read is an error, and other bad text is `None`.
pub(in crate::planner::spark) fn parse(text: &str, pattern: &str) -> Result<Option<i64>> {
    let tokens = tokens(pattern)?;
    if let Some(Token::Field(letter, _)) = tokens.iter().find(|token| matches!(token, Token::Field('E' | 'Q' | 'q', _)))
    {
        return Err(Error::invalid(format!("`{letter}` in the date pattern `{pattern}` can be written but not read")));
    }
    let found = read(text, &tokens);
    let is_read_leniently = |pattern: &str| {
        DatePattern::new(pattern, Zone::Utc).is_ok_and(|lenient| lenient.parse(text.as_bytes()).is_some())
    };
    if found.is_none() && [pattern, &pattern.replace("yyyy", "yy")].into_iter().any(is_read_leniently) {
        let error = Error::data(format!("`{text}` does not follow the date pattern `{pattern}` exactly"));
        return Err(error.with_hint("`d.M.yyyy` takes one digit or two, and the pattern must cover the whole text"));
    }
    Ok(found)
}

fn read(mut text: &str, tokens: &[Token]) -> Option<i64> {
    let (mut year, mut month, mut day, mut ordinal) = (1970, 1, 1, None);
    let (mut hour, mut afternoon, mut minute, mut second, mut nanos, mut zone) = (0, false, 0, 0, 0, Zone::Utc);
    let after = |text: &'_ str, word: &str| {
        text.get(..word.len()).filter(|start| start.eq_ignore_ascii_case(word)).map(str::len)
    };
    for (position, token) in tokens.iter().enumerate() {
        let length = match *token {
            Token::Literal(letter) => after(text, letter.encode_utf8(&mut [0; 4]))?,
            Token::Field('M' | 'L', count @ 3..) => {
                month = (1..=12).find(|month| after(text, month_name(*month, count)).is_some())?;
                month_name(month, count).len()
            }
            Token::Field('a', _) => {
                afternoon = after(text, "PM").is_some();
                after(text, "AM").or(after(text, "PM"))?
            }
            Token::Field(letter @ ('X' | 'x' | 'Z' | 'z'), count) => {
                let name = &text[..text
                    .find(|letter: char| !(letter.is_ascii_alphanumeric() || "+-:/_".contains(letter)))
                    .unwrap_or(text.len())];
                let shapes: &[usize] = if letter == 'Z' { &[5] } else { [&[3, 5][..], &[5], &[6]][count - 1] };
                let fits = letter == 'z'
                    || (letter == 'X' && name == "Z")
                    || (name.starts_with(['+', '-']) && shapes.contains(&name.len()));
                zone = dates::zone(name).ok().filter(|_| fits)?;
                name.len()
            }
            Token::Field(letter, count) => {
                let width = |token: &Token| {
                    if let Token::Field('y' | 'd' | 'H' | 'h' | 'm' | 's', count @ 2..) | Token::Field('M', count @ 2) =
                        token
                    {
                        Some(*count)
                    } else {
                        None
                    }
                };
                let reserved: usize = tokens[position + 1..].iter().map_while(width).sum();
                let digits = text.bytes().take_while(u8::is_ascii_digit).count();
                let length = match (letter, count) {
                    ('S', _) => digits.min(count),
                    (_, 1) | ('y', 3) | ('D', 2) => digits.checked_sub(reserved).filter(|length| *length >= count)?,
                    _ => (digits >= count).then_some(count)?,
                };
                let number: u32 = text[..length].parse().ok()?;
                match letter {
                    'y' => year = number.checked_add(if count == 2 { 2000 } else { 0 })?,
                    'M' | 'L' => month = number,
                    'd' => day = number,
                    'D' => ordinal = Some(number),
                    'H' => hour = number,
                    'h' => hour = (1..=12).contains(&number).then_some(number % 12)?,
                    'k' => hour = (1..=24).contains(&number).then_some(number % 24)?,
                    'K' => hour = (number < 12).then_some(number)?,
                    'm' => minute = number,
                    's' => second = number,
                    _ => nanos = number * 10_u32.pow(9 - length as u32),
                }
                length
            }
        };
        text = &text[length..];
    }
    let year = year.try_into().ok()?;
    let date =
        ordinal.map_or(NaiveDate::from_ymd_opt(year, month, day), |ordinal| NaiveDate::from_yo_opt(year, ordinal))?;
    let local = date.and_hms_nano_opt(if afternoon && hour < 12 { hour + 12 } else { hour }, minute, second, nanos)?;
    dates::instant(dates::micros(local), zone).filter(|_| text.is_empty())
}
