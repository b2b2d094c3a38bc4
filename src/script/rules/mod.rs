//! The rules of flows. `lower` makes expressions of those that it can, `interpreter` runs any, and `trace` tells
//! where their fields come from.

mod functions;
mod interpreter;
mod kernels;
mod lower;
mod trace;

use std::collections::{BTreeSet, HashMap};

pub(crate) use interpreter::{Database, Given, Host};
pub(crate) use kernels::FAILED;
pub(crate) use lower::Lowered;
pub(crate) use trace::{Manner, Read, Sources, Traced};

use self::functions::Operation;
use super::item::{Item, Step};
use super::syntax::{self, Expression, ExpressionKind, Path, Root, Selector, Statement, StatementKind};
use crate::error::{Excerpt, Result, Span};

/// The part of `Environment` that outlasts an event.
const CACHE: &str = "cache";

pub(crate) struct Rules {
    pub code: Excerpt,
    statements: Vec<Statement>,
    variables: usize,
    environment: Item,
    /// Of the deepest expression, with the blocks around it.
    depth: usize,
    /// By their names as the rules spell them.
    callees: HashMap<String, Callee>,
    /// The positions of the database statements that they call.
    pub called: BTreeSet<usize>,
    pub uses_cache: bool,
    /// Whether they read more of a message than its body.
    pub reads_parts: bool,
    has_output: bool,
}

#[derive(Debug, Clone, Copy)]
enum Callee {
    Function(Operation),
    Statement(usize),
}

impl Rules {
    /// `statements` has the name of each database statement, and the number of its parameters.
    pub fn compile(code: Excerpt, environment: Item, statements: &[(&str, usize)]) -> Result<Self> {
        let (parsed, variables) = syntax::rules::parse(&code)?;
        let (depth, callees, called, uses_cache, reads_parts, has_output) = Default::default();
        let mut rules = Self {
            code,
            statements: Vec::new(),
            variables,
            environment,
            depth,
            callees,
            called,
            uses_cache,
            reads_parts,
            has_output,
        };
        parsed.iter().try_for_each(|statement| rules.resolve_statement(statement, statements, 0))?;
        if !rules.has_output && rules.called.is_empty() {
            return Err(rules.code.error("these rules never assign OUT, so they would drop every event"));
        }
        Ok(Self { statements: parsed, ..rules })
    }

    pub fn is_function(name: &str) -> bool {
        Operation::named(name).is_some()
    }

    fn resolve_statement(&mut self, statement: &Statement, known: &[(&str, usize)], depth: usize) -> Result<()> {
        let (expressions, inner): (Vec<&Expression>, Vec<&Statement>) = match &statement.kind {
            StatementKind::Assign { target, value, .. } => (vec![target, value], Vec::new()),
            StatementKind::Evaluate(call) => (vec![call], Vec::new()),
            StatementKind::If { condition, then, otherwise } => {
                (vec![condition], [then].into_iter().chain(otherwise).map(|inner| &**inner).collect())
            }
            StatementKind::For { items: head, body, .. } | StatementKind::While { condition: head, body } => {
                (vec![head], vec![body])
            }
            StatementKind::Block(statements) => (Vec::new(), statements.iter().collect()),
            _ => return Ok(()),
        };
        expressions.into_iter().try_for_each(|expression| self.resolve(expression, known, depth))?;
        inner.into_iter().try_for_each(|statement| self.resolve_statement(statement, known, depth + 1))
    }

    fn resolve(&mut self, expression: &Expression, known: &[(&str, usize)], depth: usize) -> Result<()> {
        self.depth = self.depth.max(depth);
        match &expression.kind {
            ExpressionKind::Call(name, arguments) => {
                self.resolve_call(name, arguments.len(), &expression.span, known)?
            }
            ExpressionKind::Path(Path { root: Root::Input, .. }) => self.reads_parts = true,
            ExpressionKind::Path(Path { root: Root::Output, .. }) => self.has_output = true,
            ExpressionKind::Path(Path { root: Root::Environment, selectors }) => {
                self.uses_cache |=
                    !matches!(selectors.first(), Some(Selector::Fixed(Step::Name(name))) if name != CACHE)
            }
            _ => {}
        }
        operands(expression).into_iter().try_for_each(|operand| self.resolve(operand, known, depth + 1))
    }

    fn resolve_call(&mut self, name: &str, given: usize, span: &Span, known: &[(&str, usize)]) -> Result<()> {
        let (callee, (least, most)) = match known.iter().position(|own| own.0.eq_ignore_ascii_case(name)) {
            Some(position) => {
                self.called.insert(position);
                (Callee::Statement(position), (known[position].1, known[position].1))
            }
            None => Operation::named(name).map(|own| (Callee::Function(own), own.arity())).ok_or_else(|| {
                let names = known.iter().map(|own| own.0).chain(Operation::names().map(|name| -> &str { name }));
                span.error(format!("unknown function `{name}`")).suggesting(name, names)
            })?,
        };
        self.callees.insert(name.to_owned(), callee);
        let wanted = match most {
            _ if (least..=most).contains(&given) => return Ok(()),
            usize::MAX => format!("at least {least}"),
            _ if least == most => least.to_string(),
            _ => format!("{least} to {most}"),
        };
        Err(span.error(format!("`{name}` takes {wanted} argument(s), not {given}")))
    }
}

fn operands(expression: &Expression) -> Vec<&Expression> {
    match &expression.kind {
        ExpressionKind::Not(operand) | ExpressionKind::Negate(operand) => vec![operand],
        ExpressionKind::Binary(left, _, right) => vec![left, right],
        ExpressionKind::Call(_, arguments) => arguments.iter().collect(),
        ExpressionKind::Path(path) => {
            let root = if let Root::Result(call) = &path.root { Some(&**call) } else { None };
            root.into_iter().chain(path.computed()).collect()
        }
        _ => Vec::new(),
    }
}

/// The parser of rules makes only some of the tree's nodes.
fn foreign(span: &Span) -> crate::error::Error {
    span.error("this is not part of the rule language")
}
