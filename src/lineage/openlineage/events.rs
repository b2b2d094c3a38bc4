//! The JSON of jobs and datasets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use datafusion::arrow::datatypes::{FieldRef, Schema};
use serde_json::{Map, Value, json};

use crate::connect::connections::Connections;
use crate::lineage::trace::{Origin, Role};
use crate::lineage::work::{Kind, Output, Work};
use crate::planner::sql::type_name;
use crate::project::{Dataset, Project, S3_SCHEME, TableName, s3_location, server_location};

const PRODUCER: &str = concat!("urn:lineal:", env!("CARGO_PKG_VERSION"));

pub(super) fn stamped(mut event: Value, kind: &str, time: SystemTime) -> Value {
    event["eventTime"] = DateTime::<Utc>::from(time).to_rfc3339_opts(SecondsFormat::Micros, true).into();
    event["producer"] = PRODUCER.into();
    event["schemaURL"] = format!("https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/{kind}").into();
    event
}

/// `schema` is `VERSION/NAME`.
pub(super) fn facet(schema: &str, mut fields: Value) -> Value {
    let name = schema.rsplit('/').next().unwrap_or_default();
    fields["_producer"] = PRODUCER.into();
    fields["_schemaURL"] = format!("https://openlineage.io/spec/facets/{schema}.json#/$defs/{name}").into();
    fields
}

pub(super) struct Describer {
    /// Of jobs and stored tables.
    namespace: String,
    root: PathBuf,
    /// The files of each source.
    sources: BTreeMap<String, Vec<String>>,
    connections: Arc<Connections>,
}

/// OpenLineage's namespace and name.
type Name = (String, String);

impl Describer {
    pub fn of(project: &Project, connections: &Arc<Connections>) -> Self {
        let settings = project.settings().unwrap_or_default();
        let namespace = settings.openlineage.as_ref().and_then(|settings| settings.namespace.clone());
        let sources =
            settings.sources.iter().map(|(name, options)| (name.clone(), project.file_names(options.get("path"))));
        Self {
            namespace: namespace.unwrap_or_else(|| "lineal".to_owned()),
            root: project.root.clone(),
            sources: sources.collect(),
            connections: Arc::clone(connections),
        }
    }

    /// An event's `job`, `inputs` and `outputs`; and the sink of each output that has rows to count.
    pub fn job(&self, work: &Work) -> (Value, Vec<usize>) {
        let kind = match work.kind {
            Kind::Graph => "GRAPH",
            Kind::Model => "MODEL",
            Kind::Compute => "COMPUTE",
            Kind::Flow => "FLOW",
            Kind::Transform | Kind::View => "TRANSFORM",
        };
        let mut facets = json!({"jobType": facet("2-0-4/JobTypeJobFacet", json!({"processingType": if work.kind == Kind::Flow { "STREAMING" } else { "BATCH" }, "integration": "LINEAL", "jobType": kind}))});
        if let Some(query) = &work.text {
            facets["sql"] = facet("1-1-0/SQLJobFacet", json!({"query": query}));
        }
        let traces = work.outputs.iter().filter_map(|output| output.traced.as_ref());
        let used: BTreeSet<usize> = traces.flat_map(|(_, trace)| &trace.rows.counted).copied().collect();
        let mut inputs: BTreeMap<Name, Value> =
            work.mentions.iter().flat_map(|dataset| self.names(dataset, work)).map(|name| (name, json!({}))).collect();
        for (_, input) in work
            .inputs
            .iter()
            .enumerate()
            .filter(|(index, input)| used.contains(index) || work.mentions.contains(&input.dataset))
        {
            inputs.extend(
                self.names(&input.dataset, work)
                    .into_iter()
                    .map(|name| (name, json!({"schema": schema_facet(&input.schema)}))),
            );
        }
        let dataset = |((namespace, name), facets): (Name, Value)| json!({"namespace": namespace, "name": name, "facets": facets});
        let outputs = work.outputs.iter().filter_map(|output| {
            Some((self.names(&output.dataset, work).into_iter().next()?, self.output_facets(output, work)))
        });
        let event = json!({
            "job": {"namespace": self.namespace, "name": work.name, "facets": facets},
            "inputs": inputs.into_iter().map(dataset).collect::<Value>(),
            "outputs": outputs.map(dataset).collect::<Value>(),
        });
        (
            event,
            work.outputs
                .iter()
                .filter(|output| !output.is_view && work.kind != Kind::Compute)
                .map(|output| output.sink)
                .collect(),
        )
    }

