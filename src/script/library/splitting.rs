//! CTL2's functions between text and lists.

use super::Parameter::{Container, List, Regex as Pattern, Text, Whole};
use super::{DataCall, Fault, Function, TEXT, TEXTS, characters, length};
use crate::script::datum::{Datum, check_items};
use crate::script::types::Type;
use crate::text::{Found, Regex};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::on_data("split", &[Text, Pattern, Whole], TEXTS, split).optional(1).seeing_null().told("s, regex[, limit]", "The parts between matches, at most `limit` of them. Without a limit, empty ones at the end are dropped. Null gives an empty list.", r#"split("a,b,,c,,", ",")"#, "[a, b, , c]"),
    Function::on_data("find", &[Text, Pattern, Whole], TEXTS, |a| {
        let (regex, group) = (a.patterns.regex(a.text(1)?)?, usize::try_from(a.whole_or(2, 0)?).unwrap_or(usize::MAX));
        let texts = all_matches(&regex, a.text(0)?, |found| {
            (group < found.groups()).then(|| group_of(found, group)).ok_or_else(|| "the expression has no such group".to_owned())
        });
        Ok(Datum::list(Some(Type::String), texts?))
    })
    .optional(1).told("s, regex[, group]", "Every match, or one group of each.", r#"find("a1b22", "\\d+")"#, "[1, 22]"),
    Function::on_data("matchGroups", &[Text, Pattern], TEXTS, |a| {
        let found = a.patterns.whole_regex(a.text(1)?)?.matches(a.text(0)?).next().transpose()?;
        Ok(found.map_or(Datum::NULL, |found| Datum::list(Some(Type::String), groups(&found))))
    }).told("s, regex", "The whole text and each group, or null unless the whole text matches.", r#"matchGroups("a=1", "(\\w)=(\\d)")"#, "[a=1, a, 1]"),
    Function::on_data("cut", &[Text, List], TEXTS, cut).told("s, positions", "The parts that pairs of a start and a length name.", r#"cut("somestring", [0, 2, 4, 3])"#, "[so, str]"),
    Function::on_data("join", &[Text, Container], TEXT, |a| {
        let separator = a.given(0).map_or(Ok(""), |_| a.text(0))?;
        Ok(a.given(1).map_or(Ok(Datum::Null(Type::String)), |items| items.joined(separator, a.style))?)
    })
    .seeing_null().told("separator, items", "A list's items, or a map's pairs, as one text.", r#"join(";", {"a" -> 1, "b" -> 2})"#, "a=1;b=2"),
];

fn group_of(found: &Found<'_>, number: usize) -> Datum {
    found.group(number).map_or(Datum::Null(Type::String), Datum::text)
}

pub(super) fn groups(found: &Found<'_>) -> Vec<Datum> {
    (0..found.groups()).map(|number| group_of(found, number)).collect()
}

pub(super) fn all_matches(
    regex: &Regex,
    text: &str,
    mut item: impl FnMut(&Found<'_>) -> Result<Datum, String>,
) -> Result<Vec<Datum>, String> {
    regex.matches(text).enumerate().map(|(count, found)| check_items(count).and(item(&found?))).collect()
}

/// At most `most` parts. An empty match at either end parts nothing, nor in JavaScript does one after another match.
pub(super) fn parts(text: &str, regex: &Regex, most: usize, is_javascript: bool) -> Result<Vec<Datum>, String> {
    let (mut parts, mut done) = (Vec::new(), 0);
    for found in regex.matches(text) {
        let (found, count) = (found?, parts.len() + 1);
        if count >= most {
            break;
        }
        if found.range().end > if is_javascript { done } else { 0 } && found.range().start < text.len() {
            check_items(count)?;
            parts.push(Datum::text(&text[std::mem::replace(&mut done, found.range().end)..found.range().start]));
            parts.extend(groups(&found).into_iter().skip(1).filter(|_| is_javascript));
        }
    }
    parts.push(Datum::text(&text[done..]));
    Ok(parts)
}

fn split(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    let Some(_) = a.given(0) else { return Ok(Datum::list(Some(Type::String), [])) };
    let (text, limit) = (a.text(0)?, a.whole_or(2, 0)?);
    let mut parts =
        parts(text, &*a.patterns.regex(a.text(1)?)?, if limit > 0 { limit as usize } else { usize::MAX }, false)?;
    while limit == 0
        && !text.is_empty()
        && parts.pop_if(|last| matches!(last, Datum::Text(last) if last.is_empty())).is_some()
    {}
    Ok(Datum::list(Some(Type::String), parts))
}

fn cut(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    let text = a.text(0)?;
    let part = |pair: &[Datum]| {
        let [start, count] = pair else { return Err("the positions do not come in pairs".to_owned()) };
        match (usize::try_from(start.whole()?), usize::try_from(count.whole()?)) {
            (Ok(start), Ok(count)) if start.saturating_add(count) <= length(text) => {
                Ok(Datum::text(characters(text, start, count)))
            }
            _ => Err("a part lies outside the text".to_owned()),
        }
    };
    Ok(Datum::list(Some(Type::String), a.list(1)?.to_vec().chunks(2).map(part).collect::<Result<Vec<_>, _>>()?))
}
