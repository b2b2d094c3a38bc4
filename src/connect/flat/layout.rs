//! How records and values are spelled in a file. The reader and the writer share one description.

use datafusion::arrow::datatypes::{DataType, Field};
use serde::{Deserialize, Serialize};

use crate::text::{Charset, DatePattern, NumberPattern, NumberStyle, Regex};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub fields: Vec<FieldLayout>,
    /// Finding this in the last field means that the record has too many.
    pub field_delimiter: Option<Delimiter>,
    /// Only records that end in a fixed-width field can do without.
    pub record_delimiter: Option<Delimiter>,
    pub quoting: Quoting,
    pub charset: Charset,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FieldLayout {
    pub name: String,
    /// The text in the header line.
    pub label: String,
    #[serde(with = "crate::text::portable::as_text")]
    pub data_type: DataType,
    /// The delimiter of the last field includes the record's.
    pub end: FieldEnd,
    pub spelling: Spelling,
    pub nullable: bool,
    /// The text that stands in for null where null is not allowed.
    pub default: Option<String>,
    pub null_text: String,
    pub trim_start: bool,
    pub trim_end: bool,
}

impl FieldLayout {
    pub fn new(name: &str, data_type: DataType, end: FieldEnd) -> Self {
        let trim = !matches!(data_type, DataType::Utf8View | DataType::Binary);
        Self {
            name: name.to_owned(),
            label: name.to_owned(),
            data_type,
            end,
            spelling: Spelling::Plain,
            nullable: true,
            default: None,
            null_text: String::new(),
            trim_start: trim,
            trim_end: trim,
        }
    }

    /// Always nullable: the fields of a rejected row are null.
    pub fn arrow_field(&self) -> Field {
        Field::new(&self.name, self.data_type.clone(), true)
    }

    pub fn delimiter(&self) -> Option<&Delimiter> {
        match &self.end {
            FieldEnd::Delimiter(delimiter) => Some(delimiter),
            FieldEnd::Width(_) => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FieldEnd {
    Delimiter(Delimiter),
    /// A number of characters.
    Width(usize),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Spelling {
    Plain,
    Date(DatePattern),
    Number(NumberPattern),
    /// A number whose type was inferred. A value that the type would change is an error.
    Inferred(NumberStyle),
    /// Text that must match.
    Matching(Regex),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Quoting {
    /// Quote characters are data.
    Off,
    /// Either character may open a field. Every field is written in the first, and `""` is null like an empty field.
    Always([u8; 2]),
    /// As in RFC 4180. Quoted text is never null.
    AsNeeded(u8),
}

impl Quoting {
    #[inline]
    pub(super) fn opens(self, byte: u8) -> bool {
        match self {
            Self::Off => false,
            Self::Always([first, second]) => byte == first || byte == second,
            Self::AsNeeded(quote) => byte == quote,
        }
    }

    pub(super) fn characters(self) -> Option<[u8; 2]> {
        match self {
            Self::Off => None,
            Self::Always(quotes) => Some(quotes),
            Self::AsNeeded(quote) => Some([quote; 2]),
        }
    }
}

/// What ends a field or a record. A reader takes any of the alternatives; a writer uses the first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Delimiter {
    written: String,
    /// Longest first.
    accepted: Vec<String>,
}

impl Delimiter {
    /// `None` if there is no text in any alternative.
    pub fn any_of(alternatives: impl IntoIterator<Item = String>) -> Option<Self> {
        let mut accepted: Vec<String> = alternatives.into_iter().filter(|text| !text.is_empty()).collect();
        let written = accepted.first()?.clone();
        // Editors and version control change line ends, so each kind stands for both.
        let stems: Vec<String> = accepted
            .iter()
            .filter_map(|text| text.strip_suffix("\r\n").or(text.strip_suffix('\n')))
            .map(str::to_owned)
            .collect();
        accepted.extend(stems.iter().flat_map(|stem| [format!("{stem}\n"), format!("{stem}\r\n")]));
        accepted.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        accepted.dedup();
        Some(Self { written, accepted })
    }

    pub fn character(character: char) -> Self {
        let accepted = if character == '\n' { vec!["\r\n".into(), "\n".into()] } else { vec![character.into()] };
        Self { written: character.into(), accepted }
    }

    pub fn followed_by(&self, next: &Self) -> Self {
        let mut accepted: Vec<String> =
            self.accepted.iter().flat_map(|a| next.accepted.iter().map(move |b| format!("{a}{b}"))).collect();
        accepted.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self { written: format!("{}{}", self.written, next.written), accepted }
    }

    pub fn written(&self) -> &str {
        &self.written
    }

    pub(super) fn accepted(&self) -> impl Iterator<Item = &[u8]> {
        self.accepted.iter().map(String::as_bytes)
    }

    /// The length of the alternative with which the text starts.
    #[inline]
    pub(super) fn matched(&self, text: &[u8]) -> Option<usize> {
        let starts =
            |candidate: &&[u8]| text.len() >= candidate.len() && candidate.iter().zip(text).all(|(a, b)| a == b);
        self.accepted().find(starts).map(<[u8]>::len)
    }

    /// The one byte that this delimiter is; `\n` for a line end of either kind.
    pub(super) fn single_byte(&self) -> Option<u8> {
        match self.accepted.as_slice() {
            [only] if only.len() == 1 => Some(only.as_bytes()[0]),
            [first, second] if first == "\r\n" && second == "\n" => Some(b'\n'),
            _ => None,
        }
    }
}

impl Layout {
    pub(super) fn delimiters(&self) -> impl Iterator<Item = &Delimiter> {
        self.fields.iter().filter_map(FieldLayout::delimiter).chain(&self.field_delimiter).chain(&self.record_delimiter)
    }
}
