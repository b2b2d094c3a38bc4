//! sqlparser's Spark dialect lacks escapes and some literals, and gives `DIV` and `||` the wrong precedence. What has no
//! node of its own in the tree becomes a call of a function whose name starts with `#`.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList, FunctionArguments, Ident,
    ObjectName, SelectItem, Value,
};
use datafusion::sql::sqlparser::dialect::{Dialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use super::type_names::data_type;
use crate::planner::spark::types::ddl;

type Parsed<T> = Result<T, ParserError>;

/// A bracket after these does not start plain arguments.
const OWN_SYNTAX: [Keyword; 9] = [
    Keyword::NOT,
    Keyword::CASE,
    Keyword::WHEN,
    Keyword::SELECT,
    Keyword::FROM,
    Keyword::SUBSTRING,
    Keyword::SUBSTR,
    Keyword::OVERLAY,
    Keyword::POSITION,
];
const UNITS: [&str; 9] = ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];

#[derive(Debug)]
pub(super) struct SparkDialect;

macro_rules! supported {
    ($($feature:ident),*) => { $(fn $feature(&self) -> bool { true })* };
}

impl Dialect for SparkDialect {
    supported!(
        supports_filter_during_aggregation,
        supports_group_by_expr,
        supports_group_by_with_modifier,
        supports_lambda_functions,
        supports_select_wildcard_except,
        supports_nested_comments,
        supports_values_as_table_factor,
        supports_bang_not_operator,
        supports_select_item_multi_column_alias,
        supports_cte_without_as,
        supports_string_literal_backslash_escape,
        supports_window_function_null_treatment_arg,
        supports_order_by_all,
        supports_empty_projections
    );

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '`'
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Parsed<u8>> {
        (parser.peek_token_ref().token == Token::StringConcat).then(|| Ok(self.prec_value(Precedence::PlusMinus)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed<Expr>> {
        let [Token::Word(word), second, third] = parser.peek_tokens() else { return None };
        let starts_query =
            matches!(&third, Token::Word(next) if [Keyword::SELECT, Keyword::WITH].contains(&next.keyword));
        Some(match (word.keyword, second) {
            (Keyword::CAST | Keyword::TRY_CAST, Token::LParen) => cast(parser),
            (Keyword::STRUCT, Token::LParen) if third != Token::Mul => record(parser),
            (Keyword::INTERVAL, Token::Number(..) | Token::SingleQuotedString(_) | Token::Minus | Token::Plus) => {
                interval(parser)
            }
            (Keyword::DATE | Keyword::TIMESTAMP, Token::SingleQuotedString(written)) => {
                (0..2).for_each(|_| parser.advance_token());
                Ok(call("#literal", [text(written), text(word.value)]))
            }
            (Keyword::EXTRACT, Token::LParen) if parser.peek_nth_token_ref(3).token != Token::Comma => extract(parser),
            (Keyword::TRIM, Token::LParen) => trim(parser),
            (_, Token::LParen) if let Some(name) = by_units(&word.value, &third, parser) => with_unit(parser, name),
            (Keyword::EXISTS, _) if starts_query => return None,
            (keyword, Token::LParen) if !OWN_SYNTAX.contains(&keyword) => {
                parser.parse_identifier().and_then(|name| parser.parse_function(ObjectName::from(vec![name])))
            }
            _ => return None,
        })
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Parsed<Expr>> {
        let node: fn(Box<Expr>, Box<Expr>) -> Expr = if parser.parse_keyword(Keyword::DIV) {
            |left, right| Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right }
        } else if parser.parse_keywords(&[Keyword::IS, Keyword::DISTINCT, Keyword::FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[Keyword::IS, Keyword::NOT, Keyword::DISTINCT, Keyword::FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        Some(parser.parse_subexpr(precedence).map(|right| node(Box::new(left.clone()), Box::new(right))))
    }
}

fn text(value: String) -> Expr {
    Expr::value(Value::SingleQuotedString(value))
}

fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
    let args = arguments.into_iter().map(|argument| FunctionArg::Unnamed(FunctionArgExpr::Expr(argument))).collect();
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList { duplicate_treatment: None, args, clauses: Vec::new() }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

fn cast(parser: &mut Parser<'_>) -> Parsed<Expr> {
    let name = format!("#{}", parser.parse_identifier()?.value);
    parser.expect_token(&Token::LParen)?;
    let value = parser.parse_expr()?;
    parser.expect_keyword(Keyword::AS)?;
    let to = data_type(parser)?;
    parser.expect_token(&Token::RParen)?;
    Ok(call(&name, [value, text(ddl(&to))]))
}

fn extract(parser: &mut Parser<'_>) -> Parsed<Expr> {
    (0..2).for_each(|_| parser.advance_token());
    let field = parser.parse_identifier()?.value;
    parser.expect_keyword(Keyword::FROM)?;
    let value = parser.parse_expr()?;
    parser.expect_token(&Token::RParen)?;
    Ok(call("extract", [text(field), value]))
}

/// `trim(a)`, `trim(characters, a)` or `trim(LEADING characters FROM a)`.
fn trim(parser: &mut Parser<'_>) -> Parsed<Expr> {
    (0..2).for_each(|_| parser.advance_token());
    let name = match parser.parse_one_of_keywords(&[Keyword::BOTH, Keyword::LEADING, Keyword::TRAILING]) {
        Some(Keyword::LEADING) => "ltrim",
        Some(Keyword::TRAILING) => "rtrim",
        _ => "trim",
    };
    let _ = parser.parse_keyword(Keyword::FROM);
    let mut arguments = vec![parser.parse_expr()?];
    if parser.parse_keyword(Keyword::FROM) || parser.consume_token(&Token::Comma) {
        arguments.push(parser.parse_expr()?);
    }
    parser.expect_token(&Token::RParen)?;
    Ok(call(name, arguments))
}

/// The function that a call such as `dateadd(DAY, 1, a)` stands for. With two arguments, `day` is a column.
fn by_units(name: &str, first: &Token, parser: &Parser<'_>) -> Option<&'static str> {
    let function = match name.to_ascii_lowercase().as_str() {
        "timestampadd" | "dateadd" | "date_add" => "timestampadd",
        "timestampdiff" | "datediff" | "date_diff" => "timestampdiff",
        _ => return None,
    };
    let unit = first.to_string().to_ascii_lowercase();
    let (mut depth, mut commas) = (0, 0);
    for token in (2..)
        .map(|position| &parser.peek_nth_token_ref(position).token)
        .take_while(|_| UNITS.contains(&unit.as_str()) || unit == "quarter")
    {
        match token {
            Token::EOF => break,
            Token::RParen if depth == 0 => break,
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            Token::Comma if depth == 0 => commas += 1,
            _ => {}
        }
    }
    (commas == 2).then_some(function)
}

fn with_unit(parser: &mut Parser<'_>, name: &str) -> Parsed<Expr> {
    (0..2).for_each(|_| parser.advance_token());
    let unit = parser.parse_identifier()?.value;
    parser.expect_token(&Token::Comma)?;
    let others = parser.parse_comma_separated(Parser::parse_expr)?;
    parser.expect_token(&Token::RParen)?;
    Ok(call(name, [text(unit)].into_iter().chain(others)))
}

fn record(parser: &mut Parser<'_>) -> Parsed<Expr> {
    (0..2).for_each(|_| parser.advance_token());
    let member = |parser: &mut Parser<'_>| match parser.parse_select_item()? {
        SelectItem::UnnamedExpr(value) => Ok(value),
        SelectItem::ExprWithAlias { expr, alias } => Ok(call("#as", [expr, text(alias.value)])),
        other => Ok(call("#expr", [text(other.to_string())])),
    };
    let members = parser.parse_comma_separated0(member, Token::RParen)?;
    parser.expect_token(&Token::RParen)?;
    Ok(call("struct", members))
}

/// `INTERVAL 1 DAY 2 HOURS`, `INTERVAL '1' DAY` or `INTERVAL '1 day'`.
fn interval(parser: &mut Parser<'_>) -> Parsed<Expr> {
    parser.advance_token();
    let unit = |token: &Token| match token {
        Token::Word(word) => UNITS.into_iter().find(|unit| word.value.to_lowercase().trim_end_matches('s') == *unit),
        _ => None,
    };
    let mut parts = Vec::new();
    loop {
        let signs = usize::from(matches!(parser.peek_token_ref().token, Token::Minus | Token::Plus));
        let sign = if parser.peek_token_ref().token == Token::Minus { "-" } else { "" };
        let (amount, tokens) =
            match (&parser.peek_nth_token_ref(signs).token, unit(&parser.peek_nth_token_ref(signs + 1).token)) {
                (Token::Number(amount, _) | Token::SingleQuotedString(amount), Some(unit)) => {
                    (format!("{sign}{amount} {unit}"), signs + 2)
                }
                (Token::SingleQuotedString(whole), None) if parts.is_empty() && signs == 0 => (whole.clone(), 1),
                _ if parts.is_empty() => return parser.expected("an amount and its unit", parser.peek_token()),
                _ => return Ok(call("#interval", [text(parts.join(" "))])),
            };
        parts.push(amount);
        (0..tokens).for_each(|_| parser.advance_token());
    }
}
