use std::num::NonZeroUsize;

/// How much of the machine an [`Engine`](super::Engine) may use.
#[derive(Debug, Clone, Default)]
pub struct Options {
    threads: Option<NonZeroUsize>,
    memory_limit: Option<usize>,
    pub(super) cluster: Option<String>,
}

impl Options {
    /// The stack for the deepest plan that Lineal accepts. Only the part in use takes memory. On a runtime whose threads
    /// have less, Lineal maps such a stack whenever it is polled, which is a little slower.
    pub const STACK_BYTES: usize = crate::planner::STACK_BYTES;

    /// How many threads one step keeps busy. The default is one for each processor.
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The bytes that sorts, joins and groups may hold before they spill. The default is 80% of the memory.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Sends plans to the cluster whose scheduler is at `grpc://HOST:PORT`. It needs the feature `cluster`.
    pub fn cluster(self, url: impl Into<String>) -> Self {
        Self { cluster: Some(url.into()), ..self }
    }

    pub(super) fn thread_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.memory_limit.unwrap_or_else(|| {
            // SAFETY: `sysconf` only reads a setting.
            let (pages, page_size) =
                unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
            let machine = usize::try_from(pages).unwrap_or(usize::MAX).saturating_mul(page_size as usize);
            let container =
                std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|limit| limit.trim().parse().ok());
            machine.min(container.unwrap_or(usize::MAX)) / 5 * 4
        })
    }
}
