//! The coordinator's side of a job: it sends the plan, waits, and fetches the rows.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::client::BallistaClient;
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

/// Ballista reruns what a lost worker held, but only until the job has ended. After that, the job is sent again.
const ATTEMPTS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(20);
const SHORTEST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(200);
const MAX_MISSES: usize = 100;
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Remote {
    pub address: Address,
    pub plan: Vec<u8>,
    pub schema: SchemaRef,
    pub settings: Vec<KeyValuePair>,
    pub spans: Vec<Span>,
    /// Whether a stage may give other rows when it is run again. Later stages could then mix the two attempts.
    pub may_vary: bool,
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
        let workers = async || -> Result<Vec<String>> {
            let members = if self.may_vary { self.address.status().await?.workers } else { Vec::new() };
            Ok(members.into_iter().map(|worker| worker.id).collect())
        };
        let (before, (job_id, parts), after) = (workers().await?, self.complete(scheduler).await?, workers().await?);
        if !before.iter().all(|worker| after.contains(worker)) {
            return Ok(Err(Error::new(ErrorKind::Io, "the cluster lost a worker in each attempt")));
        }
        Ok(self.fetch(parts).await.map(|rows| (job_id, rows)))
    }

    /// Gives the job's id, and where its rows are.
    async fn complete(&self, scheduler: &mut SchedulerGrpcClient<Channel>) -> Result<(String, Vec<PartitionLocation>)> {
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
                Some(Status::Successful(ended)) => break Ok((job_id, ended.partition_location)),
                Some(Status::Failed(failed)) => break Err(report::error_in(&failed.error, &self.spans)),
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
        parts.sort_by_key(|part| part.partition_id.as_ref().map(|id| id.partition_id));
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
                let port = worker.port as u16;
                let mut client =
                    BallistaClient::try_new(&worker.host, port, MAX_MESSAGE_BYTES, false, None, 1, 0, 0, 0).await?;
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

async fn connect(address: &Address) -> Result<SchedulerGrpcClient<Channel>> {
    let connect = async {
        let endpoint = Endpoint::from_shared(address.http())?.connect_timeout(PATIENCE);
        endpoint.http2_keep_alive_interval(PATIENCE).keep_alive_timeout(PATIENCE).connect().await
    };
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
