use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Error;

/// A shorter piece of a secret would be found all over the text.
const LEAST_PIECE_BYTES: usize = 4;

/// A URL's password, also with signs that should have been escaped. One with blanks ends at the first `@`.
const IN_URL: &str = r#"(\S*|[^\n"'<>/@]*)"#;

/// Values that must not be shown.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    /// Every spelling that is looked for, the longest first.
    spellings: Vec<String>,
}

impl Secrets {
    /// Also as a tidied path, line by line, and as Python, JSON and SQL quote it.
    pub fn add(&mut self, secret: &str) {
        let path: PathBuf = Path::new(secret).components().collect();
        let escaped = secret.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
        let in_json = escaped.replace('"', "\\\"");
        let as_ascii =
            |unit: u16| if unit < 0x80 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
        let quoted = [
            escaped.replace('\'', r"\'"),
            in_json.encode_utf16().map(as_ascii).collect(),
            in_json,
            secret.replace('\'', "''"),
            escaped,
        ];
        let pieces =
            secret.split(['\n', '\r']).map(str::trim).chain(path.to_str()).chain(quoted.iter().map(String::as_str));
        let all =
            pieces.filter(|piece| piece.len() >= LEAST_PIECE_BYTES).chain([secret]).filter(|piece| !piece.is_empty());
        self.spellings.extend(all.map(str::to_owned));
        self.spellings.sort_unstable_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        self.spellings.dedup();
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    /// Also where a long value has been cut.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.spellings {
            text =
                if secret.len() < LEAST_PIECE_BYTES { mask_word(&text, secret) } else { text.replace(secret, "***") };
            for dots in ["…", "..."] {
                if text.contains(dots) {
                    let cuts: Vec<usize> = secret
                        .char_indices()
                        .take(1000)
                        .map(|(end, _)| end)
                        .filter(|&end| end >= LEAST_PIECE_BYTES)
                        .collect();
                    text = cuts.iter().rfold(text, |text, &end| {
                        text.replace(&format!("{}{dots}", &secret[..end]), &format!("***{dots}"))
                    });
                }
            }
        }
        text
    }

    pub fn mask_error(&self, error: Error) -> Error {
        error.map_texts(|text| self.mask(text))
    }
}

/// A file of settings with stars for the passwords that are written into it, byte for byte, so that places still hold.
pub(super) fn without_passwords<'t>(text: &'t str, file: &str) -> Cow<'t, str> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let setting = r#"(?:passw\w*|pwd|secret(?:_\w*key)?|token)["']?[ \t]*[:=][ \t]*(?:"([^"\n]*)|'([^'\n]*)|(\$\{[^}\n]*\}|[^\n]*))"#;
        Regex::new(&format!(r"(?i){setting}|://[^\s:/@]*:{IN_URL}@")).expect("the pattern is fixed")
    });
    if ![".yaml", ".yml", ".grf", ".prm", ".cfg", ".properties"].iter().any(|ending| file.ends_with(ending)) {
        return text.into();
    }
    let mut masked = text.to_owned();
    let values = PASSWORD.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    for value in values.filter(|value| !value.as_str().starts_with("${")) {
        masked.replace_range(value.range(), &"*".repeat(value.len()));
    }
    masked.into()
}

/// With stars for the password of each URL in the text, unless it is a parameter.
pub(crate) fn without_url_passwords(text: &str) -> Cow<'_, str> {
    static PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"(://[^\s:/@]*:){IN_URL}@")).expect("the pattern is fixed"));
    PASSWORD.replace_all(text, |found: &regex::Captures<'_>| {
        format!(
            "{}{}@",
            &found[1],
            if found[2].starts_with("${") && found[2].ends_with('}') { &found[2] } else { "***" }
        )
    })
}

fn mask_word(text: &str, word: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(word) {
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
        {
            masked.extend([&text[done..start], "***"]);
            done = start + word.len();
        }
    }
    masked + &text[done..]
}

impl<S: AsRef<str>> FromIterator<S> for Secrets {
    fn from_iter<I: IntoIterator<Item = S>>(values: I) -> Self {
        let mut secrets = Self::default();
        values.into_iter().for_each(|value| secrets.add(value.as_ref()));
        secrets
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}
