//! The rows that a sort holds in memory at one time.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DataType, SchemaRef};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr};
use futures::{StreamExt, stream};

use super::gather::HeldRows;
use super::packed::{Chunk, ROW_BITS};
use super::permutation::{Keys, sorting};
use super::survey::Survey;
use crate::error::Result;
use crate::operator::{Batches, Threads, batch_of, column_weight, compact, compact_column, sliced};

/// What sorting takes for a row, beside a copy of its keys: an entry, its number before and after, and an offset.
const SORTING_BYTES: usize = 32;

pub(super) struct Packer {
    schema: SchemaRef,
    /// The keys that are not columns. They are held after those.
    computed: Vec<Arc<dyn PhysicalExpr>>,
    types: Vec<DataType>,
    keys: Keys,
}

/// A batch that is ready to be held.
pub(super) struct Piece {
    chunk: Chunk,
    survey: Survey,
    unpacked_bytes: usize,
    pub needed_bytes: usize,
}

impl Packer {
    pub fn new(ordering: &LexOrdering, schema: SchemaRef) -> Result<Self> {
        let mut types: Vec<DataType> = schema.fields().iter().map(|field| field.data_type().clone()).collect();
        let (mut computed, mut columns) = (Vec::new(), Vec::new());
        for key in ordering {
            columns.push(key.expr.downcast_ref().map_or(types.len(), Column::index));
            if !key.expr.is::<Column>() {
                types.push(key.expr.data_type(&schema)?);
                computed.push(Arc::clone(&key.expr));
            }
        }
        let keys = Keys { columns, options: ordering.iter().map(|key| key.options).collect() };
        Ok(Self { schema, computed, types, keys })
    }

    /// The batch has rows, and no more than a chunk takes.
    pub fn pack(&self, batch: &RecordBatch) -> Result<Piece> {
        let rows = batch.num_rows();
        let mut arrays = batch.columns().to_vec();
        for key in &self.computed {
            arrays.push(key.evaluate(batch)?.into_array(rows)?);
        }
        let keys: Vec<ArrayRef> = self.keys.columns.iter().map(|&index| Arc::clone(&arrays[index])).collect();
        let survey = Survey::of(&keys, &self.keys.options);
        let is_in_order = survey.needed_keys().is_empty();
        let chunk = if is_in_order { Chunk::loose(&arrays, rows) } else { Chunk::packed(&arrays, rows) };
        let key_bytes: usize = keys.iter().map(|key| column_weight(&compact_column(key))).sum();
        Ok(Piece {
            survey,
            // Unpacked, a value takes about eight bytes more.
            unpacked_bytes: chunk.weight() + if is_in_order { 0 } else { 8 * rows * arrays.len() },
            needed_bytes: chunk.weight() + key_bytes + SORTING_BYTES * rows,
            chunk,
        })
    }
}

pub(super) struct Run {
    packer: Arc<Packer>,
    held: HeldRows,
    /// `None` while there are no rows.
    survey: Option<Survey>,
    unpacked_bytes: usize,
}

impl Run {
    pub fn new(packer: &Arc<Packer>) -> Self {
        Self { packer: Arc::clone(packer), held: HeldRows::new(&packer.types), survey: None, unpacked_bytes: 0 }
    }

    pub fn push(&mut self, piece: Piece) {
        self.held.push(piece.chunk);
        self.unpacked_bytes += piece.unpacked_bytes;
        match &mut self.survey {
            Some(survey) => survey.extend(&piece.survey),
            None => self.survey = Some(piece.survey),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.survey.is_none()
    }

    /// Rows are numbered in 32 bits.
    pub fn is_full(&self) -> bool {
        self.held.chunk_rows.len() >= 1 << (u32::BITS - ROW_BITS)
    }

    /// About, as columns. At least one.
    pub fn bytes_per_row(&self) -> usize {
        self.unpacked_bytes / self.held.chunk_rows.iter().sum::<usize>().max(1) + 1
    }

    pub fn sorted(self, batch_rows: usize, threads: Threads) -> Result<Batches> {
        let Self { packer, held, survey: Some(survey), .. } = self else { return Ok(stream::empty().boxed()) };
        if survey.needed_keys().is_empty() {
            let (chunks, columns) = (0..held.chunk_rows.len(), Vec::from_iter(0..packer.schema.fields().len()));
            let whole = move |chunk| batch_of(&packer.schema, held.unpack(chunk, &columns)?, held.chunk_rows[chunk]);
            return Ok(threads.map(sliced(stream::iter(chunks.map(whole)), batch_rows), compact));
        }
        let order = sorting(&held, &packer.keys, &survey, threads)?;
        let starts = stream::iter((0..order.len()).step_by(batch_rows)).map(Ok);
        Ok(threads.map(starts, move |start: usize| {
            let numbers = &order[start..order.len().min(start + batch_rows)];
            compact(batch_of(&packer.schema, held.gather(numbers, packer.schema.fields().len())?, numbers.len())?)
        }))
    }
}
