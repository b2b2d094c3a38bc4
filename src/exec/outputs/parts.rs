//! Writes one sink's rows into many files. They are written one after the other, so only one is ever open, into a
//! hidden folder from which they are renamed.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::hash::Hasher;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::Int64Type;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::Mutex;

use super::content::Writing;
use crate::connect::files::sync_folder;
use crate::error::{Error, Result, shown_path};
use crate::job::OutputFile;
use crate::operator::Batches;
use crate::storage::StagedFile;

const MAX_PARTS: usize = 100_000;

pub(in crate::exec) struct StagedParts {
    file: OutputFile,
    folder: PathBuf,
    /// Part `n` is the file `n` in the folder. Those on the disk have their resolved paths.
    parts: Vec<(OutputFile, PathBuf)>,
    _lock: Option<StagedFile>,
}

/// A file that is never published. Its lock stands for all the parts.
pub(super) fn lock_path(file: &OutputFile) -> Result<PathBuf> {
    let (folder, mut hasher) = (file.common_folder(), fnv::FnvHasher::default());
    hasher.write(file.path.strip_prefix(&folder).unwrap_or(&file.path).as_os_str().as_encoded_bytes());
    let is_missing = !file.make_folders && !folder.is_dir();
    let path = if is_missing { file.path.clone() } else { folder.join(format!("parts-{:016x}", hasher.finish())) };
    StagedFile::resolve(&path, file.make_folders)
}

impl StagedParts {
    /// Without a lock, the parts are not for the disk.
    pub(super) fn new(file: &OutputFile, lock: Option<StagedFile>) -> Result<Self> {
        let folder = match &lock {
            Some(lock) => lock
                .target()
                .with_file_name(format!(".{}.lineal-parts", lock.target().file_name().unwrap_or_default().display())),
            None => tempfile::tempdir().map_err(|cause| Error::io("stage", &file.path, cause))?.keep(),
        };
        Ok(Self { file: file.clone(), folder, parts: Vec::new(), _lock: lock })
    }

    fn staged(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string())
    }

    pub(super) async fn write(&mut self, batches: Batches, mut writing: Writing<'_>) -> Result<()> {
        let (file, path) = (self.file.clone(), self.file.path.clone());
        let failed = |cause| Error::io("stage", &path, cause);
        // A killed run, or an earlier attempt, may have left files.
        fs::remove_dir_all(&self.folder).ok();
        fs::create_dir(&self.folder).map_err(failed)?;
        let is_partitioned = file.parts.as_ref().is_some_and(|parts| parts.partition.is_some());
        let width = writing.schema.fields().len() - file.naming_columns();
        writing.schema = Arc::new(writing.schema.project(&Vec::from_iter(0..width))?);
        let most = file.parts.as_ref().and_then(|parts| parts.split.as_ref()).map_or(u64::MAX, |(_, most)| *most);
        let rows = Arc::new(Mutex::new(Rows { batches, next: None, width }));
        // For each part: its partition's first row in the input, its key, and its counter.
        let (mut written, mut last): (Vec<(i64, String, u64)>, Option<i64>) = (Vec::new(), None);
        loop {
            let head = rows.lock().await.head().await?;
            let Some((partition, row, key)) =
                head.or((written.is_empty() && file.even_if_empty && !is_partitioned).then(Default::default))
            else {
                break;
            };
            let before = written.last().filter(|_| last == Some(partition));
            let (first_row, counter) = before.map_or((row, 0), |(first_row, _, counter)| (*first_row, counter + 1));
            last = Some(partition);
            if written.len() == MAX_PARTS {
                return Err(Error::data(format!("{} would be more than 100,000 files, the limit", shown_path(&path))));
            }
            // Only a part that is appended to needs its name yet, and then that has no number.
            let part = file.part(&key, 0, counter)?;
            let content = File::options().read(true).write(true).create_new(true).open(self.staged(written.len()));
            let mut staged = StagedFile::scratch(part.path.clone(), content)?;
            writing.write(Rows::part(&rows, partition, most), &part, &mut staged).await?;
            staged.file().sync_data().map_err(failed)?;
            written.push((first_row, key, counter));
        }
        self.name(&written)
    }

    fn name(&mut self, written: &[(i64, String, u64)]) -> Result<()> {
        let first_rows = Vec::from_iter(written.iter().map(|(row, ..)| *row).collect::<BTreeSet<_>>());
        let mut taken = HashSet::new();
        self.parts.clear();
        for (first_row, key, counter) in written {
            let part = self.file.part(key, first_rows.partition_point(|other| other < first_row), *counter)?;
            let holder = part.place.holder();
            let path = if holder.is_on_disk() {
                StagedFile::resolve(&holder.path(), part.make_folders)?
            } else {
                holder.path()
            };
            // What would stop a renaming must show before the first.
            match holder.is_on_disk().then(|| path.metadata()) {
                Some(Ok(found)) if found.is_dir() => return Err(Error::io("write", &path, "it is a folder")),
                Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::io("write", &path, cause));
                }
                _ => {}
            }
            if !taken.insert(path.clone()) {
                return Err(Error::data(format!("two partitions would both be written to {}", shown_path(&path))));
            }
            self.parts.push((part, path));
        }
        Ok(())
    }

    /// The parts that are not for the disk.
    pub(super) async fn upload(&self) -> Result<()> {
        for (number, (part, _)) in
            self.parts.iter().enumerate().filter(|(_, (part, _))| !part.place.holder().is_on_disk())
        {
            let content = File::open(self.staged(number)).map_err(|cause| Error::io("stage", &part.path, cause))?;
            part.place.holder().upload(content, part.make_folders).await?;
        }
        Ok(())
    }

    /// The others.
    pub(super) fn publish(&self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (number, (_, path)) in
            self.parts.iter().enumerate().filter(|(_, (part, _))| part.place.holder().is_on_disk())
        {
            let kept =
                path.metadata().map_or(Ok(()), |old| fs::set_permissions(self.staged(number), old.permissions()));
            kept.and_then(|()| fs::rename(self.staged(number), path))
                .map_err(|cause| Error::io("replace", path, cause))?;
            folders.insert(path.parent().unwrap_or(Path::new("/")));
        }
        folders.into_iter().try_for_each(sync_folder)
    }
}

