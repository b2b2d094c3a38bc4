//! XML files as trees of excerpts.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;

use crate::error::{Error, Excerpt, Result, Source, Span};

const MAX_DEPTH: usize = 64;

pub(crate) struct Element {
    pub name: String,
    pub attributes: Vec<(Excerpt, Excerpt)>,
    pub children: Vec<Element>,
    /// The content of an element without child elements.
    pub text: Excerpt,
    /// The name in the start tag.
    pub span: Span,
}

pub(super) fn read_source(path: &Path) -> Result<Arc<Source>> {
    Source::read(path, |bytes| {
        let declaration =
            bytes.strip_prefix(b"<?xml").and_then(|rest| rest.split(|&byte| byte == b'>').next()).unwrap_or_default();
        let mut parts = declaration.split(|byte| b"\"'".contains(byte));
        let label = parts.find(|part| {
            part.trim_ascii_end().strip_suffix(b"=").is_some_and(|name| name.trim_ascii_end().ends_with(b"encoding"))
        });
        label.and(parts.next()).and_then(Encoding::for_label).map_or(encoding_rs::UTF_8, Encoding::output_encoding)
    })
}

/// The root element, which must have the name `root`.
pub(super) fn parse(source: &Arc<Source>, root: &str) -> Result<Element> {
    check_depth(source)?;
    let entity = source.text.find("<!ENTITY");
    let options = roxmltree::ParsingOptions { allow_dtd: entity.is_none(), ..roxmltree::ParsingOptions::default() };
    let document = roxmltree::Document::parse_with_options(&source.text, options).map_err(|cause| {
        use roxmltree::Error::{DtdDetected, UnclosedRootNode, UnexpectedEndOfStream};
        let at = match cause {
            DtdDetected => {
                let at = entity.unwrap_or(0);
                return source
                    .span(at..at + 8)
                    .error("XML entity declarations are not supported")
                    .with_hint("use a GraphParameter");
            }
            UnclosedRootNode | UnexpectedEndOfStream => source.text.trim_end().len().saturating_sub(1),
            _ => source.offset(cause.pos().row as usize, cause.pos().col as usize),
        };
        let error = source
            .span(at..at + 1)
            .error(format!("malformed XML: {}", cause.to_string().replace(&format!(" at {}", cause.pos()), "")));
        let near = &source.text[source.text.floor_char_boundary(at.saturating_sub(1))..];
        if near.starts_with(['<', '&']) || source.text[at..].starts_with('&') {
            error.with_hint("put code that holds `<` or `&` inside <![CDATA[ ... ]]>")
        } else {
            error
        }
    })?;
    let element = convert(source, document.root_element());
    if element.name == root {
        Ok(element)
    } else {
        Err(element.span.error(format!("expected the element `{root}`, found `{}`", element.name)))
    }
}

/// The parser recurses once for each level.
fn check_depth(source: &Arc<Source>) -> Result<()> {
    let (text, mut at, mut depth) = (source.text.as_str(), 0, 0_usize);
    while let Some(start) = text[at..].find('<').map(|found| at + found) {
        let rest = &text[start..];
        let closer = [("<![CDATA[", "]]>"), ("<!--", "-->"), ("<?", "?>"), ("<!", ">")]
            .into_iter()
            .find(|(opener, _)| rest.starts_with(opener));
        let mut quote = None;
        let ends_tag = |character: char| {
            quote = if quote.is_none() {
                Some(character).filter(|c| "\"'".contains(*c))
            } else {
                quote.filter(|&open| open != character)
            };
            quote.is_none() && character == '>'
        };
        let Some(length) = closer.map_or_else(|| rest.find(ends_tag), |(_, closer)| rest.find(closer)) else { break };
        if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if closer.is_none() && !rest[..length].ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Err(source
                .span(start..start + length)
                .error(format!("elements nest more than {MAX_DEPTH} levels deep, the limit")));
        }
        at = start + length;
    }
    Ok(())
}

fn convert(source: &Arc<Source>, node: roxmltree::Node<'_, '_>) -> Element {
    let Range { start, end } = node.range();
    let name = node.tag_name().name().to_owned();
    let attribute = |attribute: roxmltree::Attribute<'_, '_>| {
        (Excerpt::of(source, attribute.range_qname()), unescape(source, attribute.range_value()))
    };
    let children: Vec<_> =
        node.children().filter(roxmltree::Node::is_element).map(|child| convert(source, child)).collect();
    let content = node.first_child().filter(|_| children.is_empty()).and_then(|_| {
        let after_attributes = node.attributes().map(|attribute| attribute.range().end).max().unwrap_or(start);
        Some(after_attributes + source.text[after_attributes..].find('>')? + 1..source.text[..end].rfind("</")?)
    });
    Element {
        attributes: node.attributes().filter(|attribute| attribute.namespace().is_none()).map(attribute).collect(),
        children,
        text: unescape(source, content.unwrap_or(start..start)),
        span: source.span(start + 1..start + 1 + name.len()),
        name,
    }
}

/// The parser has checked this text. It is decoded again here to learn where each character came from.
fn unescape(source: &Arc<Source>, range: Range<usize>) -> Excerpt {
    let (mut excerpt, mut at) = (Excerpt::empty(source, range.start), range.start);
    while at < range.end {
        let rest = &source.text[at..range.end];
        let until = |closer: &str| rest.find(closer).map_or(rest.len(), |found| found + closer.len());
        let length = if rest.starts_with("<![CDATA[") {
            push_lines(&mut excerpt, source, at + 9..at + until("]]>") - 3);
            until("]]>")
        } else if rest.starts_with('<') {
            until(if rest.starts_with("<!--") { "-->" } else { "?>" })
        } else if rest.starts_with('&') {
            excerpt.push_standing_for(
                &entity(&rest[1..until(";") - 1]).map(String::from).unwrap_or_default(),
                at..at + until(";"),
            );
            until(";")
        } else {
            let length = rest.find(['<', '&']).unwrap_or(rest.len());
            push_lines(&mut excerpt, source, at..at + length);
            length
        };
        at += length;
    }
    excerpt
}

fn push_lines(excerpt: &mut Excerpt, source: &Source, range: Range<usize>) {
    let mut start = range.start;
    for (offset, _) in source.text[range.clone()].match_indices("\r\n") {
        excerpt.push_verbatim(start..range.start + offset);
        start = range.start + offset + 1;
    }
    excerpt.push_verbatim(start..range.end);
}

fn entity(name: &str) -> Option<char> {
    match name.strip_prefix('#') {
        Some(code) => char::from_u32(
            code.strip_prefix('x').map_or_else(|| code.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?,
        ),
        None => [("lt", '<'), ("gt", '>'), ("amp", '&'), ("quot", '"'), ("apos", '\'')]
            .into_iter()
            .find(|(known, _)| *known == name)
            .map(|found| found.1),
    }
}

impl Element {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    /// Notes are for the drawing only.
    pub fn is_note(&self) -> bool {
        self.is("Note") || self.is("RichTextNote")
    }

    pub fn misplaced(&self, parent: &str, known: &[&str]) -> Error {
        self.span.error(format!("unknown element `{}` in `{parent}`", self.name)).suggesting(&self.name, known)
    }
}
