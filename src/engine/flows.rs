//! Runs, tries and checks flows.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Engine, Findings};
use crate::connect::stream::{Control, Notify};
use crate::error::Result;
use crate::exec::flows::{self, Display, FlowRun, Sample};
use crate::exec::{Progress, RunReport};
use crate::planner::flows::FlowPlan;
use crate::project::flows::{Action, Endpoint, Flow, Presets};

/// How [`Engine::run_flow`] runs a flow.
#[derive(Clone, Default)]
#[must_use]
pub struct FlowOptions {
    pub(crate) defaults: Option<PathBuf>,
    until_idle: bool,
    from_start: bool,
    sample: Option<(PathBuf, Arc<Mutex<dyn Write + Send>>)>,
    has_envelopes: bool,
    pub(crate) notify: Option<Notify>,
}

impl FlowOptions {
    /// The file of presets. The default is the project's `flows/defaults.yaml`, if there is one.
    pub fn defaults(self, file: impl Into<PathBuf>) -> Self {
        Self { defaults: Some(file.into()), ..self }
    }

    /// Ends once the input is drained.
    pub fn until_idle(self, until_idle: bool) -> Self {
        Self { until_idle, ..self }
    }

    /// Forgets the flow's stored positions and state first.
    pub fn from_start(self, from_start: bool) -> Self {
        Self { from_start, ..self }
    }

    /// Only tries the flow: reads the lines of `events`, and writes to `out` each body that reaches a destination.
    pub fn sample(self, events: impl Into<PathBuf>, out: impl Write + Send + 'static) -> Self {
        Self { sample: Some((events.into(), Arc::new(Mutex::new(out)))), ..self }
    }

    /// Writes each message of a trial as a JSON object, with its step, topic, key and headers.
    pub fn envelopes(self, has_envelopes: bool) -> Self {
        Self { has_envelopes, ..self }
    }

    /// Tells `warn` what does not stop the flow, such as a broker that is away.
    pub fn warnings(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { notify: Some(Arc::new(warn)), ..self }
    }
}

impl std::fmt::Debug for FlowOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FlowOptions").field("defaults", &self.defaults).finish_non_exhaustive()
    }
}

impl Engine {
    /// Runs the flow in a file until its input ends, or `progress` is cancelled: it then commits, and counts as a success.
    /// A step that fails is in the report, with the rows that were delivered until then. An error means that nothing started.
    pub async fn run_flow(
        &self,
        file: impl AsRef<Path>,
        options: &FlowOptions,
        progress: &Progress,
    ) -> Result<RunReport> {
        let (file, FlowOptions { defaults, until_idle, from_start, sample, has_envelopes, notify }) =
            (file.as_ref().to_owned(), options.clone());
        let needs_presets = sample.is_none() || defaults.is_some();
        let plan = move |engine: &Self| {
            engine.plan_flow(
                &file,
                if needs_presets { Presets::Required(defaults.as_deref()) } else { Presets::Optional },
            )
        };
        let plan = self.aside(plan).await?;
        let control = Arc::new(Control {
            until_idle,
            notify: notify.unwrap_or_else(|| Arc::new(|_| ())),
            stopped_at: OnceLock::new(),
        });
        let sample = sample.map(|(path, out)| Sample { path, display: Display { out, has_envelopes } });
        flows::run(FlowRun { plan, control, from_start, sample }, &self.0, progress).await
    }

    /// The steps and plans of a flow, given by its path or its name under `flows/`. `None` if `target` is no flow.
    pub fn explain_flow(&self, target: &str) -> Result<Option<String>> {
        let explain = |path: PathBuf| flows::explain(&self.plan_flow(&path, Presets::Optional)?, &self.0);
        super::on_deep_stack(|| self.flow_among(&[target]).map(explain).transpose())
    }

    fn plan_flow(&self, file: &Path, presets: Presets<'_>) -> Result<FlowPlan> {
        FlowPlan::of(Flow::read(file, presets, &self.0.project)?, &self.0.dialect)
    }

    /// By its path, or by a name that nothing else has.
    pub(super) fn flow_among(&self, targets: &[&str]) -> Option<PathBuf> {
        let (project, [target]) = (&self.0.project, targets) else { return None };
        let path = project.flow(target)?;
        let is_named = |path: &PathBuf| crate::project::transforms::name_of(path).eq_ignore_ascii_case(target);
        let others = [project.transform_files(), project.graph_files(), project.pipeline_files()]
            .into_iter()
            .flatten()
            .flatten();
        (!is_named(&path) || (!others.into_iter().any(|own| is_named(&own)) && self.model_file(target).is_none()))
            .then_some(path)
    }

    pub(super) fn check_flow_file(&self, path: &Path) -> Findings {
        self.check_flow(&self.plan_flow(path, Presets::Optional))
    }

    pub(super) fn check_flow(&self, plan: &Result<FlowPlan>) -> Findings {
        let errors = plan
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|plan| flows::explain(plan, &self.0))
            .err()
            .into_iter()
            .collect();
        let lacks_preset = |action: &Action| match action {
            Action::Source(endpoint) | Action::Destination { endpoint, .. } => {
                matches!(endpoint, Endpoint::Kafka { settings: None, .. })
            }
            Action::Rules(rules) => rules.database.as_ref().is_some_and(|database| database.settings.is_none()),
            Action::Sql { .. } => false,
        };
        let unchecked = plan.iter().filter(|plan| plan.flow.steps.iter().any(|step| lacks_preset(&step.action)));
        let warn = |plan: &FlowPlan| {
            format!("the presets of the flow `{}` were not checked: there is no flows/defaults.yaml", plan.flow.name)
        };
        Findings { definitions: 1, errors, warnings: unchecked.map(warn).collect() }
    }
}
