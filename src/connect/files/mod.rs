//! Finding files: on the disk, in S3, on FTP and SFTP servers, and inside ZIP archives.

mod archive;
mod disk;
mod found;
mod ftp;
mod overlap;
mod server;
#[cfg(feature = "sftp")]
mod sftp;

use std::fs::File;
use std::path::{Path, PathBuf};

use object_store::{ObjectMeta, ObjectStoreExt};

pub(crate) use self::archive::replace_entry;
pub(crate) use self::disk::{start_write_back, sync_folder};
pub(crate) use self::found::FoundFile;
use self::found::Origin;
pub(crate) use self::overlap::{covers, overlap};
use self::server::Server;
use super::bucket::Bucket;
use super::connections::Connections;
use crate::error::{Error, ErrorKind, Result, shown_path};
use crate::project::s3_location;

const WILDCARDS: [char; 3] = ['*', '?', '['];
const MAX_NESTING: usize = 8;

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
    Server(Server),
    /// The pattern names entries. An empty one names the first.
    Archive(Box<FilePattern>),
    /// Whatever the file's name.
    Gzip(Box<FilePattern>),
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

    /// As a graph writes it: also `file:`, `ftp://`, `sftp://`, `zip:(...)#entry` and `gzip:(...)`.
    pub fn of_url(url: &str, project: &Path, connections: &Connections) -> Result<Self> {
        let Some((scheme, rest)) = url.trim().split_once(':') else {
            return Self::of(url.trim(), project, connections);
        };
        let wrapped = || match unwrapped(rest) {
            _ if rest.matches(":(").count() >= MAX_NESTING => {
                Err(Error::invalid(format!("archives nest more than {MAX_NESTING} levels deep, the limit")))
            }
            Some((inner, entry)) => Ok((Box::new(Self::of_url(inner, project, connections)?), entry.to_owned())),
            None => Err(Error::invalid(format!("expected `{scheme}:(path)`, and for an archive `#entry` after it"))),
        };
        let has_user = rest.trim_start_matches('/').split('/').next().is_some_and(|host| host.contains([':', '@']));
        match scheme {
            "file" => Ok(Self::new(project, rest.strip_prefix("//").unwrap_or(rest))),
            "zip" => wrapped().map(|(inner, pattern)| Self { start: Start::Archive(inner), pattern }),
            "gzip" => wrapped().map(|(inner, _)| Self { start: Start::Gzip(inner), pattern: String::new() }),
            "ftp" | "sftp" => Server::parse(scheme, rest, project)
                .map(|(server, pattern)| Self { start: Start::Server(server), pattern }),
            "s3" if rest.starts_with("//") && !has_user => Self::of(url.trim(), project, connections),
            // Only the scheme is quoted: the rest may hold a password.
            _ if rest.starts_with("//") || ["tar", "port", "dict"].contains(&scheme) => Err(Error::invalid(format!(
                "`{scheme}:` locations are not supported"
            ))
            .with_hint("give a path, or a location that starts with zip:, gzip:, ftp://, sftp:// or s3://BUCKET/")),
            _ => Ok(Self::new(project, url.trim())),
        }
    }

    /// For what is not on the disk, a URL without the password.
    pub fn path(&self) -> PathBuf {
        match &self.start {
            Start::Folder(folder) => folder.join(&self.pattern).components().collect(),
            Start::Bucket(bucket) => format!("{bucket:?}/{}", self.pattern).into(),
            Start::Server(server) => server.url_of(&self.pattern),
            Start::Archive(archive) => archive::path_of(&archive.path(), &self.pattern),
            Start::Gzip(packed) => packed.path(),
        }
    }

    /// The file that holds this one, or else this one itself.
    pub fn holder(&self) -> &Self {
        if let Start::Archive(holder) | Start::Gzip(holder) = &self.start { holder } else { self }
    }

    /// Its name within an archive.
    pub fn entry(&self) -> Option<&str> {
        matches!(self.start, Start::Archive(_)).then_some(&self.pattern)
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.start, Start::Folder(_))
    }

    /// Whether it can be read by ranges, as Parquet is.
    pub fn has_random_access(&self) -> bool {
        matches!(self.start, Start::Folder(_) | Start::Bucket(_))
    }

    pub fn is_gzip(&self) -> bool {
        matches!(self.start, Start::Gzip(_)) || is_gzip(&self.path())
    }

    /// The holder's path as it was written, from where it starts.
    pub fn written(&self) -> &str {
        &self.holder().pattern
    }

    pub fn rewritten(&self, written: String) -> Self {
        let pattern = self.pattern.clone();
        match &self.start {
            Start::Archive(holder) => Self { start: Start::Archive(Box::new(holder.rewritten(written))), pattern },
            Start::Gzip(holder) => Self { start: Start::Gzip(Box::new(holder.rewritten(written))), pattern },
            start => Self { start: start.clone(), pattern: written },
        }
    }

    pub fn check_writable(&self, append: bool) -> Result<()> {
        let refusal = match (&self.holder().start, self.entry()) {
            (Start::Archive(_) | Start::Gzip(_), _) => "lies in an archive within another, which can only be read",
            (_, Some("")) => "names no entry; write zip:(archive.zip)#name",
            (Start::Bucket(_), _) if append => "is in S3, where nothing can be appended to",
            _ => return self.holder().object().map(drop),
        };
        Err(Error::invalid(format!("{self} {refusal}")))
    }

    /// `None` outside S3.
    fn object(&self) -> Result<Option<(Bucket, object_store::path::Path)>> {
        let Start::Bucket(bucket) = &self.start else { return Ok(None) };
        if self.pattern.is_empty() || self.pattern.ends_with('/') {
            return Err(Error::invalid(format!("{self} names no object")).with_hint("add its key, or a wildcard"));
        }
        Ok(Some((bucket.clone(), bucket.key(&self.pattern)?)))
    }

    /// Those of each pattern in turn.
    pub fn find_all(patterns: &[Self]) -> Result<Vec<FoundFile>> {
        Ok(patterns.iter().map(Self::find).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The files, in the order of their names. No match is an error: it would look like no rows.
    pub fn find(&self) -> Result<Vec<FoundFile>> {
        let mut files: Vec<FoundFile> = match &self.start {
            Start::Folder(folder) => {
                self.on_disk(folder)?.into_iter().map(|path| FoundFile::new(path, Origin::Disk)).collect()
            }
            Start::Bucket(_) => {
                self.object()?.map(|(bucket, key)| self.in_bucket(&bucket, &key)).transpose()?.unwrap_or_default()
            }
            Start::Server(server) => server.find(&self.pattern, |name| self.last_part_matches(name))?,
            Start::Gzip(packed) => packed.find()?.into_iter().map(FoundFile::gzipped).collect(),
            Start::Archive(archives) => {
                let is_wanted = |name: &str| {
                    Ok(name == self.pattern || self.glob(&self.pattern)?.matches_with(name, Self::options()))
                };
                let is_wanted = |position: usize, name: &str| {
                    if self.pattern.is_empty() { Ok(position == 0) } else { is_wanted(name) }
                };
                archives
                    .find()?
                    .iter()
                    .map(|archive| archive::entries(archive, is_wanted))
                    .collect::<Result<Vec<_>>>()?
                    .concat()
            }
        };
        files.sort_by(|one, other| (**one).cmp(other));
        if files.is_empty() { Err(Error::new(ErrorKind::Io, format!("no file matches {self}"))) } else { Ok(files) }
    }

    /// The file of just this name, if there is one.
    pub fn existing(&self) -> Result<Option<FoundFile>> {
        Ok(match &self.start {
            Start::Folder(_) => self.path().is_file().then(|| FoundFile::new(self.path(), Origin::Disk)),
            Start::Bucket(_) => {
                let Some((bucket, key)) = self.object()? else { return Ok(None) };
                let head = bucket.request("read", &key, |store, key| async move {
                    match store.head(&key).await {
                        Err(object_store::Error::NotFound { .. }) => Ok(None),
                        found => found.map(Some),
                    }
                });
                head?.map(|object| FoundFile::new(self.path(), Origin::Object(bucket, object)))
            }
            Start::Server(server) => server.existing(&self.pattern)?,
            Start::Gzip(packed) => packed.existing()?,
            Start::Archive(archive) => {
                let entries =
                    archive.existing()?.map(|archive| archive::entries(&archive, |_, name| Ok(name == self.pattern)));
                entries.transpose()?.and_then(|mut entries| entries.pop())
            }
        })
    }

    /// Replaces a file that is not on the disk with this content.
    pub async fn upload(&self, mut content: File, make_folders: bool) -> Result<()> {
        let failed = |cause| Error::io("stage", &self.path(), cause);
        let bytes = std::io::Seek::rewind(&mut content).and_then(|()| content.metadata()).map_err(failed)?.len();
        match (self.start.clone(), self.pattern.clone(), self.object()?) {
            (_, _, Some((bucket, key))) => bucket.upload(&key, &content, bytes).await,
            (Start::Server(server), path, _) => {
                tokio::task::spawn_blocking(move || server.upload(&path, content, make_folders)).await?
            }
            _ => Err(Error::internal(format!("{self} cannot be uploaded"))),
        }
    }

    /// Without asking a server that would have to send the files.
    pub fn estimated_bytes(&self) -> u64 {
        match &self.start {
            Start::Server(_) => 0,
            Start::Archive(holder) | Start::Gzip(holder) => holder.estimated_bytes(),
            _ => self.find().unwrap_or_default().iter().map(FoundFile::bytes).sum(),
        }
    }

    fn glob(&self, pattern: &str) -> Result<glob::Pattern> {
        glob::Pattern::new(pattern).map_err(|cause| self.bad_wildcard(&cause))
    }

    fn last_part_matches(&self, name: &str) -> Result<bool> {
        Ok(self.glob(self.pattern.rsplit('/').next().unwrap_or_default())?.matches_with(name, Self::options()))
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
                let pattern = self.glob(&self.pattern)?;
                let mut objects =
                    bucket.list(&bucket.key(self.pattern[..first].rsplit_once('/').map_or("", |parts| parts.0))?)?;
                objects.retain(|object| pattern.matches_with(object.location.as_ref(), Self::options()));
                objects
            }
            (exact, _) => vec![exact?],
        };
        let found = |object: ObjectMeta| {
            FoundFile::new(bucket.url_of(&object.location).into(), Origin::Object(bucket.clone(), object))
        };
        Ok(objects.into_iter().map(found).collect())
    }
}

/// The two parts of `(inner)#entry`. The inner location may be of this form too.
fn unwrapped(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('(')?;
    let mut ends = text.match_indices(')').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let is_whole = |inner: &str| inner.matches('(').count() <= inner.matches(')').count();
    let last = ends.clone().rfind(|(_, rest)| rest.is_empty() || rest.starts_with('#'));
    let (inner, rest) =
        ends.find(|(inner, rest)| is_whole(inner) && (rest.is_empty() || rest.starts_with('#'))).or(last)?;
    Some((inner, rest.strip_prefix('#').unwrap_or(rest)))
}

impl std::fmt::Display for FilePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shown_path(&self.path()))
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}
