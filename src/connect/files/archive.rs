//! ZIP archives.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::found::{FoundFile, Origin};
use crate::error::{Error, Result, locked};

#[derive(Debug)]
pub(super) struct Archive {
    content: Mutex<ZipArchive<File>>,
    pub modified: Option<i64>,
}

pub(super) fn path_of(archive: &Path, entry: &str) -> PathBuf {
    format!("{}#{entry}", archive.display()).into()
}

fn open(archive: &FoundFile) -> Result<ZipArchive<File>> {
    ZipArchive::new(archive.seekable(true)?).map_err(|cause| Error::io("read", archive, cause))
}

/// `is_wanted` gets each file's number among the files, and its name.
pub(super) fn entries(archive: &FoundFile, is_wanted: impl Fn(usize, &str) -> Result<bool>) -> Result<Vec<FoundFile>> {
    let (mut content, mut files) = (open(archive)?, Vec::new());
    let failed = |cause| Error::io("read", archive, cause);
    for position in 0..content.len() {
        let entry = content.by_index_raw(position).map_err(failed)?;
        if entry.is_file() {
            files.push((entry.name().map_err(failed)?.into_owned(), position, entry.size()));
        }
    }
    let (shared, mut found) =
        (Arc::new(Archive { content: Mutex::new(content), modified: archive.modified() }), Vec::new());
    for (number, (name, position, bytes)) in files.into_iter().enumerate() {
        if is_wanted(number, &name)? {
            found.push(FoundFile::new(path_of(archive, &name), Origin::Entry(Arc::clone(&shared), position, bytes)));
        }
    }
    Ok(found)
}

impl Archive {
    /// Fails at the end if the checksum is wrong.
    pub fn extract(&self, position: usize, out: &mut dyn Write) -> io::Result<()> {
        io::copy(&mut locked(&self.content).by_index(position)?, out).map(drop)
    }
}

/// Writes an archive that has this entry, and all the others of the old one.
pub(crate) fn replace_entry(
    old: Option<&FoundFile>,
    name: &str,
    mut content: File,
    out: &mut File,
    path: &Path,
) -> Result<()> {
    let mut old = old.filter(|old| old.bytes() > 0).map(open).transpose()?;
    let mut write = || -> zip::result::ZipResult<()> {
        let mut archive = ZipWriter::new(io::BufWriter::new(&mut *out));
        if let Some(old) = &mut old {
            for position in 0..old.len() {
                let entry = old.by_index_raw(position)?;
                if entry.name()? != name {
                    archive.raw_copy_file(entry)?;
                }
            }
        }
        archive.start_file(
            name,
            SimpleFileOptions::default().large_file(content.metadata()?.len() > u64::from(u32::MAX / 2)),
        )?;
        content.rewind()?;
        io::copy(&mut content, &mut archive)?;
        Ok(archive.finish()?.flush()?)
    };
    write().map_err(|cause| Error::io("write", path, cause))
}
