//! `NOT NULL`, `UNIQUE` and `PRIMARY KEY`.

use super::Workspace;
use crate::error::{Error, Result};
use crate::project::{quoted, quoted_list};
use crate::storage::{DataFile, Table};

impl Workspace {
    /// `table` with more rows, if they keep its constraints.
    pub async fn extended(&self, table: &Table, files: Vec<DataFile>) -> Result<Table> {
        let added = table.with_files(files);
        if added.files.is_empty() {
            return Ok(table.clone());
        }
        for column in &table.definition.not_null {
            let sql = format!("SELECT * FROM t WHERE {} IS NULL", quoted(column));
            if let Some(row) = self.example(&sql, &[("t", self.scan(&added)?)]).await? {
                return Err(Error::data(format!(
                    "the column `{column}` of `{}` is NOT NULL, but a row has none: {row}",
                    table.name
                )));
            }
        }
        let all = table.with_files([&table.files[..], &added.files].concat());
        for columns in &table.definition.unique {
            let known: Vec<String> = columns.iter().map(|column| format!("{} IS NOT NULL", quoted(column))).collect();
            let sql = format!(
                "SELECT {0} FROM t WHERE {1} GROUP BY {0} HAVING count(*) > 1",
                quoted_list("", columns),
                known.join(" AND ")
            );
            if let Some(key) = self.example(&sql, &[("t", self.scan_near(&all, &added, columns).await?)]).await? {
                return Err(Error::data(format!("`{}` would have a unique key twice: {key}", table.name)));
            }
        }
        self.appended(table, added.files).await
    }
}
