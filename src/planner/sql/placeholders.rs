//! Fills `{{name}}` and `{{ctx.name}}` in SQL. The tokens around each tell whether it is text, a name or a value, and
//! it is spelled as that, so no value can alter the statement.

use std::ops::Range;

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::{ALL_KEYWORDS, Keyword};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use serde_json::Value;

use super::parameters::{literal, whole_keys};
use super::script::{MAX_STATEMENT_BYTES, Offsets, check_size, span};
use crate::connect::database::Database;
use crate::error::{At, Error, Excerpt, Result};
use crate::project::params::{Placeholder, Values, placeholders, substituted};
use crate::project::{quoted, single_quoted};

/// `database` is the server whose dialect the text is in, if it is not in Lineal's.
pub(crate) fn fill(text: &Excerpt, values: &Values, database: Option<&dyn Database>) -> Result<Excerpt> {
    let raw = |found: Placeholder| {
        let argument = values.params.get(&found.name).filter(|argument| argument.is_raw && !found.is_context)?;
        Some(Ok((found.range, argument.text())))
    };
    let text = replaced(text, placeholders(text).filter_map(raw))?;
    let found: Vec<Placeholder> = placeholders(&text).collect();
    if found.is_empty() {
        return Ok(text);
    }
    let (tokens, ranges) = tokens_around(&text, &found, database)?;
    let filler = Filler { text: &text, values, database, tokens: &tokens };
    let places = ranges.into_iter().zip(whole_keys(&tokens)).zip(name_places(&tokens)).enumerate();
    let replacements = places.filter_map(|(index, ((range, is_key), is_name))| {
        let first = found.get(found.partition_point(|found| found.range.start < range.start))?;
        (first.range.start < range.end).then(|| {
            let is_whole = first.range == range;
            let filled = match &tokens[index].token {
                Token::SingleQuotedString(_) => filler.string(&text[range.clone()]),
                Token::Word(word) if word.quote_style.is_some() => fill_name(&text[range.clone()], values),
                Token::Word(_) if is_name || !is_whole => filler.name(&text[range.clone()]),
                Token::Word(_) if keyword(tokens[..index].last()) == Keyword::INTERVAL && database.is_none() => {
                    filler.length(first)
                }
                Token::Word(_) => filler.value(first, is_key && !filler.is_operand(index)),
                _ => Err(Error::invalid("a placeholder can be in a plain '...' string, but not in this kind of text")),
            };
            Ok((range, filled.at(&text.span_of(first.range.clone()))?))
        })
    });
    replaced(&text, replacements)
}

/// All that is not a letter or a digit in a value becomes `_`.
pub(crate) fn fill_name(name: &str, values: &Values) -> Result<String> {
    substituted(name, |found| {
        if found.is_context {
            return Err(Error::invalid(format!(
                "`ctx.{}` is a value, and cannot be a name or a part of one",
                found.name
            )));
        }
        let argument = values.param(&found.name)?;
        let plain = |letter: char| if letter.is_alphanumeric() || argument.is_raw { letter } else { '_' };
        Ok(argument.text().chars().map(plain).collect())
    })
}

/// Those that [`fill`] would fill: all but those in comments.
pub(crate) fn live_placeholders(text: &str) -> Vec<Placeholder> {
    let mut found: Vec<Placeholder> = placeholders(text).collect();
    if !found.is_empty()
        && let Ok((_, ranges)) = tokens_around(&Excerpt::named("sql", text), &found, None)
    {
        found.retain(|found| {
            let token = ranges.get(ranges.partition_point(|range| range.end <= found.range.start));
            token.is_some_and(|range| range.contains(&found.range.start))
        });
    }
    found
}

fn replaced(text: &Excerpt, each: impl Iterator<Item = Result<(Range<usize>, String)>>) -> Result<Excerpt> {
    let (mut replacements, mut bytes) = (Vec::new(), 0);
    for replacement in each {
        let replacement = replacement?;
        bytes += replacement.1.len();
        if bytes > MAX_STATEMENT_BYTES {
            return Err(text.error("with its values, the statement is larger than 8 MiB, the limit"));
        }
        replacements.push(replacement);
    }
    Ok(text.replacing(&replacements))
}

