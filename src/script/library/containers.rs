//! CTL2's functions on lists and maps.

use std::cmp::Ordering;

use super::Parameter::{Any, Container, List, Whole};
use super::{ANYTHING, BOOLEAN, DataCall, Effect, Fault, Function, INTEGER, ITEM, LIKE_FIRST, NOTHING, Returns};
use crate::script::datum::{self, Datum, MapKind};
use crate::script::shape::Shape;
use crate::script::syntax::Style;

const PUSH: Function = Function::on_data("push", &[List, Any], LIKE_FIRST, |a| {
    a.list(0)?.push(a.values[1].clone(), a.style)?;
    Ok(a.first())
})
.with(Effect::Changes);
pub(super) const POP: Function = Function::on_data("pop", &[List], ITEM, |a| {
    let list = a.list(0)?;
    Ok(list.items.borrow_mut().pop_back().unwrap_or(list.nothing()))
})
.with(Effect::Changes);
pub(super) const POLL: Function = Function::on_data("poll", &[List], ITEM, |a| {
    let list = a.list(0)?;
    Ok(list.items.borrow_mut().pop_front().unwrap_or(list.nothing()))
})
.with(Effect::Changes);
pub(super) const REVERSE: Function = Function::on_data("reverse", &[List], LIKE_FIRST, |a| {
    a.list(0)?.items.borrow_mut().make_contiguous().reverse();
    Ok(a.first())
})
.with(Effect::Changes);
pub(super) const CLEAR: Function =
    Function::on_data("clear", &[Container], NOTHING, |a| clear(a).map(|_| Datum::NULL)).with(Effect::Changes);
pub(super) const LENGTH: Function =
    Function::on_data("length", &[Container], INTEGER, |a| Ok(Datum::count(size(a)?))).seeing_null();
pub(super) const KEYS: Function = Function::on_data("getKeys", &[Container], Returns::Shaped(keys_of), |a| {
    let key = a.map(0).ok().and_then(|map| map.key);
    Ok(Datum::list(key, a.values[0].pairs()?.into_iter().map(|(key, _)| key)))
});
pub(super) const VALUES: Function = Function::on_data(
    "getValues",
    &[Container],
    Returns::Shaped(|given| Shape::List(Box::new(given[0].item()))),
    |a| {
        let item = a.map(0).ok().and_then(|map| map.item);
        Ok(Datum::list(item, a.values[0].pairs()?.into_iter().map(|(_, item)| item)))
    },
);
pub(super) const CONTAINS_KEY: Function = Function::on_data("containsKey", &[Container, Any], BOOLEAN, |a| {
    Ok(Datum::Boolean(match &a.values[0] {
        Datum::Record(row) => row.position(&a.values[1]).is_ok(),
        _ => a.map(0)?.get(&a.values[1], a.style)?.is_some(),
    }))
});
pub(super) const LEAST: Function = Function::on_data("min", &[List], ITEM, |a| extreme(a, Ordering::Less));
pub(super) const GREATEST: Function = Function::on_data("max", &[List], ITEM, |a| extreme(a, Ordering::Greater));

