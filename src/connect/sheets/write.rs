//! Writes a sheet. Text is always written as text, never as a formula. So is a number or a date that Excel would change.

use std::io::{Read, Write};
use std::path::Path;

use calamine::{Data, Reader};
use chrono::DateTime;
use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit, TimestampMicrosecondType};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use futures::TryStreamExt;
use rust_xlsxwriter::{DocProperties, Format, Worksheet, XlsxError};

use super::{MAX_DIGITS, Workbook};
use crate::connect::files::FoundFile;
use crate::error::{Error, Result};
use crate::operator::{Batches, Monitor};
use crate::text::{MICROS_PER_DAY, Zone};

/// Excel's number for 1 January 1970, and for 1 March 1900, before which its calendar is wrong.
const EPOCH_DAY: f64 = 25_569.0;
const FIRST_TRUE_DAY: f64 = 61.0;

/// A program that saves the workbook puts its own user here.
const AUTHOR: &str = "Lineal";

#[derive(Debug, Clone)]
pub(crate) struct SheetWriter {
    pub name: String,
    pub has_header: bool,
    /// One for each column of the rows.
    pub columns: Vec<SheetColumn>,
    /// Whether the other sheets of an existing workbook stay.
    pub keeps_others: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct SheetColumn {
    pub label: String,
    /// The header's cell, from 0, and how many rows below that the values start.
    pub cell: (u32, u16),
    pub skip: u32,
    pub zone: Zone,
    pub shows_time: bool,
}

fn date_format(shows_time: bool) -> Format {
    Format::new().set_num_format(if shows_time { "yyyy-mm-dd hh:mm:ss" } else { "yyyy-mm-dd" })
}

impl SheetWriter {
    /// A header in the first row, and a column for each of the schema's.
    pub fn of(schema: &Schema) -> Self {
        let column = |(position, field): (u16, &FieldRef)| SheetColumn {
            label: field.name().clone(),
            cell: (0, position),
            skip: 1,
            zone: Zone::Utc,
            shows_time: *field.data_type() != DataType::Date32,
        };
        Self {
            name: "Sheet1".to_owned(),
            has_header: true,
            columns: (0..=u16::MAX).zip(schema.fields()).map(column).collect(),
            keeps_others: false,
        }
    }

    pub fn check_name(name: &str) -> Result<(), String> {
        Worksheet::new().set_name(name).map(drop).map_err(|cause| cause.to_string())
    }

    pub async fn write(
        &self,
        mut batches: Batches,
        old: Option<FoundFile>,
        out: &mut (dyn Write + Send),
        path: &Path,
        monitor: &Monitor,
    ) -> Result<()> {
        let failed = |cause: XlsxError| Error::io("write", path, cause);
        let mut sheets = old
            .filter(|old| old.bytes() > 0)
            .map(|old| self.other_sheets(&old))
            .transpose()?
            .unwrap_or_else(|| vec![None]);
        let (mut sheet, mut rows) = (Worksheet::new(), 0_u32);
        sheet.set_name(&self.name).map_err(failed)?;
        for SheetColumn { label, cell, .. } in self.columns.iter().filter(|_| self.has_header) {
            sheet.write_string(cell.0, cell.1, label).map_err(failed)?;
        }
        while let Some(batch) = batches.try_next().await? {
            self.columns
                .iter()
                .zip(batch.columns())
                .try_for_each(|(column, array)| write_column(&mut sheet, rows, column, array, path))?;
            rows += batch.num_rows() as u32;
            monitor.observed().rows.written += batch.num_rows() as u64;
        }
        let (mut workbook, mut sheet) = (rust_xlsxwriter::Workbook::new(), Some(sheet));
        workbook.set_properties(&DocProperties::new().set_author(AUTHOR));
        sheets
            .drain(..)
            .filter_map(|other| other.or_else(|| sheet.take()))
            .for_each(|sheet| workbook.push_worksheet(sheet));
        out.write_all(&workbook.save_to_buffer().map_err(failed)?).map_err(|cause| Error::io("write", path, cause))
    }

