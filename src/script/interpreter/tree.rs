//! A script whose names are resolved, and whose implicit conversions are spelled out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::error::Span;
use crate::job::Sequence;
use crate::script::library::Overloads;
use crate::script::shape::Shape;
use crate::script::surroundings::{Entry, Lookup};
use crate::script::syntax::{Binary, Literal};
use crate::script::types::Type;

#[derive(Default)]
pub(super) struct Tree {
    pub routines: Vec<Routine>,
    /// The routine of the statements outside all functions.
    pub setup: usize,
    pub hooks: HashMap<&'static str, Hook>,
    /// The names of the top-level variables.
    pub globals: Vec<String>,
    /// The local variables that a closure shares, by their numbers.
    pub captured: HashSet<usize>,
    pub call_sites: usize,
    /// The input fields that it mentions, each by its input and its position.
    pub reads: BTreeSet<(usize, usize)>,
    pub lookups: Vec<Lookup>,
    /// The positions of the lookup tables that it puts records into.
    pub filled: Vec<usize>,
    pub sequences: Vec<Sequence>,
    pub entries: Vec<Entry>,
    pub parameters: BTreeMap<String, String>,
}

/// A function that the node calls, and its `...OnError`.
#[derive(Clone, Copy)]
pub(super) struct Hook {
    pub routine: usize,
    pub on_error: Option<usize>,
}

pub(super) struct Routine {
    pub name: String,
    /// They take the first slots.
    pub parameters: Vec<Shape>,
    pub returns: Shape,
    /// For each slot, the number of its variable in the whole script.
    pub slots: Vec<usize>,
    /// For each variable that it shares with the function around it: the slot there, and the slot here.
    pub captures: Vec<(usize, usize)>,
    pub body: Vec<Action>,
    pub span: Span,
}

pub(super) enum Action {
    Do(Node),
    /// Makes a slot a new variable, which no closure shares yet.
    Renew(usize),
    /// Likewise, but the value stays.
    Detach(usize),
    If(Node, Vec<Action>, Vec<Action>),
    Switch(Node, Vec<(Option<Node>, Vec<Action>)>),
    Loop {
        condition: Option<Node>,
        step: Vec<Action>,
        body: Vec<Action>,
        tests_first: bool,
        span: Span,
    },
    Each {
        slot: usize,
        shape: Shape,
        items: Node,
        body: Vec<Action>,
    },
    /// The handler has a slot for the error.
    Try {
        body: Vec<Action>,
        handler: Option<(usize, Vec<Action>)>,
        finally: Vec<Action>,
    },
    Break,
    Continue,
    Return(Option<Node>),
}

pub(super) struct Node {
    pub op: Op,
    pub span: Span,
}

pub(super) enum Op {
    Literal(Literal),
    /// What a CTL2 variable starts as.
    Fresh(Shape),
    Local(usize),
    Global(usize),
    Entry(usize),
    /// Without a field, the whole record.
    Input(usize, Option<usize>),
    Output(usize, Option<usize>),
    List(Option<Type>, Vec<Node>),
    Map(Vec<(Node, Node)>),
    /// The type is that of the null which a missing part gives.
    Index(Box<[Node; 2]>, Type),
    Closure(usize),
    Not(Box<Node>),
    Negate(Box<Node>),
    Binary(Box<[Node; 2]>, Binary),
    IsNull(Box<Node>),
    Choice(Box<[Node; 3]>),
    /// To the type that two alternatives have in common.
    Widen(Box<Node>, Type),
    Assign(Box<Assignment>),
    /// With the number of the call's own cache of patterns.
    Library(Overloads, usize, Vec<Node>),
    Routine(usize, Vec<Node>),
    /// The first node gives the function.
    Invoke(Vec<Node>),
    Sequence(usize, SequenceCall, Type),
    Lookup(usize, LookupCall, Vec<Node>),
}

impl Op {
    pub fn raises(&self) -> bool {
        matches!(self, Self::Library(Overloads { on_values: Some(function), .. }, ..) if function.name == "raiseError")
    }
}

pub(super) struct Assignment {
    pub target: Node,
    pub operator: Option<Binary>,
    pub value: Node,
    /// What the value is copied as, if it is not stored as it is.
    pub shape: Option<Shape>,
    /// Names the target in messages.
    pub place: String,
    pub gives_old: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SequenceCall {
    Next,
    Current,
    Reset,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LookupCall {
    Get,
    Count,
    Next,
    /// With the stream that takes the record.
    Put(usize),
}
