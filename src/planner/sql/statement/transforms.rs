//! Statements that make, run and verify transforms.

use datafusion::sql::sqlparser::tokenizer::Token;
use serde_json::{Map, Value};

use super::IfExists;
use super::reader::{Parsed, Reader, as_syntax_error};
use crate::error::Excerpt;
use crate::planner::sql::rewrite::constant;
use crate::project::TableName;

pub(crate) enum TransformCommand {
    Create { name: String, if_exists: IfExists, settings: Map<String, Value>, query: TransformQuery },
    Drop { name: String, if_present: bool },
    Run { selectors: Vec<String>, settings: Map<String, Value> },
    Verify { name: String },
}

pub(crate) enum TransformQuery {
    Text(Excerpt),
    OfView(TableName),
}

impl Reader<'_> {
    pub(super) fn transform_command(&mut self) -> Parsed<Option<TransformCommand>> {
        let replaces = self.take("create or replace transform");
        Ok(Some(if replaces || self.take("create transform") {
            let (if_exists, name, settings) = (self.if_exists(replaces), self.name()?, self.settings()?);
            let query = if self.take("from view") {
                TransformQuery::OfView(self.table_name()?)
            } else {
                self.expect("as")?;
                TransformQuery::Text(self.query_text()?)
            };
            TransformCommand::Create { name, if_exists, settings, query }
        } else if self.take("drop transform") {
            TransformCommand::Drop { if_present: self.take("if exists"), name: self.name()? }
        } else if self.take("run") {
            let may_be_all = self.take("transforms");
            if !may_be_all {
                self.expect("transform")?;
            }
            let is_all = may_be_all && (self.is("with") || self.parser.peek_token_ref().token == Token::EOF);
            TransformCommand::Run {
                selectors: if is_all { Vec::new() } else { self.list(Self::selector)? },
                settings: self.settings()?,
            }
        } else if self.take("verify") {
            self.take("transform");
            TransformCommand::Verify { name: self.name()? }
        } else {
            return Ok(None);
        }))
    }

    fn selector(&mut self) -> Parsed<String> {
        let plus = |reader: &mut Self| if reader.parser.consume_token(&Token::Plus) { "+" } else { "" };
        Ok([plus(self), &self.name()?, plus(self)].concat())
    }

    /// `WITH (name = constant, flag)`.
    pub(super) fn settings(&mut self) -> Parsed<Map<String, Value>> {
        let mut settings = Map::new();
        if self.take("with") {
            self.bracketed(|reader| {
                let name = reader.name()?;
                if settings.contains_key(&name) {
                    return reader.refuse(&format!("`{name}` is given twice"));
                }
                let has_value = reader.parser.consume_token(&Token::Eq) || reader.parser.consume_token(&Token::RArrow);
                let value = if has_value {
                    constant(&reader.parser.parse_expr()?).map_err(as_syntax_error)?
                } else {
                    true.into()
                };
                settings.insert(name, value);
                Ok(())
            })?;
        }
        Ok(settings)
    }
}
