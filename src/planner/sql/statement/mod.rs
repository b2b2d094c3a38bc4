//! A statement's text to what it asks for.

mod changes;
mod query;
mod reader;
mod runs;
mod tables;
mod transforms;

use std::time::Duration;

pub(crate) use changes::{Action, Effect, Insert, InsertedRows, Modify, ModifyKind, Values, has_subquery};
use datafusion::sql::sqlparser::tokenizer::Token;
pub(crate) use query::{Query, tables_in};
pub(super) use query::{quoted_names, template};
pub(crate) use reader::identifier;
pub(super) use reader::parse_whole;
use reader::{Parsed, Reader, as_syntax_error, parse_tokens};
pub(crate) use runs::RunCommand;
pub(crate) use tables::{Alteration, Columns, Content, IfExists, TableCommand};
pub(crate) use transforms::{TransformCommand, TransformQuery};

use super::parameters::Template;
use super::{Statement, checked_tokens};
use crate::error::{Error, Result};
use crate::project::Options;

pub(crate) enum Command {
    Query(Query),
    Explain {
        query: Query,
        analyze: bool,
    },
    ExplainLineage(Query),
    Describe(Query),
    Copy {
        query: Query,
        path: String,
        options: Options,
    },
    /// Of a connection, or of the project.
    ShowTables(Option<String>),
    Table(TableCommand),
    Transform(TransformCommand),
    Run(RunCommand),
    RunModel {
        name: String,
        settings: serde_json::Map<String, serde_json::Value>,
    },
    Vacuum {
        keep: Duration,
    },
}

impl Command {
    /// With the number of parameters that are left without a value.
    pub fn parse(Statement { text, values }: &Statement) -> Result<(Self, usize)> {
        let mut template = Template::of(checked_tokens(text)?, text)?;
        let parse = |tokens| parse_tokens(tokens, text, |parser| Reader { parser, text }.command());
        let (command, unbound) = match values.as_deref() {
            None => (parse(template.tokens)?, template.parameters),
            Some([row]) => (parse(template.bind(row)?)?, 0),
            Some(rows) => {
                let Self::Table(TableCommand::Alter {
                    name,
                    alteration: Alteration::Insert(_) | Alteration::Modify(_),
                }) = parse(template.tokens.clone())?
                else {
                    return Err(text.error(format!(
                        "{} rows of values are given, but only INSERT, UPDATE, DELETE and MERGE take other than one",
                        rows.len()
                    )));
                };
                let each = rows.iter().map(|row| match parse(template.bind(row)?)? {
                    Self::Table(TableCommand::Alter { alteration, .. }) => Ok(alteration),
                    _ => Err(Error::internal("a value has changed the statement")),
                });
                (
                    Self::Table(TableCommand::Alter {
                        name,
                        alteration: Alteration::each(each.collect::<Result<_>>()?),
                    }),
                    0,
                )
            }
        };
        let keeps_text = matches!(
            command,
            Self::Table(TableCommand::Create { content: Content::View(..) | Content::Empty(_), .. })
                | Self::Table(TableCommand::Alter { alteration: Alteration::AddColumn(_), .. })
                | Self::Transform(TransformCommand::Create { .. })
        );
        if keeps_text && template.parameters > 0 {
            return Err(text.error("a view, a transform or a column's default cannot have parameters"));
        }
        Ok((command, unbound))
    }
}

impl Reader<'_> {
    fn command(&mut self) -> Parsed<Command> {
        Ok(if self.take("show tables") {
            Command::ShowTables(if self.take("from") || self.take("in") { Some(self.name()?) } else { None })
        } else if self.take("describe") || self.take("desc") {
            Command::Describe(self.table_or_query()?)
        } else if self.take("explain lineage") {
            Command::ExplainLineage(self.table_or_query()?)
        } else if self.take("explain") {
            Command::Explain { analyze: self.take("analyze"), query: self.query()? }
        } else if self.take("copy") {
            self.copy()?
        } else if self.take("vacuum") {
            Command::Vacuum { keep: if self.take("keep") { self.duration()? } else { Duration::ZERO } }
        } else if self.starts_query() || self.is_at_bracket() {
            Command::Query(self.query()?)
        } else if self.take("run model") {
            Command::RunModel { name: self.name()?, settings: self.settings()? }
        } else if self.take("save json") {
            self.save_json()?
        } else if let Some(command) = self.run_command()? {
            Command::Run(command)
        } else if let Some(command) = self.transform_command()? {
            Command::Transform(command)
        } else if let Some(command) = self.table_command()? {
            Command::Table(command)
        } else if ["begin", "start", "commit", "rollback"].iter().any(|word| self.is(word)) {
            return self.refuse("there are no transactions: each statement commits on its own");
        } else if self.is("set") || self.is("reset") {
            return self.refuse("SQL cannot change settings: they are given when Lineal is started");
        } else {
            return self.expected("a statement, such as SELECT, CREATE, INSERT or COPY");
        })
    }

    fn save_json(&mut self) -> Parsed<Command> {
        let is_unbound = matches!(self.parser.peek_token_ref().token, Token::Placeholder(_));
        let text =
            if is_unbound { self.parser.next_token().to_string() } else { self.parser.parse_literal_string()? };
        self.expect("to")?;
        match self.table_name()? {
            name if name.model().is_some() => Ok(Command::Table(TableCommand::save_json(name, text))),
            _ => self.refuse("SAVE JSON writes to storage.MODEL.NAME"),
        }
    }

    fn duration(&mut self) -> Parsed<Duration> {
        let text = self.parser.parse_literal_string()?;
        crate::text::interval::duration(&text).map_or_else(
            || {
                self.parser.prev_token();
                self.expected("a time such as '7 days'")
            },
            Ok,
        )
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
}
