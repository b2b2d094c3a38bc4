//! The rules of an incremental run, for rows that stay in the server. `exec/transforms/incremental.rs` has them for all others.

use super::load::{Shape, same_key};
use super::session::Transaction;
use crate::connect::database::{Database, Load, Loaded, Manner, Sieve, null_key, tied_key};
use crate::error::{Error, Result, shown_value};
use crate::project::transforms::NullCursor;
use crate::project::{quoted, quoted_list};

impl Transaction {
    /// Leaves in the staging table only the rows that are to be written.
    pub async fn sieve(
        &self,
        staging: &str,
        shape: &Shape,
        load: &Load,
        sieve: &Sieve,
        loaded: &mut Loaded,
    ) -> Result<()> {
        let (client, key, table) = (&self.client, &load.key, &shape.table);
        let example = async |sql: String| {
            client.value::<String>(&(sql + " LIMIT 1"), &[]).await.map(|row| row.map(|row| shown_value(&row)))
        };
        let cursor =
            shape.columns.iter().map(|typed| &typed.column).find(|column| Some(column.name()) == load.cursor.as_ref());
        if let Some(name) = cursor.map(|cursor| cursor.name()) {
            let nulls = format!("FROM {staging} s WHERE {} IS NULL", quoted(name));
            match sieve.null_cursor {
                NullCursor::Include => {}
                NullCursor::Skip => loaded.skipped = client.execute(&format!("DELETE {nulls}")).await?,
                NullCursor::Fail => {
                    if let Some(row) = example(format!("SELECT ROW(s.*)::text {nulls}")).await? {
                        return Err(Error::data(format!("the cursor `{name}` is null in a row: {row}"))
                            .with_hint("set `null_cursor: include` or `null_cursor: skip`"));
                    }
                }
            }
        }
        // As text, because some types, such as `json`, have no equality.
        let compared = shape.columns.iter().filter(|typed| sieve.compared.contains(typed.column.name()));
        let [fresh, held] = ["s", "t"].map(|side| {
            let values = compared.clone().map(|typed| match typed.column.native.as_str() {
                // 1.5 is 1.50.
                "numeric" => format!("trim_scale({side}.{}::numeric)", quoted(typed.column.name())),
                native => format!("{side}.{}::{native}", quoted(typed.column.name())),
            });
            format!("ROW({})::text COLLATE \"C\"", values.collect::<Vec<_>>().join(", "))
        });
        let mut removals = Vec::new();
        if !key.is_empty() {
            let (list, absent) =
                (quoted_list("", key), key.iter().map(|column| quoted(column) + " IS NULL").collect::<Vec<_>>());
            if let Some(row) =
                example(format!("SELECT ROW(s.*)::text FROM {staging} s WHERE {}", absent.join(" OR "))).await?
            {
                return Err(Error::data(null_key(key, &row)));
            }
            let order = cursor.map_or_else(String::new, |cursor| {
                format!("ORDER BY {} DESC NULLS FIRST", self.server.sort_key(cursor))
            });
            let by_key = format!("OVER (PARTITION BY {list} {order})");
            let ranked =
                format!(r##"SELECT {list}, {fresh} AS "#print", rank() {by_key} AS "#rank" FROM {staging} s"##);
            let tied = format!(
                r##"SELECT ROW({list})::text FROM ({ranked}) r WHERE "#rank" = 1 GROUP BY {list} HAVING min("#print") <> max("#print")"##
            );
            if let Some(key) = example(tied).await? {
                return Err(Error::data(tied_key(&key, cursor.map(|cursor| cursor.name()))));
            }
            let older = format!(
                "SELECT id FROM (SELECT ctid AS id, row_number() {by_key} AS place FROM {staging}) r WHERE place > 1"
            );
            removals.push(format!("ctid IN ({older})"));
        }
        if !shape.is_new && load.manner != Manner::Replace {
            removals.push(if key.is_empty() {
                // Of a row that the query gives three times and the table has once, two stay.
                let window = sieve.window.as_ref().map_or("true", |window| &window.1);
                format!(
                    "ctid IN (SELECT id FROM (SELECT ctid AS id, {fresh} AS print, row_number() OVER (PARTITION BY {fresh}) AS copy FROM {staging} s) f \
                     JOIN (SELECT {held} AS print, count(*) AS copies FROM {table} t WHERE {window} GROUP BY 1) h USING (print) WHERE copy <= copies)"
                )
            } else {
                let is_later = cursor.map_or_else(String::new, |cursor| format!(" OR t.{0} > s.{0}", self.server.sort_key(cursor)));
                format!("EXISTS (SELECT FROM {table} t WHERE {} AND ({fresh} = {held}{is_later}))", same_key(key))
            });
        }
        client.execute(&format!("ANALYZE {staging}")).await?;
        loaded.rows -= loaded.skipped;
        for condition in removals {
            loaded.rows -= client.execute(&format!("DELETE FROM {staging} s WHERE {condition}")).await?;
        }
        Ok(())
    }
}
