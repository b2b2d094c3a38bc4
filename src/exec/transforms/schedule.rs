//! Starts each transform once those that it reads are staged, so that it is built while they are committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::runtime::JoinSet;

use super::step::{Built, Run};
use crate::error::Result;
use crate::exec::readiness::Readiness;
use crate::exec::{Environment, Progress, Status, StepReport};
use crate::job::Job;
use crate::lineage::openlineage::Emitter;

pub(crate) async fn run(
    job: &Job,
    id: i64,
    environment: &Arc<Environment>,
    progress: &Progress,
    emitter: Option<Arc<Emitter>>,
) -> Result<Vec<StepReport>> {
    let run = Arc::new(Run::start(job, id, environment, progress, emitter).await?);
    let (mut schedule, threads) = (Schedule::of(job, &run, environment, progress), environment.sessions.threads);
    schedule.start_ready(threads);
    while let Some(built) = schedule.running.join_next().await {
        let built = built?;
        let (position, is_staged) = (built.position, built.is_staged());
        if is_staged {
            schedule.release_followers(position);
            schedule.start_ready(threads - 1);
        }
        // Steps end one at a time, so all that this one read has by now been committed, or has failed to be.
        let blocked = schedule.blocked(position);
        schedule.reports[position] = run.end(built, blocked).await;
        if !is_staged {
            schedule.release_followers(position);
        }
        schedule.start_ready(threads);
    }
    run.finish(&mut schedule.reports);
    Ok(schedule.reports)
}

struct Schedule<'s> {
    job: &'s Job,
    run: &'s Arc<Run>,
    environment: &'s Arc<Environment>,
    progress: &'s Progress,
    reports: Vec<StepReport>,
    readiness: Readiness,
    ready: BTreeSet<usize>,
    running: JoinSet<Built>,
}

impl<'s> Schedule<'s> {
    fn of(job: &'s Job, run: &'s Arc<Run>, environment: &'s Arc<Environment>, progress: &'s Progress) -> Self {
        let readiness = Readiness::new(job.steps.iter().map(|step| step.after.iter().copied()));
        let reports = job.steps.iter().map(|step| StepReport::new(&step.name, Status::Pending, None)).collect();
        Self {
            job,
            run,
            environment,
            progress,
            reports,
            ready: readiness.first_steps(),
            readiness,
            running: JoinSet::new(),
        }
    }

    fn start_ready(&mut self, most_running: usize) {
        while self.running.len() < most_running
            && let Some(position) = self.ready.pop_first()
        {
            let step = &self.job.steps[position];
            if let Some(skipped) = self.blocked(position) {
                self.reports[position] = skipped;
                self.release_followers(position);
            } else if let Some(transform) = step.transform.clone() {
                self.running.spawn(Arc::clone(self.run).build(
                    position,
                    step.name.clone(),
                    transform,
                    Arc::clone(self.environment),
                    self.progress.clone(),
                ));
            }
        }
    }

    fn release_followers(&mut self, position: usize) {
        self.readiness.release(position, &mut self.ready);
    }

    fn blocked(&self, position: usize) -> Option<StepReport> {
        let step = &self.job.steps[position];
        let earlier = step.after.iter().map(|&earlier| &self.reports[earlier]);
        StepReport::blocked(&step.name, earlier.filter(|earlier| earlier.status != Status::Pending))
    }
}
