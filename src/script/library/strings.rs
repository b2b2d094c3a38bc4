//! CTL2's functions on text. Indexes count characters from 0.

use super::Parameter::{Any, Boolean, Regex as Pattern, Text, Whole};
use super::{Arguments, BOOLEAN, Function, INTEGER, Returns, TEXT, characters, length, within_limit};
use crate::error::shown_value;
use crate::script::kernels::ascii_case;
use crate::script::syntax::Syntax;
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::{Found, Regex};

pub(super) const UPPER_CASE: Function =
    Function::new("upperCase", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.to_uppercase())))
        .by_column(|arrays| ascii_case(&arrays[0], <[u8]>::make_ascii_uppercase))
        .infallible();
pub(super) const LOWER_CASE: Function =
    Function::new("lowerCase", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.to_lowercase())))
        .by_column(|arrays| ascii_case(&arrays[0], <[u8]>::make_ascii_lowercase))
        .infallible();
pub(super) const LENGTH: Function = Function::new("length", &[Any], INTEGER, |a| match &a.values[0] {
    Value::Null => Ok(Value::Whole(0)),
    Value::Bytes(bytes) => Ok(Value::Whole(bytes.len() as i64)),
    Value::Text(text) => Ok(Value::Whole(length(text) as i64)),
    other => Err(format!("{} has no length", other.shown())),
})
.seeing_null();
pub(super) const INDEX_OF: Function =
    Function::new("indexOf", &[Text, Text, Whole], INTEGER, index_of).optional(1).seeing_null();
pub(super) const CONCAT: Function = Function::new("concat", &[Any], TEXT, concat).repeating().seeing_null();

