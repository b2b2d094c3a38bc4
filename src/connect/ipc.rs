//! Schemas and cursors are stored as Arrow IPC streams, which hold every type exactly.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::ipc::MetadataVersion;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::{IpcWriteOptions, StreamWriter};

use crate::error::Result;

pub(crate) fn encode(batch: &RecordBatch) -> Result<Vec<u8>> {
    let least_padding = IpcWriteOptions::try_new(8, false, MetadataVersion::V5)?;
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), batch.schema_ref(), least_padding)?;
    if batch.num_rows() > 0 {
        writer.write(batch)?;
    }
    Ok(writer.into_inner()?)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<RecordBatch> {
    let mut reader = StreamReader::try_new(bytes, None)?;
    Ok(reader.next().transpose()?.unwrap_or_else(|| RecordBatch::new_empty(reader.schema())))
}

/// Serde's form of a schema.
pub(crate) mod schema {
    use datafusion::arrow::datatypes::SchemaRef;
    use serde::{Deserializer, Serializer, de, ser};

    use super::{RecordBatch, decode, encode};
    use crate::text::portable::bytes;

    pub fn serialize<S: Serializer>(schema: &SchemaRef, out: S) -> Result<S::Ok, S::Error> {
        bytes::serialize(&encode(&RecordBatch::new_empty(schema.clone())).map_err(ser::Error::custom)?, out)
    }

    pub fn deserialize<'d, D: Deserializer<'d>>(input: D) -> Result<SchemaRef, D::Error> {
        decode(&bytes::deserialize::<Vec<u8>, _>(input)?).map(|batch| batch.schema()).map_err(de::Error::custom)
    }
}
