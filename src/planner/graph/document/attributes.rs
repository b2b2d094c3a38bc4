//! Reads the attributes of an element, and refuses those that nobody asked for: one of them could change the result.

use std::str::FromStr;

use super::parameters::Parameters;
use super::quotes::Quotes;
use super::xml::Element;
use crate::error::{Excerpt, Result, Span};
use crate::text::Charset;

/// Names that start so serve the drawing, the designer's preview or the debugger.
const COSMETIC_PREFIXES: [&str; 3] = ["gui", "preview", "description"];

pub(crate) struct Attributes<'d> {
    /// Names the element in messages.
    pub owner: String,
    pub span: Span,
    pub parameters: &'d Parameters,
    unread: Vec<(Excerpt, &'d Excerpt)>,
    asked: Vec<&'static str>,
}

impl<'d> Attributes<'d> {
    /// Any attribute may also be a child `<attr name="...">`.
    pub fn of(element: &'d Element, parameters: &'d Parameters) -> Result<Self> {
        let mut unread: Vec<_> = element.attributes.iter().map(|(name, value)| (name.clone(), value)).collect();
        for child in element.children.iter().filter(|child| child.is("attr")) {
            let named = |wanted: &str| {
                child.attributes.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
            };
            let name = named("name")
                .ok_or_else(|| child.span.error(format!("`{}` needs the attribute `name`", child.name)))?;
            if let Some(inner) = child.children.first() {
                return Err(inner
                    .span
                    .error(format!("`{name}` holds an element"))
                    .with_hint("put code inside <![CDATA[ ... ]]>"));
            }
            unread.push((name.clone(), named("value").unwrap_or(&child.text)));
        }
        Ok(Self { owner: element.name.clone(), span: element.span.clone(), parameters, unread, asked: Vec::new() })
    }

