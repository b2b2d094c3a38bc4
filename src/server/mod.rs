//! Lineal on the network. `gate` says who calls and `admission` how much may run, whatever the protocol.

mod admission;
mod flight;
mod gate;
mod options;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use flight::Client;
pub use options::ServerOptions;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, ServerTlsConfig};

use self::admission::Admission;
use self::gate::Gate;
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result, shown_path};

/// After this silence, the system asks whether a client is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);
/// For cancelled work to clean up, and to tell its client.
const PARTING_TIME: Duration = Duration::from_secs(2);

/// Why a call is not answered.
#[derive(Debug)]
enum Refusal {
    Unauthenticated(&'static str),
    Unsupported(String),
    Late(Duration),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// An Arrow Flight SQL server that has its address, but does not answer yet.
pub struct Server {
    transport: tonic::transport::Server,
    listener: std::net::TcpListener,
    address: SocketAddr,
    service: flight::Endpoint,
    admission: Arc<Admission>,
    drain_time: Duration,
    first_admin_key: Option<String>,
}

impl Server {
    /// Serves the engine's tables, with what is registered there, to the project's [`Users`](crate::Users).
    pub async fn bind(engine: &Engine, options: &ServerOptions) -> Result<Self> {
        let gate = Arc::new(Gate::new(engine, options)?);
        let mut transport = tonic::transport::Server::builder();
        if let Some((certificate, key)) = &options.tls {
            let [chain, secret] =
                [certificate, key].map(|path| std::fs::read(path).map_err(|cause| Error::io("read", path, cause)));
            let identity = Identity::from_pem(chain?, secret?);
            transport = transport.tls_config(ServerTlsConfig::new().identity(identity)).map_err(|cause| {
                let (certificate, key) = (shown_path(certificate), shown_path(key));
                Error::invalid(format!(
                    "{certificate} and {key} are not a certificate and its key, in PEM: {}",
                    root_cause(&cause)
                ))
            })?;
        }
        let failed = |cause| Error::new(ErrorKind::Io, format!("cannot listen on {}: {cause}", options.flight));
        let listener = tokio::net::TcpListener::bind(&options.flight).await.map_err(failed)?;
        let admission = Arc::new(Admission::new(options));
        Ok(Self {
            transport,
            address: listener.local_addr().map_err(failed)?,
            listener: listener.into_std().map_err(failed)?,
            service: flight::Endpoint::new(gate, Arc::clone(&admission), options),
            admission,
            drain_time: options.drain_time,
            // Last, so that no failure loses it.
            first_admin_key: if options.admin_key.is_some() { None } else { engine.users().first_admin_key()? },
        })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn flight_address(&self) -> SocketAddr {
        self.address
    }

    /// The key that was made because no admin could have logged in. It cannot be had again.
    pub fn first_admin_key(&self) -> Option<&str> {
        self.first_admin_key.as_deref()
    }

    /// Answers until `stop` ends. Then takes no new call, lets the others finish within the drain time, and cancels
    /// what is left.
    ///
    /// Statements run on the runtime of [`Self::bind`]. If this runs on another, they cannot hold up the network.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let Self { transport, listener, service, admission, drain_time, .. } = self;
        let failed = |cause: &(dyn std::error::Error + 'static)| {
            Error::new(ErrorKind::Io, format!("the server failed: {}", root_cause(cause)))
        };
        let listener = tokio::net::TcpListener::from_std(listener).map_err(|cause| failed(&cause))?;
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE));
        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let signal = async {
            stop.await;
            stopping.send(()).ok();
        };
        let overdue = async {
            stopped.await.ok();
            tokio::time::sleep(drain_time).await;
            admission.cancel_all();
            tokio::time::sleep(PARTING_TIME).await;
        };
        tokio::select! {
            served = transport.serve_with_incoming_shutdown(service, incoming, signal) => served.map_err(|cause| failed(&cause)),
            () = overdue => Ok(()),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

/// The transport's own errors say only "transport error".
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |outer| outer.source()).last().unwrap_or(error).to_string()
}
