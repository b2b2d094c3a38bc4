//! The nodes that write files, or nothing.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::output_files::{Destination, check_alone, file_at};
use super::{InPort, NodePlanner};
use crate::connect::flat::{FlatWriter, Mask, StructureWriter, WriteOptions};
use crate::error::Result;
use crate::job::{self, OutputFile, Target};
use crate::planner::graph::document::{TextOptions, unescape};
use crate::planner::graph::plans;
use crate::script::{Record, RecordField, Type};

pub(super) fn flat_file(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let append = node.attributes.flag(&["append"])?.unwrap_or(false);
    let (destination, InPort { metadata, span, .. }) = (Destination::read(node, append)?, &node.inputs[0]);
    metadata.check_flat(&destination.positions, span)?;
    let attributes = &mut *node.attributes;
    let layout = metadata.layout(
        &destination.positions,
        &TextOptions::read(attributes)?,
        attributes.charset()?,
        node.is_onebridge,
    );
    let options = WriteOptions {
        header: attributes.flag(&["outputFieldNames", "header"])?.unwrap_or(false),
        open_ended: attributes.flag(&["skipLastRecordDelimiter"])?.unwrap_or(false),
        ..WriteOptions::default()
    };
    attributes.ignore(&["OneRecordPerLine", "dataPolicy"]);
    node.sink(
        destination.plan_of_fields(node)?,
        Target::Flat(destination.file, FlatWriter { layout: Arc::new(layout), options }),
    );
    Ok(Vec::new())
}

pub(super) fn parquet(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    columnar(node, Target::Parquet)
}

pub(super) fn arrow(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    columnar(node, Target::Arrow)
}

fn columnar(node: &mut NodePlanner<'_, '_>, target: fn(OutputFile) -> Target) -> Result<Vec<LogicalPlan>> {
    node.attributes.only(&["append"], &["false"])?;
    let destination = Destination::read(node, false)?;
    node.sink(destination.plan_of_fields(node)?, target(destination.file));
    Ok(Vec::new())
}

/// The rows of ports 1 and 2, if they are connected, fill in the header and the footer.
pub(super) fn structure(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    if node.inputs[0].port != 0 {
        return Err(node.span().error(format!("input port 0 of {} is not connected", node.attributes.owner)));
    }
    let append = node.attributes.flag(&["append"])?.unwrap_or(false);
    let destination = Destination::read(node, append)?;
    let attributes = &mut *node.attributes;
    let mut texts =
        [Some(attributes.required(&["mask"])?), attributes.text(&["header"])?, attributes.text(&["footer"])?]
            .map(|text| text.map(|text| unescape(&text)).unwrap_or_default());
    let (charset, mut parts) = (attributes.charset()?, Vec::new());
    for input in &node.inputs {
        let (fields, mask) = (input.metadata.all_positions(), std::mem::take(&mut texts[input.port]));
        input.metadata.check_flat(&fields, &input.span)?;
        let text = [Mask::parse(&mask, &input.metadata.spellings(&fields)).filled_in().alias("text")];
        match input.port {
            0 => parts.push(destination.plan(text)?),
            _ if destination.file.parts.is_some() => {
                return Err(input
                    .span
                    .error("the rows of a header or a footer cannot go into partitioned or split files"));
            }
            1 => parts.insert(0, job::project(input.plan.clone(), text)?),
            _ => parts.push(job::project(input.plan.clone(), text)?),
        }
    }
    let record = Record { name: node.id.clone(), fields: vec![RecordField::new("text", Type::String)] };
    let plan = if parts.len() == 1 { parts.remove(0) } else { plans::concatenate(parts, &record)? };
    let [_, header, footer] = texts;
    node.sink(plan, Target::Structure(destination.file, StructureWriter { header, footer, charset }));
    Ok(Vec::new())
}

/// Stands for a node that is off.
pub(super) fn discard(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    node.attributes.ignore_all();
    node.inputs.clone().into_iter().for_each(|input| node.sink(input.plan, Target::Discard));
    Ok(Vec::new())
}

pub(super) fn trash(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let prints = node.attributes.flag(&["debugPrint"])?.unwrap_or(false);
    let append = node.attributes.flag(&["debugAppend"])?.unwrap_or(false);
    let url = node.attributes.text(&["debugFilename"])?.filter(|_| prints);
    let charset = node.attributes.charset()?;
    let make_folders = node.attributes.flag(&["makeDirs"])?.unwrap_or(false);
    node.attributes.ignore(&["printTrashID", "mode"]);
    if let Some(url) = url.as_ref().filter(|_| node.inputs.len() > 1) {
        return Err(url.error("a `debugFilename` takes the rows of one input; give each input a TRASH of its own"));
    }
    for input in node.inputs.clone() {
        if !prints {
            node.sink(input.plan, Target::Discard);
            continue;
        }
        let file = |url| {
            file_at(node, url, append, make_folders).and_then(|file| check_alone(node, &file, url).map(|()| file))
        };
        let (file, all) = (url.as_ref().map(file).transpose()?, input.metadata.all_positions());
        input.metadata.check_flat(&all, &input.span)?;
        let layout = input.metadata.layout(&all, &TextOptions::default(), charset, true);
        node.sink(input.plan, Target::Print(file, Arc::new(layout)));
    }
    Ok(Vec::new())
}
