//! Making, explaining and verifying transforms.

use std::path::PathBuf;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use serde_json::{Map, Value};

use super::sql::texts;
use super::{Answer, Engine, Rows, on_deep_stack, polled_deeply, write_file};
use crate::error::{Error, Result, Source, shown_path};
use crate::exec::{self, Difference, Progress, StepReport};
use crate::job::{Job, Step};
use crate::planner::sql::{IfExists, TransformCommand, TransformQuery};
use crate::planner::transforms::{Blank, Declared, Window, evolved};
use crate::project::definitions::Kind;
use crate::project::params::Given;
use crate::project::transforms::{Transform, name_of};
use crate::project::{Options, quoted_list};

/// How a transform's table differs from a rebuild. A changed row counts as both missing and extra.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verification {
    /// How many rows only the rebuild has.
    pub missing: u64,
    /// How many rows only the table has, such as those deleted from the source.
    pub extra: u64,
    /// Those rows, after a column `difference` that holds `missing` or `extra`.
    pub rows: Rows,
}

impl Engine {
    /// Compares the table of a transform with a rebuild, and changes nothing.
    pub async fn verify(&self, transform: &str, progress: &Progress) -> Result<Verification> {
        let found = on_deep_stack(|| self.one_transform(transform))?;
        let Difference { missing, extra, schema, batches } =
            polled_deeply(exec::verify(&found, &self.0, progress)).await?;
        Ok(Verification { missing, extra, rows: Rows::of_plan(schema, batches) })
    }

    fn one_transform(&self, name: &str) -> Result<Arc<Transform>> {
        match &self.transforms()?.job(&[name])?.steps[..] {
            [Step { transform: Some(found), .. }] => found.clone(),
            _ => Err(Error::invalid(format!("`{name}` must name one transform"))),
        }
    }

    /// Those of [`Verification::rows`].
    pub(super) fn verified_columns(&self, transform: &str) -> Result<SchemaRef> {
        let snapshot = self.0.snapshot();
        let declared = Declared::of(&self.one_transform(transform)?, &self.0.names(&snapshot))?;
        let held =
            snapshot.table(&declared.table.name)?.and_then(|held| evolved(&held, &declared, &Blank::default()).ok());
        let (schema, names) = (held.as_ref().unwrap_or(&declared.table.schema), declared.columns());
        let columns = names.iter().map(|name| schema.field_with_name(name).cloned());
        let label = Field::new(exec::difference_label(&names), DataType::Utf8, true);
        Ok(Arc::new(Schema::new([Ok(label)].into_iter().chain(columns).collect::<Result<Vec<_>, _>>()?)))
    }

    /// An incremental plan shows the filter of the next run.
    pub(super) fn explain_transforms(&self, job: &Job) -> Result<String> {
        let (transforms, snapshot, mut text) = (self.transforms_with(&job.given)?, self.0.snapshot(), String::new());
        let chosen = transforms.select(&job.steps().collect::<Vec<_>>())?;
        for (declared, is_chosen) in
            transforms.declare(&chosen, &self.0.names(&snapshot), |_, declared| declared).0.into_iter().zip(chosen)
        {
            let Some(declared) = declared.transpose()?.filter(|_| is_chosen) else { continue };
            let Transform { name, target, header, .. } = &*declared.transform;
            let saved = snapshot.table(target)?.and_then(|table| table.cursor.clone());
            let saved = saved.filter(|saved| Window::fits(saved, header) && !job.is_full_refresh);
            let plan = Window::after(saved.as_ref(), &declared.transform)?.filter(declared.plan)?;
            text += &format!(
                "{name}\n  {} {target}\n{}",
                header.materialize.as_str(),
                exec::explain_plan(&plan, &self.0.sessions)?
            );
        }
        Ok(text)
    }

    pub(super) async fn transform_statement(&self, command: TransformCommand, progress: &Progress) -> Result<Answer> {
        match command {
            TransformCommand::Create { name, if_exists, settings, query } => {
                let text = Transform::file_text(&settings, &self.query_text(&query)?);
                progress.unless_cancelled(self.create_transform(&name, if_exists, &text, progress)).await?;
            }
            TransformCommand::Drop { name, if_present } => {
                let transforms = on_deep_stack(|| self.transforms())?;
                match transforms.position(&name).map(|index| &transforms.nodes[index].path) {
                    Some(path) => {
                        self.check_owners(Kind::Transform, [name.as_str()])?;
                        let _lock = self.0.catalog.lock_edits().await?;
                        let all = self.all_definitions(Kind::Transform)?;
                        let found = all.iter().find(|known| known.card.name == name_of(path));
                        found.map_or(Ok(()), |definition| self.archive(definition))?;
                    }
                    None if if_present => {}
                    None => return Err(Error::invalid(format!("unknown transform `{name}`"))),
                }
            }
            TransformCommand::Run { selectors, settings } => {
                return self.run_transforms(&selectors, settings, progress).await.map(Answer::Rows);
            }
            TransformCommand::Verify { name } => return Ok(Answer::Rows(self.verify(&name, progress).await?.rows)),
        }
        Ok(Answer::Done)
    }

