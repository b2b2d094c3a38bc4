//! Excel workbooks.

use std::io::Write;
use std::path::Path;

use calamine::{Data, Reader, Xlsx, XlsxError};
use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Schema, TimeUnit, TimestampMicrosecondType};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use rust_xlsxwriter::{Format, Workbook, Worksheet};

use super::files::FoundFile;
use crate::error::{Error, Result, shown_path};
use crate::operator::{Batches, Monitor};
use crate::text::MICROS_PER_DAY;

/// A sheet is held in memory, empty cells between the used ones included.
const MAX_CELLS: usize = 50_000_000;
/// Excel keeps 15 significant digits.
const MAX_DIGITS: usize = 15;
/// Excel's number for 1 January 1970, and for 1 March 1900, before which its calendar is wrong.
const EPOCH_DAY: f64 = 25_569.0;
const FIRST_TRUE_DAY: f64 = 61.0;

/// A sheet as tab-separated text, so that its title, header and types are found as in any other file.
pub(crate) fn sheet_as_text(path: &FoundFile, sheet: Option<&str>) -> Result<String> {
    let failed = |cause: XlsxError| Error::io("read", path, cause);
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut path.open()?, &mut bytes).map_err(|cause| Error::io("read", path, cause))?;
    let mut workbook = Xlsx::new(std::io::Cursor::new(bytes)).map_err(failed)?;
    let names = workbook.sheet_names();
    let name = names.iter().find(|name| sheet.is_none_or(|wanted| name.to_lowercase() == wanted.to_lowercase()));
    let name = name.ok_or_else(|| {
        Error::invalid(format!("{} has no sheet `{}`", shown_path(path), sheet.unwrap_or_default()))
            .suggesting(sheet.unwrap_or_default(), &names)
    })?;
    let (mut reader, mut cells) = (workbook.worksheet_cells_reader(name).map_err(failed)?, Vec::new());
    let (mut first_column, mut last_column) = (u32::MAX, 0);
    while let Some(cell) = reader.next_cell().map_err(failed)? {
        let ((row, column), text) = (cell.get_position(), cell_text(cell.get_value().clone().into()));
        if text.is_empty() {
            continue;
        }
        (first_column, last_column) = (first_column.min(column), last_column.max(column));
        if (row as usize + 1).saturating_mul((last_column - first_column) as usize + 1) > MAX_CELLS {
            return Err(Error::data(format!(
                "the sheet `{name}` of {} spans more than {MAX_CELLS} cells, the limit",
                shown_path(path)
            )));
        }
        cells.push(((row, column), text));
    }
    cells.sort_by_key(|(place, _)| *place);
    cells.dedup_by_key(|(place, _)| *place);
    let (mut text, rows) = (String::new(), cells.last().map_or(0, |((row, _), _)| row + 1));
    let mut cells = cells.into_iter().peekable();
    for (row, column) in (0..rows).flat_map(|row| (first_column..=last_column).map(move |column| (row, column))) {
        text.extend(cells.next_if(|(place, _)| *place == (row, column)).map(|(_, cell)| cell));
        text.push(if column == last_column { '\n' } else { '\t' });
    }
    Ok(text)
}

fn cell_text(cell: Data) -> String {
    match cell {
        Data::String(text) if !text.is_empty() => format!("\"{}\"", text.replace('"', "\"\"")),
        // Excel shows 15 digits, so its 0.1 + 0.2 is 0.3.
        Data::Float(number) => format!("{number:.*e}", MAX_DIGITS - 1).parse().unwrap_or(number).to_string(),
        Data::DateTime(moment) => match moment.as_datetime().filter(|_| !moment.is_duration()) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(date) => date.to_string().trim_end_matches(" 00:00:00").to_owned(),
            None => moment.as_f64().to_string(),
        },
        other => other.to_string(),
    }
}

/// Text is always written as text, never as a formula. So is a number or a date that Excel would change.
pub(crate) async fn write(
    mut batches: Batches,
    schema: &Schema,
    out: &mut (dyn Write + Send),
    path: &Path,
    monitor: &Monitor,
) -> Result<()> {
    let failed = |cause: rust_xlsxwriter::XlsxError| Error::io("write", path, cause);
    let (mut sheet, mut rows) = (Worksheet::new(), 1_u32);
    sheet.write_row(0, 0, schema.fields().iter().map(|field| field.name())).map_err(failed)?;
    while let Some(batch) = batches.try_next().await? {
        for (column, array) in (0..).zip(batch.columns()) {
            write_column(&mut sheet, rows, column, array, path)?;
        }
        rows += batch.num_rows() as u32;
        monitor.observed().rows.written += batch.num_rows() as u64;
    }
    let mut workbook = Workbook::new();
    workbook.push_worksheet(sheet);
    out.write_all(&workbook.save_to_buffer().map_err(failed)?).map_err(|cause| Error::io("write", path, cause))
}

fn write_column(sheet: &mut Worksheet, first_row: u32, column: u16, array: &ArrayRef, path: &Path) -> Result<()> {
    let (texts, nulls) = (ArrayFormatter::try_new(array, &const { FormatOptions::new() })?, array.logical_nulls());
    let is_date = matches!(array.data_type(), DataType::Date32 | DataType::Timestamp(..));
    let instants = is_date.then(|| cast(array, &DataType::Timestamp(TimeUnit::Microsecond, None))).transpose()?;
    let date_format = Format::new().set_num_format(if *array.data_type() == DataType::Date32 {
        "yyyy-mm-dd"
    } else {
        "yyyy-mm-dd hh:mm:ss"
    });
    for index in (0..array.len()).filter(|&index| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index))) {
        let (row, text) = (first_row + index as u32, texts.value(index).to_string());
        let micros = instants
            .as_ref()
            .filter(|instants| instants.is_valid(index))
            .map(|instants| instants.as_primitive::<TimestampMicrosecondType>().value(index));
        let day = micros
            .filter(|micros| micros % 1000 == 0)
            .map(|micros| micros as f64 / MICROS_PER_DAY as f64 + EPOCH_DAY)
            .filter(|&day| day >= FIRST_TRUE_DAY);
        let fits =
            array.data_type().is_floating() || text.trim_matches(['-', '0', '.']).replace('.', "").len() <= MAX_DIGITS;
        let number =
            text.parse::<f64>().ok().filter(|number| array.data_type().is_numeric() && number.is_finite() && fits);
        let written = match (day, number) {
            (Some(day), _) => sheet.write_number_with_format(row, column, day, &date_format),
            (_, Some(number)) => sheet.write_number(row, column, number),
            _ if *array.data_type() == DataType::Boolean => sheet.write_boolean(row, column, text == "true"),
            _ => sheet.write_string(row, column, text),
        };
        written
            .map_err(|cause| Error::io("write", path, format!("row {}, column {}: {cause}", row + 1, column + 1)))?;
    }
    Ok(())
}
