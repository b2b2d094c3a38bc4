//! The one notification there is: that of a failed pipeline. Its number is 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

const NAME: &str = "pipeline_failed";

#[derive(Serialize, JsonSchema)]
pub(crate) struct Notification {
    id: u32,
    name: &'static str,
    active: bool,
    /// Null for the admins whose names are addresses.
    recipients: Option<Vec<String>>,
    /// Whether `lineal.yaml` names a mail server.
    email: bool,
    /// Whether it names a webhook.
    webhook: bool,
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Change {
    active: Option<bool>,
    /// An empty list stands for the admins whose names are addresses.
    recipients: Option<Vec<String>>,
}

fn check_id(call: &Call) -> Result<()> {
    let is_known = ["1", NAME].contains(&call.part("id").as_str());
    is_known.then_some(()).ok_or_else(|| Error::not_found(format!("the only notification is 1, `{NAME}`")))
}

pub(crate) async fn read(call: Call, _: Nothing, _: Nothing) -> Result<Reply<Notification>> {
    check_id(&call)?;
    let own = &call.engine.0.project.settings()?.notifications;
    Ok(Reply::json(Notification {
        id: 1,
        name: NAME,
        active: own.active != Some(false),
        recipients: own.recipients.as_ref().map(|names| names.to_vec()),
        email: own.smtp.is_some(),
        webhook: own.webhook.is_some(),
    }))
}

pub(crate) async fn update(call: Call, _: Nothing, change: Change) -> Result<Reply<Notification>> {
    check_id(&call)?;
    if let Some(unfit) =
        change.recipients.iter().flatten().find(|text| text.contains("${") || text.parse::<lettre::Address>().is_err())
    {
        return Err(Error::invalid(format!("`{unfit}` is not an email address")).in_field("recipients"));
    }
    let active = change.active.map(|active| ("active", Some(active.into())));
    let recipients = change.recipients.map(|all| ("recipients", (!all.is_empty()).then(|| all.into())));
    call.engine.change_settings("notifications", active.into_iter().chain(recipients)).await?;
    read(call, Nothing {}, Nothing {}).await
}
