use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::{Expr, Like};
use regex::Regex;

use super::Body::{Library, Native, Nulls, Rows, Sql, Typed};
use super::{Function, SPARK, borrowed, by_rows, gives};
use crate::error::{Error, Result};
use crate::planner::spark::bind::Scope;
use crate::planner::spark::kernels::numbers::{Rounding, rounded};
use crate::planner::spark::kernels::patterns::{self, group, matches};
use crate::planner::spark::kernels::{Cell, Row, Work, check_length, unhex};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;
use crate::text::decimal;

pub(super) const FUNCTIONS: &[Function] = &[
    ("upper|ucase(string) -> string", Native("upper")),
    ("lower|lcase(string) -> string", Native("lower")),
    (
        "initcap(string) -> string",
        Rows(|row| gives(row[0].text().to_lowercase().split_inclusive(' ').map(capitalized).collect::<String>())),
    ),
    ("length|len|char_length|character_length(binary!) -> int", Rows(|row| gives(row[0].bytes().len()))),
    ("length|len|char_length|character_length(string) -> int", Native("character_length")),
    ("octet_length(binary) -> int", Rows(|row| gives(row[0].bytes().len()))),
    ("octet_length(string) -> int", Native("octet_length")),
    ("bit_length(any) -> int", Sql("octet_length(a) * 8")),
    ("ascii(string) -> int", Native("ascii")),
    ("char|chr(bigint) -> string", Library("char")),
    (
        "concat(binary!, binary!...) -> binary",
        Rows(|row| gives(row.cells.iter().flat_map(Cell::bytes).copied().collect::<Vec<u8>>())),
    ),
    ("concat(string...) -> string", Rows(|row| gives(row.cells.iter().map(Cell::text).collect::<String>()))),
    (
        "concat_ws(string, any...)",
        Typed(|_, all| {
            let as_texts = |value: Value| {
                if value.of.is_nested() {
                    value.cast(&DataType::new_list(DataType::Utf8, true))
                } else {
                    value.cast(&DataType::Utf8)
                }
            };
            Ok(by_rows(
                "concat_ws",
                Work::Nulls(concat_ws),
                all.into_iter().map(as_texts).collect::<Result<_>>()?,
                DataType::Utf8,
            ))
        }),
    ),
    (
        "elt(int, string, string...) -> string",
        Nulls(|row| {
            gives(usize::try_from(row[0].int()).ok().filter(|position| *position > 0).map(|position| &row[position]))
        }),
    ),
    (
        "substring|substr(binary!, int, int = 2147483647) -> binary",
        Rows(|row| {
            let (skipped, length) = window(row[0].bytes().len(), row[1].int(), row[2].int());
            gives(row[0].bytes().iter().skip(skipped).take(length).copied().collect::<Vec<u8>>())
        }),
    ),
    (
        "substring|substr(string, int, int = 2147483647) -> string",
        Rows(|row| {
            let (skipped, length) = window(row[0].text().chars().count(), row[1].int(), row[2].int());
            gives(row[0].text().chars().skip(skipped).take(length).collect::<String>())
        }),
    ),
    ("left(string, int) -> string", Sql("substring(a, 1, b)")),
    ("right(string, int) -> string", Sql("CASE WHEN b <= 0 THEN substring(a, 1, 0) ELSE substring(a, -b) END")),
    (
        "overlay(string, string, int, int = -1) -> string",
        Sql("concat(substring(a, 1, c - 1), b, substring(a, c + CASE WHEN d < 0 THEN length(b) ELSE d END))"),
    ),
    ("substring_index(string, string, int) -> string", Native("substr_index")),
    ("split_part(string, string, int) -> string", Rows(split_part)),
    ("trim|btrim(string) -> string", Native("btrim")),
    ("ltrim(string) -> string", Native("ltrim")),
    ("rtrim(string) -> string", Native("rtrim")),
    ("btrim(string, string) -> string", Native("btrim")),
    (
        "trim(string, string)",
        Typed(|_, all| {
            Ok(trimmed("BOTH", all, |row| gives(row[1].text().trim_matches(|letter| row[0].text().contains(letter)))))
        }),
    ),
    (
        "ltrim(string, string)",
        Typed(|_, all| {
            Ok(trimmed("LEADING", all, |row| {
                gives(row[1].text().trim_start_matches(|letter| row[0].text().contains(letter)))
            }))
        }),
    ),
    (
        "rtrim(string, string)",
        Typed(|_, all| {
            Ok(trimmed("TRAILING", all, |row| {
                gives(row[1].text().trim_end_matches(|letter| row[0].text().contains(letter)))
            }))
        }),
    ),
    (
        "lpad(string, int, string = ' ') -> string",
        Rows(|row| padded(row).map(|(text, padding)| (padding + &text).into())),
    ),
    (
        "rpad(string, int, string = ' ') -> string",
        Rows(|row| padded(row).map(|(text, padding)| (text + &padding).into())),
    ),
    (
        "repeat(string, int) -> string",
        Rows(|row| gives(row[0].text().repeat(check_length(row[1].int(), row[0].text().len())?))),
    ),
    ("space(int) -> string", Sql("repeat(' ', a)")),
    ("reverse(string) -> string", Native("reverse")),
    (
        "replace(string, string, string = '') -> string",
        Rows(|row| {
            gives(if row[1].text().is_empty() {
                row[0].text().to_owned()
            } else {
                row[0].text().replace(row[1].text(), row[2].text())
            })
        }),
    ),
    ("translate(string, string, string) -> string", Native("translate")),
    ("instr(string, string) -> int", Native("strpos")),
    ("locate|position(string, string, int = 1) -> int", Nulls(locate)),
    ("find_in_set(string, string) -> int", Native("find_in_set")),
    ("contains(string, string) -> boolean", Native("contains")),
    ("startswith(string, string) -> boolean", Rows(|row| gives(row[0].text().starts_with(row[1].text())))),
    ("endswith(string, string) -> boolean", Native("ends_with")),
    ("levenshtein(string, string) -> int", Native("levenshtein")),
    ("soundex(string) -> string", Library("soundex")),
    ("format_string|printf(string, any...) -> string", Typed(format_string)),
    ("format_number(number, int!) -> string", Rows(format_number)),
    ("like(string, string, string = '\\\\')", Typed(|_, all| Ok(like(all, false)))),
    ("ilike(string, string, string = '\\\\')", Typed(|_, all| Ok(like(all, true)))),
    (
        "RLIKE|REGEXP|REGEXP_LIKE(string, string) -> boolean",
        Rows(|row| gives(patterns::is_match(row[0].text(), row[1].text())?)),
    ),
    (
        "regexp_extract(string, string, int = 1) -> string",
        Rows(|row| gives(extracted(row, 1)?.first().copied().unwrap_or_default())),
    ),
    (
        "regexp_extract_all(string, string, int = 1) -> array<string>",
        Rows(|row| Ok(extracted(row, usize::MAX)?.into_iter().collect())),
    ),
    ("regexp_substr(string, string) -> string", Sql("nullif(regexp_extract(a, b, 0), '')")),
    (
        "regexp_count(string, string) -> int",
        Rows(|row| gives(matches(row[0].text(), row[1].text(), usize::MAX)?.len())),
    ),
    (
        "regexp_replace(string, string, string, int = 1) -> string",
        Rows(|row| {
            let start = row[0]
                .text()
                .char_indices()
                .map(|(start, _)| start)
                .chain([row[0].text().len()])
                .nth((row[3].int() - 1).max(0) as usize);
            let Some((kept, rest)) = start.map(|start| row[0].text().split_at(start)) else { return gives(&row[0]) };
            gives(format!("{kept}{}", patterns::replaced(rest, row[1].text(), row[2].text())?))
        }),
    ),
    (
        "split(string, string, int = -1) -> array<string>",
        Rows(|row| Ok(patterns::split(row[0].text(), row[1].text(), row[2].int())?.into_iter().collect())),
    ),
    ("md5(binary) -> string", Native("md5")),
    ("sha1|sha(binary) -> string", Library("sha1")),
    ("sha2(binary, int) -> string", Library("sha2")),
    ("crc32(binary) -> bigint", Library("crc32")),
    ("hex(binary!) -> string", Library("hex")),
    ("hex(string!) -> string", Library("hex")),
    ("hex(bigint) -> string", Library("hex")),
    ("unhex(string) -> binary", Rows(|row| gives(unhex(row[0].text())))),
    (
        "base64(binary) -> string",
        Rows(|row| gives(row[0].bytes().chunks(57).map(|line| STANDARD.encode(line)).collect::<Vec<_>>().join("\r\n"))),
    ),
    ("unbase64(string) -> binary", Library("unbase64")),
    ("encode(string, string) -> binary", Rows(|row| utf8(row).map(|bytes| bytes.to_vec().into()))),
    (
        "decode(binary, string) -> string",
        Rows(|row| utf8(row).map(|bytes| String::from_utf8_lossy(bytes).into_owned().into())),
    ),
    ("url_encode(string) -> string", Library("url_encode")),
    ("url_decode(string) -> string", Library("url_decode")),
    ("parse_url(string, string, string...) -> string", Library("parse_url")),
    (
        "awmask(string, string, int) -> string",
        Sql("concat(repeat(b, least(c, length(a))), substring(a, greatest(c, 0) + 1))"),
    ),
];

fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    // A letter such as ß has no capital of one letter.
    let first = letters.next().map(|first| {
        if first.to_uppercase().len() == 1 { first.to_uppercase().next().unwrap_or(first) } else { first }
    });
    first.into_iter().chain(letters).collect()
}

fn concat_ws(row: &Row<'_>) -> Result<Cell> {
    let parts = row.cells[1..]
        .iter()
        .flat_map(|cell| if let Cell::List(items) = cell { items } else { std::slice::from_ref(cell) });
    gives(
        (!row[0].is_null())
            .then(|| parts.filter(|part| !part.is_null()).map(Cell::text).collect::<Vec<_>>().join(row[0].text())),
    )
}

/// How many to skip and to take. A negative position counts from the end.
fn window(count: usize, position: i64, length: i64) -> (usize, usize) {
    let start = if position < 0 { count as i64 + position } else { (position - 1).max(0) };
    (start.max(0) as usize, (start + length - start.max(0)).max(0) as usize)
}

fn split_part(row: &Row<'_>) -> Result<Cell> {
    let parts: Vec<&str> =
        if row[1].text().is_empty() { vec![row[0].text()] } else { row[0].text().split(row[1].text()).collect() };
    let position = match row[2].int() {
        0 => return Err(Error::invalid("split_part counts from 1")),
        position if position < 0 => parts.len() as i64 + position,
        position => position - 1,
    };
    gives(usize::try_from(position).ok().and_then(|position| parts.get(position).copied()).unwrap_or_default())
}

