//! A stored table as a destination.

use std::sync::Arc;

use datafusion::arrow::array::{Array, RecordBatch, new_null_array};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::FieldRef;
use futures::{StreamExt, stream};

use super::columns::{Columns, sifted};
use super::message::{Failure, Message};
use crate::error::{Error, Result};
use crate::exec::Environment;
use crate::exec::tables::Workspace;
use crate::operator::batch_of;
use crate::planner::flows::{FlowPlan, StepPlan, check_column};
use crate::project::TableName;
use crate::storage::{Table, stored_schema};

pub(super) struct TableSink {
    /// As it was at the start, or is to be made. It has no files.
    table: Table,
    pub is_new: bool,
    columns: Columns,
    /// For each column of the table, its place among those that are read.
    places: Vec<Option<usize>>,
    pub pending: Vec<RecordBatch>,
}

impl TableSink {
    pub fn open(name: &TableName, plan: &FlowPlan, step: usize, environment: &Environment) -> Result<Self> {
        let snapshot = environment.snapshot();
        environment.names(&snapshot).check_free(name)?;
        let existing = snapshot.table(name)?;
        let table = match (&existing, plan.known_fields(step)) {
            (Some(table), _) => check_table(table).map(|()| table.with_files(Vec::new()))?,
            (None, Some(fields)) => Table::empty(name.clone(), stored_schema(&fields)?),
            (None, None) => {
                return Err(Error::invalid(format!("there is no table `{name}`"))
                    .with_hint("create it, or give the step `columns`"));
            }
        };
        let declared = if let StepPlan::Destination(declared) = &plan.steps[step] { declared.as_deref() } else { None };
        let read: Vec<usize> = match declared {
            Some(fields) => fields.iter().map(|field| table.position_of(field.name())).collect::<Result<_>>()?,
            None => (0..table.schema.fields().len()).collect(),
        };
        let fields: Vec<FieldRef> = read.iter().map(|&column| Arc::clone(&table.schema.fields()[column])).collect();
        fields.iter().try_for_each(check_column)?;
        let places =
            (0..table.schema.fields().len()).map(|column| read.iter().position(|&own| own == column)).collect();
        Ok(Self {
            table,
            is_new: existing.is_none(),
            columns: Columns::new(fields, declared.is_some()),
            places,
            pending: Vec::new(),
        })
    }

    pub fn name(&self) -> &TableName {
        &self.table.name
    }

    pub fn rows(&self, messages: &[Message]) -> Result<(RecordBatch, Vec<Failure>)> {
        let ((read, mut faults), Table { schema, definition, .. }) = (self.columns.read(messages)?, &self.table);
        let column = |(place, field): (&Option<usize>, &FieldRef)| {
            place.map_or_else(|| new_null_array(field.data_type(), messages.len()), |place| Arc::clone(&read[place]))
        };
        let batch = batch_of(schema, self.places.iter().zip(schema.fields()).map(column).collect(), messages.len())?;
        for (name, values) in definition.not_null.iter().filter_map(|name| Some((name, batch.column_by_name(name)?))) {
            for row in (0..values.len()).filter(|&row| values.is_null(row)) {
                faults
                    .entry(row)
                    .or_insert_with(|| format!("the column `{name}` is NOT NULL, but the event has no such field"));
            }
        }
        let (is_good, failures) = sifted(faults, messages);
        Ok((filter_record_batch(&batch, &is_good)?, failures))
    }

    /// The table's next version. `current` is its last.
    pub async fn staged(&mut self, current: Option<Arc<Table>>, workspace: &Workspace) -> Result<Arc<Table>> {
        let is_alike = |own: &Arc<Table>| own.schema == self.table.schema && own.definition == self.table.definition;
        if !current.as_ref().map_or(self.is_new, is_alike) {
            let error =
                Error::conflict(format!("the table `{}` was altered or dropped while the flow ran", self.table.name));
            return Err(error.with_hint("start the flow again"));
        }
        let batches = stream::iter(std::mem::take(&mut self.pending)).map(Ok).boxed();
        let files = workspace.stage_batches(batches, &self.table.schema).await?;
        self.is_new = false;
        workspace.appended(current.as_deref().unwrap_or(&self.table), files).await.map(Arc::new)
    }
}

fn check_table(table: &Table) -> Result<()> {
    let definition = &table.definition;
    let cause = match definition.transform.as_ref().or(definition.model.as_ref()) {
        _ if table.is_view() => "it is a view".to_owned(),
        _ if definition.is_json => "it is a JSON object".to_owned(),
        _ if !definition.unique.is_empty() => "it has a unique key".to_owned(),
        Some(writer) => format!("`{writer}` writes it"),
        None => return Ok(()),
    };
    Err(Error::invalid(format!("a flow cannot write `{}`: {cause}", table.name)))
}
