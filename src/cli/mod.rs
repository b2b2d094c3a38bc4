//! The command line. Results go to stdout; progress and messages go to stderr.

mod arguments;
mod cluster;
mod examples;
mod flow;
mod jobs;
mod lineage;
mod serve;
mod session;
mod shell;
mod sql;
mod storage;
mod table;
mod terminal;
mod users;
mod vault;

use std::io::{IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use lineal::{Engine, Options, find_project};

use arguments::{Arguments, Command};
use session::Session;

/// Why a command ends early. The exit status is 1, unless only stdout was closed.
enum Failure {
    Engine(lineal::Error),
    Output(std::io::Error),
    /// The messages are already out.
    Reported,
}

type Outcome = Result<(), Failure>;

impl From<lineal::Error> for Failure {
    fn from(error: lineal::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn main() -> ExitCode {
    let matches = examples::added_to(Arguments::command()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Some(conflict) = arguments.conflict() {
        Arguments::command().error(clap::error::ErrorKind::ArgumentConflict, conflict).exit();
    }
    if matches!(arguments.command, Some(Command::Lineage(_) | Command::Impact { .. } | Command::Check { .. })) {
        use_small_pages();
    }
    let threads = arguments.threads.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    // One statement can hold `threads` workers without a pause, and a server's other clients must go on.
    let is_server = matches!(arguments.command, Some(Command::Serve(_)));
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let outcome = runtime
        .worker_threads(threads.get() * if is_server { 3 } else { 1 })
        .thread_stack_size(Options::STACK_BYTES)
        .enable_all()
        .build()
        .map_err(Failure::from)
        .and_then(|runtime| {
            let outcome = if is_server {
                runtime.block_on(dispatch(arguments, threads))
            } else {
                // On a worker, so that `--threads` counts the thread that drives the plan too.
                runtime.block_on(runtime.spawn(dispatch(arguments, threads))).unwrap_or(Err(Failure::Reported))
            };
            runtime.shutdown_background();
            outcome
        });
    match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Output(cause)) if cause.kind() == std::io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
        Err(Failure::Output(cause)) => terminal::say(format_args!("error: {cause}")),
        Err(Failure::Engine(error)) => terminal::show_error(&error),
        Err(Failure::Reported) => {}
    }
    ExitCode::FAILURE
}

/// A command that only plans ends before huge pages repay what it costs to clear them.
fn use_small_pages() {
    // SAFETY: the call takes no memory. It is only advice, so its result does not matter.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1_usize, 0_usize, 0_usize, 0_usize);
    }
}

async fn dispatch(arguments: Arguments, threads: NonZeroUsize) -> Outcome {
    let options = arguments.memory_limit.into_iter().fold(Options::default().threads(threads), Options::memory_limit);
    let options = arguments.cluster.iter().fold(options, Options::cluster);
    let open = |target: Option<&str>| {
        Engine::open(arguments.project.clone().unwrap_or_else(|| default_project(target)), &options)
    };
    let session = async {
        match &arguments.connection.connect {
            Some(url) => Session::connect(url, &arguments.connection).await,
            None => Ok(Session::Local(open(None)?)),
        }
    };
    let Some(command) = &arguments.command else {
        let session = session.await?;
        return if std::io::stdin().is_terminal() {
            shell::run(&session).await
        } else {
            sql::run_file(&session, None, sql::Format::Table).await
        };
    };
    match command {
        Command::Sql { script: Some(script), format, .. } => {
            sql::run_script(&session.await?, "sql", script, *format).await
        }
        Command::Sql { file, format, .. } => sql::run_file(&session.await?, file.as_deref(), *format).await,
        Command::Runs { format } => {
            sql::run_script(&session.await?, "sql", "SELECT * FROM lineal.runs ORDER BY run_id DESC", *format).await
        }
        Command::Run { job, manner } => jobs::run(open(job.targets().first().copied()), job, manner).await,
        Command::Flow(arguments) => flow::run(open(arguments.config.to_str()), arguments).await,
        Command::Retry { run, resume, parameters, json } => {
            let job = |engine: &Engine| {
                Ok(engine.compile_retry(*run, &parameters.iter().cloned().collect())?.resume(*resume))
            };
            jobs::run_job(open(None), job, &format!("run {run}"), *json).await
        }
        Command::Cancel { run } if arguments.connection.connect.is_none() => Ok(open(None)?.cancel_run(*run)?),
        Command::Cancel { run } => {
            sql::run_script(&session.await?, "sql", &format!("CANCEL RUN {run}"), sql::Format::Table).await
        }
        Command::Schedules { format } => {
            sql::run_script(&session.await?, "sql", "FROM lineal.schedules", *format).await
        }
        Command::Check { connections: true, .. } => jobs::check_connections(&open(None)?).await,
        Command::Check { job, .. } => jobs::check(&open(job.targets().first().copied())?, job),
        Command::Explain { job } => jobs::explain(&open(job.targets().first().copied())?, job),
        Command::Verify { transform, format } => jobs::verify(&open(Some(transform))?, transform, *format).await,
        Command::Lineage(arguments) => lineage::show(&open(None)?, arguments),
        Command::Impact { since: Some(revision), format, .. } => {
            lineage::changes(&open(None)?, revision, *format).await
        }
        Command::Impact { root, format, .. } => {
            lineage::impact(&open(None)?, root.as_deref().unwrap_or_default(), *format).await
        }
        Command::Diagnostics { format } => {
            sql::run_script(&session.await?, "sql", "FROM lineal.diagnostics", *format).await
        }
        Command::Replace(arguments) => lineage::replace(&open(None)?, arguments).await,
        Command::Serve(arguments) => serve::run(&open(None)?, arguments).await,
        Command::Cluster(command) => cluster::run(command, arguments.cluster.as_deref(), open).await,
        Command::Storage(command) => storage::run(&open(None)?, command).await,
        Command::Vault(arguments) => vault::run(&open(None)?, arguments),
        Command::User(command) => users::run(&open(None)?.users(), command).await,
        Command::Demo { folder } => {
            let folder = folder.as_deref().or(arguments.project.as_deref()).unwrap_or(Path::new("lineal-demo"));
            jobs::demo(folder, &options).await
        }
        Command::Init { folder } => {
            let folder = folder.as_deref().or(arguments.project.as_deref()).unwrap_or(Path::new(""));
            Engine::init(folder)?.iter().for_each(|file| terminal::say(format_args!("wrote {}", file.display())));
            terminal::say("next, in that folder: lineal run");
            Ok(())
        }
        Command::Completions { shell } => {
            // Through a buffer, since `generate` panics on a closed stdout.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "lineal", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Vacuum { keep, format } => {
            let keep = keep.as_ref().map_or_else(String::new, |time| format!(" KEEP '{}'", time.replace('\'', "''")));
            sql::run_script(&session.await?, "sql", &format!("VACUUM{keep}"), *format).await
        }
    }
}

/// The search starts at the file or the model that the command names, if it names one.
fn default_project(target: Option<&str>) -> PathBuf {
    let here = Path::new(".");
    find_project(
        target.map(Path::new).filter(|file| file.is_file() || file.join("model.yaml").is_file()).unwrap_or(here),
    )
    .unwrap_or_else(|| here.to_owned())
}
