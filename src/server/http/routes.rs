//! Every route, with the least role that may call it. Below an admin, a user reaches only their own definitions.

use super::api::{
    connections, definitions, diagrams, drafts, history, lineage, notifications, replacement, runs, schedules, schema,
    scripts, service, sessions, sql, users, vault,
};
use super::route::Route;
use crate::access::Role;
use crate::project::definitions::Kind;

const ANYONE: Option<Role> = None;
const READER: Option<Role> = Some(Role::Reader);
const ANALYST: Option<Role> = Some(Role::Analyst);
const ADMIN: Option<Role> = Some(Role::Admin);

pub(super) fn all() -> Vec<Route> {
    let kinds = [(Kind::Transform, ANALYST), (Kind::Model, ANALYST), (Kind::Pipeline, ANALYST), (Kind::Graph, ADMIN)];
    let of_kinds = kinds.into_iter().flat_map(|(kind, role)| of_kind(kind, role));
    let others = [of_runs(), of_lineage(), of_schema(), of_editors(), of_administration()];
    of_service().into_iter().chain(of_kinds).chain(others.into_iter().flatten()).collect()
}

fn of_service() -> Vec<Route> {
    vec![
        Route::new("GET /health", ANYONE, "Tell that the server answers", service::health).unmetered(),
        Route::new("GET /openapi.json", ANYONE, "This document", service::document).unmetered(),
        Route::new("GET /metrics", ADMIN, "Counts for Prometheus", service::metrics).sending("text/plain").unmetered(),
        Route::new("POST /session", ANYONE, "Log in with a password", sessions::log_in).unmetered(),
        Route::new("GET /session", READER, "Tell who is calling", sessions::current).unmetered(),
        Route::new("DELETE /session", READER, "Log out", sessions::log_out).unmetered(),
        Route::new("POST /sql", READER, "Run one SQL statement", sql::execute),
        Route::new("GET /schedules/preview", ANALYST, "The next ticks of a cron line", schedules::preview),
    ]
}

fn of_kind(kind: Kind, role: Option<Role>) -> Vec<Route> {
    let noun = kind.as_str();
    let line = |method: &str, rest: &str| format!("{method} /{noun}s{rest}");
    let routes = [
        Route::new(&line("GET", ""), role, &format!("List {noun}s"), definitions::list),
        Route::new(&line("POST", ""), role, &format!("Check and write a new {noun}"), definitions::create)
            .answering(&[201]),
        Route::new(&line("GET", "/{id}"), role, &format!("Read a {noun}, by its number or name"), definitions::read),
        Route::new(&line("PUT", "/{id}"), role, &format!("Check and replace a {noun}"), definitions::update),
        Route::new(
            &line("DELETE", "/{id}"),
            role,
            &format!("Delete a {noun}, and keep its history"),
            definitions::delete,
        ),
        Route::new(&line("POST", "/{id}/run"), role, &format!("Run a {noun}"), runs::run)
            .answering(&[200, 202])
            .unmetered(),
        Route::new(
            &format!("POST /drafts/{noun}s/check"),
            role,
            &format!("Check a {noun}, and save nothing"),
            drafts::check,
        ),
    ];
    routes.map(|route| route.of(kind)).into()
}

fn of_runs() -> Vec<Route> {
    vec![
        Route::new("GET /transforms/runs", ADMIN, "The runs of all transforms", history::of_all_transforms),
        Route::new("GET /transforms/{id}/runs", ANALYST, "The runs of a transform", history::as_step)
            .of(Kind::Transform),
        Route::new("GET /models/{id}/runs", ANALYST, "The runs of a model", history::as_step).of(Kind::Model),
        Route::new("GET /pipelines/{id}/runs", ANALYST, "The runs of a pipeline", history::of_pipeline),
        Route::new("GET /pipelines/{id}/run-history", ANALYST, "The runs of a pipeline", history::of_pipeline),
        Route::new("GET /pipelines/{id}/run-history/{run_id}", ANALYST, "A run of a pipeline", runs::read_of_pipeline),
        Route::new("POST /pipelines/{id}/run-history/{run_id}/retry", ANALYST, "Repeat or resume a run", runs::retry)
            .answering(&[200, 202])
            .unmetered(),
        Route::new("GET /runs", ADMIN, "All runs", history::of_project),
        Route::new("GET /runs/{run_id}", ANALYST, "A run, with its steps", runs::read).unmetered(),
        Route::new("POST /runs/{run_id}/cancel", ANALYST, "Ask a run to stop", runs::cancel)
            .answering(&[202])
            .unmetered(),
        Route::new("GET /runs/{run_id}/events", ANALYST, "Follow a run: `step` events, then `end`", runs::events)
            .sending("text/event-stream")
            .unmetered(),
    ]
}

