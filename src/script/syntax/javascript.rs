//! JavaScript, as oxc parses it, to the tree.

use std::cell::Cell;

use oxc_ast::ast as js;
use oxc_span::{GetSpan, SourceType};

use super::{
    Binary, Binding, Comparison, Expression, ExpressionKind, FieldReference, Function, Literal, MAX_DEPTH, Port,
    Program, Side, Statement, StatementKind, too_deep, unsupported,
};
use crate::error::{Error, ErrorKind, Excerpt, Result, Span};

pub(super) fn parse(code: &Excerpt) -> Result<Program> {
    let mut depth = 0_usize;
    for (at, byte) in code.bytes().enumerate() {
        depth = (depth + usize::from(b"([{".contains(&byte))).saturating_sub(usize::from(b")]}".contains(&byte)));
        if depth > MAX_DEPTH {
            return Err(too_deep(&code.span_of(at..at + 1)));
        }
    }
    // oxc has no limit of its own, and any byte can make it recurse once more. Stack that is not used costs nothing.
    let thread = std::thread::Builder::new().stack_size((32 << 20) + code.len() * 2048);
    std::thread::scope(|scope| {
        let parsing = thread.spawn_scoped(scope, || parse_here(code));
        let parsing =
            parsing.map_err(|cause| Error::new(ErrorKind::Resources, format!("cannot start the parser: {cause}")))?;
        parsing.join().unwrap_or_else(|_| Err(Error::internal("the JavaScript parser failed").at(&code.span())))
    })
}

fn parse_here(code: &Excerpt) -> Result<Program> {
    let allocator = oxc_allocator::Allocator::default();
    let parsed = oxc_parser::Parser::new(&allocator, code, SourceType::script()).parse();
    if let Some(problem) = parsed.diagnostics.errors().next() {
        let at = problem
            .labels
            .first()
            .map_or(0, |label| label.offset() as usize)
            .min(code.trim_end().len().saturating_sub(1));
        let error = code.span_of(at..(at + 1).min(code.len())).error(format!("JavaScript syntax: {}", problem.message));
        let looks_like_ctl2 = ["$in.0", "$out.0", "$0.", "function integer"].iter().any(|mark| code.contains(mark));
        return Err(if looks_like_ctl2 { error.with_hint("a CTL2 script starts with `//#CTL2`") } else { error });
    }
    let converter = Converter { code, depth: Cell::new(0) };
    let mut program = Program::default();
    for statement in &parsed.program.body {
        match statement {
            js::Statement::FunctionDeclaration(function) => program.functions.push(converter.function(function)?),
            js::Statement::EmptyStatement(_) => {}
            other => program.statements.push(converter.statement(other)?),
        }
    }
    Ok(program)
}

struct Converter<'c> {
    code: &'c Excerpt,
    depth: Cell<usize>,
}

