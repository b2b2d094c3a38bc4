//! Arrays, maps and structs.

use std::collections::BTreeSet;

use datafusion::arrow::datatypes::DataType;

use super::Body::{Nulls, Rows, Sql, Typed};
use super::{Function, by_rows, gives};
use crate::error::{Error, Result};
use crate::planner::spark::coercion::Texts;
use crate::planner::spark::kernels::{Cell, Row, Work, check_length, patterns};
use crate::planner::spark::relation::is_same_name;
use crate::planner::spark::types::{self, ddl, entry_of, item_of};
use crate::planner::spark::value::{Value, names_of, unified};

pub(super) const FUNCTIONS: &[Function] = &[
    ("array(S...) -> array<S>", Nulls(|row| Ok(row.cells.iter().collect()))),
    ("size|cardinality(array<any>) -> int", Nulls(size)),
    ("size|cardinality(map<any,any>) -> int", Nulls(size)),
    ("array_size(array<any>) -> int", Rows(size)),
    (
        "get(array<T>, int) -> T",
        Rows(|row| gives(usize::try_from(row[1].int()).ok().map(|position| row[0].at(position)))),
    ),
    (
        "element_at|try_element_at(array<T>, int!) -> T",
        Rows(|row| gives(position(row)?.map(|position| row[0].at(position)))),
    ),
    (
        "element_at|try_element_at(map<S,V>, S) -> V",
        Rows(|row| gives(row[0].list().iter().find(|entry| *entry.at(0) == row[1]).map(|entry| entry.at(1)))),
    ),
    (
        "array_contains(array<T>, T) -> boolean",
        Typed(|_, all| match all[1].name == "NULL" {
            true => Err(Error::invalid("array_contains cannot look for NULL")),
            false => Ok(by_rows(
                "array_contains",
                Work::Rows(|row| gives(unless_unknown(row[0].list().contains(&row[1]), row[0].list()))),
                all,
                DataType::Boolean,
            )),
        }),
    ),
    (
        "array_position(array<T>, T) -> bigint",
        Rows(|row| gives(row[0].list().iter().position(|item| *item == row[1]).map_or(0, |position| position + 1))),
    ),
    (
        "arrays_overlap(array<T>, array<T>) -> boolean",
        Rows(|row| {
            let (first, second) = (row[0].list(), set(&row[1]));
            let is_found = first.iter().any(|item| !item.is_null() && second.contains(item));
            gives(if first.is_empty() || second.is_empty() {
                Some(false)
            } else {
                unless_unknown(is_found, first).and(unless_unknown(is_found, row[1].list()))
            })
        }),
    ),
    (
        "array_append(array<T>, T) -> array<T>",
        Nulls(|row| gives((!row[0].is_null()).then(|| row[0].list().iter().chain([&row[1]]).collect::<Cell>()))),
    ),
    (
        "array_prepend(array<T>, T) -> array<T>",
        Nulls(|row| gives((!row[0].is_null()).then(|| [&row[1]].into_iter().chain(row[0].list()).collect::<Cell>()))),
    ),
    (
        "array_remove(array<T>, T) -> array<T>",
        Rows(|row| Ok(row[0].list().iter().filter(|item| **item != row[1]).collect())),
    ),
    ("array_compact(array<T>) -> first", Rows(|row| Ok(present(&row[0]).collect()))),
    ("array_distinct(array<T>) -> first", Rows(|row| Ok(distinct(row[0].list().iter())))),
    ("array_union(array<T>, array<T>) -> first", Rows(|row| Ok(distinct(row.cells.iter().flat_map(Cell::list))))),
    ("array_intersect(array<T>, array<T>) -> first", Rows(|row| Ok(among(row, true)))),
    ("array_except(array<T>, array<T>) -> first", Rows(|row| Ok(among(row, false)))),
    ("array_min(array<T>) -> T", Rows(|row| gives(present(&row[0]).min()))),
    ("array_max(array<T>) -> T", Rows(|row| gives(present(&row[0]).max()))),
    (
        "array_join(array<string>, string) -> string",
        Rows(|row| gives(present(&row[0]).map(Cell::text).collect::<Vec<_>>().join(row[1].text()))),
    ),
    (
        "array_join(array<string>, string, string) -> string",
        Rows(|row| {
            gives(
                row[0]
                    .list()
                    .iter()
                    .map(|item| if item.is_null() { &row[2] } else { item }.text())
                    .collect::<Vec<_>>()
                    .join(row[1].text()),
            )
        }),
    ),
    (
        "array_repeat(T, int) -> array<T>",
        Nulls(|row| {
            gives(
                (!row[1].is_null())
                    .then_some(Cell::List(vec![row[0].clone(); check_length(row[1].int(), row[0].size())?])),
            )
        }),
    ),
    (
        "sort_array(array<T>, boolean = true) -> first",
        Rows(|row| Ok(sorted(&row[0], |a, b| if row[1].int() == 1 { a.cmp(b) } else { b.cmp(a) }))),
    ),
    ("array_sort(array<T>) -> first", Rows(|row| Ok(sorted(&row[0], |a, b| (a.is_null(), a).cmp(&(b.is_null(), b)))))),
    ("reverse(array<T>) -> first", Rows(|row| Ok(row[0].list().iter().rev().collect()))),
    ("concat(array<S>, array<S>...) -> first", Rows(|row| Ok(row.cells.iter().flat_map(Cell::list).collect()))),
    (
        "flatten(array<array<T>>) -> array<T>",
        Rows(|row| {
            gives(
                (!row[0].list().contains(&Cell::Null))
                    .then(|| row[0].list().iter().flat_map(Cell::list).collect::<Cell>()),
            )
        }),
    ),
    (
        "slice(array<T>, int, int) -> first",
        Rows(|row| {
            let length = usize::try_from(row[2].int())
                .map_err(|_| Error::invalid("the length of a slice cannot be negative"))?;
            Ok(row[0].list().iter().skip(position(row)?.unwrap_or(usize::MAX)).take(length).collect())
        }),
    ),
    ("sequence(date!, date!) -> array<date>", Rows(sequence)),
    ("sequence(date!, date!, interval!) -> array<date>", Rows(calendar)),
    ("sequence(timestamp!, timestamp!, interval!) -> array<timestamp>", Rows(calendar)),
    ("sequence(int!, int!, int!...) -> array<int>", Rows(sequence)),
    ("sequence(bigint!, bigint!, bigint!...) -> array<bigint>", Rows(sequence)),
    ("_positions(array<any>) -> array<int>", Rows(|row| Ok((0..row[0].list().len()).collect()))),
    ("_exists(array<boolean>) -> boolean", Sql("array_contains(a, true)")),
    ("_forall(array<boolean>) -> boolean", Sql("NOT array_contains(a, false)")),
    (
        "map(any...)",
        Typed(|scope, all| {
            if all.len() % 2 == 1 {
                return Err(Error::invalid("map takes a value after each key"));
            }
            let side = |first: usize, what| {
                Ok::<_, Error>(unified(all.iter().skip(first).step_by(2).cloned().collect(), Texts::Promote, what)?.0)
            };
            let sides = vec![
                scope.function("array", side(0, "the keys of a map")?)?,
                scope.function("array", side(1, "the values of a map")?)?,
            ];
            Ok(scope.function("map_from_arrays", sides)?.shown(""))
        }),
    ),
    (
        "map_from_arrays(array<K>, array<V>) -> map<K,V>",
        Rows(|row| match row[0].list().len() == row[1].list().len() {
            true => map(row[0].list().iter().zip(row[1].list()).map(|(key, value)| Cell::from_iter([key, value]))),
            false => Err(Error::data("a map needs as many values as keys")),
        }),
    ),
    ("map_concat(map<K,V>, map<K,V>...) -> first", Rows(|row| map(row.cells.iter().flat_map(Cell::list).cloned()))),
    ("map_keys(map<K,V>) -> array<K>", Rows(|row| Ok(row[0].list().iter().map(|entry| entry.at(0)).collect()))),
    ("map_values(map<K,V>) -> array<V>", Rows(|row| Ok(row[0].list().iter().map(|entry| entry.at(1)).collect()))),
    ("map_entries(map<K,V>) -> array<entry<K,V>>", Rows(|row| gives(&row[0]))),
    ("map_contains_key(map<K,V>, K) -> boolean", Sql("array_contains(map_keys(a), b)")),
    (
        "str_to_map(string, string = ',', string = ':') -> map<string,string>",
        Rows(|row| {
            let entry = |pair| Ok(patterns::split(pair, row[2].text(), 2)?.into_iter().collect());
            map(patterns::split(row[0].text(), row[1].text(), -1)?
                .into_iter()
                .map(entry)
                .collect::<Result<Vec<Cell>>>()?
                .into_iter())
        }),
    ),
    (
        "struct(any...)",
        Typed(|_, all| {
            let names = all.iter().enumerate().map(|(position, member)| {
                if member.is_named { member.name.clone() } else { format!("col{}", position + 1) }
            });
            Ok(record(names.collect(), all))
        }),
    ),
    (
        "named_struct(any...)",
        Typed(|_, all| {
            if all.len() % 2 == 1 {
                return Err(Error::invalid(format!(
                    "named_struct({}) lacks a value after its last name",
                    names_of(&all)
                )));
            }
            let names = all
                .iter()
                .step_by(2)
                .map(|name| name.constant_text("the name of a member").map(str::to_owned))
                .collect::<Result<_>>()?;
            Ok(record(names, all.into_iter().skip(1).step_by(2).collect()))
        }),
    ),
];

