//! Follows the data flow of rules, with no event. The items of an array are not told apart.

use std::collections::{BTreeMap, BTreeSet};

use super::{CACHE, Callee, Rules, operands};
use crate::script::item::Step;
use crate::script::syntax::{Expression, ExpressionKind, Path, Root, Selector, Statement, StatementKind};

/// A value with more parts than this is taken as a whole.
const MOST_PARTS: usize = 4000;
/// A loop is followed until nothing gains a source. One that nests its values ever deeper never gets there.
const MOST_ROUNDS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Manner {
    /// The value is that path, so its fields are the fields of that path.
    Copied,
    Computed,
    Steering,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Read {
    /// The caller's number for it.
    pub dataset: usize,
    pub path: Vec<String>,
    pub manner: Manner,
    pub is_masked: bool,
}

/// Where a value comes from, and its fields where they have sources of their own.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Sources {
    pub reads: BTreeSet<Read>,
    pub fields: BTreeMap<String, Sources>,
}

pub(crate) struct Traced {
    /// Of a message.
    pub output: Sources,
    /// What decides whether there is one.
    pub filter: BTreeSet<Read>,
    /// What each database statement is given, by its position.
    pub arguments: BTreeMap<usize, BTreeSet<Read>>,
}

impl Sources {
    pub fn of(reads: impl IntoIterator<Item = Read>) -> Self {
        Self { reads: reads.into_iter().collect(), fields: BTreeMap::new() }
    }

    pub fn field(&self, name: &str) -> Self {
        let own = self.fields.get(name);
        let mut field = own.cloned().unwrap_or_default();
        field.reads.extend(self.reads.iter().filter_map(|read| match read.manner {
            Manner::Copied => {
                own.is_none().then(|| Read { path: [&read.path[..], &[name.to_owned()]].concat(), ..*read })
            }
            _ => Some(read.clone()),
        }));
        field
    }

    /// All that it comes from, when it is used in this manner.
    pub fn used(&self, manner: Manner) -> BTreeSet<Read> {
        let own = self.reads.iter().map(|read| Read { manner: read.manner.max(manner), ..read.clone() });
        own.chain(self.fields.values().flat_map(|field| field.used(manner))).collect()
    }

    /// It may also be the other value.
    pub fn merge(&mut self, other: &Self) {
        if self == other {
            return;
        }
        let names: BTreeSet<String> = self.fields.keys().chain(other.fields.keys()).cloned().collect();
        for name in names {
            let mut field = self.field(&name);
            field.merge(&other.field(&name));
            self.fields.insert(name, field);
        }
        self.reads.extend(other.reads.iter().cloned());
    }

    fn size(&self) -> usize {
        self.reads.len() + self.fields.values().map(|field| 1 + field.size()).sum::<usize>()
    }

    fn assign(&mut self, names: &[&str], value: Self, replaces: bool) {
        match names.split_first() {
            None if replaces => *self = value,
            None => self.merge(&value),
            Some((name, rest)) => {
                let mut field = self.field(name);
                field.assign(rest, value, replaces);
                self.fields.insert((*name).to_owned(), field);
            }
        }
    }

    fn bound(&mut self) {
        if self.size() > MOST_PARTS {
            let shorten = |read: Read| Read { path: read.path.into_iter().take(2).collect(), ..read };
            *self = Self::of(self.used(Manner::Computed).into_iter().map(shorten));
        }
    }
}

struct Tracer<'t> {
    rules: &'t Rules,
    input: &'t Sources,
    results: &'t [Sources],
    /// The output, the environment, and the variables.
    slots: Vec<Sources>,
    /// The conditions for reaching the current statement.
    steering: BTreeSet<Read>,
    /// In a loop, those of its `break` and `continue`.
    exits: Option<BTreeSet<Read>>,
    /// Once a further message is started, an assignment leaves the values of the earlier ones.
    has_several: bool,
    filter: BTreeSet<Read>,
    arguments: BTreeMap<usize, BTreeSet<Read>>,
}

impl Rules {
    /// `results` has what each database statement reads.
    pub fn trace(&self, input: &Sources, results: &[Sources]) -> Traced {
        let (slots, steering, exits, has_several, filter, arguments) = Default::default();
        let mut tracer = Tracer { rules: self, input, results, slots, steering, exits, has_several, filter, arguments };
        let mut cache = Sources::default();
        for _ in 0..MOST_ROUNDS {
            tracer.slots = vec![Sources::default(); 2 + self.variables];
            tracer.slots[1].fields.insert(CACHE.to_owned(), cache.clone());
            self.statements.iter().for_each(|statement| tracer.statement(statement));
            let before = cache.clone();
            cache.merge(&tracer.slots[1].field(CACHE));
            if cache == before {
                break;
            }
        }
        Traced { output: tracer.slots.swap_remove(0), filter: tracer.filter, arguments: tracer.arguments }
    }
}

