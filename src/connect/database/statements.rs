//! Native SQL as text. It is never rewritten, only cut at marks that lie outside quotes and comments.

use std::sync::LazyLock;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::ScalarValue;
use regex::Regex;

use super::{Database, unfit};
use crate::error::Result;

/// The text with its quoted parts and comments blanked out, byte for byte. Quoted parts become `_`.
pub(super) fn code_of(sql: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)--[^\n]*|/\*.*?\*/|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`|\$[A-Za-z_]*\$"#)
            .expect("the pattern is fixed")
    });
    let mut code = String::new();
    while let Some(found) = OPENING.find_at(sql, code.len()) {
        let (text, mut end) = (found.as_str(), found.end());
        if text.starts_with('$') {
            end += sql[end..].find(text).map_or(0, |length| length + text.len());
        }
        code.push_str(&sql[code.len()..found.start()]);
        code.push_str(&if text.starts_with(['-', '/']) { " " } else { "_" }.repeat(end - found.start()));
    }
    let done = code.len();
    code + &sql[done..]
}

/// Without the empty ones.
pub(crate) fn split_statements(sql: &str, delimiter: &str) -> Vec<String> {
    let (code, mut start, mut statements) = (code_of(sql), 0, Vec::new());
    for part in code.split(delimiter) {
        if !part.trim().is_empty() {
            statements.push(sql[start..start + part.trim_end().len()].trim_start().to_owned());
        }
        start += part.len() + delimiter.len();
    }
    statements
}

/// A query, ready to stand in brackets.
pub(super) fn without_terminator(sql: &str) -> &str {
    sql[..code_of(sql).trim_end_matches(|last: char| last == ';' || last.is_whitespace()).len()].trim_start()
}

/// A statement with `?` or `$name` for values. As in JDBC, `??` is a question mark.
#[derive(Debug, Clone)]
pub(crate) struct Template {
    /// One more than there are values.
    parts: Vec<String>,
    /// `None` for a `?`.
    pub names: Vec<Option<String>>,
}

impl Template {
    pub fn parse(sql: &str) -> Self {
        static MARK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\?\??|\B\$[\p{L}_]\w*").expect("the pattern is fixed"));
        let sql = without_terminator(sql);
        let (mut parts, mut names, mut part, mut done) = (Vec::new(), Vec::new(), String::new(), 0);
        for mark in MARK.find_iter(&code_of(sql)) {
            part.push_str(&sql[done..mark.start()]);
            done = mark.end();
            if mark.as_str() == "??" {
                part.push('?');
            } else {
                parts.push(std::mem::take(&mut part));
                names.push(mark.as_str().strip_prefix('$').map(str::to_owned));
            }
        }
        parts.push(part + &sql[done..]);
        Self { parts, names }
    }

    /// With the last columns of a row, one for each mark, as quoted values.
    pub fn filled(&self, database: &dyn Database, rows: &RecordBatch, row: usize) -> Result<String> {
        let mut sql = self.parts[0].clone();
        for (column, part) in (rows.num_columns() - self.names.len()..).zip(&self.parts[1..]) {
            let value = ScalarValue::try_from_array(rows.column(column), row)?;
            let literal = if value.is_null() { Some("NULL".to_owned()) } else { database.literal(&value) };
            let name = rows.schema_ref().field(column).name().rsplit('#').next().unwrap_or_default();
            sql += &format!("({}){part}", literal.ok_or_else(|| unfit(name, "it cannot be sent to this server"))?);
        }
        Ok(sql)
    }

    /// With `$1`, `$2` and so on for its marks.
    pub fn numbered(&self) -> String {
        let rest = self.parts[1..].iter().zip(1..).map(|(part, number)| format!(" ${number} {part}"));
        rest.fold(self.parts[0].clone(), |sql, part| sql + &part)
    }

    /// For lineage.
    pub fn with_nulls(&self) -> String {
        self.parts.join(" NULL ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_in_quotes_and_comments_are_text() {
        let script = "SELECT ';' -- a;b\n; DO $x$ BEGIN a; END $x$; /* ; */ ;SELECT E'\\';é' ;";
        assert_eq!(split_statements(script, ";"), ["SELECT ';'", "DO $x$ BEGIN a; END $x$", "SELECT E'\\';é'"]);
        assert_eq!(without_terminator(" SELECT 1; -- done\n"), "SELECT 1");
        let template = Template::parse("SELECT '?', a$b, j ?? 'k' WHERE a = ? AND b = $name; ");
        assert_eq!(template.names, [None, Some("name".to_owned())]);
        assert_eq!(template.with_nulls(), "SELECT '?', a$b, j ? 'k' WHERE a =  NULL  AND b =  NULL ");
    }
}
