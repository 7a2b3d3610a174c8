"""Where the header stands among the first rows of a sheet or a text file, if there is one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from alsobought.options.reading import NONE, ROLES, Reading
from alsobought.reading.roles import guess, is_usual_name, simplified

SAMPLE_ROWS = 100

Row = Sequence[str]


class Header(NamedTuple):
    columns: list[str]
    skipped: int  # rows above the first row of data
    names_a_log: bool  # whether it has an item, and a customer or a basket


def find_header(rows: Sequence[Row], reading: Reading) -> Header | None:
    """Pass over titles and empty rows. Columns given by number mean no header, unless one is plain."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    given = [name for role in ROLES if (name := getattr(reading, role)) not in (None, NONE)]
    names = {simplified(name) for name in given if not name.isdecimal()}
    by_number = reading.item is not None and not names

    def named(at: int) -> Header:
        columns = [cell.strip() for cell in rows[at]]
        return Header(columns, at + 1, scores[at] >= 2 and bool(reading.item or guess(columns, "item")))

    def known(cell: str) -> bool:
        return simplified(cell) in names or any(
            is_usual_name(cell, role) for role in ("user", "item", "basket")
        )

    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    first = next(at for at, count in enumerate(filled) if count >= min(2, usual) and 2 * count > usual)
    scores = [
        sum(map(known, row)) if count >= min(2, usual) else 0 for row, count in zip(rows, filled, strict=True)
    ]
    best = scores.index(max(scores))
    if scores[best] >= 2 or (scores[best] and best <= first):
        return named(best)
    if by_number and not _heads_numbers(rows[first], rows[first + 1 :]):
        return Header([str(at + 1) for at in range(len(rows[first]))], first, False)
    return named(first)


def _heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row without any digit stands on columns that have one in every cell."""
    if any(re.search(r"\d", cell) for cell in row):
        return False
    columns = zip(*(other for other in below if len(other) == len(row)), strict=True)
    return any(all(re.search(r"\d", cell) for cell in column) for column in columns)
