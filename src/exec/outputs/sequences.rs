//! A sequence's file holds its next value in eight bytes, big-endian, as CloverETL's does.

use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::job::Sequence;
use crate::script::Shared;
use crate::storage::StagedFile;

pub(super) fn load(sequence: &Sequence, path: &Path, shared: &Shared) -> Result<()> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(9).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
        outcome => outcome.map_err(|cause| Error::io("read", path, cause))?,
    };
    let next = bytes.try_into().map_err(|_| {
        Error::io("read", path, format!("it is not the eight bytes of the sequence `{}`", sequence.id))
            .with_hint("delete it, and set `start` past the last number that was given")
    })?;
    shared.continue_at(sequence, i64::from_be_bytes(next));
    Ok(())
}

pub(super) fn save(sequence: &Sequence, staged: &mut StagedFile, shared: &Shared) -> Result<()> {
    staged.begin()?;
    staged
        .write_all(&shared.next_of(sequence).to_be_bytes())
        .map_err(|cause| Error::io("write", staged.target(), cause))
}
