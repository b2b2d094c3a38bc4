use crate::error::{Error, Result};

/// How a model is run. In the two trial modes it gives a sample, and leaves its table alone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunMode {
    /// Replaces the table.
    #[default]
    Full,
    /// A trial.
    Preview,
    /// A trial, which a script can tell from a preview.
    EtlDevRun,
}

impl RunMode {
    /// The name on the command line, in SQL and in scripts.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Preview => "preview",
            Self::EtlDevRun => "etl_dev_run",
        }
    }
}

impl std::str::FromStr for RunMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = [Self::Full, Self::Preview, Self::EtlDevRun]
            .into_iter()
            .find(|mode| mode.as_str().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error::invalid(format!("the mode must be full, preview or etl_dev_run, not `{text}`")))
    }
}
