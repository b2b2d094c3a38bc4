use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::{Project, TableName};

pub(crate) const S3_SCHEME: &str = "s3://";

/// Something that holds or uses data.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dataset {
    /// A table or a view, stored or in a connection.
    Table(TableName),
    /// An entry of `sources:`.
    Source(String),
    /// A path or a pattern, from the project's folder if it lies below.
    File(String),
    Exposure(String),
    /// The row of a compute step, as `PIPELINE/STEP`.
    Step(String),
    /// Of Kafka.
    Topic(String),
}

impl fmt::Display for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(name) => name.fmt(f),
            Self::Source(name) | Self::File(name) => f.write_str(name),
            Self::Exposure(name) => write!(f, "exposure:{name}"),
            Self::Topic(name) => write!(f, "kafka:{name}"),
            Self::Step(name) => write!(f, "step:{name}"),
        }
    }
}

/// One spelling for a path in the project at `root`, whether or not the file exists.
pub(crate) fn file_name_in(root: &Path, path: impl AsRef<Path>) -> String {
    if let Some(url) = path.as_ref().to_str().filter(|text| is_remote(text)) {
        return url.to_owned();
    }
    let mut plain = PathBuf::new();
    for part in root.join(path).components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain.strip_prefix(root).unwrap_or(&plain).to_string_lossy().into_owned()
}

impl Project {
    pub fn file_name(&self, path: impl AsRef<Path>) -> String {
        file_name_in(&self.root, path)
    }

    pub fn file_names(&self, paths: Option<&Value>) -> Vec<String> {
        paths_in(paths).iter().filter_map(Value::as_str).map(|path| self.file_name(path)).collect()
    }
}

/// Of the option `path`, which is one text or a list.
pub(crate) fn paths_in(option: Option<&Value>) -> &[Value] {
    option.map_or(&[], |paths| paths.as_array().map_or(std::slice::from_ref(paths), Vec::as_slice))
}

/// The bucket and the key, if the path is an `s3://` URL.
pub(crate) fn s3_location(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix(S3_SCHEME).map(|rest| rest.split_once('/').unwrap_or((rest, "")))
}

/// The scheme with the host, and the path, if the file is on an FTP or SFTP server.
pub(crate) fn server_location(path: &str) -> Option<(&str, &str)> {
    let rest = path.strip_prefix("ftp://").or_else(|| path.strip_prefix("sftp://"))?;
    Some(path.split_at(path.len() - rest.len() + rest.find('/')?))
}

pub(crate) fn is_remote(path: &str) -> bool {
    s3_location(path).or(server_location(path)).is_some()
}
