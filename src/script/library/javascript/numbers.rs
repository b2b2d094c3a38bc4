//! The methods of numbers, `Math`, and the operators on bits.

use crate::script::library::Parameter::{Any, Numeric, Whole};
use crate::script::library::conversions::{number_to_text, radix};
use crate::script::library::function::Evaluate;
use crate::script::library::numbers::{self, Rounding, common_type, extreme, on_float, real, round, rounded_type};
use crate::script::library::{Arguments, BOOLEAN, Function, LONG, NUMBER, Returns, TEXT, containers, random};
use crate::script::types::Type;
use crate::script::value::{Outcome, Value};
use crate::text::decimal::{self, Parsed};
use crate::text::float;

const PARSE_FLOAT: Function = Function::new("parseFloat", &[Any], NUMBER, parse_float).seeing_null();
const PARSE_INT: Function = Function::new("parseInt", &[Any, Whole], NUMBER, parse_int).optional(1).seeing_null();

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    Function::new(
        "Number",
        &[Any],
        Returns::Depending(|known| if known[0].0.is_numeric() { known[0].0 } else { Type::Number }),
        |a| Ok(to_number(&a.values[0])),
    )
    .seeing_null()
    .told("x", "Any value as a number, or NaN. Null gives 0.", r#"Number(" 1e3 ")"#, "1000"),
    PARSE_FLOAT.told("s", "The number with which the text starts, or NaN.", r#"parseFloat("1.5kg")"#, "1.5"),
    PARSE_INT.told(
        "s[, radix]",
        "The whole number with which the text starts, or NaN. One past 2^53 fails.",
        r#"parseInt("ff!", 16)"#,
        "255",
    ),
    PARSE_FLOAT.named("Number.parseFloat").told("s", "As `parseFloat`.", r#"Number.parseFloat(".5")"#, "0.5"),
    PARSE_INT.named("Number.parseInt").told("s[, radix]", "As `parseInt`.", r#"Number.parseInt("12.9")"#, "12"),
    test("isNaN", |a| holds(&to_number(&a.values[0]), f64::is_nan)).told(
        "x",
        "Whether `Number` gives NaN.",
        r#"isNaN("a")"#,
        "true",
    ),
    test("isFinite", |a| holds(&to_number(&a.values[0]), f64::is_finite)).told(
        "x",
        "Whether `Number` gives a finite number.",
        r#"isFinite("7")"#,
        "true",
    ),
    test("Number.isNaN", |a| holds(&a.values[0], f64::is_nan)).told(
        "x",
        "Whether the value is NaN.",
        r#"Number.isNaN("a")"#,
        "false",
    ),
    test("Number.isFinite", |a| holds(&a.values[0], f64::is_finite)).told(
        "x",
        "Whether the value is a finite number.",
        "Number.isFinite(1 / 0)",
        "false",
    ),
    test("Number.isInteger", |a| holds(&a.values[0], |own| own.fract() == 0.0)).told(
        "x",
        "Whether the value is a number with no fraction.",
        "Number.isInteger(6 / 2)",
        "true",
    ),
    test("Number.isSafeInteger", |a| holds(&a.values[0], |own| own.fract() == 0.0 && own.abs() < 2_f64.powi(53))).told(
        "x",
        "Whether it is one below 2^53.",
        "Number.isSafeInteger(2 ** 53)",
        "false",
    ),
    Function::new(".toString", &[Any, Whole], TEXT, number_to_text).optional(1).told(
        "[radix]",
        "Any value as text.",
        "(255).toString(16)",
        "ff",
    ),
    Function::new(".toFixed", &[Numeric, Whole], TEXT, to_fixed).optional(1).told(
        "[digits]",
        "As text with so many fraction digits.",
        "(2.5).toFixed(2)",
        "2.50",
    ),
    Function::new(".toPrecision", &[Numeric, Whole], TEXT, to_precision).told(
        "digits",
        "As text with so many digits in all.",
        "(12.345).toPrecision(3)",
        "12.3",
    ),
    rounding("Math.round", |a| round(&a.values[0], 0, Rounding::HalfUp)).told(
        "n",
        "The nearest whole number. A half goes upward.",
        "Math.round(-2.5)",
        "-2",
    ),
    rounding("Math.floor", |a| round(&a.values[0], 0, Rounding::Down)).told(
        "n",
        "Rounded down.",
        "Math.floor(-2.1)",
        "-3",
    ),
    rounding("Math.ceil", |a| round(&a.values[0], 0, Rounding::Up)).told("n", "Rounded up.", "Math.ceil(2.1)", "3"),
    rounding("Math.trunc", |a| round(&a.values[0], 0, Rounding::TowardZero)).told(
        "n",
        "Without its fraction.",
        "Math.trunc(-2.9)",
        "-2",
    ),
    Function::new("Math.min", &[Numeric], Returns::Depending(common_type), |a| extreme(a, true))
        .repeating()
        .seeing_null()
        .told("a, ...", "The least. Nulls are skipped.", "Math.min(3, 2)", "2"),
    Function::new("Math.max", &[Numeric], Returns::Depending(common_type), |a| extreme(a, false))
        .repeating()
        .seeing_null()
        .told("a, ...", "The greatest. Nulls are skipped.", "Math.max(3, 4.5)", "4.5"),
    containers::LEAST.named("Math.min").told("...array", "The least item, or null.", "Math.min(...[3, 2])", "2"),
    containers::GREATEST.named("Math.max").told(
        "...array",
        "The greatest item, or null.",
        "Math.max(0, ...[3, 2])",
        "3",
    ),
    numbers::ABS.named("Math.abs").told("n", "Without its sign.", "Math.abs(-3)", "3"),
    numbers::SIGN.named("Math.sign").told("n", "-1, 0 or 1.", "Math.sign(0.5)", "1"),
    numbers::POW.named("Math.pow").told("x, y", "x to the power of y, as `x ** y` is.", "Math.pow(2, 10)", "1024"),
    numbers::SQRT.named("Math.sqrt").told("x", "The square root.", "Math.sqrt(9)", "3"),
    real("Math.cbrt", |a| on_float(a, f64::cbrt)).told("x", "The cube root.", "Math.cbrt(8)", "2"),
    numbers::EXP.named("Math.exp").told("x", "e to the power of x.", "Math.exp(1) == Math.E", "true"),
    numbers::LOG.named("Math.log").told("x", "The natural logarithm.", "Math.log(Math.E)", "1"),
    numbers::LOG10.named("Math.log10").told("x", "The logarithm to base 10.", "Math.log10(100)", "2"),
    real("Math.log2", |a| on_float(a, f64::log2)).told("x", "The logarithm to base 2.", "Math.log2(8)", "3"),
    numbers::SIN.named("Math.sin").told("x", "The sine.", "Math.sin(Math.PI / 2)", "1"),
    numbers::COS.named("Math.cos").told("x", "The cosine.", "Math.cos(Math.PI)", "-1"),
    numbers::TAN.named("Math.tan").told("x", "The tangent.", "Math.tan(1).toFixed(3)", "1.557"),
    numbers::ASIN.named("Math.asin").told("x", "The arcsine.", "Math.asin(1).toFixed(3)", "1.571"),
    numbers::ACOS.named("Math.acos").told("x", "The arccosine.", "Math.acos(0.5).toFixed(3)", "1.047"),
    numbers::ATAN.named("Math.atan").told("x", "The arctangent.", "Math.atan(1).toFixed(3)", "0.785"),
    Function::new("Math.atan2", &[Numeric, Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.atan2(a.float(1)?))))
        .told("y, x", "The angle of a point.", "Math.atan2(0, -1).toFixed(3)", "3.142"),
    Function::new("Math.hypot", &[Numeric, Numeric], NUMBER, |a| Ok(Value::Number(a.float(0)?.hypot(a.float(1)?))))
        .told("x, y", "The distance of a point from zero.", "Math.hypot(3, 4)", "5"),
    random::RANDOM.named("Math.random").told(
        "",
        "From 0 up to 1.",
        "setRandomSeed(1); Math.random().toFixed(3)",
        "0.100",
    ),
    bitwise("&", |a| on_bits(a, |x, y| (x & y).into())).told("-", "The bits that both have, of 32.", "12 & 10", "8"),
    bitwise("|", |a| on_bits(a, |x, y| (x | y).into())).told("-", "The bits that either has.", "2.9 | 0", "2"),
    bitwise("^", |a| on_bits(a, |x, y| (x ^ y).into())).told("-", "The bits that just one has.", "12 ^ 10", "6"),
    bitwise("~", |a| on_bits(a, |x, _| (!x).into())).optional(1).told("-", "Every bit turned.", "~5", "-6"),
    bitwise("<<", |a| on_bits(a, |x, by| (x << (by & 31)).into())).told("-", "Shifted left.", "1 << 31", "-2147483648"),
    bitwise(">>", |a| on_bits(a, |x, by| (x >> (by & 31)).into())).told(
        "-",
        "Shifted right, with the sign.",
        "-8 >> 1",
        "-4",
    ),
    bitwise(">>>", |a| on_bits(a, |x, by| (x as u32 >> (by & 31)).into())).told(
        "-",
        "Shifted right, without it.",
        "-1 >>> 0",
        "4294967295",
    ),
];

const fn rounding(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Numeric], Returns::Depending(rounded_type), evaluate)
}

