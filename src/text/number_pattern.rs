//! Numbers in the patterns of Java's `DecimalFormat`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Locale, decimal, float};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NumberPattern {
    /// The text before and after the digits.
    positive: (String, String),
    negative: (String, String),
    min_whole: usize,
    min_fraction: usize,
    max_fraction: usize,
    group_size: Option<usize>,
    exponent_width: Option<usize>,
    /// Two for per cent, three for per mille.
    shift: i32,
    /// In `##0.0E0` the exponent is a multiple of three.
    exponent_step: Option<usize>,
    point: char,
    group_mark: char,
    /// Whether numbers are written as without a pattern, but for the decimal point.
    is_plain: bool,
}

impl NumberPattern {
    /// For a field that has a locale and no pattern.
    pub fn plain() -> Result<Self, String> {
        Ok(Self { is_plain: true, ..Self::new("#,##0.###")? })
    }

    pub fn in_locale(self, locale: Locale) -> Self {
        let (point, group_mark) = locale.number_marks();
        Self { point, group_mark, ..self }
    }

    pub fn new(pattern: &str) -> Result<Self, String> {
        let bad = |cause: &str| format!("bad number pattern `{pattern}`: {cause}");
        let mut forms = split_forms(pattern).map_err(bad)?.into_iter();
        let Form { prefix, digits, suffix, shift } = forms.next().unwrap_or_default();
        let negative =
            forms.next().map(|form| (form.prefix, form.suffix)).filter(|form| (&form.0, &form.1) != (&prefix, &suffix));
        let (mantissa, exponent) =
            digits.split_once('E').map_or((&*digits, None), |(mantissa, exponent)| (mantissa, Some(exponent)));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if !mantissa.contains(['#', '0']) || fraction.contains(['.', ',']) || whole.ends_with(',') {
            return Err(bad("it should look like `#,##0.00`"));
        }
        if exponent.is_some_and(|zeros| zeros.is_empty() || zeros.contains(|c| c != '0') || whole.contains(',')) {
            return Err(bad("an exponent should look like `0.00E0`"));
        }
        // Java reads `#.##` as `0.##`, and `.##` as `.0#`.
        let implied_zero = mantissa.contains('.') && !mantissa.contains('0');
        Ok(Self {
            negative: negative.unwrap_or_else(|| (format!("-{prefix}"), suffix.clone())),
            positive: (prefix, suffix),
            min_whole: whole.matches('0').count() + usize::from(implied_zero && !whole.is_empty()),
            min_fraction: fraction.matches('0').count() + usize::from(implied_zero && whole.is_empty()),
            max_fraction: fraction.len(),
            group_size: whole.rsplit_once(',').map(|(_, last)| last.len()),
            exponent_width: exponent.map(str::len),
            shift,
            exponent_step: exponent.filter(|_| whole.len() > 1 && whole.contains('#')).map(|_| whole.len()),
            point: '.',
            group_mark: ',',
            is_plain: false,
        })
    }

    /// Whether a plain number, such as `-12.5`, means itself in this pattern.
    pub fn reads_plain_numbers(&self) -> bool {
        self.point == '.' && self.positive == Default::default() && self.negative.0 == "-" && self.negative.1.is_empty()
    }

