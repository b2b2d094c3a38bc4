//! The calendar, and the spellings of a date that a cast accepts.

use std::sync::LazyLock;

use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike, Utc};
use datafusion::arrow::array::ArrayRef;
use regex::Regex;

use super::{Call, Cell};
use crate::error::{Error, Result};
use crate::text::{MICROS_PER_DAY, Zone};

fn out_of_range() -> Error {
    Error::data("a date is out of range")
}

pub(in crate::planner::spark) fn moment(micros: i64) -> Result<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).map(|instant| instant.naive_utc()).ok_or_else(out_of_range)
}

pub(in crate::planner::spark) fn day(days: i64) -> Result<NaiveDate> {
    Ok(moment(days.saturating_mul(MICROS_PER_DAY))?.date())
}

pub(in crate::planner::spark) fn micros(moment: NaiveDateTime) -> i64 {
    moment.and_utc().timestamp_micros()
}

pub(in crate::planner::spark) fn days(day: NaiveDate) -> i64 {
    micros(day.into()) / MICROS_PER_DAY
}

pub(in crate::planner::spark) fn add_months(moment: NaiveDateTime, months: i64) -> Result<NaiveDateTime> {
    let count = Months::new(months.unsigned_abs().try_into().map_err(|_| out_of_range())?);
    if months < 0 { moment.checked_sub_months(count) } else { moment.checked_add_months(count) }
        .ok_or_else(out_of_range)
}

/// Takes a timestamp, and a number of days or an interval.
pub(in crate::planner::spark) fn shift(call: &Call<'_>, sign: i64) -> Result<ArrayRef> {
    call.rows(|row| {
        let (months, days, nanos) = if let Cell::Int(days) = row[1] {
            (0, days, 0)
        } else {
            (row[1].at(0).int(), row[1].at(1).int(), row[1].at(2).int())
        };
        let start = micros(add_months(moment(row[0].int())?, sign * months)?);
        let end = (sign * days)
            .checked_mul(MICROS_PER_DAY)
            .and_then(|length| start.checked_add(length)?.checked_add(nanos / 1000 * sign));
        Ok(end.ok_or_else(out_of_range)?.into())
    })
}

pub(in crate::planner::spark) fn zone(name: &str) -> Result<Zone> {
    Zone::parse(name)
        .ok()
        .filter(|_| !name.is_empty())
        .ok_or_else(|| Error::data(format!("unknown time zone `{name}`")))
}

/// Of a time that the clocks show twice, `java.time` takes the first.
pub(in crate::planner::spark) fn instant(local: i64, zone: Zone) -> Option<i64> {
    let offset = zone.offset_at(local.checked_sub(MICROS_PER_DAY)?);
    let earlier = local.checked_sub(i64::from(offset) * 1_000_000)?;
    if zone.offset_at(earlier) == offset { Some(earlier) } else { zone.instant_of(local) }
}

/// `2024`, `2024-3` or `2024-3-5`, and what follows a whole date after a space or a `T`.
fn date_and_rest(text: &str) -> Option<(NaiveDate, Option<&str>)> {
    let (date, rest) = text.split_once([' ', 'T']).map_or((text, None), |(date, rest)| (date, Some(rest)));
    let mut parts = date.strip_prefix(['-', '+']).unwrap_or(date).split('-');
    let number = |part: &str, least, most| {
        part.parse::<u32>().ok().filter(|_| (least..=most).contains(&part.len()) && !part.starts_with('+'))
    };
    let year = number(parts.next()?, 4, 7)? as i32 * if date.starts_with('-') { -1 } else { 1 };
    let mut next = || parts.next().map_or(rest.is_none().then_some(1), |part| number(part, 1, 2));
    let date = NaiveDate::from_ymd_opt(year, next()?, next()?)?;
    parts.next().is_none().then_some((date, rest))
}

pub(super) fn read_date(text: &str) -> Option<i64> {
    Some(days(date_and_rest(text)?.0))
}

pub(super) fn read_timestamp(text: &str) -> Option<i64> {
    static TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^([0-9]{1,2})(?::([0-9]{1,2})(?::([0-9]{1,2})(?:\.([0-9]*))?\s*([^0-9].*)?)?)?$").ok()
    });
    let (date, time) = match date_and_rest(text) {
        Some((date, None)) => return Some(micros(date.into())),
        Some((date, Some(time))) => (date, time),
        None if text.starts_with('T') || text.contains(':') => {
            (Utc::now().date_naive(), text.strip_prefix('T').unwrap_or(text))
        }
        None => return None,
    };
    let parts = TIME.as_ref()?.captures(time)?;
    let part = |position: usize| parts.get(position).map_or("", |part| part.as_str());
    let number = |text: &str| text.parse().unwrap_or(0);
    let time = NaiveTime::from_hms_micro_opt(
        number(part(1)),
        number(part(2)),
        number(part(3)),
        number(&format!("{:0<6.6}", part(4))),
    )?;
    instant(micros(date.and_time(time)), Zone::parse(part(5)).ok()?)
}

/// `None` for a unit that Spark does not know.
pub(in crate::planner::spark) fn truncated(moment: NaiveDateTime, unit: &str) -> Option<i64> {
    let date = moment.date();
    let first = |month: u32| Some(micros(NaiveDate::from_ymd_opt(date.year(), month, 1)?.into()));
    let whole = |step: i64| Some(micros(moment).div_euclid(step) * step);
    match unit.to_ascii_uppercase().as_str() {
        "YEAR" | "YYYY" | "YY" => first(1),
        "QUARTER" => first(date.month0() / 3 * 3 + 1),
        "MONTH" | "MON" | "MM" => first(date.month()),
        "WEEK" => {
            Some(micros(date.checked_sub_signed(TimeDelta::days(date.weekday().num_days_from_monday().into()))?.into()))
        }
        "DAY" | "DD" => whole(MICROS_PER_DAY),
        "HOUR" => whole(3_600_000_000),
        "MINUTE" => whole(60_000_000),
        "SECOND" => whole(1_000_000),
        "MILLISECOND" => whole(1000),
        "MICROSECOND" => whole(1),
        _ => None,
    }
}

pub(in crate::planner::spark) fn months_between(end: NaiveDateTime, start: NaiveDateTime) -> f64 {
    let months = |moment: NaiveDateTime| f64::from(moment.year()) * 12.0 + f64::from(moment.month());
    let is_last = |moment: NaiveDateTime| moment.day() == u32::from(moment.num_days_in_month());
    let seconds = |moment: NaiveDateTime| f64::from(moment.day() * 86_400 + moment.num_seconds_from_midnight());
    let is_whole = end.day() == start.day() || (is_last(end) && is_last(start));
    months(end) - months(start) + if is_whole { 0.0 } else { (seconds(end) - seconds(start)) / (31.0 * 86_400.0) }
}

/// As `java.time` counts them.
pub(in crate::planner::spark) fn whole_months(start: NaiveDateTime, end: NaiveDateTime) -> i64 {
    let mut last = end.date();
    if last > start.date() && end.time() < start.time() {
        last = last.pred_opt().unwrap_or(last);
    } else if last < start.date() && end.time() > start.time() {
        last = last.succ_opt().unwrap_or(last);
    }
    let packed = |date: NaiveDate| (i64::from(date.year()) * 12 + i64::from(date.month())) * 32 + i64::from(date.day());
    (packed(last) - packed(start.date())) / 32
}
