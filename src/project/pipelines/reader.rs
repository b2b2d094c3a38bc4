//! From the YAML to a pipeline, with all its faults and not only the first.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::written::{Input, Publish, Written};
use super::{Action, Edge, MAX_FAULTS, Pipeline, Step};
use crate::error::{Error, Result, Source};
use crate::project::Schedule;
use crate::project::transforms::name_of;
use crate::project::yaml::{Text, from_yaml};

const MAX_STEPS: usize = 10_000;
const MAX_RETRIES: u32 = 100;
const DEFAULT_RETRY_DELAY: Duration = Duration::from_secs(1);

impl Pipeline {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&name_of(path), &Source::read(path, |_| encoding_rs::UTF_8)?)
    }

    /// Fails only if the YAML has another shape. What else is wrong is in `faults`.
    pub fn parse(name: &str, source: &Arc<Source>) -> Result<Self> {
        let written: Written = from_yaml(&source.text, |range| source.span(range))?;
        let entries = &written.steps.0;
        if !(1..=MAX_STEPS).contains(&entries.len()) {
            let message = format!("a pipeline has 1 to {MAX_STEPS} entries under `steps`, not {}", entries.len());
            return Err(source.span(0..0).error(message).in_field("steps"));
        }
        let mut reader = Reader { source, written: &written, positions: HashMap::new(), faults: Vec::new() };
        for (position, (name, _)) in entries.iter().enumerate() {
            reader.positions.entry(name.to_lowercase()).or_insert(position);
        }
        let schedule = Schedule::of(written.schedule.as_deref(), written.timezone.as_deref()).unwrap_or_else(|error| {
            let text = if error.field() == Some("timezone") { &written.timezone } else { &written.schedule };
            reader.faults.push(text.iter().fold(error, |error, text| error.at(&text.excerpt(source).span())));
            None
        });
        let (timeout, retry_delay) =
            (reader.duration(&written.timeout, "timeout"), reader.duration(&written.retry_delay, "retry_delay"));
        let steps = (0..entries.len()).map(|position| reader.step(position, retry_delay)).collect();
        reader.faults.truncate(MAX_FAULTS);
        Ok(Self {
            name: name.to_owned(),
            schedule,
            is_atomic: written.publish == Publish::Atomic,
            parallel: written.parallel.map(|count| count.get().into()),
            timeout,
            steps,
            faults: reader.faults,
            params: written.params,
        })
    }
}

struct Reader<'r> {
    source: &'r Arc<Source>,
    written: &'r Written,
    /// By the steps' names in lower case.
    positions: HashMap<String, usize>,
    faults: Vec<Error>,
}

impl Reader<'_> {
    fn refuse(&mut self, at: &Text, field: String, message: impl Into<String>) {
        self.faults.push(at.excerpt(self.source).error(message).in_field(field));
    }

    fn duration(&mut self, text: &Option<Text>, field: &str) -> Option<Duration> {
        const LONGEST: Duration = Duration::from_secs(366 * 86_400);
        let text = text.as_ref()?;
        let length = crate::text::interval::duration(text)
            .filter(|length| *length <= LONGEST && !(length.is_zero() && field.ends_with("timeout")));
        if length.is_none() {
            let message = format!("expected a time such as `10 minutes`, of at most a year, not `{}`", &**text);
            self.refuse(text, field.to_owned(), message);
        }
        length
    }

    fn step(&mut self, position: usize, retry_delay: Option<Duration>) -> Step {
        let ((name, step), earlier_faults) = (&self.written.steps.0[position], self.faults.len());
        if self.positions[&name.to_lowercase()] != position {
            self.refuse(name, format!("steps.{}", &**name), format!("two steps are named `{}`", &**name));
        }
        let (field, source) = (|setting: &str| format!("steps.{}.{setting}", &**name), self.source);
        let excerpt = |text: &Text| text.excerpt(source);
        let params = step.params.0.iter().map(|(name, value)| (name.to_string(), excerpt(value))).collect();
        let action = match (&step.transform, &step.model, &step.graph, &step.compute) {
            (Some(name), None, None, None) => Action::Transform(excerpt(name)),
            (None, Some(name), None, None) => Action::Model(excerpt(name)),
            (None, None, Some(name), None) => Action::Graph { name: excerpt(name), params },
            (None, None, None, Some(sql)) => {
                Action::Compute { sql: excerpt(sql), connection: step.connection.as_ref().map(excerpt) }
            }
            _ => {
                let message = "a step has exactly one of `transform`, `graph`, `model` and `compute`";
                self.refuse(name, format!("steps.{}", &**name), message);
                Action::Compute { sql: excerpt(name), connection: None }
            }
        };
        if let Some(connection) = step.connection.as_ref().filter(|_| step.compute.is_none()) {
            self.refuse(connection, field("connection"), "only a compute step has a `connection`");
        }
        if let Some((param, _)) = step.params.0.first().filter(|_| step.graph.is_none()) {
            self.refuse(param, field("params"), "only a graph step has `params`; others see the pipeline's own");
        }
        let retries = step.retries.or(self.written.retries).unwrap_or(0);
        if retries > MAX_RETRIES {
            self.refuse(name, field("retries"), format!("a step has at most {MAX_RETRIES} retries, the limit"));
        }
        let mut after: Vec<Edge> = Vec::new();
        for input in &step.after.0 {
            match self.edge(input) {
                Ok(edge) => after.push(edge),
                Err(error) => self.faults.push(error.at(&excerpt(&input.step).span()).in_field(field("after"))),
            }
        }
        Step {
            name: excerpt(name),
            action,
            after,
            retries,
            retry_delay: (self.duration(&step.retry_delay, &field("retry_delay")).or(retry_delay))
                .unwrap_or(DEFAULT_RETRY_DELAY),
            timeout: self.duration(&step.timeout, &field("timeout")),
            has_fault: self.faults.len() > earlier_faults,
        }
    }

    fn edge(&self, Input { step, branch }: &Input) -> Result<Edge> {
        let entries = &self.written.steps.0;
        let from = *self.positions.get(&step.to_lowercase()).ok_or_else(|| {
            // Each suggestion compares all names.
            let known = entries.iter().map(|(name, _)| &**name).filter(|_| self.faults.len() < 20);
            Error::invalid(format!("unknown step `{}`", &**step)).suggesting(step, known)
        })?;
        let codes = match branch {
            None => &[][..],
            Some(_) if entries[from].1.compute.is_none() => {
                return Err(Error::invalid(format!("`{}` is not a compute step, so it gives no branch", &**step)));
            }
            Some(serde_json::Value::Array(codes)) if !codes.is_empty() => codes,
            Some(code) => std::slice::from_ref(code),
        };
        let code = |code: &serde_json::Value| {
            let refusal = || Error::invalid(format!("a branch code is a whole number of 0 or more, not {code}"));
            code.as_i64().filter(|code| *code >= 0).ok_or_else(refusal)
        };
        Ok(Edge { from, branches: codes.iter().map(code).collect::<Result<_>>()?, is_found: false })
    }
}
