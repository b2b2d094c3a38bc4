use std::fmt;

use datafusion::common::TableReference;

use crate::error::{Error, Result};
use crate::project::OWN_CATALOG;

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
        let grant =
            |connection: &str, schema: &str| Ok(Self { connection: connection.to_owned(), schema: schema.to_owned() });
        let (name, is_whole) = text.strip_suffix(".*").map_or((text, false), |name| (name, true));
        let is_name = name.contains('"')
            || name
                .split('.')
                .all(|part| !part.is_empty() && part.chars().all(|own| own.is_alphanumeric() || "_-$".contains(own)));
        match TableReference::parse_str(name) {
            _ if name == Self::ALL => grant(Self::ALL, Self::ALL),
            TableReference::Bare { table } if is_name && is_whole => grant(&table, Self::ALL),
            TableReference::Bare { table } if is_name && &*table != Self::ALL => grant(OWN_CATALOG, &table),
            TableReference::Partial { schema, table } if is_name && !is_whole => grant(&schema, &table),
            _ => Err(Error::invalid(format!("`{text}` is not a grant"))
                .with_hint("write SCHEMA, CONNECTION.SCHEMA, CONNECTION.* or *")),
        }
    }

    pub(super) fn covers(&self, connection: &str, schema: &str) -> bool {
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
