//! A project is a folder. Relative paths in its definitions start there.

mod options;
mod settings;

use std::path::{Path, PathBuf};

pub(crate) use options::Options;
use settings::Settings;

use crate::error::{Error, Result, shown_path};

const MARKERS: [&str; 2] = ["lineal.yaml", "workspace.prm"];

/// The nearest folder at or above `start` that holds `lineal.yaml` or `workspace.prm`.
pub fn find_project(start: &Path) -> Option<PathBuf> {
    let start = start.canonicalize().ok()?;
    start.ancestors().find(|folder| MARKERS.iter().any(|marker| folder.join(marker).is_file())).map(Path::to_owned)
}

#[derive(Debug)]
pub(crate) struct Project {
    pub root: PathBuf,
}

impl Project {
    pub fn open(root: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(|cause| Error::io("open the project", root, cause))?;
        if root.is_dir() { Ok(Self { root }) } else { Err(Error::io("open the project", &root, "it is not a folder")) }
    }

    /// Read anew each time, so that an edit counts at once.
    pub fn settings(&self) -> Result<Settings> {
        Settings::read(&self.root.join("lineal.yaml"))
    }

    /// A graph by its path, or by its name under `graphs/`.
    pub fn graph(&self, target: &str) -> Result<PathBuf> {
        let folder = self.root.join("graphs");
        let candidates = [PathBuf::from(target), self.root.join(target), folder.join(format!("{target}.grf"))];
        candidates.into_iter().find(|path| path.is_file()).ok_or_else(|| {
            let known = std::fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let known = known.filter_map(|path| Some(path.file_name()?.to_str()?.strip_suffix(".grf")?.to_owned()));
            Error::invalid(format!("there is no file `{target}`, and no graph of that name in {}", shown_path(&folder)))
                .suggesting(target, known)
        })
    }
}
