//! Instants, counted in microseconds from 1970, and their readings on a wall clock.

use chrono::{DateTime, FixedOffset, Offset, TimeDelta, TimeZone};

pub(crate) const MICROS_PER_DAY: i64 = 86_400_000_000;

/// A reading of the calendar and the clock. The calendar is Gregorian for all years.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Civil {
    pub year: i32,
    pub month: u32,
    pub day: u32,
    pub hour: u32,
    pub minute: u32,
    pub second: u32,
    pub micro: u32,
}

impl Civil {
    pub const EPOCH: Self = Self { year: 1970, month: 1, day: 1, hour: 0, minute: 0, second: 0, micro: 0 };

    // These two run once for every date in a file. They count years from March, which puts the leap day last.
    #[inline]
    pub fn from_micros(micros: i64) -> Self {
        let (days, time) = (micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY) as u64);
        let (era, day_of_era) = ((days + 719_468).div_euclid(146_097), (days + 719_468).rem_euclid(146_097) as u32);
        let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
        let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
        let from_march = (5 * day_of_year + 2) / 153;
        let month = if from_march < 10 { from_march + 3 } else { from_march - 9 };
        let seconds = (time / 1_000_000) as u32;
        Self {
            year: era as i32 * 400 + year_of_era as i32 + i32::from(month <= 2),
            month,
            day: day_of_year - (153 * from_march + 2) / 5 + 1,
            hour: seconds / 3600,
            minute: seconds / 60 % 60,
            second: seconds % 60,
            micro: (time % 1_000_000) as u32,
        }
    }

    /// `None` for a date or time that does not exist.
    #[inline(always)]
    pub fn to_micros(self) -> Option<i64> {
        let Self { year, month, day, hour, minute, second, micro } = self;
        let in_range = (1..=9999).contains(&year) & (1..=12).contains(&month) & (day >= 1);
        if !(in_range & (hour < 24) & (minute < 60) & (second < 60) & (micro < 1_000_000)) {
            return None;
        }
        // Testing for a day past the 28th first would be a branch that no processor can predict.
        if day > days_in_month(1, month) && day > days_in_month(year, month) {
            return None;
        }
        let year = year as u32 - u32::from(month <= 2);
        let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day;
        let seconds = (i64::from(days) - 719_469) * 86_400 + i64::from(hour * 3600 + minute * 60 + second);
        Some(seconds * 1_000_000 + i64::from(micro))
    }

    /// From 1.
    pub fn day_of_year(self) -> u32 {
        (1..self.month).map(|month| days_in_month(self.year, month)).sum::<u32>() + self.day
    }

    /// The same day some months later, or the last day of that month if it is shorter.
    pub fn add_months(self, months: i64) -> Option<Self> {
        let total = (i64::from(self.year) * 12 + i64::from(self.month) - 1).checked_add(months)?;
        let (year, month) = (i32::try_from(total.div_euclid(12)).ok()?, total.rem_euclid(12) as u32 + 1);
        Some(Self { year, month, day: self.day.min(days_in_month(year, month)), ..self })
    }
}

/// The year that a day's week belongs to, and the week's number in it. Days count from 1970. The first week that starts on
/// Monday is the one with 4 January, as in ISO 8601; the first that starts on Sunday is the one with 1 January.
pub(crate) fn week_of(day: i64, starts_on_monday: bool) -> (i32, u32) {
    let deciding = if starts_on_monday { day - (day + 3).rem_euclid(7) + 3 } else { day - (day + 4).rem_euclid(7) + 6 };
    let deciding = Civil::from_micros(deciding.saturating_mul(MICROS_PER_DAY));
    (deciding.year, deciding.day_of_year().div_ceil(7))
}

