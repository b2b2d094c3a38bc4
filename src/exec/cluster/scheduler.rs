//! Ballista's scheduler, with Lineal's functions and codec.

use std::net::SocketAddr;
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::protobuf::executor_status;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_scheduler::cluster::memory::InMemoryJobState;
use ballista_scheduler::cluster::{BallistaCluster, ClusterState};
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tokio::net::TcpListener;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;

use super::MAX_MESSAGE_BYTES;
use super::codec::Codec;
use super::job::VACANCY;
use super::recovery::Workers;
use super::settings::{Stores, ballista_config};
use super::status::{self, Member, Status};
use crate::error::{Error, ErrorKind, Result};
use crate::planner::sql::Dialect;

/// A worker that has been silent for so long counts as lost.
const WORKER_TIMEOUT_SECONDS: u64 = 15;

/// Hands the tasks of a cluster's jobs to its workers. It has no project, and stores nothing.
///
/// Whoever reaches its port can read and write all that the workers can, so it belongs on a trusted network.
#[derive(Debug)]
pub struct ClusterScheduler {
    listener: TcpListener,
    address: SocketAddr,
}

impl ClusterScheduler {
    /// Listens on `HOST:PORT`. The port 0 stands for a free one.
    pub async fn bind(address: &str) -> Result<Self> {
        let failed = |cause| Error::cannot_listen(address, cause);
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until the future is dropped. Workers and coordinators reach it at `host`.
    pub async fn run(self, host: &str) -> Result<()> {
        let failed =
            |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Io, format!("the scheduler failed: {cause}"));
        let dialect = Arc::new(Dialect::new());
        let config = SchedulerConfig {
            external_host: host.to_owned(),
            bind_port: self.address.port(),
            scheduling_policy: TaskSchedulingPolicy::PushStaged,
            executor_timeout_seconds: WORKER_TIMEOUT_SECONDS,
            expire_dead_executor_interval_seconds: 1,
            // Only for a job whose coordinator is gone too.
            no_executors_grace_period_seconds: 2 * VACANCY.as_secs(),
            // A failed fetch then ends the job with its cause, and the coordinator sends it again.
            stage_max_failures: 1,
            grpc_client_max_message_size: MAX_MESSAGE_BYTES as u32,
            override_physical_codec: Some(Arc::new(Codec::new(Arc::clone(&dialect), None))),
            ..SchedulerConfig::default()
        };
        let runtime = RuntimeEnvBuilder::new().with_object_store_registry(Stores::of(None)).build_arc()?;
        let session = move |config| {
            let builder = SessionStateBuilder::new_from_existing(dialect.state().clone());
            Ok(builder.with_config(config).with_runtime_env(Arc::clone(&runtime)).build())
        };
        let (given_up, mut to_cancel) = tokio::sync::mpsc::unbounded_channel();
        let workers: Arc<dyn ClusterState> = Arc::new(Workers::new(given_up));
        let jobs = InMemoryJobState::new(&config.scheduler_id, Arc::new(session), Arc::new(ballista_config));
        let cluster = BallistaCluster::new(Arc::clone(&workers), Arc::new(jobs));
        let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await;
        let scheduler = scheduler.map_err(|cause| failed(&cause))?;
        let service = SchedulerGrpcServer::new(scheduler.clone())
            .max_encoding_message_size(MAX_MESSAGE_BYTES)
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let status = axum::routing::get(move || status(Arc::clone(&workers)));
        let routes = Routes::from(Routes::new(service).into_axum_router().route(status::PATH, status));
        let incoming = TcpIncoming::from(self.listener).with_nodelay(Some(true));
        let mut server = tonic::transport::Server::builder().accept_http1(true);
        let serve = server.add_routes(routes).serve_with_incoming(incoming);
        let cancel = async {
            while let Some(job) = to_cancel.recv().await {
                scheduler.cancel_job(job).await.map_err(|cause| failed(&cause))?;
            }
            Ok(())
        };
        tokio::select! {
            outcome = serve => outcome.map_err(|cause| failed(&cause)),
            outcome = cancel => outcome,
        }
    }
}

async fn status(cluster: Arc<dyn ClusterState>) -> axum::Json<Status> {
    let is_active = |id: &str| {
        let status = cluster.get_executor_heartbeat(id).and_then(|beat| beat.status?.status);
        matches!(status, Some(executor_status::Status::Active(_)))
    };
    let active = cluster.registered_executor_metadata().await.into_iter().filter(|worker| is_active(&worker.id));
    let workers = active.map(|worker| Member { threads: worker.specification.vcores as usize, id: worker.id });
    axum::Json(Status { version: status::VERSION.to_owned(), workers: workers.collect() })
}
