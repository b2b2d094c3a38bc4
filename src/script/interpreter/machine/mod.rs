//! Runs the tree. A machine belongs to one thread.

mod calls;
mod expressions;
mod lookups;
mod places;

use std::rc::Rc;

use self::lookups::Cursor;
use super::Script;
use super::columns::Emitted;
use super::hooks::Channel;
use super::tree::{Action, Node};
use super::world::World;
use crate::error::{Error, ErrorKind, Result, Span};
use crate::script::datum::{Datum, Row};
use crate::script::library::{Patterns, Random};
use crate::script::shape::Shape;
use crate::script::syntax::{Comparison, Style, Syntax};
use crate::script::types::Type;

/// Of loops and calls together, for one row.
const MAX_PASSES: u64 = 100_000_000;

pub(super) struct Machine<'m> {
    pub script: &'m Script,
    pub style: Style,
    world: &'m World,
    patterns: &'m [Patterns],
    pub channel: &'m mut dyn Channel,
    /// The slots of the running functions. Those of the innermost start at `base`.
    stack: Vec<Datum>,
    base: usize,
    depth: usize,
    passes: u64,
    globals: Vec<Datum>,
    /// The dictionary's entries that have been read. They are stored again once the script has ended.
    entries: Vec<Option<Datum>>,
    /// The fields of the current row that the script mentions. Empty while there is no row.
    pub inputs: Vec<Vec<Datum>>,
    pub outputs: Vec<Rc<Row>>,
    pub emitted: Emitted,
    cursors: Vec<Cursor>,
    random: Option<Random>,
}

/// How a list of actions ended.
enum Exit {
    Completed,
    Break,
    Continue,
    Return(Datum),
}

#[inline]
pub(super) fn placed<T>(outcome: Result<T, String>, span: &Span) -> Result<T> {
    outcome.map_err(|cause| Error::data(cause).at(span))
}

/// What a handler is told of a failure.
pub(super) fn message_of(error: &Error) -> &str {
    error.message().strip_prefix("raiseError: ").unwrap_or(error.message())
}

impl<'m> Machine<'m> {
    pub fn new(
        script: &'m Script,
        world: &'m World,
        patterns: &'m [Patterns],
        channel: &'m mut dyn Channel,
    ) -> Result<Self> {
        Ok(Self {
            script,
            style: script.style,
            world,
            patterns,
            channel,
            stack: Vec::new(),
            base: 0,
            depth: 0,
            passes: 0,
            globals: vec![Datum::NULL; script.tree.globals.len()],
            entries: vec![None; script.tree.entries.len()],
            inputs: Vec::new(),
            outputs: script.outputs.iter().map(|(_, record)| Row::empty(record)).collect(),
            emitted: Emitted::new(script.made_schema(), script.streams())?,
            cursors: script.tree.lookups.iter().map(|_| Cursor::default()).collect(),
            random: None,
        })
    }

    /// What one row may do is counted anew, and no search goes on from the row before.
    pub fn begin_row(&mut self) {
        self.passes = 0;
        self.cursors.iter_mut().for_each(Cursor::forget_search);
    }

    pub fn send(&mut self) -> Result<()> {
        self.emitted.take(self.style)?.map_or(Ok(()), |batch| self.channel.send(batch))
    }

    pub fn store_entries(&self) -> Result<()> {
        let written = self
            .script
            .tree
            .entries
            .iter()
            .zip(&self.entries)
            .filter(|(entry, _)| self.script.flow.entries.contains_key(&entry.name));
        written
            .filter_map(|(entry, value)| Some(self.world.shared.write(entry, value.as_ref()?)))
            .try_for_each(|own| placed(own, &self.script.span))
    }

    /// A limit is no fault of the row, so no handler catches it.
    #[inline]
    pub fn pass(&mut self, span: &Span) -> Result<()> {
        self.passes += 1;
        if !self.passes.is_multiple_of(4096) {
            return Ok(());
        }
        if self.passes > MAX_PASSES {
            return Err(span.error("loops and calls have made 100,000,000 passes for one row, the limit"));
        }
        self.channel.check_wanted()
    }

