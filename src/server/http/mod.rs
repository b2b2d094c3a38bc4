//! The HTTP API. `routes` is the one table from which both the router and the OpenAPI document are made, `route` takes
//! a request to its handler, and the handlers are in `api`. `page` serves the web page.

mod api;
mod listener;
mod metrics;
mod openapi;
mod page;
mod reply;
mod route;
mod routes;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
pub(super) use listener::Listener;

use self::reply::Problem;
use super::ServerOptions;
use super::admission::Admission;
use super::gate::Gate;
use crate::engine::Engine;

/// Every route answers under both. The second is where clients of Glarus BI call.
const PREFIXES: [&str; 2] = ["/api", "/api/glarus"];

/// What the requests to one server share.
pub(crate) struct Api {
    /// The owner's. A handler works with its caller's.
    engine: Engine,
    gate: Arc<Gate>,
    admission: Arc<Admission>,
    max_body_bytes: usize,
    /// The presets of the flows that the server runs.
    flow_defaults: Option<std::path::PathBuf>,
    metrics: metrics::Requests,
    diagnostics: api::lineage::Diagnostics,
    document: serde_json::Value,
}

pub(super) fn router(engine: &Engine, gate: Arc<Gate>, admission: Arc<Admission>, options: &ServerOptions) -> Router {
    let routes = routes::all();
    let api = Arc::new(Api {
        engine: engine.clone(),
        gate,
        admission,
        max_body_bytes: options.max_message_bytes,
        flow_defaults: options.flows.as_ref().and_then(|flows| flows.defaults.clone()),
        metrics: Default::default(),
        diagnostics: Default::default(),
        document: openapi::document(&routes),
    });
    let mut router = page::router();
    for route in routes.into_iter().map(Arc::new) {
        for prefix in PREFIXES {
            router = router.route(&format!("{prefix}{}", route.path), Arc::clone(&route).method_router(&api));
        }
    }
    let refusal = |status, code, message: &'static str| {
        move |request| route::refuse(request, Problem::new(status, code, message))
    };
    router
        .fallback(refusal(StatusCode::NOT_FOUND, "not_found", "there is no such route; /api/openapi.json lists them"))
        .method_not_allowed_fallback(refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            "this route takes other methods",
        ))
}
