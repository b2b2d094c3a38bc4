//! Changes the names in a query's text, and nothing between them.

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, Expr, Ident, SelectItem, Spanned, TableFactor, Visit, Visitor};
use datafusion::sql::sqlparser::keywords::{
    ALL_KEYWORDS, ALL_KEYWORDS_INDEX, RESERVED_FOR_COLUMN_ALIAS, RESERVED_FOR_TABLE_ALIAS,
};
use datafusion::sql::sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use crate::planner::sql::{Query, checked_tokens, identifier, range_of};
use crate::project::{Dataset, TableName, quoted, single_quoted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Renames the columns where they stand.
    Bare,
    /// Also qualifies them, in case another table has the new name.
    Qualified,
    /// Puts a subquery that gives the old names in the table's place. This suits `*` and `USING` too.
    Subquery,
}

pub(super) struct Renaming<'r> {
    pub is_old: &'r dyn Fn(&TableName) -> bool,
    pub new: &'r Dataset,
    pub columns: &'r BTreeMap<String, String>,
    /// The old table's columns.
    pub order: &'r [&'r String],
}

impl Renaming<'_> {
    /// `query` is the parsed part of `text`.
    pub fn apply(&self, query: &Query, text: &str, style: Style) -> String {
        let mut editor = Editor {
            renaming: self,
            query,
            style,
            ctes: query.cte_mentions(),
            scopes: Vec::new(),
            outputs: Vec::new(),
            edits: BTreeMap::new(),
        };
        let ControlFlow::Continue(()) = query.ast.visit(&mut editor);
        let mut edited = query.text.to_string();
        editor.edits.iter().rev().for_each(|(&(start, end), new)| edited.replace_range(start..end, new));
        // A comment before the query may repeat it.
        let start = text.rfind(query.text.as_str()).unwrap_or(0);
        [&text[..start], &edited, &text[start + query.text.len()..]].concat()
    }

    /// The new table as SQL, and the qualifier that it has without an alias.
    fn new_name(&self) -> (String, Option<String>) {
        match self.new {
            Dataset::Table(name) if !name.is_bare() => {
                let parts: Vec<String> =
                    name.connection.iter().chain([&name.schema, &name.name]).map(|part| spelled(part)).collect();
                (parts.join("."), Some(spelled(&name.name)))
            }
            Dataset::File(path) => (single_quoted(path), None),
            named => (spelled(&named.to_string()), Some(spelled(&named.to_string()))),
        }
    }
}

/// In quotes only if it needs them.
fn spelled(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_lowercase() || first == '_')
        && name.chars().all(|rest| rest.is_lowercase() || rest.is_ascii_digit() || rest == '_');
    let keyword = ALL_KEYWORDS.binary_search(&name.to_uppercase().as_str()).map(|index| ALL_KEYWORDS_INDEX[index]);
    let is_reserved = keyword.is_ok_and(|keyword| {
        RESERVED_FOR_COLUMN_ALIAS.contains(&keyword) || RESERVED_FOR_TABLE_ALIAS.contains(&keyword)
    });
    if is_plain && !is_reserved { name.to_owned() } else { quoted(name) }
}

struct Editor<'e> {
    renaming: &'e Renaming<'e>,
    query: &'e Query,
    style: Style,
    ctes: Vec<Span>,
    /// For each enclosing query and `SELECT`, the old table's qualifiers there, with what each becomes.
    scopes: Vec<Vec<(String, String)>>,
    /// The places of the names in `ORDER BY` that mean an output column.
    outputs: Vec<Span>,
    edits: BTreeMap<(usize, usize), String>,
}

