//! What becomes of a table's columns when its query's have changed.

use std::sync::Arc;

use datafusion::arrow::compute::can_cast_types;
use datafusion::arrow::datatypes::{DataType, FieldRef, Schema, SchemaRef};

use super::Declared;
use crate::error::Result;
use crate::planner::sql::type_name;
use crate::project::transforms::{Materialize, MissingColumns, NewColumns};
use crate::storage::Table;
use crate::text::decimal::MAX_PRECISION;

/// The columns that hold only nulls, whose type may be a file's guess.
#[derive(Default)]
pub(crate) struct Blank {
    pub in_table: Vec<String>,
    pub in_query: Vec<String>,
}

/// The columns of `one` that can take their type in `other` only if they are blank.
pub(crate) fn retyped(one: &Schema, other: &Schema) -> Vec<String> {
    let is_retyped = |field: &&FieldRef| {
        let from = field.data_type();
        let can_become = |to: &DataType| common(from, to).is_none() && !to.is_nested() && can_cast_types(from, to);
        other.field_with_name(field.name()).is_ok_and(|other| can_become(other.data_type()))
    };
    one.fields().iter().filter(is_retyped).map(|field| field.name().clone()).collect()
}

/// The columns that the table has after the run. They match by name, and keep their order.
pub(crate) fn evolved(
    held: &Table,
    Declared { transform, table: wanted, .. }: &Declared,
    blank: &Blank,
) -> Result<SchemaRef> {
    let header = &transform.header;
    let rebuild = match header.materialize == Materialize::History
        && held.definition.materialize == wanted.definition.materialize
    {
        true => "DROP TABLE to start the history anew",
        false => "rebuild the table with --full-refresh",
    };
    let drift = |problem: String, remedy: &str| {
        Err(transform
            .span()
            .error(format!("schema drift in `{}`: {problem}", held.name))
            .with_hint(format!("{remedy}, or {rebuild}")))
    };
    let mut fields = Vec::new();
    for old in held.schema.fields() {
        let name = old.name();
        let data_type = match wanted.schema.fields().find(name).map(|found| found.1) {
            None if header.missing_columns == MissingColumns::Keep => old.data_type().clone(),
            None => {
                return drift(format!("the query no longer gives the column `{name}`"), "set `missing_columns: keep`");
            }
            Some(new) if let Some(common) = common(old.data_type(), new.data_type()) => common,
            Some(_) if blank.in_query.contains(name) => old.data_type().clone(),
            Some(new) if blank.in_table.contains(name) => new.data_type().clone(),
            Some(new) => {
                let (old, new) = (type_name(old.data_type()), type_name(new.data_type()));
                return drift(format!("the column `{name}` was {old} and is now {new}"), "cast it in the query");
            }
        };
        fields.push(Arc::new(old.as_ref().clone().with_data_type(data_type)));
    }
    for new in wanted.schema.fields().iter().filter(|new| held.schema.fields().find(new.name()).is_none()) {
        if header.new_columns != NewColumns::Add {
            return drift(format!("the query gives a new column `{}`", new.name()), "set `new_columns: add`");
        }
        fields.push(Arc::clone(new));
    }
    Ok(Arc::new(Schema::new(fields)))
}

/// The digits before and after the point.
fn digits(number: &DataType) -> Option<(i16, i8)> {
    match number {
        DataType::Decimal128(precision, scale) => Some((i16::from(*precision) - i16::from(*scale), *scale)),
        DataType::Int64 => Some((19, 0)),
        DataType::Int32 | DataType::Int16 | DataType::Int8 => Some((10, 0)),
        _ => None,
    }
}

/// A type that holds every value of both. A file's amounts have more places on one day than on another.
pub(crate) fn common(old: &DataType, new: &DataType) -> Option<DataType> {
    [(old, new), (new, old)]
        .into_iter()
        .find(|(wide, narrow)| holds(wide, narrow))
        .map(|(wide, _)| wide.clone())
        .or_else(|| {
            let (old, new) = digits(old).zip(digits(new))?;
            let scale = old.1.max(new.1);
            let precision = u8::try_from(old.0.max(new.0) + i16::from(scale)).ok()?;
            (precision <= MAX_PRECISION).then_some(DataType::Decimal128(precision, scale))
        })
}

/// Whether every value of `narrow` is one of `wide`.
pub(crate) fn holds(wide: &DataType, narrow: &DataType) -> bool {
    match (wide, digits(wide).zip(digits(narrow))) {
        (DataType::Decimal128(..), Some((wide, narrow))) => wide.0 >= narrow.0 && wide.1 >= narrow.1,
        _ if wide.is_signed_integer() && narrow.is_signed_integer() => {
            wide.primitive_width() >= narrow.primitive_width()
        }
        _ => wide == narrow || (type_name(wide) == type_name(narrow) && !matches!(wide, DataType::Time64(_))),
    }
}