pub(super) const FUNCTIONS: &[Function] = &[
    LENGTH.told("items", "The number of items, or of a record's fields. Null gives 0.", "length([4, 5])", "2"),
    Function::on_data("isEmpty", &[Container], BOOLEAN, |a| Ok(Datum::Boolean(size(a)? == 0))).seeing_null().told(
        "items",
        "Whether there is no item.",
        "isEmpty([1])",
        "false",
    ),
    PUSH.told("list, x", "Adds an item at the end, and gives the list.", "push([1], 2)", "[1, 2]"),
    PUSH.named("append").told("list, x", "As `push`.", "number[] l; append(l, 2)", "[2.0]"),
    Function::on_data("insert", &[List, Whole, Any], LIKE_FIRST, |a| {
        let (list, at) = (a.list(0)?, index(a.whole(1)?, a.list(0)?.len() + 1)?);
        let new = match &a.values[2..] {
            [Datum::List(others)] => others.to_vec(),
            items => items.to_vec(),
        };
        list.splice(at..at, new, a.style)?;
        Ok(a.first())
    })
    .repeating()
    .with(Effect::Changes)
    .told(
        "list, i, x, ...",
        "Adds items, or those of one list, before an index, and gives the list.",
        "insert([1, 4], 1, 2, 3)",
        "[1, 2, 3, 4]",
    ),
    Function::on_data("copy", &[Container, Container], LIKE_FIRST, |a| {
        a.values[0].extend(&a.values[1], a.style)?;
        Ok(a.first())
    })
    .with(Effect::Changes)
    .told(
        "to, from",
        "Adds the items of one list or map to another, and gives that.",
        "copy([1], [2, 3])",
        "[1, 2, 3]",
    ),
    POP.told("list", "Takes the last item out. An empty list gives null.", "pop([1, 2])", "2"),
    POLL.told("list", "Takes the first item out. An empty list gives null.", "poll([1, 2])", "1"),
    Function::on_data("remove", &[Container, Any], ITEM, |a| {
        if let Ok(map) = a.map(0) {
            return Ok(map.remove(&a.values[1], a.style)?.unwrap_or_default());
        }
        let at = index(a.whole(1)?, a.list(0)?.len())?;
        Ok(a.list(0)?.items.borrow_mut().remove(at).unwrap_or_default())
    })
    .with(Effect::Changes)
    .told("items, index or key", "Takes an item out.", r#"remove(["a", "b"], 1)"#, "b"),
    CLEAR.told("items", "Takes all items out.", "integer[] l = [1]; clear(l); l", "[]"),
    Function::on_data("trunc", &[Container], LIKE_FIRST, clear).with(Effect::Changes).told(
        "items",
        "As `clear`, and gives the list or map.",
        "trunc([1])",
        "[]",
    ),
    REVERSE.told("list", "Turns the list round, and gives it.", "reverse([1, 2])", "[2, 1]"),
    Function::on_data("sort", &[List], LIKE_FIRST, |a| {
        let style = a.style;
        sort(a.list(0)?, &mut |x, y| Ok(ascending(x, y, style)?.is_gt())).map(|()| a.first())
    })
    .with(Effect::Changes)
    .told(
        "list",
        "Puts the list in rising order, nulls last, and gives it.",
        "sort([10, null, 9])",
        "[9, 10, null]",
    ),
    Function::on_data("binarySearch", &[List, Any], INTEGER, |a| {
        let mut fault = None;
        let order = |item: &Datum| {
            ascending(item, &a.values[1], a.style).unwrap_or_else(|cause| fault.insert(cause).len().cmp(&0))
        };
        let found = a.list(0)?.items.borrow().binary_search_by(order);
        fault.map_or_else(
            || Ok(Datum::Integer(found.map_or_else(|at| -1 - at as i32, |at| at as i32))),
            |cause| Err(cause.into()),
        )
    })
    .told(
        "list, x",
        "Where the item is in a sorted list; or else -1 minus where it would go.",
        "binarySearch([2, 4, 6], 5)",
        "-3",
    ),
    LEAST.told("list", "The least item. Nulls are skipped.", r#"min(["b", "a"])"#, "a"),
    GREATEST.told("list", "The greatest item. Nulls are skipped.", "max([1, 7, 3])", "7"),
    Function::on_data("in", &[Any, Container], BOOLEAN, |a| {
        Ok(Datum::Boolean(match a.map(1) {
            Ok(map) => map.get(&a.values[0], a.style)?.is_some(),
            Err(_) => position(a.list(1)?, &a.values[0], a.style).is_some(),
        }))
    })
    .seeing_null()
    .told(
        "x, items",
        "Whether the value is an item of a list or a key of a map. Also written `x in items`.",
        r#""b" in ["a", "b"]"#,
        "true",
    ),
    Function::on_data("containsValue", &[Container, Any], BOOLEAN, |a| {
        Ok(Datum::Boolean(match a.list(0) {
            Ok(list) => position(list, &a.values[1], a.style).is_some(),
            Err(_) => a.values[0].pairs()?.iter().any(|(_, item)| item.is_like(&a.values[1], a.style)),
        }))
    })
    .told("items, x", "Whether a list or a map holds the value.", r#"containsValue({"a" -> 1}, 1)"#, "true"),
    Function::on_data("containsAll", &[List, List], BOOLEAN, |a| {
        let list = a.list(0)?;
        Ok(Datum::Boolean(a.list(1)?.to_vec().iter().all(|item| position(list, item, a.style).is_some())))
    })
    .told("list, others", "Whether the list has every item of another.", "containsAll([1, 2], [2, 3])", "false"),
    CONTAINS_KEY.told("map, key", "Whether the map has the key.", r#"containsKey({"a" -> null}, "a")"#, "true"),
    KEYS.told("map", "The keys, in the order in which they were added.", r#"getKeys({"b" -> 1, "a" -> 2})"#, "[b, a]"),
    VALUES.told("map", "The values, in that order.", r#"getValues({"b" -> 1, "a" -> 2})"#, "[1, 2]"),
    Function::on_data("toMap", &[List, Any], ANYTHING, |a| {
        let keys = a.list(0)?.to_vec();
        let items = a.list(1).map_or_else(|_| vec![a.values[1].clone(); keys.len()], datum::List::to_vec);
        if items.len() != keys.len() {
            return Err("the lists differ in length".into());
        }
        Ok(datum::Map::untyped(MapKind::Map, keys.into_iter().zip(items), a.style)?)
    })
    .told(
        "keys, values",
        "A map from a list of keys, and a list of values or one value for all.",
        r#"toMap(["a", "b"], 0)"#,
        "{a=0, b=0}",
    ),
];

fn keys_of(given: &[Shape]) -> Shape {
    Shape::List(if let Shape::Map(key, _) = &given[0] { key.clone() } else { Box::new(Shape::Any) })
}

fn size(a: &DataCall<'_>) -> Result<usize, String> {
    match &a.values[0] {
        Datum::Null(_) => Ok(0),
        Datum::List(list) => Ok(list.len()),
        Datum::Record(row) => Ok(row.record.fields.len()),
        _ => a.map(0).map(datum::Map::len),
    }
}

fn clear(a: &mut DataCall<'_>) -> Result<Datum, Fault> {
    match a.map(0) {
        Ok(map) => map.clear(),
        Err(_) => a.list(0)?.resize(0)?,
    }
    Ok(a.first())
}

pub(in crate::script) fn index(index: i64, length: usize) -> Result<usize, String> {
    usize::try_from(index).ok().filter(|&own| own < length).ok_or_else(|| format!("the list has no item {index}"))
}

pub(super) fn position(list: &datum::List, sought: &Datum, style: Style) -> Option<usize> {
    list.items.borrow().iter().position(|item| item.is_like(sought, style))
}

fn ascending(a: &Datum, b: &Datum, style: Style) -> Result<Ordering, String> {
    if a.is_null() || b.is_null() {
        return Ok(a.is_null().cmp(&b.is_null()));
    }
    Ok(a.order(b, style)?.unwrap_or(Ordering::Equal))
}

fn extreme(a: &DataCall<'_>, wanted: Ordering) -> Result<Datum, Fault> {
    let list = a.list(0)?;
    let better = |best: Datum, next: Datum| {
        Ok(if best.is_null() || next.order(&best, a.style)? == Some(wanted) { next } else { best })
    };
    list.to_vec().into_iter().filter(|item| !item.is_null()).try_fold(list.nothing(), better)
}

pub(super) type Follows<'f> = dyn FnMut(&Datum, &Datum) -> Result<bool, Fault> + 'f;

/// A stable merge sort. The standard library's may panic on a script's order that contradicts itself, and cannot fail.
pub(super) fn sort(list: &datum::List, follows: &mut Follows<'_>) -> Result<(), Fault> {
    fn sorted(mut items: Vec<Datum>, follows: &mut Follows<'_>) -> Result<Vec<Datum>, Fault> {
        if items.len() < 2 {
            return Ok(items);
        }
        let (mut merged, right) = (Vec::with_capacity(items.len()), items.split_off(items.len() / 2));
        let (left, mut right) = (sorted(items, follows)?, sorted(right, follows)?.into_iter().peekable());
        for item in left {
            while let Some(next) = right.peek()
                && follows(&item, next)?
            {
                merged.extend(right.next());
            }
            merged.push(item);
        }
        merged.extend(right);
        Ok(merged)
    }
    let items = sorted(list.to_vec(), follows)?;
    list.items.replace(items.into());
    Ok(())
}
