//! The handlers. Their types, with the comments on those, are the OpenAPI document.

pub(super) mod connections;
pub(super) mod definitions;
pub(super) mod diagrams;
pub(super) mod drafts;
pub(super) mod history;
pub(super) mod lineage;
pub(super) mod notifications;
pub(super) mod replacement;
pub(super) mod runs;
pub(super) mod schedules;
pub(super) mod schema;
pub(super) mod scripts;
pub(super) mod service;
pub(super) mod sessions;
pub(super) mod sql;
pub(super) mod users;
pub(super) mod vault;

use chrono::{DateTime, SecondsFormat, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const MAX_PAGE_SIZE: u64 = 1000;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub(crate) struct Page<T> {
    items: Vec<T>,
    /// Of all pages.
    total: u64,
    /// Counted from 1. One that is asked for past the end gives the last.
    page: u64,
    page_size: u64,
}

impl<T> Page<T> {
    fn of<R>(page: crate::storage::Page<R>, item: impl FnMut(R) -> T) -> Self {
        Self {
            items: page.items.into_iter().map(item).collect(),
            total: page.total,
            page: page.number,
            page_size: page.size,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Asc,
    Desc,
}

fn page_size(asked: Option<u64>, default: u64) -> Result<u64> {
    let refusal = || Error::invalid(format!("a page has 1 to {MAX_PAGE_SIZE} items")).in_field("page_size");
    Some(asked.unwrap_or(default)).filter(|size| (1..=MAX_PAGE_SIZE).contains(size)).ok_or_else(refusal)
}

fn instant(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

/// A time with no offset, or a date, is in the server's zone.
fn read_instant(text: &str, field: &str) -> Result<DateTime<Utc>> {
    use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
    // A `+` that was not escaped arrives as a blank.
    let with_plus = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let read = [Some(text), with_plus.as_deref()]
        .into_iter()
        .flatten()
        .find_map(|text| string_to_datetime(&chrono::Local, text).ok());
    read.map(|time| time.to_utc()).ok_or_else(|| {
        Error::invalid(format!("`{field}` must be a date, or a time such as 2026-10-01T12:00:00Z")).in_field(field)
    })
}
