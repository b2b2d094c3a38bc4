//! CTL2 tokens to the tree: functions and statements.

use std::ops::Range;

use super::ctl2_tokens::{Token, tokenize};
use super::{
    Binding, Expression, Function, Literal, MAX_DEPTH, Program, Statement, StatementKind, TypeName, too_deep,
    unsupported,
};
use crate::error::{Error, Excerpt, Result, Span};
use crate::script::Type;
use crate::text::Zone;

pub(super) fn parse_program(code: &Excerpt, zone: Zone) -> Result<Program> {
    let mut parser = Parser::new(code, zone)?;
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

pub(super) fn parse_expression(code: &Excerpt, zone: Zone) -> Result<Expression> {
    let mut parser = Parser::new(code, zone)?;
    let expression = parser.expression()?;
    parser.take(";");
    if matches!(parser.peek(0), Token::End) {
        Ok(expression)
    } else {
        Err(parser.expected("the end of the expression"))
    }
}

pub(super) struct Parser<'c> {
    code: &'c Excerpt,
    /// In reverse, so that the next token is the last.
    tokens: Vec<(Token, Range<usize>)>,
    taken_up_to: usize,
    pub depth: usize,
}

impl<'c> Parser<'c> {
    fn new(code: &'c Excerpt, zone: Zone) -> Result<Self> {
        Ok(Self { code, tokens: tokenize(code, zone)?.into_iter().rev().collect(), taken_up_to: 0, depth: 0 })
    }

    fn function(&mut self) -> Result<Function> {
        let returns = self.type_name("the type that the function returns")?;
        let span = self.here();
        let name = self.word("the function's name")?;
        self.expect("(")?;
        let parameters = self.separated(")", |this| {
            this.take("const");
            let declared = this.type_name("a parameter or `)`")?;
            Ok((this.word("the parameter's name")?, declared))
        })?;
        self.expect("{")?;
        let body = self.statements_until(&["}"])?;
        self.expect("}")?;
        Ok(Function { name, parameters, returns, body, span })
    }

    fn type_name(&mut self, what: &str) -> Result<TypeName> {
        let (span, depth) = (self.here(), self.depth);
        self.descend()?;
        let mut declared = match self.word(what)?.as_str() {
            "integer" | "int" => TypeName::Single(Type::Integer),
            "long" => TypeName::Single(Type::Long),
            "number" | "double" => TypeName::Single(Type::Number),
            "decimal" => TypeName::Single(Type::ANY_DECIMAL),
            "string" => TypeName::Single(Type::String),
            "boolean" => TypeName::Single(Type::Boolean),
            "date" => TypeName::Single(Type::Date),
            "byte" | "cbyte" => TypeName::Single(Type::Bytes),
            "void" | "variant" | "record" | "VoidMetadata" => TypeName::Any,
            "list" if self.take("[") => {
                let item = self.type_name("the type of the items")?;
                self.expect("]").map(|()| TypeName::List(Box::new(item)))?
            }
            "map" if self.take("[") => {
                let key = self.type_name("the type of the keys")?;
                self.expect(",")?;
                let item = self.type_name("the type of the values")?;
                self.expect("]").map(|()| TypeName::Map(Box::new(key), Box::new(item)))?
            }
            other => TypeName::Record(other.to_owned(), span),
        };
        while self.take("[") {
            self.descend()?;
            self.expect("]")?;
            declared = TypeName::List(Box::new(declared));
        }
        self.depth = depth;
        Ok(declared)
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
        self.placed(Self::statement_kind)
    }

    fn inner(&mut self) -> Result<Box<Statement>> {
        self.statement().map(Box::new)
    }

    fn placed(&mut self, parse: fn(&mut Self) -> Result<StatementKind>) -> Result<Statement> {
        let start = self.start();
        self.descend()?;
        let kind = parse(self)?;
        self.depth -= 1;
        Ok(Statement { kind, span: self.since(start) })
    }

    fn statement_kind(&mut self) -> Result<StatementKind> {
        Ok(match self.take_any(&["{", "if", "switch", "for", "foreach", "while", "do", "try"]) {
            Some("{") => {
                let statements = self.statements_until(&["}"])?;
                self.expect("}").map(|()| StatementKind::Block(statements))?
            }
            Some("if") => StatementKind::If {
                condition: self.parenthesised()?,
                then: self.inner()?,
                otherwise: self.take("else").then(|| self.inner()).transpose()?,
            },
            Some("switch") => self.switch()?,
            Some("for") => self.counted_loop()?,
            Some("foreach") => {
                self.expect("(")?;
                let (declared, name) = (self.type_name("a type")?, self.word("a variable's name")?);
                self.expect(":")?;
                let items = self.expression()?;
                self.expect(")")?;
                StatementKind::Each { name, declared, items, body: self.inner()? }
            }
            Some("while") => StatementKind::Loop {
                condition: Some(self.parenthesised()?),
                step: None,
                body: self.inner()?,
                tests_first: true,
            },
            Some("do") => {
                let body = self.inner()?;
                self.expect("while")?;
                StatementKind::Loop { condition: Some(self.parenthesised()?), step: None, body, tests_first: false }
            }
            Some(_) => {
                let body = self.inner()?;
                ["catch", "(", "CTLException"].into_iter().try_for_each(|word| self.expect(word))?;
                let name = self.word("a name for the error")?;
                self.expect(")")?;
                StatementKind::Try { body, handler: Some((name, self.inner()?)), finally: None }
            }
            None => {
                let kind = self.simple_statement()?;
                self.expect(";").map(|()| kind)?
            }
        })
    }

