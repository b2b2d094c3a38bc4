//! The named statements that rules call.

use std::collections::HashSet;
use std::sync::LazyLock;

use bytes::BytesMut;
use regex::Regex;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use super::client::Client;
use crate::connect::database::statements::{Template, code_of, split_statements};
use crate::error::{Error, Excerpt, Result, Span};

#[derive(Debug, Clone)]
pub(crate) struct Prepared {
    pub name: String,
    /// With `$1` and so on.
    pub sql: String,
    pub parameters: usize,
    /// Or gives another answer each time, so that it must run once for each call, in order.
    pub writes: bool,
    pub(super) span: Span,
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
    pub(super) fn fits(&self, wanted: &Type) -> bool {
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

/// A statement that gives rows gives each as JSON, in which the server spells every type without loss.
pub(super) async fn prepare(client: &Client, sql: &str) -> Result<tokio_postgres::Statement> {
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
pub(super) async fn calls_volatile(client: &Client, sql: &str) -> Result<bool> {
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
