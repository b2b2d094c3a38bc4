//! The parser takes all that follows `IS DISTINCT FROM` for its operand, `AND` and `OR` included.

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, UnaryOperator, Value};

/// To be called on each expression after its operands. Brackets are nodes of their own, so an operand that binds more
/// loosely than its operator can only be that fault, or what this has made of it one level below.
pub(super) fn restore_precedence(expr: &mut Expr) {
    let (operand, loose): (&mut Expr, &[BinaryOperator]) = match expr {
        Expr::IsDistinctFrom(_, operand)
        | Expr::IsNotDistinctFrom(_, operand)
        | Expr::UnaryOp { op: UnaryOperator::Not, expr: operand } => {
            (operand, &[BinaryOperator::And, BinaryOperator::Or])
        }
        Expr::BinaryOp { op: BinaryOperator::And, right, .. } => (right, &[BinaryOperator::Or]),
        _ => return,
    };
    if !matches!(operand, Expr::BinaryOp { op, .. } if loose.contains(op)) {
        return;
    }
    let Expr::BinaryOp { left, op, right } = std::mem::replace(operand, Expr::value(Value::Null)) else { return };
    *operand = *left;
    restore_precedence(expr);
    let left = Box::new(std::mem::replace(expr, Expr::value(Value::Null)));
    *expr = Expr::BinaryOp { left, op, right };
}
