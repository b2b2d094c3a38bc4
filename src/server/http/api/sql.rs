//! One statement, and its whole result.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use datafusion::common::ScalarValue;
use futures::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::engine::{Answer, Rows};
use crate::error::{Error, Result};
use crate::exec::Progress;
use crate::operator::Batches;
use crate::planner::sql::{Statement, type_name};
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

/// The result is sent once it is whole, so that a late error is still a status and no reply is cut short.
const MAX_RESULT_BYTES: usize = 64 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    #[schemars(example = &"SELECT 1 AS one")]
    sql: String,
    /// For `?`, or `$1`, `$2` and so on.
    params: Option<Vec<Value>>,
    /// The most rows to give. The query stops there.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SqlResult {
    columns: Vec<Column>,
    #[schemars(with = "Vec<Map<String, Value>>")]
    rows: Box<RawValue>,
    /// Whether there were more rows than the limit.
    truncated: bool,
    rows_written: Option<u64>,
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Column {
    name: String,
    r#type: String,
}

pub(crate) async fn execute(call: Call, _: Nothing, request: Request) -> Result<Reply<SqlResult>> {
    let mut statement = Statement::new(&request.sql).map_err(|error| error.in_field("sql"))?;
    if let Some(values) = request.params.filter(|values| !values.is_empty()) {
        statement = statement.bind(values.into_iter().map(scalar).collect::<Result<Vec<_>>>()?);
    }
    let answer = call.engine.execute(&statement, &call.progress).await?;
    SqlResult::of(answer, request.limit, &call.progress).await.map(Reply::json)
}

impl SqlResult {
    pub(super) async fn of(answer: Answer, limit: Option<usize>, progress: &Progress) -> Result<Self> {
        let truncated = Arc::new(AtomicBool::new(false));
        let (columns, rows, rows_written) = match answer {
            Answer::Rows(rows) => {
                let rows = limit.into_iter().fold(rows, |rows, limit| first_rows(rows, limit, Arc::clone(&truncated)));
                (columns_of(&rows)?, json_of(rows).await?, None)
            }
            Answer::Written(count) => (Vec::new(), "[]".to_owned(), Some(count)),
            Answer::Done => (Vec::new(), "[]".to_owned(), None),
        };
        let rows =
            RawValue::from_string(rows).map_err(|cause| Error::data(format!("the result is not JSON: {cause}")))?;
        Ok(Self {
            columns,
            rows,
            truncated: truncated.load(Ordering::Relaxed),
            rows_written,
            warnings: progress.warnings(),
        })
    }
}

fn first_rows(Rows { schema, batches }: Rows, limit: usize, truncated: Arc<AtomicBool>) -> Rows {
    let next = move |state: Option<(Batches, usize)>| {
        let truncated = Arc::clone(&truncated);
        async move {
            let Some((mut batches, room)) = state else { return Ok(None) };
            let Some(batch) = batches.try_next().await? else { return Ok(None) };
            let rest = room.checked_sub(batch.num_rows()).map(|room| (batches, room));
            truncated.store(rest.is_none(), Ordering::Relaxed);
            Ok(Some((batch.slice(0, room.min(batch.num_rows())), rest)))
        }
    };
    Rows { schema, batches: stream::try_unfold(Some((batches, limit)), next).boxed() }
}

fn scalar(value: Value) -> Result<ScalarValue> {
    Ok(match value {
        Value::Null => ScalarValue::Null,
        Value::Bool(truth) => truth.into(),
        Value::String(text) => text.into(),
        Value::Number(number) if let Some(whole) = number.as_i64() => whole.into(),
        Value::Number(number) if let Some(whole) = number.as_u64() => whole.into(),
        Value::Number(number) => number.as_f64().into(),
        _ => return Err(Error::invalid("a parameter is a string, a number, true, false or null").in_field("params")),
    })
}

fn columns_of(rows: &Rows) -> Result<Vec<Column>> {
    let mut seen = HashSet::new();
    let column = |field: &datafusion::arrow::datatypes::FieldRef| match seen.insert(field.name().clone()) {
        true => Ok(Column { name: field.name().clone(), r#type: type_name(field.data_type()) }),
        false => {
            Err(Error::invalid(format!("two columns are named `{}`", field.name())).with_hint("rename one with AS"))
        }
    };
    rows.schema.fields().iter().map(column).collect()
}

async fn json_of(rows: Rows) -> Result<String> {
    let mut text = Limited(Vec::new());
    match rows.write_json(&mut text).await {
        _ if text.0.len() > MAX_RESULT_BYTES => {
            Err(Error::invalid("the result is larger than 64 MiB, the limit over HTTP")
                .with_hint("add a LIMIT, write it to a file with COPY, or use Flight SQL"))
        }
        written => written.and_then(|()| String::from_utf8(text.0).map_err(|cause| Error::internal(cause.to_string()))),
    }
}

struct Limited(Vec<u8>);

impl Write for Limited {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() > MAX_RESULT_BYTES { Err(std::io::ErrorKind::FileTooLarge.into()) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
