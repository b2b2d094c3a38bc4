//! The writer: threads turn batches into bytes, and the bytes reach the file in order.

mod cells;
mod records;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use futures::TryStreamExt;

pub(crate) use cells::cell_texts;
use records::RecordEncoder;

use super::Layout;
use crate::error::{Error, Result, shown_path};
use crate::operator::{Batches, Monitor, Threads};

#[derive(Debug, Clone, Default)]
pub(crate) struct WriteOptions {
    pub header: bool,
    /// Leave out the delimiter after the last record.
    pub open_ended: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct FlatWriter {
    pub layout: Arc<Layout>,
    pub options: WriteOptions,
}

impl FlatWriter {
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
        let last_delimiter = self.layout.record_delimiter.as_ref().filter(|_| self.options.open_ended);
        let held_back = last_delimiter
            .and_then(|delimiter| self.layout.charset.encode(delimiter.written()).ok())
            .unwrap_or_default();
        let mut is_first = true;
        let mut put = |bytes: &[u8]| {
            if bytes.is_empty() {
                return Ok(());
            }
            let before: &[u8] = if std::mem::take(&mut is_first) { &[] } else { &held_back };
            out.write_all(before)
                .and_then(|()| out.write_all(&bytes[..bytes.len() - held_back.len()]))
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
