//! Batches on disk.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::Schema;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use futures::{StreamExt, stream};

use crate::error::{Error, Result};
use crate::operator::{Batches, compact};

/// A file with no name, so that not even a killed process leaves it behind. It lies in `TMPDIR`.
#[derive(Debug, Clone)]
pub(in crate::exec) struct SpillFile(Arc<File>);

pub(in crate::exec) struct SpillWriter {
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
