//! Getting what was written onto the disk.

use std::fs::File;
use std::path::Path;

use crate::error::{Error, Result};

/// Lets the disk work while more is written, so that the final sync is short.
pub(crate) fn start_write_back(_file: &File) {
    // SAFETY: the call takes an open descriptor and no memory. It is only advice, so its result does not matter.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(_file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}

/// Makes the names in a folder durable.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    File::open(folder).and_then(|open| open.sync_all()).map_err(|cause| Error::io("sync", folder, cause))
}
