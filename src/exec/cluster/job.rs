//! The coordinator's side of a job: it sends the plan, waits, and fetches the rows.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::client::BallistaClient;
use ballista_core::extension::BallistaConfigGrpcEndpoint;
use ballista_core::serde::protobuf::execute_query_params::Query;
use ballista_core::serde::protobuf::execute_query_result::Result as Submission;
use ballista_core::serde::protobuf::job_status::Status;
use ballista_core::serde::protobuf::operator_metric::Metric;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelJobParams, CleanJobDataParams, ExecuteQueryParams, GetJobMetricsParams, GetJobStatusParams, KeyValuePair,
    PartitionLocation,
};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_expr::EquivalenceProperties;
use futures::{StreamExt, TryStreamExt, stream};
use tonic::transport::{Channel, Endpoint};

use super::status::Address;
use super::{MAX_MESSAGE_BYTES, report};
use crate::connect::network;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::exec::operators::spill::{SpillFile, SpillWriter};
use crate::operator::{Batches, Monitor, Operator, Plan, batch_of};

/// Each lost worker can cost a job one attempt.
const ATTEMPTS: usize = 4;
/// Ballista's word for a job that the scheduler has [given up](super::recovery).
const GIVEN_UP: &str = "Cancelled";
/// How long a job outlasts the last worker.
pub(super) const VACANCY: Duration = Duration::from_secs(30);
const PATIENCE: Duration = Duration::from_secs(20);
const PING_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(200);
const MAX_MISSES: usize = 100;
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

/// Where a job's rows are, or the text with which it has failed.
type Outcome = std::result::Result<Vec<PartitionLocation>, String>;

pub(super) struct Remote {
    pub address: Address,
    pub plan: Vec<u8>,
    pub schema: SchemaRef,
    pub settings: Vec<KeyValuePair>,
    pub spans: Vec<Span>,
}

impl Remote {
    /// All the rows are fetched before any is given out, so that a second attempt cannot repeat one.
    async fn run(&self, monitor: &Monitor) -> Result<SpillFile> {
        let mut scheduler = connect(&self.address).await?;
        let mut attempts = 1..ATTEMPTS;
        let (job_id, rows) = loop {
            match self.attempt(&mut scheduler).await? {
                Err(_) if attempts.next().is_some() => {}
                outcome => break outcome?,
            }
        };
        let metrics = scheduler.get_job_metrics(GetJobMetricsParams { job_id: job_id.clone() }).await;
        let stages = metrics.map_err(|cause| self.address.unreachable(&cause))?.into_inner().stages;
        for metric in stages.iter().flat_map(|stage| &stage.operators).flat_map(|operator| &operator.metrics) {
            if let Some(Metric::Count(counter)) = &metric.metric {
                report::add_counter(&counter.name, monitor)?;
            }
        }
        // If this fails, the scheduler has the files removed later.
        scheduler.clean_job_data(CleanJobDataParams { job_id, remove_stage_ids: Vec::new() }).await.ok();
        Ok(rows)
    }

    /// The inner error is one that another attempt may not meet.
    async fn attempt(&self, scheduler: &mut SchedulerGrpcClient<Channel>) -> Result<Result<(String, SpillFile)>> {
        let (job_id, outcome) = tokio::select! {
            ended = self.complete(scheduler) => ended?,
            error = self.vacancy() => return Err(error),
        };
        match outcome {
            Ok(parts) => Ok(self.fetch(parts).await.map(|rows| (job_id, rows))),
            Err(text) if text == GIVEN_UP => Ok(Err(lost_worker())),
            Err(text) => report::own_error_in(&text, &self.spans).map_or_else(|| Ok(Err(report::mishap(&text))), Err),
        }
    }

    /// Ends once there has been no worker for long. Ballista lets a job wait for ever if it came after the last had gone.
    async fn vacancy(&self) -> Error {
        let mut last_seen = Instant::now();
        while last_seen.elapsed() < VACANCY {
            tokio::time::sleep(PING_INTERVAL).await;
            match self.address.status().await {
                Ok(status) if status.workers.is_empty() => {}
                Ok(_) => last_seen = Instant::now(),
                Err(error) => return error,
            }
        }
        Error::new(ErrorKind::Io, format!("the cluster at {} has lost all its workers", self.address))
    }

