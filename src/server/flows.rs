//! Keeps the flows of a project running.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::engine::{Engine, FlowOptions};
use crate::exec::Progress;
use crate::project::flows::{Flow, Presets};

const POLL_TIME: Duration = Duration::from_secs(1);
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Until `stop`. Then waits for the flows to commit.
pub(super) async fn supervise(engine: Engine, options: FlowOptions, stop: CancellationToken) {
    let mut running: HashMap<PathBuf, (u64, CancellationToken, tokio::task::JoinHandle<()>)> = HashMap::new();
    while !stop.is_cancelled() {
        let defaults = options.defaults.clone();
        // A folder that cannot be listed just now changes nothing.
        if let Ok(mut found) = engine.aside(move |engine| definitions(engine, defaults.as_deref())).await {
            for (_, (_, own, task)) in
                running.extract_if(|path, own| found.get(path) != Some(&own.0)).collect::<Vec<_>>()
            {
                own.cancel();
                task.await.ok();
            }
            for (path, hash) in found.extract_if(|path, _| !running.contains_key(path)).collect::<Vec<_>>() {
                let own = stop.child_token();
                let task = tokio::spawn(keep_running(engine.clone(), path.clone(), options.clone(), own.clone()));
                running.insert(path, (hash, own, task));
            }
        }
        stop.run_until_cancelled(tokio::time::sleep(POLL_TIME)).await;
    }
    futures::future::join_all(running.into_values().map(|own| own.2)).await;
}

/// Each with a hash of all its files.
fn definitions(engine: &Engine, defaults: Option<&Path>) -> crate::Result<HashMap<PathBuf, u64>> {
    let project = &engine.0.project;
    let hashed = |path: PathBuf| {
        let (mut hasher, own_defaults) = (DefaultHasher::new(), project.flow_defaults());
        [&path, defaults.unwrap_or(&own_defaults)].map(|file| std::fs::read(file).ok()).hash(&mut hasher);
        let flow = Flow::read(&path, Presets::Required(defaults), project);
        flow.iter().flat_map(Flow::other_texts).for_each(|text| text.hash(&mut hasher));
        (path, hasher.finish())
    };
    Ok(project.flow_files()?.into_iter().map(hashed).collect())
}

/// Ends with its input, but not with a failure.
async fn keep_running(engine: Engine, path: PathBuf, options: FlowOptions, stop: CancellationToken) {
    let (name, notify, mut wait) = (engine.0.project.file_name(&path), options.notify.clone(), FIRST_WAIT);
    let warn = move |text: &str| notify.iter().for_each(|notify| notify(&format!("{name}: {text}")));
    let options = options.warnings(warn.clone());
    while !stop.is_cancelled() {
        let (progress, started) = (Progress::default(), Instant::now());
        let pass_on = async {
            stop.cancelled().await;
            progress.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = engine.run_flow(&path, &options, &progress) => outcome,
            never = pass_on => never,
        };
        let Some(error) = outcome.map_or_else(Some, |report| report.steps.into_iter().find_map(|step| step.error))
        else {
            return;
        };
        if started.elapsed() > LONGEST_WAIT {
            wait = FIRST_WAIT;
        }
        warn(&if stop.is_cancelled() {
            error.to_string()
        } else {
            format!("{error}; it starts again in {} s", wait.as_secs())
        });
        stop.run_until_cancelled(tokio::time::sleep(wait)).await;
        wait = (wait * 2).min(LONGEST_WAIT);
    }
}
