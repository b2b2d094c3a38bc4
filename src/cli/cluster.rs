//! `lineal cluster`.

use std::net::SocketAddr;

use clap::Subcommand;
use lineal::Engine;

use super::Outcome;

#[cfg(feature = "cluster")]
const DEFAULT_URL: &str = "grpc://127.0.0.1:50050";

#[derive(Subcommand)]
pub enum ClusterCommand {
    /// Hand the tasks of jobs to the workers
    Scheduler {
        #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50050")]
        listen: String,
        /// The name by which the workers reach it [default: the address on which it listens]
        #[arg(long, value_name = "HOST")]
        advertise: Option<String>,
    },
    /// Run tasks for the scheduler that --cluster names [default: grpc://127.0.0.1:50050]
    Worker {
        /// It listens on this port and the next; 0 stands for any two free ones
        #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:0")]
        listen: SocketAddr,
        /// The name by which the other machines reach it [default: the address on which it listens]
        #[arg(long, value_name = "HOST")]
        advertise: Option<String>,
    },
}

#[cfg(feature = "cluster")]
pub async fn run(
    command: &ClusterCommand,
    url: Option<&str>,
    open: impl Fn(Option<&str>) -> lineal::Result<Engine>,
) -> Outcome {
    use super::terminal::{self, Signals};

    let warn = |address: &SocketAddr| {
        if !address.ip().is_loopback() {
            terminal::warn("whoever reaches the cluster's ports can read and write all that its workers can");
        }
    };
    match command {
        ClusterCommand::Scheduler { listen, advertise } => {
            let (scheduler, mut signals) = (lineal::ClusterScheduler::bind(listen).await?, Signals::listen()?);
            let address = scheduler.address();
            let own = address.to_string().rsplit_once(':').map(|(host, _)| host.to_owned());
            let host = advertise.clone().or(own.filter(|_| !address.ip().is_unspecified())).ok_or_else(|| {
                std::io::Error::other(format!(
                    "workers cannot reach a scheduler at {}; add --advertise HOST",
                    address.ip()
                ))
            })?;
            warn(&address);
            terminal::say(format_args!("the scheduler listens on grpc://{host}:{}", address.port()));
            tokio::select! {
                served = scheduler.run(&host) => Ok(served?),
                () = signals.next() => Ok(()),
            }
        }
        ClusterCommand::Worker { listen, advertise } => {
            let url = url.unwrap_or(DEFAULT_URL);
            let worker = open(None)?.cluster_worker(url)?.listen(*listen);
            warn(listen);
            let worker = advertise.iter().fold(worker, lineal::ClusterWorker::advertise);
            Ok(worker.run(|| terminal::say(format_args!("the worker has joined {url}"))).await?)
        }
    }
}

#[cfg(not(feature = "cluster"))]
pub async fn run(_: &ClusterCommand, _: Option<&str>, _: impl Fn(Option<&str>) -> lineal::Result<Engine>) -> Outcome {
    Err(std::io::Error::other(
        "this Lineal was built without the feature `cluster`; install it with `--features cluster`",
    )
    .into())
}
