//! The sheets of a workbook as the records of a graph's metadata.

use calamine::Data;

use super::{Cells, Workbook, cell_text, check_calculated, quoted};
use crate::connect::files::FoundFile;
use crate::connect::flat::{Delimiter, FieldEnd, FieldLayout, Layout, Quoting, Spelling};
use crate::error::{Error, Result, shown_path};
use crate::text::{Charset, DatePattern};

/// A header is looked for among so many rows, under a title.
const MAX_TITLE_ROWS: usize = 20;

#[derive(Debug)]
pub(crate) struct SheetReader {
    /// Names, numbers or wildcards. Without any, the first sheet.
    pub sheets: Vec<String>,
    pub mapping: Mapping,
    /// As the metadata spells them, which is how a cell of text is read.
    pub fields: Vec<FieldLayout>,
    /// Records to skip in each sheet.
    pub skip: u32,
}

#[derive(Debug)]
pub(crate) enum Mapping {
    /// By the names in the header, or else by position under it.
    Header,
    /// By position, from the first row.
    NoHeader,
    Listed(Vec<Column>),
}

#[derive(Debug, Clone)]
pub(crate) struct Column {
    /// Its first cell, from 0, and how many rows below that its values start.
    pub cell: (u32, u32),
    pub skip: u32,
    /// `None` for the field that its first cell names.
    pub field: Option<usize>,
}

pub(crate) struct SheetText {
    pub name: String,
    pub text: String,
    /// For each line of the text, the sheet's row, from 1.
    pub rows: Vec<u32>,
}

/// For each field, its first value's cell.
type Starts = Vec<Option<(u32, u32)>>;

impl SheetReader {
    /// Of the text that it gives.
    pub fn layout(&self) -> Layout {
        let (tab, line) = (Delimiter::character('\t'), Delimiter::character('\n'));
        let field = |(position, declared): (usize, &FieldLayout)| FieldLayout {
            end: FieldEnd::Delimiter(if position + 1 == self.fields.len() { line.clone() } else { tab.clone() }),
            spelling: match &declared.spelling {
                Spelling::Date(pattern) => Spelling::Date(pattern.iso()),
                Spelling::Number(_) => Spelling::Plain,
                other => other.clone(),
            },
            null_text: String::new(),
            default: declared.default.as_ref().map(|text| plain(text, declared, None)),
            ..declared.clone()
        };
        let fields = self.fields.iter().enumerate().map(field).collect();
        Layout {
            fields,
            field_delimiter: Some(tab),
            record_delimiter: Some(line),
            quoting: Quoting::AsNeeded(b'"'),
            charset: Charset::UTF_8,
        }
    }

    pub fn read(&self, file: &FoundFile) -> Result<Vec<SheetText>> {
        let mut workbook = Workbook::open(file)?;
        let wanted: Vec<Option<&str>> = if self.sheets.is_empty() {
            vec![None]
        } else {
            self.sheets.iter().map(|name| Some(name.as_str())).collect()
        };
        let names = wanted.into_iter().map(|wanted| workbook.names(wanted)).collect::<Result<Vec<_>>>()?.concat();
        let sheet = |name: String| {
            let cells = workbook.cells(&name)?;
            let starts = self
                .starts(&cells)
                .map_err(|error| error.map_message(|cause| format!("{}, sheet `{name}`: {cause}", shown_path(file))))?;
            let is_read =
                |&(row, column): &(u32, u32)| starts.iter().flatten().any(|start| start.1 == column && start.0 <= row);
            check_calculated(file, cells.iter().filter(|(place, _)| is_read(place)))?;
            Ok(self.text(name, &cells, &starts))
        };
        names.into_iter().map(sheet).collect()
    }

    fn field_named(&self, cell: &Data) -> Option<usize> {
        let bare = |text: &str| text.to_lowercase().replace(|own: char| !own.is_alphanumeric(), "");
        let text = cell.to_string();
        let exact = self.fields.iter().position(|field| field.name == text.trim() || field.label == text.trim());
        exact.or_else(|| {
            self.fields.iter().position(|field| {
                [&field.name, &field.label].iter().any(|name| !bare(name).is_empty() && bare(name) == bare(&text))
            })
        })
    }

