//! One route, and a request's way to its handler: the credential, the role, the query and the body, in that order.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::RequestExt;
use axum::body::Bytes;
use axum::extract::{Path, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use futures::StreamExt;
use futures::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Api;
use super::reply::{Problem, Reply};
use crate::access::Role;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::exec::Progress;
use crate::project::definitions::Kind;
use crate::server::Refusal;

const BODY_TIME: Duration = Duration::from_secs(120);
const REFUSED_BODY_TIME: Duration = Duration::from_secs(1);
const MAX_PUBLIC_BODY_BYTES: usize = 16 << 10;

/// One request of one user.
pub(crate) struct Call {
    pub api: Arc<Api>,
    /// Held to the caller's rights.
    pub engine: Engine,
    pub progress: Progress,
    pub peer: Option<SocketAddr>,
    pub credential: Option<String>,
    /// Of the routes that several kinds share.
    pub kind: Kind,
    path: HashMap<String, String>,
}

impl Call {
    /// What stands for `{name}` in the path.
    pub fn part(&self, name: &str) -> String {
        self.path.get(name).cloned().unwrap_or_default()
    }

    pub fn run_id(&self) -> Result<i64> {
        self.part("run_id").parse().map_err(|_| Error::not_found("a run goes by its number"))
    }
}

/// The query, or the body, of a route that takes none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

type Handler = Box<dyn Fn(Call, String, Bytes) -> BoxFuture<'static, Result<Response>> + Send + Sync>;
type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(crate) struct Route {
    pub method: Method,
    pub path: String,
    /// `None` for anyone, with no credential.
    pub role: Option<Role>,
    pub summary: String,
    /// The statuses of a success.
    pub statuses: &'static [u16],
    /// Beside JSON, or in its place if the reply has no type.
    pub media_type: Option<&'static str>,
    pub query: Describe,
    pub body: Describe,
    pub reply: Describe,
    /// Whether it counts among the server's queries, and is held to their time limit.
    is_admitted: bool,
    kind: Kind,
    handler: Handler,
}

impl Route {
    pub fn new<Q, B, R, F>(line: &str, role: Option<Role>, summary: &str, handler: fn(Call, Q, B) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: JsonSchema,
        F: Future<Output = Result<Reply<R>>> + Send + 'static,
    {
        let (method, path) = line.split_once(' ').expect("the table is fixed");
        let handle = move |call, query: String, body: Bytes| -> BoxFuture<'static, _> {
            Box::pin(async move {
                let (query, body) = (read_query(&query)?, read_body(&body)?);
                Ok(handler(call, query, body).await?.0)
            })
        };
        Self {
            method: method.parse().expect("the table is fixed"),
            path: path.to_owned(),
            role,
            summary: summary.to_owned(),
            statuses: if method == "DELETE" { &[204] } else { &[200] },
            media_type: None,
            query: Q::json_schema,
            body: B::json_schema,
            reply: SchemaGenerator::subschema_for::<R>,
            is_admitted: true,
            kind: Kind::Pipeline,
            handler: Box::new(handle),
        }
    }

    pub fn of(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn answering(self, statuses: &'static [u16]) -> Self {
        Self { statuses, ..self }
    }

    pub fn sending(self, media_type: &'static str) -> Self {
        Self { media_type: Some(media_type), ..self }
    }

    /// For what must answer when the server is full, or takes its own place.
    pub fn unmetered(self) -> Self {
        Self { is_admitted: false, ..self }
    }

    pub fn method_router(self: Arc<Self>, api: &Arc<Api>) -> MethodRouter {
        let (api, filter) = (Arc::clone(api), MethodFilter::try_from(self.method.clone()).expect("the table is fixed"));
        on(filter, move |request: Request| async move {
            let started = Instant::now();
            let mut response = self.answer(&api, request).await.unwrap_or_else(IntoResponse::into_response);
            api.metrics.count(&self, response.status(), started.elapsed());
            for (name, value) in [(header::CACHE_CONTROL, "no-store"), (header::X_CONTENT_TYPE_OPTIONS, "nosniff")] {
                response.headers_mut().insert(name, HeaderValue::from_static(value));
            }
            response
        })
    }

    fn enter(&self, api: &Api, credential: Option<&str>) -> Result<Engine, Refusal> {
        let Some(role) = self.role else { return Ok(api.engine.clone()) };
        let key = credential.ok_or(Refusal::Unauthenticated("send a key in the header `X-API-Key`"))?;
        let engine = api.gate.enter_with(key, true)?;
        engine.0.caller.iter().try_for_each(|caller| caller.check_role(role))?;
        Ok(engine)
    }

    async fn answer(&self, api: &Arc<Api>, mut request: Request) -> Result<Response, Box<Problem>> {
        let credential = credential(request.headers());
        let path = request.extract_parts().await.map_err(|_| Error::not_found("the path is not UTF-8 text"));
        let (engine, Path(path)) = match self.enter(api, credential.as_deref()).and_then(|engine| Ok((engine, path?))) {
            Ok(entered) => entered,
            Err(refusal) => return Ok(refuse(request, refusal.into()).await),
        };
        let peer = request.extensions().get().copied();
        let query = request.uri().query().unwrap_or_default().to_owned();
        let body = match receive(
            request,
            if self.role.is_some() { api.max_body_bytes } else { MAX_PUBLIC_BODY_BYTES },
            BODY_TIME,
        )
        .await
        {
            Ok(body) => body,
            Err(problem) => return Ok(closing(problem.into_response())),
        };
        let work = |progress| {
            let call = Call { api: Arc::clone(api), engine, progress, peer, credential, kind: self.kind, path };
            (self.handler)(call, query, body)
        };
        Ok(match self.is_admitted {
            true => api.admission.start(None, work)?.await?,
            false => api.admission.spawn(work(Progress::default())).await??,
        })
    }
}

impl<E: Into<Error>> From<E> for Box<Problem> {
    fn from(error: E) -> Self {
        Self::new(Problem::from(error.into()))
    }
}

impl From<Refusal> for Box<Problem> {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.into())
    }
}

