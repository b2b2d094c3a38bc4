//! The functions that give several rows for one.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Column, NullHandling, UnnestOptions};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, ident};
use datafusion::sql::sqlparser::ast;

use super::select::renamed;
use super::{Scope, parts_of};
use crate::error::{Error, Result};
use crate::job::project;
use crate::planner::spark::functions::member;
use crate::planner::spark::relation::Relation;
use crate::planner::spark::types::{ddl, item_of};
use crate::planner::spark::unsupported;
use crate::planner::spark::value::Value;

const NAMES: [&str; 8] =
    ["explode", "explode_outer", "posexplode", "posexplode_outer", "inline", "inline_outer", "stack", "json_tuple"];

pub(super) struct Generator {
    /// Unnested side by side, each into its column.
    pub lists: Vec<(Expr, String)>,
    pub columns: Vec<Value>,
    /// Whether a row with no items stays.
    is_outer: bool,
}

pub(super) fn is_generator(name: &str) -> bool {
    NAMES.contains(&name)
}

impl Scope<'_, '_> {
    pub(super) fn generator_in(&mut self, tree: &ast::Expr, is_outer: bool) -> Result<Option<Generator>> {
        match tree {
            ast::Expr::Nested(inner) => self.generator_in(inner, is_outer),
            ast::Expr::Function(ast::Function {
                name,
                args: ast::FunctionArguments::List(list),
                over: None,
                filter: None,
                ..
            }) if let name = parts_of(name).join(".").to_lowercase()
                && is_generator(&name) =>
            {
                let arguments = self.arguments(&list.args)?;
                self.generator(&name, arguments, is_outer).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn generator(&mut self, name: &str, arguments: Vec<Value>, is_outer: bool) -> Result<Generator> {
        let (stem, mut lists) = (name.trim_end_matches("_outer"), Vec::new());
        match (stem, &arguments[..]) {
            ("explode" | "posexplode" | "inline", [whole]) => {
                let parts = match &whole.of {
                    DataType::List(_) => vec![whole.clone().aliased("col")],
                    DataType::Map(..) => vec![
                        self.function("map_keys", arguments.clone())?.aliased("key"),
                        self.function("map_values", arguments)?.aliased("value"),
                    ],
                    other => return Err(Error::invalid(format!("{name} takes an array or a map, not {}", ddl(other)))),
                };
                if stem == "posexplode" {
                    lists.push(self.function("_positions", vec![parts[0].clone()])?.aliased("pos"));
                }
                lists.extend(parts);
            }
            ("stack", [rows, cells @ ..]) if !cells.is_empty() => {
                let rows = usize::try_from(rows.constant_number("the number of rows of stack")?)
                    .ok()
                    .filter(|rows| (1..=100_000).contains(rows));
                let rows = rows.ok_or_else(|| Error::invalid("stack gives from 1 to 100000 rows"))?;
                let width = cells.len().div_ceil(rows);
                for column in 0..width {
                    let cell =
                        |row| cells.get(row * width + column).cloned().map_or_else(|| Value::null(&DataType::Null), Ok);
                    let items: Vec<Value> = (0..rows).map(cell).collect::<Result<_>>()?;
                    let mut typed = items.iter().map(|item| &item.of).filter(|of| !of.is_null());
                    if let Some(first) = typed.next()
                        && let Some(other) = typed.find(|other| *other != first)
                    {
                        return Err(Error::invalid(format!(
                            "a column of stack has the types {} and {}",
                            ddl(first),
                            ddl(other)
                        ))
                        .with_hint("cast them to one"));
                    }
                    lists.push(self.function("array", items)?.aliased(&format!("col{column}")));
                }
            }
            ("json_tuple", [document, fields @ ..]) if !fields.is_empty() => {
                for (position, field) in fields.iter().enumerate() {
                    let found = self.function("_json_field", vec![document.clone(), field.clone()])?;
                    lists.push(self.function("array", vec![found])?.aliased(&format!("c{position}")));
                }
            }
            _ => return Err(unsupported(format!("`{name}` with {} argument(s), as a table,", arguments.len()))),
        }
        let mut generator = Generator { lists: Vec::new(), columns: Vec::new(), is_outer: is_outer || stem != name };
        for list in lists {
            let column = self.binder.spark.counter.column(&list.name);
            generator.columns.push(
                Value::new(ident(&column), item_of(&list.of).cloned().unwrap_or(DataType::Null)).aliased(&list.name),
            );
            generator.lists.push((list.expr, column));
        }
        if stem == "inline" {
            let [whole @ Value { of: DataType::Struct(fields), .. }] = &generator.columns[..] else {
                return Err(Error::invalid("inline takes an array of structs"));
            };
            generator.columns =
                fields.iter().map(|field| member(whole.clone(), field.name())).collect::<Result<_>>()?;
        }
        Ok(generator)
    }
}

impl Generator {
    pub fn named(self, names: &[ast::Ident]) -> Result<Self> {
        Ok(Self { columns: renamed(self.columns, names)?, ..self })
    }

    pub fn applied(self, input: Relation) -> Result<Relation> {
        let unnested = self.lists.iter().map(|list| Column::new_unqualified(&list.1)).collect();
        let kept: Vec<Expr> = input.plan.schema().iter().map(Expr::from).collect();
        let plan = project(
            input.plan,
            kept.into_iter().chain(self.lists.into_iter().map(|(list, column)| list.alias(column))),
        )?;
        let null_handling = if self.is_outer { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
        let options = UnnestOptions { null_handling, recursions: Vec::new() };
        Ok(Relation {
            plan: LogicalPlanBuilder::new(plan).unnest_columns_with_options(unnested, options)?.build()?,
            ..input
        })
    }
}
