//! Takes rows out of a table, and joins its small files.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, BooleanArray, BooleanBufferBuilder, RecordBatch};
use datafusion::arrow::buffer::BooleanBuffer;
use datafusion::arrow::compute::filter_record_batch;
use datafusion::arrow::datatypes::Int64Type;
use datafusion::logical_expr::LogicalPlan;
use futures::{StreamExt, TryStreamExt, stream};

use super::Workspace;
use super::workspace::conformed;
use crate::error::{Error, Result};
use crate::operator::compact;

use crate::operator::Batches;
use crate::storage::{DataFile, ROW, Table};

const SMALL_FILE_BYTES: u64 = 1 << 20;
/// A write joins the table's last files once this many of them are small.
const MOST_SMALL_FILES: usize = 64;

/// A bit for each row of a table.
pub(crate) type Marks = BooleanBuffer;

struct Marker {
    bits: BooleanBufferBuilder,
    first_repeated: Option<usize>,
}

impl Marker {
    fn of(table: &Table) -> Self {
        let mut bits = BooleanBufferBuilder::new(table.rows());
        bits.append_n(table.rows(), false);
        Self { bits, first_repeated: None }
    }

    /// The first column holds the numbers.
    fn mark(&mut self, rows: &RecordBatch) {
        for row in rows.column(0).as_primitive::<Int64Type>().iter().flatten().map(|row| row as usize) {
            self.first_repeated = self.first_repeated.or(self.bits.get_bit(row).then_some(row));
            self.bits.set_bit(row, true);
        }
    }
}

impl Workspace {
    /// The rows of `table` whose numbers the query gives.
    pub async fn marks(&self, table: &Table, sql: &str, inputs: &[(&str, LogicalPlan)]) -> Result<Marks> {
        let mark = |_, mut batches: Batches| async move {
            let mut marker = Marker::of(table);
            while let Some(batch) = batches.try_next().await? {
                marker.mark(&batch);
            }
            Ok(marker.bits.finish())
        };
        self.consume(&self.plan(sql, inputs)?, mark).await
    }

    /// Runs a plan of the form that `plan_modify` gives: the rows that go, the files of those that come, and how many
    /// rows were touched.
    pub async fn modifications(
        &self,
        table: &Table,
        plan: &LogicalPlan,
        may_repeat: bool,
    ) -> Result<(Marks, Vec<DataFile>, u64)> {
        let run = |_, batches: Batches| async move {
            let (mut marker, mut inserted) = (Marker::of(table), 0);
            let written = batches.map(|batch| {
                let batch = batch?;
                marker.mark(&batch);
                inserted += batch.column(0).null_count();
                Ok(filter_record_batch(
                    &batch.project(&Vec::from_iter(2..batch.num_columns()))?,
                    batch.column(1).as_boolean(),
                )?)
            });
            let files = self.stage_batches(written.boxed(), &table.schema).await?;
            Ok((marker, files, inserted))
        };
        let (mut marker, files, inserted) = self.consume(plan, run).await?;
        if let Some(row) = marker.first_repeated.filter(|_| !may_repeat) {
            let row =
                self.example(&format!("SELECT * FROM t WHERE \"{ROW}\" = {row}"), &[("t", self.scan(table)?)]).await?;
            let message =
                format!("several rows of the source match one row of `{}`: {}", table.name, row.unwrap_or_default());
            return Err(Error::data(message).with_hint("leave one source row for each key"));
        }
        let marks = marker.bits.finish();
        let touched = (marks.count_set_bits() + inserted) as u64;
        Ok((marks, files, touched))
    }

    /// Only a file that loses some of its rows is written again.
    pub async fn without(&self, table: &Table, marks: &Marks) -> Result<Table> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for file in &table.files {
            let own = marks.slice(start, file.rows);
            start += file.rows;
            parts.extend((own.count_set_bits() < file.rows).then_some((file.clone(), own)));
        }
        let cut: Vec<_> = parts.iter().filter(|(_, marks)| marks.has_true()).cloned().collect();
        let remains = stream::iter(cut).then(|(file, marks)| self.remains(table.with_files(vec![file]), !&marks));
        let mut rewritten = self.stage_files(remains.boxed(), &table.schema).await?.into_iter();
        Ok(table.with_files(
            parts
                .into_iter()
                .filter_map(|(file, marks)| if marks.has_true() { rewritten.next() } else { Some(file) })
                .collect(),
        ))
    }

    async fn remains(&self, file: Table, kept: Marks) -> Result<Vec<RecordBatch>> {
        let keep = |batch: RecordBatch| {
            let numbers = batch.column(batch.num_columns() - 1).as_primitive::<Int64Type>().values();
            let wanted: BooleanArray =
                BooleanBuffer::collect_bool(numbers.len(), |row| kept.value(numbers[row] as usize)).into();
            compact(filter_record_batch(&conformed(&batch, &file.schema)?, &wanted)?)
        };
        self.consume(&self.scan(&file)?, |_, batches| batches.map(|batch| keep(batch?)).try_collect()).await
    }

    pub async fn appended(&self, table: &Table, files: Vec<DataFile>) -> Result<Table> {
        let (is_unchanged, mut files) = (files.is_empty(), [table.files.clone(), files].concat());
        if let Some(start) = files
            .len()
            .checked_sub(MOST_SMALL_FILES)
            .filter(|&start| !is_unchanged && files[start..].iter().all(is_small))
        {
            let joined = self.compacted(&table.with_files(files.split_off(start))).await?;
            files.extend(joined.files);
        }
        Ok(table.with_files(files))
    }

    /// Joins the small files that are neighbours, so the rows keep their order.
    pub async fn compacted(&self, table: &Table) -> Result<Table> {
        let mut files = Vec::new();
        let runs: Vec<&[DataFile]> = table.files.chunk_by(|one, next| is_small(one) && is_small(next)).collect();
        for run in runs {
            files.extend(match run {
                [_] => run.to_vec(),
                _ => self.stage(&self.scan(&table.with_files(run.to_vec()))?, &Arc::clone(&table.schema)).await?,
            });
        }
        Ok(table.with_files(files))
    }
}

fn is_small(file: &DataFile) -> bool {
    file.bytes < SMALL_FILE_BYTES
}
