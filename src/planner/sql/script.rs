//! SQL text to statements, and each to tokens that are within the limits.

use std::ops::Range;
use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use crate::error::{Error, Excerpt, Result, Source, Span};

const MAX_SCRIPT_BYTES: usize = 64 << 20;
pub(crate) const MAX_STATEMENT_BYTES: usize = 8 << 20;
const MAX_NESTING: usize = 100;
const MAX_CHAINED_OPERATORS: usize = 1000;
const MAX_CHAINED_TABLES: usize = 500;

/// One statement of a script. It knows its place there, and so do its errors.
#[derive(Clone)]
pub struct Statement {
    pub(crate) text: Excerpt,
    /// For its parameters. It is run for each row.
    pub(crate) values: Option<Arc<[Vec<ScalarValue>]>>,
}

impl Statement {
    /// What stands in errors for the text of [`Self::new`].
    pub(crate) const NAME: &str = "sql";

    /// Splits a script at its semicolons. `name` stands for the script in errors.
    pub fn split(name: &str, script: &str) -> Result<Vec<Self>> {
        if script.len() > MAX_SCRIPT_BYTES {
            return Err(Error::invalid(format!("{name} is larger than 64 MiB, the limit for a script")));
        }
        Ok(split(&Excerpt::whole(&Source::new(name, script.trim_start_matches('\u{feff}'))))?
            .into_iter()
            .map(|text| Self { text, values: None })
            .collect())
    }

    /// A text of exactly one statement.
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > MAX_STATEMENT_BYTES {
            return Err(too_large());
        }
        match &Self::split(Self::NAME, text)?[..] {
            [only] => Ok(only.clone()),
            [] => Err(Error::invalid("there is no statement here")),
            [_, second, ..] => Err(second.text.error("expected one statement, but a second follows")),
        }
    }

    /// Gives values to the parameters `?`, or `$1`, `$2` and so on.
    #[must_use]
    pub fn bind(self, values: impl IntoIterator<Item = ScalarValue>) -> Self {
        Self { values: Some(Arc::new([values.into_iter().collect()])), ..self }
    }

    /// Whether the text ends with a semicolon that is outside any string and comment.
    pub fn is_complete(text: &str) -> bool {
        let tokens = Tokenizer::new(&GenericDialect, text).tokenize().unwrap_or_default();
        tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon)
    }

    /// The statement's text.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl std::fmt::Debug for Statement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

pub(super) fn split(script: &Excerpt) -> Result<Vec<Excerpt>> {
    let (mut statements, mut offsets) = (Vec::new(), Offsets::new(script));
    let tokens = tokenize(script)?;
    for tokens in tokens.split(|token| token.token == Token::SemiColon) {
        let mut words = tokens.iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
        if let Some(first) = words.next() {
            statements.push(
                script.slice(offsets.of(first.span.start)..offsets.of(words.next_back().unwrap_or(first).span.end)),
            );
        }
    }
    Ok(statements)
}

fn tokenize(text: &Excerpt) -> Result<Vec<TokenWithSpan>> {
    // Each blank is a token too.
    let mut tokens = Vec::with_capacity(text.len().min(1 << 14) * 2 / 3);
    Tokenizer::new(&GenericDialect, text)
        .tokenize_with_location_into_buf(&mut tokens)
        .map(|()| tokens)
        .map_err(|cause| span(text, cause.location, cause.location).error(cause.message))
}

fn too_large() -> Error {
    Error::invalid("the statement is larger than 8 MiB, the limit").with_hint("read the data from a file")
}

pub(crate) fn check_size(text: &Excerpt) -> Result<()> {
    if text.len() > MAX_STATEMENT_BYTES { Err(too_large().at(&text.span_of(0..1))) } else { Ok(()) }
}

/// The tokens of one statement, without blanks and comments.
pub(crate) fn checked_tokens(text: &Excerpt) -> Result<Vec<TokenWithSpan>> {
    check_size(text)?;
    let mut tokens = tokenize(text)?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    check_depth(text, &tokens)?;
    Ok(tokens)
}

/// A flat chain such as `1 + 1 + ...` parses into a tree as deep as it is long, which DataFusion then recurses over.
pub(crate) fn check_depth(text: &Excerpt, tokens: &[TokenWithSpan]) -> Result<()> {
    // For each open bracket, the operators and the tables chained before it. The last entry is the current level.
    let mut levels = vec![(0, 0)];
    for token in tokens {
        let (outer, last) = (levels.len().checked_sub(2).map_or((0, 0), |outer| levels[outer]), levels.len() - 1);
        match &token.token {
            Token::LParen | Token::LBracket | Token::LBrace => levels.push(levels[last]),
            Token::RParen | Token::RBracket | Token::RBrace => levels.truncate(last.max(1)),
            Token::Comma => levels[last].0 = outer.0,
            Token::Word(word) => match word.keyword {
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::JOIN => {
                    levels[last] = (outer.0, levels[last].1 + 1)
                }
                Keyword::WHEN => levels[last].0 = outer.0,
                Keyword::AND
                | Keyword::OR
                | Keyword::XOR
                | Keyword::NOT
                | Keyword::IS
                | Keyword::IN
                | Keyword::AT
                | Keyword::COLLATE => levels[last].0 += 1,
                Keyword::LIKE
                | Keyword::ILIKE
                | Keyword::RLIKE
                | Keyword::REGEXP
                | Keyword::SIMILAR
                | Keyword::NOTNULL
                | Keyword::DIV => levels[last].0 += 1,
                _ => {}
            },
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Period => {}
            _ => levels[last].0 += 1,
        }
        let (operators, tables) = levels[levels.len() - 1];
        let excess = if levels.len() > MAX_NESTING {
            format!("brackets nest more than {MAX_NESTING} deep")
        } else if operators > MAX_CHAINED_OPERATORS {
            format!("an expression chains more than {MAX_CHAINED_OPERATORS} operators")
        } else if tables > MAX_CHAINED_TABLES {
            format!("a query chains more than {MAX_CHAINED_TABLES} joins or set operations")
        } else {
            continue;
        };
        return Err(span(text, token.span.start, token.span.end)
            .error(format!("{excess}, the limit"))
            .with_hint("use IN (...), or split the query"));
    }
    Ok(())
}

/// The place of the parser's lines and columns. It gives line 0 where it knows none.
pub(crate) fn span(text: &Excerpt, start: Location, end: Location) -> Span {
    if start.line == 0 { text.span() } else { text.span_of(range_of(text, start, end)) }
}

pub(crate) fn range_of(text: &str, start: Location, end: Location) -> Range<usize> {
    let mut offsets = Offsets::new(text);
    offsets.of(start)..offsets.of(end)
}

/// Gives the byte offsets of rising locations in one pass.
pub(super) struct Offsets<'t> {
    characters: std::str::CharIndices<'t>,
    place: (u64, u64),
}

impl<'t> Offsets<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { characters: text.char_indices(), place: (1, 1) }
    }

    pub fn of(&mut self, location: Location) -> usize {
        while self.place < (location.line, location.column)
            && let Some((_, character)) = self.characters.next()
        {
            self.place = if character == '\n' { (self.place.0 + 1, 1) } else { (self.place.0, self.place.1 + 1) };
        }
        self.characters.offset()
    }
}
