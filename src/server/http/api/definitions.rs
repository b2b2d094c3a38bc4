//! Listing, reading, writing and deleting definitions.

use axum::http::StatusCode;
use chrono::Utc;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::history::RunSummary;
use super::schedules::ticks;
use super::{Direction, Page, instant, page_size};
use crate::engine::{self, Draft, Engine, Saved};
use crate::error::{Error, Result, Source};
use crate::job::Job;
use crate::project::definitions::{Card, Kind};
use crate::project::models::Model;
use crate::project::params::Given;
use crate::project::transforms::target_of;
use crate::server::http::reply::{Problem, Reply};
use crate::server::http::route::{Call, Nothing};
use crate::storage::{self, Entry};

const PAGE_SIZE: u64 = 25;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Summary {
    id: i64,
    name: String,
    kind: String,
    description: Option<String>,
    /// The user whose it is.
    owner: Option<String>,
    /// From the project's folder. A deleted one has none.
    path: Option<String>,
    revision: i64,
    created_at: String,
    updated_at: String,
    archived: bool,
    running: bool,
    /// The cron line in force.
    schedule: Option<String>,
    timezone: Option<String>,
    schedule_error: Option<String>,
    /// What a transform or a model writes.
    table: Option<String>,
    /// Only in a list. A graph's is in its diagram.
    last_run: Option<RunSummary>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Definition {
    #[serde(flatten)]
    summary: Summary,
    /// The file.
    text: String,
    /// Its settings, if they can be read. A transform's query is under `query`.
    definition: Option<Map<String, Value>>,
    next_ticks: Vec<String>,
    /// Of a pipeline that compiles.
    edges: Option<Vec<Edge>>,
    /// What the check of a save has noticed, or why a pipeline has no edges.
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Edge {
    from: String,
    to: String,
    /// The codes that pass. None lets all pass.
    branch: Vec<i64>,
    /// `manual`, or `found` from what the steps read and write.
    origin: &'static str,
}

impl Summary {
    fn of(definition: &engine::Definition, engine: &Engine) -> Self {
        let engine::Definition { card, entry, owner } = definition;
        let schedule = card.schedule.as_ref().ok().and_then(Option::as_ref);
        Self {
            id: definition.id(),
            description: card.description.clone(),
            owner: owner.clone(),
            path: Some(engine.0.project.file_name(&card.path)),
            updated_at: instant(card.modified),
            schedule: schedule.map(|schedule| schedule.text.clone()),
            timezone: schedule.and_then(|schedule| Some(schedule.zone?.to_string())),
            schedule_error: card.schedule.as_ref().err().map(|error| error.message().to_owned()),
            ..Self::of_entry(entry)
        }
    }

    /// With what takes too long to find for all pages.
    fn completed(self, kind: Kind, key: i64, engine: &Engine) -> Result<Self> {
        let last_run = if self.archived { None } else { RunSummary::last(kind, key, &self.name, engine)? };
        Ok(Self { last_run, ..self.with_table(kind, engine) })
    }

    fn with_table(self, kind: Kind, engine: &Engine) -> Self {
        let table = self.path.as_ref().map(|path| engine.0.project.root.join(path)).and_then(|path| match kind {
            Kind::Transform => Some(target_of(&path)),
            Kind::Model => Model::read(&path).ok().map(|model| model.table()),
            _ => None,
        });
        Self { table: table.map(|table| table.to_string()), ..self }
    }

    fn of_entry(entry: &Entry) -> Self {
        let archive = entry.archive.as_ref();
        Self {
            id: archive.map_or(entry.number, |(_, archive)| archive.id),
            name: entry.name.clone(),
            kind: entry.kind.clone(),
            description: None,
            owner: archive.and_then(|(_, archive)| archive.owner.clone()),
            path: None,
            revision: entry.revision,
            created_at: instant(entry.created_at),
            updated_at: instant(archive.map_or(entry.created_at, |(at, _)| *at)),
            archived: archive.is_some(),
            running: entry.is_running,
            schedule: None,
            timezone: None,
            schedule_error: None,
            table: None,
            last_run: None,
        }
    }
}

impl Definition {
    fn of(definition: &engine::Definition, engine: &Engine, mut warnings: Vec<String>) -> Self {
        let card = &definition.card;
        let source = Card::read(card.kind, &card.path).1;
        let edges = (card.kind == Kind::Pipeline).then(|| {
            engine
                .job_of(card, &Given::default())
                .map(|job| Edge::all_of(&job))
                .map_err(|error| warnings.push(error.to_string()))
                .ok()
        });
        Self {
            summary: Summary::of(definition, engine).with_table(card.kind, engine),
            definition: card.kind.settings(&source),
            text: source.text.clone(),
            next_ticks: card.schedule.iter().flatten().flat_map(|schedule| ticks(schedule, Utc::now(), None)).collect(),
            edges: edges.flatten(),
            warnings,
        }
    }
}

impl Edge {
    pub(super) fn all_of(job: &Job) -> Vec<Self> {
        let steps = job.pipeline.iter().flat_map(|pipeline| &pipeline.steps).zip(&job.steps);
        let edges =
            steps.flat_map(|(step, named)| step.after.iter().map(move |edge| (edge, named))).map(|(edge, to)| Self {
                from: job.steps[edge.from].name.clone(),
                to: to.name.clone(),
                branch: edge.branches.clone(),
                origin: if edge.is_found { "found" } else { "manual" },
            });
        edges.collect()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    /// A part of the name, in any letter case.
    search: Option<String>,
    running: Option<bool>,
    has_schedule: Option<bool>,
    /// Lists the deleted ones instead.
    archived: Option<bool>,
    /// By default, `created`.
    sort: Option<Order>,
    /// By default, `asc` for names and `desc` for times.
    direction: Option<Direction>,
    page: Option<u64>,
    #[schemars(range(min = 1, max = 1000))]
    page_size: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Name,
    #[serde(alias = "created_at")]
    Created,
    #[serde(alias = "updated_at")]
    Updated,
}

pub(crate) async fn list(call: Call, listing: Listing, _: Nothing) -> Result<Reply<Page<Summary>>> {
    let (kind, is_of_archive) = (call.kind, listing.archived == Some(true));
    let all = move |engine: &Engine| {
        Ok(match is_of_archive {
            true => engine.archived(kind)?.iter().map(|own| (Summary::of_entry(own), own.key)).collect(),
            false => engine.definitions(kind)?.iter().map(|own| (Summary::of(own, engine), own.entry.key)).collect(),
        })
    };
    let (mut found, search): (Vec<(Summary, i64)>, _) =
        (call.engine.aside(all).await?, listing.search.unwrap_or_default().to_lowercase());
    found.retain(|(own, _)| {
        own.name.to_lowercase().contains(search.trim())
            && listing.running.is_none_or(|wanted| wanted == own.running)
            && listing.has_schedule.is_none_or(|wanted| wanted == own.schedule.is_some())
    });
    let order = listing.sort.unwrap_or(Order::Created);
    found.sort_by_cached_key(|(own, _)| match order {
        Order::Name => (own.name.to_lowercase(), own.id),
        Order::Created => (own.created_at.clone(), own.id),
        Order::Updated => (own.updated_at.clone(), own.id),
    });
    if listing.direction.map_or(order != Order::Name, |direction| direction == Direction::Desc) {
        found.reverse();
    }
    let mut page =
        storage::Page::at(listing.page.unwrap_or(1), page_size(listing.page_size, PAGE_SIZE)?, found.len() as u64);
    let shown = found.into_iter().skip(page.offset() as usize).take(page.size as usize);
    let complete = move |engine: &Engine| shown.map(|(own, key)| own.completed(kind, key, engine)).collect();
    page.items = call.engine.aside(complete).await?;
    Ok(Reply::json(Page::of(page, |summary| summary)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reading {
    /// Reads a deleted one instead.
    archived: Option<bool>,
}

pub(crate) async fn read(call: Call, reading: Reading, _: Nothing) -> Result<Reply<Definition>> {
    let (kind, reference) = (call.kind, call.part("id"));
    let read = move |engine: &Engine| {
        if reading.archived != Some(true) {
            return Ok(Definition::of(&engine.definition(kind, &reference)?, engine, Vec::new()));
        }
        let entry = engine.archived_entry(kind, &reference)?;
        let text = entry.archive.iter().map(|(_, archive)| archive.text.as_str()).collect::<String>();
        let (summary, definition) = (Summary::of_entry(&entry), kind.settings(&Source::new("", &text)));
        Ok(Definition { summary, text, definition, next_ticks: Vec::new(), edges: None, warnings: Vec::new() })
    };
    call.engine.aside(read).await.map(Reply::json)
}

/// It has either `text` or `definition`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Writing {
    /// That of its file. A new one needs it; another for an existing one renames it.
    name: Option<String>,
    /// The file, with its comments.
    text: Option<String>,
    /// The settings of the file. A transform's query is under `query`.
    definition: Option<Map<String, Value>>,
    /// The one that was read. A pipeline cannot be replaced without it.
    revision: Option<i64>,
}

pub(crate) async fn create(call: Call, _: Nothing, writing: Writing) -> Result<Reply<Definition>> {
    save(&call, None, writing, StatusCode::CREATED).await
}

pub(crate) async fn update(call: Call, _: Nothing, writing: Writing) -> Result<Reply<Definition>> {
    let (kind, reference) = (call.kind, call.part("id"));
    call.engine.aside(move |engine| engine.definition(kind, &reference)).await?;
    if kind == Kind::Pipeline && writing.revision.is_none() {
        return Err(
            Error::invalid("send the `revision` that was read, so that no other edit is lost").in_field("revision")
        );
    }
    save(&call, Some(call.part("id")), writing, StatusCode::OK).await
}

async fn save(
    call: &Call,
    replaces: Option<String>,
    writing: Writing,
    status: StatusCode,
) -> Result<Reply<Definition>> {
    let (Writing { name, text, definition, revision }, kind) = (writing, call.kind);
    let text = match (text, definition) {
        (Some(text), None) => text,
        (None, Some(settings)) => kind.file_text(settings)?,
        _ => return Err(Error::invalid("send either `text` or `definition`").in_field("definition")),
    };
    Ok(match call.engine.save(Draft { kind, replaces, name, text, revision }).await? {
        Saved::Written(saved, warnings) => {
            Reply::json(call.engine.aside(move |engine| Ok(Definition::of(&saved, engine, warnings))).await?)
                .with_status(status)
        }
        Saved::Refused(errors) => Reply::other(Problem::of_all(StatusCode::BAD_REQUEST, "invalid", &errors)),
        Saved::Stale(revision) => {
            let code = if kind == Kind::Pipeline { "pipeline_revision_conflict" } else { "revision_conflict" };
            let mut problem =
                Problem::new(StatusCode::CONFLICT, code, "it has changed since it was read; read it again");
            problem.revision = Some(revision);
            Reply::other(problem)
        }
    })
}

pub(crate) async fn delete(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    call.engine.delete(call.kind, call.part("id")).await.map(|()| Reply::done())
}
