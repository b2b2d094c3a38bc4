//! The files of one step, from their locks to their publication.

mod content;
mod parts;
mod sequences;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::TaskContext;

use self::content::Writing;
use self::parts::StagedParts;
use crate::error::{At, Error, Result};
use crate::job::{OutputFile, Step, Target};
use crate::operator::{self, Plan};
use crate::script::Shared;
use crate::storage::StagedFile;

pub(super) enum Output {
    Whole(OutputFile, StagedFile),
    Parts(StagedParts),
}

pub(super) struct Outputs {
    /// By the position of the sink.
    pub files: BTreeMap<usize, Output>,
    /// In the order of the step's sequences.
    sequences: Vec<StagedFile>,
}

impl Outputs {
    /// The files are locked in the order of their paths, so two runs cannot deadlock.
    pub async fn stage(step: &Step, shared: &Shared) -> Result<Self> {
        let (mut claims, mut files) = (BTreeMap::<PathBuf, usize>::new(), BTreeMap::new());
        let name = |claim: usize| {
            step.sinks.get(claim).map_or_else(|| &step.sequences[claim - step.sinks.len()].id, |sink| &sink.name)
        };
        let mut claim = |path, claimant: usize| match claims.insert(path, claimant) {
            Some(other) => Err(Error::invalid(format!(
                "`{}` and `{}` write the same file in one phase",
                name(other),
                name(claimant)
            ))),
            None => Ok(()),
        };
        for (index, sink) in step.sinks.iter().enumerate() {
            let Some(file) = sink.target.file() else { continue };
            let holder = file.place.holder();
            match (holder.is_on_disk(), file.parts.is_some()) {
                (true, false) => {
                    StagedFile::resolve(&holder.path(), file.make_folders).and_then(|path| claim(path, index))
                }
                (true, true) => parts::lock_path(file).and_then(|path| claim(path, index)),
                (false, false) => StagedFile::scratch(file.path.clone(), tempfile::tempfile())
                    .map(|staged| drop(files.insert(index, Output::Whole(file.clone(), staged)))),
                (false, true) => {
                    StagedParts::new(file, None).map(|parts| drop(files.insert(index, Output::Parts(parts))))
                }
            }
            .at(&sink.span)?;
        }
        for (index, path) in step.sequences.iter().filter_map(|sequence| sequence.file.as_ref()).enumerate() {
            claim(StagedFile::resolve(path, true)?, step.sinks.len() + index)?;
        }
        let mut sequences = BTreeMap::new();
        for (path, index) in claims {
            let Some((sink, file)) = step.sinks.get(index).and_then(|sink| Some((sink, sink.target.file()?))) else {
                let staged = StagedFile::acquire(path).await?;
                sequences::load(&step.sequences[index - step.sinks.len()], staged.target(), shared)?;
                sequences.insert(index, staged);
                continue;
            };
            let staged = StagedFile::acquire(path).await.at(&sink.span)?;
            let output = if file.parts.is_some() {
                Output::Parts(StagedParts::new(file, Some(staged)).at(&sink.span)?)
            } else {
                Output::Whole(file.clone(), staged)
            };
            files.insert(index, output);
        }
        Ok(Self { files, sequences: sequences.into_values().collect() })
    }

    /// Comes before all else that the step publishes: a crash may then skip numbers, but never gives one twice.
    pub fn publish_sequences(&mut self, step: &Step, shared: &Shared) -> Result<()> {
        step.sequences
            .iter()
            .zip(&mut self.sequences)
            .try_for_each(|(sequence, staged)| sequences::save(sequence, staged, shared))?;
        StagedFile::publish(std::mem::take(&mut self.sequences))
    }

    /// What is not on the disk goes first, since it is likelier to fail.
    pub async fn publish(self) -> Result<()> {
        let (mut whole, mut in_parts) = (Vec::new(), Vec::new());
        for output in self.files.into_values() {
            match output {
                Output::Whole(file, staged) if file.place.holder().is_on_disk() => whole.push(staged),
                Output::Whole(file, mut staged) => {
                    let content = staged.file().try_clone().map_err(|cause| Error::io("stage", &file.path, cause))?;
                    file.place.holder().upload(content, file.make_folders).await?;
                }
                Output::Parts(parts) => {
                    parts.upload().await?;
                    in_parts.push(parts);
                }
            }
        }
        StagedFile::publish(whole)?;
        in_parts.iter().try_for_each(StagedParts::publish)
    }
}

impl Output {
    pub fn can_begin_again(&self) -> bool {
        if let Self::Whole(_, staged) = self { staged.can_begin_again() } else { true }
    }

    pub async fn write(&mut self, target: &Target, plan: &Plan, context: &Arc<TaskContext>) -> Result<()> {
        let (batches, writing) = (operator::open(plan, context)?, Writing { target, schema: plan.schema(), context });
        match self {
            Self::Whole(file, staged) => writing.write(batches, file, staged).await,
            Self::Parts(parts) => parts.write(batches, writing).await,
        }
    }
}
