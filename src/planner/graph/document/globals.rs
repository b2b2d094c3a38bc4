//! Sequences, lookup tables and the dictionary. Each is read only when a node or a script names it.

use std::rc::Rc;
use std::sync::Arc;

use super::fields::TYPES;
use super::xml::Element;
use super::{Attributes, Document, Metadata, TextOptions, globals, local_path};
use crate::connect::flat::{FieldEnd, FieldLayout, Layout, Spelling, parse_value};
use crate::error::{Excerpt, Result, Span};
use crate::job::Sequence;
use crate::planner::graph::keys::{self, Key};
use crate::script::{Entry, Lookup, Shape, Type};
use crate::text::DatePattern;

pub(crate) struct LookupTable {
    pub lookup: Lookup,
    pub metadata: Rc<Metadata>,
    pub key: Vec<Key>,
    /// What it holds when the run starts.
    pub content: Option<(TableContent, Layout)>,
    pub span: Span,
}

pub(crate) enum TableContent {
    Files(Excerpt),
    Inline(Excerpt),
}

impl Document {
    /// The element with this id, or else the only one with this name.
    fn named<'d>(
        &'d self,
        elements: impl Iterator<Item = &'d Element>,
        noun: &str,
        name: &str,
        span: &Span,
    ) -> Result<Attributes<'d>> {
        let all = elements.map(|element| Attributes::of(element, &self.parameters)).collect::<Result<Vec<_>>>()?;
        let names: Vec<String> = all
            .iter()
            .flat_map(|own| [own.peek("name"), own.peek("id")])
            .flatten()
            .map(|own| own.to_string())
            .collect();
        let has =
            |own: &Attributes<'_>, attribute| own.peek(attribute).is_some_and(|value| value.trim() == name.trim());
        let attribute = if all.iter().any(|own| has(own, "id")) { "id" } else { "name" };
        let mut found = all.into_iter().filter(|own| has(own, attribute));
        match (found.next(), found.next()) {
            (Some(mut attributes), None) => {
                attributes.owner = format!("the {noun} `{name}`");
                Ok(attributes)
            }
            (Some(_), Some(_)) => Err(span.error(format!("more than one {noun} has the {attribute} `{name}`"))),
            (None, _) => Err(span.error(format!("unknown {noun} `{name}`")).suggesting(name, names)),
        }
    }

    fn declared_as<'d>(&'d self, kind: &'d str) -> impl Iterator<Item = &'d Element> {
        globals(&self.root).filter(move |element| element.is(kind))
    }

    pub(super) fn read_sequence(&self, name: &str, span: &Span) -> Result<Sequence> {
        let mut attributes = self.named(self.declared_as("Sequence"), "sequence", name, span)?;
        attributes.refuse("seqConfig", "copy the Sequence from that file into the graph")?;
        let is_kept = attributes.choice(&["type"], &[("SIMPLE_SEQUENCE", true), ("PRIMITIVE_SEQUENCE", false)])?;
        let url = attributes.text(&["fileURL"])?.filter(|_| is_kept != Some(false));
        let sequence = Sequence {
            id: attributes.required(&["id"])?.to_string(),
            start: attributes.number(&["start"])?.unwrap_or(0),
            step: attributes.number(&["step"])?.unwrap_or(1),
            file: url.as_ref().map(local_path).transpose()?.map(|path| self.project.join(path).components().collect()),
        };
        attributes.ignore(&["name", "cached"]);
        attributes.finish().map(|()| sequence)
    }

    pub fn lookup_table(&self, name: &str, span: &Span) -> Result<LookupTable> {
        let mut attributes = self.named(self.declared_as("LookupTable"), "lookup table", name, span)?;
        attributes.refuse("lookupConfig", "copy the LookupTable from that file into the graph")?;
        attributes.only(&["type"], &["simpleLookup"])?;
        let metadata = self.metadata(&attributes.required(&["metadata", "meta"])?)?;
        let key = keys::list(&attributes.required(&["key"])?, &metadata.record)?;
        let lookup = Lookup {
            id: attributes.required(&["id"])?.to_string(),
            record: Arc::new(metadata.record.clone()),
            key: key.iter().map(|own| metadata.record.position(&own.name, &own.span)).collect::<Result<_>>()?,
            keeps_duplicates: attributes.flag(&["keyDuplicates"])?.unwrap_or(false),
        };
        let files = attributes.text(&["fileURL"])?.map(TableContent::Files);
        let inline = attributes.text(&["data"])?.map(TableContent::Inline);
        let layout = metadata.layout(
            &metadata.all_positions(),
            &TextOptions::read(&mut attributes)?,
            attributes.charset()?,
            false,
        );
        let content = files.or(inline).map(|content| (content, layout));
        if content.is_some() {
            metadata.check_flat(&metadata.all_positions(), &attributes.span)?;
        }
        attributes.ignore(&["name", "initialSize"]);
        attributes.finish()?;
        Ok(LookupTable { lookup, metadata, key, content, span: attributes.span })
    }

    pub(super) fn read_entry(&self, name: &str, span: &Span) -> Result<Entry> {
        let entries = self.declared_as("Dictionary").flat_map(|dictionary| &dictionary.children);
        let mut attributes = self.named(entries, "dictionary entry", name, span)?;
        let single = |name: &str| {
            let found = TYPES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
            found.map(|&(_, own)| {
                Shape::Single(if matches!(own, Type::Decimal { .. }) { Type::ANY_DECIMAL } else { own })
            })
        };
        let item = attributes.text(&["contentType"])?.and_then(|name| single(&name)).unwrap_or(Shape::Any);
        let shape = attributes.parsed(&["type"], |name| match name.trim().to_lowercase().as_str() {
            "list" => Ok(Shape::List(Box::new(item))),
            "map" => Ok(Shape::Map(Box::new(Shape::Single(Type::String)), Box::new(item))),
            "object" | "variant" => Ok(Shape::Any),
            other => single(other).ok_or_else(|| format!("a dictionary entry of type `{name}` is not supported")),
        })?;
        let shape = shape.unwrap_or(Shape::Single(Type::String));
        let initial = attributes.text(&["dictval.value"])?.map(|text| {
            let Shape::Single(value_type) = shape else {
                return Err(text.error("only a single value can be given here"));
            };
            let digits = text.split_once('.').map_or(0, |(_, fraction)| fraction.trim().len().min(30));
            let held = if value_type == Type::ANY_DECIMAL { Type::decimal(38, digits as i8) } else { value_type };
            let mut layout = FieldLayout::new(name, held.arrow(), FieldEnd::Width(0));
            if held == Type::Date {
                let pattern = if text.contains(':') { "yyyy-MM-dd HH:mm:ss" } else { "yyyy-MM-dd" };
                layout.spelling = Spelling::Date(
                    DatePattern::new(pattern, self.parameters.regional.zone).map_err(|cause| text.error(cause))?,
                );
            }
            parse_value(&layout, &text).map_err(|error| error.at(&text.span()))
        });
        Ok(Entry { name: name.to_owned(), initial: initial.transpose()?, shape })
    }
}
