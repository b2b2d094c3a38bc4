//! JavaScript, as oxc parses it, to the tree: functions and statements.

use std::cell::Cell;

use oxc_ast::ast as js;
use oxc_span::{GetSpan, SourceType};

use super::{
    Binary, Binding, Expression, ExpressionKind, Function, Literal, MAX_DEPTH, Program, Statement, StatementKind,
    TypeName, too_deep, unsupported,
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
    let parsed = oxc_parser::Parser::new(&allocator, code, SourceType::unambiguous()).parse();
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
        // Imported files share one scope, so `export` adds nothing.
        let declaration = match statement {
            js::Statement::ExportDeclaration(export) => Some(&export.declaration),
            other => other.as_declaration(),
        };
        let span = converter.span(statement.span());
        match (declaration, statement) {
            (Some(js::Declaration::FunctionDeclaration(function)), _) => {
                program.functions.push(converter.function(function)?)
            }
            (Some(js::Declaration::VariableDeclaration(variables)), _) => {
                program.statements.push(Statement { kind: converter.variables(variables)?, span });
            }
            (_, js::Statement::ImportDeclaration(import)) => {
                let is_plain = |named: &js::ImportDeclarationSpecifier<'_>| matches!(named, js::ImportDeclarationSpecifier::ImportSpecifier(own) if own.imported.name() == own.local.name.as_str());
                if !import.specifiers.iter().flatten().all(is_plain) {
                    return Err(unsupported(&span, "an import under another name is"));
                }
                program
                    .statements
                    .push(Statement { kind: StatementKind::Import(import.source.value.to_string()), span });
            }
            (_, js::Statement::EmptyStatement(_)) => {}
            (_, other) => program.statements.push(converter.statement(other)?),
        }
    }
    Ok(program)
}

pub(super) struct Converter<'c> {
    pub code: &'c Excerpt,
    depth: Cell<usize>,
}

