//! Java's regular expressions, on `fancy-regex`. In Java `\w`, `\d`, `\s` and `(?i)` know only ASCII.

use std::ops::Range;
use std::rc::Rc;

use fancy_regex::Regex;

use super::{check_length, remembered};
use crate::error::{Error, Result};
use crate::planner::spark::unsupported;

const POSIX: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
    "Space",
];
const END: &str = r"(?=(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])?\z)";

fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    remembered!(
        Regex,
        pattern,
        Regex::new(&translated(pattern)?)
            .map_err(|cause| Error::invalid(format!("bad regular expression `{pattern}`: {cause}")))?
    )
}

fn translated(pattern: &str) -> Result<String> {
    let refusal = |what: &str| unsupported(format!("{what} in the regular expression `{pattern}`"));
    let (mut out, mut rest, mut flags, mut classes, mut follows_class) =
        (String::new(), pattern, String::new(), 0, false);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        let after_class = std::mem::take(&mut follows_class);
        match letter {
            '\\' => {
                let escaped = rest
                    .chars()
                    .next()
                    .ok_or_else(|| Error::invalid(format!("the regular expression `{pattern}` ends in a backslash")))?;
                rest = &rest[escaped.len_utf8()..];
                follows_class = "dDwWsShHpP".contains(escaped);
                let class = |members: &str| format!("[{}{members}]", if escaped.is_uppercase() { "^" } else { "" });
                out += &match escaped {
                    'd' | 'D' | 'w' | 'W' | 's' | 'S' if flags.contains('U') => format!("\\{escaped}"),
                    'd' | 'D' => class("0-9"),
                    'w' | 'W' => class("0-9A-Za-z_"),
                    's' | 'S' => class(r" \t-\r"),
                    'h' | 'H' => class(r"\t\p{Zs}"),
                    'Z' => END.to_owned(),
                    'Q' => {
                        let quoted;
                        (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                        regex::escape(quoted)
                    }
                    'p' | 'P'
                        if let Some((name, after)) = rest.strip_prefix('{').and_then(|named| named.split_once('}')) =>
                    {
                        rest = after;
                        match name {
                            _ if POSIX.contains(&name) && !flags.contains('U') => {
                                class(&format!("[:{}:]", name.to_lowercase()))
                            }
                            _ if name.starts_with("In") || name.starts_with("java") => return Err(refusal(name)),
                            _ => format!("\\{escaped}{{{}}}", name.strip_prefix("Is").unwrap_or(name)),
                        }
                    }
                    '0' | 'v' | 'V' | 'c' | 'G' | 'K' | 'X' | 'N' => return Err(refusal(&format!("`\\{escaped}`"))),
                    _ if escaped.is_ascii_alphanumeric() => format!("\\{escaped}"),
                    _ => format!("\\x{{{:x}}}", u32::from(escaped)),
                };
            }
            '[' => {
                classes += 1;
                out.push(letter);
            }
            ']' if classes > 0 && !out.ends_with('[') && !out.ends_with("[^") => {
                classes -= 1;
                out.push(letter);
            }
            // Java has no `[[:alpha:]]`, and a second colon keeps it from being read as one.
            ':' if classes > 0 && out.ends_with('[') => out += "::",
            '~' | '-' if classes > 0 && (letter != '-' || after_class || out.ends_with('-')) => {
                out += &format!("\\x{:x}", letter as u8)
            }
            '(' if classes == 0
                && let Some(named) = rest.strip_prefix('?')
                && named.starts_with(|flag| "idmsuxU-".contains(flag)) =>
            {
                let set = named
                    .split_once(')')
                    .filter(|(set, _)| out.is_empty() && set.chars().all(|flag| "imsuxU".contains(flag)));
                let (set, after) = set.ok_or_else(|| refusal("a flag that is not at the start"))?;
                (flags, rest) = (set.to_owned(), after);
                out.extend(set.chars().filter(|flag| !"uU".contains(*flag)).map(|flag| format!("(?{flag})")));
            }
            '.' if classes == 0 && !flags.contains('s') => out += r"[^\n\r\x{85}\x{2028}\x{2029}]",
            '$' if classes == 0 => out += if flags.contains('m') { r"(?=[\n\r]|\z)" } else { END },
            _ if !letter.is_ascii() && letter.is_alphabetic() && flags.contains('i') && !flags.contains(['u', 'U']) => {
                match classes {
                    0 => out += &format!("(?-i:{letter})"),
                    _ => {
                        return Err(refusal("`(?i)` with a class of letters beyond ASCII")
                            .with_hint("`(?iu)` ignores the case of all letters"));
                    }
                }
            }
            _ => out.push(letter),
        }
    }
    Ok(out)
}

fn gave_up(pattern: &str, cause: fancy_regex::Error) -> Error {
    Error::data(format!("the regular expression `{pattern}` could not be matched: {cause}"))
}

