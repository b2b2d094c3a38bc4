//! Guards against two faults in how Ballista recovers from the loss of a worker.
//!
//! It runs a stage again whole, but keeps what the stage's finished tasks gave, so their rows come twice. Such a job is
//! therefore given up, and its coordinator sends it again. And it never gets back the threads of the tasks that it has
//! cancelled, so a worker stays full for ever. Free threads are therefore counted afresh each time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::error::Result;
use ballista_core::serde::protobuf::ExecutorHeartbeat;
use ballista_core::serde::scheduler::{ExecutorData, ExecutorMetadata};
use ballista_scheduler::cluster::memory::InMemoryClusterState;
use ballista_scheduler::cluster::{BoundTask, ClusterState, ClusterStateEventStream, ExecutorSlot};
use ballista_scheduler::config::TaskDistributionPolicy;
use ballista_scheduler::state::execution_stage::ExecutionStage;
use ballista_scheduler::state::task_manager::JobInfoCache;
use tokio::sync::mpsc::UnboundedSender;

/// Ballista's own list of workers, but for how tasks are given to them.
pub(super) struct Workers {
    known: InMemoryClusterState,
    given_up: UnboundedSender<JobId>,
}

impl Workers {
    /// The jobs that it gives up get no more tasks, and are to be cancelled.
    pub fn new(given_up: UnboundedSender<JobId>) -> Self {
        Self { known: InMemoryClusterState::default(), given_up }
    }
}

fn is_repeated(stage: &ExecutionStage) -> bool {
    0 < match stage {
        ExecutionStage::UnResolved(stage) => stage.stage_attempt_num,
        ExecutionStage::Resolved(stage) => stage.stage_attempt_num,
        ExecutionStage::Running(stage) => stage.stage_attempt_num,
        ExecutionStage::Successful(stage) => stage.stage_attempt_num,
        ExecutionStage::Failed(stage) => stage.stage_attempt_num,
    }
}

#[async_trait]
impl ClusterState for Workers {
    async fn bind_schedulable_tasks(
        &self,
        policy: TaskDistributionPolicy,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
        alive: Option<HashSet<String>>,
    ) -> Result<Vec<BoundTask>> {
        let (mut sound, mut busy) = (HashMap::new(), HashMap::<String, u32>::new());
        for (id, job) in jobs.iter() {
            let graph = job.execution_graph.read().await;
            if graph.stages().values().any(is_repeated) {
                // Nobody listens once the scheduler has stopped.
                self.given_up.send(id.clone()).ok();
                continue;
            }
            for task in graph.running_tasks() {
                *busy.entry(task.executor_id).or_default() +=
                    graph.task_vcores(task.stage_id, task.task_id).unwrap_or(1);
            }
            sound.insert(id.clone(), job.clone());
        }
        let offers = InMemoryClusterState::default();
        for worker in self.known.registered_executor_metadata().await {
            let total_vcores = worker.specification.vcores;
            let available_vcores = total_vcores.saturating_sub(busy.get(&worker.id).copied().unwrap_or(0));
            let threads = ExecutorData { executor_id: worker.id.clone(), total_vcores, available_vcores };
            offers.register_executor(worker, threads).await?;
        }
        offers.bind_schedulable_tasks(policy, Arc::new(sound), alive).await
    }

    async fn unbind_tasks(&self, _: Vec<ExecutorSlot>) -> Result<()> {
        Ok(())
    }

    async fn register_executor(&self, worker: ExecutorMetadata, threads: ExecutorData) -> Result<()> {
        self.known.register_executor(worker, threads).await
    }

    async fn save_executor_metadata(&self, worker: ExecutorMetadata) -> Result<()> {
        self.known.save_executor_metadata(worker).await
    }

    async fn get_executor_metadata(&self, id: &str) -> Result<ExecutorMetadata> {
        self.known.get_executor_metadata(id).await
    }

    async fn registered_executor_metadata(&self) -> Vec<ExecutorMetadata> {
        self.known.registered_executor_metadata().await
    }

    async fn save_executor_heartbeat(&self, heartbeat: ExecutorHeartbeat) -> Result<()> {
        self.known.save_executor_heartbeat(heartbeat).await
    }

    async fn remove_executor(&self, id: &str) -> Result<()> {
        self.known.remove_executor(id).await
    }

    fn executor_heartbeats(&self) -> HashMap<String, ExecutorHeartbeat> {
        self.known.executor_heartbeats()
    }

    fn get_executor_heartbeat(&self, id: &str) -> Option<ExecutorHeartbeat> {
        self.known.get_executor_heartbeat(id)
    }

    async fn cluster_state_events(&self) -> Result<ClusterStateEventStream> {
        self.known.cluster_state_events().await
    }
}
