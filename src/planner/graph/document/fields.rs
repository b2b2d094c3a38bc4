//! `Field`: a type, and how text spells its values.

use super::attributes::{Attributes, unescape};
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Spelling, parse_value};
use crate::error::{Excerpt, Result};
use crate::script::{Collation, Container, RecordField, Type};
use crate::text::{DatePattern, Locale, NumberPattern, Regex, Regional, Sensitivity, Zone, decimal};

const MAX_FIELD_WIDTH: usize = 1 << 20;
const ANY_DECIMAL: Type = Type::decimal(12, 2);
pub(super) const TYPES: &[(&str, Type)] = &[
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

const FILLINGS: &[(&str, Filling)] = &[
    ("source_name", Filling::SourceName),
    ("source_size", Filling::SourceSize),
    ("source_timestamp", Filling::SourceTime),
    ("sheet_name", Filling::SheetName),
    ("global_row_count", Filling::RowCount),
    ("metadata_row_count", Filling::RowCount),
    ("source_row_count", Filling::SourceRowCount),
    ("metadata_source_row_count", Filling::SourceRowCount),
    ("row_timestamp", Filling::RowTime),
    ("reader_timestamp", Filling::ReaderTime),
    ("default_value", Filling::Default),
];
const SENSITIVITIES: &[(&str, Sensitivity)] = &[
    ("base_letter_sensitivity", Sensitivity::Letters),
    ("accent_sensitivity", Sensitivity::Accents),
    ("case_sensitivity", Sensitivity::Case),
    ("identical_sensitivity", Sensitivity::Identical),
];

#[derive(Clone)]
pub(super) struct FieldText {
    /// Its `end` is settled only when a node's own delimiters are known.
    pub layout: FieldLayout,
    pub delimiter: Option<Delimiter>,
    pub size: Option<usize>,
    pub filling: Option<Filling>,
}

/// What a reader puts into a field that its source does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filling {
    SourceName,
    SourceSize,
    SourceTime,
    SheetName,
    /// From 0.
    RowCount,
    SourceRowCount,
    RowTime,
    ReaderTime,
    Default,
}

pub(super) fn delimiter(attributes: &mut Attributes<'_>, name: &'static str) -> Result<Option<Delimiter>> {
    let parse = |text: &str| match text.len() {
        ..=256 => Ok(Delimiter::any_of(text.split("\\\\|").map(unescape))),
        _ => Err("a delimiter is longer than 256 bytes, the limit".to_owned()),
    };
    Ok(attributes.parsed(&[name], parse)?.flatten())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Delimited,
    Fixed,
    Mixed,
}

/// What a field takes from its record unless it says otherwise.
pub(super) struct Inherited {
    regional: Regional,
    null_text: String,
}

impl Inherited {
    pub fn of_graph(regional: Regional) -> Self {
        Self { regional, null_text: String::new() }
    }

    pub fn read(attributes: &mut Attributes<'_>, outer: &Self) -> Result<Self> {
        let null_text = |text: &str| {
            if text.contains("\\\\|") {
                Err("only one `nullValue` is supported".to_owned())
            } else {
                Ok(unescape(text))
            }
        };
        Ok(Self {
            regional: Regional {
                locale: attributes.parsed(&["locale"], Locale::parse)?.unwrap_or(outer.regional.locale),
                zone: attributes.parsed(&["timeZone"], Zone::parse)?.unwrap_or(outer.regional.zone),
            },
            null_text: attributes.parsed(&["nullValue"], null_text)?.unwrap_or_else(|| outer.null_text.clone()),
        })
    }
}

pub(super) fn read_field(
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
    let is_collated = value_type == Type::String && attributes.peek("locale").is_some_and(|name| !name.is_empty());
    let Inherited { regional, null_text } = Inherited::read(&mut attributes, outer)?;
    let sensitivity = attributes.choice(&["collator_sensitivity"], SENSITIVITIES)?.unwrap_or(Sensitivity::Case);
    let containers = [("single", None), ("list", Some(Container::List)), ("map", Some(Container::Map))];
    let container = attributes.choice(&["containerType"], &containers)?.flatten();
    let filling = attributes.choice(&["auto_filling"], FILLINGS)?;

    let mut layout = FieldLayout { null_text, ..FieldLayout::new(&name, value_type.arrow(), FieldEnd::Width(0)) };
    // An `excel:` format is only how a spreadsheet shows a cell.
    let format = attributes.text(&["format"])?.filter(|format| !format.to_lowercase().starts_with("excel:"));
    layout.spelling = spelling(value_type, format.as_ref().map(Excerpt::as_str), regional)
        .map_err(|cause| format.as_ref().unwrap_or(&name).error(cause))?;
    layout.nullable = attributes.flag(&["nullable"])?.unwrap_or(true);
    layout.label = attributes.text(&["label"])?.map_or(layout.label, |label| label.to_string());
    if let Some(trim) = attributes.flag(&["trim"])? {
        (layout.trim_start, layout.trim_end) = (trim, trim);
    }
    let default = attributes.text(&["default"])?;
    layout.default = default.as_ref().map(ToString::to_string);
    let read_default = |text: &Excerpt| {
        parse_value(&layout, text)
            .map_err(|error| error.map_message(|cause| format!("the default of `{name}`: {cause}")).at(&text.span()))
    };
    let default = default.as_ref().filter(|_| container.is_none()).map(read_default).transpose()?;

    let delimiter = delimiter(&mut attributes, "delimiter")?;
    let size = attributes.count(&["size"])?.map(|size| size as usize).filter(|&size| size > 0);
    let size = size.filter(|_| kind == Some(Kind::Fixed) || (kind != Some(Kind::Delimited) && delimiter.is_none()));
    if (kind == Some(Kind::Fixed) && size.is_none() && filling.is_none()) || size > Some(MAX_FIELD_WIDTH) {
        return Err(name.error(format!("the fixed-width field `{name}` needs a `size` from 1 to {MAX_FIELD_WIDTH}")));
    }
    attributes.only(&["shift"], &["0"])?;
    attributes.ignore(&["eofAsDelimiter"]);
    attributes.finish()?;
    let field = RecordField {
        label: layout.label.clone(),
        container,
        nullable: layout.nullable,
        default,
        collation: is_collated.then_some(Collation(regional.locale, sensitivity)),
        ..RecordField::new(&name, value_type)
    };
    Ok((field, FieldText { layout, delimiter, size, filling }))
}

fn spelling(value_type: Type, format: Option<&str>, Regional { zone, locale }: Regional) -> Result<Spelling, String> {
    Ok(match format {
        _ if value_type == Type::Date => {
            Spelling::Date(DatePattern::new(format.unwrap_or("yyyy-MM-dd"), zone)?.in_locale(locale))
        }
        Some(format) if value_type == Type::String => Spelling::Matching(Regex::whole(format)?),
        Some(format) if value_type.is_numeric() => Spelling::Number(NumberPattern::new(format)?.in_locale(locale)),
        Some(_) => return Err(format!("a `format` is not supported for the type {value_type}")),
        None if value_type.is_numeric() && !locale.is_english() => {
            Spelling::Number(NumberPattern::plain()?.in_locale(locale))
        }
        None => Spelling::Plain,
    })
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