impl Editor<'_> {
    fn range(&self, span: Span) -> Range<usize> {
        range_of(&self.query.text, span.start, span.end)
    }

    fn replace(&mut self, span: Span, text: String) {
        let range = self.range(span);
        self.edits.insert((range.start, range.end), text);
    }

    /// The parser gives a path in single quotes no place, so it is the next such token that stands where a table can.
    fn place_of(&self, table: &ast::ObjectName) -> Span {
        let Some(path) = table.0[0].as_ident().filter(|name| name.span == Span::empty()) else { return table.span() };
        let tokens = checked_tokens(&self.query.text).unwrap_or_default();
        let is_table = |pair: &[TokenWithSpan], before: &[&str]| {
            let range = self.range(pair[1].span);
            // After a comma it may be a plain text, so that comes second.
            before.contains(&pair[0].to_string().to_lowercase().as_str())
                && matches!(&pair[1].token, Token::SingleQuotedString(text) if *text == path.value)
                && !self.edits.contains_key(&(range.start, range.end))
        };
        let find = |before: &[&str]| tokens.windows(2).find(|pair| is_table(pair, before));
        find(&["from", "join"]).or_else(|| find(&[","])).map_or(path.span, |pair| pair[1].span)
    }

    fn old_table<'f>(&self, factor: &'f TableFactor) -> Option<(&'f ast::ObjectName, Option<&'f Ident>)> {
        let TableFactor::Table { name, alias, args: None, .. } = factor else { return None };
        let table = TableName::of(&object_name_to_table_reference(name.clone(), true).ok()?);
        ((self.renaming.is_old)(&table) && !self.ctes.contains(&name.span()))
            .then_some((name, alias.as_ref().map(|alias| &alias.name)))
    }

    fn qualifiers(&self, select: &ast::Select) -> Vec<(String, String)> {
        let factors = select
            .from
            .iter()
            .flat_map(|tables| [&tables.relation].into_iter().chain(tables.joins.iter().map(|join| &join.relation)));
        let qualifier = |(name, alias): (&ast::ObjectName, Option<&Ident>)| {
            let own = identifier(alias.or(name.0.last()?.as_ident())?);
            let renamed = self.renaming.new_name().1.filter(|_| alias.is_none());
            Some((own.clone(), renamed.unwrap_or_else(|| alias.map_or_else(|| spelled(&own), ToString::to_string))))
        };
        factors.filter_map(|factor| self.old_table(factor)).filter_map(qualifier).collect()
    }

    /// The new name of a column of the old table, if it has one.
    fn renamed(&self, column: &Ident) -> Option<&String> {
        let (name, columns) = (identifier(column), self.renaming.columns);
        columns.get(&name).or_else(|| columns.get(&name.to_lowercase())).filter(|new| **new != name)
    }

    /// The column that an expression names, and the qualifier that it gets.
    fn old_column<'x>(&self, expr: &'x Expr) -> Option<(&'x Ident, &String)> {
        match expr {
            Expr::Identifier(column) if !self.outputs.contains(&column.span) => {
                Some((column, &self.scopes.last()?.first()?.1))
            }
            Expr::CompoundIdentifier(parts) if let [.., table, column] = &parts[..] => {
                self.scopes.iter().flatten().rfind(|known| known.0 == identifier(table)).map(|known| (column, &known.1))
            }
            _ => None,
        }
    }
}

impl Visitor for Editor<'_> {
    type Break = std::convert::Infallible;

    /// `ORDER BY` belongs to the query, but sees the tables of its `SELECT`.
    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Self::Break> {
        let select = query.body.as_select();
        self.scopes.push(select.map(|select| self.qualifiers(select)).unwrap_or_default());
        let is_output = |name: &Ident| {
            select.iter().flat_map(|select| &select.projection).any(|item| match item {
                SelectItem::ExprWithAlias { alias: own, .. } | SelectItem::UnnamedExpr(Expr::Identifier(own)) => {
                    identifier(own) == identifier(name)
                }
                _ => false,
            })
        };
        if let Some(ast::OrderByKind::Expressions(keys)) = query.order_by.as_ref().map(|order| &order.kind) {
            self.outputs.extend(
                keys.iter()
                    .filter(|key| matches!(&key.expr, Expr::Identifier(name) if is_output(name)))
                    .map(|key| key.expr.span()),
            );
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Self::Break> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    /// A renamed column that is selected as it is keeps its name by an alias.
    fn pre_visit_select(&mut self, select: &ast::Select) -> ControlFlow<Self::Break> {
        self.scopes.push(self.qualifiers(select));
        for item in select.projection.iter().filter(|_| self.style != Style::Subquery) {
            if let SelectItem::UnnamedExpr(expr) = item
                && let Some((column, _)) = self.old_column(expr).filter(|(column, _)| self.renamed(column).is_some())
            {
                let end = self.range(column.span).end;
                let keyword = if self.query.text.contains("SELECT") { "AS" } else { "as" };
                self.edits.insert((end, end), format!(" {keyword} {column}"));
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, _: &ast::Select) -> ControlFlow<Self::Break> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Self::Break> {
        if let Some((name, alias)) = self.old_table(factor) {
            let (mut table, qualifier) = self.renaming.new_name();
            if self.style == Style::Subquery {
                let pairs = self
                    .renaming
                    .order
                    .iter()
                    .filter_map(|&old| Some((spelled(old), spelled(self.renaming.columns.get(old)?))));
                let columns: Vec<String> =
                    pairs.map(|(old, new)| if old == new { new } else { format!("{new} AS {old}") }).collect();
                table = format!("(SELECT {} FROM {table})", columns.join(", "));
            }
            let needs_alias = alias.is_none()
                && (self.style == Style::Subquery || (self.style == Style::Qualified && qualifier.is_none()));
            if let Some(own) = name.0.last().and_then(ast::ObjectNamePart::as_ident).filter(|_| needs_alias) {
                table += &format!(" AS {}", spelled(&identifier(own)));
            }
            self.replace(self.place_of(name), table);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Self::Break> {
        if let Some((column, qualifier)) = self.old_column(expr).filter(|_| self.style != Style::Subquery) {
            let name = self.renamed(column).map_or_else(|| column.to_string(), |new| spelled(new));
            let is_qualified = matches!(expr, Expr::CompoundIdentifier(_))
                || (self.style == Style::Qualified && self.renamed(column).is_some());
            let text = if is_qualified { format!("{qualifier}.{name}") } else { name };
            if !text.eq_ignore_ascii_case(&expr.to_string()) || text.contains('"') {
                self.replace(expr.span(), text);
            }
        }
        ControlFlow::Continue(())
    }
}
