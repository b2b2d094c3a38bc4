//! Types as Spark spells them, which sqlparser reads only in part.

use datafusion::arrow::datatypes::DataType;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::planner::spark::types;

const MAX_NESTING: usize = 32;

type Parsed<T> = Result<T, ParserError>;

pub(super) fn data_type(parser: &mut Parser<'_>) -> Parsed<DataType> {
    nested(parser, 0)
}

pub(super) fn fields(parser: &mut Parser<'_>) -> Parsed<DataType> {
    members(parser, 0)
}

fn nested(parser: &mut Parser<'_>, depth: usize) -> Parsed<DataType> {
    if depth > MAX_NESTING {
        return Err(ParserError::RecursionLimitExceeded);
    }
    let start = parser.peek_token();
    let name = parser.parse_identifier()?.value.to_lowercase();
    if parser.consume_token(&Token::Lt) {
        let inner = |parser: &mut Parser<'_>| nested(parser, depth + 1);
        let whole = match name.as_str() {
            "array" => types::array(inner(parser)?),
            "map" => types::map(inner(parser)?, parser.expect_token(&Token::Comma).and_then(|_| inner(parser))?),
            "struct" => members(parser, depth + 1)?,
            _ => return parser.expected("ARRAY, MAP or STRUCT", start),
        };
        return parser.expect_token(&Token::Gt).map(|_| whole);
    }
    let mut sizes = Vec::new();
    if parser.consume_token(&Token::LParen) {
        sizes = parser.parse_comma_separated(Parser::parse_literal_uint)?;
        parser.expect_token(&Token::RParen)?;
    }
    match (name.as_str(), &sizes[..]) {
        ("decimal" | "dec" | "numeric", []) => Ok(DataType::Decimal128(10, 0)),
        ("decimal" | "dec" | "numeric", [precision @ 1..=38]) => Ok(DataType::Decimal128(*precision as u8, 0)),
        ("decimal" | "dec" | "numeric", [precision @ 1..=38, scale]) if scale <= precision => {
            Ok(DataType::Decimal128(*precision as u8, *scale as i8))
        }
        ("varchar" | "char" | "character", [_]) => Ok(DataType::Utf8),
        (name, []) if let Some(found) = types::named(name) => Ok(found),
        _ => parser.expected("a supported type", start),
    }
}

fn members(parser: &mut Parser<'_>, depth: usize) -> Parsed<DataType> {
    let member = |parser: &mut Parser<'_>| {
        let name = parser.parse_identifier()?.value;
        _ = parser.consume_token(&Token::Colon);
        let of = nested(parser, depth)?;
        _ = parser.parse_keywords(&[Keyword::NOT, Keyword::NULL]);
        Ok((name, of))
    };
    parser.parse_comma_separated(member).map(types::record)
}