impl IntoResponse for Box<Problem> {
    fn into_response(self) -> Response {
        (*self).into_response()
    }
}

fn credential(headers: &HeaderMap) -> Option<String> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let bearer = || crate::server::gate::credential(text("authorization"), "bearer");
    text("x-api-key").or_else(|| text("x-metabase-session")).or_else(bearer).map(str::to_owned)
}

/// Before the body is read. A small one is still taken, so that the connection can serve the next request.
pub(super) async fn refuse(request: Request, problem: Problem) -> Response {
    match receive(request, MAX_PUBLIC_BODY_BYTES, REFUSED_BODY_TIME).await {
        Ok(_) => problem.into_response(),
        Err(_) => closing(problem.into_response()),
    }
}

fn closing(mut response: Response) -> Response {
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response
}

async fn receive(request: Request, limit: usize, time: Duration) -> Result<Bytes, Box<Problem>> {
    let too_large = || {
        let message = format!("the body is larger than {limit} bytes, the limit");
        Box::new(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", &message))
    };
    let announced = request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok());
    if announced.is_some_and(|length: usize| length > limit) {
        return Err(too_large());
    }
    let read = async {
        let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            body.extend_from_slice(
                &chunk.map_err(|cause| Error::invalid(format!("the body cannot be read: {cause}")))?,
            );
            if body.len() > limit {
                return Err(too_large());
            }
        }
        Ok(body.into())
    };
    let late = || Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body took longer than 120 s, the limit");
    tokio::time::timeout(time, read).await.map_err(|_| Box::new(late()))?
}

fn misfit<E: std::fmt::Display>(what: &str, cause: &serde_path_to_error::Error<E>) -> Error {
    let error = Error::invalid(format!("the {what} cannot be read: {cause}"));
    match cause.inner().to_string().strip_prefix("missing field `").and_then(|rest| rest.split_once('`')) {
        _ if cause.path().iter().next().is_some() => error.in_field(cause.path().to_string()),
        Some((missing, _)) => error.in_field(missing),
        None => error,
    }
}

/// A name that comes several times gives one value with commas. One with no value counts as not given.
fn read_query<Q: DeserializeOwned>(query: &str) -> Result<Q> {
    let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
        values.entry(name.replace('-', "_")).or_default().push(value.into_owned());
    }
    let pairs = values.iter().map(|(name, values)| (name, values.join(",")));
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let reader = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(reader).map_err(|cause| misfit("query", &cause))
}

/// It is JSON whatever its `Content-Type`, since `curl -d` sends another. No body is an empty object.
fn read_body<B: DeserializeOwned>(body: &[u8]) -> Result<B> {
    let body = if body.trim_ascii().is_empty() { b"{}" } else { body };
    let object: serde_json::Map<_, _> = serde_json::from_slice(body)
        .map_err(|cause| Error::invalid(format!("the body is not a JSON object: {cause}")))?;
    serde_path_to_error::deserialize(serde_json::Value::Object(object)).map_err(|cause| misfit("body", &cause))
}
