//! Rules without loops or state, as projections over the paths that they read.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::builder::LogicalTableSource;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};

use super::functions::Operation;
use super::kernels::Kernel;
use super::{Callee, Rules};
use crate::error::{Error, Span};
use crate::job::project;
use crate::script::item::{Item, Paths, Step, json};
use crate::script::syntax::rules::PARTS;
use crate::script::syntax::{
    Arithmetic, Binary, Expression, ExpressionKind, Path, Root, Selector, Statement, StatementKind,
};

/// Past these, planning would cost more than it saves.
const MOST_COLUMNS: usize = 1000;
const MOST_LAYERS: usize = 50;
const MOST_DEPTH: usize = 24;
const TOO_LARGE: &str = "they are too long or too deeply nested for a plan";

/// The error says why the rules need the interpreter.
type Lowering<T> = Result<T, String>;

#[derive(Debug)]
pub(crate) struct Lowered {
    /// Reads the columns of `paths`, and then of `parts`. Gives the body, an object of the other parts, and whether the row has failed.
    pub plan: LogicalPlan,
    pub paths: Paths,
    pub parts: Vec<&'static str>,
}

/// What is known of a value before any event.
#[derive(Clone, PartialEq)]
enum Shape {
    Constant(Item),
    /// A path in the body, which is not yet read.
    Input(Vec<String>),
    Computed {
        expr: Expr,
        is_present: bool,
    },
    Object(Vec<(String, Shape)>),
}

const MISSING: Shape = Shape::Constant(Item::Missing);

struct Lowerer<'r> {
    rules: &'r Rules,
    /// The parts of the output, the environment, and the variables.
    slots: Vec<Shape>,
    /// The values that the current block has computed, any of which may have failed.
    computed: Vec<Expr>,
    paths: Paths,
    path_columns: Vec<String>,
    parts: Vec<&'static str>,
    /// The columns that each projection adds.
    layers: Vec<Vec<Expr>>,
    layer_of: HashMap<String, usize>,
}

impl Rules {
    pub fn lower(&self) -> Lowering<Lowered> {
        if self.uses_cache {
            return Err("they use Environment.cache".to_owned());
        }
        if self.depth > MOST_DEPTH {
            return Err(TOO_LARGE.to_owned());
        }
        let mut slots = vec![MISSING; PARTS.len() + 1 + self.variables];
        slots[PARTS.len()] = Shape::Constant(self.environment.clone());
        let (computed, paths, path_columns, parts, layers, layer_of) = Default::default();
        let mut lowerer = Lowerer { rules: self, slots, computed, paths, path_columns, parts, layers, layer_of };
        self.statements.iter().try_for_each(|statement| lowerer.statement(statement))?;
        lowerer.finish()
    }
}

fn obstacle(span: &Span, what: &str) -> String {
    format!("{span} has {what}")
}

fn text(json: Option<String>) -> Expr {
    lit(ScalarValue::Utf8(json))
}

fn computed(expr: Expr, is_present: bool) -> Shape {
    Shape::Computed { expr, is_present }
}

impl Shape {
    fn is_present(&self) -> bool {
        match self {
            Self::Constant(item) => *item != Item::Missing,
            Self::Input(_) => false,
            Self::Computed { is_present, .. } => *is_present,
            Self::Object(_) => true,
        }
    }

    fn depth(&self) -> usize {
        if let Self::Object(fields) = self {
            1 + fields.iter().map(|field| field.1.depth()).max().unwrap_or(0)
        } else {
            0
        }
    }

    fn size(&self) -> usize {
        if let Self::Object(fields) = self { fields.iter().map(|field| 1 + field.1.size()).sum() } else { 0 }
    }
}

