//! Files with one event a line.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::lines::{Block, Line};
use super::{BATCH_BYTES, BATCH_EVENTS, Feed, News, Position, Source, spawn};
use crate::error::{Error, Result};

const MAX_LINE_BYTES: usize = 64 << 20;
/// Of each end of what was read.
const HASHED_BYTES: u64 = 4096;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(crate) struct FileSource {
    file: Arc<File>,
    path: PathBuf,
    /// A pipe is not.
    pub is_regular: bool,
}

impl FileSource {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?, file)));
        let (found, file) = opened.map_err(|cause| Error::io("read", path, cause))?;
        if found.is_dir() {
            return Err(Error::io("read", path, "it is a folder, and a source reads one file"));
        }
        Ok(Self { file: Arc::new(file), path: path.to_owned(), is_regular: found.is_file() })
    }

    fn hash(&self, bytes: u64) -> io::Result<Vec<u8>> {
        let (length, mut hash) = (bytes.min(HASHED_BYTES), Sha256::new());
        for start in [0, bytes - length] {
            let mut part = vec![0; length as usize];
            self.file.read_exact_at(&mut part, start)?;
            hash.update(part);
        }
        Ok(hash.finalize().to_vec())
    }

    /// Without what an editor may add.
    fn first_line_hash(&self) -> io::Result<Vec<u8>> {
        let mut start = [0; HASHED_BYTES as usize];
        let count = self.file.read_at(&mut start, 0)?;
        let text = start[..count].strip_prefix(BYTE_ORDER_MARK).unwrap_or(&start[..count]).trim_ascii_start();
        let line = text.split(|byte| *byte == b'\n').next().unwrap_or_default().trim_ascii_end();
        Ok(Sha256::digest(&line[..line.len().min(1024)]).to_vec())
    }

    /// Whether what was read has changed, although this is no other file in its place.
    pub fn was_edited(&self, position: &Position) -> bool {
        !self.continues(position) && self.first_line_hash().is_ok_and(|hash| position.hash.ends_with(&hash))
    }

    /// Whether the file still starts with what was read.
    pub fn continues(&self, position: &Position) -> bool {
        self.is_regular && self.hash(position.bytes).is_ok_and(|hash| position.hash.starts_with(&hash))
    }

    pub fn start(&self, name: String, position: Option<&Position>, feed: Feed) -> Result<()> {
        let (file, path) = (Arc::clone(&self.file), self.path.clone());
        let (mut start, mut line) = position.map_or((0, 1), |position| (position.bytes, position.next_offset));
        if start > 0 {
            // A last line that had no end may have got one since. If it has got more than that, it is read again.
            let mut seek = || {
                let (line_start, mut next) = (last_line_start(&file, start)?, [b'\n']);
                file.read_at(&mut next, start)?;
                line -= i64::from(line_start < start);
                (&*file).seek(SeekFrom::Start(if matches!(&next, b"\r" | b"\n") { start } else { line_start }))
            };
            start = seek().map_err(|cause| Error::io("read", &path, cause))?;
        }
        let mut reader = Reader { name: name.into(), start, line, is_regular: self.is_regular };
        spawn("file source", move || {
            let outcome = reader.read(&file, &feed).map_err(|cause| Error::io("read", &path, cause));
            feed(outcome.map_or_else(News::Failed, |()| News::Ended));
        })
    }
}

impl Source for FileSource {
    fn complete(&self, _: i32, position: &mut Position) -> Result<()> {
        // If the file has been cut meanwhile, no hash will match, and the next run starts over.
        let hashes = self.hash(position.bytes).and_then(|ends| Ok([ends, self.first_line_hash()?].concat()));
        position.hash = hashes.unwrap_or_default();
        Ok(())
    }
}

struct Reader {
    name: Arc<str>,
    /// The byte and the line that come next.
    start: u64,
    line: i64,
    is_regular: bool,
}

impl Reader {
    fn read(&mut self, mut file: &File, feed: &Feed) -> io::Result<()> {
        let mut block = Vec::new();
        loop {
            let known = block.len();
            if self.is_regular {
                block.reserve_exact(BATCH_BYTES);
                file.take(BATCH_BYTES as u64).read_to_end(&mut block)?;
            } else {
                let mut part = [0; 1 << 16];
                let count = file.read(&mut part)?;
                block.extend_from_slice(&part[..count]);
            }
            if self.start == 0 && [b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b"].iter().any(|mark| block.starts_with(*mark)) {
                return Err(io::Error::other("it is UTF-16 or gzip, and events must be plain UTF-8"));
            }
            let is_last = block.len() == known;
            match memchr::memrchr(b'\n', &block[known..]).map(|at| known + at + 1).or(is_last.then_some(known)) {
                Some(end) => {
                    let rest = block.split_off(end);
                    if !self.send(std::mem::replace(&mut block, rest).into(), feed) || is_last {
                        return Ok(());
                    }
                }
                None if block.len() > MAX_LINE_BYTES => {
                    return Err(io::Error::other(format!("line {} is longer than 64 MiB, the limit", self.line)));
                }
                None => {}
            }
        }
    }

