//! What a script may name besides its ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::ScalarValue;

use super::record::Record;
use super::shape::Shape;
use crate::error::{Excerpt, Result, Span};
use crate::job::Sequence;
use crate::text::Regional;

/// The graph, as the compiler of a script asks it.
pub(crate) trait Surroundings {
    fn regional(&self) -> Regional;
    fn import(&self, path: &str, span: &Span) -> Result<Excerpt>;
    fn record(&self, name: &str, span: &Span) -> Result<Arc<Record>>;
    fn sequence(&self, name: &str, span: &Span) -> Result<Sequence>;
    fn lookup(&self, name: &str, span: &Span) -> Result<Lookup>;
    fn entry(&self, name: &str, span: &Span) -> Result<Entry>;
    fn parameter(&self, name: &str, span: &Span) -> Result<Option<String>>;
    /// Those that are no secret, for a script that computes a parameter's name.
    fn parameters(&self) -> BTreeMap<String, String>;
}

#[derive(Debug, Clone)]
pub(crate) struct Lookup {
    pub id: String,
    pub record: Arc<Record>,
    /// The positions of its fields.
    pub key: Vec<usize>,
    pub keeps_duplicates: bool,
}

/// A variable of the dictionary, which all the scripts of a run share.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub shape: Shape,
    pub initial: Option<ScalarValue>,
}
