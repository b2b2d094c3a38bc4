//! CTL2's functions on text. Indexes count characters from 0.

use regex::Regex;

use super::Parameter::{Any, Boolean, Regex as Pattern, Text, Whole};
use super::{Arguments, BOOLEAN, Function, INTEGER, Returns, TEXT, characters, compile_regex, length, within_limit};
use crate::error::shown_value;
use crate::script::kernels::ascii_case;
use crate::script::syntax::Syntax;
use crate::script::value::{Outcome, Type, Value};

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
    UPPER_CASE,
    LOWER_CASE,
    LENGTH,
    INDEX_OF,
    CONCAT,
    Function::new("trim", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim()))).infallible(),
    Function::new("substring", &[Text, Whole, Whole], TEXT, |a| {
        let count = if a.values.len() > 2 { a.count(2)? } else { usize::MAX };
        Ok(Value::text(characters(a.text(0)?, a.count(1)?, count)))
    })
    .optional(1),
    Function::new("left", &[Text, Whole, Boolean], TEXT, |a| edge(a, true)).optional(1),
    Function::new("right", &[Text, Whole, Boolean], TEXT, |a| edge(a, false)).optional(1),
    Function::new("lpad", &[Text, Whole, Text], TEXT, |a| pad(a, true)).optional(1),
    Function::new("rpad", &[Text, Whole, Text], TEXT, |a| pad(a, false)).optional(1),
    Function::new("charAt", &[Text, Whole], TEXT, |a| match characters(a.text(0)?, a.count(1)?, 1) {
        "" => Err(format!("{} has no character {}", shown_value(a.text(0)?), a.count(1)?)),
        character => Ok(Value::text(character)),
    })
    .seeing_null(),
    Function::new("replace", &[Text, Pattern, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, usize::MAX)),
    Function::new("matches", &[Text, Pattern], BOOLEAN, |a| {
        let pattern = a.text(1)?;
        let whole = a.compiled(&[pattern], || compile_regex(&format!("^(?:{pattern})$")))?;
        Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| whole.is_match(text))))
    })
    .seeing_null(),
    Function::new("containsMatch", &[Text, Pattern], BOOLEAN, |a| {
        let regex = a.regex(1)?;
        Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| regex.is_match(text))))
    })
    .seeing_null(),
    Function::new("contains", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.contains(part))).seeing_null(),
    Function::new("startsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.starts_with(part)))
        .seeing_null(),
    Function::new("endsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.ends_with(part))).seeing_null(),
    Function::new("isEmpty", &[Text], BOOLEAN, |a| Ok(Value::Boolean(a.optional_text(0).is_none_or(str::is_empty))))
        .seeing_null()
        .infallible(),
    Function::new("isBlank", &[Text], BOOLEAN, |a| {
        Ok(Value::Boolean(a.optional_text(0).is_none_or(|text| text.trim().is_empty())))
    })
    .seeing_null()
    .infallible(),
    Function::new("raiseError", &[Any], Returns::Always(Type::Integer), |a| {
        Err(a.values[0].spelled(a.syntax).into_owned())
    })
    .seeing_null(),
];

fn concat<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let mut joined = String::with_capacity(64);
    for value in a.values {
        joined.push_str(&value.spelled(a.syntax));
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
    let (text, replacement) = (a.text(0)?, a.text(2)?);
    let (mut result, mut done) = (String::new(), 0);
    for groups in regex.captures_iter(text).take(most) {
        let found = groups.get_match();
        result.push_str(&text[std::mem::replace(&mut done, found.end())..found.start()]);
        let mut characters = replacement.chars().peekable();
        while let Some(character) = characters.next() {
            match (character, characters.peek().copied(), a.syntax) {
                ('\\', Some(_), Syntax::Ctl2) | ('$', Some('$'), Syntax::JavaScript) => {
                    result.extend(characters.next())
                }
                ('$', Some('&'), Syntax::JavaScript) => result.extend(characters.next().map(|_| found.as_str())),
                ('$', Some(digit @ '0'..='9'), _) if (digit as usize - '0' as usize) < groups.len() => {
                    characters.next();
                    result.extend(groups.get(digit as usize - '0' as usize).map(|group| group.as_str()));
                }
                ('$', Some(digit @ '0'..='9'), Syntax::Ctl2) => {
                    return Err(format!("the expression has no group {digit}"));
                }
                _ => result.push(character),
            }
        }
        within_limit(result.len())?;
    }
    Ok(Value::text(result + &text[done..]))
}
