//! Spark's text to sqlparser's trees.

mod dialect;
mod tokens;
mod type_names;

use datafusion::arrow::datatypes::DataType;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use self::dialect::SparkDialect;
use crate::error::{Excerpt, Result};
use crate::planner::sql::from_parser;

/// Brackets are limited before parsing, and each costs the parser a few levels.
const MAX_RECURSION: usize = 2000;

/// `read` must take the whole text.
pub(super) fn parse<T>(text: &Excerpt, read: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
    let mut parser =
        Parser::new(&SparkDialect).with_recursion_limit(MAX_RECURSION).with_tokens_with_locations(tokens::of(text)?);
    let whole = read(&mut parser).and_then(|tree| {
        while parser.consume_token(&Token::SemiColon) {}
        if parser.peek_token_ref().token == Token::EOF {
            Ok(tree)
        } else {
            parser.expected("the end", parser.peek_token())
        }
    });
    whole.map_err(|error| from_parser(error, text))
}

/// A type, or the fields of a struct without its brackets.
pub(crate) fn parse_type(text: &str) -> Result<DataType> {
    let text = Excerpt::named("type", text);
    parse(&text, type_names::data_type)
        .or_else(|error| parse(&text, type_names::fields).map_err(|_| error.without_place()))
}
