//! What a task tells the coordinator besides its rows. Ballista carries only counters and the text of an error.

use serde::{Deserialize, Serialize};

use super::codec::{from_json, to_json};
use crate::error::{Error, ErrorKind, Result, Span};
use crate::operator::{Monitor, ReaderState, RowCounts};

const OBSERVED: &str = "lineal-observed:";
const FAILED: &str = "lineal-failed:";
const NEEDS: &str = "each worker needs the same files at the same paths, and the project's S3 connections";
/// The others cannot arise in a task.
const KINDS: [ErrorKind; 5] =
    [ErrorKind::Internal, ErrorKind::Invalid, ErrorKind::Data, ErrorKind::Io, ErrorKind::Resources];

#[derive(Serialize, Deserialize)]
pub(super) struct Placed(#[serde(with = "crate::error::Place")] pub Span);

#[derive(Serialize, Deserialize)]
struct Observed {
    rows_read: u64,
    /// The name, the rows read and rejected, and whether it was read to its end.
    readers: Vec<(String, u64, u64, bool)>,
    warnings: Vec<String>,
}

/// The name of a counter that holds what a task's monitor has seen.
pub(super) fn counter_of(monitor: &Monitor, rows_from_parquet: u64) -> Result<String> {
    let seen = monitor.observed();
    let readers =
        seen.readers.iter().map(|(name, own)| (name.clone(), own.rows.read, own.rows.rejected, own.is_drained));
    let rows_read = seen.rows.read + rows_from_parquet;
    Ok(OBSERVED.to_owned()
        + &to_json(&Observed { rows_read, readers: readers.collect(), warnings: seen.warnings.clone() })?)
}

/// Any other counter is passed over.
pub(super) fn add_counter(name: &str, monitor: &Monitor) -> Result<()> {
    let Some(json) = name.strip_prefix(OBSERVED) else { return Ok(()) };
    let Observed { rows_read, readers, warnings } = from_json(json)?;
    warnings.into_iter().for_each(|warning| monitor.warn(warning));
    let mut seen = monitor.observed();
    seen.rows.read += rows_read;
    for (name, read, rejected, is_drained) in readers {
        let rows = RowCounts { read, rejected, written: 0 };
        seen.readers.insert(name, ReaderState { rows, is_drained, reads_pipe: false });
    }
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Failure {
    kind: usize,
    message: String,
    hint: Option<String>,
    span: Option<Placed>,
}

/// In hex, since Ballista quotes it several times.
pub(super) fn text_of(error: &Error) -> String {
    let failure = Failure {
        kind: KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0),
        message: error.message().to_owned(),
        hint: error.hint().map(str::to_owned),
        span: error.span().cloned().map(Placed),
    };
    to_json(&failure).map_or_else(|_| error.to_string(), |json| FAILED.to_owned() + &hex::encode(json))
}

/// The error of a job that has failed for a cause of Ballista's, such as a broken connection.
pub(super) fn mishap(text: &str) -> Error {
    Error::new(ErrorKind::Io, format!("the cluster failed: {}", text.trim())).with_hint(NEEDS)
}

/// The error of a job, if it is one that [`text_of`] has written. `spans` are those in its plan.
pub(super) fn own_error_in(text: &str, spans: &[Span]) -> Option<Error> {
    let digits = text.split_once(FAILED)?.1.split(|c: char| !c.is_ascii_hexdigit()).next()?;
    let failure: Failure = from_json(hex::decode(digits).ok()?).ok()?;
    let error = match KINDS.get(failure.kind).copied().unwrap_or(ErrorKind::Internal) {
        kind @ (ErrorKind::Io | ErrorKind::Invalid) => {
            Error::new(kind, format!("on a worker: {}", failure.message)).with_hint(NEEDS)
        }
        kind @ ErrorKind::Resources => Error::new(kind, format!("on a worker: {}", failure.message)),
        kind => Error::new(kind, failure.message),
    };
    let span = failure.span.and_then(|Placed(sent)| spans.iter().find(|span| **span == sent));
    Some(span.into_iter().fold(failure.hint.into_iter().fold(error, Error::with_hint), Error::at))
}
