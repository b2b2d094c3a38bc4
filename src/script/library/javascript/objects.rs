//! Objects, `Map`, `Set`, and what applies to any value.

use crate::script::datum::{Datum, Map, MapKind};
use crate::script::library::Parameter::{Any, Container};
use crate::script::library::surroundings::log;
use crate::script::library::{ANYTHING, BOOLEAN, DataCall, Effect, Fault, Function, NOTHING, TEXT, containers};

const PRINT: Function = Function::on_data("console.log", &[Any], NOTHING, |a| log(a, "", a.values))
    .optional(1)
    .repeating()
    .with(Effect::Logs);
const ENTRIES: Function = Function::on_data("Object.entries", &[Container], ANYTHING, |a| {
    Ok(Datum::list(None, a.values[0].pairs()?.into_iter().map(|(key, item)| Datum::list(None, [key, item]))))
});

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    Function::on_data("typeof", &[Any], TEXT, |a| {
        Ok(Datum::text(match a.values[0] {
            Datum::Null(_) => "undefined",
            Datum::Boolean(_) => "boolean",
            Datum::Integer(_) | Datum::Long(_) | Datum::Number(..) | Datum::Decimal(..) => "number",
            Datum::Text(_) => "string",
            Datum::Function(_) => "function",
            _ => "object",
        }))
    })
    .seeing_null()
    .told("-", "The kind of a value. Null is `undefined`.", "typeof 1.5", "number"),
    Function::on_data("Boolean", &[Any], BOOLEAN, |a| Ok(Datum::Boolean(a.values[0].is_true(a.style.syntax)?)))
        .seeing_null()
        .told("x", "Whether the value counts as true.", r#"["a", "", 0].filter(Boolean)"#, "[a]"),
    containers::KEYS.named("Object.keys").told(
        "o",
        "The keys of an object, or the names of a record's fields.",
        "Object.keys({b: 1, 2: 1, a: 1})",
        "[2, b, a]",
    ),
    containers::VALUES.named("Object.values").told("o", "Its values.", "Object.values({b: 1, a: 2})", "[1, 2]"),
    ENTRIES.told("o", "Its pairs of a key and a value.", "Object.entries({a: 1})", "[[a, 1]]"),
    Function::on_data("Object.fromEntries", &[Container], ANYTHING, |a| from_pairs(a, MapKind::Object)).told(
        "pairs",
        "An object from such pairs.",
        r#"Object.fromEntries([["a", 1]])"#,
        "{a=1}",
    ),
    Function::on_data("Object.assign", &[Container, Any], ANYTHING, assign)
        .optional(1)
        .repeating()
        .with(Effect::Changes)
        .told(
            "to, from, ...",
            "Copies values into an object, or into the fields of a record that have their names, and gives it.",
            "Object.assign({a: 1}, {b: 2})",
            "{a=1, b=2}",
        ),
    containers::CONTAINS_KEY.named("Object.hasOwn").told(
        "o, key",
        "As `hasOwnProperty`.",
        r#"Object.hasOwn({a: 1}, "b")"#,
        "false",
    ),
    containers::CONTAINS_KEY.named(".hasOwnProperty").told(
        "key",
        "Whether an object has the key, as `key in o` tests.",
        r#"({a: null}).hasOwnProperty("a")"#,
        "true",
    ),
    Function::on_data("new Map", &[Any], ANYTHING, |a| from_pairs(a, MapKind::Map)).optional(1).seeing_null().told(
        "[pairs]",
        "A map, whose keys keep their types. `.size` counts them.",
        r#"new Map([[1, "a"], ["1", "b"]]).size"#,
        "2",
    ),
    Function::on_data("new Set", &[Any], ANYTHING, |a| {
        Ok(Map::untyped(MapKind::Set, items(a)?.into_iter().map(|item| (item.clone(), item)), a.style)?)
    })
    .optional(1)
    .seeing_null()
    .told("[items]", "A set of values.", "[...new Set([2, 1, 2])]", "[2, 1]"),
    Function::on_data(".get", &[Container, Any], ANYTHING, |a| Ok(a.map(0)?.get_or_null(&a.values[1], a.style)?)).told(
        "key",
        "A map's value, or null.",
        r#"new Map([[1, "a"]]).get(1)"#,
        "a",
    ),
    Function::on_data(".set", &[Container, Any, Any], ANYTHING, put).with(Effect::Changes).told(
        "key, x",
        "Stores a value, and gives the map.",
        r#"new Map().set("a", 1)"#,
        "{a=1}",
    ),
    Function::on_data(".add", &[Container, Any], ANYTHING, put).with(Effect::Changes).told(
        "x",
        "Adds a value, and gives the set.",
        "new Set().add(1).add(1).size",
        "1",
    ),
    containers::CONTAINS_KEY.named(".has").told("key", "Whether a map or a set has it.", "new Set([1]).has(1)", "true"),
    Function::on_data(".delete", &[Container, Any], BOOLEAN, |a| {
        Ok(Datum::Boolean(a.map(0)?.remove(&a.values[1], a.style)?.is_some()))
    })
    .with(Effect::Changes)
    .told(
        "key",
        "Takes it out, as `delete o.key` does, and tells whether it was there.",
        "new Set([1]).delete(2)",
        "false",
    ),
    containers::CLEAR.named(".clear").told(
        "",
        "Takes everything out.",
        "const s = new Set([1]); s.clear(); s.size",
        "0",
    ),
    containers::KEYS.named(".keys").told("", "A map's keys, as an array.", r#"new Map([[1, "a"]]).keys()"#, "[1]"),
    containers::VALUES.named(".values").told("", "Its values.", r#"new Map([[1, "a"]]).values()"#, "[a]"),
    ENTRIES.named(".entries").told(
        "",
        "Its pairs; of an array, each index with its item.",
        r#"["a"].entries()"#,
        "[[0, a]]",
    ),
    Function::on_data("new Error", &[Any], ANYTHING, |a| Ok(Datum::error(&a.values[0].to_text(a.style)?)?))
        .seeing_null()
        .told("message", "What `throw` takes and `catch` gives.", r#"new Error("late").message"#, "late"),
    PRINT.told("x, ...", "Prints a line among the run's messages.", r#"console.log("late", 2)"#, "null"),
    PRINT.named("console.info").told("x, ...", "Likewise.", r#"console.info("late")"#, "null"),
    PRINT.named("console.warn").told("x, ...", "Likewise.", r#"console.warn("late")"#, "null"),
    PRINT.named("console.error").told("x, ...", "Likewise.", r#"console.error("late")"#, "null"),
    PRINT.named("console.debug").told("x, ...", "Likewise.", r#"console.debug("late")"#, "null"),
];

fn items(a: &DataCall<'_>) -> Result<Vec<Datum>, String> {
    a.given(0).map_or(Ok(Vec::new()), |items| items.items(a.style.syntax))
}

fn from_pairs(a: &DataCall<'_>, kind: MapKind) -> Result<Datum, Fault> {
    let pair = |pair: Datum| match pair {
        Datum::List(pair) => Ok((pair.get(0).unwrap_or_default(), pair.get(1).unwrap_or_default())),
        _ => Err("each item must be an array of a key and a value"),
    };
    Ok(Map::untyped(kind, items(a)?.into_iter().map(pair).collect::<Result<Vec<_>, _>>()?, a.style)?)
}

fn put(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    a.map(0)?.set(a.values[1].clone(), a.values[a.values.len() - 1].clone(), a.style)?;
    Ok(a.first())
}

fn assign(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    for source in a.values[1..].iter().filter(|source| !source.is_null()) {
        for (key, item) in source.pairs()? {
            match a.row(0) {
                Ok(row) => row.position(&key).map_or(Ok(()), |position| row.set(position, item, a.style))?,
                Err(_) => a.map(0)?.set(key, item, a.style)?,
            }
        }
    }
    Ok(a.first())
}
