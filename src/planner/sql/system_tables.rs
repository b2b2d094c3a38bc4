//! The tables of the schema `lineal`.

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, BooleanArray, Int64Array, RecordBatch, StringViewArray, TimestampMicrosecondArray,
};
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::FieldRef;

use super::{Names, type_name};
use crate::error::Result;
use crate::project::SYSTEM_SCHEMA;
use crate::project::definitions::Kind;
use crate::storage::{SYSTEM_TABLES, Table};

const PROJECT_WIDE: [&str; 7] =
    ["flows", "runs", "steps", "pipeline_runs", "pipeline_steps", "schedules", "diagnostics"];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let derived = ["columns", "column_lineage", "diagnostics", "schedules"];
    SYSTEM_TABLES.iter().map(|table| table.name).chain(derived)
}

impl Names<'_> {
    /// A message about a run or a definition may quote the rows of any schema.
    pub(super) fn check_system_table(&self, name: &str) -> Result<()> {
        let caller = self.caller.filter(|_| PROJECT_WIDE.contains(&name));
        caller.map_or(Ok(()), |caller| caller.check_project(&format!("read `{SYSTEM_SCHEMA}.{name}`")))
    }

    /// With the rows that the caller sees.
    pub fn system_table(&self, name: &str) -> Result<Option<RecordBatch>> {
        self.check_system_table(name)?;
        let Some(rows) = self.whole_system_table(name)? else { return Ok(None) };
        let (Some(caller), Some(schemas)) = (self.caller, rows.column_by_name("schema_name")) else {
            return Ok(Some(rows));
        };
        let is_seen = BooleanArray::from_unary(schemas.as_string_view(), |schema| caller.sees(schema));
        Ok(Some(filter_record_batch(&rows, &is_seen)?))
    }

    fn schedules(&self) -> Result<RecordBatch> {
        let mut cards = Vec::new();
        for kind in Kind::SCHEDULED {
            cards.extend(self.project.cards(kind)?.into_iter().filter(|card| !matches!(card.schedule, Ok(None))));
        }
        let schedules = || cards.iter().map(|card| card.schedule.as_ref().ok()?.as_ref());
        let texts = |values: Vec<Option<&str>>| Arc::new(StringViewArray::from(values)) as ArrayRef;
        let next = schedules().map(|schedule| Some(schedule?.next_after(chrono::Utc::now())?.timestamp_micros()));
        let columns = [
            ("kind", texts(cards.iter().map(|card| Some(card.kind.as_str())).collect())),
            ("name", texts(cards.iter().map(|card| Some(card.name.as_str())).collect())),
            ("schedule", texts(schedules().map(|schedule| Some(schedule?.text.as_str())).collect())),
            ("timezone", texts(schedules().map(|schedule| Some(schedule?.zone?.name())).collect())),
            ("next_tick", Arc::new(next.collect::<TimestampMicrosecondArray>().with_timezone("UTC"))),
            ("error", texts(cards.iter().map(|card| Some(card.schedule.as_ref().err()?.message())).collect())),
        ];
        Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, values)| (name, values, true)))?)
    }

    fn whole_system_table(&self, name: &str) -> Result<Option<RecordBatch>> {
        if name == "schedules" {
            return self.schedules().map(Some);
        }
        if name != "columns" {
            return (self.derived)(self, name)?.map_or_else(|| self.snapshot.system_table(name), |rows| Ok(Some(rows)));
        }
        // A view's columns follow those of what it reads, unless that is broken.
        let current = |name| {
            let table = self.existing(name)?;
            let schema = (table.is_view() && self.views.is_empty()).then(|| self.schema_of(name).ok()).flatten();
            Ok(schema.map_or_else(|| Arc::clone(&table), |schema| Arc::new(Table::empty(table.name.clone(), schema))))
        };
        let names = self.snapshot.names()?;
        let tables = names.iter().map(current).collect::<Result<Vec<_>>>()?;
        let columns = || {
            tables.iter().flat_map(|table| {
                (1..).zip(table.schema.fields()).map(move |(position, field)| (table, position, field))
            })
        };
        let texts = |text: fn(&Table, &FieldRef) -> String| -> ArrayRef {
            Arc::new(StringViewArray::from_iter_values(columns().map(|(table, _, field)| text(table, field))))
        };
        Ok(Some(RecordBatch::try_from_iter([
            ("schema_name", texts(|table, _| table.name.schema.clone())),
            ("table_name", texts(|table, _| table.name.name.clone())),
            ("position", Arc::new(Int64Array::from_iter_values(columns().map(|column| column.1)))),
            ("column_name", texts(|_, field| field.name().clone())),
            ("data_type", texts(|_, field| type_name(field.data_type()))),
        ])?))
    }
}
