//! JavaScript, as oxc parses it, to the tree: expressions. An operator that the tree lacks becomes a call.

use oxc_ast::ast as js;
use oxc_span::GetSpan;

use super::javascript::Converter;
use super::{
    Binary, Comparison, Expression, ExpressionKind, FieldReference, Literal, Port, Side, Statement, StatementKind,
    unsupported,
};
use crate::error::{Result, Span};

/// Their members are functions of the library, under names such as `Math.abs`.
const NAMESPACES: [&str; 8] = ["Math", "Number", "Date", "JSON", "console", "Object", "Array", "String"];

fn call(name: &str, arguments: Vec<Expression>) -> ExpressionKind {
    ExpressionKind::Call(name.to_owned(), arguments)
}

impl Converter<'_> {
    pub(super) fn expression(&self, expression: &js::Expression<'_>) -> Result<Expression> {
        let span = self.span(expression.span());
        Ok(Expression { kind: self.nested(&span, || self.expression_kind(expression, &span))?, span })
    }

    fn expression_kind(&self, expression: &js::Expression<'_>, span: &Span) -> Result<ExpressionKind> {
        use js::Expression as Js;
        let boxed = |expression| self.expression(expression).map(Box::new);
        Ok(match expression {
            Js::ParenthesizedExpression(inner) => self.expression(&inner.expression)?.kind,
            Js::NullLiteral(_) => ExpressionKind::Literal(Literal::Null),
            Js::BooleanLiteral(literal) => ExpressionKind::Literal(Literal::Boolean(literal.value)),
            Js::StringLiteral(literal) => Expression::text(&literal.value, span).kind,
            Js::NumericLiteral(literal) => ExpressionKind::Literal(self.number(literal)),
            Js::RegExpLiteral(literal) => {
                let parts = [literal.regex.pattern.text.to_string(), literal.regex.flags.to_string()];
                call("new RegExp", parts.map(|part| Expression::text(&part, span)).into())
            }
            Js::Identifier(id) if id.name == "undefined" => ExpressionKind::Literal(Literal::Null),
            Js::Identifier(id) => ExpressionKind::Name(id.name.to_string()),
            Js::TemplateLiteral(template) => {
                let mut parts = Vec::new();
                for (index, quasi) in template.quasis.iter().enumerate() {
                    parts.push(Expression::text(quasi.value.cooked.as_deref().unwrap_or_default(), span));
                    parts.extend(template.expressions.get(index).map(|value| self.expression(value)).transpose()?);
                }
                call("concat", parts)
            }
            Js::UnaryExpression(unary) => match (unary.operator.as_str(), self.expression(&unary.argument)?) {
                ("!", operand) => ExpressionKind::Not(Box::new(operand)),
                ("-", operand) => ExpressionKind::Negate(Box::new(operand)),
                ("+", operand) => call("Number", vec![operand]),
                ("delete", Expression { kind: ExpressionKind::Index(whole, part), .. }) => {
                    call(".delete", vec![*whole, *part])
                }
                (name @ ("typeof" | "~"), operand) => call(name, vec![operand]),
                (other, _) => return Err(unsupported(span, &format!("this use of `{other}` is"))),
            },
            Js::BinaryExpression(binary) => combined(
                self.expression(&binary.left)?,
                binary.operator.as_str(),
                self.expression(&binary.right)?,
                span,
            )?,
            Js::LogicalExpression(logic) => {
                combined(self.expression(&logic.left)?, logic.operator.as_str(), self.expression(&logic.right)?, span)?
            }
            Js::ConditionalExpression(choice) => ExpressionKind::Conditional(Box::new([
                self.expression(&choice.test)?,
                self.expression(&choice.consequent)?,
                self.expression(&choice.alternate)?,
            ])),
            Js::AssignmentExpression(assignment) => {
                let simple = assignment.left.as_simple_assignment_target();
                let target = self.target(simple.ok_or_else(|| unsupported(span, "assigning to a pattern is"))?)?;
                let (symbol, mut value) =
                    (assignment.operator.as_str().trim_end_matches('='), boxed(&assignment.right)?);
                let operator = operator(symbol);
                if operator.is_none() && !symbol.is_empty() {
                    let old =
                        target.place_again().ok_or_else(|| unsupported(span, &format!("`{symbol}=` on an item is")))?;
                    value = Box::new(Expression { kind: combined(old, symbol, *value, span)?, span: span.clone() });
                }
                ExpressionKind::Assignment { target: Box::new(target), operator, value, gives_old: false }
            }
            Js::UpdateExpression(update) => ExpressionKind::Assignment {
                target: Box::new(self.target(&update.argument)?),
                operator: operator(&update.operator.as_str()[..1]),
                value: Box::new(Expression::literal(Literal::Integer(1), span)),
                gives_old: !update.prefix,
            },
            Js::NewExpression(new) if let Js::Identifier(id) = &new.callee => {
                call(&format!("new {}", id.name), self.arguments(&new.arguments)?)
            }
            Js::ThisExpression(_) => return Err(unsupported(span, "`this` is")),
            Js::CallExpression(call) => self.call(call, span)?,
            // A member or a method of null gives null anyway, which is what `?.` asks for.
            Js::ChainExpression(chain) => match (&chain.expression, chain.expression.as_member_expression()) {
                (js::ChainElement::CallExpression(call), _) => self.call(call, span)?,
                (_, Some(member)) => self.member(member, span)?,
                _ => return Err(unsupported(span, "this expression is")),
            },
            Js::ArrayExpression(array) => self.spread(
                array.elements.iter().map(|item| match item {
                    js::ArrayExpressionElement::SpreadElement(spread) => Ok((true, self.expression(&spread.argument)?)),
                    other => Ok((
                        false,
                        other
                            .as_expression()
                            .map_or(Ok(Expression::literal(Literal::Null, span)), |own| self.expression(own))?,
                    )),
                }),
                span,
            )?,
            Js::ObjectExpression(object) => self.object(object, span)?,
            Js::FunctionExpression(function) => ExpressionKind::Function(Box::new(self.function(function)?)),
            Js::ArrowFunctionExpression(arrow) if !arrow.r#async => {
                let body = match &arrow.body {
                    js::ArrowFunctionBody::FunctionBody(body) => self.statements(&body.statements)?,
                    value => {
                        let kind = StatementKind::Return(Some(self.expression(value.to_expression())?));
                        vec![Statement { kind, span: span.clone() }]
                    }
                };
                ExpressionKind::Function(Box::new(self.with_parameters(
                    String::new(),
                    &arrow.params,
                    body,
                    span.clone(),
                )?))
            }
            other => match other.as_member_expression() {
                Some(member) => self.member(member, span)?,
                None => return Err(unsupported(span, "this expression is")),
            },
        })
    }

    fn target(&self, target: &js::SimpleAssignmentTarget<'_>) -> Result<Expression> {
        let span = self.span(target.span());
        let kind = match (target, target.as_member_expression()) {
            (js::SimpleAssignmentTarget::AssignmentTargetIdentifier(id), _) => {
                ExpressionKind::Name(id.name.to_string())
            }
            (_, Some(member)) => match self.member(member, &span)? {
                ExpressionKind::Call(_, mut whole) if whole.len() == 1 => {
                    ExpressionKind::Index(Box::new(whole.remove(0)), Box::new(Expression::text("length", &span)))
                }
                other => other,
            },
            _ => return Err(unsupported(&span, "this target is")),
        };
        Ok(Expression { kind, span })
    }

    fn number(&self, literal: &js::NumericLiteral<'_>) -> Literal {
        let text = self.code[literal.span.start as usize..literal.span.end as usize].replace('_', "");
        let is_decimal = literal.base.is_base_10();
        match text.parse() {
            Ok(whole) if is_decimal => Literal::whole(whole),
            _ if is_decimal => Literal::fractional(&text).unwrap_or(Literal::Number(literal.value)),
            _ => Literal::whole(literal.value as i64),
        }
    }

    /// A list of items, each with whether it is spread.
    fn spread(&self, items: impl Iterator<Item = Result<(bool, Expression)>>, span: &Span) -> Result<ExpressionKind> {
        let items: Vec<_> = items.collect::<Result<_>>()?;
        if items.iter().all(|(is_spread, _)| !is_spread) {
            return Ok(ExpressionKind::List(items.into_iter().map(|(_, item)| item).collect()));
        }
        let part = |(is_spread, item)| Expression {
            kind: if is_spread { call("Array.from", vec![item]) } else { ExpressionKind::List(vec![item]) },
            span: span.clone(),
        };
        Ok(call(".concat", items.into_iter().map(part).collect()))
    }

    fn object(&self, object: &js::ObjectExpression<'_>, span: &Span) -> Result<ExpressionKind> {
        let (mut parts, mut pairs) = (Vec::new(), Vec::new());
        let map = |pairs| Expression { kind: ExpressionKind::Map(pairs), span: span.clone() };
        for property in &object.properties {
            match property {
                js::ObjectPropertyKind::SpreadProperty(spread) => {
                    parts.extend([map(std::mem::take(&mut pairs)), self.expression(&spread.argument)?]);
                }
                js::ObjectPropertyKind::ObjectProperty(own) if own.kind == js::PropertyKind::Init => {
                    pairs.push((self.key(&own.key)?, self.expression(&own.value)?));
                }
                js::ObjectPropertyKind::ObjectProperty(_) => return Err(unsupported(span, "`get` and `set` are")),
            }
        }
        Ok(if parts.is_empty() {
            map(pairs).kind
        } else {
            call("Object.assign", parts.into_iter().chain([map(pairs)]).collect())
        })
    }

    pub(super) fn key(&self, key: &js::PropertyKey<'_>) -> Result<Expression> {
        let span = self.span(key.span());
        match (key.as_expression(), key.static_name()) {
            (Some(computed), _) => self.expression(computed),
            (_, name) => Ok(Expression::text(&name.unwrap_or_default(), &span)),
        }
    }

    pub(super) fn arguments(&self, arguments: &[js::Argument<'_>]) -> Result<Vec<Expression>> {
        let convert = |argument: &js::Argument<'_>| match argument.as_expression() {
            Some(expression) => self.expression(expression),
            None => Err(unsupported(&self.span(argument.span()), "`...` in this call is")),
        };
        arguments.iter().map(convert).collect()
    }

    fn call(&self, written: &js::CallExpression<'_>, span: &Span) -> Result<ExpressionKind> {
        let (object, method) = match &written.callee {
            js::Expression::Identifier(id) => return Ok(call(&id.name, self.arguments(&written.arguments)?)),
            js::Expression::StaticMemberExpression(member) => (&member.object, member.property.name.as_str()),
            other => {
                let arguments = [self.expression(other)?].into_iter().chain(self.arguments(&written.arguments)?);
                return Ok(call("()", arguments.collect()));
            }
        };
        let (name, mut arguments, rest) = match (object, written.arguments.first()) {
            (js::Expression::Identifier(id), _) if NAMESPACES.contains(&id.name.as_str()) => {
                (format!("{}.{method}", id.name), Vec::new(), 0)
            }
            (js::Expression::RegExpLiteral(regex), _) if method == "test" => {
                return Ok(call(
                    "containsMatch",
                    self.arguments(&written.arguments)?.into_iter().chain([self.regex(regex)]).collect(),
                ));
            }
            // A literal is a new object each time, so its search starts at the start.
            (js::Expression::RegExpLiteral(regex), _) if method == "exec" => {
                let pattern = Expression { kind: call("new RegExp", vec![self.regex(regex)]), span: span.clone() };
                return Ok(call(".match", self.arguments(&written.arguments)?.into_iter().chain([pattern]).collect()));
            }
            (_, Some(js::Argument::RegExpLiteral(regex))) if method == "replace" || method == "replaceAll" => {
                let is_global = regex.regex.flags.contains(js::RegExpFlags::G);
                let name = if is_global { ".replace(/all/)" } else { ".replace(/first/)" };
                (name.to_owned(), vec![self.expression(object)?, self.regex(regex)], 1)
            }
            _ => (format!(".{method}"), vec![self.expression(object)?], 0),
        };
        let is_spread = |argument: &js::Argument<'_>| matches!(argument, js::Argument::SpreadElement(_));
        if written.arguments.iter().any(is_spread) && ["Math.min", "Math.max", ".push"].contains(&name.as_str()) {
            let items = written.arguments.iter().map(|argument| match argument {
                js::Argument::SpreadElement(spread) => Ok((true, self.expression(&spread.argument)?)),
                other => Ok((false, self.expression(other.to_expression())?)),
            });
            arguments.push(Expression { kind: self.spread(items, span)?, span: span.clone() });
            return Ok(call(if name == ".push" { "copy" } else { &name }, arguments));
        }
        arguments.extend(self.arguments(&written.arguments[rest..])?);
        Ok(ExpressionKind::Call(name, arguments))
    }

    fn regex(&self, literal: &js::RegExpLiteral<'_>) -> Expression {
        let pattern = crate::script::library::with_flags(&literal.regex.pattern.text, &literal.regex.flags.to_string());
        Expression::text(&pattern, &self.span(literal.span))
    }

    fn member(&self, member: &js::MemberExpression<'_>, span: &Span) -> Result<ExpressionKind> {
        let name = member.static_property_name();
        if let (js::Expression::Identifier(id), js::MemberExpression::ComputedMemberExpression(record)) =
            (member.object(), member)
            && let Some((_, side)) =
                [("$in", Side::In), ("$out", Side::Out)].into_iter().find(|(known, _)| id.name == *known)
        {
            let js::Expression::NumericLiteral(port) = &record.expression else {
                return Err(span.error("a port is given by a number, as in `$in[0].name`"));
            };
            return Ok(ExpressionKind::Field(FieldReference {
                side: Some(side),
                port: Port::Number(port.value as usize),
                name: None,
            }));
        }
        if let (js::Expression::Identifier(id), Some(name)) = (member.object(), name) {
            if ["$in", "$out"].contains(&id.name.as_str()) {
                return Err(span
                    .error("this is not a field")
                    .with_hint("write fields as `$in[0].name` and `$out[0].name`"));
            }
            if let Some(constant) = constant(&id.name, name) {
                return Ok(ExpressionKind::Literal(constant));
            }
        }
        Ok(match (self.expression(member.object())?, name, member) {
            (
                Expression { kind: ExpressionKind::Field(record @ FieldReference { name: None, .. }), .. },
                Some(name),
                _,
            ) => ExpressionKind::Field(FieldReference { name: Some(name.to_owned()), ..record }),
            (whole, Some("length"), _) => call(".length", vec![whole]),
            (whole, Some(name), _) => ExpressionKind::Index(Box::new(whole), Box::new(Expression::text(name, span))),
            (whole, _, js::MemberExpression::ComputedMemberExpression(own)) => {
                ExpressionKind::Index(Box::new(whole), Box::new(self.expression(&own.expression)?))
            }
            _ => return Err(unsupported(span, "this member is")),
        })
    }
}

