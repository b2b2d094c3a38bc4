//! `lineal serve`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use lineal::{Engine, FlowOptions, Server, ServerOptions};

use super::arguments::memory_size;
use super::terminal::Signals;
use super::{Outcome, terminal};

const DEFAULT_HTTP: &str = "127.0.0.1:8470";
const LEAST_KEY_LENGTH: usize = 16;

#[derive(Args)]
pub struct ServeArguments {
    /// Where the HTTP API listens [default: 127.0.0.1:8470, unless only --flight is given]
    #[arg(long, value_name = "HOST:PORT")]
    http: Option<String>,
    /// Do not run the project's schedules
    #[arg(long)]
    no_scheduler: bool,
    /// Keep the flows of flows/ running
    #[arg(long)]
    flows: bool,
    /// The same, with the presets in this file
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// Where Flight SQL listens [default: 127.0.0.1:50051, unless only --http is given]
    #[arg(long, value_name = "HOST:PORT")]
    flight: Option<String>,
    /// Take only TLS connections, with this certificate chain in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How many statements may run at once [default: 128]
    #[arg(long, value_name = "N")]
    max_queries: Option<NonZeroUsize>,
    /// How long a statement may take, with the sending of its rows [default: 3600]
    #[arg(long, value_name = "SECONDS")]
    query_timeout: Option<NonZeroU32>,
    /// The largest message or body that a client may send [default: 64MB]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    max_message_size: Option<usize>,
    /// How long running statements may go on after SIGTERM or Ctrl-C [default: 30]
    #[arg(long, value_name = "SECONDS")]
    drain_timeout: Option<u32>,
}

impl ServeArguments {
    fn options(&self) -> ServerOptions {
        let seconds = |count: u32| Duration::from_secs(count.into());
        let mut options = match (&self.http, &self.flight) {
            (None, None) => ServerOptions::default().http(DEFAULT_HTTP),
            (None, Some(flight)) => ServerOptions::default().flight(flight),
            (Some(http), None) => ServerOptions::default().http(http).without_flight(),
            (Some(http), Some(flight)) => ServerOptions::default().http(http).flight(flight),
        };
        if !self.no_scheduler {
            options = options.scheduler(terminal::warn);
        }
        if self.flows || self.defaults.is_some() {
            options = options.flows(
                self.defaults.iter().fold(FlowOptions::default().warnings(terminal::warn), FlowOptions::defaults),
            );
        }
        options = self
            .tls_cert
            .iter()
            .zip(&self.tls_key)
            .fold(options, |options, (certificate, key)| options.tls(certificate, key));
        options = self.max_queries.into_iter().fold(options, ServerOptions::max_queries);
        options = self
            .query_timeout
            .map(|count| seconds(count.get()))
            .into_iter()
            .fold(options, ServerOptions::query_timeout);
        options = self.max_message_size.into_iter().fold(options, ServerOptions::max_message_size);
        self.drain_timeout.map(seconds).into_iter().fold(options, ServerOptions::drain_timeout)
    }
}

pub async fn run(engine: &Engine, arguments: &ServeArguments) -> Outcome {
    let admin_key = std::env::var_os("LINEAL_ADMIN_KEY").map(|key| key.to_string_lossy().into_owned());
    // So that refusals, cancellations and signals get through when all the workers are busy.
    let threads = std::thread::available_parallelism().map_or(1, |count| count.get().div_ceil(4));
    let network = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    // Dropping a runtime would block, and the process ends with the server anyway.
    let network = Box::leak(Box::new(network));
    let signals = network.spawn(async { Signals::listen().and_then(|first| Ok((first, Signals::listen()?))) });
    let (mut first, mut second) = signals.await.map_err(lineal::Error::from)??;
    let server = Server::bind(engine, &admin_key.iter().fold(arguments.options(), ServerOptions::admin_key)).await?;
    let (flight, http) = (server.flight_address(), server.http_address());
    let has_tls = arguments.tls_cert.is_some();
    if admin_key.is_some_and(|key| key.len() < LEAST_KEY_LENGTH) {
        terminal::warn(&format!("LINEAL_ADMIN_KEY has fewer than {LEAST_KEY_LENGTH} characters, and may be guessed"));
    }
    if !has_tls && flight.iter().chain(&http).any(|address| !address.ip().is_loopback()) {
        terminal::warn("without --tls-cert, keys and rows cross the network unencrypted");
    }
    server.first_admin_key().iter().for_each(|key| terminal::say(format_args!("admin key (shown once): {key}")));
    let [web, grpc] = if has_tls { ["https", "grpc+tls"] } else { ["http", "grpc"] };
    http.iter().for_each(|address| terminal::say(format_args!("the web page is at {web}://{address}/data-architect/")));
    http.iter().for_each(|address| terminal::say(format_args!("HTTP listens on {web}://{address}")));
    flight.iter().for_each(|address| terminal::say(format_args!("Flight SQL listens on {grpc}://{address}")));
    let stop = async move {
        first.next().await;
        terminal::say("stopping once the running statements have ended; a second signal stops at once");
    };
    let insisted = async move {
        second.next().await;
        second.next().await;
    };
    let serving = async {
        tokio::select! {
            served = server.run(stop) => served,
            () = insisted => Ok(()),
        }
    };
    Ok(network.spawn(serving).await.map_err(lineal::Error::from)??)
}
