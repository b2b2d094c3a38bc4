//! `?` and `$1`. A value takes its place as tokens, so it needs no quoting and every statement can have one.

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::exact::fitted;
use super::script::span;
use crate::error::{At, Error, Excerpt, Result};

const MAX_PARAMETERS: usize = 100_000;
/// For all the rows of values together. A token counts as [`TOKEN_BYTES`] beside its text.
const MAX_BOUND_BYTES: usize = 256 << 20;
const TOKEN_BYTES: usize = 64;

/// The tokens of a statement in which every parameter is `$N`.
pub(super) struct Template<'t> {
    pub tokens: Vec<TokenWithSpan>,
    pub parameters: usize,
    text: &'t Excerpt,
    bound_bytes: usize,
}

fn position(placeholder: &str) -> Option<usize> {
    placeholder.get(1..)?.parse::<usize>().ok()?.checked_sub(1)
}

impl<'t> Template<'t> {
    pub fn of(mut tokens: Vec<TokenWithSpan>, text: &'t Excerpt) -> Result<Self> {
        let (mut bare, mut numbered) = (0, 0);
        for token in &mut tokens {
            let Token::Placeholder(name) = &mut token.token else { continue };
            let refuse = |reason: String| Err(span(text, token.span.start, token.span.end).error(reason));
            match position(name) {
                Some(position) => numbered = numbered.max(position.saturating_add(1)),
                None if name == "?" => bare += 1,
                None => return refuse("a parameter is `?`, or `$1`, `$2` and so on".to_owned()),
            }
            if bare > 0 && numbered > 0 {
                return refuse("a statement cannot have both `?` and numbered parameters".to_owned());
            }
            if bare.max(numbered) > MAX_PARAMETERS {
                return refuse(format!("a statement has at most {MAX_PARAMETERS} parameters, the limit"));
            }
            *name = format!("${}", position(name).map_or(bare, |position| position + 1));
        }
        Ok(Self { tokens, parameters: bare.max(numbered), text, bound_bytes: 0 })
    }

    pub fn bind(&mut self, values: &[ScalarValue]) -> Result<Vec<TokenWithSpan>> {
        if values.len() != self.parameters {
            return Err(self.text.error(format!(
                "{} value(s) are given for {} parameter(s)",
                values.len(),
                self.parameters
            )));
        }
        let mut bound = Vec::with_capacity(self.tokens.len());
        for (token, is_key) in self.tokens.iter().zip(whole_keys(&self.tokens)) {
            let value = if let Token::Placeholder(name) = &token.token {
                position(name).map(|position| &values[position])
            } else {
                None
            };
            let own = match value {
                Some(value) => literal(value, is_key)
                    .map_err(|error| error.at(&span(self.text, token.span.start, token.span.end)))?,
                None => vec![token.token.clone()],
            };
            self.bound_bytes += own.iter().map(|token| TOKEN_BYTES + text_bytes(token)).sum::<usize>();
            if self.bound_bytes > MAX_BOUND_BYTES {
                let error = Error::invalid("with its values, the statement is larger than 256 MiB, the limit");
                return Err(error.with_hint("send fewer rows at a time, or use bulk ingest")).at(&self.text.span());
            }
            bound.extend(own.into_iter().map(|own| TokenWithSpan::new(own, token.span)));
        }
        Ok(bound)
    }
}

/// For each token, whether it is all of a key of `ORDER BY`, `GROUP BY` or `DISTINCT ON`, where a number is a position.
pub(super) fn whole_keys(tokens: &[TokenWithSpan]) -> impl Iterator<Item = bool> {
    // Whether the list in each open bracket is one of keys.
    let (mut lists, mut is_next) = (vec![false], false);
    tokens.iter().enumerate().map(move |(index, token)| {
        let (is_start, last) = (is_next, lists.len() - 1);
        match &token.token {
            Token::LParen => lists.push(is_start),
            Token::Comma => is_next = lists[last],
            Token::Word(word) if matches!(word.keyword, Keyword::BY | Keyword::ON) => {
                (lists[last], is_next) = (true, true)
            }
            other => {
                lists.truncate(if *other == Token::RParen { last.max(1) } else { last + 1 });
                is_next = false;
            }
        }
        is_start
            && tokens
                .get(index + 1)
                .is_none_or(|next| matches!(next.token, Token::Comma | Token::RParen | Token::Word(_)))
    })
}

