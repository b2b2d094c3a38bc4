//! Runs the named statements of rules, on one connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join3, try_join, try_join_all};
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::types::ToSql;

use super::Postgres;
use super::client::{Client, failure};
use super::prepared::{Argument, Prepared, calls_volatile, prepare};
use crate::connect::network;
use crate::connect::stream::Control;
use crate::error::{At, Error, ErrorKind, Result};
use crate::project::flows::Policy;

/// For the network, beyond the time that the server allows the statements.
const SLACK: Duration = Duration::from_secs(30);

/// The rows as a JSON array, or the number of rows touched. An error here is the call's own.
pub(crate) type Answer = Result<String>;
pub(crate) type Call<'c> = (&'c Prepared, &'c [Argument]);

/// With whether it writes.
type Ready = (tokio_postgres::Statement, bool);

/// One connection, and its open transaction. An error of the kind `Io` means that both are lost.
pub(crate) struct Statements {
    server: Arc<Postgres>,
    connection: Option<(Arc<Client>, HashMap<String, Ready>)>,
    is_in_transaction: bool,
    /// Whether the current event has written.
    has_savepoint: bool,
    /// Whether the database has a constraint that waits for the commit, once that has been asked.
    defers_checks: Option<bool>,
    /// Commands that travel with the next request.
    deferred: String,
}

impl Statements {
    pub(super) fn new(server: Arc<Postgres>) -> Self {
        Self {
            server,
            connection: None,
            is_in_transaction: false,
            has_savepoint: false,
            defers_checks: None,
            deferred: String::new(),
        }
    }

    /// Has the server read it, so that a fault shows before the first event.
    /// Tells whether it writes, or calls a function that may.
    pub fn check(&mut self, statement: &Prepared) -> Result<bool> {
        self.prepare(statement).map(|(_, (_, writes))| writes)
    }

    fn prepare(&mut self, statement: &Prepared) -> Result<(Arc<Client>, Ready)> {
        let server = Arc::clone(&self.server);
        let (client, known) = match &mut self.connection {
            Some(open) => open,
            closed => {
                closed.insert((Arc::new(network::wait(async move { Client::connect(&server).await })?), HashMap::new()))
            }
        };
        if !known.contains_key(&statement.sql) {
            let (shared, sql, writes) = (Arc::clone(client), statement.sql.clone(), statement.writes);
            let prepared = network::wait(async move {
                let work =
                    async { Ok((prepare(&shared, &sql).await?, writes || calls_volatile(&shared, &sql).await?)) };
                shared.peer.within(SLACK, "timeout", work).await?
            });
            let named =
                |error: Error| error.map_message(|cause| format!("the statement `{}`: {cause}", statement.name));
            known.insert(statement.sql.clone(), prepared.map_err(named).at(&statement.span)?);
        }
        Ok((Arc::clone(client), known[&statement.sql].clone()))
    }

    /// Sends all the calls before it waits for the first. One that writes must come alone.
    pub fn run(&mut self, calls: &[Call<'_>], policy: Policy, control: &Arc<Control>) -> Result<Vec<Answer>> {
        let (mut answers, mut waits) = (self.attempt(calls, policy, control)?, policy.waits());
        let unlucky = |answers: &[(Answer, bool)]| Vec::from_iter((0..calls.len()).filter(|&call| answers[call].1));
        while let again @ [_, ..] = &unlucky(&answers)[..]
            && let Some(wait) = waits.next()
        {
            control.pause(wait)?;
            let retried = self.attempt(&Vec::from_iter(again.iter().map(|&call| calls[call])), policy, control)?;
            again.iter().zip(retried).for_each(|(&call, answer)| answers[call] = answer);
        }
        let named = |((answer, _), (statement, _)): ((Answer, bool), &Call<'_>)| {
            answer.map_err(|error| Error::data(format!("the statement `{}`: {}", statement.name, error.message())))
        };
        Ok(answers.into_iter().zip(calls).map(named).collect())
    }

    /// Each answer comes with whether another try may succeed.
    fn attempt(&mut self, calls: &[Call<'_>], policy: Policy, flow: &Arc<Control>) -> Result<Vec<(Answer, bool)>> {
        let request = |(statement, values): &Call<'_>| Ok((self.prepare(statement)?, values.to_vec()));
        let requests = calls.iter().map(request).collect::<Result<Vec<_>>>()?;
        let Some(((client, (_, writes)), _)) = requests.first().cloned() else { return Ok(Vec::new()) };
        if !std::mem::replace(&mut self.is_in_transaction, true) {
            self.deferred += "BEGIN;";
        }
        if writes && !std::mem::replace(&mut self.has_savepoint, true) {
            self.deferred += "SAVEPOINT event;";
        }
        let deferred = std::mem::take(&mut self.deferred);
        let limit = if policy.timeout.is_zero() {
            Duration::from_secs(86_400)
        } else {
            policy.timeout * calls.len() as u32 + SLACK
        };
        let flow = Arc::clone(flow);
        network::wait(async move {
            let answers = requests
                .iter()
                .map(|((_, (statement, writes)), values)| call(&client, statement, *writes, values, policy));
            let both = try_join(control(&client, &deferred), try_join_all(answers));
            tokio::select! {
                outcome = client.peer.within(limit, "timeout", both) => Ok(outcome??.1),
                cancelled = impatience(&flow) => Err(cancelled),
            }
        })
    }

    /// Checks deferred constraints now, since at the commit they would fail the whole batch. The inner error is the event's.
    pub fn check_event(&mut self) -> Result<Result<()>> {
        let (Some((client, _)), true) = (&self.connection, self.has_savepoint && self.defers_checks != Some(false))
        else {
            return Ok(Ok(()));
        };
        let (client, known) = (Arc::clone(client), self.defers_checks);
        let (defers_checks, outcome) = network::wait(async move {
            let work = async {
                const ANY: &str = "SELECT EXISTS (SELECT FROM pg_trigger WHERE tginitdeferred)";
                if known.is_none() && client.value::<bool>(ANY, &[]).await? == Some(false) {
                    return Ok((false, Ok(())));
                }
                match client.inner.batch_execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED").await {
                    Err(cause) if cause.as_db_error().is_none_or(|own| is_general(own, true)) => {
                        Err(Error::new(ErrorKind::Io, failure(&client.peer, &cause).message()))
                    }
                    Err(cause) => {
                        control(&client, "ROLLBACK TO event").await?;
                        Ok((true, Err(Error::data(failure(&client.peer, &cause).message()))))
                    }
                    Ok(()) => Ok((true, Ok(()))),
                }
            };
            client.peer.within(SLACK, "timeout", work).await?
        })?;
        self.defers_checks = Some(defers_checks);
        Ok(outcome)
    }

    pub fn end_event(&mut self, keeps_writes: bool) {
        if std::mem::take(&mut self.has_savepoint) {
            self.deferred += if keeps_writes { "RELEASE event;" } else { "ROLLBACK TO event; RELEASE event;" };
        }
    }

    pub fn commit(&mut self) -> Result<()> {
        let (Some((client, _)), true) = (&self.connection, std::mem::take(&mut self.is_in_transaction)) else {
            return Ok(());
        };
        let (client, commands) = (Arc::clone(client), std::mem::take(&mut self.deferred) + "COMMIT");
        network::wait(async move {
            client.peer.within(SLACK, "timeout", client.answer(client.inner.batch_execute(&commands))).await?
        })
    }

    /// By closing the connection, which works whatever state it is in.
    pub fn roll_back(&mut self) {
        *self = Self::new(Arc::clone(&self.server));
    }
}

async fn impatience(flow: &Control) -> Error {
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if let Err(cancelled) = flow.check_patience() {
            return cancelled;
        }
    }
}

