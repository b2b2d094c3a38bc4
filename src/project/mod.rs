//! A project is a folder. Relative paths in its definitions start there.

mod dataset;
pub(crate) mod definitions;
pub(crate) mod flows;
mod git;
mod init;
pub(crate) mod models;
mod options;
pub(crate) mod params;
pub(crate) mod pipelines;
mod schedule;
mod settings;
mod splice;
mod table_name;
pub(crate) mod transforms;
mod yaml;

use std::path::{Path, PathBuf};

pub(crate) use dataset::{Dataset, S3_SCHEME, file_name_in, is_remote, paths_in, s3_location, server_location};
pub(crate) use init::{init, write_new};
pub(crate) use options::Options;
pub(crate) use schedule::Schedule;
pub(crate) use settings::{Notifications, OpenLineage, Settings, Smtp, with_variables};
pub(crate) use splice::with_entry;
pub(crate) use table_name::{
    DEFAULT_SCHEMA, OWN_CATALOG, STORAGE_CATALOG, SYSTEM_SCHEMA, TableName, quoted, quoted_list, single_quoted,
};

use crate::error::{Error, Result};

const MARKERS: [&str; 2] = ["lineal.yaml", "workspace.prm"];

/// The nearest folder at or above `start` that holds `lineal.yaml` or `workspace.prm`.
pub fn find_project(start: &Path) -> Option<PathBuf> {
    let start = start.canonicalize().ok()?;
    start.ancestors().find(|folder| MARKERS.iter().any(|marker| folder.join(marker).is_file())).map(Path::to_owned)
}

/// At any depth, in the order of their paths, without the hidden ones.
pub(crate) fn files_in(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            // An editor's lock file is a hidden link to nowhere.
            Err(cause) if cause.path().is_some_and(is_hidden) => continue,
            Err(cause) => return Err(Error::io("list", folder, cause)),
        };
        if path.extension().is_some_and(|found| extensions.iter().any(|own| found.eq_ignore_ascii_case(own)))
            && path.is_file()
        {
            files.push(path);
        }
    }
    Ok(files)
}

#[derive(Debug)]
pub(crate) struct Project {
    pub root: PathBuf,
    /// If not, the folder is only where relative paths start.
    pub has_definitions: bool,
    settings: settings::Cache,
    cards: definitions::Cache,
}

impl Project {
    pub fn open(root: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(|cause| Error::io("open the project", root, cause))?;
        if root.is_dir() {
            Ok(Self {
                root,
                has_definitions: true,
                settings: settings::Cache::default(),
                cards: definitions::Cache::default(),
            })
        } else {
            Err(Error::io("open the project", &root, "it is not a folder"))
        }
    }

    pub fn without_definitions(root: &Path) -> Result<Self> {
        Ok(Self { has_definitions: false, ..Self::open(root)? })
    }

    pub fn graph_files(&self) -> Result<Vec<PathBuf>> {
        self.files_under("graphs", &["grf"])
    }

    /// A graph by its path, or by its name under `graphs/`.
    pub fn graph(&self, target: &str) -> Option<PathBuf> {
        let candidates =
            [PathBuf::from(target), self.root.join(target), self.root.join("graphs").join(format!("{target}.grf"))];
        let is_sql = |path: &PathBuf| path.extension().is_some_and(|found| found.eq_ignore_ascii_case("sql"));
        candidates.into_iter().find(|path| path.is_file() && !is_sql(path))
    }
}
