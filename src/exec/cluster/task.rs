//! Gives each task on a worker a monitor, and puts its counts and its error into the forms that reach the coordinator.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::ShuffleWritePartition;
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor};
use datafusion::arrow::error::ArrowError;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::TaskContext;
use datafusion::execution::config::SessionConfig;
use datafusion::physical_plan::metrics::{Count, Metric, MetricValue, MetricsSet};
use datafusion::physical_plan::replace_children_if_necessary;
use tokio_util::sync::CancellationToken;

use super::edge::{self, Edge};
use super::report;
use crate::error::{Error, ErrorKind};
use crate::exec::sink::rows_from_parquet;
use crate::operator::{Monitor, Plan};

#[derive(Default)]
pub(super) struct Tasks(DefaultExecutionEngine);

impl ExecutionEngine for Tasks {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        task: usize,
        partitions: Vec<usize>,
        plan: Plan,
        folder: &str,
        config: &SessionConfig,
    ) -> Result<Arc<dyn QueryStageExecutor>> {
        let cancel = CancellationToken::new();
        let watched =
            plan.children().into_iter().map(|rows| Edge::over(Arc::clone(rows), edge::Task::Until(cancel.clone())));
        let plan = replace_children_if_necessary(Arc::clone(&plan), watched.collect())?;
        let inner = self.0.create_query_stage_exec(job, stage, task, partitions, Arc::clone(&plan), folder, config)?;
        Ok(Arc::new(Task { inner, plan, monitor: Arc::default(), cancel }))
    }
}

#[derive(Debug)]
struct Task {
    inner: Arc<dyn QueryStageExecutor>,
    plan: Plan,
    monitor: Arc<Monitor>,
    cancel: CancellationToken,
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.inner, f)
    }
}

#[async_trait]
impl QueryStageExecutor for Task {
    async fn execute_query_stage(&self, task: usize, context: Arc<TaskContext>) -> Result<Vec<ShuffleWritePartition>> {
        let _until_dropped = self.cancel.clone().drop_guard();
        let context = TaskContext::new(
            context.task_id(),
            context.session_id(),
            context.session_config().clone().with_extension(Arc::clone(&self.monitor)),
            context.scalar_functions().clone(),
            context.higher_order_functions().clone(),
            context.aggregate_functions().clone(),
            context.window_functions().clone(),
            context.runtime_env(),
        );
        self.inner.execute_query_stage(task, Arc::new(context)).await.map_err(|error| match own_fault(&error) {
            Some(fault) => DataFusionError::Execution(report::text_of(&fault)),
            None => error,
        })
    }

    fn collect_plan_metrics(&self) -> Vec<MetricsSet> {
        let mut metrics = self.inner.collect_plan_metrics();
        if let (Some(first), Ok(name)) =
            (metrics.first_mut(), report::counter_of(&self.monitor, rows_from_parquet(&self.plan)))
        {
            // Under a partition, so that the scheduler replaces it when the task is run again.
            first.push(Arc::new(Metric::new(MetricValue::Count { name: name.into(), count: Count::new() }, Some(0))));
        }
        metrics
    }
}

/// `None` for what another attempt may not meet, as when the worker of an earlier stage is gone.
fn own_fault(error: &DataFusionError) -> Option<Error> {
    match error.find_root() {
        DataFusionError::External(cause) if let Some(ballista) = cause.downcast_ref::<BallistaError>() => {
            match ballista {
                BallistaError::DataFusionError(inner) => own_fault(inner),
                BallistaError::ArrowError(cause)
                    if !matches!(
                        **cause,
                        ArrowError::IoError(..) | ArrowError::IpcError(_) | ArrowError::ExternalError(_)
                    ) =>
                {
                    Some(Error::data(cause.to_string()))
                }
                _ => None,
            }
        }
        // Ballista's shuffle tells of its files in this form.
        DataFusionError::Execution(text) if text.starts_with("IoError(") => {
            Some(Error::new(ErrorKind::Io, format!("cannot use its temporary folder: {text}")))
        }
        // The reader of Parquet keeps only the text of its store's error.
        DataFusionError::ParquetError(cause) if cause.to_string().contains("not found") => {
            Some(Error::new(ErrorKind::Io, cause.to_string()))
        }
        // A fetch that breaks off.
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::IpcError(_)) => None,
        _ => Some(Error::of_datafusion(error)),
    }
}
