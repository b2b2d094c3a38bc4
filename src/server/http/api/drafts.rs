//! Checks and tries a definition without saving it.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::definitions::Edge;
use super::sql::SqlResult;
use crate::engine::{Draft, Engine, Findings};
use crate::error::{Result, Source};
use crate::project::definitions::Kind;
use crate::project::params::Given;
use crate::project::pipelines::Pipeline;
use crate::server::http::reply::{Problem, Reply};
use crate::server::http::route::{Call, Nothing};

const PREVIEW_ROWS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unsaved {
    /// The number or the name of the definition that it would replace.
    replaces: Option<String>,
    /// By default, the name of that one.
    name: Option<String>,
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Checked {
    warnings: Vec<String>,
    /// Of a pipeline.
    edges: Option<Vec<Edge>>,
}

impl Unsaved {
    fn draft(self, call: &Call) -> Draft {
        Draft { kind: call.kind, replaces: self.replaces, name: self.name, text: self.text, revision: None }
    }
}

fn refusal<T>(findings: &Findings) -> Option<Reply<T>> {
    (!findings.errors.is_empty())
        .then(|| Reply::other(Problem::of_all(StatusCode::BAD_REQUEST, "invalid", &findings.errors)))
}

pub(crate) async fn check(call: Call, _: Nothing, unsaved: Unsaved) -> Result<Reply<Checked>> {
    let draft = unsaved.draft(&call);
    let (_, findings) = call.engine.examine(&draft).await?;
    if let Some(refusal) = refusal(&findings) {
        return Ok(refusal);
    }
    let edges = move |engine: &Engine| {
        let job = || {
            engine.compile_pipeline(
                Pipeline::parse("draft", &Source::new("", draft.text.trim_start_matches('\u{feff}')))?,
                &Given::default(),
            )
        };
        (draft.kind == Kind::Pipeline).then(|| job().map(|job| Edge::all_of(&job))).transpose()
    };
    Ok(Reply::json(Checked { edges: call.engine.aside(edges).await?, warnings: findings.warnings }))
}

pub(crate) async fn preview(call: Call, _: Nothing, unsaved: Unsaved) -> Result<Reply<SqlResult>> {
    let draft = unsaved.draft(&call);
    let (place, findings) = call.engine.examine(&draft).await?;
    if let Some(refusal) = refusal(&findings) {
        return Ok(refusal);
    }
    let answer = call.engine.preview(draft, place, PREVIEW_ROWS + 1, &call.progress).await?;
    SqlResult::of(answer, Some(PREVIEW_ROWS), &call.progress).await.map(Reply::json)
}
