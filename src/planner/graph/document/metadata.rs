//! `Metadata`: the fields of an edge, and how a flat file spells them.

use std::collections::HashSet;
use std::path::Path;

use super::attributes::Attributes;
use super::fields::{FieldText, Filling, Inherited, Kind, delimiter, read_field};
use super::local_path;
use super::parameters::Parameters;
use super::xml::{self, Element};
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Layout, Quoting};
use crate::error::{At, Result, Span};
use crate::script::{Record, RecordField, Type};
use crate::text::Charset;

const MAX_FIELDS: usize = 4096;

#[derive(Clone)]
pub(crate) struct Metadata {
    pub id: String,
    pub record: Record,
    pub header_rows: Option<u64>,
    fields: Vec<FieldText>,
    text: TextOptions,
    is_fixed: bool,
}

/// What both a `Record` and a reader or writer may say. The node's word counts first.
#[derive(Clone, Default)]
pub(crate) struct TextOptions {
    field_delimiter: Option<Delimiter>,
    record_delimiter: Option<Delimiter>,
    quoted: Option<bool>,
    pub quotes: Option<[u8; 2]>,
}

impl TextOptions {
    pub fn read(attributes: &mut Attributes<'_>) -> Result<Self> {
        let quotes = |text: &str| match text.as_bytes() {
            _ if text.eq_ignore_ascii_case("both") => Ok(*b"\"'"),
            &[quote] if quote.is_ascii_punctuation() => Ok([quote; 2]),
            _ => Err(format!("the quote must be one character, such as \" or ', or `both`, not `{text}`")),
        };
        Ok(Self {
            field_delimiter: delimiter(attributes, "fieldDelimiter")?,
            record_delimiter: delimiter(attributes, "recordDelimiter")?,
            quoted: attributes.flag(&["quotedStrings"])?,
            quotes: attributes.parsed(&["quoteChar", "quoteCharacter"], quotes)?,
        })
    }
}

impl Metadata {
    pub(super) fn read(element: &Element, parameters: &Parameters, project: &Path) -> Result<Self> {
        let mut attributes = Attributes::of(element, parameters)?;
        let id = attributes.required(&["id"])?.to_string();
        attributes.ignore(&["name"]);
        let url = attributes.text(&["fileURL"])?;
        let (records, others): (Vec<&Element>, Vec<&Element>) =
            element.children.iter().partition(|child| child.is("Record"));
        if records.is_empty() && url.is_none() {
            return Self::from_record(id, element, attributes, parameters);
        }
        attributes.finish()?;
        if let Some(stray) =
            others.iter().chain(records.iter().skip(usize::from(url.is_none()))).find(|child| !child.is("attr"))
        {
            return Err(stray.span.error(format!(
                "this `{}` stands beside the `Record` of `{id}`; all fields go inside that one",
                stray.name
            )));
        }
        let external = url
            .map(|url| xml::parse(&xml::read_source(&project.join(local_path(&url)?)).at(&url.span())?, "Record"))
            .transpose()?;
        let record = external.as_ref().unwrap_or_else(|| records[0]);
        Self::from_record(id, record, Attributes::of(record, parameters)?, parameters)
    }

