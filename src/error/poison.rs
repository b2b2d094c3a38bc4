use std::sync::{Mutex, MutexGuard, PoisonError};

/// Also after a holder has panicked: that fails its own work, and must not fail everyone else's.
pub(crate) fn locked<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
