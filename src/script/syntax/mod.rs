//! The tree into which every syntax parses.

mod ctl2;
mod ctl2_expressions;
mod ctl2_tokens;
mod javascript;
mod javascript_expressions;
pub(super) mod rules;
mod style;

use std::cmp::Ordering;

pub(crate) use self::style::{Style, Syntax, java_class};
use serde::{Deserialize, Serialize};

use super::Type;
use super::call::RETURN_CODES;
use super::item::{Item, Step};
use super::library::{LOG_LEVELS, UNITS};
use crate::error::{Error, Span};

const MAX_SCRIPT_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 500;

#[derive(Debug, Default)]
pub(crate) struct Program {
    /// What stands outside the functions.
    pub statements: Vec<Statement>,
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<(String, TypeName)>,
    pub returns: TypeName,
    pub body: Vec<Statement>,
    pub span: Span,
}

/// A type as CTL2 writes it.
#[derive(Debug, Clone)]
pub(crate) enum TypeName {
    /// Also `void`, and whatever JavaScript declares.
    Any,
    Single(Type),
    List(Box<TypeName>),
    Map(Box<TypeName>, Box<TypeName>),
    Record(String, Span),
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    Declare {
        name: String,
        binding: Binding,
        value: Option<Expression>,
    },
    /// Of a list, a map, a record or a `variant`.
    DeclareCompound {
        name: String,
        declared: TypeName,
        value: Option<Expression>,
    },
    /// With an operator, as in `x += 1`.
    Assign {
        target: Expression,
        operator: Option<Binary>,
        value: Expression,
    },
    Evaluate(Expression),
    If {
        condition: Expression,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
    },
    /// A case without a label is the default.
    Switch {
        subject: Expression,
        cases: Vec<(Option<Expression>, Vec<Statement>)>,
    },
    /// `for`, `while` and `do`.
    Loop {
        condition: Option<Expression>,
        step: Option<Box<Statement>>,
        body: Box<Statement>,
        tests_first: bool,
    },
    Each {
        name: String,
        declared: TypeName,
        items: Expression,
        body: Box<Statement>,
    },
    /// The handler has a name for the error.
    Try {
        body: Box<Statement>,
        handler: Option<(String, Box<Statement>)>,
        finally: Option<Box<Statement>>,
    },
    Import(String),
    /// The two loops of rules, whose variables are numbered in the order in which they appear.
    For {
        variable: usize,
        items: Expression,
        body: Box<Statement>,
    },
    While {
        condition: Expression,
        body: Box<Statement>,
    },
    Break,
    Continue,
    /// Makes a variable a new one of the same value, so that closures keep the old one.
    Detach(String),
    Return(Option<Expression>),
    Block(Vec<Statement>),
    /// Statements that share the scope around them, as in `let a, b`.
    Sequence(Vec<Statement>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binding {
    Typed(Type),
    Let,
    Const,
    Var,
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum ExpressionKind {
    Literal(Literal),
    Name(String),
    Field(FieldReference),
    Not(Box<Expression>),
    Negate(Box<Expression>),
    Binary(Box<Expression>, Binary, Box<Expression>),
    Conditional(Box<[Expression; 3]>),
    /// A method is a function whose name starts with a dot, and whose first argument is the receiver.
    Call(String, Vec<Expression>),
    List(Vec<Expression>),
    Map(Vec<(Expression, Expression)>),
    /// `a.b` is `a["b"]`.
    Index(Box<Expression>, Box<Expression>),
    /// CTL2's `a.*`.
    AllFields(Box<Expression>),
    Function(Box<Function>),
    /// An assignment whose value is used: the old one after `x++`, and otherwise the new.
    Assignment {
        target: Box<Expression>,
        operator: Option<Binary>,
        value: Box<Expression>,
        gives_old: bool,
    },
    /// The untyped values of rules.
    Constant(Item),
    Path(Path),
}

#[derive(Debug)]
pub(crate) struct Path {
    pub root: Root,
    pub selectors: Vec<Selector>,
}

#[derive(Debug)]
pub(crate) enum Root {
    /// `IN`. `OUT` is a path from `Output`.
    Body,
    Input,
    Output,
    Environment,
    Variable(usize),
    Result(Box<Expression>),
}

#[derive(Debug)]
pub(crate) enum Selector {
    Fixed(Step),
    Computed(Expression),
}

impl Path {
    pub fn computed(&self) -> impl Iterator<Item = &Expression> {
        self.selectors
            .iter()
            .filter_map(|selector| if let Selector::Computed(name) = selector { Some(name) } else { None })
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Literal {
    Null,
    Boolean(bool),
    Integer(i32),
    Long(i64),
    Number(f64),
    Decimal(i128, i8),
    Text(String),
    Date(i64),
}

#[derive(Debug, Clone)]
pub(crate) struct FieldReference {
    /// `None` in the older forms, which mean the output when assigned to and the input when read.
    pub side: Option<Side>,
    pub port: Port,
    /// `None` for `*`.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    In,
    Out,
}

#[derive(Debug, Clone)]
pub(crate) enum Port {
    Number(usize),
    /// The name of the port's record.
    Named(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// `===` and `!==`, which convert no text to a number.
    Strict(Comparison),
    And,
    Or,
    IfNull,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// `None` stands for values that differ and have no order.
    #[inline]
    pub fn holds(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Equal => order == Some(Ordering::Equal),
            Self::NotEqual => order != Some(Ordering::Equal),
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        }
    }
}

impl Expression {
    fn literal(literal: Literal, span: &Span) -> Self {
        Self { kind: ExpressionKind::Literal(literal), span: span.clone() }
    }

    fn text(text: &str, span: &Span) -> Self {
        Self::literal(Literal::Text(text.to_owned()), span)
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let ExpressionKind::Literal(Literal::Text(text)) = &self.kind { Some(text) } else { None }
    }

    /// A second mention of a variable or a field.
    fn place_again(&self) -> Option<Self> {
        let kind = match &self.kind {
            ExpressionKind::Name(name) => ExpressionKind::Name(name.clone()),
            ExpressionKind::Field(field) if field.side == Some(Side::Out) => ExpressionKind::Field(field.clone()),
            ExpressionKind::Index(whole, part) => {
                ExpressionKind::Index(Box::new(whole.place_again()?), Box::new(Self::text(part.as_text()?, &part.span)))
            }
            _ => return None,
        };
        Some(Self { kind, span: self.span.clone() })
    }

    pub fn changes_date(&self) -> bool {
        matches!(&self.kind, ExpressionKind::Call(name, _)
            if name == "trunc" || name == "truncDate" || (name.starts_with(".set") && name != ".set"))
    }

    /// Dates are values, so a call that would change one in place assigns to what holds it.
    fn into_statement(self) -> StatementKind {
        match self.kind {
            ExpressionKind::Assignment { target, operator, value, .. } => {
                StatementKind::Assign { target: *target, operator, value: *value }
            }
            ExpressionKind::Call(_, ref arguments)
                if self.changes_date()
                    && let Some(target) = arguments.first().and_then(Self::place_again) =>
            {
                StatementKind::Assign { target, operator: None, value: self }
            }
            _ => StatementKind::Evaluate(self),
        }
    }
}

impl Binary {
    /// The operators that the syntaxes spell alike.
    fn from_symbol(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "||" => Self::Or,
            "&&" => Self::And,
            "==" => Self::Compare(Comparison::Equal),
            "!=" => Self::Compare(Comparison::NotEqual),
            "<" => Self::Compare(Comparison::Less),
            "<=" => Self::Compare(Comparison::LessOrEqual),
            ">" => Self::Compare(Comparison::Greater),
            ">=" => Self::Compare(Comparison::GreaterOrEqual),
            "+" => Self::Arithmetic(Arithmetic::Add),
            "-" => Self::Arithmetic(Arithmetic::Subtract),
            "*" => Self::Arithmetic(Arithmetic::Multiply),
            "/" => Self::Arithmetic(Arithmetic::Divide),
            "%" => Self::Arithmetic(Arithmetic::Remainder),
            _ => return None,
        })
    }
}

impl Literal {
    pub fn value_type(&self) -> Type {
        match *self {
            Self::Null => Type::Null,
            Self::Boolean(_) => Type::Boolean,
            Self::Integer(_) => Type::Integer,
            Self::Long(_) => Type::Long,
            Self::Number(_) => Type::Number,
            Self::Decimal(value, scale) => Type::of_digits(value, scale),
            Self::Text(_) => Type::String,
            Self::Date(_) => Type::Date,
        }
    }

    /// The value of a name that no variable has taken.
    pub(super) fn named(name: &str, syntax: Syntax) -> Option<Self> {
        Some(match name {
            _ if let Some((_, code)) = RETURN_CODES.iter().find(|(known, _)| *known == name) => Self::Integer(*code),
            _ if UNITS.contains(&name) || LOG_LEVELS.contains(&name) => Self::Text(name.to_owned()),
            "NaN" if syntax == Syntax::JavaScript => Self::Number(f64::NAN),
            "Infinity" if syntax == Syntax::JavaScript => Self::Number(f64::INFINITY),
            _ => return None,
        })
    }

    pub(super) fn negated(&self) -> Option<Self> {
        Some(match *self {
            Self::Integer(value) => Self::Integer(value.checked_neg()?),
            Self::Long(value) => Self::Long(value.checked_neg()?),
            Self::Number(value) => Self::Number(-value),
            Self::Decimal(value, scale) => Self::Decimal(-value, scale),
            _ => return None,
        })
    }

    /// A number with a fraction or an exponent: a float, unless that would lose some of its digits.
    pub(super) fn fractional(text: &str) -> Option<Self> {
        let significant =
            text.trim_start_matches(['0', '.']).trim_end_matches('0').bytes().filter(u8::is_ascii_digit).count();
        Self::decimal(text).filter(|_| significant > 17).or_else(|| text.parse().ok().map(Self::Number))
    }

    /// A float as the decimal that it spells, so that `price * 1.2` is exact.
    pub(super) fn spelled_exactly(number: f64) -> Option<Self> {
        Self::decimal(&number.to_string())
    }

    fn decimal(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let value = format!("{whole}{fraction}").parse().ok().filter(|&value| crate::text::decimal::fits(value, 38))?;
        (fraction.len() <= 38).then_some(Self::Decimal(value, fraction.len() as i8))
    }

    pub(super) fn whole(value: i64) -> Self {
        i32::try_from(value).map_or(Self::Long(value), Self::Integer)
    }
}

fn too_deep(span: &Span) -> Error {
    span.error(format!("the script nests more than {MAX_DEPTH} levels deep, the limit"))
}

fn unsupported(span: &Span, what: &str) -> Error {
    span.error(format!("{what} not supported in scripts"))
}
