//! Points DataFusion's planning errors at the token.

use std::sync::LazyLock;

use datafusion::common::SchemaError;
use datafusion::error::DataFusionError;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Location, Token};
use regex::Regex;

use super::script::{checked_tokens, span};
use crate::error::{Error, Excerpt, Span};

pub(crate) fn from_parser(error: ParserError, text: &Excerpt) -> Error {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r" at Line: ([0-9]+), Column: ([0-9]+)$").expect("the pattern is fixed"));
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return text.error("the statement nests deeper than the limit");
    };
    let found =
        PLACE.captures(&message).and_then(|place| Some(Location::new(place[1].parse().ok()?, place[2].parse().ok()?)));
    let place =
        found.map_or_else(|| text.span_of(text.len().saturating_sub(1)..text.len()), |start| token_at(text, start));
    place.error(format!(
        "syntax: {}",
        PLACE.replace(&message, "").replace("Expected:", "expected").replace("found: EOF", "but the statement ends")
    ))
}

fn token_at(text: &Excerpt, start: Location) -> Span {
    let end = checked_tokens(text)
        .unwrap_or_default()
        .iter()
        .find(|token| token.span.start == start)
        .map_or(start, |token| token.span.end);
    span(text, start, end)
}

/// The first word or string that spells `name`.
fn mention(text: &Excerpt, name: &str) -> Option<Span> {
    let spells = |token: &Token| match token {
        Token::Word(word) => word.value.eq_ignore_ascii_case(name),
        Token::SingleQuotedString(value) => value == name,
        _ => false,
    };
    checked_tokens(text)
        .ok()?
        .iter()
        .find(|token| spells(&token.token))
        .map(|token| span(text, token.span.start, token.span.end))
}

pub(super) fn from_planner(error: DataFusionError, text: &Excerpt) -> Error {
    let located = |place: datafusion::common::Location| Location::new(place.line, place.column);
    let first = error.iter().next().unwrap_or(&error);
    let diagnosed = first.diagnostic().and_then(|diagnostic| diagnostic.span).filter(|place| place.start.line > 0);
    let mut place = diagnosed.map(|place| span(text, located(place.start), located(place.end)));
    let converted = match first.find_root() {
        DataFusionError::SchemaError(cause, _) if let SchemaError::FieldNotFound { field, valid_fields } = &**cause => {
            place = place.or_else(|| mention(text, &field.name));
            let spelled =
                |name: &String| if name.chars().any(char::is_uppercase) { format!("\"{name}\"") } else { name.clone() };
            let known =
                valid_fields.iter().filter(|column| !column.name.starts_with('#')).map(|column| spelled(&column.name));
            Error::invalid(format!("unknown column `{}`", field.flat_name())).suggesting(&field.name, known)
        }
        DataFusionError::SQL(cause, _) => from_parser((**cause).clone(), text),
        // DataFusion calls a wrong argument a bug of its own, before it comes to the point.
        _ => Error::from(error)
            .map_message(|message| message[message.find("No function matches").unwrap_or(0)..].to_owned()),
    };
    let named = || mention(text, converted.message().split('`').nth(1)?.rsplit('.').next()?);
    let place = place.or_else(named).unwrap_or_else(|| text.span());
    converted.at(&place)
}
