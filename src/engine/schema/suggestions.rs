//! Finds likely relationships by names and types, and then measures each with a query.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Int64Type};
use futures::TryStreamExt;

use super::{End, Schema, Table};
use crate::engine::{Answer, Engine};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::Progress;
use crate::planner::sql::Statement;
use crate::project::{TableName, quoted};

const MAX_CANDIDATES: usize = 1000;
/// Of the referring column.
const SAMPLED_ROWS: usize = 100_000;
const LEAST_CONTAINMENT: f64 = 0.5;
/// Fewer values than this may all be there by chance.
const TELLING_VALUES: f64 = 20.0;
const KEY_WORDS: [&str; 7] = ["id", "key", "code", "no", "number", "sku", "uuid"];

/// What the name of a referring column has in common with its target, from the weakest.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Likeness {
    /// Nothing, but both are text, and the target is a primary key.
    None,
    /// `customer` and `customers.id`.
    Table,
    /// `sku` and `products.sku`.
    Column,
    /// `customer_id` and `customers.id`.
    TableAndColumn,
}

pub(crate) struct Suggestion {
    pub from: End,
    pub to: End,
    pub likeness: Likeness,
    /// The distinct values of the sample, and how many of them the target has.
    pub values: u64,
    pub contained: u64,
    /// From 0 to 1.
    pub confidence: f64,
}

/// In lower case, whether underscores or capitals part them.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(letter.to_lowercase().map(|own| if own.is_alphanumeric() { own } else { ' ' }));
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn is_plural_of(many: &str, one: &str) -> bool {
    many.strip_prefix(one).is_some_and(|ending| ["", "s", "es"].contains(&ending))
        || one.strip_suffix('y').is_some_and(|stem| many.strip_prefix(stem) == Some("ies"))
}

struct Column<'c> {
    table: &'c TableName,
    table_word: String,
    name: &'c str,
    words: Vec<String>,
    is_text: bool,
    is_primary: bool,
}

impl<'c> Column<'c> {
    /// Those whose type a key can have.
    fn all_of((name, table): (&'c TableName, &'c Table)) -> impl Iterator<Item = Self> {
        let is_exact =
            |own: &DataType| own.is_string() || own.is_integer() || matches!(own, DataType::Decimal128(_, 0));
        table.fields().iter().filter(move |field| is_exact(field.data_type())).map(move |field| Self {
            table: name,
            table_word: words(&name.name).pop().unwrap_or_default(),
            name: field.name(),
            words: words(field.name()),
            is_text: field.data_type().is_string(),
            is_primary: table.key == [field.name().as_str()],
        })
    }

    fn is_key_like(&self) -> bool {
        self.is_primary || self.words.last().is_some_and(|word| KEY_WORDS.contains(&word.as_str()))
    }

    fn likeness(&self, target: &Self) -> Option<Likeness> {
        if self.is_text != target.is_text || (self.table, self.name) == (target.table, target.name) {
            return None;
        }
        let names_table = |word: &String| is_plural_of(&target.table_word, word);
        let (last, rest) = self.words.split_last()?;
        let is_same_table = self.table == target.table;
        if target.words.last() == Some(last)
            && rest.last().is_some_and(|word| names_table(word) || (is_same_table && word == "parent"))
            && (target.words.len() == 1 || self.words.ends_with(&target.words))
        {
            return Some(Likeness::TableAndColumn);
        }
        match () {
            () if is_same_table => None,
            () if self.words == target.words && self.words != ["id"] => Some(Likeness::Column),
            () if names_table(last) => Some(Likeness::Table),
            () => (self.is_text && target.is_primary && !self.is_primary).then_some(Likeness::None),
        }
    }

    fn end(&self) -> End {
        End { table: self.table.clone(), columns: vec![self.name.to_owned()] }
    }
}

/// From the columns of the `chosen` tables, or of all, that refer to nothing yet.
fn candidates(schema: &Schema, chosen: &[TableName]) -> Result<Vec<(End, End, Likeness)>> {
    let columns: Vec<Column<'_>> = schema.tables.iter().flat_map(Column::all_of).collect();
    let (targets, mut found): (Vec<_>, _) = (columns.iter().filter(|own| own.is_key_like()).collect(), Vec::new());
    for column in columns.iter().filter(|own| chosen.is_empty() || chosen.contains(own.table)) {
        let from = column.end();
        if schema.relationships.iter().any(|own| own.from == from || own.to == from) {
            continue;
        }
        found.extend(
            targets.iter().filter_map(|to| column.likeness(to).map(|likeness| (from.clone(), to.end(), likeness))),
        );
        if found.len() > MAX_CANDIDATES {
            let error =
                Error::invalid(format!("there are more than {MAX_CANDIDATES} pairs of columns to measure, the limit"));
            return Err(error.with_hint("choose fewer tables").in_field("tables"));
        }
    }
    Ok(found)
}

