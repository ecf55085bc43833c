"""FrozenLake's maps: `S` start, `F` frozen, `H` hole, `G` goal."""

import re

from ...contracts.errors import InvmdpError

MAX_SIDE = 256
_LETTERS = "SFHG"
_COMMENT = re.compile(r"[#;]|//")


def parse_lake(text: str) -> list[str]:
    """The rows, as Gymnasium takes them. A line with few of the four letters is a title."""
    rows: list[str] = []
    first, title = 1, None
    for number, line in enumerate(text.split("\n"), 1):
        if not (row := "".join(_COMMENT.split(line, maxsplit=1)[0].split())):
            continue
        fits = bool(rows) and len(row) == len(rows[0]) and row.isalpha() and not row.istitle()
        if not fits and 2 * sum(map(row.count, _LETTERS)) <= len(row):
            title = title or (number if rows else None)
            continue
        if title:
            raise InvmdpError(f"line {title}: it is no row of the lake; begin a comment with ;")
        if max(len(row), len(rows) + 1) > MAX_SIDE:
            raise InvmdpError(f"line {number}: the lake is past the limit of {MAX_SIDE} a side")
        if strangers := row.lstrip(_LETTERS):
            raise InvmdpError(
                f"line {number}: it holds {strangers[0]!r}; "
                "use S for a start, F for ice, H for a hole and G for a goal"
            )
        if rows and len(row) != len(rows[0]):
            raise InvmdpError(
                f"line {number}: it has {len(row)} cells, but the first row has {len(rows[0])}"
            )
        first = first if rows else number
        rows.append(row)
    for letter, name in (("S", "start"), ("G", "goal")):
        if not any(letter in row for row in rows):
            raise InvmdpError(f"line {first}: the lake has no {name}; mark one with {letter}")
    return rows
