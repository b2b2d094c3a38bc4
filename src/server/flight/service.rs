//! Flight's calls. arrow-flight's `FlightSqlService` answers none of plain Flight's, so its messages are used here directly.

use std::time::Duration;

use arrow_flight::flight_service_server::FlightService;
use arrow_flight::sql::{
    ActionCancelQueryRequest, ActionCancelQueryResult, ActionCreatePreparedStatementRequest, Any, ProstMessageExt,
};
use arrow_flight::{
    Action, ActionType, CancelFlightInfoRequest, CancelFlightInfoResult, CancelStatus, Criteria, Empty, FlightData,
    FlightDescriptor, FlightEndpoint, FlightInfo, HandshakeRequest, HandshakeResponse, PollInfo, PutResult,
    SchemaResult, Ticket,
};
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, SinkExt, StreamExt, TryStreamExt};
use prost::Message;
use tonic::{Request, Response, Status, Streaming};

use super::metadata::{self, Question};
use super::statements::Call;
use super::ticket::{Asked, Handle, outside_transaction};
use super::{Flight, wire};
use crate::engine::{Engine, Rows};
use crate::error::{Error, Result};
use crate::server::Refusal;

type Answers<T> = BoxStream<'static, Result<T, Status>>;

const ACTIONS: [(&str, &str); 4] = [
    ("CreatePreparedStatement", "Gives the handle, the parameters and the columns of a statement"),
    ("ClosePreparedStatement", "Does nothing, as the server keeps nothing for a handle"),
    ("CancelFlightInfo", "Stops a query"),
    ("CancelQuery", "Stops a query; the older form"),
];

fn open<T>(mut request: Request<T>) -> Result<(Engine, T), Refusal> {
    let engine = request.extensions_mut().remove().ok_or(Refusal::Unauthenticated("the call has no credential"))?;
    Ok((engine, request.into_inner()))
}

fn answers<T: Send + 'static>(items: Vec<T>) -> Response<Answers<T>> {
    Response::new(stream::iter(items).map(Ok).boxed())
}

fn damaged(cause: prost::DecodeError) -> Error {
    Error::invalid(format!("the request is damaged: {cause}"))
}

fn unpack<T: ProstMessageExt>(body: Bytes) -> Result<T> {
    Any::decode(body).map_err(damaged)?.unpack()?.ok_or_else(|| Error::invalid(format!("expected {}", T::type_url())))
}

impl Flight {
    async fn admitted<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        engine: Engine,
        work: impl FnOnce(Call) -> F,
    ) -> Result<T, Refusal> {
        self.admission.start(None, |progress| work(self.call(engine, progress)))?.await
    }

    async fn info(&self, engine: Engine, descriptor: &FlightDescriptor) -> Result<FlightInfo, Refusal> {
        match Asked::by(descriptor)? {
            Asked::Statement(handle) => self.admitted(engine, |call| async move { call.announce(handle).await }).await,
            Asked::Other(command) => {
                let endpoint = FlightEndpoint::new().with_ticket(Ticket::new(descriptor.cmd.clone()));
                Ok(FlightInfo::new().try_with_schema(&*Question::of(*command)?.columns()?)?.with_endpoint(endpoint))
            }
        }
    }

    async fn schema(&self, engine: Engine, descriptor: &FlightDescriptor) -> Result<Bytes, Refusal> {
        let columns = match Asked::by(descriptor)? {
            Asked::Statement(handle) => {
                self.admitted(engine, |call| async move { call.columns(&handle).await }).await?
            }
            Asked::Other(command) => Question::of(*command)?.columns()?,
        };
        Ok(wire::schema_bytes(&columns)?)
    }

    /// The query runs at most two messages ahead of what the connection takes, and stops when the stream is dropped.
    async fn fetch(&self, engine: Engine, ticket: Ticket) -> Result<Answers<FlightData>, Refusal> {
        let (id, source) = match Asked::read(ticket.ticket)? {
            Asked::Statement(handle) => (handle.query_id(), Ok(handle)),
            Asked::Other(command) => (None, Err(Question::of(*command)?)),
        };
        let (mut sender, mut receiver) = futures::channel::mpsc::channel(1);
        let send = |call: Call| async move {
            let mut messages = match source {
                Ok(handle) => call.fetch(handle).await?,
                Err(question) => wire::encode(
                    Rows::of(call.engine.aside(move |engine| question.answer(engine)).await?),
                    Bytes::new(),
                ),
            };
            while let Some(message) = messages.try_next().await? {
                call.progress.unless_cancelled(sender.send(message).map(Ok)).await?.ok();
            }
            Ok(())
        };
        let running = self.admission.start(id, |progress| send(self.call(engine, progress)))?;
        let Some(first) = receiver.next().await else {
            return running.await.map(|()| stream::empty().boxed());
        };
        let failure =
            running.into_stream().filter_map(|outcome| async { outcome.err().map(|refusal| Err(refusal.into())) });
        Ok(stream::iter([first]).chain(receiver).map(Ok).chain(failure).boxed())
    }

    async fn act(&self, engine: Engine, Action { r#type, body }: Action) -> Result<Option<Vec<u8>>, Refusal> {
        Ok(Some(match r#type.as_str() {
            "CreatePreparedStatement" => {
                let request: ActionCreatePreparedStatementRequest = unpack(body)?;
                outside_transaction(request.transaction_id)?;
                let prepared =
                    self.admitted(engine, |call| async move { call.prepare(Handle::of(request.query)).await });
                prepared.await?.as_any().encode_to_vec()
            }
            "ClosePreparedStatement" => return Ok(None),
            "CancelFlightInfo" => {
                let info = CancelFlightInfoRequest::decode(body).map_err(damaged)?.info.unwrap_or_default();
                CancelFlightInfoResult::new(self.cancel(info)?).encode_to_vec()
            }
            "CancelQuery" => {
                let info = FlightInfo::decode(unpack::<ActionCancelQueryRequest>(body)?.info).map_err(damaged)?;
                // The two enumerations have the same numbers.
                ActionCancelQueryResult { result: self.cancel(info)?.into() }.as_any().encode_to_vec()
            }
            other => return Err(Refusal::Unsupported(format!("the action `{other}`"))),
        }))
    }

    fn cancel(&self, info: FlightInfo) -> Result<CancelStatus, Refusal> {
        let ticket = info.endpoint.into_iter().find_map(|endpoint| endpoint.ticket).unwrap_or_default();
        let id = if let Asked::Statement(handle) = Asked::read(ticket.ticket)? { handle.query_id() } else { None };
        Ok(id
            .inspect(|&id| self.admission.cancel(id))
            .map_or(CancelStatus::NotCancellable, |_| CancelStatus::Cancelled))
    }
}

