//! What a language and a country change in text: the names in dates, the marks in numbers, and the order of words.
//! The data is Unicode's CLDR, which Java has used since version 9.

use icu_calendar::types::Weekday;
use icu_calendar::week::WeekInformation;
use icu_calendar::{Date, Gregorian};
use icu_collator::CollatorBorrowed;
use icu_collator::options::{CollatorOptions, Strength};
use icu_datetime::input::{DateTime, Time};
use icu_datetime::pattern::{DateTimePattern, FixedCalendarDateTimeNames};
use icu_decimal::DecimalFormatter;
use icu_locale_core::subtags::{Language, Region, language};
use serde::{Deserialize, Serialize};
use writeable::TryWriteable;

use super::Zone;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Locale {
    language: Language,
    country: Option<Region>,
}

/// What a field or a function goes by unless it names a zone or a locale itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default, Serialize, Deserialize)]
pub(crate) struct Regional {
    pub zone: Zone,
    pub locale: Locale,
}

impl Default for Locale {
    fn default() -> Self {
        Self::ENGLISH
    }
}

impl Locale {
    pub const ENGLISH: Self = Self { language: language!("en"), country: None };

    /// `cs.CZ`, `cs_CZ`, `cs-CZ` or `cs`.
    pub fn parse(name: &str) -> Result<Self, String> {
        let mut parts = name.trim().split(['.', '_', '-']);
        let language = parts.next().filter(|language| !language.is_empty()).unwrap_or("en").parse().ok();
        let country = parts.next().and_then(|country| country.parse().ok());
        // CLDR's root, to which an unknown language falls back, only numbers its months.
        let is_known =
            |locale: &Self| locale.is_english() || locale.spelled("LLLL", 1, 1, 0).is_some_and(|name| name != "M01");
        let locale = language.map(|language| Self { language, country }).filter(is_known);
        locale
            .ok_or_else(|| format!("unknown locale `{name}`; write a language and a country, as in `en.US` or `cs.CZ`"))
    }

    pub(super) fn name(self) -> String {
        self.icu().to_string()
    }

    pub fn is_english(self) -> bool {
        self.language == Self::ENGLISH.language
    }

    fn icu(self) -> icu_locale_core::Locale {
        (self.language, None, self.country).into()
    }

    /// A moment of 2024, which began on a Monday, in one of CLDR's patterns.
    pub(super) fn spelled(self, pattern: &str, month: u8, day: u8, hour: u8) -> Option<String> {
        let pattern: DateTimePattern = pattern.parse().ok()?;
        let date = Date::try_new_gregorian(2024, month, day).ok()?;
        let moment = DateTime { date, time: Time::try_new(hour, 0, 0, 0).ok()? };
        let mut names = FixedCalendarDateTimeNames::<Gregorian>::try_new((&self.icu()).into()).ok()?;
        Some(names.include_for_pattern(&pattern).ok()?.format(&moment).try_write_to_string().ok()?.into_owned())
    }

    /// The decimal point, and what stands between groups of digits.
    pub(super) fn number_marks(self) -> (char, char) {
        let marks = || {
            let formatter = DecimalFormatter::try_new((&self.icu()).into(), Default::default()).ok()?;
            let sample = formatter.format(&"1234567.8".parse().ok()?).to_string();
            let mut marks = sample.chars().filter(|character| !character.is_numeric());
            Some((marks.next_back()?, marks.next()?))
        };
        (!self.is_english()).then(marks).flatten().unwrap_or(('.', ','))
    }

    pub fn starts_weeks_on_monday(self) -> bool {
        self != Self::ENGLISH
            && WeekInformation::try_new((&self.icu()).into()).is_ok_and(|weeks| weeks.first_weekday == Weekday::Monday)
    }

    pub fn collator(self, sensitivity: Sensitivity) -> Result<Collator, String> {
        let mut options = CollatorOptions::default();
        options.strength = Some(match sensitivity {
            Sensitivity::Letters => Strength::Primary,
            Sensitivity::Accents => Strength::Secondary,
            Sensitivity::Case => Strength::Tertiary,
            Sensitivity::Identical => Strength::Identical,
        });
        CollatorBorrowed::try_new((&self.icu()).into(), options).map(Collator).map_err(|cause| cause.to_string())
    }
}

/// The finest difference that tells two texts apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Sensitivity {
    Letters,
    Accents,
    Case,
    Identical,
}

pub(crate) struct Collator(CollatorBorrowed<'static>);

impl Collator {
    /// Bytes that are in the order of their texts.
    pub fn key(&self, text: &str) -> Vec<u8> {
        let mut key = Vec::new();
        let Ok(()) = self.0.write_sort_key_to(text, &mut key);
        key
    }
}
