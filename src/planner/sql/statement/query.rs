use std::collections::BTreeSet;
use std::ops::ControlFlow;

use datafusion::common::TableReference;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{self, Spanned, Visit, Visitor};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Span, Token, Tokenizer};

use super::reader::{PARSER_DEPTH, identifier, parse_whole};
use crate::error::{Error, Excerpt, Result};
use crate::planner::sql::script::{checked_tokens, split};
use crate::project::TableName;

/// A parsed query and the text that its positions refer to.
#[derive(Clone)]
pub(crate) struct Query {
    pub ast: ast::Query,
    pub text: Excerpt,
}

impl Query {
    pub fn parse(text: &Excerpt) -> Result<Self> {
        // Splitting takes a pass of the tokenizer, which a text with nothing around its query can do without.
        let is_bare = text.trim_start().starts_with(char::is_alphabetic) && !text.contains(';');
        match if is_bare { vec![text.part(text.trim())] } else { split(text)? }.as_slice() {
            [only] => Ok(Self { ast: *parse_whole(only, Parser::parse_query)?, text: only.clone() }),
            [] => Err(text.error("there is no query here")),
            [_, second, ..] => Err(second.error("expected one query, but a second statement follows")),
        }
    }

    /// The bare arguments of the aggregates that take only numbers.
    pub fn summed_columns(&self) -> BTreeSet<String> {
        let mut columns = BTreeSet::new();
        let _ = ast::visit_expressions(&self.ast, |expr| {
            if let ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }) = expr
                && ["sum", "avg", "median", "stddev"].contains(&name.to_string().to_lowercase().as_str())
                && let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument))] = &list.args[..]
            {
                match argument {
                    ast::Expr::Identifier(column) => columns.extend([identifier(column)]),
                    ast::Expr::CompoundIdentifier(parts) => columns.extend(parts.last().map(identifier)),
                    _ => {}
                }
            }
            ControlFlow::<()>::Continue(())
        });
        columns
    }

    /// The names in its `FROM` clauses that are not those of CTEs.
    pub fn tables(&self) -> BTreeSet<TableName> {
        self.mentions().tables
    }

    /// The places of those that are.
    pub fn cte_mentions(&self) -> Vec<Span> {
        self.mentions().ctes
    }

    fn mentions(&self) -> Mentions {
        let mut mentions = Mentions::default();
        let ControlFlow::Continue(()) = self.ast.visit(&mut mentions);
        mentions
    }
}

/// As [`Query::tables`]. Of a text that does not parse, the names that follow `FROM` and `JOIN`, which may be too many.
pub(crate) fn tables_in(text: &Excerpt) -> BTreeSet<TableName> {
    if let Ok(query) = Query::parse(text) {
        return query.tables();
    }
    let mut parser = Parser::new(&GenericDialect).with_tokens_with_locations(checked_tokens(text).unwrap_or_default());
    let mut tables = BTreeSet::new();
    loop {
        match parser.next_token().token {
            Token::EOF => return tables,
            Token::Word(word) if matches!(word.keyword, Keyword::FROM | Keyword::JOIN) => {
                let name = parser.try_parse(|parser| parser.parse_object_name(false)).ok();
                tables.extend(
                    name.and_then(|name| Some(TableName::of(&object_name_to_table_reference(name, true).ok()?))),
                );
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Mentions {
    tables: BTreeSet<TableName>,
    ctes: Vec<Span>,
    /// For each enclosing query, its CTEs that are in scope, and those whose own query is still to be visited.
    scopes: Vec<(Vec<String>, Vec<String>)>,
}

impl Visitor for Mentions {
    type Break = std::convert::Infallible;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Self::Break> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        let names: Vec<String> = tables.rev().map(|table| identifier(&table.alias.name)).collect();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        self.scopes.push(if is_recursive { (names, Vec::new()) } else { (Vec::new(), names) });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<Self::Break> {
        self.scopes.pop();
        // A query's CTEs are the first queries in it.
        if let Some((visible, waiting)) = self.scopes.last_mut() {
            visible.extend(waiting.pop());
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &ast::TableFactor) -> ControlFlow<Self::Break> {
        let ast::TableFactor::Table { name, args, .. } = factor else { return ControlFlow::Continue(()) };
        // A call that starts with a named argument reads an earlier version. Any other is that of a function.
        if let Some(ast::FunctionArg::Unnamed(first)) = args.as_ref().and_then(|call| call.args.first()) {
            if let ast::FunctionArgExpr::Expr(ast::Expr::Value(path)) = first {
                self.tables.extend(path.value.clone().into_string().map(|path| TableName::bare(&path)));
            }
            return ControlFlow::Continue(());
        }
        let is_cte = |reference: &TableReference| {
            let mut visible = self.scopes.iter().flat_map(|scope| &scope.0);
            reference.schema().is_none() && visible.any(|name| name == reference.table())
        };
        match object_name_to_table_reference(name.clone(), true) {
            Ok(reference) if is_cte(&reference) => self.ctes.push(name.span()),
            reference => self.tables.extend(reference.ok().as_ref().map(TableName::of)),
        }
        ControlFlow::Continue(())
    }
}

/// The names that the text writes in double quotes.
pub(crate) fn quoted_names(text: &Excerpt) -> BTreeSet<String> {
    let tokens = if text.contains('"') { checked_tokens(text).unwrap_or_default() } else { Vec::new() };
    let quoted = |token| if let Token::Word(word) = token { word.quote_style.map(|_| word.value) } else { None };
    tokens.into_iter().filter_map(|token| quoted(token.token)).collect()
}

/// A query that Lineal writes itself. `$1`, `$2` and so on stand for `parts`.
pub(crate) fn template(sql: &str, parts: &[ast::Expr]) -> Result<ast::Query> {
    let mut tokens = Tokenizer::new(&GenericDialect, sql).tokenize().map_err(|cause| Error::internal(cause.message))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let parsed = Parser::new(&GenericDialect).with_recursion_limit(PARSER_DEPTH).with_tokens(tokens).parse_query();
    let mut ast = *parsed.map_err(|cause| Error::internal(format!("{cause} in {sql}")))?;
    let _ = ast::visit_expressions_mut(&mut ast, |expr| {
        if let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Placeholder(name), .. }) = expr
            && let Some(part) = name[1..].parse::<usize>().ok().and_then(|number| parts.get(number.checked_sub(1)?))
        {
            *expr = ast::Expr::Nested(Box::new(part.clone()));
        }
        ControlFlow::<()>::Continue(())
    });
    Ok(ast)
}
