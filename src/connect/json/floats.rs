//! JSON has no infinity and no NaN. Arrow would write null for them; this writes their names, as PostgreSQL does.

use datafusion::arrow::array::{Array, AsArray, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder};

#[derive(Debug)]
pub(super) struct NamedFloats;

struct Spelled(StringArray);

impl EncoderFactory for NamedFloats {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        if !array.data_type().is_floating()
            || cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().iter().flatten().all(f64::is_finite)
        {
            return Ok(None);
        }
        let texts = cast(array, &DataType::Utf8)?.as_string().clone();
        Ok(Some(NullableEncoder::new(Box::new(Spelled(texts)), array.nulls().cloned())))
    }
}

impl Encoder for Spelled {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let text = match self.0.value(row) {
            "NaN" => r#""NaN""#,
            "inf" => r#""Infinity""#,
            "-inf" => r#""-Infinity""#,
            number => number,
        };
        out.extend_from_slice(text.as_bytes());
    }
}