fn record(names: Vec<String>, members: Vec<Value>) -> Value {
    let of = types::record(names.into_iter().zip(members.iter().map(|member| member.of.clone())));
    by_rows("struct", Work::Nulls(|row| Ok(row.cells.iter().collect())), members, of)
}

/// `value.name`: a member of a struct, that of each struct in an array, or the value of a key in a map.
pub(in crate::planner::spark) fn member(value: Value, name: &str) -> Result<Value> {
    if let Some((key, of)) = entry_of(&value.of) {
        let (key, of) = (Value::literal(name).cast(key)?, of.clone());
        let find =
            Work::Rows(|row| gives(row[0].list().iter().find(|entry| *entry.at(0) == row[1]).map(|entry| entry.at(1))));
        return Ok(by_rows("element_at", find, vec![value, key], of).aliased(name));
    }
    let DataType::Struct(fields) = item_of(&value.of).unwrap_or(&value.of).clone() else {
        return Err(Error::invalid(format!(
            "`{}` is of type {}, so it has no member `{name}`",
            value.name,
            ddl(&value.of)
        )));
    };
    let found: Vec<_> = fields.iter().enumerate().filter(|(_, field)| is_same_name(field.name(), name)).collect();
    let [(position, field)] = found[..] else {
        let error = Error::invalid(format!(
            "`{}` has {} member `{name}`",
            value.name,
            if found.is_empty() { "no" } else { "more than one" }
        ));
        return Err(error.suggesting(name, fields.iter().map(|field| field.name().as_str())));
    };
    let (of, is_array) = (field.data_type().clone(), item_of(&value.of).is_some());
    let arguments = vec![value, Value::literal(position as i64)];
    let member = match is_array {
        true => by_rows(
            "members",
            Work::Rows(|row| Ok(row[0].list().iter().map(|item| item.at(row[1].int() as usize)).collect())),
            arguments,
            types::array(of),
        ),
        false => by_rows("member", Work::Rows(|row| gives(row[0].at(row[1].int() as usize))), arguments, of),
    };
    Ok(member.aliased(name))
}

