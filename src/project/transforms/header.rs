//! The YAML comment at the top of a transform.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::shown_value;
use crate::project::Schedule;
use crate::project::params::Params;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Header {
    pub materialize: Materialize,
    pub target: Option<String>,
    /// The query is in this connection's own dialect, and runs there.
    pub connection: Option<String>,
    pub cursor: Option<String>,
    pub key: Names,
    /// An interval or a number, as the cursor's type has it.
    pub lookback: Option<Value>,
    pub ties: Ties,
    pub null_cursor: NullCursor,
    pub new_columns: NewColumns,
    pub missing_columns: MissingColumns,
    pub checks: Vec<Check>,
    pub tags: Names,
    /// Tags of columns that must not reach the table.
    pub forbid: Names,
    pub id: Option<u32>,
    pub owner: Option<String>,
    pub description: Option<String>,
    /// For its placeholders, where no pipeline declares them.
    pub params: Params,
    #[serde(alias = "schedule_cron")]
    pub schedule: Option<String>,
    pub run_trigger: Option<RunTrigger>,
    pub timezone: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunTrigger {
    /// Its schedule is paused.
    #[serde(alias = "manual")]
    None,
    Scheduled,
}

impl RunTrigger {
    /// The cron line in force.
    pub fn line(trigger: Option<Self>, written: Option<&str>) -> Option<&str> {
        match trigger {
            Some(Self::None) => None,
            Some(Self::Scheduled) => written.filter(|line| !line.trim().is_empty()).or(Some(Schedule::HOURLY)),
            None => written,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Materialize {
    #[default]
    Table,
    View,
    Incremental,
    History,
}

/// What becomes of rows whose cursor equals the saved one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ties {
    /// They are read again, and those that the table lacks are added.
    #[default]
    Keep,
    /// They are read only if their key is greater than the saved one.
    Strict,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NullCursor {
    #[default]
    Fail,
    Include,
    Skip,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NewColumns {
    #[default]
    Fail,
    Add,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum MissingColumns {
    #[default]
    Fail,
    Keep,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Check {
    NotNull(Names),
    /// Of the columns together.
    Unique(Names),
    AcceptedValues {
        column: String,
        values: Vec<Value>,
    },
    References {
        #[serde(alias = "columns")]
        column: Names,
        table: String,
        /// By default, the columns of the same names.
        #[serde(default, alias = "field")]
        to: Names,
    },
    /// A query for the rows that are wrong.
    Sql(String),
}

/// One name or a list of them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Names(pub Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a name or a list of names")]
        enum Spelled {
            One(String),
            Many(Vec<String>),
        }
        Ok(match Spelled::deserialize(deserializer)? {
            Spelled::One(name) => Self(vec![name]),
            Spelled::Many(names) => Self(names),
        })
    }
}

impl std::ops::Deref for Names {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl Materialize {
    /// Whether a run adds to the stored rows.
    pub fn goes_on(self) -> bool {
        matches!(self, Self::Incremental | Self::History)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::View => "view",
            Self::Incremental => "incremental",
            Self::History => "history",
        }
    }
}

impl Header {
    /// The first setting that does not fit the others, and why.
    pub(super) fn conflict(&self) -> Option<(&'static str, String)> {
        let (kind, default) = (self.materialize, Self::default());
        let (is_incremental, is_history) = (kind == Materialize::Incremental, kind == Materialize::History);
        let misplaced = [
            ("cursor", self.cursor.is_some() && !is_incremental),
            ("lookback", self.lookback.is_some() && !is_incremental),
            ("ties", self.ties != default.ties && !is_incremental),
            ("null_cursor", self.null_cursor != default.null_cursor && !is_incremental),
            ("key", !self.key.is_empty() && !is_incremental && !is_history),
            ("new_columns", self.new_columns != default.new_columns && !is_incremental && !is_history),
            ("missing_columns", self.missing_columns != default.missing_columns && !is_incremental && !is_history),
        ];
        if let Some((setting, _)) = misplaced.into_iter().find(|(_, is_misplaced)| *is_misplaced) {
            return Some((setting, format!("`{setting}` has no meaning with `materialize: {}`", kind.as_str())));
        }
        let has_no_columns = |check: &Check| matches!(check, Check::NotNull(names) | Check::Unique(names) | Check::References { column: names, .. } if names.is_empty());
        let tunes_cursor =
            self.lookback.is_some() || self.ties != default.ties || self.null_cursor != default.null_cursor;
        let (setting, problem) = if is_incremental && self.cursor.is_none() && (self.key.is_empty() || tunes_cursor) {
            ("materialize", "an incremental transform needs a `cursor`, or a `key` and nothing that tunes a cursor")
        } else if is_history && self.key.is_empty() {
            ("materialize", "a history needs a `key`")
        } else if self.ties == Ties::Strict && self.lookback.is_some() {
            ("lookback", "`lookback` reads rows again, which `ties: strict` forbids")
        } else if self.checks.iter().any(has_no_columns) {
            ("checks", "a check names no column")
        } else {
            return None;
        };
        Some((setting, problem.to_owned()))
    }
}

impl Check {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NotNull(_) => "not_null",
            Self::Unique(_) => "unique",
            Self::AcceptedValues { .. } => "accepted_values",
            Self::References { .. } => "references",
            Self::Sql(_) => "sql",
        }
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let subject = match self {
            Self::NotNull(columns) | Self::Unique(columns) => columns.join(", "),
            Self::AcceptedValues { column, .. } => column.clone(),
            Self::References { column, table, .. } => format!("{} to {table}", column.join(", ")),
            Self::Sql(sql) => shown_value(sql.trim()),
        };
        write!(f, "{}({subject})", self.kind())
    }
}
