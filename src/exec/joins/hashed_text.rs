//! Keeps the text of a join's hashed side in few buffers.
//!
//! The join puts that side into one batch, whose text columns list every buffer that its parts came in. Arrow copies the
//! list for each batch that the join gives, so the time would grow with the product of the two sides' sizes.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, ByteView, GenericByteViewArray, RecordBatch};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::{ByteViewType, DataType};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, replace_children_if_necessary,
};
use futures::{Stream, StreamExt, TryStreamExt, stream};

use crate::error::{Error, Result};
use crate::operator::{Plan, batch_of, compact, weight};

const NAME: &str = "MergeText";
/// A list this short costs less than copying the text would.
const UNMERGED_BUFFERS: usize = 256;
/// The memory limit does not count this much, while it waits to be merged.
const MERGED_BYTES: usize = 8 << 20;
const MAX_INLINE_BYTES: u32 = 12;

pub(in crate::exec) fn merge_hashed_text(plan: &Plan) -> Result<Option<Plan>> {
    let is_view = |data_type: &DataType| matches!(data_type, DataType::Utf8View | DataType::BinaryView);
    let has_text = |join: &&HashJoinExec| join.left.schema().fields().iter().any(|field| is_view(field.data_type()));
    let Some(join) = plan.downcast_ref::<HashJoinExec>().filter(has_text) else { return Ok(None) };
    let inputs = vec![Arc::new(MergeText(Arc::clone(&join.left))) as Plan, Arc::clone(&join.right)];
    Ok(Some(replace_children_if_necessary(Arc::clone(plan), inputs)?))
}

#[derive(Debug)]
struct MergeText(Plan);

impl DisplayAs for MergeText {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(format, DisplayFormatType::TreeRender) { Ok(()) } else { f.write_str(NAME) }
    }
}

impl ExecutionPlan for MergeText {
    fn name(&self) -> &str {
        NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.0.properties()
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.0]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DataFusionResult<TreeNodeRecursion>,
    ) -> DataFusionResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut inputs: Vec<Plan>) -> DataFusionResult<Plan> {
        Ok(Arc::new(Self(inputs.swap_remove(0))))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DataFusionResult<SendableRecordBatchStream> {
        let batches = in_few_buffers(self.0.execute(partition, context)?.map_err(Error::from));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.map_err(DataFusionError::from))))
    }
}

/// The same rows in the same order.
fn in_few_buffers(batches: impl Stream<Item = Result<RecordBatch>> + Unpin) -> impl Stream<Item = Result<RecordBatch>> {
    stream::try_unfold((batches.fuse(), 0), |(mut batches, mut seen_buffers)| async move {
        let (mut held, mut bytes) = (Vec::new(), 0);
        while bytes < MERGED_BYTES
            && let Some(batch) = batches.try_next().await?
        {
            seen_buffers += batch.columns().iter().map(buffer_count).sum::<usize>();
            if seen_buffers <= UNMERGED_BUFFERS {
                return Ok(Some((batch, (batches, seen_buffers))));
            }
            let batch = compact(batch)?;
            bytes += weight(&batch);
            held.push(batch);
        }
        let Some(first) = held.first() else { return Ok(None) };
        let all = concat_batches(first.schema_ref(), &held)?;
        let merged = batch_of(all.schema_ref(), all.columns().iter().map(in_one_buffer).collect(), all.num_rows())?;
        Ok(Some((merged, (batches, seen_buffers))))
    })
}

fn buffer_count(column: &ArrayRef) -> usize {
    let of_text = column.as_string_view_opt().map(GenericByteViewArray::data_buffers);
    of_text.or_else(|| column.as_binary_view_opt().map(GenericByteViewArray::data_buffers)).map_or(0, <[Buffer]>::len)
}

/// Arrow's `gc` would copy a text once for each row that shares it, as the rows of a Parquet dictionary do.
fn in_one_buffer(column: &ArrayRef) -> ArrayRef {
    fn merged<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
        let parts: Vec<&[u8]> = array.data_buffers().iter().map(Buffer::as_slice).collect();
        let (mut starts, mut end) = (Vec::new(), 0_i32);
        for part in &parts {
            starts.push(end.cast_unsigned());
            end = end.checked_add(part.len().try_into().ok()?)?;
        }
        if parts.len() < 2 {
            return None;
        }
        let moved = |&view: &u128| match ByteView::from(view) {
            ByteView { length: ..=MAX_INLINE_BYTES, .. } => view,
            long => {
                ByteView { buffer_index: 0, offset: starts[long.buffer_index as usize] + long.offset, ..long }.into()
            }
        };
        let (views, buffers) = (array.views().iter().map(moved).collect(), vec![Buffer::from_vec(parts.concat())]);
        // SAFETY: each view shows the same bytes as before, where they lie now.
        Some(Arc::new(unsafe { GenericByteViewArray::<T>::new_unchecked(views, buffers, array.nulls().cloned()) }))
    }
    let one = column.as_string_view_opt().and_then(merged).or_else(|| column.as_binary_view_opt().and_then(merged));
    one.unwrap_or_else(|| Arc::clone(column))
}

#[cfg(test)]
mod tests {
    use datafusion::arrow::array::{StringViewArray, UInt32Array};
    use datafusion::arrow::compute::take;

    use super::*;

    fn whole(batches: &[RecordBatch]) -> RecordBatch {
        concat_batches(batches[0].schema_ref(), batches).unwrap()
    }

    fn after_merging(batches: &[RecordBatch]) -> RecordBatch {
        let merged = in_few_buffers(stream::iter(batches.iter().cloned().map(Ok))).try_collect::<Vec<_>>();
        whole(&futures::executor::block_on(merged).unwrap())
    }

    fn batch(texts: ArrayRef) -> RecordBatch {
        RecordBatch::try_from_iter_with_nullable([("text", texts, true)]).unwrap()
    }

    #[test]
    fn many_batches_keep_their_rows_in_few_buffers() {
        let text = |row: usize| (row % 7 != 3).then(|| format!("{row}{}", "é".repeat(row % 90)));
        let rows = |part: usize| (part * 60..(part + 1) * 60).map(text).collect::<StringViewArray>();
        let batches: Vec<_> = (0..4000).map(|part| batch(Arc::new(rows(part)))).collect();
        let merged = after_merging(&batches);
        merged.column(0).to_data().validate_full().unwrap();
        assert_eq!(merged, whole(&batches));
        assert!((UNMERGED_BUFFERS..UNMERGED_BUFFERS + 10).contains(&buffer_count(merged.column(0))));
    }

    #[test]
    fn a_shared_text_is_not_copied_for_each_row() {
        let dictionary = StringViewArray::from(vec!["x".repeat(1000)]);
        let batches = vec![batch(take(&dictionary, &UInt32Array::from(vec![0; 100]), None).unwrap()); 1000];
        let merged = after_merging(&batches);
        assert_eq!(merged, whole(&batches));
        assert!(weight(&merged) < 3_000_000);
    }
}
