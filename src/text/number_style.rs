use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// How a file of unknown origin spells numbers. Either way, a blank may group the thousands too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum NumberStyle {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl NumberStyle {
    /// The number in plain spelling. `None` also for what is more likely a code: `007`, or `+4420`.
    pub fn to_plain(self, text: &str) -> Option<Cow<'_, str>> {
        if matches!(text, "NaN" | "inf" | "-inf") {
            return Some(text.into());
        }
        let (point, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (sign, unsigned) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
        let (digits, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
        let (whole, fraction) =
            digits.split_once(point).map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
        let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let mut groups = whole.split([group, ' ', '\u{a0}', '\u{202f}']);
        let first = groups.next()?;
        let is_grouped = first.len() < whole.len();
        let is_whole = (are_digits(first) || (whole.is_empty() && fraction.is_some()))
            && (!first.starts_with('0') || whole == "0")
            && (!is_grouped || first.len() <= 3)
            && groups.all(|group| group.len() == 3 && are_digits(group));
        // `12E3` is as likely a code, so an exponent needs a fraction, a sign or a single digit before it.
        let is_exponent = exponent.is_empty()
            || (exponent[1..].parse::<i16>().is_ok()
                && (fraction.is_some() || whole.len() == 1 || exponent.contains(['-', '+'])));
        if !(is_whole && is_exponent && fraction.is_none_or(are_digits)) {
            return None;
        }
        if self == Self::Point && !is_grouped {
            return Some(text.into());
        }
        let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
        Some(
            format!(
                "{sign}{whole}{}{}{exponent}",
                if fraction.is_some() { "." } else { "" },
                fraction.unwrap_or_default()
            )
            .into(),
        )
    }
}
