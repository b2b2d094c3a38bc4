//! JSON bodies as typed columns.

use std::borrow::Cow;
use std::collections::BTreeMap;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray, StringBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::compute::kernels::cast_utils::string_to_datetime;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};

use super::message::{Failure, Message};
use crate::error::{Error, Result, shown_value};
use crate::planner::sql::type_name;
use crate::script::item::{Extracted, Paths, json, number};
use crate::text::decimal::without_zero_fraction;

pub(super) struct Columns {
    fields: Vec<FieldRef>,
    paths: Paths,
    /// Whether the fields are a choice, and so may leave others out.
    is_declared: bool,
}

/// The first cause for each row that is at fault.
pub(super) type Faults = BTreeMap<usize, String>;

/// Which rows are good, and the failures of the others.
pub(super) fn sifted(faults: Faults, messages: &[Message]) -> (BooleanArray, Vec<Failure>) {
    let is_good = (0..messages.len()).map(|row| Some(!faults.contains_key(&row))).collect();
    (is_good, faults.into_iter().map(|(row, cause)| messages[row].failed(Error::data(cause))).collect())
}

impl Columns {
    /// In a declared name, a dot goes into an object.
    pub fn new(fields: Vec<FieldRef>, is_declared: bool) -> Self {
        let mut paths = Paths::default();
        paths.ignores_case = true;
        for name in fields.iter().map(|field| field.name().as_str()) {
            paths.add(&if is_declared { name.split('.').collect() } else { vec![name] });
        }
        Self { fields, paths, is_declared }
    }

    pub fn read(&self, messages: &[Message]) -> Result<(Vec<ArrayRef>, Faults)> {
        let bodies = || messages.iter().map(|message| message.content.body.as_deref());
        let Extracted { columns, faults, strays } = self.paths.extract(bodies(), !self.is_declared);
        let mut faults = Faults::from_iter(faults);
        let is_object =
            |body: &[u8]| body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start().starts_with(b"{");
        for (row, _) in bodies().enumerate().filter(|(_, body)| !body.is_some_and(is_object)) {
            faults.entry(row).or_insert_with(|| "the body is not a JSON object".to_owned());
        }
        for (row, name) in strays {
            faults
                .entry(row)
                .or_insert_with(|| format!("the table has no column for the field {}", shown_value(&name)));
        }
        let typed = self.fields.iter().zip(&columns).map(|(field, cells)| typed(field, cells, &mut faults));
        Ok((typed.collect::<Result<_>>()?, faults))
    }
}

fn typed(field: &FieldRef, cells: &StringArray, faults: &mut Faults) -> Result<ArrayRef> {
    let mut texts = StringBuilder::with_capacity(cells.len(), cells.value_data().len());
    for (row, cell) in cells.iter().enumerate() {
        match cell {
            None | Some("null") => texts.append_null(),
            Some(string) if string.starts_with('"') => match json::parse_valid(string) {
                Ok(item) => texts.append_option(item.to_text().ok().as_deref().map(|text| spelled_for(field, text))),
                Err(cause) => {
                    faults.entry(row).or_insert(cause);
                    texts.append_null();
                }
            },
            Some(other) => texts.append_value(spelled_for(field, other)),
        }
    }
    let texts = texts.finish();
    let values = cast(&texts, field.data_type())?;
    let doubles = field.data_type().is_floating().then(|| cast(&values, &DataType::Float64)).transpose()?;
    // Arrow reads an empty string as a decimal 0, a number as nanoseconds of a day, and too large a number as infinity.
    let is_misread = |row: usize, text: &str| match (field.data_type(), &doubles) {
        (_, Some(all)) => all.as_primitive::<Float64Type>().value(row).is_infinite() && text.contains(char::is_numeric),
        (DataType::Time64(_), _) => !text.contains(':'),
        (DataType::Date32, _) => text.starts_with(['+', '-']),
        (own, _) => own.is_decimal() && !text.contains(char::is_numeric),
    };
    let is_unfit = |&row: &usize| texts.is_valid(row) && (values.is_null(row) || is_misread(row, texts.value(row)));
    for row in (0..texts.len()).filter(is_unfit) {
        let (value, wanted) = (shown_value(texts.value(row)), type_name(field.data_type()));
        faults.entry(row).or_insert_with(|| format!("the field `{}` is {value}, which is no {wanted}", field.name()));
    }
    Ok(values)
}

/// As Arrow reads it rightly: a number with no exponent, and a date as its own zone has it.
fn spelled_for<'t>(field: &FieldRef, text: &'t str) -> Cow<'t, str> {
    match field.data_type() {
        own if (own.is_integer() || own.is_decimal()) && text.contains(['e', 'E']) => {
            let plain = number::without_exponent(text);
            plain.map_or(text.into(), |plain| without_zero_fraction(&plain).to_owned().into())
        }
        own if own.is_integer() => without_zero_fraction(text).into(),
        DataType::Date32 if text.len() > 10 && string_to_datetime(&chrono::Utc, text).is_ok() => {
            text.get(..10).unwrap_or(text).into()
        }
        _ => text.into(),
    }
}
