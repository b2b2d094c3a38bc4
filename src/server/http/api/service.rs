//! The server itself.

use axum::http::header::CONTENT_TYPE;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::server::http::metrics::exposition;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Health {
    status: &'static str,
    version: &'static str,
}

pub(crate) async fn health(_: Call, _: Nothing, _: Nothing) -> Result<Reply<Health>> {
    Ok(Reply::json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}

pub(crate) async fn document(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Value>> {
    Ok(Reply::json(call.api.document.clone()))
}

pub(crate) async fn metrics(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let text = call.engine.aside(move |_| exposition(&call.api)).await?;
    Ok(Reply::other(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)))
}
