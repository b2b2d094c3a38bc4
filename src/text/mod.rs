//! Values to and from text. Flat files and scripts share these rules.

mod calendar;
mod charset;
mod date_names;
mod date_pattern;
mod date_template;
mod date_tokens;
pub(crate) mod decimal;
pub(crate) mod float;
pub(crate) mod interval;
mod locale;
mod number_pattern;
mod number_style;
pub(crate) mod portable;
mod regex;

pub(crate) use calendar::{Civil, MICROS_PER_DAY, Zone, week_of};
pub(crate) use charset::Charset;
pub(crate) use date_pattern::DatePattern;
pub(crate) use locale::{Locale, Regional, Sensitivity};
pub(crate) use number_pattern::NumberPattern;
pub(crate) use number_style::NumberStyle;
pub(crate) use regex::{Found, Regex};

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        among(["false", "f", "no", "n", "0"]).then_some(false)
    }
}
