//! The rows that a definition would give, before it is saved. Its target is not written.

use super::drafts::with_draft;
use super::editing::Place;
use super::{Answer, Draft, Engine, polled_deeply};
use crate::error::{Error, Result, Source};
use crate::exec::{self, Progress};
use crate::planner::transforms::Declared;
use crate::project::definitions::Kind;
use crate::project::models::Model;

impl Engine {
    /// Of a transform or a model that has passed [`Self::examine`]. It may give more than `rows`.
    pub(crate) async fn preview(&self, draft: Draft, place: Place, rows: usize, progress: &Progress) -> Result<Answer> {
        let source = Source::new(self.0.project.file_name(&place.path), draft.text.trim_start_matches('\u{feff}'));
        if draft.kind == Kind::Model {
            let mut model = Model::parse(&place.path, source)?;
            model.sample_rows = rows;
            let report = polled_deeply(exec::preview_model(model, &self.0, progress)).await;
            progress.warn(report.warnings);
            return report.error.map_or(Ok(report.sample.map_or(Answer::Done, |rows| Answer::Rows(rows.into()))), Err);
        }
        let plan = move |engine: &Self| {
            let (snapshot, earlier) = (engine.0.snapshot(), place.earlier.as_ref().map(|own| own.card.path.as_path()));
            let names = engine.0.names(&snapshot);
            let transforms = with_draft(&place.path, &source, earlier, &names)?;
            let node = transforms.nodes.iter().find(|node| node.path == place.path);
            let node = node.ok_or_else(|| Error::internal("the draft is no transform"))?;
            let transform = node.transform.clone()?;
            let fields = node.template.iter().flat_map(|template| template.values.context.keys());
            let unknown =
                fields.map(|field| format!("`ctx.{field}` is null here, since only a pipeline gives it a value"));
            let hint = "a preview reads the tables as they are, so run the transforms that make them first";
            let declared = Declared::of(&transform, &names).map_err(|error| error.with_hint(hint))?;
            Ok((declared.plan, snapshot, Vec::from_iter(unknown)))
        };
        let (plan, snapshot, warnings) = self.aside(plan).await?;
        progress.warn(warnings);
        polled_deeply(self.rows(&plan, snapshot, progress)).await.map(Answer::Rows)
    }
}