const fn test(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Any], BOOLEAN, evaluate).seeing_null()
}

const fn bitwise(name: &'static str, evaluate: Evaluate) -> Function {
    Function::new(name, &[Any, Any], LONG, evaluate).seeing_null()
}

fn holds<'v>(value: &Value<'_>, test: fn(f64) -> bool) -> Outcome<'v> {
    Ok(Value::Boolean(!matches!(value, Value::Text(_)) && value.to_float().is_some_and(test)))
}

fn on_bits<'v>(a: &Arguments<'_, 'v>, work: fn(i32, i32) -> i64) -> Outcome<'v> {
    let bits = |index: usize| match a.values.get(index).map(to_number) {
        Some(Value::Whole(whole)) => whole as i32,
        other => (other.and_then(|number| number.to_float()).unwrap_or(0.0) % 4_294_967_296.0) as i64 as i32,
    };
    Ok(Value::Whole(work(bits(0), bits(1))))
}

fn to_precision<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let (number, digits) = (
        a.float(0)?,
        Some(a.whole(1)?).filter(|digits| (1..=15).contains(digits)).ok_or("the digits must be from 1 to 15")?,
    );
    // Rust rounds an exact tie to even, and JavaScript away from zero. The next float breaks the tie.
    let scientific = format!(
        "{:.*e}",
        digits as usize - 1,
        if number == 0.0 { 0.0 } else { number.abs().next_up().copysign(number) }
    );
    Ok(Value::text(
        match scientific
            .split_once('e')
            .and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i64>().ok()?)))
        {
            None => float::javascript(number),
            Some((mantissa, exponent)) if exponent < -6 || exponent >= digits => format!("{mantissa}e{exponent:+}"),
            Some((_, exponent)) => {
                format!("{:.*}", (digits - 1 - exponent) as usize, scientific.parse().unwrap_or(number))
            }
        },
    ))
}