    fn from_record(
        id: String,
        element: &Element,
        mut attributes: Attributes<'_>,
        parameters: &Parameters,
    ) -> Result<Self> {
        let kind = attributes
            .choice(&["type"], &[("delimited", Kind::Delimited), ("fixed", Kind::Fixed), ("mixed", Kind::Mixed)])?;
        let inherited = Inherited::read(&mut attributes, &Inherited::of_graph(parameters.regional))?;
        let mut metadata = Self {
            record: Record {
                name: attributes.text(&["name"])?.map_or_else(|| id.clone(), |name| name.to_string()),
                fields: Vec::new(),
            },
            header_rows: attributes.count(&["skipSourceRows"])?,
            fields: Vec::new(),
            text: TextOptions::read(&mut attributes)?,
            is_fixed: kind == Some(Kind::Fixed),
            id,
        };
        let size = attributes.count(&["recordSize"])?;
        attributes.ignore(&["label", "eofAsDelimiter", "keyFieldNames"]);
        attributes.finish()?;
        let mut names = HashSet::new();
        for child in element.children.iter().filter(|child| !child.is("attr")) {
            if !child.is("Field") {
                return Err(child.misplaced(&element.name, &["Record", "Field"]));
            }
            let (field, text) = read_field(Attributes::of(child, parameters)?, kind, &inherited)?;
            if !names.insert(field.name.clone()) {
                return Err(child.span.error(format!("the field `{}` is declared twice", field.name)));
            }
            metadata.record.fields.push(field);
            metadata.fields.push(text);
        }
        let width: usize =
            metadata.fields.iter().filter(|field| field.filling.is_none()).filter_map(|field| field.size).sum();
        match metadata.fields.len() {
            0 => Err(element.span.error(format!("the metadata `{}` has no fields", metadata.id))),
            count if count > MAX_FIELDS => {
                Err(element.span.error(format!("a record has {count} fields; the limit is {MAX_FIELDS}")))
            }
            _ if metadata.is_fixed && size.is_some_and(|size| size > 0 && size != width as u64) => Err(element
                .span
                .error(format!("a `recordSize` other than the sum of the field sizes, {width}, is not supported"))),
            _ => Ok(metadata),
        }
    }

    /// What the reject port of a reader has, unless its edge says otherwise.
    pub fn of_rejects() -> Self {
        let fields = [
            ("recordNo", Type::Long),
            ("fieldNo", Type::Integer),
            ("originalData", Type::String),
            ("errorMessage", Type::String),
            ("fileURL", Type::String),
        ];
        let text = |(name, value_type): (&str, Type)| FieldText {
            layout: FieldLayout::new(name, value_type.arrow(), FieldEnd::Width(0)),
            delimiter: None,
            size: None,
            filling: None,
        };
        let name = "FlatFileReader_Error".to_owned();
        Self {
            id: name.clone(),
            record: Record { name, fields: fields.map(|(name, value_type)| RecordField::new(name, value_type)).into() },
            header_rows: None,
            fields: fields.map(text).into(),
            text: TextOptions { field_delimiter: Some(Delimiter::character('|')), ..TextOptions::default() },
            is_fixed: false,
        }
    }

    pub fn all_positions(&self) -> Vec<usize> {
        (0..self.fields.len()).collect()
    }

    /// Those of the fields that a reader finds in its source.
    pub fn read_positions(&self) -> Vec<usize> {
        (0..self.fields.len()).filter(|&position| self.filling(position).is_none()).collect()
    }

    pub fn filling(&self, position: usize) -> Option<Filling> {
        self.fields[position].filling
    }

    /// How the fields at these positions are spelled, delimiters aside.
    pub fn spellings(&self, positions: &[usize]) -> Vec<FieldLayout> {
        positions.iter().map(|&position| self.fields[position].layout.clone()).collect()
    }

    /// For where only single values fit, as in a flat file.
    pub fn check_flat(&self, positions: &[usize], span: &Span) -> Result<()> {
        if positions.is_empty() {
            return Err(span.error(format!("the metadata `{}` has only fields with `auto_filling`", self.id)));
        }
        positions.iter().try_for_each(|&position| self.record.fields[position].check_single(span))
    }

