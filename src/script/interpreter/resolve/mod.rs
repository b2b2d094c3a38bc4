//! Checks a script, and makes the interpreter's tree. A value whose shape is not known is checked when it is used.

mod calls;
mod expressions;
mod operators;
mod places;
mod statements;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::tree::{Action, Hook, Node, Op, Routine, Tree};
use super::{Script, hooks};
use crate::error::{Error, Result, Span};
use crate::script::call::ALL;
use crate::script::compile::Task;
use crate::script::shape::Shape;
use crate::script::surroundings::Surroundings;
use crate::script::syntax::{Function, Literal, Program, Syntax, TypeName};
use crate::script::types::Type;

pub(super) fn resolve(program: &Program, script: &Script, surroundings: &dyn Surroundings) -> Result<Tree> {
    let (tree, named, globals, frames, misfits, assigned) = Default::default();
    let mut resolver = Resolver {
        script,
        syntax: script.style.syntax,
        surroundings,
        tree,
        named,
        globals,
        frames,
        variables: 0,
        misfits,
        assigned,
    };
    for function in &program.functions {
        let routine = resolver.announce(function)?;
        resolver.named.entry(function.name.clone()).or_default().push(routine);
    }
    resolver.find_hooks()?;
    if let Task::Rollup { unsorted: Some((key, _)), .. } = &script.task {
        resolver.tree.reads.extend(key.iter().map(|&field| (0, field)));
    }
    let (parameters, returns, span) = (Vec::new(), TypeName::Any, script.span.clone());
    resolver.tree.setup =
        resolver.announce(&Function { name: String::new(), parameters, returns, body: Vec::new(), span })?;
    resolver.frames.push(Frame::of(resolver.tree.setup));
    let body = resolver.statements(&program.statements)?;
    resolver.close(body);
    for (routine, function) in program.functions.iter().enumerate() {
        resolver.define(routine, function)?;
    }
    match resolver.misfits.into_iter().find(|(field, _)| !resolver.assigned.contains(field)) {
        Some((_, misfit)) => Err(misfit.with_hint("`.*` leaves the field out if the script assigns it by name")),
        None => Ok(resolver.tree),
    }
}

struct Resolver<'r> {
    script: &'r Script,
    syntax: Syntax,
    surroundings: &'r dyn Surroundings,
    tree: Tree,
    /// The top-level functions. CTL2 may have several of a name.
    named: HashMap<String, Vec<usize>>,
    globals: HashMap<String, Variable>,
    /// The functions that are being resolved, from the outermost.
    frames: Vec<Frame>,
    /// How many local variables the script has so far.
    variables: usize,
    /// The output fields that `.*` cannot fill from their namesakes, and those that are assigned by name.
    misfits: Vec<((usize, usize), Error)>,
    assigned: HashSet<(usize, usize)>,
}

#[derive(Default)]
struct Frame {
    routine: usize,
    scopes: Vec<HashMap<String, Variable>>,
    /// How many loops, and how many loops and switches, enclose the current statement.
    loops: usize,
    breakables: usize,
}

impl Frame {
    fn of(routine: usize) -> Self {
        Self { routine, ..Self::default() }
    }
}

#[derive(Clone)]
struct Variable {
    slot: usize,
    is_global: bool,
    shape: Shape,
    is_constant: bool,
}

/// A node, and what is known of its value.
struct Typed {
    node: Node,
    shape: Shape,
}

impl Typed {
    fn new(op: Op, shape: Shape, span: &Span) -> Self {
        Self { node: Node { op, span: span.clone() }, shape }
    }

    fn single(op: Op, value_type: Type, span: &Span) -> Self {
        Self::new(op, Shape::Single(value_type), span)
    }

    fn literal(literal: Literal, span: &Span) -> Self {
        let value_type = literal.value_type();
        Self::single(Op::Literal(literal), value_type, span)
    }
}

