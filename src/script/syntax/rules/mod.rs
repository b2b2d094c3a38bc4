//! The `.tr` rules of flows. No statement starts with an operator or a bracket, so line ends need not be seen.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Binary, Expression, ExpressionKind, MAX_DEPTH, MAX_SCRIPT_BYTES, Path, Root, Selector, Statement, StatementKind,
    too_deep,
};
use crate::error::{Error, Excerpt, Result};
use crate::script::item::{Item, Step};

mod literals;

pub(crate) const PARTS: [&str; 6] = ["body", "key", "headers", "sourceTopic", "targetTopic", "branch"];
/// From the loosest. `not` stands between `and` and the comparisons.
const LEVELS: [&[&str]; 6] =
    [&["or"], &["and", "&&"], &["==", "!=", "<=", ">=", "<", ">"], &["||"], &["+", "-"], &["*", "/", "%"]];
const COMPARISONS: usize = 2;

/// The statements, and how many variables they have.
pub(crate) fn parse(code: &Excerpt) -> Result<(Vec<Statement>, usize)> {
    if code.len() > MAX_SCRIPT_BYTES {
        return Err(code.error("the rules are larger than 512 KiB, the limit"));
    }
    let mut parser = Parser { code, at: 0, end: 0, depth: 0, loops: 0, has_joined: false, variables: Vec::new() };
    let statements = parser.statements()?;
    if parser.at < code.len() { Err(parser.expected("a statement")) } else { Ok((statements, parser.variables.len())) }
}

struct Parser<'c> {
    code: &'c Excerpt,
    at: usize,
    /// Of the last token.
    end: usize,
    depth: usize,
    loops: usize,
    /// Whether the last operand of a comparison had a `||` outside parentheses.
    has_joined: bool,
    /// By their numbers. That of a loop loses its name at the loop's end.
    variables: Vec<Variable<'c>>,
}

struct Variable<'c> {
    name: &'c str,
    is_of_loop: bool,
}

/// Whether a word is another in lower case, in upper case or capitalised.
fn is_spelling(word: &str, lower: &str) -> bool {
    word.eq_ignore_ascii_case(lower) && (word[1..] == lower[1..] || word == lower.to_uppercase())
}

