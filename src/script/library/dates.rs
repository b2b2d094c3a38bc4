//! CTL2's functions on dates. Calendar parts are those of the graph's zone, unless one is given.

use std::sync::LazyLock;

use super::Parameter::{self, Any, Date, DateFormat, Text, Whole};
use super::function::Evaluate;
use super::numbers::{Rounding, round};
use super::{Arguments, BOOLEAN, DATE, Effect, Function, INTEGER, LONG, Returns, TEXT};
use crate::error::shown_value;
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::{Civil, DatePattern, Zone, week_of};

pub(super) const MILLIS_PER_DAY: i64 = 86_400_000;
pub(super) const OUT_OF_RANGE: &str = "the date is out of range";
pub(in crate::script) const UNITS: [&str; 8] = ["year", "month", "week", "day", "hour", "minute", "second", "millisec"];

pub(super) const TODAY: Function =
    Function::new("today", &[], DATE, |_| Ok(Value::Date(chrono::Utc::now().timestamp_millis())))
        .infallible()
        .with(Effect::ReadsClock);
const EXTRACT_TIME: Function =
    Function::new("extractTime", &[Date], DATE, |a| on_clock(a, |local| local.rem_euclid(MILLIS_PER_DAY)));

pub(super) const FUNCTIONS: &[Function] = &[
    TODAY.told("", "The date and time now.", "today() > 2020-01-01", "true"),
    Function::new("zeroDate", &[], DATE, |_| Ok(Value::Date(0))).infallible().told(
        "",
        "The start of 1970 in UTC.",
        "zeroDate()",
        "1970-01-01 00:00:00",
    ),
    Function::new("createDate", &[Whole, Whole, Whole, Any, Whole, Whole, Any, Text], DATE, create).optional(5).told(
        "year, month, day[, hour, minute, second[, millisec]][, zone]",
        "A date from its parts. One that does not exist fails.",
        r#"createDate(2024, 2, 29, "GMT+1")"#,
        "2024-02-28 23:00:00",
    ),
    Function::new("date2long", &[Date], LONG, |a| Ok(Value::Whole(a.whole(0)?))).infallible().told(
        "d",
        "Milliseconds from 1970.",
        "date2long(1970-01-02)",
        "86400000",
    ),
    Function::new("long2date", &[Whole], DATE, |a| Ok(Value::Date(a.whole(0)?))).infallible().told(
        "n",
        "The date so many milliseconds from 1970.",
        "long2date(60000)",
        "1970-01-01 00:01:00",
    ),
    Function::new("extractDate", &[Date], DATE, midnight).told(
        "d",
        "The start of its day.",
        "extractDate(2024-05-06 07:08:09)",
        "2024-05-06 00:00:00",
    ),
    EXTRACT_TIME.told("d", "Its time, on 1 January 1970.", "extractTime(2024-05-06 07:08:09)", "1970-01-01 07:08:09"),
    Function::new(
        "trunc",
        &[Any],
        Returns::Depending(|known| if known[0].0.is_numeric() { Type::Long } else { Type::Date }),
        |a| match a.values[0] {
            Value::Date(_) => midnight(a),
            Value::Text(_) | Value::Boolean(_) | Value::Bytes(_) => Err("it takes a date or a number".to_owned()),
            ref number => round(number, 0, Rounding::TowardZero),
        },
    )
    .told(
        "x",
        "As `extractDate`; or a number without its fraction, as a `long`. As a statement, it changes the variable.",
        "trunc(-2.7)",
        "-2",
    ),
    EXTRACT_TIME.named("truncDate").told(
        "d",
        "As `extractTime`. As a statement, it changes the variable.",
        "date d = 2024-05-06 07:08:09; truncDate(d); d",
        "1970-01-01 07:08:09",
    ),
    Function::new("date2str", &[Date, DateFormat, Text, Text], TEXT, |a| {
        Ok(Value::text(a.date_pattern(1)?.format(a.whole(0)?.saturating_mul(1000))))
    })
    .optional(2)
    .told(
        "d, pattern[, locale[, zone]]",
        "A date as text.",
        r#"date2str(2024-03-08, "d MMMM yyyy", "ru.RU")"#,
        "8 марта 2024",
    ),
    Function::new("str2date", &[Text, DateFormat, Text, Text], DATE, |a| {
        read(a.text(0)?, &*a.date_pattern(1)?).map(Value::Date)
    })
    .optional(2)
    .told(
        "s, pattern[, locale[, zone]]",
        "Reads a date. Bad text fails.",
        r#"str2date("3. prosinec 1978", "d. MMM yyyy", "cs.CZ")"#,
        "1978-12-03 00:00:00",
    ),
    Function::new("isDate", &[Text, DateFormat, Text, Text], BOOLEAN, |a| {
        let pattern = a.date_pattern(1)?;
        Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| pattern.parse(text.as_bytes()).is_some())))
    })
    .optional(2)
    .seeing_null()
    .told(
        "s, pattern[, locale[, zone]]",
        "Whether `str2date` reads the text. Null gives false.",
        r#"isDate("30.02.2024", "dd.MM.yyyy")"#,
        "false",
    ),
    Function::new("dateAdd", &[Date, Whole, Parameter::Unit], DATE, |a| {
        let (unit, zone) = Unit::in_zone(a)?;
        let moved = unit.add(zone.local_millis(a.whole(0)?), a.whole(1)?);
        Ok(Value::Date(moved.and_then(|local| zone.instant_millis(local)).ok_or(OUT_OF_RANGE)?))
    })
    .told("d, n, unit", "So many units later.", "dateAdd(2024-01-31, 1, month)", "2024-02-29 00:00:00"),
    Function::new("dateDiff", &[Date, Date, Parameter::Unit], LONG, |a| {
        let Some(_) = a.given(1) else { return Ok(Value::Null) };
        let (unit, zone) = Unit::in_zone(a)?;
        Ok(Value::Whole(unit.between(zone.local_millis(a.whole(1)?), zone.local_millis(a.whole(0)?))))
    })
    .told("a, b, unit", "a minus b, in whole units.", "dateDiff(2024-03-01, 2024-02-01, day)", "29"),
    Function::new("date2num", &[Date, Parameter::Unit, Text], INTEGER, |a| {
        let (local, locale) = (a.style.regional.zone.local_millis(a.whole(0)?), a.locale(2)?);
        Ok(Value::Whole(match a.text(1)? {
            "week" => week_of(local.div_euclid(MILLIS_PER_DAY), locale.starts_weeks_on_monday()).1.into(),
            unit => Unit::parse(unit).map(|_| part(local, unit))?,
        }))
    })
    .optional(1)
    .told(
        "d, unit[, locale]",
        "One part. Where weeks start on Monday they are ISO's; elsewhere the first has 1 January.",
        r#"date2num(2021-01-01, week, "de.DE")"#,
        "53",
    ),
    getter("getYear", |a| part_in_zone(a, "year")).told("d[, zone]", "The year.", "getYear(2024-05-06)", "2024"),
    getter("getMonth", |a| part_in_zone(a, "month")).told(
        "d[, zone]",
        "The month, from 1.",
        "getMonth(2024-05-06)",
        "5",
    ),
    getter("getDay", |a| part_in_zone(a, "day")).told("d[, zone]", "The day of the month.", "getDay(2024-05-06)", "6"),
    getter("getDayOfWeek", |a| Ok(Value::Whole((weekday(a.zone(1)?.local_millis(a.whole(0)?)) + 6) % 7 + 1))).told(
        "d[, zone]",
        "From 1 for Monday to 7.",
        "getDayOfWeek(2024-05-05)",
        "7",
    ),
    getter("getHour", |a| part_in_zone(a, "hour")).told(
        "d[, zone]",
        "The hour.",
        r#"getHour(2024-05-06 07:08:09, "Europe/Prague")"#,
        "9",
    ),
    getter("getMinute", |a| part_in_zone(a, "minute")).told(
        "d[, zone]",
        "The minute.",
        "getMinute(2024-05-06 07:08:09)",
        "8",
    ),
    getter("getSecond", |a| part_in_zone(a, "second")).told(
        "d[, zone]",
        "The second.",
        "getSecond(2024-05-06 07:08:09)",
        "9",
    ),
    getter("getMillisecond", |a| part_in_zone(a, "millisec")).told(
        "d[, zone]",
        "The millisecond.",
        "getMillisecond(long2date(1250))",
        "250",
    ),
];

