//! JavaScript's own methods and functions. A method of null gives null, or false if it is a test.

pub(super) mod arrays;
pub(super) mod dates;
pub(super) mod json;
pub(super) mod numbers;
pub(super) mod objects;
pub(super) mod strings;

pub(in crate::script) use self::numbers::to_number;
pub(in crate::script) use self::strings::with_flags;

/// A negative index counts from the end. The result lies within the length, or at it.
fn from_either_end(length: usize, index: i64) -> usize {
    usize::try_from(index)
        .map_or_else(|_| length.saturating_sub(index.unsigned_abs() as usize), |index| index.min(length))
}
