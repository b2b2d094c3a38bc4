//! Makes the transforms that read one table read another.

use std::collections::BTreeMap;
use std::io::Write;

use similar::TextDiff;

use super::{Engine, on_deep_stack};
use crate::error::{Error, Result, shown_path};
use crate::lineage::{Edit, ReplacementPlan, plan_replacement};
use crate::storage::StagedFile;

/// Edits to the files of transforms, which are not made until they are applied.
#[derive(Debug)]
pub struct Replacement(ReplacementPlan);

impl Engine {
    /// Works out the edits that make transforms read `new` in place of `old`, and give the same columns. `columns` maps
    /// old names to new ones; a column that it leaves out keeps its name.
    pub fn replace_source(&self, old: &str, new: &str, columns: &BTreeMap<String, String>) -> Result<Replacement> {
        on_deep_stack(|| plan_replacement(old, new, columns, &self.0.names(&self.0.snapshot()))).map(Replacement)
    }
}

impl Replacement {
    /// How many files it changes.
    pub fn files(&self) -> usize {
        self.0.edits.len()
    }

    /// A unified diff.
    pub fn diff(&self) -> String {
        let diff = |Edit { path, before, after }: &Edit| {
            TextDiff::from_lines(before, after).unified_diff().header(&shown_path(path), &shown_path(path)).to_string()
        };
        self.0.edits.iter().map(diff).collect()
    }

    /// What reads the old table and stays as it is, each with the reason.
    pub fn skipped(&self) -> &[String] {
        &self.0.skipped
    }

    /// The columns whose type changes.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// Writes the files. If one has changed since the edits were worked out, none is written.
    pub async fn apply(mut self) -> Result<()> {
        // In one order, so two writers cannot deadlock.
        self.0.edits.sort_by(|one, other| one.path.cmp(&other.path));
        let mut files = Vec::new();
        for Edit { path, before, after } in &self.0.edits {
            let mut file = StagedFile::acquire(StagedFile::resolve(path, false)?).await?;
            if std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, cause))? != *before {
                return Err(Error::invalid(format!(
                    "{} has changed since the preview, so nothing was written",
                    shown_path(path)
                )));
            }
            file.begin()?;
            file.write_all(after.as_bytes()).map_err(|cause| Error::io("write", path, cause))?;
            files.push(file);
        }
        StagedFile::publish(files)
    }
}
