//! Reading and writing JSON text.

use datafusion::arrow::datatypes::DataType;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Cell, converted, date_patterns, dates, text};
use crate::error::Result;
use crate::planner::spark::types::entry_of;
use crate::planner::spark::unsupported;

/// `None` for bad JSON. Spark would also read single quotes.
pub(in crate::planner::spark) fn parse(document: &str) -> Result<Option<Value>> {
    match serde_json::Deserializer::from_str(document).into_iter().next() {
        Some(Ok(value)) => Ok(Some(value)),
        _ if document.contains('\'') && serde_json::from_str::<&RawValue>(&document.replace('\'', "\"")).is_ok() => {
            Err(unsupported("JSON in single quotes"))
        }
        _ => Ok(None),
    }
}

/// As Jackson copies it.
fn written(value: &Value) -> String {
    match value {
        Value::Number(number) if let Some(float) = number.as_f64().filter(|_| number.is_f64()) => {
            crate::text::float::java(float)
        }
        Value::Array(items) => format!("[{}]", items.iter().map(written).collect::<Vec<_>>().join(",")),
        Value::Object(members) => format!(
            "{{{}}}",
            members
                .iter()
                .map(|(name, member)| format!("{}:{}", Value::from(name.as_str()), written(member)))
                .collect::<Vec<_>>()
                .join(",")
        ),
        other => other.to_string(),
    }
}

/// A string is given without its quotes.
pub(in crate::planner::spark) fn as_text(value: &Value) -> Cell {
    if value.is_null() { Cell::Null } else { value.as_str().map_or_else(|| written(value), str::to_owned).into() }
}

pub(in crate::planner::spark) fn at_path(document: &str, path: &str) -> Result<Cell> {
    let (Some(root), Some(mut rest)) = (parse(document)?, path.strip_prefix('$')) else { return Ok(Cell::Null) };
    let (mut found, mut has_wildcard) = (vec![&root], false);
    while !rest.is_empty() {
        let (name, index, after) = if let Some(named) = rest.strip_prefix('.') {
            let (name, after) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            (name, None, after)
        } else if let Some((name, after)) = rest.strip_prefix("['").and_then(|quoted| quoted.split_once("']")) {
            (name, None, after)
        } else if let Some((index, after)) = rest.strip_prefix('[').and_then(|bracketed| bracketed.split_once(']')) {
            ("", Some(index), after)
        } else {
            return Ok(Cell::Null);
        };
        rest = after;
        found = match index {
            Some("*") if !std::mem::replace(&mut has_wildcard, true) => match found[..] {
                [Value::Array(items)] => items.iter().collect(),
                _ => Vec::new(),
            },
            _ if index == Some("*") || name == "*" || (index.is_none() && name.is_empty()) => {
                return Err(unsupported(format!("the JSON path `{path}`")));
            }
            Some(index) => found.iter().filter_map(|value| value.get(index.parse::<usize>().ok()?)).collect(),
            None => found.iter().filter_map(|value| value.get(name).filter(|member| !member.is_null())).collect(),
        };
    }
    Ok(match found[..] {
        [] => Cell::Null,
        [one] if !has_wildcard && !one.is_null() => as_text(one),
        [one] => written(one).into(),
        _ => written(&found.into_iter().cloned().collect()).into(),
    })
}

/// `from_json`. A member of the wrong type is null; an array or a map that holds one is null as a whole.
pub(in crate::planner::spark) fn read(document: &str, of: &DataType) -> Result<Cell> {
    let value = parse(document)?;
    let found = match (&value, of) {
        _ if document.trim().is_empty() => return Ok(Cell::Null),
        (Some(object @ Value::Object(_)), DataType::List(item)) if matches!(item.data_type(), DataType::Struct(_)) => {
            typed(object, item.data_type())?.map(|item| Cell::List(vec![item]))
        }
        (Some(value), _) => typed(value, of)?,
        (None, _) => None,
    };
    Ok(found.unwrap_or(if matches!(of, DataType::Struct(_)) { Cell::List(Vec::new()) } else { Cell::Null }))
}

fn typed(value: &Value, of: &DataType) -> Result<Option<Cell>> {
    let from_text =
        |text: String| Ok(Some(converted(&text.into(), &DataType::Utf8, of)?).filter(|cell| !cell.is_null()));
    match (value, of) {
        (Value::Null, _) | (_, DataType::Utf8) => Ok(Some(as_text(value))),
        (Value::Bool(truth), DataType::Boolean) => Ok(Some((*truth).into())),
        (Value::Number(number), _) if of.is_numeric() && !(of.is_integer() && number.is_f64()) => {
            from_text(number.to_string())
        }
        (Value::Number(seconds), DataType::Timestamp(..)) => {
            Ok(seconds.as_i64().map(|seconds| seconds.saturating_mul(1_000_000).into()))
        }
        (Value::String(text), DataType::Date32 | DataType::Timestamp(..) | DataType::Decimal128(..)) => {
            from_text(text.clone())
        }
        (Value::String(text), _) if of.is_floating() && text.ends_with(['N', 'y']) => from_text(text.clone()),
        (_, DataType::Binary) => Err(unsupported("binary data in JSON")),
        (Value::Array(items), DataType::List(item)) => items.iter().map(|each| typed(each, item.data_type())).collect(),
        (Value::Object(members), DataType::Struct(fields)) => {
            let member = |field: &datafusion::arrow::datatypes::FieldRef| {
                members.get(field.name()).map_or(Ok(None), |member| typed(member, field.data_type()))
            };
            fields.iter().map(member).collect::<Result<Cell>>().map(Some)
        }
        (Value::Object(members), _) if let Some((DataType::Utf8, of)) = entry_of(of) => members
            .iter()
            .map(|(name, member)| Ok(typed(member, of)?.map(|member| Cell::List(vec![name.as_str().into(), member]))))
            .collect(),
        _ => Ok(None),
    }
}

/// `to_json`. It leaves out the members of a struct that are null.
pub(in crate::planner::spark) fn write(cell: &Cell, of: &DataType) -> Result<String> {
    let quoted = |text: String| Value::from(text).to_string();
    let object = |members: Result<Vec<(String, String)>>| {
        Ok(format!(
            "{{{}}}",
            members?
                .into_iter()
                .map(|(name, member)| format!("{}:{member}", quoted(name)))
                .collect::<Vec<_>>()
                .join(",")
        ))
    };
    match (cell, of) {
        (Cell::Int(micros), DataType::Timestamp(..)) => {
            Ok(quoted(date_patterns::format(dates::moment(*micros)?, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")?))
        }
        (Cell::Text(_), _) | (Cell::Int(_), DataType::Date32) => text(cell, of, "").map(quoted),
        (Cell::Float(number), _) if !number.is_finite() => text(cell, of, "").map(quoted),
        (Cell::Bytes(_), _) => Err(unsupported("binary data in JSON")),
        (Cell::List(items), DataType::List(item)) => Ok(format!(
            "[{}]",
            items.iter().map(|each| write(each, item.data_type())).collect::<Result<Vec<_>>>()?.join(",")
        )),
        (Cell::List(members), DataType::Struct(fields)) => object(
            members
                .iter()
                .zip(fields)
                .filter(|(member, _)| !member.is_null())
                .map(|(member, field)| Ok((field.name().clone(), write(member, field.data_type())?)))
                .collect(),
        ),
        (Cell::List(entries), _) if let Some((key, value)) = entry_of(of) => {
            object(entries.iter().map(|entry| Ok((text(entry.at(0), key, "")?, write(entry.at(1), value)?))).collect())
        }
        _ => text(cell, of, "null"),
    }
}
