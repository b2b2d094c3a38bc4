//! Records as free text: each fills in a mask, and a header and a footer stand around them all.

use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{AsArray, StringViewArray};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, ident, lit,
};
use futures::TryStreamExt;

use super::cell_texts;
use crate::connect::flat::FieldLayout;
use crate::error::{Error, Result};
use crate::operator::{Batches, Monitor};
use crate::text::Charset;

/// Text with a field's value, as a file would spell it, after each piece but the last.
#[derive(Debug)]
pub(crate) struct Mask {
    pieces: Vec<String>,
    fields: Vec<FieldLayout>,
}

impl Mask {
    /// A `$word` that names no field stays as it is.
    pub fn parse(text: &str, known: &[FieldLayout]) -> Self {
        let (mut parts, mut mask) = (text.split('$'), Self { pieces: Vec::new(), fields: Vec::new() });
        let mut piece = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (word, rest) =
                part.split_at(part.find(|own: char| !own.is_alphanumeric() && own != '_').unwrap_or(part.len()));
            match known.iter().find(|field| field.name == word) {
                Some(field) => {
                    mask.pieces.push(std::mem::replace(&mut piece, rest.to_owned()));
                    mask.fields.push(field.clone());
                }
                None => piece.extend(["$", part]),
            }
        }
        mask.pieces.push(piece);
        mask
    }

    /// The values with nothing between them.
    pub fn of_fields(fields: Vec<FieldLayout>) -> Self {
        Self { pieces: vec![String::new(); fields.len() + 1], fields }
    }

    /// Over the columns that have the names of its fields.
    pub fn filled_in(self) -> Expr {
        let columns: Vec<Expr> = self.fields.iter().map(|field| ident(&field.name)).collect();
        if columns.is_empty() {
            lit(ScalarValue::Utf8View(self.pieces.into_iter().next()))
        } else {
            ScalarUDF::from(self).call(columns)
        }
    }
}

/// Layouts cannot be compared, so only a mask equals itself.
impl PartialEq for Mask {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Mask {}

impl Hash for Mask {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.pieces.hash(state);
    }
}

impl ScalarUDFImpl for Mask {
    fn name(&self) -> &str {
        "fill_in"
    }

    fn signature(&self) -> &Signature {
        static SIGNATURE: LazyLock<Signature> = LazyLock::new(|| Signature::variadic_any(Volatility::Immutable));
        &SIGNATURE
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(DataType::Utf8View)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        let mut texts = vec![self.pieces[0].clone(); call.number_rows];
        for ((column, field), piece) in call.args.into_iter().zip(&self.fields).zip(&self.pieces[1..]) {
            let cells = cell_texts(&column.into_array(call.number_rows)?, field)?;
            texts.iter_mut().zip(&cells).for_each(|(text, cell)| text.extend([cell.as_str(), piece]));
        }
        Ok(ColumnarValue::Array(Arc::new(StringViewArray::from_iter_values(texts))))
    }
}

/// Writes the one column of its rows, with nothing between the values.
#[derive(Debug, Clone)]
pub(crate) struct StructureWriter {
    pub header: String,
    pub footer: String,
    pub charset: Charset,
}

impl StructureWriter {
    /// The header goes only into a file that is empty.
    pub async fn write(
        &self,
        mut batches: Batches,
        is_empty: bool,
        out: &mut (dyn Write + Send),
        path: &Path,
        monitor: &Monitor,
    ) -> Result<()> {
        let failed = |cause| Error::io("write", path, cause);
        out.write_all(if is_empty { self.charset.mark() } else { &[] }).map_err(failed)?;
        let mut put = |text: &str| match self.charset.encode(text) {
            Ok(bytes) => out.write_all(&bytes).map_err(failed),
            Err(lacking) => {
                Err(Error::io("write", path, format!("{} has no character `{lacking}`", self.charset.name())))
            }
        };
        put(if is_empty { &self.header } else { "" })?;
        while let Some(batch) = batches.try_next().await? {
            put(&batch.column(0).as_string_view().iter().flatten().collect::<String>())?;
            monitor.observed().rows.written += batch.num_rows() as u64;
        }
        put(&self.footer)
    }
}
