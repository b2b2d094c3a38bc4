//! Locks on byte ranges of empty files. They belong to the open file, so the system frees them when a process dies.

use std::fs::{File, OpenOptions};
use std::hash::Hasher;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::Duration;

use super::Catalog;
use crate::error::{Error, Result};

const END: i64 = i64::MAX;

#[derive(Debug)]
pub(super) struct LockFile {
    file: File,
    path: PathBuf,
}

impl LockFile {
    /// A byte stands for a commit. Whoever reads or stages files locks all from the commit that it sees.
    pub fn leases(catalog: &Catalog) -> Result<Self> {
        Self::open(catalog.folder().join("leases"))
    }

    /// Waits until no other writer holds any of the names. A byte stands for a name.
    pub async fn for_writing(catalog: &Catalog, names: impl IntoIterator<Item = String>) -> Result<Self> {
        let mut bytes: Vec<i64> = names.into_iter().map(|name| byte_of(&name)).collect();
        // In one order, so two writers cannot deadlock.
        bytes.sort_unstable();
        let locks = Self::open(catalog.folder().join("writers"))?;
        for byte in bytes {
            while !locks.try_exclude(byte..byte + 1)? {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        }
        Ok(locks)
    }

    /// `None` if another writer holds the name.
    pub fn try_for_writing(catalog: &Catalog, name: &str) -> Result<Option<Self>> {
        let (locks, byte) = (Self::open(catalog.folder().join("writers"))?, byte_of(name));
        Ok(locks.try_exclude(byte..byte + 1)?.then_some(locks))
    }

    pub fn hold_from(&self, commit: i64) -> Result<()> {
        self.call(libc::F_OFD_SETLKW, libc::F_RDLCK as _, commit..END).map(drop).map_err(|cause| self.failed(cause))
    }

    /// The oldest commit that anyone holds. Nobody can take an older one until this file is closed.
    pub fn exclude_before_oldest(&self) -> Result<i64> {
        let mut oldest = END;
        while oldest > 0 && !self.try_exclude(0..oldest)? {
            let holder =
                self.call(libc::F_OFD_GETLK, libc::F_WRLCK as _, 0..oldest).map_err(|cause| self.failed(cause))?;
            if holder.l_type != libc::F_UNLCK as libc::c_short {
                oldest = holder.l_start;
            }
        }
        Ok(oldest)
    }

    fn open(path: PathBuf) -> Result<Self> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        Ok(Self { file: file.map_err(|cause| Error::io("open", &path, cause))?, path })
    }

    fn try_exclude(&self, bytes: Range<i64>) -> Result<bool> {
        match self.call(libc::F_OFD_SETLK, libc::F_WRLCK as _, bytes) {
            Ok(_) => Ok(true),
            Err(cause) if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            Err(cause) => Err(self.failed(cause)),
        }
    }

    fn call(&self, command: libc::c_int, kind: libc::c_short, bytes: Range<i64>) -> io::Result<libc::flock> {
        // SAFETY: `flock` is a C struct of integers, for which zeros are valid.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_start, lock.l_len) = (kind, bytes.start, bytes.end - bytes.start);
        // SAFETY: the descriptor is open, and `lock` outlives the call.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock),
        }
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::io("lock", &self.path, cause)
    }
}

fn byte_of(name: &str) -> i64 {
    let mut hash = fnv::FnvHasher::default();
    hash.write(name.as_bytes());
    (hash.finish() >> 2).cast_signed()
}
