//! The pieces that statements are made of.

use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, Ident};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Query, template};
use crate::error::{Error, Excerpt, Result};
use crate::planner::sql::errors::from_parser;
use crate::planner::sql::script::{checked_tokens, range_of};
use crate::project::TableName;

/// Brackets are limited before parsing. This stops what nests without them, such as `CASE`.
pub(super) const PARSER_DEPTH: usize = 300;

pub(super) type Parsed<T> = Result<T, ParserError>;

pub(crate) fn parse_whole<T>(text: &Excerpt, parse: impl FnOnce(&mut Parser<'static>) -> Parsed<T>) -> Result<T> {
    parse_tokens(checked_tokens(text)?, text, parse)
}

pub(super) fn parse_tokens<T>(
    tokens: Vec<TokenWithSpan>,
    text: &Excerpt,
    parse: impl FnOnce(&mut Parser<'static>) -> Parsed<T>,
) -> Result<T> {
    let tokens = with_select(with_moments_as_arguments(tokens));
    let mut parser = Parser::new(&GenericDialect).with_recursion_limit(PARSER_DEPTH).with_tokens_with_locations(tokens);
    let whole = parse(&mut parser).and_then(|parsed| match parser.peek_token() {
        end if end.token == Token::EOF => Ok(parsed),
        other => parser.expected("the end of the statement", other),
    });
    whole.map_err(|error| from_parser(error, text))
}

fn keyword(token: &TokenWithSpan) -> Option<Keyword> {
    if let Token::Word(word) = &token.token { Some(word.keyword) } else { None }
}

/// The parser knows `FROM t`, but not `FROM t WHERE ...`.
fn with_select(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut depth = 0;
    let selects = |token: &TokenWithSpan| {
        depth += i32::from(token.token == Token::LParen) - i32::from(token.token == Token::RParen);
        depth == 0 && keyword(token) == Some(Keyword::SELECT)
    };
    if let Some(from) = tokens.first()
        && keyword(from) == Some(Keyword::FROM)
        && !tokens.iter().any(selects)
    {
        let added = [Token::make_keyword("SELECT"), Token::Mul].map(|token| TokenWithSpan::new(token, from.span));
        tokens.splice(..0, added);
    }
    tokens
}

/// Turns `t VERSION AS OF 3`, which the parser does not know, into `t(version => 3)`.
fn with_moments_as_arguments(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    if !tokens.iter().any(|token| keyword(token) == Some(Keyword::OF)) {
        return tokens;
    }
    let mut rewritten = Vec::with_capacity(tokens.len());
    for token in tokens {
        let is_value = matches!(token.token, Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_));
        if let [.., unit, r#as, of] = &mut rewritten[..]
            && is_value
            && let [Some(Keyword::VERSION | Keyword::TIMESTAMP), Some(Keyword::AS), Some(Keyword::OF)] =
                [&*unit, r#as, of].map(keyword)
        {
            (r#as.token, of.token) = (std::mem::replace(&mut unit.token, Token::LParen), Token::RArrow);
            rewritten.extend([token.clone(), TokenWithSpan::new(Token::RParen, token.span)]);
        } else {
            rewritten.push(token);
        }
    }
    rewritten
}

pub(super) struct Reader<'r> {
    pub parser: &'r mut Parser<'static>,
    pub text: &'r Excerpt,
}

impl Reader<'_> {
    pub fn name(&mut self) -> Parsed<String> {
        Ok(identifier(&self.parser.parse_identifier()?))
    }

    pub fn table_name(&mut self) -> Parsed<TableName> {
        let first = self.parser.peek_token();
        let reference = object_name_to_table_reference(self.parser.parse_object_name(false)?, true).ok();
        reference.as_ref().map(TableName::of).map_or_else(|| self.parser.expected("TABLE or SCHEMA.TABLE", first), Ok)
    }

    /// Items parted by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn bracketed<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.parser.expect_token(&Token::LParen)?;
        let items = self.list(item)?;
        self.parser.expect_token(&Token::RParen)?;
        Ok(items)
    }

    /// The names in brackets, if some follow.
    pub fn column_names(&mut self) -> Parsed<Vec<String>> {
        if self.is_at_bracket() && !self.starts_query() { self.bracketed(Self::name) } else { Ok(Vec::new()) }
    }

    pub fn is_at_bracket(&self) -> bool {
        self.parser.peek_token_ref().token == Token::LParen
    }

    /// The text of the query that follows, as it was typed.
    pub fn query_text(&mut self) -> Parsed<Excerpt> {
        let start = self.parser.peek_token_ref().span.start;
        self.parser.parse_query()?;
        Ok(self.text.slice(range_of(self.text, start, self.parser.get_current_token().span.end)))
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.parser.expected(what, self.parser.peek_token())
    }

    /// An error at the next token.
    pub fn refuse<T>(&self, reason: &str) -> Parsed<T> {
        Err(ParserError::ParserError(format!("{reason}{}", self.parser.peek_token_ref().span.start)))
    }

    pub fn query(&mut self) -> Parsed<Query> {
        Ok(Query { ast: *self.parser.parse_query()?, text: self.text.clone() })
    }

    pub fn starts_query(&self) -> bool {
        let brackets = (0..).take_while(|&ahead| self.parser.peek_nth_token_ref(ahead).token == Token::LParen).count();
        ["select", "with", "values", "from"].iter().any(|word| self.is_ahead(brackets, word))
    }

    pub fn table_or_query(&mut self) -> Parsed<Query> {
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

    pub fn is(&self, words: &str) -> bool {
        self.is_ahead(0, words)
    }

    fn is_ahead(&self, tokens: usize, words: &str) -> bool {
        let matches = |(ahead, word): (usize, &str)| matches!(&self.parser.peek_nth_token_ref(ahead).token, Token::Word(found) if found.quote_style.is_none() && found.value.eq_ignore_ascii_case(word));
        (tokens..).zip(words.split(' ')).all(matches)
    }

    pub fn take(&mut self, words: &str) -> bool {
        self.is(words).then(|| words.split(' ').for_each(|_| self.parser.advance_token())).is_some()
    }

    pub fn expect(&mut self, words: &str) -> Parsed<()> {
        if self.take(words) { Ok(()) } else { self.expected(&words.to_uppercase()) }
    }
}

/// A name as PostgreSQL reads it: in lower case, unless it is quoted.
pub(crate) fn identifier(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

pub(super) fn as_syntax_error(error: Error) -> ParserError {
    ParserError::ParserError(error.message().to_owned())
}
