//! The tree to DataFusion expressions.
//!
//! There are no jumps: every statement is lowered under a *guard*, the condition for a row to reach it, and an
//! assignment becomes `CASE WHEN guard THEN new ELSE old END`. Whatever can fail stands inside such a `CASE`, so it
//! sees only the rows that the script would give it. A value that is used again becomes a column (`bindings`).

mod bindings;
mod calls;
mod expressions;
mod operators;
mod statements;
mod term;

use std::collections::HashMap;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, ident, lit};

use self::bindings::Bindings;
use self::term::{Term, and, or};
use super::call::{ALL, Operation};
use super::syntax::{Arithmetic, Binding, Function, Statement, StatementKind, Syntax};
use super::value::Type;
use crate::error::{Excerpt, Result, Span};

/// The fields of a port.
#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub name: String,
    pub fields: Vec<RecordField>,
}

#[derive(Debug, Clone)]
pub(crate) struct RecordField {
    pub name: String,
    pub value_type: Type,
    pub nullable: bool,
    pub default: Option<ScalarValue>,
}

impl Record {
    pub fn position(&self, name: &str, span: &Span) -> Result<usize> {
        let names = || self.fields.iter().map(|field| &field.name);
        names()
            .position(|known| known == name)
            .ok_or_else(|| span.error(format!("unknown field `{name}` in `{}`", self.name)).suggesting(name, names()))
    }
}

/// An input port, whose fields are the plan's columns of the same names after a prefix.
pub(crate) struct Input<'r> {
    pub record: &'r Record,
    pub prefix: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Routing {
    /// The return code names a port.
    ByPort,
    /// Any port number means port 0, as in a join.
    Single,
}

/// A script over a plan. The expressions read the columns of `plan`.
pub(crate) struct Compiled {
    pub plan: LogicalPlan,
    pub outputs: Vec<Output>,
    pub warnings: Vec<String>,
}

pub(crate) struct Output {
    pub port: usize,
    /// Which rows go to the port.
    pub condition: Expr,
    /// One for each field. They may only be evaluated on those rows.
    pub values: Vec<Expr>,
}

/// Compiles a filter: true goes to port 0 and false to port 1.
pub(crate) fn compile_filter(code: &Excerpt, plan: LogicalPlan, record: &Record, ports: &[usize]) -> Result<Compiled> {
    let syntax = Syntax::of(code)?;
    let inputs = [Input { record, prefix: String::new() }];
    let mut lowering = Lowering::new(syntax, &inputs, &[], Routing::ByPort);
    let accepted = lowering.condition(&syntax.parse_expression(code)?)?;
    let accepted = if ports.len() > 1 { lowering.bindings.column(accepted) } else { accepted };
    let values: Vec<Expr> = record.fields.iter().map(|field| ident(&field.name)).collect();
    let output = |&port| Output {
        port,
        condition: if port == 0 { accepted.clone() } else { !accepted.clone() },
        values: values.clone(),
    };
    lowering.finish(plan, ports.iter().map(output).collect())
}

