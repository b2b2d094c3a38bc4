use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::lineage;
use super::serve::ServeArguments;
use super::sql::Format;
use super::users::UserCommand;

const MAX_THREADS: usize = 1024;
const LEAST_MEMORY: usize = 1 << 20;

/// A columnar analytics and ETL engine. With no command, it opens the SQL shell.
#[derive(Parser)]
#[command(version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// The project's folder [default: the nearest one with lineal.yaml or workspace.prm, else the working directory]
    #[arg(long, global = true, env = "LINEAL_PROJECT", value_name = "DIR")]
    pub project: Option<PathBuf>,

    /// What sorts, joins and groups may hold before they spill, such as 512MB [default: 80% of the memory]
    #[arg(long, global = true, value_name = "SIZE", value_parser = memory_size)]
    pub memory_limit: Option<usize>,

    /// How many threads do the work [default: one for each processor]
    #[arg(long, global = true, value_name = "N", value_parser = thread_count)]
    pub threads: Option<NonZeroUsize>,

    /// Send plans to the cluster whose scheduler is at grpc://HOST:PORT
    #[arg(long, global = true, env = "LINEAL_CLUSTER", value_name = "URL")]
    pub cluster: Option<String>,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Args)]
pub struct Connection {
    /// Run SQL on a server, at grpc://HOST:PORT or grpc+tls://HOST:PORT, with the key in LINEAL_KEY
    #[arg(long, global = true, value_name = "URL")]
    pub connect: Option<String>,

    /// With --connect, log in with a password, from LINEAL_PASSWORD or a prompt
    #[arg(long, global = true, value_name = "NAME")]
    pub user: Option<String>,

    /// With --connect, trust this certificate in PEM [default: those of the system]
    #[arg(long, global = true, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
}

