//! Parquet files.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{ScalarValue, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::parquet::CachedParquetFileReaderFactory;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::object_store::{ObjectMeta, ObjectStoreExt};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use datafusion::parquet::basic::Compression;
use datafusion::parquet::errors::ParquetError;
use datafusion::parquet::file::metadata::ParquetMetaDataReader;
use datafusion::parquet::file::properties::WriterProperties;
use futures::TryStreamExt;

use super::files::{FilePattern, FoundFile};
use crate::error::{At, Error, Result, Span, shown_path};
use crate::operator::{Batches, Monitor, Plan};

/// Bounds the writer's memory when rows are wide.
const MAX_ROW_GROUP_BYTES: usize = 32 << 20;
/// Enough for most footers, which then take one request.
const FOOTER_BYTES: u64 = 64 << 10;
const SAMPLED_FILES: usize = 8;

/// Parquet files as a table. They are looked for when a scan is planned, and their columns match by name.
#[derive(Debug)]
pub(crate) struct ParquetTable {
    pub files: Vec<FilePattern>,
    schema: SchemaRef,
    span: Option<Span>,
}

impl ParquetTable {
    pub fn declared(files: Vec<FilePattern>, schema: SchemaRef, span: Span) -> Self {
        Self { files, schema, span: Some(span) }
    }

    /// With the columns of the first file.
    pub fn inferred(files: Vec<FilePattern>) -> Result<Self> {
        let first = footer(&files[0].find()?[0])?;
        let column = |field: &Arc<Field>| match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => Field::new(field.name(), DataType::Utf8View, true),
            other => Field::new(field.name(), other.clone(), true),
        };
        Ok(Self {
            files,
            schema: Arc::new(Schema::new(first.schema().fields().iter().map(column).collect::<Vec<_>>())),
            span: None,
        })
    }

    /// DataFusion would read a missing column as nulls, and cut a value to fit its type.
    fn checked_files(&self) -> Result<(Vec<FoundFile>, usize)> {
        let (files, mut rows) = (FilePattern::find_all(&self.files)?, 0);
        for path in &files {
            let footer = footer(path)?;
            rows += footer.metadata().file_metadata().num_rows() as usize;
            for wanted in self.schema.fields() {
                let (file, name) = (shown_path(path), wanted.name());
                let missing = || {
                    Error::data(format!("{file} has no column `{name}`"))
                        .suggesting(name, footer.schema().fields().iter().map(|field| field.name()))
                };
                let found = footer.schema().field_with_name(name).map_err(|_| missing())?.data_type();
                if !reads_as(found, wanted.data_type()) {
                    return Err(Error::data(format!(
                        "the column `{name}` of {file} is of type {found}, and cannot be read as {}",
                        wanted.data_type()
                    )));
                }
            }
        }
        Ok((files, rows))
    }
}

fn footer(path: &FoundFile) -> Result<ArrowReaderMetadata> {
    if let Some((bucket, object)) = path.object() {
        let (mut reader, mut wanted) = (ParquetMetaDataReader::new(), FOOTER_BYTES);
        loop {
            let range = object.size.saturating_sub(wanted)..object.size;
            let tail = bucket
                .request("read", &object.location, |store, key| async move { store.get_range(&key, range).await })?;
            match reader.try_parse_sized(&tail, object.size) {
                Err(ParquetError::NeedMoreData(bytes)) if bytes as u64 > wanted => wanted = bytes as u64,
                parsed => {
                    let found = parsed.and_then(|()| {
                        ArrowReaderMetadata::try_new(Arc::new(reader.finish()?), ArrowReaderOptions::new())
                    });
                    return found.map_err(|cause| Error::io("read", path, cause));
                }
            }
        }
    }
    let file = File::open(&**path).map_err(|cause| Error::io("read", path, cause))?;
    ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(|cause| Error::io("read", path, cause))
}

/// Whether a cast either keeps a value or fails. Only the digits of a time past the target's unit may go.
pub(super) fn reads_as(found: &DataType, wanted: &DataType) -> bool {
    use DataType::{
        Binary, BinaryView, Date32, Date64, Decimal32, Decimal64, Decimal128, Dictionary, FixedSizeBinary, Float64,
        LargeBinary, Null, Timestamp,
    };
    match (found, wanted) {
        (Dictionary(_, values), _) if found != wanted => reads_as(values, wanted),
        (Null, _)
        | (Date32 | Date64 | Timestamp(..), Timestamp(..))
        | (LargeBinary | BinaryView | FixedSizeBinary(_), Binary) => true,
        (Decimal32(_, from) | Decimal64(_, from) | Decimal128(_, from), Decimal128(_, to)) => from <= to,
        (_, Float64) => {
            found.is_floating() || found.primitive_width().is_some_and(|bytes| found.is_integer() && bytes <= 4)
        }
        _ => {
            found.equals_datatype(wanted)
                || (found.is_string() && wanted.is_string())
                || (found.is_integer() && (wanted.is_integer() || wanted.is_decimal()))
        }
    }
}

