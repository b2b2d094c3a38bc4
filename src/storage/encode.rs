//! The Parquet of data files.

use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use datafusion::parquet::basic::{Compression, LogicalType, Type};
use datafusion::parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::bounds;
use crate::error::Result;

/// A file's content, the number of its rows, and its bounds.
pub(super) fn encode(schema: &SchemaRef, batches: Vec<RecordBatch>) -> Result<(Vec<u8>, usize, Arc<[u8]>)> {
    let (mut bytes, rows) = (Vec::new(), batches.iter().map(RecordBatch::num_rows).sum());
    let mut encoder = ArrowWriter::try_new(&mut bytes, Arc::clone(schema), Some(properties(schema)?))?;
    batches.into_iter().try_for_each(|batch| encoder.write(&batch))?;
    let bounds = bounds::of_file(&encoder.close()?, schema)?;
    Ok((bytes, rows, bounds))
}

fn properties(schema: &SchemaRef) -> Result<WriterProperties> {
    let mut properties =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_max_row_group_row_count(None);
    // Parquet's bounds leave NaN out, while a filter takes it for the greatest number.
    for column in ArrowSchemaConverter::new().convert(schema)?.columns() {
        if matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE)
            || column.logical_type_ref() == Some(&LogicalType::Float16)
        {
            properties = properties.set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None);
        }
    }
    Ok(properties.build())
}
