//! JSON files: one array of objects, or one object after another as in JSON Lines.

mod floats;
mod shape;

use std::fmt;
use std::io::{BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::json::writer::{JsonArray, JsonFormat, LineDelimited};
use datafusion::arrow::json::{ReaderBuilder, WriterBuilder};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::project_schema;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::value::RawValue;

use self::shape::Shape;
use super::files::FoundFile;
use crate::error::{Error, Result, shown_path};
use crate::operator::{Batches, Monitor, Operator, Plan, Threads, batch_of};

const BATCH_ROWS: usize = 4096;

#[derive(Debug)]
pub(crate) struct JsonTable {
    files: Vec<FoundFile>,
    schema: SchemaRef,
}

type Objects = Box<dyn Iterator<Item = Result<Box<RawValue>>> + Send>;

/// The records of a file as text, so that no digit of a number is lost. An array is held in memory whole.
fn objects(path: &FoundFile) -> Result<Objects> {
    let content =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(path.open()?);
    let file = shown_path(path);
    let values = serde_json::Deserializer::from_reader(BufReader::new(content)).into_iter::<Box<RawValue>>();
    Ok(Box::new(values.flat_map(move |value| {
        let items = value.and_then(|value| {
            if value.get().starts_with('[') { serde_json::from_str(value.get()) } else { Ok(vec![value]) }
        });
        items.map_or_else(
            |cause| vec![Err(Error::data(format!("{file}: bad JSON: {cause}")))],
            |items: Vec<_>| items.into_iter().map(Ok).collect(),
        )
    })))
}

impl JsonTable {
    /// Reads every record, so that no later value can break a type.
    pub fn inferred(files: Vec<FoundFile>) -> Result<Self> {
        let mut shape = Shape::Object(Vec::new());
        for path in &files {
            for (index, object) in objects(path)?.enumerate() {
                shape
                    .widen(&object?, "the record", 0)
                    .map_err(|cause| Error::data(format!("{}: record {}: {cause}", shown_path(path), index + 1)))?;
            }
        }
        match shape.fields() {
            fields if fields.is_empty() => {
                Err(Error::data(format!("{} has no records, so its columns are not known", shown_path(&files[0]))))
            }
            fields => Ok(Self { files, schema: Arc::new(Schema::new(fields)) }),
        }
    }
}

#[async_trait]
impl TableProvider for JsonTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> DataFusionResult<Plan> {
        let schema = project_schema(&self.schema, projection)?;
        Ok(Self { files: self.files.clone(), schema }.plan(Vec::new())?)
    }
}

impl fmt::Display for JsonTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "files=[{}]", self.files.iter().map(|path| shown_path(path)).collect::<Vec<_>>().join(", "))
    }
}

impl Operator for JsonTable {
    const NAME: &'static str = "JsonScan";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(self.schema()))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let records = stream::iter(self.files.clone()).map(|path| objects(&path).map(stream::iter)).try_flatten();
        let monitor = Monitor::of(&context);
        let decode = move |records: Vec<Box<RawValue>>| {
            monitor.observed().rows.read += records.len() as u64;
            let mut decoder = ReaderBuilder::new(self.schema())
                .with_batch_size(BATCH_ROWS + 1)
                .with_coerce_primitive(true)
                .build_decoder()?;
            records.iter().try_for_each(|record| decoder.decode(record.get().as_bytes()).map(drop))?;
            let columns =
                if self.schema.fields().is_empty() { None } else { decoder.flush()? }.map(|batch| batch.into_parts().1);
            batch_of(&self.schema, columns.unwrap_or_default(), records.len())
        };
        Ok(Threads::of(&context).map(records.try_chunks(BATCH_ROWS).map_err(|failure| failure.1), decode))
    }
}

/// Writes all the batches to `out`, which `path` names in messages.
pub(crate) async fn write(
    batches: Batches,
    as_lines: bool,
    out: &mut (dyn Write + Send),
    path: &Path,
    monitor: &Monitor,
) -> Result<()> {
    if as_lines {
        return write_as::<LineDelimited>(batches, out, path, monitor).await;
    }
    write_as::<JsonArray>(batches, out, path, monitor).await?;
    writeln!(out).map_err(|cause| Error::io("write", path, cause))
}

async fn write_as<F: JsonFormat>(
    mut batches: Batches,
    out: &mut (dyn Write + Send),
    path: &Path,
    monitor: &Monitor,
) -> Result<()> {
    let mut writer = WriterBuilder::new()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(floats::NamedFloats))
        .build::<_, F>(out);
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch).map_err(|cause| Error::io("write", path, cause))?;
        monitor.observed().rows.written += batch.num_rows() as u64;
    }
    writer.finish().map_err(|cause| Error::io("write", path, cause))
}
