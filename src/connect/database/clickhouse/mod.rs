//! ClickHouse, over HTTP.

mod http;
mod native;
mod session;
mod types;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{DataType, FieldRef, SchemaRef};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::{ClickHouseDialect, Dialect};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::OnceCell;
use url::Url;

use self::session::Staging;
use self::types::Type;
use super::statements::without_terminator;
use super::{Column, Database, Relation, Session, Source, Test, unfit};
use crate::connect::peer::{Address, Peer, decoded};
use crate::error::{Error, Result};
use crate::operator::{Batches, Threads, batch_of, cast_strictly};
use crate::project::{Options, TableName};

/// From this version on, a server has `Date32`, `DateTime64` and `Bool`.
const FIRST_CURRENT_VERSION: u32 = 22;
/// A server closes an idle connection after 3 seconds, and a request that meets that would fail.
const LONGEST_IDLE: Duration = Duration::from_secs(1);

struct ClickHouse {
    peer: Peer,
    client: reqwest::Client,
    url: Url,
    user: String,
    password: Option<String>,
    database: String,
    version: OnceCell<String>,
}

pub(crate) fn configure(mut peer: Peer, options: &mut Options, project: &Path) -> Result<Arc<dyn Database>> {
    let Address { url: given, user, password, mut parameters } = peer.address(options)?;
    let mut take = |name: &str| parameters.extract_if(.., |pair| pair.0 == name).last().map(|pair| pair.1);
    let (is_secure, root, database) = (take("ssl").as_deref() == Some("true"), take("sslrootcert"), take("database"));
    let origin = match (given.scheme(), given.host_str()) {
        ("http" | "https", Some(_)) => given.origin().ascii_serialization(),
        ("clickhouse" | "ch", Some(host)) if is_secure => format!("https://{host}:{}", given.port().unwrap_or(8443)),
        ("clickhouse" | "ch", Some(host)) => format!("http://{host}:{}", given.port().unwrap_or(8123)),
        _ => return Err(peer.invalid("the `url` must start with http:// or https://")),
    };
    let in_path = Some(decoded(given.path().trim_matches('/'))).filter(|path| !path.is_empty());
    let database = options.text(&["database"])?.or(database).or(in_path);
    parameters.extend(database.clone().map(|database| ("database".to_owned(), database)));
    let mut url = Url::parse(&origin).map_err(|cause| peer.invalid(cause))?;
    if !parameters.is_empty() {
        url.query_pairs_mut().extend_pairs(parameters);
    }
    let mut client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_built_in_root_certs(url.scheme() == "https")
        .connect_timeout(peer.connect_timeout)
        .tcp_keepalive(Duration::from_secs(60))
        .pool_idle_timeout(LONGEST_IDLE);
    if let Some(path) = root.map(|root| project.join(root)) {
        let pem = std::fs::read(&path).map_err(|cause| Error::io("read", &path, cause))?;
        let trusted = reqwest::Certificate::from_pem_bundle(&pem).map_err(|cause| Error::io("read", &path, cause))?;
        client = trusted.into_iter().fold(client, reqwest::ClientBuilder::add_root_certificate);
    }
    let client = client.build().map_err(|cause| peer.failure(&cause))?;
    let [user, database] = [user, database].map(|name| name.unwrap_or_else(|| "default".to_owned()));
    Ok(Arc::new(ClickHouse { peer, client, url, user, password, database, version: OnceCell::new() }))
}

impl std::fmt::Debug for ClickHouse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.peer.name)
    }
}

fn escaped(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")).replace('\0', r"\0"))
}

fn quoted(name: &str) -> String {
    escaped(name, '`')
}

fn qualified(table: &TableName) -> String {
    format!("{}.{}", quoted(&table.schema), quoted(&table.name))
}

impl ClickHouse {
    async fn is_current(self: &Arc<Self>) -> Result<bool> {
        let version = self
            .version
            .get_or_try_init(|| async { self.text("SELECT version()").await.map(Option::unwrap_or_default) })
            .await?;
        Ok(version.split('.').next().and_then(|major| major.parse().ok()) >= Some(FIRST_CURRENT_VERSION))
    }

    /// A column of `system.tables`. `None` if there is no such table.
    async fn property(self: &Arc<Self>, table: &TableName, column: &str) -> Result<Option<String>> {
        let [schema, name] = [&table.schema, &table.name].map(|part| escaped(part, '\''));
        self.text(&format!("SELECT {column} FROM system.tables WHERE database = {schema} AND name = {name}")).await
    }

    /// Those that `SELECT *` gives.
    async fn columns(self: &Arc<Self>, from: &str) -> Result<Vec<Column>> {
        let column = |row: Vec<String>| match &row[..] {
            [name, native, default, ..] if ["", "DEFAULT"].contains(&default.as_str()) => {
                Some(types::column(name, native.clone()))
            }
            _ => None,
        };
        Ok(self.texts(&format!("DESCRIBE TABLE {from}")).await?.into_iter().filter_map(column).collect())
    }
}

