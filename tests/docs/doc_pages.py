"""The README and the pages of docs/, as their code blocks, headings and links."""

import re
from collections import Counter
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
PAGES = {path.name: path for path in [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]}

FENCE = re.compile(r"^ *(```+|~~~+)[^\n]*\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)$", re.MULTILINE)


class Page:
    """A block's key is the anchor of its heading. Later ones under it are `ANCHOR 2`, `ANCHOR 3` and so on."""

    def __init__(self, path: Path):
        self.anchors: list[str] = []
        self.blocks: dict[str, str] = {}
        self.prose = ""
        self.taken: set[str] = set()
        titles, positions = Counter(), Counter()
        parts = FENCE.split(path.read_text(encoding="utf-8"))
        for prose, code in zip(parts[::3], [*parts[2::3], None], strict=True):
            self.prose += prose
            for heading in HEADING.findall(prose):
                # As GitHub makes them.
                title = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
                self.anchors.append(f"{title}-{titles[title]}" if titles[title] else title)
                titles[title] += 1
            if code is not None:
                anchor = self.anchors[-1]
                positions[anchor] += 1
                self.blocks[anchor if positions[anchor] == 1 else f"{anchor} {positions[anchor]}"] = code

    def __getitem__(self, key: str) -> str:
        self.taken.add(key)
        return self.blocks[key]

    def inline(self, start: str) -> str:
        """The one piece of inline code that starts so."""
        (code,) = {code for code in re.findall(r"`([^`]+)`", self.prose) if code.startswith(start)}
        return code.replace("\n", " ")

    def links(self) -> list[str]:
        targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", self.prose))
        return [target for target in targets if not re.match(r"\w+:", target)]


def swap(text: str, old: str, new: str) -> str:
    """A replacement that fails when the page no longer has `old`."""
    assert old in text, f"`{old}` is not in:\n{text}"
    return text.replace(old, new)


def assert_shows(shown: str, printed: str, any_order: bool = False) -> None:
    """Timings and instants may differ, and a last line of `...` stands for the rest."""

    def lines(text: str) -> list[str]:
        text = re.sub(r"\d+\.\d+ s\b", "TIME", text)
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "INSTANT", text).strip().splitlines()

    expected, actual = lines(shown), lines(printed)
    if expected[-1].strip() == "...":
        expected = expected[:-1]
        actual = actual[: len(expected)]
    assert (sorted(actual) == sorted(expected)) if any_order else (actual == expected), f"{shown}\nbut got:\n{printed}"
