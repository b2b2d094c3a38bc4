//! The `mapping` of a spreadsheet node: XML that says which cell heads each field's column.

use super::xml::{self, Element};
use crate::connect::sheets::Column;
use crate::error::{Excerpt, Result, Source};
use crate::script::Record;

/// Of an xlsx sheet.
const MOST_COLUMNS: u32 = 16_384;
const MOST_ROWS: u32 = 1 << 20;

pub(crate) struct SheetMapping {
    pub has_header: bool,
    pub columns: Vec<Column>,
}

impl SheetMapping {
    /// Without `reads_headers`, columns that would be matched by name are matched by order.
    pub fn parse(text: &Excerpt, record: &Record, reads_headers: bool) -> Result<Self> {
        let parsed = xml::parse(&Source::new("mapping", text.trim()), "mapping")
            .and_then(|root| Self::of(&root, record, reads_headers));
        parsed.map_err(|error| {
            error.without_place().map_message(|cause| format!("the mapping: {cause}")).at(&text.span())
        })
    }

    fn of(root: &Element, record: &Record, reads_headers: bool) -> Result<Self> {
        let setting = |name| within(root, "globalAttributes").find_map(|all| text_of(all, name));
        for (name, supported) in [("orientation", "VERTICAL"), ("step", "1")] {
            if let Some(value) = setting(name).filter(|value| !value.trim().eq_ignore_ascii_case(supported)) {
                return Err(value.error(format!("the `{name}` {} is not supported, only {supported}", value.trim())));
            }
        }
        let (mut columns, mut by_order) = (Vec::new(), Vec::new());
        for group in within(root, "headerGroups").flat_map(|all| within(all, "headerGroup")) {
            if let Some(format) = text_of(group, "formatField") {
                return Err(format.error("`formatField` is not supported"));
            }
            let skip = attribute(group, "skip").or(text_of(root, "defaultSkip"));
            let skip = skip.map_or(Ok(1), |text| {
                text.trim().parse().map_err(|_| text.error(format!("`{text}` is no number of rows")))
            })?;
            let field =
                text_of(group, "cloverField").map(|name| record.position(name.trim(), &name.span())).transpose()?;
            let is_named = reads_headers
                && text_of(group, "autoMappingType").is_some_and(|kind| kind.trim().eq_ignore_ascii_case("NAME"));
            for range in within(group, "headerRanges").flat_map(|all| within(all, "headerRange")) {
                let begin = cell(
                    attribute(range, "begin")
                        .ok_or_else(|| range.span.error("`headerRange` needs the attribute `begin`"))?,
                )?;
                let end = attribute(range, "end").map_or(Ok(begin), cell)?;
                if end.0 != begin.0 || columns.len() + end.1.saturating_sub(begin.1) as usize >= record.fields.len() {
                    return Err(range.span.error(format!(
                        "the headers must be single rows, with at most {} cells together, one for each field",
                        record.fields.len()
                    )));
                }
                for column in begin.1..=end.1 {
                    if let Some(twice) = field.filter(|_| columns.iter().any(|other: &Column| other.field == field)) {
                        return Err(range
                            .span
                            .error(format!("the field `{}` has two cells", record.fields[twice].name)));
                    }
                    by_order.extend((field.is_none() && !is_named).then_some(columns.len()));
                    columns.push(Column { cell: (begin.0, column), skip, field });
                }
            }
        }
        if columns.is_empty() {
            return Err(root.span.error("it has no `headerRange`"));
        }
        by_order.sort_by_key(|&column| (columns[column].cell.1, columns[column].cell.0));
        let free: Vec<usize> = (0..record.fields.len())
            .filter(|&field| columns.iter().all(|column| column.field != Some(field)))
            .collect();
        by_order.into_iter().zip(free).for_each(|(column, field)| columns[column].field = Some(field));
        Ok(Self {
            has_header: setting("writeHeader").is_none_or(|flag| !flag.trim().eq_ignore_ascii_case("false")),
            columns,
        })
    }
}

fn within<'e>(parent: &'e Element, name: &'e str) -> impl Iterator<Item = &'e Element> {
    parent.children.iter().filter(move |child| child.is(name))
}

fn text_of<'e>(parent: &'e Element, name: &'e str) -> Option<&'e Excerpt> {
    within(parent, name).map(|child| &child.text).find(|text| !text.trim().is_empty())
}

fn attribute<'e>(element: &'e Element, name: &str) -> Option<&'e Excerpt> {
    element.attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// `C2` is row 1 and column 2.
fn cell(text: &Excerpt) -> Result<(u32, u32)> {
    let name = text.trim().to_ascii_uppercase();
    let (letters, digits) = name.split_at(name.find(|own: char| !own.is_ascii_uppercase()).unwrap_or(0));
    let column = letters
        .bytes()
        .fold(0_u32, |column, letter| column.saturating_mul(26).saturating_add(u32::from(letter - b'A') + 1));
    match digits.parse::<u32>() {
        Ok(row @ 1..=MOST_ROWS) if (1..=MOST_COLUMNS).contains(&column) => Ok((row - 1, column - 1)),
        _ => Err(text.error(format!("expected a cell such as `B2`, found `{text}`"))),
    }
}