    /// Gives the job's id, and how it has ended.
    async fn complete(&self, scheduler: &mut SchedulerGrpcClient<Channel>) -> Result<(String, Outcome)> {
        let id = || uuid::Uuid::new_v4().to_string();
        let mut request = tonic::Request::new(ExecuteQueryParams {
            query: Some(Query::PhysicalPlan(self.plan.clone())),
            settings: self.settings.clone(),
            session_id: id(),
            operation_id: id(),
        });
        ballista_core::version::insert_version_header(request.metadata_mut());
        let lost = |cause: tonic::Status| self.address.unreachable(&cause);
        // Ballista can push a job's status instead, but tells its id only at the end, and then it could not be cancelled.
        let job_id = match scheduler.execute_query(request).await.map_err(lost)?.into_inner().result {
            Some(Submission::Success(accepted)) => accepted.job_id,
            refused => return Err(Error::internal(format!("the scheduler has refused the plan: {refused:?}"))),
        };
        let mut running = Running { address: self.address.clone(), job_id: Some(job_id.clone()) };
        let (started, mut misses) = (Instant::now(), 0..MAX_MISSES);
        let outcome = loop {
            tokio::time::sleep((started.elapsed() / 50).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
            let answer = scheduler.get_job_status(GetJobStatusParams { job_id: job_id.clone() }).await.map_err(lost)?;
            match answer.into_inner().status.and_then(|job| job.status) {
                Some(Status::Queued(_) | Status::Running(_)) => {}
                Some(Status::Successful(ended)) => break Ok((job_id, Ok(ended.partition_location))),
                Some(Status::Failed(failed)) => break Ok((job_id, Err(failed.error))),
                // For a moment as it starts and ends, a job is in none of the scheduler's lists.
                None if misses.next().is_some() => {}
                None => {
                    break Err(Error::new(ErrorKind::Io, format!("the cluster at {} has lost the job", self.address)));
                }
            }
        };
        running.job_id = None;
        outcome
    }

    async fn fetch(&self, mut parts: Vec<PartitionLocation>) -> Result<SpillFile> {
        let number = |part: &PartitionLocation| part.partition_id.as_ref().map(|id| id.partition_id);
        parts.sort_by_key(number);
        // What a lost worker gave stays listed beside its replacement, and that worker may be back.
        if parts.windows(2).any(|pair| number(&pair[0]) == number(&pair[1])) {
            return Err(lost_worker());
        }
        let watched = Arc::new(BallistaConfigGrpcEndpoint::new(Arc::new(|endpoint| Ok(watched(endpoint)))));
        let mut rows = SpillWriter::new(&self.schema)?;
        for part in parts {
            let layout = part.layout();
            let (Some(worker), Some(id)) = (part.executor_meta, part.partition_id) else {
                return Err(Error::internal("the scheduler has not said where some rows are"));
            };
            let lost = |cause: &dyn fmt::Display| {
                Error::new(
                    ErrorKind::Io,
                    format!("cannot fetch from the worker at {}:{}: {cause}", worker.host, worker.port),
                )
            };
            let fetch = async {
                let (port, watched) = (worker.port as u16, Some(Arc::clone(&watched)));
                let mut client =
                    BallistaClient::try_new(&worker.host, port, MAX_MESSAGE_BYTES, false, watched, 1, 0, 0, 0).await?;
                client.fetch_partition(&worker.id, &id.into(), part.file_id, layout, false).await
            };
            let (mut batches, mut count) = (fetch.await.map_err(|cause| lost(&cause))?, 0);
            while let Some(batch) = batches.try_next().await.map_err(|cause| lost(&cause))? {
                let (_, columns, length) = batch.into_parts();
                rows.write(batch_of(&self.schema, columns, length)?)?;
                count += length as i64;
            }
            if let Some(written) = part.partition_stats.map(|stats| stats.num_rows).filter(|&written| written != count)
            {
                return Err(lost(&format!("{count} of {written} rows came")));
            }
        }
        rows.finish()
    }
}

fn lost_worker() -> Error {
    Error::new(ErrorKind::Io, format!("the cluster has lost a worker in each of {ATTEMPTS} attempts"))
}

/// So that a machine that has stopped answering is not waited for without end.
fn watched(endpoint: Endpoint) -> Endpoint {
    endpoint.connect_timeout(PATIENCE).http2_keep_alive_interval(PING_INTERVAL).keep_alive_timeout(PATIENCE)
}

async fn connect(address: &Address) -> Result<SchedulerGrpcClient<Channel>> {
    let connect = async { watched(Endpoint::from_shared(address.http())?).connect().await };
    let client = SchedulerGrpcClient::new(connect.await.map_err(|cause| address.unreachable(&cause))?);
    Ok(client.max_encoding_message_size(MAX_MESSAGE_BYTES).max_decoding_message_size(MAX_MESSAGE_BYTES))
}

/// Cancels a job that nobody waits for any more.
struct Running {
    address: Address,
    job_id: Option<String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let (Some(job_id), address) = (self.job_id.take(), self.address.clone()) else { return };
        let cancel = async move { connect(&address).await.ok()?.cancel_job(CancelJobParams { job_id }).await.ok() };
        // Waited for, since the process may be about to end.
        network::wait(async { Ok(tokio::time::timeout(CANCEL_PATIENCE, cancel).await) }).ok();
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Operator for Remote {
    const NAME: &'static str = "Remote";

    fn output(&self, _: &[Plan]) -> Result<EquivalenceProperties> {
        Ok(EquivalenceProperties::new(Arc::clone(&self.schema)))
    }

    fn open(self: Arc<Self>, _: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        Ok(stream::once(async move { self.run(&Monitor::of(&context)).await?.read() }).try_flatten().boxed())
    }
}
