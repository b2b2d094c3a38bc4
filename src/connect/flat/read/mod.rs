//! The reader: `blocks` cuts a file at likely record ends, threads split each block into cells (`simd`, or `tokenizer`
//! where that gives up) and parse them (`columns`), and `scan` puts the results in order and applies the data policy.

mod block_parser;
mod blocks;
mod chunk;
mod columns;
mod scan;
mod simd;
#[cfg(test)]
mod tests;
mod tokenizer;
mod values;

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableType};

pub(crate) use block_parser::parse_records;
pub(crate) use columns::parse_value;
pub(crate) use scan::FlatScan;
use serde::{Deserialize, Serialize};

use super::Layout;
use crate::connect::files::FilePattern;
use crate::connect::sheets::SheetReader;
use crate::error::Span;
use crate::operator::{Operator, Plan};

/// The columns that describe a bad row under [`BadRows::Keep`]. They are null in a good row.
pub(crate) const REJECT_COLUMNS: [(&str, DataType); 5] = [
    ("#record", DataType::Int64),
    ("#field", DataType::Int32),
    ("#text", DataType::Utf8View),
    ("#message", DataType::Utf8View),
    ("#file", DataType::Utf8View),
];

/// The columns that describe a row's file, if [`ReadOptions::describes_files`] asks for them. A sheet counts as a file.
pub(crate) const SOURCE_COLUMNS: [(&str, DataType); 5] = [
    ("#source_number", DataType::Int64),
    ("#source_name", DataType::Utf8View),
    ("#source_size", DataType::Int64),
    ("#source_timestamp", DataType::Timestamp(TimeUnit::Millisecond, None)),
    ("#sheet_name", DataType::Utf8View),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub(crate) enum BadRows {
    #[default]
    Fail,
    /// Drop and count them.
    Drop,
    /// Drop and count them, and warn of the first few.
    Log,
    /// Pass them on, described in [`REJECT_COLUMNS`].
    Keep,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ReadOptions {
    pub bad_rows: BadRows,
    pub max_bad_rows: Option<u64>,
    /// Records to skip at the start of each file.
    pub skip_per_file: u64,
    /// Records to skip after those, counted over all files.
    pub skip: u64,
    pub limit_per_file: Option<u64>,
    pub limit: Option<u64>,
    /// Whether a bare line break may be data in a text field that is not the last.
    pub joins_lines: bool,
    /// Whether a row of nothing but delimiters, as spreadsheets save an empty one, is left out.
    pub drops_empty_rows: bool,
    /// What to try when a row is bad.
    pub hint: Option<String>,
    /// Text that stands for the content of the one file, which is in another format.
    #[serde(skip)]
    pub converted: Option<bytes::Bytes>,
    /// Turns each file, which is a workbook, into text.
    #[serde(skip)]
    pub sheets: Option<Arc<SheetReader>>,
    /// Whether several field delimiters in a row count as one.
    pub merges_delimiters: bool,
    pub describes_files: bool,
}

/// Flat files as a table. They are looked for when a scan starts, and read in order.
#[derive(Debug, Clone)]
pub(crate) struct FlatTable {
    /// Names the reader in warnings. Unique in a job.
    pub name: String,
    pub files: Vec<FilePattern>,
    pub layout: Arc<Layout>,
    pub options: ReadOptions,
    pub span: Option<Span>,
}

#[async_trait]
impl TableProvider for FlatTable {
    fn schema(&self) -> SchemaRef {
        let mut fields: Vec<Field> = self.layout.fields.iter().map(|field| field.arrow_field()).collect();
        if self.options.bad_rows == BadRows::Keep {
            fields.extend(REJECT_COLUMNS.map(|(name, data_type)| Field::new(name, data_type, true)));
        }
        if self.options.describes_files {
            fields.extend(SOURCE_COLUMNS.map(|(name, data_type)| Field::new(name, data_type, true)));
        }
        Arc::new(Schema::new(fields))
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> DataFusionResult<Plan> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema().fields().len()).collect());
        Ok(FlatScan::new(self.clone(), columns)?.plan(Vec::new())?)
    }
}
