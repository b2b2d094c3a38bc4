//! Statements about stored tables, views and schemas.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{self, ColumnOption};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::reader::{Parsed, Reader};
use super::{Insert, InsertedRows, Modify, Query, has_subquery, identifier};
use crate::error::Excerpt;
use crate::project::{TableName, single_quoted};
use crate::storage::{Definition, Moment};

pub(crate) enum TableCommand {
    CreateSchema { name: String, if_absent: bool },
    DropSchema { name: String, if_present: bool, cascade: bool },
    Create { name: TableName, if_exists: IfExists, content: Content },
    Drop { names: Vec<TableName>, kind: &'static str, if_present: bool },
    Rename { name: TableName, to: String },
    Restore { name: TableName, moment: Moment },
    Alter { name: TableName, alteration: Alteration },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfExists {
    Fail,
    Keep,
    Replace,
    /// Inserts the rows by the names of their columns.
    Append,
}

impl TableCommand {
    pub fn save_json(name: TableName, text: String) -> Self {
        Self::Create { name, if_exists: IfExists::Replace, content: Content::Json(text) }
    }

    pub fn delete_object(name: TableName) -> Self {
        Self::Drop { kind: "table", names: vec![name], if_present: true }
    }
}

pub(crate) enum Content {
    Json(String),
    Empty(Box<Columns>),
    /// With new names for the first columns.
    Rows(Box<Query>, Vec<String>),
    View(Excerpt, Vec<String>),
}

#[derive(Default)]
pub(crate) struct Columns {
    pub types: Vec<ast::ColumnDef>,
    pub definition: Definition,
}

/// What makes a table's next version from its last.
pub(crate) enum Alteration {
    Insert(Insert),
    Modify(Box<Modify>),
    AddColumn(Box<Columns>),
    Truncate,
    Compact,
    /// One after the other, in one commit.
    Each(Vec<Alteration>),
}

impl Alteration {
    /// Of one statement with different values. Plain rows are inserted together, since none can see another.
    pub(super) fn each(alterations: Vec<Self>) -> Self {
        let mut steps = Vec::new();
        for alteration in alterations {
            match (steps.last_mut(), alteration) {
                (
                    Some(Self::Insert(Insert { rows: InsertedRows::Values(earlier), .. })),
                    Self::Insert(Insert { rows: InsertedRows::Values(rows), .. }),
                ) if !rows.iter().flatten().any(has_subquery) => earlier.extend(rows),
                (_, other) => steps.push(other),
            }
        }
        Self::Each(steps)
    }
}

impl Reader<'_> {
    pub(super) fn table_command(&mut self) -> Parsed<Option<TableCommand>> {
        let (name, alteration) = if self.take("create") {
            return self.create().map(Some);
        } else if self.take("drop") {
            return self.drop().map(Some);
        } else if self.take("alter table") {
            return self.alter().map(Some);
        } else if self.take("restore") {
            return self.restore().map(Some);
        } else if self.take("truncate") {
            (self.named_table()?, Alteration::Truncate)
        } else if self.take("compact") {
            (self.named_table()?, Alteration::Compact)
        } else if self.take("insert") {
            self.expect("into")?;
            (self.table_name()?, Alteration::Insert(self.insert()?))
        } else if let Some((name, modify)) = self.modify()? {
            (name, Alteration::Modify(Box::new(modify)))
        } else {
            return Ok(None);
        };
        Ok(Some(TableCommand::Alter { name, alteration }))
    }

    fn named_table(&mut self) -> Parsed<TableName> {
        self.take("table");
        self.table_name()
    }

    fn create(&mut self) -> Parsed<TableCommand> {
        if self.take("schema") {
            return Ok(TableCommand::CreateSchema { if_absent: self.take("if not exists"), name: self.name()? });
        }
        let (replaces, is_view) = (self.take("or replace"), self.take("view"));
        if !is_view && !self.take("table") {
            return self.expected("TABLE, VIEW, SCHEMA or TRANSFORM");
        }
        let (if_exists, name) = (self.if_exists(replaces), self.table_name()?);
        let only_names = matches!(self.parser.peek_nth_token_ref(2).token, Token::Comma | Token::RParen);
        let content = if self.is_at_bracket() && !only_names && !is_view {
            let mut columns = Columns::default();
            self.bracketed(|reader| reader.column_or_constraint(&mut columns))?;
            Content::Empty(Box::new(columns))
        } else {
            let names = self.column_names()?;
            self.expect("as")?;
            if is_view {
                Content::View(self.query_text()?, names)
            } else {
                Content::Rows(Box::new(self.query()?), names)
            }
        };
        Ok(TableCommand::Create { name, if_exists, content })
    }

    pub(super) fn if_exists(&mut self, replaces: bool) -> IfExists {
        match replaces {
            true => IfExists::Replace,
            false if self.take("if not exists") => IfExists::Keep,
            false => IfExists::Fail,
        }
    }

    fn column_or_constraint(&mut self, Columns { types, definition }: &mut Columns) -> Parsed<()> {
        const KEPT: &str =
            "a table keeps only NOT NULL, DEFAULT, UNIQUE and PRIMARY KEY; a transform has further checks";
        if self.take("constraint") {
            self.name()?;
        }
        if self.take("primary key") {
            let names = self.bracketed(Self::name)?;
            definition.not_null.extend(names.clone());
            definition.unique.push(names);
        } else if self.take("unique") {
            definition.unique.push(self.bracketed(Self::name)?);
        } else if self.is("check") || self.is("foreign key") {
            return self.refuse(KEPT);
        } else {
            let mut column = self.parser.parse_column_def()?;
            let name = identifier(&column.name);
            for option in column.options.drain(..) {
                match option.option {
                    ColumnOption::Null => {}
                    ColumnOption::NotNull => definition.not_null.push(name.clone()),
                    ColumnOption::Default(value) => drop(definition.defaults.insert(name.clone(), as_sql(value))),
                    ColumnOption::Unique(_) => definition.unique.push(vec![name.clone()]),
                    ColumnOption::PrimaryKey(_) => {
                        definition.not_null.push(name.clone());
                        definition.unique.push(vec![name.clone()]);
                    }
                    other => return self.refuse(&format!("{other}: {KEPT}")),
                }
            }
            types.push(column);
        }
        Ok(())
    }

    fn drop(&mut self) -> Parsed<TableCommand> {
        let Some(kind) = ["table", "view", "schema"].into_iter().find(|kind| self.take(kind)) else {
            return self.expected("TABLE, VIEW, SCHEMA or TRANSFORM");
        };
        let if_present = self.take("if exists");
        if kind == "schema" {
            return Ok(TableCommand::DropSchema { name: self.name()?, if_present, cascade: self.cascade() });
        }
        let names = self.list(Self::table_name)?;
        self.cascade();
        Ok(TableCommand::Drop { names, kind, if_present })
    }

    fn cascade(&mut self) -> bool {
        !self.take("restrict") && self.take("cascade")
    }

    fn alter(&mut self) -> Parsed<TableCommand> {
        let name = self.table_name()?;
        if self.take("rename to") {
            return Ok(TableCommand::Rename { name, to: self.name()? });
        }
        if !self.take("add column") && !self.take("add") {
            return self.expected("RENAME TO or ADD COLUMN");
        }
        let mut columns = Columns::default();
        self.column_or_constraint(&mut columns)?;
        Ok(TableCommand::Alter { name, alteration: Alteration::AddColumn(Box::new(columns)) })
    }

    fn restore(&mut self) -> Parsed<TableCommand> {
        let name = self.named_table()?;
        self.expect("to")?;
        // `VERSION AS OF 3` has become `(version => 3)`.
        let is_call = self.parser.consume_token(&Token::LParen);
        let is_version = self.take("version");
        if !is_version && !self.take("timestamp") {
            return self.expected("VERSION or TIMESTAMP");
        }
        let _ = self.parser.consume_token(&Token::RArrow);
        let moment = if is_version {
            Moment::Version(self.parser.parse_literal_uint()?.try_into().unwrap_or(i64::MAX))
        } else {
            let moment = Moment::time(&self.parser.parse_literal_string()?);
            moment.map_or_else(|| self.refuse("expected a time such as '2026-10-01 12:00:00'"), Ok)?
        };
        if is_call {
            self.parser.expect_token(&Token::RParen)?;
        }
        Ok(TableCommand::Restore { name, moment })
    }
}

/// The parser prints `''` and `\'` in a text as if they were already escaped.
fn as_sql(mut value: ast::Expr) -> String {
    let _ = ast::visit_expressions_mut(&mut value, |expr| {
        if let ast::Expr::Value(literal) = expr
            && let ast::Value::SingleQuotedString(text) = &literal.value
        {
            literal.value = ast::Value::Placeholder(single_quoted(text));
        }
        ControlFlow::<()>::Continue(())
    });
    value.to_string()
}