impl Converter<'_> {
    pub fn span(&self, span: oxc_span::Span) -> Span {
        self.code.span_of(span.start as usize..span.end as usize)
    }

    pub fn nested<T>(&self, span: &Span, convert: impl FnOnce() -> Result<T>) -> Result<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let converted = if depth > MAX_DEPTH { Err(too_deep(span)) } else { convert() };
        self.depth.set(depth);
        converted
    }

    pub fn function(&self, function: &js::Function<'_>) -> Result<Function> {
        let span = self.span(function.id.as_ref().map_or(function.span, |id| id.span));
        match &function.body {
            Some(body) if !function.generator && !function.r#async => {
                let name = function.id.as_ref().map(|id| id.name.to_string()).unwrap_or_default();
                self.with_parameters(name, &function.params, self.statements(&body.statements)?, span)
            }
            _ => Err(unsupported(&span, "this kind of function is")),
        }
    }

    /// Defaults and patterns become statements at the start of the body.
    pub fn with_parameters(
        &self,
        name: String,
        written: &js::FormalParameters<'_>,
        rest: Vec<Statement>,
        span: Span,
    ) -> Result<Function> {
        if let Some(others) = &written.rest {
            return Err(unsupported(&self.span(others.span), "`...` among parameters is"));
        }
        let (mut parameters, mut body) = (Vec::new(), Vec::new());
        for parameter in &written.items {
            let span = self.span(parameter.span);
            let mut taken_apart = Vec::new();
            let name = self.whole_name(&parameter.pattern, Binding::Let, &mut taken_apart)?;
            if let Some(default) = &parameter.initializer {
                let (target, value) = (named(&name, &span), self.expression(default)?);
                body.push(Statement {
                    kind: StatementKind::Assign { target, operator: Some(Binary::IfNull), value },
                    span,
                });
            }
            body.extend(taken_apart);
            parameters.push((name, TypeName::Any));
        }
        body.extend(rest);
        Ok(Function { name, parameters, returns: TypeName::Any, body, span })
    }

    /// A function within another is a variable that holds it. It is declared first, so that it may be called earlier.
    pub fn statements(&self, statements: &[js::Statement<'_>]) -> Result<Vec<Statement>> {
        let (mut names, mut functions, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for statement in statements {
            let js::Statement::FunctionDeclaration(function) = statement else {
                others.push(self.statement(statement)?);
                continue;
            };
            let function = self.nested(&self.span(function.span), || self.function(function))?;
            let (name, span) = (function.name.clone(), function.span.clone());
            let value = Expression { kind: ExpressionKind::Function(Box::new(function)), span: span.clone() };
            functions.push(Statement {
                kind: StatementKind::Assign { target: named(&name, &span), operator: None, value },
                span: span.clone(),
            });
            names.push(Statement { kind: StatementKind::Declare { name, binding: Binding::Let, value: None }, span });
        }
        if !functions.is_empty() {
            others.iter_mut().for_each(|statement| hoist(statement, &mut names));
        }
        Ok(names.into_iter().chain(functions).chain(others).collect())
    }

    fn statement(&self, statement: &js::Statement<'_>) -> Result<Statement> {
        let span = self.span(statement.span());
        Ok(Statement { kind: self.nested(&span, || self.statement_kind(statement, &span))?, span })
    }

    fn block(&self, block: &js::BlockStatement<'_>) -> Result<Box<Statement>> {
        Ok(Box::new(Statement {
            kind: StatementKind::Block(self.statements(&block.body)?),
            span: self.span(block.span),
        }))
    }

    fn statement_kind(&self, statement: &js::Statement<'_>, span: &Span) -> Result<StatementKind> {
        use js::Statement as Js;
        let optional = |expression: &Option<js::Expression<'_>>| {
            expression.as_ref().map(|expression| self.expression(expression)).transpose()
        };
        let inner = |statement| self.statement(statement).map(Box::new);
        let placed = |kind| Statement { kind, span: span.clone() };
        Ok(match statement {
            Js::EmptyStatement(_) => StatementKind::Sequence(Vec::new()),
            Js::BlockStatement(block) => self.block(block)?.kind,
            Js::BreakStatement(statement) if statement.label.is_none() => StatementKind::Break,
            Js::ContinueStatement(statement) if statement.label.is_none() => StatementKind::Continue,
            Js::ReturnStatement(statement) => StatementKind::Return(optional(&statement.argument)?),
            Js::ExpressionStatement(statement) => self.effect(&statement.expression)?,
            Js::VariableDeclaration(declaration) => self.variables(declaration)?,
            Js::IfStatement(statement) => StatementKind::If {
                condition: self.expression(&statement.test)?,
                then: inner(&statement.consequent)?,
                otherwise: statement.alternate.as_ref().map(inner).transpose()?,
            },
            Js::SwitchStatement(switch) => {
                let cases =
                    switch.cases.iter().map(|case| Ok((optional(&case.test)?, self.statements(&case.consequent)?)));
                StatementKind::Switch {
                    subject: self.expression(&switch.discriminant)?,
                    cases: cases.collect::<Result<_>>()?,
                }
            }
            Js::WhileStatement(own) => StatementKind::Loop {
                condition: Some(self.expression(&own.test)?),
                step: None,
                body: inner(&own.body)?,
                tests_first: true,
            },
            Js::DoWhileStatement(own) => StatementKind::Loop {
                condition: Some(self.expression(&own.test)?),
                step: None,
                body: inner(&own.body)?,
                tests_first: false,
            },
            Js::ForStatement(own) => {
                let start = match &own.init {
                    Some(js::ForStatementInit::VariableDeclaration(declaration)) => Some(self.variables(declaration)?),
                    other => other
                        .as_ref()
                        .and_then(|start| start.as_expression())
                        .map(|start| self.effect(start))
                        .transpose()?,
                };
                let own_to_a_pass = match &own.init {
                    Some(js::ForStatementInit::VariableDeclaration(head)) if !head.kind.is_var() => {
                        &head.declarations[..]
                    }
                    _ => &[],
                };
                let names = own_to_a_pass.iter().flat_map(|variable| variable.id.get_binding_identifiers());
                let update = own.update.as_ref().map(|step| self.effect(step)).transpose()?;
                let step = names.map(|id| StatementKind::Detach(id.name.to_string())).chain(update).map(placed);
                let step = Some(Box::new(placed(StatementKind::Sequence(step.collect()))));
                let repeated = StatementKind::Loop {
                    condition: optional(&own.test)?,
                    step,
                    body: inner(&own.body)?,
                    tests_first: true,
                };
                StatementKind::Block(start.into_iter().chain([repeated]).map(placed).collect())
            }
            Js::ForOfStatement(own) => self.each(&own.left, self.expression(&own.right)?, &own.body, span)?,
            Js::ForInStatement(own) => {
                let kind = ExpressionKind::Call("Object.keys".to_owned(), vec![self.expression(&own.right)?]);
                self.each(&own.left, Expression { kind, span: span.clone() }, &own.body, span)?
            }
            Js::TryStatement(own) => {
                let handler = |clause: &js::CatchClause<'_>| {
                    let name = clause.param.as_ref().and_then(|error| error.pattern.get_identifier_name());
                    Ok::<_, Error>((name.map(|name| name.to_string()).unwrap_or_default(), self.block(&clause.body)?))
                };
                StatementKind::Try {
                    body: self.block(&own.block)?,
                    handler: own.handler.as_deref().map(handler).transpose()?,
                    finally: own.finalizer.as_deref().map(|block| self.block(block)).transpose()?,
                }
            }
            Js::ThrowStatement(throw) => {
                let message = match &throw.argument {
                    js::Expression::NewExpression(error) if error.arguments.len() == 1 => {
                        self.arguments(&error.arguments)?
                    }
                    js::Expression::Identifier(id) => {
                        let (error, part) =
                            (Box::new(named(&id.name, span)), Box::new(Expression::text("message", span)));
                        let message =
                            Box::new(Expression { kind: ExpressionKind::Index(error, part), span: span.clone() });
                        let kind = ExpressionKind::Binary(message, Binary::IfNull, Box::new(named(&id.name, span)));
                        vec![Expression { kind, span: span.clone() }]
                    }
                    other => vec![self.expression(other)?],
                };
                StatementKind::Evaluate(Expression {
                    kind: ExpressionKind::Call("raiseError".to_owned(), message),
                    span: span.clone(),
                })
            }
            Js::ClassDeclaration(_) => return Err(unsupported(span, "classes are")),
            Js::LabeledStatement(_) => return Err(unsupported(span, "labels are")),
            _ => return Err(unsupported(span, "this statement is")),
        })
    }

    pub fn effect(&self, expression: &js::Expression<'_>) -> Result<StatementKind> {
        let js::Expression::SequenceExpression(several) = expression else {
            return Ok(self.expression(expression)?.into_statement());
        };
        let each = |own: &js::Expression<'_>| Ok(Statement { kind: self.effect(own)?, span: self.span(own.span()) });
        several.expressions.iter().map(each).collect::<Result<_>>().map(StatementKind::Sequence)
    }

    fn each(
        &self,
        left: &js::ForStatementLeft<'_>,
        items: Expression,
        body: &js::Statement<'_>,
        span: &Span,
    ) -> Result<StatementKind> {
        let mut statements = Vec::new();
        let name = match left {
            js::ForStatementLeft::VariableDeclaration(own) if let [variable] = &own.declarations[..] => {
                self.whole_name(&variable.id, Binding::Let, &mut statements)?
            }
            js::ForStatementLeft::AssignmentTargetIdentifier(id) => {
                let (target, value) = (named(&id.name, span), named("#item", span));
                statements.push(Statement {
                    kind: StatementKind::Assign { target, operator: None, value },
                    span: span.clone(),
                });
                "#item".to_owned()
            }
            _ => return Err(unsupported(span, "this loop is")),
        };
        statements.push(self.statement(body)?);
        let body = Box::new(Statement { kind: StatementKind::Block(statements), span: span.clone() });
        Ok(StatementKind::Each { name, declared: TypeName::Any, items, body })
    }

    fn variables(&self, declaration: &js::VariableDeclaration<'_>) -> Result<StatementKind> {
        let binding = match declaration.kind {
            js::VariableDeclarationKind::Var => Binding::Var,
            js::VariableDeclarationKind::Const => Binding::Const,
            _ => Binding::Let,
        };
        let mut statements = Vec::new();
        for variable in &declaration.declarations {
            let value = variable.init.as_ref().map(|value| self.expression(value)).transpose()?;
            self.bind(&variable.id, binding, value, &mut statements)?;
        }
        Ok(StatementKind::Sequence(statements))
    }

    fn bind(
        &self,
        pattern: &js::BindingPattern<'_>,
        binding: Binding,
        mut value: Option<Expression>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let (span, mut parts) = (self.span(pattern.span()), Vec::new());
        if let js::BindingPattern::AssignmentPattern(own) = pattern {
            let default = Box::new(self.expression(&own.right)?);
            value = value.map(|value| Expression {
                kind: ExpressionKind::Binary(Box::new(value), Binary::IfNull, default),
                span,
            });
            return self.bind(&own.left, binding, value, out);
        }
        let name = self.whole_name(pattern, binding, &mut parts)?;
        out.push(Statement { kind: StatementKind::Declare { name, binding, value }, span });
        out.extend(parts);
        Ok(())
    }

    /// The variable that takes a pattern's whole value. `parts` gets the declarations that then take it apart.
    fn whole_name(
        &self,
        pattern: &js::BindingPattern<'_>,
        binding: Binding,
        parts: &mut Vec<Statement>,
    ) -> Result<String> {
        let (span, name) = (self.span(pattern.span()), format!("#pattern{}", pattern.span().start));
        let part = |key| {
            Some(Expression {
                kind: ExpressionKind::Index(Box::new(named(&name, &span)), Box::new(key)),
                span: span.clone(),
            })
        };
        match pattern {
            js::BindingPattern::BindingIdentifier(id) => return Ok(id.name.to_string()),
            js::BindingPattern::ArrayPattern(list) if list.rest.is_none() => {
                for (index, item) in (0..).zip(&list.elements).filter_map(|(index, item)| Some((index, item.as_ref()?)))
                {
                    self.bind(item, binding, part(Expression::literal(Literal::Integer(index), &span)), parts)?;
                }
            }
            js::BindingPattern::ObjectPattern(object) if object.rest.is_none() => {
                for property in &object.properties {
                    self.bind(&property.value, binding, part(self.key(&property.key)?), parts)?;
                }
            }
            _ => return Err(unsupported(&span, "`...` in a pattern is")),
        }
        Ok(name)
    }
}

fn named(name: &str, span: &Span) -> Expression {
    Expression { kind: ExpressionKind::Name(name.to_owned()), span: span.clone() }
}

/// Leaves an assignment in the place of a declaration, which goes to `names`.
fn hoist(statement: &mut Statement, names: &mut Vec<Statement>) {
    let span = statement.span.clone();
    match &mut statement.kind {
        StatementKind::Sequence(statements) => statements.iter_mut().for_each(|statement| hoist(statement, names)),
        StatementKind::Declare { name, binding, value } => {
            let binding = if *binding == Binding::Var { Binding::Var } else { Binding::Let };
            names.push(Statement {
                kind: StatementKind::Declare { name: name.clone(), binding, value: None },
                span: span.clone(),
            });
            statement.kind = match value.take() {
                Some(value) => StatementKind::Assign { target: named(name, &span), operator: None, value },
                None => StatementKind::Sequence(Vec::new()),
            };
        }
        _ => {}
    }
}
