//! One transaction, and the cursors that commit with it.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::arrow::util::display::array_value_to_string;

use super::Postgres;
use super::client::Client;
use crate::connect::database::statements::without_terminator;
use crate::connect::database::{Held, Load, Loaded, Rows, Session, qualified};
use crate::connect::ipc;
use crate::error::Result;
use crate::operator::{Batches, Threads};
use crate::project::{TableName, quoted};

/// In the schema of each incremental target. Its columns are part of the stored format.
const CURSORS: &str = "lineal_cursors";
/// The server would cut a longer name in silence.
const MAX_NAME_BYTES: usize = 63;

pub(super) struct Transaction {
    pub server: Arc<Postgres>,
    pub client: Arc<Client>,
    /// The statements that lock readers out, which wait until the checks have passed.
    pub swap: Vec<String>,
    /// How many temporary tables it has made.
    pub stagings: usize,
}

fn cursors_of(table: &TableName) -> String {
    qualified(&TableName { name: CURSORS.to_owned(), ..table.clone() })
}

impl Transaction {
    pub async fn begin(client: Arc<Client>, server: Arc<Postgres>) -> Result<Self> {
        // Under a stricter level, a run that has waited for the lock would not see what the last one wrote.
        client.execute("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
        Ok(Self { server, client, swap: Vec::new(), stagings: 0 })
    }

    /// Until the transaction ends.
    async fn lock(&self, name: &str) -> Result<()> {
        let sql = "SELECT pg_advisory_xact_lock(('x' || left(md5('lineal ' || $1), 16))::bit(64)::bigint)";
        self.client.rows(sql, &[&name]).await.map(drop)
    }

    async fn exists(&self, table: &str) -> Result<bool> {
        Ok(self.client.value("SELECT to_regclass($1) IS NOT NULL", &[&table]).await? == Some(true))
    }

    pub fn check_name(&self, name: &str) -> Result<()> {
        let too_long = || self.server.peer.invalid(format!("the name `{name}` is longer than {MAX_NAME_BYTES} bytes"));
        (name.len() <= MAX_NAME_BYTES).then_some(()).ok_or_else(too_long)
    }

    /// `IF NOT EXISTS` alone needs the right to create, and fails when two transactions race.
    pub async fn make_schema(&self, table: &TableName) -> Result<()> {
        let (sql, schema) = ("SELECT true FROM pg_namespace WHERE nspname = $1", quoted(&table.schema));
        if self.client.value::<bool>(sql, &[&table.schema]).await?.is_none() {
            self.lock(&schema).await?;
            if self.client.value::<bool>(sql, &[&table.schema]).await?.is_none() {
                self.client.execute(&format!("CREATE SCHEMA {schema}")).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Session for Transaction {
    async fn hold(&mut self, table: &TableName) -> Result<Option<Held>> {
        self.check_name(&table.schema).and_then(|()| self.check_name(&table.name))?;
        self.lock(&qualified(table)).await?;
        // Rolled back, so that no lock on the table is left that could deadlock with another writer's.
        self.client.execute("SAVEPOINT looking").await?;
        let Some(found) = self.client.table(table, self.server.numeric_scale).await? else {
            return self.client.execute("RELEASE looking").await.map(|_| None);
        };
        let any = format!("SELECT true FROM {} LIMIT 1", qualified(&found.name));
        let may_read = self.client.value("SELECT has_table_privilege($1::oid, 'SELECT')", &[&found.oid]).await?;
        let has_rows = found.is_view || may_read != Some(true) || self.client.value::<bool>(&any, &[]).await?.is_some();
        let (cursors, mut cursor) = (cursors_of(&found.name), None);
        let may_read = self.client.value("SELECT has_table_privilege(to_regclass($1), 'SELECT')", &[&cursors]).await?;
        if has_rows && may_read == Some(true) {
            // A table that was dropped and made again has another number.
            let sql = format!("SELECT cursor FROM {cursors} WHERE table_name = $1 AND table_oid = $2");
            let saved: Option<Vec<u8>> = self.client.value(&sql, &[&table.name, &found.oid]).await?;
            cursor = saved.map(|saved| ipc::decode(&saved)).transpose()?.filter(|saved| saved.num_rows() == 1);
        }
        self.client.answer(self.client.inner.batch_execute("ROLLBACK TO looking; RELEASE looking")).await?;
        Ok(Some(Held { source: found.source(), has_rows, cursor }))
    }

    async fn load(&mut self, load: &Load, rows: Rows) -> Result<Loaded> {
        self.fill(load, rows).await
    }

    fn can_sieve(&self) -> bool {
        true
    }

    async fn read(&mut self, sql: String, schema: SchemaRef) -> Result<Batches> {
        Arc::clone(&self.client).copy_out(&sql, schema, Threads(1), drop).await
    }

    async fn save_cursor(&mut self, table: &TableName, cursor: Option<&RecordBatch>) -> Result<()> {
        let cursors = cursors_of(table);
        let Some(cursor) = cursor else {
            let may_delete = "SELECT has_table_privilege(to_regclass($1), 'DELETE')";
            if self.client.value(may_delete, &[&cursors]).await? == Some(true) {
                self.client.rows(&format!("DELETE FROM {cursors} WHERE table_name = $1"), &[&table.name]).await?;
            }
            return Ok(());
        };
        if !self.exists(&cursors).await? {
            self.lock(&cursors).await?;
            let columns =
                "table_name text PRIMARY KEY, table_oid oid NOT NULL, cursor bytea NOT NULL, shown text NOT NULL";
            self.client.execute(&format!("CREATE TABLE IF NOT EXISTS {cursors} ({columns})")).await?;
        }
        let sql = format!(
            "INSERT INTO {cursors} VALUES ($1, to_regclass($2), $3, $4) ON CONFLICT (table_name) \
             DO UPDATE SET table_oid = excluded.table_oid, cursor = excluded.cursor, shown = excluded.shown"
        );
        let shown = array_value_to_string(cursor.column(0), 0)?;
        self.client.rows(&sql, &[&table.name, &qualified(table), &ipc::encode(cursor)?, &shown]).await.map(drop)
    }

    async fn execute(&mut self, statements: Vec<String>) -> Result<()> {
        self.client.answer(self.client.inner.batch_execute(&statements.join("\n;\n"))).await
    }

    async fn make_view(&mut self, view: &TableName, query: &str) -> Result<()> {
        self.make_schema(view).await?;
        let sql = format!("CREATE OR REPLACE VIEW {} AS {}", qualified(view), without_terminator(query));
        self.client.execute(&sql).await.map(drop)
    }

    async fn remove(&mut self, verb: &str, table: &TableName) -> Result<()> {
        self.client.execute(&format!("{verb} {}", qualified(table))).await?;
        self.save_cursor(table, None).await
    }

    async fn prepare(&mut self) -> Result<()> {
        for statement in std::mem::take(&mut self.swap) {
            self.client.execute(&statement).await?;
        }
        Ok(())
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.prepare().await?;
        self.client.execute("COMMIT").await.map(drop)
    }
}
