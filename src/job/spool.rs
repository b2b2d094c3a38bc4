use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};

use crate::error::Result;

/// Names rows that one sink computes and later plans read: an upstream that several nodes share, or an edge
/// between phases. Unique in a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SpoolId(pub usize);

impl fmt::Display for SpoolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "spool_{}", self.0)
    }
}

/// A spool as a table.
#[derive(Debug)]
pub(crate) struct SpoolSource {
    pub id: SpoolId,
    schema: SchemaRef,
}

impl SpoolSource {
    pub fn scan(id: SpoolId, schema: SchemaRef) -> Result<LogicalPlan> {
        Ok(LogicalPlanBuilder::scan(id.to_string(), Arc::new(Self { id, schema }), None)?.build()?)
    }

    pub fn of(scan: &TableScan) -> Option<&Self> {
        scan.source.downcast_ref()
    }
}

impl TableSource for SpoolSource {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }
}
