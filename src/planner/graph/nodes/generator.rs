//! DATA_GENERATOR. Its older form, with a pattern and lists of fields, becomes a script too.

use std::sync::LazyLock;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};
use regex::Regex;

use super::{NodePlanner, filling, scripts};
use crate::connect::flat::{parse_records, parse_value};
use crate::error::{At, Excerpt, Result};
use crate::planner::graph::document::{Metadata, TextOptions, unescape};
use crate::planner::graph::plans;
use crate::script::{self, Record, RecordField, Surroundings, Task, Type};
use crate::text::Charset;

pub(super) fn generate(node: &mut NodePlanner<'_, '_>) -> Result<Vec<LogicalPlan>> {
    let count = node.attributes.number::<i64>(&["recordsNumber"])?;
    let count = u64::try_from(node.attributes.present(count, "recordsNumber")?).ok();
    let Some(code) = scripts::code(node, ["generate", "generateURL", "generateClass"])? else {
        let count =
            count.ok_or_else(|| node.span().error("only a script can end the rows of a negative `recordsNumber`"))?;
        let (plan, metadata) = (by_pattern(node, count)?, node.outputs[0].metadata);
        let plan = filling::overwritten(node, plan, metadata)?;
        return node.broadcast(plan, metadata);
    };
    node.attributes.ignore(&["pattern", "randomFields", "sequenceFields", "randomSeed"]);
    let made = scripts::records(node, &code, Task::Generate(count), no_input()?, &[], &scripts::all_ports(node))?;
    made.into_iter()
        .zip(&node.outputs)
        .map(|(plan, output)| filling::overwritten(node, plan, output.metadata))
        .collect()
}

fn no_input() -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::empty(false).build()?)
}

/// A field that differs from row to row.
struct Drawn {
    position: usize,
    /// CTL2, and its type.
    code: String,
    value_type: Type,
}

fn by_pattern(node: &mut NodePlanner<'_, '_>, count: u64) -> Result<LogicalPlan> {
    let (metadata, span) = (node.outputs[0].metadata, node.span());
    let mut drawn = Vec::new();
    for item in node.attributes.text(&["randomFields"])?.iter().flat_map(|list| list.items(&[';'])) {
        drawn.push(random(&item, metadata)?);
    }
    for item in node.attributes.text(&["sequenceFields"])?.iter().flat_map(|list| list.items(&[';'])) {
        let (position, name) = assignment(&item, metadata)?;
        let sequence = node.document.sequence(name.trim().trim_start_matches('$'), &item.span())?;
        drawn.push(Drawn { position, code: format!("sequence({}, long).next()", sequence.id), value_type: Type::Long });
    }
    let seed = node
        .attributes
        .number::<i64>(&["randomSeed"])?
        .map_or_else(String::new, |seed| format!("setRandomSeed({seed}L);"));
    let name = |index: usize| format!("drawn{index}");
    let statements: String =
        drawn.iter().enumerate().map(|(index, own)| format!("$out.0.{} = {};\n", name(index), own.code)).collect();
    let code = format!(
        "//#CTL2\nfunction boolean init() {{ {seed} return true; }}\nfunction integer generate() {{\n{statements}return OK; }}"
    );
    let fields = drawn.iter().enumerate().map(|(index, own)| RecordField::new(&name(index), own.value_type)).collect();
    let (code, record) = (Excerpt::named(&node.attributes.owner, &code), Record { name: node.id.clone(), fields });
    let rows = scripts::records(node, &code, Task::Generate(Some(count)), no_input()?, &[], &[(0, &record)])?.remove(0);

    let mut values: Vec<(Expr, Type)> = vec![(lit(ScalarValue::Null), Type::Null); metadata.record.fields.len()];
    for (index, own) in drawn.iter().enumerate() {
        let target = metadata.record.fields[own.position].value_type;
        values[own.position] = (script::convert(ident(name(index)), own.value_type, target, &span), target);
    }
    let mut constant = metadata.read_positions();
    constant.retain(|&position| drawn.iter().all(|own| own.position != position));
    match node.attributes.text(&["pattern"])? {
        Some(pattern) if !constant.is_empty() => {
            metadata.check_flat(&constant, &pattern.span())?;
            let layout = metadata.layout(&constant, &TextOptions::default(), Charset::UTF_8, false);
            for (&position, column) in
                constant.iter().zip(parse_records(layout, &unescape(&pattern)).at(&pattern.span())?)
            {
                let value = if column.is_empty() {
                    ScalarValue::try_new_null(column.data_type())
                } else {
                    ScalarValue::try_from_array(&column, 0)
                };
                values[position] = (lit(value?), metadata.record.fields[position].value_type);
            }
        }
        None if drawn.is_empty() => return node.attributes.present(None, "generate"),
        _ => {}
    }
    let stored = values
        .into_iter()
        .zip(&metadata.record.fields)
        .map(|((value, from), field)| script::store(value, from, field, &span));
    plans::record_of(rows, stored.collect::<Result<Vec<_>>>()?, &metadata.record)
}