const fn getter(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Date, Text], INTEGER, evaluate).optional(1)
}

/// Milliseconds from 1970, for `2026-01-31` with or without a time.
pub(in crate::script) fn parse_iso_date(text: &str, zone: Zone) -> Option<i64> {
    fn iso(zone: Zone) -> Option<DatePattern> {
        Some(DatePattern::new("yyyy-MM-dd", zone).ok()?.with_any_time().exact())
    }
    static UTC: LazyLock<Option<DatePattern>> = LazyLock::new(|| iso(Zone::Utc));
    if zone == Zone::Utc { read(text, UTC.as_ref()?).ok() } else { read(text, &iso(zone)?).ok() }
}

pub(super) fn read(text: &str, pattern: &DatePattern) -> Result<i64, String> {
    let micros = pattern.parse(text.as_bytes());
    micros
        .map(|micros| micros.div_euclid(1000))
        .ok_or_else(|| format!("{} is not a date in the form {}", shown_value(text), pattern.as_str()))
}

/// Changes what the clock shows.
fn on_clock<'v>(a: &Arguments<'_, 'v>, change: fn(i64) -> i64) -> Outcome<'v> {
    let zone = a.style.regional.zone;
    Ok(Value::Date(zone.instant_millis(change(zone.local_millis(a.whole(0)?))).ok_or(OUT_OF_RANGE)?))
}

