//! Finding files, and seeing through gzip.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, ErrorKind, Result, shown_path};

/// A path that may hold wildcards, and the folder in which it starts if it is relative.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct FilePattern {
    folder: PathBuf,
    pattern: String,
}

impl FilePattern {
    pub fn new(folder: &Path, pattern: &str) -> Self {
        Self { folder: folder.to_owned(), pattern: pattern.to_owned() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.pattern).components().collect()
    }

    /// The files, in the order of their names. No match is an error: it would look like no rows.
    pub fn find(&self) -> Result<Vec<PathBuf>> {
        let path = self.path();
        if !self.pattern.contains(['*', '?', '[']) || path.exists() {
            return match path.metadata() {
                Ok(found) if found.is_dir() => Err(Error::io("read", &path, "it is a folder")),
                Ok(_) => Ok(vec![path]),
                Err(cause) => Err(Error::io("read", &path, cause)),
            };
        }
        let pattern = Path::new(&glob::Pattern::escape(&self.folder.to_string_lossy())).join(&self.pattern);
        // Hidden files stay out, among them the staging files of a writer.
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let matches = glob::glob_with(&pattern.to_string_lossy(), options)
            .map_err(|cause| Error::invalid(format!("bad wildcard in `{}`: {}", self.pattern, cause.msg)))?;
        let mut files: Vec<_> =
            matches.collect::<Result<_, _>>().map_err(|cause| Error::io("list", cause.path(), cause.error()))?;
        files.retain(|file| !file.is_dir());
        files.sort();
        if files.is_empty() {
            return Err(Error::new(ErrorKind::Io, format!("no file matches {}", shown_path(&path))));
        }
        Ok(files)
    }
}

impl std::fmt::Display for FilePattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shown_path(&self.path()))
    }
}

pub(crate) fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The content of a file, unpacked if its name ends in `.gz`.
pub(crate) fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
    Ok(if is_gzip(path) {
        Box::new(MultiGzDecoder::new(BufReader::with_capacity(1 << 16, file)))
    } else {
        Box::new(file)
    })
}

/// Whether a path is, or matches, a pattern.
pub(crate) fn covers(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    pattern == path
        || (pattern.contains(['*', '?', '['])
            && glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options)))
}
