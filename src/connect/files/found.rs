//! A file that exists, and its content.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use flate2::bufread::MultiGzDecoder;
use object_store::ObjectMeta;

use super::archive::Archive;
use super::server::{Listed, Server};
use super::{FilePattern, Start, is_gzip};
use crate::connect::bucket::Bucket;
use crate::error::{Error, Result};

/// As a path, one that is not on the disk is its URL.
#[derive(Debug, Clone)]
pub(crate) struct FoundFile {
    path: PathBuf,
    origin: Origin,
    is_gzip: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Origin {
    Disk,
    Object(Bucket, ObjectMeta),
    Server(Server, Listed),
    /// With its position and its size.
    Entry(Arc<Archive>, usize, u64),
}

impl FoundFile {
    pub(super) fn new(path: PathBuf, origin: Origin) -> Self {
        Self { is_gzip: is_gzip(&path), path, origin }
    }

    pub(super) fn gzipped(self) -> Self {
        Self { is_gzip: true, ..self }
    }

    pub fn object(&self) -> Option<(&Bucket, &ObjectMeta)> {
        if let Origin::Object(bucket, object) = &self.origin { Some((bucket, object)) } else { None }
    }

    /// The pattern for this file alone, on the disk or in S3.
    pub fn pattern(&self) -> FilePattern {
        match self.object() {
            Some((bucket, object)) => {
                FilePattern { start: Start::Bucket(bucket.clone()), pattern: object.location.to_string() }
            }
            None => FilePattern::new(Path::new(""), &self.path.to_string_lossy()),
        }
    }

    /// Its path or URL, if that alone lets another process read the same content.
    #[cfg(feature = "cluster")]
    pub fn shared_location(&self) -> Option<String> {
        let is_own = ["/dev", "/proc"].iter().any(|folder| self.path.starts_with(folder));
        let path = match self.origin {
            _ if self.is_gzip != is_gzip(&self.path) => return None,
            Origin::Disk if !self.is_pipe() && !is_own => std::path::absolute(&self.path).ok()?,
            Origin::Object(..) => self.path.clone(),
            _ => return None,
        };
        path.into_os_string().into_string().ok()
    }

    /// It cannot be read a second time.
    pub fn is_pipe(&self) -> bool {
        matches!(self.origin, Origin::Disk) && !self.path.is_file()
    }

    pub fn bytes(&self) -> u64 {
        match &self.origin {
            Origin::Disk => self.path.metadata().map_or(0, |found| found.len()),
            Origin::Object(_, object) => object.size,
            Origin::Server(_, listed) => listed.bytes,
            Origin::Entry(.., bytes) => *bytes,
        }
    }

    /// In milliseconds from 1970. An entry has the time of its archive.
    pub fn modified(&self) -> Option<i64> {
        match &self.origin {
            Origin::Disk => Some(
                chrono::DateTime::<chrono::Utc>::from(self.path.metadata().ok()?.modified().ok()?).timestamp_millis(),
            ),
            Origin::Object(_, object) => Some(object.last_modified.timestamp_millis()),
            Origin::Server(_, listed) => listed.modified,
            Origin::Entry(archive, ..) => archive.modified,
        }
    }

    /// The content, unpacked if it is gzip's.
    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        let content = self.open_as_stored()?;
        Ok(if self.is_gzip {
            Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, content)))
        } else {
            content
        })
    }

    fn open_as_stored(&self) -> Result<Box<dyn Read + Send>> {
        let failed = |cause| Error::io("read", &self.path, cause);
        Ok(match self.origin.clone() {
            Origin::Disk => Box::new(File::open(&self.path).map_err(failed)?),
            Origin::Object(bucket, object) => Box::new(bucket.open(&object)?),
            Origin::Server(server, listed) => {
                Box::new(Piped::start(move |out| server.download(&listed.path, out)).map_err(failed)?)
            }
            Origin::Entry(archive, position, _) => {
                Box::new(Piped::start(move |out| archive.extract(position, out)).map_err(failed)?)
            }
        })
    }

    /// The file itself, or else a temporary copy. With `unpacks`, as [`Self::open`] gives it.
    pub fn seekable(&self, unpacks: bool) -> Result<File> {
        let failed = |cause| Error::io("read", &self.path, cause);
        if matches!(self.origin, Origin::Disk) && !(unpacks && self.is_gzip) && !self.is_pipe() {
            return File::open(&self.path).map_err(failed);
        }
        let (mut content, mut copy) =
            (if unpacks { self.open()? } else { self.open_as_stored()? }, tempfile::tempfile().map_err(failed)?);
        io::copy(&mut content, &mut copy).and_then(|_| copy.rewind()).map(|()| copy).map_err(failed)
    }
}

impl std::ops::Deref for FoundFile {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

/// What a thread writes, to be read. An empty chunk is the end, so that a thread that dies does not look like one.
struct Piped {
    chunks: Option<Receiver<io::Result<Vec<u8>>>>,
    current: io::Cursor<Vec<u8>>,
}

struct Chunks(SyncSender<io::Result<Vec<u8>>>);

impl Piped {
    fn start(write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static) -> io::Result<Self> {
        let (sender, receiver) = sync_channel(8);
        std::thread::Builder::new().spawn(move || {
            let mut out = io::BufWriter::with_capacity(1 << 17, Chunks(sender.clone()));
            sender.send(write(&mut out).and_then(|()| out.flush()).map(|()| Vec::new())).ok();
        })?;
        Ok(Self { chunks: Some(receiver), current: io::Cursor::default() })
    }
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(chunks) =
            self.chunks.as_ref().filter(|_| self.current.position() == self.current.get_ref().len() as u64)
        {
            self.current = io::Cursor::new(chunks.recv().map_err(io::Error::other)??);
            self.chunks.take_if(|_| self.current.get_ref().is_empty());
        }
        self.current.read(buffer)
    }
}

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !bytes.is_empty() {
            self.0.send(Ok(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
