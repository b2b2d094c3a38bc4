use std::ffi::OsString;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::connect::files::sync_folder;
use crate::error::{Error, Result};

/// Starting the disk on each stretch as it is written leaves little for the final sync to wait for.
const WRITE_BACK_BYTES: u64 = 8 << 20;

/// The next content of a file, written beside it and renamed over it.
///
/// The staging file has a fixed name and is locked. So one writer at a time holds a target, across processes, and the
/// next writer takes over what a killed one left behind.
#[derive(Debug)]
pub(crate) struct StagedFile {
    target: PathBuf,
    /// `None` once published, and for a device or a pipe, which is written directly.
    staging: Option<PathBuf>,
    /// Whether it is only a place for content, which its owner takes elsewhere.
    is_scratch: bool,
    file: File,
    written: u64,
}

impl StagedFile {
    /// The path that is replaced: the one that a symbolic link points to.
    pub fn resolve(path: &Path, make_folders: bool) -> Result<PathBuf> {
        if is_descriptor(path) {
            return Ok(path.to_owned());
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(Error::io("write", path, "it is a folder"));
        };
        if make_folders {
            fs::create_dir_all(folder).map_err(|cause| Error::io("create", folder, cause))?;
        }
        match path.canonicalize().or_else(|_| Ok(folder.canonicalize()?.join(name))) {
            Ok(resolved) if resolved.is_dir() => Err(Error::io("write", path, "it is a folder")),
            Ok(resolved) => Ok(resolved),
            Err::<_, io::Error>(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(Error::io("write", path, "its folder does not exist"))
            }
            Err(cause) => Err(Error::io("write", path, cause)),
        }
    }

    /// Waits until no other writer holds `target`, which must come from [`Self::resolve`].
    pub async fn acquire(target: PathBuf) -> Result<Self> {
        let failed = |cause| Error::io("write", &target, cause);
        if is_descriptor(&target) || target.metadata().is_ok_and(|found| !found.is_file()) {
            let file = match target == Path::new("/dev/stdout") {
                // Opened anew, a file behind it would have a second position, and the two writers would overwrite each other.
                true => io::stdout().as_fd().try_clone_to_owned().map(File::from),
                false => OpenOptions::new().append(true).open(&target),
            };
            let file = file.map_err(failed)?;
            return Ok(Self { target, staging: None, is_scratch: false, file, written: 0 });
        }
        let mut name = OsString::from(".");
        name.push(target.file_name().unwrap_or_default());
        name.push(".lineal-staged");
        let staging = target.with_file_name(name);
        loop {
            if let Some(file) = try_lock(&staging).map_err(failed)? {
                return Ok(Self { target, staging: Some(staging), is_scratch: false, file, written: 0 });
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// `target` only names it in messages.
    pub fn scratch(target: PathBuf, file: io::Result<File>) -> Result<Self> {
        let file = file.map_err(|cause| Error::io("stage", &target, cause))?;
        Ok(Self { target, staging: None, is_scratch: true, file, written: 0 })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Whether it is a pipe or a device.
    pub fn is_direct(&self) -> bool {
        self.staging.is_none() && !self.is_scratch
    }

    /// What has gone down a pipe cannot be taken back.
    pub fn can_begin_again(&self) -> bool {
        !self.is_direct() || self.written == 0
    }

    /// Starts the content anew, with the permissions of the target.
    pub fn begin(&mut self) -> Result<()> {
        let mut begin = || {
            if self.is_direct() {
                return Ok(());
            }
            self.file.set_len(0)?;
            self.file.rewind()?;
            match self.staging.as_ref().map(|_| self.target.metadata()) {
                Some(Ok(old)) => self.file.set_permissions(old.permissions()),
                Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
                _ => Ok(()),
            }
        };
        begin().map_err(|cause| Error::io("write", &self.target, cause))
    }

    /// Replaces all the targets. Every file is synced before the first is renamed, so a full disk changes none.
    pub fn publish(files: Vec<Self>) -> Result<()> {
        for staged in files.iter().filter(|staged| staged.staging.is_some()) {
            staged.file.sync_data().map_err(|cause| Error::io("write", &staged.target, cause))?;
        }
        for mut staged in files {
            let Some(staging) = &staged.staging else { continue };
            fs::rename(staging, &staged.target).map_err(|cause| Error::io("replace", &staged.target, cause))?;
            staged.staging = None;
            let folder = staged.target.parent().unwrap_or(Path::new("/"));
            sync_folder(folder)?;
        }
        Ok(())
    }
}

/// A name for something that the caller has opened. If that is a file, it is not ours to replace.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|name| path.starts_with(name))
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).custom_flags(libc::O_NOFOLLOW).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
        // The holder may have renamed or removed the file just before letting go of it.
        Ok(()) => {
            let locked = file.metadata()?;
            Ok(path
                .symlink_metadata()
                .is_ok_and(|named| (named.dev(), named.ino()) == (locked.dev(), locked.ino()))
                .then_some(file))
        }
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.written += written as u64;
        if self.written % WRITE_BACK_BYTES < written as u64 {
            crate::connect::files::start_write_back(&self.file);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Some(staging) = &self.staging {
            // If this fails, the next writer takes the file over.
            fs::remove_file(staging).ok();
        }
    }
}
