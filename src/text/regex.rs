//! The regular expressions of scripts and of fields, as Java and JavaScript spell them.

use fancy_regex::Captures;

/// Java's `\p{Alpha}` and the like, which know only ASCII.
const POSIX: &str = "Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space";

/// One with look-around or a back-reference is matched by backtracking, which gives up after a million steps.
#[derive(Debug, Clone)]
pub(crate) struct Regex(fancy_regex::Regex);

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, String> {
        Self::compile(pattern, &translated(pattern))
    }

    /// Matches only a whole text.
    pub fn whole(pattern: &str) -> Result<Self, String> {
        Self::compile(pattern, &format!("^(?:{})$", translated(pattern)))
    }

    pub fn literal(text: &str) -> Result<Self, String> {
        Self::compile(text, &regex::escape(text))
    }

    pub(super) fn into_translated(self) -> String {
        self.0.as_str().to_owned()
    }

    pub(super) fn of_translated(pattern: &str) -> Result<Self, String> {
        Self::compile(pattern, pattern)
    }

    fn compile(written: &str, pattern: &str) -> Result<Self, String> {
        fancy_regex::Regex::new(pattern)
            .map(Self)
            .map_err(|cause| format!("bad regular expression `{written}`: {cause}"))
    }

    pub fn is_match(&self, text: &str) -> Result<bool, String> {
        self.0.is_match(text).map_err(gave_up)
    }

    /// Unlike Rust's own iterator, it also finds an empty match just after another.
    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Found<'t>, String>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self.0.captures_from_pos(text, next.take()?).map_err(gave_up).transpose()?.map(Found);
            next = found.as_ref().ok().map(Found::range).and_then(|range| match range.is_empty() {
                true => text[range.end..].chars().next().map(|passed| range.end + passed.len_utf8()),
                false => Some(range.end),
            });
            Some(found)
        })
    }

    pub fn group_names(&self) -> impl Iterator<Item = &str> {
        self.0.capture_names().flatten()
    }
}

pub(crate) struct Found<'t>(Captures<'t, str>);

impl<'t> Found<'t> {
    pub fn range(&self) -> std::ops::Range<usize> {
        self.0.get(0).map_or(0..0, |whole| whole.range())
    }

    /// Group 0 is the whole match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.0.get(number).map(|group| group.as_str())
    }

    pub fn named(&self, name: &str) -> Option<&'t str> {
        self.0.name(name).map(|group| group.as_str())
    }

    pub fn groups(&self) -> usize {
        self.0.len()
    }
}

fn gave_up(cause: fancy_regex::Error) -> String {
    format!("the regular expression is too costly for this text: {cause}")
}

fn translated(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some((plain, after)) = rest.split_once('\\') {
        let mut characters = after.chars();
        let Some(escaped) = characters.next() else { break };
        rest = characters.as_str();
        let class = |members: &str| format!("[{}{members}]", if escaped.is_uppercase() { "^" } else { "" });
        out += plain;
        out += &match escaped {
            'd' | 'D' => class("0-9"),
            'w' | 'W' => class("0-9A-Za-z_"),
            's' | 'S' => class("[:space:]"),
            'h' | 'H' => class(r"\t\p{Zs}"),
            '<' | '>' => escaped.to_string(),
            'Q' => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                regex::escape(quoted)
            }
            'p' | 'P'
                if let Some((name, after)) = rest.strip_prefix('{').and_then(|named| named.split_once('}'))
                    && POSIX.split(' ').any(|known| known == name) =>
            {
                rest = after;
                class(&format!("[:{}:]", name.to_lowercase()))
            }
            'p' | 'P' if let Some(after) = rest.strip_prefix("{InCombiningDiacriticalMarks}") => {
                rest = after;
                class(r"\x{300}-\x{36F}")
            }
            _ => format!("\\{escaped}"),
        };
    }
    out + rest
}
