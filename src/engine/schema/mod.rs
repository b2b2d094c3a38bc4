//! Tables, their keys and the relationships between them, as far as the caller sees them.

mod suggestions;

use std::collections::{BTreeMap, BTreeSet};

use datafusion::arrow::datatypes::{Schema as Columns, SchemaRef};
use datafusion::common::utils::quote_identifier;
pub(crate) use suggestions::{Likeness, Suggestion};

use super::Engine;
use crate::connect::database::{Key, keys};
use crate::error::{Error, Result};
use crate::planner::sql::{Names, Outline, Provenance};
use crate::project::transforms::{Check, Transform};
use crate::project::{Dataset, TableName};

const SECTION: &str = "relationships";

pub(crate) struct Schema {
    pub tables: BTreeMap<TableName, Table>,
    pub relationships: Vec<Relationship>,
    /// The entries of `lineal.yaml` that name nothing.
    pub problems: Vec<String>,
}

pub(crate) struct Table {
    /// `table`, `view` or `source`.
    pub kind: &'static str,
    pub columns: Result<SchemaRef>,
    pub key: Vec<String>,
    pub rows: Option<u64>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct End {
    pub table: TableName,
    pub columns: Vec<String>,
}

pub(crate) struct Relationship {
    pub from: End,
    pub to: End,
    pub origin: Origin,
}

pub(crate) enum Origin {
    /// A foreign key of a connection.
    Database,
    /// A transform's `references`.
    Check,
    /// With its key in `lineal.yaml`.
    Declared(String),
}

/// As SQL spells it, with quotes only where they are needed.
pub(crate) fn spelled(table: &TableName, column: Option<&str>) -> String {
    let schema = Some(&table.schema).filter(|_| !table.is_bare());
    let parts = table.connection.iter().chain(schema).chain([&table.name]).map(String::as_str).chain(column);
    parts.map(quote_identifier).collect::<Vec<_>>().join(".")
}

impl End {
    /// Of `TABLE.COLUMN`, which need not exist.
    fn parse(text: &str, names: &Names<'_>) -> Result<Self> {
        let column = datafusion::common::Column::from_qualified_name(text);
        let table =
            column.relation.ok_or_else(|| Error::invalid(format!("`{text}` is not of the form TABLE.COLUMN")))?;
        let table = TableName::of(&table);
        let table = if let Dataset::Source(name) = names.dataset(&table) { TableName::bare(&name) } else { table };
        Ok(Self { table, columns: vec![column.name] })
    }

    fn check(&self, names: &Names<'_>) -> Result<()> {
        let found = names.check_table(&self.table).and_then(|()| names.schema_of(&self.table))?;
        let Some(name) = self.columns.iter().find(|name| found.index_of(name).is_err()) else { return Ok(()) };
        let error = Error::invalid(format!("`{}` has no column `{name}`", self.table));
        Err(error.suggesting(name, found.fields().iter().map(|field| field.name())))
    }

    pub fn spelled(&self) -> String {
        spelled(&self.table, self.columns.first().map(String::as_str))
    }
}

impl Table {
    fn of(name: &TableName, names: &Names<'_>) -> Result<Self> {
        let stored = name.connection.is_none().then(|| names.stored(name)).transpose()?.flatten();
        let kind = match &stored {
            Some(table) if table.is_view() => "view",
            None if name.connection.is_none() => "source",
            _ => "table",
        };
        Ok(Self {
            kind,
            columns: names.schema_of(name),
            key: stored.iter().flat_map(|table| table.definition.primary_key()).cloned().collect(),
            rows: stored.filter(|table| !table.is_view()).map(|table| table.rows() as u64),
        })
    }

