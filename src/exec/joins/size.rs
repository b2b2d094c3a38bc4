//! How many rows a plan gives, judged from its tables' sizes and the bounds of their columns.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{ColumnStatistics, DFSchema, ScalarValue};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Aggregate, Expr, FetchType, Join, JoinType, LogicalPlan, TableScan};

use super::selectivity::selectivity;

#[derive(Debug, Clone)]
pub(super) struct Size {
    pub rows: f64,
    /// The rows of its largest table.
    pub table_rows: f64,
    pub columns: Vec<Spread>,
}

/// A column's values, as they are in its table.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Spread {
    pub bounds: Option<(f64, f64)>,
    /// At most so many.
    pub distinct: Option<f64>,
}

/// Of numbers and of dates.
pub(super) fn as_number(value: &ScalarValue) -> Option<f64> {
    let value = match value.data_type() {
        DataType::Date32 => &value.cast_to(&DataType::Int32).ok()?,
        DataType::Timestamp(..) => &value.cast_to(&DataType::Int64).ok()?,
        other if other.is_numeric() => value,
        _ => return None,
    };
    match value.cast_to(&DataType::Float64).ok()? {
        ScalarValue::Float64(number) => number.filter(|number| number.is_finite()),
        _ => None,
    }
}

impl Spread {
    fn of_column(known: &ColumnStatistics, data_type: &DataType, rows: f64) -> Self {
        let bounds =
            known.min_value.get_value().and_then(as_number).zip(known.max_value.get_value().and_then(as_number));
        let is_whole = data_type.is_integer() || *data_type == DataType::Date32;
        Self {
            bounds,
            distinct: bounds.filter(|_| is_whole).map(|(least, most)| (most - least + 1.0).clamp(1.0, rows)),
        }
    }
}

impl Size {
    pub fn of(plan: &LogicalPlan, inputs: &[Self]) -> Option<Self> {
        let unknown = vec![Spread::default(); plan.schema().fields().len()];
        let size = match (plan, inputs) {
            (LogicalPlan::TableScan(scan), _) => Self::of_table(scan)?,
            (LogicalPlan::Filter(filter), [input]) => {
                let share = selectivity(&filter.predicate, &|expr| input.spread(expr, filter.input.schema()));
                Self { rows: input.rows * share, ..input.clone() }
            }
            (LogicalPlan::Projection(projection), [input]) => {
                let columns = projection.expr.iter().map(|expr| input.spread(expr, projection.input.schema()));
                Self { columns: columns.collect(), ..*input }
            }
            (LogicalPlan::Aggregate(aggregate), [input]) => input.grouped(aggregate, unknown),
            (LogicalPlan::Join(join), [left, right]) => Self::joined(join, left, right, unknown),
            (LogicalPlan::Sort(sort), [input]) => input.limited(sort.fetch),
            (LogicalPlan::Limit(limit), [input]) if let Ok(FetchType::Literal(rows)) = limit.get_fetch_type() => {
                input.limited(rows)
            }
            (LogicalPlan::SubqueryAlias(_), [input]) => input.clone(),
            (LogicalPlan::Window(_), [input]) => Self { columns: overlaid(&input.columns, unknown), ..*input },
            (LogicalPlan::Union(_), _) => {
                let rows = inputs.iter().map(|input| input.rows).sum();
                Self { rows, table_rows: rows, columns: unknown }
            }
            _ => return None,
        };
        Some(Self { rows: size.rows.max(1.0), ..size })
    }

    fn of_table(scan: &TableScan) -> Option<Self> {
        let known = source_as_provider(&scan.source).ok()?.statistics()?;
        let (rows, schema) = ((*known.num_rows.get_value()?).max(1) as f64, scan.source.schema());
        let spread = |field: &datafusion::arrow::datatypes::FieldRef| {
            let column = schema.index_of(field.name()).ok().and_then(|position| known.column_statistics.get(position));
            column.map_or_else(Spread::default, |column| Spread::of_column(column, field.data_type(), rows))
        };
        Some(Self { rows, table_rows: rows, columns: scan.projected_schema.fields().iter().map(spread).collect() })
    }

    pub fn spread(&self, expr: &Expr, schema: &DFSchema) -> Spread {
        match expr {
            Expr::Alias(named) => self.spread(&named.expr, schema),
            // The bounds may be in another unit by now.
            Expr::Cast(cast) => Spread { bounds: None, ..self.spread(&cast.expr, schema) },
            Expr::Column(column) => schema
                .maybe_index_of_column(column)
                .and_then(|position| self.columns.get(position))
                .copied()
                .unwrap_or_default(),
            _ => Spread::default(),
        }
    }

    fn limited(&self, rows: Option<usize>) -> Self {
        Self { rows: rows.map_or(self.rows, |rows| self.rows.min(rows as f64)), ..self.clone() }
    }

    fn grouped(&self, aggregate: &Aggregate, unknown: Vec<Spread>) -> Self {
        let keys: Vec<Spread> =
            aggregate.group_expr.iter().map(|key| self.spread(key, aggregate.input.schema())).collect();
        let groups: f64 = keys.iter().map(|key| key.distinct.unwrap_or(self.rows.sqrt())).product();
        Self { rows: groups.min(self.rows), table_rows: groups.min(self.table_rows), columns: overlaid(&keys, unknown) }
    }

    /// How many values the keys of a join can have. A row is taken to find one partner in the smaller table, as a foreign
    /// key does. Where nothing is known of a key, it is taken to have few values, so that such a join is put off.
    pub fn key_values(&self, other: &Self, keys: impl Iterator<Item = (Spread, Spread)>) -> f64 {
        let smaller = self.table_rows.min(other.table_rows);
        let values = |(ours, theirs): (Spread, Spread)| {
            ours.distinct.into_iter().chain(theirs.distinct).reduce(f64::min).unwrap_or(smaller.sqrt())
        };
        keys.map(values).product::<f64>().min(smaller).max(1.0)
    }

    fn joined(join: &Join, left: &Self, right: &Self, unknown: Vec<Spread>) -> Self {
        let keys =
            join.on.iter().map(|(l, r)| (left.spread(l, join.left.schema()), right.spread(r, join.right.schema())));
        let values = left.key_values(right, keys);
        let pairs = left.rows * right.rows / values * if join.filter.is_some() { 0.5 } else { 1.0 };
        let matched = |side: &Self| side.rows.min(pairs);
        let both = [&left.columns[..], &right.columns].concat();
        let (rows, columns) = match join.join_type {
            JoinType::Inner => (pairs, &both),
            JoinType::Left => (pairs.max(left.rows), &both),
            JoinType::Right => (pairs.max(right.rows), &both),
            JoinType::Full => (pairs.max(left.rows).max(right.rows), &both),
            JoinType::LeftSemi => (matched(left), &left.columns),
            JoinType::RightSemi => (matched(right), &right.columns),
            JoinType::LeftAnti | JoinType::LeftMark => (left.rows, &left.columns),
            JoinType::RightAnti | JoinType::RightMark => (right.rows, &right.columns),
        };
        Self { rows, table_rows: left.table_rows.max(right.table_rows), columns: overlaid(columns, unknown) }
    }
}

fn overlaid(first: &[Spread], mut all: Vec<Spread>) -> Vec<Spread> {
    all.iter_mut().zip(first).for_each(|(column, known)| *column = *known);
    all
}