#[async_trait]
impl TableProvider for ParquetTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        let files = FilePattern::find_all(&self.files).ok()?;
        let sample: Vec<_> = sample(&files).collect();
        let footers: Vec<_> = sample.iter().map(|file| footer(file).ok()).collect::<Option<_>>()?;
        let rows: i64 = footers.iter().map(|footer| footer.metadata().file_metadata().num_rows()).sum();
        let scale = files.iter().map(FoundFile::bytes).sum::<u64>() as f64
            / sample.iter().map(|file| file.bytes()).sum::<u64>() as f64;
        let bounds = |field: &Field| {
            let of_file = |footer: &ArrowReaderMetadata| {
                let converter =
                    StatisticsConverter::try_new(field.name(), footer.schema(), footer.parquet_schema()).ok()?;
                let groups = footer.metadata().row_groups();
                Some([converter.row_group_mins(groups).ok()?, converter.row_group_maxes(groups).ok()?])
            };
            footers.iter().filter_map(of_file).flatten().collect()
        };
        Some(estimates(&self.schema, (rows as f64 * scale) as usize, bounds))
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Plan> {
        let checked = self.checked_files();
        let (paths, rows) = match &self.span {
            Some(span) => checked.at(span)?,
            None => checked?,
        };
        let file =
            |path: &FoundFile| path.object().map_or_else(|| local_file(path), |(_, object)| Ok(object.clone().into()));
        let files = paths.iter().map(file).collect::<Result<_>>()?;
        let buckets: Vec<_> = paths.iter().map(|path| path.object().map(|(bucket, _)| bucket)).collect();
        if !buckets.iter().all(|bucket| bucket.map(|own| &own.name) == buckets[0].map(|first| &first.name)) {
            return Err(
                Error::invalid("the Parquet files of one table must all be on the disk, or all in one bucket").into()
            );
        }
        let store =
            buckets[0].map_or_else(|| Ok(ObjectStoreUrl::local_filesystem()), |bucket| bucket.registered(session))?;
        let mut source =
            ParquetSource::new(self.schema()).with_table_parquet_options(session.default_table_options().parquet);
        // The cache goes by a file's size and time, and S3 gives the time only to the second.
        if buckets[0].is_none() {
            let runtime = session.runtime_env();
            let footers = runtime.cache_manager.get_file_metadata_cache();
            let readers = CachedParquetFileReaderFactory::new(runtime.object_store(&store)?, footers);
            source = source.with_parquet_file_reader_factory(Arc::new(readers));
        }
        // The optimiser hands the scan the filters above it, to skip row groups with.
        let config = FileScanConfigBuilder::new(store, Arc::new(source))
            .with_file_group(FileGroup::new(files))
            .with_statistics(Statistics::new_unknown(&self.schema).with_num_rows(Precision::Exact(rows)))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}

/// The few files from which a table's estimates are made. The first and the last are among them.
pub(crate) fn sample<F>(files: &[F]) -> impl Iterator<Item = &F> {
    let (last, others) = files.split_last().unzip();
    others.unwrap_or_default().iter().step_by(files.len().div_ceil(SAMPLED_FILES).max(1)).chain(last)
}

/// What the order of joins goes by: a table's rows, and the range of each number and date. `bounds` gives some values of a
/// column, with its least and its greatest among them.
pub(crate) fn estimates(schema: &Schema, rows: usize, bounds: impl Fn(&Field) -> Vec<ArrayRef>) -> Statistics {
    let mut known = Statistics::new_unknown(schema).with_num_rows(Precision::Inexact(rows));
    for (field, column) in schema.fields().iter().zip(&mut known.column_statistics) {
        let arrays = if field.data_type().is_primitive() { bounds(field) } else { Vec::new() };
        let values = arrays.iter().filter_map(|values| cast(values, field.data_type()).ok());
        let values: Vec<_> = values
            .flat_map(|values| (0..values.len()).filter_map(move |row| ScalarValue::try_from_array(&values, row).ok()))
            .filter(|value| !value.is_null())
            .collect();
        let order = |a: &&ScalarValue, b: &&ScalarValue| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
        let estimate = |value: Option<&ScalarValue>| value.cloned().map_or(Precision::Absent, Precision::Inexact);
        (column.min_value, column.max_value) =
            (estimate(values.iter().min_by(order)), estimate(values.iter().max_by(order)));
    }
    known
}

fn local_file(path: &Path) -> Result<PartitionedFile> {
    let found = path.metadata().map_err(|cause| Error::io("read", path, cause))?;
    // For the cache of footers. A copy can keep the time of modification, but not that of the last change.
    let last_modified = chrono::DateTime::from_timestamp(found.ctime(), found.ctime_nsec() as u32).unwrap_or_default();
    let location = datafusion::object_store::path::Path::from_filesystem_path(path)
        .map_err(|cause| Error::io("read", path, cause))?;
    Ok(ObjectMeta { location, last_modified, size: found.len(), e_tag: None, version: None }.into())
}

fn writer<W: Write + Send>(out: W, schema: SchemaRef) -> Result<ArrowWriter<W>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_bytes(Some(MAX_ROW_GROUP_BYTES));
    Ok(ArrowWriter::try_new(out, schema, Some(properties.build()))?)
}

/// Writes all the batches to `out`, which `path` names in messages.
pub(crate) async fn write(
    mut batches: Batches,
    schema: SchemaRef,
    out: &mut (dyn Write + Send),
    path: &Path,
    monitor: &Monitor,
) -> Result<()> {
    let mut writer = writer(out, schema)?;
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch).map_err(|cause| Error::io("write", path, cause))?;
        monitor.observed().rows.written += batch.num_rows() as u64;
    }
    writer.close().map(drop).map_err(|cause| Error::io("write", path, cause))
}