    fn fields(&self) -> &datafusion::arrow::datatypes::Fields {
        static NONE: std::sync::LazyLock<Columns> = std::sync::LazyLock::new(Columns::empty);
        self.columns.as_deref().unwrap_or(&NONE).fields()
    }
}

impl Engine {
    /// Of a connection, or else of the project. Tables elsewhere are there if a relationship leads to them.
    pub(crate) fn schema(&self, connection: Option<&str>) -> Result<Schema> {
        let (snapshot, outline) = (self.0.snapshot(), Outline::default());
        let names = Names { outline: Some(&outline), ..self.0.names(&snapshot) };
        let (listed, keys): (BTreeSet<TableName>, _) = match connection {
            Some(name) => {
                (names.remote_listing(name)?.into_iter().collect(), keys(&self.0.connections.database(name)?)?)
            }
            None => {
                let all = names.listing()?.into_iter().filter(|(_, provenance)| *provenance != Provenance::System);
                (all.map(|(name, _)| name).collect(), Vec::new())
            }
        };
        let (mut relationships, mut problems) = (of_keys(&keys), Vec::new());
        relationships.extend(of_checks(&names)?);
        for (from, to) in &self.0.project.settings()?.relationships {
            match End::parse(from, &names).and_then(|own| Ok((own, End::parse(to, &names)?))) {
                Ok((own, to)) => {
                    relationships.push(Relationship { from: own, to, origin: Origin::Declared(from.clone()) })
                }
                Err(error) => {
                    problems.extend(names.caller.is_none_or(|own| own.sees_project()).then(|| error.to_string()))
                }
            }
        }
        relationships.retain(|Relationship { from, to, origin }| {
            let is_own = |end: &End| end.table.connection.as_deref() == connection.map(str::to_lowercase).as_deref();
            let is_seen = |end: &End| names.sees(&Dataset::Table(end.table.clone()));
            if !(is_own(from) || is_own(to)) || !is_seen(from) || !is_seen(to) {
                return false;
            }
            let fault = from.check(&names).and_then(|()| to.check(&names)).err();
            if let (Some(error), Origin::Declared(key)) = (&fault, origin) {
                problems.push(format!("the relationship of {key}: {}", error.message()));
            }
            fault.is_none()
        });
        let ends = relationships.iter().flat_map(|own| [&own.from.table, &own.to.table]);
        let all: BTreeSet<&TableName> = listed.iter().chain(ends).collect();
        let mut tables: BTreeMap<_, _> =
            all.into_iter().map(|name| Ok((name.clone(), Table::of(name, &names)?))).collect::<Result<_>>()?;
        for Key { table, columns, .. } in keys.into_iter().filter(|key| key.refers_to.is_none()) {
            tables.entry(table).and_modify(|table| table.key = columns);
        }
        Ok(Schema { tables, relationships, problems })
    }

    /// Each is from one `TABLE.COLUMN` to another. Only `lineal.yaml` changes, and all are written or none.
    pub(crate) async fn declare_relationships(&self, pairs: Vec<(String, String)>) -> Result<()> {
        let resolve = move |engine: &Self| {
            let (snapshot, settings, mut entries) =
                (engine.0.snapshot(), engine.0.project.settings()?, BTreeMap::new());
            let names = engine.0.names(&snapshot);
            let end = |text: &str| End::parse(text, &names).and_then(|end| end.check(&names).map(|()| end));
            let mut taken: Vec<End> = settings.relationships.keys().flat_map(|from| End::parse(from, &names)).collect();
            for (from, to) in &pairs {
                let (from, to) =
                    (end(from).map_err(|own| own.in_field("from"))?, end(to).map_err(|own| own.in_field("to"))?);
                if from == to {
                    return Err(Error::invalid("a column cannot refer to itself").in_field("to"));
                }
                if taken.contains(&from) {
                    return Err(
                        Error::conflict(format!("{} already refers to a column", from.spelled())).in_field("from")
                    );
                }
                entries.insert(from.spelled(), to.spelled());
                taken.push(from);
            }
            Ok(entries)
        };
        let lock = self.0.catalog.lock_edits().await?;
        let entries = self.aside(resolve).await?;
        self.write_settings(&lock, SECTION, entries.iter().map(|(from, to)| (from.as_str(), Some(to.as_str().into()))))
            .await
    }

    /// By its key in `lineal.yaml`.
    pub(crate) async fn remove_relationship(&self, from: &str) -> Result<()> {
        let (settings, unknown) =
            (self.0.project.settings()?, || Error::not_found(format!("no relationship of `{from}` is declared")));
        let to = settings.relationships.get(from).ok_or_else(unknown)?;
        {
            let snapshot = self.0.snapshot();
            let names = self.0.names(&snapshot);
            [from, to]
                .into_iter()
                .flat_map(|text| End::parse(text, &names))
                .try_for_each(|end| names.check_table(&end.table))?;
        }
        self.change_settings(SECTION, [(from, None)]).await
    }
}

fn of_keys(keys: &[Key]) -> Vec<Relationship> {
    let relationship = |key: &Key| {
        let (table, columns) = key.refers_to.clone()?;
        let from = End { table: key.table.clone(), columns: key.columns.clone() };
        Some(Relationship { from, to: End { table, columns }, origin: Origin::Database })
    };
    keys.iter().filter_map(relationship).collect()
}

/// Those that the `references` checks of transforms state.
pub(crate) fn of_checks(names: &Names<'_>) -> Result<Vec<Relationship>> {
    let mut found = Vec::new();
    for Transform { target, header, .. } in
        names.project.transform_files()?.iter().flat_map(|path| Transform::read(path))
    {
        for check in &header.checks {
            let Check::References { column, table, to } = check else { continue };
            let Some(table) = TableName::parse(table) else { continue };
            found.push(Relationship {
                from: End { table: target.clone(), columns: column.to_vec() },
                to: End { table, columns: if to.is_empty() { column.to_vec() } else { to.to_vec() } },
                origin: Origin::Check,
            });
        }
    }
    Ok(found)
}
