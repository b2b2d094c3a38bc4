//! The named statements that rules call.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::BytesMut;
use futures::future::{join3, try_join, try_join_all};
use regex::Regex;
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use super::Postgres;
use super::client::{Client, failure};
use crate::connect::database::statements::{Template, code_of, split_statements};
use crate::connect::network;
use crate::connect::stream::Control;
use crate::error::{At, Error, ErrorKind, Excerpt, Result, Span};
use crate::project::flows::Policy;

/// For the network, beyond the time that the server allows the statements.
const SLACK: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) struct Prepared {
    pub name: String,
    /// With `$1` and so on.
    pub sql: String,
    pub parameters: usize,
    /// Or gives another answer each time, so that it must run once for each call, in order.
    pub writes: bool,
    span: Span,
}

impl Prepared {
    pub fn parse(name: &str, text: &Excerpt) -> Result<Self> {
        static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
            let words = r"\b(?:insert|update|delete|merge|into|share)\b|\w*(?:random|uuid|nextval|setval|notify|advisory|clock_)\w*\s*\(";
            Regex::new(&format!("(?i){words}")).expect("the pattern is fixed")
        });
        let template = Template::parse(text);
        if split_statements(text, ";").len() != 1 || template.names.iter().any(Option::is_some) {
            return Err(text.error(format!("`{name}` must be one statement, with `?` for its values")));
        }
        let (sql, span) = (template.numbered(), text.span());
        let code = code_of(&sql).to_lowercase();
        let first_word = code.trim_start().split(|own: char| !own.is_alphabetic()).next().unwrap_or_default();
        if ["begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release", "prepare"]
            .contains(&first_word)
        {
            return Err(
                text.error(format!("`{name}` cannot control the transaction, since the flow makes one of each batch"))
            );
        }
        let is_query =
            ["select", "with", "values", "table", "("].iter().any(|word| code.trim_start().starts_with(word));
        Ok(Self {
            name: name.to_owned(),
            sql,
            parameters: template.names.len(),
            writes: !is_query || EFFECT.is_match(&code),
            span,
        })
    }
}

/// A value, which the server reads from its text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    Json(String),
    /// As JSON, and as PostgreSQL spells an array.
    Array(String, String),
}

impl Argument {
    /// As JDBC would have it.
    fn fits(&self, wanted: &Type) -> bool {
        match (self, wanted.kind()) {
            (_, Kind::Domain(base)) => self.fits(base),
            (Self::Null, _) => true,
            (Self::Boolean(_), _) => *wanted == Type::BOOL,
            (Self::Number(_), _) => {
                [Type::INT2, Type::INT4, Type::INT8, Type::FLOAT4, Type::FLOAT8, Type::NUMERIC].contains(wanted)
            }
            (Self::Text(_), _) => <&str as ToSql>::accepts(wanted),
            (Self::Array(..), Kind::Array(_)) => true,
            (Self::Json(_) | Self::Array(..), _) => [Type::JSON, Type::JSONB].contains(wanted),
        }
    }
}