    /// The number in plain spelling. As in Java, the pattern does not limit the digits.
    pub fn to_plain<'t>(&self, text: &'t str) -> Option<Cow<'t, str>> {
        let within =
            |(prefix, suffix): &(String, String)| text.strip_prefix(prefix.as_str())?.strip_suffix(suffix.as_str());
        let (sign, digits) =
            within(&self.negative).map(|digits| ("-", digits)).or_else(|| Some(("", within(&self.positive)?)))?;
        if digits.starts_with('-') {
            return None;
        }
        let (is_as_written, digits) = (self.point == '.' && self.group_mark == ',', self.with_english_marks(digits)?);
        if digits.contains(',') {
            // Java drops commas wherever they stand, and so reads `1,5` as 15.
            let (size, whole) = (self.group_size?, digits.split('.').next()?);
            if !whole.split(',').skip(1).all(|group| group.len() == size) || digits[whole.len()..].contains(',') {
                return None;
            }
        } else if is_as_written && self.reads_plain_numbers() {
            return Some(text.into());
        }
        let exponent = if self.shift > 0 { format!("E-{}", self.shift) } else { String::new() };
        Some(format!("{sign}{}{exponent}", digits.replace(',', "")).into())
    }

    /// `None` if the digits hold a mark that the locale does not use.
    fn with_english_marks<'t>(&self, digits: &'t str) -> Option<Cow<'t, str>> {
        if (self.point, self.group_mark) == ('.', ',') {
            return Some(digits.into());
        }
        let english = |character: char| match character {
            _ if character == self.point => Some('.'),
            _ if character == self.group_mark => Some(','),
            // People type a blank or an apostrophe, where the locale has a typographer's.
            _ if character.is_whitespace() && self.group_mark.is_whitespace() => Some(','),
            '\'' | '’' if matches!(self.group_mark, '\'' | '’') => Some(','),
            '.' | ',' => None,
            other => Some(other),
        };
        digits.chars().map(english).collect()
    }

    fn write_plain(&self, text: &str, out: &mut Vec<u8>) {
        out.extend(text.replace('.', self.point.encode_utf8(&mut [0; 4])).bytes());
    }

    pub fn write_decimal(&self, value: i128, scale: i8, out: &mut Vec<u8>) {
        if self.is_plain {
            return self.write_plain(&decimal::format(value, scale), out);
        }
        let digits = value.unsigned_abs().to_string().into_bytes();
        let point = digits.len() as i32 - i32::from(scale);
        self.write(value < 0, Digits::new(digits, point + self.shift), out);
    }

    pub fn write_float(&self, value: f64, out: &mut Vec<u8>) {
        if self.is_plain || !value.is_finite() {
            return self.write_plain(&float::java(value), out);
        }
        let magnitude = value.abs() * 10_f64.powi(self.shift);
        let mut digits = Digits::from_scientific(&format!("{magnitude:e}"));
        if digits.digits.len() as i32 == self.kept_digits(&digits) + 1 && digits.digits.ends_with(b"5") {
            // The shortest spelling looks like a tie. The exact binary value decides.
            digits = Digits::from_scientific(&format!("{magnitude:.60e}"));
        }
        self.write(value.is_sign_negative(), digits, out);
    }

    fn kept_digits(&self, number: &Digits) -> i32 {
        self.max_fraction as i32
            + if self.exponent_width.is_some() {
                self.exponent_step.unwrap_or(self.min_whole) as i32
            } else {
                number.point
            }
    }

    fn write(&self, negative: bool, mut number: Digits, out: &mut Vec<u8>) {
        number.round_half_even(self.kept_digits(&number));
        let mut exponent = 0;
        if number.digits.is_empty() {
            number.point = 0;
        } else if self.exponent_width.is_some() {
            let stepped = self.exponent_step.map(|step| (number.point - 1).rem_euclid(step as i32) + 1);
            let whole = stepped.unwrap_or(self.min_whole as i32);
            (exponent, number.point) = (number.point - whole, whole);
        }
        let (min_whole, min_fraction) = match self.exponent_step {
            // The zeros of such a pattern count significant digits.
            Some(_) => (1, (self.min_whole + self.min_fraction) as i32 - number.point.max(1)),
            None => (self.min_whole as i32, self.min_fraction as i32),
        };
        let fraction = (number.digits.len() as i32 - number.point).max(min_fraction).max(0);
        let whole = number.point.max(min_whole).max(i32::from(fraction == 0));
        let (prefix, suffix) = if negative { &self.negative } else { &self.positive };
        out.extend_from_slice(prefix.as_bytes());
        for place in (0..whole).rev() {
            out.push(number.digit(number.point - 1 - place));
            if place > 0 && self.group_size.is_some_and(|size| place % size as i32 == 0) {
                out.extend(self.group_mark.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        out.extend(self.point.encode_utf8(&mut [0; 4]).bytes().filter(|_| fraction > 0));
        out.extend((0..fraction).map(|place| number.digit(number.point + place)));
        if let Some(width) = self.exponent_width {
            out.extend(format!("E{}{:0width$}", if exponent < 0 { "-" } else { "" }, exponent.abs()).bytes());
        }
        out.extend_from_slice(suffix.as_bytes());
    }
}

#[derive(Default)]
struct Form {
    prefix: String,
    digits: String,
    suffix: String,
    shift: i32,
}

/// The positive form, and the negative one if there is one.
fn split_forms(pattern: &str) -> Result<Vec<Form>, &'static str> {
    let (mut forms, mut form, mut quoted) = (Vec::new(), Form::default(), false);
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\'' if characters.next_if_eq(&'\'').is_none() => quoted = !quoted,
            ';' if !quoted => forms.push(std::mem::take(&mut form)),
            '#' | '0' | ',' | '.' if !quoted && form.suffix.is_empty() => form.digits.push(character),
            'E' if !quoted && form.suffix.is_empty() && !form.digits.is_empty() => form.digits.push(character),
            '#' | '0' if !quoted => return Err("only `,` groups digits"),
            '¤' if !quoted => return Err("write the currency sign itself"),
            _ => {
                if !quoted && matches!(character, '%' | '‰') {
                    form.shift = if character == '%' { 2 } else { 3 };
                }
                if form.digits.is_empty() { &mut form.prefix } else { &mut form.suffix }.push(character);
            }
        }
    }
    forms.push(form);
    if quoted { Err("a quote is not closed") } else { Ok(forms) }
}

