//! `transforms/**/NAME.sql`: a query, and a header that says how its table is kept.

mod header;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub(crate) use header::{Check, Header, Materialize, MissingColumns, Names, NewColumns, NullCursor, RunTrigger, Ties};
use regex::Regex;

use super::params::{placeholders, substituted};
use super::{Project, Schedule, TableName, yaml};
use crate::error::{Excerpt, Result, Source, Span};

#[derive(Clone)]
pub(crate) struct Transform {
    pub name: String,
    pub target: TableName,
    pub header: Header,
    header_text: Excerpt,
    /// All that follows the header.
    pub query: Excerpt,
    /// Once it is filled: a parameter that changes the query of a cursor, but not which table it writes.
    pub free_param: Option<String>,
}

impl std::fmt::Debug for Transform {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Transform {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&name_of(path), &Source::read(path, |_| encoding_rs::UTF_8)?)
    }

    /// The header's YAML, and all that follows it.
    pub(super) fn parts(source: &Arc<Source>) -> Result<(Excerpt, Excerpt)> {
        // Other comments may come first. One further down would be ignored, so it is refused.
        static OPENING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?im)^\s*/\*+\s*lineal:?(?:\s*?$|\s+(?-i)([a-z_]+:))").expect("the pattern is fixed")
        });
        static COMMENTS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:\s|--[^\n]*|/\*(?s:.*?)\*/)*$").expect("the pattern is fixed"));
        static SETTING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^[ \t/*-]*materiali[sz]ed?:\s*(?:incremental|history|view)\b")
                .expect("the pattern is fixed")
        });
        let text = &source.text;
        let (header_range, query_start) = match OPENING.captures(text) {
            None if let Some(setting) = SETTING.find(text) => {
                return Err(source
                    .span(setting.range())
                    .error("this setting is in a plain comment; a header starts with `/* lineal`"));
            }
            None => (0..0, 0),
            Some(found) => {
                let opening = found.get_match();
                let place = source.span(opening.end() - opening.as_str().trim_start().len()..opening.end());
                if !COMMENTS.is_match(&text[..opening.start()]) {
                    return Err(place.error("the header must come before the query"));
                }
                let start = found.get(1).map_or(opening.end(), |setting| setting.start());
                let length =
                    header_length(&text[start..]).ok_or_else(|| place.error("the header is not closed by `*/`"))?;
                (start..start + length, start + length + 2)
            }
        };
        Ok((Excerpt::of(source, header_range), Excerpt::of(source, query_start..text.len())))
    }

    pub fn parse(name: &str, source: &Arc<Source>) -> Result<Self> {
        let (header_text, query) = Self::parts(source)?;
        let header: Header = yaml::from_yaml(&header_text, |range| header_text.span_of(range))?;
        let mut transform =
            Self { name: name.to_owned(), target: default_target(name), header, header_text, query, free_param: None };
        if let Some((setting, problem)) = transform.header.conflict() {
            return Err(transform.place_of(setting).error(problem).in_field(setting));
        }
        transform.schedule().map_err(|error| {
            let place = transform.place_of(error.field().unwrap_or_default());
            error.at(&place)
        })?;
        if let Some(target) = &transform.header.target {
            // Until it is filled, a placeholder stands for its own name.
            transform.target = transform.table_named(&substituted(target, |found| Ok(found.name.clone()))?)?;
        }
        let (source, target) =
            (transform.header.connection.as_ref().map(|name| name.to_lowercase()), &transform.target.connection);
        let problem = match transform.header.materialize {
            Materialize::History if target.is_some() => "a history is kept only in a stored table",
            Materialize::View if source != *target => "a view in a connection needs that `connection`, and the reverse",
            _ => return Ok(transform),
        };
        Err(transform.place_of("materialize").error(problem))
    }

    pub fn table_named(&self, target: &str) -> Result<TableName> {
        let unfit = || self.place_of("target").error("expected TABLE or SCHEMA.TABLE").in_field("target");
        TableName::parse(target).ok_or_else(unfit)
    }

    fn schedule(&self) -> Result<Option<Schedule>> {
        let Header { schedule, run_trigger, timezone, .. } = &self.header;
        Schedule::of(RunTrigger::line(*run_trigger, schedule.as_deref()), timezone.as_deref())
    }

    /// Those that may hold placeholders.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let checks = self.header.checks.iter().filter_map(|check| match check {
            Check::Sql(text) | Check::References { table: text, .. } => Some(text.as_str()),
            _ => None,
        });
        [self.query.as_str()].into_iter().chain(self.header.target.as_deref()).chain(checks)
    }

    pub fn has_placeholders(&self) -> bool {
        self.texts().flat_map(placeholders).next().is_some()
    }

    /// Where the header has this text, or else the start of the query.
    pub fn place_of(&self, text: &str) -> Span {
        self.header_text
            .find(text)
            .map_or_else(|| self.span(), |start| self.header_text.span_of(start..start + text.len()))
    }

    /// A value of the header, with its place if the header spells it plainly.
    pub fn header_part(&self, value: &str) -> Excerpt {
        let found = self.header_text.find(value).map(|start| self.header_text.slice(start..start + value.len()));
        found.unwrap_or_else(|| Excerpt::named(&format!("a check of {}", self.name), value))
    }

    pub fn span(&self) -> Span {
        self.query.part(self.query.trim()).span()
    }

    /// The text of a transform's file.
    pub fn file_text(settings: &serde_json::Map<String, serde_json::Value>, query: &str) -> String {
        // JSON is YAML, and its escape keeps a value from closing the comment.
        let line = |(name, value)| format!("{name}: {value}\n").replace("*/", "*\\/");
        let header: String = settings.iter().map(line).collect();
        if header.is_empty() { format!("{query}\n") } else { format!("/* lineal\n{header}*/\n{query}\n") }
    }
}

/// Up to the `*/` that is not a step of a cron line, as in `*/15`.
fn header_length(text: &str) -> Option<usize> {
    let is_step = |at: usize| {
        let line = text[..at].rsplit('\n').next().unwrap_or_default().trim_start();
        text[at + 2..].starts_with(|next: char| next.is_ascii_digit()) && line.starts_with("schedule")
    };
    text.match_indices("*/").map(|(at, _)| at).find(|&at| !is_step(at))
}

/// Also of a file whose header cannot be read, so that its readers still wait for it.
pub(crate) fn target_of(path: &Path) -> TableName {
    let intended = || intended_target(&Source::read(path, |_| encoding_rs::UTF_8).ok()?.text);
    let target = Transform::read(path).ok().map(|transform| transform.target).or_else(intended);
    target.unwrap_or_else(|| default_target(&name_of(path)))
}

fn intended_target(text: &str) -> Option<TableName> {
    static TARGET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*target:(.*)$").expect("the pattern is fixed"));
    TableName::parse(&yaml_serde::from_str::<String>(&TARGET.captures(text)?[1]).ok()?)
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The table that SQL means by this name without quotes.
fn default_target(name: &str) -> TableName {
    TableName::bare(&name.to_ascii_lowercase())
}

impl Project {
    /// In the order of their paths. Hidden files and folders stay out.
    pub fn transform_files(&self) -> Result<Vec<PathBuf>> {
        self.files_under("transforms", &["sql"])
    }

    pub(super) fn files_under(&self, folder: &str, extensions: &[&str]) -> Result<Vec<PathBuf>> {
        let folder = self.root.join(folder);
        if !self.has_definitions || !folder.exists() {
            return Ok(Vec::new());
        }
        super::files_in(&folder, extensions)
    }
}
