//! The rows that an incremental run reads.

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Field, IntervalMonthDayNano};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use serde_json::Value;

use crate::error::Result;
use crate::planner::sql::type_name;
use crate::project::transforms::{Header, Ties, Transform};
use crate::text::MICROS_PER_DAY;
use crate::text::interval::interval;

pub(crate) struct Window {
    /// The cursor and, if ties are strict, the key, each with the value at which the window starts. Empty for all rows.
    start: Vec<(String, ScalarValue)>,
    ties: Ties,
}

impl Window {
    /// The columns of a saved cursor.
    pub fn columns(header: &Header) -> Vec<String> {
        let tie_breakers =
            header.key.iter().filter(|&column| header.ties == Ties::Strict && Some(column) != header.cursor.as_ref());
        header.cursor.iter().chain(tie_breakers).cloned().collect()
    }

    /// Whether a saved cursor is of the columns that the header names now.
    pub fn fits(saved: &RecordBatch, header: &Header) -> bool {
        saved.schema_ref().fields().iter().map(|field| field.name()).eq(&Self::columns(header))
    }

    pub fn after(saved: Option<&RecordBatch>, transform: &Transform) -> Result<Self> {
        let mut start = Vec::new();
        for (field, values) in saved.iter().flat_map(|saved| saved.schema_ref().fields().iter().zip(saved.columns())) {
            start.push((field.name().clone(), ScalarValue::try_from_array(values, 0)?));
        }
        if let Some((_, cursor)) = start.first_mut()
            && let Some(lookback) = lookback(transform, &cursor.data_type())?
        {
            // A lookback past the least value of the type reads all.
            match cursor.sub_checked(lookback).and_then(|earlier| earlier.cast_to(&cursor.data_type())) {
                Ok(earlier) => *cursor = earlier,
                Err(_) => start.clear(),
            }
        }
        Ok(Self { start, ties: transform.header.ties })
    }

    /// Rows with a null cursor stay, for the policy to judge.
    pub fn filter(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let Some(condition) = self.condition(plan.schema())? else { return Ok(plan) };
        Ok(LogicalPlanBuilder::new(plan).filter(condition)?.build()?)
    }

    /// `None` for all rows.
    pub fn condition(&self, schema: &DFSchema) -> Result<Option<Expr>> {
        let Some((cursor, _)) = self.start.first() else { return Ok(None) };
        let column = |name: &str| schema.qualified_field_with_unqualified_name(name).map(Expr::from);
        let mut condition: Option<Expr> = None;
        for (name, start) in self.start.iter().rev() {
            let (value, start) = (column(name)?, lit(start.clone()));
            condition = Some(match condition {
                Some(later) => value.clone().gt_eq(start.clone()).and(value.gt(start).or(later)),
                None if self.ties == Ties::Strict => value.gt(start),
                None => value.gt_eq(start),
            });
        }
        Ok(Some(condition.into_iter().fold(column(cursor)?.is_null(), |null, later| later.or(null))))
    }
}

pub(super) fn check_cursor(transform: &Transform, cursor: &Field) -> Result<()> {
    let data_type = cursor.data_type();
    if data_type.is_null() {
        return Ok(());
    }
    if !(data_type.is_numeric() || data_type.is_string() || is_time(data_type)) {
        let message = format!(
            "a cursor must be a number, a date, a timestamp or text, but `{}` is {}",
            cursor.name(),
            type_name(data_type)
        );
        return Err(transform.place_of("cursor").error(message));
    }
    // Text may only be a file's guess for a column that has no values yet. A saved cursor settles that.
    if data_type.is_string() { Ok(()) } else { lookback(transform, data_type).map(drop) }
}

fn is_time(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
}

fn lookback(transform: &Transform, cursor: &DataType) -> Result<Option<ScalarValue>> {
    let Some(given) = &transform.header.lookback else { return Ok(None) };
    let text = given.as_str().map_or_else(|| Value::to_string(given), str::to_owned);
    let (value, expected) = if is_time(cursor) {
        // Dates go back by whole days, and rather too far than not far enough.
        let days = |length: IntervalMonthDayNano| {
            let more = (length.nanoseconds as u64).div_ceil(MICROS_PER_DAY as u64 * 1000) as i32;
            IntervalMonthDayNano::new(length.months, length.days.saturating_add(more), 0)
        };
        let length =
            interval(&text).map(|length| if matches!(cursor, DataType::Timestamp(..)) { length } else { days(length) });
        (length.map(|length| ScalarValue::IntervalMonthDayNano(Some(length))), "a time such as `15 minutes`")
    } else if cursor.is_numeric() {
        let is_plain = text.parse::<f64>().is_ok_and(|number| number.is_finite() && number >= 0.0);
        (ScalarValue::try_from_string(text, cursor).ok().filter(|_| is_plain), "a number of that type, 0 or more")
    } else {
        (None, "left out")
    };
    let unfit = || {
        transform
            .place_of("lookback")
            .error(format!("the cursor is {}, so `lookback` must be {expected}", type_name(cursor)))
    };
    value.map(Some).ok_or_else(unfit)
}
