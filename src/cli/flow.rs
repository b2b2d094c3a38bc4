//! `lineal flow`.

use std::path::PathBuf;

use clap::Args;
use lineal::{Engine, FlowOptions, Progress};

use super::terminal::{self, Signals, Watch};
use super::{Failure, Outcome, jobs};

#[derive(Args)]
pub struct FlowArguments {
    /// The flow's YAML file
    #[arg(long, value_name = "FILE")]
    pub config: PathBuf,
    /// The presets [default: flows/defaults.yaml, if the project has it]
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// End once the input is drained
    #[arg(long)]
    until_idle: bool,
    /// Try the flow on the lines of this file, with no broker, and print what would be written
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from_start", "json"])]
    sample: Option<PathBuf>,
    /// With --sample, print each message with its step, topic, key and headers
    #[arg(long, requires = "sample")]
    envelope: bool,
    /// Forget the flow's stored positions and state first
    #[arg(long)]
    from_start: bool,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(engine: lineal::Result<Engine>, arguments: &FlowArguments) -> Outcome {
    let options = FlowOptions::default().until_idle(arguments.until_idle).from_start(arguments.from_start);
    let options = arguments.defaults.iter().fold(options.envelopes(arguments.envelope), FlowOptions::defaults);
    let options = arguments.sample.iter().fold(options, |options, file| options.sample(file, std::io::stdout()));
    let (options, progress, mut signals) = (options.warnings(terminal::warn), Progress::default(), Signals::listen()?);
    let watch = arguments.sample.is_none().then(|| Watch::start(&progress));
    let insisted = async {
        signals.next().await;
        progress.cancel();
        signals.next().await;
    };
    let result = tokio::select! {
        result = async { engine?.run_flow(&arguments.config, &options, &progress).await } => result,
        () = insisted => return Err(Failure::Reported),
    };
    drop(watch);
    if let Ok(report) = &result {
        report.steps.iter().flat_map(|step| &step.error).for_each(terminal::show_error);
        jobs::sum_up(report);
    }
    jobs::conclude(result, &arguments.config.to_string_lossy(), arguments.json)
}
