//! Transforms with placeholders: how they are filled, and where their values come from outside a pipeline.

use std::collections::HashMap;
use std::sync::Arc;

use crate::connect::connections::Connections;
use crate::error::{At, Error, Result};
use crate::planner::sql::{Query, fill, fill_name, live_placeholders};
use crate::project::Project;
use crate::project::params::{Context, Given, Values, placeholders};
use crate::project::pipelines::{Action, Pipeline};
use crate::project::transforms::{Check, Transform};

/// `values` hide the defaults of its header.
pub(crate) fn filled(written: &Transform, values: &Values, connections: &Connections) -> Result<Transform> {
    let mut transform = written.clone();
    if !written.has_placeholders() {
        return Ok(transform);
    }
    let mut params = written.header.params.defaults().params;
    params.extend(values.params.clone());
    let values = Values { params, context: values.context.clone() };
    let database = written.header.connection.as_ref().map(|name| connections.database(name)).transpose();
    transform.query = fill(&written.query, &values, database.at(&written.place_of("connection"))?.as_deref())?;
    if let Some(target) = &written.header.target {
        let name = fill_name(target, &values).at(&written.place_of("target")).map_err(|error| error.in_field("target"));
        transform.target = written.table_named(&name?)?;
    }
    let in_target: Vec<String> =
        written.header.target.iter().flat_map(|target| placeholders(target)).map(|found| found.name).collect();
    let mut in_query = written.header.cursor.iter().flat_map(|_| live_placeholders(&written.query));
    transform.free_param =
        in_query.find(|found| !found.is_context && !in_target.contains(&found.name)).map(|found| found.name);
    for check in &mut transform.header.checks {
        match check {
            Check::Sql(sql) if placeholders(sql).next().is_some() => {
                *sql = fill(&written.header_part(sql), &values, None)?.to_string();
            }
            Check::References { table, .. } => *table = fill_name(table, &values).at(&written.place_of(table))?,
            _ => {}
        }
    }
    Ok(transform)
}

/// The pipelines of each transform, by its name in lower case.
pub(super) struct Uses(HashMap<String, Vec<Arc<Pipeline>>>);

impl Uses {
    /// A pipeline that cannot be read tells so in its own check.
    pub fn of(project: &Project) -> Self {
        let mut uses: HashMap<_, Vec<_>> = HashMap::new();
        for pipeline in project.pipeline_files().iter().flatten().flat_map(|path| Pipeline::read(path)).map(Arc::new) {
            for step in &pipeline.steps {
                if let Action::Transform(name) = &step.action {
                    uses.entry(name.to_lowercase()).or_default().push(Arc::clone(&pipeline));
                }
            }
        }
        Self(uses)
    }
}

/// A transform as it is written, with the values that it is checked and traced with.
pub(crate) struct Template {
    pub written: Transform,
    pub values: Values,
    /// The first that runs it.
    pub pipeline: Option<Arc<Pipeline>>,
    /// Why it can run only in a pipeline.
    pub dependence: Option<Error>,
    /// A field that it names, and no step of that pipeline makes.
    pub missing_field: Option<String>,
}

impl Template {
    /// `None` if nothing declares a parameter for it, and it is SQL as it stands: its braces are then plain text.
    pub(super) fn of(written: &Transform, uses: &Uses, given: &Given) -> Result<Option<Self>> {
        let (pipelines, own) =
            (uses.0.get(&written.name.to_lowercase()).map_or(&[][..], Vec::as_slice), &written.header.params);
        let is_sql = || match written.header.connection {
            Some(_) => !live_placeholders(&written.query).iter().any(|found| found.is_context),
            None => Query::parse(&written.query).is_ok(),
        };
        if pipelines.is_empty() && own.is_empty() && is_sql() {
            return Ok(None);
        }
        let (mut values, mut dependence) = (own.values(&given.known_to(own))?, None);
        let of_pipeline = |pipeline: &Arc<Pipeline>| pipeline.params.values(&given.known_to(&pipeline.params));
        let offers: Vec<Values> = pipelines.iter().map(of_pipeline).collect::<Result<_>>()?;
        for found in written.texts().flat_map(live_placeholders) {
            let name = &found.name;
            if found.is_context {
                let message = format!("it reads `ctx.{name}`, so it runs only in a pipeline");
                dependence = Some(written.span().error(message));
            } else if !own.has(name) {
                let mut offered = offers.iter().filter_map(|offer| offer.params.get(name));
                let Some(first) = offered.next() else { continue };
                if offered.any(|other| other != first) && !given.has(name) {
                    let message = format!("its pipelines differ in the default of `{name}`");
                    let hint = format!("give it with -p {name}=VALUE, or declare it under `params` in the header");
                    dependence.get_or_insert(written.span().error(message).with_hint(hint));
                }
                values.params.insert(name.clone(), first.clone());
            }
        }
        let values = values.assuming(written.texts());
        Ok(Some(Self {
            written: written.clone(),
            values,
            pipeline: pipelines.first().cloned(),
            dependence,
            missing_field: None,
        }))
    }

    pub fn filled(&self, connections: &Connections) -> Result<Transform> {
        filled(&self.written, &self.values, connections)
    }

    /// Takes the types of the fields that it reads. Tells whether any is new.
    pub fn learn(&mut self, known: &Context) -> bool {
        let (before, mut named) = (self.values.context.clone(), self.written.texts().flat_map(live_placeholders));
        self.missing_field =
            named.find(|found| found.is_context && !known.contains_key(&found.name)).map(|found| found.name);
        for (name, value) in &mut self.values.context {
            known.get(name).iter().for_each(|typed| value.clone_from(typed));
        }
        before != self.values.context
    }
}