#[inline]
fn days_in_month(year: i32, month: u32) -> u32 {
    const DAYS: [u8; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    u32::from(DAYS[month as usize - 1]) + u32::from(year % 4 == 0 && month == 2 && (year % 100 != 0 || year % 400 == 0))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub(crate) enum Zone {
    #[default]
    Utc,
    Fixed(FixedOffset),
    Named(chrono_tz::Tz),
}

impl Zone {
    pub fn parse(name: &str) -> Result<Self, String> {
        // CloverETL writes `'java:Europe/Prague';'joda:Europe/Prague'`.
        let first = name.split(';').next().unwrap_or_default().trim().trim_matches('\'');
        let first = first.trim_start_matches("java:").trim_start_matches("joda:");
        let offset = first.trim_start_matches("GMT").trim_start_matches("UTC");
        if offset.is_empty() || offset == "Z" {
            return Ok(Self::Utc);
        }
        let fixed = parse_offset(offset.as_bytes()).filter(|(_, rest)| rest.is_empty());
        if let Some(fixed) = fixed.and_then(|(seconds, _)| FixedOffset::east_opt(seconds)) {
            return Ok(Self::Fixed(fixed));
        }
        first.parse().map(Self::Named).map_err(|_| format!("unknown time zone `{name}`"))
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Utc => "UTC".to_owned(),
            Self::Fixed(offset) => offset.to_string(),
            Self::Named(zone) => zone.name().to_owned(),
        }
    }

    /// Seconds east of UTC at an instant.
    #[inline]
    pub fn offset_at(self, micros: i64) -> i32 {
        match self {
            Self::Utc => 0,
            Self::Fixed(offset) => offset.local_minus_utc(),
            Self::Named(zone) => DateTime::from_timestamp_micros(micros)
                .map_or(0, |instant| zone.offset_from_utc_datetime(&instant.naive_utc()).fix().local_minus_utc()),
        }
    }

    pub fn abbreviation_at(self, micros: i64) -> Option<String> {
        let Self::Named(zone) = self else { return None };
        Some(zone.offset_from_utc_datetime(&DateTime::from_timestamp_micros(micros)?.naive_utc()).to_string())
    }

    /// What clocks here show at an instant in milliseconds, counted as milliseconds from 1970 too.
    pub fn local_millis(self, millis: i64) -> i64 {
        millis.saturating_add(i64::from(self.offset_at(millis.saturating_mul(1000))) * 1000)
    }

    pub fn clock_at(self, millis: i64) -> Civil {
        Civil::from_micros(self.local_millis(millis).saturating_mul(1000))
    }

    /// The reverse of [`Self::local_millis`].
    pub fn instant_millis(self, local: i64) -> Option<i64> {
        Some(self.instant_of(local.checked_mul(1000)?)? / 1000)
    }

    /// The instant at which clocks here show `local`. As in Java, a time shown twice is the later instant,
    /// and a time that the clocks skipped is read with the offset from before the change.
    #[inline(always)]
    pub fn instant_of(self, local: i64) -> Option<i64> {
        if matches!(self, Self::Utc) { Some(local) } else { self.instant_by_offset(local) }
    }

    fn instant_by_offset(self, local: i64) -> Option<i64> {
        let offset = match self {
            Self::Utc => return Some(local),
            Self::Fixed(offset) => offset,
            Self::Named(zone) => {
                let clock = DateTime::from_timestamp_micros(local)?.naive_utc();
                let before_gap =
                    || zone.offset_from_local_datetime(&clock.checked_sub_signed(TimeDelta::days(1))?).latest();
                zone.offset_from_local_datetime(&clock).latest().or_else(before_gap)?.fix()
            }
        };
        local.checked_sub(i64::from(offset.local_minus_utc()) * 1_000_000)
    }
}

/// Reads `+3`, `+03`, `+0300` or `+03:00` as seconds, and gives the text after it.
pub(super) fn parse_offset(text: &[u8]) -> Option<(i32, &[u8])> {
    let (sign, text) = match text.split_first()? {
        (b'+', rest) => (1, rest),
        (b'-', rest) => (-1, rest),
        _ => return None,
    };
    let (hours, text) = leading_number(text, 2)?;
    let (minutes, text) = leading_number(text.strip_prefix(b":").unwrap_or(text), 2).unwrap_or((0, text));
    (hours < 24 && minutes < 60).then_some((sign * (hours * 3600 + minutes * 60) as i32, text))
}

/// Reads up to `most` digits, and gives the text after them.
pub(super) fn leading_number(text: &[u8], most: usize) -> Option<(u32, &[u8])> {
    let count = text.iter().take(most.min(9)).take_while(|byte| byte.is_ascii_digit()).count();
    let value = text[..count].iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'));
    (count > 0).then_some((value, &text[count..]))
}

#[cfg(test)]
mod tests {
    use chrono::Datelike;

    use super::*;

    #[test]
    fn days_agree_with_chrono() {
        for day in (-719_162..2_932_897).step_by(13) {
            let micros = day * MICROS_PER_DAY + 3_723_000_004;
            let (ours, theirs) = (Civil::from_micros(micros), DateTime::from_timestamp_micros(micros).unwrap());
            assert_eq!((ours.year, ours.month, ours.day), (theirs.year(), theirs.month(), theirs.day()));
            assert_eq!(ours.to_micros(), Some(micros));
        }
    }

    #[test]
    fn clock_changes_resolve_as_in_java() {
        let zone = Zone::parse("America/New_York").unwrap();
        let at =
            |month, day, hour| Civil { year: 2024, month, day, hour, minute: 30, ..Civil::EPOCH }.to_micros().unwrap();
        assert_eq!(zone.instant_of(at(3, 10, 2)), Some(at(3, 10, 7)));
        assert_eq!(zone.instant_of(at(11, 3, 1)), Some(at(11, 3, 6)));
    }
}
