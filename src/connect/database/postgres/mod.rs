//! PostgreSQL, with binary COPY both ways.

pub(super) mod calls;
mod client;
mod decode;
mod describe;
mod encode;
mod load;
pub(super) mod prepared;
mod session;
mod sieve;
mod tls;
mod types;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, FieldRef, SchemaRef};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::{Dialect, PostgreSqlDialect};
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use self::client::Client;
use self::session::Transaction;
use self::tls::Tls;
use self::types::Typed;
use super::{Column, Database, Relation, Session, Source, Test};
use crate::connect::peer::{Address, Peer, decoded};
use crate::error::{Result, locked};
use crate::operator::{Batches, Threads};
use crate::project::{Options, TableName, quoted};

const DEFAULT_PORT: u16 = 5432;
const MOST_IDLE: usize = 4;
/// A firewall may have forgotten an older connection.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// They tune Java's driver, and change no result.
const JDBC_ONLY: [&str; 6] = [
    "tcpKeepAlive",
    "reWriteBatchedInserts",
    "defaultRowFetchSize",
    "prepareThreshold",
    "stringtype",
    "binaryTransfer",
];

struct Postgres {
    peer: Arc<Peer>,
    config: Config,
    tls: MakeRustlsConnect,
    address: (String, String),
    default_schema: String,
    numeric_scale: Option<i8>,
    /// Only then are the server's bytes in the order of Lineal's. Known once it has answered.
    is_utf8: OnceLock<bool>,
    idle: Mutex<Vec<(Arc<Client>, Instant)>>,
}

pub(crate) fn configure(mut peer: Peer, options: &mut Options, project: &Path) -> Result<Arc<dyn Database>> {
    let Address { url, mut user, password, parameters } = peer.address(options)?;
    if !["postgres", "postgresql"].contains(&url.scheme()) {
        return Err(peer.invalid("the `url` must start with postgresql://"));
    }
    let (mut config, mut tls, mut settings) = (Config::new(), Tls::default(), Vec::new());
    let (mut host, mut port) = (url.host_str().map(decoded), url.port().unwrap_or(DEFAULT_PORT));
    let (mut database, mut default_schema) = (decoded(url.path().trim_start_matches('/')), "public".to_owned());
    config.application_name("lineal").keepalives_idle(Duration::from_secs(60));
    for (name, value) in parameters {
        let unfit = || peer.invalid(format!("`{name}` in the `url` must be a whole number"));
        match name.as_str() {
            "host" => host = Some(value),
            "port" => port = value.parse().map_err(|_| unfit())?,
            "dbname" => database = value,
            "sslmode" => tls.mode = Some(value),
            "ssl" if value != "false" => _ = tls.mode.get_or_insert_with(|| "verify-full".to_owned()),
            "sslrootcert" => tls.root = Some(project.join(value)),
            "sslcert" => tls.certificate = Some(project.join(value)),
            "sslkey" => tls.key = Some(project.join(value)),
            "options" => settings.push(value),
            "application_name" | "ApplicationName" => _ = config.application_name(value),
            "connect_timeout" | "connectTimeout" | "loginTimeout" => {
                let seconds: u32 = value.parse().map_err(|_| unfit())?;
                peer.connect_timeout = Duration::from_secs(if seconds == 0 { u32::MAX } else { seconds }.into());
            }
            "currentSchema" => {
                settings.push(format!("-c search_path={}", value.replace('\\', r"\\").replace(' ', r"\ ")));
                default_schema = value.split(',').next().unwrap_or_default().to_owned();
            }
            other if other == "ssl" || JDBC_ONLY.contains(&other) => {}
            _ => return Err(peer.invalid(format!("the parameter `{name}` of the `url` is not supported"))),
        }
    }
    let user = user.take().or_else(|| std::env::var("USER").ok().or_else(|| whoami::username().ok()));
    let user = user.ok_or_else(|| peer.invalid("it needs a `user`"))?;
    let host = host.filter(|host| !host.is_empty()).unwrap_or_else(|| "localhost".to_owned());
    let database = if database.is_empty() { user.clone() } else { database };
    let (mode, tls) = tls.connector().map_err(|error| peer.invalid(error))?;
    config.host(host.trim_matches(['[', ']'])).port(port).user(user).dbname(&database).ssl_mode(mode);
    password.into_iter().for_each(|password| _ = config.password(password));
    if !settings.is_empty() {
        config.options(settings.join(" "));
    }
    let numeric_scale = options.take(&["numeric_scale"], "a number from 0 to 38", |value| {
        value.as_str()?.parse().ok().filter(|scale| (0..=38).contains(scale))
    })?;
    let (peer, address) = (Arc::new(peer), (format!("postgres://{host}:{port}"), database));
    let (is_utf8, idle) = Default::default();
    Ok(Arc::new(Postgres { peer, config, tls, address, default_schema, numeric_scale, is_utf8, idle }))
}

impl std::fmt::Debug for Postgres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.peer.name)
    }
}

impl Postgres {
    async fn client(self: &Arc<Self>) -> Result<Arc<Client>> {
        let idle = {
            let mut idle = locked(&self.idle);
            idle.retain(|(client, since)| !client.inner.is_closed() && since.elapsed() < LONGEST_IDLE);
            idle.pop()
        };
        match idle {
            Some((client, _)) => Ok(client),
            None => Client::connect(self).await.map(Arc::new),
        }
    }

