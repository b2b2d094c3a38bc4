use std::sync::Arc;

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident};

use super::NodePlanner;
use crate::connect::files::FilePattern;
use crate::connect::flat::{FlatWriter, WriteOptions};
use crate::error::{At, Excerpt, Result};
use crate::job::{self, OutputFile, Target};
use crate::planner::graph::document::{TextOptions, local_path};
use crate::planner::graph::keys;
use crate::text::Charset;

pub(super) fn flat_file(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let append = node.attributes.flag(&["append"])?.unwrap_or(false);
    let (file, plan, positions) = rows_to_write(node, append)?;
    let attributes = &mut *node.attributes;
    let charset = attributes.parsed(&["charset", "encoding"], Charset::parse)?.unwrap_or(Charset::UTF_8);
    let layout =
        node.inputs[0].metadata.layout(&positions, &TextOptions::read(attributes)?, charset, node.is_onebridge);
    let options = WriteOptions {
        header: attributes.flag(&["outputFieldNames", "header"])?.unwrap_or(false),
        open_ended: attributes.flag(&["skipLastRecordDelimiter"])?.unwrap_or(false),
        ..WriteOptions::default()
    };
    attributes.ignore(&["OneRecordPerLine", "dataPolicy"]);
    node.sink(plan, Target::Flat(file, FlatWriter { layout: Arc::new(layout), options }));
    Ok(Vec::new())
}

pub(super) fn parquet(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    node.attributes.only(&["append"], &["false"])?;
    let (file, plan, _) = rows_to_write(node, false)?;
    node.sink(plan, Target::Parquet(file));
    Ok(Vec::new())
}

pub(super) fn trash(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let prints = node.attributes.flag(&["debugPrint"])?.unwrap_or(false);
    let append = node.attributes.flag(&["debugAppend"])?.unwrap_or(false);
    let url = node.attributes.text(&["debugFilename"])?.filter(|_| prints);
    let charset = node.attributes.parsed(&["charset"], Charset::parse)?.unwrap_or(Charset::UTF_8);
    let make_folders = node.attributes.flag(&["makeDirs"])?.unwrap_or(false);
    node.attributes.ignore(&["printTrashID", "mode"]);
    if let Some(url) = url.as_ref().filter(|_| node.inputs.len() > 1) {
        return Err(url.error("a `debugFilename` takes the rows of one input; give each input a TRASH of its own"));
    }
    for input in node.inputs.clone() {
        let file = url.as_ref().map(|url| output_file(node, url, append, make_folders)).transpose()?;
        let all: Vec<usize> = (0..input.metadata.record.fields.len()).collect();
        let layout = input.metadata.layout(&all, &TextOptions::default(), charset, true);
        match prints {
            true => node.sink(input.plan, Target::Print(file, Arc::new(layout))),
            false => node.sink(input.plan, Target::Discard),
        }
    }
    Ok(Vec::new())
}

/// The file, its rows, and the positions of their fields in the metadata.
fn rows_to_write(node: &mut NodePlanner<'_, '_>, append: bool) -> Result<(OutputFile, LogicalPlan, Vec<usize>)> {
    let (plan, record) = node.input();
    let attributes = &mut *node.attributes;
    let url = attributes.required(&["fileURL", "file"])?;
    attributes.only(&["partitionKey", "partition"], &[])?;
    attributes.only(&["recordsPerFile", "bytesPerFile"], &["0"])?;
    attributes.ignore(&["partitionFileTag", "sortedInput"]);
    let (make_folders, even_if_empty) =
        (attributes.flag(&["makeDirs"])?.unwrap_or(false), attributes.flag(&["createEmptyFiles"])?.unwrap_or(true));
    let excluded =
        attributes.text(&["excludeFields"])?.map(|names| keys::list(&names, record)).transpose()?.unwrap_or_default();
    let positions: Vec<usize> = (0..record.fields.len())
        .filter(|&field| excluded.iter().all(|key| key.name != record.fields[field].name))
        .collect();
    if positions.is_empty() {
        return Err(excluded[0].span.error("`excludeFields` leaves no field to write"));
    }
    let mut plan =
        LogicalPlanBuilder::new(job::project(plan, positions.iter().map(|&field| ident(&record.fields[field].name)))?);
    let (skip, count) = (
        attributes.count(&["recordSkip"])?.unwrap_or(0),
        attributes.count(&["recordCount"])?.filter(|&count| count > 0),
    );
    if skip > 0 || count.is_some() {
        plan = plan.limit(skip as usize, count.map(|count| count as usize))?;
    }
    Ok((OutputFile { even_if_empty, ..output_file(node, &url, append, make_folders)? }, plan.build()?, positions))
}

fn output_file(node: &NodePlanner<'_, '_>, url: &Excerpt, append: bool, make_folders: bool) -> Result<OutputFile> {
    let place = FilePattern::of(local_path(url)?, node.project, node.connections).at(&url.span())?;
    let path = place.path();
    if let Some(other) = node.step.sinks.iter().find(|sink| sink.target.file().is_some_and(|file| file.path == path)) {
        let error = url.error(format!("`{}` and `{}` both write {url} in one phase", other.name, node.id));
        return Err(error.with_hint("gather their rows into one writer, or put one of them in a later phase"));
    }
    OutputFile::at(&place, append, make_folders).at(&url.span())
}
