//! `INSERT`, `UPDATE`, `DELETE` and `MERGE`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{self, Expr, TableFactor};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::reader::{Parsed, Reader};
use super::{Query, identifier};
use crate::project::TableName;

pub(crate) struct Insert {
    /// None stands for all, in their order.
    pub columns: Vec<String>,
    pub rows: InsertedRows,
}

pub(crate) enum InsertedRows {
    Values(Vec<Vec<Expr>>),
    Query { query: Box<ast::Query>, by_name: bool },
    Defaults,
}

/// An `UPDATE` or a `DELETE` is a `MERGE` with one action.
pub(crate) struct Modify {
    /// What the statement calls its target.
    pub alias: String,
    pub kind: ModifyKind,
    /// The first that applies to a row is taken.
    pub actions: Vec<Action>,
}

pub(crate) enum ModifyKind {
    Filtered { others: Vec<ast::TableWithJoins>, filter: Option<Box<Expr>> },
    Merge { source: Box<TableFactor>, alias: String, on: Box<Expr> },
}

pub(crate) struct Action {
    pub in_target: bool,
    pub in_source: bool,
    pub condition: Option<Expr>,
    pub effect: Effect,
}

pub(crate) enum Effect {
    Write(Values),
    Delete,
    Nothing,
}

pub(crate) enum Values {
    /// No names stand for all the columns, in their order.
    Listed(Vec<String>, Vec<Expr>),
    /// The source's columns of the same names.
    OfSource,
}

pub(crate) fn has_subquery(value: &Expr) -> bool {
    let find = |expr: &Expr| match expr {
        Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    ast::visit_expressions(value, find).is_break()
}

impl Insert {
    pub fn by_name(query: &Query) -> Self {
        Self { columns: Vec::new(), rows: InsertedRows::Query { query: Box::new(query.ast.clone()), by_name: true } }
    }
}

impl Reader<'_> {
    pub(super) fn insert(&mut self) -> Parsed<Insert> {
        let columns = self.column_names()?;
        if columns.is_empty() && self.take("default values") {
            return Ok(Insert { columns, rows: InsertedRows::Defaults });
        }
        let by_name = columns.is_empty() && self.take("by name");
        let mut query = self.parser.parse_query()?;
        if self.is("on") {
            return self.refuse("ON CONFLICT is not supported; use MERGE");
        }
        let is_bare =
            query.with.is_none() && query.order_by.is_none() && query.limit_clause.is_none() && query.fetch.is_none();
        let rows = match &mut *query.body {
            ast::SetExpr::Values(values) if is_bare && !by_name => {
                InsertedRows::Values(values.rows.drain(..).map(|row| row.content).collect())
            }
            _ => InsertedRows::Query { query, by_name },
        };
        Ok(Insert { columns, rows })
    }

    pub(super) fn modify(&mut self) -> Parsed<Option<(TableName, Modify)>> {
        let Some(verb) = ["update", "delete from", "merge into"].into_iter().find(|verb| self.take(verb)) else {
            return Ok(None);
        };
        let name = self.table_name()?;
        let has_alias = self.take("as") || !["set", "using", "where", "returning"].iter().any(|word| self.is(word));
        let alias = if has_alias && self.parser.peek_token_ref().token != Token::EOF {
            self.name()?
        } else {
            name.name.clone()
        };
        let (kind, actions) = match verb {
            "update" => {
                let values = self.assignments(&alias)?;
                self.filtered("from", Effect::Write(values))?
            }
            "delete from" => self.filtered("using", Effect::Delete)?,
            _ => self.merge(&alias)?,
        };
        Ok(Some((name, Modify { alias, kind, actions })))
    }

    fn filtered(&mut self, others: &str, effect: Effect) -> Parsed<(ModifyKind, Vec<Action>)> {
        let others =
            if self.take(others) { self.list(|reader| reader.parser.parse_table_and_joins())? } else { Vec::new() };
        let action = Action { in_target: true, in_source: true, condition: None, effect };
        Ok((ModifyKind::Filtered { others, filter: self.condition("where")?.map(Box::new) }, vec![action]))
    }

    fn condition(&mut self, word: &str) -> Parsed<Option<Expr>> {
        self.take(word).then(|| self.parser.parse_expr()).transpose()
    }

    fn assignments(&mut self, target: &str) -> Parsed<Values> {
        self.expect("set")?;
        let pairs = self.list(|reader| {
            let mut column = reader.name()?;
            if column == target && reader.parser.consume_token(&Token::Period) {
                column = reader.name()?;
            }
            reader.parser.expect_token(&Token::Eq)?;
            Ok((column, reader.parser.parse_expr()?))
        });
        let (columns, values) = pairs?.into_iter().unzip();
        Ok(Values::Listed(columns, values))
    }

    fn merge(&mut self, target: &str) -> Parsed<(ModifyKind, Vec<Action>)> {
        self.expect("using")?;
        let source = self.parser.parse_table_factor()?;
        let alias = match &source {
            TableFactor::Table { alias: Some(alias), .. } | TableFactor::Derived { alias: Some(alias), .. } => {
                Some(&alias.name)
            }
            TableFactor::Table { name, .. } => name.0.last().and_then(ast::ObjectNamePart::as_ident),
            _ => None,
        };
        let alias = alias.map(identifier).map_or_else(|| self.expected("a name for the source"), Ok)?;
        self.expect("on")?;
        let (on, mut actions) = (Box::new(self.parser.parse_expr()?), Vec::new());
        while actions.is_empty() || self.is("when") {
            actions.push(self.action(target)?);
        }
        Ok((ModifyKind::Merge { source: Box::new(source), alias, on }, actions))
    }

    fn action(&mut self, target: &str) -> Parsed<Action> {
        self.expect("when")?;
        let is_matched = !self.take("not");
        self.expect("matched")?;
        let in_source = is_matched || self.take("by target") || !self.take("by source");
        let (in_target, condition) = (is_matched || !in_source, self.condition("and")?);
        self.expect("then")?;
        let effect = if self.take("do nothing") {
            Effect::Nothing
        } else if !in_target {
            self.expect("insert")?;
            Effect::Write(self.inserted_values()?)
        } else if self.take("delete") {
            Effect::Delete
        } else {
            self.expect("update")?;
            if in_source && self.is("set") && self.parser.peek_nth_token_ref(1).token == Token::Mul {
                self.parser.advance_token();
                self.parser.advance_token();
                Effect::Write(Values::OfSource)
            } else {
                Effect::Write(self.assignments(target)?)
            }
        };
        Ok(Action { in_target, in_source, condition, effect })
    }

    fn inserted_values(&mut self) -> Parsed<Values> {
        if self.parser.consume_token(&Token::Mul) || self.take("by name") {
            return Ok(Values::OfSource);
        }
        let columns = self.column_names()?;
        self.expect("values")?;
        Ok(Values::Listed(columns, self.bracketed(|reader| reader.parser.parse_expr())?))
    }
}
