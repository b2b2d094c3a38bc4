//! JSON bodies as typed columns.

use std::collections::BTreeMap;

use datafusion::arrow::array::{Array, ArrayRef, StringArray, StringBuilder};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::FieldRef;

use super::message::Message;
use crate::error::{Result, shown_value};
use crate::planner::sql::type_name;
use crate::script::item::{Extracted, Paths, json};
use crate::text::decimal::without_zero_fraction;

pub(super) struct Columns {
    fields: Vec<FieldRef>,
    paths: Paths,
    /// Whether the fields are a choice, and so may leave others out.
    is_declared: bool,
}

/// The first cause for each row that is at fault.
pub(super) type Faults = BTreeMap<usize, String>;

impl Columns {
    /// In a declared name, a dot goes into an object.
    pub fn new(fields: Vec<FieldRef>, is_declared: bool) -> Self {
        let mut paths = Paths::default();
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
                Ok(item) => texts.append_option(item.to_text().ok()),
                Err(cause) => {
                    faults.entry(row).or_insert(cause);
                    texts.append_null();
                }
            },
            Some(number) if field.data_type().is_integer() => texts.append_value(without_zero_fraction(number)),
            other => texts.append_option(other),
        }
    }
    let texts = texts.finish();
    let values = cast(&texts, field.data_type())?;
    // Arrow reads an empty string as a decimal 0.
    let is_unfit = |&row: &usize| {
        texts.is_valid(row)
            && (values.is_null(row) || (field.data_type().is_decimal() && !texts.value(row).contains(char::is_numeric)))
    };
    for row in (0..texts.len()).filter(is_unfit) {
        let (value, wanted) = (shown_value(texts.value(row)), type_name(field.data_type()));
        faults.entry(row).or_insert_with(|| format!("the field `{}` is {value}, which is no {wanted}", field.name()));
    }
    Ok(values)
}
