//! What the names in an expression mean.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, out_ref_col};
use datafusion::sql::sqlparser::ast;

use super::Binder;
use crate::error::{Error, Result};
use crate::planner::spark::functions::member;
use crate::planner::spark::relation::{Attribute, Relation, is_same_name};
use crate::planner::spark::value::Value;

pub(super) const UNKNOWN_COLUMN: &str = "unknown column";
/// Nesting what uses its argument twice doubles the expression with each level.
const MAX_COPIED_NODES: usize = 200_000;

pub(in crate::planner::spark) struct Scope<'s, 'b> {
    pub binder: &'s mut Binder<'b>,
    pub(super) input: &'s Relation,
    /// The parameters of lambdas and of functions that are defined in SQL, from the outermost.
    pub locals: Vec<Value>,
    /// What has been selected so far.
    pub(super) aliases: Vec<Value>,
    pub(super) prefers_aliases: bool,
    pub(super) sees_dropped: bool,
    /// Whether the text is one of Lineal's own definitions, which may call the functions that start with `_`.
    pub is_definition: bool,
    pub(super) named_windows: &'s [ast::NamedWindowDefinition],
    /// Holds every aggregate to some rows.
    pub(super) only: Option<Expr>,
    /// The calls that have been met, each with the column that stands for it.
    pub(super) aggregates: Vec<(Expr, String)>,
    pub(super) windows: Vec<(Expr, String)>,
}

impl<'s, 'b> Scope<'s, 'b> {
    pub(super) fn new(binder: &'s mut Binder<'b>, input: &'s Relation) -> Self {
        let (locals, aliases, aggregates, windows) = Default::default();
        Self {
            binder,
            input,
            locals,
            aliases,
            prefers_aliases: false,
            sees_dropped: false,
            is_definition: false,
            named_windows: &[],
            only: None,
            aggregates,
            windows,
        }
    }

    /// A value that may hold no aggregate and no window.
    pub(super) fn plain(&mut self, tree: &ast::Expr, clause: &str) -> Result<Value> {
        let (aggregates, windows) = (std::mem::take(&mut self.aggregates), std::mem::take(&mut self.windows));
        let value = self.value(tree)?;
        if !self.aggregates.is_empty() || !self.windows.is_empty() {
            return Err(Error::invalid(format!(
                "{clause} cannot hold an aggregate or a window function, as `{}` does",
                value.name
            )));
        }
        (self.aggregates, self.windows) = (aggregates, windows);
        Ok(value)
    }

