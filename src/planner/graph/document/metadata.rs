//! `Metadata`: the fields of an edge, and how a flat file spells them.

use std::collections::HashSet;
use std::path::Path;

use super::attributes::{Attributes, unescape};
use super::local_path;
use super::parameters::Parameters;
use super::xml::{self, Element};
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Layout, Quoting, Spelling, parse_value};
use crate::error::{At, Result, Span};
use crate::script::{Record, RecordField, Type, compile_regex};
use crate::text::{Charset, DatePattern, NumberPattern, Zone, check_locale, decimal};

const MAX_FIELDS: usize = 4096;
const MAX_FIELD_WIDTH: usize = 1 << 20;
const ANY_DECIMAL: Type = Type::decimal(12, 2);
const TYPES: &[(&str, Type)] = &[
    ("string", Type::String),
    ("integer", Type::Integer),
    ("int", Type::Integer),
    ("long", Type::Long),
    ("number", Type::Number),
    ("numeric", Type::Number),
    ("float", Type::Number),
    ("double", Type::Number),
    ("decimal", ANY_DECIMAL),
    ("date", Type::Date),
    ("boolean", Type::Boolean),
    ("bool", Type::Boolean),
    ("byte", Type::Bytes),
    ("cbyte", Type::Bytes),
];

#[derive(Clone)]
pub(crate) struct Metadata {
    pub id: String,
    pub record: Record,
    pub header_rows: Option<u64>,
    fields: Vec<FieldText>,
    text: TextOptions,
    is_fixed: bool,
}

