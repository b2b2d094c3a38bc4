//! Follows the ways through statements and calls.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::heap::{Known, at_least};
use super::{Follower, Influence, MAX_STEPS, Uses};
use crate::script::call::SKIP;
use crate::script::interpreter::Script;
use crate::script::interpreter::tree::{Action, Node, Op};
use crate::script::syntax::Literal;

/// Deeper chains of calls count as too much work.
const MAX_CALLS: usize = 200;

#[derive(Clone, PartialEq)]
pub(super) struct Variables {
    pub locals: Vec<Known>,
    pub globals: Vec<Known>,
    pub outputs: Vec<Vec<Known>>,
}

impl Variables {
    pub fn new(script: &Script) -> Self {
        let outputs = script.outputs.iter().map(|(_, record)| vec![Known::default(); record.fields.len()]).collect();
        Self { locals: Vec::new(), globals: vec![Known::default(); script.tree.globals.len()], outputs }
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Known> {
        self.locals.iter_mut().chain(&mut self.globals).chain(self.outputs.iter_mut().flatten())
    }
}

/// Where two ways meet. Gives the work that it took.
fn meet(ours: &mut Option<Variables>, theirs: Option<Variables>) -> usize {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(mut theirs)) => ours.all().zip(theirs.all()).map(|(own, other)| own.join(other)).count() / 8,
        (_, None) => 0,
        (None, theirs) => {
            *ours = theirs;
            0
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Function,
    Loop,
    Switch,
}

/// Something that statements can leave early.
pub(super) struct Frame {
    kind: Kind,
    /// The ways out by `return` or `break`, and those on by `continue`.
    left: Option<Variables>,
    resumed: Option<Variables>,
    result: Known,
    /// The conditions of those, which steer what follows within it.
    pub steering: Uses,
}

impl Follower<'_> {
    fn meet(&mut self, other: Option<Variables>) {
        self.steps += meet(&mut self.variables, other);
    }

    pub(super) fn reset_outputs(&mut self) {
        self.variables
            .iter_mut()
            .flat_map(|variables| &mut variables.outputs)
            .for_each(|fields| fields.fill(Known::default()));
    }

    /// The row is done: what it left in top-level variables and outputs is now an earlier row's.
    pub(super) fn carry(&mut self) {
        let Some(variables) = &mut self.variables else { return };
        for &global in &self.assigned {
            variables.globals[global] =
                Known { is_carried: true, ..variables.globals[global].raised(Influence::Gathered) };
        }
        variables.outputs.iter_mut().flatten().for_each(|field| *field = field.raised(Influence::Gathered));
    }

    /// For work that is done any number of times, or not at all.
    pub(super) fn repeat(&mut self, mut work: impl FnMut(&mut Self)) {
        loop {
            let (before, version) = (self.variables.clone(), self.heap.version);
            work(self);
            self.meet(before.clone());
            if (self.variables == before && self.heap.version == version) || self.is_exhausted() {
                break;
            }
        }
    }

    pub(super) fn steered<T>(&mut self, condition: &Known, work: impl FnOnce(&mut Self) -> T) -> T {
        // A condition fails if it is null, and a loop if it is given no list.
        self.may_fail_by(condition);
        let outer = self.steering.clone();
        self.steering.extend(self.heap.all_of(condition, Influence::Steering));
        let result = work(self);
        self.steering = outer;
        result
    }

    pub(super) fn either<T>(
        &mut self,
        condition: &Known,
        first: impl FnOnce(&mut Self) -> T,
        second: impl FnOnce(&mut Self) -> T,
    ) -> (T, T) {
        let before = self.variables.clone();
        let first = self.steered(condition, first);
        let after_first = std::mem::replace(&mut self.variables, before);
        let second = self.steered(condition, second);
        self.meet(after_first);
        (first, second)
    }

