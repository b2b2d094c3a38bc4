//! What is broken, failing or unused, and what each affects.

use std::sync::Arc;

use super::graph::{Graph, Node, Spot};
use super::trace::Role;
use super::work::{Fault, Kind, Work};
use crate::connect::files::FilePattern;
use crate::error::Result;
use crate::planner::sql::Names;
use crate::project::params::placeholders;
use crate::project::{Dataset, is_remote};
use crate::storage::{Definition, Snapshot};

pub(super) struct Diagnosis {
    pub kind: &'static str,
    pub subject: String,
    pub cause: String,
    /// The datasets downstream, nearest first.
    pub affects: String,
}

impl Graph {
    pub(super) fn diagnostics(&self, Names { snapshot, project, .. }: &Names<'_>) -> Result<Vec<Diagnosis>> {
        let mut found = Vec::new();
        let mut add = |kind, subject: &str, cause: String, nodes: &[usize]| {
            let walk = self.downstream(&nodes.iter().copied().map(Spot::whole).collect::<Vec<_>>());
            // A graph is not named after what it writes.
            let own = nodes
                .iter()
                .map(|&node| &self.nodes[node])
                .filter(|node| !node.paths.is_empty() && node.name != subject)
                .map(|node| node.name.as_str());
            found.push(Diagnosis {
                kind,
                subject: subject.to_owned(),
                cause,
                affects: own.chain(self.reached(&walk)).collect::<Vec<_>>().join(", "),
            });
        };
        for (node, error) in &self.faults {
            add(
                "broken",
                node.map_or("lineal.yaml", |node| &self.nodes[node].name),
                error.to_string(),
                node.as_slice(),
            );
        }
        let failures = snapshot.last_failures()?;
        for work in &self.works {
            let outputs: Vec<usize> = work.outputs.iter().map(|output| self.positions[&output.dataset]).collect();
            let subject = match (work.kind, &work.file) {
                (Kind::Graph, Some(file)) => file.clone(),
                (Kind::Flow, _) => crate::storage::flow_subject(&work.name),
                _ => work.name.clone(),
            };
            match (&work.fault, failures.get(&subject)) {
                (Some(Fault::Broken(error)), _) => add("broken", &work.name, error.to_string(), &outputs),
                (_, Some(reason)) if work.kind != Kind::View => add("failing", &work.name, reason.clone(), &outputs),
                _ => {}
            }
        }
        for (position, node) in self.nodes.iter().enumerate() {
            if let Some(cause) = self.orphaned(node, snapshot)? {
                add("orphaned", &node.name, cause, &[position]);
            }
            if node.kind == "file"
                && node.writers.is_empty()
                && node.incoming.is_empty()
                && !is_remote(&node.name)
                && let Err(error) = FilePattern::new(&project.root, &node.name).find()
            {
                add("missing", &node.name, error.to_string(), &[position]);
            }
            let uses = || node.outgoing.iter().map(|&edge| &self.edges[edge]);
            if node.outgoing.is_empty() && node.kind == "view" {
                add("unused view", &node.name, "no definition or exposure reads it".to_owned(), &[]);
            }
            // A dataset that nothing reads is an end product, and a broken reader may use any column.
            if !node.outgoing.is_empty() && uses().all(|edge| edge.role != Role::Unknown) {
                let spots = (0..node.columns.len()).map(|column| Spot { node: position, column: Some(column) });
                for spot in spots.filter(|&spot| uses().all(|edge| edge.source != spot)) {
                    add(
                        "unused column",
                        &self.spot_name(spot),
                        format!("nothing that reads `{}` uses it", node.name),
                        &[],
                    );
                }
            }
        }
        found.sort_by(|one, other| (one.kind, &one.subject).cmp(&(other.kind, &other.subject)));
        Ok(found)
    }

    fn orphaned(&self, node: &Node, snapshot: &Snapshot) -> Result<Option<String>> {
        let (Dataset::Table(name), true) =
            (&node.dataset, node.writers.iter().all(|&work| self.works[work].kind == Kind::View))
        else {
            return Ok(None);
        };
        let Definition { transform, model, .. } =
            snapshot.table(name)?.map(|table| table.definition.clone()).unwrap_or_default();
        // With other values, its transform writes it again.
        let has_other_targets = |work: &Arc<Work>| {
            let target = work.header.as_ref().and_then(|header| header.target.as_deref());
            transform.as_ref() == Some(&work.name) && target.into_iter().flat_map(placeholders).next().is_some()
        };
        if transform.is_some() && self.works.iter().any(has_other_targets) {
            return Ok(None);
        }
        let writer =
            transform.map(|name| format!("transform `{name}`")).or(model.map(|name| format!("model `{name}`")));
        Ok(writer.map(|writer| format!("the {writer} no longer writes it")))
    }

    /// Warnings of stored views that cannot be read, and of tables that are read but no longer written.
    pub fn stale_tables(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let views = self.works.iter().filter(|work| work.kind == Kind::View);
        let mut warnings: Vec<String> = views
            .filter_map(|view| Some(format!("the view `{}` cannot be read: {}", view.name, view.fault.as_ref()?)))
            .collect();
        for node in self.nodes.iter().filter(|node| !node.outgoing.is_empty()) {
            warnings.extend(
                self.orphaned(node, snapshot)?.map(|cause| format!("`{}` is still read, but {cause}", node.name)),
            );
        }
        Ok(warnings)
    }
}
