//! What is known of a value, and of the containers that it may be.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::{Influence, Uses};

/// Cheap to copy, since every branch copies all variables.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Known {
    pub uses: Rc<Uses>,
    pub objects: Rc<BTreeSet<usize>>,
    /// Whether an earlier row may have left it in a top-level variable.
    pub is_carried: bool,
}

pub(super) fn at_least(uses: &Uses, influence: Influence) -> impl Iterator<Item = (usize, Influence, bool)> {
    uses.iter().map(move |&(source, own, is_masked)| (source, own.max(influence), is_masked))
}

impl Known {
    pub fn of(uses: Uses) -> Self {
        Self { uses: Rc::new(uses), ..Self::default() }
    }

    fn object(object: usize) -> Self {
        Self { objects: Rc::new(BTreeSet::from([object])), ..Self::default() }
    }

    /// It may also be the other value. Tells whether that is news.
    pub fn join(&mut self, other: &Self) -> bool {
        fn add<T: Ord + Copy>(ours: &mut Rc<BTreeSet<T>>, theirs: &Rc<BTreeSet<T>>) -> bool {
            let is_news = !Rc::ptr_eq(ours, theirs) && !theirs.is_subset(ours);
            if is_news {
                Rc::make_mut(ours).extend(theirs.iter());
            }
            is_news
        }
        let becomes_carried = other.is_carried && !std::mem::replace(&mut self.is_carried, true);
        add(&mut self.uses, &other.uses) | add(&mut self.objects, &other.objects) | becomes_carried
    }

    pub fn raised(&self, influence: Influence) -> Self {
        Self { uses: Rc::new(at_least(&self.uses, influence).collect()), ..self.clone() }
    }

    pub fn with(mut self, uses: &Uses) -> Self {
        if !uses.is_subset(&self.uses) {
            Rc::make_mut(&mut self.uses).extend(uses);
        }
        self
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Site {
    /// The address of a node, and the way to it through calls.
    Node(usize, u64),
    Output(usize),
    Accumulator,
    /// A local variable that a closure shares, by its number.
    Variable(usize),
    Entry(usize),
    Table(usize),
}

#[derive(Debug, Default)]
pub(super) struct Object {
    named: BTreeMap<String, Known>,
    /// What it holds under keys that are computed.
    rest: Known,
    /// If it is a function.
    pub routine: Option<usize>,
    /// Whether it is made before the first row, and whether it has what earlier rows put in.
    pub is_lasting: bool,
    pub is_gathering: bool,
    /// The entry of the dictionary that it is, or is in.
    pub entry: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Heap {
    pub objects: Vec<Object>,
    sites: HashMap<Site, usize>,
    /// Rises whenever anything is learned.
    pub version: usize,
}

impl Heap {
    pub fn at(&mut self, site: Site, is_lasting: bool) -> (usize, Known) {
        let object = *self.sites.entry(site).or_insert_with(|| {
            self.objects.push(Object { is_lasting, ..Object::default() });
            self.objects.len() - 1
        });
        (object, Known::object(object))
    }

    pub fn existing(&self, site: Site) -> Option<Known> {
        self.sites.get(&site).copied().map(Known::object)
    }

    pub fn accumulator(&mut self) -> Known {
        let (object, known) = self.at(Site::Accumulator, false);
        self.objects[object].is_gathering = true;
        known
    }

    pub fn mark_gathering(&mut self, object: usize) {
        self.version += usize::from(!std::mem::replace(&mut self.objects[object].is_gathering, true));
    }

    pub fn put(&mut self, object: usize, name: Option<&str>, value: &Known) {
        let object = &mut self.objects[object];
        let place = name.map_or(&mut object.rest, |name| object.named.entry(name.to_owned()).or_default());
        self.version += usize::from(place.join(value));
    }

    /// Without a name, any part. What the whole comes from, its parts come from too.
    pub fn part(&self, whole: &Known, name: Option<&str>) -> Known {
        let mut part = Known::of(at_least(&whole.uses, Influence::Computed).collect());
        for object in whole.objects.iter().map(|&object| &self.objects[object]) {
            let named =
                object.named.iter().filter(|(own, _)| name.is_none_or(|name| name == *own)).map(|(_, value)| value);
            for value in named.chain([&object.rest]) {
                part.join(&value.raised(if object.is_gathering { Influence::Gathered } else { Influence::Copied }));
            }
        }
        part
    }

    /// The objects that a value is or holds, at any depth.
    pub fn reachable(&self, value: &Known) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(value.objects.iter().copied()));
        while let Some(object) = pending.pop() {
            if found.insert(object) {
                let Object { named, rest, .. } = &self.objects[object];
                pending.extend(named.values().chain([rest]).flat_map(|value| value.objects.iter()));
            }
        }
        found
    }

    /// All that a value comes from, with all that it holds.
    pub fn all_of(&self, value: &Known, influence: Influence) -> Uses {
        let mut all: Uses = at_least(&value.uses, influence).collect();
        for object in self.reachable(value).into_iter().map(|object| &self.objects[object]) {
            let least = influence.max(if object.is_gathering { Influence::Gathered } else { Influence::Computed });
            all.extend(object.named.values().chain([&object.rest]).flat_map(|held| at_least(&held.uses, least)));
        }
        all
    }
}
