//! Reads YAML so that errors keep their place.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Excerpt, Result, Source, Span};

/// No text gives the default. A choice with a value is written `name: value`.
pub(super) fn from_yaml<T: DeserializeOwned + Default>(text: &str, place: impl Fn(Range<usize>) -> Span) -> Result<T> {
    let read = yaml_serde::with::singleton_map_recursive::deserialize(yaml_serde::Deserializer::from_str(text));
    read.map(Option::unwrap_or_default).map_err(|cause| {
        let (at, message) = (cause.location().map_or(0, |place| place.index().min(text.len())), cause.to_string());
        let error = place(at..at + 1).error(message.split(" at line ").next().unwrap_or_default());
        let line = text[..text.ceil_char_boundary((at + 2).min(text.len()))].rsplit('\n').next().unwrap_or_default();
        let error = match [": *", ": @", ": {{"].into_iter().find(|start| line.contains(start)) {
            Some(start) => error.with_hint(format!("put a value that starts with {} in quotes", &start[2..])),
            None => error,
        };
        // The parser starts its message with the path of the setting.
        match message.split_once(": ").filter(|(path, _)| !path.contains(' ')) {
            Some((path, _)) => error.in_field(path),
            None => error,
        }
    })
}

/// A value that can be found again in the file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Text {
    value: String,
    /// The parser lends a value that stands in the file as it is, which tells where.
    address: Option<usize>,
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.value
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Text;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("text")
            }

            fn visit_str<E>(self, value: &str) -> Result<Text, E> {
                Ok(Text { value: value.to_owned(), address: None })
            }

            fn visit_borrowed_str<E>(self, value: &'de str) -> Result<Text, E> {
                Ok(Text { value: value.to_owned(), address: Some(value.as_ptr().addr()) })
            }
        }
        deserializer.deserialize_str(Reader)
    }
}

impl From<String> for Text {
    fn from(value: String) -> Self {
        Self { value, address: None }
    }
}

impl Text {
    /// A value of several lines, or with escapes, is looked for word by word.
    pub fn excerpt(&self, source: &Arc<Source>) -> Excerpt {
        let (text, whole) = (self, &source.text);
        if let Some(start) = text
            .address
            .and_then(|address| address.checked_sub(whole.as_ptr().addr()))
            .filter(|start| start + text.len() <= whole.len())
        {
            return Excerpt::of(source, start..start + text.len());
        }
        let mut done = text.trim().lines().next().and_then(|line| whole.find(line)).unwrap_or(0);
        let mut excerpt = Excerpt::empty(source, done);
        for piece in text.split_inclusive(char::is_whitespace) {
            let word = piece.trim_end();
            match whole[done..].find(word).filter(|_| !word.is_empty()) {
                Some(skipped) => {
                    done += skipped + word.len();
                    excerpt.push_verbatim(done - word.len()..done);
                    excerpt.push_standing_for(&piece[word.len()..], done..done);
                }
                None => excerpt.push_standing_for(piece, done..done),
            }
        }
        excerpt
    }
}

/// A mapping in the order of the file. A key that comes twice is kept twice, for its reader to refuse.
#[derive(Debug, Clone)]
pub(crate) struct Entries<T>(pub Vec<(Text, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Reader<T> {
            type Value = Entries<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("entries of the form `name: ...`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
            }
        }
        deserializer.deserialize_map(Reader(PhantomData))
    }
}
