use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::FlowOptions;

pub(super) type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// Where a [`Server`](super::Server) listens, and its limits. Memory is limited by the engine's own options.
#[derive(Clone)]
#[must_use]
pub struct ServerOptions {
    pub(super) flight: Option<String>,
    pub(super) http: Option<String>,
    pub(super) scheduler: Option<Warn>,
    pub(super) flows: Option<FlowOptions>,
    pub(super) tls: Option<(PathBuf, PathBuf)>,
    pub(super) admin_key: Option<String>,
    pub(super) max_queries: usize,
    pub(super) query_time: Duration,
    pub(super) max_message_bytes: usize,
    pub(super) drain_time: Duration,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self {
            flight: Some("127.0.0.1:50051".to_owned()),
            http: None,
            scheduler: None,
            flows: None,
            tls: None,
            admin_key: None,
            max_queries: 128,
            query_time: Duration::from_secs(3600),
            max_message_bytes: 64 << 20,
            drain_time: Duration::from_secs(30),
        }
    }
}

impl ServerOptions {
    /// `HOST:PORT` for Flight SQL. The default is `127.0.0.1:50051`.
    pub fn flight(self, address: impl Into<String>) -> Self {
        Self { flight: Some(address.into()), ..self }
    }

    /// Serves no Flight SQL.
    pub fn without_flight(self) -> Self {
        Self { flight: None, ..self }
    }

    /// `HOST:PORT` for the HTTP API. By default there is none.
    pub fn http(self, address: impl Into<String>) -> Self {
        Self { http: Some(address.into()), ..self }
    }

    /// Runs the project's schedules, and tells `warn` what it cannot do. By default they do not run.
    pub fn scheduler(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { scheduler: Some(Arc::new(warn)), ..self }
    }

    /// Keeps the project's flows running, each with these options. By default they do not run.
    pub fn flows(self, options: FlowOptions) -> Self {
        Self { flows: Some(options), ..self }
    }

    /// Takes only TLS connections. Both files are PEM.
    pub fn tls(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { tls: Some((certificate.into(), key.into())), ..self }
    }

    /// A key that this server takes for the user `admin`, and does not store.
    pub fn admin_key(self, key: impl Into<String>) -> Self {
        Self { admin_key: Some(key.into()), ..self }
    }

    /// How many statements may run at once. Further ones are refused. The default is 128.
    pub fn max_queries(self, count: NonZeroUsize) -> Self {
        Self { max_queries: count.get(), ..self }
    }

    /// How long a statement may take, with the sending of its rows. The default is an hour.
    pub fn query_timeout(self, query_time: Duration) -> Self {
        Self { query_time, ..self }
    }

    /// The bytes of one message from a client, also once it is unpacked. The default is 64 MiB.
    pub fn max_message_size(self, max_message_bytes: usize) -> Self {
        Self { max_message_bytes, ..self }
    }

    /// How long running statements may go on once the server is to stop. The default is 30 seconds.
    pub fn drain_timeout(self, drain_time: Duration) -> Self {
        Self { drain_time, ..self }
    }
}

impl std::fmt::Debug for ServerOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServerOptions").field("flight", &self.flight).field("http", &self.http).finish_non_exhaustive()
    }
}