fn trimmed(side: &'static str, all: Vec<Value>, body: fn(&Row<'_>) -> Result<Cell>) -> Value {
    let shown = format!("TRIM({side} {} FROM {})", all[0].name, all[1].name);
    by_rows(side, Work::Rows(body), all, DataType::Utf8).shown(shown)
}

/// The text, cut to the length, and what it lacks.
fn padded(row: &Row<'_>) -> Result<(String, String)> {
    let length = check_length(row[1].int(), 1)?;
    let text: String = row[0].text().chars().take(length).collect();
    let padding = row[2].text().chars().cycle().take(length - text.chars().count()).collect();
    Ok((text, padding))
}

fn locate(row: &Row<'_>) -> Result<Cell> {
    let (wanted, text, from) = (row[0].text(), row[1].text(), row[2].int());
    gives(match () {
        () if !row[2].is_null() && (row[0].is_null() || row[1].is_null()) => None,
        () if from < 1 => Some(0),
        () if wanted.is_empty() => Some(1),
        () => {
            let start = text.char_indices().nth(from as usize - 1).map_or(text.len(), |(start, _)| start);
            Some(text[start..].find(wanted).map_or(0, |found| text[..start + found].chars().count() + 1))
        }
    })
}

/// The library rounds and spells floats as Rust does, so it is given them rounded, or as text.
fn format_string(scope: &mut Scope<'_, '_>, mut all: Vec<Value>) -> Result<Value> {
    static CONVERSION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"%([0-9]+\$|<)?[-#+ 0,(]*[0-9]*(?:\.([0-9]{1,3}))?(.)").ok());
    let (format, mut next) = (all[0].constant_text("the format")?.to_owned(), 1..);
    for parts in CONVERSION
        .iter()
        .flat_map(|conversion| conversion.captures_iter(&format))
        .filter(|parts| !matches!(&parts[3], "%" | "n"))
    {
        let Some(value) = next.next().and_then(|position| all.get_mut(position)) else { continue };
        let (is_exact, is_number) = (
            value.of.is_integer() || matches!(value.of, DataType::Utf8 | DataType::Boolean | DataType::Null),
            value.of.is_numeric(),
        );
        match &parts[3] {
            _ if parts.get(1).is_some() => return Err(unsupported("a numbered argument in a format")),
            _ if is_exact => {}
            "s" if is_number => *value = value.clone().cast(&DataType::Utf8)?,
            "f" if value.of.is_floating() => {
                let places = Value::literal(parts.get(2).and_then(|places| places.as_str().parse().ok()).unwrap_or(6));
                *value = scope.defined(
                    "CASE WHEN round(a, b) = 0 THEN a * 0 ELSE round(a, b) END",
                    vec![value.clone().cast(&DataType::Float64)?, places],
                )?;
            }
            _ => return Err(unsupported(format!("`{}` for `{}`", &parts[0], value.name))),
        }
    }
    borrowed(&SPARK, "format_string", all, DataType::Utf8)
}

