"""Habits of Java and Scala that show in Spark's answers."""

import math
import struct
from collections.abc import Iterable
from decimal import Decimal

_MASK = 2**32 - 1


def double_text(value: float) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    number = Decimal(repr(abs(value)))
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:] or '0'}E{number.adjusted()}"


def utf16(text: str) -> tuple[int, ...]:
    """The units in which Java measures and cuts text."""
    data = text.encode("utf-16-le", "surrogatepass")
    return struct.unpack(f"<{len(data) // 2}H", data)


def map_order(keys: Iterable[str]) -> list[str]:
    """The order in which Spark meets the keys of a dict, which has become a Java map and then a Scala map."""
    ordered = list(keys)
    # Scala keeps up to four entries in the order that they come in, which is that of Java's 16 buckets.
    return sorted(ordered, key=_bucket) if len(ordered) <= 4 else sorted(ordered, key=_trie_path)


def _hash_code(text: str) -> int:
    code = 0
    for unit in utf16(text):
        code = (31 * code + unit) & _MASK
    return code


def _bucket(key: str) -> int:
    code = _hash_code(key)
    return (code ^ code >> 16) % 16


def _trie_path(key: str) -> list[int]:
    code = _hash_code(key)
    code = (code + ~(code << 9)) & _MASK
    code ^= code >> 14
    code = (code + (code << 4)) & _MASK
    code ^= code >> 10
    return [code >> shift & 31 for shift in range(0, 32, 5)]