impl Engine {
    /// The best for each column, the surest first. No value leaves the queries that count them.
    pub(crate) async fn suggest_relationships(
        &self,
        connection: Option<String>,
        tables: Vec<TableName>,
        progress: &Progress,
    ) -> Result<Vec<Suggestion>> {
        let find = move |engine: &Self| {
            let schema = engine.schema(connection.as_deref())?;
            match tables.iter().find(|table| !schema.tables.contains_key(table)) {
                Some(unknown) => Err(Error::invalid(format!("unknown table `{unknown}`")).in_field("tables")),
                None => Ok((candidates(&schema, &tables)?, schema)),
            }
        };
        let ((candidates, schema), mut is_unique, mut found) = (self.aside(find).await?, HashMap::new(), Vec::new());
        for (from, to, likeness) in candidates {
            let [(own, own_table), (key, key_table)] =
                [&from, &to].map(|end| (quoted(&end.columns[0]), end.table.sql()));
            let measure = async {
                if let Entry::Vacant(unknown) = is_unique.entry(to.spelled()) {
                    let [rows, keys] = self
                        .counts(&format!("SELECT count({key}), count(DISTINCT {key}) FROM {key_table}"), progress)
                        .await?;
                    unknown.insert(rows == keys);
                }
                if !is_unique[&to.spelled()] {
                    return Ok([0, 0]);
                }
                let sample = format!("SELECT {own} AS v FROM {own_table} WHERE {own} IS NOT NULL LIMIT {SAMPLED_ROWS}");
                let both = format!("(SELECT DISTINCT v FROM ({sample}) s) a LEFT JOIN {key_table} b ON a.v = b.{key}");
                self.counts(&format!("SELECT count(*), count(b.{key}) FROM {both}"), progress).await
            };
            let [values, contained] = match measure.await {
                // As a table that the connection's role may not read.
                Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Data | ErrorKind::Denied) => {
                    continue;
                }
                measured => measured.map_err(Error::without_place)?,
            };
            found.extend(confidence(likeness, values, contained).map(|confidence| Suggestion {
                from,
                to,
                likeness,
                values,
                contained,
                confidence,
            }));
        }
        // Of two targets with the same values, a declared key wins, and then a stored table.
        let standing =
            |end: &End| (schema.tables[&end.table].key == end.columns, schema.tables[&end.table].kind == "table");
        found.sort_by(|one, other| {
            other.confidence.total_cmp(&one.confidence).then(standing(&other.to).cmp(&standing(&one.to)))
        });
        let mut best: Vec<Suggestion> = Vec::new();
        for own in found {
            if best.iter().all(|known| known.from != own.from && (&known.to, &known.from) != (&own.from, &own.to)) {
                best.push(own);
            }
        }
        Ok(best)
    }

    async fn counts(&self, sql: &str, progress: &Progress) -> Result<[u64; 2]> {
        let no_row = || Error::internal("a count has no row");
        let Answer::Rows(rows) = self.execute(&Statement::new(sql)?, progress).await? else { return Err(no_row()) };
        let row =
            rows.try_filter(|batch| std::future::ready(batch.num_rows() > 0)).try_next().await?.ok_or_else(no_row)?;
        Ok([0, 1].map(|column| row.column(column).as_primitive::<Int64Type>().value(0).cast_unsigned()))
    }
}

/// `None` if it is not worth showing. It is a ranking, and no probability.
fn confidence(likeness: Likeness, values: u64, contained: u64) -> Option<f64> {
    let (share, evidence) = (contained as f64 / values as f64, (values as f64 / TELLING_VALUES).min(1.0));
    let (of_name, least) = match likeness {
        Likeness::TableAndColumn => (0.5, LEAST_CONTAINMENT),
        Likeness::Column => (0.4, LEAST_CONTAINMENT),
        Likeness::Table => (0.35, LEAST_CONTAINMENT),
        Likeness::None => (0.1, 0.95),
    };
    (values > 0 && share >= least).then(|| (share * (of_name + 0.25 + 0.25 * evidence) * 100.0).round() / 100.0)
}
