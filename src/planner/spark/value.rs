use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{self, Expr, ident, lit};

use super::coercion::{Texts, can_cast, is_plain_cast, widest};
use super::kernels::{self, Body, Kernel, Work};
use super::relation::Attribute;
use super::types::ddl;
use crate::error::{Error, Result};

/// An expression with its type, and the name that Spark would give its column.
#[derive(Clone)]
pub(super) struct Value {
    pub expr: Expr,
    pub of: DataType,
    pub name: String,
    /// If it is a column as it stands.
    pub attribute: Option<Attribute>,
    /// Whether the name is that of a column or an alias, and not made up.
    pub is_named: bool,
}

impl Value {
    pub fn new(expr: Expr, of: DataType) -> Self {
        Self { expr, of, name: String::new(), attribute: None, is_named: false }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, DataType::Boolean)
    }

    pub fn literal(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        let of = value.data_type();
        let name = value.to_array().ok().and_then(|array| kernels::text_of(&array, 0, "NULL").ok()).unwrap_or_default();
        Self::new(lit(value), of).shown(name)
    }

    pub fn null(of: &DataType) -> Result<Self> {
        Ok(Self::new(lit(ScalarValue::try_from(of)?), of.clone()))
    }

    pub fn of_attribute(attribute: &Attribute) -> Self {
        let value = Self::new(ident(&attribute.column), attribute.of.clone()).aliased(&attribute.name);
        Self { attribute: Some(attribute.clone()), ..value }
    }

    pub fn kernel(name: &'static str, body: Body, arguments: impl IntoIterator<Item = Self>, of: DataType) -> Self {
        let arguments = arguments.into_iter().map(|argument| argument.expr).collect();
        Self::new(Kernel { name, work: Work::Columns(body), returns: of.clone() }.call(arguments), of)
    }

    pub fn shown(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), attribute: None, is_named: false, ..self }
    }

    pub fn aliased(self, name: &str) -> Self {
        Self { is_named: true, ..self.shown(name) }
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    /// `what` names it in the error.
    pub fn constant_text(&self, what: &str) -> Result<&str> {
        let text = self.constant().and_then(ScalarValue::try_as_str).flatten();
        text.ok_or_else(|| Error::invalid(format!("{what} must be a string literal")))
    }

    pub fn constant_number(&self, what: &str) -> Result<i64> {
        match self.constant().filter(|_| self.of.is_integer()).map(|value| value.cast_to(&DataType::Int64)) {
            Some(Ok(ScalarValue::Int64(Some(number)))) => Ok(number),
            _ => Err(Error::invalid(format!("{what} must be an integer literal"))),
        }
    }

    /// Keeps the name, as Spark's implicit casts do.
    pub fn cast(self, to: &DataType) -> Result<Self> {
        if self.of == *to {
            return Ok(self);
        }
        if !can_cast(&self.of, to) {
            return Err(Error::invalid(format!(
                "`{}` of type {} cannot be cast to {}",
                self.name,
                ddl(&self.of),
                ddl(to)
            )));
        }
        let (name, is_named) = (self.name.clone(), self.is_named);
        let expr = match self.constant() {
            Some(value) => lit(ScalarValue::try_from_array(&kernels::cast(&value.to_array()?, to)?, 0)?),
            None if is_plain_cast(&self.of, to) => logical_expr::cast(self.expr, to.clone()),
            None => Self::kernel("cast", |call| kernels::cast(&call.columns[0], call.returns), [self], to.clone()).expr,
        };
        Ok(Self { expr, of: to.clone(), name, attribute: None, is_named })
    }

    /// The processor makes a NaN with a sign, which Arrow would sort first and group apart.
    pub fn with_one_nan(self) -> Self {
        let of = self.of.clone();
        if of.is_floating() { Self::kernel("nan", kernels::numbers::one_nan, [self], of) } else { self }
    }

    pub fn condition(self) -> Result<Expr> {
        if !matches!(self.of, DataType::Boolean | DataType::Null) {
            return Err(Error::invalid(format!(
                "the condition `{}` is of type {}, not BOOLEAN",
                self.name,
                ddl(&self.of)
            )));
        }
        Ok(self.cast(&DataType::Boolean)?.expr)
    }
}

pub(super) fn names_of(values: &[Value]) -> String {
    values.iter().map(|value| value.name.as_str()).collect::<Vec<_>>().join(", ")
}

pub(super) fn exprs_of(values: impl IntoIterator<Item = Value>) -> Vec<Expr> {
    values.into_iter().map(|value| value.expr).collect()
}

/// The values in their one type.
pub(super) fn unified(values: Vec<Value>, texts: Texts, what: &str) -> Result<(Vec<Value>, DataType)> {
    let of = widest(values.iter().map(|value| &value.of), texts, what)?;
    Ok((values.into_iter().map(|value| value.cast(&of)).collect::<Result<_>>()?, of))
}