/// Compiles the function `transform`. `outputs` holds the connected ports.
pub(crate) fn compile_transform(
    code: &Excerpt,
    plan: LogicalPlan,
    inputs: &[Input<'_>],
    outputs: &[(usize, &Record)],
    routing: Routing,
) -> Result<Compiled> {
    let syntax = Syntax::of(code)?;
    let program = syntax.parse_program(code)?;
    let Some(transform) = program.functions.iter().rfind(|function| function.name == "transform") else {
        return Err(code.error("the script has no function `transform`"));
    };
    program.functions.iter().try_for_each(refuse_hook)?;
    let mut lowering = Lowering::new(syntax, inputs, outputs, routing);
    lowering.own_functions = program.functions.iter().map(|function| function.name.clone()).collect();
    lowering.top_level(&program.statements)?;
    lowering.function_body(transform)?;

    let route = lowering.route.clone();
    let route = lowering.bindings.column(route);
    let mut compiled = Vec::new();
    for (index, &(port, record)) in outputs.iter().enumerate() {
        let condition = match (term::whole_literal(&route), routing) {
            (Some(code), _) => lit(code == i64::from(ALL) || code == port as i64),
            (None, Routing::Single) => route.clone().gt_eq(lit(0)),
            (None, Routing::ByPort) => or(route.clone().eq(lit(ALL)), route.clone().eq(lit(port as i32))),
        };
        let values = record
            .fields
            .iter()
            .zip(&lowering.written[index])
            .map(|(field, term)| without_null(term.expr.clone(), field, &transform.span));
        compiled.push(Output { port, condition, values: values.collect() });
    }
    lowering.finish(plan, compiled)
}

/// A hook that does something would change the result if it were left out.
fn refuse_hook(function: &Function) -> Result<()> {
    fn is_idle(statement: &Statement) -> bool {
        use super::syntax::{ExpressionKind, Literal};
        match &statement.kind {
            StatementKind::Return(value) => {
                value.iter().all(|value| matches!(value.kind, ExpressionKind::Literal(Literal::Boolean(true))))
            }
            StatementKind::Evaluate(call) => {
                matches!(&call.kind, ExpressionKind::Call(name, _) if calls::is_logging(name))
            }
            StatementKind::Sequence(statements) | StatementKind::Block(statements) => statements.iter().all(is_idle),
            _ => false,
        }
    }
    let is_lifecycle = ["init", "preExecute", "postExecute", "finished"].contains(&function.name.as_str());
    if function.name.ends_with("OnError") || (is_lifecycle && !function.body.iter().all(is_idle)) {
        return Err(function.span.error(format!("the hook `{}` is not supported", function.name)));
    }
    Ok(())
}

/// A value of one type as another. It fails at run time on a value that does not fit.
pub(crate) fn convert(expr: Expr, from: Type, to: Type, span: &Span) -> Expr {
    Term { expr, value_type: from }.converted(to, "", Syntax::Ctl2, span).expr
}

/// A value as a field holds it.
pub(crate) fn store(expr: Expr, from: Type, field: &RecordField, span: &Span) -> Result<Expr> {
    Ok(without_null(
        Term { expr, value_type: from }
            .stored(field.value_type, &format!("field `{}`", field.name), Syntax::Ctl2, span)?
            .expr,
        field,
        span,
    ))
}

/// A quotient of decimals, cut toward zero. Neither side may be null.
pub(crate) fn divide(left: (Expr, Type), right: (Expr, Type), result: Type, span: &Span) -> Expr {
    let [left, right] =
        [left, right].map(|(expr, value_type)| Term { expr, value_type }.into_decimal(Syntax::Ctl2, span));
    Term::call(Operation::Arithmetic(Arithmetic::Divide), vec![left, right], result, Syntax::Ctl2, span).expr
}

fn without_null(expr: Expr, field: &RecordField, span: &Span) -> Expr {
    let term = Term { expr, value_type: field.value_type };
    match &field.default {
        _ if field.nullable => term.expr,
        Some(default) => term.or_if_null(lit(default.clone())).expr,
        None => {
            term.required(
                format!("field `{}` is not nullable and has no default, but its value is null", field.name),
                span,
            )
            .expr
        }
    }
}

struct Lowering<'l> {
    syntax: Syntax,
    inputs: &'l [Input<'l>],
    outputs: &'l [(usize, &'l Record)],
    routing: Routing,
    own_functions: Vec<String>,
    bindings: Bindings,
    /// The first scope is the top level, and the second the function's.
    scopes: Vec<HashMap<String, Variable>>,
    /// The fields of each output.
    written: Vec<Vec<Term>>,
    guard: Expr,
    /// The return code of the rows that have returned.
    route: Expr,
    /// For each enclosing `switch`, the rows that have left it by `break`.
    breaks: Vec<Expr>,
    warnings: Vec<String>,
}

struct Variable {
    term: Term,
    binding: Binding,
}

impl<'l> Lowering<'l> {
    fn new(syntax: Syntax, inputs: &'l [Input<'l>], outputs: &'l [(usize, &'l Record)], routing: Routing) -> Self {
        let reset =
            |(_, record): &(usize, &Record)| record.fields.iter().map(|field| Term::null(field.value_type)).collect();
        Self {
            syntax,
            inputs,
            outputs,
            routing,
            own_functions: Vec::new(),
            bindings: Bindings::default(),
            scopes: vec![HashMap::new()],
            written: outputs.iter().map(reset).collect(),
            guard: lit(true),
            route: lit(ALL),
            breaks: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Lowers something that only the rows for which `condition` holds will reach.
    fn provided<T>(&mut self, condition: Expr, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let narrower = and(self.guard.clone(), condition);
        let guard = std::mem::replace(&mut self.guard, narrower);
        let lowered = lower(self);
        self.guard = guard;
        lowered
    }

    /// The same value, cheap to mention twice.
    fn shared(&mut self, term: Term) -> Term {
        if bindings::is_cheap(&term.expr) {
            return term;
        }
        let guarded = if super::can_fail(&term.expr) {
            Term::null(term.value_type).overridden(self.guard.clone(), term)
        } else {
            term
        };
        Term { expr: self.bindings.column(guarded.expr), value_type: guarded.value_type }
    }

    fn finish(self, plan: LogicalPlan, outputs: Vec<Output>) -> Result<Compiled> {
        let results = outputs.iter().flat_map(|output| output.values.iter().chain([&output.condition]));
        Ok(Compiled { plan: self.bindings.compute(plan, results)?, outputs, warnings: self.warnings })
    }
}
