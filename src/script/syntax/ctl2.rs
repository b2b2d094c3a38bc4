//! CTL2 tokens to the tree.

use std::ops::Range;

use super::ctl2_tokens::{Token, tokenize};
use super::{
    Binary, Binding, Expression, ExpressionKind, Function, Literal, MAX_DEPTH, Program, Statement, StatementKind,
    too_deep, unsupported,
};
use crate::error::{Error, Excerpt, Result, Span};
use crate::script::Type;

/// From the loosest binding to the tightest.
const LEVELS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!=", "~=", "?="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

pub(super) fn parse_program(code: &Excerpt) -> Result<Program> {
    let mut parser = Parser::new(code)?;
    let mut program = Program::default();
    while !matches!(parser.peek(0), Token::End) {
        if parser.take("function") {
            program.functions.push(parser.function()?);
        } else {
            program.statements.push(parser.statement()?);
        }
    }
    Ok(program)
}

pub(super) fn parse_expression(code: &Excerpt) -> Result<Expression> {
    let mut parser = Parser::new(code)?;
    let expression = parser.expression()?;
    parser.take(";");
    if matches!(parser.peek(0), Token::End) {
        Ok(expression)
    } else {
        Err(parser.expected("the end of the expression"))
    }
}

struct Parser<'c> {
    code: &'c Excerpt,
    /// In reverse, so that the next token is the last.
    tokens: Vec<(Token, Range<usize>)>,
    taken_up_to: usize,
    depth: usize,
}

impl<'c> Parser<'c> {
    fn new(code: &'c Excerpt) -> Result<Self> {
        Ok(Self { code, tokens: tokenize(code)?.into_iter().rev().collect(), taken_up_to: 0, depth: 0 })
    }

    fn function(&mut self) -> Result<Function> {
        self.word("the type that the function returns")?;
        if self.is("[") {
            return Err(unsupported(&self.here(), "lists and maps are"));
        }
        let span = self.here();
        let name = self.word("the function's name")?;
        self.expect("(")?;
        while !self.take(")") {
            if !(self.take(",") || self.take("[") || self.take("]")) {
                self.word("a parameter or `)`")?;
            }
        }
        self.expect("{")?;
        let body = self.statements_until(&["}"])?;
        self.expect("}")?;
        Ok(Function { name, body, span })
    }

    fn statements_until(&mut self, ends: &[&str]) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !ends.iter().any(|end| self.is(end)) {
            if matches!(self.peek(0), Token::End) {
                return Err(self.expected("`}`"));
            }
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        let start = self.start();
        self.descend()?;
        let kind = self.statement_kind()?;
        self.depth -= 1;
        Ok(Statement { kind, span: self.since(start) })
    }

    fn statement_kind(&mut self) -> Result<StatementKind> {
        for (words, what) in [
            (&["for", "foreach", "while", "do", "continue"][..], "loops are"),
            (&["import"], "imports are"),
            (&["try"], "`try` is"),
        ] {
            if words.iter().any(|word| self.is(word)) {
                return Err(unsupported(&self.here(), what));
            }
        }
        if self.take("{") {
            let statements = self.statements_until(&["}"])?;
            self.expect("}")?;
            return Ok(StatementKind::Block(statements));
        }
        if self.take("if") {
            let (condition, then) = (self.parenthesised()?, Box::new(self.statement()?));
            let otherwise = self.take("else").then(|| self.statement()).transpose()?.map(Box::new);
            return Ok(StatementKind::If { condition, then, otherwise });
        }
        if self.take("switch") {
            return self.switch();
        }
        let kind = if self.is(";") {
            StatementKind::Sequence(Vec::new())
        } else if self.take("break") {
            StatementKind::Break
        } else if self.take("return") {
            StatementKind::Return((!self.is(";")).then(|| self.expression()).transpose()?)
        } else if matches!((self.peek(0), self.peek(1)), (Token::Word(_), Token::Word(_) | Token::Symbol("["))) {
            self.declarations()?
        } else {
            self.assignment_or_call()?
        };
        self.expect(";")?;
        Ok(kind)
    }

