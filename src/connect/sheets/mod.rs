//! Workbooks. A sheet is read as tab-separated text, so that it gets the types, limits and data policy of any flat file.

mod records;
mod write;

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use calamine::{CellErrorType, Data, Reader, Sheets};

pub(crate) use self::records::{Column, Mapping, SheetReader, SheetText};
pub(crate) use self::write::{SheetColumn, SheetWriter};
use super::files::FoundFile;
use crate::error::{Error, Result, shown_path};

/// A sheet is held in memory, empty cells between the used ones included.
const MAX_CELLS: usize = 50_000_000;
/// Excel keeps 15 significant digits.
const MAX_DIGITS: usize = 15;

/// Stands for a formula that was saved without its value, as libraries that cannot calculate save them.
const UNCALCULATED: Data = Data::Error(CellErrorType::GettingData);

/// By row and column, from 0. An empty cell is left out.
type Cells = BTreeMap<(u32, u32), Data>;

struct Workbook<'f> {
    file: &'f FoundFile,
    sheets: Sheets<Cursor<bytes::Bytes>>,
}

impl<'f> Workbook<'f> {
    fn open(file: &'f FoundFile) -> Result<Self> {
        let mut bytes = Vec::new();
        file.open()?.read_to_end(&mut bytes).map_err(|cause| Error::io("read", file, cause))?;
        let sheets = calamine::open_workbook_auto_from_rs(Cursor::new(bytes.into()));
        Ok(Self {
            file,
            sheets: sheets
                .map_err(|_| Error::io("read", file, "it is not a whole xlsx or xls workbook, or it has a password"))?,
        })
    }

    /// By name in any letter case, by number from 0, or by wildcards. Without any, the first.
    fn names(&self, wanted: Option<&str>) -> Result<Vec<String>> {
        let (all, lower) = (self.sheets.sheet_names(), wanted.map(str::to_lowercase));
        let named = all.iter().find(|name| lower.as_ref().is_none_or(|wanted| name.to_lowercase() == *wanted));
        let (wanted, pattern) =
            (wanted.unwrap_or_default(), lower.as_deref().and_then(|wanted| glob::Pattern::new(wanted).ok()));
        let found: Vec<String> = match named.or_else(|| all.get(wanted.parse::<usize>().ok()?)) {
            Some(name) => vec![name.clone()],
            None => all
                .iter()
                .filter(|name| pattern.as_ref().is_some_and(|pattern| pattern.matches(&name.to_lowercase())))
                .cloned()
                .collect(),
        };
        match found.is_empty() {
            true => {
                Err(Error::invalid(format!("{} has no sheet `{wanted}`", shown_path(self.file)))
                    .suggesting(wanted, &all))
            }
            false => Ok(found),
        }
    }

    fn cells(&mut self, name: &str) -> Result<Cells> {
        let (file, mut cells, mut columns) = (self.file, Cells::new(), (u32::MAX, 0));
        let mut add = |(row, column): (u32, u32), cell: Data| {
            if cell == Data::Empty || cell == "" {
                return Ok(());
            }
            columns = (columns.0.min(column), columns.1.max(column));
            if (row as usize + 1).saturating_mul((columns.1 - columns.0) as usize + 1) > MAX_CELLS {
                return Err(Error::data(format!(
                    "the sheet `{name}` of {} spans more than {MAX_CELLS} cells, the limit",
                    shown_path(file)
                )));
            }
            cells.insert((row, column), cell);
            Ok(())
        };
        // An xlsx sheet is read cell by cell, since its range may be far too large to hold.
        if let Sheets::Xlsx(workbook) = &mut self.sheets {
            let mut reader = workbook.worksheet_cells_reader(name).map_err(|cause| Error::io("read", file, cause))?;
            let failed = |cause| Error::io("read", file, cause);
            while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(failed)? {
                let value = Data::from(cell.value);
                add(cell.pos, if value == Data::Empty && cell.formula.is_some() { UNCALCULATED } else { value })?;
            }
        } else {
            let range = self.sheets.worksheet_range(name).map_err(|cause| Error::io("read", file, cause))?;
            let (top, left) = range.start().unwrap_or_default();
            range
                .used_cells()
                .try_for_each(|(row, column, cell)| add((top + row as u32, left + column as u32), cell.clone()))?;
        }
        Ok(cells)
    }
}

/// A whole sheet, so that its title, header and types are found as in any other file.
pub(crate) fn sheet_as_text(path: &FoundFile, sheet: Option<&str>) -> Result<String> {
    let mut workbook = Workbook::open(path)?;
    let cells = match &workbook.names(sheet)?[..] {
        [name] => workbook.cells(name)?,
        several => {
            return Err(Error::invalid(format!("{} has {} sheets of that name", shown_path(path), several.len())));
        }
    };
    let columns = || cells.keys().map(|(_, column)| *column);
    let (first_column, last_column) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
    let (mut text, rows) = (String::new(), cells.last_key_value().map_or(0, |((row, _), _)| row + 1));
    check_calculated(path, cells.iter())?;
    for place in (0..rows).flat_map(|row| (first_column..=last_column).map(move |column| (row, column))) {
        text.extend(cells.get(&place).map(cell_text));
        text.push(if place.1 == last_column { '\n' } else { '\t' });
    }
    Ok(text)
}

fn check_calculated<'c>(file: &FoundFile, mut cells: impl Iterator<Item = (&'c (u32, u32), &'c Data)>) -> Result<()> {
    let Some((&(row, column), _)) = cells.find(|(_, cell)| **cell == UNCALCULATED) else { return Ok(()) };
    let cell = rust_xlsxwriter::utility::row_col_to_cell(row, column as u16);
    let error = Error::data(format!("{}: the formula in {cell} was saved without its value", shown_path(file)));
    Err(error.with_hint("open the workbook in a spreadsheet program, and save it"))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn cell_text(cell: &Data) -> String {
    match cell {
        Data::String(text) => quoted(text),
        // Excel shows 15 digits, so its 0.1 + 0.2 is 0.3.
        Data::Float(number) => format!("{number:.*e}", MAX_DIGITS - 1).parse().unwrap_or(*number).to_string(),
        Data::DateTime(moment) => match moment.as_datetime().filter(|_| !moment.is_duration()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(date) => date.to_string().trim_end_matches(" 00:00:00").to_owned(),
            None => moment.as_f64().to_string(),
        },
        other => other.to_string(),
    }
}