fn of_lineage() -> Vec<Route> {
    vec![
        Route::new("GET /content-graph/export", ANALYST, "The lineage that the caller sees", lineage::export)
            .sending("application/zip"),
        Route::new("GET /content-graph/diagnostics", ADMIN, "What is broken, failing or unused", lineage::diagnostics)
            .answering(&[200, 202]),
        Route::new("POST /content-graph/rebuild", ADMIN, "Work the diagnostics out anew", lineage::rebuild)
            .answering(&[202]),
        Route::new(
            "POST /content-graph/replace",
            ADMIN,
            "Preview or apply the replacement of a source",
            replacement::replace,
        ),
        Route::new("GET /open-lineage/bulk", ADMIN, "An OpenLineage JobEvent for each job", lineage::bulk),
    ]
}

fn of_schema() -> Vec<Route> {
    vec![
        Route::new("GET /schema", READER, "Tables, their columns and their relationships", schema::read),
        Route::new("POST /relationships", ANALYST, "Declare relationships in lineal.yaml", schema::declare)
            .answering(&[204]),
        Route::new("DELETE /relationships/{from}", ANALYST, "Remove a declared relationship", schema::remove),
        Route::new("POST /relationship-suggestions", ANALYST, "Measure likely relationships", schema::suggest),
    ]
}

fn of_editors() -> Vec<Route> {
    vec![
        Route::new(
            "POST /drafts/transforms/preview",
            ANALYST,
            "The first rows of an unsaved transform",
            drafts::preview,
        )
        .of(Kind::Transform),
        Route::new("POST /drafts/models/preview", ANALYST, "The first rows of an unsaved model", drafts::preview)
            .of(Kind::Model),
        Route::new("GET /graphs/{id}/diagram", ADMIN, "A graph's nodes, edges and last counts", diagrams::graph),
        Route::new("GET /flows", ADMIN, "The flows, with their steps and last runs", diagrams::flows),
    ]
}

fn of_administration() -> Vec<Route> {
    vec![
        Route::new("GET /models/{id}/script", ANALYST, "Read a model's script", scripts::read_script),
        Route::new("PUT /models/{id}/script", ADMIN, "Write a model's script", scripts::write_script),
        Route::new("DELETE /models/{id}/script", ADMIN, "Delete a model's script", scripts::delete_script),
        Route::new("GET /notification/{id}", ADMIN, "Who is told of a failed pipeline", notifications::read),
        Route::new("PUT /notification/{id}", ADMIN, "Change that, or turn it off", notifications::update),
        Route::new("GET /connections", ADMIN, "List the connections, without their secrets", connections::list),
        Route::new("PUT /connections/{name}", ADMIN, "Add or replace a connection", connections::put),
        Route::new("DELETE /connections/{name}", ADMIN, "Delete a connection", connections::delete),
        Route::new("GET /vault", ADMIN, "List the names of the secrets", vault::list),
        Route::new("PUT /vault/{name}", ADMIN, "Set a secret", vault::put).answering(&[204]),
        Route::new("DELETE /vault/{name}", ADMIN, "Delete a secret", vault::delete),
        Route::new("GET /users", ADMIN, "List the users", users::list),
        Route::new("POST /users", ADMIN, "Add a user", users::create).answering(&[201]),
        Route::new("PUT /users/{name}", ADMIN, "Change a user's role, grants or password", users::update),
        Route::new("DELETE /users/{name}", ADMIN, "Remove a user", users::delete),
        Route::new("POST /users/{name}/keys", ADMIN, "Make an API key", users::new_key).answering(&[201]),
        Route::new("DELETE /keys/{id}", ADMIN, "Revoke an API key", users::revoke_key),
    ]
}