impl Tracer<'_> {
    fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Block(statements) => statements.iter().for_each(|statement| self.statement(statement)),
            StatementKind::Evaluate(call) => drop(self.value(call)),
            StatementKind::Assign { target: Expression { kind: ExpressionKind::Path(path), .. }, value, .. } => {
                let value = self.value(value);
                self.assign(path, value);
            }
            StatementKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise.as_deref()),
            StatementKind::While { condition, body } => self.repeat(|this| {
                let condition = this.value(condition).used(Manner::Steering);
                this.steered(condition, body);
            }),
            StatementKind::For { variable, items, body } => self.repeat(|this| {
                this.slots[2 + variable] = this.value(items);
                let count = this.slots[2 + variable].used(Manner::Steering);
                this.steered(count, body);
            }),
            _ => self.exits.iter_mut().for_each(|exits| exits.extend(self.steering.iter().cloned())),
        }
    }

    fn steered(&mut self, condition: BTreeSet<Read>, statement: &Statement) {
        let outer = self.steering.clone();
        self.steering.extend(condition);
        self.statement(statement);
        self.steering = outer;
    }

    fn branch(&mut self, condition: &Expression, then: &Statement, otherwise: Option<&Statement>) {
        let (condition, before) = (self.value(condition).used(Manner::Steering), self.slots.clone());
        self.steered(condition.clone(), then);
        let chosen = std::mem::replace(&mut self.slots, before);
        otherwise.into_iter().for_each(|otherwise| self.steered(condition.clone(), otherwise));
        if (chosen[0].size() == 0) != (self.slots[0].size() == 0) {
            self.filter.extend(condition);
        }
        self.slots.iter_mut().zip(&chosen).for_each(|(own, other)| own.merge(other));
    }

    /// The outermost loop's rounds serve those within it.
    fn repeat(&mut self, pass: impl Fn(&mut Self)) {
        if self.exits.is_some() {
            return pass(self);
        }
        self.exits = Some(BTreeSet::new());
        for _ in 0..MOST_ROUNDS {
            let before = (self.slots.clone(), self.exits.clone());
            pass(self);
            if before.0 == self.slots && before.1 == self.exits {
                break;
            }
        }
        self.exits = None;
    }

    fn conditions(&self) -> impl Iterator<Item = Read> {
        self.steering.iter().chain(self.exits.iter().flatten()).cloned()
    }

    fn assign(&mut self, path: &Path, mut value: Sources) {
        let (slot, skipped) = match path.root {
            Root::Variable(variable) => (2 + variable, 0),
            Root::Environment => (1, 0),
            _ => (0, usize::from(matches!(path.selectors.first(), Some(Selector::Fixed(Step::Last))))),
        };
        self.has_several |= slot == 0 && skipped == 0 && !path.selectors.is_empty();
        let (mut names, mut replaces) = (Vec::new(), self.exits.is_none() && !(slot == 0 && self.has_several));
        for selector in &path.selectors[skipped..] {
            match selector {
                Selector::Fixed(Step::Name(name)) => names.push(name.as_str()),
                Selector::Fixed(_) => replaces = false,
                Selector::Computed(_) => {
                    let chosen: Vec<_> =
                        path.computed().flat_map(|name| self.value(name).used(Manner::Computed)).collect();
                    (value, replaces) = (Sources::of(value.used(Manner::Computed).into_iter().chain(chosen)), false);
                    break;
                }
            }
        }
        value.reads.extend(self.conditions());
        self.slots[slot].assign(&names, value, replaces);
        self.slots[slot].bound();
    }

    fn value(&mut self, expression: &Expression) -> Sources {
        if let ExpressionKind::Path(path) = &expression.kind {
            return self.read(path);
        }
        let mut reads: BTreeSet<Read> =
            operands(expression).into_iter().flat_map(|operand| self.value(operand).used(Manner::Computed)).collect();
        if let ExpressionKind::Call(name, _) = &expression.kind
            && let Callee::Statement(position) = self.rules.callees[name]
        {
            let given: Vec<Read> = reads.iter().cloned().chain(self.conditions()).collect();
            self.arguments.entry(position).or_default().extend(given);
            reads.extend(self.results[position].used(Manner::Computed));
        }
        Sources::of(reads)
    }

    fn read(&mut self, path: &Path) -> Sources {
        let mut value = match &path.root {
            Root::Body => self.input.field("body"),
            Root::Input => self.input.clone(),
            Root::Output => self.slots[0].clone(),
            Root::Environment => self.slots[1].clone(),
            Root::Variable(variable) => self.slots[2 + variable].clone(),
            Root::Result(call) => self.value(call),
        };
        for selector in &path.selectors {
            value = match selector {
                Selector::Fixed(Step::Name(name)) => value.field(name),
                Selector::Fixed(_) => value,
                Selector::Computed(name) => {
                    Sources::of(value.used(Manner::Computed).into_iter().chain(self.value(name).used(Manner::Steering)))
                }
            };
        }
        value
    }
}
