"""The text of `show` and of `printSchema`."""

import re
import struct
from collections.abc import Iterator, Sequence

from lineal.spark.jvm import utf16
from lineal.spark.types import ArrayType, DataType, MapType, StructType

_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})
_WIDE = re.compile(
    "[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe10-\ufe19\ufe30-\ufe6f\uff00-\uff60\uffe0-\uffe6]"
)
_LEAST_WIDTH = 3


def table_text(names: Sequence[str], rows: Sequence[Sequence[str]], limit: int, truncate: int, vertical: bool) -> str:
    """A row beyond the limit only tells that there are more."""
    header = [name.translate(_ESCAPES) for name in names]
    cells = [[_shortened(cell.translate(_ESCAPES), truncate) for cell in row] for row in rows[:limit]]
    lines = list(_records(header, cells) if vertical else _grid(header, cells, to_right=truncate > 0))
    if vertical and not cells:
        lines.append("(0 rows)")
    elif len(rows) > limit:
        lines.append(f"only showing top {limit} {'row' if limit == 1 else 'rows'}")
    return "".join(f"{line}\n" for line in lines)


def _shortened(cell: str, limit: int) -> str:
    units = utf16(cell)
    if limit <= 0 or len(units) <= limit:
        return cell
    kept, ending = (limit, "") if limit < 4 else (limit - 3, "...")
    text = struct.pack(f"<{kept}H", *units[:kept]).decode("utf-16-le", "surrogatepass")
    # Half of a character prints as a question mark.
    return text.encode(errors="replace").decode() + ending


def _width(text: str) -> int:
    return len(utf16(text)) + len(_WIDE.findall(text))


def _widest(texts: Sequence[str]) -> int:
    return max([_LEAST_WIDTH, *map(_width, texts)])


def _padded(text: str, width: int, to_right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if to_right else text + padding


def _grid(header: list[str], rows: list[list[str]], to_right: bool) -> list[str]:
    widths = [_widest(column) for column in zip(header, *rows, strict=True)]
    rule = f"+{'+'.join('-' * width for width in widths)}+"

    def line(row: list[str]) -> str:
        return f"|{'|'.join(_padded(cell, width, to_right) for cell, width in zip(row, widths, strict=True))}|"

    return [rule, line(header), rule, *map(line, rows), rule]


def _records(header: list[str], rows: list[list[str]]) -> Iterator[str]:
    name_width, cell_width = _widest(header), _widest([cell for row in rows for cell in row])
    for number, row in enumerate(rows):
        yield f"-RECORD {number}".ljust(name_width + cell_width + 5, "-")
        for name, cell in zip(header, row, strict=True):
            yield f" {_padded(name, name_width)} | {_padded(cell, cell_width)} "


def schema_text(schema: StructType, levels: int | None) -> str:
    lines = _branches(schema, " |", levels if levels and levels > 0 else -1)
    return "".join(f"{line}\n" for line in ["root", *lines])


def _branches(kind: DataType, indent: str, levels: int) -> Iterator[str]:
    for name, child, flag, value in _children(kind) if levels else []:
        label = child.typeName() if isinstance(child, ArrayType | MapType | StructType) else child.jsonValue()
        note = f" ({flag} = {str(value).lower()})" if flag else ""
        yield f"{indent}-- {name.translate(_ESCAPES)}: {label}{note}"
        yield from _branches(child, f"{indent}    |", levels - 1)


def _children(kind: DataType) -> list[tuple[str, DataType, str, bool]]:
    match kind:
        case StructType():
            return [(field.name, field.dataType, "nullable", field.nullable) for field in kind]
        case ArrayType():
            return [("element", kind.elementType, "containsNull", kind.containsNull)]
        case MapType():
            value = ("value", kind.valueType, "valueContainsNull", kind.valueContainsNull)
            return [("key", kind.keyType, "", False), value]
    return []
