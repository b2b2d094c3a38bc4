//! Preparing, announcing and running a statement.

use std::sync::Arc;

use arrow_flight::sql::ActionCreatePreparedStatementResult;
use arrow_flight::{FlightEndpoint, FlightInfo};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::ScalarValue;
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use serde::{Deserialize, Serialize};

use super::ticket::{Handle, columns_hash};
use super::{Flight, wire};
use crate::engine::{Answer, Description, Engine, Rows};
use crate::error::{Error, Result};
use crate::exec::Progress;
use crate::operator::Threads;
use crate::planner::sql::Statement;
use crate::server::admission::QueryId;

const MAX_VALUES: usize = 2_000_000;

/// The `app_metadata` of a result's first message, as JSON.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Note {
    pub has_rows: bool,
    pub rows_written: Option<u64>,
    pub warnings: Vec<String>,
}

/// One call of one user.
pub(super) struct Call {
    pub engine: Engine,
    pub progress: Progress,
    pub max_message_bytes: usize,
}

impl Flight {
    pub(super) fn call(&self, engine: Engine, progress: Progress) -> Call {
        Call { engine, progress, max_message_bytes: self.max_message_bytes }
    }
}

impl Call {
    async fn statement(&self, handle: &Handle) -> Result<Statement> {
        let (statement, messages) = (Statement::new(&handle.sql)?, stream::iter(handle.values.clone()).map(Ok));
        let Some((mut rows, _)) = wire::decode(messages, self.max_message_bytes).await? else { return Ok(statement) };
        let mut values: Vec<Vec<ScalarValue>> = Vec::new();
        while let Some(batch) = rows.try_next().await? {
            if (values.len() + batch.num_rows()) * batch.num_columns().max(1) > MAX_VALUES {
                return Err(Error::invalid(format!("a statement takes at most {MAX_VALUES} values, the limit"))
                    .with_hint("use bulk ingest"));
            }
            for row in 0..batch.num_rows() {
                values.push(
                    batch
                        .columns()
                        .iter()
                        .map(|column| ScalarValue::try_from_array(column, row))
                        .collect::<Result<_, _>>()?,
                );
            }
        }
        // JDBC sends a batch of no columns and no rows when there are no parameters.
        let has_values = !values.is_empty() || !rows.schema.fields().is_empty();
        Ok(Statement { values: has_values.then(|| values.into()), ..statement })
    }

    async fn describe(&self, statement: &Statement) -> Result<Description> {
        let description = self.progress.unless_cancelled(self.engine.describe(statement)).await?;
        Ok(Description { columns: wire::schema(&description.columns), ..description })
    }

    pub async fn columns(&self, handle: &Handle) -> Result<SchemaRef> {
        Ok(self.describe(&self.statement(handle).await?).await?.columns)
    }

    pub async fn prepare(&self, handle: Handle) -> Result<ActionCreatePreparedStatementResult> {
        let Description { columns, parameters, .. } = self.describe(&self.statement(&handle).await?).await?;
        // JDBC can set no parameter that has no type.
        let parameter = |(number, known): (usize, &Option<DataType>)| {
            Field::new(format!("${number}"), known.as_ref().map_or(DataType::Utf8, wire::data_type), true)
        };
        Ok(ActionCreatePreparedStatementResult {
            prepared_statement_handle: handle.encode_to_vec().into(),
            dataset_schema: wire::schema_bytes(&columns)?,
            parameter_schema: wire::schema_bytes(&Schema::new(
                (1..).zip(&parameters).map(parameter).collect::<Vec<_>>(),
            ))?,
        })
    }

    /// A statement with effects runs now and once, since a client may fetch its ticket twice, or never.
    pub async fn announce(&self, handle: Handle) -> Result<FlightInfo> {
        let statement = self.statement(&handle).await?;
        let Description { mut columns, has_effects, parameters } = self.describe(&statement).await?;
        let (handle, written) = if has_effects || !parameters.is_empty() {
            let (rows, note) = self.execute(&statement).await?;
            columns = rows.schema();
            (Handle { result: encode(rows, &note)?.try_collect().await?, ..Handle::default() }, note.rows_written)
        } else {
            (Handle { id: QueryId::new_v4().into(), columns: Some(columns_hash(&columns)), ..handle }, None)
        };
        Ok(info(&columns, &handle)?.with_total_records(written.map_or(-1, u64::cast_signed)))
    }

    pub async fn fetch(&self, handle: Handle) -> Result<wire::Messages> {
        if !handle.result.is_empty() {
            return Ok(stream::iter(handle.result).map(Ok).boxed());
        }
        let (rows, note) = self.execute(&self.statement(&handle).await?).await?;
        if handle.columns.is_some_and(|announced| announced != columns_hash(&rows.schema)) {
            return Err(Error::invalid("the columns of the result have changed since they were announced")
                .with_hint("run the statement again"));
        }
        encode(rows, &note)
    }

    /// Gives the number of rows written. A result set is read to its end, so that no error goes unseen.
    pub async fn update(&self, handle: &Handle) -> Result<u64> {
        let (rows, note) = self.execute(&self.statement(handle).await?).await?;
        rows.try_for_each(|_| async { Ok(()) }).await.map(|()| note.rows_written.unwrap_or(0))
    }

    async fn execute(&self, statement: &Statement) -> Result<(Rows, Note)> {
        let (rows, rows_written) = match self.engine.execute(statement, &self.progress).await? {
            Answer::Rows(rows) => (Some(wire::plain(rows, Threads(self.engine.0.sessions.threads))), None),
            Answer::Written(rows) => (None, Some(rows)),
            Answer::Done => (None, None),
        };
        let note = Note { has_rows: rows.is_some(), rows_written, warnings: self.progress.warnings() };
        Ok((rows.unwrap_or_else(|| Rows::of(RecordBatch::new_empty(Arc::new(Schema::empty())))), note))
    }
}

fn encode(rows: Rows, note: &Note) -> Result<wire::Messages> {
    Ok(wire::encode(rows, serde_json::to_vec(note).map_err(|cause| Error::internal(cause.to_string()))?.into()))
}

pub(super) fn info(columns: &Schema, handle: &Handle) -> Result<FlightInfo> {
    Ok(FlightInfo::new()
        .try_with_schema(columns)?
        .with_endpoint(FlightEndpoint::new().with_ticket(handle.ticket()))
        .with_ordered(true))
}
