//! `models/NAME/model.yaml`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use super::yaml::Text;
use super::yaml::from_yaml;
use super::{Project, TableName};
use crate::error::{Error, Excerpt, Result, Source};

pub(super) const DEFINITION: &str = "model.yaml";
const SAMPLE_ROWS: usize = 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);

pub(crate) struct Model {
    pub name: String,
    pub path: PathBuf,
    pub script: Option<PathBuf>,
    pub timeout: Duration,
    /// How many rows a trial gives.
    pub sample_rows: usize,
    pub settings: ModelSettings,
    source: Arc<Source>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ModelSettings {
    pub objects: Vec<Object>,
    pub sql: Option<Text>,
    pub fields: Vec<CalculatedField>,
    /// A table of a connection, in place of the stored one.
    pub target: Option<Text>,
    pub id: Option<i64>,
    pub owner: Option<String>,
    /// It is read with those of all other definitions, in `definitions`.
    #[serde(rename = "description")]
    _description: Option<String>,
    #[serde(alias = "schedule_cron")]
    pub schedule: Option<String>,
    pub timezone: Option<String>,
    timeout: Option<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Object {
    pub model_name: Text,
    pub name: Option<Text>,
    #[serde(rename = "type")]
    pub kind: ObjectKind,
    pub table: Option<Text>,
    #[serde(alias = "sql", alias = "sql_test")]
    pub sql_text: Option<Text>,
    #[serde(alias = "path")]
    file: Option<Text>,
    #[serde(default)]
    pub options: Map<String, Value>,
    pub data_source: Option<DataSource>,
    #[serde(default)]
    pub fields: Vec<ObjectField>,
    #[serde(default)]
    pub childs: Vec<Object>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ObjectKind {
    Table,
    Sql,
    File,
    Virtual,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DataSource {
    #[serde(rename = "type")]
    kind: Option<String>,
    db: Option<String>,
    file: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ObjectField {
    pub model_name: Text,
    name: Option<Text>,
    pub simple_type: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CalculatedField {
    pub model_name: Text,
    pub name: Option<String>,
    pub simple_type: Option<String>,
    pub expression: Text,
}

impl Object {
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref().or(self.data_source.as_ref().and_then(|source| source.file.as_deref()))
    }

    pub fn table(&self) -> &Text {
        self.table.as_ref().or(self.name.as_ref()).unwrap_or(&self.model_name)
    }

    fn fault(&self) -> Option<&'static str> {
        let given = [
            (ObjectKind::Table, self.table.is_some()),
            (ObjectKind::Sql, self.sql_text.is_some()),
            (ObjectKind::File, self.file.is_some() || !self.options.is_empty()),
        ];
        match self.kind {
            ObjectKind::Sql if self.sql_text.is_none() => Some("needs `sql_text`"),
            ObjectKind::File if self.file().is_none() => Some("needs a `file`"),
            ObjectKind::Virtual if self.fields.is_empty() => Some("is virtual, so it needs `fields`"),
            kind => given
                .iter()
                .any(|&(owner, is_given)| is_given && owner != kind)
                .then_some("has a setting of another `type`"),
        }
    }
}

impl ObjectField {
    /// The column that it takes.
    pub fn name(&self) -> &Text {
        self.name.as_ref().unwrap_or(&self.model_name)
    }
}

impl Model {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, Source::read(path, |_| encoding_rs::UTF_8)?)
    }

    /// The script, and the modules and packages beside it that a line with `import` names, at any remove.
    pub fn code_files(&self) -> Vec<PathBuf> {
        let (mut files, mut waiting, mut names) = (Vec::new(), Vec::from_iter(self.script.clone()), HashSet::new());
        while let Some(file) = waiting.pop() {
            let Ok(code) = std::fs::read(&file) else { continue };
            let code = String::from_utf8_lossy(&code);
            let imports = code.lines().filter(|line| line.contains("import"));
            let words = imports.flat_map(|line| line.split(|own: char| !own.is_alphanumeric() && own != '_'));
            for name in words.filter(|&word| !word.is_empty() && names.insert(word.to_owned())) {
                let package = walkdir::WalkDir::new(self.path.with_file_name(name)).sort_by_file_name();
                let paths = package.into_iter().flatten().map(walkdir::DirEntry::into_path);
                waiting.extend(paths.filter(|path| path.extension().is_some_and(|own| own == "py")));
                waiting.push(self.path.with_file_name(format!("{name}.py")));
            }
            files.push(file);
        }
        files
    }

    pub fn parse(path: &Path, source: Arc<Source>) -> Result<Self> {
        let settings = from_yaml(&source.text, |range| source.span(range))?;
        let script = Some(path.with_file_name("script.py")).filter(|script| script.symlink_metadata().is_ok());
        let mut model = Self {
            name: model_name(path),
            path: path.to_owned(),
            script,
            timeout: DEFAULT_TIMEOUT,
            sample_rows: SAMPLE_ROWS,
            settings,
            source,
        };
        if let Some(text) = &model.settings.timeout {
            let refusal = || {
                model.excerpt(text).error(format!("`timeout` must be a time such as `10 minutes`, not `{}`", &**text))
            };
            model.timeout = crate::text::interval::duration(text).ok_or_else(refusal)?;
        }
        model.check().map(|()| model)
    }

    fn check(&self) -> Result<()> {
        let (objects, mut seen) = (self.objects(), HashSet::new());
        for object in &objects {
            let is_repeated = !seen.insert(object.model_name.to_lowercase());
            if let Some(fault) = object.fault().or(is_repeated.then_some("has the `model_name` of another")) {
                return Err(self
                    .excerpt(&object.model_name)
                    .error(format!("the object `{}` {fault}", &*object.model_name)));
            }
        }
        match objects.len() {
            0 => Err(self.start().error("a model needs at least one entry under `objects`")),
            2.. if self.settings.sql.is_none() => {
                Err(self.start().error("a model with several objects needs `sql`, which joins them"))
            }
            _ => Ok(()),
        }
    }

    pub fn table(&self) -> TableName {
        self.settings
            .target
            .as_ref()
            .and_then(|target| TableName::parse(target))
            .unwrap_or_else(|| TableName::bare(&self.name))
    }

    /// In the order of loading: each before its children.
    pub fn objects(&self) -> Vec<&Object> {
        let (mut found, mut waiting) = (Vec::new(), self.settings.objects.iter().rev().collect::<Vec<_>>());
        while let Some(object) = waiting.pop() {
            waiting.extend(object.childs.iter().rev());
            found.push(object);
        }
        found
    }

    pub fn start(&self) -> crate::error::Span {
        self.source.span(0..0)
    }

    pub fn excerpt(&self, text: &Text) -> Excerpt {
        text.excerpt(&self.source)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Model").field(&self.name).finish()
    }
}

/// Of the definition at this path.
pub(crate) fn model_name(path: &Path) -> String {
    path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}

impl Project {
    pub fn model_files(&self) -> Result<Vec<PathBuf>> {
        let folder = self.root.join("models");
        if !self.has_definitions || !folder.is_dir() {
            return Ok(Vec::new());
        }
        let entries: Vec<_> = std::fs::read_dir(&folder)
            .and_then(Iterator::collect)
            .map_err(|cause| Error::io("list", &folder, cause))?;
        let mut files: Vec<_> = entries
            .iter()
            .map(|entry| entry.path().join(DEFINITION))
            .filter(|path| path.is_file() && !model_name(path).starts_with('.'))
            .collect();
        files.sort();
        Ok(files)
    }

    pub fn model_named(&self, name: &str) -> Result<PathBuf> {
        let files = self.model_files()?;
        let unknown = || {
            Error::invalid(format!("unknown model `{name}`"))
                .suggesting(name, files.iter().map(|path| model_name(path)))
        };
        files.iter().find(|path| model_name(path) == name).cloned().ok_or_else(unknown)
    }

    /// A model by the path of its folder or of its definition.
    pub fn model_at(&self, target: &str) -> Option<PathBuf> {
        let named =
            |path: PathBuf| if path.ends_with(DEFINITION) { path } else { path.join(DEFINITION) }.canonicalize().ok();
        let wanted: Vec<_> = [PathBuf::from(target), self.root.join(target)].into_iter().filter_map(named).collect();
        self.model_files().ok()?.into_iter().find(|path| path.canonicalize().is_ok_and(|path| wanted.contains(&path)))
    }
}
