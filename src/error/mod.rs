//! Errors are data until a front end renders them.

mod excerpt;
mod poison;
mod secrets;
mod span;

use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;

pub(crate) use excerpt::Excerpt;
pub(crate) use poison::locked;
pub(crate) use secrets::{Secrets, without_url_passwords};
pub use span::Span;
pub(crate) use span::{Place, Source};

/// The result of anything in Lineal that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, sorted by what the caller does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A definition, statement or setting must be corrected.
    Invalid,
    /// The rows must be corrected.
    Data,
    /// A file could not be read or written.
    Io,
    /// The work needs more memory or disk than it may use.
    Resources,
    /// The caller stopped the work.
    Cancelled,
    /// The user's role or grants, or the rules for SQL from the network, forbid it.
    Denied,
    /// A fault in Lineal.
    Internal,
    /// There is no such definition or run, or none that the user may see.
    NotFound,
    /// A definition or a run is not in the state that the request assumes.
    Conflict,
}

/// A failure, with its place and a hint where they are known.
#[derive(Debug, Clone)]
pub struct Error(Box<Details>);

#[derive(Debug, Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    hint: Option<String>,
    /// The setting of a definition or a request that is at fault, as in `steps.mart.after`.
    field: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), span: None, hint: None, field: None }))
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    pub(crate) fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", shown_path(path)))
    }

    #[cfg(feature = "server")]
    pub(crate) fn cannot_listen(address: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot listen on {address}: {cause}"))
    }

    /// Places the error, unless it already has a place: the innermost one is the most exact.
    pub(crate) fn at(mut self, span: &Span) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Unless it already names one.
    pub(crate) fn in_field(mut self, field: impl Into<String>) -> Self {
        self.0.field.get_or_insert_with(|| field.into());
        self
    }

    /// For the error of one definition that is told as that of another.
    pub(crate) fn without_field(mut self) -> Self {
        self.0.field = None;
        self
    }

    pub(crate) fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// For an error in SQL that Lineal wrote itself.
    pub(crate) fn without_place(mut self) -> Self {
        self.0.span = None;
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Hints at the name nearest to a mistyped one, or lists the names if none is near.
    pub(crate) fn suggesting<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MOST_LISTED: usize = 30;
        let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
        let typed: String = typed.to_lowercase().chars().take(100).collect();
        let nearness = |name: &String| strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase());
        match known.iter().rev().max_by(|a, b| nearness(a).total_cmp(&nearness(b))) {
            Some(nearest) if nearness(nearest) >= 0.5 => self.with_hint(format!("did you mean `{nearest}`?")),
            Some(_) if known.len() <= MOST_LISTED => self.with_hint(format!("choose from: {}", known.join(", "))),
            _ => self,
        }
    }

    /// Changes the message and the hint.
    pub(crate) fn map_texts(self, change: impl Fn(&str) -> String) -> Self {
        let hint = self.hint().map(&change);
        hint.into_iter().fold(self.map_message(change), Self::with_hint)
    }

    pub(crate) fn map_message(mut self, change: impl FnOnce(&str) -> String) -> Self {
        self.0.message = change(&self.0.message);
        self
    }

    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The text of the definition or statement that is at fault.
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// What to try.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Draws the error for a terminal, with the source lines that it points at.
    pub fn render(&self, colour: bool) -> String {
        let mut report = Group::with_title(Level::ERROR.primary_title(self.message()));
        if let Some(span) = self.span() {
            let snippet =
                Snippet::source(secrets::without_passwords(span.source_text(), span.file())).path(span.file());
            report = report.element(snippet.annotation(AnnotationKind::Primary.span(span.first_line())));
        }
        if let Some(hint) = self.hint() {
            report = report.element(Level::HELP.message(hint));
        }
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[report])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.span() {
            Some(span) => write!(f, "{span}: {}", self.message()),
            None => f.write_str(self.message()),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        Self::of_datafusion(&error)
    }
}

impl Error {
    pub(crate) fn of_datafusion(error: &DataFusionError) -> Self {
        let outermost: &(dyn std::error::Error + 'static) = error;
        if let Some(ours) =
            std::iter::successors(Some(outermost), |e| e.source()).find_map(|e| e.downcast_ref::<Error>())
        {
            return ours.clone();
        }
        match error.find_root() {
            DataFusionError::ResourcesExhausted(cause) => {
                let first_line = cause.lines().next().unwrap_or_default();
                Self::new(ErrorKind::Resources, format!("out of memory: {first_line}"))
                    .with_hint("raise --memory-limit")
            }
            DataFusionError::Execution(cause) => Self::data(cause),
            DataFusionError::ArrowError(cause, _) => Self::data(cause.to_string()),
            DataFusionError::ParquetError(cause) => Self::data(cause.to_string()),
            DataFusionError::IoError(cause) => Self::new(ErrorKind::Io, cause.to_string()),
            DataFusionError::ObjectStore(cause) => Self::new(ErrorKind::Io, cause.to_string()),
            DataFusionError::Internal(cause) => Self::internal(cause),
            DataFusionError::NotImplemented(what) => Self::invalid(format!("not supported: {what}")),
            other => Self::invalid(other.message()),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        let kind = if error.is_cancelled() { ErrorKind::Cancelled } else { ErrorKind::Internal };
        Self::new(kind, error.to_string())
    }
}

/// Gives the error of a result a place.
pub(crate) trait At<T> {
    fn at(self, span: &Span) -> Result<T>;
}

impl<T, E: Into<Error>> At<T> for Result<T, E> {
    fn at(self, span: &Span) -> Result<T> {
        self.map_err(|error| error.into().at(span))
    }
}

/// A transport's own errors say only "transport error".
#[cfg(feature = "server")]
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |outer| outer.source()).last().unwrap_or(error).to_string()
}

/// A path as messages show it: from the working directory, if it lies below.
pub(crate) fn shown_path(path: &Path) -> String {
    shown_from(&std::env::current_dir().unwrap_or_default(), path)
}

pub(crate) fn shown_from(here: &Path, path: &Path) -> String {
    path.strip_prefix(here).ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}

/// A value as messages show it: quoted, on one line, and cut if it is long.
pub(crate) fn shown_value(value: &str) -> String {
    const LONGEST: usize = 120;
    let mut shown = String::from('"');
    for character in value.chars().take(LONGEST) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown.push_str(if value.chars().nth(LONGEST).is_some() { "…\"" } else { "\"" });
    shown
}