impl ToSql for Argument {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let is_whole = |wanted: &Type| [Type::INT2, Type::INT4, Type::INT8].contains(wanted);
        let text = match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Boolean(value) => ["false", "true"][usize::from(*value)],
            Self::Number(text) if is_whole(wanted) || matches!(wanted.kind(), Kind::Domain(base) if is_whole(base)) => {
                crate::text::decimal::without_zero_fraction(text)
            }
            Self::Array(_, literal) if matches!(wanted.kind(), Kind::Array(_)) => literal,
            Self::Number(text) | Self::Text(text) | Self::Json(text) | Self::Array(text, _) => text,
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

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

/// A statement that gives rows gives each as JSON, in which the server spells every type without loss.
async fn prepare(client: &Client, sql: &str) -> Result<tokio_postgres::Statement> {
    let sql = as_upsert(client, sql).await?;
    let plain = client.answer(client.inner.prepare(&sql)).await?;
    if plain.columns().is_empty() {
        return Ok(plain);
    }
    let mut names = HashSet::new();
    if let Some(again) = plain.columns().iter().find(|column| !names.insert(column.name())) {
        return Err(Error::invalid(format!("two columns are named `{}`", again.name())).with_hint("rename one with AS"));
    }
    // A part of `WITH` that writes must stay at the top.
    let (parts, main) = sql.split_at(main_start(&sql).unwrap_or(0));
    let parts = if code_of(parts).trim().is_empty() { "WITH".to_owned() } else { format!("{parts},") };
    let wrapped = format!("{parts} \"#row\" AS ({main}\n) SELECT to_json(\"#row\".*)::text FROM \"#row\"");
    client.answer(client.inner.prepare(&wrapped)).await
}

/// Only a volatile function can write. Those of the server itself are known by their names.
async fn calls_volatile(client: &Client, sql: &str) -> Result<bool> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"([\w$]+)"?\s*\("#).expect("the pattern is fixed"));
    const ANY: &str = "SELECT EXISTS (SELECT FROM pg_proc WHERE lower(proname) = ANY ($1) AND provolatile = 'v' \
                       AND pronamespace <> 'pg_catalog'::regnamespace)";
    let names: Vec<String> = CALL.captures_iter(sql).map(|found| found[1].to_lowercase()).collect();
    Ok(!names.is_empty() && client.value::<bool>(ANY, &[&names]).await? == Some(true))
}

/// Where the statement after `WITH …` starts.
fn main_start(sql: &str) -> Option<usize> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)[()]|\b(?:select|insert|update|delete|merge|values|table)\b").expect("the pattern is fixed")
    });
    let (code, mut depth) = (code_of(sql), 0);
    code.trim_start().get(..4).filter(|word| word.eq_ignore_ascii_case("with"))?;
    let main = TOKEN.find_iter(&code).find(|token| {
        depth += i32::from(token.as_str() == "(") - i32::from(token.as_str() == ")");
        depth == 0 && token.len() > 1
    });
    main.map(|token| token.start())
}

/// H2's `MERGE INTO t [(columns)] [KEY (columns)] VALUES …`. Any other statement stays as it is.
async fn as_upsert(client: &Client, sql: &str) -> Result<String> {
    static MERGE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?is)^\s*MERGE\s+INTO\s+((?:"[^"]*"|[\w.$])+)\s*(?:\(([^)]*)\))?\s*(?:\bKEY\s*\(([^)]*)\))?\s*\b(VALUES\b.*)$"#;
        Regex::new(pattern).expect("the pattern is fixed")
    });
    let comments = code_of(sql).find(|own: char| !own.is_whitespace()).unwrap_or(0);
    let Some(found) = MERGE.captures(&sql[comments..]) else { return Ok(sql.to_owned()) };
    let (table, values) = (&found[1], &found[4]);
    let list = async |part: usize, condition: &str| match found.get(part) {
        Some(given) => Ok(Some(given.as_str().to_owned())),
        None => {
            let all = "SELECT string_agg(quote_ident(attname), ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::text::regclass";
            client
                .value::<String>(&format!("{all} AND attnum > 0 AND NOT attisdropped AND {condition}"), &[&table])
                .await
        }
    };
    let columns = list(2, "attgenerated = ''").await?.unwrap_or_default();
    let key =
        list(3, "attnum IN (SELECT unnest(conkey) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p')")
            .await?;
    let key = key.ok_or_else(|| {
        Error::invalid(format!("`{table}` has no primary key to merge on")).with_hint("name one with KEY (…)")
    })?;
    let updates: Vec<String> =
        split_statements(&columns, ",").iter().map(|name| format!("{name} = EXCLUDED.{name}")).collect();
    Ok(format!("INSERT INTO {table} ({columns}) {values}\nON CONFLICT ({key}) DO UPDATE SET {}", updates.join(", ")))
}