/// `$field:=value`, or `field=value`.
fn assignment<'i>(item: &'i Excerpt, metadata: &Metadata) -> Result<(usize, &'i str)> {
    let (name, value) = item.split_once('=').unwrap_or((item, ""));
    Ok((
        metadata.record.position(name.trim().trim_start_matches('$').trim_end_matches(':').trim(), &item.span())?,
        value,
    ))
}

/// `$field:=random("1","9")`. The bounds are values of the field, or for text its lengths.
fn random(item: &Excerpt, metadata: &Metadata) -> Result<Drawn> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:random\(\s*(?:"([^"]*)"|([^,")]*))\s*(?:,\s*(?:"([^"]*)"|([^,")]*))\s*)?\))?$"#)
            .expect("the pattern is fixed")
    });
    let (position, call) = assignment(item, metadata)?;
    let found = CALL
        .captures(call.trim())
        .ok_or_else(|| item.error(format!("expected `$field:=random(\"least\",\"most\")`, found `{item}`")))?;
    let own_type = metadata.record.fields[position].value_type;
    let bound = |group: usize, otherwise: i64| -> Result<ScalarValue> {
        match found.get(group).or(found.get(group + 1)).map(|text| text.as_str().trim()).filter(|text| !text.is_empty())
        {
            None => Ok(otherwise.into()),
            Some(text) if own_type == Type::String => {
                text.parse::<i64>().map(Into::into).map_err(|_| item.error(format!("`{text}` is no length")))
            }
            Some(text) => parse_value(&metadata.spellings(&[position])[0], text).at(&item.span()),
        }
    };
    let bounds = |least: i64, most: i64, held: Type| -> Result<[String; 2]> {
        Ok([bound(1, least)?.cast_to(&held.arrow())?.to_string(), bound(3, most)?.cast_to(&held.arrow())?.to_string()])
    };
    let whole = |function: &str, least: i64, most: i64| {
        bounds(least, most, Type::Long).map(|[least, most]| format!("{function}({least}L, {most}L)"))
    };
    let (code, value_type) = match own_type {
        Type::Boolean => ("randomBoolean()".to_owned(), own_type),
        Type::String => (whole("randomString", 32, 32)?, own_type),
        Type::Date => (whole("randomDate", 0, i64::from(i32::MAX) * 1000)?, own_type),
        Type::Integer => (whole("randomLong", i32::MIN.into(), i32::MAX.into())?, Type::Long),
        Type::Long => (whole("randomLong", i64::MIN / 4, i64::MAX / 4)?, Type::Long),
        _ if own_type.is_numeric() => {
            let [least, most] = bounds(0, 1, Type::Number)?.map(|bound| format!("str2double(\"{bound}\")"));
            (format!("{least} + random() * ({most} - {least})"), Type::Number)
        }
        _ => return Err(item.error(format!("random values of the type {own_type} are not supported"))),
    };
    Ok(Drawn { position, code, value_type })
}
