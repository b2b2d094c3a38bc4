//! Filters as the server's SQL.

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Between, BinaryExpr, Expr, Operator};

use super::{Column, Database, Source, Test};

/// A longer condition could pass a server's limit on the size of a query.
const MAX_BYTES: usize = 64 << 10;

/// `None` unless the server chooses exactly the rows that Lineal would.
pub(crate) fn condition(database: &dyn Database, source: &Source, filter: &Expr) -> Option<String> {
    Writer { database, source }.write(filter, true).filter(|sql| sql.len() <= MAX_BYTES && !source.is_verbatim)
}

struct Writer<'w> {
    database: &'w dyn Database,
    source: &'w Source,
}

impl Writer<'_> {
    /// True for the rows in which `filter` is `wanted`. `NOT` goes down to the tests, so that null may count as false.
    fn write(&self, filter: &Expr, wanted: bool) -> Option<String> {
        match filter {
            Expr::Not(inner) => self.write(inner, !wanted),
            Expr::IsNull(value) => self.database.test(self.column(value)?, &Test::IsNull(wanted)),
            Expr::IsNotNull(value) => self.database.test(self.column(value)?, &Test::IsNull(!wanted)),
            Expr::Column(_) => self.database.test(self.column(filter)?, &Test::Compare("=", &wanted.into())),
            Expr::Between(Between { expr, negated, low, high }) => {
                let within = expr.clone().gt_eq(*low.clone()).and(expr.clone().lt_eq(*high.clone()));
                self.write(&within, wanted != *negated)
            }
            Expr::InList(list) if !list.list.is_empty() => {
                let column = self.column(&list.expr)?;
                let values = list.list.iter().map(|value| constant(value, column)).collect::<Option<_>>()?;
                self.database.test(column, &Test::Among(wanted != list.negated, values))
            }
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) => {
                let joiner = if (*op == Operator::And) == wanted { "AND" } else { "OR" };
                Some(format!("({} {joiner} {})", self.write(left, wanted)?, self.write(right, wanted)?))
            }
            Expr::BinaryExpr(BinaryExpr { left, op, right }) => {
                let (column, op, value) = match self.column(left) {
                    Some(column) => (column, *op, right),
                    None => (self.column(right)?, op.swap()?, left),
                };
                let operator = match if wanted { op } else { op.negate()? } {
                    Operator::Eq => "=",
                    Operator::NotEq => "<>",
                    Operator::Lt => "<",
                    Operator::LtEq => "<=",
                    Operator::Gt => ">",
                    Operator::GtEq => ">=",
                    _ => return None,
                };
                self.database.test(column, &Test::Compare(operator, constant(value, column)?))
            }
            _ => None,
        }
    }

    fn column(&self, value: &Expr) -> Option<&Column> {
        self.source.column(&value.try_as_col()?.name)
    }
}

/// Floats stay out: servers differ on NaN and on the sign of zero.
fn constant<'e>(value: &'e Expr, column: &Column) -> Option<&'e ScalarValue> {
    let value = value.as_literal().filter(|value| !value.is_null())?;
    let types = [&value.data_type(), column.field.data_type()];
    let is_alike = types.iter().all(|one| one.is_string())
        || types.iter().all(|one| one.is_integer() || one.is_decimal())
        || (types[0] == types[1] && !types[0].is_floating() && !types[0].is_nested());
    is_alike.then_some(value)
}
