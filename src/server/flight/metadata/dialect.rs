//! What the server and its SQL can do. JDBC's `DatabaseMetaData` fails for a fact that is missing, so all are given.

use arrow_flight::error::Result;
use arrow_flight::sql::metadata::{SqlInfoDataBuilder, XdbcTypeInfo, XdbcTypeInfoDataBuilder};
use arrow_flight::sql::{
    CommandGetSqlInfo, CommandGetXdbcTypeInfo, Nullable, Searchable, SqlInfo, SqlNullOrdering,
    SqlOuterJoinsSupportLevel, SqlSupportedCaseSensitivity, SqlSupportedTransaction, XdbcDataType,
};
use datafusion::arrow::ARROW_VERSION;
use datafusion::arrow::array::RecordBatch;

use crate::access::{Caller, Role};
use crate::planner::sql::MAX_STATEMENT_BYTES;
use crate::text::decimal::MAX_PRECISION;

pub(super) fn sql_info(asked: &CommandGetSqlInfo, caller: Option<&Caller>) -> Result<RecordBatch> {
    use SqlInfo::*;
    let mut facts = SqlInfoDataBuilder::new();
    let texts = [
        (FlightSqlServerName, "Lineal"),
        (FlightSqlServerVersion, env!("CARGO_PKG_VERSION")),
        (FlightSqlServerArrowVersion, ARROW_VERSION),
        (SqlIdentifierQuoteChar, "\""),
        (SqlSearchStringEscape, "\\"),
        (SqlExtraNameCharacters, ""),
        (SqlSchemaTerm, "schema"),
        (SqlProcedureTerm, "procedure"),
        (SqlCatalogTerm, "catalog"),
    ];
    texts.into_iter().for_each(|(fact, text)| facts.append(fact, text));

    let can = [
        FlightSqlServerSql,
        FlightSqlServerCancel,
        FlightSqlServerBulkIngestion,
        SqlDdlSchema,
        SqlDdlTable,
        SqlAllTablesAreSelectable,
        SqlSupportsColumnAliasing,
        SqlNullPlusNullIsNull,
        SqlSupportsTableCorrelationNames,
        SqlSupportsExpressionsInOrderBy,
        SqlSupportsOrderByUnrelated,
        SqlSupportsLikeEscapeClause,
        SqlSupportsNonNullableColumns,
        SqlCatalogAtStart,
        SqlCorrelatedSubqueriesSupported,
        SqlBatchUpdatesSupported,
    ];
    let cannot = [
        FlightSqlServerSubstrait,
        FlightSqlServerIngestTransactionsSupported,
        SqlDdlCatalog,
        SqlSupportsDifferentTableCorrelationNames,
        SqlSupportsIntegrityEnhancementFacility,
        SqlSelectForUpdateSupported,
        SqlStoredProceduresSupported,
        SqlMaxRowSizeIncludesBlobs,
        SqlTransactionsSupported,
        SqlDataDefinitionCausesTransactionCommit,
        SqlDataDefinitionsInTransactionsIgnored,
        SqlSavepointsSupported,
        SqlNamedParametersSupported,
        SqlLocatorsUpdateCopy,
        SqlStoredFunctionsUsingCallSyntaxSupported,
    ];
    can.into_iter().for_each(|fact| facts.append(fact, true));
    cannot.into_iter().for_each(|fact| facts.append(fact, false));
    facts.append(FlightSqlServerReadOnly, caller.is_some_and(|caller| caller.role == Role::Reader));

    // A set has a bit for each member of the protocol's enumeration.
    let choices = [
        (FlightSqlServerTransaction, SqlSupportedTransaction::None as i32),
        (SqlIdentifierCase, SqlSupportedCaseSensitivity::SqlCaseSensitivityLowercase as i32),
        (SqlQuotedIdentifierCase, SqlSupportedCaseSensitivity::SqlCaseSensitivityUnknown as i32),
        (SqlInfo::SqlNullOrdering, self::SqlNullOrdering::SqlNullsSortedHigh as i32),
        (
            SqlInfo::SqlOuterJoinsSupportLevel,
            1 << self::SqlOuterJoinsSupportLevel::SqlFullOuterJoins as i32
                | 1 << self::SqlOuterJoinsSupportLevel::SqlLimitedOuterJoins as i32,
        ),
        (SqlSupportedGroupBy, 0b11),
        (SqlSupportedGrammar, 0b11),
        (SqlAnsi92SupportedLevel, 0b1),
        (SqlSchemasSupportedActions, 0),
        (SqlCatalogsSupportedActions, 0),
        (SqlSupportedPositionedCommands, 0),
        (SqlSupportedSubqueries, 0b111),
        (SqlSupportedUnions, 0b11),
        (SqlDefaultTransactionIsolation, 0),
        (SqlSupportedTransactionsIsolationLevels, 0b1),
        (SqlSupportedResultSetTypes, 0b10),
    ];
    choices.into_iter().for_each(|(fact, choice)| facts.append(fact, choice));

    // Zero is no limit.
    (SqlMaxBinaryLiteralLength as u32..=SqlMaxUsernameLength as u32)
        .filter(|&fact| fact != SqlMaxRowSizeIncludesBlobs as u32)
        .for_each(|fact| {
            facts.append(fact, if fact == SqlMaxStatementLength as u32 { MAX_STATEMENT_BYTES as i64 } else { 0 })
        });

    let lists = [
        (SqlKeywords, "COMPACT ILIKE LIMIT LINEAGE OFFSET QUALIFY RESTORE RUN TRANSFORM VACUUM VERIFY"),
        (
            SqlNumericFunctions,
            "ABS ACOS ASIN ATAN ATAN2 COS COT DEGREES EXP FLOOR LOG10 PI POWER RADIANS ROUND SIN SQRT TAN",
        ),
        (
            SqlStringFunctions,
            "ASCII CHAR_LENGTH CONCAT LEFT LENGTH LTRIM OCTET_LENGTH REPEAT REPLACE RIGHT RTRIM SUBSTRING",
        ),
        (SqlSystemFunctions, "IFNULL"),
        (SqlDatetimeFunctions, "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP EXTRACT NOW"),
    ];
    lists.into_iter().for_each(|(fact, words)| facts.append(fact, &words.split(' ').collect::<Vec<_>>()[..]));
    asked.clone().into_builder(&facts.build()?).build()
}

