//! Dates in the patterns of Java's `SimpleDateFormat`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Locale;
use super::calendar::{Civil, MICROS_PER_DAY, Zone, leading_number, parse_offset, week_of};
use super::date_names::{DateNames, leading_name};
use super::date_template::Template;
use super::date_tokens::{FRACTION, Token, tokenize, tokenize_joda};

/// The abbreviations that are read and written, with their hours east of UTC.
const ZONE_NAMES: [(&str, i32); 18] = [
    ("CEST", 2),
    ("CET", 1),
    ("EEST", 3),
    ("EET", 2),
    ("WEST", 1),
    ("WET", 0),
    ("BST", 1),
    ("MSK", 3),
    ("JST", 9),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("CST", -6),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
    ("HST", -10),
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DatePattern {
    pattern: String,
    tokens: Vec<Token>,
    zone: Zone,
    /// Java stops reading at the end of the pattern.
    ignores_trailing_text: bool,
    template: Option<Template>,
    #[serde(with = "super::portable::shared")]
    names: Arc<DateNames>,
    starts_weeks_on_monday: bool,
}

impl DatePattern {
    pub fn new(pattern: &str, zone: Zone) -> Result<Self, String> {
        let letters = match pattern.split_once(':') {
            Some(("java" | "joda", rest)) => rest,
            Some(("iso-8601", "date")) => "yyyy-MM-dd",
            Some(("iso-8601", "time")) => "HH:mm:ss.SSSXXX",
            Some(("iso-8601", "dateTime")) => "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
            _ => pattern,
        };
        let tokens = if pattern.starts_with("joda:") { tokenize_joda(letters) } else { tokenize(letters) };
        let tokens = tokens.map_err(|cause| format!("bad date pattern `{pattern}`: {cause}"))?;
        let template = Template::of(&tokens);
        Ok(Self {
            pattern: pattern.to_owned(),
            tokens,
            zone,
            ignores_trailing_text: true,
            template,
            names: DateNames::of(Locale::ENGLISH),
            starts_weeks_on_monday: false,
        })
    }

    pub fn in_locale(mut self, locale: Locale) -> Self {
        if self.tokens.iter().any(|token| matches!(token, Token::Name(..))) {
            self.names = DateNames::of(locale);
        }
        Self { starts_weeks_on_monday: locale.starts_weeks_on_monday(), ..self }
    }

    /// Refuses text after the date.
    pub fn exact(self) -> Self {
        Self { ignores_trailing_text: false, ..self }
    }

    /// Lets a time of day follow the date.
    pub fn with_any_time(mut self) -> Self {
        self.template = Template::of(&[self.tokens.as_slice(), &tokenize(" HH:mm:ss").unwrap_or_default()].concat());
        self.tokens.push(Token::AnyTime);
        self
    }

    /// The ISO form in the same zone, with any time or none.
    pub fn iso(&self) -> Self {
        let tokens = tokenize("yyyy-MM-dd").unwrap_or_default();
        Self { pattern: "yyyy-MM-dd".to_owned(), tokens, ..self.clone() }.with_any_time().exact()
    }

    pub fn zone(&self) -> Zone {
        self.zone
    }

    pub fn has_time(&self) -> bool {
        self.tokens
            .iter()
            .any(|token| matches!(token, Token::Number(b'H' | b'h' | b'K' | b'k' | b'm', _) | Token::AnyTime))
    }

    pub fn as_str(&self) -> &str {
        &self.pattern
    }

    /// Reads only the full-width spelling, quickly. `None` says nothing about what [`Self::parse`] makes of the text.
    #[inline(always)]
    pub fn parse_full_width(&self, text: &[u8]) -> Option<i64> {
        self.zone.instant_of(self.template.as_ref()?.read(text)?.to_micros()?)
    }

    /// Microseconds from 1970.
    pub fn parse(&self, text: &[u8]) -> Option<i64> {
        if let Some(instant) = self.parse_full_width(text) {
            return Some(instant);
        }
        let mut reading = Reading {
            names: &self.names,
            civil: Civil::EPOCH,
            days_on: 0,
            afternoon: None,
            half_day_clock: false,
            offset: None,
            zone_name: None,
        };
        let mut rest = text;
        for (index, token) in self.tokens.iter().enumerate() {
            rest = match *token {
                Token::Literal(byte) => rest.strip_prefix(&[byte])?,
                Token::Number(letter, width) => {
                    let abuts = matches!(self.tokens.get(index + 1), Some(Token::Number(..)));
                    reading.number(letter, width, abuts, rest.trim_ascii_start())?
                }
                Token::Name(letter, _) => reading.name(letter, rest.trim_ascii_start())?,
                Token::AnyTime => reading.any_time(rest)?,
            };
        }
        if !(rest.is_empty() || self.ignores_trailing_text) {
            return None;
        }
        if reading.half_day_clock {
            reading.civil.hour = reading.civil.hour % 12 + if reading.afternoon == Some(true) { 12 } else { 0 };
        }
        let local = reading.civil.to_micros()? + i64::from(reading.days_on) * MICROS_PER_DAY;
        if reading.days_on > 0 && Civil::from_micros(local).year != reading.civil.year {
            return None;
        }
        // China's `CST` is not Chicago's, so the pattern's own zone has the first claim to a name.
        let is_own = |name| {
            self.zone.instant_of(local).and_then(|at| self.zone.abbreviation_at(at)).is_some_and(|own| own == name)
        };
        match reading.offset.filter(|_| !reading.zone_name.is_some_and(is_own)) {
            Some(seconds) => Some(local - i64::from(seconds) * 1_000_000),
            None => self.zone.instant_of(local),
        }
    }

    #[inline]
    pub fn write(&self, instant: i64, out: &mut Vec<u8>) {
        let offset = self.zone.offset_at(instant);
        let local = instant.saturating_add(i64::from(offset) * 1_000_000);
        let civil = Civil::from_micros(local);
        match &self.template {
            Some(template)
                if (0..=9999).contains(&civil.year)
                    && (civil.micro == 0 || self.tokens.last() != Some(&Token::AnyTime)) =>
            {
                template.write(&civil, out);
            }
            _ => self.write_tokens(instant, &civil, local.div_euclid(MICROS_PER_DAY), offset, out),
        }
    }

    pub fn format(&self, instant: i64) -> String {
        let mut out = Vec::new();
        self.write(instant, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    fn write_tokens(&self, instant: i64, civil: &Civil, days: i64, offset: i32, out: &mut Vec<u8>) {
        let weekday = (days + 3).rem_euclid(7) as usize;
        let stands_alone = self.tokens.iter().filter(|token| !matches!(token, Token::Literal(_))).count() == 1;
        let (sign, hours, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 3600, offset.abs() / 60 % 60);
        for token in &self.tokens {
            match *token {
                Token::Literal(byte) => out.push(byte),
                Token::Number(FRACTION, width) => {
                    out.extend(format!("{:06}", civil.micro).bytes().chain(std::iter::repeat(b'0')).take(width));
                }
                Token::Number(letter, width) => {
                    let value = match letter {
                        b'y' if width == 2 => i64::from(civil.year % 100),
                        b'y' => i64::from(civil.year),
                        b'Y' if width == 2 => i64::from(week_of(days, self.starts_weeks_on_monday).0 % 100),
                        b'Y' => i64::from(week_of(days, self.starts_weeks_on_monday).0),
                        b'w' => i64::from(week_of(days, self.starts_weeks_on_monday).1),
                        b'D' => i64::from(civil.day_of_year()),
                        b'u' => weekday as i64 + 1,
                        b'M' => i64::from(civil.month),
                        b'd' => i64::from(civil.day),
                        b'H' => i64::from(civil.hour),
                        b'h' => i64::from((civil.hour + 11) % 12 + 1),
                        b'K' => i64::from(civil.hour % 12),
                        b'k' => i64::from((civil.hour + 23) % 24 + 1),
                        b'm' => i64::from(civil.minute),
                        b's' => i64::from(civil.second),
                        _ => i64::from(civil.micro / 1000),
                    };
                    write_padded(value, width, out);
                }
                Token::Name(letter @ (b'M' | b'L'), width) => {
                    let form = usize::from(width > 3) + 2 * usize::from(stands_alone || letter == b'L');
                    out.extend(self.names.months[form][civil.month as usize - 1].bytes());
                }
                Token::Name(b'E', width) => out.extend(self.names.weekdays[usize::from(width > 3)][weekday].bytes()),
                Token::Name(b'a', _) => out.extend(self.names.day_halves[0][usize::from(civil.hour >= 12)].bytes()),
                Token::Name(b'X', _) if offset == 0 => out.push(b'Z'),
                Token::Name(b'X', 1) => out.extend(format!("{sign}{hours:02}").bytes()),
                Token::Name(b'X', 3) | Token::Name(b':', _) => {
                    out.extend(format!("{sign}{hours:02}:{minutes:02}").bytes())
                }
                Token::Name(b'z', _)
                    if let Some(name) = self.zone.abbreviation_at(instant)
                        && ZONE_NAMES.iter().any(|&(known, hours)| known == name && hours * 3600 == offset) =>
                {
                    out.extend(name.bytes());
                }
                Token::Name(b'z', _) if offset == 0 => out.extend(b"UTC"),
                Token::Name(b'z', _) => out.extend(format!("GMT{sign}{hours:02}:{minutes:02}").bytes()),
                Token::Name(..) => out.extend(format!("{sign}{hours:02}{minutes:02}").bytes()),
                Token::AnyTime => {
                    for (before, value) in [(b' ', civil.hour), (b':', civil.minute), (b':', civil.second)] {
                        out.push(before);
                        write_padded(value.into(), 2, out);
                    }
                    if civil.micro > 0 {
                        out.extend(format!(".{:06}", civil.micro).trim_end_matches('0').bytes());
                    }
                }
            }
        }
    }
}

fn write_padded(value: i64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.unsigned_abs());
    out.extend((value < 0).then_some(b'-'));
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits.as_bytes());
}

/// What has been read of a date so far. Each method gives the text that it left.
struct Reading<'n> {
    names: &'n DateNames,
    civil: Civil,
    /// From 1 January, if the day of the year is given.
    days_on: u32,
    afternoon: Option<bool>,
    half_day_clock: bool,
    offset: Option<i32>,
    zone_name: Option<&'static str>,
}

