//! `JSON`. A number keeps all its digits both ways.

use jiter::{Jiter, JiterError, Peek};

use super::dates::iso;
use crate::error::shown_value;
use crate::script::datum::{Datum, Map, MapKind, check_items, deeper};
use crate::script::library::Parameter::{Any, Text};
use crate::script::library::{ANYTHING, DataCall, Fault, Function, TEXT, within_limit};
use crate::script::syntax::{Literal, Style, Syntax};

const PARSE: Function = Function::on_data("JSON.parse", &[Text], ANYTHING, |a| {
    let (text, mut reader) = (a.text(0)?, Jiter::new(a.text(0)?.as_bytes()));
    let read = reader.peek().map_err(Fault::from).and_then(|first| read(&mut reader, first, 0));
    match read.and_then(|value| Ok(reader.finish().map(|()| value)?)) {
        Err(Fault::Cause(cause)) => Err(format!("{} is not JSON: {cause}", shown_value(text)).into()),
        other => other,
    }
});
const STRINGIFY: Function =
    Function::on_data("JSON.stringify", &[Any, Any, Any], TEXT, stringify).optional(2).seeing_null();

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    PARSE.told("s", "Reads JSON. Bad text fails.", r#"JSON.parse('{"id": 9007199254740993}').id"#, "9007199254740993"),
    STRINGIFY.told(
        "x[, null, indent]",
        "Any value as JSON. A record is an object.",
        r#"JSON.stringify({a: [1, "b", null]})"#,
        r#"{"a":[1,"b",null]}"#,
    ),
    PARSE.named("parseJson").told("s", "CTL2's name for `JSON.parse`.", r#"parseJson("[1, 2]")"#, "[1, 2]"),
    STRINGIFY.named("writeJson").told("x", "CTL2's name for `JSON.stringify`.", "writeJson([true])", "[true]"),
];

impl From<JiterError> for Fault {
    fn from(cause: JiterError) -> Self {
        Self::Cause(cause.to_string())
    }
}

fn read(reader: &mut Jiter<'_>, next: Peek, depth: usize) -> Result<Datum, Fault> {
    Ok(match next {
        Peek::Null => reader.known_null().map(|()| Datum::NULL)?,
        Peek::True | Peek::False => Datum::Boolean(reader.known_bool(next)?),
        Peek::String => Datum::text(reader.known_str()?),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), reader.known_array()?);
            while let Some(item) = next {
                items.push(read(reader, item, deeper(depth)?)?);
                check_items(items.len())?;
                next = reader.array_step()?;
            }
            Datum::list(None, items)
        }
        Peek::Object => {
            let (map, mut next) = (Map::new(MapKind::Object, None, None), reader.known_object()?.map(Datum::text));
            while let Some(key) = next {
                let item = reader.peek()?;
                map.set(key, read(reader, item, deeper(depth)?)?, Syntax::JavaScript.into())?;
                next = reader.next_key()?.map(Datum::text);
            }
            Datum::Map(map)
        }
        _ => {
            let digits = String::from_utf8_lossy(reader.next_number_bytes()?);
            Datum::literal(
                &digits
                    .parse()
                    .ok()
                    .map(Literal::whole)
                    .or_else(|| Literal::fractional(&digits))
                    .unwrap_or(Literal::Null),
            )
        }
    })
}

fn stringify(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    if a.given(1).is_some() {
        return Err("a replacer is not supported".into());
    }
    let indent = a.text(2).map_or_else(
        |_| a.whole_or(2, 0).map(|count| " ".repeat(count.clamp(0, 10) as usize)),
        |text| Ok(text.to_owned()),
    )?;
    let mut writer = Writer { out: String::new(), indent, style: Style { syntax: Syntax::JavaScript, ..a.style } };
    writer.write(&a.values[0], 0)?;
    Ok(Datum::text(writer.out))
}

struct Writer {
    out: String,
    indent: String,
    style: Style,
}

impl Writer {
    fn write(&mut self, value: &Datum, depth: usize) -> Result<(), String> {
        match value {
            Datum::List(_) | Datum::Map(_) | Datum::Record(_) => self.write_container(value, depth)?,
            Datum::Date(millis) => self.write_text(&iso(*millis)),
            Datum::Text(_) | Datum::Bytes(_) | Datum::Regex(..) => self.write_text(&value.to_text(self.style)?),
            Datum::Number(number, _) if !number.is_finite() => self.out += "null",
            other => self.out += &other.value().spelled(self.style),
        }
        within_limit(self.out.len())
    }

    fn write_text(&mut self, text: &str) {
        self.out += &serde_json::Value::from(text).to_string();
    }

    fn write_container(&mut self, value: &Datum, depth: usize) -> Result<(), String> {
        let is_list = matches!(value, Datum::List(_)) || matches!(value, Datum::Map(map) if map.kind == MapKind::Set);
        let pairs = value.pairs()?;
        self.out.push(if is_list { '[' } else { '{' });
        for (position, (key, item)) in pairs.iter().enumerate() {
            self.out += if position > 0 { "," } else { "" };
            self.new_line(depth + 1);
            if !is_list {
                self.write_text(&key.to_text(self.style)?);
                self.out += if self.indent.is_empty() { ":" } else { ": " };
            }
            self.write(item, deeper(depth)?)?;
        }
        if !pairs.is_empty() {
            self.new_line(depth);
        }
        self.out.push(if is_list { ']' } else { '}' });
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if !self.indent.is_empty() {
            self.out.extend(["\n", &self.indent.repeat(depth)]);
        }
    }
}
