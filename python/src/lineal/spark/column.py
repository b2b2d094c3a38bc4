"""An expression, held as its Spark SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from lineal.spark import engine, sql_text
from lineal.spark.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkTypeError,
    PySparkValueError,
    unsupported,
    wrong_type,
)
from lineal.spark.types import DataType

if TYPE_CHECKING:
    from lineal.spark.window import WindowSpec


def _binary(template: str) -> Callable[[Column, Any], Column]:
    return lambda self, other: Column(template.format(operand(self), operand(other)))


def _chained(operator: str) -> Callable[[Column, Any], Column]:
    """A run of one operator shares its brackets, since loops make long runs and the engine limits their nesting."""

    def apply(self: Column, other: Any) -> Column:
        left = operand(self)
        result = Column(f"({left[1:-1] if self._operator == operator else left} {operator} {operand(other)})")
        result._operator = operator
        return result

    return apply


def _unary(template: str) -> Callable[[Column], Column]:
    return lambda self: Column(template.format(operand(self)))


def _ordered(order: str) -> Callable[[Column], Column]:
    return lambda self: Column(self._sql, order=order)


class Column:
    def __init__(self, sql: str, names: Sequence[str] = (), order: str = "") -> None:
        self._sql = sql
        """Safe beside any operator."""
        self._names = names
        self._order = order
        self._operator = ""

    __add__, __radd__ = _chained("+"), _binary("({1} + {0})")
    __sub__, __rsub__ = _binary("({} - {})"), _binary("({1} - {0})")
    __mul__, __rmul__ = _binary("({} * {})"), _binary("({1} * {0})")
    __truediv__, __rtruediv__ = _binary("({} / {})"), _binary("({1} / {0})")
    __mod__, __rmod__ = _binary("({} % {})"), _binary("({1} % {0})")
    __pow__, __rpow__ = _binary("`power`({}, {})"), _binary("`power`({1}, {0})")
    __and__ = __rand__ = _chained("AND")
    __or__ = __ror__ = _chained("OR")
    __lt__, __le__ = _binary("({} < {})"), _binary("({} <= {})")
    __gt__, __ge__ = _binary("({} > {})"), _binary("({} >= {})")
    __neg__, __invert__ = _unary("(- {})"), _unary("(NOT {})")

    eqNullSafe = _binary("({} <=> {})")
    bitwiseAND, bitwiseOR, bitwiseXOR = _binary("({} & {})"), _binary("({} | {})"), _binary("({} ^ {})")
    isNull, isNotNull = _unary("({} IS NULL)"), _unary("({} IS NOT NULL)")
    contains = _binary("`contains`({}, {})")
    startswith, endswith = _binary("`startswith`({}, {})"), _binary("`endswith`({}, {})")
    like, ilike, rlike = _binary("({} LIKE {})"), _binary("({} ILIKE {})"), _binary("`rlike`({}, {})")
    getItem = _binary("({})[{}]")

    asc, desc = _ordered("ASC"), _ordered("DESC")
    asc_nulls_first, asc_nulls_last = _ordered("ASC NULLS FIRST"), _ordered("ASC NULLS LAST")
    desc_nulls_first, desc_nulls_last = _ordered("DESC NULLS FIRST"), _ordered("DESC NULLS LAST")

    def __eq__(self, other: object) -> Column:  # type: ignore[override]
        return Column(f"({operand(self)} = {operand(other)})")

    def __ne__(self, other: object) -> Column:  # type: ignore[override]
        return ~(self == other)

    def between(self, lowerBound: Any, upperBound: Any) -> Column:
        value = operand(self)
        return Column(f"(({value} >= {operand(lowerBound)}) AND ({value} <= {operand(upperBound)}))")

    def isin(self, *cols: Any) -> Column:
        values = cols[0] if len(cols) == 1 and isinstance(cols[0], list | set) else cols
        if not values:
            # SQL has no empty list. Spark answers null for a null, and otherwise false.
            return Column(f"(CASE WHEN {operand(self)} IS NOT NULL THEN false END)")
        return Column(f"({operand(self)} IN ({', '.join(map(operand, values))}))")

    def substr(self, startPos: int | Column, length: int | Column) -> Column:
        if not any(isinstance(startPos, kind) and isinstance(length, kind) for kind in (int, Column)):
            raise PySparkTypeError("the start and the length must be both ints or both Columns")
        return call("substring", self, startPos, length)

    def getField(self, name: str | Column) -> Column:
        if not isinstance(name, str):
            return self.getItem(name)
        return Column(f"({operand(self)}).{sql_text.identifier(name)}")

    def withField(self, fieldName: str, col: Column) -> NoReturn:
        raise unsupported("`Column.withField`")

    def dropFields(self, *fieldNames: str) -> NoReturn:
        raise unsupported("`Column.dropFields`")

    def alias(self, *alias: str, metadata: dict[str, Any] | None = None) -> Column:
        if metadata:
            raise unsupported("the metadata of a column")
        if not alias:
            raise PySparkValueError("`alias` needs a name")
        _refuse_order(self)
        return self._renamed(alias)

    name = alias

    def _renamed(self, names: Sequence[str]) -> Column:
        return Column(self._sql, names)

    def cast(self, dataType: DataType | str) -> Column:
        _refuse_order(self)
        return Column(sql_text.cast(self._sql, engine.parse_type(dataType)), self._names)

    astype = cast

    def when(self, condition: Column, value: Any) -> Column:
        raise IllegalArgumentException("`when` can only follow `when`")

    def otherwise(self, value: Any) -> Column:
        raise IllegalArgumentException("`otherwise` can only follow `when`")

    def over(self, window: WindowSpec) -> Column:
        from lineal.spark.window import WindowSpec

        if not isinstance(window, WindowSpec):
            raise wrong_type("the window", "a WindowSpec", window)
        return Column(f"({operand(self)} OVER ({window._text()}))")

    def __getitem__(self, key: Any) -> Column:
        if not isinstance(key, slice):
            return self.getItem(key)
        if key.step is not None:
            raise PySparkValueError("a slice of a Column cannot have a step")
        return self.substr(key.start, key.stop)

    def __getattr__(self, name: str) -> Column:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.getField(name)

    def __bool__(self) -> NoReturn:
        raise PySparkValueError("a Column has no truth value; use `&`, `|` and `~` for `and`, `or` and `not`")

    def __contains__(self, item: object) -> NoReturn:
        raise PySparkValueError("`in` does not work on a Column; use `contains` or `array_contains`")

    def __iter__(self) -> NoReturn:
        raise PySparkTypeError("a Column is not iterable")

    def __repr__(self) -> str:
        return f"Column<'{' '.join(filter(None, [_aliased(self), self._order]))}'>"


class Case(Column):
    def __init__(self, earlier: str, condition: Column, value: Any) -> None:
        if not isinstance(condition, Column):
            raise wrong_type("the condition", "a Column", condition)
        self._branches = f"{earlier} WHEN {operand(condition)} THEN {operand(value)}"
        super().__init__(f"(CASE{self._branches} END)")

    def when(self, condition: Column, value: Any) -> Column:
        return Case(self._branches, condition, value)

    def otherwise(self, value: Any) -> Column:
        return Column(f"(CASE{self._branches} ELSE {operand(value)} END)")


class Star(Column):
    """Stands for several columns."""


class Respelled(Column):
    """A frame's column, asked for in another letter case. Selected, it takes that spelling."""

    def __init__(self, sql: str, spelling: str) -> None:
        super().__init__(sql)
        self._spelling = spelling


