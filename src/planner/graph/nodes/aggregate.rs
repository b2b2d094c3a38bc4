//! AGGREGATE. Groups come out in the order in which they first appear, and no rows give no group.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_aggregate::expr_fn::{
    array_agg, count, count_distinct, first_value, last_value, max, min, stddev_pop, sum,
};
use datafusion::logical_expr::{Aggregate, Expr, ExprFunctionExt, LogicalPlan, cast, ident, lit, when};
use regex::Regex;

use super::NodePlanner;
use crate::error::{Excerpt, Result, Span};
use crate::job::{Direction, RUN};
use crate::planner::graph::keys::{self, Key};
use crate::planner::graph::plans;
use crate::planner::sql::float_extreme;
use crate::script::{self, Checksum, Record, RecordField, Type};

const ORDINAL: &str = "#row";
const FUNCTIONS: [&str; 14] = [
    "count",
    "countnonnull",
    "countunique",
    "sum",
    "avg",
    "min",
    "max",
    "first",
    "last",
    "firstnonnull",
    "lastnonnull",
    "median",
    "modus",
    "stddev",
];
const CHECKSUMS: [(&str, Checksum); 5] = [
    ("crc32", Checksum::Crc32),
    ("md5", Checksum::Md5Base64),
    ("md5sum", Checksum::Md5),
    ("sha1sum", Checksum::Sha1),
    ("sha256sum", Checksum::Sha256),
];

pub(super) fn aggregate(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let ((plan, input), output, span) = (node.input(), node.outputs[0].metadata, node.span());
    let attributes = &mut *node.attributes;
    let mut keys = keys::optional(attributes, "aggregateKey", input)?;
    let mapping = attributes.required(&["mapping"])?;
    let (is_sorted, nulls_equal) =
        (attributes.flag(&["sorted"])?.unwrap_or(true), attributes.flag(&["equalNULL"])?.unwrap_or(false));
    let counts_zero = attributes.flag(&["zeroCountRecord"])? == Some(true) && keys.is_empty();
    if !is_sorted {
        keys.iter_mut().for_each(|key| *key = key.exact());
    }
    attributes.ignore(&["charset"]);

    let mut plan = plans::numbered(plan, ORDINAL, &span)?;
    let mut groups: Vec<Expr> = Vec::new();
    let mut measures = Measures { input, keys: &keys, computed: Vec::new(), has_lists: false };
    let values = measures.mapping(&mapping, &output.record, &span)?;
    let order = if counts_zero {
        // An aggregate without groups gives a row for no rows too.
        measures.add(min(ident(ORDINAL)))
    } else if is_sorted || keys.is_empty() {
        plan = node.runs(0, plan, &keys, Direction::Either, nulls_equal, 0)?;
        groups.push(ident(RUN));
        ident(RUN)
    } else if measures.has_lists {
        // Sorted, only one group's values are held at a time, and they stay in order.
        plan = node.runs(0, plans::sort_by(plan, &keys), &keys, Direction::Unchecked, nulls_equal, 0)?;
        groups.push(ident(RUN));
        measures.add(min(ident(ORDINAL)))
    } else {
        if let Some(has_null) =
            keys.iter().map(|key| ident(&key.name).is_null()).reduce(Expr::or).filter(|_| !nulls_equal)
        {
            groups.push(when(has_null, ident(ORDINAL)).end()?.alias("#alone"));
        }
        measures.add(min(ident(ORDINAL)))
    };
    for key in keys.iter().filter(|key| key.collation.is_none()) {
        groups.extend(Some(ident(&key.name)).filter(|column| !groups.contains(column)));
    }

    let computed =
        measures.computed.into_iter().enumerate().map(|(index, measure)| measure.alias(Measures::column(index)));
    let grouped = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(plan), groups, computed.collect())?);
    let ordered = plans::sort(grouped, vec![order.sort(true, false)]);
    node.broadcast(plans::record_of(ordered, values, &output.record)?, output)
}

