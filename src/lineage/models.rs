//! The lineage of models. What a script's frames read is known only in a run, which stores it with the table.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::logical_expr::LogicalPlan;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trace::{Input, Link, Origin, Role, Trace, Tracer};
use super::work::{Fault, Kind, Output, Work};
use crate::error::{Error, Result};
use crate::job::Secrets;
use crate::planner::models::Declared;
use crate::planner::sql::{Names, tables_in};
use crate::project::models::{Model, ObjectKind, model_name};
use crate::project::{Dataset, Project, TableName};
use crate::storage::Table;

/// Stored as JSON, so the names here, and those of [`Dataset`] and [`Role`], are part of the format.
#[derive(Serialize, Deserialize)]
struct Record {
    inputs: Vec<(Dataset, Columns)>,
    columns: Columns,
    /// Those of each column, and last those of the rows.
    sources: Vec<Sources>,
}

/// Names and Arrow types.
type Columns = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
struct Sources {
    /// The positions of an input and of its column, the role, and whether it is masked.
    links: Vec<(usize, usize, Role, bool)>,
    counted: BTreeSet<usize>,
}

/// For the definition of the table that this plan, in outline, has written.
pub(crate) fn record(plan: &LogicalPlan, table: &Table, project: &Project, secrets: &Secrets) -> Option<Value> {
    let mut tracer = Tracer::new(Some(project));
    let trace = tracer.plan(plan);
    let columns = |schema: &SchemaRef| {
        schema
            .fields()
            .iter()
            .map(|field| (secrets.mask(field.name()), secrets.mask(&field.data_type().to_string())))
            .collect()
    };
    let input = |input: &Input| match &input.dataset {
        Dataset::File(path) => (Dataset::File(secrets.mask(path)), columns(&input.schema)),
        other => (other.clone(), columns(&input.schema)),
    };
    let sources = |origin: &Origin| Sources {
        links: origin.links.iter().map(|link| (link.input, link.column, link.role, link.is_masked)).collect(),
        counted: origin.counted.clone(),
    };
    let sources = trace.columns.iter().chain([&trace.rows]).map(sources).collect();
    serde_json::to_value(Record {
        inputs: tracer.inputs.iter().map(input).collect(),
        columns: columns(&table.schema),
        sources,
    })
    .ok()
}

fn schema_of(columns: &Columns) -> SchemaRef {
    Arc::new(Schema::new(
        columns
            .iter()
            .map(|(name, of)| Field::new(name, of.parse().unwrap_or(DataType::Null), true))
            .collect::<Vec<_>>(),
    ))
}

impl Work {
    fn of_model_file(path: &Path, model: Option<&Model>, project: &Project) -> Self {
        let owner = model.and_then(|model| model.settings.owner.clone());
        Self { owner, ..Self::new(&model_name(path), Kind::Model, Some(project.file_name(path))) }
    }

    /// `names` must plan in outline.
    pub fn of_model(
        path: &Path,
        model: Option<&Model>,
        declared: &Result<Declared>,
        names: &Names<'_>,
    ) -> Result<Self> {
        let (mut work, mut tracer) =
            (Self::of_model_file(path, model, names.project), Tracer::new(Some(names.project)));
        let table = TableName::bare(&work.name);
        let mut has_table = true;
        match declared {
            Ok(Declared { result: Some((table, plan)), .. }) => {
                work.outputs.push(Output::of_table(table, plan, tracer.plan(plan)));
                work.inputs = tracer.inputs;
            }
            Ok(Declared { objects, .. }) => {
                let code = model.map(Model::code_files).unwrap_or_default();
                work.included_files = code.iter().map(|file| names.project.file_name(file)).collect();
                objects.iter().for_each(|(_, plan)| _ = tracer.plan(plan));
                work.mentions = tracer.inputs.into_iter().map(|input| input.dataset).collect();
                has_table = names.snapshot.table(&table)?.is_some_and(|table| work.add_recorded(&table, names));
            }
            Err(error) => {
                (work.fault, has_table) = (Some(Fault::Broken(error.clone())), false);
                work.mentions =
                    model.iter().flat_map(|model| named_by(model)).map(|name| names.dataset(&name)).collect();
            }
        }
        if !has_table {
            work.add_untraced(table);
        }
        for object in names.snapshot.objects(&work.name, None)? {
            work.add_recorded(
                &*names.existing(&TableName::stored(TableName::storage_of(&work.name), object.name))?,
                names,
            );
        }
        Ok(work)
    }

