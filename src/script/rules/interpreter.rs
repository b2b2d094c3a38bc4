//! Runs rules on one event.

use super::functions::Operation;
use super::{CACHE, Callee, Rules, foreign};
use crate::error::{At, Error, Result, Span};
use crate::script::item::{Item, Step};
use crate::script::library::Patterns;
use crate::script::syntax::{
    Arithmetic, Binary, Expression, ExpressionKind, Path, Root, Selector, Statement, StatementKind,
};

const MAX_PASSES: usize = 1_000_000;

/// What `IN` and `INPUT` are. For a group, both are arrays.
#[derive(Debug, Clone, Default)]
pub(crate) struct Given {
    pub body: Item,
    pub message: Item,
    pub is_group: bool,
}

/// Runs a database statement, given by its position.
pub(crate) type Database<'d> = dyn FnMut(usize, Vec<Item>) -> Result<Item> + 'd;

/// What lasts from one event to the next.
#[derive(Default)]
pub(crate) struct Host {
    pub cache: Item,
    patterns: Patterns,
}

enum Exit {
    Next,
    Break,
    Continue,
}

struct Run<'r, 'd> {
    rules: &'r Rules,
    given: &'r Given,
    database: &'r mut Database<'d>,
    patterns: &'r Patterns,
    variables: Vec<Item>,
    environment: Item,
    output: Item,
    passes: usize,
}

impl Host {
    pub fn with_cache(cache: Item) -> Self {
        Self { cache, ..Self::default() }
    }
}

impl Rules {
    /// Gives `OUTPUT`, whose items are the messages. An error of the kind `Data` is the event's own.
    pub fn run(&self, given: &Given, host: &mut Host, database: &mut Database<'_>) -> Result<Item> {
        let (mut environment, cache) = (self.environment.clone(), [Step::name(CACHE)]);
        if self.uses_cache && host.cache != Item::Missing {
            environment.assign(&cache, std::mem::take(&mut host.cache)).map_err(Error::data)?;
        }
        let (variables, patterns) = (vec![Item::Missing; self.variables], &host.patterns);
        let mut run =
            Run { rules: self, given, database, patterns, variables, environment, output: Item::Missing, passes: 0 };
        let outcome = run.block(&self.statements);
        if self.uses_cache {
            host.cache = run.environment.field(CACHE).clone();
        }
        outcome.map(|_| run.output)
    }
}

fn placed<T>(outcome: Result<T, String>, span: &Span) -> Result<T> {
    outcome.map_err(Error::data).at(span)
}

