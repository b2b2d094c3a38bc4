//! From a file through one plan into a file, lines need not become messages, which would cost as much as the plan.

use super::sinks::{Load, Sink};
use super::steps::{Steps, Worker};
use crate::connect::stream::lines::{Block, Line};
use crate::error::Result;

/// So many batches go through the steps after one that had to, or a file with many bad lines would be worked on twice.
const PAUSE_BATCHES: usize = 8;

#[derive(Default)]
pub(super) struct Shortcut {
    pause: usize,
}

impl Shortcut {
    /// Gives the outcome of the delivery, or nothing if the lines must go through the steps.
    pub fn take(&mut self, steps: &mut Steps<'_>, source: usize, block: &Block, lines: &[Line]) -> Option<Result<()>> {
        if self.pause > 0 {
            self.pause -= 1;
            return None;
        }
        let &[middle] = &steps.flow.steps[source].next[..] else { return None };
        let &[last] = &steps.flow.steps[middle].next[..] else { return None };
        let (Worker::Rules(worker), Worker::Destination(Sink::File(_))) =
            (&steps.workers[middle], &steps.workers[last])
        else {
            return None;
        };
        let bodies = || lines.iter().map(|line| block.body(line)).collect();
        let Some(made) = worker.groups.is_none().then(|| worker.rules.apply_to_lines(bodies())).flatten() else {
            self.pause = PAUSE_BATCHES;
            return None;
        };
        steps.counts[source].read += lines.len() as u64;
        steps.counts[last].written += made.count as u64;
        steps.made_bytes = made.text.len();
        Some(steps.deliver(last, Load::Lines(made.text)))
    }
}