#[async_trait]
impl Database for ClickHouse {
    fn peer(&self) -> &Peer {
        &self.peer
    }

    fn address(&self) -> (String, Option<String>) {
        let (host, port) =
            (self.url.host_str().unwrap_or_default(), self.url.port_or_known_default().unwrap_or_default());
        (format!("clickhouse://{host}:{port}"), None)
    }

    fn default_schema(&self) -> String {
        self.database.clone()
    }

    fn parser_dialect(&self) -> Box<dyn Dialect> {
        Box::new(ClickHouseDialect {})
    }

    fn literal(&self, value: &ScalarValue) -> Option<String> {
        let (data_type, text) = (value.data_type(), array_value_to_string(&value.to_array().ok()?, 0).ok()?);
        match data_type {
            DataType::Boolean => Some(u8::from(text == "true").to_string()),
            DataType::Decimal128(_, scale @ 1..) => Some(format!("toDecimal128('{text}', {scale})")),
            _ if data_type.is_numeric() => Some(text),
            _ if data_type.is_string() || data_type == DataType::Date32 => Some(escaped(&text, '\'')),
            DataType::Timestamp(..) => {
                let time = value
                    .cast_to(&DataType::Timestamp(datafusion::arrow::datatypes::TimeUnit::Microsecond, None))
                    .ok()?;
                let text = array_value_to_string(&time.to_array().ok()?, 0).ok()?.replace('T', " ");
                Some(if text.contains('.') {
                    format!("toDateTime64('{text}', 6, 'UTC')")
                } else {
                    format!("toDateTime('{text}', 'UTC')")
                })
            }
            _ => None,
        }
    }

    fn test(&self, column: &Column, test: &Test<'_>) -> Option<String> {
        // Dates and times are compared as the numbers that they are read as. Decimals may overflow in a comparison.
        let literal = |value: &ScalarValue| match value.data_type() {
            decimal if decimal.is_decimal() || column.field.data_type().is_decimal() => None,
            time if time.is_temporal() => self.literal(&value.cast_to(&DataType::Int64).ok()?),
            _ => self.literal(value),
        };
        let sql = test.sql(&column.value, literal)?;
        // On old servers `NULL OR 1` is null, and on all of them `NULL NOT IN (1)` may be true.
        Some(match test {
            Test::Compare(..) | Test::Among(..) if column.native.contains("Nullable") => {
                format!("({} IS NOT NULL AND ifNull({sql}, 0))", column.value)
            }
            _ => sql,
        })
    }

    async fn probe(self: Arc<Self>) -> Result<String> {
        let version =
            self.peer.within(self.peer.connect_timeout, "connect_timeout", self.text("SELECT version()")).await??;
        Ok(format!("ClickHouse {}", version.unwrap_or_default()))
    }

    async fn tables(self: Arc<Self>) -> Result<Vec<TableName>> {
        let sql =
            "SELECT database, name FROM system.tables WHERE lower(database) NOT IN ('system', 'information_schema')";
        let name =
            |row: Vec<String>| Some(TableName::remote(&self.peer.name, row.first()?.clone(), row.get(1)?.clone()));
        Ok(self.texts(sql).await?.into_iter().filter_map(name).collect())
    }

    async fn describe(self: Arc<Self>, relation: Relation) -> Result<Option<Source>> {
        let (from, suffix, name) = match relation {
            Relation::Query(sql) => (format!("({})", without_terminator(&sql)), "", None),
            Relation::Table(name) => {
                let name =
                    if name.schema.is_empty() { TableName { schema: self.database.clone(), ..name } } else { name };
                let Some(engine) = self.property(&name, "engine").await? else { return Ok(None) };
                (qualified(&name), if engine.contains("Replacing") { " FINAL" } else { "" }, Some(name))
            }
        };
        Ok(Some(Source { columns: self.columns(&from).await?, from: from + suffix, name, is_verbatim: false }))
    }

    async fn read(self: Arc<Self>, sql: String, schema: SchemaRef, _: Threads) -> Result<Batches> {
        let batch = move |columns: Vec<ArrayRef>| {
            let column = |(values, field): (&ArrayRef, &FieldRef)| {
                cast_strictly(values, field.data_type()).map_err(|cause| unfit(field.name(), cause))
            };
            let rows = columns.first().map_or(0, |column| column.len());
            batch_of(&schema, columns.iter().zip(schema.fields()).map(column).collect::<Result<_>>()?, rows)
        };
        Ok(self.blocks(&sql).await?.and_then(move |columns| std::future::ready(batch(columns))).boxed())
    }

    async fn session(self: Arc<Self>) -> Result<Box<dyn Session>> {
        Ok(Box::new(Staging::on(self)))
    }

    async fn held_as(self: Arc<Self>, field: FieldRef) -> Result<FieldRef> {
        let own = Type::of(&field, self.is_current().await?, true)?;
        Ok(types::column(field.name(), own.to_string()).field)
    }
}
