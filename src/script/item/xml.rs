//! XML to and from items.

use std::sync::LazyLock;

use compact_str::{CompactString, format_compact};
use indexmap::IndexMap;
use quick_xml::escape::{escape, resolve_predefined_entity};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use regex::Regex;

use super::{Item, MAX_DEPTH, Origin, too_deep};
use crate::error::shown_value;

pub(super) const TEXT: &str = "#text";

pub(super) fn has_local_name(name: &str, local: &str) -> bool {
    name.split_once(':').is_some_and(|(prefix, rest)| match local.strip_prefix('@') {
        Some(local) => prefix.starts_with('@') && prefix != "@xmlns" && rest == local,
        None => !prefix.starts_with('@') && rest == local,
    })
}

/// An element that is being read.
#[derive(Default)]
struct Element {
    name: CompactString,
    fields: IndexMap<CompactString, Vec<Item>>,
    text: String,
}

impl Element {
    fn open(start: &BytesStart<'_>) -> Result<Self, String> {
        let mut element = Self { name: start.name().0.into(), ..Self::default() };
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|cause| cause.to_string())?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|cause| cause.to_string())?;
            element.fields.insert(format_compact!("@{}", attribute.key.0), vec![Item::text(&value)]);
        }
        Ok(element)
    }

    fn close(self) -> Item {
        let has_children = self.fields.keys().any(|name| !name.starts_with('@'));
        let text = Some(if has_children { self.text.trim() } else { &self.text }).filter(|text| !text.is_empty());
        if self.fields.is_empty() {
            return text.map_or(Item::Null, Item::text);
        }
        let single = |mut items: Vec<Item>| if items.len() == 1 { items.remove(0) } else { Item::list(items) };
        let fields = self.fields.into_iter().map(|(name, items)| (name, single(items)));
        let origin = if has_children || text.is_some() { Origin::Element } else { Origin::HollowElement };
        Item::object(fields.chain(text.map(|text| (TEXT.into(), Item::text(text))))).with_origin(origin)
    }
}

pub(crate) fn parse(text: &str) -> Result<Item, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    read(&mut reader).map_err(|cause| format!("the event is not XML: {cause}, at byte {}", reader.buffer_position()))
}

fn read(reader: &mut Reader<&[u8]>) -> Result<Item, String> {
    let (mut current, mut outer) = (Element::default(), Vec::new());
    loop {
        match reader.read_event().map_err(|cause| cause.to_string())? {
            Event::Start(_) if outer.len() == MAX_DEPTH => return Err(too_deep()),
            Event::Start(start) => outer.push(std::mem::replace(&mut current, Element::open(&start)?)),
            Event::End(_) => {
                let closed = std::mem::replace(&mut current, outer.pop().ok_or("an element is closed twice")?);
                current.fields.entry(closed.name.clone()).or_default().push(closed.close());
            }
            Event::Text(text) => current.text += &text.xml10_content(),
            Event::CData(text) => current.text += &text.xml10_content(),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(|cause| cause.to_string())? {
                Some(character) => current.text.push(character),
                None => {
                    current.text += resolve_predefined_entity(&name)
                        .ok_or_else(|| format!("the entity {} is unknown", shown_value(&name)))?
                }
            },
            Event::DocType(_) => return Err("a DOCTYPE is not supported".to_owned()),
            Event::Eof if !outer.is_empty() => return Err(format!("<{}> is never closed", current.name)),
            Event::Eof
                if current.fields.values().map(Vec::len).sum::<usize>() != 1 || !current.text.trim().is_empty() =>
            {
                return Err("it must be one root element".to_owned());
            }
            Event::Eof => return Ok(current.close()),
            _ => {}
        }
    }
}

pub(crate) fn to_string(body: &Item) -> Result<String, String> {
    let (mut fields, mut out) = (body.fields(), String::new());
    match (fields.next(), fields.next()) {
        (Some((name, root)), None) if !matches!(root, Item::List(_)) => write(name, root, &mut out).map(|()| out),
        _ => Err("XML needs one root element; assign below one name, as in `OUT.order.id`".to_owned()),
    }
}

fn write(name: &str, item: &Item, out: &mut String) -> Result<(), String> {
    if let Item::List(list) = item {
        return list.items.iter().try_for_each(|item| write(name, item, out));
    }
    out.extend(["<", checked_name(name)?]);
    for (name, value) in item.fields().filter_map(|(name, value)| Some((name.strip_prefix('@')?, value))) {
        out.extend([" ", checked_name(name)?, "=\"", &escaped(value)?.replace('\t', "&#9;"), "\""]);
    }
    out.push('>');
    let start = out.len();
    if let Item::Object(_) = item {
        for (name, value) in item.fields().filter(|(name, _)| !name.starts_with('@')) {
            if name == TEXT { out.push_str(&escaped(value)?) } else { write(name, value, out)? }
        }
    } else {
        out.push_str(&escaped(item)?);
    }
    if out.len() == start {
        out.replace_range(start - 1.., "/>")
    } else {
        out.extend(["</", name, ">"])
    }
    Ok(())
}

fn checked_name(name: &str) -> Result<&str, String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[\p{L}_][\p{L}\p{Nd}_.-]*:)?[\p{L}_][\p{L}\p{Nd}_.-]*$").expect("the pattern is fixed")
    });
    if NAME.is_match(name) { Ok(name) } else { Err(format!("{} cannot be a name in XML", shown_value(name))) }
}

/// On one line, as a file needs it.
fn escaped(item: &Item) -> Result<String, String> {
    let text = item.to_text()?;
    if text.contains(
        |character| matches!(character, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'),
    ) {
        return Err(format!("XML cannot hold a control character of {}", shown_value(&text)));
    }
    Ok(escape(text).replace('\n', "&#10;").replace('\r', "&#13;"))
}