fn text_bytes(token: &Token) -> usize {
    match token {
        Token::SingleQuotedString(text) | Token::HexStringLiteral(text) | Token::Number(text, _) => text.len(),
        Token::Word(word) => word.value.len(),
        _ => 0,
    }
}

/// Whole numbers, text and null are as flexible as when they are typed. Any other value keeps its type.
pub(super) fn literal(value: &ScalarValue, is_key: bool) -> Result<Vec<Token>> {
    use ScalarValue::{Binary, BinaryView, Boolean, Dictionary, FixedSizeBinary, LargeBinary, Union};
    let data_type = match value.data_type() {
        // DataFusion compares no times of different units.
        DataType::Time32(_) | DataType::Time64(_) => DataType::Time64(TimeUnit::Nanosecond),
        other => other,
    };
    let typed = |value: Vec<Token>| {
        let end = [Token::Comma, Token::SingleQuotedString(data_type.to_string()), Token::RParen];
        [Token::make_word("arrow_cast", None), Token::LParen].into_iter().chain(value).chain(end).collect()
    };
    let whole = |digits: String| vec![Token::Number(digits, false)];
    Ok(match value {
        Dictionary(_, inner) | Union(Some((_, inner)), ..) => literal(inner, is_key)?,
        _ if value.is_null() && (data_type.is_numeric() || data_type.is_temporal()) => {
            typed(vec![Token::make_keyword("NULL")])
        }
        _ if value.is_null() => vec![Token::make_keyword("NULL")],
        Boolean(truth) => vec![Token::make_keyword(if *truth == Some(true) { "TRUE" } else { "FALSE" })],
        Binary(Some(bytes)) | LargeBinary(Some(bytes)) | BinaryView(Some(bytes)) | FixedSizeBinary(_, Some(bytes)) => {
            vec![Token::HexStringLiteral(
                bytes
                    .iter()
                    .flat_map(|byte| [byte >> 4, byte & 15])
                    .filter_map(|digit| char::from_digit(digit.into(), 16))
                    .collect(),
            )]
        }
        _ if let Some(Some(text)) = value.try_as_str() => vec![Token::SingleQuotedString(text.to_owned())],
        _ if data_type.is_integer() && !is_key => whole(value.to_string()),
        // As text, a zone's offset would lose its seconds.
        _ if matches!(data_type, DataType::Duration(_) | DataType::Timestamp(..)) => {
            typed(whole(value.cast_to(&DataType::Int64)?.to_string()))
        }
        _ if data_type.is_numeric() || data_type.is_temporal() => {
            typed(vec![Token::SingleQuotedString(array_value_to_string(&value.to_array()?, 0)?)])
        }
        _ if let DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) = &data_type => {
            let items = value.cast_to(&DataType::List(item.clone()))?.to_array()?.as_list::<i32>().value(0);
            if items.len() > MAX_BOUND_BYTES / TOKEN_BYTES / 2 {
                return Err(Error::invalid("the list is too long for a parameter"));
            }
            let item = |index| literal(&ScalarValue::try_from_array(&items, index)?, false);
            let items: Vec<_> = (0..items.len()).map(item).collect::<Result<_>>()?;
            [vec![Token::LBracket], items.join(&Token::Comma), vec![Token::RBracket]].concat()
        }
        _ => return Err(Error::invalid(format!("a parameter cannot be of type {data_type}"))),
    })
}

/// What the plan of a statement without values tells of each parameter.
pub(crate) fn parameter_types(plan: &LogicalPlan, parameters: usize) -> Result<Vec<Option<DataType>>> {
    let mut types = vec![None; parameters];
    let mut note = |expr: &Expr| {
        let (value, wanted) = match expr {
            Expr::Cast(cast) => (&*cast.expr, Some(cast.field.data_type())),
            other => fitted(other).map_or((other, None), |(value, column)| (value, Some(column))),
        };
        if let Expr::Placeholder(parameter) = value
            && let Some(slot @ None) = position(&parameter.id).and_then(|position| types.get_mut(position))
        {
            *slot = parameter
                .field
                .as_ref()
                .map(|field| field.data_type())
                .filter(|found| !found.is_null())
                .or(wanted)
                .cloned();
        }
        Ok(TreeNodeRecursion::Continue)
    };
    plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut note)))?;
    Ok(types)
}
