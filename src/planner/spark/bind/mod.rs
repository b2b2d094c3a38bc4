//! Syntax trees to plans: `query` and `from` give relations, and the rest the values in them.

mod aggregates;
mod calls;
mod expression;
mod from;
mod generators;
mod grouping;
mod literals;
mod operators;
mod query;
mod scope;
mod select;
mod windows;

use datafusion::arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlanBuilder;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::parser::Parser;

use self::operators::compare;
pub(super) use self::operators::numeric;
pub(super) use self::scope::Scope;
use super::relation::{Attribute, Relation, is_same_name};
use super::session::Spark;
use super::syntax::parse;
use super::unsupported;
use crate::error::{At, Error, Excerpt, Result};
use crate::planner::sql::{Names, span};

pub(super) struct Binder<'b> {
    pub spark: &'b mut Spark,
    pub names: &'b Names<'b>,
    text: Excerpt,
    ctes: Vec<(String, Relation)>,
    /// The columns of the queries around a subquery, from the outermost.
    outer: Vec<Vec<Attribute>>,
    /// The nodes that have been copied, where a function or an alias is used twice.
    copied: usize,
}

impl<'b> Binder<'b> {
    pub fn new(spark: &'b mut Spark, names: &'b Names<'b>, text: &Excerpt) -> Self {
        Self { spark, names, text: text.clone(), ctes: Vec::new(), outer: Vec::new(), copied: 0 }
    }

    pub fn statement(&mut self) -> Result<Relation> {
        let relation = match parse(&self.text, Parser::parse_statement)? {
            ast::Statement::Query(query) => self.query(&query),
            ast::Statement::CreateView(view) if view.temporary && view.columns.is_empty() => self.create_view(&view),
            _ => Err(unsupported("a statement other than a query or CREATE TEMPORARY VIEW")),
        };
        relation.at(&self.text.span())
    }

    fn create_view(&mut self, view: &ast::CreateView) -> Result<Relation> {
        let name = parts_of(&view.name).join(".");
        if !view.or_replace && self.spark.views.contains_key(&name.to_lowercase()) {
            return Err(Error::invalid(format!("the view `{name}` already exists")));
        }
        let relation = self.query(&view.query)?;
        self.spark.set_view(&name, Some(relation));
        Ok(Relation::new(LogicalPlanBuilder::empty(false).build()?, Vec::new()))
    }

    pub fn with_column(&mut self, input: Relation, name: &str, of: Option<&DataType>) -> Result<Relation> {
        let (tree, place) = (parse(&self.text, Parser::parse_expr)?, self.text.span());
        let mut scope = Scope::new(self, &input);
        let value =
            scope.value(&tree).and_then(|value| value.clone().cast(of.unwrap_or(&value.of))).at(&place)?.aliased(name);
        if !scope.aggregates.is_empty() {
            return Err(place.error("a calculated field has a value for each row, so its aggregate needs OVER (…)"));
        }
        let (windows, mut values) = (scope.windows, input.values());
        match values.iter_mut().find(|known| is_same_name(&known.name, name)) {
            Some(known) => *known = value,
            None => values.push(value),
        }
        windows::applied(input, windows)?.selecting(values, Vec::new(), &mut self.spark.counter).at(&place)
    }

    /// `None` if the text is not a column of the input.
    pub fn column(&mut self, input: &Relation) -> Result<Option<Attribute>> {
        let tree = parse(&self.text, Parser::parse_expr)?;
        match Scope::new(self, input).value(&tree) {
            Err(error) if !error.message().starts_with(scope::UNKNOWN_COLUMN) => Err(error),
            found => Ok(found.ok().and_then(|value| value.attribute)),
        }
    }

    fn at(&self, error: Error, word: &ast::Ident) -> Error {
        if word.span.start.line == 0 { error } else { error.at(&span(&self.text, word.span.start, word.span.end)) }
    }
}

fn parts_of(name: &ast::ObjectName) -> Vec<String> {
    name.0.iter().filter_map(|part| Some(part.as_ident()?.value.clone())).collect()
}

/// Refuses the first clause that is present.
fn refuse<const N: usize>(clauses: [(bool, &str); N]) -> Result<()> {
    clauses.into_iter().find(|clause| clause.0).map_or(Ok(()), |(_, name)| Err(unsupported(name)))
}
