//! The one question that Lineal adds to Ballista's scheduler: which release is it, and which workers are there?

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result, root_cause};

pub(super) const PATH: &str = "/lineal";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
pub(super) const DEFAULT_PORT: u16 = 50050;
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Serialize, Deserialize)]
pub(super) struct Status {
    pub version: String,
    pub workers: Vec<Member>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Member {
    pub id: String,
    pub threads: usize,
}

impl Status {
    pub fn cores(&self, address: &Address) -> Result<usize> {
        match self.workers.iter().map(|worker| worker.threads).sum() {
            0 => Err(Error::new(ErrorKind::Io, format!("the cluster at {address} has no workers"))
                .with_hint(format!("start one with `lineal cluster worker --cluster {address}`"))),
            cores => Ok(cores),
        }
    }
}

/// A scheduler's.
#[derive(Debug, Clone)]
pub(super) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// `grpc://HOST:PORT`. The scheme and the port may be left out.
    pub fn parse(text: &str) -> Result<Self> {
        let bare = ["grpc://", "http://", "df://"].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
        let url = url::Url::parse(&format!("grpc://{bare}")).ok();
        let url = url.filter(|url| !bare.contains(['@', '?', '#']) && ["", "/"].contains(&url.path()));
        let address =
            |url: url::Url| Some(Self { host: url.host_str()?.to_owned(), port: url.port().unwrap_or(DEFAULT_PORT) });
        url.and_then(address)
            .ok_or_else(|| Error::invalid("a cluster's URL must be grpc://HOST:PORT, that of its scheduler"))
    }

    pub fn http(&self) -> String {
        format!("http://{}:{}", self.host, self.port)
    }

    pub fn unreachable(&self, cause: &(dyn std::error::Error + 'static)) -> Error {
        Error::new(ErrorKind::Io, format!("cannot reach the cluster at {self}: {}", root_cause(cause)))
    }

    /// Another release might compute other values, and is refused.
    pub async fn status(&self) -> Result<Status> {
        let ask = async {
            let client =
                reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).timeout(TIMEOUT).build()?;
            client.get(self.http() + PATH).send().await?.bytes().await
        };
        let answer = ask.await.map_err(|cause| self.unreachable(&cause))?;
        match serde_json::from_slice::<Status>(&answer) {
            Ok(status) if status.version == VERSION => Ok(status),
            Ok(other) => Err(Error::invalid(format!(
                "the cluster at {self} runs Lineal {}, and this is {VERSION}",
                other.version
            ))),
            Err(_) => Err(Error::invalid(format!("{self} is not a scheduler of Lineal"))
                .with_hint("start one with `lineal cluster scheduler`")),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "grpc://{}:{}", self.host, self.port)
    }
}