#[async_trait]
impl FlightService for Flight {
    type HandshakeStream = Answers<HandshakeResponse>;
    type ListFlightsStream = Answers<FlightInfo>;
    type DoGetStream = Answers<FlightData>;
    type DoPutStream = Answers<PutResult>;
    type DoExchangeStream = Answers<FlightData>;
    type DoActionStream = Answers<arrow_flight::Result>;
    type ListActionsStream = Answers<ActionType>;

    async fn handshake(
        &self,
        request: Request<Streaming<HandshakeRequest>>,
    ) -> Result<Response<Self::HandshakeStream>, Status> {
        let peer = request.remote_addr().map(|address| address.ip());
        let (headers, _, incoming) = request.into_parts();
        let token = self.gate.log_in(headers.get("authorization").and_then(|value| value.to_str().ok()), peer).await?;
        let header =
            format!("Bearer {token}").parse().map_err(|_| Status::internal("the token does not fit a header"))?;
        // Some clients fail if the server ends the call before they have.
        let ended = tokio::time::timeout(Duration::from_secs(5), incoming.try_for_each(|_| async { Ok(()) }));
        let answer = stream::iter([Ok(HandshakeResponse { protocol_version: 0, payload: token.into() })]);
        let mut response = Response::new(answer.chain(ended.into_stream().filter_map(|_| async { None })).boxed());
        response.metadata_mut().insert("authorization", header);
        Ok(response)
    }

    async fn list_flights(&self, request: Request<Criteria>) -> Result<Response<Self::ListFlightsStream>, Status> {
        let list = |call: Call| async move { call.engine.aside(metadata::flights).await };
        Ok(answers(self.admitted(open(request)?.0, list).await?))
    }

    async fn get_flight_info(&self, request: Request<FlightDescriptor>) -> Result<Response<FlightInfo>, Status> {
        let (engine, descriptor) = open(request)?;
        Ok(Response::new(self.info(engine, &descriptor).await?.with_descriptor(descriptor)))
    }

    async fn poll_flight_info(&self, request: Request<FlightDescriptor>) -> Result<Response<PollInfo>, Status> {
        Ok(self.get_flight_info(request).await?.map(|info| PollInfo::new().with_info(info)))
    }

    async fn get_schema(&self, request: Request<FlightDescriptor>) -> Result<Response<SchemaResult>, Status> {
        let (engine, descriptor) = open(request)?;
        Ok(Response::new(SchemaResult { schema: self.schema(engine, &descriptor).await? }))
    }

    async fn do_get(&self, request: Request<Ticket>) -> Result<Response<Self::DoGetStream>, Status> {
        let (engine, ticket) = open(request)?;
        Ok(Response::new(self.fetch(engine, ticket).await?))
    }

    async fn do_put(&self, request: Request<Streaming<FlightData>>) -> Result<Response<Self::DoPutStream>, Status> {
        let (engine, incoming) = open(request)?;
        Ok(answers(vec![PutResult { app_metadata: self.upload(engine, incoming).await?.into() }]))
    }

    async fn do_exchange(&self, _: Request<Streaming<FlightData>>) -> Result<Response<Self::DoExchangeStream>, Status> {
        Err(Refusal::Unsupported("DoExchange".to_owned()).into())
    }

    async fn do_action(&self, request: Request<Action>) -> Result<Response<Self::DoActionStream>, Status> {
        let (engine, action) = open(request)?;
        Ok(answers(self.act(engine, action).await?.into_iter().map(arrow_flight::Result::new).collect()))
    }

    async fn list_actions(&self, _: Request<Empty>) -> Result<Response<Self::ListActionsStream>, Status> {
        Ok(answers(
            ACTIONS
                .map(|(name, description)| ActionType { r#type: name.to_owned(), description: description.to_owned() })
                .into(),
        ))
    }
}