pub(super) const FUNCTIONS: &[Function] = &[
    UPPER_CASE.told("s", "In capitals.", r#"upperCase("Ёж")"#, "ЁЖ"),
    LOWER_CASE.told("s", "In small letters.", r#"lowerCase("Oslo")"#, "oslo"),
    LENGTH.told("s", "The number of characters or bytes. Null gives 0.", r#"length("Москва")"#, "6"),
    INDEX_OF.told(
        "s, part[, from]",
        "Where the part first comes, or -1. Null gives -1.",
        r#"indexOf("banana", "an", 2)"#,
        "3",
    ),
    CONCAT.told("a, ...", "The values in a row. Null is spelled `null`.", r#"concat("n", 1, null)"#, "n1null"),
    Function::new("trim", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim()))).infallible().told(
        "s",
        "Without blanks at either end.",
        r#"trim("  a b ")"#,
        "a b",
    ),
    Function::new("substring", &[Text, Whole, Whole], TEXT, |a| {
        let count = if a.values.len() > 2 { a.count(2)? } else { usize::MAX };
        Ok(Value::text(characters(a.text(0)?, a.count(1)?, count)))
    })
    .optional(1)
    .told(
        "s, from[, count]",
        "A part, clipped to the text. A negative argument fails.",
        r#"substring("text", 1, 2)"#,
        "ex",
    ),
    Function::new("left", &[Text, Whole, Boolean], TEXT, |a| edge(a, true)).optional(1).told(
        "s, n[, pad]",
        "The first characters. With `pad`, blanks follow a shorter text.",
        r#"left("Nancy", 2)"#,
        "Na",
    ),
    Function::new("right", &[Text, Whole, Boolean], TEXT, |a| edge(a, false)).optional(1).told(
        "s, n[, pad]",
        "The last characters. With `pad`, blanks precede a shorter text.",
        r#"right("Nancy", 2)"#,
        "cy",
    ),
    Function::new("lpad", &[Text, Whole, Text], TEXT, |a| pad(a, true)).optional(1).told(
        "s, n[, filler]",
        "Filled on the left to a length.",
        r#"lpad("7", 3, "0")"#,
        "007",
    ),
    Function::new("rpad", &[Text, Whole, Text], TEXT, |a| pad(a, false)).optional(1).told(
        "s, n[, filler]",
        "Filled on the right to a length.",
        r#"rpad("7", 3, ".")"#,
        "7..",
    ),
    Function::new("charAt", &[Text, Whole], TEXT, |a| match characters(a.text(0)?, a.count(1)?, 1) {
        "" => Err(format!("{} has no character {}", shown_value(a.text(0)?), a.count(1)?)),
        character => Ok(Value::text(character)),
    })
    .seeing_null()
    .told("s, i", "One character. Null, or an index outside the text, fails.", r#"charAt("abc", 1)"#, "b"),
    Function::new("replace", &[Text, Pattern, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, usize::MAX)).told(
        "s, regex, with",
        "Replaces every match. `$1` is a group.",
        r#"replace("a1b22", "(\\d+)", "<$1>")"#,
        "a<1>b<22>",
    ),
    Function::new("matches", &[Text, Pattern], BOOLEAN, |a| {
        let whole = a.patterns.whole_regex(a.text(1)?)?;
        a.optional_text(0).map_or(Ok(false), |text| whole.is_match(text)).map(Value::Boolean)
    })
    .seeing_null()
    .told(
        "s, regex",
        "Whether the whole text matches, as `~=` tests. Null gives false.",
        r#"matches("ab1", "[a-z]+")"#,
        "false",
    ),
    Function::new("containsMatch", &[Text, Pattern], BOOLEAN, |a| {
        let regex = a.regex(1)?;
        a.optional_text(0).map_or(Ok(false), |text| regex.is_match(text)).map(Value::Boolean)
    })
    .seeing_null()
    .told(
        "s, regex",
        "Whether a part matches, as `?=` tests. Null gives false.",
        r#"containsMatch("ab1", "b(?=\\d)")"#,
        "true",
    ),
    Function::new("contains", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.contains(part)))
        .seeing_null()
        .told("s, part", "Whether the part occurs. Null gives false.", r#"contains("banana", "nan")"#, "true"),
    Function::new("startsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.starts_with(part)))
        .seeing_null()
        .told("s, part", "Whether the text starts so. Null gives false.", r#"startsWith("banana", "ba")"#, "true"),
    Function::new("endsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.ends_with(part)))
        .seeing_null()
        .told("s, part", "Whether the text ends so. Null gives false.", r#"endsWith("banana", "ba")"#, "false"),
    Function::new("isEmpty", &[Text], BOOLEAN, |a| Ok(Value::Boolean(a.optional_text(0).is_none_or(str::is_empty))))
        .seeing_null()
        .infallible()
        .told("s", "Whether the text is null or has no character.", r#"isEmpty(" ")"#, "false"),
    Function::new("isBlank", &[Text], BOOLEAN, |a| {
        Ok(Value::Boolean(a.optional_text(0).is_none_or(|text| text.trim().is_empty())))
    })
    .seeing_null()
    .infallible()
    .told("s", "Whether the text is null or has only blanks.", r#"isBlank(" ")"#, "true"),
    Function::new("raiseError", &[Any], Returns::Always(Type::Integer), |a| {
        Err(a.values[0].spelled(a.style).into_owned())
    })
    .seeing_null()
    .told(
        "message",
        "Fails the phase, unless a `catch` or an `...OnError` hook takes over.",
        r#"string why; try { raiseError("late"); } catch (CTLException e) { why = e.message; }; why"#,
        "late",
    ),
];

fn concat<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let mut joined = String::with_capacity(64);
    for value in a.values {
        joined.push_str(&value.spelled(a.style));
        within_limit(joined.len())?;
    }
    Ok(Value::text(joined))
}

fn index_of<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let Some(text) = a.optional_text(0) else { return Ok(Value::Whole(-1)) };
    let rest = characters(text, a.whole_or(2, 0)?.max(0) as usize, usize::MAX);
    Ok(Value::Whole(rest.find(a.text(1)?).map_or(-1, |at| length(&text[..text.len() - rest.len() + at]) as i64)))
}

pub(super) fn relate<'v>(a: &Arguments<'_, 'v>, holds: fn(&str, &str) -> bool) -> Outcome<'v> {
    let part = a.text(1)?;
    Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| holds(text, part))))
}

fn edge<'v>(a: &Arguments<'_, 'v>, left: bool) -> Outcome<'v> {
    let (text, count) = (a.text(0)?, a.count(1)?);
    if a.is_true(2) && length(text) < count {
        return padded(text, count, " ", !left);
    }
    Ok(Value::text(characters(text, if left { 0 } else { length(text).saturating_sub(count) }, count)))
}

pub(super) fn pad<'v>(a: &Arguments<'_, 'v>, in_front: bool) -> Outcome<'v> {
    padded(a.text(0)?, a.whole(1)?.max(0) as usize, if a.values.len() > 2 { a.text(2)? } else { " " }, in_front)
}

fn padded<'v>(text: &str, width: usize, filler: &str, in_front: bool) -> Outcome<'v> {
    within_limit(width)?;
    let padding: String = filler.chars().cycle().take(width.saturating_sub(length(text))).collect();
    Ok(Value::text(if in_front { padding + text } else { format!("{text}{padding}") }))
}

/// Replaces matches in argument 0 with argument 2, in which `$1` is a group.
pub(super) fn replace_matches<'v>(a: &Arguments<'_, 'v>, regex: &Regex, most: usize) -> Outcome<'v> {
    let replacement = a.text(2)?;
    replace_with(a.text(0)?, regex, most, |found, out| expand(replacement, regex, found, a.style.syntax, out))
        .map(Value::text)
}

pub(super) fn replace_with<E: From<String>>(
    text: &str,
    regex: &Regex,
    most: usize,
    mut replace: impl FnMut(&Found<'_>, &mut String) -> Result<(), E>,
) -> Result<String, E> {
    let (mut result, mut done) = (String::new(), 0);
    for found in regex.matches(text).take(most) {
        let found = found?;
        result.push_str(&text[std::mem::replace(&mut done, found.range().end)..found.range().start]);
        replace(&found, &mut result)?;
        within_limit(result.len())?;
    }
    Ok(result + &text[done..])
}

pub(super) fn expand(
    replacement: &str,
    regex: &Regex,
    found: &Found<'_>,
    syntax: Syntax,
    out: &mut String,
) -> Result<(), String> {
    let mut characters = replacement.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match (character, rest.chars().next(), syntax) {
            ('\\', Some(_), Syntax::Ctl2) | ('$', Some('$'), Syntax::JavaScript) => out.extend(characters.next()),
            ('$', Some('&'), Syntax::JavaScript) => out.extend(characters.next().and(found.group(0))),
            ('$', Some('{'), Syntax::Ctl2) | ('$', Some('<'), Syntax::JavaScript)
                if let Some((name, after)) = rest[1..].split_once(['}', '>'])
                    && regex.group_names().any(|known| known == name) =>
            {
                characters = after.chars();
                out.extend(found.named(name));
            }
            ('$', Some(digit @ '0'..='9'), _) if (digit as usize - '0' as usize) < found.groups() => {
                let two_digits =
                    rest.get(..2).and_then(|digits| digits.parse().ok()).filter(|&number| number < found.groups());
                characters = rest[if two_digits.is_some() { 2 } else { 1 }..].chars();
                out.extend(found.group(two_digits.unwrap_or(digit as usize - '0' as usize)));
            }
            ('$', Some(digit @ '0'..='9'), Syntax::Ctl2) => return Err(format!("the expression has no group {digit}")),
            _ => out.push(character),
        }
        within_limit(out.len())?;
    }
    Ok(())
}