impl Lowerer<'_> {
    fn finish(mut self) -> Lowering<Lowered> {
        let slots = std::mem::take(&mut self.slots);
        let others = PARTS.iter().zip(&slots).skip(1).filter(|(_, shape)| **shape != MISSING);
        let others: Vec<_> = others.map(|(part, shape)| ((*part).to_owned(), shape.clone())).collect();
        let others = if others.is_empty() { MISSING } else { Shape::Object(others) };
        let failed = any_failed(std::mem::take(&mut self.computed));
        let outputs = [self.expr(&slots[0])?.alias("body"), self.expr(&others)?.alias("parts"), failed.alias("failed")];
        let names = self.path_columns.iter().cloned().chain(self.parts.iter().map(|part| format!("INPUT.{part}")));
        let schema = Schema::new(names.map(|name| Field::new(name, DataType::Utf8, true)).collect::<Vec<_>>());
        let build = || -> Result<LogicalPlan, Error> {
            let mut plan =
                LogicalPlanBuilder::scan("event", Arc::new(LogicalTableSource::new(Arc::new(schema))), None)?
                    .build()?;
            for layer in self.layers {
                let kept: Vec<Expr> = plan.schema().columns().into_iter().map(Expr::Column).collect();
                plan = project(plan, kept.into_iter().chain(layer))?;
            }
            project(plan, outputs)
        };
        Ok(Lowered { plan: build().map_err(|error| error.to_string())?, paths: self.paths, parts: self.parts })
    }

    fn statement(&mut self, statement: &Statement) -> Lowering<()> {
        match &statement.kind {
            StatementKind::Block(statements) => statements.iter().try_for_each(|statement| self.statement(statement)),
            StatementKind::Evaluate(call) => self.value(call).and_then(|value| self.bound(value)).map(drop),
            StatementKind::Assign { target: Expression { kind: ExpressionKind::Path(path), span }, value, .. } => {
                let ((slot, steps), value) = (self.slot(path, span)?, self.value(value)?);
                let is_definition = matches!(path.root, Root::Variable(_)) && steps.is_empty();
                let value = match value {
                    Shape::Constant(item) if !is_definition => Shape::Constant(item.or_null()),
                    value if is_definition || value.is_present() => value,
                    value => computed(Kernel::OrNull.on(vec![self.expr(&value)?]), true),
                };
                let (value, target) = (self.bound(value)?, std::mem::replace(&mut self.slots[slot], MISSING));
                self.slots[slot] = self.assigned(target, &steps, value)?;
                if self.slots[slot].size() > MOST_COLUMNS || self.slots[slot].depth() > MOST_DEPTH {
                    Err(TOO_LARGE.to_owned())
                } else {
                    Ok(())
                }
            }
            StatementKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_deref()),
            _ => Err(obstacle(&statement.span, "a loop")),
        }
    }

    fn branch(&mut self, condition: &Expression, then: &Statement, otherwise: Option<&Statement>) -> Lowering<()> {
        let condition = self.value(condition).and_then(|value| self.bound(value))?;
        let (condition, outer, before) =
            (self.expr(&condition)?, std::mem::take(&mut self.computed), self.slots.clone());
        self.statement(then)?;
        let (chosen, chosen_failed) = (std::mem::replace(&mut self.slots, before), std::mem::take(&mut self.computed));
        otherwise.map_or(Ok(()), |otherwise| self.statement(otherwise))?;
        let (other, other_failed) = (std::mem::take(&mut self.slots), std::mem::replace(&mut self.computed, outer));
        self.computed.push(Kernel::Choose.on(vec![
            condition.clone(),
            any_failed(chosen_failed),
            any_failed(other_failed),
        ]));
        self.slots = chosen
            .into_iter()
            .zip(other)
            .map(|pair| self.merged(&condition, pair.0, pair.1))
            .collect::<Lowering<_>>()?;
        Ok(())
    }

    /// Two objects are merged field by field, if one order of fields suits both.
    fn merged(&mut self, condition: &Expr, chosen: Shape, other: Shape) -> Lowering<Shape> {
        if chosen == other {
            return Ok(chosen);
        }
        if let (Shape::Object(left), Shape::Object(right)) = (&chosen, &other) {
            let shared = left.iter().zip(right).take_while(|(left, right)| left.0 == right.0).count();
            if left[shared..].iter().all(|own| right[shared..].iter().all(|field| field.0 != own.0)) {
                let names = left.iter().chain(&right[shared..]).map(|field| &field.0);
                let field = |name: &String| {
                    Ok((name.clone(), self.merged(condition, field_of(left, name), field_of(right, name))?))
                };
                return names.map(field).collect::<Lowering<_>>().map(Shape::Object);
            }
        }
        let choice = Kernel::Choose.on(vec![condition.clone(), self.expr(&chosen)?, self.expr(&other)?]);
        Ok(computed(self.column(choice)?, chosen.is_present() && other.is_present()))
    }

    fn assigned(&mut self, target: Shape, steps: &[Step], value: Shape) -> Lowering<Shape> {
        let target = match (steps.split_first(), target) {
            (None, _) => return Ok(value),
            (Some((Step::Name(_), _)), Shape::Constant(item)) if item.is_empty() => Shape::Object(Vec::new()),
            (_, target) => target,
        };
        match (&steps[0], target) {
            // A field that may be absent would get its place only now, at the end.
            (Step::Name(name), Shape::Object(mut fields))
                if fields.iter().rev().skip(1).all(|field| field.0 != name || field.1.is_present()) =>
            {
                let position = fields.iter().position(|field| field.0 == name).unwrap_or_else(|| {
                    fields.push((name.to_string(), MISSING));
                    fields.len() - 1
                });
                fields[position].1 =
                    self.assigned(std::mem::replace(&mut fields[position].1, MISSING), &steps[1..], value)?;
                Ok(Shape::Object(fields))
            }
            (_, target) => {
                let changed = Kernel::Assign(steps.to_vec()).on(vec![self.expr(&target)?, self.expr(&value)?]);
                self.bound(computed(changed, true))
            }
        }
    }

    /// Of a path that can be assigned to, and the steps within it.
    fn slot(&self, path: &Path, span: &Span) -> Lowering<(usize, Vec<Step>)> {
        let steps = fixed_steps(path, span)?;
        match (&path.root, &steps[..]) {
            (Root::Output, [Step::Last, Step::Name(name), rest @ ..])
                if let Some(part) = PARTS.iter().position(|part| part == name) =>
            {
                Ok((part, rest.to_vec()))
            }
            (Root::Environment, _) => Ok((PARTS.len(), steps)),
            (Root::Variable(variable), _) => Ok((PARTS.len() + 1 + variable, steps)),
            _ => Err(obstacle(span, "whole or several messages")),
        }
    }

    fn read(&mut self, path: &Path, span: &Span) -> Lowering<Shape> {
        let steps = fixed_steps(path, span)?;
        let (mut shape, steps) = match (&path.root, &steps[..]) {
            (Root::Body, _) => (Shape::Input(Vec::new()), steps),
            (Root::Input, [Step::Name(part), rest @ ..]) if part == "body" => (Shape::Input(Vec::new()), rest.to_vec()),
            (Root::Input, [Step::Name(name), rest @ ..])
                if let Some(part) = PARTS.iter().find(|part| *part == name) =>
            {
                self.parts.extend((!self.parts.contains(part)).then_some(part));
                (computed(ident(format!("INPUT.{part}")), false), rest.to_vec())
            }
            (Root::Result(call), _) => (self.value(call)?, steps),
            _ => self.slot(path, span).map(|(slot, steps)| (self.slots[slot].clone(), steps))?,
        };
        for (position, step) in steps.iter().enumerate() {
            shape = match (step, shape) {
                (Step::Name(name), Shape::Input(path)) => Shape::Input([path, vec![name.to_string()]].concat()),
                (Step::Name(name), Shape::Object(fields)) => field_of(&fields, name),
                (_, Shape::Constant(ref item)) if let Ok(found) = item.select(step) => Shape::Constant(found.clone()),
                (_, shape) => {
                    return Ok(computed(
                        Kernel::Select(steps[position..].to_vec()).on(vec![self.expr(&shape)?]),
                        false,
                    ));
                }
            };
        }
        Ok(shape)
    }

    fn value(&mut self, expression: &Expression) -> Lowering<Shape> {
        let [yes, no, zero] = ["true", "false", "0"].map(|json| move || text(Some(json.to_owned())));
        let choose = |condition, chosen, other| Kernel::Choose.on(vec![condition, chosen, other]);
        let apply = |operation, arguments| Kernel::Apply(operation).on(arguments);
        let expr = match &expression.kind {
            ExpressionKind::Constant(item) => return Ok(Shape::Constant(item.clone())),
            ExpressionKind::Path(path) => return self.read(path, &expression.span),
            ExpressionKind::Not(operand) => choose(self.operand(operand)?, no(), yes()),
            ExpressionKind::Negate(operand) => {
                apply(Operation::Arithmetic(Arithmetic::Subtract), vec![zero(), self.operand(operand)?])
            }
            ExpressionKind::Binary(left, operator, right) => {
                match (operator, self.operand(left)?, self.operand(right)?) {
                    (Binary::And, left, right) => choose(left, choose(right, yes(), no()), no()),
                    (Binary::Arithmetic(operator), left, right) => {
                        apply(Operation::Arithmetic(*operator), vec![left, right])
                    }
                    (Binary::Compare(comparison), left, right) => {
                        apply(Operation::Compare(*comparison), vec![left, right])
                    }
                    (_, left, right) => choose(left, yes(), choose(right, yes(), no())),
                }
            }
            ExpressionKind::Call(name, arguments) if let Callee::Function(operation) = self.rules.callees[name] => {
                apply(operation, arguments.iter().map(|argument| self.operand(argument)).collect::<Lowering<_>>()?)
            }
            _ => return Err(obstacle(&expression.span, "a database statement")),
        };
        Ok(computed(expr, true))
    }

    fn operand(&mut self, expression: &Expression) -> Lowering<Expr> {
        let shape = self.value(expression)?;
        self.expr(&shape)
    }

    fn expr(&mut self, shape: &Shape) -> Lowering<Expr> {
        Ok(match shape {
            Shape::Constant(Item::Missing) => text(None),
            Shape::Constant(item) => text(Some(json::to_string(item)?)),
            Shape::Computed { expr, .. } => expr.clone(),
            Shape::Input(path) => {
                let column = self.paths.add(path);
                if column == self.path_columns.len() {
                    let is_plain = |name: &str| !name.is_empty() && !name.contains(['.', '"']);
                    let names =
                        path.iter().map(|name| if is_plain(name) { format!(".{name}") } else { format!(".{name:?}") });
                    self.path_columns.push(format!("IN{}", names.collect::<String>()));
                }
                ident(&self.path_columns[column])
            }
            Shape::Object(fields) if is_complete(fields) => {
                let (mut texts, mut values) = (vec![String::new()], Vec::new());
                self.add_to_template(shape, &mut texts, &mut values)?;
                if values.is_empty() { text(texts.pop()) } else { Kernel::Template(texts).on(values) }
            }
            Shape::Object(fields) => {
                let names = fields.iter().map(|field| Ok(json::to_string(&Item::text(&field.0))? + ":"));
                let kernel = Kernel::Object(names.collect::<Lowering<_>>()?);
                kernel.on(fields.iter().map(|field| self.expr(&field.1)).collect::<Lowering<_>>()?)
            }
        })
    }

    fn add_to_template(&mut self, shape: &Shape, texts: &mut Vec<String>, values: &mut Vec<Expr>) -> Lowering<()> {
        let append = |texts: &mut Vec<String>, text: &str| texts.last_mut().into_iter().for_each(|last| *last += text);
        match shape {
            Shape::Constant(item) => append(texts, &json::to_string(item)?),
            Shape::Object(fields) if is_complete(fields) => {
                append(texts, "{");
                for (position, (name, field)) in fields.iter().enumerate() {
                    append(
                        texts,
                        &format!("{}{}:", if position > 0 { "," } else { "" }, json::to_string(&Item::text(name))?),
                    );
                    self.add_to_template(field, texts, values)?;
                }
                append(texts, "}");
            }
            _ => {
                values.push(self.expr(shape)?);
                texts.push(String::new());
            }
        }
        Ok(())
    }

    /// As a column, so that it is computed once however often it is used.
    fn bound(&mut self, shape: Shape) -> Lowering<Shape> {
        let Shape::Computed { expr: Expr::ScalarFunction(call), is_present } = shape else { return Ok(shape) };
        let is_safe =
            call.func.inner().downcast_ref() == Some(&Kernel::OrNull) && matches!(call.args[..], [Expr::Column(_)]);
        let column = self.column(Expr::ScalarFunction(call))?;
        self.computed.extend((!is_safe).then(|| column.clone()));
        Ok(computed(column, is_present))
    }

    fn column(&mut self, expr: Expr) -> Lowering<Expr> {
        let used = expr.column_refs().into_iter().filter_map(|column| self.layer_of.get(&column.name));
        let (layer, name) = (used.max().map_or(0, |layer| layer + 1), format!("#{}", self.layer_of.len()));
        if layer == MOST_LAYERS || self.layer_of.len() == MOST_COLUMNS {
            return Err(TOO_LARGE.to_owned());
        }
        self.layers.resize(self.layers.len().max(layer + 1), Vec::new());
        self.layers[layer].push(expr.alias(&name));
        self.layer_of.insert(name.clone(), layer);
        Ok(ident(name))
    }
}

fn is_complete(fields: &[(String, Shape)]) -> bool {
    fields.iter().all(|field| field.1.is_present())
}

fn any_failed(values: Vec<Expr>) -> Expr {
    if values.is_empty() { text(None) } else { Kernel::AnyFailed.on(values) }
}

fn field_of(fields: &[(String, Shape)], name: &str) -> Shape {
    fields.iter().find(|field| field.0 == name).map_or(MISSING, |field| field.1.clone())
}

fn fixed_steps(path: &Path, span: &Span) -> Lowering<Vec<Step>> {
    let step = |selector: &Selector| match selector {
        Selector::Fixed(step) => Ok(step.clone()),
        Selector::Computed(_) => Err(obstacle(span, "a computed selector")),
    };
    path.selectors.iter().map(step).collect()
}
