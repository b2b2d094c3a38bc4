//! Spark's types. Each has exactly one Arrow type, in which everything is nullable.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use serde_json::{Value, json};

pub(crate) const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub(super) const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// The first name of a type is that of SQL, and the second that of JSON.
pub(super) const NAMED: [(&[&str], DataType); 13] = [
    (&["string", "string"], DataType::Utf8),
    (&["int", "integer"], DataType::Int32),
    (&["bigint", "long"], DataType::Int64),
    (&["double", "double"], DataType::Float64),
    (&["boolean", "boolean"], DataType::Boolean),
    (&["date", "date"], DataType::Date32),
    (&["timestamp", "timestamp", "timestamp_ltz"], TIMESTAMP),
    (&["smallint", "short"], DataType::Int16),
    (&["tinyint", "byte"], DataType::Int8),
    (&["float", "float", "real"], DataType::Float32),
    (&["binary", "binary"], DataType::Binary),
    (&["void", "void"], DataType::Null),
    (&["interval", "interval"], INTERVAL),
];

pub(super) fn named(name: &str) -> Option<DataType> {
    NAMED.iter().find(|(names, _)| names.contains(&name)).map(|(_, found)| found.clone())
}

pub(super) fn array(item: DataType) -> DataType {
    DataType::new_list(item, true)
}

pub(super) fn record(fields: impl IntoIterator<Item = (String, DataType)>) -> DataType {
    DataType::Struct(fields.into_iter().map(|(name, member)| Field::new(name, member, true)).collect())
}

pub(super) fn map(key: DataType, value: DataType) -> DataType {
    let entry = DataType::Struct(vec![Field::new("key", key, false), Field::new("value", value, true)].into());
    DataType::Map(Arc::new(Field::new("entries", entry, false)), false)
}

pub(super) fn item_of(array: &DataType) -> Option<&DataType> {
    if let DataType::List(item) = array { Some(item.data_type()) } else { None }
}

/// The types of a map's keys and values.
pub(super) fn entry_of(map: &DataType) -> Option<(&DataType, &DataType)> {
    let DataType::Map(entry, _) = map else { return None };
    let DataType::Struct(parts) = entry.data_type() else { return None };
    Some((parts.first()?.data_type(), parts.get(1)?.data_type()))
}

/// The type that Spark would read such a column as.
pub(super) fn of_arrow(arrow: &DataType) -> Option<DataType> {
    use DataType as T;
    Some(match arrow {
        T::LargeUtf8 | T::Utf8View => T::Utf8,
        T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => T::Binary,
        T::UInt8 => T::Int16,
        T::UInt16 => T::Int32,
        T::UInt32 => T::Int64,
        T::UInt64 => T::Decimal128(20, 0),
        T::Float16 => T::Float32,
        T::Date64 => T::Date32,
        T::Timestamp(..) => TIMESTAMP,
        T::Decimal32(precision, scale @ 0..)
        | T::Decimal64(precision, scale @ 0..)
        | T::Decimal128(precision, scale @ 0..) => T::Decimal128(*precision, *scale),
        // Spark has no time of day.
        T::Time32(_) | T::Time64(_) => T::Utf8,
        T::Dictionary(_, values) => of_arrow(values)?,
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => array(of_arrow(item.data_type())?),
        T::Struct(fields) => {
            let member = |field: &Arc<Field>| Some((field.name().clone(), of_arrow(field.data_type())?));
            record(fields.iter().map(member).collect::<Option<Vec<_>>>()?)
        }
        T::Map(..) => entry_of(arrow).and_then(|(key, value)| Some(map(of_arrow(key)?, of_arrow(value)?)))?,
        other => NAMED.iter().find(|(_, known)| known == other)?.1.clone(),
    })
}

fn name_of(simple: &DataType, spelling: usize) -> String {
    match simple {
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        _ => NAMED
            .iter()
            .find(|(_, known)| known == simple)
            .map_or_else(|| simple.to_string(), |(names, _)| names[spelling].to_owned()),
    }
}

/// As SQL spells it.
pub(super) fn ddl(of: &DataType) -> String {
    match (of, entry_of(of)) {
        (_, Some((key, value))) => format!("MAP<{}, {}>", ddl(key), ddl(value)),
        (DataType::List(item), _) => format!("ARRAY<{}>", ddl(item.data_type())),
        (DataType::Struct(fields), _) => {
            let member =
                |field: &Arc<Field>| format!("`{}`: {}", field.name().replace('`', "``"), ddl(field.data_type()));
            format!("STRUCT<{}>", fields.iter().map(member).collect::<Vec<_>>().join(", "))
        }
        _ => name_of(of, 0).to_uppercase(),
    }
}

/// As PySpark's `jsonValue` gives it.
pub(crate) fn type_json(of: &DataType) -> Value {
    match (of, entry_of(of)) {
        (_, Some((key, value))) => {
            json!({"type": "map", "keyType": type_json(key), "valueType": type_json(value), "valueContainsNull": true})
        }
        (DataType::List(item), _) => {
            json!({"type": "array", "elementType": type_json(item.data_type()), "containsNull": true})
        }
        (DataType::Struct(fields), _) => {
            let member = |field: &Arc<Field>| json!({"name": field.name(), "type": type_json(field.data_type()), "nullable": true, "metadata": {}});
            json!({"type": "struct", "fields": fields.iter().map(member).collect::<Vec<_>>()})
        }
        _ => name_of(of, 1).into(),
    }
}
