//! Makes transforms read another table. An edit is offered only if its plan has the old one's lineage, column for column.

mod edits;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::edits::{Renaming, Style};
use super::Definitions;
use super::graph::{Graph, Node, Spot};
use super::trace::{Flow, Role, Tracer};
use super::work::Kind;
use crate::error::{Error, Result, Source, shown_path};
use crate::planner::sql::{Names, Query, type_name};
use crate::planner::transforms::Declared;
use crate::project::TableName;
use crate::project::transforms::Transform;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub edits: Vec<Edit>,
    /// What reads the old table and stays as it is, and why.
    pub skipped: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Edit {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

/// A column that `mapping` leaves out goes to the new table's of the same name.
pub(crate) fn plan_replacement(
    old: &str,
    new: &str,
    mapping: &BTreeMap<String, String>,
    names: &Names<'_>,
) -> Result<Plan> {
    let definitions = Definitions::of_project(names)?;
    let (mut graph, names) = (Graph::of(&definitions, names)?, definitions.names(names));
    // The new file need not be known to the project yet.
    if graph.find(new).is_err()
        && let Ok(schema) = names.schema_of(&TableName::bare(new))
    {
        graph.add_file(&names.project.file_name(new), &schema);
    }
    let (old, new) = (graph.dataset_named(old)?, graph.dataset_named(new)?);
    if old == new || graph.nodes[new].columns.is_empty() {
        return Err(Error::invalid(format!(
            "`{}` must be another table or file, whose columns are known",
            graph.nodes[new].name
        )));
    }
    let replacer = Replacer {
        columns: paired(&graph.nodes[old], &graph.nodes[new], mapping)?,
        graph: &graph,
        names: &names,
        old,
        new,
    };
    let mut plan = Plan::default();
    let uses = || graph.nodes[old].outgoing.iter().map(|&edge| &graph.edges[edge]);
    for (reader, work) in uses().map(|edge| (edge.target.node, edge.work)).collect::<BTreeSet<_>>() {
        let own: Vec<_> = uses().filter(|edge| (edge.target.node, edge.work) == (reader, work)).collect();
        let work = work.map(|work| &graph.works[work]);
        let found = work
            .filter(|work| work.kind == Kind::Transform)
            .and_then(|work| definitions.transforms.position(&work.name));
        let lacking: BTreeSet<&str> = own
            .iter()
            .filter_map(|edge| graph.column_name(edge.source))
            .filter(|name| !replacer.columns.contains_key(*name))
            .collect();
        let outcome =
            match (found.map(|found| (&definitions.transforms.nodes[found], &definitions.outcomes[found])), work) {
                (None, Some(work)) if work.kind == Kind::Graph => Err("a graph is not rewritten".to_owned()),
                (None, Some(work)) if work.kind == Kind::Flow => Err("a flow is not rewritten".to_owned()),
                (None, Some(work)) if work.kind == Kind::Model => Err("a model is not rewritten".to_owned()),
                (None, Some(work)) if work.kind == Kind::Compute => Err("a pipeline is not rewritten".to_owned()),
                (Some((node, _)), _) if node.template.is_some() => Err("it has placeholders".to_owned()),
                (None, Some(_)) => Err("a stored view has no file; use CREATE OR REPLACE VIEW".to_owned()),
                (None, None) => Err("it is not a transform".to_owned()),
                _ if graph.downstream(&[Spot::whole(reader)]).stops.iter().any(|stop| stop.spot.node == new) => {
                    Err(format!("`{}` is made from it", graph.nodes[new].name))
                }
                _ if own.iter().all(|edge| edge.role == Role::Check) => {
                    Err("only its checks read the table".to_owned())
                }
                _ if !lacking.is_empty() => {
                    Err(format!("no new column stands for: {}", Vec::from_iter(lacking).join(", ")))
                }
                (Some((node, Some(Ok(_)))), _) => replacer
                    .edit(&node.path, &Declared::of(&node.transform.clone()?, &names)?, &mut plan.warnings)?
                    .ok_or_else(|| "no edit keeps its meaning".to_owned()),
                _ => Err("it cannot be planned".to_owned()),
            };
        let name = work.map_or(&graph.nodes[reader].name, |work| &work.name);
        if outcome.is_ok() && own.iter().any(|edge| edge.role == Role::Check) {
            plan.skipped.push(format!("{name}: its checks still read the old table"));
        }
        outcome.map_or_else(|reason| plan.skipped.push(format!("{name}: {reason}")), |edit| plan.edits.push(edit));
    }
    plan.skipped.dedup();
    for used in uses()
        .filter_map(|edge| edge.source.column)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|column| &graph.nodes[old].columns[column])
    {
        let standing = replacer
            .columns
            .get(&used.name)
            .and_then(|name| graph.nodes[new].column(name))
            .map(|column| &graph.nodes[new].columns[column]);
        if let Some(standing) = standing.filter(|standing| type_name(&standing.data_type) != type_name(&used.data_type))
        {
            let (was, is) = (type_name(&used.data_type), type_name(&standing.data_type));
            plan.warnings
                .push(format!("`{}` is {was}, but `{}`, which stands for it, is {is}", used.name, standing.name));
        }
    }
    Ok(plan)
}

