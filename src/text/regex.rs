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

    fn compile(written: &str, pattern: &str) -> Result<Self, String> {
        fancy_regex::Regex::new(pattern)
            .map(Self)
            .map_err(|cause| format!("bad regular expression `{written}`: {cause}"))
    }

    pub fn is_match(&self, text: &str) -> Result<bool, String> {
        self.0.is_match(text).map_err(gave_up)
    }

    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Found<'t>, String>> {
        self.0.captures_iter(text).map(|found| found.map(Found).map_err(gave_up))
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
            _ => format!("\\{escaped}"),
        };
    }
    out + rest
}
