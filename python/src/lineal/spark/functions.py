"""`pyspark.sql.functions`. Each only writes a call, and the engine refuses those that it does not have.

Many names here hide Python's built-in functions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lineal.spark import column as _column
from lineal.spark import engine as _engine
from lineal.spark import errors as _errors
from lineal.spark import sql_text as _sql
from lineal.spark.column import Column, ColumnOrName
from lineal.spark.signatures import Function
from lineal.spark.signatures import function as _f
from lineal.spark.types import ArrayType, DataType, StringType, StructType  # noqa: F401
from lineal.spark.udf import PandasUDFType, UserDefinedFunction, pandas_udf, udf  # noqa: F401

if TYPE_CHECKING:
    from lineal.spark.dataframe import DataFrame

_TIME_FORMAT = "yyyy-MM-dd HH:mm:ss"

# Columns and values


def col(col: str) -> Column:
    if not isinstance(col, str):
        raise _errors.wrong_type("the name of a column", "a str", col)
    return _column.to_column(col)


column = col


def lit(col: Any) -> Column:
    if isinstance(col, Column):
        return col
    value = Column(_column.operand(col))
    if type(col).__module__ == "numpy" and col.dtype.kind in "if":
        return value.cast(_NUMPY_TYPES[col.dtype.name]).alias(str(col))
    return value


_NUMPY_TYPES = {"int8": "byte", "int16": "short", "int32": "int", "int64": "long"}
_NUMPY_TYPES |= {"float32": "float", "float64": "double"}


def expr(str: str) -> Column:
    return _column.parsed(str)


def when(condition: Column, value: Any) -> Column:
    return _column.Case("", condition, value)


def broadcast(df: DataFrame) -> DataFrame:
    return df


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    return _column.call(funcName, *_column.to_columns(cols))


call_udf = call_function


def _method(name: str) -> Function:
    return lambda col: getattr(_column.to_column(col), name)()


asc, asc_nulls_first, asc_nulls_last = _method("asc"), _method("asc_nulls_first"), _method("asc_nulls_last")
desc, desc_nulls_first, desc_nulls_last = _method("desc"), _method("desc_nulls_first"), _method("desc_nulls_last")
isnull, isnotnull = _method("isNull"), _method("isNotNull")

coalesce, greatest, least = _f("coalesce", "*cols"), _f("greatest", "*cols"), _f("least", "*cols")
ifnull, nvl, nullif = _f("ifnull", "col1 col2"), _f("nvl", "col1 col2"), _f("nullif", "col1 col2")
nvl2, nanvl, equal_null = _f("nvl2", "col1 col2 col3"), _f("nanvl", "col1 col2"), _f("equal_null", "col1 col2")
isnan, typeof = _f("isnan"), _f("typeof")
assert_true, raise_error = _f("assert_true", "col 'errMsg", errMsg=None), _f("raise_error", "'errMsg")
monotonically_increasing_id = _f("monotonically_increasing_id", "")

# Numbers

abs, sqrt, cbrt, exp, expm1 = _f("abs"), _f("sqrt"), _f("cbrt"), _f("exp"), _f("expm1")
ln, log10, log2, log1p = _f("ln"), _f("log10"), _f("log2"), _f("log1p")
sin, cos, tan, cot, sec, csc = _f("sin"), _f("cos"), _f("tan"), _f("cot"), _f("sec"), _f("csc")
asin, acos, atan, atan2 = _f("asin"), _f("acos"), _f("atan"), _f("atan2", "+col1 +col2")
sinh, cosh, tanh, asinh, acosh, atanh = _f("sinh"), _f("cosh"), _f("tanh"), _f("asinh"), _f("acosh"), _f("atanh")
degrees = toDegrees = _f("degrees")
radians = toRadians = _f("radians")
ceil, ceiling, floor, rint = _f("ceil"), _f("ceiling"), _f("floor"), _f("rint")
round, bround = _f("round", "col 'scale", scale=0), _f("bround", "col 'scale", scale=0)
signum, sign, positive = _f("signum"), _f("sign"), _f("positive")
negative = negate = _f("negative")
pow = power = _f("power", "+col1 +col2")
hypot, pmod, factorial = _f("hypot", "+col1 +col2"), _f("pmod", "+dividend +divisor"), _f("factorial")
e, pi = _f("e", ""), _f("pi", "")
rand, randn = _f("rand", "'seed", seed=None), _f("randn", "'seed", seed=None)
try_add, try_subtract = _f("try_add", "left right"), _f("try_subtract", "left right")
try_multiply, try_divide = _f("try_multiply", "left right"), _f("try_divide", "left right")
width_bucket = _f("width_bucket", "v min max +numBucket")
bin, hex, unhex, conv = _f("bin"), _f("hex"), _f("unhex"), _f("conv", "col 'fromBase 'toBase")
bit_count, bit_get, getbit = _f("bit_count"), _f("bit_get", "col pos"), _f("getbit", "col pos")
shiftleft = shiftLeft = _f("shiftleft", "col 'numBits")
shiftright = shiftRight = _f("shiftright", "col 'numBits")
shiftrightunsigned = shiftRightUnsigned = _f("shiftrightunsigned", "col 'numBits")


def log(arg1: ColumnOrName | float, arg2: ColumnOrName | None = None) -> Column:
    """With two arguments, the first is the base."""
    if arg2 is None:
        return ln(arg1)
    if not isinstance(arg1, int | float):
        raise _errors.wrong_type("the base", "a number", arg1)
    return _column.call("log", float(arg1), _column.to_column(arg2))


def bitwise_not(col: ColumnOrName) -> Column:
    return Column(f"(~ {_column.operand(_column.to_column(col))})")


bitwiseNOT = bitwise_not

# Aggregates

sum, min, max, median, mode, product = _f("sum"), _f("min"), _f("max"), _f("median"), _f("mode"), _f("product")
avg = mean = _f("avg")
try_sum, try_avg, count_if = _f("try_sum"), _f("try_avg"), _f("count_if")
min_by, max_by = _f("min_by", "col ord"), _f("max_by", "col ord")
collect_list = array_agg = _f("collect_list")
collect_set = _f("collect_set")
std, stddev, stddev_samp, stddev_pop = _f("std"), _f("stddev"), _f("stddev_samp"), _f("stddev_pop")
variance = var_samp = _f("var_samp")
var_pop, skewness, kurtosis = _f("var_pop"), _f("skewness"), _f("kurtosis")
corr, covar_pop, covar_samp = _f("corr", "col1 col2"), _f("covar_pop", "col1 col2"), _f("covar_samp", "col1 col2")
regr_avgx, regr_avgy, regr_count = _f("regr_avgx", "y x"), _f("regr_avgy", "y x"), _f("regr_count", "y x")
regr_slope, regr_intercept, regr_r2 = _f("regr_slope", "y x"), _f("regr_intercept", "y x"), _f("regr_r2", "y x")
regr_sxx, regr_sxy, regr_syy = _f("regr_sxx", "y x"), _f("regr_sxy", "y x"), _f("regr_syy", "y x")
bool_and, bool_or, every, some = _f("bool_and"), _f("bool_or"), _f("every"), _f("some")
bit_and, bit_or, bit_xor = _f("bit_and"), _f("bit_or"), _f("bit_xor")
approx_count_distinct = approxCountDistinct = _f("approx_count_distinct", "col 'rsd", rsd=None)
percentile = _f("percentile", "col 'percentage 'frequency", frequency=1)
percentile_approx = _f("percentile_approx", "col 'percentage 'accuracy", accuracy=10000)
approx_percentile = _f("approx_percentile", "col 'percentage 'accuracy", accuracy=10000)
any_value = _f("any_value", "col 'ignoreNulls", ignoreNulls=None)
grouping, grouping_id = _f("grouping"), _f("grouping_id", "*cols")


def count(col: ColumnOrName) -> Column:
    column = _column.to_column(col)
    return _column.call("count", 1 if isinstance(column, _column.Star) else column)


def _distinct(name: str, *cols: ColumnOrName) -> Column:
    return Column(f"`{name}`(DISTINCT {', '.join(map(_column.operand, _column.to_columns(cols)))})")


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    return _distinct("count", col, *cols)


def sum_distinct(col: ColumnOrName) -> Column:
    return _distinct("sum", col)


countDistinct, sumDistinct = count_distinct, sum_distinct


def _pick(name: str, col: ColumnOrName, skip_nulls: bool | Column | None) -> Column:
    column = _column.to_column(col)
    asked = _column.call(name, column) if skip_nulls is None else _column.call(name, column, skip_nulls)
    return _column.Pick(asked._sql, _column.call(name, column, True)._sql)


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return _pick("first", col, ignorenulls or None)


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return _pick("last", col, ignorenulls or None)


def first_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return _pick("first_value", col, ignoreNulls)


def last_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return _pick("last_value", col, ignoreNulls)


# Windows

row_number, rank, dense_rank = _f("row_number", ""), _f("rank", ""), _f("dense_rank", "")
percent_rank, cume_dist, ntile = _f("percent_rank", ""), _f("cume_dist", ""), _f("ntile", "'n")
lag = _f("lag", "col 'offset 'default", offset=1, default=lit(None))
lead = _f("lead", "col 'offset 'default", offset=1, default=lit(None))


def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    value = _column.call("nth_value", _column.to_column(col), offset)
    return Column(f"{value._sql} IGNORE NULLS") if ignoreNulls else value


# Text

upper, lower, initcap, ucase, lcase = _f("upper"), _f("lower"), _f("initcap"), _f("ucase", "str"), _f("lcase", "str")
trim, ltrim, rtrim, btrim = _f("trim"), _f("ltrim"), _f("rtrim"), _f("btrim", "str trim", trim=None)
length, octet_length, bit_length = _f("length"), _f("octet_length"), _f("bit_length")
char_length, character_length = _f("char_length", "str"), _f("character_length", "str")
ascii, char, soundex, reverse = _f("ascii"), _f("char"), _f("soundex"), _f("reverse")
concat, concat_ws, elt = _f("concat", "*cols"), _f("concat_ws", "'sep *cols"), _f("elt", "*inputs")
format_string, printf = _f("format_string", "'format *cols"), _f("printf", "format *cols")
format_number = _f("format_number", "col 'd")
lpad, rpad, repeat = _f("lpad", "col 'len 'pad"), _f("rpad", "col 'len 'pad"), _f("repeat", "col 'n")
left, right = _f("left", "str len"), _f("right", "str len")
substring, substr = _f("substring", "str 'pos 'len"), _f("substr", "str pos len", len=None)
substring_index = _f("substring_index", "str 'delim 'count")
split, split_part = _f("split", "str 'pattern 'limit", limit=-1), _f("split_part", "src delimiter partNum")
instr, locate = _f("instr", "str 'substr"), _f("locate", "'substr str 'pos", pos=1)
position, find_in_set = _f("position", "substr str start", start=None), _f("find_in_set", "str str_array")
contains = _f("contains", "left right")
startswith, endswith = _f("startswith", "str prefix"), _f("endswith", "str suffix")
like, ilike = _f("like", "str pattern"), _f("ilike", "str pattern")
replace, translate = _f("replace", "src search replace", replace=None), _f("translate", "srcCol 'matching 'replace")
overlay = _f("overlay", "src replace +pos +len", len=-1)
levenshtein = _f("levenshtein", "left right 'threshold", threshold=None)
rlike, regexp, regexp_like = _f("rlike", "str regexp"), _f("regexp", "str regexp"), _f("regexp_like", "str regexp")
regexp_count, regexp_substr = _f("regexp_count", "str regexp"), _f("regexp_substr", "str regexp")
regexp_extract = _f("regexp_extract", "str 'pattern 'idx")
regexp_extract_all = _f("regexp_extract_all", "str regexp +idx", idx=None)
regexp_instr = _f("regexp_instr", "str regexp +idx", idx=None)
regexp_replace = _f("regexp_replace", "string 'pattern 'replacement")
mask = _f(
    "mask",
    "col upperChar lowerChar digitChar otherChar",
    upperChar=lit("X"),
    lowerChar=lit("x"),
    digitChar=lit("n"),
    otherChar=lit(None),
)
to_char, to_varchar = _f("to_char", "col format"), _f("to_varchar", "col format")
to_number, try_to_number = _f("to_number", "col format"), _f("try_to_number", "col format")
encode, decode = _f("encode", "col 'charset"), _f("decode", "col 'charset")
base64, unbase64 = _f("base64"), _f("unbase64")
url_encode, url_decode = _f("url_encode", "str"), _f("url_decode", "str")
parse_url = _f("parse_url", "url partToExtract key", key=None)
md5, sha, sha1, sha2, crc32 = _f("md5"), _f("sha"), _f("sha1"), _f("sha2", "col 'numBits"), _f("crc32")
hash, xxhash64 = _f("hash", "*cols"), _f("xxhash64", "*cols")

# Dates and times

current_date = curdate = _f("current_date", "")
current_timestamp = now = _f("current_timestamp", "")
current_timezone = _f("current_timezone", "")
year, quarter, month, weekofyear, day = _f("year"), _f("quarter"), _f("month"), _f("weekofyear"), _f("day")
dayofyear, dayofmonth, dayofweek, weekday = _f("dayofyear"), _f("dayofmonth"), _f("dayofweek"), _f("weekday")
hour, minute, second = _f("hour"), _f("minute"), _f("second")
date_part, datepart = _f("date_part", "field source"), _f("datepart", "field source")
extract = _f("extract", "field source")
date_add, dateadd = _f("date_add", "start +days"), _f("dateadd", "start +days")
date_sub, add_months = _f("date_sub", "start +days"), _f("add_months", "start +months")
datediff, date_diff = _f("datediff", "end start"), _f("date_diff", "end start")
months_between = _f("months_between", "date1 date2 'roundOff", roundOff=True)
last_day, next_day = _f("last_day", "date"), _f("next_day", "date 'dayOfWeek")
trunc, date_trunc = _f("trunc", "date 'format"), _f("date_trunc", "'format timestamp")
date_format = _f("date_format", "date 'format")
to_date, to_timestamp = _f("to_date", "col 'format", format=None), _f("to_timestamp", "col 'format", format=None)
try_to_timestamp = _f("try_to_timestamp", "col format", format=None)
make_date = _f("make_date", "year month day")
make_timestamp = _f("make_timestamp", "years months days hours mins secs timezone", timezone=None)
from_unixtime = _f("from_unixtime", "timestamp 'format", format=_TIME_FORMAT)
unix_timestamp = _f("unix_timestamp", "timestamp 'format", timestamp=current_timestamp(), format=_TIME_FORMAT)
to_unix_timestamp = _f("to_unix_timestamp", "timestamp format", format=None)
unix_date, date_from_unix_date = _f("unix_date"), _f("date_from_unix_date", "days")
unix_seconds, unix_millis, unix_micros = _f("unix_seconds"), _f("unix_millis"), _f("unix_micros")
timestamp_seconds, timestamp_millis = _f("timestamp_seconds"), _f("timestamp_millis")
timestamp_micros = _f("timestamp_micros")
from_utc_timestamp = _f("from_utc_timestamp", "timestamp 'tz")
to_utc_timestamp = _f("to_utc_timestamp", "timestamp 'tz")

# Arrays, maps and structs

array, struct, named_struct = _f("array", "*cols"), _f("struct", "*cols"), _f("named_struct", "*cols")
size, array_size, cardinality = _f("size"), _f("array_size"), _f("cardinality")
array_contains, array_position = _f("array_contains", "col 'value"), _f("array_position", "col 'value")
array_append, array_prepend = _f("array_append", "col 'value"), _f("array_prepend", "col 'value")
array_insert, array_remove = _f("array_insert", "arr +pos 'value"), _f("array_remove", "col 'element")
array_distinct, array_compact, flatten = _f("array_distinct"), _f("array_compact"), _f("flatten")
array_union, array_intersect = _f("array_union", "col1 col2"), _f("array_intersect", "col1 col2")
array_except, arrays_overlap = _f("array_except", "col1 col2"), _f("arrays_overlap", "a1 a2")
array_min, array_max, arrays_zip = _f("array_min"), _f("array_max"), _f("arrays_zip", "*cols")
array_join = _f("array_join", "col 'delimiter 'null_replacement", null_replacement=None)
array_repeat, sequence = _f("array_repeat", "col +count"), _f("sequence", "start stop step", step=None)
sort_array, array_sort = _f("sort_array", "col 'asc", asc=True), _f("array_sort", "col >comparator", comparator=None)
element_at, try_element_at = _f("element_at", "col 'extraction"), _f("try_element_at", "col extraction")
get, slice, shuffle = _f("get", "col +index"), _f("slice", "x +start +length"), _f("shuffle")
create_map, map_concat = _f("map", "*cols"), _f("map_concat", "*cols")
map_from_arrays, map_from_entries = _f("map_from_arrays", "col1 col2"), _f("map_from_entries")
map_keys, map_values, map_entries = _f("map_keys"), _f("map_values"), _f("map_entries")
str_to_map = _f("str_to_map", "text pairDelim keyValueDelim", pairDelim=lit(","), keyValueDelim=lit(":"))

explode, posexplode, inline, stack = _f("explode"), _f("posexplode"), _f("inline"), _f("stack", "*cols")
explode_outer, posexplode_outer, inline_outer = _f("explode_outer"), _f("posexplode_outer"), _f("inline_outer")

transform, filter = _f("transform", "col >f"), _f("filter", "col >f")
exists, forall = _f("exists", "col >f"), _f("forall", "col >f")
aggregate = reduce = _f("aggregate", "col initialValue >merge >finish", finish=None)
zip_with, map_zip_with = _f("zip_with", "left right >f"), _f("map_zip_with", "col1 col2 >f")
transform_keys, transform_values = _f("transform_keys", "col >f"), _f("transform_values", "col >f")
map_filter = _f("map_filter", "col >f")


def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    return array_contains(map_keys(col), value)


# JSON

get_json_object = _f("get_json_object", "col 'path")
json_array_length, json_object_keys = _f("json_array_length"), _f("json_object_keys")


def json_tuple(col: ColumnOrName, *fields: str) -> Column:
    return _column.call("json_tuple", _column.to_column(col), *fields)


def to_json(col: ColumnOrName, options: dict[str, str] | None = None) -> Column:
    if options:
        raise _errors.unsupported("`to_json` with options")
    return _column.call("to_json", _column.to_column(col))


def from_json(col: ColumnOrName, schema: DataType | Column | str, options: dict[str, str] | None = None) -> Column:
    if options:
        raise _errors.unsupported("`from_json` with options")
    kind = schema if isinstance(schema, Column) else _sql.type_text(_engine.parse_type(schema))
    return _column.call("from_json", _column.to_column(col), kind)


_NOT_SPARKS = ("annotations", "TYPE_CHECKING", "Any", "ColumnOrName", "Function")
__all__ = [name for name in dir() if not name.startswith("_") and name not in _NOT_SPARKS]