fn paired(old: &Node, new: &Node, mapping: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
    let name_in = |node: &Node, name: &str| {
        let unknown = || {
            Error::invalid(format!("there is no column `{name}` in `{}`", node.name))
                .suggesting(name, node.columns.iter().map(|column| &column.name))
        };
        node.column(name).map(|column| node.columns[column].name.clone()).ok_or_else(unknown)
    };
    let same =
        old.columns.iter().filter_map(|column| Some(Ok((column.name.clone(), name_in(new, &column.name).ok()?))));
    same.chain(mapping.iter().map(|(from, to)| Ok((name_in(old, from)?, name_in(new, to)?)))).collect()
}

struct Replacer<'r> {
    graph: &'r Graph,
    names: &'r Names<'r>,
    old: usize,
    new: usize,
    columns: BTreeMap<String, String>,
}

impl Replacer<'_> {
    fn edit(&self, path: &Path, declared: &Declared, warnings: &mut Vec<String>) -> Result<Option<Edit>> {
        let before = std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, cause))?;
        let transform = &declared.transform;
        let Some(header) = before.strip_suffix(transform.query.as_str()) else { return Ok(None) };
        let is_old = |name: &_| self.graph.positions.get(&self.names.dataset(name)) == Some(&self.old);
        let order: Vec<&String> = self.graph.nodes[self.old].columns.iter().map(|column| &column.name).collect();
        let renaming = Renaming {
            is_old: &is_old,
            new: &self.graph.nodes[self.new].dataset,
            columns: &self.columns,
            order: &order,
        };
        let (query, wanted) = (Query::parse(&transform.query)?, self.lineage(declared, true));
        let edited = |style| {
            let after = format!("{header}{}", renaming.apply(&query, &transform.query, style));
            let parsed =
                Transform::parse(&transform.name, &Source::new(shown_path(path), after.trim_start_matches('\u{feff}')));
            let edited = parsed.and_then(|parsed| Declared::of(&Arc::new(parsed), self.names)).ok()?;
            let trace = Tracer::new(Some(self.names.project)).plan(&edited.plan);
            let logic: Vec<u64> = trace.columns.iter().chain([&trace.rows]).map(|origin| origin.logic).collect();
            (edited.columns() == declared.columns() && self.lineage(&edited, false) == wanted).then_some((
                after,
                edited.table.schema,
                logic,
            ))
        };
        // The subquery keeps the meaning by its form. A lighter edit must have the very same plan.
        let Some(safe) = edited(Style::Subquery) else { return Ok(None) };
        let light = [Style::Bare, Style::Qualified].into_iter().filter_map(edited).find(|light| light.2 == safe.2);
        let (after, schema, _) = light.unwrap_or(safe);
        for (was, is) in declared
            .table
            .schema
            .fields()
            .iter()
            .zip(schema.fields())
            .filter(|(was, is)| was.data_type() != is.data_type())
        {
            let (name, was, is) = (was.name(), type_name(was.data_type()), type_name(is.data_type()));
            warnings.push(format!("`{}.{name}` changes from {was} to {is}", transform.target));
        }
        Ok(Some(Edit { path: path.to_owned(), before, after }))
    }

    /// Each output column with each of its sources. The new types may need casts, so the direct roles count as one.
    fn lineage(&self, declared: &Declared, is_mapped: bool) -> BTreeSet<(Option<usize>, String, String, Role)> {
        let mut tracer = Tracer::new(Some(self.names.project));
        let flows = tracer.plan(&declared.plan).flows();
        let entry = |flow: Flow| {
            let (input, column) = flow.source.map(|(input, column)| (&tracer.inputs[input], column))?;
            let (mut node, mut column) = (
                self.graph.positions.get(&input.dataset).copied(),
                column.map(|column| input.schema.field(column).name()),
            );
            if is_mapped && node == Some(self.old) {
                let old = &self.graph.nodes[self.old];
                (node, column) =
                    (Some(self.new), column.and_then(|name| self.columns.get(&old.columns[old.column(name)?].name)));
            }
            let dataset = node.map_or_else(|| input.dataset.to_string(), |node| self.graph.nodes[node].name.clone());
            Some((
                flow.target,
                dataset,
                column.map(|name| name.to_lowercase()).unwrap_or_default(),
                flow.role.max(Role::Aggregation),
            ))
        };
        flows.into_iter().filter_map(entry).collect()
    }
}

impl Graph {
    fn dataset_named(&self, name: &str) -> Result<usize> {
        match self.find(name)?[..] {
            [Spot { node, column: None }] if !["exposure", "step"].contains(&self.nodes[node].kind) => Ok(node),
            _ => Err(Error::invalid(format!("`{name}` must name one table, view, source or file"))),
        }
    }
}
