//! Arrow IPC files, which a graph's RAW nodes write and read.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, Schema, SchemaRef};
use datafusion::arrow::ipc::reader::FileReader;
use datafusion::arrow::ipc::writer::FileWriter;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::project_schema;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};

use super::files::{FilePattern, FoundFile};
use super::parquet::reads_as;
use crate::error::{At, Error, Result, Span, shown_path};
use crate::operator::{Batches, Monitor, Operator, Plan, batch_of, cast_strictly};

pub(crate) async fn write(
    mut batches: Batches,
    schema: &Schema,
    out: &mut (dyn Write + Send),
    path: &Path,
    monitor: &Monitor,
) -> Result<()> {
    let failed = |cause| Error::io("write", path, cause);
    let mut writer = FileWriter::try_new_buffered(out, schema).map_err(failed)?;
    while let Some(batch) = batches.try_next().await? {
        writer.write(&crate::operator::compact(batch.clone())?).map_err(failed)?;
        monitor.observed().rows.written += batch.num_rows() as u64;
    }
    writer.finish().map_err(failed)
}

/// Files as a table. They are looked for when a scan starts, and their columns match by name.
#[derive(Debug, Clone)]
pub(crate) struct ArrowTable {
    pub files: Vec<FilePattern>,
    pub schema: SchemaRef,
    pub span: Span,
}

#[async_trait]
impl TableProvider for ArrowTable {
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
        Ok(Self { schema, ..self.clone() }.plan(Vec::new())?)
    }
}

impl fmt::Display for ArrowTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "files=[{}]", self.files.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}

impl Operator for ArrowTable {
    const NAME: &'static str = "ArrowScan";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let files = FilePattern::find_all(&self.files).at(&self.span)?;
        let (monitor, span) = (Monitor::of(&context), self.span.clone());
        let batches = stream::iter(files)
            .map(move |file| batches(file, Arc::clone(&self.schema)).map(stream::iter))
            .try_flatten();
        Ok(batches
            .inspect_ok(move |batch| monitor.observed().rows.read += batch.num_rows() as u64)
            .map(move |batch| batch.at(&span))
            .boxed())
    }
}

fn batches(file: FoundFile, schema: SchemaRef) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
    let reader =
        FileReader::try_new_buffered(file.seekable(true)?, None).map_err(|cause| Error::io("read", &file, cause))?;
    let (own, shown) = (reader.schema(), shown_path(&file));
    let position = |wanted: &FieldRef| match own.column_with_name(wanted.name()) {
        Some((position, found))
            if found.data_type() == wanted.data_type() || reads_as(found.data_type(), wanted.data_type()) =>
        {
            Ok(position)
        }
        Some((_, found)) => Err(Error::data(format!(
            "the column `{}` of {shown} is of type {}, and cannot be read as {}",
            wanted.name(),
            found.data_type(),
            wanted.data_type()
        ))),
        None => Err(Error::data(format!("{shown} has no column `{}`", wanted.name()))
            .suggesting(wanted.name(), own.fields().iter().map(|own| own.name()))),
    };
    let positions: Vec<usize> = schema.fields().iter().map(position).collect::<Result<_>>()?;
    Ok(reader.map(move |batch| {
        let batch = batch.map_err(|cause| Error::io("read", &file, cause))?;
        let columns = positions
            .iter()
            .zip(schema.fields())
            .map(|(&position, field)| cast_strictly(batch.column(position), field.data_type()));
        batch_of(
            &schema,
            columns.collect::<Result<_, _>>().map_err(|cause| Error::io("read", &file, cause))?,
            batch.num_rows(),
        )
    }))
}