fn midnight<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    on_clock(a, |local| local.saturating_sub(local.rem_euclid(MILLIS_PER_DAY)))
}

fn create<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let numbers = a.values.iter().take_while(|value| !matches!(value, Value::Text(_))).count();
    let part = |index: usize| {
        Ok::<_, String>(if index < numbers { u32::try_from(a.whole(index)?).unwrap_or(u32::MAX) } else { 0 })
    };
    let (year, micro) = (part(0)?.try_into().unwrap_or(0), part(6)?.saturating_mul(1000));
    let civil =
        Civil { year, month: part(1)?, day: part(2)?, hour: part(3)?, minute: part(4)?, second: part(5)?, micro };
    let (local, zone) = (civil.to_micros().ok_or("there is no such date")?, a.zone(numbers)?);
    Ok(Value::Date(zone.instant_millis(local / 1000).ok_or(OUT_OF_RANGE)?))
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Months(i64),
    Millis(i64),
}

impl Unit {
    pub fn parse(name: &str) -> Result<Self, String> {
        Ok(match name {
            "year" => Self::Months(12),
            "month" => Self::Months(1),
            "week" => Self::Millis(7 * MILLIS_PER_DAY),
            "day" => Self::Millis(MILLIS_PER_DAY),
            "hour" => Self::Millis(3_600_000),
            "minute" => Self::Millis(60_000),
            "second" => Self::Millis(1000),
            "millisec" => Self::Millis(1),
            _ => return Err(format!("`{name}` is not a unit: use {}", UNITS.join(", "))),
        })
    }

    /// From the third argument. Days and months are counted on the zone's clocks, and smaller units as they pass.
    fn in_zone(a: &Arguments<'_, '_>) -> Result<(Self, Zone), String> {
        let unit = Self::parse(a.text(2)?)?;
        Ok((unit, if matches!(unit, Self::Millis(..MILLIS_PER_DAY)) { Zone::Utc } else { a.style.regional.zone }))
    }

    fn add(self, date: i64, count: i64) -> Option<i64> {
        match self {
            Self::Millis(size) => date.checked_add(count.checked_mul(size)?),
            Self::Months(size) => Some(civil(date).add_months(count.checked_mul(size)?)?.to_micros()? / 1000),
        }
    }

    /// Whole units, counted toward zero.
    fn between(self, from: i64, to: i64) -> i64 {
        match self {
            Self::Millis(size) => to.saturating_sub(from) / size,
            Self::Months(_) if to < from => -self.between(to, from),
            Self::Months(size) => {
                let index = |date: Civil| i64::from(date.year) * 12 + i64::from(date.month);
                let months = index(civil(to)) - index(civil(from));
                (months - i64::from(Self::Months(1).add(from, months).is_some_and(|reached| reached > to))) / size
            }
        }
    }
}

pub(super) fn civil(millis: i64) -> Civil {
    Civil::from_micros(millis.saturating_mul(1000))
}

/// From 0 for Sunday.
pub(super) fn weekday(millis: i64) -> i64 {
    (millis.div_euclid(MILLIS_PER_DAY) + 4).rem_euclid(7)
}

pub(super) fn part(millis: i64, unit: &str) -> i64 {
    let date = civil(millis);
    match unit {
        "year" => date.year.into(),
        "month" => date.month.into(),
        "day" => date.day.into(),
        "hour" => date.hour.into(),
        "minute" => date.minute.into(),
        "second" => date.second.into(),
        _ => (date.micro / 1000).into(),
    }
}

pub(super) fn part_in_zone<'v>(a: &Arguments<'_, 'v>, unit: &str) -> Outcome<'v> {
    Ok(Value::Whole(part(a.zone(1)?.local_millis(a.whole(0)?), unit)))
}
