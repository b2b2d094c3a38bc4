//! Logging in and out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::server::http::reply::{Problem, Reply};
use crate::server::http::route::{Call, Nothing};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    #[serde(alias = "name")]
    username: String,
    password: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Session {
    /// The token, for `X-Metabase-Session` or `Authorization: Bearer`. It lasts a day.
    id: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Identity {
    name: String,
    role: String,
    grants: Vec<String>,
}

pub(crate) async fn log_in(call: Call, _: Nothing, login: Login) -> Result<Reply<Session>> {
    let token = call.api.gate.log_in_as(&login.username, &login.password, call.peer.map(|peer| peer.ip())).await;
    Ok(token.map_or_else(|refusal| Reply::other(Problem::from(refusal)), |id| Reply::json(Session { id })))
}

pub(crate) async fn current(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Identity>> {
    let caller = call.engine.0.caller.as_ref().ok_or_else(|| Error::internal("a call has no caller"))?;
    let grants = caller.grants.iter().map(ToString::to_string).collect();
    Ok(Reply::json(Identity { name: caller.name.clone(), role: caller.role.to_string(), grants }))
}

pub(crate) async fn log_out(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let token = call.credential.unwrap_or_default();
    call.engine.aside(move |engine| engine.users().log_out(&token)).await.map(|()| Reply::done())
}