    /// The value as written, under any of its names and in any letter case. It may be empty.
    pub fn raw(&mut self, names: &[&'static str]) -> Result<Option<&'d Excerpt>> {
        self.asked.extend(names);
        let mut found = self
            .unread
            .extract_if(.., |(name, _)| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
            .collect::<Vec<_>>();
        if found.len() > 1 {
            found.retain(|(_, value)| !value.is_empty());
        }
        match found.as_slice() {
            [(_, first), (name, second), ..] if first.trim() != second.trim() => {
                Err(name.error(format!("`{}` is given twice", names[0])))
            }
            found => Ok(found.first().map(|(_, value)| *value)),
        }
    }

    /// The value with its parameters filled in. An empty value counts as none.
    pub fn text(&mut self, names: &[&'static str]) -> Result<Option<Excerpt>> {
        self.code(names, Quotes::None)
    }

    /// As [`Self::text`], but the attribute still counts as unread.
    pub fn peek(&self, name: &str) -> Option<Excerpt> {
        let (_, value) = self.unread.iter().find(|(own, _)| own.eq_ignore_ascii_case(name))?;
        self.parameters.fill_in(value, Quotes::None).ok()
    }

    /// The values of the attributes with such a name, which still count as unread.
    pub fn peek_all(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Excerpt> {
        self.unread
            .iter()
            .filter(|(name, _)| is_wanted(&name.to_lowercase()))
            .filter_map(|(name, _)| self.peek(name))
            .collect()
    }

    pub fn charset(&mut self) -> Result<Charset> {
        Ok(self.parsed(&["charset", "encoding"], Charset::parse)?.unwrap_or(Charset::UTF_8))
    }

    pub fn code(&mut self, names: &[&'static str], quotes: Quotes) -> Result<Option<Excerpt>> {
        Ok(self
            .raw(names)?
            .map(|value| self.parameters.fill_in(value, quotes))
            .transpose()?
            .filter(|value| !value.is_empty()))
    }

    pub fn required(&mut self, names: &[&'static str]) -> Result<Excerpt> {
        let value = self.text(names)?;
        self.present(value, names[0])
    }

    pub fn present<T>(&self, value: Option<T>, name: &str) -> Result<T> {
        value.ok_or_else(|| {
            let is_near = |given: &&Excerpt| {
                strsim::normalized_damerau_levenshtein(&given.to_lowercase(), &name.to_lowercase()) > 0.7
            };
            match self.unread.iter().map(|(given, _)| given).find(is_near) {
                Some(given) => {
                    given.error(format!("{} has no attribute `{given}`", self.owner)).suggesting(given, [name])
                }
                None => self.span.error(format!("{} needs the attribute `{name}`", self.owner)),
            }
        })
    }

    /// `parse` gives the cause if the value is wrong.
    pub fn parsed<T>(
        &mut self,
        names: &[&'static str],
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        self.text(names)?.map(|value| parse(&value).map_err(|cause| value.error(cause))).transpose()
    }

    pub fn flag(&mut self, names: &[&'static str]) -> Result<Option<bool>> {
        self.choice(names, &[("true", true), ("false", false)])
    }

    pub fn number<T: FromStr>(&mut self, names: &[&'static str]) -> Result<Option<T>> {
        self.parsed(names, |value| {
            value.trim().parse().map_err(|_| format!("`{}` must be a whole number in range, not `{value}`", names[0]))
        })
    }

    /// A number of rows, where a negative one means that none is set.
    pub fn count(&mut self, names: &[&'static str]) -> Result<Option<u64>> {
        Ok(self.number::<i64>(names)?.and_then(|count| count.try_into().ok()))
    }

    pub fn choice<T: Copy>(&mut self, names: &[&'static str], choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.text(names)? else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trim()));
        let words = choices.iter().map(|(word, _)| word);
        chosen
            .map(|(_, choice)| Some(*choice))
            .ok_or_else(|| value.error(format!("`{}` cannot be `{value}`", names[0])).suggesting(&value, words))
    }

    /// For attributes that cannot change the result.
    pub fn ignore(&mut self, names: &[&'static str]) {
        self.unread.retain(|(name, _)| !names.iter().any(|known| name.eq_ignore_ascii_case(known)));
    }

    pub fn ignore_all(&mut self) {
        self.unread.clear();
    }

    pub fn ignore_prefix(&mut self, prefix: &str) {
        self.unread.retain(|(name, _)| !name.starts_with(prefix));
    }

    /// For attributes that we know, but support only with one of these values or with none.
    pub fn only(&mut self, names: &[&'static str], harmless: &[&str]) -> Result<()> {
        for &name in names {
            if let Some(value) =
                self.text(&[name])?.filter(|value| !harmless.iter().any(|word| word.eq_ignore_ascii_case(value.trim())))
            {
                let shown = if harmless.is_empty() { String::new() } else { format!("=\"{value}\"") };
                return Err(value.error(format!("{}: `{name}{shown}` is not supported", self.owner)));
            }
        }
        Ok(())
    }

    /// The names and values that nothing has asked for yet.
    pub fn unread(&self) -> impl Iterator<Item = (&str, &str)> {
        self.unread.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// For an attribute that stands in the place of others, which would be reported as missing.
    pub fn refuse(&mut self, name: &'static str, hint: &str) -> Result<()> {
        let given = self.unread.iter().find(|(own, value)| own.eq_ignore_ascii_case(name) && !value.is_empty());
        given.map_or(Ok(()), |(own, _)| {
            Err(own.error(format!("the attribute `{name}` is not supported")).with_hint(hint))
        })
    }

    pub fn finish(&mut self) -> Result<()> {
        COSMETIC_PREFIXES.iter().for_each(|prefix| self.ignore_prefix(prefix));
        match self.unread.iter().find(|(_, value)| !value.is_empty()) {
            Some((name, _)) => Err(name
                .error(format!("{} has no attribute `{name}`, or it is not supported", self.owner))
                .suggesting(name, &self.asked)),
            None => Ok(()),
        }
    }
}

/// Reads `\n`, `\r`, `\t`, `\f`, `\\` and `\uXXXX`. Any other backslash stays.
pub(crate) fn unescape(text: &str) -> String {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        let simple = after
            .get(..1)
            .and_then(|letter| "nrtf\\".find(letter))
            .map(|index| (char::from(b"\n\r\t\x0c\\"[index]), 1));
        let coded = || Some((char::from_u32(u32::from_str_radix(after.strip_prefix('u')?.get(..4)?, 16).ok()?)?, 5));
        let (character, length) = simple.or_else(coded).unwrap_or(('\\', 0));
        result.push_str(before);
        result.push(character);
        rest = &after[length..];
    }
    result + rest
}
