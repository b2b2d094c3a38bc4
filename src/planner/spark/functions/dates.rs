use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use datafusion::common::ScalarValue;

use super::Body::{Rows, Sql, Typed};
use super::{Function, gives};
use crate::error::{Error, Result};
use crate::planner::spark::kernels::date_patterns::{format, parse};
use crate::planner::spark::kernels::dates::{self, add_months, day, days, micros, moment, truncated, zone};
use crate::planner::spark::kernels::{Cell, Row};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;
use crate::text::MICROS_PER_DAY;

pub(super) const FUNCTIONS: &[Function] = &[
    (
        "current_timestamp|now()",
        Typed(|scope, _| {
            Ok(Value::literal(ScalarValue::TimestampMicrosecond(Some(scope.binder.spark.now), None)).shown(""))
        }),
    ),
    ("current_date|curdate() -> date", Sql("now()")),
    ("current_timezone() -> string", Sql("'UTC'")),
    ("year(date) -> int", Rows(|row| gives(date(row)?.year()))),
    ("quarter(date) -> int", Rows(|row| gives(date(row)?.quarter()))),
    ("month(date) -> int", Rows(|row| gives(date(row)?.month()))),
    ("day|dayofmonth(date) -> int", Rows(|row| gives(date(row)?.day()))),
    ("dayofyear(date) -> int", Rows(|row| gives(date(row)?.ordinal()))),
    ("dayofweek(date) -> int", Rows(|row| gives(date(row)?.weekday().number_from_sunday()))),
    ("weekday(date) -> int", Rows(|row| gives(date(row)?.weekday().num_days_from_monday()))),
    ("weekofyear(date) -> int", Rows(|row| gives(date(row)?.iso_week().week()))),
    ("_yearofweek(date) -> int", Rows(|row| gives(date(row)?.iso_week().year()))),
    ("hour(timestamp) -> int", Rows(|row| gives(time(row)?.hour()))),
    ("minute(timestamp) -> int", Rows(|row| gives(time(row)?.minute()))),
    ("second(timestamp) -> int", Rows(|row| gives(time(row)?.second()))),
    (
        "_seconds(timestamp) -> decimal(8,6)",
        Rows(|row| Ok(Cell::Decimal(row[0].int().rem_euclid(60_000_000).into(), 6))),
    ),
    (
        "date_part|datepart(string, any)",
        Typed(|scope, mut all| {
            let definition = part(all[0].constant_text("the part of a date")?)?;
            Ok(scope.defined(definition, all.split_off(1))?.shown(""))
        }),
    ),
    (
        "extract(string, any)",
        Typed(|scope, all| {
            let shown = format!("extract({} FROM {})", all[0].name, all[1].name);
            Ok(scope.function("date_part", all)?.shown(shown))
        }),
    ),
    ("date_add|dateadd(date, int!) -> date", Rows(|row| gives(row[0].int() + row[1].int()))),
    ("date_sub(date, int!) -> date", Rows(|row| gives(row[0].int() - row[1].int()))),
    ("date_add|dateadd(date, string!) -> date", Sql("date_add(a, CAST(b AS int))")),
    ("date_sub(date, string!) -> date", Sql("date_sub(a, CAST(b AS int))")),
    (
        "timestampadd(string, int, timestamp) -> timestamp",
        Rows(|row| match unit(row[0].text())? {
            (0, length) => gives(micros(moment(row[2].int().saturating_add(row[1].int().saturating_mul(length)))?)),
            (months, _) => gives(micros(add_months(moment(row[2].int())?, months * row[1].int())?)),
        }),
    ),
    (
        "timestampdiff(string, timestamp, timestamp) -> bigint",
        Rows(|row| match unit(row[0].text())? {
            (0, length) => gives(row[2].int().saturating_sub(row[1].int()) / length),
            (months, _) => gives(dates::whole_months(moment(row[1].int())?, moment(row[2].int())?) / months),
        }),
    ),
    ("datediff|date_diff(date, date) -> int", Rows(|row| gives(row[0].int() - row[1].int()))),
    ("add_months(date, int) -> date", Rows(|row| gives(days(add_months(date(row)?.into(), row[1].int())?.date())))),
    (
        "months_between(timestamp, timestamp, boolean = true) -> double",
        Rows(|row| {
            let months = dates::months_between(time(row)?, moment(row[1].int())?);
            gives(if row[2].int() == 1 { (months * 1e8 + 0.5).floor() / 1e8 } else { months })
        }),
    ),
    (
        "last_day(date) -> date",
        Rows(|row| gives(row[0].int() + i64::from(date(row)?.num_days_in_month()) - i64::from(date(row)?.day()))),
    ),
    (
        "next_day(date, string) -> date",
        Rows(|row| {
            let name = row[1].text().to_ascii_uppercase();
            let names = ["THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY"];
            let wanted = names.iter().position(|known| [&known[..2], &known[..3], known].contains(&name.as_str()));
            gives(wanted.map(|wanted| row[0].int() + 1 + (wanted as i64 - 1 - row[0].int()).rem_euclid(7)))
        }),
    ),
    (
        "trunc(date, string) -> date",
        Rows(|row| {
            let is_long = ["YEAR", "YYYY", "YY", "QUARTER", "MONTH", "MON", "MM", "WEEK"]
                .contains(&row[1].text().to_ascii_uppercase().as_str());
            gives(truncated(date(row)?.into(), row[1].text()).filter(|_| is_long).map(|start| start / MICROS_PER_DAY))
        }),
    ),
    ("date_trunc(string, timestamp) -> timestamp", Rows(|row| gives(truncated(moment(row[1].int())?, row[0].text())))),
    ("make_date(int, int, int) -> date", Rows(|row| gives(made(row).map(days)))),
    (
        "make_timestamp(int, int, int, int, int, decimal(16,6)) -> timestamp",
        Rows(|row| {
            let seconds =
                if let Cell::Decimal(micros @ 0..=60_000_000, _) = row[5] { Some(micros as i64) } else { None };
            gives(made(row).and_then(|date| {
                Some(micros(date.and_hms_opt(row[3].int() as u32, row[4].int() as u32, 0)?) + seconds?)
            }))
        }),
    ),
    ("date_format(timestamp, string) -> string", Rows(|row| gives(format(time(row)?, row[1].text())?))),
    ("from_unixtime(bigint, string = 'yyyy-MM-dd HH:mm:ss') -> string", Sql("date_format(CAST(a AS timestamp), b)")),
    ("_parsed(string, string) -> timestamp", Rows(|row| gives(parse(row[0].text(), row[1].text())?))),
    ("to_timestamp|try_to_timestamp(any) -> timestamp", Sql("a")),
    ("to_timestamp|try_to_timestamp(date!, string) -> timestamp", Sql("a")),
    ("to_timestamp|try_to_timestamp(timestamp!, string) -> timestamp", Sql("a")),
    ("to_timestamp|try_to_timestamp(string, string) -> timestamp", Sql("_parsed(a, b)")),
    ("to_date(date) -> date", Sql("a")),
    ("to_date(string) -> date", Sql("a")),
    ("to_date(any, string) -> date", Sql("to_timestamp(a, b)")),
    (
        "unix_timestamp|to_unix_timestamp(any = current_timestamp(), string = 'yyyy-MM-dd HH:mm:ss') -> bigint",
        Sql("unix_micros(to_timestamp(a, b)) DIV 1000000"),
    ),
    ("unix_date(date!) -> int", Rows(|row| gives(&row[0]))),
    ("date_from_unix_date(int) -> date", Rows(|row| gives(&row[0]))),
    ("unix_seconds(timestamp!) -> bigint", Sql("a")),
    ("unix_millis(timestamp!) -> bigint", Rows(|row| gives(row[0].int().div_euclid(1000)))),
    ("unix_micros(timestamp!) -> bigint", Rows(|row| gives(&row[0]))),
    ("timestamp_seconds(number) -> timestamp", Sql("a")),
    ("timestamp_millis(bigint!) -> timestamp", Rows(|row| gives(micros(moment(row[0].int().saturating_mul(1000))?)))),
    ("timestamp_micros(bigint!) -> timestamp", Rows(|row| gives(&row[0]))),
    (
        "from_utc_timestamp(timestamp, string) -> timestamp",
        Rows(|row| {
            gives(row[0].int().checked_add(i64::from(zone(row[1].text())?.offset_at(row[0].int())) * 1_000_000))
        }),
    ),
    (
        "to_utc_timestamp(timestamp, string) -> timestamp",
        Rows(|row| gives(dates::instant(row[0].int(), zone(row[1].text())?))),
    ),
    (
        "awcastinterval(timestamp, timestamp, string = 'sec') -> bigint",
        Rows(|row| {
            let units = [
                ("days", MICROS_PER_DAY),
                ("hours", 3_600_000_000),
                ("minutes", 60_000_000),
                ("sec", 1_000_000),
                ("ms", 1000),
            ];
            let unit = units.iter().find(|(name, _)| *name == row[2].text());
            gives(unit.and_then(|(_, length)| Some(row[1].int().checked_sub(row[0].int())?.div_euclid(*length))))
        }),
    ),
];

