//! Runs an `sql` step.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{
    ArrayRef, AsArray, Int32Array, Int64Array, RecordBatch, StringViewArray, TimestampMillisecondArray, make_array,
};
use datafusion::arrow::compute::{cast, filter_record_batch};
use datafusion::arrow::datatypes::{DataType, Float64Type, Schema};
use datafusion::arrow::json::WriterBuilder;
use datafusion::arrow::json::writer::LineDelimited;

use super::chain::Chain;
use super::columns::{Columns, Faults, sifted};
use super::message::{Message, Output, Route};
use super::session;
use crate::connect::stream::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Environment;
use crate::lineage::origins;
use crate::operator::{batch_of, cast_strictly};
use crate::planner::flows::{KEY, SqlPlan};

pub(super) struct SqlStep<'p> {
    plan: &'p SqlPlan,
    environment: &'p Environment,
    columns: Columns,
    chain: Chain,
    /// The optimiser makes `now()` a constant, so such a query is compiled again for each batch.
    reads_clock: bool,
}

fn compile(plan: &SqlPlan, environment: &Environment) -> Result<Chain> {
    let session = session(environment);
    Chain::of(&session.optimize(&plan.plan)?, &session)
}

impl<'p> SqlStep<'p> {
    pub fn new(plan: &'p SqlPlan, environment: &'p Environment) -> Result<Self> {
        let text = plan.plan.display_indent().to_string();
        let reads_clock = origins(&plan.plan).iter().any(|origin| origin.reads_clock)
            || ["now()", "current_date()", "current_time()"].iter().any(|clock| text.contains(clock));
        Ok(Self {
            plan,
            environment,
            columns: Columns::new(plan.declared.clone(), true),
            chain: compile(plan, environment)?,
            reads_clock,
        })
    }

    pub fn apply(&mut self, messages: Vec<Message>) -> Result<Output> {
        if self.reads_clock {
            self.chain = compile(self.plan, self.environment)?;
        }
        Output::in_parallel(messages, self.environment.sessions.threads, |messages| self.apply_to(messages))
    }

    fn apply_to(&self, messages: &[Message]) -> Result<Output> {
        let (mut columns, mut faults) = self.columns.read(messages)?;
        columns.extend(self.plan.implied.iter().map(|field| implied(field.name(), messages, &mut faults)));
        let schema = Arc::new(Schema::new([&self.plan.declared[..], &self.plan.implied].concat()));
        let (is_good, failures) = sifted(faults, messages);
        let batch = filter_record_batch(&batch_of(&schema, columns, messages.len())?, &is_good)?;
        let good: Vec<&Message> = is_good.values().set_indices().map(|row| &messages[row]).collect();
        let mut output = Output { messages: Vec::new(), failures };
        self.run(&batch, &good, 0..good.len(), &mut output)?;
        output.failures.sort_by_key(|failure| failure.turn);
        Ok(output)
    }

    /// Halves the rows until those that fail stand alone.
    fn run(&self, batch: &RecordBatch, messages: &[&Message], rows: Range<usize>, output: &mut Output) -> Result<()> {
        let result = self.chain.run(batch.slice(rows.start, rows.len()));
        match result.and_then(|(result, kept)| encode(result, kept.iter().map(|row| messages[rows.start + row]))) {
            Ok(made) => output.messages.extend(made),
            Err(error) if rows.is_empty() || error.kind() == ErrorKind::Internal => return Err(error),
            Err(error) if rows.len() == 1 => output.failures.push(messages[rows.start].failed(error)),
            Err(_) => {
                let middle = rows.start + rows.len() / 2;
                self.run(batch, messages, rows.start..middle, output)?;
                self.run(batch, messages, middle..rows.end, output)?;
            }
        }
        Ok(())
    }
}

fn implied(name: &str, messages: &[Message], faults: &mut Faults) -> ArrayRef {
    let origins = messages.iter().map(|message| &*message.origin);
    match name {
        "_topic" => Arc::new(StringViewArray::from_iter_values(origins.map(|origin| &*origin.topic))),
        "_partition" => Arc::new(Int32Array::from_iter_values(origins.map(|origin| origin.partition))),
        "_offset" => Arc::new(Int64Array::from_iter_values(origins.map(|origin| origin.offset))),
        "_timestamp" => {
            Arc::new(TimestampMillisecondArray::from_iter(origins.map(|origin| origin.timestamp)).with_timezone("UTC"))
        }
        _ => Arc::new(StringViewArray::from_iter(messages.iter().enumerate().map(|(row, message)| {
            let key = str::from_utf8(message.content.key.as_deref()?);
            key.inspect_err(|_| _ = faults.entry(row).or_insert_with(|| "the key is not UTF-8 text".to_owned())).ok()
        }))),
    }
}

/// Each row becomes a JSON body, in place of its message's.
fn encode<'m>(mut result: RecordBatch, messages: impl ExactSizeIterator<Item = &'m Message>) -> Result<Vec<Message>> {
    if messages.len() == 0 {
        return Ok(Vec::new());
    }
    let keys = result
        .schema()
        .index_of(KEY)
        .ok()
        .map(|column| cast(&result.remove_column(column), &DataType::Utf8))
        .transpose()?;
    for (field, column) in result.schema().fields().iter().zip(result.columns()) {
        check_spelling(column).map_err(|cause| Error::data(format!("the column `{}` {cause}", field.name())))?;
    }
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(&result).and_then(|()| writer.finish())?;
    let lines = Bytes::from(writer.into_inner());
    let made = |(row, (message, line)): (usize, (&Message, &[u8]))| {
        let key = match keys.as_ref().map(AsArray::as_string::<i32>) {
            Some(keys) => keys.slice(row, 1).iter().flatten().next().map(|key| Bytes::copy_from_slice(key.as_bytes())),
            None => message.content.key.clone(),
        };
        let content = Content { body: Some(lines.slice_ref(line)), key, headers: message.content.headers.clone() };
        let route = message.topic().map(|topic| Box::new(Route { topic: Some(topic.to_owned()), ..Route::default() }));
        Message { route, ..message.with(content) }
    };
    Ok(messages.zip(lines.split(|byte| *byte == b'\n')).enumerate().map(made).collect())
}

/// Arrow would write null for the first kind of value, and the text of an error for the second.
fn check_spelling(column: &ArrayRef) -> Result<(), &'static str> {
    if column.data_type().is_floating() {
        let values = cast(column, &DataType::Float64).map_err(|_| "cannot be written")?;
        if values.as_primitive::<Float64Type>().iter().flatten().any(|value| !value.is_finite()) {
            return Err("is infinite or not a number, which JSON cannot hold");
        }
    } else if column.data_type().is_temporal() {
        cast_strictly(column, &DataType::Utf8).map_err(|_| "is outside the calendar")?;
    }
    column.to_data().child_data().iter().try_for_each(|inner| check_spelling(&make_array(inner.clone())))
}
