//! What a trial shows.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use datafusion::arrow::util::display::array_value_to_string;

use crate::error::Result;
use crate::job::Secrets;

/// A column that would show a secret becomes text.
pub(super) fn masked(rows: &RecordBatch, secrets: &Secrets) -> Result<RecordBatch> {
    let mut columns = Vec::new();
    for (field, column) in rows.schema_ref().fields().iter().zip(rows.columns()) {
        let texts =
            (0..column.len()).map(|row| column.is_valid(row).then(|| array_value_to_string(column, row)).transpose());
        let texts: Vec<Option<String>> = texts.collect::<Result<_, _>>()?;
        let shown: Vec<Option<String>> =
            texts.iter().map(|text| text.as_deref().map(|text| secrets.mask(text))).collect();
        let column: ArrayRef = if shown == texts { Arc::clone(column) } else { Arc::new(StringArray::from(shown)) };
        columns.push((secrets.mask(field.name()), column, true));
    }
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}
