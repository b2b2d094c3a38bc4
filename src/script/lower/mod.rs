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
use super::compile::{Compiled, Input, Output, Request, Routing, Task};
use super::library;
use super::record::{Record, RecordField};
use super::syntax::{
    Arithmetic, Binding, ExpressionKind, Function, Literal, Program, Statement, StatementKind, Style, Syntax,
};
use super::types::Type;
use crate::error::{Error, Result, Span};

const USES_CONTAINER: &str = "it uses a list, a map, a record or the dictionary";

/// An error is only the reason why the script needs the interpreter, which has checked it already.
pub(super) fn script(program: &Program, style: Style, request: &Request<'_>, plan: LogicalPlan) -> Result<Compiled> {
    let Request { inputs, outputs, .. } = request;
    let routing = match request.task {
        Task::Transform(_) if !request.error_actions.0.is_empty() => {
            return Err(Error::invalid("the node has `errorActions`"));
        }
        Task::Transform(routing) => routing,
        Task::Filter => Routing::ByPort,
        _ => return Err(Error::invalid("nodes of its type always are")),
    };
    let records = inputs.iter().map(|input| input.record).chain(outputs.iter().map(|(_, record)| *record));
    if let Some(field) = records.flat_map(|record| &record.fields).find(|field| field.container.is_some()) {
        return Err(Error::invalid(format!("the field `{}` is a container", field.name)));
    }
    let mut lowering = Lowering::new(style, inputs, outputs, routing);
    lowering.own_functions = program.functions.iter().map(|function| function.name.clone()).collect();
    let outputs = if matches!(request.task, Task::Filter) {
        lowering.filter(&program.functions[0])?
    } else {
        lowering.transform(program)?
    };
    if let (true, Some(span)) = (lowering.mixes_scales, &lowering.spelled_decimal) {
        return Err(span.error("a decimal becomes text, and its scale may differ from row to row"));
    }
    let results = outputs.iter().flat_map(|output| output.values.iter().chain([&output.condition]));
    Ok(Compiled { plan: lowering.bindings.compute(plan, results)?, outputs })
}

/// A hook that does something would change the result if it were left out.
fn refuse_hook(function: &Function) -> Result<()> {
    let is_idle = function.body.iter().all(|statement| match &statement.kind {
        StatementKind::Return(value) => {
            value.iter().all(|value| matches!(value.kind, ExpressionKind::Literal(Literal::Boolean(true))))
        }
        _ => false,
    });
    let is_lifecycle = ["init", "preExecute", "postExecute", "finished"].contains(&function.name.as_str());
    if function.name.ends_with("OnError") || function.name == "getMessage" || (is_lifecycle && !is_idle) {
        return Err(function.span.error(format!("it has the hook `{}`", function.name)));
    }
    Ok(())
}

/// The date and time at which a batch is computed.
pub(crate) fn now(span: &Span) -> Result<Expr> {
    let today = library::named("today")
        .and_then(|found| found.on_values)
        .ok_or_else(|| Error::internal("there is no `today`"))?;
    Ok(Term::call(Operation::Library(today), Vec::new(), Type::Date, Syntax::Ctl2.into(), span).expr)
}

/// A value of one type as another. It fails at run time on a value that does not fit.
pub(crate) fn convert(expr: Expr, from: Type, to: Type, span: &Span) -> Expr {
    Term { expr, value_type: from }.converted(to, "", Syntax::Ctl2.into(), span).expr
}

/// A value as a field holds it.
pub(crate) fn store(expr: Expr, from: Type, field: &RecordField, span: &Span) -> Result<Expr> {
    if field.container.is_some() && from == Type::Null {
        return Ok(lit(ScalarValue::try_new_null(&field.arrow())?));
    }
    field.check_single(span)?;
    Ok(without_null(
        Term { expr, value_type: from }
            .stored(field.value_type, &format!("field `{}`", field.name), Syntax::Ctl2.into(), span)?
            .expr,
        field,
        span,
    ))
}

