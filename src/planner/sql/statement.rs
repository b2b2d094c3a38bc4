//! A statement's text to what it asks for.

use std::collections::BTreeSet;

use datafusion::sql::sqlparser::ast::{self, Ident};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::errors::from_parser;
use super::script::{checked_tokens, split};
use crate::error::{Error, Excerpt, Result};
use crate::project::Options;

/// Brackets are limited before parsing. This stops what nests without them, such as `CASE`.
const PARSER_DEPTH: usize = 300;

/// A parsed query and the text that its positions refer to.
#[derive(Clone)]
pub(crate) struct Query {
    pub ast: ast::Query,
    pub text: Excerpt,
}

pub(crate) enum Command {
    Query(Query),
    Explain { query: Query, analyze: bool },
    Describe(Query),
    Copy { query: Query, path: String, options: Options },
    ShowTables,
}

impl Query {
    pub fn parse(text: &Excerpt) -> Result<Self> {
        match split(text)?.as_slice() {
            [only] => Ok(Self { ast: *parse_whole(only, Parser::parse_query)?, text: only.clone() }),
            [] => Err(text.error("there is no query here")),
            [_, second, ..] => Err(second.error("expected one query, but a second statement follows")),
        }
    }

    /// The names that the text writes in double quotes.
    pub(super) fn quoted_names(&self) -> BTreeSet<String> {
        let tokens = if self.text.contains('"') { checked_tokens(&self.text).unwrap_or_default() } else { Vec::new() };
        tokens
            .into_iter()
            .filter_map(
                |token| if let Token::Word(word) = token.token { word.quote_style.map(|_| word.value) } else { None },
            )
            .collect()
    }
}

/// A query that Lineal writes itself. `$1`, `$2` and so on stand for `parts`.
pub(super) fn template(sql: &str, parts: &[ast::Expr]) -> Result<ast::Query> {
    let mut tokens = datafusion::sql::sqlparser::tokenizer::Tokenizer::new(&GenericDialect, sql)
        .tokenize()
        .map_err(|cause| Error::internal(cause.message))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let parsed = Parser::new(&GenericDialect).with_recursion_limit(PARSER_DEPTH).with_tokens(tokens).parse_query();
    let mut ast = *parsed.map_err(|cause| Error::internal(format!("{cause} in {sql}")))?;
    let _ = ast::visit_expressions_mut(&mut ast, |expr| {
        if let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), .. }) = expr
            && let Some(part) = name[1..].parse::<usize>().ok().and_then(|number| parts.get(number.checked_sub(1)?))
        {
            *expr = ast::Expr::Nested(Box::new(part.clone()));
        }
        std::ops::ControlFlow::<()>::Continue(())
    });
    Ok(ast)
}

pub(super) fn parse_whole<T>(
    text: &Excerpt,
    parse: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>,
) -> Result<T> {
    let tokens = checked_tokens(text)?;
    let mut parser = Parser::new(&GenericDialect).with_recursion_limit(PARSER_DEPTH).with_tokens_with_locations(tokens);
    let whole = parse(&mut parser).and_then(|parsed| match parser.peek_token() {
        end if end.token == Token::EOF => Ok(parsed),
        other => parser.expected("the end of the statement", other),
    });
    whole.map_err(|error| from_parser(error, text))
}

impl Command {
    pub fn parse(text: &Excerpt) -> Result<Self> {
        parse_whole(text, |parser| Reader { parser, text }.command())
    }
}

struct Reader<'r> {
    parser: &'r mut Parser<'static>,
    text: &'r Excerpt,
}

type Parsed<T> = Result<T, ParserError>;

impl Reader<'_> {
    fn command(&mut self) -> Parsed<Command> {
        Ok(if self.take("show tables") {
            Command::ShowTables
        } else if self.take("describe") || self.take("desc") {
            Command::Describe(self.table_or_query()?)
        } else if self.take("explain") {
            Command::Explain { analyze: self.take("analyze"), query: self.query()? }
        } else if self.take("copy") {
            self.copy()?
        } else if self.starts_query() || self.is("from") {
            Command::Query(self.query()?)
        } else {
            return self.parser.expected("a query, COPY, DESCRIBE, EXPLAIN or SHOW TABLES", self.parser.peek_token());
        })
    }

    /// Takes the options of DuckDB and PostgreSQL, and those of DataFusion.
    fn copy(&mut self) -> Parsed<Command> {
        let query = self.table_or_query()?;
        self.expect("to")?;
        let (path, mut options) = (self.parser.parse_literal_string()?, Vec::new());
        if self.take("stored as") {
            options.push(("format".to_owned(), identifier(&self.parser.parse_identifier()?)));
        }
        let _ = self.take("with") || self.take("options");
        if self.parser.consume_token(&Token::LParen) {
            options.extend(self.parser.parse_comma_separated(|parser| {
                let key = parser.parse_identifier()?.value.to_lowercase();
                let _ = parser.consume_token(&Token::Eq) || parser.consume_token(&Token::RArrow);
                let is_bare = matches!(parser.peek_token().token, Token::Comma | Token::RParen);
                Ok((
                    key.trim_start_matches("format.").replace("has_header", "header"),
                    if is_bare { "true".to_owned() } else { parser.parse_identifier()?.value },
                ))
            })?);
            self.parser.expect_token(&Token::RParen)?;
        }
        let mut named = Options::new("COPY");
        options.into_iter().try_for_each(|(name, value)| named.insert(&name, value.into())).map_err(as_syntax_error)?;
        Ok(Command::Copy { query, path, options: named })
    }

    fn query(&mut self) -> Parsed<Query> {
        Ok(Query { ast: *self.parser.parse_query()?, text: self.text.clone() })
    }

    fn starts_query(&self) -> bool {
        self.parser.peek_token().token == Token::LParen || ["select", "with", "values"].iter().any(|word| self.is(word))
    }

    fn table_or_query(&mut self) -> Parsed<Query> {
        if self.starts_query() {
            return self.query();
        }
        let mut query =
            Query { ast: template("SELECT * FROM t", &[]).map_err(as_syntax_error)?, text: self.text.clone() };
        if let ast::SetExpr::Select(select) = &mut *query.ast.body {
            select.from[0].relation = self.parser.parse_table_factor()?;
            // The parser takes the `TO` of `COPY t TO` for an alias.
            if let ast::TableFactor::Table { alias, .. } = &mut select.from[0].relation
                && alias.take_if(|alias| identifier(&alias.name) == "to").is_some()
            {
                self.parser.prev_token();
            }
        }
        Ok(query)
    }

    fn is(&self, words: &str) -> bool {
        let matches = |(ahead, word): (usize, &str)| matches!(&self.parser.peek_nth_token_ref(ahead).token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word));
        words.split(' ').enumerate().all(matches)
    }

    fn take(&mut self, words: &str) -> bool {
        self.is(words).then(|| words.split(' ').for_each(|_| self.parser.advance_token())).is_some()
    }

    fn expect(&mut self, words: &str) -> Parsed<()> {
        if self.take(words) { Ok(()) } else { self.parser.expected(&words.to_uppercase(), self.parser.peek_token()) }
    }
}

/// A name as PostgreSQL reads it: in lower case, unless it is quoted.
pub(crate) fn identifier(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

fn as_syntax_error(error: Error) -> ParserError {
    ParserError::ParserError(error.message().to_owned())
}