#[derive(Clone)]
struct FieldText {
    /// Its `end` is settled only when a node's own delimiters are known.
    layout: FieldLayout,
    delimiter: Option<Delimiter>,
    size: Option<usize>,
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

fn delimiter(attributes: &mut Attributes<'_>, name: &'static str) -> Result<Option<Delimiter>> {
    let parse = |text: &str| match text.len() {
        ..=256 => Ok(Delimiter::any_of(text.split("\\\\|").map(unescape))),
        _ => Err("a delimiter is longer than 256 bytes, the limit".to_owned()),
    };
    Ok(attributes.parsed(&[name], parse)?.flatten())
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
        let inherited = Inherited::read(&mut attributes, &Inherited::default())?;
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
        let width: usize = metadata.fields.iter().filter_map(|field| field.size).sum();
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
            let FieldText { layout, delimiter, size } = &self.fields[position];
            let is_last = index + 1 == positions.len();
            let own = delimiter.as_ref().filter(|_| !is_last || position + 1 == self.fields.len());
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
        let difference = match ours.iter().zip(theirs).find(|(a, b)| a.value_type != b.value_type) {
            _ if ours.len() != theirs.len() => {
                format!("the first has {} fields and the second {}", ours.len(), theirs.len())
            }
            Some((a, b)) => {
                format!("`{}` is of type {} and `{}` of type {}", a.name, a.value_type, b.name, b.value_type)
            }
            None => return Ok(()),
        };
        Err(span
            .error(format!("the metadata `{}` and `{}` do not match: {difference}", self.id, other.id))
            .with_hint(why))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Delimited,
    Fixed,
    Mixed,
}

/// What a field takes from its record unless it says otherwise.
#[derive(Default)]
struct Inherited {
    locale: Option<(String, Span)>,
    zone: Zone,
    null_text: String,
}

impl Inherited {
    fn read(attributes: &mut Attributes<'_>, outer: &Self) -> Result<Self> {
        let null_text = |text: &str| {
            if text.contains("\\\\|") {
                Err("only one `nullValue` is supported".to_owned())
            } else {
                Ok(unescape(text))
            }
        };
        Ok(Self {
            locale: attributes
                .text(&["locale"])?
                .map(|locale| (locale.to_string(), locale.span()))
                .or_else(|| outer.locale.clone()),
            zone: attributes.parsed(&["timeZone"], Zone::parse)?.unwrap_or(outer.zone),
            null_text: attributes.parsed(&["nullValue"], null_text)?.unwrap_or_else(|| outer.null_text.clone()),
        })
    }
}

fn read_field(
    mut attributes: Attributes<'_>,
    kind: Option<Kind>,
    outer: &Inherited,
) -> Result<(RecordField, FieldText)> {
    let name = attributes.required(&["name"])?;
    if name.starts_with('#') {
        return Err(name.error("the name of a field cannot start with `#`"));
    }
    attributes.owner = format!("field `{name}`");
    let value_type = read_type(&mut attributes)?;
    let Inherited { locale, zone, null_text } = Inherited::read(&mut attributes, outer)?;
    if let Some((locale, span)) =
        locale.filter(|_| value_type.is_numeric() || value_type == Type::Date || value_type == Type::String)
    {
        check_locale(&locale).map_err(|cause| span.error(cause))?;
    }

    let mut layout = FieldLayout { null_text, ..FieldLayout::new(&name, value_type.arrow(), FieldEnd::Width(0)) };
    let spelling = |format: &str| match value_type {
        Type::Date => DatePattern::new(format, zone).map(Spelling::Date),
        Type::String => compile_regex(&format!("^(?:{format})$")).map(Spelling::Matching),
        _ if value_type.is_numeric() => NumberPattern::new(format).map(Spelling::Number),
        _ => Err(format!("a `format` is not supported for the type {value_type}")),
    };
    layout.spelling = match attributes.parsed(&["format"], spelling)? {
        None if value_type == Type::Date => spelling("yyyy-MM-dd").map_err(|cause| name.error(cause))?,
        declared => declared.unwrap_or(Spelling::Plain),
    };
    layout.nullable = attributes.flag(&["nullable"])?.unwrap_or(true);
    layout.label = attributes.text(&["label"])?.map_or(layout.label, |label| label.to_string());
    if let Some(trim) = attributes.flag(&["trim"])? {
        (layout.trim_start, layout.trim_end) = (trim, trim);
    }
    let default = attributes.text(&["default"])?;
    layout.default = default.as_ref().map(ToString::to_string);
    let read_default = |text: &crate::error::Excerpt| {
        parse_value(&layout, text)
            .map_err(|error| error.map_message(|cause| format!("the default of `{name}`: {cause}")).at(&text.span()))
    };
    let default = default.as_ref().map(read_default).transpose()?;

    let delimiter = delimiter(&mut attributes, "delimiter")?;
    let size = attributes.count(&["size"])?.map(|size| size as usize).filter(|&size| size > 0);
    let size = size.filter(|_| kind == Some(Kind::Fixed) || (kind != Some(Kind::Delimited) && delimiter.is_none()));
    if (kind == Some(Kind::Fixed) && size.is_none()) || size > Some(MAX_FIELD_WIDTH) {
        return Err(name.error(format!("the fixed-width field `{name}` needs a `size` from 1 to {MAX_FIELD_WIDTH}")));
    }
    attributes.only(&["shift"], &["0"])?;
    attributes.only(&["containerType"], &["single"])?;
    attributes.only(&["auto_filling", "collator_sensitivity"], &[])?;
    attributes.ignore(&["eofAsDelimiter"]);
    attributes.finish()?;
    Ok((
        RecordField { name: name.to_string(), value_type, nullable: layout.nullable, default },
        FieldText { layout, delimiter, size },
    ))
}

fn read_type(attributes: &mut Attributes<'_>) -> Result<Type> {
    let declared = attributes.choice(&["type"], TYPES)?;
    let declared = attributes.present(declared, "type")?;
    let (length, scale) =
        (attributes.number::<i32>(&["length"])?.unwrap_or(12), attributes.number::<i32>(&["scale"])?.unwrap_or(2));
    match declared {
        ANY_DECIMAL if (1..=decimal::MAX_PRECISION.into()).contains(&length) && (0..=length).contains(&scale) => {
            Ok(Type::decimal(length as u8, scale as i8))
        }
        ANY_DECIMAL => Err(attributes.span.error(format!(
            "{}: a decimal has a `length` from 1 to 38 and a `scale` from 0 to its length, not {length} and {scale}",
            attributes.owner
        ))),
        other => Ok(other),
    }
}
