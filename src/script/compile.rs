//! From the text of a script to one of the two back ends.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::logical_expr::{Expr, LogicalPlan};

use super::call::SKIP;
use super::interpreter::Script;
use super::lower;
use super::record::Record;
use super::surroundings::Surroundings;
use super::syntax::{Function, Program, Statement, StatementKind, Style, TypeName};
use crate::error::{Excerpt, Result};

const MAX_IMPORTS: usize = 200;

/// What a node asks of its script, and so which of its functions are called.
#[derive(Debug, Clone)]
pub(crate) enum Task {
    Transform(Routing),
    /// So many times, or until the script returns `STOP`.
    Generate(Option<u64>),
    Normalize,
    /// Groups are runs, or else blocks of a size, with whether the last may be short.
    Denormalize(Option<(u64, bool)>),
    Rollup {
        accumulator: Option<Arc<Record>>,
        /// The key's fields, and whether its nulls are equal. Without it, groups are runs.
        unsorted: Option<(Vec<usize>, bool)>,
    },
    /// One expression: true goes to port 0 and false to port 1.
    Filter,
    Partition,
    /// The value of a parameter.
    Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routing {
    /// The return code names a port.
    ByPort,
    /// Any port number means port 0, as in a join.
    Single,
}

/// Whether the run goes on after each negative return code. `None` stands for all that are not listed.
#[derive(Debug, Clone, Default)]
pub(crate) struct ErrorActions(pub Vec<(Option<i32>, bool)>);

impl ErrorActions {
    pub(super) fn goes_on(&self, code: i32) -> bool {
        let listed = |wanted| self.0.iter().rfind(|(known, _)| *known == wanted).map(|(_, goes_on)| *goes_on);
        listed(Some(code)).or(listed(None)).unwrap_or(code == SKIP)
    }
}

/// An input port, whose fields are the plan's columns of the same names after a prefix.
pub(crate) struct Input<'r> {
    pub record: &'r Record,
    pub prefix: String,
}

pub(crate) struct Request<'r> {
    pub code: &'r Excerpt,
    pub task: Task,
    pub inputs: &'r [Input<'r>],
    /// The connected ports.
    pub outputs: &'r [(usize, &'r Record)],
    pub error_actions: ErrorActions,
}

pub(crate) enum Backend {
    Vectorised(Compiled),
    /// With why it cannot be expressions.
    Interpreted(Box<Script>, String),
}

/// A script over a plan. The expressions read the columns of `plan`.
pub(crate) struct Compiled {
    pub plan: LogicalPlan,
    /// In the order of the request's.
    pub outputs: Vec<Output>,
}

pub(crate) struct Output {
    /// Which rows go to the port.
    pub condition: Expr,
    /// One for each field. They may only be evaluated on those rows.
    pub values: Vec<Expr>,
}

/// Every fault of a script is found on the way to the interpreter, so what stops `lower` is only a reason.
pub(crate) fn compile(request: &Request<'_>, plan: &LogicalPlan, surroundings: &dyn Surroundings) -> Result<Backend> {
    let (program, style) = load(request, surroundings)?;
    let script = Box::new(Script::new(&program, style, request, surroundings)?);
    Ok(match (lower::script(&program, style, request, plan.clone()), script.state()) {
        (Ok(compiled), None) => Backend::Vectorised(compiled),
        (Ok(_), Some(state)) => {
            let state = state.to_owned();
            Backend::Interpreted(script, state)
        }
        (Err(obstacle), _) => Backend::Interpreted(script, obstacle.to_string()),
    })
}

/// What the function `getValue` gives, as text.
pub(crate) fn evaluate(code: &Excerpt, surroundings: &dyn Surroundings) -> Result<String> {
    let request =
        Request { code, task: Task::Value, inputs: &[], outputs: &[], error_actions: ErrorActions::default() };
    let (program, style) = load(&request, surroundings)?;
    let script = Script::new(&program, style, &request, surroundings)?;
    // It runs on the caller's thread, whose stack may be small.
    stacker::maybe_grow(32 << 20, 64 << 20, || script.value())
}

/// A filter becomes a function. Each imported file takes the place of its first import.
pub(super) fn load(request: &Request<'_>, surroundings: &dyn Surroundings) -> Result<(Program, Style)> {
    let (style, mut whole) = (Style::of(request.code, surroundings.regional())?, Program::default());
    if matches!(request.task, Task::Filter) {
        let condition = style.parse_expression(request.code)?;
        let span = condition.span.clone();
        let body = vec![Statement { kind: StatementKind::Return(Some(condition)), span: span.clone() }];
        whole.functions.push(Function {
            name: "filter".to_owned(),
            parameters: Vec::new(),
            returns: TypeName::Any,
            body,
            span,
        });
    } else {
        include(request.code, style, surroundings, &mut HashSet::new(), &mut whole)?;
    }
    Ok((whole, style))
}

fn include(
    code: &Excerpt,
    style: Style,
    surroundings: &dyn Surroundings,
    seen: &mut HashSet<String>,
    whole: &mut Program,
) -> Result<()> {
    let Program { statements, functions } = style.parse_program(code)?;
    for statement in statements {
        let StatementKind::Import(path) = &statement.kind else {
            whole.statements.push(statement);
            continue;
        };
        let imported = surroundings.import(path, &statement.span)?;
        if seen.len() >= MAX_IMPORTS {
            return Err(statement.span.error(format!("the script imports more than {MAX_IMPORTS} files, the limit")));
        }
        if seen.insert(imported.span().file().to_owned()) {
            include(&imported, style, surroundings, seen, whole)?;
        }
    }
    whole.functions.extend(functions);
    Ok(())
}