impl Run<'_, '_> {
    fn block(&mut self, statements: &[Statement]) -> Result<Exit> {
        for statement in statements {
            if let exit @ (Exit::Break | Exit::Continue) = self.statement(statement)? {
                return Ok(exit);
            }
        }
        Ok(Exit::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Exit> {
        match &statement.kind {
            StatementKind::Block(statements) => return self.block(statements),
            StatementKind::Break => return Ok(Exit::Break),
            StatementKind::Continue => return Ok(Exit::Continue),
            StatementKind::Evaluate(call) => drop(self.value(call)?),
            StatementKind::Assign { target: Expression { kind: ExpressionKind::Path(path), span }, value, .. } => {
                let value = self.value(value)?;
                self.assign(path, value, span)?;
            }
            StatementKind::If { condition, then, otherwise } => {
                if let Some(chosen) = if self.holds(condition)? { Some(then) } else { otherwise.as_ref() } {
                    return self.statement(chosen);
                }
            }
            StatementKind::While { condition, body } => {
                while self.holds(condition)? && self.pass(body, &statement.span)? {}
            }
            StatementKind::For { variable, items, body } => {
                for item in self.value(items)?.items() {
                    self.variables[*variable] = item.clone();
                    if !self.pass(body, &statement.span)? {
                        break;
                    }
                }
            }
            _ => return Err(foreign(&statement.span)),
        }
        Ok(Exit::Next)
    }

    /// Tells whether the loop goes on.
    fn pass(&mut self, body: &Statement, span: &Span) -> Result<bool> {
        self.passes += 1;
        if self.passes > MAX_PASSES {
            return placed(Err("the loops have made 1,000,000 passes, the limit for one event".to_owned()), span);
        }
        Ok(!matches!(self.statement(body)?, Exit::Break))
    }

    fn assign(&mut self, path: &Path, value: Item, span: &Span) -> Result<()> {
        let mut steps = path.selectors.iter().map(|selector| self.step(selector)).collect::<Result<Vec<_>>>()?;
        // A cache is first filled by keys, and not as an array.
        if let (Root::Environment, [Step::Name(name), key, ..]) = (&path.root, &mut steps[..])
            && let (CACHE, Step::Number(number), true) =
                (name.as_str(), &*key, self.environment.field(CACHE).is_empty())
        {
            *key = Step::name(&number.to_string());
        }
        let (target, value) = match path.root {
            Root::Variable(variable) if steps.is_empty() => (&mut self.variables[variable], value),
            Root::Variable(variable) => (&mut self.variables[variable], value.or_null()),
            Root::Environment => (&mut self.environment, value.or_null()),
            _ => (&mut self.output, value.or_null()),
        };
        if steps.is_empty() {
            *target = value;
            return Ok(());
        }
        placed(target.assign(&steps, value), span)
    }

    fn step(&mut self, selector: &Selector) -> Result<Step> {
        match selector {
            Selector::Fixed(step) => Ok(step.clone()),
            Selector::Computed(expression) => placed(Step::of(&self.value(expression)?), &expression.span),
        }
    }

    fn holds(&mut self, condition: &Expression) -> Result<bool> {
        placed(self.value(condition)?.is_true(), &condition.span)
    }

    fn value(&mut self, expression: &Expression) -> Result<Item> {
        let (span, patterns) = (&expression.span, self.patterns);
        let apply = |operation: Operation, arguments: &[Item]| placed(operation.apply(arguments, patterns), span);
        match &expression.kind {
            ExpressionKind::Constant(item) => Ok(item.clone()),
            ExpressionKind::Path(path) => self.read(path, span),
            ExpressionKind::Not(operand) => Ok(Item::Boolean(!self.holds(operand)?)),
            ExpressionKind::Negate(operand) => {
                apply(Operation::Arithmetic(Arithmetic::Subtract), &[Item::Number("0".into()), self.value(operand)?])
            }
            ExpressionKind::Binary(left, Binary::And, right) => {
                Ok(Item::Boolean(self.holds(left)? && self.holds(right)?))
            }
            ExpressionKind::Binary(left, Binary::Or, right) => {
                Ok(Item::Boolean(self.holds(left)? || self.holds(right)?))
            }
            ExpressionKind::Binary(left, Binary::Arithmetic(operator), right) => {
                apply(Operation::Arithmetic(*operator), &[self.value(left)?, self.value(right)?])
            }
            ExpressionKind::Binary(left, Binary::Compare(comparison), right) => {
                apply(Operation::Compare(*comparison), &[self.value(left)?, self.value(right)?])
            }
            ExpressionKind::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
                match self.rules.callees[name] {
                    Callee::Function(operation) => apply(operation, &arguments),
                    Callee::Statement(position) => (self.database)(position, arguments).at(span),
                }
            }
            _ => Err(foreign(span)),
        }
    }

    fn read(&mut self, path: &Path, span: &Span) -> Result<Item> {
        let result = if let Root::Result(call) = &path.root { self.value(call)? } else { Item::Missing };
        let step = |expression: &Expression| placed(Step::of(&self.value(expression)?), &expression.span);
        let computed = path.computed().map(step).collect::<Result<Vec<_>>>()?;
        let mut item = match path.root {
            Root::Body => &self.given.body,
            Root::Input => &self.given.message,
            Root::Output => &self.output,
            Root::Environment => &self.environment,
            Root::Variable(variable) => &self.variables[variable],
            Root::Result(_) => &result,
        };
        let (mut computed, mut is_group) =
            (computed.iter(), self.given.is_group && matches!(path.root, Root::Body | Root::Input));
        for selector in &path.selectors {
            let Some(step) = (if let Selector::Fixed(step) = selector { Some(step) } else { computed.next() }) else {
                break;
            };
            if std::mem::take(&mut is_group) && matches!(step, Step::Name(_)) {
                item = item.items().last().unwrap_or(&Item::Missing);
            }
            item = placed(item.select(step), span)?;
        }
        Ok(item.clone())
    }
}