/// A quotient of decimals, cut toward zero. Neither side may be null.
pub(crate) fn divide(left: (Expr, Type), right: (Expr, Type), result: Type, span: &Span) -> Expr {
    let [left, right] =
        [left, right].map(|(expr, value_type)| Term { expr, value_type }.into_decimal(Syntax::Ctl2.into(), span));
    Term::call(Operation::Arithmetic(Arithmetic::Divide), vec![left, right], result, Syntax::Ctl2.into(), span).expr
}

fn without_null(expr: Expr, field: &RecordField, span: &Span) -> Expr {
    let term = Term { expr, value_type: field.value_type };
    match &field.default {
        _ if field.nullable => term.expr,
        Some(default) => term.or_if_null(lit(default.clone())).expr,
        None => term.required(field.null_refusal(), span).expr,
    }
}

struct Lowering<'l> {
    style: Style,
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
    /// A column has one scale for all its rows, which shows only where a decimal becomes text.
    mixes_scales: bool,
    spelled_decimal: Option<Span>,
}

struct Variable {
    term: Term,
    binding: Binding,
}

impl<'l> Lowering<'l> {
    fn new(style: Style, inputs: &'l [Input<'l>], outputs: &'l [(usize, &'l Record)], routing: Routing) -> Self {
        let reset =
            |(_, record): &(usize, &Record)| record.fields.iter().map(|field| Term::null(field.value_type)).collect();
        Self {
            style,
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
            mixes_scales: false,
            spelled_decimal: None,
        }
    }

    fn filter(&mut self, function: &Function) -> Result<Vec<Output>> {
        let [Statement { kind: StatementKind::Return(Some(condition)), .. }] = &function.body[..] else {
            return Err(Error::internal("a filter has no condition"));
        };
        let accepted = self.condition(condition)?;
        let accepted = if self.outputs.len() > 1 { self.bindings.column(accepted) } else { accepted };
        let values: Vec<Expr> = self.inputs[0].record.fields.iter().map(|field| ident(&field.name)).collect();
        let output = |(port, _): &(usize, _)| Output {
            condition: if *port == 0 { accepted.clone() } else { !accepted.clone() },
            values: values.clone(),
        };
        Ok(self.outputs.iter().map(output).collect())
    }

    fn transform(&mut self, program: &Program) -> Result<Vec<Output>> {
        program.functions.iter().try_for_each(refuse_hook)?;
        let transform =
            program.functions.iter().rfind(|function| function.name == "transform" && function.parameters.is_empty());
        let transform = transform.ok_or_else(|| Error::invalid("`transform` has parameters"))?;
        self.top_level(&program.statements)?;
        self.block(&transform.body)?;
        let route = self.bindings.column(self.route.clone());
        let output = |(&(port, record), written): (&(usize, &Record), &Vec<Term>)| {
            let condition = match (term::whole_literal(&route), self.routing) {
                (Some(code), _) => lit(code == i64::from(ALL) || code == port as i64),
                (None, Routing::Single) => route.clone().gt_eq(lit(0)),
                (None, Routing::ByPort) => or(route.clone().eq(lit(ALL)), route.clone().eq(lit(port as i32))),
            };
            let values = record
                .fields
                .iter()
                .zip(written)
                .map(|(field, term)| without_null(term.expr.clone(), field, &transform.span));
            Output { condition, values: values.collect() }
        };
        Ok(self.outputs.iter().zip(&self.written).map(output).collect())
    }

    /// Both as one type, or `None` if there is none.
    fn merged(&mut self, first: Term, second: Term, span: &Span) -> Option<(Term, Term)> {
        let types = [first.value_type, second.value_type];
        let is_alike = types.contains(&Type::Null)
            || types.iter().all(|own| own.is_whole())
            || (types[0] == types[1] && types[0].is_decimal());
        self.mixes_scales |= types.iter().any(|own| own.is_numeric()) && (!is_alike || types.contains(&Type::Number));
        first.unified(second, self.style, span).ok()
    }

    /// Notes where a value is about to be given as `target`.
    fn note_spelling(&mut self, value: &Term, target: Type, span: &Span) {
        if value.value_type.is_decimal() && target == Type::String {
            self.spelled_decimal.get_or_insert_with(|| span.clone());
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
}
