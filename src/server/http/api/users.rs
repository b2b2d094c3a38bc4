//! Users and their keys.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Role;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};
use crate::storage::Users;

#[derive(Serialize, JsonSchema)]
pub(crate) struct User {
    name: String,
    role: String,
    grants: Vec<String>,
    has_password: bool,
    /// The start of each, which names it.
    keys: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum RoleName {
    Reader,
    Analyst,
    Admin,
}

impl From<RoleName> for Role {
    fn from(name: RoleName) -> Self {
        match name {
            RoleName::Reader => Self::Reader,
            RoleName::Analyst => Self::Analyst,
            RoleName::Admin => Self::Admin,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewUser {
    name: String,
    role: RoleName,
    /// Each is `SCHEMA`, `CONNECTION.SCHEMA`, `CONNECTION.*` or `*`.
    grants: Option<Vec<String>>,
    password: Option<String>,
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    role: Option<RoleName>,
    /// In place of all that the user has.
    grants: Option<Vec<String>>,
    password: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Key {
    /// It cannot be shown again.
    key: String,
}

fn all(users: &Users) -> Result<Vec<User>> {
    let items = |list: Option<String>| list.iter().flat_map(|list| list.split(", ")).map(str::to_owned).collect();
    let listed = users.all()?.into_iter();
    Ok(listed
        .map(|own| User {
            name: own.name,
            role: own.role,
            grants: items(own.grants),
            has_password: own.has_password,
            keys: items(own.keys),
        })
        .collect())
}

fn named(users: &Users, name: &str) -> Result<User> {
    all(users)?
        .into_iter()
        .find(|user| user.name == name)
        .ok_or_else(|| Error::not_found(format!("unknown user `{name}`")))
}

/// Apart from the runtime, since a password takes a while to hash.
async fn with_user<T: Send + 'static>(
    call: &Call,
    work: impl FnOnce(&Users, &str) -> Result<T> + Send + 'static,
) -> Result<T> {
    let name = call.part("name");
    call.engine.aside(move |engine| named(&engine.users(), &name).and_then(|_| work(&engine.users(), &name))).await
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

pub(crate) async fn list(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Vec<User>>> {
    call.engine.aside(|engine| all(&engine.users())).await.map(Reply::json)
}

pub(crate) async fn create(
    call: Call,
    _: Nothing,
    NewUser { name, role, grants, password }: NewUser,
) -> Result<Reply<User>> {
    let add = move |engine: &Engine| {
        let (users, grants) = (engine.users(), grants.unwrap_or_default());
        if named(&users, &name).is_ok() {
            return Err(Error::conflict(format!("the user `{name}` already exists")).in_field("name"));
        }
        match password {
            Some(password) => users.add_with_password(&name, role.into(), &borrowed(&grants), &password)?,
            None => users.add(&name, role.into(), &borrowed(&grants))?,
        }
        named(&users, &name)
    };
    Ok(Reply::json(call.engine.aside(add).await?).with_status(StatusCode::CREATED))
}

pub(crate) async fn update(call: Call, _: Nothing, Change { role, grants, password }: Change) -> Result<Reply<User>> {
    let change = move |users: &Users, name: &str| {
        users.update(name, role.map(Role::from), grants.as_deref().map(borrowed).as_deref(), password.as_deref())?;
        named(users, name)
    };
    with_user(&call, change).await.map(Reply::json)
}

pub(crate) async fn delete(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    with_user(&call, Users::remove).await.map(|()| Reply::done())
}

pub(crate) async fn new_key(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Key>> {
    Ok(Reply::json(Key { key: with_user(&call, Users::new_key).await? }).with_status(StatusCode::CREATED))
}

pub(crate) async fn revoke_key(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    let id = call.part("id");
    let revoke = move |engine: &Engine| {
        let is_known = all(&engine.users())?.iter().flat_map(|user| &user.keys).any(|known| id.starts_with(known));
        if is_known { engine.users().revoke_key(&id) } else { Err(Error::not_found("there is no such key")) }
    };
    call.engine.aside(revoke).await.map(|()| Reply::done())
}
