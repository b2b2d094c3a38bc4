//! Ballista's executor, with Lineal's functions and codec.

use std::net::{IpAddr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};

use super::MAX_MESSAGE_BYTES;
use super::codec::Codec;
use super::settings::{Stores, ballista_config};
use super::status::Address;
use super::task::Tasks;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Environment;
use crate::operator::Threads;

const HEARTBEAT_SECONDS: u64 = 2;
/// How long a worker waits for a scheduler that is still starting.
const JOIN_PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

/// Runs the tasks of a cluster, with an engine's threads, memory limit and S3 connections.
///
/// Whoever reaches its ports can read and write all that it can, so it belongs on a trusted network.
#[derive(Debug)]
pub struct ClusterWorker {
    environment: Arc<Environment>,
    scheduler: Address,
    address: SocketAddr,
    host: Option<String>,
}

impl ClusterWorker {
    pub(crate) fn new(environment: Arc<Environment>, url: &str) -> Result<Self> {
        Ok(Self { environment, scheduler: Address::parse(url)?, address: ([127, 0, 0, 1], 0).into(), host: None })
    }

    /// It listens on this port and the next. The default is loopback and the port 0, which stands for any two free ones.
    #[must_use]
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// The name by which the other machines reach it. The default is the address on which it listens.
    #[must_use]
    pub fn advertise(self, host: impl Into<String>) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    /// Works until the process gets SIGTERM or SIGINT. `joined` is called once the scheduler knows it.
    /// It fails if it loses its scheduler, or the scheduler has given it up.
    pub async fn run(self, joined: impl FnOnce() + Send) -> Result<()> {
        let started = std::time::Instant::now();
        while let Err(error) = self.scheduler.status().await {
            if error.kind() != ErrorKind::Io || started.elapsed() > JOIN_PATIENCE {
                return Err(error);
            }
            tokio::time::sleep(POLL).await;
        }
        let folder = tempfile::tempdir().map_err(|cause| Error::io("use", &std::env::temp_dir(), cause))?;
        let config = Arc::new(self.config(folder.path().to_string_lossy().into_owned())?);
        let announce = async {
            let is_known =
                |status: super::status::Status| status.workers.iter().any(|own| own.id == config.executor_id);
            while !self.scheduler.status().await.is_ok_and(is_known) {
                tokio::time::sleep(POLL).await;
            }
            joined();
            std::future::pending().await
        };
        let signals = [SignalKind::terminate(), SignalKind::interrupt()].map(signal);
        let outcome = tokio::select! {
            outcome = start_executor_process(Arc::clone(&config)) => outcome,
            never = announce => never,
        };
        outcome.map_err(|cause| Error::new(ErrorKind::Io, format!("the worker failed: {cause}")))?;
        // Ballista ends in the same way for either cause.
        match signals.into_iter().flatten().any(|mut signal| signal.recv().now_or_never().is_some()) {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Io, format!("the worker has lost its scheduler at {}", self.scheduler))
                .with_hint("the scheduler has stopped, or has given this worker up as silent")),
        }
    }

    fn config(&self, folder: String) -> Result<ExecutorProcessConfig> {
        let Environment { dialect, connections, sessions, .. } = &*self.environment;
        let (ip, threads) = (self.address.ip(), sessions.threads);
        let bind_host = if let IpAddr::V6(ip) = ip { format!("[{ip}]") } else { ip.to_string() };
        let host = self.host.clone().or_else(|| (!ip.is_unspecified()).then(|| bind_host.clone()));
        let unnamed = || {
            Error::invalid(format!("other machines cannot reach a worker at {ip}")).with_hint("add --advertise HOST")
        };
        let [port, grpc_port] = self.ports()?;
        let codec = Arc::new(Codec::new(Arc::clone(dialect), Some(Arc::clone(connections))));
        let runtime = RuntimeEnvBuilder::from_runtime_env(&sessions.runtime)
            // The cache goes by size and time, and S3 gives the time only to the second.
            .with_metadata_cache_limit(0)
            .with_object_store_registry(Stores::of(Some(Arc::clone(connections))))
            .build_arc()?;
        let session = ballista_config().with_extension(Arc::clone(&codec)).with_extension(Arc::new(Threads(threads)));
        Ok(ExecutorProcessConfig {
            bind_host,
            external_host: Some(host.ok_or_else(unnamed)?),
            port,
            grpc_port,
            scheduler_host: self.scheduler.host.clone(),
            scheduler_port: self.scheduler.port,
            vcores: threads,
            task_scheduling_policy: TaskSchedulingPolicy::PushStaged,
            work_dir: Some(folder),
            grpc_max_decoding_message_size: MAX_MESSAGE_BYTES as u32,
            grpc_max_encoding_message_size: MAX_MESSAGE_BYTES as u32,
            executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
            metric_collection_policy: ballista_executor::metrics::ExecutorMetricCollectionPolicy::Off,
            // All tasks share the engine's pool, in place of one for each.
            memory_pool_size: Some(0),
            override_execution_engine: Some(Arc::new(Tasks::default())),
            override_function_registry: Some(Arc::new(dialect.state().into())),
            override_runtime_producer: Some(Arc::new(move |_| Ok(Arc::clone(&runtime)))),
            override_config_producer: Some(Arc::new(move || session.clone())),
            override_physical_codec: Some(codec),
            ..ExecutorProcessConfig::default()
        })
    }

    /// Ballista binds them itself, and would not say which it got, nor why it failed.
    fn ports(&self) -> Result<[u16; 2]> {
        let first = self.address.port();
        let bind = |port| {
            let address = SocketAddr::new(self.address.ip(), port);
            let bound = TcpListener::bind(address).and_then(|listener| Ok((listener.local_addr()?.port(), listener)));
            bound.map_err(|cause| Error::cannot_listen(address, cause))
        };
        let held = [bind(first)?, bind(if first == 0 { 0 } else { first.saturating_add(1) })?];
        Ok(held.map(|(port, _)| port))
    }
}
