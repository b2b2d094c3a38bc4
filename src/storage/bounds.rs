//! Each file's least and greatest values, with which a scan leaves out the files that a filter cannot match.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt64Array, new_null_array};
use datafusion::arrow::compute::concat;
use datafusion::arrow::datatypes::Schema;
use datafusion::catalog::Session;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, DFSchema, ScalarValue, Statistics};
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::conjunction;
use datafusion::parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use datafusion::parquet::file::metadata::ParquetMetaData;
use datafusion::physical_optimizer::pruning::PruningPredicateBuilder;

use super::{Table, ipc};
use crate::connect::parquet::{estimates, sample};
use crate::error::Result;
use crate::operator::batch_of;

/// The key, in a field's metadata, of the number of nulls.
const NULLS: &str = "nulls";

/// Two rows, the least values and the greatest, of a file with one row group.
pub(super) fn of_file(footer: &ParquetMetaData, schema: &Schema) -> Result<Arc<[u8]>> {
    let (mut fields, mut columns, groups) = (Vec::new(), Vec::new(), footer.row_groups());
    for field in schema.fields().iter().filter(|field| groups.len() == 1 && !field.data_type().is_nested()) {
        let converter = StatisticsConverter::try_new(field.name(), schema, footer.file_metadata().schema_descr())?;
        let converter = converter.with_missing_null_counts_as_zero(false);
        let nulls = converter.row_group_null_counts(groups)?.iter().flatten().next();
        let metadata: HashMap<_, _> = nulls.map(|nulls| (NULLS.to_owned(), nulls.to_string())).into_iter().collect();
        let bounds = concat(&[&converter.row_group_mins(groups)?, &converter.row_group_maxes(groups)?])?;
        fields.push(field.as_ref().clone().with_data_type(bounds.data_type().clone()).with_metadata(metadata));
        columns.push(bounds);
    }
    Ok(ipc::encode(&batch_of(&Arc::new(Schema::new(fields)), columns, 2)?)?.into())
}

pub(super) fn of_table(table: &Table, schema: &Schema) -> Result<Statistics> {
    let files: Vec<RecordBatch> = sample(&table.files).map(|file| ipc::decode(&file.bounds)).collect::<Result<_>>()?;
    Ok(estimates(schema, table.rows(), |field| {
        files.iter().filter_map(|file| file.column_by_name(field.name()).cloned()).collect()
    }))
}

/// For each file of the table, whether it may hold a row that passes all the filters.
pub(super) fn may_match(table: &Table, filters: &[Expr], session: &dyn Session) -> Result<Vec<bool>> {
    let is_stored = |column: &&Column| table.schema.column_with_name(&column.name).is_some();
    let usable = filters.iter().filter(|filter| filter.column_refs().iter().all(is_stored)).cloned();
    let schema = DFSchema::try_from(Arc::clone(&table.schema))?;
    // A filter that cannot be planned here, such as one with a subquery, rules out nothing.
    let predicate = conjunction(usable).filter(|_| table.files.len() > 1);
    let predicate = predicate.and_then(|predicate| session.create_physical_expr(predicate, &schema).ok());
    let builder = PruningPredicateBuilder::new().with_file_schema(Arc::clone(&table.schema));
    let Some(predicate) = predicate.and_then(|predicate| builder.build(predicate)) else {
        return Ok(vec![true; table.files.len()]);
    };
    let files = table.files.iter().map(|file| ipc::decode(&file.bounds)).collect::<Result<_>>()?;
    // Arithmetic in the filter may overflow on a bound though it does on no row.
    Ok(predicate.prune(&Bounds { table, files }).unwrap_or_else(|_| vec![true; table.files.len()]))
}

struct Bounds<'b> {
    table: &'b Table,
    files: Vec<RecordBatch>,
}

impl Bounds<'_> {
    fn values(&self, column: &Column, row: usize) -> Option<ArrayRef> {
        let unknown = new_null_array(self.table.schema.field_with_name(&column.name).ok()?.data_type(), 1);
        let value = |file: &RecordBatch| {
            file.column_by_name(&column.name).map_or(Arc::clone(&unknown), |both| both.slice(row, 1))
        };
        let values: Vec<ArrayRef> = self.files.iter().map(value).collect();
        concat(&values.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>()).ok()
    }
}

impl PruningStatistics for Bounds<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        self.values(column, 0)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        self.values(column, 1)
    }

    fn num_containers(&self) -> usize {
        self.files.len()
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        let nulls = |file: &RecordBatch| -> Option<u64> {
            file.schema_ref().field_with_name(&column.name).ok()?.metadata().get(NULLS)?.parse().ok()
        };
        Some(Arc::new(self.files.iter().map(nulls).collect::<UInt64Array>()))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(UInt64Array::from_iter_values(self.table.files.iter().map(|file| file.rows as u64))))
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
