//! Tells a scheduler the time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio_util::sync::CancellationToken;

use super::options::Warn;
use crate::engine::Scheduler;

/// Until `stop`. Then waits for the scheduler's runs, and cancels them at `overdue`.
pub(super) async fn keep_time(
    mut scheduler: Scheduler,
    warn: Warn,
    stop: CancellationToken,
    overdue: CancellationToken,
) {
    while !stop.is_cancelled() {
        scheduler.advance(SystemTime::now()).await.warnings.iter().for_each(|warning| warn(warning));
        let into_second = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
        stop.run_until_cancelled(tokio::time::sleep(Duration::from_secs(1) - Duration::from_nanos(into_second.into())))
            .await;
    }
    if overdue.run_until_cancelled(scheduler.wait()).await.is_none() {
        scheduler.cancel();
        scheduler.wait().await;
    }
}
