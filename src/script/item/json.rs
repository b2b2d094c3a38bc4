//! JSON to and from items.

use jiter::{Jiter, JiterError, Peek};

use super::{Item, MAX_DEPTH, too_deep};

enum Fault {
    Syntax(JiterError),
    Other(String),
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

impl Fault {
    fn message(self) -> String {
        match self {
            Self::Syntax(error) => format!("the event is not JSON: {} at byte {}", error.error_type, error.index + 1),
            Self::Other(message) => message,
        }
    }
}

/// A body as text, without a byte order mark.
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, String> {
    let text = simdutf8::basic::from_utf8(bytes)
        .or_else(|_| str::from_utf8(bytes))
        .map_err(|cause| format!("the event is not UTF-8 text, at byte {}", cause.valid_up_to() + 1))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

pub(crate) fn parse(text: &str) -> Result<Item, String> {
    let whole = |reader: &mut Jiter<'_>| -> Result<Item, Fault> {
        let first = reader.peek()?;
        let item = read(reader, text, first, 0)?;
        Ok(reader.finish().map(|()| item)?)
    };
    whole(&mut Jiter::new(text.as_bytes())).map_err(Fault::message)
}

fn read(reader: &mut Jiter<'_>, text: &str, first: Peek, depth: usize) -> Result<Item, Fault> {
    Ok(match first {
        Peek::Null => reader.known_null().map(|()| Item::Null)?,
        Peek::True | Peek::False => Item::Boolean(reader.known_bool(first)?),
        Peek::String => Item::text(reader.known_str()?),
        Peek::Array | Peek::Object if depth == MAX_DEPTH => return Err(Fault::Other(too_deep())),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), reader.known_array()?);
            while let Some(first) = next {
                items.push(read(reader, text, first, depth + 1)?);
                next = reader.array_step()?;
            }
            Item::list(items)
        }
        Peek::Object => {
            let (mut fields, mut next) =
                (Vec::with_capacity(8), reader.known_object()?.map(compact_str::CompactString::from));
            while let Some(name) = next {
                let first = reader.peek()?;
                fields.push((name, read(reader, text, first, depth + 1)?));
                next = reader.next_key()?.map(Into::into);
            }
            Item::object(fields)
        }
        _ => {
            let start = reader.current_index();
            reader.known_skip(first)?;
            Item::Number(text[start..reader.current_index()].into())
        }
    })
}

/// Of text that is known to be JSON. A plain value needs no parser.
pub(crate) fn parse_valid(text: &str) -> Result<Item, String> {
    match text.as_bytes() {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Ok(Item::text(&text[1..text.len() - 1])),
        [b'-' | b'0'..=b'9', ..] => Ok(Item::Number(text.into())),
        _ => parse(text),
    }
}

pub(crate) fn to_string(item: &Item) -> Result<String, String> {
    let mut text = String::with_capacity(item.weight());
    write(item, &mut text).map(|()| text)
}

pub(crate) fn write(item: &Item, out: &mut String) -> Result<(), String> {
    match item {
        Item::Missing | Item::Null => out.push_str("null"),
        Item::Boolean(value) => out.push_str(if *value { "true" } else { "false" }),
        Item::Number(text) => out.push_str(text),
        Item::Text(text) => write_string(text, out),
        Item::Bytes(_) => return Err("bytes that are not UTF-8 can only be copied to a key or a header".to_owned()),
        Item::List(list) => {
            out.push('[');
            for (position, item) in list.items.iter().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write(item, out)?;
            }
            out.push(']');
        }
        Item::Object(_) => {
            out.push('{');
            for (position, (name, item)) in item.fields().enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                write_string(name, out);
                out.push(':');
                write(item, out)?;
            }
            out.push('}');
        }
    }
    Ok(())
}

pub(crate) fn write_string(text: &str, out: &mut String) {
    if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

/// Valid JSON without the white space between its tokens.
pub(crate) fn write_compact(text: &str, out: &mut String) {
    let (mut done, mut is_in_string, mut is_escaped) = (0, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            ..=b' ' if !is_in_string => {
                out.push_str(&text[done..at]);
                done = at + 1;
            }
            _ => {}
        }
    }
    out.push_str(&text[done..]);
}
