//! What a descriptor or a ticket asks for. A client can forge any of it, so each use is checked like a new statement.

use std::hash::{Hash, Hasher};

use arrow_flight::flight_descriptor::DescriptorType;
use arrow_flight::sql::{Any, Command, ProstMessageExt, TicketStatementQuery};
use arrow_flight::{FlightData, FlightDescriptor, Ticket};
use bytes::Bytes;
use datafusion::arrow::datatypes::Schema;
use prost::Message;

use crate::error::{Error, Result};
use crate::project::{TableName, quoted};
use crate::server::Refusal;
use crate::server::admission::QueryId;

/// The handle of a prepared statement, and the content of a ticket.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Handle {
    #[prost(string, tag = "1")]
    pub sql: String,
    /// The values of the parameters, as the client sent them.
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<FlightData>,
    #[prost(bytes = "vec", tag = "3")]
    pub id: Vec<u8>,
    /// A hash of the columns that were announced.
    #[prost(fixed64, optional, tag = "4")]
    pub columns: Option<u64>,
    /// Of a statement that has already run.
    #[prost(message, repeated, tag = "5")]
    pub result: Vec<FlightData>,
}

impl Handle {
    pub fn of(sql: String) -> Self {
        Self { sql, ..Self::default() }
    }

    pub fn of_table(name: &TableName) -> Self {
        Self::of(format!("SELECT * FROM {}", name.sql()))
    }

    pub fn read(bytes: Bytes) -> Result<Self> {
        Self::decode(bytes)
            .ok()
            .filter(|handle| !handle.sql.is_empty() || !handle.result.is_empty())
            .ok_or_else(|| Error::invalid("this handle or ticket is not one of Lineal's"))
    }

    pub fn query_id(&self) -> Option<QueryId> {
        QueryId::from_slice(&self.id).ok()
    }

    pub fn ticket(&self) -> Ticket {
        Ticket::new(TicketStatementQuery { statement_handle: self.encode_to_vec().into() }.as_any().encode_to_vec())
    }
}

pub(super) fn columns_hash(schema: &Schema) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    schema.hash(&mut hasher);
    hasher.finish()
}

pub(super) enum Asked {
    Statement(Handle),
    Other(Box<Command>),
}

impl Asked {
    pub fn by(descriptor: &FlightDescriptor) -> Result<Self, Refusal> {
        if descriptor.r#type() != DescriptorType::Path {
            return Self::read(descriptor.cmd.clone());
        }
        if !(1..=3).contains(&descriptor.path.len()) {
            return Err(Error::invalid("a path is [TABLE], [SCHEMA, TABLE] or [CATALOG, SCHEMA, TABLE]").into());
        }
        let name: Vec<String> = descriptor.path.iter().map(|part| quoted(part)).collect();
        Ok(Self::Statement(Handle::of(format!("SELECT * FROM {}", name.join(".")))))
    }

    /// A Flight SQL command, or else SQL as text.
    pub fn read(bytes: Bytes) -> Result<Self, Refusal> {
        let Some(any) = Any::decode(bytes.clone()).ok().filter(|any| any.type_url.starts_with("type.googleapis.com/"))
        else {
            let sql = String::from_utf8(bytes.into())
                .map_err(|_| Error::invalid("expected a Flight SQL command, or SQL in UTF-8"))?;
            return Ok(Self::Statement(Handle::of(sql)));
        };
        Ok(Self::Statement(match Command::try_from(any)? {
            Command::CommandStatementQuery(query) => {
                outside_transaction(query.transaction_id).map(|()| Handle::of(query.query))?
            }
            Command::CommandPreparedStatementQuery(query) => Handle::read(query.prepared_statement_handle)?,
            Command::TicketStatementQuery(ticket) => Handle::read(ticket.statement_handle)?,
            other => return Ok(Self::Other(Box::new(other))),
        }))
    }
}

pub(super) fn outside_transaction(transaction: Option<Bytes>) -> Result<(), Refusal> {
    match transaction {
        Some(id) if !id.is_empty() => {
            Err(Refusal::Unsupported("transactions; each statement commits on its own".to_owned()))
        }
        _ => Ok(()),
    }
}
