//! The rows that a definition would give, before it is saved. Nothing is written.

use std::sync::Arc;

use super::drafts::with_draft;
use super::editing::Place;
use super::{Answer, Draft, Engine, polled_deeply};
use crate::error::{Error, Result, Source};
use crate::exec::Progress;
use crate::job::{Job, RunMode};
use crate::planner::transforms::Declared;
use crate::project::definitions::Kind;
use crate::project::models::Model;

impl Engine {
    /// Of a transform or a model that has passed [`Self::examine`].
    pub(crate) async fn preview(&self, draft: Draft, place: Place, progress: &Progress) -> Result<Answer> {
        let source = Source::new(self.0.project.file_name(&place.path), draft.text.trim_start_matches('\u{feff}'));
        if draft.kind == Kind::Model {
            let job = Job::of_model(Arc::new(Model::parse(&place.path, source)?)).mode(RunMode::Preview);
            return self.answer_of_model(&job, progress).await;
        }
        let plan = move |engine: &Self| {
            let (snapshot, earlier) = (engine.0.snapshot(), place.earlier.as_ref().map(|own| own.card.path.as_path()));
            let names = engine.0.names(&snapshot);
            let transforms = with_draft(&place.path, &source, earlier, &names)?;
            let node = transforms.nodes.iter().find(|node| node.path == place.path);
            let transform = node.ok_or_else(|| Error::internal("the draft is no transform"))?.transform.clone()?;
            let hint = "a preview reads the tables as they are, so run the transforms that make them first";
            let declared = Declared::of(&transform, &names).map_err(|error| error.with_hint(hint))?;
            Ok((declared.plan, snapshot))
        };
        let (plan, snapshot) = self.aside(plan).await?;
        polled_deeply(self.rows(&plan, snapshot, progress)).await.map(Answer::Rows)
    }
}
