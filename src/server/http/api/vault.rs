//! The names of secrets. A value can be written, and never read.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::project::definitions::Kind;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};
use crate::storage::Vault;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scope {
    /// The number or the name of a model, for its own secrets. By default, the project's.
    model: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Secret {
    value: String,
}

impl Scope {
    fn vault(&self, engine: &Engine) -> Result<Vault> {
        let Some(model) = &self.model else { return Ok(engine.vault()) };
        Ok(engine.vault().of_model(&engine.definition(Kind::Model, model)?.card.name))
    }
}

pub(crate) async fn list(call: Call, scope: Scope, _: Nothing) -> Result<Reply<Vec<String>>> {
    call.engine.aside(move |engine| scope.vault(engine)?.list()).await.map(Reply::json)
}

pub(crate) async fn put(call: Call, scope: Scope, secret: Secret) -> Result<Reply<()>> {
    let name = call.part("name");
    call.engine.aside(move |engine| scope.vault(engine)?.set(&name, &secret.value)).await.map(|()| Reply::done())
}

pub(crate) async fn delete(call: Call, scope: Scope, _: Nothing) -> Result<Reply<()>> {
    let name = call.part("name");
    let delete = move |engine: &Engine| match scope.vault(engine)?.delete(&name)? {
        true => Ok(Reply::done()),
        false => Err(Error::not_found(format!("there is no secret `{name}`"))),
    };
    call.engine.aside(delete).await
}
