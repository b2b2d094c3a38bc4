//! What a flow keeps in the catalog. The names of the owners are part of the format.

use std::path::Path;

use crate::connect::stream::Control;
use crate::error::{Error, Result};
use crate::exec::Environment;
use crate::project::flows::{Action, Endpoint, Flow};
use crate::script::item::{Item, json};
use crate::storage::StateChange;

const GROUPS: &str = "groups ";
pub(super) const CLOSED: &str = " closed";
/// One value: the path of the flow's file, if the flow keeps its positions.
pub(super) const DEFINITION: &str = "definition";

/// A value for each event, under the key of its group.
pub(super) fn groups_owner(step: &str) -> String {
    format!("{GROUPS}{step}")
}

/// One value, in JSON.
pub(super) fn cache_owner(step: &str) -> String {
    format!("cache {step}")
}

/// One value: the file's length, in decimal, and then [`CLOSED`] if no line can have been left half written.
pub(super) fn file_owner(path: &Path, environment: &Environment) -> String {
    format!("file {}", environment.project.file_name(path))
}

pub(super) fn set(owner: String, value: String) -> [StateChange; 2] {
    [
        StateChange::Clear { owner: owner.clone(), key: Vec::new() },
        StateChange::Push { owner, key: Vec::new(), value: value.into() },
    ]
}

pub(super) fn read_cache(mut stored: Vec<(Vec<u8>, Vec<u8>)>) -> Result<Item> {
    stored
        .pop()
        .map_or(Ok(Item::Missing), |(_, value)| json::utf8(&value).and_then(json::parse).map_err(Error::internal))
}

/// Also tells whether the file was closed.
pub(super) fn read_length(mut stored: Vec<(Vec<u8>, Vec<u8>)>) -> Option<(u64, bool)> {
    let text = String::from_utf8(stored.pop()?.1).ok()?;
    Some((text.trim_end_matches(CLOSED).parse().ok()?, text.ends_with(CLOSED)))
}

/// Forgets what is not to be gone on from, and refuses to go on without events that it has taken.
pub(super) fn review(flow: &Flow, from_start: bool, environment: &Environment, control: &Control) -> Result<()> {
    let catalog = &environment.catalog;
    refuse_namesake(flow, environment)?;
    if from_start && !flow.has_state() && flow.sources().any(|(_, source)| matches!(source, Endpoint::Kafka { .. })) {
        return Err(Error::invalid("--from-start does not move the offsets of a consumer group")
            .with_hint("give it another `group.id`"));
    }
    if from_start {
        return catalog.forget_flow(&flow.name);
    }
    if has_lost_its_output(flow, environment)? {
        (control.notify)("the flow's output is gone, so it starts over");
        return catalog.forget_flow(&flow.name);
    }
    let aggregates = |name: &str| {
        flow.steps
            .iter()
            .any(|step| *step.name == *name && matches!(&step.action, Action::Rules(own) if own.aggregation.is_some()))
    };
    match catalog
        .flow_owners(&flow.name)?
        .iter()
        .filter_map(|owner| owner.strip_prefix(GROUPS))
        .find(|name| !aggregates(name))
    {
        Some(name) => Err(Error::invalid(format!(
            "events wait in open groups of `{name}`, which is no longer an aggregation of this flow"
        ))
        .with_hint("put the step back, or read all again with --from-start")),
        None => Ok(()),
    }
}

pub(super) fn definition(flow: &Flow, environment: &Environment) -> String {
    environment.project.file_name(flow.path.canonicalize().as_ref().unwrap_or(&flow.path))
}

/// Two files with one `name` would move each other's positions. A file that was renamed keeps them.
pub(super) fn refuse_namesake(flow: &Flow, environment: &Environment) -> Result<()> {
    let Some((_, owner)) = environment.catalog.flow_state(&flow.name, DEFINITION)?.pop() else { return Ok(()) };
    let owner = String::from_utf8_lossy(&owner);
    if owner != definition(flow, environment) && Flow::is_named(&environment.project.root.join(&*owner), &flow.name) {
        return Err(Error::invalid(format!("the flow in {owner} keeps its positions under the name `{}`", flow.name))
            .with_hint("give this one another `name`"));
    }
    Ok(())
}

/// Whether it has only files at its ends, and all that it wrote to them is gone. Bad events do not count.
fn has_lost_its_output(flow: &Flow, environment: &Environment) -> Result<bool> {
    if !flow.sources().chain(flow.destinations()).all(|(_, end)| matches!(end, Endpoint::File(_))) {
        return Ok(false);
    }
    let mut has_written = false;
    for (step, destination) in flow.destinations() {
        let (Endpoint::File(path), Some(_)) = (destination, flow.feeders(step).next()) else { continue };
        if path.metadata().is_ok_and(|found| found.len() > 0) {
            return Ok(false);
        }
        // No length is known for a file that the flow has not written before.
        let length = read_length(environment.catalog.flow_state(&flow.name, &file_owner(path, environment))?);
        has_written |= length.is_none_or(|(length, _)| length > 0);
    }
    Ok(has_written && !environment.catalog.flow_owners(&flow.name)?.is_empty())
}
