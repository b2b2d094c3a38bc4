//! Floats as Java and JavaScript spell them.

/// Reads a decimal number. Of the words that Rust accepts, only the spellings that we write count.
pub(crate) fn parse(text: &str) -> Option<f64> {
    let is_word = matches!(text, "NaN" | "Infinity" | "-Infinity" | "inf" | "-inf");
    text.parse().ok().filter(|value: &f64| value.is_finite() || is_word)
}

/// `1.0`, `0.001`, `1.0E7`.
pub(crate) fn write_java(value: f64, out: &mut Vec<u8>) {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return out.extend_from_slice(ryu::Buffer::new().format_finite(value).as_bytes());
    }
    let text = word(value).map(str::to_owned).unwrap_or_else(|| {
        let text = long_digits(value).map_or_else(|| format!("{value:E}"), |whole| format!("{whole:E}"));
        if text.contains('.') { text } else { text.replace('E', ".0E") }
    });
    out.extend_from_slice(text.as_bytes());
}

/// Java before version 19 writes a large whole number as a `long`, less the digits that are below its precision. That is
/// often one more than it takes to read the number back.
fn long_digits(value: f64) -> Option<i128> {
    let whole = (2_f64.powi(53)..2_f64.powi(63)).contains(&value.abs()).then_some(value.abs() as i128)?;
    let unit = 10_i128.pow((whole >> 54).checked_ilog2().map_or(0, |bits| (1_i128 << bits).ilog10()));
    Some((whole + unit / 2) / unit * unit * value.signum() as i128)
}

pub(crate) fn java(value: f64) -> String {
    let mut out = Vec::new();
    write_java(value, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// `0x1.8p3`.
pub(crate) fn java_hex(value: f64) -> String {
    let (sign, exponent) = (if value.is_sign_negative() { "-" } else { "" }, (value.to_bits() >> 52 & 0x7FF) as i32);
    let digits = format!("{:013x}", value.to_bits() & ((1 << 52) - 1));
    let digits = &digits[..digits.trim_end_matches('0').len().max(1)];
    match (word(value), exponent) {
        (Some(word), _) => word.to_owned(),
        (_, 0) => format!("{sign}0x0.{digits}p{}", if value == 0.0 { 0 } else { -1022 }),
        _ => format!("{sign}0x1.{digits}p{}", exponent - 1023),
    }
}

/// `1`, `0.001`, `1e+21`.
pub(crate) fn javascript(value: f64) -> String {
    match word(value) {
        Some(word) => word.to_owned(),
        None if value == 0.0 => "0".to_owned(),
        None if value.abs() >= 1e21 => format!("{value:e}").replace('e', "e+"),
        None if value.abs() < 1e-6 => format!("{value:e}"),
        None => value.to_string(),
    }
}

fn word(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("Infinity"),
        f64::NEG_INFINITY => Some("-Infinity"),
        _ => value.is_nan().then_some("NaN"),
    }
}

#[cfg(test)]
mod tests {
    use super::java;

    #[test]
    fn large_whole_numbers_have_the_digits_of_java_17() {
        for text in ["9.2233720368547748E18", "-9.2233720368547748E18", "1.6E18", "1.0E16", "5.5787329626725382E17"] {
            assert_eq!(java(text.parse().unwrap()), text);
        }
    }
}