    /// Of the tables that a run has written.
    pub fn of_model_run(model: &Model, written: &[Arc<Table>], names: &Names<'_>) -> Self {
        let mut work = Self::of_model_file(&model.path, Some(model), names.project);
        written.iter().for_each(|table| _ = work.add_recorded(table, names));
        work
    }

    fn add_untraced(&mut self, table: TableName) {
        self.outputs.push(Output {
            plan: None,
            dataset: Dataset::Table(table),
            is_view: false,
            sink: self.outputs.len(),
            traced: None,
        });
    }

    /// Tells whether the table has a record. Its links are matched to today's columns by name.
    fn add_recorded(&mut self, table: &Table, names: &Names<'_>) -> bool {
        let Some(Ok(record)) = table.definition.lineage.as_ref().map(Record::deserialize) else { return false };
        let today = |(dataset, columns): &(Dataset, Columns)| {
            let schema = match dataset {
                // The script may have read an object that it has since replaced.
                Dataset::Table(name) if name.model().is_none() => names.schema_of(name).ok(),
                Dataset::Source(name) => names.schema_of(&TableName::bare(name)).ok(),
                _ => None,
            };
            Input {
                dataset: dataset.clone(),
                schema: schema.unwrap_or_else(|| schema_of(columns)),
                is_positional: false,
            }
        };
        let (inputs, first): (Vec<Input>, _) = (record.inputs.iter().map(today).collect(), self.inputs.len());
        let link = |&(input, column, role, is_masked): &(usize, usize, Role, bool)| {
            let found =
                record.inputs.get(input).and_then(|(dataset, columns)| Some((dataset, &columns.get(column)?.0)));
            let (dataset, name) = found.ok_or_else(|| Error::internal("the recorded lineage is damaged"))?;
            let gone = |_| Error::invalid(format!("its last run read `{dataset}.{name}`, which no longer exists"));
            Ok(Link {
                input: first + input,
                column: inputs[input].schema.index_of(name).map_err(gone)?,
                role,
                is_masked,
            })
        };
        let origin = |sources: &Sources| {
            let counted =
                sources.counted.iter().filter(|input| **input < inputs.len()).map(|input| first + input).collect();
            Ok(Origin { links: sources.links.iter().map(link).collect::<Result<_>>()?, counted, ..Origin::default() })
        };
        match record.sources.iter().map(origin).collect::<Result<Vec<_>>>() {
            Ok(mut columns) => {
                let trace = Trace { rows: columns.pop().unwrap_or_default(), columns };
                let traced = Some((schema_of(&record.columns), trace));
                self.outputs.push(Output {
                    plan: None,
                    dataset: Dataset::Table(table.name.clone()),
                    is_view: false,
                    sink: self.outputs.len(),
                    traced,
                });
                self.inputs.extend(inputs);
            }
            Err(error) => {
                self.fault.get_or_insert(Fault::Broken(error));
                self.mentions.extend(inputs.into_iter().map(|input| input.dataset));
                self.add_untraced(table.name.clone());
            }
        }
        true
    }
}

/// What the objects of a model that cannot be planned would read.
pub(super) fn named_by(model: &Model) -> BTreeSet<TableName> {
    let mut found = BTreeSet::new();
    for object in model.objects() {
        found.extend(object.sql_text.iter().flat_map(|text| tables_in(&model.excerpt(text))));
        found.extend(object.file().map(TableName::bare));
        found.extend(TableName::parse(object.table()).filter(|_| object.kind == ObjectKind::Table));
    }
    found
}