fn constant(namespace: &str, name: &str) -> Option<Literal> {
    const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
    Some(match (namespace, name) {
        ("Math", "PI") => Literal::Number(std::f64::consts::PI),
        ("Math", "E") => Literal::Number(std::f64::consts::E),
        ("Number", "MAX_SAFE_INTEGER") => Literal::Long(MAX_SAFE_INTEGER),
        ("Number", "MIN_SAFE_INTEGER") => Literal::Long(-MAX_SAFE_INTEGER),
        ("Number", "MAX_VALUE") => Literal::Number(f64::MAX),
        ("Number", "EPSILON") => Literal::Number(f64::EPSILON),
        ("Number", "POSITIVE_INFINITY") => Literal::Number(f64::INFINITY),
        ("Number", "NEGATIVE_INFINITY") => Literal::Number(f64::NEG_INFINITY),
        _ => return None,
    })
}

fn operator(symbol: &str) -> Option<Binary> {
    match symbol {
        "===" => Some(Binary::Strict(Comparison::Equal)),
        "!==" => Some(Binary::Strict(Comparison::NotEqual)),
        "??" => Some(Binary::IfNull),
        _ => Binary::from_symbol(symbol),
    }
}

fn combined(left: Expression, symbol: &str, right: Expression, span: &Span) -> Result<ExpressionKind> {
    Ok(match (operator(symbol), symbol) {
        (Some(operator), _) => ExpressionKind::Binary(Box::new(left), operator, Box::new(right)),
        (_, "**") => call("Math.pow", vec![left, right]),
        (_, "in") => call(".hasOwnProperty", vec![right, left]),
        (_, "&" | "|" | "^" | "<<" | ">>" | ">>>") => call(symbol, vec![left, right]),
        _ => return Err(unsupported(span, &format!("`{symbol}` is"))),
    })
}
