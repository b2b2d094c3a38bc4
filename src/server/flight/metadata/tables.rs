//! Schemas, tables and their columns.

use std::collections::{BTreeSet, HashMap};

use arrow_flight::sql::{CommandGetDbSchemas, CommandGetTableTypes, CommandGetTables};
use arrow_flight::{FlightDescriptor, FlightInfo};
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef};

use crate::engine::Engine;
use crate::error::Result;
use crate::planner::sql::{Names, Outline, Provenance, type_name};
use crate::project::{DEFAULT_SCHEMA, Dataset, OWN_CATALOG, TableName};
use crate::server::flight::statements::info;
use crate::server::flight::ticket::Handle;
use crate::server::flight::wire::{self, from_flight};

const TABLE: &str = "TABLE";
const VIEW: &str = "VIEW";
const SYSTEM_TABLE: &str = "SYSTEM TABLE";

pub(super) fn table_types() -> Result<RecordBatch> {
    let mut types = CommandGetTableTypes {}.into_builder();
    [SYSTEM_TABLE, TABLE, VIEW].into_iter().for_each(|kind| types.append(kind));
    types.build().map_err(from_flight)
}

pub(super) fn schemas(asked: &CommandGetDbSchemas, names: Option<&Names<'_>>) -> Result<RecordBatch> {
    let mut all = BTreeSet::new();
    if let Some(names) = names {
        let stored = names.system_table("schemas")?;
        all.extend(stored.iter().flat_map(|rows| rows.column(0).as_string_view()).flatten().map(str::to_owned));
        all.extend(names.listing()?.into_iter().map(|(table, _)| table.schema));
        // It is there before the catalog is.
        all.extend(names.sees(&Dataset::Table(TableName::bare(""))).then(|| DEFAULT_SCHEMA.to_owned()));
    }
    let mut schemas = asked.clone().into_builder();
    all.iter().for_each(|schema| schemas.append(OWN_CATALOG, schema));
    schemas.build().map_err(from_flight)
}

pub(super) fn tables(asked: &CommandGetTables, names: Option<&Names<'_>>) -> Result<RecordBatch> {
    let Some(names) = names else { return asked.clone().into_builder().build().map_err(from_flight) };
    let mut listed = CommandGetTables { include_schema: false, ..asked.clone() }.into_builder();
    for (name, provenance) in names.listing()? {
        let kind = match provenance {
            Provenance::System => SYSTEM_TABLE,
            Provenance::Stored if names.existing(&name)?.is_view() => VIEW,
            Provenance::Stored | Provenance::Outside => TABLE,
        };
        listed.append(OWN_CATALOG, &name.schema, &name.name, kind, &Schema::empty()).map_err(from_flight)?;
    }
    let listed = listed.build().map_err(from_flight)?;
    if !asked.include_schema {
        return Ok(listed);
    }
    // Columns are found only for the tables that have passed the filters, since a source's take reading it.
    let (mut described, outline) = (asked.clone().into_builder(), Outline::default());
    for row in 0..listed.num_rows() {
        let [schema, table, kind] = [1, 2, 3].map(|column| listed.column(column).as_string::<i32>().value(row));
        let name = TableName::stored(schema.to_owned(), table.to_owned());
        let not_null = names.stored(&name)?.map(|table| table.definition.not_null.clone()).unwrap_or_default();
        let column = |field: &FieldRef| described_column(field, &name).with_nullable(!not_null.contains(field.name()));
        let columns: Vec<Field> =
            columns(&name, names, &outline).iter().flat_map(|found| found.fields()).map(column).collect();
        described.append(OWN_CATALOG, schema, table, kind, &Schema::new(columns)).map_err(from_flight)?;
    }
    described.build().map_err(from_flight)
}

/// A view or a source that cannot be read must not hide the other tables.
fn columns(name: &TableName, names: &Names<'_>, outline: &Outline) -> Option<SchemaRef> {
    let current = Names { outline: Some(outline), ..names.clone() }.schema_of(name).ok();
    current.or_else(|| Some(names.stored(name).ok()??.schema.clone()))
}

fn described_column(field: &Field, table: &TableName) -> Field {
    let data_type = wire::data_type(field.data_type());
    let mut facts = vec![
        ("CATALOG_NAME", OWN_CATALOG.to_owned()),
        ("SCHEMA_NAME", table.schema.clone()),
        ("TABLE_NAME", table.name.clone()),
        ("TYPE_NAME", if data_type.is_decimal() { "DECIMAL".to_owned() } else { type_name(&data_type) }),
    ];
    if let DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) = data_type {
        facts.extend([("PRECISION", precision.to_string()), ("SCALE", scale.to_string())]);
    }
    let facts: HashMap<_, _> =
        facts.into_iter().map(|(key, value)| (format!("ARROW:FLIGHT:SQL:{key}"), value)).collect();
    Field::new(field.name(), data_type, true).with_metadata(facts)
}

/// For plain Flight: every table but Lineal's own, with a ticket for all its rows.
pub(crate) fn flights(engine: &Engine) -> Result<Vec<FlightInfo>> {
    let (snapshot, outline) = (engine.0.snapshot(), Outline::default());
    let names = engine.0.names(&snapshot);
    let flight = |(name, _): (TableName, _)| {
        let columns = wire::schema(columns(&name, &names, &outline).as_deref().unwrap_or(&Schema::empty()));
        let rows = names.stored(&name)?.filter(|table| !table.is_view()).map_or(-1, |table| table.rows() as i64);
        let info = info(&columns, &Handle::of_table(&name))?.with_total_records(rows);
        Ok(info.with_descriptor(FlightDescriptor::new_path(vec![name.schema, name.name])))
    };
    names.listing()?.into_iter().filter(|(_, provenance)| *provenance != Provenance::System).map(flight).collect()
}