/// The tokens and their bytes, with each placeholder read as letters. Blanks and comments are left out.
fn tokens_around(
    text: &Excerpt,
    found: &[Placeholder],
    database: Option<&dyn Database>,
) -> Result<(Vec<TokenWithSpan>, Vec<Range<usize>>)> {
    check_size(text)?;
    let mut masked = text.to_string();
    found.iter().for_each(|found| masked.replace_range(found.range.clone(), &"z".repeat(found.range.len())));
    let dialect = database.map_or_else(|| Box::new(GenericDialect) as _, Database::parser_dialect);
    let tokens = Tokenizer::new(&*dialect, &masked).tokenize_with_location();
    let mut tokens = tokens.map_err(|cause| span(text, cause.location, cause.location).error(cause.message))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let mut offsets = Offsets::new(&masked);
    let ranges = tokens.iter().map(|token| offsets.of(token.span.start)..offsets.of(token.span.end)).collect();
    Ok((tokens, ranges))
}

fn keyword(token: Option<&TokenWithSpan>) -> Keyword {
    if let Some(Token::Word(word)) = token.map(|token| &token.token) { word.keyword } else { Keyword::NoKeyword }
}

/// What is being listed in one bracket, or outside all.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Values,
    Tables,
    /// Of a function such as `EXTRACT(x FROM y)`.
    KeywordArguments,
}

/// For each token, whether only a name can stand there.
fn name_places(tokens: &[TokenWithSpan]) -> impl Iterator<Item = bool> {
    use Keyword::{AS, DISTINCT, EXTRACT, FROM, JOIN, OVERLAY, SUBSTR, SUBSTRING, TRIM};
    use Keyword::{GROUP, HAVING, LIMIT, ORDER, QUALIFY, SELECT, VALUES, WHERE, WINDOW};
    let (mut list, mut outer, mut table_follows) = (List::Values, Vec::new(), false);
    tokens.iter().enumerate().map(move |(index, token)| {
        let (last, is_table) = (index.checked_sub(1).map(|last| &tokens[last]), std::mem::take(&mut table_follows));
        match (&token.token, keyword(Some(token))) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) => {
                outer.push(list);
                (list, table_follows) = match keyword(last) {
                    EXTRACT | SUBSTRING | SUBSTR | TRIM | OVERLAY => (List::KeywordArguments, false),
                    _ => (if is_table { List::Tables } else { List::Values }, is_table),
                };
            }
            (Token::RParen | Token::RBracket | Token::RBrace, _) => list = outer.pop().unwrap_or(list),
            (Token::Comma, _) => table_follows = list == List::Tables,
            (_, FROM | JOIN) if list != List::KeywordArguments && keyword(last) != DISTINCT => {
                (list, table_follows) = (List::Tables, true);
            }
            (_, SELECT | VALUES | WHERE | GROUP | HAVING | WINDOW | QUALIFY | ORDER | LIMIT)
                if list == List::Tables =>
            {
                list = List::Values;
            }
            _ => {}
        }
        let is_dotted = [last, tokens.get(index + 1)].into_iter().flatten().any(|next| next.token == Token::Period);
        is_table || is_dotted || keyword(last) == AS
    })
}

struct Filler<'f> {
    text: &'f Excerpt,
    values: &'f Values,
    database: Option<&'f dyn Database>,
    tokens: &'f [TokenWithSpan],
}