impl Resolver<'_> {
    /// Makes a routine without a body, so that calls can be checked before that is resolved.
    fn announce(&mut self, function: &Function) -> Result<usize> {
        let is_hook = hooks::of(&self.script.task).any(|hook| function.name.starts_with(hook.name));
        // CloverETL does not look at the type that a hook declares for its accumulator.
        let parameter = |declared| match (self.shape(declared), &self.script.task) {
            (Err(_), Task::Rollup { .. }) | (Ok(Shape::Record(_)), Task::Rollup { accumulator: None, .. })
                if is_hook =>
            {
                Ok(Shape::Any)
            }
            (shape, _) => shape,
        };
        let parameters = function.parameters.iter().map(|(_, declared)| parameter(declared)).collect::<Result<_>>()?;
        let (name, returns, span) = (function.name.clone(), self.shape(&function.returns)?, function.span.clone());
        self.tree.routines.push(Routine {
            name,
            parameters,
            returns,
            slots: Vec::new(),
            captures: Vec::new(),
            body: Vec::new(),
            span,
        });
        Ok(self.tree.routines.len() - 1)
    }

    fn find_hooks(&mut self) -> Result<()> {
        for wanted in hooks::of(&self.script.task) {
            let find = |name: &str, arguments: usize| {
                let fits = |routine: &usize| {
                    self.syntax == Syntax::JavaScript || self.tree.routines[*routine].parameters.len() <= arguments
                };
                self.named.get(name)?.iter().copied().rfind(fits)
            };
            let on_error = find(&format!("{}OnError", wanted.name), wanted.arguments + 2);
            match find(wanted.name, wanted.arguments) {
                Some(routine) => drop(self.tree.hooks.insert(wanted.name, Hook { routine, on_error })),
                None if wanted.is_needed => {
                    return Err(self.script.span.error(format!("the script has no function `{}`", wanted.name)));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Whether a routine makes one record, and returns where it goes.
    fn routes(&self, routine: usize) -> bool {
        let hook = ["transform", "generate"].iter().find_map(|name| self.tree.hooks.get(name));
        !matches!(self.script.task, Task::Rollup { .. })
            && hook.is_some_and(|hook| hook.routine == routine || hook.on_error == Some(routine))
    }

    fn define(&mut self, routine: usize, function: &Function) -> Result<()> {
        self.frames.push(Frame { scopes: vec![HashMap::new()], ..Frame::of(routine) });
        for ((name, _), shape) in function.parameters.iter().zip(self.tree.routines[routine].parameters.clone()) {
            self.declare(name, shape, false, None, &function.span)?;
        }
        let mut body = self.statements(&function.body)?;
        if self.routes(routine) && statements::may_complete(&body) {
            if self.syntax == Syntax::Ctl2 {
                return Err(function
                    .span
                    .error("this function can end without `return`")
                    .with_hint("end it with `return ALL;`"));
            }
            body.push(Action::Return(Some(Typed::literal(Literal::Integer(ALL), &function.span).node)));
        }
        self.close(body);
        Ok(())
    }

    fn close(&mut self, body: Vec<Action>) {
        if let Some(frame) = self.frames.pop() {
            self.tree.routines[frame.routine].body = body;
        }
    }

    fn frame(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn shape(&self, declared: &TypeName) -> Result<Shape> {
        Ok(match declared {
            TypeName::Any => Shape::Any,
            TypeName::Single(single) => Shape::Single(*single),
            TypeName::List(item) => Shape::List(Box::new(self.shape(item)?)),
            TypeName::Map(key, item) => Shape::Map(Box::new(self.shape(key)?), Box::new(self.shape(item)?)),
            // Several metadata may name their records alike, and then the node's own is meant.
            TypeName::Record(name, span) => {
                let accumulator =
                    if let Task::Rollup { accumulator, .. } = &self.script.task { accumulator.as_ref() } else { None };
                let (inputs, outputs) =
                    (self.script.inputs.iter().map(|own| &own.0), self.script.outputs.iter().map(|own| &own.1));
                let own = accumulator.into_iter().chain(inputs).chain(outputs).find(|record| record.name == *name);
                Shape::Record(
                    own.map_or_else(|| self.surroundings.record(name, span), |record| Ok(Arc::clone(record)))?,
                )
            }
        })
    }
}

/// The position of an item, which is added if no other is the same.
fn position_in<T>(items: &mut Vec<T>, item: T, is_same: impl Fn(&T, &T) -> bool) -> usize {
    items.iter().position(|known| is_same(known, &item)).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
