use std::fmt;

use datafusion::common::TableReference;

/// The project's own tables, as the first of three parts of a name.
pub(crate) const OWN_CATALOG: &str = "lineal";
pub(crate) const DEFAULT_SCHEMA: &str = "public";
/// The schema of the system tables.
pub(crate) const SYSTEM_SCHEMA: &str = "lineal";

/// The name of a stored table or view. One of the default schema is shown bare.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TableName {
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn bare(name: &str) -> Self {
        Self { schema: DEFAULT_SCHEMA.to_owned(), name: name.to_owned() }
    }

    /// `None` for a name in another catalog.
    pub fn of(reference: &TableReference) -> Option<Self> {
        let schema = reference.schema().unwrap_or(DEFAULT_SCHEMA).to_owned();
        reference
            .catalog()
            .is_none_or(|catalog| catalog == OWN_CATALOG)
            .then(|| Self { schema, name: reference.table().to_owned() })
    }

    /// Reads a name as SQL spells it.
    pub fn parse(text: &str) -> Option<Self> {
        Self::of(&TableReference::parse_str(text))
    }

    pub fn sql(&self) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&self.name))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.schema == DEFAULT_SCHEMA { f.write_str(&self.name) } else { write!(f, "{}.{}", self.schema, self.name) }
    }
}

/// A name as SQL text.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Columns as SQL text, parted by commas. `table` may be empty.
pub(crate) fn quoted_list(table: &str, columns: &[String]) -> String {
    let column = |name: &String| if table.is_empty() { quoted(name) } else { format!("{table}.{}", quoted(name)) };
    columns.iter().map(column).collect::<Vec<_>>().join(", ")
}