impl<'c> Parser<'c> {
    fn rest(&self) -> &'c str {
        &self.code.as_str()[self.at..]
    }

    fn advance(&mut self, length: usize) {
        self.at += length;
        self.end = self.at;
    }

    fn skip_blanks(&mut self) {
        static BLANKS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:\s+|(?://|#)[^\r\n]*|/\*(?s:.*?)\*/)+").expect("the pattern is fixed"));
        self.at += BLANKS.find(self.rest()).map_or(0, |found| found.end());
    }

    /// The name that starts here, if any. It may hold `-`.
    fn word(&self) -> &'c str {
        let rest = self.rest();
        let length =
            rest.find(|next: char| !next.is_alphanumeric() && !matches!(next, '_' | '-')).unwrap_or(rest.len());
        let (word, has_dot) = (&rest[..length], rest[length..].starts_with('.'));
        // As in `IN.b-IN.a`.
        let subtracted = ["-IN", "-OUT"].into_iter().find_map(|root| word.strip_suffix(root)).filter(|_| has_dot);
        if rest.starts_with('-') { "" } else { subtracted.unwrap_or(word).trim_end_matches('-') }
    }

    fn take_word(&mut self, what: &str) -> Result<&'c str> {
        let word = Some(self.word()).filter(|word| !word.is_empty()).ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(word)
    }

    /// With nothing between it and the last token.
    fn take_adjacent(&mut self, symbol: &str) -> bool {
        let is_there = self.rest().starts_with(symbol);
        if is_there {
            self.advance(symbol.len());
        }
        is_there
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_blanks();
        if !token.starts_with(char::is_alphabetic) {
            return !self.rest().starts_with("/*") && self.take_adjacent(token);
        }
        let word = self.word();
        is_spelling(word, token) && self.take_adjacent(word)
    }

    fn require(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        let first = self.rest().chars().next().map_or(0, char::len_utf8);
        match &self.rest()[..self.word().len().max(first)] {
            "" => self
                .code
                .span_of(self.end.saturating_sub(1)..self.end)
                .error(format!("expected {what}, but the rules end")),
            _ if self.rest().starts_with("/*") => {
                self.code.span_of(self.at..self.at + 2).error("this comment is never closed")
            }
            found => {
                self.code.span_of(self.at..self.at + found.len()).error(format!("expected {what}, but found `{found}`"))
            }
        }
    }

    fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        self.code.span_of(start..self.end).error(message)
    }

    fn made(&self, start: usize, kind: ExpressionKind) -> Expression {
        Expression { kind, span: self.code.span_of(start..self.end) }
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(too_deep(&self.code.span_of(self.at..self.at))) } else { Ok(()) }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        loop {
            while self.take(";") {}
            if self.rest().is_empty() || self.rest().starts_with('}') {
                return Ok(statements);
            }
            statements.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Result<Statement> {
        self.skip_blanks();
        let start = self.at;
        let kind = self.nested(|this| this.statement_kind(start))?;
        Ok(Statement { kind, span: self.code.span_of(start..self.end) })
    }

    fn statement_kind(&mut self, start: usize) -> Result<StatementKind> {
        Ok(if self.take("{") {
            let statements = self.statements()?;
            if !self.take("}") {
                return Err(self.code.span_of(start..start + 1).error("this `{` is never closed"));
            }
            StatementKind::Block(statements)
        } else if self.take("if") {
            let (condition, then) = (self.condition()?, Box::new(self.statement()?));
            while self.take(";") {}
            let otherwise = self.take("else").then(|| self.statement().map(Box::new)).transpose()?;
            StatementKind::If { condition, then, otherwise }
        } else if self.take("else") {
            return Err(self.error_from(start, "this `else` has no `if`"));
        } else if self.take("while") {
            StatementKind::While { condition: self.condition()?, body: self.loop_body()? }
        } else if self.take("for") {
            self.for_loop()?
        } else if let Some(word) = ["break", "continue"].into_iter().find(|word| self.take(word)) {
            match word {
                _ if self.loops == 0 => return Err(self.error_from(start, format!("`{word}` stands outside a loop"))),
                "break" => StatementKind::Break,
                _ => StatementKind::Continue,
            }
        } else if self.take("define") {
            self.definition(start)?
        } else {
            self.assignment_or_call(start)?
        })
    }

    fn condition(&mut self) -> Result<Expression> {
        self.require("(")?;
        let condition = self.expression()?;
        if self.rest().starts_with('=') {
            return Err(self.expected("`)`").with_hint("compare with `==`"));
        }
        self.require(")").map(|()| condition)
    }

    fn loop_body(&mut self) -> Result<Box<Statement>> {
        self.loops += 1;
        let body = self.statement()?;
        self.loops -= 1;
        Ok(Box::new(body))
    }

    fn for_loop(&mut self) -> Result<StatementKind> {
        ["(", "$"].into_iter().try_for_each(|token| self.require(token))?;
        let name = self.take_word("a variable's name")?;
        self.require(":")?;
        let (items, variable) = (self.expression()?, self.variables.len());
        self.require(")")?;
        self.variables.push(Variable { name, is_of_loop: true });
        let body = self.loop_body()?;
        self.variables[variable].name = "";
        Ok(StatementKind::For { variable, items, body })
    }

    fn definition(&mut self, start: usize) -> Result<StatementKind> {
        self.take("$");
        let name = self.take_word("a variable's name")?;
        let span = self.code.span_of(start..self.end);
        self.require("=")?;
        let value = self.expression()?;
        let variable = self.variables.iter().rposition(|known| known.name == name).unwrap_or_else(|| {
            self.variables.push(Variable { name, is_of_loop: false });
            self.variables.len() - 1
        });
        let path = Path { root: Root::Variable(variable), selectors: Vec::new() };
        self.check_target(&path, start)?;
        Ok(StatementKind::Assign {
            target: Expression { kind: ExpressionKind::Path(path), span },
            operator: None,
            value,
        })
    }

    fn assignment_or_call(&mut self, start: usize) -> Result<StatementKind> {
        if !self.rest().starts_with(|first: char| first == '$' || first.is_alphabetic()) {
            return Err(self.expected("a statement"));
        }
        let target = self.operand(true)?;
        match &target.kind {
            ExpressionKind::Call(..) => return Ok(StatementKind::Evaluate(target)),
            ExpressionKind::Path(path) => self.check_target(path, start)?,
            _ => return Err(self.error_from(start, "this cannot be assigned to")),
        }
        self.require("=")?;
        Ok(StatementKind::Assign { target, operator: None, value: self.expression()? })
    }

    fn check_target(&self, path: &Path, start: usize) -> Result<()> {
        let refusal = |what: &str| Err(self.error_from(start, format!("{what} cannot be assigned to")));
        match path.root {
            Root::Body | Root::Input => {
                refusal("the input").map_err(|error| error.with_hint("assign to OUT or OUTPUT"))
            }
            Root::Variable(variable) if self.variables[variable].is_of_loop => refusal("the variable of a loop"),
            Root::Result(_) => refusal("the result of a call"),
            _ => Ok(()),
        }
    }

    fn expression(&mut self) -> Result<Expression> {
        self.nested(|this| this.level(0))
    }

    fn level(&mut self, level: usize) -> Result<Expression> {
        self.skip_blanks();
        let (start, depth) = (self.at, self.depth);
        if level == COMPARISONS && (self.take("not") || self.take("!")) {
            let operand = self.nested(|this| this.level(level))?;
            return Ok(self.made(start, ExpressionKind::Not(Box::new(operand))));
        }
        let Some(symbols) = LEVELS.get(level) else { return self.operand(false) };
        let mut left = self.level(level + 1)?;
        while let Some(&symbol) = symbols.iter().find(|symbol| self.take(symbol)) {
            let (is_chained, has_joined) = (self.depth > depth, self.has_joined);
            self.deepen()?;
            let right = self.level(level + 1)?;
            // Either would be false for every event, where its author most likely meant `or` or `and`.
            if level == COMPARISONS && (has_joined || self.has_joined) {
                let error = self.error_from(start, "`||` joins text, and is ambiguous beside a comparison");
                return Err(error.with_hint("write `or`, or put the joined text in parentheses"));
            } else if level == COMPARISONS && is_chained {
                return Err(self.error_from(start, "comparisons cannot be chained").with_hint("join them with `and`"));
            }
            let operator = match symbol {
                "or" => Some(Binary::Or),
                "and" => Some(Binary::And),
                "||" => None,
                symbol => Binary::from_symbol(symbol),
            };
            let kind = match (operator, left) {
                (Some(operator), left) => ExpressionKind::Binary(Box::new(left), operator, Box::new(right)),
                (None, Expression { kind: ExpressionKind::Call(name, mut parts), .. }) if name == "concat" => {
                    parts.push(right);
                    ExpressionKind::Call(name, parts)
                }
                (None, left) => ExpressionKind::Call("concat".to_owned(), vec![left, right]),
            };
            left = self.made(start, kind);
        }
        if level == COMPARISONS + 1 {
            self.has_joined = self.depth > depth;
        }
        self.depth = depth;
        Ok(left)
    }

    fn operand(&mut self, is_target: bool) -> Result<Expression> {
        self.skip_blanks();
        let start = self.at;
        if let Some(literal) = literals::read(self.rest()) {
            let (item, length) =
                literal.map_err(|(length, cause)| self.code.span_of(start..start + length).error(cause))?;
            self.advance(length);
            return Ok(self.made(start, ExpressionKind::Constant(item)));
        }
        let kind = if self.take("-") {
            ExpressionKind::Negate(Box::new(self.nested(|this| this.operand(false))?))
        } else if self.take("(") {
            let inner = self.expression()?;
            self.require(")")?;
            inner.kind
        } else if self.take("$") {
            let (name, known) = (self.take_word("a variable's name")?, self.variables.iter().map(|known| known.name));
            let variable = known.clone().rposition(|known| known == name).ok_or_else(|| {
                let error = self.error_from(start, format!("the variable `${name}` is not defined"));
                error.suggesting(name, known.filter(|name| !name.is_empty()))
            })?;
            self.path(Root::Variable(variable), Vec::new(), is_target)?
        } else {
            self.named(start, is_target)?
        };
        Ok(self.made(start, kind))
    }

    fn named(&mut self, start: usize, is_target: bool) -> Result<ExpressionKind> {
        let word = self.take_word("a value")?;
        let (is, part) = (|lower| is_spelling(word, lower), |name| vec![Step::Last, Step::name(name)]);
        let (root, steps) = match () {
            () if is("true") || is("false") => return Ok(ExpressionKind::Constant(Item::Boolean(is("true")))),
            () if is("null") => return Ok(ExpressionKind::Constant(Item::Null)),
            () if is("in") => (Root::Body, Vec::new()),
            () if is("out") => (Root::Output, part("body")),
            () if is("headers") && is_target => (Root::Output, part("headers")),
            () if is("headers") => (Root::Input, vec![Step::name("headers")]),
            () if is("environment") => (Root::Environment, Vec::new()),
            () if is("input") => return self.message_path(Root::Input, start, is_target),
            () if is("output") => return self.message_path(Root::Output, start, is_target),
            () if self.take("(") => return self.call(word, start),
            () => {
                let hint =
                    format!("a field is `IN.{word}` or `OUT.{word}`, a variable `${word}`, and a string \"{word}\"");
                return Err(self.error_from(start, format!("unknown name `{word}`")).with_hint(hint));
            }
        };
        self.path(root, steps, is_target)
    }

    fn call(&mut self, name: &str, start: usize) -> Result<ExpressionKind> {
        let mut arguments = Vec::new();
        while !self.take(")") {
            if !arguments.is_empty() && !self.take(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.expression()?);
        }
        let call = ExpressionKind::Call(name.to_owned(), arguments);
        if !self.rest().starts_with(['.', '[']) {
            return Ok(call);
        }
        self.path(Root::Result(Box::new(self.made(start, call))), Vec::new(), false)
    }

    /// The output is always an array of messages, of which a path without an index means the last.
    fn message_path(&mut self, root: Root, start: usize, is_target: bool) -> Result<ExpressionKind> {
        let mut selectors = self.selectors(is_target)?;
        let part = selectors.iter().take(2).find_map(|selector| match selector {
            Selector::Fixed(Step::Name(name)) => Some(name),
            _ => None,
        });
        if let Some(part) = part.filter(|part| !PARTS.contains(&part.as_str())) {
            return Err(self.error_from(start, format!("a message has no part `{part}`")).suggesting(part, PARTS));
        }
        if matches!((&root, selectors.first()), (Root::Output, Some(Selector::Fixed(Step::Name(_))))) {
            selectors.insert(0, Selector::Fixed(Step::Last));
        }
        Ok(ExpressionKind::Path(Path { root, selectors }))
    }

    fn path(&mut self, root: Root, steps: Vec<Step>, is_target: bool) -> Result<ExpressionKind> {
        let selectors = steps.into_iter().map(Selector::Fixed).chain(self.selectors(is_target)?).collect();
        Ok(ExpressionKind::Path(Path { root, selectors }))
    }

    fn selectors(&mut self, is_target: bool) -> Result<Vec<Selector>> {
        let mut selectors = Vec::new();
        loop {
            let start = self.at;
            selectors.push(if self.take_adjacent("[+>]") {
                if !is_target {
                    return Err(self.error_from(start, "`[+>]` makes a new item, so it cannot be read"));
                }
                Selector::Fixed(Step::Append)
            } else if self.take_adjacent("[>]") {
                Selector::Fixed(Step::Last)
            } else if self.take_adjacent("[<]") {
                Selector::Fixed(Step::Index(0))
            } else if self.take_adjacent("[") {
                let selector = Self::selector(self.expression()?)?;
                self.require("]").map(|()| selector)?
            } else if !self.take_adjacent(".") {
                return Ok(selectors);
            } else if self.rest().starts_with(['"', '\'']) {
                Self::selector(self.operand(false)?)?
            } else {
                let sign = ["@", "#"].into_iter().find(|sign| self.take_adjacent(sign)).unwrap_or_default();
                Selector::Fixed(Step::name(&format!("{sign}{}", self.take_word("a field's name")?)))
            });
            if selectors.len() > MAX_DEPTH {
                return Err(too_deep(&self.code.span_of(start..self.end)));
            }
        }
    }

    fn selector(expression: Expression) -> Result<Selector> {
        match &expression.kind {
            ExpressionKind::Constant(item) => Step::of(item)
                .map(|step| Selector::Fixed(if let Step::Number(index) = step { Step::Index(index) } else { step }))
                .map_err(|cause| expression.span.error(cause)),
            _ => Ok(Selector::Computed(expression)),
        }
    }
}
