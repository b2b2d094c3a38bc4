//! One statement, and its whole result.

use std::collections::HashSet;
use std::io::Write;

use datafusion::common::ScalarValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::engine::{Answer, Rows};
use crate::error::{Error, Result};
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
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct SqlResult {
    columns: Vec<Column>,
    #[schemars(with = "Vec<Map<String, Value>>")]
    rows: Box<RawValue>,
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
    let (columns, rows, rows_written) = match call.engine.execute(&statement, &call.progress).await? {
        Answer::Rows(rows) => (columns_of(&rows)?, json_of(rows).await?, None),
        Answer::Written(count) => (Vec::new(), "[]".to_owned(), Some(count)),
        Answer::Done => (Vec::new(), "[]".to_owned(), None),
    };
    let rows = RawValue::from_string(rows).map_err(|cause| Error::data(format!("the result is not JSON: {cause}")))?;
    Ok(Reply::json(SqlResult { columns, rows, rows_written, warnings: call.progress.warnings() }))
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
