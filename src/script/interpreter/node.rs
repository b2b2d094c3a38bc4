//! An interpreted script in a logical plan.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, new_empty_array};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan, UserDefinedLogicalNodeCore, ident, lit};

use super::{DataFlow, Script};
use crate::error::Result;
use crate::job::RUN;
use crate::script::compile::{Compiled, Output};
use crate::script::record::Record;

/// Of a node that only chooses one for each row.
const PORT: &str = "#port";

/// Its first input has the rows, and the others the script's lookup tables.
pub(crate) struct Interpret {
    pub script: Arc<Script>,
    /// The id of the graph's node.
    pub name: String,
    reason: String,
    inputs: Vec<LogicalPlan>,
    schema: DFSchemaRef,
}

fn made_column(stream: usize, field: &str) -> String {
    format!("out{stream}.{field}")
}

/// Whether a row has a record for the stream.
fn flag_column(stream: usize) -> String {
    format!("#to{stream}")
}

pub(super) fn with_ports(batch: &RecordBatch, ports: ArrayRef) -> Result<RecordBatch> {
    let fields =
        batch.schema_ref().fields().iter().cloned().chain([Arc::new(Field::new(PORT, DataType::Int32, false))]);
    Ok(RecordBatch::try_new(
        Arc::new(Schema::new(fields.collect::<Vec<_>>())),
        batch.columns().iter().cloned().chain([ports]).collect(),
    )?)
}

impl Script {
    /// The outputs are those of the ports, and then one for each lookup table that is filled.
    pub fn plan(
        self: &Arc<Self>,
        name: &str,
        reason: String,
        rows: LogicalPlan,
        tables: Vec<LogicalPlan>,
    ) -> Result<Compiled> {
        let streams = self.streams();
        let made = |(stream, record): (usize, &&Arc<Record>)| Output {
            condition: if streams.len() > 1 { ident(flag_column(stream)) } else { lit(true) },
            values: record.fields.iter().map(|field| ident(made_column(stream, &field.name))).collect(),
        };
        let chosen = |(port, _): &(usize, _)| Output {
            condition: ident(PORT).eq(lit(*port as i32)),
            values: self.inputs[0].0.fields.iter().map(|field| ident(&field.name)).collect(),
        };
        let outputs = if self.chooses() {
            self.outputs.iter().map(chosen).collect()
        } else {
            streams.iter().enumerate().map(made).collect()
        };
        let node =
            Interpret::new(Arc::clone(self), name.to_owned(), reason, [rows].into_iter().chain(tables).collect())?;
        Ok(Compiled { plan: LogicalPlan::Extension(Extension { node: Arc::new(node) }), outputs })
    }

    pub(super) fn made_schema(&self) -> SchemaRef {
        let columns = |(stream, record): (usize, &Arc<Record>)| {
            let fields =
                record.fields.iter().map(|field| Field::new(made_column(stream, &field.name), field.arrow(), true));
            fields.chain([Field::new(flag_column(stream), DataType::Boolean, false)]).collect::<Vec<_>>()
        };
        Arc::new(Schema::new(self.streams().into_iter().enumerate().flat_map(columns).collect::<Vec<_>>()))
    }

    /// Of the rows that it gives for such an input.
    pub fn schema(&self, input: &SchemaRef) -> Result<SchemaRef> {
        let passed_on = || with_ports(&RecordBatch::new_empty(Arc::clone(input)), new_empty_array(&DataType::Int32));
        Ok(if self.chooses() { passed_on()?.schema() } else { self.made_schema() })
    }
}

impl Interpret {
    fn new(script: Arc<Script>, name: String, reason: String, inputs: Vec<LogicalPlan>) -> Result<Self> {
        let own = DFSchema::try_from(script.schema(&Arc::new(Schema::empty()))?)?;
        let schema = Arc::new(if script.chooses() { inputs[0].schema().join(&own)? } else { own });
        Ok(Self { script, name, reason, inputs, schema })
    }

    /// The columns of [`DataFlow`] follow those that are passed on.
    pub fn passes_on(&self) -> bool {
        self.script.chooses()
    }

    pub fn flow(&self) -> &DataFlow {
        &self.script.flow
    }

    /// The code without its layout, which tells one computation from another.
    pub fn logic(&self) -> impl Hash {
        self.script.code.split_whitespace().collect::<String>()
    }
}

impl fmt::Debug for Interpret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_for_explain(f)
    }
}

impl PartialEq for Interpret {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.script, &other.script) && self.inputs == other.inputs
    }
}

impl Eq for Interpret {}

impl Hash for Interpret {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, &self.inputs).hash(state);
    }
}

impl PartialOrd for Interpret {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (&self.name, &self.inputs).partial_cmp(&(&other.name, &other.inputs))
    }
}

impl UserDefinedLogicalNodeCore for Interpret {
    fn name(&self) -> &str {
        "Interpret"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        self.inputs.iter().collect()
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Interpret: {}, because {}; ", self.name, self.reason)?;
        match self.script.state() {
            Some(state) if state == self.reason => f.write_str("on one thread"),
            Some(state) => write!(f, "on one thread, because {state}"),
            None => f.write_str("in parallel"),
        }
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> DataFusionResult<Self> {
        Ok(Self::new(Arc::clone(&self.script), self.name.clone(), self.reason.clone(), inputs)?)
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        let (script, rows) = (&self.script, self.inputs[0].schema());
        let read = script
            .tree
            .reads
            .iter()
            .map(|&read| script.column_name(read))
            .chain(script.reads_runs().then(|| RUN.to_owned()));
        let passed_on =
            output_columns.iter().copied().filter(|&column| script.chooses() && column < rows.fields().len());
        let needed: BTreeSet<usize> =
            read.filter_map(|name| rows.index_of_column_by_name(None, &name)).chain(passed_on).collect();
        let tables = self.inputs[1..].iter().map(|table| (0..table.schema().fields().len()).collect());
        Some([needed.into_iter().collect()].into_iter().chain(tables).collect())
    }
}