fn to_fixed<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let digits = i8::try_from(a.whole_or(1, 0)?)
        .ok()
        .filter(|digits| (0..=20).contains(digits))
        .ok_or("the digits must be from 0 to 20")?;
    let exact = match a.values[0] {
        // The float's exact value decides, so 1.005 gives 1.00.
        Value::Number(number) => match decimal::parse(&format!("{number:.80}"), digits + 1) {
            Parsed::Exact(value) | Parsed::Cut(value) => Value::Decimal(value, digits + 1),
            _ => return Ok(Value::text(float::javascript(number))),
        },
        ref exact => exact.clone(),
    };
    match round(&exact, digits.into(), Rounding::HalfAway)?.to_decimal(digits) {
        Parsed::Exact(value) => Ok(Value::text(decimal::format(value, digits))),
        _ => Err(format!("{} is out of range", exact.shown())),
    }
}

pub(in crate::script) fn to_number<'v>(value: &Value<'v>) -> Value<'v> {
    match value {
        Value::Null => Value::Whole(0),
        Value::Boolean(truth) => Value::Whole((*truth).into()),
        Value::Date(millis) => Value::Whole(*millis),
        Value::Text(text) if text.trim().is_empty() => Value::Whole(0),
        Value::Text(text) if let Some(digits) = hexadecimal(text.trim()) => {
            Value::Number(u64::from_str_radix(digits, 16).map_or(f64::NAN, |whole| whole as f64))
        }
        Value::Text(_) | Value::Bytes(_) => Value::Number(value.to_float().unwrap_or(f64::NAN)),
        number => number.clone(),
    }
}

fn hexadecimal(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn parse_float<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let (start, text) = (a.patterns.regex(r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")?, a.values[0].spelled(a.style));
    let found = start.matches(text.trim_start()).next().transpose()?;
    Ok(Value::Number(found.and_then(|found| found.group(0)?.parse().ok()).unwrap_or(f64::NAN)))
}

/// Fails where JavaScript would round a long number.
fn parse_int<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let (text, radix) = (a.values[0].spelled(a.style), radix(a, 1)?);
    let (text, radix) = match hexadecimal(text.trim_start()) {
        Some(digits) if radix == 16 || a.given(1).is_none() => (digits, 16),
        _ => (text.trim_start(), radix),
    };
    let sign = usize::from(text.starts_with(['-', '+']));
    match text[sign..].chars().take_while(|character| character.is_digit(radix)).count() {
        0 => Ok(Value::Number(f64::NAN)),
        digits => {
            let whole =
                i64::from_str_radix(&text[..sign + digits], radix).ok().filter(|whole| whole.unsigned_abs() <= 1 << 53);
            whole
                .map(Value::Whole)
                .ok_or_else(|| format!("{} has too many digits for a number; use str2long", a.values[0].shown()))
        }
    }
}
