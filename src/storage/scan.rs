//! Reads one version of a table.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, RecordBatch, StringViewArray};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{ScalarValue, Statistics};
use datafusion::datasource::MemTable;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::provider_as_source;
use datafusion::datasource::source::DataSourceExec;
use datafusion::datasource::table_schema::TableSchema;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableSource, TableType, ident,
};
use datafusion::parquet::arrow::RowNumber;

use super::{Catalog, Table, bounds};
use crate::error::Result;
use crate::operator::Plan;

/// The number of a row in one version of a table, from 0.
pub(crate) const ROW: &str = "#row#";
const ROWS_BEFORE_FILE: &str = "#before#";
const ROW_IN_FILE: &str = "#within#";

/// Enough for most footers and page indexes, which then take one read.
const FOOTER_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub(crate) struct StoredTable {
    pub table: Arc<Table>,
    catalog: Catalog,
    schema: TableSchema,
}

impl StoredTable {
    pub fn source(catalog: &Catalog, table: Arc<Table>) -> Arc<dyn TableSource> {
        let schema = TableSchema::builder(Arc::clone(&table.schema)).build();
        provider_as_source(Arc::new(Self { table, catalog: catalog.clone(), schema }))
    }

    /// The table's columns, and [`ROW`].
    pub fn numbered(catalog: &Catalog, table: Arc<Table>) -> Result<LogicalPlan> {
        let number = |name| Field::new(name, DataType::Int64, false);
        let schema = TableSchema::builder(Arc::clone(&table.schema))
            .with_table_partition_cols(vec![number(ROWS_BEFORE_FILE)])
            .with_virtual_columns(vec![number(ROW_IN_FILE).with_extension_type(RowNumber)])
            .build();
        let columns = table.columns().into_iter().map(ident);
        let columns = columns.chain([(ident(ROWS_BEFORE_FILE) + ident(ROW_IN_FILE)).alias(ROW)]);
        let source = provider_as_source(Arc::new(Self { table, catalog: catalog.clone(), schema }));
        Ok(LogicalPlanBuilder::scan("rows", source, None)?.project(columns)?.build()?)
    }
}

#[async_trait]
impl TableProvider for StoredTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(self.schema.table_schema())
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn statistics(&self) -> Option<Statistics> {
        bounds::of_table(&self.table, self.schema.table_schema()).ok()
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Plan> {
        if self.table.definition.is_json {
            let text: ArrayRef = Arc::new(StringViewArray::from_iter_values([self.catalog.document(&self.table)?]));
            let row = RecordBatch::try_new(self.schema(), vec![text])?;
            return MemTable::try_new(self.schema(), vec![vec![row]])?.scan(session, projection, &[], limit).await;
        }
        let store = self.catalog.store()?;
        let (mut files, mut rows_before, mut rows) = (Vec::new(), 0, 0);
        for (file, is_wanted) in self.table.files.iter().zip(bounds::may_match(&self.table, filters, session)?) {
            if is_wanted {
                let mut found = PartitionedFile::new(String::new(), file.bytes);
                found.object_meta.location = store.location(&file.name)?;
                found.partition_values =
                    vec![ScalarValue::from(rows_before as i64); self.schema.table_partition_cols().len()];
                files.push(found);
                rows += file.rows;
            }
            rows_before += file.rows;
        }
        let source = ParquetSource::new(self.schema.clone())
            .with_table_parquet_options(session.default_table_options().parquet)
            .with_metadata_size_hint(FOOTER_BYTES);
        let all: &Schema = self.schema.table_schema();
        let config = FileScanConfigBuilder::new(store.url(session)?, Arc::new(source))
            .with_file_group(FileGroup::new(files))
            .with_statistics(Statistics::new_unknown(all).with_num_rows(Precision::Exact(rows)))
            .with_projection_indices(projection.cloned())?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(config.build()))
    }
}
