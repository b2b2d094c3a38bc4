//! Arrow Flight SQL, and plain Flight. `service` takes each call to `statements`, `uploads` or `metadata`.

mod client;
mod metadata;
mod service;
mod statements;
mod status;
mod ticket;
mod uploads;
mod wire;

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use arrow_flight::flight_service_server::FlightServiceServer;
pub use client::Client;
use tonic::Status;
use tonic::body::Body;
use tonic::codegen::{BoxFuture, Service, http};

use super::ServerOptions;
use super::admission::Admission;
use super::gate::Gate;

/// It keeps nothing for a client between calls: a handle or a ticket holds all that is needed to go on.
#[derive(Clone)]
struct Flight {
    gate: Arc<Gate>,
    admission: Arc<Admission>,
    max_message_bytes: usize,
}

/// Checks the credential before a byte of the message is read, and hands the caller's engine on with the request.
#[derive(Clone)]
pub(super) struct Endpoint {
    gate: Arc<Gate>,
    service: FlightServiceServer<Flight>,
}

impl Endpoint {
    pub fn new(gate: Arc<Gate>, admission: Arc<Admission>, options: &ServerOptions) -> Self {
        let flight = Flight { gate: Arc::clone(&gate), admission, max_message_bytes: options.max_message_bytes };
        Self { gate, service: FlightServiceServer::new(flight).max_decoding_message_size(options.max_message_bytes) }
    }
}

impl Service<http::Request<Body>> for Endpoint {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        if request.uri().path() != "/arrow.flight.protocol.FlightService/Handshake" {
            let authorization =
                request.headers().get(http::header::AUTHORIZATION).and_then(|value| value.to_str().ok());
            match self.gate.enter(authorization) {
                Ok(engine) => request.extensions_mut().insert(engine),
                Err(refusal) => return Box::pin(std::future::ready(Ok(Status::from(refusal).into_http()))),
            };
        }
        self.service.call(request)
    }
}
