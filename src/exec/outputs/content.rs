//! Turns rows into the bytes of one file: after its old content, packed, or as an entry of an archive.

use std::io::{self, Write};
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::connect::files::replace_entry;
use crate::connect::{arrow_file, json, parquet};
use crate::error::{Error, Result};
use crate::exec::print;
use crate::job::{OutputFile, Target};
use crate::operator::{Batches, Monitor, Threads};
use crate::storage::StagedFile;

#[derive(Clone)]
pub(super) struct Writing<'w> {
    pub target: &'w Target,
    pub schema: SchemaRef,
    pub context: &'w Arc<TaskContext>,
}

impl Writing<'_> {
    pub async fn write(&self, batches: Batches, file: &OutputFile, staged: &mut StagedFile) -> Result<()> {
        staged.begin()?;
        let Some(entry) = file.place.entry() else { return self.write_plain(batches, file, staged).await };
        let mut content = StagedFile::scratch(file.path.clone(), tempfile::tempfile())?;
        self.write_plain(batches, file, &mut content).await?;
        let content = content.file().try_clone().map_err(|cause| Error::io("stage", &file.path, cause))?;
        replace_entry(file.place.holder().existing()?.as_ref(), entry, content, staged.file(), &file.path)
    }

    async fn write_plain(&self, batches: Batches, file: &OutputFile, staged: &mut StagedFile) -> Result<()> {
        let (path, monitor) = (&file.path, &Monitor::of(self.context));
        let failed = |cause| Error::io("write", path, cause);
        let wants_old = file.append || matches!(self.target, Target::Xlsx(_, writer) if writer.keeps_others);
        let existing = if wants_old && !staged.is_direct() { file.place.existing()? } else { None };
        let mut old = existing.as_ref().filter(|_| file.append).map(|old| old.seekable(false)).transpose()?;
        let is_empty = old.as_mut().map_or(Ok(0), |old| io::copy(old, staged.file())).map_err(failed)? == 0;
        let (mut packed, mut plain) = (None, None);
        let out: &mut (dyn Write + Send) = if file.place.is_gzip() {
            packed.insert(GzEncoder::new(staged, Compression::default()))
        } else {
            plain.insert(staged)
        };
        match self.target {
            Target::Flat(_, writer) => {
                let writer = if is_empty {
                    out.write_all(writer.layout.charset.mark()).map_err(failed)?;
                    writer.clone()
                } else {
                    writer.appending_to(old.as_mut().filter(|_| !file.place.is_gzip()), path)?
                };
                writer.write(batches, out, path, Threads::of(self.context), monitor).await?;
            }
            Target::Structure(_, writer) => writer.write(batches, is_empty, out, path, monitor).await?,
            Target::Print(_, layout) => print::write(batches, layout, out, path).await?,
            Target::Json { as_lines, .. } => json::write(batches, *as_lines, out, path, monitor).await?,
            Target::Xlsx(_, writer) => writer.write(batches, existing, out, path, monitor).await?,
            Target::Arrow(_) => arrow_file::write(batches, &self.schema, out, path, monitor).await?,
            _ => parquet::write(batches, Arc::clone(&self.schema), out, path, monitor).await?,
        }
        packed.map_or(Ok(()), |packed| packed.finish().map(drop)).map_err(failed)
    }
}