    fn query_text(&self, query: &TransformQuery) -> Result<String> {
        let name = match query {
            TransformQuery::Text(text) => return Ok(text.to_string()),
            TransformQuery::OfView(name) => name,
        };
        let snapshot = self.0.snapshot();
        let names = self.0.names(&snapshot);
        let view = names.check_table(name).and_then(|()| names.existing(name))?;
        let text =
            view.definition.view.clone().ok_or_else(|| Error::invalid(format!("`{name}` is a table, not a view")))?;
        if view.definition.view_columns.is_empty() {
            return Ok(text);
        }
        Ok(format!("SELECT * FROM (\n{text}\n) AS renamed ({})", quoted_list("", &view.columns())))
    }

    /// The file is written only if the project, with it, would pass `check` for that transform.
    async fn create_transform(&self, name: &str, if_exists: IfExists, text: &str, progress: &Progress) -> Result<()> {
        let (project, kind) = (&self.0.project, Kind::Transform);
        let (fresh, _lock) = (project.path_for(kind, name)?, self.0.catalog.lock_edits().await?);
        let is_named = |path: &PathBuf| name_of(path).to_lowercase() == name.to_lowercase();
        let path = project.transform_files()?.into_iter().find(is_named).unwrap_or(fresh);
        if path.exists() && on_deep_stack(|| self.transforms())?.position(name).is_none() {
            return Err(Error::denied(format!(
                "the name `{name}` is taken by a transform of a schema without a grant"
            )));
        }
        match if_exists {
            IfExists::Keep if path.exists() => return Ok(()),
            IfExists::Fail if path.exists() => {
                return Err(Error::invalid(format!("the transform `{name}` already exists, in {}", shown_path(&path))));
            }
            _ => {}
        }
        self.check_owners(kind, [name])?;
        let findings =
            on_deep_stack(|| self.check_transform_draft(&path, &Source::new(shown_path(&path), text), None))?;
        findings.errors.into_iter().next().map_or(Ok(()), Err)?;
        progress.warn(findings.warnings);
        let name = name_of(&path);
        self.note_saver(kind, &name, path.exists().then_some(&name))?;
        write_file(&path, text).await
    }

    /// A step that fails is the statement's error, so that a script stops there.
    async fn run_transforms(
        &self,
        selectors: &[String],
        settings: Map<String, Value>,
        progress: &Progress,
    ) -> Result<Rows> {
        let (mut options, mut given) = (Options::new("RUN"), Given::typed(settings));
        let transforms = on_deep_stack(|| self.transforms_with(&given))?;
        let job = transforms.job(&selectors.iter().map(String::as_str).collect::<Vec<_>>())?;
        self.check_owners(Kind::Transform, job.steps())?;
        // What is no parameter is an option.
        let params = transforms.params_of(&job, &given)?;
        for (name, value) in given.values.clone().into_iter().filter(|(name, _)| !params.contains(&name.to_lowercase()))
        {
            given.values.remove(&name);
            options.insert(&name, value)?;
        }
        let (is_full_refresh, is_atomic) = (options.flag(&["full_refresh"])?, options.flag(&["atomic"])?);
        options.finish()?;
        let job = Job { given, ..job };
        let job = job.full_refresh(is_full_refresh == Some(true)).atomic(is_atomic == Some(true));
        let steps = self.run(&job, progress).await?.steps;
        progress.warn(job.warnings.iter().chain(steps.iter().flat_map(|step| &step.warnings)).cloned());
        steps.iter().find_map(|step| step.error.clone()).map_or(Ok(()), Err)?;
        step_rows(&steps).map(Rows::of)
    }
}

pub(super) fn step_rows(steps: &[StepReport]) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter([
        ("name", texts(steps.iter().map(|step| &step.name))),
        ("status", texts(steps.iter().map(|step| step.status.as_str()))),
        ("rows", Arc::new(UInt64Array::from_iter_values(steps.iter().map(|step| step.rows.written))) as ArrayRef),
    ])?)
}
