//! What a cron line would do.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read_instant;
use crate::error::{Error, Result};
use crate::project::Schedule;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

const DEFAULT_TICKS: usize = 5;
const MAX_TICKS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Question {
    /// Five-field cron, or Quartz.
    #[serde(alias = "schedule_cron")]
    #[schemars(example = &"0 0 3 * * ?")]
    schedule: String,
    /// By default, the server's.
    timezone: Option<String>,
    /// By default, now.
    after: Option<String>,
    #[schemars(range(min = 1, max = 100))]
    count: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Preview {
    /// Each with the offset of the schedule's zone.
    ticks: Vec<String>,
}

pub(super) fn ticks(schedule: &Schedule, after: DateTime<Utc>, count: Option<usize>) -> Vec<String> {
    schedule.ticks_after(after).take(count.unwrap_or(DEFAULT_TICKS)).map(|tick| tick.to_rfc3339()).collect()
}

pub(crate) async fn preview(_: Call, question: Question, _: Nothing) -> Result<Reply<Preview>> {
    if question.count.is_some_and(|count| !(1..=MAX_TICKS).contains(&count)) {
        return Err(Error::invalid(format!("a preview has 1 to {MAX_TICKS} ticks")).in_field("count"));
    }
    let after = question.after.map_or_else(|| Ok(Utc::now()), |text| read_instant(&text, "after"))?;
    let schedule = Schedule::of(Some(&question.schedule), question.timezone.as_deref())?;
    Ok(Reply::json(Preview { ticks: schedule.map(|own| ticks(&own, after, question.count)).unwrap_or_default() }))
}