impl Reading<'_> {
    fn number<'t>(&mut self, letter: u8, width: usize, abuts: bool, text: &'t [u8]) -> Option<&'t [u8]> {
        let (value, rest) = leading_number(text, if abuts { width } else { usize::MAX })?;
        match letter {
            b'y' if width <= 2 && text.len() - rest.len() == 2 => {
                // Java's window: from 80 years back to 20 ahead.
                let earliest = Civil::from_micros(chrono::Utc::now().timestamp_micros()).year - 80;
                self.civil.year = earliest + (value as i32 - earliest).rem_euclid(100);
            }
            // Java would read `5.1.24` as the year 24, which no file means.
            b'y' if text.len() - rest.len() < width.min(4) => return None,
            b'y' => self.civil.year = value as i32,
            b'M' => self.civil.month = value,
            b'd' => self.civil.day = value,
            b'D' if (1..=366).contains(&value) => self.days_on = value - 1,
            b'H' => self.civil.hour = value,
            b'k' if (1..=24).contains(&value) => self.civil.hour = value % 24,
            b'h' if (1..=12).contains(&value) => (self.civil.hour, self.half_day_clock) = (value, true),
            b'K' if value < 12 => (self.civil.hour, self.half_day_clock) = (value, true),
            b'm' => self.civil.minute = value,
            b's' => self.civil.second = value,
            b'S' => self.civil.micro = value.checked_mul(1000)?,
            FRACTION => {
                self.civil.micro =
                    (u64::from(value) * 1_000_000 / 10_u64.checked_pow((text.len() - rest.len()) as u32)?) as u32
            }
            _ => return None,
        }
        Some(rest)
    }

    fn name<'t>(&mut self, letter: u8, text: &'t [u8]) -> Option<&'t [u8]> {
        match letter {
            b'M' | b'L' => leading_name(&self.names.months, text)
                .inspect(|found| self.civil.month = found.0 as u32 + 1)
                .map(|found| found.1),
            b'E' => leading_name(&self.names.weekdays, text).map(|found| found.1),
            b'a' => leading_name(&self.names.day_halves, text)
                .inspect(|found| self.afternoon = Some(found.0 == 1))
                .map(|found| found.1),
            b'z' | b'Z'
                if let Some(&(name, hours)) = ZONE_NAMES.iter().find(|own| text.starts_with(own.0.as_bytes())) =>
            {
                (self.offset, self.zone_name) = (Some(hours * 3600), Some(name));
                Some(&text[name.len()..])
            }
            _ => {
                let after = |name: &&str| {
                    text.split_at_checked(name.len()).filter(|parts| parts.0.eq_ignore_ascii_case(name.as_bytes()))
                };
                let named = ["UTC", "GMT", "Z"].iter().find_map(after).map(|parts| parts.1);
                let (seconds, rest) = parse_offset(named.unwrap_or(text)).or(named.map(|rest| (0, rest)))?;
                self.offset = Some(seconds);
                Some(rest)
            }
        }
    }

    fn any_time<'t>(&mut self, text: &'t [u8]) -> Option<&'t [u8]> {
        let Some((b' ' | b'T', text)) = text.split_first() else { return Some(text) };
        let text = self.number(b'H', 2, false, text.trim_ascii_start())?.strip_prefix(b":")?;
        let mut text = self.number(b'm', 2, false, text)?;
        if let Some(seconds) = text.strip_prefix(b":") {
            text = self.number(b's', 2, false, seconds)?;
            if let Some((b'.' | b',', fraction)) = text.split_first() {
                let (value, rest) = leading_number(fraction, 6)?;
                self.civil.micro = value * 10_u32.pow(6 - (fraction.len() - rest.len()) as u32);
                text = &rest[rest.iter().take_while(|&&digit| digit == b'0').count()..];
            }
        }
        if let Some(rest) = self.name(b'a', text.trim_ascii_start()) {
            self.half_day_clock = true;
            text = (self.civil.hour <= 12).then_some(rest)?;
        }
        Some(self.name(b'X', text.trim_ascii_start()).unwrap_or(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reread(pattern: &str, text: &str) -> Option<String> {
        let instant = DatePattern::new(pattern, Zone::Utc).unwrap().parse(text.as_bytes())?;
        Some(DatePattern::new("yyyy-MM-dd", Zone::Utc).unwrap().with_any_time().format(instant))
    }

    #[test]
    fn reads_as_java_does() {
        for (pattern, text, expected) in [
            ("dd.MM.yyyy HH:mm:ss", "04.07.1996 01:02:03", Some("1996-07-04 01:02:03")),
            ("dd.MM.yyyy HH:mm:ss", "4.7.1996 0:00:00", Some("1996-07-04 00:00:00")),
            ("yyyyMMdd", "20240229", Some("2024-02-29 00:00:00")),
            ("yyyyMMdd", "20230229", None),
            ("yyyy-MM-dd", "2024-01-0x", None),
            ("yyyy-MM-dd", "2024/01/02", None),
            ("yyyy-MM-dd", "2024-01-02 later", Some("2024-01-02 00:00:00")),
            ("dd.MM.yyyy", "05.01.24", None),
            ("EEE, d MMM yyyy h:mm a Z", "Tue, 2 january 2024 12:05 AM +0300", Some("2024-01-01 21:05:00")),
            ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-01-02T03:04:05.060Z", Some("2024-01-02 03:04:05.06")),
            ("EEE MMM dd HH:mm:ss zzz yyyy", "Tue Jan 05 10:00:00 CET 2021", Some("2021-01-05 09:00:00")),
            ("yyyy-MM-dd HH:mm:ss.SSS", "2020-01-01 10:00:00.5", Some("2020-01-01 10:00:00.005")),
            ("joda:YYYY-MM-dd HH:mm:ss.SSS", "2020-01-01 10:00:00.5", Some("2020-01-01 10:00:00.5")),
        ] {
            assert_eq!(reread(pattern, text).as_deref(), expected, "{text} as {pattern}");
        }
    }

    #[test]
    fn a_zone_is_written_so_that_it_reads_back() {
        let instant = 1_593_604_800_250_000;
        for (pattern, zone, expected) in [
            ("yyyy-MM-dd HH:mm:ss.SSS z", "America/New_York", "2020-07-01 08:00:00.250 EDT"),
            ("yyyy-MM-dd HH:mm:ss.SSS z", "Asia/Shanghai", "2020-07-01 20:00:00.250 GMT+08:00"),
            ("joda:YYYY-MM-dd'Y'HH:mm:ss.SSZZ", "UTC", "2020-07-01Y12:00:00.25+00:00"),
        ] {
            let pattern = DatePattern::new(pattern, Zone::parse(zone).unwrap()).unwrap();
            assert_eq!(
                (pattern.format(instant).as_str(), pattern.parse(expected.as_bytes())),
                (expected, Some(instant))
            );
        }
        let china = DatePattern::new("yyyy-MM-dd HH:mm:ss.SSS z", Zone::parse("Asia/Shanghai").unwrap()).unwrap();
        assert_eq!(china.parse(b"2020-07-01 20:00:00.250 CST"), Some(instant));
    }
}
