//! What the scheduler and the workers are both set up with.

use std::sync::Arc;

use ballista_core::config::BallistaConfig;
use datafusion::error::Result;
use datafusion::execution::config::SessionConfig;
use datafusion::execution::object_store::{DefaultObjectStoreRegistry, ObjectStoreRegistry};
use object_store::ObjectStore;
use object_store::memory::InMemory;
use url::Url;

use super::MAX_MESSAGE_BYTES;
use crate::connect::connections::Connections;

/// Each job adds the coordinator's settings of DataFusion. None of Ballista's changes to those is wanted: the coordinator
/// plans, and Ballista's default join is the one that [`portable_rules`](crate::exec::operators::rules::portable_rules) guards.
pub(super) fn ballista_config() -> SessionConfig {
    SessionConfig::new()
        .with_option_extension(BallistaConfig::default())
        // So that Ballista changes no join.
        .set_usize("ballista.optimizer.broadcast_join_threshold_bytes", 0)
        .set_usize("ballista.client.grpc_max_message_size", MAX_MESSAGE_BYTES)
        .set_usize("ballista.client.io_retry_wait_time_ms", 500)
}

/// Finds a bucket through the worker's own project, so that no key is sent with a plan.
#[derive(Debug)]
pub(super) struct Stores {
    local: DefaultObjectStoreRegistry,
    /// The scheduler has none. It must decode a scan, but never runs one.
    connections: Option<Arc<Connections>>,
}

impl Stores {
    pub fn of(connections: Option<Arc<Connections>>) -> Arc<Self> {
        Arc::new(Self { local: DefaultObjectStoreRegistry::new(), connections })
    }
}

impl ObjectStoreRegistry for Stores {
    fn register_store(&self, url: &Url, store: Arc<dyn ObjectStore>) -> Option<Arc<dyn ObjectStore>> {
        self.local.register_store(url, store)
    }

    fn get_store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        match (url.host_str().filter(|_| url.scheme() == "s3"), &self.connections) {
            (Some(bucket), Some(connections)) => Ok(connections.bucket(bucket)?.store),
            (Some(_), None) => Ok(Arc::new(InMemory::new())),
            (None, _) => self.local.get_store(url),
        }
    }
}