/// The significant digits of a number, and how many of them stand before the point.
struct Digits {
    digits: Vec<u8>,
    point: i32,
}

impl Digits {
    fn new(digits: Vec<u8>, point: i32) -> Self {
        let mut number = Self { digits, point };
        number.drop_trailing(b'0');
        number
    }

    fn from_scientific(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        Self::new(mantissa.bytes().filter(u8::is_ascii_digit).collect(), exponent.parse().unwrap_or(0) + 1)
    }

    fn digit(&self, index: i32) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index).copied()).unwrap_or(b'0')
    }

    fn drop_trailing(&mut self, digit: u8) {
        while self.digits.pop_if(|last| *last == digit).is_some() {}
    }

    fn round_half_even(&mut self, kept: i32) {
        let more_follow = self.digits.len() as i32 > kept + 1;
        let up =
            self.digit(kept) > b'5' || (self.digit(kept) == b'5' && (more_follow || self.digit(kept - 1) % 2 == 1));
        self.digits.truncate(kept.max(0) as usize);
        self.drop_trailing(if up { b'9' } else { b'0' });
        match self.digits.last_mut() {
            Some(last) if up => *last += 1,
            None if up => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_as_java_does() {
        for (pattern, value, expected) in [
            ("#.##", 51.3, "51.3"),
            ("#.##", 0.5, "0.5"),
            ("#.00", 0.5, ".50"),
            ("#", 0.0, "0"),
            ("#", 2.5, "2"),
            ("#", 3.5, "4"),
            ("0.00", 2.675, "2.67"),
            ("0.00", 0.125, "0.12"),
            ("0.00", 0.006, "0.01"),
            ("0.00", 0.0006, "0.00"),
            ("#,##0.0", 999_999.99, "1,000,000.0"),
            ("000", 7.0, "007"),
            ("0.0%", 0.256, "25.6%"),
            ("$0.00;($0.00)", -3.0, "($3.00)"),
            ("0.00E0", 0.012345, "1.23E-2"),
            ("##0.#####E0", 12345.0, "12.345E3"),
            ("##0.#####E0", 0.00012345, "123.45E-6"),
            ("##0.00E0", 12345.678, "12.346E3"),
            ("##0.00E0", 10000.0, "10.0E3"),
        ] {
            let mut out = Vec::new();
            NumberPattern::new(pattern).unwrap().write_float(value, &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), expected, "{value} as {pattern}");
        }
    }

    #[test]
    fn a_comma_that_is_not_grouping_is_refused() {
        let pattern = NumberPattern::new("#,##0.00").unwrap();
        assert_eq!(pattern.to_plain("-1,234.5").as_deref(), Some("-1234.5"));
        assert_eq!(pattern.to_plain("1,5"), None);
    }
}