    /// One that ends in a semicolon, without it.
    fn simple_statement(&mut self) -> Result<StatementKind> {
        Ok(match self.take_any(&["break", "continue", "return", "import"]) {
            Some("break") => StatementKind::Break,
            Some("continue") => StatementKind::Continue,
            Some("return") => StatementKind::Return((!self.is(";")).then(|| self.expression()).transpose()?),
            Some(_) => match (self.here(), self.advance()) {
                (_, Token::Literal(Literal::Text(path))) => StatementKind::Import(path),
                (span, _) => return Err(unsupported(&span, "an import of anything but a file in quotes is")),
            },
            None if self.is(";") => StatementKind::Sequence(Vec::new()),
            None if self.is_declaration() => self.declarations()?,
            None => self.expression()?.into_statement(),
        })
    }

    /// A type and a name, as against `x[i] = 1`.
    fn is_declaration(&self) -> bool {
        let mut open = 0;
        for ahead in 1..MAX_DEPTH {
            match self.peek(ahead) {
                Token::Symbol("[") => open += 1,
                Token::Symbol("]") => open -= 1,
                Token::Word(word) if open == 0 => return matches!(self.peek(0), Token::Word(_)) && word != "in",
                Token::Word(_) | Token::Symbol(",") if open > 0 => {}
                _ => break,
            }
        }
        false
    }

    fn counted_loop(&mut self) -> Result<StatementKind> {
        self.expect("(")?;
        let start = self.placed(Self::simple_statement)?;
        self.expect(";")?;
        let condition = (!self.is(";")).then(|| self.expression()).transpose()?;
        self.expect(";")?;
        let span = self.here();
        let steps = self.separated(")", |this| this.placed(Self::simple_statement))?;
        let step = Some(Box::new(Statement { kind: StatementKind::Sequence(steps), span }));
        let kind = StatementKind::Loop { condition, step, body: self.inner()?, tests_first: true };
        let span = start.span.clone();
        Ok(StatementKind::Block(vec![start, Statement { kind, span }]))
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
        let (declared, mut declarations) = (self.type_name("a type")?, Vec::new());
        while declarations.is_empty() || self.take(",") {
            let (span, name) = (self.here(), self.word("a variable's name")?);
            let value = self.take("=").then(|| self.expression()).transpose()?;
            let kind = match declared.clone() {
                TypeName::Single(single) => StatementKind::Declare { name, binding: Binding::Typed(single), value },
                declared => StatementKind::DeclareCompound { name, declared, value },
            };
            declarations.push(Statement { kind, span });
        }
        Ok(StatementKind::Sequence(declarations))
    }

    /// Items between commas, and what closes them.
    pub(super) fn separated<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(",") && !self.is(end) {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
        }
        Ok(items)
    }

    pub(super) fn peek(&self, ahead: usize) -> &Token {
        &self.tokens[self.tokens.len().saturating_sub(ahead + 1)].0
    }

    pub(super) fn advance(&mut self) -> Token {
        let Some((token, range)) = self.tokens.pop_if(|(token, _)| !matches!(token, Token::End)) else {
            return Token::End;
        };
        self.taken_up_to = range.end;
        token
    }

    pub(super) fn is(&self, text: &str) -> bool {
        match self.peek(0) {
            Token::Word(word) => word == text,
            Token::Symbol(symbol) => *symbol == text,
            _ => false,
        }
    }

    pub(super) fn take(&mut self, text: &str) -> bool {
        self.is(text).then(|| self.advance()).is_some()
    }

    pub(super) fn take_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        texts.iter().copied().find(|text| self.take(text))
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub(super) fn word(&mut self, what: &str) -> Result<String> {
        let Token::Word(word) = self.peek(0) else { return Err(self.expected(what)) };
        let word = word.clone();
        self.advance();
        Ok(word)
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        match self.peek(0) {
            Token::End => self.here().error(format!("expected {what}, but the script ends")),
            _ => self.here().error(format!("expected {what}, found `{}`", &self.code[self.next_range()])),
        }
    }

    pub(super) fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(too_deep(&self.here())) } else { Ok(()) }
    }

    fn next_range(&self) -> Range<usize> {
        self.tokens[self.tokens.len() - 1].1.clone()
    }

    pub(super) fn start(&self) -> usize {
        self.next_range().start
    }

    pub(super) fn here(&self) -> Span {
        self.code.span_of(self.next_range())
    }

    pub(super) fn since(&self, start: usize) -> Span {
        self.code.span_of(start..self.taken_up_to.max(start))
    }
}
