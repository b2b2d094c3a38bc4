//! The `connections:` of `lineal.yaml`. Nothing is opened before it is used.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value};

use super::bucket::{Bucket, Endpoint};
use super::database::{self, Database};
use super::peer::Peer;
use crate::error::{Error, Result, Secrets, locked};
use crate::project::{OWN_CATALOG, Options, Project, STORAGE_CATALOG, with_variables};

type Secret = dyn Fn(&str) -> Result<String> + Send + Sync;
type Settings = Map<String, Value>;

pub(crate) struct Connections {
    project: Arc<Project>,
    secret: Box<Secret>,
    /// With the settings that each was made from, so that an edit counts at once.
    open: Mutex<HashMap<String, (Settings, Connection)>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Connection {
    Database(Arc<dyn Database>),
    S3(Arc<Endpoint>),
}

impl std::fmt::Debug for Connections {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Connections")
    }
}

impl Connections {
    /// `secret` gives the value for a `${vault:NAME}`.
    pub fn new(project: Arc<Project>, secret: impl Fn(&str) -> Result<String> + Send + Sync + 'static) -> Self {
        Self { project, secret: Box::new(secret), open: Mutex::default() }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        Ok(self.project.settings()?.connections.keys().cloned().collect())
    }

    /// In any letter case. Its own name is in lower case, as SQL reads a name without quotes.
    pub fn get(&self, name: &str) -> Result<Connection> {
        let (settings, name) = (self.project.settings()?, name.to_lowercase());
        let unknown = || {
            Error::invalid(format!("unknown connection `{name}`"))
                .with_hint("declare it under `connections:` in lineal.yaml")
                .suggesting(&name, settings.connections.keys())
        };
        let (_, given) =
            settings.connections.iter().find(|(known, _)| known.to_lowercase() == name).ok_or_else(unknown)?;
        let fail = |cause: &str| Error::invalid(format!("the connection `{name}`: {cause}"));
        if [OWN_CATALOG, STORAGE_CATALOG].contains(&name.as_str()) {
            return Err(fail("that name is Lineal's own"));
        }
        let (mut filled, mut secrets) = (Map::new(), Secrets::default());
        for (setting, value) in given.as_object().ok_or_else(|| fail("expected settings, such as `type` and `url`"))? {
            let mut secret = |name: &str| (self.secret)(name).inspect(|value| secrets.add(value));
            let text = match value {
                Value::Null => continue,
                Value::String(text) => with_variables(text, &mut secret)
                    .map_err(|error| error.map_message(|cause| fail(cause).message().to_owned()))?,
                Value::Number(_) | Value::Bool(_) => value.to_string(),
                _ => return Err(fail(&format!("`{setting}` must be text"))),
            };
            filled.insert(setting.clone(), text.into());
        }
        let mut open = locked(&self.open);
        if let Some((_, connection)) = open.get(&name).filter(|(known, _)| *known == filled) {
            return Ok(connection.clone());
        }
        let connection = self.configure(&name, filled.clone(), secrets)?;
        open.insert(name, (filled, connection.clone()));
        Ok(connection)
    }

    /// Also for a connection that a graph declares.
    pub fn configure(&self, name: &str, settings: Settings, secrets: Secrets) -> Result<Connection> {
        let mut options = Options::new(&format!("the connection `{name}`"));
        settings.into_iter().try_for_each(|(setting, value)| options.insert(&setting, value))?;
        let (peer, root) = (Peer::read(name, secrets, &mut options)?, &self.project.root);
        let connection = match options.text(&["type"])?.unwrap_or_default().to_lowercase().as_str() {
            "postgres" | "postgresql" => Connection::Database(database::postgres(peer, &mut options, root)?),
            "clickhouse" => Connection::Database(database::clickhouse(peer, &mut options, root)?),
            "odbc" => Connection::Database(database::odbc(peer, &mut options)?),
            "s3" => Connection::S3(Arc::new(Endpoint::read(peer, &mut options)?)),
            other => {
                return Err(peer.invalid(format!("`type` must be postgres, clickhouse, odbc or s3, not `{other}`")));
            }
        };
        options.finish().map(|()| connection)
    }

    pub fn database(&self, name: &str) -> Result<Arc<dyn Database>> {
        match self.get(name)? {
            Connection::Database(database) => Ok(database),
            Connection::S3(_) => Err(Error::invalid(format!("the connection `{name}` holds files, not tables"))
                .with_hint("name a file as 's3://BUCKET/KEY'")),
        }
    }

    /// Through the connection that names this bucket, or else the one that names none.
    pub fn bucket(&self, bucket: &str) -> Result<Bucket> {
        let (mut named, mut general) = (Vec::new(), Vec::new());
        let settings = self.project.settings()?;
        let is_s3 = |given: &Value| given["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("s3"));
        for (name, given) in settings.connections.iter().filter(|(_, given)| is_s3(given)) {
            match given["bucket"]
                .as_str()
                .map(|own| with_variables(own, &mut |name| (self.secret)(name)))
                .transpose()?
            {
                Some(own) if own == bucket => named.push(name),
                Some(_) => {}
                None => general.push(name),
            }
        }
        match &if named.is_empty() { general } else { named }[..] {
            [name] if let Connection::S3(endpoint) = self.get(name)? => endpoint.bucket(bucket),
            [one, other, ..] => {
                Err(Error::invalid(format!("both `{one}` and `{other}` could serve the bucket `{bucket}`"))
                    .with_hint("give each its own `bucket`"))
            }
            _ => Err(Error::invalid(format!("no connection serves the bucket `{bucket}`"))
                .with_hint("declare one with `type: s3` under `connections:` in lineal.yaml")),
        }
    }
}

impl Connection {
    /// Signs in, and says what answered.
    pub async fn probe(&self) -> Result<String> {
        match self {
            Self::Database(database) => Arc::clone(database).probe().await,
            Self::S3(endpoint) => endpoint.probe().await,
        }
    }
}
