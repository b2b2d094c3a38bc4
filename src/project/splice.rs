//! Changes one entry of `lineal.yaml`, and leaves its comments and all else as they are.

use std::ops::Range;

use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// The text with `section.key` set, or removed.
pub(crate) fn with_entry(text: &str, section: &str, key: &str, value: Option<&Value>) -> Result<String> {
    let read = |text: &str| {
        let mut all = yaml_serde::from_str::<Option<Map<String, Value>>>(text).ok()?.unwrap_or_default();
        all.retain(|_, own| !own.is_null() && own.as_object().is_none_or(|entries| !entries.is_empty()));
        Some(all)
    };
    let refusal =
        || Error::conflict(format!("lineal.yaml is written so that `{section}` cannot be changed here; edit the file"));
    let mut wanted = read(text).ok_or_else(refusal)?;
    let mut entries = wanted.remove(section).and_then(|own| own.as_object().cloned()).unwrap_or_default();
    match value {
        Some(value) => entries.insert(key.to_owned(), value.clone()),
        None => entries.shift_remove(key),
    };
    wanted.extend((!entries.is_empty()).then(|| (section.to_owned(), Value::Object(entries.clone()))));
    let mut text = if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
    let block = entry_in(&text, 0..text.len(), "", section).unwrap_or(text.len()..text.len());
    let inner = text[block.clone()].lines().skip(1).find(|line| is_content(line));
    let indent = inner.map(|line| line[..line.len() - line.trim_start().len()].to_owned());
    // JSON is YAML.
    let line = |indent: &str, key: &str, value: &Value| {
        format!("{indent}{}: {value}\n", yaml_serde::to_string(key).unwrap_or_default().trim_end())
    };
    let by_entry = indent.filter(|_| !entries.is_empty()).map(|indent| {
        let (place, mut text) =
            (entry_in(&text, block.clone(), &indent, key).unwrap_or(block.end..block.end), text.clone());
        text.replace_range(place, &value.map(|value| line(&indent, key, value)).unwrap_or_default());
        text
    });
    let whole: String = entries.iter().map(|(key, value)| line("  ", key, value)).collect();
    text.replace_range(block, &if whole.is_empty() { whole } else { format!("{section}:\n{whole}") });
    // A section in braces has no line for each entry.
    by_entry.into_iter().chain([text]).find(|text| read(text).as_ref() == Some(&wanted)).ok_or_else(refusal)
}

/// The key may be in quotes, and hold quotes and colons itself.
fn starts_entry(line: &str, key: &str) -> bool {
    let is_key = |(end, _)| yaml_serde::from_str::<String>(&line[..end]).is_ok_and(|own| own == key);
    !line.starts_with(' ') && line.match_indices(':').take(key.matches(':').count() + 1).any(is_key)
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The line of a key with this indent, and the lines that belong to it.
fn entry_in(text: &str, within: Range<usize>, indent: &str, key: &str) -> Option<Range<usize>> {
    let (mut found, mut end) = (None::<Range<usize>>, within.start);
    for line in text[within].split_inclusive('\n') {
        end += line.len();
        let rest = line.trim_start_matches('\u{feff}').strip_prefix(indent);
        match &mut found {
            _ if !is_content(line) => {}
            Some(found) if rest.is_some_and(|rest| rest.starts_with([' ', '-', '}'])) => found.end = end,
            Some(_) => break,
            None if rest.is_some_and(|rest| starts_entry(rest, key)) => {
                found = Some(end - line.len()..end);
            }
            None => {}
        }
    }
    found
}