pub(in crate::planner::spark) fn is_match(text: &str, pattern: &str) -> Result<bool> {
    compiled(pattern)?.is_match(text).map_err(|cause| gave_up(pattern, cause))
}

/// The groups of each of the first `most` matches, from the whole. As in Java, an empty match may follow another.
pub(in crate::planner::spark) fn matches(
    text: &str,
    pattern: &str,
    most: usize,
) -> Result<Vec<Vec<Option<Range<usize>>>>> {
    let (regex, mut found, mut from) = (compiled(pattern)?, Vec::new(), 0);
    while from <= text.len() && found.len() < most {
        let Some(groups) = regex.captures_from_pos(text, from).map_err(|cause| gave_up(pattern, cause))? else { break };
        let groups: Vec<_> = (0..groups.len()).map(|group| groups.get(group).map(|group| group.range())).collect();
        let whole = groups[0].clone().unwrap_or_default();
        from =
            whole.end + if whole.is_empty() { text[whole.end..].chars().next().map_or(1, char::len_utf8) } else { 0 };
        found.push(groups);
    }
    Ok(found)
}

pub(in crate::planner::spark) fn group<'t>(
    text: &'t str,
    groups: &[Option<Range<usize>>],
    number: i64,
) -> Result<&'t str> {
    let found = usize::try_from(number).ok().and_then(|number| groups.get(number));
    let found = found.ok_or_else(|| Error::invalid(format!("the regular expression has no group {number}")))?;
    Ok(&text[found.clone().unwrap_or_default()])
}

pub(in crate::planner::spark) fn replaced(text: &str, pattern: &str, replacement: &str) -> Result<String> {
    let bad = || {
        Error::invalid(format!(
            "bad replacement `{replacement}`: `$` starts a group, and `\\` escapes the next character"
        ))
    };
    let (mut out, mut copied) = (String::new(), 0);
    for groups in matches(text, pattern, usize::MAX)? {
        let whole = groups[0].clone().unwrap_or_default();
        out += &text[copied..whole.start];
        copied = whole.end;
        let mut letters = replacement.chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                '\\' => out.push(letters.next().ok_or_else(bad)?),
                '$' if letters.next_if_eq(&'{').is_some() => {
                    let name: String = letters.by_ref().take_while(|letter| *letter != '}').collect();
                    let number =
                        compiled(pattern)?.capture_names().position(|known| known == Some(&name)).ok_or_else(bad)?;
                    out += group(text, &groups, number as i64)?;
                }
                '$' => {
                    let mut number = letters.next().and_then(|digit| digit.to_digit(10)).ok_or_else(bad)?;
                    while let Some(longer) = letters
                        .peek()
                        .and_then(|digit| Some(number * 10 + digit.to_digit(10)?))
                        .filter(|longer| (*longer as usize) < groups.len())
                    {
                        number = longer;
                        letters.next();
                    }
                    out += group(text, &groups, number.into())?;
                }
                _ => out.push(letter),
            }
        }
        check_length(out.len() as i64, 1)?;
    }
    Ok(out + &text[copied..])
}

/// At most `limit` parts, if that is above 0.
pub(in crate::planner::spark) fn split<'t>(text: &'t str, pattern: &str, limit: i64) -> Result<Vec<&'t str>> {
    let most = usize::try_from(limit).ok().filter(|most| *most > 0).unwrap_or(usize::MAX);
    if pattern.is_empty() && !text.is_empty() {
        return Ok(text.split_inclusive(|_| true).take(most).collect());
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for separator in matches(text, pattern, most)?
        .into_iter()
        .filter_map(|groups| groups[0].clone())
        .filter(|separator| separator.end > 0)
        .take(most - 1)
    {
        parts.push(&text[start..separator.start]);
        start = separator.end;
    }
    parts.push(&text[start..]);
    Ok(parts)
}

/// The same pattern with a backslash as its escape, which is the only one that Arrow knows.
pub(in crate::planner::spark) fn like_pattern(pattern: &str, escape: &str) -> Result<String> {
    let (mut out, mut letters) = (String::new(), pattern.chars());
    let escape: char = escape.parse().map_err(|_| Error::invalid("ESCAPE takes one character"))?;
    while let Some(letter) = letters.next() {
        let escaped = (letter == escape).then(|| letters.next().filter(|next| ['%', '_', escape].contains(next)));
        match escaped {
            Some(None) => {
                return Err(Error::invalid(format!(
                    "in the pattern `{pattern}`, `{escape}` must stand before `%`, `_` or itself"
                )));
            }
            Some(Some(next)) => out.extend(['\\', next]),
            None if letter == '\\' => out += r"\\",
            None => out.push(letter),
        }
    }
    Ok(out)
}
