use super::{Resolver, Typed, position_in};
use crate::error::{Result, Span};
use crate::script::interpreter::tree::{Node, Op};
use crate::script::shape::Shape;
use crate::script::syntax::{
    Arithmetic, Binary, Expression, ExpressionKind, Function, Literal, Side, Statement, StatementKind, Syntax, TypeName,
};
use crate::script::types::Type;

impl Resolver<'_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Typed> {
        let span = &expression.span;
        Ok(match &expression.kind {
            ExpressionKind::Literal(literal) => Typed::literal(literal.clone(), span),
            ExpressionKind::Name(name) => self.name(name, span)?,
            ExpressionKind::Field(reference) => self.field(reference, Side::In, span)?,
            ExpressionKind::AllFields(record) => self.expression(record)?,
            ExpressionKind::Not(operand) => {
                Typed::single(Op::Not(Box::new(self.condition(operand)?)), Type::Boolean, span)
            }
            ExpressionKind::Negate(operand) => match self.expression(operand)? {
                Typed { node: Node { op: Op::Literal(literal), .. }, .. } if let Some(negated) = literal.negated() => {
                    Typed::literal(negated, span)
                }
                Typed { node, shape } => {
                    let shape =
                        self.arithmetic_shape(&Shape::Single(Type::Integer), Arithmetic::Multiply, &shape, span)?;
                    Typed::new(Op::Negate(Box::new(node)), shape, span)
                }
            },
            ExpressionKind::Binary(_, Binary::And | Binary::Or, _) if self.syntax == Syntax::Ctl2 => {
                Typed { node: self.condition(expression)?, shape: Shape::Single(Type::Boolean) }
            }
            ExpressionKind::Binary(left, operator, right) => {
                let (left, right) = (self.expression(left)?, self.expression(right)?);
                self.binary(left, *operator, right, span)?
            }
            ExpressionKind::Conditional(parts) => {
                let condition = self.condition(&parts[0])?;
                self.choice(condition, &parts[1], &parts[2], span)?
            }
            ExpressionKind::Call(name, arguments) => self.call(name, arguments, span)?,
            ExpressionKind::List(items) => self.list(items, span)?,
            ExpressionKind::Map(pairs) => {
                let pair = |(key, item): &(Expression, Expression)| {
                    Ok((self.expression(key)?.node, self.expression(item)?.node))
                };
                let shape = Shape::Map(Box::new(Shape::Any), Box::new(Shape::Any));
                Typed::new(Op::Map(pairs.iter().map(pair).collect::<Result<_>>()?), shape, span)
            }
            ExpressionKind::Index(whole, part) if self.is_dictionary(whole) => {
                let name = part
                    .as_text()
                    .ok_or_else(|| part.span.error("an entry is given by its name, as in `dictionary.total`"))?;
                let entry = self.surroundings.entry(name, &part.span)?;
                let shape = entry.shape.clone();
                Typed::new(Op::Entry(position_in(&mut self.tree.entries, entry, |a, b| a.name == b.name)), shape, span)
            }
            ExpressionKind::Index(whole, part) => {
                let (whole, part) = (self.expression(whole)?, self.expression(part)?);
                self.index(whole, part, span)?
            }
            ExpressionKind::Function(function) => self.closure(function)?,
            ExpressionKind::Assignment { target, operator, value, gives_old } => {
                self.assignment(target, *operator, value, *gives_old, span)?
            }
            ExpressionKind::Constant(_) | ExpressionKind::Path(_) => {
                return Err(span.error("this value belongs to the rules of flows"));
            }
        })
    }

    pub(super) fn expressions(&mut self, expressions: &[Expression]) -> Result<Vec<Typed>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    pub(super) fn condition(&mut self, expression: &Expression) -> Result<Node> {
        let span = &expression.span;
        match &expression.kind {
            ExpressionKind::Binary(left, operator @ (Binary::And | Binary::Or), right) => Ok(Node {
                op: Op::Binary(Box::new([self.condition(left)?, self.condition(right)?]), *operator),
                span: span.clone(),
            }),
            ExpressionKind::Assignment { operator: None, .. } => {
                Err(span.error("an assignment cannot be used as a condition").with_hint("compare with `==`"))
            }
            _ => match self.expression(expression)? {
                Typed { node, shape: Shape::Any | Shape::Single(Type::Boolean) } => Ok(node),
                Typed { node, .. } if self.syntax == Syntax::JavaScript => Ok(node),
                Typed { shape, .. } => {
                    Err(span.error(format!("a condition must be a boolean, but this is of type {shape}")))
                }
            },
        }
    }

    fn is_dictionary(&mut self, expression: &Expression) -> bool {
        matches!(&expression.kind, ExpressionKind::Name(name) if name == "dictionary" && self.variable(name).is_none())
    }

    fn name(&mut self, name: &str, span: &Span) -> Result<Typed> {
        if let Some(variable) = self.variable(name) {
            return Ok(variable.typed(span));
        }
        let is_javascript = self.syntax == Syntax::JavaScript;
        match (self.named.get(name).and_then(|routines| routines.last()), Literal::named(name, self.syntax)) {
            (Some(&routine), _) if is_javascript => Ok(Typed::new(Op::Closure(routine), Shape::Any, span)),
            (_, Some(literal)) => Ok(Typed::literal(literal, span)),
            // As in `.map(Number)`.
            _ if is_javascript && ["Number", "String", "Boolean", "parseFloat"].contains(&name) => {
                let placed = |kind| Expression { kind, span: span.clone() };
                let call = placed(ExpressionKind::Call(
                    name.to_owned(),
                    vec![placed(ExpressionKind::Name("#value".to_owned()))],
                ));
                let body = vec![Statement { kind: StatementKind::Return(Some(call)), span: span.clone() }];
                let parameters = vec![("#value".to_owned(), TypeName::Any)];
                self.closure(&Function {
                    name: name.to_owned(),
                    parameters,
                    returns: TypeName::Any,
                    body,
                    span: span.clone(),
                })
            }
            _ => Err(self.unknown_name(name, span)),
        }
    }

    fn closure(&mut self, function: &Function) -> Result<Typed> {
        let routine = self.announce(function)?;
        self.define(routine, function)?;
        Ok(Typed::new(Op::Closure(routine), Shape::Any, &function.span))
    }

    /// In CTL2 the items take the type that they have in common.
    fn list(&mut self, items: &[Expression], span: &Span) -> Result<Typed> {
        let items = self.expressions(items)?;
        let common = items.iter().try_fold(Type::Null, |common, item| common.common(item.shape.single()?));
        let common =
            common.filter(|common| self.syntax == Syntax::Ctl2 && *common != Type::Null).map(Type::of_variable);
        let shape = Shape::List(Box::new(common.map_or(Shape::Any, Shape::Single)));
        Ok(Typed::new(Op::List(common, items.into_iter().map(|item| item.node).collect()), shape, span))
    }

    pub(super) fn index(&mut self, whole: Typed, part: Typed, span: &Span) -> Result<Typed> {
        let shape = match (&whole.shape, &part.node.op) {
            (Shape::Record(record), Op::Literal(Literal::Text(name))) => Shape::of_field(
                &record.fields[record.find(name).ok_or_else(|| record.lacks(name).at(&part.node.span))?],
            ),
            (Shape::Single(Type::String), _)
                if self.syntax == Syntax::JavaScript && part.shape.single() != Some(Type::String) =>
            {
                whole.shape.clone()
            }
            (Shape::Single(single), _) if *single != Type::Null => {
                return Err(span.error(format!("a value of type {single} has no fields or items")));
            }
            (Shape::List(_), _) if part.shape.single() == Some(Type::String) && self.syntax == Syntax::JavaScript => {
                Shape::Any
            }
            (Shape::List(_), _) => {
                let checked = part.shape.check_storable(&Shape::Single(Type::Integer), "an index", Syntax::Ctl2);
                checked.map_err(|cause| part.node.span.error(cause)).map(|()| whole.shape.item())?
            }
            (Shape::Map(key, item), _) => part
                .shape
                .check_storable(key, "a key", self.syntax)
                .map_err(|cause| part.node.span.error(cause))
                .map(|()| (**item).clone())?,
            _ => Shape::Any,
        };
        Ok(Typed::new(Op::Index(Box::new([whole.node, part.node]), shape.single().unwrap_or(Type::Null)), shape, span))
    }
}
