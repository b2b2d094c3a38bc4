//! Values to and from text. Flat files and scripts share these rules.

mod calendar;
mod charset;
mod date_pattern;
pub(crate) mod decimal;
pub(crate) mod float;
pub(crate) mod interval;
mod number_pattern;
mod number_style;

pub(crate) use calendar::{Civil, MICROS_PER_DAY, Zone};
pub(crate) use charset::Charset;
pub(crate) use date_pattern::DatePattern;
pub(crate) use number_pattern::NumberPattern;
pub(crate) use number_style::NumberStyle;

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    let among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["true", "t", "yes", "y", "1"]) {
        Some(true)
    } else {
        among(["false", "f", "no", "n", "0"]).then_some(false)
    }
}

/// Accepts the locales whose month names and separators the patterns use.
pub(crate) fn check_locale(locale: &str) -> Result<(), String> {
    let language = locale.split(['.', '_', '-']).next().unwrap_or_default();
    if language.is_empty() || language.eq_ignore_ascii_case("en") {
        Ok(())
    } else {
        Err(format!("the locale `{locale}` is not supported: only English locales are"))
    }
}
