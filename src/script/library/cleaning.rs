//! CTL2's further functions on text: those that keep, drop or exchange characters.

use percent_encoding::percent_decode_str;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::Parameter::{Any, Boolean, Regex, Text, Whole};
use super::strings::replace_with;
use super::{Arguments, BOOLEAN, Function, INTEGER, TEXT, characters, length, within_limit};
use crate::error::shown_value;
use crate::script::value::{Outcome, Value};

pub(super) const LAST_INDEX_OF: Function = Function::new("lastIndexOf", &[Text, Text, Whole], INTEGER, |a| {
    let Some(text) = a.optional_text(0) else { return Ok(Value::Whole(-1)) };
    let reach = usize::try_from(a.whole_or(2, i64::MAX)?).unwrap_or(0).saturating_add(length(a.text(1)?));
    Ok(Value::Whole(characters(text, 0, reach).rfind(a.text(1)?).map_or(-1, |at| length(&text[..at]) as i64)))
})
.optional(1)
.seeing_null();
pub(super) const CODE_POINT_AT: Function = Function::new("codePointAt", &[Text, Whole], INTEGER, |a| {
    let found = a.text(0)?.chars().nth(a.count(1)?);
    Ok(Value::Whole(u32::from(found.ok_or("there is no such character")?).into()))
});
pub(super) const CODE_POINT_TO_CHAR: Function = Function::new("codePointToChar", &[Whole], TEXT, |a| {
    let character = |index| {
        u32::try_from(a.whole(index)?).ok().and_then(char::from_u32).ok_or("there is no such character".to_owned())
    };
    (0..a.values.len()).map(character).collect::<Result<String, String>>().map(Value::text)
})
.repeating();