    /// The handler is steered by all that the work read, and is given that as its error.
    pub(super) fn attempt(
        &mut self,
        work: impl FnOnce(&mut Self) -> Known,
        handler: impl FnOnce(&mut Self, Known) -> Known,
        result: &mut Known,
    ) {
        let mut failed = self.variables.clone();
        self.attempts.push(Uses::new());
        result.join(&work(self));
        let read = Known::of(at_least(&self.attempts.pop().unwrap_or_default(), Influence::Computed).collect());
        self.attempts.iter_mut().for_each(|outer| outer.extend(read.uses.iter()));
        // Ways that left early had their assignments too.
        let left = self
            .frames
            .iter()
            .rev()
            .take_while(|frame| frame.kind != Kind::Function)
            .chain(self.frames.iter().rfind(|frame| frame.kind == Kind::Function));
        for way in left.flat_map(|frame| [&frame.left, &frame.resumed]).chain([&self.variables]) {
            meet(&mut failed, way.clone());
        }
        let succeeded = std::mem::replace(&mut self.variables, failed);
        result.join(&self.steered(&read.clone(), |this| handler(this, read)));
        self.meet(succeeded);
    }

    fn within(&mut self, kind: Kind, work: impl FnOnce(&mut Self)) -> Known {
        self.frames.push(Frame { kind, left: None, resumed: None, result: Known::default(), steering: Uses::new() });
        work(self);
        let Some(Frame { left, result, .. }) = self.frames.pop() else { return Known::default() };
        self.meet(left);
        result
    }

    pub(super) fn call(&mut self, routine: usize, mut arguments: Vec<Known>, site: usize) -> Known {
        let own = &self.script.tree.routines[routine];
        arguments.resize(own.parameters.len(), Known::default());
        if self.calls.iter().any(|(running, _)| *running == routine) {
            // The outer call takes these arguments in, when the whole run is followed again.
            let (given, result) = self
                .recursions
                .entry(routine)
                .or_insert_with(|| (vec![Known::default(); arguments.len()], Known::default()));
            self.heap.version +=
                given.iter_mut().zip(&arguments).filter_map(|(known, new)| known.join(new).then_some(())).count();
            return result.clone();
        }
        if self.calls.len() > MAX_CALLS {
            self.steps += MAX_STEPS;
        }
        let Some(variables) = &mut self.variables else { return Known::default() };
        let outer = std::mem::replace(&mut variables.locals, vec![Known::default(); own.slots.len()]);
        let mut way = DefaultHasher::new();
        (self.calls.last(), routine, site).hash(&mut way);
        self.calls.push((routine, way.finish()));
        let again = self.recursions.get(&routine).map(|(given, _)| given.clone()).unwrap_or_default();
        arguments.iter_mut().zip(&again).for_each(|(argument, other)| _ = argument.join(other));
        arguments.into_iter().enumerate().for_each(|(slot, argument)| self.set_local(slot, argument, true));
        let result = self.within(Kind::Function, |this| this.actions(&own.body));
        self.calls.pop();
        self.variables.iter_mut().for_each(|variables| variables.locals.clone_from(&outer));
        if let Some((_, known)) = self.recursions.get_mut(&routine) {
            self.heap.version += usize::from(known.join(&result));
        }
        result
    }