    fn switch(&mut self) -> Result<StatementKind> {
        let (subject, mut cases) = (self.parenthesised()?, Vec::new());
        self.expect("{")?;
        while !self.take("}") {
            let label =
                if self.take("default") { None } else { Some(self.expect("case").and_then(|()| self.expression())?) };
            self.expect(":")?;
            cases.push((label, self.statements_until(&["case", "default", "}"])?));
        }
        Ok(StatementKind::Switch { subject, cases })
    }

    fn declarations(&mut self) -> Result<StatementKind> {
        self.take("const");
        let span = self.here();
        let declared = match self.word("a type")?.as_str() {
            _ if self.is("[") => return Err(unsupported(&span, "lists and maps are")),
            "integer" => Type::Integer,
            "long" => Type::Long,
            "number" | "double" => Type::Number,
            "decimal" => Type::ANY_DECIMAL,
            "string" => Type::String,
            "boolean" => Type::Boolean,
            "date" => Type::Date,
            "byte" | "cbyte" => Type::Bytes,
            other => {
                let known = ["integer", "long", "number", "decimal", "string", "boolean", "date", "byte"];
                return Err(span
                    .error(format!("variables of type `{other}` are not supported"))
                    .suggesting(other, known));
            }
        };
        let mut declarations = Vec::new();
        while declarations.is_empty() || self.take(",") {
            let (span, name) = (self.here(), self.word("a variable's name")?);
            let value = self.take("=").then(|| self.expression()).transpose()?;
            declarations.push(Statement {
                kind: StatementKind::Declare { name, binding: Binding::Typed(declared), value },
                span,
            });
        }
        Ok(StatementKind::Sequence(declarations))
    }

    fn assignment_or_call(&mut self) -> Result<StatementKind> {
        let prefix = self.take_any(&["++", "--"]);
        let target = self.expression()?;
        let Some(symbol) = prefix.or_else(|| self.take_any(&["++", "--", "=", "+=", "-=", "*=", "/=", "%="])) else {
            return Ok(StatementKind::Evaluate(target));
        };
        let value = match symbol {
            "++" | "--" => Expression { kind: ExpressionKind::Literal(Literal::Integer(1)), span: target.span.clone() },
            _ => self.expression()?,
        };
        Ok(StatementKind::Assign { target, operator: Binary::from_symbol(&symbol[..1]), value })
    }

