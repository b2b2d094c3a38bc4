//! The names of types.

use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::planner::TypePlanner;
use datafusion::sql::sqlparser::ast::{self, ExactNumberInfo, TimezoneInfo};

/// Where Lineal differs from DataFusion, whose `FLOAT` has 32 bits and whose `TIMESTAMP` ends in 2262.
#[derive(Debug)]
pub(super) struct Types;

impl TypePlanner for Types {
    fn plan_type(&self, sql_type: &ast::DataType) -> DataFusionResult<Option<DataType>> {
        Ok(match sql_type {
            ast::DataType::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(25..)) => Some(DataType::Float64),
            ast::DataType::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => {
                Some(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
            }
            ast::DataType::Timestamp(None, _) | ast::DataType::Datetime(None) => {
                Some(DataType::Timestamp(TimeUnit::Microsecond, None))
            }
            ast::DataType::Uuid | ast::DataType::JSON | ast::DataType::JSONB => Some(DataType::Utf8View),
            ast::DataType::Blob(None) => Some(DataType::Binary),
            _ => None,
        })
    }
}

/// A type as SQL spells it, or as Arrow does where SQL has no name for it.
pub(crate) fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Boolean => "BOOLEAN".to_owned(),
        DataType::Int8 => "TINYINT".to_owned(),
        DataType::Int16 => "SMALLINT".to_owned(),
        DataType::Int32 => "INTEGER".to_owned(),
        DataType::Int64 => "BIGINT".to_owned(),
        DataType::UInt64 => "BIGINT UNSIGNED".to_owned(),
        DataType::Float32 => "REAL".to_owned(),
        DataType::Float64 => "DOUBLE".to_owned(),
        DataType::Decimal128(precision, scale) => format!("DECIMAL({precision}, {scale})"),
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => "TEXT".to_owned(),
        DataType::Binary | DataType::BinaryView => "BYTEA".to_owned(),
        DataType::Date32 => "DATE".to_owned(),
        DataType::Time64(_) => "TIME".to_owned(),
        DataType::Timestamp(unit, zone) => {
            format!("TIMESTAMP{}{}", if zone.is_some() { "TZ" } else { "" }, ["(0)", "(3)", "", "(9)"][*unit as usize])
        }
        DataType::List(item) => format!("{}[]", type_name(item.data_type())),
        other => other.to_string(),
    }
}
