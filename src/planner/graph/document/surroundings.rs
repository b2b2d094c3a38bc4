//! What a graph's scripts may name besides their ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Attributes, Document, Metadata, Parameters, Quotes};
use crate::error::{At, Excerpt, Result, Source, Span};
use crate::job::Sequence;
use crate::script::{Entry, Lookup, Record, Surroundings};
use crate::text::Regional;

impl Surroundings for Document {
    fn regional(&self) -> Regional {
        self.parameters.regional
    }

    fn import(&self, path: &str, span: &Span) -> Result<Excerpt> {
        let source = Source::read(&self.project.join(path), |_| encoding_rs::UTF_8).at(span)?;
        self.parameters.fill_in(&Excerpt::whole(&source), Quotes::Script)
    }

    /// By the name of its `Record`, or by the id of its `Metadata`. One that cannot be read has only its id.
    fn record(&self, name: &str, span: &Span) -> Result<Arc<Record>> {
        let (elements, mut names) = (self.metadata_elements()?, Vec::new());
        let read = |element| Metadata::read(element, &self.parameters, &self.project);
        for element in elements.values() {
            let inline = element.children.iter().find(|child| child.is("Record"));
            let own = match inline {
                Some(record) => Attributes::of(record, &self.parameters)?.peek("name").map(|own| own.to_string()),
                None => read(element).ok().map(|metadata| metadata.record.name),
            };
            if own.as_deref() == Some(name) {
                return Ok(Arc::new(read(element)?.record));
            }
            names.extend(own);
        }
        let element =
            elements.get(name).ok_or_else(|| span.error(format!("unknown type `{name}`")).suggesting(name, names))?;
        Ok(Arc::new(read(element)?.record))
    }

    fn sequence(&self, name: &str, span: &Span) -> Result<Sequence> {
        self.read_sequence(name, span)
    }

    fn lookup(&self, name: &str, span: &Span) -> Result<Lookup> {
        Ok(self.lookup_table(name, span)?.lookup)
    }

    fn entry(&self, name: &str, span: &Span) -> Result<Entry> {
        self.read_entry(name, span)
    }

    fn parameter(&self, name: &str, span: &Span) -> Result<Option<String>> {
        self.parameters.optional(name, span, &[])
    }

    fn parameters(&self) -> BTreeMap<String, String> {
        self.parameters.all(&[])
    }
}

/// For the script that computes a parameter, which runs before the rest of the graph is read.
pub(super) struct OfParameter<'p> {
    pub parameters: &'p Parameters,
    pub within: &'p [String],
}

fn out_of_reach<T>(name: &str, span: &Span) -> Result<T> {
    Err(span.error(format!("the script of a parameter cannot use `{name}`, only other parameters")))
}

impl Surroundings for OfParameter<'_> {
    fn regional(&self) -> Regional {
        self.parameters.regional
    }

    fn import(&self, path: &str, span: &Span) -> Result<Excerpt> {
        out_of_reach(path, span)
    }

    fn record(&self, name: &str, span: &Span) -> Result<Arc<Record>> {
        out_of_reach(name, span)
    }

    fn sequence(&self, name: &str, span: &Span) -> Result<Sequence> {
        out_of_reach(name, span)
    }

    fn lookup(&self, name: &str, span: &Span) -> Result<Lookup> {
        out_of_reach(name, span)
    }

    fn entry(&self, name: &str, span: &Span) -> Result<Entry> {
        out_of_reach(name, span)
    }

    fn parameter(&self, name: &str, span: &Span) -> Result<Option<String>> {
        self.parameters.optional(name, span, self.within)
    }

    fn parameters(&self) -> BTreeMap<String, String> {
        self.parameters.all(self.within)
    }
}
