//! `lineal serve`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use lineal::{Engine, Server, ServerOptions};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::arguments::memory_size;
use super::{Outcome, terminal};

const LEAST_KEY_LENGTH: usize = 16;

#[derive(Args)]
pub struct ServeArguments {
    /// Where Flight SQL listens [default: 127.0.0.1:50051]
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
    /// The largest message that a client may send [default: 64MB]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    max_message_size: Option<usize>,
    /// How long running statements may go on after SIGTERM or Ctrl-C [default: 30]
    #[arg(long, value_name = "SECONDS")]
    drain_timeout: Option<u32>,
}

impl ServeArguments {
    fn options(&self) -> ServerOptions {
        let seconds = |count: u32| Duration::from_secs(count.into());
        let mut options = self.flight.iter().fold(ServerOptions::default(), ServerOptions::flight);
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

struct Signals([Signal; 2]);

impl Signals {
    fn listen() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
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
    let (address, has_tls) = (server.flight_address(), arguments.tls_cert.is_some());
    if admin_key.is_some_and(|key| key.len() < LEAST_KEY_LENGTH) {
        terminal::warn(&format!("LINEAL_ADMIN_KEY has fewer than {LEAST_KEY_LENGTH} characters, and may be guessed"));
    }
    if !has_tls && !address.ip().is_loopback() {
        terminal::warn("without --tls-cert, keys and rows cross the network unencrypted");
    }
    server.first_admin_key().iter().for_each(|key| terminal::say(format_args!("admin key (shown once): {key}")));
    terminal::say(format_args!("Flight SQL listens on grpc{}://{address}", if has_tls { "+tls" } else { "" }));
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