fn size(row: &Row<'_>) -> Result<Cell> {
    gives(if row[0].is_null() { -1 } else { row[0].list().len() as i64 })
}

/// The second argument counts from 1, or back from the end.
fn position(row: &Row<'_>) -> Result<Option<usize>> {
    match row[1].int() {
        0 => Err(Error::invalid("the items of an array are counted from 1")),
        back if back < 0 => Ok(row[0].list().len().checked_sub(back.unsigned_abs() as usize)),
        forward => Ok(Some(forward as usize - 1)),
    }
}

/// What was not found may be one of the nulls.
fn unless_unknown(is_found: bool, items: &[Cell]) -> Option<bool> {
    (is_found || !items.contains(&Cell::Null)).then_some(is_found)
}

fn present(array: &Cell) -> impl Iterator<Item = &Cell> {
    array.list().iter().filter(|item| !item.is_null())
}

fn set(array: &Cell) -> BTreeSet<&Cell> {
    array.list().iter().collect()
}

fn distinct<'c>(items: impl Iterator<Item = &'c Cell>) -> Cell {
    let mut seen = BTreeSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

fn among(row: &Row<'_>, is_wanted: bool) -> Cell {
    let others = set(&row[1]);
    distinct(row[0].list().iter().filter(|item| others.contains(item) == is_wanted))
}

fn sorted(array: &Cell, order: impl Fn(&Cell, &Cell) -> std::cmp::Ordering) -> Cell {
    let mut items = array.list().to_vec();
    items.sort_by(order);
    Cell::List(items)
}

fn map(entries: impl Iterator<Item = Cell>) -> Result<Cell> {
    let mut keys = BTreeSet::new();
    let checked = |entry: Cell| match entry.at(0) {
        Cell::Null => Err(Error::data("the key of a map cannot be null")),
        key if !keys.insert(key.clone()) => Err(Error::data("a map cannot have one key twice")),
        _ => Ok(entry),
    };
    entries.map(checked).collect()
}

fn wrong_way() -> Error {
    Error::data("the step of a sequence does not lead from its start to its end")
}

fn sequence(row: &Row<'_>) -> Result<Cell> {
    let (start, distance) = (i128::from(row[0].int()), i128::from(row[1].int()) - i128::from(row[0].int()));
    let step = if row[2].is_null() { distance.signum() } else { row[2].int().into() };
    if row.cells.len() > 3 || (distance != 0 && distance.signum() != step.signum()) {
        return Err(wrong_way());
    }
    let count =
        check_length((distance.checked_div(step).unwrap_or(0) + 1).try_into().unwrap_or(i64::MAX), size_of::<Cell>())?;
    Ok((0..count as i128).map(|steps| (start + steps * step) as i64).collect())
}

/// A sequence of dates or timestamps.
fn calendar(row: &Row<'_>) -> Result<Cell> {
    use crate::planner::spark::kernels::dates::{add_months, micros, moment};
    use crate::text::MICROS_PER_DAY;
    let unit = if *row.of(0) == DataType::Date32 { MICROS_PER_DAY } else { 1 };
    let (start, end) = (moment(row[0].int().saturating_mul(unit))?, row[1].int().saturating_mul(unit));
    let length = row[2].at(1).int().saturating_mul(MICROS_PER_DAY).saturating_add(row[2].at(2).int() / 1000);
    let after = |steps: i64| {
        Ok::<_, Error>(
            micros(add_months(start, steps.saturating_mul(row[2].at(0).int()))?)
                .saturating_add(steps.saturating_mul(length)),
        )
    };
    let way = after(1)?.cmp(&after(0)?);
    if way.is_eq() || length % unit != 0 || after(0)?.cmp(&end) == way {
        return Err(wrong_way());
    }
    let mut items = Vec::new();
    while let next = after(items.len() as i64)?
        && next.cmp(&end) != way
    {
        check_length(items.len() as i64, size_of::<Cell>())?;
        items.push(Cell::Int(next / unit));
    }
    Ok(Cell::List(items))
}