impl Converter<'_> {
    fn span(&self, span: oxc_span::Span) -> Span {
        self.code.span_of(span.start as usize..span.end as usize)
    }

    fn nested<T>(&self, span: &Span, convert: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let converted = if depth > MAX_DEPTH { Err(too_deep(span)) } else { convert() };
        self.depth.set(depth);
        converted
    }

    fn function(&self, function: &js::Function<'_>) -> Result<Function> {
        match (&function.id, &function.body) {
            (Some(id), Some(body)) if !function.generator && !function.r#async => Ok(Function {
                name: id.name.to_string(),
                body: self.statements(&body.statements)?,
                span: self.span(id.span),
            }),
            _ => Err(unsupported(&self.span(function.span), "this kind of function is")),
        }
    }

    fn statements(&self, statements: &[js::Statement<'_>]) -> Result<Vec<Statement>> {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&self, statement: &js::Statement<'_>) -> Result<Statement> {
        let span = self.span(statement.span());
        Ok(Statement { kind: self.nested(&span, || self.statement_kind(statement, &span))?, span })
    }

    fn statement_kind(&self, statement: &js::Statement<'_>, span: &Span) -> Result<StatementKind> {
        use js::Statement as Js;
        let optional = |expression: &Option<js::Expression<'_>>| {
            expression.as_ref().map(|expression| self.expression(expression)).transpose()
        };
        Ok(match statement {
            Js::EmptyStatement(_) => StatementKind::Sequence(Vec::new()),
            Js::BlockStatement(block) => StatementKind::Block(self.statements(&block.body)?),
            Js::BreakStatement(statement) if statement.label.is_none() => StatementKind::Break,
            Js::ReturnStatement(statement) => StatementKind::Return(optional(&statement.argument)?),
            Js::ExpressionStatement(statement) => self.effect(&statement.expression)?,
            Js::IfStatement(statement) => StatementKind::If {
                condition: self.expression(&statement.test)?,
                then: Box::new(self.statement(&statement.consequent)?),
                otherwise: statement.alternate.as_ref().map(|other| self.statement(other)).transpose()?.map(Box::new),
            },
            Js::SwitchStatement(switch) => {
                let cases =
                    switch.cases.iter().map(|case| Ok((optional(&case.test)?, self.statements(&case.consequent)?)));
                StatementKind::Switch {
                    subject: self.expression(&switch.discriminant)?,
                    cases: cases.collect::<Result<_>>()?,
                }
            }
            Js::ThrowStatement(throw) => {
                let message = match &throw.argument {
                    js::Expression::NewExpression(error) => self.arguments(&error.arguments)?,
                    other => vec![self.expression(other)?],
                };
                StatementKind::Evaluate(Expression {
                    kind: ExpressionKind::Call("raiseError".to_owned(), message),
                    span: span.clone(),
                })
            }
            Js::VariableDeclaration(declaration) => {
                let binding = match declaration.kind {
                    js::VariableDeclarationKind::Var => Binding::Var,
                    js::VariableDeclarationKind::Const => Binding::Const,
                    _ => Binding::Let,
                };
                let declare = |variable: &js::VariableDeclarator<'_>| {
                    let span = self.span(variable.span);
                    let js::BindingPattern::BindingIdentifier(id) = &variable.id else {
                        return Err(unsupported(&span, "destructuring is"));
                    };
                    Ok(Statement {
                        kind: StatementKind::Declare {
                            name: id.name.to_string(),
                            binding,
                            value: optional(&variable.init)?,
                        },
                        span,
                    })
                };
                StatementKind::Sequence(declaration.declarations.iter().map(declare).collect::<Result<_>>()?)
            }
            _ if statement.is_iteration_statement() => return Err(unsupported(span, "loops are")),
            _ => return Err(unsupported(span, "this statement is")),
        })
    }

    fn effect(&self, expression: &js::Expression<'_>) -> Result<StatementKind> {
        let span = self.span(expression.span());
        let (target, operator, value) = match expression {
            js::Expression::AssignmentExpression(assignment) => {
                let symbol = assignment.operator.as_str().trim_end_matches('=');
                let operator = (!symbol.is_empty()).then(|| self.operator(symbol, &span)).transpose()?;
                (assignment.left.as_simple_assignment_target(), operator, self.expression(&assignment.right)?)
            }
            js::Expression::UpdateExpression(update) => {
                let one = Expression { kind: ExpressionKind::Literal(Literal::Integer(1)), span: span.clone() };
                (Some(&update.argument), Some(self.operator(&update.operator.as_str()[..1], &span)?), one)
            }
            other => return Ok(StatementKind::Evaluate(self.expression(other)?)),
        };
        let target = target.ok_or_else(|| unsupported(&span, "destructuring is"))?;
        let span = self.span(target.span());
        let kind = match (target, target.as_member_expression()) {
            (js::SimpleAssignmentTarget::AssignmentTargetIdentifier(id), _) => {
                ExpressionKind::Name(id.name.to_string())
            }
            (_, Some(member)) => self.member(member, &span)?,
            _ => return Err(unsupported(&span, "this target is")),
        };
        Ok(StatementKind::Assign { target: Expression { kind, span }, operator, value })
    }

    fn expression(&self, expression: &js::Expression<'_>) -> Result<Expression> {
        let span = self.span(expression.span());
        Ok(Expression { kind: self.nested(&span, || self.expression_kind(expression, &span))?, span })
    }

    fn expression_kind(&self, expression: &js::Expression<'_>, span: &Span) -> Result<ExpressionKind> {
        use js::Expression as Js;
        let boxed = |expression| self.expression(expression).map(Box::new);
        let text = |text: &str| Expression {
            kind: ExpressionKind::Literal(Literal::Text(text.to_owned())),
            span: span.clone(),
        };
        Ok(match expression {
            Js::ParenthesizedExpression(inner) => self.expression(&inner.expression)?.kind,
            Js::NullLiteral(_) => ExpressionKind::Literal(Literal::Null),
            Js::BooleanLiteral(literal) => ExpressionKind::Literal(Literal::Boolean(literal.value)),
            Js::StringLiteral(literal) => text(&literal.value).kind,
            Js::NumericLiteral(literal) => ExpressionKind::Literal(self.number(literal)),
            Js::Identifier(id) if id.name == "undefined" => ExpressionKind::Literal(Literal::Null),
            Js::Identifier(id) => ExpressionKind::Name(id.name.to_string()),
            Js::TemplateLiteral(template) => {
                let mut parts = Vec::new();
                for (index, quasi) in template.quasis.iter().enumerate() {
                    parts.push(text(quasi.value.cooked.as_deref().unwrap_or_default()));
                    parts.extend(template.expressions.get(index).map(|value| self.expression(value)).transpose()?);
                }
                ExpressionKind::Call("concat".to_owned(), parts)
            }
            Js::UnaryExpression(unary) => match unary.operator.as_str() {
                "!" => ExpressionKind::Not(boxed(&unary.argument)?),
                "-" => ExpressionKind::Negate(boxed(&unary.argument)?),
                "+" => ExpressionKind::Call("Number".to_owned(), vec![self.expression(&unary.argument)?]),
                other => return Err(unsupported(span, &format!("`{other}` is"))),
            },
            Js::BinaryExpression(binary) if binary.operator.as_str() == "**" => ExpressionKind::Call(
                "Math.pow".to_owned(),
                vec![self.expression(&binary.left)?, self.expression(&binary.right)?],
            ),
            Js::BinaryExpression(binary) => ExpressionKind::Binary(
                boxed(&binary.left)?,
                self.operator(binary.operator.as_str(), span)?,
                boxed(&binary.right)?,
            ),
            Js::LogicalExpression(logic) => ExpressionKind::Binary(
                boxed(&logic.left)?,
                self.operator(logic.operator.as_str(), span)?,
                boxed(&logic.right)?,
            ),
            Js::ConditionalExpression(choice) => ExpressionKind::Conditional(Box::new([
                self.expression(&choice.test)?,
                self.expression(&choice.consequent)?,
                self.expression(&choice.alternate)?,
            ])),
            Js::NewExpression(new) if new.callee.is_specific_id("Date") => {
                ExpressionKind::Call("new Date".to_owned(), self.arguments(&new.arguments)?)
            }
            Js::CallExpression(call) => self.call(call, span)?,
            // A method of null gives null anyway, which is what `?.` asks for.
            Js::ChainExpression(chain) => match (&chain.expression, chain.expression.as_member_expression()) {
                (js::ChainElement::CallExpression(call), _) => self.call(call, span)?,
                (_, Some(member)) => self.member(member, span)?,
                _ => return Err(unsupported(span, "this expression is")),
            },
            Js::ArrayExpression(_) | Js::ObjectExpression(_) => {
                return Err(unsupported(span, "arrays and objects are"));
            }
            Js::AssignmentExpression(_) => {
                return Err(span.error("an assignment cannot be used as a value").with_hint("compare with `==`"));
            }
            other => match other.as_member_expression() {
                Some(member) => self.member(member, span)?,
                None => return Err(unsupported(span, "this expression is")),
            },
        })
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

    fn arguments(&self, arguments: &[js::Argument<'_>]) -> Result<Vec<Expression>> {
        let convert = |argument: &js::Argument<'_>| match argument.as_expression() {
            Some(expression) => self.expression(expression),
            None => Err(unsupported(&self.span(argument.span()), "`...` is")),
        };
        arguments.iter().map(convert).collect()
    }

    fn call(&self, call: &js::CallExpression<'_>, span: &Span) -> Result<ExpressionKind> {
        let (object, method) = match &call.callee {
            js::Expression::Identifier(id) => {
                return Ok(ExpressionKind::Call(id.name.to_string(), self.arguments(&call.arguments)?));
            }
            js::Expression::StaticMemberExpression(member) => (&member.object, member.property.name.as_str()),
            _ => return Err(unsupported(span, "this call is")),
        };
        let (name, mut arguments, rest) = match (object, call.arguments.first()) {
            (js::Expression::Identifier(id), _)
                if ["Math", "Number", "Date", "JSON", "console"].contains(&id.name.as_str()) =>
            {
                (format!("{}.{method}", id.name), Vec::new(), 0)
            }
            (js::Expression::RegExpLiteral(regex), _) if method == "test" => {
                let arguments = self.arguments(&call.arguments)?.into_iter().chain([self.regex(regex)]);
                return Ok(ExpressionKind::Call("containsMatch".to_owned(), arguments.collect()));
            }
            (_, Some(js::Argument::RegExpLiteral(regex))) if method == "replace" || method == "replaceAll" => {
                let name = if regex.regex.flags.contains(js::RegExpFlags::G) {
                    ".replace(/all/)"
                } else {
                    ".replace(/first/)"
                };
                (name.to_owned(), vec![self.expression(object)?, self.regex(regex)], 1)
            }
            _ => (format!(".{method}"), vec![self.expression(object)?], 0),
        };
        arguments.extend(self.arguments(&call.arguments[rest..])?);
        Ok(ExpressionKind::Call(name, arguments))
    }

    fn regex(&self, literal: &js::RegExpLiteral<'_>) -> Expression {
        let flags: String = literal.regex.flags.to_string().chars().filter(|flag| "ims".contains(*flag)).collect();
        let flags = if flags.is_empty() { flags } else { format!("(?{flags})") };
        Expression {
            kind: ExpressionKind::Literal(Literal::Text(format!("{flags}{}", literal.regex.pattern.text))),
            span: self.span(literal.span),
        }
    }

    fn member(&self, member: &js::MemberExpression<'_>, span: &Span) -> Result<ExpressionKind> {
        let name = member.static_property_name();
        if let (js::Expression::ComputedMemberExpression(record), Some(name)) = (member.object(), name)
            && let (js::Expression::Identifier(side), js::Expression::NumericLiteral(port)) =
                (&record.object, &record.expression)
            && let Some(side) = [("$in", Side::In), ("$out", Side::Out)].iter().find(|(known, _)| side.name == *known)
        {
            let reference = FieldReference {
                side: Some(side.1),
                port: Port::Number(port.value as usize),
                name: Some(name.to_owned()),
            };
            return Ok(ExpressionKind::Field(reference));
        }
        match name {
            Some("length") => Ok(ExpressionKind::Call(".length".to_owned(), vec![self.expression(member.object())?])),
            Some("PI") if member.object().is_specific_id("Math") => {
                Ok(ExpressionKind::Literal(Literal::Number(std::f64::consts::PI)))
            }
            _ => Err(span.error("this is not a field").with_hint("write fields as `$in[0].name` and `$out[0].name`")),
        }
    }

    fn operator(&self, symbol: &str, span: &Span) -> Result<Binary> {
        match symbol {
            "===" => Ok(Binary::Strict(Comparison::Equal)),
            "!==" => Ok(Binary::Strict(Comparison::NotEqual)),
            "??" => Ok(Binary::IfNull),
            _ => Binary::from_symbol(symbol).ok_or_else(|| unsupported(span, &format!("`{symbol}` is"))),
        }
    }
}
