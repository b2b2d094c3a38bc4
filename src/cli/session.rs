//! Where the shell's statements run.

use std::io;

use lineal::{Answer, Client, Engine, Progress, Statement};

use super::arguments::Connection;
use super::{Failure, terminal};

#[derive(Clone)]
pub enum Session {
    Local(Engine),
    Remote(Client),
}

impl Session {
    /// Secrets come from the environment, since others can see a process's arguments.
    pub async fn connect(url: &str, Connection { user, tls_ca, .. }: &Connection) -> Result<Self, Failure> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let secret = match user {
            Some(_) => {
                variable("LINEAL_PASSWORD").map_or_else(|| terminal::ask_secret("password", "LINEAL_PASSWORD"), Ok)
            }
            None => variable("LINEAL_KEY")
                .or_else(|| variable("LINEAL_ADMIN_KEY"))
                .map_or_else(|| terminal::ask_secret("key", "LINEAL_KEY"), Ok),
        }?;
        let read = |path: &std::path::PathBuf| {
            std::fs::read(path).map_err(|cause| io::Error::other(format!("cannot read {}: {cause}", path.display())))
        };
        let authority = tls_ca.as_ref().map(read).transpose()?;
        Ok(Self::Remote(Client::connect(url, user.as_deref(), &secret, authority.as_deref()).await?))
    }

    pub async fn execute(&self, statement: &Statement, progress: &Progress) -> lineal::Result<Answer> {
        match self {
            Self::Local(engine) => engine.execute(statement, progress).await,
            Self::Remote(client) => client.execute(statement, progress).await,
        }
    }

    /// For completion, which has nowhere to show an error.
    pub async fn names(&self) -> Vec<String> {
        match self {
            Self::Local(engine) => engine.names(),
            Self::Remote(client) => client.names().await.unwrap_or_default(),
        }
    }
}
