//! A model's Python script.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::write_file;
use crate::error::{Error, Result, Source};
use crate::project::definitions::Kind;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Script {
    /// Python.
    text: String,
}

async fn script_path(call: &Call, must_exist: bool) -> Result<PathBuf> {
    let reference = call.part("id");
    let model = call.engine.aside(move |engine| engine.definition(Kind::Model, &reference)).await?;
    let path = Some(model.card.path.with_file_name("script.py")).filter(|path| !must_exist || path.exists());
    path.ok_or_else(|| Error::not_found(format!("the model `{}` has no script", model.card.name)))
}

pub(crate) async fn read_script(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Script>> {
    let source = Source::read(&script_path(&call, true).await?, |_| encoding_rs::UTF_8)?;
    Ok(Reply::json(Script { text: source.text.clone() }))
}

pub(crate) async fn write_script(call: Call, _: Nothing, script: Script) -> Result<Reply<Script>> {
    write_file(&script_path(&call, false).await?, &script.text).await.map(|()| Reply::json(script))
}

pub(crate) async fn delete_script(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let path = script_path(&call, true).await?;
    std::fs::remove_file(&path).map(|()| Reply::done()).map_err(|cause| Error::io("remove", &path, cause))
}
