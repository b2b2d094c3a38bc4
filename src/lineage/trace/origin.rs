//! Where one value comes from.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a column does for a result. The first nine are OpenLineage's subtypes, with the direct ones from the weakest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Identity,
    Transformation,
    Aggregation,
    Conditional,
    Window,
    Join,
    Filter,
    GroupBy,
    Sort,
    /// Only the table's rows count, and none of its columns.
    Rows,
    /// The definition cannot be planned, so any column may be used.
    Unknown,
    /// A check reads it.
    Check,
    /// An exposure reads it.
    Exposure,
}

impl Role {
    pub fn is_direct(self) -> bool {
        self <= Self::Aggregation
    }

    /// OpenLineage's type.
    pub fn kind(self) -> Option<&'static str> {
        (self <= Self::Sort).then_some(if self.is_direct() { "DIRECT" } else { "INDIRECT" })
    }

    pub fn subtype(self) -> Option<&'static str> {
        Some(match self {
            Self::Identity => "IDENTITY",
            Self::Transformation => "TRANSFORMATION",
            Self::Aggregation => "AGGREGATION",
            Self::Conditional => "CONDITIONAL",
            Self::Window => "WINDOW",
            Self::Join => "JOIN",
            Self::Filter => "FILTER",
            Self::GroupBy => "GROUP_BY",
            Self::Sort => "SORT",
            Self::Rows => return None,
            Self::Unknown => "UNKNOWN",
            Self::Check => "CHECK",
            Self::Exposure => "EXPOSURE",
        })
    }

    /// The role of a column whose value, in the role `inner`, is then used in this one.
    fn over(self, inner: Self) -> Self {
        if self.is_direct() { self.max(inner) } else { self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    /// Positions among the tracer's inputs, and among that input's columns.
    pub input: usize,
    pub column: usize,
    pub role: Role,
    pub is_masked: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Origin {
    pub links: BTreeSet<Link>,
    /// The inputs whose rows it depends on, as `count(*)` does.
    pub counted: BTreeSet<usize>,
    /// Also if that data has no name, like that of `range(10)`.
    pub reads_data: bool,
    /// Or chance.
    pub reads_clock: bool,
    /// A hash of how it is computed, which aliases and formatting do not change.
    pub logic: u64,
}

impl Origin {
    pub fn note(&mut self, logic: impl Hash) {
        let mut hasher = DefaultHasher::new();
        (self.logic, logic).hash(&mut hasher);
        self.logic = hasher.finish();
    }

    /// Takes in an operand.
    pub fn absorb(&mut self, operand: &Self, role: Role) {
        self.links.extend(operand.links.iter().map(|link| Link { role: role.over(link.role), ..*link }));
        self.counted.extend(&operand.counted);
        self.reads_data |= operand.reads_data;
        self.reads_clock |= operand.reads_clock;
        self.note(operand.logic);
    }

    /// Takes in what steers the rows of an input, each link in its own role.
    pub(super) fn absorb_rows(&mut self, rows: &Self) {
        self.absorb(rows, Role::Identity);
    }

    /// Is computed over all the rows of an input.
    pub fn count(&mut self, rows: &Self) {
        self.counted.extend(&rows.counted);
        self.reads_data = true;
        self.note(rows.logic);
    }

    pub(super) fn mask(&mut self) {
        self.links = self.links.iter().map(|link| Link { is_masked: true, ..*link }).collect();
    }

    /// Such as `now() AS loaded_at`, a change in which is no change in the data.
    pub fn is_stamp(&self) -> bool {
        self.reads_clock && !self.reads_data
    }
}
