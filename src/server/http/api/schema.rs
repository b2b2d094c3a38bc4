//! Tables and their relationships. A column is spelled `TABLE.COLUMN`, as in SQL.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::engine::schema::{self, End, Likeness, Origin, spelled};
use crate::error::Result;
use crate::planner::sql::type_name;
use crate::project::TableName;
use crate::server::http::reply::Reply;
use crate::server::http::route::{Call, Nothing};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scope {
    /// By default, the project's own tables, views and sources.
    connection: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Schema {
    /// The databases that the caller may ask for.
    connections: Vec<String>,
    tables: Vec<Table>,
    relationships: Vec<Relationship>,
    /// Of declared relationships that name nothing.
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Table {
    /// As SQL spells it.
    id: String,
    /// As the lineage names it.
    label: String,
    connection: Option<String>,
    schema: String,
    name: String,
    /// `table`, `view` or `source`.
    kind: &'static str,
    /// Of a stored table.
    rows: Option<u64>,
    columns: Vec<Field>,
    /// Why it has no columns.
    problem: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Field {
    /// `TABLE.COLUMN`, as SQL spells it.
    id: String,
    name: String,
    r#type: String,
    /// Whether it is part of the primary key.
    key: bool,
}

#[derive(Serialize, JsonSchema)]
struct Side {
    /// Its `id`.
    table: String,
    /// Their names.
    columns: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Relationship {
    from: Side,
    to: Side,
    /// `database`, `check` or `declared`.
    origin: &'static str,
    /// By which a declared one is removed.
    id: Option<String>,
}

impl Side {
    fn of(end: End) -> Self {
        Self { table: spelled(&end.table, None), columns: end.columns }
    }
}

impl Table {
    fn of((name, table): (TableName, schema::Table)) -> Self {
        let columns = table.columns.iter().flat_map(|columns| columns.fields()).map(|field| Field {
            id: spelled(&name, Some(field.name())),
            name: field.name().clone(),
            r#type: type_name(field.data_type()),
            key: table.key.contains(field.name()),
        });
        Self {
            id: spelled(&name, None),
            label: name.to_string(),
            columns: columns.collect(),
            problem: table.columns.err().map(|error| error.to_string()),
            kind: table.kind,
            rows: table.rows,
            connection: name.connection,
            schema: name.schema,
            name: name.name,
        }
    }
}

impl Relationship {
    fn of(schema::Relationship { from, to, origin }: schema::Relationship) -> Self {
        let (origin, id) = match origin {
            Origin::Database => ("database", None),
            Origin::Check => ("check", None),
            Origin::Declared(key) => ("declared", Some(key)),
        };
        Self { from: Side::of(from), to: Side::of(to), origin, id }
    }
}

pub(crate) async fn read(call: Call, scope: Scope, _: Nothing) -> Result<Reply<Schema>> {
    let read = move |engine: &Engine| {
        let (found, settings) = (engine.schema(scope.connection.as_deref())?, engine.0.project.settings()?);
        let is_granted = |name: &String| engine.0.caller.as_ref().is_none_or(|caller| caller.has_any_of(name));
        let databases = settings.connections.iter().filter(|(_, own)| own.get("type").is_none_or(|kind| kind != "s3"));
        Ok(Schema {
            connections: databases.map(|(name, _)| name.to_lowercase()).filter(is_granted).collect(),
            tables: found.tables.into_iter().map(Table::of).collect(),
            relationships: found.relationships.into_iter().map(Relationship::of).collect(),
            problems: found.problems,
        })
    };
    call.engine.aside(read).await.map(Reply::json)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declaration {
    /// All are written, or none.
    relationships: Vec<Pair>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pair {
    /// The column that refers.
    from: String,
    to: String,
}

pub(crate) async fn declare(call: Call, _: Nothing, declaration: Declaration) -> Result<Reply<()>> {
    let pairs = declaration.relationships.into_iter().map(|pair| (pair.from, pair.to)).collect();
    call.engine.declare_relationships(pairs).await.map(|()| Reply::done())
}

pub(crate) async fn remove(call: Call, _: Nothing, _: Nothing) -> Result<Reply<()>> {
    call.engine.remove_relationship(&call.part("from")).await.map(|()| Reply::done())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    connection: Option<String>,
    /// Those whose columns may refer to others. By default, all.
    tables: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Suggestion {
    from: String,
    to: String,
    /// From 0 to 1.
    confidence: f64,
    likeness: Likeness,
    /// The distinct values among the first 100,000 of `from`.
    values: u64,
    /// How many of them `to` has. Its own values are unique.
    contained: u64,
}

pub(crate) async fn suggest(call: Call, _: Nothing, search: Search) -> Result<Reply<Vec<Suggestion>>> {
    let tables = search.tables.iter().flatten().filter_map(|name| TableName::parse(name)).collect();
    let found = call.engine.suggest_relationships(search.connection, tables, &call.progress).await?;
    let suggestion = |schema::Suggestion { from, to, likeness, values, contained, confidence }| Suggestion {
        from: from.spelled(),
        to: to.spelled(),
        confidence,
        likeness,
        values,
        contained,
    };
    Ok(Reply::json(found.into_iter().map(suggestion).collect()))
}