    fn run(&mut self, actions: &[Action]) -> Result<Exit> {
        for action in actions {
            let exit = match action {
                Action::Do(node) => {
                    self.perform(node)?;
                    continue;
                }
                Action::Renew(slot) => {
                    self.stack[self.base + slot] = Datum::NULL;
                    continue;
                }
                Action::Detach(slot) => {
                    self.stack[self.base + slot] = self.local(*slot);
                    continue;
                }
                Action::If(condition, then, otherwise) => {
                    let holds = self.holds(condition)?;
                    self.run(if holds { then } else { otherwise })?
                }
                Action::Break => Exit::Break,
                Action::Continue => Exit::Continue,
                Action::Return(value) => {
                    Exit::Return(value.as_ref().map_or(Ok(Datum::NULL), |value| self.value(value))?)
                }
                compound => self.compound(compound)?,
            };
            if !matches!(exit, Exit::Completed) {
                return Ok(exit);
            }
        }
        Ok(Exit::Completed)
    }

    fn compound(&mut self, action: &Action) -> Result<Exit> {
        match action {
            Action::Switch(subject, cases) => return self.switch(subject, cases),
            Action::Loop { condition, step, body, tests_first, span } => {
                let mut skips_test = !tests_first;
                while std::mem::take(&mut skips_test)
                    || condition.as_ref().map_or(Ok(true), |condition| self.holds(condition))?
                {
                    self.pass(span)?;
                    match self.run(body)? {
                        Exit::Break => break,
                        exit @ Exit::Return(_) => return Ok(exit),
                        _ => self.run(step)?,
                    };
                }
            }
            Action::Each { slot, shape, items, body } => {
                let (all, span) = (self.value(items)?, &items.span);
                // Over a record's fields, CTL2 visits those of the variable's type.
                let wanted = shape.single().filter(|_| matches!(all, Datum::Record(_)));
                let is_wanted = |item: &Datum| wanted.is_none() || item.single_type().map(Type::of_variable) == wanted;
                let items: &mut dyn Iterator<Item = Datum> = match (&all, self.style.syntax) {
                    // The loop sees what its body does to the array.
                    (Datum::List(list), Syntax::JavaScript) => &mut (0..).map_while(|index| list.get(index)),
                    (Datum::Text(text), _) => {
                        &mut text.char_indices().map(|(at, own)| Datum::text(&text[at..at + own.len_utf8()]))
                    }
                    _ => &mut placed(all.items(self.style.syntax), span)?.into_iter().filter(is_wanted),
                };
                for item in items {
                    self.pass(span)?;
                    self.stack[self.base + slot] = match shape {
                        Shape::Any => item,
                        _ => placed(item.passed_as(shape, &|| "the loop's variable".to_owned(), self.style), span)?,
                    };
                    match self.run(body)? {
                        Exit::Break => break,
                        exit @ Exit::Return(_) => return Ok(exit),
                        _ => {}
                    }
                }
            }
            Action::Try { body, handler, finally } => {
                let outcome = match (self.run(body), handler) {
                    (Err(error), Some((slot, handler))) if error.kind() == ErrorKind::Data => {
                        self.stack[self.base + slot] = Datum::error(message_of(&error)).map_err(Error::data)?;
                        self.run(handler)
                    }
                    (outcome, _) => outcome,
                };
                if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::Data) {
                    return outcome;
                }
                return self
                    .run(finally)
                    .and_then(|exit| if matches!(exit, Exit::Completed) { outcome } else { Ok(exit) });
            }
            _ => {}
        }
        Ok(Exit::Completed)
    }

    fn switch(&mut self, subject: &Node, cases: &[(Option<Node>, Vec<Action>)]) -> Result<Exit> {
        let (subject, mut first) = (self.value(subject)?, cases.iter().position(|(label, _)| label.is_none()));
        for (position, label) in
            cases.iter().enumerate().filter_map(|(position, (label, _))| Some((position, label.as_ref()?)))
        {
            if placed(subject.compare(Comparison::Equal, &self.value(label)?, false, self.style), &label.span)? {
                first = Some(position);
                break;
            }
        }
        for (_, actions) in &cases[first.unwrap_or(cases.len())..] {
            match self.run(actions)? {
                Exit::Completed => {}
                Exit::Break => break,
                exit => return Ok(exit),
            }
        }
        Ok(Exit::Completed)
    }
}