pub(super) fn types(asked: &CommandGetXdbcTypeInfo) -> Result<RecordBatch> {
    use XdbcDataType::*;
    // With the digits of a number, or else what opens a literal.
    let all = [
        ("BOOLEAN", XdbcBit, None, None),
        ("TINYINT", XdbcTinyint, Some(3), None),
        ("SMALLINT", XdbcSmallint, Some(5), None),
        ("INTEGER", XdbcInteger, Some(10), None),
        ("BIGINT", XdbcBigint, Some(19), None),
        ("REAL", XdbcReal, Some(7), None),
        ("DOUBLE", XdbcDouble, Some(15), None),
        ("DECIMAL", XdbcDecimal, Some(MAX_PRECISION.into()), None),
        ("TEXT", XdbcVarchar, None, Some("'")),
        ("BYTEA", XdbcVarbinary, None, Some("X'")),
        ("DATE", XdbcDate, None, Some("DATE '")),
        ("TIME", XdbcTime, None, Some("TIME '")),
        ("TIMESTAMP", XdbcTimestamp, None, Some("TIMESTAMP '")),
        ("TIMESTAMPTZ", XdbcTimestamp, None, Some("TIMESTAMPTZ '")),
    ];
    let mut types = XdbcTypeInfoDataBuilder::new();
    for (name, data_type, digits, opening) in all {
        let scales = (data_type == XdbcDecimal).then_some(digits).flatten();
        types.append(XdbcTypeInfo {
            type_name: name.to_owned(),
            data_type,
            sql_data_type: data_type,
            column_size: digits,
            num_prec_radix: digits.map(|_| 10),
            unsigned_attribute: digits.map(|_| false),
            literal_prefix: opening.map(str::to_owned),
            literal_suffix: opening.map(|_| "'".to_owned()),
            create_params: scales.map(|_| vec!["precision".to_owned(), "scale".to_owned()]),
            minimum_scale: scales.map(|_| 0),
            maximum_scale: scales,
            nullable: Nullable::NullabilityNullable,
            case_sensitive: data_type == XdbcVarchar,
            searchable: if data_type == XdbcVarchar { Searchable::Full } else { Searchable::Basic },
            ..XdbcTypeInfo::default()
        });
    }
    asked.into_builder(&types.build()?).build()
}