    /// With `None` in the place of this one. Only values can be carried over, which is all that Lineal's own workbooks have.
    fn other_sheets(&self, old: &FoundFile) -> Result<Vec<Option<Worksheet>>> {
        let mut workbook = Workbook::open(old)?;
        let is_this = |name: &String| name.to_lowercase() == self.name.to_lowercase();
        let names = workbook.sheets.sheet_names();
        // Some libraries add to a workbook, and leave the name of its last author.
        let is_own = is_own(old);
        let mut has_formulas =
            |name: &str| !workbook.sheets.worksheet_formula(name).is_ok_and(|cells| cells.is_empty());
        if let Some(other) = names.iter().find(|name| !is_this(name) && (!is_own || has_formulas(name))) {
            let error = Error::io(
                "write",
                old,
                format!("another program has saved it, and its sheet `{other}` would lose its formulas and formats"),
            );
            return Err(error.with_hint(
                "write to a file of its own, or replace the whole workbook with writeMode=\"CREATE_FILE_IN_MEMORY\"",
            ));
        }
        let copy = |name: &String| {
            if is_this(name) {
                return Ok(None);
            }
            let mut sheet = Worksheet::new();
            let copied = workbook.cells(name)?.into_iter().try_for_each(|((row, column), cell)| {
                match cell {
                    Data::Float(number) => sheet.write_number(row, column as u16, number),
                    Data::Bool(truth) => sheet.write_boolean(row, column as u16, truth),
                    Data::DateTime(day) => sheet.write_number_with_format(
                        row,
                        column as u16,
                        day.as_f64(),
                        &date_format(day.as_f64().fract() != 0.0),
                    ),
                    other => sheet.write_string(row, column as u16, other.to_string()),
                }
                .map(drop)
            });
            copied.and_then(|()| sheet.set_name(name).map(drop)).map_err(|cause| Error::io("write", old, cause))?;
            Ok(Some(sheet))
        };
        names.iter().map(copy).chain([Ok(None)]).collect()
    }
}

fn is_own(workbook: &FoundFile) -> bool {
    let properties = || {
        let (mut archive, mut text) = (zip::ZipArchive::new(workbook.seekable(true).ok()?).ok()?, String::new());
        archive.by_name("docProps/core.xml").ok()?.take(1 << 16).read_to_string(&mut text).ok()?;
        Some(text)
    };
    properties().is_some_and(|text| text.contains(&format!("<cp:lastModifiedBy>{AUTHOR}<")))
}

fn write_column(
    sheet: &mut Worksheet,
    rows_before: u32,
    own: &SheetColumn,
    array: &ArrayRef,
    path: &Path,
) -> Result<()> {
    let (first_row, column) = (own.cell.0.saturating_add(own.skip).saturating_add(rows_before), own.cell.1);
    let (texts, nulls) = (ArrayFormatter::try_new(array, &const { FormatOptions::new() })?, array.logical_nulls());
    let is_date = matches!(array.data_type(), DataType::Date32 | DataType::Timestamp(..));
    let instants = is_date.then(|| cast(array, &DataType::Timestamp(TimeUnit::Microsecond, None))).transpose()?;
    let date_format = date_format(own.shows_time);
    for index in (0..array.len()).filter(|&index| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index))) {
        let (row, text) = (first_row.saturating_add(index as u32), texts.value(index).to_string());
        let micros = instants
            .as_ref()
            .filter(|instants| instants.is_valid(index))
            .map(|instants| instants.as_primitive::<TimestampMicrosecondType>().value(index));
        let local = micros.map(|micros| micros.saturating_add(i64::from(own.zone.offset_at(micros)) * 1_000_000));
        let text = match local.and_then(DateTime::from_timestamp_micros) {
            Some(moment) if own.zone != Zone::Utc => format!("{:?}", moment.naive_utc()),
            _ => text,
        };
        let day = local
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
        written.map_err(|cause| {
            Error::io("write", path, format!("row {}, column {}: {cause}", u64::from(row) + 1, u32::from(column) + 1))
        })?;
    }
    Ok(())
}
