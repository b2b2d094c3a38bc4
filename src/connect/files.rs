//! Finding files, on the disk or in S3, and seeing through gzip.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use object_store::{ObjectMeta, ObjectStoreExt};

use super::bucket::Bucket;
use super::connections::Connections;
use crate::error::{Error, ErrorKind, Result, shown_path};
use crate::project::s3_location;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A path that may hold wildcards, and where it starts.
#[derive(Debug, Clone)]
pub(crate) struct FilePattern {
    start: Start,
    pattern: String,
}

#[derive(Debug, Clone)]
enum Start {
    /// Unless the pattern is absolute.
    Folder(PathBuf),
    Bucket(Bucket),
}

/// A file that exists. As a path, one in S3 is its URL.
#[derive(Debug, Clone)]
pub(crate) struct FoundFile {
    path: PathBuf,
    pub object: Option<(Bucket, ObjectMeta)>,
}

impl FilePattern {
    pub fn new(folder: &Path, pattern: &str) -> Self {
        Self { start: Start::Folder(folder.to_owned()), pattern: pattern.to_owned() }
    }

    /// A path from the project's folder, or an `s3://` URL.
    pub fn of(pattern: &str, project: &Path, connections: &Connections) -> Result<Self> {
        Ok(match s3_location(pattern) {
            Some((bucket, key)) => Self { start: Start::Bucket(connections.bucket(bucket)?), pattern: key.to_owned() },
            None => Self::new(project, pattern),
        })
    }

    pub fn path(&self) -> PathBuf {
        match &self.start {
            Start::Folder(folder) => folder.join(&self.pattern).components().collect(),
            Start::Bucket(bucket) => format!("{bucket:?}/{}", self.pattern).into(),
        }
    }

    /// `None` on the disk.
    pub fn object(&self) -> Result<Option<(Bucket, object_store::path::Path)>> {
        let Start::Bucket(bucket) = &self.start else { return Ok(None) };
        if self.pattern.is_empty() || self.pattern.ends_with('/') {
            return Err(Error::invalid(format!("{self} names no object")).with_hint("add its key, or a wildcard"));
        }
        Ok(Some((bucket.clone(), bucket.key(&self.pattern)?)))
    }

    /// The files, in the order of their names. No match is an error: it would look like no rows.
    pub fn find(&self) -> Result<Vec<FoundFile>> {
        let mut files = match (&self.start, self.object()?) {
            (Start::Folder(folder), _) => {
                self.on_disk(folder)?.into_iter().map(|path| FoundFile { path, object: None }).collect()
            }
            (_, object) => object.map(|(bucket, key)| self.in_bucket(&bucket, &key)).transpose()?.unwrap_or_default(),
        };
        files.sort_by(|one, other| one.path.cmp(&other.path));
        if files.is_empty() { Err(Error::new(ErrorKind::Io, format!("no file matches {self}"))) } else { Ok(files) }
    }

    /// Hidden files stay out, among them the staging files of a writer.
    fn options() -> glob::MatchOptions {
        glob::MatchOptions { require_literal_leading_dot: true, require_literal_separator: true, case_sensitive: true }
    }

    fn bad_wildcard(&self, cause: &glob::PatternError) -> Error {
        Error::invalid(format!("bad wildcard in `{}`: {}", self.pattern, cause.msg))
    }

    fn on_disk(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let path = self.path();
        if !self.pattern.contains(WILDCARDS) || path.exists() {
            return match path.metadata() {
                Ok(found) if found.is_dir() => Err(Error::io("read", &path, "it is a folder")),
                Ok(_) => Ok(vec![path]),
                Err(cause) => Err(Error::io("read", &path, cause)),
            };
        }
        let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(&self.pattern);
        let matches =
            glob::glob_with(&pattern.to_string_lossy(), Self::options()).map_err(|cause| self.bad_wildcard(&cause))?;
        let mut files: Vec<_> =
            matches.collect::<Result<_, _>>().map_err(|cause| Error::io("list", cause.path(), cause.error()))?;
        files.retain(|file| !file.is_dir());
        Ok(files)
    }

    fn in_bucket(&self, bucket: &Bucket, key: &object_store::path::Path) -> Result<Vec<FoundFile>> {
        let exact = bucket.request("read", key, |store, key| async move { store.head(&key).await });
        let objects = match (exact, self.pattern.find(WILDCARDS)) {
            (Err(_), Some(first)) => {
                let pattern = glob::Pattern::new(&self.pattern).map_err(|cause| self.bad_wildcard(&cause))?;
                let mut objects =
                    bucket.list(&bucket.key(self.pattern[..first].rsplit_once('/').map_or("", |parts| parts.0))?)?;
                objects.retain(|object| pattern.matches_with(object.location.as_ref(), Self::options()));
                objects
            }
            (exact, _) => vec![exact?],
        };
        let found = |object: ObjectMeta| FoundFile {
            path: bucket.url_of(&object.location).into(),
            object: Some((bucket.clone(), object)),
        };
        Ok(objects.into_iter().map(found).collect())
    }
}

impl std::fmt::Display for FilePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shown_path(&self.path()))
    }
}

impl FoundFile {
    /// The pattern for this file alone.
    pub fn pattern(&self) -> FilePattern {
        match &self.object {
            Some((bucket, object)) => {
                FilePattern { start: Start::Bucket(bucket.clone()), pattern: object.location.to_string() }
            }
            None => FilePattern::new(Path::new(""), &self.path.to_string_lossy()),
        }
    }

    /// It cannot be read a second time.
    pub fn is_pipe(&self) -> bool {
        self.object.is_none() && !self.path.is_file()
    }

    pub fn bytes(&self) -> u64 {
        self.object
            .as_ref()
            .map_or_else(|| self.path.metadata().map_or(0, |found| found.len()), |(_, object)| object.size)
    }

    /// The content, unpacked if the name ends in `.gz`.
    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        let content: Box<dyn Read + Send> = match &self.object {
            Some((bucket, object)) => Box::new(bucket.open(object)?),
            None => Box::new(File::open(&self.path).map_err(|cause| Error::io("read", &self.path, cause))?),
        };
        Ok(if is_gzip(&self.path) {
            Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, content)))
        } else {
            content
        })
    }
}

impl std::ops::Deref for FoundFile {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

/// Lets the disk work while more is written, so that the final sync is short.
pub(crate) fn start_write_back(_file: &std::fs::File) {
    // SAFETY: the call takes an open descriptor and no memory. It is only advice, so its result does not matter.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(_file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// Whether a path is, or matches, a pattern.
pub(crate) fn covers(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    pattern == path
        || (pattern.contains(WILDCARDS)
            && glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options)))
}
