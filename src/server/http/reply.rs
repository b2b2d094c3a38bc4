//! What a handler answers, and what an error looks like.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, ErrorKind};
use crate::server::{Refusal, cut};

/// A message may quote its request, which may be large.
const MAX_MESSAGE_BYTES: usize = 8 << 10;
const MAX_DETAILS: usize = 100;

/// `T` is what the OpenAPI document promises for a success.
pub(crate) struct Reply<T>(pub Response, PhantomData<fn() -> T>);

impl<T> Reply<T> {
    pub fn other(response: impl IntoResponse) -> Self {
        Self(response.into_response(), PhantomData)
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }
}

impl<T: Serialize> Reply<T> {
    pub fn json(body: T) -> Self {
        Self::other(axum::Json(body))
    }
}

impl Reply<()> {
    pub fn done() -> Self {
        Self::other(StatusCode::NO_CONTENT)
    }
}

/// Why a request has failed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    http_status: StatusCode,
    /// For programs, such as `invalid`, `denied` or `pipeline_revision_conflict`.
    code: &'static str,
    message: String,
    /// The messages by the field that they are about, such as `steps.mart.after`.
    errors: BTreeMap<String, Vec<String>>,
    details: Vec<Detail>,
    /// With a revision conflict, the one that the definition has now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    /// Of a transform, a model or a graph that ran and did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<i64>,
    /// Of that run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Detail {
    message: String,
    field: Option<String>,
    hint: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
}

impl Problem {
    pub fn new(http_status: StatusCode, code: &'static str, message: &str) -> Self {
        let (errors, details, revision, run_id, status) = Default::default();
        Self { http_status, code, message: cut(message, MAX_MESSAGE_BYTES), errors, details, revision, run_id, status }
    }

    pub fn of_all(http_status: StatusCode, code: &'static str, errors: &[Error]) -> Self {
        let mut problem = Self::new(http_status, code, &errors.first().map(ToString::to_string).unwrap_or_default());
        for error in errors.iter().take(MAX_DETAILS) {
            let (message, field, span) = (
                cut(error.message(), MAX_MESSAGE_BYTES),
                error.field().map(|text| cut(text, MAX_MESSAGE_BYTES)),
                error.span(),
            );
            field.iter().for_each(|field| problem.errors.entry(field.clone()).or_default().push(message.clone()));
            problem.details.push(Detail {
                message,
                field,
                hint: error.hint().map(|text| cut(text, MAX_MESSAGE_BYTES)),
                file: span.map(|span| span.file().to_owned()),
                line: span.map(crate::Span::line),
                column: span.map(crate::Span::column),
            });
        }
        problem
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind() {
            ErrorKind::Invalid => (StatusCode::BAD_REQUEST, "invalid"),
            ErrorKind::Data => (StatusCode::BAD_REQUEST, "data"),
            ErrorKind::Denied => (StatusCode::FORBIDDEN, "denied"),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "conflict"),
            ErrorKind::Cancelled => (StatusCode::CONFLICT, "cancelled"),
            ErrorKind::Io => (StatusCode::UNPROCESSABLE_ENTITY, "io"),
            ErrorKind::Resources => (StatusCode::TOO_MANY_REQUESTS, "resources"),
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        };
        Self::of_all(status, code, &[error])
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unauthenticated(reason) => Self::new(StatusCode::UNAUTHORIZED, "unauthenticated", reason),
            Refusal::Unsupported(what) => Error::invalid(format!("not supported: {what}")).into(),
            Refusal::Late(limit) => {
                let message =
                    format!("the request took longer than {} s, the limit of --query-timeout", limit.as_secs_f64());
                Self::new(StatusCode::REQUEST_TIMEOUT, "timeout", &message)
            }
            Refusal::Failed(error) => error.into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.http_status, axum::Json(self)).into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
