//! An HTTP service with Lineal inside. `cargo run --example analytics -- PROJECT [ADDRESS]`, in a project made by
//! `lineal init`.
//!
//! - `POST /events` takes a JSON list of page views, which are kept in memory as the table `events`.
//! - `GET /pages?least=2` streams the pages with at least so many views, as JSON Lines.
//! - `POST /runs/{selector}` runs transforms or a graph. `GET /runs` shows its progress, and `DELETE /runs` cancels it.
//! - `GET /lineage/{root}` traces a table or a column.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::StreamExt;
use lineal::arrow::array::{AsArray, RecordBatch, StringArray};
use lineal::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use lineal::arrow::json::{LineDelimitedWriter, ReaderBuilder};
use lineal::datafusion::logical_expr::{ColumnarValue, ScalarUDF, Volatility, create_udf};
use lineal::{Engine, ErrorKind, Focus, LineageFormat, Options, Progress};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Service {
    engine: Engine,
    events: Mutex<Vec<RecordBatch>>,
    last_run: Mutex<Progress>,
}

#[tokio::main]
async fn main() -> Fallible<()> {
    let mut arguments = std::env::args().skip(1);
    let project = arguments.next().ok_or("usage: analytics PROJECT [ADDRESS]")?;
    let engine = Engine::open(project, &Options::default().memory_limit(1 << 30))?;
    engine.register_batches("events", event_schema(), Vec::new())?;
    engine.register_udf(page_of());

    let service = Arc::new(Service { engine, events: Mutex::default(), last_run: Mutex::default() });
    let routes = Router::new()
        .route("/events", post(add_events))
        .route("/pages", get(pages))
        .route("/runs/{selector}", post(run))
        .route("/runs", get(progress).delete(cancel))
        .route("/lineage/{root}", get(lineage));
    let listener = tokio::net::TcpListener::bind(arguments.next().as_deref().unwrap_or("127.0.0.1:8080")).await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, routes.with_state(service)).await?)
}

fn event_schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("visitor", DataType::Utf8, false), Field::new("url", DataType::Utf8, false)]))
}

/// A URL without its query and its fragment.
fn page_of() -> ScalarUDF {
    let pages = |arguments: &[ColumnarValue]| {
        let urls = ColumnarValue::values_to_arrays(arguments)?;
        let pages: StringArray = urls[0].as_string::<i32>().iter().map(|url| url?.split(['?', '#']).next()).collect();
        Ok(ColumnarValue::Array(Arc::new(pages)))
    };
    create_udf("page_of", vec![DataType::Utf8], DataType::Utf8, Volatility::Immutable, Arc::new(pages))
}

async fn add_events(State(service): State<Arc<Service>>, Json(views): Json<Vec<Value>>) -> Result<StatusCode, Failure> {
    let mut decoder = ReaderBuilder::new(event_schema()).build_decoder()?;
    decoder.serialize(&views)?;
    let mut events = service.events.lock().await;
    events.extend(decoder.flush()?);
    service.engine.register_batches("events", event_schema(), events.clone())?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Threshold {
    #[serde(default)]
    least: i64,
}

async fn pages(
    State(service): State<Arc<Service>>,
    Query(Threshold { least }): Query<Threshold>,
) -> Result<Response, Failure> {
    let sql = "SELECT page_of(url) AS page, count(*) AS views, count(DISTINCT visitor) AS visitors
               FROM events GROUP BY page HAVING count(*) >= ? ORDER BY views DESC, page";
    // If the client goes away, axum drops the stream, and that stops the query.
    let lines = service.engine.query(sql, [least.into()]).await?.map(|batch| -> Fallible<Vec<u8>> {
        let mut writer = LineDelimitedWriter::new(Vec::new());
        writer.write(&batch?)?;
        Ok(writer.into_inner())
    });
    Ok(([(CONTENT_TYPE, "application/jsonl")], Body::from_stream(lines)).into_response())
}

async fn run(State(service): State<Arc<Service>>, Path(selector): Path<String>) -> Result<Json<Value>, Failure> {
    // A path would let the client run any graph on the machine.
    if selector.contains(['/', '.']) {
        return Err(Failure(StatusCode::BAD_REQUEST, "give a name, not a path".to_owned()));
    }
    let (engine, progress) = (service.engine.clone(), Progress::default());
    let job = tokio::task::spawn_blocking(move || engine.compile(&selector, &BTreeMap::new())).await??;
    *service.last_run.lock().await = progress.clone();
    let report = service.engine.run(&job, &progress).await?;
    let steps = report
        .steps
        .iter()
        .map(|step| json!({"name": step.name, "status": step.status.as_str(), "rows": step.rows.written}));
    Ok(Json(json!({"status": report.status.as_str(), "steps": steps.collect::<Vec<_>>()})))
}

async fn progress(State(service): State<Arc<Service>>) -> Json<Value> {
    let progress = service.last_run.lock().await;
    Json(json!({"running": progress.running(), "rows_written": progress.rows().written}))
}

async fn cancel(State(service): State<Arc<Service>>) -> StatusCode {
    service.last_run.lock().await.cancel();
    StatusCode::NO_CONTENT
}

async fn lineage(State(service): State<Arc<Service>>, Path(root): Path<String>) -> Result<Response, Failure> {
    let trace = move || service.engine.lineage()?.export(&Focus::on(&root), LineageFormat::Json);
    Ok(([(CONTENT_TYPE, "application/json")], tokio::task::spawn_blocking(trace).await??).into_response())
}

struct Failure(StatusCode, String);

impl<E: Into<lineal::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let is_clients = matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Data);
        Self(if is_clients { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR }, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}
