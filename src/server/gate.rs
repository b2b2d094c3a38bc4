//! From a credential to an engine that is held to its holder's rights.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use tokio::sync::Mutex;

use super::{Refusal, ServerOptions};
use crate::access::Caller;
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::key_hash;

const SESSION_TIME: Duration = Duration::from_secs(24 * 3600);
const WRONG: Refusal = Refusal::Unauthenticated("the name or the password is wrong");
const MAX_FAILURES: usize = 10;
const FAILURE_WINDOW: Duration = Duration::from_secs(60);

/// For an address and a name, when the first wrong password came, and how many.
type Failures = HashMap<(Option<IpAddr>, String), (Instant, usize)>;

pub(super) struct Gate {
    engine: Engine,
    admin_key_hash: Option<[u8; 32]>,
    pub secret_files: Vec<PathBuf>,
    /// Held while a password is hashed, so that logins take one processor and 19 MB, however many there are.
    failures: Arc<Mutex<Failures>>,
}

impl Gate {
    pub fn new(engine: &Engine, options: &ServerOptions) -> Result<Self> {
        if options
            .admin_key
            .as_ref()
            .is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(Error::invalid(
                "the admin key (LINEAL_ADMIN_KEY) must be ASCII text with no blanks, and not empty",
            ));
        }
        Ok(Self {
            engine: engine.clone(),
            admin_key_hash: options.admin_key.as_deref().map(key_hash),
            secret_files: options.tls.iter().flat_map(|(_, key)| std::path::absolute(key)).collect(),
            failures: Arc::default(),
        })
    }

    /// `authorization` is the header's value.
    pub fn enter(&self, authorization: Option<&str>) -> Result<Engine, Refusal> {
        let key = credential(authorization, "bearer")
            .ok_or(Refusal::Unauthenticated("send the header `authorization: Bearer KEY`"))?;
        self.enter_with(key, false)
    }

    pub fn enter_with(&self, key: &str, heeds_owners: bool) -> Result<Engine, Refusal> {
        let caller = self.holder_of(key)?.ok_or(Refusal::Unauthenticated("the key is wrong, revoked or expired"))?;
        Ok(self.engine.for_caller(Caller { secret_files: self.secret_files.clone(), heeds_owners, ..caller }))
    }

    /// Gives a bearer token for a name with its password. A key, which tools that know only passwords send, is its own.
    pub async fn log_in(&self, authorization: Option<&str>, peer: Option<IpAddr>) -> Result<String, Refusal> {
        let Some(encoded) = credential(authorization, "basic") else {
            return self
                .enter(authorization)
                .map(|_| credential(authorization, "bearer").unwrap_or_default().to_owned());
        };
        // Some clients pad, and some do not.
        let pair = BASE64_STANDARD_NO_PAD
            .decode(encoded.trim_end_matches('='))
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let (name, password) = pair.as_ref().and_then(|pair| pair.split_once(':')).ok_or(WRONG)?;
        self.log_in_as(name, password, peer).await
    }

    pub async fn log_in_as(&self, name: &str, password: &str, peer: Option<IpAddr>) -> Result<String, Refusal> {
        if self.holder_of(password)?.is_some_and(|holder| holder.name == name) {
            return Ok(password.to_owned());
        }
        let (mut failures, who) = (Arc::clone(&self.failures).lock_owned().await, (peer, name.to_owned()));
        failures.retain(|_, (first, _)| first.elapsed() < FAILURE_WINDOW);
        if failures.get(&who).is_some_and(|&(_, count)| count >= MAX_FAILURES) {
            let message = format!("{MAX_FAILURES} wrong passwords in a minute are the limit; wait, and try again");
            return Err(Error::new(ErrorKind::Resources, message).into());
        }
        // This goes on, with the lock, even if the client hangs up.
        let (users, password) = (self.engine.users(), password.to_owned());
        let attempt = move || -> Result<_> {
            let token = users.log_in(&who.1, &password, SESSION_TIME)?;
            match token {
                Some(_) => drop(failures.remove(&who)),
                None => failures.entry(who).or_insert((Instant::now(), 0)).1 += 1,
            }
            Ok(token)
        };
        tokio::task::spawn_blocking(attempt).await??.ok_or(WRONG)
    }

    fn holder_of(&self, key: &str) -> Result<Option<Caller>> {
        // Hashes are compared, so the time taken tells nothing of the key.
        if self.admin_key_hash == Some(key_hash(key)) {
            return Ok(Some(Caller::admin()));
        }
        self.engine.users().holder_of(key)
    }
}

pub(super) fn credential<'a>(authorization: Option<&'a str>, scheme: &str) -> Option<&'a str> {
    authorization?
        .split_once(' ')
        .filter(|(given, _)| given.eq_ignore_ascii_case(scheme))
        .map(|(_, value)| value.trim())
}
