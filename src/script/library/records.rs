//! CTL2's functions on records. A field is given by its name or by its number, from 0.

use super::Parameter::{Any, Record, Text};
use super::{BOOLEAN, BYTES, DATE, DataCall, Effect, Fault, Function, INTEGER, LONG, NOTHING, NUMBER, Returns, TEXT};
use crate::script::datum::Datum;
use crate::script::record::RecordField;
use crate::script::types::Type;

const DECIMAL: Returns = Returns::Always(Type::ANY_DECIMAL);
const SETTER: Function = Function::on_data("", &[Record, Any, Any], NOTHING, |a| {
    a.row(0)?.set(a.row(0)?.position(&a.values[1])?, a.values[2].clone(), a.style)?;
    Ok(Datum::NULL)
})
.with(Effect::Changes);

pub(super) const FUNCTIONS: &[Function] = &[
    Function::on_data("copyByName", &[Record, Record], NOTHING, |a| copy(a, true)).with(Effect::Changes).told(
        "to, from",
        "Copies the fields whose names match, as `to.* = from.*` does. A null record resets `to`.",
        "Item a; Item b; b.id = 7; copyByName(a, b); a.id",
        "7",
    ),
    Function::on_data("copyByPosition", &[Record, Record], NOTHING, |a| copy(a, false)).with(Effect::Changes).told(
        "to, from",
        "Copies the fields in their order, as far as both have some.",
        "Item a; Item b; b.id = 7; copyByPosition(a, b); a.id",
        "7",
    ),
    Function::on_data("resetRecord", &[Record], NOTHING, |a| {
        a.row(0)?.reset();
        Ok(Datum::NULL)
    })
    .with(Effect::Changes)
    .told("r", "Makes every field null.", "Item r; r.id = 7; resetRecord(r); r.id", "null"),
    Function::on_data("getRecordName", &[Record], TEXT, |a| Ok(Datum::text(&a.row(0)?.record.name))).told(
        "r",
        "The name of the record.",
        "Item r; getRecordName(r)",
        "Item",
    ),
    Function::on_data("getFieldName", &[Record, Any], TEXT, |a| Ok(Datum::text(&field(a)?.name))).told(
        "r, field",
        "The field's name.",
        "Item r; getFieldName(r, 1)",
        "name",
    ),
    Function::on_data("getFieldLabel", &[Record, Any], TEXT, |a| Ok(Datum::text(&field(a)?.label))).told(
        "r, field",
        "The field's label, or else its name.",
        "Item r; getFieldLabel(r, 0)",
        "id",
    ),
    Function::on_data("getFieldType", &[Record, Any], TEXT, |a| {
        Ok(Datum::text(field(a)?.value_type.to_string().split('(').next().unwrap_or_default()))
    })
    .told("r, field", "The name of the field's type.", r#"Item r; getFieldType(r, "price")"#, "decimal"),
    Function::on_data("getFieldIndex", &[Record, Text], INTEGER, |a| {
        Ok(Datum::position(a.row(0)?.record.find(a.text(1)?)))
    })
    .told("r, name", "The field's number, or -1.", r#"Item r; getFieldIndex(r, "name")"#, "1"),
    Function::on_data("isNull", &[Record, Any], BOOLEAN, |a| Ok(Datum::Boolean(value(a)?.is_null()))).told(
        "r, field",
        "Whether the field is null.",
        r#"Item r; isNull(r, "id")"#,
        "true",
    ),
    Function::on_data("getValueAsString", &[Record, Any], TEXT, |a| {
        let value = value(a)?;
        Ok(if value.is_null() { Datum::Null(Type::String) } else { Datum::Text(value.to_text(a.style)?) })
    })
    .told("r, field", "The value of any field, as text.", "Item r; r.id = 7; getValueAsString(r, 0) + 1", "71"),
    getter("getStringValue", TEXT).told(
        "r, field",
        "The value of a field of type `string`.",
        r#"Item r; r.name = "a"; getStringValue(r, "name")"#,
        "a",
    ),
    SETTER.named("setStringValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setStringValue(r, "name", "a"); r.name"#,
        "a",
    ),
    getter("getIntValue", INTEGER).told(
        "r, field",
        "The value of a field of type `integer`.",
        r#"Item r; r.count = 7; getIntValue(r, "count")"#,
        "7",
    ),
    SETTER.named("setIntValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setIntValue(r, "count", 7); r.count"#,
        "7",
    ),
    getter("getLongValue", LONG).told(
        "r, field",
        "The value of a field of type `long`.",
        r#"Item r; r.id = 7L; getLongValue(r, "id")"#,
        "7",
    ),
    SETTER.named("setLongValue").told("r, field, x", "Assigns one.", r#"Item r; setLongValue(r, "id", 7L); r.id"#, "7"),
    getter("getNumValue", NUMBER).told(
        "r, field",
        "The value of a field of type `number`.",
        r#"Item r; r.weight = 1.5; getNumValue(r, "weight")"#,
        "1.5",
    ),
    SETTER.named("setNumValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setNumValue(r, "weight", 1.5); r.weight"#,
        "1.5",
    ),
    getter("getDecimalValue", DECIMAL).told(
        "r, field",
        "The value of a field of type `decimal`.",
        r#"Item r; r.price = 1.5D; getDecimalValue(r, "price")"#,
        "1.50",
    ),
    SETTER.named("setDecimalValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setDecimalValue(r, "price", 1.5D); r.price"#,
        "1.50",
    ),
    getter("getDateValue", DATE).told(
        "r, field",
        "The value of a field of type `date`.",
        r#"Item r; r.sold = 2024-05-06; getDateValue(r, "sold")"#,
        "2024-05-06 00:00:00",
    ),
    SETTER.named("setDateValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setDateValue(r, "sold", 2024-05-06); r.sold"#,
        "2024-05-06 00:00:00",
    ),
    getter("getBoolValue", BOOLEAN).told(
        "r, field",
        "The value of a field of type `boolean`.",
        r#"Item r; r.paid = true; getBoolValue(r, "paid")"#,
        "true",
    ),
    SETTER.named("setBoolValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setBoolValue(r, "paid", true); r.paid"#,
        "true",
    ),
    getter("getByteValue", BYTES).told(
        "r, field",
        "The value of a field of type `byte`.",
        r#"Item r; r.code = hex2byte("61"); getByteValue(r, "code")"#,
        "a",
    ),
    SETTER.named("setByteValue").told(
        "r, field, x",
        "Assigns one.",
        r#"Item r; setByteValue(r, "code", hex2byte("61")); r.code"#,
        "a",
    ),
];

const fn getter(name: &'static str, returns: Returns) -> Function {
    Function::on_data(name, &[Record, Any], returns, |a| value(a))
}

fn field<'c>(a: &DataCall<'c>) -> Result<&'c RecordField, String> {
    Ok(&a.row(0)?.record.fields[a.row(0)?.position(&a.values[1])?])
}

fn value(a: &DataCall<'_>) -> Result<Datum, Fault> {
    Ok(a.row(0)?.get(a.row(0)?.position(&a.values[1])?))
}

fn copy(a: &DataCall<'_>, by_name: bool) -> Result<Datum, Fault> {
    let to = a.row(0)?;
    if a.values[1].is_null() {
        to.reset();
        return Ok(Datum::NULL);
    }
    let from = a.row(1)?;
    for (position, field) in to.record.fields.iter().enumerate() {
        let source = if by_name { from.record.namesake(&field.name) } else { Some(position) };
        let value = source.and_then(|source| from.values.borrow().get(source).cloned());
        value.map_or(Ok(()), |value| to.set(position, value, a.style))?;
    }
    Ok(Datum::NULL)
}
