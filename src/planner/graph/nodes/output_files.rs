//! What all writers have in common: which rows and fields go into which files.

use std::ops::Range;

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};

use super::NodePlanner;
use crate::connect::files::FilePattern;
use crate::connect::flat::Mask;
use crate::error::{At, Excerpt, Result, shown_path};
use crate::job::{self, Direction, OutputFile, Parts, RUN, Tag};
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;

pub(super) struct Destination {
    pub file: OutputFile,
    /// In the metadata, of the fields that are not excluded.
    pub positions: Vec<usize>,
    rows: LogicalPlan,
    /// [`Parts::COLUMNS`], if the rows are partitioned.
    partition: Vec<Expr>,
}

impl Destination {
    pub fn read(node: &mut NodePlanner<'_, '_>, append: bool) -> Result<Self> {
        let ((mut rows, record), attributes) = (node.input(), &mut *node.attributes);
        let url = attributes.required(&["fileURL", "file"])?;
        attributes.only(&["partition"], &[])?;
        attributes.only(&["bytesPerFile"], &["0"])?;
        attributes.ignore(&["sortedInput"]);
        let make_folders = attributes.flag(&["makeDirs"])?.unwrap_or(false);
        let even_if_empty = attributes.flag(&["createEmptyFiles"])?.unwrap_or(true);
        let excluded = keys::optional(attributes, "excludeFields", record)?;
        let is_written = |&field: &usize| excluded.iter().all(|key| key.name != record.fields[field].name);
        let positions: Vec<usize> = (0..record.fields.len()).filter(is_written).collect();
        if positions.is_empty() {
            return Err(excluded[0].span.error("`excludeFields` leaves no field to write"));
        }
        let (skip, count) = (
            attributes.count(&["recordSkip"])?.unwrap_or(0),
            attributes.count(&["recordCount"])?.filter(|&count| count > 0),
        );
        if skip > 0 || count.is_some() {
            rows = LogicalPlanBuilder::new(rows).limit(skip as usize, count.map(|count| count as usize))?.build()?;
        }
        let key: Vec<Key> = keys::optional(attributes, "partitionKey", record)?.iter().map(Key::exact).collect();
        let tag = attributes
            .choice(&["partitionFileTag"], &[("numberFileTag", Tag::Number), ("keyNameFileTag", Tag::KeyText)])?;
        let (tag, most) = (
            (!key.is_empty()).then(|| tag.unwrap_or(Tag::Number)),
            attributes.count(&["recordsPerFile"])?.filter(|&most| most > 0),
        );

        let mut file = OutputFile { even_if_empty, ..file_at(node, &url, append, make_folders)? };
        if tag.is_some() || most.is_some() {
            if append && (most.is_some() || tag == Some(Tag::Number)) {
                return Err(url.error(
                    "numbered files cannot be appended to, since a number may stand for other rows in each run",
                ));
            }
            let marks = |mark, attribute| {
                let lacking = || {
                    url.error(format!(
                        "with `{attribute}`, the name of the file needs a `{mark}` where the files differ"
                    ))
                };
                last_run(file.place.written(), mark).ok_or_else(lacking)
            };
            let partition = tag.map(|tag| marks('#', "partitionKey").map(|marks| (marks, tag))).transpose()?;
            let split = most.map(|most| marks('$', "recordsPerFile").map(|marks| (marks, most))).transpose()?;
            file = file.in_parts(Parts { partition, split });
        }
        check_alone(node, &file, &url)?;
        if key.is_empty() {
            return Ok(Self { file, positions, rows, partition: Vec::new() });
        }
        let [number, row, text] = Parts::COLUMNS;
        let rows = node.runs(
            0,
            plans::sort_by(plans::numbered(rows, row, &node.span())?, &key),
            &key,
            Direction::Unchecked,
            true,
            0,
        )?;
        let fields = key.iter().map(|key| record.position(&key.name, &key.span)).collect::<Result<Vec<_>>>()?;
        let spelled = Mask::of_fields(node.inputs[0].metadata.spellings(&fields)).filled_in();
        Ok(Self { file, positions, rows, partition: vec![ident(RUN).alias(number), ident(row), spelled.alias(text)] })
    }

    /// The rows as the writer takes them.
    pub fn plan(&self, values: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
        job::project(self.rows.clone(), values.into_iter().chain(self.partition.iter().cloned()))
    }

    pub fn plan_of_fields(&self, node: &NodePlanner<'_, '_>) -> Result<LogicalPlan> {
        self.plan(self.positions.iter().map(|&position| ident(&node.input().1.fields[position].name)))
    }
}

fn last_run(name: &str, mark: char) -> Option<Range<usize>> {
    let end = name.rfind(mark)? + 1;
    Some(name[..end].trim_end_matches(mark).len()..end)
}

pub(super) fn file_at(
    node: &NodePlanner<'_, '_>,
    url: &Excerpt,
    append: bool,
    make_folders: bool,
) -> Result<OutputFile> {
    let place = FilePattern::of_url(url, node.project, node.connections);
    place.and_then(|place| OutputFile::at(&place, append, make_folders)).at(&url.span())
}

pub(super) fn check_alone(node: &NodePlanner<'_, '_>, file: &OutputFile, url: &Excerpt) -> Result<()> {
    let is_same =
        |other: &OutputFile| other.path == file.path || other.place.holder().path() == file.place.holder().path();
    let Some(other) = node.step.sinks.iter().find(|sink| sink.target.file().is_some_and(is_same)) else {
        return Ok(());
    };
    let name = if file.place.is_on_disk() { url.to_string() } else { shown_path(&file.place.holder().path()) };
    let error = url.error(format!("`{}` and `{}` both write {name} in one phase", other.name, node.id));
    Err(error.with_hint("gather their rows into one writer, or put one of them in a later phase"))
}
