use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, Result};
use crate::project::{OWN_CATALOG, STORAGE_CATALOG};

/// A schema that a user may use. Either part may be [`Self::ALL`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Grant {
    pub connection: String,
    pub schema: String,
}

impl Grant {
    pub const ALL: &str = "*";

    /// Names are read as SQL reads them.
    pub fn parse(text: &str) -> Result<Self> {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            let name = r#"[\w$-]+|"(?:[^"*]|"")+""#;
            Regex::new(&format!(r"^(?:({name})\.)?({name}|\*)$")).expect("the pattern is fixed")
        });
        let unfit = || {
            Error::invalid(format!("`{text}` is not a grant"))
                .with_hint("write SCHEMA, CONNECTION.SCHEMA, CONNECTION.* or *")
        };
        let parts = PARTS.captures(text).ok_or_else(unfit)?;
        let name = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None => part.to_ascii_lowercase(),
        };
        let implied = if text == Self::ALL { Self::ALL } else { OWN_CATALOG };
        Ok(Self { connection: name(parts.get(1).map_or(implied, |part| part.as_str())), schema: name(&parts[2]) })
    }

    pub(super) fn covers(&self, connection: &str, schema: &str) -> bool {
        let model = schema.strip_prefix(STORAGE_CATALOG).and_then(|rest| rest.strip_prefix('.'));
        let (connection, schema) = model
            .filter(|_| self.connection == STORAGE_CATALOG && connection == OWN_CATALOG)
            .map_or((connection, schema), |model| (STORAGE_CATALOG, model));
        [(&self.connection, connection), (&self.schema, schema)]
            .iter()
            .all(|(own, asked)| *own == Self::ALL || own == asked)
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connection, schema } = self;
        if connection == Self::ALL || (connection == OWN_CATALOG && schema != Self::ALL) {
            f.write_str(schema)
        } else {
            write!(f, "{connection}.{schema}")
        }
    }
}
