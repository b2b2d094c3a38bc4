use serde_json::Value;

use crate::error::{Error, Result};

/// Named settings, from a call in SQL or from `lineal.yaml`. One that nobody asks for is an error.
#[derive(Debug, Clone)]
pub(crate) struct Options {
    owner: String,
    unread: serde_json::Map<String, Value>,
    asked: Vec<&'static str>,
}

impl Options {
    pub fn new(owner: &str) -> Self {
        Self { owner: owner.to_owned(), unread: serde_json::Map::new(), asked: Vec::new() }
    }

    pub fn insert(&mut self, name: &str, value: Value) -> Result<()> {
        self.unread
            .insert(name.to_owned(), value)
            .map_or(Ok(()), |_| Err(Error::invalid(format!("{}: `{name}` is given twice", self.owner))))
    }

    /// `read` gives `None` if the value is not what is `expected`.
    pub fn take<T>(
        &mut self,
        names: &[&'static str],
        expected: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        self.asked.push(names[0]);
        let found = names.iter().find_map(|name| Some((name, self.unread.remove(*name)?)));
        found
            .map(|(name, value)| {
                read(&value)
                    .ok_or_else(|| Error::invalid(format!("{}: `{name}` must be {expected}, not {value}", self.owner)))
            })
            .transpose()
    }

    pub fn text(&mut self, names: &[&'static str]) -> Result<Option<String>> {
        self.take(names, "text", |value| value.as_str().map(str::to_owned))
    }

    pub fn flag(&mut self, names: &[&'static str]) -> Result<Option<bool>> {
        self.take(names, "true or false", |value| {
            value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
        })
    }

    pub fn peek(&self, name: &str) -> Option<&Value> {
        self.unread.get(name)
    }

    /// The settings that nobody has asked for yet.
    pub fn to_json(&self) -> String {
        Value::from(self.unread.clone()).to_string()
    }

    pub fn finish(&self) -> Result<()> {
        let unknown = |name: &String| {
            Error::invalid(format!("{} has no option `{name}`", self.owner)).suggesting(name, &self.asked)
        };
        self.unread.keys().next().map(unknown).map_or(Ok(()), Err)
    }
}