class Pick(Column):
    """`first` or `last`, which some pivots make skip nulls."""

    def __init__(self, sql: str, skipping_nulls: str, names: Sequence[str] = ()) -> None:
        super().__init__(sql, names)
        self._skipping_nulls = skipping_nulls

    def _renamed(self, names: Sequence[str]) -> Column:
        return Pick(self._sql, self._skipping_nulls, names)


ColumnOrName = Column | str


def to_column(value: ColumnOrName) -> Column:
    """Here a str is the name of a column, whereas for `operand` it is text."""
    if isinstance(value, Column):
        return value
    if not isinstance(value, str):
        raise wrong_type("a column", "a Column or a name", value)
    if value == "*":
        return Star("*")
    if value.endswith(".*"):
        return Star(f"{sql_text.path(value[:-2])}.*")
    return Column(sql_text.path(value))


def spread(arguments: Sequence[Any]) -> Sequence[Any]:
    """The arguments of a method that takes either several, or one list of them."""
    return list(arguments[0]) if len(arguments) == 1 and isinstance(arguments[0], list | tuple | set) else arguments


def to_columns(arguments: Sequence[Any]) -> list[Column]:
    return [to_column(each) for each in spread(arguments)]


def parsed(text: str) -> Column:
    """The engine parses the text on its own, so it cannot reach into the statement around it."""
    if not isinstance(text, str):
        raise wrong_type("an expression", "a str", text)
    return call("#expr", text)


def call(function: str, *arguments: Any) -> Column:
    return Column(sql_text.call(function, map(operand, arguments)))


def operand(value: Any) -> str:
    """The SQL of a Column or of a literal, inside another expression."""
    if isinstance(value, list):
        return sql_text.call("array", map(operand, value))
    if not isinstance(value, Column):
        return sql_text.literal(value)
    _refuse_order(value)
    if len(value._names) > 1:
        raise AnalysisException("a column with several names cannot be part of an expression")
    return sql_text.call("#as", [value._sql, sql_text.literal(value._names[0])]) if value._names else value._sql


def select_item(column: Column) -> str:
    _refuse_order(column)
    return _aliased(column.alias(column._spelling) if isinstance(column, Respelled) else column)


def sort_item(column: Column) -> str:
    return f"{column._sql} {column._order}".rstrip()


def _aliased(column: Column) -> str:
    names = ", ".join(map(sql_text.identifier, column._names))
    if len(column._names) > 1:
        return f"{column._sql} AS ({names})"
    return f"{column._sql} AS {names}" if names else column._sql


def _refuse_order(column: Column) -> None:
    if column._order:
        raise AnalysisException("`asc` and `desc` can only be the last step of a sort key")
