//! The fields of a port, as scripts see them.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::common::ScalarValue;

use super::types::Type;
use crate::error::{Error, Result, Span};

#[derive(Debug, Clone)]
pub(crate) struct Record {
    pub name: String,
    pub fields: Vec<RecordField>,
}

#[derive(Debug, Clone)]
pub(crate) struct RecordField {
    pub name: String,
    pub label: String,
    /// Of its items, if it is a container.
    pub value_type: Type,
    pub container: Option<Container>,
    pub nullable: bool,
    pub default: Option<ScalarValue>,
    /// How it is ordered, if it is a string with a locale.
    pub collation: Option<super::Collation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    List,
    /// Its keys are strings.
    Map,
}

impl Record {
    /// Of a field that holds one value.
    pub fn position(&self, name: &str, span: &Span) -> Result<usize> {
        let position = self.find(name).ok_or_else(|| self.lacks(name).at(span))?;
        self.fields[position].check_single(span).map(|()| position)
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name == name)
    }

    /// The field that a copy by name takes.
    pub(super) fn namesake(&self, name: &str) -> Option<usize> {
        self.find(name).or_else(|| self.fields.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    }

    pub(super) fn lacks(&self, name: &str) -> Error {
        Error::invalid(format!("unknown field `{name}` in `{}`", self.name))
            .suggesting(name, self.fields.iter().map(|field| &field.name))
    }
}

impl RecordField {
    pub fn new(name: &str, value_type: Type) -> Self {
        let (name, label) = (name.to_owned(), name.to_owned());
        Self { name, label, value_type, container: None, nullable: true, default: None, collation: None }
    }

    pub fn arrow(&self) -> DataType {
        let item = self.value_type.arrow();
        match self.container {
            None => item,
            Some(Container::List) => DataType::new_list(item, true),
            Some(Container::Map) => {
                let pair = vec![Field::new("keys", Type::String.arrow(), false), Field::new("values", item, true)];
                DataType::Map(Arc::new(Field::new_struct("entries", pair, false)), false)
            }
        }
    }

    /// As CTL2 would declare it.
    pub fn type_name(&self) -> String {
        super::shape::Shape::of_field(self).to_string()
    }

    pub fn check_single(&self, span: &Span) -> Result<()> {
        self.container.map_or(Ok(()), |_| {
            Err(span.error(format!(
                "the field `{}` is of type {}, which only a script can take apart or fill",
                self.name,
                self.type_name()
            )))
        })
    }

    pub(super) fn null_refusal(&self) -> String {
        format!("field `{}` is not nullable and has no default, but its value is null", self.name)
    }
}
