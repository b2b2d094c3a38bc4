//! The tree into which every syntax parses.

mod ctl2;
mod ctl2_tokens;
mod javascript;
pub(super) mod rules;

use super::Type;
use super::item::{Item, Step};
use crate::error::{Error, Excerpt, Result, Span};

const MAX_SCRIPT_BYTES: usize = 512 << 10;
const MAX_DEPTH: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Syntax {
    JavaScript,
    Ctl2,
}

impl Syntax {
    pub fn of(code: &Excerpt) -> Result<Self> {
        let start = code.trim_start();
        if code.len() > MAX_SCRIPT_BYTES {
            Err(code.error("the script is larger than 512 KiB, the limit"))
        } else if start.starts_with("//#CTL2") || start.starts_with("//CTL2") {
            Ok(Self::Ctl2)
        } else if ["//#TL", "//#CTL1", "import org.", "import java.", "public class", "package "]
            .iter()
            .any(|mark| start.starts_with(mark))
        {
            Err(code.error("Java and CTL1 are not supported; write CTL2 or JavaScript"))
        } else {
            Ok(Self::JavaScript)
        }
    }

    pub fn parse_program(self, code: &Excerpt) -> Result<Program> {
        match self {
            Self::JavaScript => javascript::parse(code),
            Self::Ctl2 => ctl2::parse_program(code),
        }
    }

    pub fn parse_expression(self, code: &Excerpt) -> Result<Expression> {
        if self == Self::Ctl2 {
            return ctl2::parse_expression(code);
        }
        let Program { mut statements, functions } = javascript::parse(code)?;
        match (statements.pop().map(|statement| statement.kind), statements.is_empty() && functions.is_empty()) {
            (Some(StatementKind::Evaluate(expression)), true) => Ok(expression),
            (Some(StatementKind::Assign { .. }), true) => {
                Err(code.error("a filter cannot assign").with_hint("compare with `==`"))
            }
            _ => Err(code.error("a filter is one expression, such as `$in[0].total > 0`")),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    /// What stands outside the functions.
    pub statements: Vec<Statement>,
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub body: Vec<Statement>,
    pub span: Span,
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
    /// Variables are numbered in the order in which they appear.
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

#[derive(Debug)]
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

#[derive(Debug)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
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
    /// A number with a fraction or an exponent: a float, unless that would lose some of its digits.
    fn fractional(text: &str) -> Option<Self> {
        let significant =
            text.trim_start_matches(['0', '.']).trim_end_matches('0').bytes().filter(u8::is_ascii_digit).count();
        Self::decimal(text).filter(|_| significant > 17).or_else(|| text.parse().ok().map(Self::Number))
    }

    fn decimal(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let value = format!("{whole}{fraction}").parse().ok().filter(|&value| crate::text::decimal::fits(value, 38))?;
        (fraction.len() <= 38).then_some(Self::Decimal(value, fraction.len() as i8))
    }

    fn whole(value: i64) -> Self {
        i32::try_from(value).map_or(Self::Long(value), Self::Integer)
    }
}

fn too_deep(span: &Span) -> Error {
    span.error(format!("the script nests more than {MAX_DEPTH} levels deep, the limit"))
}

pub(super) fn unsupported(span: &Span, what: &str) -> Error {
    span.error(format!("{what} not supported in scripts"))
        .with_hint("a script may use assignments, local variables, `if`, `switch` and `return`")
}