    /// The fields of several records in a row. A name that is taken gets a number.
    pub fn concatenation(id: String, parts: &[&Self]) -> Self {
        let mut whole = Self {
            record: Record { name: id.clone(), fields: Vec::new() },
            id,
            fields: Vec::new(),
            ..parts[0].clone()
        };
        for (mut field, mut text) in
            parts.iter().flat_map(|part| part.record.fields.iter().cloned().zip(part.fields.iter().cloned()))
        {
            let mut names =
                (1..).map(|number| if number == 1 { field.name.clone() } else { format!("{}_{number}", field.name) });
            field.name =
                names.find(|name| whole.record.fields.iter().all(|taken| taken.name != *name)).unwrap_or_default();
            (text.layout.name, text.layout.label, text.delimiter) = (field.name.clone(), field.name.clone(), None);
            whole.record.fields.push(field);
            whole.fields.push(text);
        }
        whole
    }

    /// How a node spells the fields at these positions. `ends_lines` is whether fixed-width records end in a line break
    /// when nothing says so.
    pub fn layout(&self, positions: &[usize], node: &TextOptions, charset: Charset, ends_lines: bool) -> Layout {
        let declared = node.field_delimiter.as_ref().or(self.text.field_delimiter.as_ref());
        let field_delimiter = declared.cloned().unwrap_or_else(|| Delimiter::character(','));
        let mut record_delimiter = node.record_delimiter.clone().or_else(|| self.text.record_delimiter.clone());
        let mut uses_field_delimiter = false;
        let mut fields = Vec::new();
        for (index, &position) in positions.iter().enumerate() {
            let FieldText { layout, delimiter, size, .. } = &self.fields[position];
            let is_last = index + 1 == positions.len();
            let ends_record = || match &self.fields[position + 1..] {
                [] => true,
                rest => {
                    record_delimiter.is_none()
                        && rest.iter().all(|own| own.filling.is_some() && own.delimiter.is_none())
                }
            };
            let own = delimiter.as_ref().filter(|_| !is_last || ends_record());
            let end = match (size, own, &record_delimiter) {
                (Some(size), ..) => {
                    if is_last && record_delimiter.is_none() && (ends_lines || !self.is_fixed) {
                        record_delimiter = Some(Delimiter::character('\n'));
                    }
                    FieldEnd::Width(*size)
                }
                (_, Some(own), Some(record)) if is_last && own != record => {
                    FieldEnd::Delimiter(own.followed_by(record))
                }
                (_, own, _) if is_last => FieldEnd::Delimiter(
                    record_delimiter
                        .get_or_insert_with(|| own.cloned().unwrap_or_else(|| Delimiter::character('\n')))
                        .clone(),
                ),
                (_, own, _) => {
                    uses_field_delimiter |= own.is_none();
                    FieldEnd::Delimiter(own.unwrap_or(&field_delimiter).clone())
                }
            };
            fields.push(FieldLayout { end, ..layout.clone() });
        }
        let quoting = match node.quoted.or(self.text.quoted) {
            Some(true) => Quoting::Always(node.quotes.or(self.text.quotes).unwrap_or(*b"\"'")),
            _ => Quoting::Off,
        };
        Layout {
            fields,
            field_delimiter: (uses_field_delimiter || declared.is_some()).then_some(field_delimiter),
            record_delimiter,
            quoting,
            charset,
        }
    }

    pub fn declares_quotes(&self) -> bool {
        self.text.quotes.is_some()
    }

    /// Fails unless both have the same types in the same order. Names may differ.
    pub fn check_same_types(&self, other: &Self, why: &str, span: &Span) -> Result<()> {
        let (ours, theirs) = (&self.record.fields, &other.record.fields);
        let difference =
            match ours.iter().zip(theirs).find(|(a, b)| (a.value_type, a.container) != (b.value_type, b.container)) {
                _ if ours.len() != theirs.len() => {
                    format!("the first has {} fields and the second {}", ours.len(), theirs.len())
                }
                Some((a, b)) => {
                    format!("`{}` is of type {} and `{}` of type {}", a.name, a.type_name(), b.name, b.type_name())
                }
                None => return Ok(()),
            };
        Err(span
            .error(format!("the metadata `{}` and `{}` do not match: {difference}", self.id, other.id))
            .with_hint(why))
    }
}
