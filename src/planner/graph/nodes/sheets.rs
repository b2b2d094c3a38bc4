//! SPREADSHEET_READER and SPREADSHEET_WRITER.

use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, ident};

use super::output_files::Destination;
use super::{NodePlanner, readers};
use crate::connect::flat::{ReadOptions, Spelling};
use crate::connect::sheets::{Column, Mapping, SheetColumn, SheetReader, SheetWriter};
use crate::error::Result;
use crate::job::Target;
use crate::planner::graph::document::{Metadata, Quotes, SheetMapping};
use crate::script::Record;
use crate::text::Zone;

pub(super) fn reader(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let metadata = node.outputs[0].metadata;
    let positions = metadata.read_positions();
    let listed = mapping(node, metadata, &positions, true)?;
    let attributes = &mut *node.attributes;
    let unlisted = if attributes.flag(&["header"])? == Some(false) { Mapping::NoHeader } else { Mapping::Header };
    let reader = SheetReader {
        sheets: attributes
            .text(&["sheet"])?
            .iter()
            .flat_map(|list| list.items(&[';']))
            .map(|name| name.to_string())
            .collect(),
        mapping: listed.map_or(unlisted, |listed| Mapping::Listed(listed.columns)),
        fields: metadata.spellings(&positions),
        skip: attributes
            .count(&["skipSheetRecords", "skipSpreadsheetRecords"])?
            .map_or(0, |skip| skip.try_into().unwrap_or(u32::MAX)),
    };
    attributes.only(&["password"], &[])?;
    attributes.ignore(&["readMode", "charset"]);
    readers::read_records(
        node,
        reader.layout(),
        ReadOptions { sheets: Some(Arc::new(reader)), ..ReadOptions::default() },
    )
}

pub(super) fn writer(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    const MODES: [(&str, bool); 3] =
        [("OVERWRITE_SHEET_IN_MEMORY", true), ("CREATE_FILE_IN_STREAM", false), ("CREATE_FILE_IN_MEMORY", false)];
    let (destination, metadata) = (Destination::read(node, false)?, node.inputs[0].metadata);
    if destination.file.path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xls")) {
        return Err(node.span().error("only xlsx workbooks are written; end the name of the file in `.xlsx`"));
    }
    let listed = mapping(node, metadata, &destination.positions, false)?;
    let attributes = &mut *node.attributes;
    attributes.only(&["formatterType"], &["AUTO", "XLSX"])?;
    attributes.only(&["templateFileURL"], &[])?;
    let keeps_others = attributes.choice(&["writeMode"], &MODES)?.unwrap_or(true);
    let keeps_sheets = attributes.choice(
        &["existingSheetsActions"],
        &[("DO_NOTHING", true), ("CLEAR_SHEETS", true), ("DELETE_SHEETS", false)],
    )?;
    let is_new = attributes.flag(&["createNewFile"])? == Some(true);
    let name = attributes.parsed(&["sheet"], |name| match name.starts_with('$') {
        true => {
            Err("a sheet for each value of a field is not supported; write a file for each, with `partitionKey`"
                .to_owned())
        }
        false => SheetWriter::check_name(name).map(|()| name.to_owned()),
    })?;
    let has_header = attributes.flag(&["header", "outputFieldNames"])?.unwrap_or(true);

    let fields = metadata.spellings(&destination.positions);
    let in_order =
        (0..fields.len()).map(|field| Column { cell: (0, field as u32), skip: has_header.into(), field: Some(field) });
    let SheetMapping { has_header, columns } =
        listed.unwrap_or_else(|| SheetMapping { has_header, columns: in_order.collect() });
    let column = |Column { cell, skip, field }: &Column| {
        let field = &fields[(*field)?];
        let (zone, shows_time) = if let Spelling::Date(pattern) = &field.spelling {
            (pattern.zone(), pattern.has_time())
        } else {
            (Zone::Utc, false)
        };
        Some((
            &field.name,
            SheetColumn { label: field.label.clone(), cell: (cell.0, cell.1 as u16), skip: *skip, zone, shows_time },
        ))
    };
    let (names, columns): (Vec<_>, _) = columns.iter().filter_map(column).unzip();
    let plan = destination.plan(names.into_iter().map(ident))?;
    let keeps_others = keeps_others && keeps_sheets != Some(false) && !is_new;
    let writer = SheetWriter { name: name.unwrap_or_else(|| "Sheet1".to_owned()), has_header, columns, keeps_others };
    node.sink(plan, Target::Xlsx(destination.file, writer));
    Ok(Vec::new())
}

/// Its fields are indexes into `positions`.
fn mapping(
    node: &mut NodePlanner<'_, '_>,
    metadata: &Metadata,
    positions: &[usize],
    reads_headers: bool,
) -> Result<Option<SheetMapping>> {
    metadata.check_flat(positions, &node.span())?;
    let in_file = node
        .attributes
        .text(&["mappingURL"])?
        .map(|url| node.document.code_in(&url, None, Quotes::None))
        .transpose()?;
    let fields = positions.iter().map(|&position| metadata.record.fields[position].clone()).collect();
    let record = Record { name: metadata.record.name.clone(), fields };
    node.attributes
        .text(&["mapping"])?
        .or(in_file)
        .map(|text| SheetMapping::parse(&text, &record, reads_headers))
        .transpose()
}