/// A full disk, a standby, a missing right or a changed table is no fault of one event. Nor is a lock, which may wait for
/// one that this batch holds. But a value can cause an error of class 42 too, as a text search query or a row that a policy forbids does. Those have no place in the statement.
fn is_general(error: &DbError, writes: bool) -> bool {
    let is_from = |routine: &str| error.routine() == Some(routine);
    match error.code().code().split_at(2) {
        ("08" | "40" | "53" | "58", _) | ("55", "P03") | ("57", "P01" | "P02" | "P03") => true,
        ("42", _) => error.position().is_some() || is_from("aclcheck_error"),
        ("0A", _) => is_from("RevalidateCachedQuery"),
        ("25", "006") => writes,
        _ => false,
    }
}

/// A command of Lineal's own. If it fails, the state of the transaction is not known.
async fn control(client: &Client, commands: &str) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    let outcome = client.inner.batch_execute(commands).await;
    outcome.map_err(|cause| Error::new(ErrorKind::Io, failure(&client.peer, &cause).message()))
}

/// Within a savepoint, so that its failure spoils no other call.
async fn call(
    client: &Client,
    statement: &tokio_postgres::Statement,
    writes: bool,
    values: &[Argument],
    policy: Policy,
) -> Result<(Answer, bool)> {
    if let Some(position) =
        values.iter().zip(statement.params()).position(|(value, wanted)| !policy.casts && !value.fits(wanted))
    {
        let wanted = statement.params()[position].name();
        let message =
            format!("value {} is not of the type {wanted}; `typeCasting: true` would convert it", position + 1);
        return Ok((Err(Error::data(message)), false));
    }
    let values: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| value as _).collect();
    let work = async {
        if statement.columns().is_empty() {
            return client.inner.execute(statement, &values).await.map(|count| count.to_string());
        }
        let rows = client.inner.query(statement, &values).await?;
        Ok(format!("[{}]", rows.iter().map(|row| row.try_get(0)).collect::<Result<Vec<&str>, _>>()?.join(",")))
    };
    const UNDO: &str = "ROLLBACK TO call; RELEASE call";
    // A wait for a lock ends a little sooner, and so is told apart.
    let (time, wait) = (policy.timeout.as_millis(), (policy.timeout.as_millis() * 4).div_ceil(5));
    let open = format!("SAVEPOINT call; SET LOCAL statement_timeout = {time}; SET LOCAL lock_timeout = {wait}");
    let (open, close) = if writes {
        (open, "SET LOCAL statement_timeout = 0; RELEASE call")
    } else {
        (open + "; SET LOCAL transaction_read_only = on", UNDO)
    };
    let (opened, outcome, closed) = join3(control(client, &open), work, control(client, close)).await;
    opened?;
    if writes && outcome.is_err() {
        control(client, UNDO).await?
    } else {
        closed?
    }
    match outcome {
        Ok(answer) => Ok((Ok(answer), false)),
        Err(cause) if cause.as_db_error().is_some_and(|own| is_general(own, writes)) => {
            Err(Error::new(ErrorKind::Io, failure(&client.peer, &cause).message()))
        }
        Err(cause) => Ok((Err(failure(&client.peer, &cause)), cause.code() == Some(&SqlState::QUERY_CANCELED))),
    }
}
