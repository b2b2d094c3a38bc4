//! The writer: threads turn batches into bytes, and the bytes reach the file in order.

mod cells;
mod records;
mod structure;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;

pub(crate) use cells::cell_texts;
use records::RecordEncoder;
pub(crate) use structure::{Mask, StructureWriter};

use super::Layout;
use crate::error::{Error, Result, shown_path};
use crate::operator::{Batches, Monitor, Threads};

#[derive(Debug, Clone, Default)]
pub(crate) struct WriteOptions {
    pub header: bool,
    /// Leave out the delimiter after the last record.
    pub open_ended: bool,
    /// The file's last record has no delimiter, so one goes before the first new record.
    pub closes_old_record: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct FlatWriter {
    pub layout: Arc<Layout>,
    pub options: WriteOptions,
}

impl FlatWriter {
    /// The writer that adds records to a file that already has some. `old` is its content, unless that is packed.
    pub fn appending_to(&self, old: Option<&mut File>, path: &Path) -> Result<Self> {
        let mut closes_old_record = self.options.open_ended;
        if let Some((delimiter, old)) = self.layout.record_delimiter.as_ref().zip(old) {
            let tail = last_bytes(old).map_err(|cause| Error::io("read", path, cause))?;
            let mut ends =
                delimiter.accepted().filter_map(|end| self.layout.charset.encode(str::from_utf8(end).ok()?).ok());
            closes_old_record = !ends.any(|end| tail.ends_with(&end));
        }
        Ok(Self {
            layout: Arc::clone(&self.layout),
            options: WriteOptions { header: false, closes_old_record, ..self.options },
        })
    }

    /// Writes all the batches to `out`, which `path` names in messages.
    pub async fn write(
        &self,
        batches: Batches,
        out: &mut (dyn Write + Send),
        path: &Path,
        threads: Threads,
        monitor: &Monitor,
    ) -> Result<()> {
        let encoder = Arc::new(RecordEncoder::new(Arc::clone(&self.layout)));
        let failed = |error: Error| error.map_message(|cause| format!("cannot write {}: {cause}", shown_path(path)));
        let delimiter = self
            .layout
            .record_delimiter
            .as_ref()
            .and_then(|end| self.layout.charset.encode(end.written()).ok())
            .unwrap_or_default();
        let held_back = if self.options.open_ended { delimiter.len() } else { 0 };
        let mut is_open = self.options.closes_old_record;
        let mut put = |bytes: &[u8]| {
            if bytes.is_empty() {
                return Ok(());
            }
            let before: &[u8] = if std::mem::replace(&mut is_open, held_back > 0) { &delimiter } else { &[] };
            out.write_all(before)
                .and_then(|()| out.write_all(&bytes[..bytes.len() - held_back]))
                .map_err(|cause| Error::io("write", path, cause))
        };
        if self.options.header {
            put(&encoder.header().map_err(failed)?)?;
        }
        let mut harmed = vec![0; self.layout.fields.len()];
        let mut chunks = threads.map(batches, move |batch| Ok(encoder.encode(&batch)));
        while let Some(chunk) = chunks.try_next().await? {
            let chunk = chunk.map_err(failed)?;
            put(&chunk.bytes)?;
            harmed.iter_mut().zip(chunk.harmed).for_each(|(total, count)| *total += count);
            monitor.observed().rows.written += chunk.rows as u64;
        }
        for (field, count) in self.layout.fields.iter().zip(harmed).filter(|(_, count)| *count > 0) {
            let harm = match field.delimiter() {
                Some(_) => "hold a delimiter and are not quoted, so the file will not read back the same",
                None => "were cut to the field's width",
            };
            monitor.warn(format!("{}: {count} value(s) of field `{}` {harm}", shown_path(path), field.name));
        }
        Ok(())
    }
}

/// Enough of a file's end to hold the longest delimiter.
fn last_bytes(file: &mut File) -> std::io::Result<Vec<u8>> {
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1024)))?;
    file.read_to_end(&mut tail).map(|_| tail)
}
