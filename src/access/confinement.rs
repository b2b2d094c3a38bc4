//! The files that SQL from the network may read and write.

use std::path::{Component, Path, PathBuf};

use super::Caller;
use crate::error::{Error, Result};
use crate::project::Project;

/// Under the project's folder. Each may be a link to somewhere that would be allowed.
const OWN_NAMES: [&str; 8] =
    [".lineal", "lineal.yaml", "workspace.prm", "transforms", "graphs", "pipelines", "flows", "models"];
/// Definitions, what they include, and keys, which may lie anywhere.
const OWN_ENDINGS: [&str; 13] =
    ["yaml", "yml", "sql", "grf", "prm", "fmt", "cfg", "ctl", "tr", "js", "py", "pem", "key"];

/// All its paths are resolved.
pub(crate) struct Confinement {
    root: PathBuf,
    allowed: Vec<PathBuf>,
    forbidden: Vec<PathBuf>,
}

impl Confinement {
    pub fn of(caller: &Caller, project: &Project) -> Result<Self> {
        let (root, settings) = (project.root.clone(), project.settings()?);
        let folders = settings.server.allowed_folders.iter().filter_map(|folder| resolved(&root.join(folder)));
        let own = OWN_NAMES.iter().map(|name| root.join(name)).chain(caller.secret_files.iter().cloned());
        Ok(Self {
            allowed: folders.chain([root.clone()]).collect(),
            forbidden: own.filter_map(|path| resolved(&path)).collect(),
            root,
        })
    }

    /// Gives the file that `path` leads to. `named` is what the caller wrote, which is all that a refusal tells.
    pub fn check(&self, path: &Path, named: &str) -> Result<PathBuf> {
        let path =
            resolved(&self.root.join(path)).filter(|path| self.allowed.iter().any(|folder| path.starts_with(folder)));
        let path = path.ok_or_else(|| {
            Error::denied(format!("`{named}` leads outside the project and its allowed folders")).with_hint(
                "the server's owner can list a folder in lineal.yaml, under `server: {allowed_folders: [...]}`",
            )
        })?;
        let is_in_sight = |rest: &Path| rest.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
        let is_own = self.forbidden.iter().any(|own| path.starts_with(own))
            || has_own_ending(&path)
            || !self.allowed.iter().any(|folder| path.strip_prefix(folder).is_ok_and(is_in_sight));
        if is_own {
            return Err(Error::denied(format!(
                "`{named}` leads to a hidden file, a definition or Lineal's own state, which SQL from the network may not touch"
            )));
        }
        Ok(path)
    }

    /// The part before any wildcard, so that nothing outside is even listed. Each match must be checked too.
    pub fn check_pattern(&self, pattern: &str) -> Result<()> {
        let is_fixed = |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(['*', '?', '[']);
        let parts = || Path::new(pattern).components();
        if parts().skip_while(is_fixed).any(|part| part == Component::ParentDir) {
            return Err(Error::denied(format!(
                "`{pattern}` has `..` after a wildcard, which may lead outside the project"
            )));
        }
        self.check(&parts().take_while(is_fixed).collect::<PathBuf>(), pattern).map(drop)
    }
}

/// Also of a copy that an editor or a tool has left.
fn has_own_ending(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let endings: Vec<&str> = name.trim_end_matches(['~', '#']).split('.').skip(1).collect();
    let last = endings.iter().rfind(|ending| !["bak", "old", "orig", "save", "gz"].contains(ending));
    last.is_some_and(|ending| OWN_ENDINGS.contains(ending))
}

/// Follows links as far as the path exists. `None` for a link to nowhere, and for `..` out of a missing folder.
fn resolved(path: &Path) -> Option<PathBuf> {
    let existing = path.ancestors().find(|start| start.symlink_metadata().is_ok())?;
    let mut whole = existing.canonicalize().ok()?;
    for part in path.strip_prefix(existing).ok()?.components() {
        let Component::Normal(name) = part else { return None };
        whole.push(name);
    }
    Some(whole)
}
