use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use serde::{Deserialize, Serialize};

use crate::error::{Result, Span};

/// The number of the row's run, from 0.
pub(crate) const RUN: &str = "#run";
/// The number of rows before this one in its run.
pub(crate) const POSITION: &str = "#position";
/// The number of rows after this one in its run, counted only up to the look-ahead.
pub(crate) const REMAINING: &str = "#remaining";

/// Finds the runs of adjacent rows with equal keys, checks that the keys are in order, and adds the three columns
/// above. Without keys all rows are one run, and [`POSITION`] numbers them.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Runs {
    input: LogicalPlan,
    pub keys: Vec<Expr>,
    pub rules: RunRules,
    schema: DFSchemaRef,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
pub(crate) struct RunRules {
    /// For each key, its name in messages and the order that it must be in. Null is the smallest value.
    pub keys: Vec<(String, Direction)>,
    /// If not, a row with a null key is a run of its own.
    pub nulls_equal: bool,
    pub look_ahead: usize,
    /// Names the input in messages.
    pub input: String,
    #[serde(with = "crate::error::Place")]
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Hash, Serialize, Deserialize)]
pub(crate) enum Direction {
    Ascending,
    Descending,
    /// Whichever the first change of the key shows.
    Either,
    /// Like `Either`, but disorder is only warned of.
    Hoped,
    Unchecked,
}

impl Runs {
    pub fn plan(input: LogicalPlan, keys: Vec<Expr>, rules: RunRules) -> Result<LogicalPlan> {
        Ok(LogicalPlan::Extension(Extension { node: Arc::new(Self::new(input, keys, rules)?) }))
    }

    pub fn added_fields() -> [Field; 3] {
        [RUN, POSITION, REMAINING].map(|name| Field::new(name, DataType::Int64, false))
    }

    fn new(input: LogicalPlan, keys: Vec<Expr>, rules: RunRules) -> DataFusionResult<Self> {
        let schema = input.schema().join(&DFSchema::try_from(Schema::new(Self::added_fields().to_vec()))?)?;
        Ok(Self { input, keys, rules, schema: Arc::new(schema) })
    }
}

impl PartialOrd for Runs {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (&self.input, &self.keys, &self.rules).partial_cmp(&(&other.input, &other.keys, &other.rules))
    }
}

impl fmt::Display for RunRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.keys.iter().map(|(name, direction)| format!("{name} {direction:?}")).collect();
        if keys.is_empty() { f.write_str("number the rows") } else { write!(f, "keys=[{}]", keys.join(", ")) }
    }
}

impl UserDefinedLogicalNodeCore for Runs {
    fn name(&self) -> &str {
        "Runs"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        self.keys.clone()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Runs: {}", self.rules)
    }

    fn with_exprs_and_inputs(&self, keys: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> DataFusionResult<Self> {
        Self::new(inputs.swap_remove(0), keys, self.rules.clone())
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let passed_on = self.input.schema().fields().len();
        Some(vec![output_columns.iter().copied().filter(|&column| column < passed_on).collect()])
    }
}
