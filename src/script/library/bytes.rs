//! CTL2's functions on bytes. A digest of text is that of its UTF-8.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::Digest;

use super::Parameter::{Any, Bytes, Text, Whole};
use super::{Arguments, BYTES, Function, INTEGER, LONG, TEXT, within_limit};
use crate::error::shown_value;
use crate::script::value::{Outcome, Value};
use crate::text::Charset;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("str2byte", &[Text, Text], BYTES, |a| {
        let charset = Charset::parse(a.text(1)?)?;
        let bytes =
            charset.encode(a.text(0)?).map_err(|lacking| format!("{} has no character `{lacking}`", charset.name()))?;
        Ok(Value::bytes([charset.mark(), &bytes].concat()))
    })
    .told(
        "s, charset",
        "Text in a charset. A character that it lacks fails.",
        r#"byte2hex(str2byte("я", "windows-1251"))"#,
        "ff",
    ),
    Function::new("byte2str", &[Bytes, Text], TEXT, |a| {
        let charset = Charset::parse(a.text(1)?)?;
        let bytes = a.bytes(0)?;
        Ok(Value::text(charset.decode(bytes.strip_prefix(charset.mark()).unwrap_or(bytes)).into_owned()))
    })
    .told(
        "b, charset",
        "The text that bytes spell in a charset.",
        r#"byte2str(hex2byte("ff"), "windows-1251")"#,
        "я",
    ),
    Function::new("byte2hex", &[Bytes], TEXT, |a| grown(a, 2).map(hex::encode).map(Value::text)).told(
        "b",
        "Two hexadecimal digits for each byte.",
        r#"byte2hex(base64byte("AP8="))"#,
        "00ff",
    ),
    Function::new("hex2byte", &[Text], BYTES, |a| {
        hex::decode(a.text(0)?).map(Value::bytes).map_err(|_| not(a, "hexadecimal"))
    })
    .told("s", "Reads hexadecimal digits.", r#"hex2byte("6869")"#, "hi"),
    Function::new("byte2base64", &[Bytes], TEXT, |a| Ok(Value::text(BASE64_STANDARD.encode(grown(a, 2)?)))).told(
        "b",
        "As Base64, on one line.",
        r#"byte2base64(hex2byte("6869"))"#,
        "aGk=",
    ),
    Function::new("base64byte", &[Text], BYTES, |a| {
        BASE64_STANDARD
            .decode(a.text(0)?.split_ascii_whitespace().collect::<String>())
            .map(Value::bytes)
            .map_err(|_| not(a, "Base64"))
    })
    .told("s", "Reads Base64.", r#"base64byte("aGk=")"#, "hi"),
    Function::new("bits2str", &[Bytes], TEXT, |a| {
        Ok(Value::text(grown(a, 8)?.iter().map(|byte| format!("{:08b}", byte.reverse_bits())).collect::<String>()))
    })
    .told("b", "The bits of each byte, the lowest first.", r#"bits2str(hex2byte("03"))"#, "11000000"),
    Function::new("str2bits", &[Text], BYTES, |a| {
        let byte = |digits: &[u8]| digits.iter().rfold(0, |byte, digit| byte << 1 | u8::from(*digit == b'1'));
        Ok(Value::bytes(a.bytes(0)?.chunks(8).map(byte).collect::<Vec<_>>()))
    })
    .told("s", "The reverse of `bits2str`. Any character but `1` is a 0.", r#"byte2hex(str2bits("11"))"#, "03"),
    Function::new("long2packDecimal", &[Whole], BYTES, |a| {
        let digits = format!("{}{}", a.whole(0)?.unsigned_abs(), if a.whole(0)? < 0 { 'd' } else { 'c' });
        hex::decode("0".repeat(digits.len() % 2) + &digits).map(Value::bytes).map_err(|cause| cause.to_string())
    })
    .told(
        "n",
        "As a packed decimal: a digit in each half of a byte, and the sign last.",
        "byte2hex(long2packDecimal(-12))",
        "012d",
    ),
    Function::new("packDecimal2long", &[Bytes], LONG, unpack).told(
        "b",
        "Reads a packed decimal.",
        r#"packDecimal2long(hex2byte("123c"))"#,
        "123",
    ),
    Function::new("byteAt", &[Bytes, Whole], INTEGER, |a| {
        Ok(Value::Whole((*a.bytes(0)?.get(a.count(1)?).ok_or("there is no such byte")?).into()))
    })
    .told("b, i", "One byte, from 0 to 255.", r#"byteAt(hex2byte("00ff"), 1)"#, "255"),
    Function::new("md5", &[Any], BYTES, digest::<md5::Md5>).told(
        "x",
        "The MD5 digest of text or bytes.",
        r#"byte2hex(md5("a"))"#,
        "0cc175b9c0f1b6a831c399e269772661",
    ),
    Function::new("sha", &[Any], BYTES, digest::<sha1::Sha1>).told(
        "x",
        "The SHA-1 digest of text or bytes.",
        r#"left(byte2hex(sha("a")), 8)"#,
        "86f7e437",
    ),
    Function::new("sha1", &[Any], BYTES, digest::<sha1::Sha1>).told("x", "As `sha`.", r#"length(sha1("a"))"#, "20"),
    Function::new("sha256", &[Any], BYTES, digest::<sha2::Sha256>).told(
        "x",
        "The SHA-256 digest of text or bytes.",
        r#"left(byte2hex(sha256("a")), 8)"#,
        "ca978112",
    ),
];

/// The first argument, which is about to grow so many times.
fn grown<'a>(a: &'a Arguments<'_, '_>, times: usize) -> Result<&'a [u8], String> {
    a.bytes(0).and_then(|bytes| within_limit(bytes.len() * times).map(|()| bytes))
}

fn not(a: &Arguments<'_, '_>, what: &str) -> String {
    format!("{} is not {what}", shown_value(a.optional_text(0).unwrap_or_default()))
}

fn digest<'v, D: Digest>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    Ok(Value::bytes(D::digest(a.bytes(0)?).to_vec()))
}

fn unpack<'v>(a: &Arguments<'_, 'v>) -> Outcome<'v> {
    let halves = hex::encode(a.bytes(0)?);
    let (digits, rest) = halves.split_at(halves.find(char::is_alphabetic).unwrap_or(halves.len()));
    let sign = if rest.starts_with(['b', 'd']) { "-" } else { "" };
    format!("{sign}{digits}")
        .parse()
        .map(Value::Whole)
        .map_err(|_| format!("{} is not a packed decimal that a long holds", shown_value(&halves)))
}
