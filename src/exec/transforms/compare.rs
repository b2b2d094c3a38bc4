//! Rows that repeat a key, and rows that another table lacks.

use crate::connect::database::{null_key, tied_key};
use crate::error::{Error, Result};
use crate::exec::tables::Workspace;
use crate::lineage::{Origin, origins};
use crate::planner::sql::fingerprint;
use crate::planner::transforms::Declared;
use crate::project::{quoted, quoted_list};
use crate::storage::{ROW, Table};

/// The query's columns, less those that `is_left_out`.
pub(super) fn compared_columns(declared: &Declared, is_left_out: impl Fn(&Origin) -> bool) -> Vec<String> {
    let columns = declared.columns().into_iter().zip(origins(&declared.plan));
    columns
        .filter(|(name, column)| !is_left_out(column) || declared.transform.header.key.contains(name))
        .map(|(name, _)| name)
        .collect()
}

/// SQL for the rows of `one` that `other` lacks. Of a row that `one` has three times and `other` once, it gives two.
pub(super) fn surplus(one: &str, other: &str, columns: &[String]) -> String {
    let [own, others] = [one, other].map(|table| fingerprint(table, columns));
    format!(
        r##"SELECT * FROM (
              SELECT {one}.*, "#surplus", row_number() OVER (PARTITION BY "#print" ORDER BY {one}."{ROW}" DESC) AS "#copy"
              FROM (SELECT "#print", sum(side) AS "#surplus"
                    FROM (SELECT {own} AS "#print", 1 AS side FROM {one} UNION ALL SELECT {others}, -1 FROM {other})
                    GROUP BY "#print" HAVING sum(side) > 0)
              JOIN {one} ON "#print" = {own})
            WHERE "#copy" <= "#surplus""##
    )
}

pub(super) fn same_key(one: &str, other: &str, key: &[String]) -> String {
    key.iter().map(|column| format!("{one}.{0} = {other}.{0}", quoted(column))).collect::<Vec<_>>().join(" AND ")
}

impl Workspace {
    /// Leaves the row with the greatest cursor for each key. A null key is an error, and so are different rows that tie.
    pub(super) async fn latest_by_key(&self, declared: &Declared, rows: Table) -> Result<Table> {
        let (transform, input) = (&declared.transform, [("t", self.scan(&rows)?)]);
        let (key, cursor) = (&transform.header.key, &transform.header.cursor);
        let fail = |message: String| Error::data(message).at(&transform.place_of("key"));
        let absent: Vec<String> = key.iter().map(|column| format!("{} IS NULL", quoted(column))).collect();
        if let Some(row) = self.example(&format!("SELECT * FROM t WHERE {}", absent.join(" OR ")), &input).await? {
            return Err(fail(null_key(key, &row)));
        }
        let list = quoted_list("", key);
        if self.example(&format!("SELECT {list} FROM t GROUP BY {list} HAVING count(*) > 1"), &input).await?.is_none() {
            return Ok(rows);
        }
        let latest_first =
            cursor.as_ref().map_or_else(String::new, |cursor| format!("ORDER BY {} DESC NULLS FIRST", quoted(cursor)));
        let print = fingerprint("t", &compared_columns(declared, Origin::is_stamp));
        let ranked = format!(
            r##"SELECT {list}, {print} AS "#print", rank() OVER (PARTITION BY {list} {latest_first}) AS "#rank" FROM t"##
        );
        let tied = format!(
            r##"SELECT {list} FROM ({ranked}) WHERE "#rank" = 1 GROUP BY {list} HAVING min("#print") <> max("#print")"##
        );
        if let Some(key) = self.example(&tied, &input).await? {
            return Err(fail(tied_key(&key, cursor.as_ref())));
        }
        let numbered =
            format!(r##"SELECT "{ROW}", row_number() OVER (PARTITION BY {list} {latest_first}) AS place FROM t"##);
        let older =
            self.marks(&rows, &format!(r##"SELECT "{ROW}" FROM ({numbered}) WHERE place > 1"##), &input).await?;
        self.without(&rows, &older).await
    }
}