pub(super) const FUNCTIONS: &[Function] = &[
    LAST_INDEX_OF.told(
        "s, part[, from]",
        "Where the part last comes, or -1. Null gives -1.",
        r#"lastIndexOf("banana", "an")"#,
        "3",
    ),
    Function::new("concatWithSeparator", &[Text, Any], TEXT, |a| {
        let parts: Vec<_> = a.values[1..].iter().map(|value| value.spelled(a.style)).collect();
        within_limit(parts.iter().map(|part| part.len()).sum::<usize>() + parts.len() * a.text(0)?.len())?;
        Ok(Value::text(parts.join(a.text(0)?)))
    })
    .repeating()
    .told(
        "separator, a, ...",
        "The values, with the separator between them.",
        r#"concatWithSeparator("-", "a", "b")"#,
        "a-b",
    ),
    Function::new("chop", &[Text, Regex], TEXT, |a| match a.values.len() {
        1 => keeping(a, |character| !matches!(character, '\r' | '\n')),
        _ => replace_with(a.text(0)?, &*a.regex(1)?, usize::MAX, |_, _| Ok(())).map(Value::text),
    })
    .optional(1)
    .told("s[, regex]", "Without its line breaks, or without the matches.", r#"chop("Nancy", "cy")"#, "Nan"),
    Function::new("countChar", &[Text, Text], INTEGER, |a| {
        let sought = a.text(1)?.chars().next().ok_or("argument 2 is empty")?;
        Ok(Value::Whole(a.text(0)?.matches(sought).count() as i64))
    })
    .told("s, character", "How often the character comes.", r#"countChar("banana", "a")"#, "3"),
    Function::new("translate", &[Text, Text, Text], TEXT, |a| {
        let (sought, given): (Vec<char>, Vec<char>) = (a.text(1)?.chars().collect(), a.text(2)?.chars().collect());
        let exchanged =
            |own: char| sought.iter().position(|&known| known == own).map_or(Some(own), |at| given.get(at).copied());
        Ok(Value::text(a.text(0)?.chars().filter_map(exchanged).collect::<String>()))
    })
    .told(
        "s, from, to",
        "Exchanges each character of `from` for the one at its place in `to`, or drops it if there is none.",
        r#"translate("hello", "leo", "pii")"#,
        "hippi",
    ),
    Function::new("reverse", &[Text], TEXT, |a| Ok(Value::text(a.text(0)?.chars().rev().collect::<String>()))).told(
        "s",
        "Backwards.",
        r#"reverse("abc")"#,
        "cba",
    ),
    Function::new("properCase", &[Text], TEXT, |a| {
        let word = |word: &str| characters(word, 0, 1).to_uppercase() + &characters(word, 1, usize::MAX).to_lowercase();
        Ok(Value::text(a.text(0)?.split_inclusive(char::is_whitespace).map(word).collect::<String>()))
    })
    .told(
        "s",
        "Each word with a capital, and then small letters.",
        r#"properCase("nANCY davolio")"#,
        "Nancy Davolio",
    ),
    Function::new("getAlphanumericChars", &[Text, Boolean, Boolean], TEXT, |a| {
        let (letters, digits) = (a.values.len() == 1 || a.is_true(1), a.values.len() == 1 || a.is_true(2));
        keeping(a, |own| (letters && own.is_alphabetic()) || (digits && own.is_numeric()) || !(letters || digits))
    })
    .optional(2)
    .told(
        "s[, letters, digits]",
        "Only the letters and digits, or only one kind.",
        r#"getAlphanumericChars("a-1 b", true, false)"#,
        "ab",
    ),
    Function::new("removeBlankSpace", &[Text], TEXT, |a| keeping(a, |own| !own.is_whitespace())).told(
        "s",
        "Without any white space.",
        r#"removeBlankSpace("a b c")"#,
        "abc",
    ),
    Function::new("removeNonAscii", &[Text], TEXT, |a| keeping(a, |own| own.is_ascii())).told(
        "s",
        "Only the ASCII characters.",
        r#"removeNonAscii("Maroš")"#,
        "Maro",
    ),
    Function::new("removeNonPrintable", &[Text], TEXT, |a| keeping(a, |own| !own.is_control())).told(
        "s",
        "Without control characters.",
        r#"removeNonPrintable("a\tb")"#,
        "ab",
    ),
    Function::new("removeDiacritic", &[Text], TEXT, |a| {
        Ok(Value::text(a.text(0)?.nfd().filter(|own| !is_combining_mark(*own)).nfc().collect::<String>()))
    })
    .told("s", "Without accents.", r#"removeDiacritic("řezník")"#, "reznik"),
    Function::new("isAscii", &[Text], BOOLEAN, |a| Ok(Value::Boolean(a.optional_text(0).is_none_or(str::is_ascii))))
        .seeing_null()
        .told("s", "Whether every character is ASCII. Null gives true.", r#"isAscii("têst")"#, "false"),
    CODE_POINT_AT.told("s, i", "The number of a character in Unicode.", r#"codePointAt("aя", 1)"#, "1103"),
    CODE_POINT_TO_CHAR.told("n, ...", "The characters with these numbers.", "codePointToChar(1103)", "я"),
    Function::new("escapeUrlFragment", &[Text], TEXT, |a| {
        within_limit(a.text(0)?.len() * 3)?;
        Ok(Value::text(url::form_urlencoded::byte_serialize(a.bytes(0)?).collect::<String>()))
    })
    .told("s", "As a value in a URL's query.", r#"escapeUrlFragment("a b&c")"#, "a+b%26c"),
    Function::new("unescapeUrlFragment", &[Text], TEXT, |a| percent_decoded(&a.text(0)?.replace('+', " "))).told(
        "s",
        "The reverse of `escapeUrlFragment`.",
        r#"unescapeUrlFragment("a+b%26c")"#,
        "a b&c",
    ),
    Function::new("getFileName", &[Text], TEXT, |a| Ok(Value::text(file_name(a.text(0)?)))).told(
        "path",
        "What follows the last slash.",
        r#"getFileName("in/a.csv")"#,
        "a.csv",
    ),
    Function::new("getFileExtension", &[Text], TEXT, |a| {
        Ok(Value::text(file_name(a.text(0)?).rsplit_once('.').unwrap_or_default().1))
    })
    .told("path", "What follows the last dot of the file's name.", r#"getFileExtension("in/a.csv")"#, "csv"),
    Function::new("getFileNameWithoutExtension", &[Text], TEXT, |a| {
        let name = file_name(a.text(0)?);
        Ok(Value::text(name.rsplit_once('.').map_or(name, |parts| parts.0)))
    })
    .told("path", "The file's name, up to its last dot.", r#"getFileNameWithoutExtension("in/a.csv")"#, "a"),
];

fn keeping<'v>(a: &Arguments<'_, 'v>, is_kept: impl Fn(char) -> bool) -> Outcome<'v> {
    Ok(Value::text(a.text(0)?.replace(|character| !is_kept(character), "")))
}

pub(super) fn percent_decoded<'v>(text: &str) -> Outcome<'v> {
    let decoded =
        percent_decode_str(text).decode_utf8().map_err(|_| format!("{} does not spell UTF-8", shown_value(text)))?;
    Ok(Value::text(decoded.into_owned()))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
