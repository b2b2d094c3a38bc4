//! Compares patterns by their text alone, since their files need not exist yet.

use super::WILDCARDS;

/// Whether a path is, or matches, a pattern.
pub(crate) fn covers(pattern: &str, path: &str) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    pattern == path
        || (pattern.contains(WILDCARDS)
            && glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options)))
}

/// Whether some path could match both. Between two patterns, a class such as `[0-9]` counts as any character.
pub(crate) fn overlap(one: &str, other: &str) -> bool {
    if !(one.contains(WILDCARDS) && other.contains(WILDCARDS)) {
        return covers(one, other) || covers(other, one);
    }
    let (ours, theirs) = (parts(one), parts(other));
    // Whether what is left of ours, and theirs from each position on, have a path in common.
    let mut rest = Vec::new();
    for ours in [None].into_iter().chain(ours.iter().rev().map(Some)) {
        let mut row = vec![false; theirs.len() + 1];
        for at in (0..=theirs.len()).rev() {
            row[at] = match (ours, theirs.get(at)) {
                (None, None) => true,
                (None, Some(theirs)) => theirs.repeats() && row[at + 1],
                (Some(ours), None) => ours.repeats() && rest[at],
                (Some(ours), Some(theirs)) => {
                    let meet = ours.meets(*theirs);
                    (rest[at] && (ours.repeats() || (theirs.repeats() && meet)))
                        || (row[at + 1] && (theirs.repeats() || (ours.repeats() && meet)))
                        || (rest[at + 1] && meet)
                }
            };
        }
        rest = row;
    }
    rest[0]
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Letter(char),
    AnyLetter,
    /// `*`
    AnyName,
    /// `**/`
    AnyFolders,
}

impl Part {
    fn repeats(self) -> bool {
        matches!(self, Self::AnyName | Self::AnyFolders)
    }

    /// Whether one character can stand for both.
    fn meets(self, other: Self) -> bool {
        let is_slash_among = [self, other].contains(&Self::Letter('/'));
        match (self, other) {
            (Self::Letter(ours), Self::Letter(theirs)) => ours == theirs,
            _ => !is_slash_among || [self, other].contains(&Self::AnyFolders),
        }
    }
}

fn parts(mut pattern: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some(first) = pattern.chars().next() {
        let (part, bytes) = match first {
            '*' if pattern.starts_with("**") => (Part::AnyFolders, if pattern.starts_with("**/") { 3 } else { 2 }),
            '*' => (Part::AnyName, 1),
            '?' => (Part::AnyLetter, 1),
            '[' if let Some((end, _)) = pattern.char_indices().skip(2).find(|&(_, letter)| letter == ']') => {
                (Part::AnyLetter, end + 1)
            }
            _ => (Part::Letter(first), first.len_utf8()),
        };
        parts.push(part);
        pattern = &pattern[bytes..];
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_overlap_if_a_path_can_match_both() {
        for (one, other, expected) in [
            ("out/cust_*.csv", "out/cust_2.csv", true),
            ("out/cust_*.csv", "out/*_2.csv", true),
            ("out/cust_*.csv", "out/sales_*.csv", false),
            ("out/*.csv", "out/*.json", false),
            ("out/*.csv", "out/*/*.csv", false),
            ("out/**/a*.csv", "out/*/?/*b.csv", true),
            ("out/**/a*.csv", "out/*b.csv", true),
            ("я[0-9]?.csv", "я1*", true),
            ("a[0-9].csv", "ab.csv", false),
            ("a??", "a?", false),
        ] {
            assert_eq!([overlap(one, other), overlap(other, one)], [expected; 2], "{one} and {other}");
        }
    }
}