fn format_number(row: &Row<'_>) -> Result<Cell> {
    let Ok(places @ 0..=340) = usize::try_from(row[1].int()) else { return Ok(Cell::Null) };
    let plain = match &row[0] {
        Cell::Float(number) if !number.is_finite() => return Err(unsupported("format_number of NaN or infinity")),
        // Java pads the shortest digits with zeros, and rounds the stored value.
        Cell::Float(number)
            if number.to_string().split_once('.').is_none_or(|(_, fraction)| fraction.len() <= places) =>
        {
            number.to_string()
        }
        Cell::Float(number) => format!("{number:.places$}"),
        Cell::Decimal(digits, scale) => match rounded(
            &row[0],
            places as i32,
            Rounding::HalfEven,
            &DataType::Decimal128(38, (*scale).min(places.min(38) as i8)),
        ) {
            Cell::Decimal(rounded, scale) => {
                format!("{}{}", if *digits < 0 { "-" } else { "" }, decimal::format(rounded.abs(), scale))
            }
            other => return Ok(other),
        },
        other => other.int().to_string(),
    };
    let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with('-')));
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    gives(format!("{sign}{}{}{fraction:0<places$}", groups.join(","), if places == 0 { "" } else { "." }))
}

fn like(mut all: Vec<Value>, ignores_case: bool) -> Value {
    let shown = if ignores_case {
        format!("ilike({}, {})", all[0].name, all[1].name)
    } else {
        format!("{} LIKE {}", all[0].name, all[1].name)
    };
    let text = all.remove(0).expr;
    let pattern = by_rows(
        "like_pattern",
        Work::Rows(|row| gives(patterns::like_pattern(row[0].text(), row[1].text())?)),
        all,
        DataType::Utf8,
    );
    Value::boolean(Expr::Like(Like::new(false, Box::new(text), Box::new(pattern.expr), None, ignores_case)))
        .shown(shown)
}

fn extracted<'r>(row: &'r Row<'_>, most: usize) -> Result<Vec<&'r str>> {
    matches(row[0].text(), row[1].text(), most)?
        .iter()
        .map(|groups| group(row[0].text(), groups, row[2].int()))
        .collect()
}

fn utf8<'r>(row: &'r Row<'_>) -> Result<&'r [u8]> {
    match row[1].text().to_ascii_uppercase().as_str() {
        "UTF-8" | "UTF8" => Ok(row[0].bytes()),
        other => Err(unsupported(format!("the character set {other}"))),
    }
}
