//! Messages as rules see them, and what rules give as messages.

use bytes::Bytes;

use super::message::{Message, Route};
use crate::connect::stream::Content;
use crate::error::{Error, Result};
use crate::project::flows::Format;
use crate::script::PARTS;
use crate::script::item::{Item, json, xml};
use crate::script::rules::Given;

/// Without `with_parts`, only the body is read.
pub(super) fn decode(message: &Message, format: Format, with_parts: bool) -> Result<Given> {
    let parse = |bytes| match (json::utf8(bytes)?, format) {
        (text, Format::Json) => json::parse(text),
        (text, Format::Xml) => xml::parse(text),
        (text, Format::Text) => Ok(Item::text(text)),
    };
    let body = message.content.body.as_deref().map_or(Ok(Item::Missing), parse).map_err(Error::data)?;
    let parts = || PARTS.map(|name| (name, if name == "body" { body.clone() } else { part(message, name) }));
    let message = if with_parts { Item::object(parts()) } else { Item::Missing };
    Ok(Given { body, message, is_group: false })
}

/// Any but the body.
pub(super) fn part(message: &Message, name: &str) -> Item {
    let Content { key, headers, .. } = &message.content;
    match name {
        "key" if key.is_some() => Item::of_bytes(key.as_deref()),
        "headers" => {
            Item::object(headers.iter().map(|(name, value)| (name.as_str(), Item::of_bytes(value.as_deref()))))
        }
        "sourceTopic" => Item::text(&message.origin.topic),
        "targetTopic" => message.topic().map_or(Item::Missing, Item::text),
        _ => Item::Missing,
    }
}

/// The messages of `OUTPUT`. `input` is what they were made of.
pub(super) fn encode(output: &Item, format: Format, input: &Message) -> Result<Vec<Message>, String> {
    let all = output
        .items()
        .iter()
        .flat_map(|item| if let Item::List(_) = item { item.items() } else { std::slice::from_ref(item) });
    let message = |parts: &Item| {
        if !matches!(parts, Item::Object(_)) {
            return Err(format!("an item of OUTPUT is a message with parts, such as `body`, not {}", parts.shown()));
        }
        let body = match (parts.field("body"), format) {
            (body, _) if body.is_empty() && input.content.body.is_none() => None,
            (Item::Missing, Format::Json) => Some("{}".to_owned()),
            (body, Format::Json) => Some(json::to_string(body)?),
            (body, Format::Xml) => Some(xml::to_string(body)?),
            (body, Format::Text) => Some(body.to_text()?.into_owned()),
        };
        with_parts(input.with(Content { body: body.map(Bytes::from), ..Content::default() }), parts)
    };
    all.map(message).collect()
}

/// Sets all but the body.
pub(super) fn with_parts(mut message: Message, parts: &Item) -> Result<Message, String> {
    for (name, value) in parts.fields().filter(|(_, value)| !value.is_empty()) {
        match (name, value) {
            ("body" | "sourceTopic", _) => {}
            ("key", _) => message.content.key = value.to_bytes()?.map(Bytes::from),
            ("headers", Item::Object(_)) => {
                let header = |(name, value): (&str, &Item)| Ok((name.to_owned(), value.to_bytes()?.map(Bytes::from)));
                message.content.headers = value.fields().map(header).collect::<Result<_, String>>()?;
            }
            ("headers", _) => return Err(format!("the headers are an object, not {}", value.shown())),
            ("targetTopic" | "branch", _) => {
                let Route { topic, branch, .. } = &mut **message.route.get_or_insert_default();
                *(if name == "branch" { branch } else { topic }) = Some(value.to_text()?.into_owned());
            }
            _ => return Err(format!("a message has no part `{name}`")),
        }
    }
    Ok(message)
}