    /// Tells whether the flow still listens.
    fn send(&mut self, block: Bytes, feed: &Feed) -> bool {
        let mut lines = Vec::with_capacity(BATCH_EVENTS);
        let send = |lines| feed(News::Lines(Block { path: Arc::clone(&self.name), bytes: block.clone(), lines }));
        let mut done = if self.start == 0 && block.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let ends = memchr::memchr_iter(b'\n', &block).map(|at| at + 1);
        for end in ends.chain((!block.is_empty() && !block.ends_with(b"\n")).then_some(block.len())) {
            let line = &block[done..end];
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            if !line.iter().all(u8::is_ascii_whitespace) {
                lines.push(Line { body: done..done + line.len(), number: self.line, end: self.start + end as u64 });
            }
            (done, self.line) = (end, self.line + 1);
            if lines.len() == 2 * BATCH_EVENTS && !send(std::mem::take(&mut lines)) {
                return false;
            }
        }
        self.start += block.len() as u64;
        lines.is_empty() || send(lines)
    }
}

pub(crate) struct FileSink {
    file: Arc<File>,
    path: PathBuf,
    is_regular: bool,
    is_synced: bool,
    /// The last batch, if it was large.
    writing: Option<JoinHandle<io::Result<()>>>,
}

impl FileSink {
    /// After a crash, `committed` is the length that the file had at the flow's last commit.
    pub fn open(path: &Path, committed: Option<u64>) -> Result<Self> {
        let open = || {
            let folder = path.parent().unwrap_or(path);
            std::fs::create_dir_all(folder)?;
            let is_regular = path.metadata().map_or(true, |found| found.is_file());
            let file = OpenOptions::new().read(is_regular).append(true).create(true).open(path)?;
            if is_regular {
                // Every writer holds a shared lock, so a line is repaired only if nobody is still writing it.
                if file.try_lock().is_ok() {
                    end_last_line(&file, committed)?;
                }
                file.lock_shared()?;
                File::open(folder)?.sync_all()?;
            }
            io::Result::Ok(Self {
                file: Arc::new(file),
                path: path.to_owned(),
                is_regular,
                is_synced: true,
                writing: None,
            })
        };
        open().map_err(|cause| Error::io("write", path, cause))
    }

    /// A large batch is written while the next is worked on. Its failure is then that of the next write or sync.
    pub fn write(&mut self, lines: Vec<u8>) -> Result<()> {
        self.flush()?;
        self.is_synced = false;
        let file = Arc::clone(&self.file);
        let outcome = if self.is_regular && lines.len() > BATCH_BYTES / 8 {
            let write = move || (&*file).write_all(&lines).map(|()| crate::connect::files::start_write_back(&file));
            let thread = std::thread::Builder::new().name("file destination".to_owned()).spawn(write);
            thread.map(|thread| self.writing = Some(thread))
        } else {
            (&*file).write_all(&lines)
        };
        outcome.map_err(|cause| Error::io("write", &self.path, cause))
    }

    /// Waits until the last batch is written.
    pub fn flush(&mut self) -> Result<()> {
        let Some(thread) = self.writing.take() else { return Ok(()) };
        let outcome = thread.join().unwrap_or_else(|_| Err(io::Error::other("its thread has failed")));
        outcome.map_err(|cause| Error::io("write", &self.path, cause))
    }

    /// Gives the file's length.
    pub fn sync(&mut self) -> Result<u64> {
        self.flush()?;
        let needs_sync = self.is_regular && !std::mem::replace(&mut self.is_synced, true);
        let synced = if needs_sync { self.file.sync_data() } else { Ok(()) };
        synced.and_then(|()| Ok(self.file.metadata()?.len())).map_err(|cause| Error::io("write", &self.path, cause))
    }
}

impl Drop for FileSink {
    fn drop(&mut self) {
        // Only a flow that has failed ends without a sync, and it has committed none of these lines.
        _ = self.flush();
    }
}

/// The byte after the last line break before `end`, or 0.
fn last_line_start(file: &File, mut end: u64) -> io::Result<u64> {
    let mut part = vec![0; 1 << 16];
    while end > 0 {
        part.truncate(end.min(1 << 16) as usize);
        end -= part.len() as u64;
        file.read_exact_at(&mut part, end)?;
        if let Some(at) = memchr::memrchr(b'\n', &part) {
            return Ok(end + at as u64 + 1);
        }
    }
    Ok(0)
}

/// An unfinished line that came after the last commit is a crash's. An earlier one is the user's, and stays.
fn end_last_line(mut file: &File, committed: Option<u64>) -> io::Result<()> {
    let length = file.metadata()?.len();
    match (last_line_start(file, length)?, committed) {
        (start, _) if start == length => Ok(()),
        (start, Some(committed)) if start >= committed => file.set_len(start),
        _ => file.write_all(b"\n"),
    }
}