    fn names(&self, dataset: &Dataset, work: &Work) -> Vec<Name> {
        let file = |path: &String| match s3_location(path) {
            Some((bucket, key)) => {
                let chosen = self.connections.bucket(bucket).ok().and_then(|bucket| bucket.peer.namespace.clone());
                (chosen.unwrap_or_else(|| format!("{S3_SCHEME}{bucket}")), key.to_owned())
            }
            None if let Some((server, path)) = server_location(path) => (server.to_owned(), path.to_owned()),
            None => ("file".to_owned(), self.root.join(path).to_string_lossy().into_owned()),
        };
        match dataset {
            Dataset::File(path) => vec![file(path)],
            Dataset::Source(name) => self.sources.get(name).into_iter().flatten().map(file).collect(),
            Dataset::Table(table) if let Some(name) = self.remote_name(table) => vec![name],
            // The context is no dataset that anyone else could know.
            Dataset::Step(_) => Vec::new(),
            Dataset::Topic(name) => {
                vec![(format!("kafka://{}", work.brokers.get(name).map_or("unknown", String::as_str)), name.clone())]
            }
            Dataset::Table(_) | Dataset::Exposure(_) => vec![(self.namespace.clone(), dataset.to_string())],
        }
    }

    fn remote_name(&self, TableName { connection, schema, name }: &TableName) -> Option<Name> {
        let connection = connection.as_ref()?;
        let (namespace, database) = match (self.connections.database(connection), connection.split_once("://")) {
            (Ok(known), _) => {
                let (namespace, database) = known.address();
                (known.peer().namespace.clone().unwrap_or(namespace), database)
            }
            // One that only a graph declares is named by its address.
            (_, Some((scheme, rest))) => match rest.split_once('/') {
                Some((server, database)) => (format!("{scheme}://{server}"), Some(database.to_owned())),
                None => (connection.clone(), None),
            },
            _ => return None,
        };
        Some((namespace, database.iter().chain([schema, name]).map(String::as_str).collect::<Vec<_>>().join(".")))
    }

    fn output_facets(&self, output: &Output, work: &Work) -> Value {
        let Some((schema, trace)) = &output.traced else { return json!({}) };
        let field = |(field, origin): (&FieldRef, _)| {
            (field.name().clone(), json!({"inputFields": self.input_fields(origin, work)}))
        };
        let fields: Map<String, Value> = schema.fields().iter().zip(&trace.columns).map(field).collect();
        let lineage = json!({"fields": fields, "dataset": self.input_fields(&trace.rows, work)});
        json!({"schema": schema_facet(schema), "columnLineage": facet("1-2-0/ColumnLineageDatasetFacet", lineage)})
    }

    fn input_fields(&self, origin: &Origin, work: &Work) -> Value {
        let mut fields: BTreeMap<(Name, &String), Vec<Value>> = BTreeMap::new();
        for link in origin.links.iter().filter(|link| link.role < Role::Rows) {
            for name in self.names(&work.inputs[link.input].dataset, work) {
                let how = json!({"type": link.role.kind(), "subtype": link.role.subtype(), "masking": link.is_masked});
                fields.entry((name, work.inputs[link.input].schema.field(link.column).name())).or_default().push(how);
            }
        }
        fields.into_iter().map(|(((namespace, name), field), how)| json!({"namespace": namespace, "name": name, "field": field, "transformations": how})).collect()
    }
}

fn schema_facet(schema: &Schema) -> Value {
    let fields: Value = schema
        .fields()
        .iter()
        .map(|field| json!({"name": field.name(), "type": type_name(field.data_type())}))
        .collect();
    facet("1-2-0/SchemaDatasetFacet", json!({"fields": fields}))
}
