//! When a definition runs: a line of five-field cron or of Quartz, in a time zone.

use chrono::{DateTime, FixedOffset, Local, TimeZone, Timelike, Utc};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};

use crate::error::{Error, Result, shown_value};

const MAX_BYTES: usize = 1000;

#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    pub text: String,
    /// `None` for the server's.
    pub zone: Option<Tz>,
    cron: Cron,
}

impl Schedule {
    pub const HOURLY: &str = "0 * * * *";

    /// No line, or a blank one, is no schedule.
    pub fn of(line: Option<&str>, zone: Option<&str>) -> Result<Option<Self>> {
        let unknown = |name: &str| {
            let error = Error::invalid(format!("unknown time zone {}", shown_value(name))).in_field("timezone");
            error.suggesting(name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()))
        };
        let named = |name: &str| {
            let found = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name.trim()));
            found.copied().ok_or_else(|| unknown(name))
        };
        let zone = zone.map(named).transpose()?;
        let Some(text) = line.map(str::trim).filter(|text| !text.is_empty()) else { return Ok(None) };
        let unfit = |cause: String| {
            Error::invalid(format!("the schedule {} cannot be used: {cause}", shown_value(text)))
                .with_hint("write five fields, as in `30 2 * * *`, or Quartz's six or seven, as in `0 30 2 * * ?`")
                .in_field("schedule")
        };
        let schedule = Self { text: text.to_owned(), zone, cron: parse(text).map_err(unfit)? };
        match schedule.next_after(DateTime::UNIX_EPOCH) {
            Some(_) => Ok(Some(schedule)),
            None => Err(unfit("no such time ever comes".to_owned())),
        }
    }

    /// With the offset of its zone at that time.
    pub fn next_after(&self, time: DateTime<Utc>) -> Option<DateTime<FixedOffset>> {
        let time = time.with_nanosecond(0)?;
        match &self.zone {
            Some(zone) => self.next_in(zone, time),
            None => self.next_in(&Local, time),
        }
    }

    fn next_in<Z: TimeZone>(&self, zone: &Z, time: DateTime<Utc>) -> Option<DateTime<FixedOffset>> {
        let next = |last: &DateTime<Z>| self.cron.find_next_occurrence(last, false).ok().filter(|next| next != last);
        // In an hour that comes twice, the next time on the wall may lie in the past.
        let ticks = std::iter::successors(next(&time.with_timezone(zone)), next);
        ticks.take(2 * 3600).find(|tick| *tick > time).map(|tick| tick.fixed_offset())
    }

    pub fn ticks_after(&self, time: DateTime<Utc>) -> impl Iterator<Item = DateTime<FixedOffset>> {
        std::iter::successors(self.next_after(time), |last| self.next_after(last.to_utc()))
    }
}

fn parse(text: &str) -> Result<Cron, String> {
    let mut fields: Vec<&str> = text.split_whitespace().collect();
    let (hour, is_quartz) = match fields[..] {
        _ if text.len() > MAX_BYTES => return Err(format!("it is longer than {MAX_BYTES} bytes, the limit")),
        [name] if name.starts_with('@') => (if name.eq_ignore_ascii_case("@hourly") { "*" } else { "0" }, false),
        [_, hour, _, _, _] => (hour, false),
        [_, _, hour, day, _, weekday] | [_, _, hour, day, _, weekday, _] => {
            // Other tools write six fields too, but count the days from Monday.
            if day != "?" && !["?", "*"].contains(&weekday) && (day != "*" || weekday.contains(char::is_numeric)) {
                return Err(
                    "with a day of the week, where 1 is Sunday, Quartz needs `?` for the day of the month".into()
                );
            }
            (hour, true)
        }
        _ => return Err(format!("it has {} field(s)", fields.len())),
    };
    // In Quartz, a lone `L` is the last day of the week.
    fields
        .get_mut(5)
        .filter(|weekday| weekday.eq_ignore_ascii_case("L"))
        .into_iter()
        .for_each(|weekday| *weekday = "7");
    // Cron takes either of the two days, unless one starts with `*`.
    let needs_both_days =
        matches!(fields[..], [_, _, day, _, weekday] if day.starts_with('*') || weekday.starts_with('*'));
    let parser = CronParser::builder()
        .dom_and_dow(needs_both_days)
        .seconds(if is_quartz { Seconds::Required } else { Seconds::Disallowed })
        .year(if is_quartz { Year::Optional } else { Year::Disallowed })
        .alternative_weekdays(is_quartz)
        .sloppy_ranges(true);
    // Stated hours fire once on the day of a clock change. Every hour is every hour that passes.
    let parser =
        if hour.starts_with('*') || hour == "0/1" { parser } else { parser.fixed_time_rule(FixedTimeRule::All) };
    parser.build().parse(&fields.join(" ")).map_err(|cause| cause.to_string())
}
