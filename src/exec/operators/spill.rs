//! Batches on disk, and what they weigh in memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch};
use datafusion::arrow::datatypes::{ByteViewType, Schema};
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use futures::{StreamExt, stream};

use crate::error::{Error, Result};
use crate::operator::{Batches, batch_of};

/// A file with no name, so that not even a killed process leaves it behind. It lies in `TMPDIR`.
#[derive(Debug, Clone)]
pub(super) struct SpillFile(Arc<File>);

pub(super) struct SpillWriter {
    file: Arc<File>,
    writer: StreamWriter<BufWriter<Arc<File>>>,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::io("spill to", &std::env::temp_dir(), cause).with_hint("set TMPDIR to a folder with room")
}

impl SpillWriter {
    pub fn new(schema: &Schema) -> Result<Self> {
        let file = Arc::new(tempfile::tempfile().map_err(failed)?);
        Ok(Self { writer: StreamWriter::try_new_buffered(Arc::clone(&file), schema).map_err(failed)?, file })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        self.writer.write(&compact(batch)?).map_err(failed)
    }

    pub fn finish(mut self) -> Result<SpillFile> {
        self.writer.finish().and_then(|()| self.writer.flush()).map_err(failed)?;
        Ok(SpillFile(self.file))
    }
}

impl SpillFile {
    /// Several readers may be open at once.
    pub fn read(&self) -> Result<Batches> {
        let reader = StreamReader::try_new(BufReader::new(Cursor { file: Arc::clone(&self.0), offset: 0 }), None)
            .map_err(failed)?;
        Ok(stream::iter(reader).map(|batch| batch.map_err(failed)).boxed())
    }
}

struct Cursor {
    file: Arc<File>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|&length| self.offset += length as u64)
    }
}

/// Copies the text that a batch uses out of buffers that mostly hold other text, so that it can be kept and weighed.
pub(crate) fn compact(batch: RecordBatch) -> Result<RecordBatch> {
    fn compacted<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let mut held = array.data_buffers().iter().scan(0, |held, buffer| {
            *held += buffer.len();
            Some(*held)
        });
        let allowed = if array.data_buffers().is_empty() { 0 } else { array.total_buffer_bytes_used() * 3 / 2 };
        held.any(|held| held > allowed).then(|| Arc::new(array.gc()) as ArrayRef)
    }
    let (schema, mut columns, rows) = batch.into_parts();
    for column in &mut columns {
        if let Some(smaller) =
            column.as_string_view_opt().and_then(compacted).or_else(|| column.as_binary_view_opt().and_then(compacted))
        {
            *column = smaller;
        }
    }
    batch_of(&schema, columns, rows)
}

/// The bytes of a compact batch. Columns read from disk share one allocation, so capacities would count it many times.
pub(crate) fn weight(batch: &RecordBatch) -> usize {
    let weigh = |column: &ArrayRef| match column.as_string_view_opt() {
        Some(texts) => texts.len() * 16 + texts.data_buffers().iter().map(|buffer| buffer.len()).sum::<usize>(),
        None => column.to_data().get_slice_memory_size().unwrap_or_else(|_| column.get_array_memory_size()),
    };
    batch.columns().iter().map(|column| weigh(column) + 256).sum()
}
