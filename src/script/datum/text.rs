//! A value as `+` and `toString` spell it.

use compact_str::CompactString;

use super::{Datum, deeper};
use crate::script::library::within_limit;
use crate::script::syntax::{Style, Syntax};

impl Datum {
    pub fn to_text(&self, style: Style) -> Result<CompactString, String> {
        let mut text = CompactString::default();
        self.write(&mut text, style, 0).map(|()| text)
    }

    #[inline]
    pub fn append_to(&self, out: &mut CompactString, style: Style) -> Result<(), String> {
        let Self::Text(text) = self else { return self.write(out, style, 0) };
        out.push_str(text);
        within_limit(out.len())
    }

    fn write(&self, out: &mut CompactString, style: Style, depth: usize) -> Result<(), String> {
        match (self, style.syntax) {
            (Self::Text(text), _) => out.push_str(text),
            (Self::List(_), Syntax::JavaScript) => self.write_joined(",", out, style, depth)?,
            (Self::Map(map), Syntax::JavaScript) => match map.get(&Self::text("message"), style)? {
                Some(Self::Text(message)) if map.len() <= 2 && map.get(&Self::text("name"), style)?.is_some() => {
                    out.extend(["Error: ", &message])
                }
                _ => out.push_str("[object Object]"),
            },
            (Self::List(_) | Self::Map(_) | Self::Record(_), _) => {
                let is_list = matches!(self, Self::List(_));
                out.push(if is_list { '[' } else { '{' });
                self.write_joined(", ", out, style, depth)?;
                out.push(if is_list { ']' } else { '}' });
            }
            (Self::Regex(pattern, _), _) => out.extend(["/", pattern, "/"]),
            (Self::Function(_), _) => return Err("a function has no text".to_owned()),
            _ => out.push_str(&self.value().spelled(style)),
        }
        within_limit(out.len())
    }

    /// The items of a list, or the pairs of a map as `key=value`.
    pub fn joined(&self, separator: &str, style: Style) -> Result<Self, String> {
        let mut text = CompactString::default();
        self.write_joined(separator, &mut text, style, 0).map(|()| Self::Text(text))
    }

    fn write_joined(&self, separator: &str, out: &mut CompactString, style: Style, depth: usize) -> Result<(), String> {
        let depth = deeper(depth)?;
        for (position, (key, item)) in self.pairs()?.iter().enumerate() {
            out.push_str(if position > 0 { separator } else { "" });
            if !matches!(self, Self::List(_)) {
                key.write(out, style, depth)?;
                out.push('=');
            }
            if !(item.is_null() && style.syntax == Syntax::JavaScript) {
                item.write(out, style, depth)?;
            }
            within_limit(out.len())?;
        }
        Ok(())
    }
}