    fn actions(&mut self, actions: &[Action]) {
        for action in actions {
            self.steps += 1;
            if self.variables.is_none() || self.is_exhausted() {
                return;
            }
            self.action(action);
        }
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Do(node) if node.op.raises() => {
                self.value(node);
                if self.attempts.is_empty() {
                    self.flow.rows.extend(self.conditions());
                    self.variables = None;
                }
            }
            Action::Do(node) => drop(self.value(node)),
            Action::Detach(_) => {}
            Action::Renew(slot) => self.set_local(*slot, Known::default(), true),
            Action::If(condition, then, otherwise) => {
                let condition = self.value(condition);
                self.either(&condition, |this| this.actions(then), |this| this.actions(otherwise));
            }
            Action::Switch(subject, cases) => self.switch(subject, cases),
            Action::Loop { condition, step, body, .. } => self.looping(|this| {
                let condition = condition.as_ref().map(|condition| this.value(condition)).unwrap_or_default();
                this.steered(&condition, |this| {
                    this.loop_body(body);
                    this.actions(step);
                });
            }),
            Action::Each { slot, items, body, .. } => {
                let items = self.value(items);
                self.looping(|this| {
                    // The keys of a map's pairs, and how many items there are, come from the whole.
                    let item = this.heap.part(&items, None);
                    this.set_local(*slot, item.clone(), true);
                    this.steered(&Known::of((*item.uses).clone()), |this| this.loop_body(body));
                });
            }
            Action::Try { body, handler, finally } => {
                let handle = |this: &mut Self, error: Known| {
                    for (slot, actions) in handler.iter() {
                        this.set_local(*slot, error.clone(), true);
                        this.actions(actions);
                    }
                    this.actions(finally);
                    Known::default()
                };
                let work = |this: &mut Self| {
                    this.actions(body);
                    Known::default()
                };
                self.attempt(work, handle, &mut Known::default());
                self.actions(finally);
            }
            Action::Break => self.leave(|kind| kind != Kind::Function, false, None, true),
            Action::Continue => self.leave(|kind| kind == Kind::Loop, true, None, true),
            Action::Return(value) => {
                let result = value.as_ref().map(|value| self.value(value)).unwrap_or_default();
                // After `if (...) return SKIP`, the condition chooses rows, and none of their values.
                let drops_row = self.calls.len() == 1
                    && matches!(value, Some(Node { op: Op::Literal(Literal::Integer(SKIP)), .. }));
                let result = self.under_conditions(result);
                self.leave(|kind| kind == Kind::Function, false, Some(result), !drops_row);
            }
        }
    }

    fn leave(&mut self, is_target: impl Fn(Kind) -> bool, resumes: bool, result: Option<Known>, steers: bool) {
        let Some(frame) = self.frames.iter_mut().rfind(|frame| is_target(frame.kind)) else { return };
        self.steps += meet(if resumes { &mut frame.resumed } else { &mut frame.left }, self.variables.take());
        result.iter().for_each(|result| _ = frame.result.join(result));
        if steers && !self.steering.is_subset(&frame.steering) {
            frame.steering.extend(&self.steering);
        }
    }

    fn looping(&mut self, mut pass: impl FnMut(&mut Self)) {
        self.within(Kind::Loop, |this| {
            // Once more than it takes, so that the conditions of its exits reach the statements before them.
            this.repeat(&mut pass);
            this.repeat(&mut pass);
        });
    }

    fn loop_body(&mut self, body: &[Action]) {
        self.actions(body);
        let resumed = self.frames.last_mut().and_then(|frame| frame.resumed.take());
        self.meet(resumed);
    }

    fn switch(&mut self, subject: &Node, cases: &[(Option<Node>, Vec<Action>)]) {
        let mut subject = self.value(subject);
        cases.iter().flat_map(|(label, _)| label).for_each(|label| _ = subject.join(&self.value(label)));
        let entry = self.variables.take();
        self.within(Kind::Switch, |this| {
            for (_, actions) in cases {
                this.meet(entry.clone());
                this.steered(&subject, |this| this.actions(actions));
            }
        });
        self.meet(entry.filter(|_| cases.iter().all(|(label, _)| label.is_some())));
    }

    pub(super) fn conditions(&self) -> Uses {
        let early_exits = self.frames.iter().flat_map(|frame| &frame.steering);
        let failures = self.attempts.iter().flat_map(|read| at_least(read, Influence::Steering));
        self.steering.iter().chain(early_exits).copied().chain(failures).collect()
    }

    /// A value that is one of several is no longer a plain copy.
    pub(super) fn under_conditions(&self, value: Known) -> Known {
        let conditions = self.conditions();
        if conditions.is_empty() { value } else { value.raised(Influence::Computed).with(&conditions) }
    }
}
