//! One value from many: the aggregates that need all of a group's values, and hashes.

use std::collections::HashMap;
use std::hash::Hasher;

use base64::prelude::{BASE64_STANDARD, Engine};
use datafusion::arrow::array::{ArrayRef, AsArray};
use sha2::Digest;

use super::call::Checksum;
use super::syntax::Syntax;
use super::types::Type;
use super::value::{self, Value};

/// One value for each list, from the items that are not null.
pub(super) fn summarise(
    lists: &ArrayRef,
    items: Type,
    result: Type,
    pick: impl for<'v> Fn(Vec<Value<'v>>) -> Value<'v>,
) -> Result<ArrayRef, String> {
    let lists = lists.as_list::<i32>();
    let summary = |ends: &[i32]| {
        let values = (ends[0]..ends[1]).map(|item| Value::at(lists.values(), items, item as usize));
        Ok(pick(values.filter(|value| *value != Value::Null).collect()))
    };
    value::collect(result, Syntax::Ctl2.into(), lists.offsets().windows(2).map(summary))
}

pub(super) fn median(mut values: Vec<Value<'_>>) -> Value<'_> {
    values.sort_by(|a, b| match (a, b) {
        (Value::Whole(a), Value::Whole(b)) | (Value::Date(a), Value::Date(b)) => a.cmp(b),
        (Value::Decimal(a, _), Value::Decimal(b, _)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => a.total_cmp(b),
        _ => a.spelled(Syntax::Ctl2).cmp(&b.spelled(Syntax::Ctl2)),
    });
    match (values.get(values.len().saturating_sub(1) / 2), values.get(values.len() / 2)) {
        (Some(Value::Whole(a)), Some(Value::Whole(b))) => Value::Whole(a.midpoint(*b)),
        (Some(Value::Decimal(a, scale)), Some(Value::Decimal(b, _))) => Value::Decimal(a.midpoint(*b), *scale),
        (Some(Value::Number(a)), Some(Value::Number(b))) => Value::Number(a.midpoint(*b)),
        (lower, _) => lower.cloned().unwrap_or(Value::Null),
    }
}

/// For each different value, how often it comes and where it comes first.
fn tallies(values: &[Value<'_>]) -> impl Iterator<Item = (usize, usize)> + use<> {
    let mut tallies: HashMap<String, (usize, usize)> = HashMap::new();
    for (index, value) in values.iter().enumerate() {
        tallies.entry(format!("{value:?}")).or_insert((0, index)).0 += 1;
    }
    tallies.into_values()
}

pub(super) fn most_frequent(values: Vec<Value<'_>>) -> Value<'_> {
    let winner = tallies(&values).max_by_key(|&(count, first)| (count, std::cmp::Reverse(first)));
    winner.map_or(Value::Null, |(_, first)| values[first].clone())
}

pub(super) fn distinct_count(values: Vec<Value<'_>>) -> Value<'_> {
    Value::Whole(tallies(&values).count() as i64)
}

pub(super) fn checksum<'v>(kind: Checksum, values: &[Value<'_>]) -> Value<'v> {
    let mut bytes = Vec::new();
    for value in values {
        match value {
            Value::Bytes(own) => bytes.extend_from_slice(own),
            other => bytes.extend(other.spelled(Syntax::Ctl2).bytes()),
        }
    }
    match kind {
        _ if values.is_empty() => Value::Null,
        Checksum::Crc32 => Value::Whole(crc32fast::hash(&bytes).into()),
        Checksum::Md5Base64 => Value::text(BASE64_STANDARD.encode(md5::Md5::digest(bytes))),
        Checksum::Md5 => Value::text(hex::encode(md5::Md5::digest(bytes))),
        Checksum::Sha1 => Value::text(hex::encode(sha1::Sha1::digest(bytes))),
        Checksum::Sha256 => Value::text(hex::encode(sha2::Sha256::digest(bytes))),
    }
}

/// The same in every release and on every machine, since it decides which file a row goes to.
pub(super) fn stable_hash<'v>(values: impl Iterator<Item = Value<'v>>) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    for value in values {
        hasher.write(value.spelled(Syntax::JavaScript).as_bytes());
        hasher.write_u8(0xFF);
    }
    // FNV's low bits follow those of the bytes, and its high bits miss the last byte.
    hasher.finish().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32
}
