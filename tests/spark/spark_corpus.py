"""The SQL cases and the scripts, and the verdict on two answers.

A line of `query_*.sql` is a query, one of `column_*.sql` an expression over the table `samples`, and any other a
constant expression. Where Spark has no such function, ` ==> ` is followed by an expression with the expected value.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures" / "spark"
REFUSALS = FIXTURES / "sql" / "known_refusals.txt"
OTHER_NAMES = FIXTURES / "sql" / "known_names.txt"

# How an expression becomes a query, or several become one.
CONSTANT = "SELECT {}"
OVER_SAMPLES = "SELECT id, {} FROM samples"
WHOLE = "{}"


@dataclass(frozen=True)
class Case:
    topic: str
    template: str
    text: str
    expected: str | None

    @property
    def query(self) -> str:
        return self.template.format(self.text)

    @property
    def question(self) -> tuple[str, str]:
        """What Spark is asked."""
        return self.template, self.expected or self.text


def lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("--")]


def cases() -> list[Case]:
    found = []
    for path in sorted(FIXTURES.glob("sql/*.sql")):
        template = {"query": WHOLE, "column": OVER_SAMPLES}.get(path.stem.split("_")[0], CONSTANT)
        for line in lines(path):
            text, _, expected = line.partition(" ==> ")
            found.append(Case(path.stem, template, text, expected or None))
    return found


def scripts() -> list[Path]:
    return sorted(FIXTURES.glob("hooks/*.py"))


class Verdict(Enum):
    SAME = auto()
    WRONG = auto()
    LENIENT = auto()
    FAILED = auto()
    REFUSED = auto()
    NAME = auto()


def same(left, right) -> bool:
    if type(left) is not type(right):
        return False
    if isinstance(left, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, float):
        # The texts tell the two zeros apart, and make NaN equal to itself.
        return repr(left) == repr(right) or (left != 0 and math.isclose(left, right, rel_tol=1e-12))
    return left == right


def rough(value):
    """A sort key that the last digits of a float do not move."""
    if isinstance(value, list):
        return f"[{','.join(map(rough, value))}]"
    return f"{value:.9e}" if isinstance(value, float) else repr(value)


def difference(lineal: dict, spark: dict) -> str | None:
    """In the types or the rows."""
    if lineal["types"] != spark["types"]:
        pairs = [pair for pair in zip(lineal["types"], spark["types"], strict=False) if pair[0] != pair[1]]
        got, expected = pairs[0] if pairs else (lineal["types"], spark["types"])
        return f"type {got}, Spark {expected}"
    got, expected = (side["rows"] if spark["sorted"] else sorted(side["rows"], key=rough) for side in (lineal, spark))
    if len(got) != len(expected):
        return f"{len(got)} rows, Spark {len(expected)}: {got}, Spark {expected}"
    rows = [f"{mine}, Spark {theirs}" for mine, theirs in zip(got, expected, strict=True) if not same(mine, theirs)]
    return "; ".join(rows[:3]) or None


def misprint(lineal: str, spark: str) -> str | None:
    """Lineal's own messages may come before and after what the script printed."""
    got, expected = lineal.splitlines(), spark.splitlines()

    def agreeing(start: int) -> int:
        return next((at for at, line in enumerate(expected) if got[start + at :][:1] != [line]), len(expected))

    start = max(range(len(got) + 1), key=agreeing)
    at = agreeing(start)
    if at == len(expected):
        return None
    return f"printed {''.join(got[start + at :][:1])!r} on line {at + 1}, Spark {expected[at]!r}"


def judge(lineal: dict, spark: dict, names: bool = True) -> tuple[Verdict, str]:
    if "error" in lineal:
        error = lineal["error"]
        if lineal.get("crashed") or "panic" in error or "internal error" in error.lower():
            return Verdict.FAILED, error
        if "error" in spark:
            return Verdict.SAME, ""
        return Verdict.REFUSED, error
    if "error" in spark:
        return Verdict.LENIENT, f"{lineal['rows'][:3]}, Spark {spark['error']}"
    if found := difference(lineal, spark) or misprint(lineal.get("printed", ""), spark.get("printed", "")):
        return Verdict.WRONG, found
    if names and lineal["names"] != spark["names"]:
        got, expected = next(pair for pair in zip(lineal["names"], spark["names"], strict=True) if pair[0] != pair[1])
        return Verdict.NAME, f"{got}, Spark {expected}"
    return Verdict.SAME, ""
