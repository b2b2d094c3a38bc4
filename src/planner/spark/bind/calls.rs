//! Sorts calls into their kinds. Those whose names start with `#` come from the parser, or from a script's DataFrames.

use std::mem::replace;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::logical_expr::expr::{HigherOrderFunction, LambdaVariable};
use datafusion::logical_expr::{Expr, cast, lambda};
use datafusion::sql::sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments};
use datafusion::sql::sqlparser::parser::Parser;

use super::aggregates::is_aggregate;
use super::generators::{Generator, is_generator};
use super::literals::interval;
use super::{Scope, parts_of, refuse};
use crate::error::{Error, Excerpt, Result};
use crate::planner::spark::syntax::{parse, parse_type};
use crate::planner::spark::types::{self, ddl, item_of};
use crate::planner::spark::value::Value;
use crate::planner::spark::{kernels, unsupported};

fn expression(argument: &FunctionArg) -> Option<&ast::Expr> {
    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) = argument { Some(tree) } else { None }
}

impl Scope<'_, '_> {
    pub(super) fn call(&mut self, call: &ast::Function) -> Result<Value> {
        let word = call.name.0.last().and_then(ast::ObjectNamePart::as_ident);
        self.sorted_call(call).map_err(|error| word.into_iter().fold(error, |error, word| self.binder.at(error, word)))
    }

    fn sorted_call(&mut self, call: &ast::Function) -> Result<Value> {
        let name = parts_of(&call.name).join(".").to_lowercase();
        let nothing = ast::FunctionArgumentList { duplicate_treatment: None, args: Vec::new(), clauses: Vec::new() };
        let list = match &call.args {
            FunctionArguments::List(list) => list,
            FunctionArguments::None => &nothing,
            FunctionArguments::Subquery(_) => {
                return Err(unsupported("a query as an argument, without brackets of its own,"));
            }
        };
        refuse([
            (!call.within_group.is_empty(), "WITHIN GROUP"),
            (call.parameters != FunctionArguments::None, "a second list of arguments"),
        ])?;
        let udf = self.binder.spark.functions.get(&name).filter(|_| !self.is_definition).cloned();
        if udf.is_none() && (is_aggregate(&name) || call.over.is_some()) {
            return self.aggregate_call(&name, call, list);
        }
        if call.filter.is_some()
            || call.null_treatment.is_some()
            || list.duplicate_treatment.is_some()
            || !list.clauses.is_empty()
        {
            return Err(Error::invalid(format!("`{name}` is no aggregate function")));
        }
        match (name.as_str(), &list.args.iter().map(expression).collect::<Vec<_>>()[..]) {
            ("#only", [Some(condition), Some(inner)]) => {
                let condition = self.plain(condition, "a pivot")?.condition()?;
                let earlier = self.only.replace(condition);
                let value = self.value(inner);
                self.only = earlier;
                return value;
            }
            (_, [Some(array), Some(ast::Expr::Lambda(function))]) => return self.with_lambda(&name, array, function),
            _ if is_generator(&name) => {
                return Err(Error::invalid(format!("`{name}` gives rows, so it cannot stand inside an expression")));
            }
            _ if name.starts_with('_') && !self.is_definition => {
                return Err(unsupported(format!("the function `{name}`")));
            }
            ("#expr", _) => {
                let values = self.embedded(&ast::Expr::Function(call.clone()), &mut None)?.unwrap_or_default();
                return <[Value; 1]>::try_from(values)
                    .map(|[value]| value)
                    .map_err(|_| Error::invalid("expected one column"));
            }
            _ => {}
        }
        let arguments = self.arguments(&list.args)?;
        match udf {
            Some((udf, returns)) => self.binder.spark.call_udf(udf, &name, returns, arguments),
            None if name.starts_with('#') => self.own_call(&name, arguments),
            None => self.function(&name, arguments),
        }
    }

    /// One of Lineal's own definitions, in which the arguments are `a`, `b`, `c` and so on.
    pub fn defined(&mut self, definition: &str, arguments: Vec<Value>) -> Result<Value> {
        let text = Excerpt::named("definition", definition);
        let tree = parse(&text, Parser::parse_expr)?;
        let locals = arguments.into_iter().zip('a'..).map(|(argument, name)| argument.aliased(&name.to_string()));
        let outer = (
            replace(&mut self.binder.text, text),
            replace(&mut self.locals, locals.collect()),
            replace(&mut self.is_definition, true),
        );
        let value = self.value(&tree);
        (self.binder.text, self.locals, self.is_definition) = outer;
        value.map_err(Error::without_place)
    }

