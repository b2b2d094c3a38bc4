//! CTL2 tokens to the tree: expressions.

use super::ctl2::Parser;
use super::ctl2_tokens::Token;
use super::{Binary, Expression, ExpressionKind, Literal};
use crate::error::Result;

/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!=", "~=", "?="], &["<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

impl Parser<'_> {
    pub(super) fn parenthesised(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    pub(super) fn expression(&mut self) -> Result<Expression> {
        let start = self.start();
        self.descend()?;
        let first = self.binary(0)?;
        let kind = match self.take_any(&["?", "=", "+=", "-=", "*=", "/=", "%="]) {
            None => first.kind,
            Some("?") => {
                let then = self.expression()?;
                self.expect(":")?;
                ExpressionKind::Conditional(Box::new([first, then, self.expression()?]))
            }
            Some(symbol) => assignment(first, symbol, self.expression()?, false),
        };
        self.depth -= 1;
        Ok(Expression { kind, span: self.since(start) })
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(symbols) = LEVELS.get(level) else { return self.unary() };
        let (start, depth) = (self.start(), self.depth);
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take_any(symbols) {
            self.descend()?;
            let right = self.binary(level + 1)?;
            let kind = match (Binary::from_symbol(symbol), symbol) {
                (Some(operator), _) => ExpressionKind::Binary(Box::new(left), operator, Box::new(right)),
                (_, "~=") => ExpressionKind::Call("matches".to_owned(), vec![left, right]),
                (_, "?=") => ExpressionKind::Call("containsMatch".to_owned(), vec![left, right]),
                _ => ExpressionKind::Call(symbol.to_owned(), vec![left, right]),
            };
            left = Expression { kind, span: self.since(start) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        let (start, depth) = (self.start(), self.depth);
        let Some(symbol) = self.take_any(&["!", "-", "+", "++", "--"]) else { return self.postfix() };
        self.descend()?;
        let operand = self.unary()?;
        self.depth = depth;
        let kind = match symbol {
            "!" => ExpressionKind::Not(Box::new(operand)),
            "-" => ExpressionKind::Negate(Box::new(operand)),
            "+" => operand.kind,
            _ => counting(operand, symbol, false),
        };
        Ok(Expression { kind, span: self.since(start) })
    }

    fn postfix(&mut self) -> Result<Expression> {
        let (start, depth) = (self.start(), self.depth);
        let mut expression = self.primary()?;
        while let Some(symbol) = self.take_any(&[".", "[", "++", "--"]) {
            self.descend()?;
            let kind = match symbol {
                "." if self.take("*") => ExpressionKind::AllFields(Box::new(expression)),
                "." => match (self.here(), self.word("a name")?) {
                    // `x.trim()` is another way to write `trim(x)`.
                    (_, name) if self.is("(") => self.call(name, vec![expression])?,
                    (span, name) => {
                        ExpressionKind::Index(Box::new(expression), Box::new(Expression::text(&name, &span)))
                    }
                },
                "[" => {
                    let index = self.expression()?;
                    self.expect("]").map(|()| ExpressionKind::Index(Box::new(expression), Box::new(index)))?
                }
                _ => counting(expression, symbol, true),
            };
            expression = Expression { kind, span: self.since(start) };
        }
        self.depth = depth;
        Ok(expression)
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.start();
        match self.peek(0) {
            Token::Symbol("(") => return self.parenthesised(),
            Token::Symbol("[" | "{") => {}
            Token::Symbol(_) | Token::End => return Err(self.expected("a value")),
            _ => {}
        }
        let kind = match self.advance() {
            Token::Literal(literal) => ExpressionKind::Literal(literal),
            Token::Field(reference) => ExpressionKind::Field(reference),
            Token::Word(word) => match word.as_str() {
                "null" => ExpressionKind::Literal(Literal::Null),
                "true" | "false" => ExpressionKind::Literal(Literal::Boolean(word == "true")),
                _ if self.is("(") => self.call(word, Vec::new())?,
                _ => ExpressionKind::Name(word),
            },
            Token::Symbol("[") => ExpressionKind::List(self.separated("]", Self::expression)?),
            _ => ExpressionKind::Map(self.separated("}", |this| {
                let key = this.expression()?;
                this.expect("->")?;
                Ok((key, this.expression()?))
            })?),
        };
        Ok(Expression { kind, span: self.since(start) })
    }

    fn call(&mut self, name: String, mut arguments: Vec<Expression>) -> Result<ExpressionKind> {
        self.expect("(")?;
        arguments.extend(self.separated(")", Self::expression)?);
        Ok(ExpressionKind::Call(name, arguments))
    }
}

fn assignment(target: Expression, symbol: &str, value: Expression, gives_old: bool) -> ExpressionKind {
    let operator = Binary::from_symbol(&symbol[..1]);
    ExpressionKind::Assignment { target: Box::new(target), operator, value: Box::new(value), gives_old }
}

fn counting(target: Expression, symbol: &str, gives_old: bool) -> ExpressionKind {
    let one = Expression::literal(Literal::Integer(1), &target.span);
    assignment(target, symbol, one, gives_old)
}
