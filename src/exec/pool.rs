//! The memory that sorts, joins and groups share.

use std::fmt;

use datafusion::error::Result;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};

/// DataFusion's fair pool lets the operators that can spill take all of it. One that cannot spill would then fail for
/// want of a few bytes, so here it gets a little even from a full pool.
#[derive(Debug)]
pub(super) struct Pool {
    fair: FairSpillPool,
    always_granted: usize,
}

impl Pool {
    pub fn new(memory_limit: usize) -> Self {
        // The last quarter is for what reserves nothing: batches in flight, and copies made along the way.
        Self { fair: FairSpillPool::new(memory_limit / 4 * 3), always_granted: memory_limit / 1024 }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fair.fmt(f)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.fair.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, more: usize) {
        self.fair.grow(reservation, more);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.fair.shrink(reservation, less);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        if reservation.consumer().can_spill() || reservation.size().saturating_add(more) > self.always_granted {
            return self.fair.try_grow(reservation, more);
        }
        self.fair.grow(reservation, more);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.fair.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.fair.memory_limit()
    }
}
