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

/// The name of a stored table or view. One of the default schema is shown bare.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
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
        let schema = match reference.catalog() {
            None | Some(OWN_CATALOG) => schema,
            Some(STORAGE_CATALOG) => Self::storage_of(&schema),
            Some(_) => return None,
        };
        Some(Self { schema, name: reference.table().to_owned() })
    }

    /// The schema of a model's objects.
    pub fn storage_of(model: &str) -> String {
        format!("{STORAGE_CATALOG}.{model}")
    }

    /// The model whose object this is.
    pub fn model(&self) -> Option<&str> {
        self.schema.strip_prefix(STORAGE_CATALOG)?.strip_prefix('.')
    }

    /// The name never becomes a path, but one that looks like a path is a mistake.
    pub fn of_object(model: &str, name: &str) -> Result<Self> {
        let fault = match name {
            _ if !(1..=MAX_OBJECT_NAME_CHARACTERS).contains(&name.chars().count()) => "must have 1 to 255 characters",
            _ if name.contains(['/', '\\']) || name.contains(char::is_control) => {
                "cannot hold /, \\ or a control character"
            }
            _ if name.starts_with('#') || name == "." || name == ".." => "cannot be . or .., or start with #",
            _ => return Ok(Self { schema: Self::storage_of(model), name: name.to_owned() }),
        };
        Err(Error::invalid(format!("the name of an object {fault}, unlike {}", shown_value(name))))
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
