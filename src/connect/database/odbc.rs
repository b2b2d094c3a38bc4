//! Any database with an ODBC driver, as a source. Drivers block, so each call has a thread of its own.

use std::sync::Arc;

use arrow_odbc::odbc_api::{self, Connection, ConnectionOptions, escape_attribute_value};
use arrow_odbc::{OdbcReaderBuilder, arrow_schema_from};
use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef, TimeUnit};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect};
use futures::{StreamExt, TryStreamExt};
use regex::Regex;

use super::statements::without_terminator;
use super::{Column, Database, Relation, Session, Source, Test, conformed};
use crate::connect::network;
use crate::connect::peer::Peer;
use crate::error::{Error, Result};
use crate::operator::{Batches, Threads};
use crate::project::{Options, TableName, single_quoted};

const DEFAULT_VALUE_BYTES: usize = 64 << 10;
/// The driver fills buffers in which each value has the room of the longest.
const BUFFER_BYTES: usize = 64 << 20;
/// Stands for no schema.
const NO_SCHEMA: &str = "main";

struct Odbc {
    peer: Peer,
    connection_string: String,
    max_value_bytes: usize,
}

pub(crate) fn configure(mut peer: Peer, options: &mut Options) -> Result<Arc<dyn Database>> {
    let mut text =
        options.text(&["url"])?.ok_or_else(|| peer.invalid("it needs a `url`, the ODBC connection string"))?;
    let passwords =
        Regex::new(r"(?i)\b(?:pwd|password)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^;]*))").expect("the pattern is fixed");
    for found in passwords.captures_iter(&text) {
        found.iter().skip(1).flatten().for_each(|password| peer.secrets.add(password.as_str()));
    }
    for (name, value) in
        [("UID", options.text(&["user", "username"])?), ("PWD", peer.password(options, &["password"])?)]
    {
        if let Some(value) = value {
            text = format!("{};{name}={}", text.trim_end_matches(';'), escape_attribute_value(&value));
        }
    }
    let limit = options.take(&["max_value_bytes"], "a number from 1 to 16777216", |value| {
        value.as_str()?.parse().ok().filter(|bytes| (1..=16 << 20).contains(bytes))
    })?;
    Ok(Arc::new(Odbc { peer, connection_string: text, max_value_bytes: limit.unwrap_or(DEFAULT_VALUE_BYTES) }))
}

impl std::fmt::Debug for Odbc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.peer.name)
    }
}

impl Odbc {
    fn connect(&self) -> Result<Connection<'static>> {
        let seconds = self.peer.connect_timeout.as_secs().clamp(1, u32::MAX.into()) as u32;
        let options = ConnectionOptions { login_timeout_sec: Some(seconds), ..ConnectionOptions::default() };
        odbc_api::environment()
            .and_then(|environment| environment.connect_with_connection_string(&self.connection_string, options))
            .map_err(|cause| self.peer.failure(&cause))
    }

    async fn call<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self, Connection<'static>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let peer = self.peer.clone();
        peer.answer(network::runtime()?.spawn_blocking(move || work(&self, self.connect()?))).await??
    }

    fn source(&self, connection: &Connection<'_>, relation: Relation) -> Result<Source> {
        let system = connection.database_management_system_name().map_err(|cause| self.peer.failure(&cause))?;
        let mark = if ["MySQL", "MariaDB"].contains(&system.as_str()) { "`" } else { "\"" };
        let quoted = |name: &str| format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)));
        let (from, name) = match relation {
            Relation::Query(sql) => (without_terminator(&sql).to_owned(), None),
            Relation::Table(name) if ["", NO_SCHEMA].contains(&name.schema.as_str()) => {
                (quoted(&name.name), Some(TableName { schema: NO_SCHEMA.to_owned(), ..name }))
            }
            Relation::Table(name) => (format!("{}.{}", quoted(&name.schema), quoted(&name.name)), Some(name)),
        };
        let sql = if name.is_some() { format!("SELECT * FROM {from} WHERE 1 = 0") } else { from.clone() };
        let mut statement = connection.prepare(&sql).map_err(|cause| self.peer.failure(&cause))?;
        let schema =
            arrow_schema_from(&mut statement, Some(&system), false).map_err(|cause| self.peer.failure(&cause))?;
        let column = |field: &FieldRef| {
            let data_type = match field.data_type() {
                DataType::Utf8 => DataType::Utf8View,
                DataType::FixedSizeBinary(_) => DataType::Binary,
                // Nanoseconds end in 2262.
                DataType::Timestamp(..) => DataType::Timestamp(TimeUnit::Microsecond, None),
                // SQLite's driver calls a column 32 bits wide that holds 64.
                number if system == "SQLite" && number.is_integer() => DataType::Int64,
                number if system == "SQLite" && number.is_floating() => DataType::Float64,
                other => other.clone(),
            };
            Column::new(field.name(), data_type, String::new(), quoted(field.name()))
        };
        Ok(Source { from, columns: schema.fields().iter().map(column).collect(), is_verbatim: name.is_none(), name })
    }
}

