//! OpenLineage 2-0-2: events for the steps of a run, and a catalogue of all jobs.

mod events;
mod sender;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use uuid::Uuid;

use self::events::{Describer, facet, stamped};
use self::sender::Sender;
use super::work::{Kind, Work};
use crate::connect::connections::Connections;
use crate::error::{Result, locked};
use crate::project::Project;
use crate::storage::Vault;

/// A `JobEvent` on a line for each transform, model and step of a graph, dated by its file.
pub(super) fn catalogue<'w>(
    works: impl Iterator<Item = &'w Work>,
    project: &Project,
    connections: &Arc<Connections>,
) -> String {
    let describer = Describer::of(project, connections);
    let event = |work: &Work| {
        let changed = work.file.as_ref().and_then(|file| project.root.join(file).metadata().ok()?.modified().ok());
        format!("{}\n", stamped(describer.job(work).0, "JobEvent", changed.unwrap_or(std::time::UNIX_EPOCH)))
    };
    works.filter(|work| work.kind != Kind::View).map(event).collect()
}

/// Sends the events of one run. Nothing that goes wrong here changes the run's result.
pub(crate) struct Emitter {
    describer: Arc<Describer>,
    sender: Arc<Sender>,
    /// The steps that have started and not ended, by position.
    open: Mutex<BTreeMap<usize, (Value, Vec<usize>)>>,
}

impl Emitter {
    /// `None` unless `lineal.yaml` names a file or a URL.
    pub fn of(project: &Project, vault: &Vault, connections: &Arc<Connections>) -> Result<Option<Self>> {
        let sender = project
            .settings()?
            .openlineage
            .as_ref()
            .map(|settings| Sender::start(settings, &project.root, vault))
            .transpose()?
            .flatten();
        Ok(sender.map(|sender| Self {
            describer: Arc::new(Describer::of(project, connections)),
            sender: Arc::new(sender),
            open: Mutex::default(),
        }))
    }

    /// For a job within the run, whose steps have positions of their own.
    pub fn nested(&self) -> Self {
        Self { describer: Arc::clone(&self.describer), sender: Arc::clone(&self.sender), open: Mutex::default() }
    }

    pub fn start(&self, step: usize, work: &Work) {
        let (mut event, sinks) = self.describer.job(work);
        event["run"] = json!({"runId": Uuid::new_v4().to_string()});
        self.send("START", event.clone());
        locked(&self.open).insert(step, (event, sinks));
    }

    /// For the last event, where only the run could tell what a step reads and writes.
    pub fn amend(&self, step: usize, work: &Work) {
        if let Some(open) = locked(&self.open).get_mut(&step) {
            let run = open.0["run"].take();
            *open = self.describer.job(work);
            open.0["run"] = run;
        }
    }

    /// `outcome` has the rows that each sink wrote, or why the step failed. A step that never started has no event.
    pub fn end(&self, step: usize, outcome: Result<&[u64], String>) {
        let Some((mut event, sinks)) = locked(&self.open).remove(&step) else {
            return;
        };
        match outcome {
            Ok(rows) => {
                // A view has no rows to count.
                for (output, sink) in sinks.into_iter().enumerate() {
                    let statistics = facet("1-0-2/OutputStatisticsOutputDatasetFacet", json!({"rowCount": rows[sink]}));
                    event["outputs"][output]["outputFacets"] = json!({"outputStatistics": statistics});
                }
                self.send("COMPLETE", event);
            }
            Err(reason) => {
                // Further lines show rows.
                let message = json!({"message": reason.lines().next(), "programmingLanguage": "Rust"});
                event["run"]["facets"] = json!({"errorMessage": facet("1-0-1/ErrorMessageRunFacet", message)});
                self.send("FAIL", event);
            }
        }
    }

    fn send(&self, kind: &str, mut event: Value) {
        event["eventType"] = kind.into();

        self.sender.send(stamped(event, "RunEvent", std::time::SystemTime::now()).to_string());
    }

    /// Waits until all is sent, and gives a warning for what was not.
    pub async fn finish(&self) -> Vec<String> {
        self.sender.finish().await.iter().map(|warning| self.sender.secrets.mask(warning)).collect()
    }
}
