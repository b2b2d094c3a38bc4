//! Stands in for `kafka` in a build without that feature. Neither type has a value.

use std::path::Path;
use std::sync::Arc;

use super::{Content, Control, Event, Feed, Positions, Refusal, Source};
use crate::error::{Error, Result};
use crate::project::flows::Settings;

pub(crate) enum Properties {}

pub(crate) enum Producer {}

impl Properties {
    pub fn check(_: &Settings, _: bool) -> Result<()> {
        Ok(())
    }

    pub fn of(_: &Settings, _: Option<&str>, _: &Path, _: &dyn Fn(&str) -> Result<String>) -> Result<Self> {
        Err(Error::invalid("this Lineal was built without the feature `kafka`"))
    }

    pub fn consume(self, _: &str, _: Option<(Positions, bool)>, _: Feed, _: &Arc<Control>) -> Result<Box<dyn Source>> {
        match self {}
    }

    pub fn produce(self, _: &str, _: &Arc<Control>) -> Result<Producer> {
        match self {}
    }
}

impl Producer {
    pub fn partition(&mut self, _: &str, _: &Content, _: i32) -> Result<Result<Option<i32>, String>> {
        match *self {}
    }

    pub fn send(&self, _: &str, _: Option<i32>, _: &Content, _: Arc<Event>) -> Result<()> {
        match *self {}
    }

    pub fn flush(&self) -> Result<Vec<Refusal>> {
        match *self {}
    }
}
