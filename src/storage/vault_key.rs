//! Where the vault's key comes from.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::error::{Error, Result};

const VARIABLE: &str = "LINEAL_VAULT_KEY";

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn path() -> Result<PathBuf> {
    let folder =
        || variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
    let path =
        variable("LINEAL_VAULT_KEY_FILE").map(PathBuf::from).or_else(|| Some(folder()?.join("lineal/vault.key")));
    let path =
        path.ok_or_else(|| Error::invalid(format!("there is no home folder for the vault's key; set {VARIABLE}")))?;
    std::path::absolute(&path).map_err(|cause| Error::io("use", &path, cause))
}

pub(super) fn origin() -> String {
    path()
        .ok()
        .filter(|_| variable(VARIABLE).is_none())
        .map_or_else(|| VARIABLE.to_owned(), |path| path.display().to_string())
}

pub(super) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|cause| Error::internal(format!("no random numbers: {cause}")))
}

pub(super) fn read(may_make: bool) -> Result<String> {
    let text = match variable(VARIABLE) {
        Some(text) => text.into_string().map_err(|_| Error::invalid(format!("{VARIABLE} is not UTF-8")))?,
        None => read_file(&path()?, may_make)?,
    };
    Some(text.trim().to_owned())
        .filter(|key| !key.is_empty())
        .ok_or_else(|| Error::invalid(format!("the key in {} is empty", origin())))
}

fn read_file(path: &Path, may_make: bool) -> Result<String> {
    if !path.exists() {
        if !may_make {
            let error = Error::denied(format!(
                "the vault has entries, but {VARIABLE} is not set and there is no key in {}",
                path.display()
            ));
            return Err(error.with_hint("if the key is lost, delete the entries and set them again"));
        }
        make(path, &URL_SAFE_NO_PAD.encode(random::<32>()?)).map_err(|cause| Error::io("write", path, cause))?;
    }
    let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
    if file.metadata().map_err(|cause| Error::io("read", path, cause))?.permissions().mode() & 0o077 != 0 {
        return Err(Error::denied(format!(
            "others have access to the vault's key; end that with: chmod 600 {}",
            path.display()
        )));
    }
    std::io::read_to_string(file).map_err(|cause| Error::io("read", path, cause))
}

/// The key is durable before anything is encrypted with it. Of two processes, the first wins.
fn make(path: &Path, key: &str) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{key}")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(failure) if !path.exists() => Err(failure.error),
        _ => File::open(folder)?.sync_all(),
    }
}