    fn parenthesised(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")")?;
        Ok(expression)
    }

    fn expression(&mut self) -> Result<Expression> {
        let start = self.start();
        self.descend()?;
        let mut expression = self.binary(0)?;
        if self.take("?") {
            let then = self.expression()?;
            self.expect(":")?;
            let kind = ExpressionKind::Conditional(Box::new([expression, then, self.expression()?]));
            expression = Expression { kind, span: self.since(start) };
        }
        self.depth -= 1;
        Ok(expression)
    }

    fn binary(&mut self, level: usize) -> Result<Expression> {
        let Some(symbols) = LEVELS.get(level) else { return self.unary() };
        let (start, depth) = (self.start(), self.depth);
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = self.take_any(symbols) {
            self.descend()?;
            let right = self.binary(level + 1)?;
            let kind = match Binary::from_symbol(symbol) {
                Some(operator) => ExpressionKind::Binary(Box::new(left), operator, Box::new(right)),
                None => ExpressionKind::Call(
                    if symbol == "~=" { "matches" } else { "containsMatch" }.to_owned(),
                    vec![left, right],
                ),
            };
            left = Expression { kind, span: self.since(start) };
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        let (start, depth) = (self.start(), self.depth);
        if let Some(symbol) = self.take_any(&["!", "-"]) {
            self.descend()?;
            let operand = Box::new(self.unary()?);
            self.depth = depth;
            let kind = if symbol == "!" { ExpressionKind::Not(operand) } else { ExpressionKind::Negate(operand) };
            return Ok(Expression { kind, span: self.since(start) });
        }
        let mut expression = self.primary()?;
        // `x.trim()` is another way to write `trim(x)`.
        while self.take(".") {
            self.descend()?;
            let name = self.word("a function's name")?;
            expression = Expression { kind: self.call(name, vec![expression])?, span: self.since(start) };
        }
        self.depth = depth;
        if self.is("[") { Err(unsupported(&self.here(), "lists and maps are")) } else { Ok(expression) }
    }

    fn primary(&mut self) -> Result<Expression> {
        let (span, start) = (self.here(), self.start());
        match self.peek(0) {
            Token::Symbol("(") => return self.parenthesised(),
            Token::Symbol("[" | "{") => return Err(unsupported(&span, "lists and maps are")),
            Token::Symbol(_) | Token::End => return Err(self.expected("a value")),
            _ => {}
        }
        let kind = match self.advance() {
            Token::Literal(literal) => ExpressionKind::Literal(literal),
            Token::Field(reference) => ExpressionKind::Field(reference),
            Token::Word(word) => match word.as_str() {
                "null" => ExpressionKind::Literal(Literal::Null),
                "true" | "false" => ExpressionKind::Literal(Literal::Boolean(word == "true")),
                "lookup" | "sequence" | "dictionary" => return Err(unsupported(&span, &format!("`{word}` is"))),
                _ if self.is("(") => self.call(word, Vec::new())?,
                _ => ExpressionKind::Name(word),
            },
            Token::Symbol(_) | Token::End => return Err(span.error("expected a value")),
        };
        Ok(Expression { kind, span: self.since(start) })
    }

    fn call(&mut self, name: String, mut arguments: Vec<Expression>) -> Result<ExpressionKind> {
        self.expect("(")?;
        while !self.take(")") {
            arguments.push(self.expression()?);
            if !self.take(",") && !self.is(")") {
                return Err(self.expected("`,` or `)`"));
            }
        }
        Ok(ExpressionKind::Call(name, arguments))
    }

    fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[self.tokens.len().saturating_sub(ahead + 1)].0
    }

    fn advance(&mut self) -> Token {
        let Some((token, range)) = self.tokens.pop_if(|(token, _)| !matches!(token, Token::End)) else {
            return Token::End;
        };
        self.taken_up_to = range.end;
        token
    }

    fn is(&self, text: &str) -> bool {
        match self.peek(0) {
            Token::Word(word) => word == text,
            Token::Symbol(symbol) => *symbol == text,
            _ => false,
        }
    }

    fn take(&mut self, text: &str) -> bool {
        self.is(text).then(|| self.advance()).is_some()
    }

    fn take_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        texts.iter().copied().find(|text| self.take(text))
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn word(&mut self, what: &str) -> Result<String> {
        let Token::Word(word) = self.peek(0) else { return Err(self.expected(what)) };
        let word = word.clone();
        self.advance();
        Ok(word)
    }

    fn expected(&self, what: &str) -> Error {
        match self.peek(0) {
            Token::End => self.here().error(format!("expected {what}, but the script ends")),
            _ => self.here().error(format!("expected {what}, found `{}`", &self.code[self.next_range()])),
        }
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(too_deep(&self.here())) } else { Ok(()) }
    }

    fn next_range(&self) -> Range<usize> {
        self.tokens[self.tokens.len() - 1].1.clone()
    }

    fn start(&self) -> usize {
        self.next_range().start
    }

    fn here(&self) -> Span {
        self.code.span_of(self.next_range())
    }

    fn since(&self, start: usize) -> Span {
        self.code.span_of(start..self.taken_up_to.max(start))
    }
}