    pub(super) fn arguments(&mut self, arguments: &[FunctionArg]) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for argument in arguments {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(tree)) => match self.embedded(tree, &mut None)? {
                    Some(several) => values.extend(several),
                    None => values.push(self.value(tree)?),
                },
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => values.extend(self.star(None)?),
                FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(prefix)) => {
                    values.extend(self.star(Some(prefix))?)
                }
                other => return Err(unsupported(format!("the argument `{other}`"))),
            }
        }
        Ok(values)
    }

    /// The columns of `#expr('item')`, which is how a script passes on SQL that its user wrote.
    pub(super) fn embedded(
        &mut self,
        tree: &ast::Expr,
        generator: &mut Option<Generator>,
    ) -> Result<Option<Vec<Value>>> {
        let ast::Expr::Function(ast::Function { name, args: FunctionArguments::List(list), over, .. }) = tree else {
            return Ok(None);
        };
        let ([text], true) = (&list.args[..], parts_of(name) == ["#expr"]) else { return Ok(None) };
        let Some(ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::SingleQuotedString(text), .. })) =
            expression(text)
        else {
            return Ok(None);
        };
        let text = Excerpt::named("expression", text);
        let mut item = parse(&text, Parser::parse_select_item)?;
        match (&mut item, over) {
            (_, None) => {}
            (ast::SelectItem::UnnamedExpr(ast::Expr::Function(call)), Some(_)) if call.over.is_none() => {
                call.over.clone_from(over)
            }
            _ => return Err(Error::invalid(format!("`{text}` is not a call, so it takes no window"))),
        }
        let outer = replace(&mut self.binder.text, text);
        let values = self.item(&item, generator);
        self.binder.text = outer;
        values.map(Some)
    }

    fn own_call(&mut self, name: &str, mut arguments: Vec<Value>) -> Result<Value> {
        let text = |position: usize| {
            arguments.get(position).map_or(Ok(""), |argument| argument.constant_text("the argument")).map(str::to_owned)
        };
        match (name, arguments.len()) {
            ("#as", 2) => Ok(arguments[0].clone().aliased(&text(1)?)),
            ("#interval", 1) => interval(&text(0)?),
            ("#literal", 2) => {
                let (written, of) = (text(0)?, parse_type(&text(1)?)?);
                let value = arguments.remove(0).cast(&of)?;
                let value = value.constant().filter(|value| !value.is_null()).cloned();
                let value = Value::literal(
                    value.ok_or_else(|| Error::invalid(format!("`{written}` is not a valid {}", ddl(&of))))?,
                );
                Ok(value.clone().shown(format!("{} '{}'", ddl(&of), value.name)))
            }
            ("#cast" | "#try_cast", 2) => {
                let (to, value) = (parse_type(&text(1)?)?, arguments.remove(0));
                let (own, is_named) = (value.name.clone(), value.is_named);
                let mut result = value.clone().cast(&to)?;
                if name == "#try_cast" && value.of != to {
                    refuse([(to.is_nested(), "try_cast to a nested type")])?;
                    result = Value::kernel("try_cast", kernels::try_cast, [value, result], to.clone());
                }
                // Only at the top does Spark keep the name of a column that is cast.
                let shown = if to.is_nested() {
                    own.clone()
                } else {
                    format!("{}({own} AS {})", name[1..].to_uppercase(), ddl(&to))
                };
                Ok(if is_named { result.aliased(&own) } else { result.shown(shown) })
            }
            ("#udf", 3..) => {
                let (udf, own, returns) = (arguments[0].constant_number("a UDF")?, text(1)?, parse_type(&text(2)?)?);
                self.binder.spark.call_udf(udf, &own, returns, arguments.split_off(3))
            }
            _ => Err(unsupported(format!("the function `{name}`"))),
        }
    }

    fn with_lambda(&mut self, name: &str, array: &ast::Expr, function: &ast::LambdaFunction) -> Result<Value> {
        let array = self.value(array)?;
        let (Some(item), [parameter], "transform" | "filter" | "exists" | "forall") =
            (item_of(&array.of), &function.params[..], name)
        else {
            return Err(unsupported(format!("`{name}` with this lambda")));
        };
        let variable = self.binder.spark.counter.column(&parameter.name.value);
        let field = Arc::new(Field::new(&variable, item.clone(), true));
        let local = Value::new(Expr::LambdaVariable(LambdaVariable::new(variable.clone(), Some(field))), item.clone());
        self.locals.push(local.aliased(&parameter.name.value));
        let body = self.plain(&function.body, "a lambda");
        self.locals.pop();
        let body = body?;
        let shown = format!("{name}({}, lambdafunction({}, {}))", array.name, body.name, parameter.name.value);
        let (native, of, body) = match name {
            "filter" => ("array_filter", array.of.clone(), body.condition()?),
            "transform" => ("array_transform", types::array(body.of), body.expr),
            _ => ("array_transform", types::array(DataType::Boolean), body.condition()?),
        };
        let native =
            self.binder.names.dialect.state().higher_order_functions().get(native).ok_or_else(|| unsupported(name))?;
        let call = HigherOrderFunction::new(Arc::clone(native), vec![array.expr, lambda([variable], body)]);
        let value = Value::new(cast(Expr::HigherOrderFunction(call), of.clone()), of);
        Ok(if matches!(name, "exists" | "forall") { self.function(&format!("_{name}"), vec![value])? } else { value }
            .shown(shown))
    }
}
