//! Takes connections, with TLS if the server has it, and lets them finish when the server stops.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::{Bytes, HttpBody};
use axum::http::Request;
use axum::response::Response;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic::codegen::Service;

use crate::error::{Error, Result, shown_path};
use crate::server::{ServerOptions, Socket};

/// For the TLS handshake, and for the headers of each request, the wait for them included.
const OPENING_TIME: Duration = Duration::from_secs(30);
/// After `accept` has failed, as it does while the process has no free descriptor.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Listener {
    pub socket: Socket,
    tls: Option<TlsAcceptor>,
    router: Router,
}

impl Listener {
    pub async fn bind(address: &str, router: Router, options: &ServerOptions) -> Result<Self> {
        let tls = options.tls.as_ref().map(|(certificate, key)| acceptor(certificate, key)).transpose()?;
        Ok(Self { socket: Socket::bind(address).await?, tls, router })
    }

    pub async fn serve(self, stop: CancellationToken) -> Result<()> {
        let (listener, mut connections) = (self.socket.listen()?, JoinSet::new());
        while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
            while connections.try_join_next().is_some() {}
            let Ok((stream, peer)) = accepted else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let (service, tls, stop) = (WithPeer(self.router.clone(), peer), self.tls.clone(), stop.clone());
            connections.spawn(async move {
                let Some(tls) = tls else { return converse(stream, service, stop).await };
                let handshake = stop.run_until_cancelled(tokio::time::timeout(OPENING_TIME, tls.accept(stream)));
                if let Some(Ok(Ok(stream))) = handshake.await {
                    converse(stream, service, stop).await;
                }
            });
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
        Ok(())
    }
}

/// A connection that breaks is its client's affair.
async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: WithPeer,
    stop: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new()).http1_only();
    builder.http1().timer(TokioTimer::new()).header_read_timeout(OPENING_TIME);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let configure = || -> Result<_, Box<dyn std::error::Error>> {
        let chain = CertificateDer::pem_file_iter(certificate)?.collect::<Result<_, _>>()?;
        let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(builder.with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?)
    };
    configure().map(|config| Arc::new(config).into()).map_err(|cause| {
        let (certificate, key) = (shown_path(certificate), shown_path(key));
        Error::invalid(format!("{certificate} and {key} are not a certificate and its key, in PEM: {cause}"))
    })
}

/// Tells each request where it comes from, since wrong passwords are counted by address.
#[derive(Clone)]
struct WithPeer(Router, SocketAddr);

impl<B: HttpBody<Data = Bytes, Error: Into<axum::BoxError>> + Send + 'static> Service<Request<B>> for WithPeer {
    type Response = Response;
    type Error = Infallible;
    type Future = <Router as Service<Request<B>>>::Future;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<B>) -> Self::Future {
        request.extensions_mut().insert(self.1);
        self.0.call(request)
    }
}
