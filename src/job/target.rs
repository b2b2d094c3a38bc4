//! Where the rows of a sink go.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::{DatabaseTarget, SpoolId};
use crate::connect::files::FilePattern;
use crate::connect::flat::{FlatWriter, Layout, StructureWriter};
use crate::connect::sheets::SheetWriter;
use crate::error::{Error, Result, shown_path, shown_value};

#[derive(Debug, Clone)]
pub(crate) enum Target {
    Flat(OutputFile, FlatWriter),
    Structure(OutputFile, StructureWriter),
    Parquet(OutputFile),
    Arrow(OutputFile),
    Json {
        file: OutputFile,
        as_lines: bool,
    },
    Xlsx(OutputFile, SheetWriter),
    /// A table for people to read, in a file or among the run's messages.
    Print(Option<OutputFile>, Arc<Layout>),
    Database(DatabaseTarget),
    Discard,
    /// Kept for the plans that read it.
    Spool(SpoolId),
}

impl Target {
    pub fn file(&self) -> Option<&OutputFile> {
        match self {
            Self::Flat(file, _) | Self::Structure(file, _) | Self::Xlsx(file, _) => Some(file),
            Self::Parquet(file) | Self::Arrow(file) | Self::Json { file, .. } => Some(file),
            Self::Print(file, _) => file.as_ref(),
            Self::Database(_) | Self::Discard | Self::Spool(_) => None,
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self, self.file()) {
            (_, Some(file)) => {
                write!(f, "{} {}", if file.append { "append to" } else { "write" }, shown_path(&file.path))
            }
            (Self::Spool(id), _) => write!(f, "fill {id}"),
            (Self::Database(target), _) => target.fmt(f),
            (Self::Print(..), _) => f.write_str("print"),
            _ => f.write_str("discard"),
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct OutputFile {
    pub place: FilePattern,
    /// As messages and lineage show it. The names of parts have `*` where they differ.
    pub path: PathBuf,
    pub append: bool,
    pub make_folders: bool,
    /// Whether no rows still give a file.
    pub even_if_empty: bool,
    pub parts: Option<Parts>,
}

/// The rows go into many files, whose names differ where the written path has these marks.
#[derive(Debug, Clone)]
pub(crate) struct Parts {
    /// The run of `#`. The rows then come sorted by partition, and end in [`Parts::COLUMNS`].
    pub partition: Option<(Range<usize>, Tag)>,
    /// The run of `$`, and the most records in a file.
    pub split: Option<(Range<usize>, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tag {
    /// From 0, in the order in which the keys first come.
    Number,
    KeyText,
}

impl Parts {
    /// The partition's number among the sorted ones, the row's number in the input, and the key as text.
    pub const COLUMNS: [&str; 3] = ["#partition", "#row", "#key"];

    /// `tag` and `counter` get the width of their marks.
    fn filled_in(&self, written: &str, tag: impl Fn(usize) -> String, counter: impl Fn(usize) -> String) -> String {
        let tag = self.partition.iter().map(|(marks, _)| (marks.clone(), tag(marks.len())));
        let mut fillings: Vec<_> =
            tag.chain(self.split.iter().map(|(marks, _)| (marks.clone(), counter(marks.len())))).collect();
        fillings.sort_by_key(|(marks, _)| std::cmp::Reverse(marks.start));
        fillings.into_iter().fold(written.to_owned(), |mut name, (marks, text)| {
            name.replace_range(marks, &text);
            name
        })
    }
}

impl OutputFile {
    /// How many of the last columns only say which file a row is for.
    pub fn naming_columns(&self) -> usize {
        if self.parts.as_ref().is_some_and(|parts| parts.partition.is_some()) { Parts::COLUMNS.len() } else { 0 }
    }

    pub fn at(place: &FilePattern, append: bool, make_folders: bool) -> Result<Self> {
        place.check_writable(append)?;
        Ok(Self { place: place.clone(), path: place.path(), append, make_folders, even_if_empty: true, parts: None })
    }

    pub fn in_parts(self, parts: Parts) -> Self {
        let any = |_| "*".to_owned();
        let path = self.place.rewritten(parts.filled_in(self.place.written(), any, any).replace("**", "*")).path();
        Self { path, parts: Some(parts), ..self }
    }

    /// The folder in which all its parts lie, at some depth.
    pub fn common_folder(&self) -> PathBuf {
        let parts = self.parts.iter().flat_map(|parts| {
            parts.partition.iter().map(|own| own.0.start).chain(parts.split.iter().map(|own| own.0.start))
        });
        let fixed = &self.place.written()[..parts.min().unwrap_or(0)];
        self.place.holder().rewritten(fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)].to_owned()).path()
    }

    /// A key is data, so it may change a name but not lead to another folder.
    pub fn part(&self, key: &str, number: usize, counter: u64) -> Result<Self> {
        let Some(parts) = &self.parts else { return Ok(self.clone()) };
        let is_named = parts.partition.as_ref().is_some_and(|(_, tag)| *tag == Tag::KeyText);
        let name = |key: &str| {
            let tag = |width| if is_named { key.to_owned() } else { format!("{number:0width$}") };
            parts.filled_in(self.place.written(), tag, |width| format!("{counter:0width$}"))
        };
        let special = |name: &str| name.split('/').filter(|part| ["", ".", ".."].contains(part)).count();
        if is_named
            && (key.contains(|own: char| own == '/' || own.is_control()) || special(&name(key)) != special(&name("x")))
        {
            let error = Error::data(format!("the key {} cannot stand in the name of a file", shown_value(key)));
            return Err(error
                .with_hint("change it in a MAP first, or number the files with partitionFileTag=\"numberFileTag\""));
        }
        let place = self.place.rewritten(name(key));
        Ok(Self { path: place.path(), place, parts: None, ..self.clone() })
    }
}
