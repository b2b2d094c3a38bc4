//! What every kind of connection has: a name, time limits, and secrets to keep out of its errors.

use std::fmt;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Error, ErrorKind, Result, Secrets};
use crate::project::Options;
use crate::text::interval::duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub(crate) struct Peer {
    pub name: String,
    pub secrets: Secrets,
    pub connect_timeout: Duration,
    pub timeout: Option<Duration>,
    /// For OpenLineage, if the user has chosen one.
    pub namespace: Option<String>,
}

/// A URL, less the user and the password that it held.
pub(super) struct Address {
    pub url: Url,
    pub user: Option<String>,
    pub password: Option<String>,
    pub parameters: Vec<(String, String)>,
}

impl Peer {
    pub(super) fn read(name: &str, secrets: Secrets, options: &mut Options) -> Result<Self> {
        let mut time = |setting| {
            options.take(&[setting], "a time such as `30 seconds`", |value| {
                duration(value.as_str()?).filter(|time| !time.is_zero())
            })
        };
        let (connect_timeout, timeout) = (time("connect_timeout")?.unwrap_or(CONNECT_TIMEOUT), time("timeout")?);
        Ok(Self { name: name.to_owned(), secrets, connect_timeout, timeout, namespace: options.text(&["namespace"])? })
    }

    pub(super) fn error(&self, kind: ErrorKind, cause: impl fmt::Display) -> Error {
        Error::new(kind, format!("the connection `{}`: {}", self.name, self.secrets.mask(&cause.to_string())))
    }

    pub(super) fn invalid(&self, cause: impl fmt::Display) -> Error {
        self.error(ErrorKind::Invalid, cause)
    }

    /// A library's error with its causes, which say what went wrong.
    pub(super) fn failure(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        let mut text = String::new();
        for cause in std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string) {
            if !text.contains(&cause) {
                text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
            }
        }
        self.error(ErrorKind::Io, text)
    }

    pub(super) async fn answer<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match self.timeout {
            Some(limit) => self.within(limit, "timeout", work).await,
            None => Ok(work.await),
        }
    }

    pub(super) async fn within<T>(&self, limit: Duration, setting: &str, work: impl Future<Output = T>) -> Result<T> {
        let late = |_| self.error(ErrorKind::Io, format!("timed out: no answer within {limit:?}, the `{setting}`"));
        tokio::time::timeout(limit, work).await.map_err(late)
    }

    pub(super) fn password(&mut self, options: &mut Options, names: &[&'static str]) -> Result<Option<String>> {
        Ok(options.text(names)?.inspect(|password| self.secrets.add(password)))
    }

    /// Reads `url`, `user` and `password`. No error quotes the URL.
    pub(super) fn address(&mut self, options: &mut Options) -> Result<Address> {
        let text = options.text(&["url"])?.ok_or_else(|| self.invalid("it needs a `url`"))?;
        let text = text.trim().trim_start_matches("jdbc:");
        let text = ["clickhouse:http", "ch:http"]
            .iter()
            .find_map(|start| text.strip_prefix(start))
            .map_or_else(|| text.to_owned(), |rest| format!("http{rest}"));
        let unfit = |cause: &dyn fmt::Display| {
            self.invalid(format!("the `url` cannot be read: {cause}"))
                .with_hint("write SCHEME://USER@HOST:PORT/DATABASE, and give the password as `password`")
        };
        let mut url = Url::parse(&text).map_err(|cause| unfit(&cause))?;
        let mut parameters: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        // A password with a `/`, `?` or `#` would be taken for a host or a parameter, and be shown as one.
        if url.path().contains('@') || url.fragment().is_some() || parameters.iter().any(|pair| pair.0.contains('@')) {
            return Err(unfit(&"a special character in it is not percent-encoded"));
        }
        let mut parameter = |name: &str| parameters.extract_if(.., |pair| pair.0 == name).last().map(|pair| pair.1);
        let user = parameter("user").or_else(|| Some(decoded(url.username())).filter(|user| !user.is_empty()));
        let password = parameter("password").or_else(|| url.password().map(decoded));
        password.iter().for_each(|password| self.secrets.add(password));
        url.set_query(None);
        // Both fail only for a URL without a host, which has neither.
        url.set_username("").and_then(|()| url.set_password(None)).ok();
        let (user, password) =
            (options.text(&["user", "username"])?.or(user), self.password(options, &["password"])?.or(password));
        Ok(Address { url, user, password, parameters })
    }
}

pub(super) fn decoded(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}