fn date(row: &Row<'_>) -> Result<NaiveDate> {
    day(row[0].int())
}

fn time(row: &Row<'_>) -> Result<NaiveDateTime> {
    moment(row[0].int())
}

fn made(row: &Row<'_>) -> Option<NaiveDate> {
    NaiveDate::from_ymd_opt(row[0].int() as i32, row[1].int() as u32, row[2].int() as u32)
}

/// In months or in microseconds.
fn unit(name: &str) -> Result<(i64, i64)> {
    Ok(match name.to_ascii_uppercase().as_str() {
        "YEAR" => (12, 0),
        "QUARTER" => (3, 0),
        "MONTH" => (1, 0),
        "WEEK" => (0, 7 * MICROS_PER_DAY),
        "DAY" => (0, MICROS_PER_DAY),
        "HOUR" => (0, 3_600_000_000),
        "MINUTE" => (0, 60_000_000),
        "SECOND" => (0, 1_000_000),
        "MILLISECOND" => (0, 1000),
        "MICROSECOND" => (0, 1),
        _ => return Err(unsupported(format!("`{name}` as a unit of time"))),
    })
}

fn part(name: &str) -> Result<&'static str, Error> {
    Ok(match name.to_ascii_uppercase().as_str() {
        "YEAR" | "Y" | "YEARS" | "YR" | "YRS" => "year(a)",
        "YEAROFWEEK" => "_yearofweek(a)",
        "QUARTER" | "QTR" => "quarter(a)",
        "MONTH" | "MON" | "MONS" | "MONTHS" => "month(a)",
        "WEEK" | "W" | "WEEKS" => "weekofyear(a)",
        "DAY" | "D" | "DAYS" => "day(a)",
        "DAYOFWEEK" | "DOW" => "dayofweek(a)",
        "DAYOFWEEK_ISO" | "DOW_ISO" => "weekday(a) + 1",
        "DOY" => "dayofyear(a)",
        "HOUR" | "H" | "HOURS" | "HR" | "HRS" => "hour(a)",
        "MINUTE" | "M" | "MIN" | "MINS" | "MINUTES" => "minute(a)",
        "SECOND" | "S" | "SEC" | "SECONDS" | "SECS" => "_seconds(a)",
        _ => return Err(unsupported(format!("`{name}` as a part of a date"))),
    })
}