impl Arguments {
    /// What clap cannot see, since a global option may stand on either side of the command.
    pub fn conflict(&self) -> Option<&'static str> {
        let is_sql = matches!(
            self.command,
            None | Some(
                Command::Sql { .. }
                    | Command::Runs { .. }
                    | Command::Diagnostics { .. }
                    | Command::Vacuum { .. }
                    | Command::Schedules { .. }
                    | Command::Cancel { .. }
            )
        );
        match &self.connection {
            Connection { connect: Some(_), .. } if self.cluster.is_some() => {
                Some("with --connect the server runs the plans, so give --cluster to `lineal serve`")
            }
            Connection { connect: Some(_), .. } => (!is_sql)
                .then_some("--connect goes with the shell, sql, runs, schedules, cancel, diagnostics and vacuum"),
            Connection { user: None, tls_ca: None, .. } => None,
            _ => Some("--user and --tls-ca go with --connect"),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run SQL from an argument, a file or stdin
    Sql {
        /// Statements, parted by semicolons
        script: Option<String>,
        /// Read the statements from a file
        #[arg(short, long, conflicts_with = "script")]
        file: Option<PathBuf>,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// List the project's runs, the latest first
    Runs {
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Run transforms, a pipeline, a graph or a model
    Run {
        #[command(flatten)]
        job: JobArguments,
        #[command(flatten)]
        manner: RunArguments,
    },
    /// Run a flow of events from Kafka or a file
    Flow(super::flow::FlowArguments),
    /// Run the pipeline of an earlier run again, with its parameters
    Retry {
        run: i64,
        /// Leave out the steps that had succeeded
        #[arg(long)]
        resume: bool,
        /// Another value for a parameter
        #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parameter, conflicts_with = "resume")]
        parameters: Vec<(String, String)>,
        /// Print the outcome as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a run, whichever process has it
    Cancel { run: i64 },
    /// List the schedules, with their next ticks
    Schedules {
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Type-check transforms, a pipeline, a graph, a model, a flow or the whole project, without running anything
    ///
    /// Given a folder, it reports which of the graphs in it will run, and what is in the way of the others.
    Check {
        #[command(flatten)]
        job: JobArguments,
        /// Try each connection of lineal.yaml instead
        #[arg(long)]
        connections: bool,
    },
    /// Show the plans of transforms, a graph, a model or a flow, or the edges of a pipeline
    Explain {
        #[command(flatten)]
        job: JobArguments,
    },
    /// Compare a transform's table with a rebuild, and show the rows that differ
    Verify {
        transform: String,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Show where the data of a table or a column comes from, and where it goes
    Lineage(LineageArguments),
    /// List what a change would affect
    Impact {
        /// A table, a file or TABLE.COLUMN
        #[arg(required_unless_present = "since", conflicts_with = "since")]
        root: Option<String>,
        /// Sort the changes since a git revision into breaking and harmless; a breaking one gives the exit status 1
        #[arg(long, value_name = "GIT_REF")]
        since: Option<String>,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// List what is broken, failing or unused, and what each affects
    Diagnostics {
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Make the transforms that read one table, source or file read another
    Replace(ReplaceArguments),
    /// List, read, save and delete a model's stored objects
    #[command(subcommand)]
    Storage(super::storage::StorageCommand),
    /// Set, list and delete secrets
    Vault(super::vault::VaultArguments),
    /// Serve the project over HTTP and Arrow Flight SQL, and run its schedules
    Serve(ServeArguments),
    /// Start a part of a cluster. Its ports need a trusted network
    #[command(subcommand)]
    Cluster(super::cluster::ClusterCommand),
    /// Manage who may use the project over the network
    #[command(subcommand)]
    User(UserCommand),
    /// Make a sample shop, run it, and tell how to open its page
    Demo {
        /// A new or empty folder [default: the project's folder if one is given, else lineal-demo]
        folder: Option<PathBuf>,
    },
    /// Start a project with a small example
    Init {
        /// [default: the project's folder if one is given, else the working directory]
        folder: Option<PathBuf>,
    },
    /// Forget earlier versions of tables, and reclaim their space
    Vacuum {
        /// Spare the versions that were current within this time, such as "7 days"
        #[arg(long, value_name = "TIME")]
        keep: Option<String>,
        #[arg(long, value_enum, default_value = "table")]
        format: Format,
    },
    /// Print a script with which a shell completes commands and options
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct LineageArguments {
    /// A table, a file or TABLE.COLUMN [default: the whole project]
    pub root: Option<String>,
    /// Only where its data comes from
    #[arg(long, requires = "root")]
    pub upstream: bool,
    /// Only where its data goes
    #[arg(long, requires = "root")]
    pub downstream: bool,
    /// How many steps to follow; 0 is the root alone
    #[arg(long, requires = "root", value_name = "N")]
    pub depth: Option<usize>,
    #[arg(long, value_enum, default_value = "tree")]
    pub format: lineage::Format,
    /// Write to a file, and not to stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReplaceArguments {
    pub old: String,
    pub new: String,
    /// Give a column that has another name in the new table; may be repeated
    #[arg(long = "map", value_name = "OLD=NEW", value_parser = parameter)]
    pub columns: Vec<(String, String)>,
    /// Apply the edits without asking
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct RunArguments {
    /// Build incremental tables anew, from all of their input
    #[arg(long)]
    pub full_refresh: bool,
    /// Publish all the tables in one commit, or none
    #[arg(long)]
    pub atomic: bool,
    /// How a model runs: full, or the trials preview and etl_dev_run, which print a sample and leave its table alone
    #[arg(long, default_value = "full")]
    pub mode: lineal::RunMode,
    /// Print the result as one JSON object, also on failure
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct JobArguments {
    /// A graph or a model by its path or its name, or transforms by name, +name, name+ or tag:x [default: all transforms]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// Give a parameter a value; may be repeated
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parameter)]
    parameters: Vec<(String, String)>,
}

impl JobArguments {
    pub fn targets(&self) -> Vec<&str> {
        self.targets.iter().map(String::as_str).collect()
    }

    pub fn parameters(&self) -> BTreeMap<String, String> {
        self.parameters.iter().cloned().collect()
    }
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

fn thread_count(text: &str) -> Result<NonZeroUsize, String> {
    text.parse()
        .ok()
        .filter(|count: &NonZeroUsize| count.get() <= MAX_THREADS)
        .ok_or(format!("expected a number from 1 to {MAX_THREADS}"))
}

/// A megabyte is 1024 kilobytes, however it is spelled.
pub fn memory_size(text: &str) -> Result<usize, &'static str> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| *known == unit.to_lowercase().trim_end_matches('b').trim_end_matches('i'));
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| (number * 1024_f64.powi(power as i32)) as usize);
    bytes.filter(|&bytes| bytes >= LEAST_MEMORY).ok_or("expected a size of at least 1MB, such as 512MB or 2GB")
}
