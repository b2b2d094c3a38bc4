//! Runs the logical node [`Runs`].

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, DynComparator, Int64Array, RecordBatch, make_comparator};
use datafusion::arrow::compute::SortOptions;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::execution::TaskContext;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalSortExpr};
use futures::{StreamExt, TryStreamExt, stream};

use crate::error::{Error, Result, shown_value};
use crate::job::{Direction, POSITION, RUN, RunRules, Runs};
use crate::operator::{self, Batches, Monitor, Operator, Plan};

#[derive(Debug)]
pub(in crate::exec) struct FindRuns {
    pub keys: Vec<Arc<dyn PhysicalExpr>>,
    pub rules: RunRules,
}

impl fmt::Display for FindRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rules.fmt(f)
    }
}

impl Operator for FindRuns {
    const NAME: &'static str = "Runs";

    fn output(&self, inputs: &[Plan]) -> Result<EquivalenceProperties> {
        let fields: Vec<_> =
            inputs[0].schema().fields().iter().cloned().chain(Runs::added_fields().map(Arc::new)).collect();
        let schema = Arc::new(Schema::new(fields));
        let rising = Column::new_with_schema(if self.keys.is_empty() { POSITION } else { RUN }, &schema)?;
        let ordering = [PhysicalSortExpr::new(Arc::new(rising), SortOptions::default())];
        Ok(EquivalenceProperties::new_with_orderings(schema, [ordering]))
    }

    fn open(self: Arc<Self>, inputs: &[Plan], context: Arc<TaskContext>) -> Result<Batches> {
        let finder = Finder {
            schema: Arc::clone(self.output(inputs)?.schema()),
            input: Some(operator::open(&inputs[0], &context)?),
            directions: self.rules.keys.iter().map(|(_, direction)| *direction).collect(),
            node: self,
            monitor: Monitor::of(&context),
            last_key: None,
            rows: 0,
            run: -1,
            position: 0,
            held: VecDeque::new(),
        };
        Ok(stream::try_unfold(finder, |mut finder| async move {
            Ok(finder.next_batch().await?.map(|batch| (batch, finder)))
        })
        .boxed())
    }
}

struct Finder {
    node: Arc<FindRuns>,
    monitor: Arc<Monitor>,
    schema: SchemaRef,
    /// `None` after its end.
    input: Option<Batches>,
    directions: Vec<Direction>,
    last_key: Option<Vec<ArrayRef>>,
    rows: usize,
    run: i64,
    position: i64,
    /// Batches that wait to learn how their last run goes on.
    held: VecDeque<Numbered>,
}

struct Numbered {
    batch: RecordBatch,
    runs: Vec<i64>,
    positions: Vec<i64>,
}