    pub fn copy(&mut self, value: &Value) -> Result<Value> {
        value.expr.apply(|_| {
            self.binder.copied += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        if self.binder.copied > MAX_COPIED_NODES {
            return Err(Error::invalid(format!(
                "the expressions expand to more than {MAX_COPIED_NODES} nodes, the limit"
            ))
            .with_hint("compute the inner parts as columns first"));
        }
        Ok(value.clone())
    }

    /// A column, and then fields of it.
    pub(super) fn named(&mut self, words: &[&ast::Ident]) -> Result<Value> {
        let parts: Vec<&str> = words.iter().map(|word| word.value.as_str()).collect();
        let found = self.find(&parts).and_then(|found| found.ok_or_else(|| self.unknown(&parts)));
        let with_fields =
            found.and_then(|(value, used)| parts[used..].iter().try_fold(value, |value, field| member(value, field)));
        with_fields.map_err(|error| self.binder.at(error, words[words.len() - 1]))
    }

    fn unknown(&self, parts: &[&str]) -> Error {
        let name = if parts[0].starts_with('#') {
            "of another DataFrame".to_owned()
        } else {
            format!("`{}`", parts.join("."))
        };
        Error::invalid(format!("{UNKNOWN_COLUMN} {name}")).suggesting(parts[parts.len() - 1], self.input.names())
    }

    /// Also tells how many of the parts it took.
    fn find(&mut self, parts: &[&str]) -> Result<Option<(Value, usize)>> {
        let is_it = |value: &&Value| is_same_name(&value.name, parts[0]);
        let alias = self.aliases.iter().filter(|alias| alias.is_named).find(is_it);
        let early = self.locals.iter().rfind(is_it).or(alias.filter(|_| self.prefers_aliases));
        let input = self.input;
        let mut column = None;
        if early.is_none() {
            let has_qualifier = among(&input.join_keys, parts).ok().flatten().filter(|(_, used)| *used == 2);
            column = has_qualifier.or(among(&input.columns, parts)?);
            column = column.or_else(|| among(&input.join_keys, parts).ok().flatten());
        }
        if let Some(value) = early.or(alias.filter(|_| column.is_none())).cloned() {
            return Ok(Some((self.copy(&value)?, 1)));
        }
        if self.sees_dropped {
            column = column.or_else(|| input.dropped.chunks(1).find_map(|one| among(one, parts).ok().flatten()));
        }
        if let Some((attribute, used)) = column {
            // Spark names the column as it is typed.
            let name = if parts[0].starts_with('#') && reference(parts[0]).is_some() {
                &attribute.name
            } else {
                parts[used - 1]
            };
            return Ok(Some((Value { name: name.to_owned(), ..Value::of_attribute(attribute) }, used)));
        }
        for level in self.binder.outer.iter().rev() {
            if let Some((Attribute { column, of, name, .. }, used)) = among(level, parts)? {
                let expr = out_ref_col(DataType::clone(of), Column::new_unqualified(column));
                return Ok(Some((Value::new(expr, of.clone()).aliased(name), used)));
            }
        }
        Ok(None)
    }

    /// `*`, `table.*` or `struct.*`.
    pub(super) fn star(&mut self, prefix: Option<&ast::ObjectName>) -> Result<Vec<Value>> {
        let Some(prefix) = prefix else { return Ok(self.input.values()) };
        let words: Vec<&ast::Ident> = prefix.0.iter().filter_map(ast::ObjectNamePart::as_ident).collect();
        let is_own = |each: &&Attribute| matches!((&each.qualifier, &words[..]), (Some(own), [word]) if is_same_name(own, &word.value));
        let own: Vec<Value> =
            self.input.join_keys.iter().chain(&self.input.columns).filter(is_own).map(Value::of_attribute).collect();
        if !own.is_empty() {
            return Ok(own);
        }
        let whole = self.named(&words)?;
        let DataType::Struct(fields) = &whole.of else {
            return Err(Error::invalid(format!("`{prefix}` is neither a table nor a struct")));
        };
        fields.iter().map(|field| member(whole.clone(), field.name())).collect()
    }
}

/// `#FRAME:POSITION:ORIGIN`, which is how a script points at a column of one DataFrame.
fn reference(name: &str) -> Option<(u64, usize, u64)> {
    let mut numbers = name.strip_prefix('#')?.split(':');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

pub(super) fn among<'a>(attributes: &'a [Attribute], parts: &[&str]) -> Result<Option<(&'a Attribute, usize)>> {
    let all = |test: &dyn Fn(&Attribute) -> bool| attributes.iter().filter(|each| test(each)).collect::<Vec<_>>();
    let is_qualified = |each: &Attribute| {
        parts.len() > 1
            && each.qualifier.as_ref().is_some_and(|own| is_same_name(own, parts[0]))
            && is_same_name(&each.name, parts[1])
    };
    type Test<'t> = Box<dyn Fn(&Attribute) -> bool + 't>;
    // From the most exact test to the least.
    let tests: Vec<(Test<'_>, usize)> = match reference(parts[0]) {
        Some((frame, position, origin)) => vec![
            (Box::new(move |each| each.joined_as.contains(&frame) && each.frames.contains(&(frame, position))), 1),
            (Box::new(move |each| each.origin == origin && each.frames.contains(&(frame, position))), 1),
            (Box::new(move |each| each.origin == origin), 1),
        ],
        None => vec![(Box::new(is_qualified), 2), (Box::new(|each| is_same_name(&each.name, parts[0])), 1)],
    };
    let Some((found, used)) = tests.iter().map(|(test, used)| (all(test), *used)).find(|(found, _)| !found.is_empty())
    else {
        return Ok(None);
    };
    if found.iter().any(|other| other.column != found[0].column) {
        return Err(Error::invalid(format!("the column `{}` is ambiguous", found[0].name))
            .with_hint("give each side of the join an alias, and qualify the name"));
    }
    Ok(Some((found[0], used)))
}