    fn give_back(&self, client: Arc<Client>) {
        let mut idle = locked(&self.idle);
        if idle.len() < MOST_IDLE {
            idle.push((client, Instant::now()));
        }
    }
}

fn text_literal(text: &str) -> String {
    let doubled = text.replace('\'', "''");
    // That form means the same under any `standard_conforming_strings`.
    if text.contains('\\') { format!("E'{}'", doubled.replace('\\', r"\\")) } else { format!("'{doubled}'") }
}

#[async_trait]
impl Database for Postgres {
    fn peer(&self) -> &Peer {
        &self.peer
    }

    fn address(&self) -> (String, Option<String>) {
        (self.address.0.clone(), Some(self.address.1.clone()))
    }

    fn default_schema(&self) -> String {
        self.default_schema.clone()
    }

    fn parser_dialect(&self) -> Box<dyn Dialect> {
        Box::new(PostgreSqlDialect {})
    }

    fn folded(&self, name: &str) -> String {
        name.to_ascii_lowercase()
    }

    fn literal(&self, value: &ScalarValue) -> Option<String> {
        let (data_type, text) = (value.data_type(), array_value_to_string(&value.to_array().ok()?, 0).ok()?);
        // Outside the years 1 to 9999, Arrow spells a date in another way than the server.
        let has_plain_year = text.as_bytes().get(4) == Some(&b'-') && !text.starts_with("0000");
        match data_type {
            _ if data_type.is_integer() || data_type.is_decimal() || data_type == DataType::Boolean => Some(text),
            _ if data_type.is_floating() => Some(format!("'{text}'::float8")),
            _ if data_type.is_string() && !text.contains('\0') => Some(text_literal(&text)),
            _ if data_type.is_binary() => Some(format!("decode('{text}', 'hex')")),
            DataType::Date32 if has_plain_year => Some(format!("DATE '{text}'")),
            DataType::Timestamp(_, None) if has_plain_year => Some(format!("TIMESTAMP '{text}'")),
            DataType::Timestamp(..) if has_plain_year => Some(format!("TIMESTAMPTZ '{text}'")),
            DataType::Time64(_) => Some(format!("TIME '{text}'")),
            _ => None,
        }
    }

    fn test(&self, column: &Column, test: &Test<'_>) -> Option<String> {
        let on = |value: &str| test.sql(value, |other| self.literal(other));
        if !column.field.data_type().is_string() || matches!(test, Test::IsNull(_)) {
            return on(&column.value);
        }
        let exact = on(&self.sort_key(column)).filter(|_| self.is_utf8.get() == Some(&true))?;
        // An index has the column's own collation and type, under which equal bytes are equal too.
        let is_uuid = |value: &ScalarValue| {
            value.try_as_str().flatten().is_some_and(|text| text.len() == 36 && uuid::Uuid::try_parse(text).is_ok())
        };
        match test {
            Test::Compare("=", value) if column.native == "uuid" && is_uuid(value) => {
                Some(format!("({} AND {exact})", on(&quoted(column.name()))?))
            }
            Test::Compare("=", _) | Test::Among(true, _) => Some(format!("({} AND {exact})", on(&column.value)?)),
            _ => Some(exact),
        }
    }

    fn sort_key(&self, column: &Column) -> String {
        column.value.clone() + if column.field.data_type().is_string() { " COLLATE \"C\"" } else { "" }
    }

    async fn probe(self: Arc<Self>) -> Result<String> {
        let version: Option<String> = Client::connect(&self).await?.value("SHOW server_version", &[]).await?;
        Ok(format!("PostgreSQL {}", version.unwrap_or_default()))
    }

    async fn tables(self: Arc<Self>) -> Result<Vec<TableName>> {
        let client = self.client().await?;
        let sql = "SELECT table_schema::text, table_name::text FROM information_schema.tables \
                   WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2";
        let name = |row| Ok(TableName::remote(&self.peer.name, client.get(&row, 0)?, client.get(&row, 1)?));
        client.rows(sql, &[]).await?.into_iter().map(name).collect()
    }

    async fn keys(self: Arc<Self>) -> Result<Vec<super::Key>> {
        let client = self.client().await?;
        client.keys(&self.peer.name).await.inspect(|_| self.give_back(client))
    }

    async fn describe(self: Arc<Self>, relation: Relation) -> Result<Option<Source>> {
        let client = self.client().await?;
        let source = match relation {
            Relation::Table(name) => client.table(&name, self.numeric_scale).await?.map(|table| table.source()),
            Relation::Query(sql) => Some(client.query_source(&sql, self.numeric_scale).await?),
        };
        self.give_back(client);
        Ok(source)
    }

    async fn read(self: Arc<Self>, sql: String, schema: SchemaRef, threads: Threads) -> Result<Batches> {
        self.client().await?.copy_out(&sql, schema, threads, move |client| self.give_back(client)).await
    }

    async fn session(self: Arc<Self>) -> Result<Box<dyn Session>> {
        Ok(Box::new(Transaction::begin(self.client().await?, self).await?))
    }

    fn statements(self: Arc<Self>) -> Option<calls::Statements> {
        Some(calls::Statements::new(self))
    }

    async fn held_as(self: Arc<Self>, field: FieldRef) -> Result<FieldRef> {
        Ok(Typed::of(&field)?.column.field)
    }
}
