//! CTL2's functions on dates. Calendar parts are those of UTC, unless a zone is given.

use std::sync::LazyLock;

use super::Parameter::{self, Date, DateFormat, Text, Whole};
use super::{Arguments, BOOLEAN, DATE, Function, INTEGER, LONG, TEXT};
use crate::error::shown_value;
use crate::script::value::{Outcome, Value};
use crate::text::{Civil, DatePattern, Zone};

const MILLIS_PER_DAY: i64 = 86_400_000;
pub(in crate::script) const UNITS: [&str; 8] = ["year", "month", "week", "day", "hour", "minute", "second", "millisec"];

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("today", &[], DATE, |_| Ok(Value::Date(chrono::Utc::now().timestamp_millis()))).infallible(),
    Function::new("zeroDate", &[], DATE, |_| Ok(Value::Date(0))).infallible(),
    Function::new("date2long", &[Date], LONG, |a| Ok(Value::Whole(a.whole(0)?))).infallible(),
    Function::new("long2date", &[Whole], DATE, |a| Ok(Value::Date(a.whole(0)?))).infallible(),
    Function::new("extractDate", &[Date], DATE, |a| {
        Ok(Value::Date(a.whole(0)?.saturating_sub(a.whole(0)?.rem_euclid(MILLIS_PER_DAY))))
    })
    .infallible(),
    Function::new("extractTime", &[Date], DATE, |a| Ok(Value::Date(a.whole(0)?.rem_euclid(MILLIS_PER_DAY))))
        .infallible(),
    Function::new("date2str", &[Date, DateFormat, Text, Text], TEXT, |a| {
        Ok(Value::text(a.date_pattern(1)?.format(a.whole(0)?.saturating_mul(1000))))
    })
    .optional(2),
    Function::new("str2date", &[Text, DateFormat, Text, Text], DATE, |a| {
        let (text, pattern) = (a.text(0)?, a.date_pattern(1)?);
        let micros = pattern
            .parse(text.as_bytes())
            .ok_or_else(|| format!("{} is not a date in the form {}", shown_value(text), pattern.as_str()))?;
        Ok(Value::Date(micros.div_euclid(1000)))
    })
    .optional(2),
    Function::new("isDate", &[Text, DateFormat, Text, Text], BOOLEAN, |a| {
        let pattern = a.date_pattern(1)?;
        Ok(Value::Boolean(a.optional_text(0).is_some_and(|text| pattern.parse(text.as_bytes()).is_some())))
    })
    .optional(2)
    .seeing_null(),
    Function::new("dateAdd", &[Date, Whole, Parameter::Unit], DATE, |a| {
        Unit::parse(a.text(2)?)?
            .add(a.whole(0)?, a.whole(1)?)
            .map(Value::Date)
            .ok_or_else(|| "the date is out of range".to_owned())
    }),
    Function::new("dateDiff", &[Date, Date, Parameter::Unit], LONG, |a| match a.given(1) {
        Some(_) => Ok(Value::Whole(Unit::parse(a.text(2)?)?.between(a.whole(1)?, a.whole(0)?))),
        None => Ok(Value::Null),
    }),
    Function::new("date2num", &[Date, Parameter::Unit, Text], INTEGER, |a| {
        crate::text::check_locale(a.optional_text(2).unwrap_or_default())?;
        Ok(Value::Whole(part(a.whole(0)?, a.text(1)?)))
    })
    .optional(1),
    getter("getYear", |a| part_in_zone(a, "year")),
    getter("getMonth", |a| part_in_zone(a, "month")),
    getter("getDay", |a| part_in_zone(a, "day")),
    getter("getHour", |a| part_in_zone(a, "hour")),
    getter("getMinute", |a| part_in_zone(a, "minute")),
    getter("getSecond", |a| part_in_zone(a, "second")),
    getter("getMillisecond", |a| part_in_zone(a, "millisec")),
];

const fn getter(name: &'static str, evaluate: super::Evaluate) -> Function {
    Function::new(name, &[Date, Text], INTEGER, evaluate).optional(1)
}

/// Milliseconds from 1970, for `2026-01-31` with or without a time.
pub(in crate::script) fn parse_iso_date(text: &str) -> Option<i64> {
    static ISO: LazyLock<Option<DatePattern>> =
        LazyLock::new(|| Some(DatePattern::new("yyyy-MM-dd", Zone::Utc).ok()?.with_any_time().exact()));
    ISO.as_ref()?.parse(text.as_bytes()).map(|micros| micros.div_euclid(1000))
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
        // As in Java's English calendars, weeks start on Sunday, and the first is the one with 1 January.
        "week" => {
            let saturday = millis.saturating_add((6 - weekday(millis)) * MILLIS_PER_DAY);
            let new_year = Civil { year: civil(saturday).year, ..Civil::EPOCH }.to_micros().unwrap_or(0) / 1000;
            saturday.saturating_sub(new_year) / (7 * MILLIS_PER_DAY) + 1
        }
        _ => (date.micro / 1000).into(),
    }
}

fn part_in_zone<'v>(a: &Arguments<'_, 'v>, unit: &str) -> Outcome<'v> {
    let (millis, zone) = (a.whole(0)?, a.optional_text(1).unwrap_or_default());
    let offset = a.compiled(&[zone], || Zone::parse(zone))?.offset_at(millis.saturating_mul(1000));
    Ok(Value::Whole(part(millis.saturating_add(i64::from(offset) * 1000), unit)))
}