    fn starts(&self, cells: &Cells) -> Result<Starts> {
        let (count, left) = (self.fields.len(), cells.keys().map(|(_, column)| *column).min().unwrap_or(0));
        let by_position = |row: u32| (left..).take(count).map(|column| Some((row, column))).collect();
        match &self.mapping {
            _ if cells.is_empty() => Ok(vec![None; count]),
            Mapping::NoHeader => Ok(by_position(0)),
            Mapping::Listed(columns) => {
                let mut starts = vec![None; count];
                for Column { cell, skip, field } in columns {
                    let header = cells.get(cell).unwrap_or(&Data::Empty);
                    let field = field.or_else(|| self.field_named(header)).ok_or_else(|| {
                        Error::data(format!("the header `{header}` in row {} names no field", cell.0 + 1))
                            .suggesting(&header.to_string(), self.fields.iter().map(|field| &field.name))
                    })?;
                    starts[field] = Some((cell.0.saturating_add(*skip), cell.1));
                }
                Ok(starts)
            }
            Mapping::Header => {
                let in_row = |row: u32| cells.range((row, 0)..=(row, u32::MAX));
                let rows = std::iter::successors(cells.keys().next(), |(row, _)| {
                    cells.range((row.checked_add(1)?, 0)..).next().map(|(place, _)| place)
                });
                let named = |row: u32| {
                    let mut starts = vec![None; count];
                    in_row(row).rev().for_each(|((_, column), cell)| {
                        self.field_named(cell).into_iter().for_each(|field| starts[field] = Some((row + 1, *column)))
                    });
                    starts
                };
                let rows: Vec<u32> = rows.take(MAX_TITLE_ROWS).map(|(row, _)| *row).collect();
                let best = rows
                    .iter()
                    .rev()
                    .map(|&row| named(row))
                    .max_by_key(|starts| starts.iter().flatten().count())
                    .unwrap_or_default();
                let Some(missing) = best.iter().position(Option::is_none) else { return Ok(best) };
                // With other names, the header is the first row that is full, and the order of the columns counts.
                let header = best
                    .iter()
                    .flatten()
                    .next()
                    .map(|(row, _)| row - 1)
                    .or_else(|| rows.iter().copied().find(|&row| in_row(row).count() >= count));
                let lacking = || {
                    let names = in_row(header.unwrap_or(rows[0])).map(|(_, cell)| cell.to_string());
                    Error::data(format!("no column has the header `{}`", self.fields[missing].label))
                        .suggesting(&self.fields[missing].label, names)
                };
                let header = header.filter(|&row| in_row(row).count() >= count).ok_or_else(lacking)?;
                let ordered: Starts = by_position(header + 1);
                let is_data = in_row(header).any(|(_, cell)| !matches!(cell, Data::String(_)));
                match best.iter().zip(&ordered).all(|(named, ordered)| named.is_none() || named == ordered) {
                    true if is_data => Err(lacking().with_hint("if the sheet has no header, set header=\"false\"")),
                    true => Ok(ordered),
                    false => Err(lacking()),
                }
            }
        }
    }

    fn text(&self, name: String, cells: &Cells, starts: &Starts) -> SheetText {
        let (mut text, mut rows, layout) = (String::new(), Vec::new(), self.layout());
        let (top, end) = (
            starts.iter().flatten().map(|(row, _)| *row).min(),
            cells.last_key_value().map_or(0, |((row, _), _)| row + 1),
        );
        for offset in self.skip..end.saturating_sub(top.unwrap_or(end)) {
            let cell = |start: &Option<(u32, u32)>| {
                start.and_then(|(row, column)| cells.get(&(row.checked_add(offset)?, column)))
            };
            if starts.iter().all(|start| cell(start).is_none()) {
                continue;
            }
            let value = |((start, declared), own): ((_, &FieldLayout), &FieldLayout)| match (cell(start), &own.spelling)
            {
                (Some(Data::String(written)), _) if *written == declared.null_text => String::new(),
                (Some(Data::String(written)), Spelling::Date(iso)) => quoted(&plain(written, declared, Some(iso))),
                (Some(Data::String(written)), _) => quoted(&plain(written, declared, None)),
                (Some(digits @ (Data::Float(_) | Data::Int(_))), Spelling::Date(iso)) => {
                    plain(&cell_text(digits), declared, Some(iso))
                }
                // A time of day is one on 1 January 1970.
                (Some(time @ Data::DateTime(moment)), Spelling::Date(_)) if moment.as_f64() < 1.0 => {
                    format!("1970-01-01 {}", cell_text(time))
                }
                (other, _) => other.map(cell_text).unwrap_or_default(),
            };
            let line =
                starts.iter().zip(&self.fields).zip(&layout.fields).map(value).collect::<Vec<_>>().join("\t") + "\n";
            rows.extend(line.matches('\n').map(|_| top.unwrap_or(0) + offset + 1));
            text += &line;
        }
        SheetText { name, text, rows }
    }
}

/// Text in the field's own format, in the plain one. What does not fit that stays as it is, and is judged later.
fn plain(text: &str, field: &FieldLayout, iso: Option<&DatePattern>) -> String {
    let converted = match &field.spelling {
        Spelling::Number(pattern) => pattern.to_plain(text.trim()).map(Into::into),
        Spelling::Date(pattern) => {
            let format = |instant| iso.map_or_else(|| pattern.iso().format(instant), |iso| iso.format(instant));
            pattern.parse(text.trim().as_bytes()).map(format)
        }
        _ => None,
    };
    converted.unwrap_or_else(|| text.to_owned())
}
