//! `DoPut`: updates, the values of parameters, and bulk ingest.

use arrow_flight::FlightData;
use arrow_flight::sql::{
    Command, CommandStatementIngest, DoPutPreparedStatementResult, DoPutUpdateResult, TableExistsOption,
    TableNotExistOption,
};
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tokio::sync::mpsc;
use tonic::{Code, Streaming};

use super::statements::Call;
use super::ticket::{Handle, outside_transaction};
use super::{Flight, status, wire};
use crate::engine::{Engine, Ingest};
use crate::error::{Error, ErrorKind, Result};
use crate::planner::sql::IfExists;
use crate::project::{DEFAULT_SCHEMA, OWN_CATALOG, TableName};
use crate::server::Refusal;

enum Upload {
    Values(Handle),
    Update(Handle),
    PreparedUpdate(Handle),
    Ingest(Ingest),
}

impl Upload {
    fn of(first: Option<&FlightData>) -> Result<Self, Refusal> {
        let nothing = || {
            Error::invalid("the client sent nothing").with_hint("ADBC does so when it is to ingest a table of no rows")
        };
        let descriptor = first
            .ok_or_else(nothing)?
            .flight_descriptor
            .as_ref()
            .ok_or_else(|| Error::invalid("the first message has no descriptor"))?;
        let unsupported = || {
            Refusal::Unsupported(
                "DoPut without a Flight SQL command; rows are loaded with CommandStatementIngest".to_owned(),
            )
        };
        let any = arrow_flight::sql::Any::decode(descriptor.cmd.clone()).map_err(|_| unsupported())?;
        Ok(match Command::try_from(any)? {
            Command::CommandPreparedStatementQuery(query) => {
                Self::Values(Handle::read(query.prepared_statement_handle)?)
            }
            Command::CommandPreparedStatementUpdate(update) => {
                Self::PreparedUpdate(Handle::read(update.prepared_statement_handle)?)
            }
            Command::CommandStatementUpdate(update) => {
                outside_transaction(update.transaction_id).map(|()| Self::Update(Handle::of(update.query)))?
            }
            Command::CommandStatementIngest(ingest) => Self::Ingest(target(ingest)?),
            _ => return Err(unsupported()),
        })
    }

    /// Gives the `app_metadata` of the answer.
    async fn run(self, call: Call, messages: wire::Messages) -> Result<Vec<u8>> {
        let rows = match self {
            Self::Values(handle) => {
                let handle = Handle { values: call.values(messages).await?, ..handle };
                return Ok(DoPutPreparedStatementResult {
                    prepared_statement_handle: Some(handle.encode_to_vec().into()),
                }
                .encode_to_vec());
            }
            // Java's client waits for the answer before it ends its stream.
            Self::Update(handle) => call.update(&handle).await?,
            Self::PreparedUpdate(handle) => {
                call.update(&Handle { values: call.values(messages).await?, ..handle }).await?
            }
            Self::Ingest(target) => {
                let rows = call.progress.unless_cancelled(wire::decode(messages, call.max_message_bytes)).await?;
                let (rows, _) = rows.ok_or_else(|| Error::invalid("the stream ended before its columns"))?;
                call.engine.ingest(target, rows, &call.progress).await?
            }
        };
        Ok(DoPutUpdateResult { record_count: rows.cast_signed() }.encode_to_vec())
    }
}

fn target(command: CommandStatementIngest) -> Result<Ingest, Refusal> {
    outside_transaction(command.transaction_id)?;
    if command.temporary {
        return Err(Refusal::Unsupported("temporary tables".to_owned()));
    }
    if let Some(option) = command.options.keys().next() {
        return Err(Refusal::Unsupported(format!("the ingest option `{option}`")));
    }
    if let Some(catalog) = command.catalog.filter(|catalog| !["", OWN_CATALOG].contains(&catalog.as_str())) {
        return Err(Error::invalid(format!("unknown catalog `{catalog}`")).suggesting(&catalog, [OWN_CATALOG]).into());
    }
    let options = command.table_definition_options.unwrap_or_default();
    let schema = command.schema.filter(|schema| !schema.is_empty()).unwrap_or_else(|| DEFAULT_SCHEMA.to_owned());
    Ok(Ingest {
        table: TableName::stored(schema, command.table),
        may_create: options.if_not_exist() != TableNotExistOption::Fail,
        if_exists: match options.if_exists() {
            TableExistsOption::Append => IfExists::Append,
            TableExistsOption::Replace => IfExists::Replace,
            TableExistsOption::Fail | TableExistsOption::Unspecified => IfExists::Fail,
        },
    })
}

impl Call {
    /// Together they must fit one message, as they may travel in a handle.
    async fn values(&self, messages: wire::Messages) -> Result<Vec<FlightData>> {
        let mut bytes = 0;
        let counted = messages.map(|message| {
            let message = FlightData { flight_descriptor: None, ..message? };
            bytes += message.encoded_len() + size_of::<FlightData>();
            if bytes > self.max_message_bytes { Err(wire::too_large(self.max_message_bytes)) } else { Ok(message) }
        });
        self.progress.unless_cancelled(counted.try_collect()).await
    }
}

impl Flight {
    pub(super) async fn upload(&self, engine: Engine, incoming: Streaming<FlightData>) -> Result<Vec<u8>, Refusal> {
        let failed = |status: tonic::Status| match status.code() {
            Code::OutOfRange => wire::too_large(self.max_message_bytes),
            _ => status::to_error(&status, None),
        };
        let mut incoming = incoming.map_err(failed);
        let first = incoming.try_next().await?;
        let upload = Upload::of(first.as_ref())?;

        // The transport shows a stream that the client has cancelled as one that has ended. But it then drops this
        // future at its next pause, so the work is told of an end only after one.
        let (sender, receiver) = mpsc::channel(1);
        let pass_on = async move {
            let mut messages = stream::iter(first).map(Ok).chain(incoming);
            while let Some(message) = messages.next().await {
                sender.send(message.map(Some)).await.ok()?;
            }
            tokio::task::yield_now().await;
            sender.send(Ok(None)).await.ok()
        };
        let next = |mut receiver: mpsc::Receiver<Result<Option<FlightData>>>| async move {
            let message = receiver
                .recv()
                .await
                .unwrap_or_else(|| Err(Error::new(ErrorKind::Cancelled, "the client broke off")))?;
            Ok(message.map(|message| (message, receiver)))
        };
        let messages = stream::try_unfold(receiver, next).boxed();
        let mut running = self.admission.start(None, |progress| upload.run(self.call(engine, progress), messages))?;
        tokio::select! {
            outcome = &mut running => outcome,
            _ = pass_on => running.await,
        }
    }
}
