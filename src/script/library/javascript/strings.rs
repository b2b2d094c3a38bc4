//! The methods of strings and of regular expressions.

use std::rc::Rc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

use super::from_either_end;
use crate::script::datum::{Datum, Map, MapKind, check_items};
use crate::script::library::Parameter::{Any, Regex as Pattern, Text, Whole};
use crate::script::library::cleaning::{CODE_POINT_AT, CODE_POINT_TO_CHAR, LAST_INDEX_OF, percent_decoded};
use crate::script::library::conversions::TO_STRING;
use crate::script::library::splitting::{all_matches, groups, parts};
use crate::script::library::strings::{self, expand, pad, relate, replace_matches, replace_with};
use crate::script::library::{
    ANYTHING, Arguments, BOOLEAN, DataCall, Fault, Function, INTEGER, TEXT, characters, length, within_limit,
};
use crate::script::value::{Outcome, Value};
use crate::text::{Found, Regex, Sensitivity};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    TO_STRING.named("String").told("x", "Any value as text.", "String([1, 2.0])", "1,2"),
    CODE_POINT_TO_CHAR.named("String.fromCharCode").told(
        "n, ...",
        "The characters with these numbers.",
        "String.fromCharCode(104, 105)",
        "hi",
    ),
    strings::LENGTH.named(".length").told("-", "The number of characters. Null gives 0.", r#""Ёж".length"#, "2"),
    strings::UPPER_CASE.named(".toUpperCase").told("", "In capitals.", r#""ёж".toUpperCase()"#, "ЁЖ"),
    strings::LOWER_CASE.named(".toLowerCase").told("", "In small letters.", r#""Oslo".toLowerCase()"#, "oslo"),
    strings::INDEX_OF.named(".indexOf").told(
        "part[, from]",
        "Where the part first comes, or -1.",
        r#""banana".indexOf("an")"#,
        "1",
    ),
    LAST_INDEX_OF.named(".lastIndexOf").told(
        "part[, from]",
        "Where the part last comes, or -1.",
        r#""banana".lastIndexOf("an")"#,
        "3",
    ),
    strings::CONCAT.named(".concat").told("a, ...", "With the values added.", r#""a".concat(1, "b")"#, "a1b"),
    Function::new(".trim", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim()))).infallible().told(
        "",
        "Without blanks at either end.",
        r#"" a ".trim()"#,
        "a",
    ),
    Function::new(".trimStart", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim_start()))).infallible().told(
        "",
        "Without blanks at the start.",
        r#"" a ".trimStart() + ".""#,
        "a .",
    ),
    Function::new(".trimEnd", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.trim_end()))).infallible().told(
        "",
        "Without blanks at the end.",
        r#""a ".trimEnd() + ".""#,
        "a.",
    ),
    Function::new(".includes", &[Text, Text, Whole], BOOLEAN, |a| relate_from(a, |text, part| text.contains(part)))
        .optional(1)
        .seeing_null()
        .told("part[, from]", "Whether the part occurs.", r#""banana".includes("nan")"#, "true"),
    Function::new(".startsWith", &[Text, Text, Whole], BOOLEAN, |a| {
        relate_from(a, |text, part| text.starts_with(part))
    })
    .optional(1)
    .seeing_null()
    .told("part[, from]", "Whether the text starts so.", r#""banana".startsWith("na", 2)"#, "true"),
    Function::new(".endsWith", &[Text, Text], BOOLEAN, |a| relate(a, |text, part| text.ends_with(part)))
        .seeing_null()
        .told("part", "Whether the text ends so.", r#""banana".endsWith("na")"#, "true"),
    Function::new(".padStart", &[Text, Whole, Text], TEXT, |a| pad(a, true)).optional(1).told(
        "n[, filler]",
        "Filled on the left to a length.",
        r#""7".padStart(3, "0")"#,
        "007",
    ),
    Function::new(".padEnd", &[Text, Whole, Text], TEXT, |a| pad(a, false)).optional(1).told(
        "n[, filler]",
        "Filled on the right to a length.",
        r#""7".padEnd(4, "ab")"#,
        "7aba",
    ),
    Function::new(".charAt", &[Text, Whole], TEXT, |a| {
        Ok(Value::text(characters(a.text(0)?, a.whole(1)?.try_into().unwrap_or(usize::MAX), 1)))
    })
    .told("i", "One character, or empty text.", r#""abc".charAt(1)"#, "b"),
    Function::new(".at", &[Text, Whole], TEXT, |a| {
        let (text, index) = (a.text(0)?, a.whole(1)?);
        let found = if index < 0 { text.chars().nth_back(!index as usize) } else { text.chars().nth(index as usize) };
        Ok(found.map_or(Value::Null, |found| Value::text(found.to_string())))
    })
    .told("i", "One character, or null. A negative index counts from the end.", r#""abc".at(-1)"#, "c"),
    CODE_POINT_AT.named(".charCodeAt").told(
        "i",
        "The number of a character. An index outside the text fails.",
        r#""A".charCodeAt(0)"#,
        "65",
    ),
    CODE_POINT_AT.named(".codePointAt").told("i", "As `charCodeAt`.", r#""я".codePointAt(0)"#, "1103"),
    Function::new(".substring", &[Text, Whole, Whole], TEXT, |a| {
        let (from, to) = (a.whole(1)?.max(0) as usize, a.whole_or(2, i64::MAX)?.max(0) as usize);
        Ok(Value::text(characters(a.text(0)?, from.min(to), from.abs_diff(to))))
    })
    .optional(1)
    .told("from[, to]", "The part between two indexes.", r#""text".substring(1, 3)"#, "ex"),
    Function::new(".slice", &[Text, Whole, Whole], TEXT, |a| {
        let length = length(a.text(0)?);
        let (from, to) =
            (from_either_end(length, a.whole_or(1, 0)?), from_either_end(length, a.whole_or(2, i64::MAX)?));
        Ok(Value::text(characters(a.text(0)?, from, to.saturating_sub(from))))
    })
    .optional(2)
    .told("[from[, to]]", "Likewise, but a negative index counts from the end.", r#""text".slice(-2)"#, "xt"),
    Function::new(".substr", &[Text, Whole, Whole], TEXT, |a| {
        let from = from_either_end(length(a.text(0)?), a.whole(1)?);
        Ok(Value::text(characters(a.text(0)?, from, a.whole_or(2, i64::MAX)?.max(0) as usize)))
    })
    .optional(1)
    .told("from[, count]", "So many characters from an index.", r#""text".substr(1, 2)"#, "ex"),
    Function::new(".repeat", &[Text, Whole], TEXT, |a| {
        within_limit(a.text(0)?.len().saturating_mul(a.count(1)?))?;
        Ok(Value::text(a.text(0)?.repeat(a.count(1)?)))
    })
    .told("n", "So many times in a row.", r#""ab".repeat(2)"#, "abab"),
    Function::new(".normalize", &[Text, Text], TEXT, |a| {
        let text = a.text(0)?;
        Ok(Value::text(match a.optional_text(1).unwrap_or("NFC") {
            "NFC" => text.nfc().collect::<String>(),
            "NFD" => text.nfd().collect(),
            "NFKC" => text.nfkc().collect(),
            "NFKD" => text.nfkd().collect(),
            other => return Err(format!("the form is `{other}`, but must be NFC, NFD, NFKC or NFKD")),
        }))
    })
    .optional(1)
    .told("[form]", "In a normal form of Unicode; by default `NFC`.", r#""é".normalize("NFD").length"#, "2"),
    Function::new(".localeCompare", &[Text, Text, Text], INTEGER, |a| {
        let locale = a.locale(2)?;
        let collator =
            a.patterns.get(&[a.optional_text(2).unwrap_or_default()], || locale.collator(Sensitivity::Case))?;
        Ok(Value::Whole(collator.key(a.text(0)?).cmp(&collator.key(a.text(1)?)) as i64))
    })
    .optional(1)
    .told("other[, locale]", "-1, 0 or 1, by the order of a dictionary.", r#""a".localeCompare("B")"#, "-1"),
    Function::new(".replace", &[Text, Text, Text], TEXT, |a| replace_text(a, 1)).told(
        "part, with",
        "Replaces the first occurrence. `$&` is what was found.",
        r#""a-b-c".replace("-", "+")"#,
        "a+b-c",
    ),
    Function::new(".replaceAll", &[Text, Text, Text], TEXT, |a| replace_text(a, usize::MAX)).told(
        "part, with",
        "Replaces every occurrence.",
        r#""a-b-c".replaceAll("-", "")"#,
        "abc",
    ),
    Function::new(".replace(/first/)", &[Text, Pattern, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, 1)).told(
        "/regex/, with",
        "Replaces the first match. `$1` is a group.",
        r#""a1b2".replace(/(\d)/, "<$1>")"#,
        "a<1>b2",
    ),
    Function::new(".replace(/all/)", &[Text, Pattern, Text], TEXT, |a| replace_matches(a, &*a.regex(1)?, usize::MAX))
        .told("/regex/g, with", "Replaces every match.", r#""aA".replace(/a/gi, "b")"#, "bb"),
    Function::on_data(".replace", &[Text, Any, Any], TEXT, |a| replace(a, sought(a, 1)?)).told(
        "part or regex, f",
        "A function gets the match, its groups and its index, and gives the new text.",
        r#""a-b".replace("-", (found, at) => at)"#,
        "a1b",
    ),
    Function::on_data(".replaceAll", &[Text, Any, Any], TEXT, |a| replace(a, (sought(a, 1)?.0, true))).told(
        "part or regex, f",
        "Likewise for every occurrence.",
        r#""a-b-".replaceAll("-", () => 0)"#,
        "a0b0",
    ),
    Function::on_data(".replace(/first/)", &[Text, Pattern, Any], TEXT, |a| {
        replace(a, (a.patterns.regex(a.text(1)?)?, false))
    })
    .told("/regex/, f", "Likewise for the first match.", r#""ab".replace(/\w/, c => c.toUpperCase())"#, "Ab"),
    Function::on_data(".replace(/all/)", &[Text, Pattern, Any], TEXT, |a| {
        replace(a, (a.patterns.regex(a.text(1)?)?, true))
    })
    .told("/regex/g, f", "Likewise for every match.", r#""1 2".replace(/\d/g, n => n * 2)"#, "2 4"),
    Function::on_data(".split", &[Text, Any, Whole], ANYTHING, |a| {
        let text = a.text(0)?;
        let all = match a.given(1) {
            None => vec![a.first()],
            Some(Datum::Text(separator)) if separator.is_empty() => a.values[0].items(a.style.syntax)?,
            Some(Datum::Text(separator)) => {
                check_items(text.matches(separator.as_str()).count())?;
                text.split(separator.as_str()).map(Datum::text).collect()
            }
            Some(_) => parts(text, &sought(a, 1)?.0, usize::MAX, true)?,
        };
        Ok(Datum::list(None, all.into_iter().take(a.whole_or(2, -1)? as usize)))
    })
    .optional(2)
    .told(
        "[separator or regex[, limit]]",
        "The parts between the separators.",
        r#""a, b,".split(/,\s*/)"#,
        "[a, b, ]",
    ),
    Function::on_data("new RegExp", &[Pattern, Text], ANYTHING, |a| {
        let flags = a.given(1).map_or(Ok(""), |_| a.text(1))?;
        Ok(Datum::Regex(with_flags(a.text(0)?, flags).into(), flags.contains('g')))
    })
    .optional(1)
    .told(
        "pattern[, flags]",
        "A regular expression, as `/pattern/flags` is. The flags `g`, `i`, `m` and `s` count.",
        r#"new RegExp("^a", "i").test("Ab")"#,
        "true",
    ),
    Function::on_data(".test", &[Any, Text], BOOLEAN, |a| {
        let regex = sought(a, 0)?.0;
        Ok(Datum::Boolean(a.text(1).map_or(Ok(false), |text| regex.is_match(text))?))
    })
    .told(
        "s",
        "Of a regular expression: whether a part of the text matches.",
        r#"const digit = /\d/; digit.test("a1")"#,
        "true",
    ),
    Function::on_data(".match", &[Text, Any], ANYTHING, |a| {
        let ((regex, is_global), text) = (pattern(a, 1)?, a.text(0)?);
        if !is_global {
            let found = regex.matches(text).next().transpose()?;
            return Ok(found
                .map_or(Ok(Datum::NULL), |found| as_array(&found, &regex, length(&text[..found.range().start]), a))?);
        }
        let found = all_matches(&regex, text, |found| Ok(Datum::text(&text[found.range()])))?;
        Ok(if found.is_empty() { Datum::NULL } else { Datum::list(None, found) })
    })
    .told(
        "regex",
        "The first match and its groups, with `index` and `groups`; with `g`, every match; or null.",
        r#""a=1".match(/(\w)=(\d)/)"#,
        "[a=1, a, 1]",
    ),
    Function::on_data(".matchAll", &[Text, Any], ANYTHING, |a| {
        let (regex, text, mut counted, mut index) = (pattern(a, 1)?.0, a.text(0)?, 0, 0);
        let all = all_matches(&regex, text, |found| {
            index += length(&text[std::mem::replace(&mut counted, found.range().start)..found.range().start]);
            as_array(found, &regex, index, a)
        });
        Ok(Datum::list(None, all?))
    })
    .told("regex", "Every match, each with its groups.", r#""a1b2".matchAll(/\w(\d)/g)"#, "[[a1, 1], [b2, 2]]"),
    Function::on_data(".search", &[Text, Any], INTEGER, |a| {
        let (text, regex) = (a.text(0)?, pattern(a, 1)?.0);
        Ok(Datum::position(regex.matches(text).next().transpose()?.map(|found| length(&text[..found.range().start]))))
    })
    .told("regex", "Where the first match starts, or -1.", r#""ab1".search(/\d/)"#, "2"),
    Function::new("encodeURIComponent", &[Any], TEXT, |a| {
        let text = a.values[0].spelled(a.style);
        within_limit(text.len() * 3).map(|()| Value::text(utf8_percent_encode(&text, UNRESERVED).to_string()))
    })
    .told("s", "As a part of a URL.", r#"encodeURIComponent("a b&c")"#, "a%20b%26c"),
    Function::new("decodeURIComponent", &[Text], TEXT, |a| percent_decoded(a.text(0)?)).told(
        "s",
        "The reverse.",
        r#"decodeURIComponent("a%20b")"#,
        "a b",
    ),
];

/// A pattern that holds its own flags, and in which `\s` is any blank of Unicode.
pub(in crate::script) fn with_flags(pattern: &str, flags: &str) -> String {
    let widened =
        |part: &str| part.replace(r"\s", r"[\p{White_Space}\x{FEFF}]").replace(r"\S", r"[^\p{White_Space}\x{FEFF}]");
    let pattern = pattern.split(r"\\").map(widened).collect::<Vec<_>>().join(r"\\");
    let flags: String = flags.chars().filter(|flag| "ims".contains(*flag)).collect();
    if flags.is_empty() { pattern } else { format!("(?{flags}){pattern}") }
}

fn as_array(found: &Found<'_>, regex: &Regex, index: usize, a: &DataCall<'_>) -> Result<Datum, String> {
    let named = regex.group_names().map(|name| (Datum::text(name), found.named(name).map_or(Datum::NULL, Datum::text)));
    let named = Map::untyped(MapKind::Object, named, a.style)?;
    Ok(Datum::list_with(groups(found), vec![("index", Datum::count(index)), ("groups", named)]))
}

/// Of the text from the index in argument 2, if that is given.
fn relate_from<'v>(a: &Arguments<'_, 'v>, holds: fn(&str, &str) -> bool) -> Outcome<'v> {
    let (part, from) = (a.text(1)?, a.whole_or(2, 0)?.max(0) as usize);
    let rest = |text| if from == 0 { text } else { characters(text, from, usize::MAX) };
    Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| holds(rest(text), part))))
}

fn replace_text<'v>(a: &Arguments<'_, 'v>, most: usize) -> Outcome<'v> {
    replace_matches(a, &*a.patterns.literal_regex(a.text(1)?)?, most)
}

/// With whether it is global. Text stands for itself.
fn sought(a: &DataCall<'_>, index: usize) -> Result<(Rc<Regex>, bool), String> {
    match a.text(index) {
        Ok(text) => Ok((a.patterns.literal_regex(text)?, false)),
        Err(_) => pattern(a, index),
    }
}

fn pattern(a: &DataCall<'_>, index: usize) -> Result<(Rc<Regex>, bool), String> {
    match &a.values[index] {
        Datum::Regex(pattern, is_global) => Ok((a.patterns.regex(pattern)?, *is_global)),
        _ => Ok((a.patterns.regex(a.text(index)?)?, false)),
    }
}

fn replace(a: &mut DataCall<'_>, (regex, is_global): (Rc<Regex>, bool)) -> Result<Datum, Fault> {
    let (text, with, style) = (a.text(0)?, &a.values[2], a.style);
    let (mut counted, mut index) = (0, 0);
    let replaced =
        replace_with(text, &regex, if is_global { usize::MAX } else { 1 }, |found, out| -> Result<(), Fault> {
            if !matches!(with, Datum::Function(_)) {
                return Ok(expand(&with.to_text(style)?, &regex, found, style.syntax, out)?);
            }
            index += length(&text[std::mem::replace(&mut counted, found.range().start)..found.range().start]);
            let arguments = groups(found).into_iter().chain([Datum::count(index)]).collect();
            out.push_str(&a.host.invoke(with, arguments)?.to_text(style)?);
            Ok(())
        });
    replaced.map(Datum::text)
}
