use std::fmt;

use datafusion::common::TableReference;

use crate::error::{Error, Result, shown_value};

/// The project's own tables, as the first of three parts of a name.
pub(crate) const OWN_CATALOG: &str = "lineal";
pub(crate) const DEFAULT_SCHEMA: &str = "public";
/// `storage.MODEL.NAME` is the table `NAME` of the schema `storage.MODEL`.
pub(crate) const STORAGE_CATALOG: &str = "storage";
const MAX_OBJECT_NAME_CHARACTERS: usize = 255;
/// The schema of the system tables.
pub(crate) const SYSTEM_SCHEMA: &str = "lineal";

/// The name of a table or a view. A stored one of the default schema is shown bare.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct TableName {
    /// `None` for a stored one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<String>,
    pub schema: String,
    pub name: String,
}

impl TableName {
    pub fn bare(name: &str) -> Self {
        Self::stored(DEFAULT_SCHEMA.to_owned(), name.to_owned())
    }

    pub fn stored(schema: String, name: String) -> Self {
        Self { connection: None, schema, name }
    }

    pub fn remote(connection: &str, schema: String, name: String) -> Self {
        Self { connection: Some(connection.to_lowercase()), schema, name }
    }

    pub fn is_bare(&self) -> bool {
        self.connection.is_none() && self.schema == DEFAULT_SCHEMA
    }

    /// Whether a name in native SQL, which may lack its schema and its letter case, could mean this table.
    pub fn may_be(&self, table: &Self) -> bool {
        self.connection.is_some()
            && self.connection == table.connection
            && self.name.eq_ignore_ascii_case(&table.name)
            && (self.schema.is_empty() || self.schema.eq_ignore_ascii_case(&table.schema))
    }

    pub fn reference(&self) -> TableReference {
        match &self.connection {
            Some(connection) => TableReference::full(connection.as_str(), self.schema.as_str(), self.name.as_str()),
            None => TableReference::partial(self.schema.as_str(), self.name.as_str()),
        }
    }

    pub fn of(reference: &TableReference) -> Self {
        let schema = reference.schema().unwrap_or(DEFAULT_SCHEMA).to_owned();
        let schema = match reference.catalog() {
            None | Some(OWN_CATALOG) => schema,
            Some(STORAGE_CATALOG) => Self::storage_of(&schema),
            Some(connection) => return Self::remote(connection, schema, reference.table().to_owned()),
        };
        Self::stored(schema, reference.table().to_owned())
    }

    /// The schema of a model's objects.
    pub fn storage_of(model: &str) -> String {
        format!("{STORAGE_CATALOG}.{model}")
    }

    /// The model whose object this is.
    pub fn model(&self) -> Option<&str> {
        self.schema.strip_prefix(STORAGE_CATALOG)?.strip_prefix('.').filter(|_| self.connection.is_none())
    }

    /// The name never becomes a path, but one that looks like a path is a mistake.
    pub fn of_object(model: &str, name: &str) -> Result<Self> {
        let fault = match name {
            _ if !(1..=MAX_OBJECT_NAME_CHARACTERS).contains(&name.chars().count()) => "must have 1 to 255 characters",
            _ if name.contains(['/', '\\']) || name.contains(char::is_control) => {
                "cannot hold /, \\ or a control character"
            }
            _ if name.starts_with('#') || name == "." || name == ".." => "cannot be . or .., or start with #",
            _ => return Ok(Self::stored(Self::storage_of(model), name.to_owned())),
        };
        Err(Error::invalid(format!("the name of an object {fault}, unlike {}", shown_value(name))))
    }

    /// Reads a name as SQL spells it.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self::of(&TableReference::parse_str(text)))
    }

    pub fn sql(&self) -> String {
        self.connection.iter().chain([&self.schema, &self.name]).map(|part| quoted(part)).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.connection.iter().try_for_each(|connection| write!(f, "{connection}."))?;
        if self.is_bare() || self.schema.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}.{}", self.schema, self.name)
        }
    }
}

/// A name as SQL text.
pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A text as SQL's literal.
pub(crate) fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Columns as SQL text, parted by commas. `table` may be empty.
pub(crate) fn quoted_list(table: &str, columns: &[String]) -> String {
    let column = |name: &String| if table.is_empty() { quoted(name) } else { format!("{table}.{}", quoted(name)) };
    columns.iter().map(column).collect::<Vec<_>>().join(", ")
}