impl Filler<'_> {
    fn is_operand(&self, index: usize) -> bool {
        use Keyword::{AND, BETWEEN, ILIKE, IN, IS, LIKE, NOT, OR};
        matches!(keyword(self.tokens.get(index + 1)), AND | BETWEEN | ILIKE | IN | IS | LIKE | NOT | OR)
    }

    fn text_literal(&self, text: String) -> Result<String> {
        match self.database {
            Some(database) => native(database, &ScalarValue::from(text)),
            None => Ok(single_quoted(&text)),
        }
    }

    /// `spelled` has its quotes.
    fn string(&self, spelled: &str) -> Result<String> {
        let text_of = |found: &Placeholder| match found.is_context {
            true => Err(Error::invalid(format!("`ctx.{}` is a typed value, and cannot be in quotes", found.name))
                .with_hint("leave the quotes out, or join it to text with ||")),
            false if self.database.is_some() && spelled[..found.range.start].ends_with('\\') => {
                Err(Error::invalid("a placeholder cannot follow a backslash"))
            }
            false => Ok(self.values.param(&found.name)?.text()),
        };
        let spellings = placeholders(spelled).map(|found| self.text_literal(text_of(&found)?));
        if spellings.collect::<Result<Vec<_>>>()?.iter().all(|literal| literal.starts_with('\'')) {
            return substituted(spelled, |found| {
                self.text_literal(text_of(found)?).map(|literal| literal[1..literal.len() - 1].to_owned())
            });
        }
        // PostgreSQL's `E'...'` changes how all of the string is read.
        let inner = spelled[1..spelled.len() - 1].replace("''", "'");
        self.text_literal(substituted(&inner, |found| Ok(self.values.param(&found.name)?.text()))?)
    }

    fn name(&self, spelled: &str) -> Result<String> {
        let name = fill_name(spelled, self.values)?;
        let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && ALL_KEYWORDS.binary_search(&name.to_uppercase().as_str()).is_err();
        let folded = || self.database.map_or_else(|| name.to_ascii_lowercase(), |database| database.folded(&name));
        Ok(if is_plain { name.clone() } else { quoted(&folded()) })
    }

    /// After `INTERVAL`, where only a string or a plain number can stand.
    fn length(&self, found: &Placeholder) -> Result<String> {
        if found.is_context {
            let hint = format!("multiply instead: {{{{ctx.{}}}}} * INTERVAL '1 day'", found.name);
            return Err(Error::invalid("a field of the context cannot follow INTERVAL").with_hint(hint));
        }
        Ok(single_quoted(&self.values.param(&found.name)?.text()))
    }

    fn value(&self, found: &Placeholder, is_key: bool) -> Result<String> {
        let is_truth = |value: &Value| value.is_boolean();
        let spelled = if found.is_context {
            let value = self.values.field(&found.name)?;
            match self.database {
                Some(_) if is_key && value.data_type().is_integer() => return Err(as_key()),
                Some(database) => native(database, value)?,
                None => typed(value)?,
            }
        } else {
            match (&self.values.param(&found.name)?.value, self.database) {
                (value, _) if is_key && !is_truth(value) => return Err(as_key()),
                (Value::String(text), _) => self.text_literal(text.clone())?,
                (Value::Bool(truth), Some(database)) => native(database, &ScalarValue::from(*truth))?,
                (plain, _) => plain.to_string(),
            }
        };
        // So that it joins no neighbour, as `-` and `-1` would to a comment.
        let gap = |neighbour: Option<char>| if neighbour.is_none_or(char::is_whitespace) { "" } else { " " };
        let before = gap(self.text[..found.range.start].chars().next_back());
        let after = gap(self.text[found.range.end..].chars().next());
        Ok(if spelled.starts_with('-') { format!("({spelled})") } else { format!("{before}{spelled}{after}") })
    }
}

fn as_key() -> Error {
    Error::invalid("a value cannot choose the column to sort, group or join by")
        .with_hint("put the placeholder in double quotes to make it a name, or declare the parameter `raw: true`")
}

fn typed(value: &ScalarValue) -> Result<String> {
    let spelled = |token: &Token| match token {
        Token::SingleQuotedString(text) => single_quoted(text),
        other => other.to_string(),
    };
    let (text, data_type): (String, _) = (literal(value, true)?.iter().map(spelled).collect(), value.data_type());
    Ok(if text.starts_with("arrow_cast") || data_type.is_null() {
        text
    } else {
        format!("arrow_cast({text}, {})", single_quoted(&data_type.to_string()))
    })
}

fn native(database: &dyn Database, value: &ScalarValue) -> Result<String> {
    if value.is_null() {
        // Every dialect spells its types in its own way, but all give this the type of the sample.
        let sample = ScalarValue::new_default(&value.data_type()).ok().filter(|sample| !sample.is_null());
        let sample = sample.and_then(|sample| database.literal(&sample));
        return Ok(sample.map_or_else(|| "NULL".to_owned(), |sample| format!("NULLIF({sample}, {sample})")));
    }
    database.literal(value).ok_or_else(|| {
        let (data_type, connection) = (super::type_name(&value.data_type()), &database.peer().name);
        Error::invalid(format!("this value of type {data_type} has no safe spelling in the SQL of `{connection}`"))
    })
}