impl Finder {
    async fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(following) = self.rows_following_first_held() {
                return self.held.pop_front().map(|numbered| self.finish(numbered, following)).transpose();
            }
            let Some(input) = &mut self.input else { return Ok(None) };
            match input.try_next().await? {
                Some(batch) if batch.num_rows() > 0 => self.number(batch)?,
                Some(_) => {}
                None => self.input = None,
            }
        }
    }

    /// How many later rows belong to the last run of the first held batch, once enough is known.
    fn rows_following_first_held(&self) -> Option<usize> {
        let run = *self.held.front()?.runs.last()?;
        let following = self.held.iter().skip(1).map(|later| later.runs.partition_point(|&other| other == run)).sum();
        (following >= self.node.rules.look_ahead || self.run != run || self.input.is_none()).then_some(following)
    }

    fn number(&mut self, batch: RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        let keys: Vec<ArrayRef> =
            self.node.keys.iter().map(|key| key.evaluate(&batch)?.into_array(rows)).collect::<Result<_, _>>()?;
        let comparators = |earlier: &[ArrayRef]| -> Result<Vec<DynComparator>> {
            Ok(earlier
                .iter()
                .zip(&keys)
                .map(|(earlier, later)| make_comparator(earlier, later, SortOptions::default()))
                .collect::<Result<_, _>>()?)
        };
        let within = comparators(&keys)?;
        let nullable: Vec<_> =
            keys.iter().filter(|_| !self.node.rules.nulls_equal).filter_map(|key| key.logical_nulls()).collect();
        let last_key = self.last_key.replace(keys.iter().map(|key| key.slice(rows - 1, 1)).collect());
        let (mut runs, mut positions) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        for row in 0..rows {
            let continues = match (row, &last_key) {
                (0, None) => false,
                (0, Some(last_key)) => self.is_same(&comparators(last_key)?, (last_key, 0), (&keys, 0))?,
                _ => within.is_empty() || self.is_same(&within, (&keys, row - 1), (&keys, row))?,
            };
            if continues && !nullable.iter().any(|nulls| nulls.is_null(row)) {
                self.position += 1;
            } else {
                (self.run, self.position) = (self.run + 1, 0);
            }
            runs.push(self.run);
            positions.push(self.position);
        }
        self.rows += rows;
        self.held.push_back(Numbered { batch, runs, positions });
        Ok(())
    }

    /// Whether two rows have the same key. Fails if they are out of order.
    #[inline]
    fn is_same(
        &mut self,
        comparators: &[DynComparator],
        earlier: (&[ArrayRef], usize),
        later: (&[ArrayRef], usize),
    ) -> Result<bool> {
        let Some((key, order)) =
            comparators.iter().map(|compare| compare(earlier.1, later.1)).enumerate().find(|(_, order)| order.is_ne())
        else {
            return Ok(true);
        };
        let found = if order == Ordering::Less { Direction::Ascending } else { Direction::Descending };
        match self.directions[key] {
            Direction::Either | Direction::Hoped => self.directions[key] = found,
            expected if expected == found || expected == Direction::Unchecked => {}
            _ if self.node.rules.keys[key].1 == Direction::Hoped => {
                let disorder = self.out_of_order(key, earlier, later);
                self.monitor.warn(format!("{}; only adjacent rows count as duplicates", disorder.message()));
                for (now, (_, written)) in self.directions.iter_mut().zip(&self.node.rules.keys) {
                    if *written == Direction::Hoped {
                        *now = Direction::Unchecked;
                    }
                }
            }
            _ => return Err(self.out_of_order(key, earlier, later)),
        }
        Ok(false)
    }

    #[cold]
    fn out_of_order(&self, key: usize, earlier: (&[ArrayRef], usize), later: (&[ArrayRef], usize)) -> Error {
        let RunRules { keys, input, span, .. } = &self.node.rules;
        let shown =
            |(arrays, row): (&[ArrayRef], usize)| match ArrayFormatter::try_new(&arrays[key], &FormatOptions::new()) {
                Ok(formatter) if arrays[key].is_valid(row) => shown_value(&formatter.value(row).to_string()),
                _ => "null".to_owned(),
            };
        let (name, record) = (&keys[key].0, self.rows + later.1 + 1);
        Error::data(format!(
            "{input} is not sorted on `{name}`: record {record} has {} after {}",
            shown(later),
            shown(earlier)
        ))
        .with_hint("put an EXT_SORT on the same key before it")
        .at(span)
    }

    fn finish(&self, Numbered { batch, runs, positions }: Numbered, following: usize) -> Result<RecordBatch> {
        let most = self.node.rules.look_ahead as i64;
        let mut remaining = vec![most.min(following as i64); runs.len()];
        if most > 0 {
            for row in (0..runs.len() - 1).rev() {
                remaining[row] = if runs[row] == runs[row + 1] { most.min(remaining[row + 1] + 1) } else { 0 };
            }
        }
        let mut columns = batch.into_parts().1;
        columns.extend([runs, positions, remaining].map(|values| Arc::new(Int64Array::from(values)) as ArrayRef));
        Ok(RecordBatch::try_new(Arc::clone(&self.schema), columns)?)
    }
}
