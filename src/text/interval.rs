//! Lengths of time, such as `90 minutes`.

use std::time::Duration;

use datafusion::arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use datafusion::arrow::datatypes::IntervalMonthDayNano;

/// `None` if it is negative, or has no unit, which Arrow would take for months.
pub(crate) fn interval(text: &str) -> Option<IntervalMonthDayNano> {
    let length = parse_interval_month_day_nano(text).ok().filter(|_| text.trim_end().ends_with(char::is_alphabetic))?;
    (length.months >= 0 && length.days >= 0 && length.nanoseconds >= 0).then_some(length)
}

/// A month counts as 31 days.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    let IntervalMonthDayNano { months, days, nanoseconds } = interval(text)?;
    Some(Duration::from_secs((months as u64 * 31 + days as u64) * 86_400) + Duration::from_nanos(nanoseconds as u64))
}
