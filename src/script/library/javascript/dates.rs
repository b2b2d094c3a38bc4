//! The methods of dates, in the graph's zone. A date is a value: a setter gives a new one, which the parser assigns.

use crate::script::library::Parameter::{Any, Date, Text, Whole};
use crate::script::library::dates::{MILLIS_PER_DAY, OUT_OF_RANGE, civil, parse_iso_date, weekday};
use crate::script::library::function::Evaluate;
use crate::script::library::{Arguments, DATE, Effect, Function, INTEGER, LONG, NUMBER, TEXT};
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::{Civil, Zone};

const GET_TIME: Function = Function::new(".getTime", &[Date], LONG, |a| Ok(Value::Whole(a.whole(0)?))).infallible();
const TO_ISO: Function =
    Function::new(".toISOString", &[Date], TEXT, |a| Ok(Value::text(iso(a.whole(0)?)))).infallible();

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    Function::new("new Date", &[Any, Whole, Whole, Whole, Whole, Whole, Whole], DATE, |a| match a.values {
        [] => Ok(Value::Date(chrono::Utc::now().timestamp_millis())),
        [number @ (Value::Whole(_) | Value::Number(_) | Value::Decimal(..))] => {
            number.to_whole(Type::Long).map(Value::Date)
        }
        [other] => Ok(other.clone()),
        _ => assemble(a, 0, [0, 0, 1, 0, 0, 0, 0], 0, own(a)).map(Value::Date),
    })
    .optional(7)
    .with(Effect::ReadsClock)
    .told(
        "[milliseconds, ISO text, or year, month[, day, ...]]",
        "A date; with no argument, now. A part that is too large carries over. Bad text fails.",
        "new Date(2024, 1, 30)",
        "2024-03-01 00:00:00",
    ),
    Function::new("Date.now", &[], LONG, |_| Ok(Value::Whole(chrono::Utc::now().timestamp_millis())))
        .with(Effect::ReadsClock)
        .told("", "Now, in milliseconds from 1970.", "Date.now() > 1.6e12", "true"),
    Function::new("Date.UTC", &[Whole; 7], LONG, |a| {
        assemble(a, 0, [0, 0, 1, 0, 0, 0, 0], 0, Zone::Utc).map(Value::Whole)
    })
    .optional(6)
    .told("year[, month, ...]", "The milliseconds of a date in UTC.", "Date.UTC(1970, 0, 2)", "86400000"),
    Function::new("Date.parse", &[Text], NUMBER, |a| {
        Ok(parse_iso_date(a.text(0)?.trim(), own(a)).map_or(Value::Number(f64::NAN), Value::Whole))
    })
    .told("s", "The milliseconds of ISO text, or NaN.", r#"Date.parse("1970-01-01T01:00:01+01:00")"#, "1000"),
    GET_TIME.told("", "Milliseconds from 1970.", "new Date(5).getTime()", "5"),
    GET_TIME.named(".valueOf").told("", "As `getTime`.", "new Date(5).valueOf()", "5"),
    Function::new(".setTime", &[Date, Whole], DATE, |a| a.whole(1).map(Value::Date)).told(
        "n",
        "Sets the milliseconds from 1970.",
        "let d = new Date(); d.setTime(0); d",
        "1970-01-01 00:00:00",
    ),
    TO_ISO.told("", "As ISO text in UTC.", "new Date(0).toISOString()", "1970-01-01T00:00:00.000Z"),
    TO_ISO.named(".toJSON").told("", "As `toISOString`.", "new Date(1).toJSON()", "1970-01-01T00:00:00.001Z"),
    getter(".getDay", |a| Ok(Value::Whole(weekday(own(a).local_millis(a.whole(0)?))))).told(
        "",
        "The day of the week, from 0 for Sunday.",
        r#"new Date("2024-05-06").getDay()"#,
        "1",
    ),
    getter(".getUTCDay", |a| Ok(Value::Whole(weekday(a.whole(0)?)))).told(
        "",
        "Likewise in UTC.",
        "new Date(0).getUTCDay()",
        "4",
    ),
    getter(".getTimezoneOffset", |a| Ok(Value::Whole((a.whole(0)? - own(a).local_millis(a.whole(0)?)) / 60_000))).told(
        "",
        "How many minutes the graph's zone is behind UTC.",
        "new Date(0).getTimezoneOffset()",
        "0",
    ),
    getter(".getFullYear", |a| get(a, 0, own(a))).told(
        "",
        "The year.",
        r#"new Date("2024-05-06 07:08:09").getFullYear()"#,
        "2024",
    ),
    getter(".getUTCFullYear", |a| get(a, 0, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCFullYear()"#,
        "2024",
    ),
    setter(".setFullYear", |a| set(a, 0, own(a))).told(
        "n, ...",
        "Sets the year, and the parts after it.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setFullYear(2025); d"#,
        "2025-05-06 07:08:09",
    ),
    setter(".setUTCFullYear", |a| set(a, 0, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCFullYear(2025)"#,
        "2025-05-06 07:08:09",
    ),
    getter(".getMonth", |a| get(a, 1, own(a))).told(
        "",
        "The month, from 0.",
        r#"new Date("2024-05-06 07:08:09").getMonth()"#,
        "4",
    ),
    getter(".getUTCMonth", |a| get(a, 1, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCMonth()"#,
        "4",
    ),
    setter(".setMonth", |a| set(a, 1, own(a))).told(
        "n, ...",
        "Sets the month, and the parts after it.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setMonth(12); d"#,
        "2025-01-06 07:08:09",
    ),
    setter(".setUTCMonth", |a| set(a, 1, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCMonth(12)"#,
        "2025-01-06 07:08:09",
    ),
    getter(".getDate", |a| get(a, 2, own(a))).told(
        "",
        "The day of the month.",
        r#"new Date("2024-05-06 07:08:09").getDate()"#,
        "6",
    ),
    getter(".getUTCDate", |a| get(a, 2, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCDate()"#,
        "6",
    ),
    setter(".setDate", |a| set(a, 2, own(a))).told(
        "n, ...",
        "Sets the day of the month.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setDate(0); d"#,
        "2024-04-30 07:08:09",
    ),
    setter(".setUTCDate", |a| set(a, 2, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCDate(0)"#,
        "2024-04-30 07:08:09",
    ),
    getter(".getHours", |a| get(a, 3, own(a))).told(
        "",
        "The hour.",
        r#"new Date("2024-05-06 07:08:09").getHours()"#,
        "7",
    ),
    getter(".getUTCHours", |a| get(a, 3, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCHours()"#,
        "7",
    ),
    setter(".setHours", |a| set(a, 3, own(a))).told(
        "n, ...",
        "Sets the hour, and the parts after it.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setHours(0, 0, 0); d"#,
        "2024-05-06 00:00:00",
    ),
    setter(".setUTCHours", |a| set(a, 3, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCHours(0, 0, 0)"#,
        "2024-05-06 00:00:00",
    ),
    getter(".getMinutes", |a| get(a, 4, own(a))).told(
        "",
        "The minute.",
        r#"new Date("2024-05-06 07:08:09").getMinutes()"#,
        "8",
    ),
    getter(".getUTCMinutes", |a| get(a, 4, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCMinutes()"#,
        "8",
    ),
    setter(".setMinutes", |a| set(a, 4, own(a))).told(
        "n, ...",
        "Sets the minute, and the parts after it.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setMinutes(60); d"#,
        "2024-05-06 08:00:09",
    ),
    setter(".setUTCMinutes", |a| set(a, 4, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCMinutes(60)"#,
        "2024-05-06 08:00:09",
    ),
    getter(".getSeconds", |a| get(a, 5, own(a))).told(
        "",
        "The second.",
        r#"new Date("2024-05-06 07:08:09").getSeconds()"#,
        "9",
    ),
    getter(".getUTCSeconds", |a| get(a, 5, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCSeconds()"#,
        "9",
    ),
    setter(".setSeconds", |a| set(a, 5, own(a))).told(
        "n, ...",
        "Sets the second, and the parts after it.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setSeconds(0); d"#,
        "2024-05-06 07:08:00",
    ),
    setter(".setUTCSeconds", |a| set(a, 5, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCSeconds(0)"#,
        "2024-05-06 07:08:00",
    ),
    getter(".getMilliseconds", |a| get(a, 6, own(a))).told(
        "",
        "The millisecond.",
        r#"new Date("2024-05-06 07:08:09").getMilliseconds()"#,
        "0",
    ),
    getter(".getUTCMilliseconds", |a| get(a, 6, Zone::Utc)).told(
        "",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").getUTCMilliseconds()"#,
        "0",
    ),
    setter(".setMilliseconds", |a| set(a, 6, own(a))).told(
        "n, ...",
        "Sets the millisecond.",
        r#"let d = new Date("2024-05-06 07:08:09"); d.setMilliseconds(1000); d"#,
        "2024-05-06 07:08:10",
    ),
    setter(".setUTCMilliseconds", |a| set(a, 6, Zone::Utc)).told(
        "n, ...",
        "Likewise in UTC.",
        r#"new Date("2024-05-06 07:08:09").setUTCMilliseconds(1000)"#,
        "2024-05-06 07:08:10",
    ),
];

const fn getter(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Date], INTEGER, evaluate).infallible()
}

const fn setter(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Date, Whole, Whole, Whole, Whole], DATE, evaluate).optional(3)
}

pub(super) fn iso(millis: i64) -> String {
    let Civil { year, month, day, hour, minute, second, micro } = civil(millis);
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{:03}Z", micro / 1000)
}

fn own(a: &Arguments<'_, '_>) -> Zone {
    a.style.regional.zone
}

/// From the year to the millisecond.
fn parts(a: &Arguments<'_, '_>, zone: Zone) -> Result<[i64; 7], String> {
    let Civil { year, month, day, hour, minute, second, micro } = zone.clock_at(a.whole(0)?);
    Ok([year.into(), (month - 1).into(), day.into(), hour.into(), minute.into(), second.into(), (micro / 1000).into()])
}

fn get<'v>(a: &Arguments<'_, 'v>, part: usize, zone: Zone) -> Outcome<'v> {
    Ok(Value::Whole(parts(a, zone)?[part]))
}

fn set<'v>(a: &Arguments<'_, 'v>, part: usize, zone: Zone) -> Outcome<'v> {
    assemble(a, 1, parts(a, zone)?, part, zone).map(Value::Date)
}

/// The arguments from `first_argument` take the place of the parts from `first_part`.
fn assemble(
    a: &Arguments<'_, '_>,
    first_argument: usize,
    mut parts: [i64; 7],
    first_part: usize,
    zone: Zone,
) -> Result<i64, String> {
    for (part, value) in parts[first_part..].iter_mut().zip(&a.values[first_argument..]) {
        *part = value.to_whole(Type::Long)?;
    }
    if first_argument == 0 && (0..100).contains(&parts[0]) {
        parts[0] += 1900;
    }
    let instant = || {
        let month = Civil { year: parts[0].try_into().ok()?, ..Civil::EPOCH }.add_months(parts[1])?.to_micros()? / 1000;
        let mut lengths = parts[2..].iter().zip([MILLIS_PER_DAY, 3_600_000, 60_000, 1000, 1]);
        zone.instant_millis(
            lengths
                .try_fold(month - MILLIS_PER_DAY, |total, (count, unit)| total.checked_add(count.checked_mul(unit)?))?,
        )
    };
    instant().ok_or_else(|| OUT_OF_RANGE.to_owned())
}
