//! Nulls, conditions, conversions and JSON.

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::Expr;

use super::Body::{Library, Native, Nulls, Rows, Sql, Typed};
use super::{Function, NATIVE, borrowed, by_rows, gives};
use crate::error::Error;
use crate::planner::spark::bind::Scope;
use crate::planner::spark::kernels::{Cell, Work, json, text};
use crate::planner::spark::parse_type;
use crate::planner::spark::types::ddl;
use crate::planner::spark::value::Value;
use crate::text::decimal;

pub(super) const FUNCTIONS: &[Function] = &[
    ("coalesce(S, S...) -> S", Native("coalesce")),
    ("nvl|ifnull(S, S) -> S", Native("coalesce")),
    ("nvl2(any, S, S) -> S", Sql("CASE WHEN a IS NOT NULL THEN b ELSE c END")),
    ("nullif(any, any)", Sql("CASE WHEN a = b THEN NULL ELSE a END")),
    (
        "IF(boolean, S, S)",
        Typed(|scope, all| {
            let shown = format!("(IF({}, {}, {}))", all[0].name, all[1].name, all[2].name);
            Ok(scope.defined("CASE WHEN a THEN b ELSE c END", all)?.shown(shown))
        }),
    ),
    (
        "isnull(any)",
        Typed(|_, all| Ok(Value::boolean(all[0].expr.clone().is_null()).shown(format!("({} IS NULL)", all[0].name)))),
    ),
    (
        "isnotnull(any)",
        Typed(|_, all| {
            Ok(Value::boolean(Expr::is_not_null(all[0].expr.clone())).shown(format!("({} IS NOT NULL)", all[0].name)))
        }),
    ),
    ("equal_null(any, any)", Sql("a <=> b")),
    ("isnan(double) -> boolean", Nulls(|row| gives(row[0].float().is_nan()))),
    ("nanvl(double, double) -> double", Sql("CASE WHEN isnan(a) THEN b ELSE a END")),
    ("greatest(T, T, T...) -> T", Nulls(|row| gives(row.cells.iter().max()))),
    ("least(T, T, T...) -> T", Nulls(|row| gives(row.cells.iter().filter(|cell| !cell.is_null()).min()))),
    (
        "typeof(any)",
        Typed(|_, all| Ok(Value::literal(ddl(&all[0].of).to_lowercase().replace([' ', '`'], "").as_str()).shown(""))),
    ),
    ("raise_error(string) -> void", Nulls(|row| Err(Error::data(row[0].text())))),
    (
        "assert_true(boolean, string = 'the condition is not true') -> void",
        Nulls(|row| if row[0].int() == 1 { Ok(Cell::Null) } else { Err(Error::data(row[1].text())) }),
    ),
    (
        "monotonically_increasing_id()",
        Typed(|scope, _| {
            scope.binder.spark.sees_order = true;
            Ok(scope
                .defined("count(1) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) - 1", Vec::new())?
                .shown(""))
        }),
    ),
    ("uuid()", Typed(|scope, _| drawn(scope, "uuid", DataType::Utf8))),
    ("rand|random()", Typed(|scope, _| drawn(scope, "random", DataType::Float64))),
    ("xxhash64(any, any...) -> bigint", Library("xxhash64")),
    ("string(any)", Typed(|_, all| named_cast(all, "string"))),
    ("int(any)", Typed(|_, all| named_cast(all, "int"))),
    ("bigint(any)", Typed(|_, all| named_cast(all, "bigint"))),
    ("smallint(any)", Typed(|_, all| named_cast(all, "smallint"))),
    ("tinyint(any)", Typed(|_, all| named_cast(all, "tinyint"))),
    ("double(any)", Typed(|_, all| named_cast(all, "double"))),
    ("float(any)", Typed(|_, all| named_cast(all, "float"))),
    ("decimal(any)", Typed(|_, all| named_cast(all, "decimal"))),
    ("boolean(any)", Typed(|_, all| named_cast(all, "boolean"))),
    ("binary(any)", Typed(|_, all| named_cast(all, "binary"))),
    ("date(any)", Typed(|_, all| named_cast(all, "date"))),
    ("timestamp(any)", Typed(|_, all| named_cast(all, "timestamp"))),
    // As `DataFrame.show` prints a value.
    (
        "toprettystring(any) -> string",
        Nulls(|row| match &row[0] {
            Cell::Bytes(bytes) => {
                gives(format!("[{}]", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")))
            }
            Cell::Decimal(digits, scale) => gives(decimal::format(*digits, *scale)),
            other => gives(text(other, row.of(0), "NULL")?),
        }),
    ),
    ("get_json_object(string, string) -> string", Rows(|row| json::at_path(row[0].text(), row[1].text()))),
    (
        "_json_field(string, string) -> string",
        Rows(|row| {
            gives(json::parse(row[0].text())?.and_then(|document| document.get(row[1].text()).map(json::as_text)))
        }),
    ),
    (
        "json_array_length(string) -> int",
        Rows(|row| gives(json::parse(row[0].text())?.and_then(|document| document.as_array().map(Vec::len)))),
    ),
    (
        "json_object_keys(string) -> array<string>",
        Rows(|row| {
            gives(
                json::parse(row[0].text())?
                    .and_then(|document| Some(document.as_object()?.keys().cloned().collect::<Cell>())),
            )
        }),
    ),
    (
        "to_json(any) -> string",
        Rows(|row| match row.of(0).is_nested() {
            true => gives(json::write(&row[0], row.of(0))?),
            false => Err(Error::invalid("to_json takes a struct, an array or a map")),
        }),
    ),
    (
        "from_json(string, string)",
        Typed(|_, mut all| {
            let (of, shown) = (parse_type(all[1].constant_text("the schema")?)?, format!("from_json({})", all[0].name));
            all.truncate(1);
            Ok(by_rows("from_json", Work::Rows(|row| json::read(row[0].text(), row.call.returns)), all, of)
                .shown(shown))
        }),
    ),
];

fn named_cast(mut all: Vec<Value>, to: &str) -> Result<Value, Error> {
    all.remove(0).cast(&parse_type(to)?)
}

fn drawn(scope: &mut Scope<'_, '_>, function: &str, data_type: DataType) -> Result<Value, Error> {
    scope.binder.spark.has_drawn = true;
    borrowed(&NATIVE, function, Vec::new(), data_type)
}
