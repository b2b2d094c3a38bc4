//! Errors to gRPC statuses, and back.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tonic::metadata::MetadataValue;
use tonic::{Code, Status};

use crate::error::{Error, ErrorKind, root_cause};
use crate::planner::sql::Statement;
use crate::server::{Refusal, cut};

const PARTS_HEADER: &str = "lineal-error-bin";
/// A status travels in headers, of which some clients take only 8 KB, and escaping may treble a text.
const MAX_MESSAGE_BYTES: usize = 1200;
const MAX_HINT_BYTES: usize = 400;

const CODES: [(ErrorKind, Code); 9] = [
    (ErrorKind::Invalid, Code::InvalidArgument),
    (ErrorKind::Data, Code::InvalidArgument),
    (ErrorKind::Io, Code::FailedPrecondition),
    (ErrorKind::Resources, Code::ResourceExhausted),
    (ErrorKind::Cancelled, Code::Cancelled),
    (ErrorKind::Denied, Code::PermissionDenied),
    (ErrorKind::Internal, Code::Internal),
    (ErrorKind::NotFound, Code::NotFound),
    (ErrorKind::Conflict, Code::Aborted),
];

/// Lets [`Client`](super::Client) point into the statement. The text of a definition never leaves the server.
#[derive(Serialize, Deserialize)]
struct Parts {
    is_data: bool,
    message: String,
    hint: Option<String>,
    in_statement: Option<Range<usize>>,
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let error = match refusal {
            Refusal::Unauthenticated(reason) => return Self::unauthenticated(reason),
            Refusal::Unsupported(what) => {
                return Self::unimplemented(format!("not supported: {}", cut(&what, MAX_HINT_BYTES)));
            }
            Refusal::Late(limit) => {
                let message = format!(
                    "the statement took longer than {} s, the limit\nhelp: raise --query-timeout",
                    limit.as_secs_f64()
                );
                return Self::deadline_exceeded(message);
            }
            Refusal::Failed(error) => error,
        };
        let (placed, hint) =
            (cut(&error.to_string(), MAX_MESSAGE_BYTES), error.hint().map(|hint| cut(hint, MAX_HINT_BYTES)));
        let code = CODES.iter().find(|(kind, _)| *kind == error.kind()).map_or(Code::Unknown, |found| found.1);
        let mut status =
            Self::new(code, hint.iter().fold(placed.clone(), |text, hint| format!("{text}\nhelp: {hint}")));
        let in_statement = error.span().and_then(|span| span.range_in(Statement::NAME));
        let message = if in_statement.is_some() { cut(error.message(), MAX_MESSAGE_BYTES) } else { placed };
        if let Ok(parts) =
            serde_json::to_vec(&Parts { is_data: error.kind() == ErrorKind::Data, message, hint, in_statement })
        {
            status.metadata_mut().insert_bin(PARTS_HEADER, MetadataValue::from_bytes(&parts));
        }
        status
    }
}

pub(super) fn to_error(status: &Status, statement: Option<&Statement>) -> Error {
    let kind = match status.code() {
        Code::Unauthenticated => ErrorKind::Denied,
        Code::DeadlineExceeded | Code::OutOfRange => ErrorKind::Resources,
        code => CODES.iter().find(|(_, own)| *own == code).map_or(ErrorKind::Io, |found| found.0),
    };
    let parts =
        status.metadata().get_bin(PARTS_HEADER).and_then(|value| serde_json::from_slice(&value.to_bytes().ok()?).ok());
    let Some(Parts { is_data, message, hint, in_statement }) = parts else {
        return match std::error::Error::source(status) {
            Some(cause) => Error::new(ErrorKind::Io, format!("the connection failed: {}", root_cause(cause))),
            None => Error::new(kind, status.message()),
        };
    };
    let error =
        hint.into_iter().fold(Error::new(if is_data { ErrorKind::Data } else { kind }, message), Error::with_hint);
    match statement.zip(in_statement) {
        Some((statement, range)) if statement.text.get(range.clone()).is_some() => {
            error.at(&statement.text.span_of(range))
        }
        _ => error,
    }
}
