//! Starts each transform once those that it reads are staged, so that it is built while they are committed.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::runtime::JoinSet;

use super::step::{Built, Run};
use crate::error::Result;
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
    followers: Vec<Vec<usize>>,
    /// For each step, how many it still waits for.
    awaited: Vec<usize>,
    ready: BTreeSet<usize>,
    running: JoinSet<Built>,
}

impl<'s> Schedule<'s> {
    fn of(job: &'s Job, run: &'s Arc<Run>, environment: &'s Arc<Environment>, progress: &'s Progress) -> Self {
        let mut followers = vec![Vec::new(); job.steps.len()];
        for (position, step) in job.steps.iter().enumerate() {
            step.after.iter().for_each(|&earlier| followers[earlier].push(position));
        }
        let reports = job.steps.iter().map(|step| StepReport::new(&step.name, Status::Pending, None)).collect();
        let awaited: Vec<usize> = job.steps.iter().map(|step| step.after.len()).collect();
        let ready = (0..awaited.len()).filter(|&position| awaited[position] == 0).collect();
        Self { job, run, environment, progress, reports, followers, awaited, ready, running: JoinSet::new() }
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
        for &follower in &self.followers[position] {
            self.awaited[follower] -= 1;
            self.ready.extend((self.awaited[follower] == 0).then_some(follower));
        }
    }

    fn blocked(&self, position: usize) -> Option<StepReport> {
        let step = &self.job.steps[position];
        let earlier = step.after.iter().map(|&earlier| &self.reports[earlier]);
        StepReport::blocked(&step.name, earlier.filter(|earlier| earlier.status != Status::Pending))
    }
}
