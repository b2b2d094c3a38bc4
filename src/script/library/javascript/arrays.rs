//! The methods of arrays. A function that one takes gets the item, its index and the array.

use super::from_either_end;
use crate::script::datum::{Datum, MapKind, check_items, deeper};
use crate::script::library::Parameter::{Any, List, Text, Whole};
use crate::script::library::containers::{self, position, sort};
use crate::script::library::function::Handle;
use crate::script::library::{
    ANYTHING, BOOLEAN, DataCall, Effect, Fault, Function, INTEGER, NOTHING, Returns, TEXT, to_number,
};

const NEW_ARRAY: Function = Function::on_data("new Array", &[Any], ANYTHING, |a| match a.values {
    [length @ (Datum::Integer(_) | Datum::Long(_) | Datum::Number(..))] => Ok(nulls(length)?),
    items => Ok(Datum::list(None, items.to_vec())),
})
.optional(1)
.repeating();

pub(in crate::script::library) const FUNCTIONS: &[Function] = &[
    Function::on_data("Array.isArray", &[Any], BOOLEAN, |a| Ok(Datum::Boolean(a.list(0).is_ok()))).seeing_null().told(
        "x",
        "Whether the value is an array.",
        r#"Array.isArray("a")"#,
        "false",
    ),
    Function::on_data("Array.from", &[Any, Any], ANYTHING, from).optional(1).told(
        "items[, f]",
        "An array of the items of an array, a string, a `Set`, a `Map` or `{length: n}`.",
        "Array.from({length: 3}, (_, i) => i * 2)",
        "[0, 2, 4]",
    ),
    NEW_ARRAY.told("[length]", "An array of so many nulls.", "new Array(2)", "[null, null]"),
    NEW_ARRAY.named("Array").told("[length]", "As `new Array`.", "Array(1)", "[null]"),
    Function::on_data(".length", &[Any], ANYTHING, |a| match a.map(0) {
        Ok(map) => Ok(map.get_or_null(&Datum::text("length"), a.style)?),
        Err(_) if let Ok(row) = a.row(0) => Ok(row.get(row.position(&Datum::text("length"))?)),
        Err(_) => Ok(Datum::count(a.list(0)?.len())),
    })
    .told("-", "The number of items. It can be assigned.", "[4, 5].length", "2"),
    Function::on_data(".at", &[List, Whole], ANYTHING, |a| {
        let (list, index) = (a.list(0)?, a.whole(1)?);
        Ok(list.get(if index < 0 { index + list.len() as i64 } else { index } as usize).unwrap_or_default())
    })
    .told("i", "One item, or null. A negative index counts from the end.", "[4, 5].at(-1)", "5"),
    Function::on_data(".push", &[List, Any], INTEGER, |a| add(a, a.list(0)?.len()))
        .repeating()
        .with(Effect::Changes)
        .told("x, ...", "Adds items at the end, and gives the length.", "[1].push(2, 3)", "3"),
    Function::on_data(".unshift", &[List, Any], INTEGER, |a| add(a, 0)).repeating().with(Effect::Changes).told(
        "x, ...",
        "Adds items at the start, and gives the length.",
        "const l = [3]; l.unshift(1, 2); l",
        "[1, 2, 3]",
    ),
    containers::POP.named(".pop").told("", "Takes the last item out.", "[1, 2].pop()", "2"),
    containers::POLL.named(".shift").told("", "Takes the first item out.", "[1, 2].shift()", "1"),
    Function::on_data(".splice", &[List, Whole, Whole, Any], ANYTHING, |a| {
        let list = a.list(0)?;
        let from = from_either_end(list.len(), a.whole(1)?);
        let count = (a.whole_or(2, i64::MAX)?.max(0) as usize).min(list.len() - from);
        Ok(Datum::list(None, list.splice(from..from + count, a.values.get(3..).unwrap_or_default().to_vec(), a.style)?))
    })
    .optional(2)
    .repeating()
    .with(Effect::Changes)
    .told(
        "from[, count, x, ...]",
        "Takes items out, and puts others in their place.",
        "const l = [1, 2, 3]; l.splice(1, 1, 7, 8); l",
        "[1, 7, 8, 3]",
    ),
    Function::on_data(".fill", &[List, Any], ANYTHING, |a| {
        let list = a.list(0)?;
        (0..list.len()).try_for_each(|index| list.set(index, a.values[1].clone(), a.style))?;
        Ok(a.first())
    })
    .with(Effect::Changes)
    .told("x", "Makes every item this value, and gives the array.", "new Array(2).fill(0)", "[0, 0]"),
    containers::REVERSE.named(".reverse").told(
        "",
        "Turns the array round, and gives it.",
        "[1, 2].reverse()",
        "[2, 1]",
    ),
    Function::on_data(".sort", &[List, Any], ANYTHING, |a| {
        let (list, order, style) = (a.list(0)?, a.given(1), a.style);
        sort(list, &mut |x, y| match order {
            _ if x.is_null() || y.is_null() => Ok(!y.is_null()),
            Some(order) => {
                Ok(to_number(&a.host.invoke(order, vec![x.clone(), y.clone()])?.value()).to_float() > Some(0.0))
            }
            None => Ok(x.to_text(style)? > y.to_text(style)?),
        })?;
        Ok(a.first())
    })
    .optional(1)
    .with(Effect::Changes)
    .told(
        "[f]",
        "Sorts the array by its texts, or by a function of two items, and gives it. Nulls come last.",
        "[10, 9].sort((a, b) => a - b)",
        "[9, 10]",
    ),
    Function::on_data(".slice", &[List, Whole, Whole], ANYTHING, |a| {
        let list = a.list(0)?;
        let (from, to) =
            (from_either_end(list.len(), a.whole_or(1, 0)?), from_either_end(list.len(), a.whole_or(2, i64::MAX)?));
        Ok(Datum::list(None, (from..to).filter_map(|index| list.get(index))))
    })
    .optional(2)
    .told(
        "[from[, to]]",
        "A copy of a part. A negative index counts from the end.",
        "[1, 2, 3].slice(1, -1)",
        "[2]",
    ),
    Function::on_data(".concat", &[List, Any], ANYTHING, |a| {
        a.list(0).map_err(Fault::from).and_then(|_| flattened(a.values, 1))
    })
    .optional(1)
    .repeating()
    .told(
        "x, ...",
        "A new array, with these items or those of these arrays added.",
        "[1].concat([2, 3], 4)",
        "[1, 2, 3, 4]",
    ),
    Function::on_data(".flat", &[List, Any], ANYTHING, |a| {
        flattened(&a.list(0)?.to_vec(), a.given(1).and_then(|depth| depth.value().to_float()).unwrap_or(1.0) as usize)
    })
    .optional(1)
    .told("[depth]", "With the items of inner arrays in their place.", "[[1], [2, [3]]].flat()", "[1, 2, [3]]"),
    Function::on_data(".join", &[List, Text], TEXT, |a| {
        Ok(a.values[0].joined(a.given(1).map_or(Ok(","), |_| a.text(1))?, a.style)?)
    })
    .optional(1)
    .told(
        "[separator]",
        "The items as one text. Null is spelled as nothing.",
        r#"[1, null, 3].join("-")"#,
        "1--3",
    ),
    Function::on_data(".includes", &[List, Any], BOOLEAN, |a| {
        Ok(Datum::Boolean(position(a.list(0)?, &a.values[1], a.style).is_some()))
    })
    .told("x", "Whether an item is this value.", r#"[1, 2].includes("1")"#, "false"),
    Function::on_data(".indexOf", &[List, Any, Whole], INTEGER, |a| {
        let list = a.list(0)?;
        let is_it = |index: &usize| list.get(*index).is_some_and(|item| item.is_like(&a.values[1], a.style));
        Ok(Datum::position((from_either_end(list.len(), a.whole_or(2, 0)?)..list.len()).find(is_it)))
    })
    .optional(1)
    .told("x[, from]", "Where the value first comes, or -1.", "[6, 5, 6].indexOf(6, 1)", "2"),
    Function::on_data(".lastIndexOf", &[List, Any], INTEGER, |a| {
        Ok(Datum::position(a.list(0)?.to_vec().iter().rposition(|item| item.is_like(&a.values[1], a.style))))
    })
    .told("x", "Where the value last comes, or -1.", "[5, 6, 6].lastIndexOf(6)", "2"),
    visiting(".forEach", NOTHING, |a| {
        for (key, item) in a.values[0].pairs()? {
            a.host.invoke(&a.values[1], vec![item, key, a.values[0].clone()])?;
        }
        Ok(Datum::NULL)
    })
    .told(
        "f",
        "Calls the function for each item, also of a `Map` or a `Set`.",
        "let n = 0; [1, 2].forEach(x => { n += x; }); n",
        "3",
    ),
    visiting(".map", ANYTHING, |a| Ok(Datum::list(None, results(a, a.list(0)?.to_vec())?))).told(
        "f",
        "What the function gives for each item.",
        "[1, 2].map(x => x * 2)",
        "[2, 4]",
    ),
    visiting(".flatMap", ANYTHING, |a| flattened(&results(a, a.list(0)?.to_vec())?, 1)).told(
        "f",
        "`map`, and then `flat`.",
        "[1, 2].flatMap(x => [x, x])",
        "[1, 1, 2, 2]",
    ),
    visiting(".filter", ANYTHING, |a| {
        let mut kept = Vec::new();
        for (index, item) in a.list(0)?.to_vec().into_iter().enumerate() {
            kept.extend(result(a, index, &item)?.is_true(a.style.syntax)?.then_some(item));
        }
        Ok(Datum::list(None, kept))
    })
    .told("f", "The items for which the function gives true.", "[1, 2, 3].filter(x => x % 2)", "[1, 3]"),
    visiting(".find", ANYTHING, |a| Ok(first(a, true)?.unwrap_or_default().1)).told(
        "f",
        "The first such item, or null.",
        "[1, 2, 3].find(x => x > 1)",
        "2",
    ),
    visiting(".findLast", ANYTHING, |a| {
        for (index, item) in a.list(0)?.to_vec().into_iter().enumerate().rev() {
            if result(a, index, &item)?.is_true(a.style.syntax)? {
                return Ok(item);
            }
        }
        Ok(Datum::NULL)
    })
    .told("f", "The last such item, or null.", "[1, 2, 3].findLast(x => x > 1)", "3"),
    visiting(".findIndex", INTEGER, |a| Ok(Datum::position(first(a, true)?.map(|found| found.0)))).told(
        "f",
        "The index of the first, or -1.",
        "[1, 2, 3].findIndex(x => x > 5)",
        "-1",
    ),
    visiting(".some", BOOLEAN, |a| Ok(Datum::Boolean(first(a, true)?.is_some()))).told(
        "f",
        "Whether there is such an item.",
        "[1, 2].some(x => x > 1)",
        "true",
    ),
    visiting(".every", BOOLEAN, |a| Ok(Datum::Boolean(first(a, false)?.is_none()))).told(
        "f",
        "Whether all are such.",
        "[1, 2].every(x => x > 1)",
        "false",
    ),
    Function::on_data(".reduce", &[List, Any, Any], ANYTHING, |a| {
        let mut items = a.list(0)?.to_vec().into_iter().enumerate();
        let start = a
            .values
            .get(2)
            .cloned()
            .or_else(|| Some(items.next()?.1))
            .ok_or("the array is empty, and no start is given")?;
        items.try_fold(start, |total, (index, item)| {
            a.host.invoke(&a.values[1], vec![total, item, Datum::count(index), a.values[0].clone()])
        })
    })
    .optional(1)
    .told(
        "f[, start]",
        "Folds the items into one value. The function gets that first.",
        "[1, 2, 3].reduce((sum, x) => sum + x, 0)",
        "6",
    ),
];

const fn visiting(name: &'static str, returns: Returns, handle: Handle) -> Function {
    Function::on_data(name, &[Any, Any], returns, handle)
}

fn nulls(length: &Datum) -> Result<Datum, String> {
    let length = usize::try_from(length.whole()?).map_err(|_| "a length cannot be negative")?;
    check_items(length).map(|()| Datum::list(None, vec![Datum::NULL; length]))
}

fn from(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    let length = match a.map(0) {
        Ok(map) if map.kind == MapKind::Object => {
            Some(nulls(&map.get(&Datum::text("length"), a.style)?.unwrap_or(Datum::Integer(0)))?)
        }
        _ => None,
    };
    let items = length.as_ref().unwrap_or(&a.values[0]).items(a.style.syntax)?;
    Ok(Datum::list(None, if a.values.len() > 1 { results(a, items)? } else { items }))
}

fn add(a: &DataCall<'_>, at: usize) -> Result<Datum, Fault> {
    a.list(0)?.splice(at..at, a.values[1..].to_vec(), a.style)?;
    Ok(Datum::count(a.list(0)?.len()))
}

fn result(a: &mut DataCall<'_>, index: usize, item: &Datum) -> Result<Datum, Fault> {
    a.host.invoke(&a.values[1], vec![item.clone(), Datum::count(index), a.values[0].clone()])
}

fn results(a: &mut DataCall<'_>, items: Vec<Datum>) -> Result<Vec<Datum>, Fault> {
    items.iter().enumerate().map(|(index, item)| result(a, index, item)).collect()
}

fn first(a: &mut DataCall<'_>, wanted: bool) -> Result<Option<(usize, Datum)>, Fault> {
    for (index, item) in a.list(0)?.to_vec().into_iter().enumerate() {
        if result(a, index, &item)?.is_true(a.style.syntax)? == wanted {
            return Ok(Some((index, item)));
        }
    }
    Ok(None)
}

fn flattened(items: &[Datum], levels: usize) -> Result<Datum, Fault> {
    fn add(
        items: &[Datum],
        levels: usize,
        depth: usize,
        visited: &mut usize,
        out: &mut Vec<Datum>,
    ) -> Result<(), String> {
        *visited += items.len();
        check_items(*visited)?;
        for item in items {
            match item {
                Datum::List(inner) if depth < levels => add(&inner.to_vec(), levels, deeper(depth)?, visited, out)?,
                other => out.push(other.clone()),
            }
        }
        Ok(())
    }
    let mut out = Vec::new();
    add(items, levels, 0, &mut 0, &mut out)?;
    Ok(Datum::list(None, out))
}
