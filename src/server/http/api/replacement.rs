//! Replacing a source: a preview first, and the edits only once that very preview is confirmed.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replace {
    /// A table, a source or a file.
    old: String,
    new: String,
    /// The new name of each old column that changes it.
    columns: Option<BTreeMap<String, String>>,
    /// The `fingerprint` of a preview, to write its edits.
    confirm: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Replacement {
    /// In the unified format.
    diff: String,
    files: usize,
    /// What reads the old table and stays as it is, each with the reason.
    skipped: Vec<String>,
    warnings: Vec<String>,
    fingerprint: String,
    applied: bool,
}

pub(crate) async fn replace(call: Call, _: Nothing, request: Replace) -> Result<Reply<Replacement>> {
    let (Replace { old, new, columns, confirm }, _lock) = (request, call.engine.0.catalog.lock_edits().await?);
    let plan = call.engine.aside(move |engine| engine.replace_source(&old, &new, &columns.unwrap_or_default())).await?;
    let diff = plan.diff();
    let reply = Replacement {
        fingerprint: hex::encode(Sha256::digest(&diff)),
        diff,
        files: plan.files(),
        skipped: plan.skipped().to_vec(),
        warnings: plan.warnings().to_vec(),
        applied: confirm.is_some(),
    };
    match confirm {
        Some(seen) if seen != reply.fingerprint => {
            return Err(
                Error::conflict("the project has changed since the preview; look at it again").in_field("confirm")
            );
        }
        Some(_) => plan.apply().await?,
        None => {}
    }
    Ok(Reply::json(reply))
}