impl Drop for StagedParts {
    fn drop(&mut self) {
        // If this fails, the next writer clears the folder.
        fs::remove_dir_all(&self.folder).ok();
    }
}

/// The sink's rows, of which each part takes a stretch.
struct Rows {
    batches: Batches,
    next: Option<RecordBatch>,
    /// Without the columns that tell the partition.
    width: usize,
}

impl Rows {
    /// The values of [`Parts::COLUMNS`] in the next row.
    async fn head(&mut self) -> Result<Option<(i64, i64, String)>> {
        while self.next.as_ref().is_none_or(|batch| batch.num_rows() == 0) {
            self.next = self.batches.try_next().await?;
            if self.next.is_none() {
                self.batches = stream::empty().boxed();
                return Ok(None);
            }
        }
        Ok(self.next.as_ref().map(|batch| match &batch.columns()[self.width..] {
            [partition, row, key] => {
                let [partition, row] = [partition, row].map(|array| array.as_primitive::<Int64Type>().value(0));
                (partition, row, key.as_string_view().value(0).to_owned())
            }
            _ => Default::default(),
        }))
    }

    async fn take(&mut self, partition: i64, most: u64) -> Result<Option<RecordBatch>> {
        let goes_on = most > 0 && self.head().await?.is_some_and(|head| head.0 == partition);
        let Some(batch) = self.next.take_if(|_| goes_on) else { return Ok(None) };
        let own = batch
            .columns()
            .get(self.width)
            .map(|all| all.as_primitive::<Int64Type>().values().partition_point(|&other| other == partition));
        let rows = own.unwrap_or(batch.num_rows()).min(most.try_into().unwrap_or(usize::MAX));
        self.next = Some(batch.slice(rows, batch.num_rows() - rows));
        Ok(Some(batch.slice(0, rows).project(&Vec::from_iter(0..self.width))?))
    }

    fn part(rows: &Arc<Mutex<Self>>, partition: i64, most: u64) -> Batches {
        let next = move |(rows, left): (Arc<Mutex<Self>>, u64)| async move {
            let batch = rows.lock().await.take(partition, left).await?;
            Ok(batch.map(|batch| (batch.clone(), (rows, left - batch.num_rows() as u64))))
        };
        stream::try_unfold((Arc::clone(rows), most), next).boxed()
    }
}
