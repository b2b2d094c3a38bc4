//! Lineal on the network. `gate` says who calls and `admission` how much may run, whatever the protocol.

mod admission;
mod clock;
mod flight;
mod flows;
mod gate;
mod http;
mod options;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use flight::Client;
use futures::future::{FutureExt, OptionFuture};
pub use options::ServerOptions;
use tokio_util::sync::CancellationToken;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, ServerTlsConfig};

use self::admission::Admission;
use self::gate::Gate;
use crate::engine::{Engine, FlowOptions, Scheduler};
use crate::error::{Error, ErrorKind, Result, root_cause, shown_path};

/// After this silence, the system asks whether a client is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);
/// For cancelled work to clean up, and to tell its client.
const PARTING_TIME: Duration = Duration::from_secs(2);
const DRAIN_POLL: Duration = Duration::from_millis(10);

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

/// An address that is taken, but tied to no runtime yet.
struct Socket {
    listener: std::net::TcpListener,
    address: SocketAddr,
}

impl Socket {
    async fn bind(address: &str) -> Result<Self> {
        let failed = |cause| Error::cannot_listen(address, cause);
        let listener = tokio::net::TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener: listener.into_std().map_err(failed)? })
    }

    fn listen(self) -> Result<tokio::net::TcpListener> {
        tokio::net::TcpListener::from_std(self.listener).map_err(|cause| server_fault(&cause))
    }
}

/// A server of Arrow Flight SQL and HTTP that has its addresses, but does not answer yet.
pub struct Server {
    flight: Option<(tonic::transport::Server, Socket, flight::Endpoint)>,
    http: Option<http::Listener>,
    scheduler: Option<(Scheduler, options::Warn)>,
    flows: Option<(Engine, FlowOptions)>,
    admission: Arc<Admission>,
    drain_time: Duration,
    first_admin_key: Option<String>,
}

impl Server {
    /// Serves the engine's tables, with what is registered there, to the project's [`Users`](crate::Users).
    pub async fn bind(engine: &Engine, options: &ServerOptions) -> Result<Self> {
        let (gate, admission) = (Arc::new(Gate::new(engine, options)?), Arc::new(Admission::new(options)));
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
        let (mut flight, mut http) = (None, None);
        if let Some(address) = &options.flight {
            let service = flight::Endpoint::new(Arc::clone(&gate), Arc::clone(&admission), options);
            flight = Some((transport, Socket::bind(address).await?, service));
        }
        if let Some(address) = &options.http {
            let router = http::router(engine, Arc::clone(&gate), Arc::clone(&admission), options);
            let listener = http.insert(http::Listener::bind(address, router, options).await?);
            let scheme = if options.tls.is_some() { "https" } else { "http" };
            engine.0.address.get_or_init(|| format!("{scheme}://{}", listener.socket.address));
        }
        engine.0.secret_files.get_or_init(|| gate.secret_files.clone());
        let scheduler = options.scheduler.clone().map(|warn| (Scheduler::new(engine, SystemTime::now()), warn));
        Ok(Self {
            flight,
            http,
            scheduler,
            flows: options.flows.clone().map(|own| (engine.clone(), own)),
            admission,
            drain_time: options.drain_time,
            // Last, so that no failure loses it.
            first_admin_key: if options.admin_key.is_some() { None } else { engine.users().first_admin_key()? },
        })
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn flight_address(&self) -> Option<SocketAddr> {
        self.flight.as_ref().map(|(_, socket, _)| socket.address)
    }

    /// With the port that the system chose, if 0 was asked for.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http.as_ref().map(|listener| listener.socket.address)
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
        let Self { flight, http, scheduler, flows, admission, drain_time, .. } = self;
        let (stopping, overdue) = (CancellationToken::new(), CancellationToken::new());
        // The scheduler is a task of its own, and must end also if this is dropped.
        let _guards = [stopping.clone().drop_guard(), overdue.clone().drop_guard()];
        let flight = async {
            let Some((transport, socket, service)) = flight else { return Ok(()) };
            let incoming = TcpIncoming::from(socket.listen()?).with_nodelay(Some(true)).with_keepalive(Some(KEEPALIVE));
            let served = transport.serve_with_incoming_shutdown(service, incoming, stopping.cancelled());
            served.await.map_err(|cause| server_fault(&cause))
        };
        let http = async { OptionFuture::from(http.map(|own| own.serve(stopping.clone()))).await.unwrap_or(Ok(())) };
        let clock = scheduler
            .map(|(own, warn)| admission.spawn(clock::keep_time(own, warn, stopping.clone(), overdue.clone())));
        let clock = async { Ok(OptionFuture::from(clock).await.transpose()?) };
        let flows = flows.map(|(engine, own)| admission.spawn(flows::supervise(engine, own, stopping.clone())));
        let flows = async { Ok(OptionFuture::from(flows).await.transpose()?) };
        let all = async {
            tokio::try_join!(flight, http, clock, flows, stopping.cancelled().map(Ok))?;
            // A run may have outlived its request.
            while admission.running() > 0 {
                tokio::time::sleep(DRAIN_POLL).await;
            }
            Ok(())
        };
        let deadline = async {
            stop.await;
            stopping.cancel();
            tokio::time::sleep(drain_time).await;
            overdue.cancel();
            admission.cancel_all();
            tokio::time::sleep(PARTING_TIME).await;
        };
        tokio::select! {
            served = all => served,
            () = deadline => Ok(()),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("flight", &self.flight_address())
            .field("http", &self.http_address())
            .finish_non_exhaustive()
    }
}

fn server_fault(cause: &(dyn std::error::Error + 'static)) -> Error {
    Error::new(ErrorKind::Io, format!("the server failed: {}", root_cause(cause)))
}

fn cut(text: &str, most_bytes: usize) -> String {
    let end = text.floor_char_boundary(most_bytes);
    if end < text.len() { format!("{}…", &text[..end]) } else { text.to_owned() }
}