/// The aggregate expressions that the mapping needs.
struct Measures<'m> {
    input: &'m Record,
    keys: &'m [Key],
    computed: Vec<Expr>,
    /// Whether some measure needs all the values of a group.
    has_lists: bool,
}

impl Measures<'_> {
    fn column(index: usize) -> String {
        format!("#measure{index}")
    }

    fn add(&mut self, measure: Expr) -> Expr {
        let index = self.computed.iter().position(|known| *known == measure).unwrap_or(self.computed.len());
        self.computed.extend((index == self.computed.len()).then_some(measure));
        ident(Self::column(index))
    }

    fn list(&mut self, value: Expr) -> Expr {
        self.has_lists = true;
        self.add(array_agg(value))
    }

    /// A value for each output field, from `$out:=fn($in); ...`.
    fn mapping(&mut self, mapping: &Excerpt, output: &Record, span: &Span) -> Result<Vec<Expr>> {
        static ITEM: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:"(?:[^"\\]|\\.)*"|[^;])+"#).expect("the pattern is fixed"));
        let mut values = vec![None; output.fields.len()];
        for item in ITEM.find_iter(mapping).map(|item| item.as_str().trim()).filter(|item| !item.is_empty()) {
            let (target, source) = item
                .split_once(":=")
                .ok_or_else(|| mapping.part(item).error(format!("expected `$out:=function($in)`, found `{item}`")))?;
            let (target, source) = (mapping.part(target.trim()), mapping.part(source.trim()));
            let position = output.position(target.trim_start_matches('$'), &target.span())?;
            let (value, value_type) = self.source(&source, &output.fields[position])?;
            if values[position]
                .replace(script::store(value, value_type, &output.fields[position], &mapping.part(item).span())?)
                .is_some()
            {
                return Err(target.error(format!("`{target}` is mapped twice")));
            }
        }
        let or_null = |(value, field): (Option<Expr>, _)| {
            value.map_or_else(|| script::store(lit(ScalarValue::Null), Type::Null, field, span), Ok)
        };
        values.into_iter().zip(&output.fields).map(or_null).collect()
    }

    fn source(&mut self, source: &Excerpt, target: &RecordField) -> Result<(Expr, Type)> {
        let input = self.input;
        let field = |name: &str| {
            input
                .position(name.trim_start_matches('$'), &source.part(name).span())
                .map(|position| &input.fields[position])
        };
        if source.starts_with('$') {
            let field = field(source)?;
            if self.keys.iter().all(|key| key.name != field.name) {
                return Err(source
                    .error(format!("`{}` is not in `aggregateKey`", field.name))
                    .with_hint(format!("take one of its values with first({source})")));
            }
            // A locale may put different texts into one group.
            if self.keys.iter().any(|key| key.name == field.name && key.collation.is_some()) {
                return self.function("first", field, target, &source.span());
            }
            return Ok((ident(&field.name), field.value_type));
        }
        let Some((name, argument)) = source.strip_suffix(')').and_then(|call| call.split_once('(')) else {
            return constant(source, target);
        };
        let function = name.trim().to_lowercase().replace("notnull", "nonnull");
        if let Some((_, kind)) = CHECKSUMS.iter().find(|(known, _)| *known == function) {
            let field = field(argument.trim())?;
            return Ok(script::checksum(*kind, self.list(ident(&field.name)), field.value_type, &source.span()));
        }
        if !FUNCTIONS.contains(&function.as_str()) {
            return Err(source
                .part(name)
                .error(format!("unknown aggregate function `{name}`"))
                .suggesting(name, FUNCTIONS.into_iter().chain(CHECKSUMS.map(|(known, _)| known))));
        }
        match argument.trim() {
            "" if function == "count" => Ok((self.add(count(lit(1))), Type::Long)),
            "" => Err(source.error(format!("`{name}` needs a field"))),
            argument => self.function(&function, field(argument)?, target, &source.span()),
        }
    }

    fn function(
        &mut self,
        function: &str,
        field: &RecordField,
        target: &RecordField,
        span: &Span,
    ) -> Result<(Expr, Type)> {
        let (value, own_type) = (ident(&field.name), field.value_type);
        if ["sum", "avg", "stddev"].contains(&function)
            && let Some(other) = [field, target].iter().find(|field| !field.value_type.is_numeric())
        {
            return Err(
                span.error(format!("`{function}` needs numbers, but `{}` is of type {}", other.name, other.value_type))
            );
        }
        let in_order = vec![ident(ORDINAL).sort(true, false)];
        let given = value.clone().is_not_null();
        Ok(match function {
            "count" => (self.add(count(lit(1))), Type::Long),
            "countnonnull" => (self.add(count(value)), Type::Long),
            "countunique" => {
                let has_null = self.add(count(lit(1))).gt(self.add(count(value.clone())));
                // DataFusion's distinct count of text takes tens of kilobytes for each group.
                let is_heavy = !self.keys.is_empty() && matches!(own_type, Type::String | Type::Bytes);
                let distinct = if is_heavy {
                    script::distinct_count(self.list(value), own_type, span)
                } else {
                    self.add(count_distinct(value))
                };
                (distinct + cast(has_null, DataType::Int64), Type::Long)
            }
            "min" | "max" if own_type == Type::Number => (self.add(float_extreme(value, function == "min")), own_type),
            "min" => (self.add(min(value)), own_type),
            "max" => (self.add(max(value)), own_type),
            "first" => (self.add(first_value(value, in_order)), own_type),
            "last" => (self.add(last_value(value, in_order)), own_type),
            "firstnonnull" => {
                (self.add(first_value(value, Vec::new()).order_by(in_order).filter(given).build()?), own_type)
            }
            "lastnonnull" => {
                (self.add(last_value(value, Vec::new()).order_by(in_order).filter(given).build()?), own_type)
            }
            "median" => (script::median(self.list(value), own_type, span), own_type),
            "modus" => (script::most_frequent(self.list(value), own_type, span), own_type),
            "stddev" => (self.add(stddev_pop(script::convert(value, own_type, Type::Number, span))), Type::Number),
            _ => self.total(function == "avg", field, target.value_type, span)?,
        })
    }

    /// Sums in the type of the output field, but with room enough that only the final store can overflow.
    fn total(&mut self, is_average: bool, field: &RecordField, target: Type, span: &Span) -> Result<(Expr, Type)> {
        let value = ident(&field.name);
        let rows = is_average.then(|| self.add(count(value.clone())));
        if target == Type::Number {
            let total = self.add(sum(script::convert(value, field.value_type, target, span)));
            return Ok((rows.into_iter().fold(total, |total, rows| total / cast(rows, DataType::Float64)), target));
        }
        let (precision, scale) =
            if let Type::Decimal { precision, scale, .. } = target { (precision, scale) } else { (19, 0) };
        let each = script::convert(value, field.value_type, Type::decimal(precision, scale), span);
        let wide = Type::decimal(38, scale);
        let total = if precision <= 26 { sum(each) } else { sum(cast(each, DataType::Decimal256(76, scale))) };
        let total = cast(self.add(total), wide.arrow());
        let Some(rows) = rows else { return Ok((total, wide)) };
        Ok((
            when(total.clone().is_not_null(), script::divide((total, wide), (rows, Type::Long), wide, span)).end()?,
            wide,
        ))
    }
}

/// A number, a quoted text, a date, or a boolean.
fn constant(source: &Excerpt, target: &RecordField) -> Result<(Expr, Type)> {
    let quoted = source.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    if quoted.is_none()
        && !source.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
        && !["true", "false"].contains(&source.as_str())
    {
        return Err(source
            .error(format!("expected a field, a function or a constant, found `{source}`"))
            .with_hint("write a field as $name and a text in double quotes"));
    }
    let text = quoted.map_or_else(|| source.to_string(), |text| text.replace("\\\"", "\""));
    Ok((
        script::convert(lit(ScalarValue::Utf8View(Some(text))), Type::String, target.value_type, &source.span()),
        target.value_type,
    ))
}
