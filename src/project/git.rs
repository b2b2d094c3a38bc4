//! The project as an earlier commit had it.

use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::Project;
use crate::error::{Error, Result};

impl Project {
    /// A copy that lasts as long as the folder. Data that git does not track is linked to today's.
    pub fn at_revision(&self, revision: &str) -> Result<(TempDir, Self)> {
        let copy = TempDir::new().map_err(|cause| Error::io("use", &std::env::temp_dir(), cause))?;
        let git = |arguments: &[&str]| {
            let mut command = Command::new("git");
            // An index of its own leaves the user's alone.
            command.arg("-C").arg(&self.root).args(arguments).env("GIT_INDEX_FILE", copy.path().join("index"));
            let output = command
                .stdin(Stdio::null())
                .output()
                .map_err(|cause| Error::invalid(format!("cannot run git: {cause}")))?;
            let [said, complaint] = [&output.stdout, &output.stderr]
                .map(|bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned());
            if output.status.success() {
                Ok(said)
            } else {
                Err(Error::invalid(format!("cannot read `{revision}` from git: {complaint}")))
            }
        };
        let (top, prefix) = (git(&["rev-parse", "--show-toplevel"])?, git(&["rev-parse", "--show-prefix"])?);
        let commit = git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        let tree = copy.path().join("tree");
        let root = tree.join(prefix);
        std::fs::create_dir_all(&root).map_err(|cause| Error::io("create", &root, cause))?;
        git(&["read-tree", &commit])?;
        git(&["checkout-index", "--all", "--ignore-skip-worktree-bits", &format!("--prefix={}/", tree.display())])?;
        let is_definition = |path: &Path| {
            let is_in = |folder: &str, extension: &str| {
                path.starts_with(self.root.join(folder))
                    && (path.is_dir() || path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)))
            };
            is_in("transforms", "sql")
                || is_in("graphs", "grf")
                || is_in("models", "yaml")
                || is_in("models", "py")
                || path == self.root.join("lineal.yaml")
        };
        link_missing(Path::new(&top), &tree, &is_definition).map_err(|cause| Error::io("copy", &self.root, cause))?;
        Ok((copy, Self::open(&root)?))
    }
}

fn link_missing(today: &Path, copy: &Path, is_definition: &dyn Fn(&Path) -> bool) -> std::io::Result<()> {
    for entry in std::fs::read_dir(today)? {
        let entry = entry?;
        let (path, copied) = (entry.path(), copy.join(entry.file_name()));
        match copied.symlink_metadata() {
            Ok(found) if found.is_dir() && path.is_dir() => link_missing(&path, &copied, is_definition)?,
            Err(_) if !is_definition(&path) => std::os::unix::fs::symlink(&path, &copied)?,
            _ => {}
        }
    }
    Ok(())
}