#[async_trait]
impl Database for Odbc {
    fn peer(&self) -> &Peer {
        &self.peer
    }

    fn address(&self) -> (String, Option<String>) {
        (format!("odbc://{}", self.peer.name), None)
    }

    fn default_schema(&self) -> String {
        NO_SCHEMA.to_owned()
    }

    fn parser_dialect(&self) -> Box<dyn Dialect> {
        Box::new(GenericDialect)
    }

    fn literal(&self, value: &ScalarValue) -> Option<String> {
        let (data_type, text) = (value.data_type(), array_value_to_string(&value.to_array().ok()?, 0).ok()?);
        match data_type {
            _ if data_type.is_numeric() => Some(text).filter(|text| text.ends_with(|last: char| last.is_ascii_digit())),
            // Databases differ on what a backslash means.
            _ if data_type.is_string() && !text.contains(['\\', '\0']) => Some(single_quoted(&text)),
            DataType::Date32 => Some(format!("{{d '{text}'}}")),
            DataType::Timestamp(_, None) => Some(format!("{{ts '{}'}}", text.replace('T', " "))),
            _ => None,
        }
    }

    fn test(&self, column: &Column, test: &Test<'_>) -> Option<String> {
        let is_whole =
            column.field.data_type().is_integer() || matches!(column.field.data_type(), DataType::Decimal128(_, 0));
        test.sql(&column.value, |value| self.literal(value)).filter(|_| is_whole)
    }

    fn has_limit_clause(&self) -> bool {
        false
    }

    async fn probe(self: Arc<Self>) -> Result<String> {
        self.call(|own, connection| {
            connection.database_management_system_name().map_err(|cause| own.peer.failure(&cause))
        })
        .await
    }

    async fn tables(self: Arc<Self>) -> Result<Vec<TableName>> {
        Err(self.peer.invalid("the tables of an ODBC connection cannot be listed"))
    }

    async fn describe(self: Arc<Self>, relation: Relation) -> Result<Option<Source>> {
        self.call(|own, connection| own.source(&connection, relation).map(Some)).await
    }

    async fn read(self: Arc<Self>, sql: String, schema: SchemaRef, _: Threads) -> Result<Batches> {
        let peer = self.peer.clone();
        let batches = network::produce(move |give| {
            let connection = self.connect()?;
            let rows = connection.execute(&sql, (), None).map_err(|cause| self.peer.failure(&cause))?;
            let rows = rows.ok_or_else(|| self.peer.invalid("the statement gives no rows"))?;
            let fetched = schema.fields().iter().map(|field| match field.data_type() {
                DataType::Utf8View => field.as_ref().clone().with_data_type(DataType::Utf8),
                _ => field.as_ref().clone(),
            });
            let mut reader = OdbcReaderBuilder::new();
            reader
                .with_max_num_rows_per_batch(8192)
                .with_max_bytes_per_batch(BUFFER_BYTES)
                .with_fallibale_allocations(true);
            reader.with_max_text_size(self.max_value_bytes).with_max_binary_size(self.max_value_bytes);
            if !schema.fields().is_empty() {
                reader.with_schema(Arc::new(Schema::new(fetched.collect::<Vec<_>>())));
            }
            for batch in
                reader.trim_fixed_sized_characters(true).build(rows).map_err(|cause| self.peer.failure(&cause))?
            {
                let batch = batch.map_err(|cause| self.fetch_failure(&cause, &schema))?;
                if !give(conformed(&batch, &schema)?) {
                    break;
                }
            }
            Ok(())
        })?;
        let next = |(mut batches, peer): (Batches, Peer)| async move {
            Ok(peer.answer(batches.try_next()).await??.map(|batch| (batch, (batches, peer))))
        };
        Ok(futures::stream::try_unfold((batches, peer), next).boxed())
    }

    async fn session(self: Arc<Self>) -> Result<Box<dyn Session>> {
        Err(self.read_only())
    }

    async fn held_as(self: Arc<Self>, _: FieldRef) -> Result<FieldRef> {
        Err(self.read_only())
    }
}

impl Odbc {
    fn read_only(&self) -> Error {
        self.peer.invalid("ODBC is for reading only")
    }

    fn fetch_failure(&self, cause: &datafusion::arrow::error::ArrowError, schema: &Schema) -> Error {
        let inner = std::error::Error::source(cause).and_then(|inner| inner.downcast_ref::<odbc_api::Error>());
        match inner {
            Some(&odbc_api::Error::TooLargeValueForBuffer { buffer_index, .. })
                if buffer_index < schema.fields().len() =>
            {
                super::unfit(
                    schema.field(buffer_index).name(),
                    "it is longer than the driver declares, or than `max_value_bytes`",
                )
            }
            _ => self.peer.failure(cause),
        }
    }
}
