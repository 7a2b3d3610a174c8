"""Where the header stands among the first rows of a sheet or a text file, if there is one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from alsobought.options.reading import NONE, ROLES, Reading
from alsobought.reading.roles import ID_ROLES, guess, is_usual_name, simplified

SAMPLE_ROWS = 100

Row = Sequence[str]


class Header(NamedTuple):
    columns: list[str]
    skipped: int  # rows above the first row of data
    titles: int  # those of them that are neither empty nor the header
    names_a_log: bool  # whether it has an item, and a customer or a basket


def find_header(rows: Sequence[Row], reading: Reading) -> Header | None:
    """Pass over titles and empty rows. Columns given by number mean no header, unless one is plain."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    several = [at for at, count in enumerate(filled) if count >= min(2, usual)]
    wide = [at for at in several if 2 * filled[at] > usual]

    given = [name for role in ROLES if (name := getattr(reading, role)) not in (None, NONE)]
    names = {simplified(name) for name in given if not name.isdecimal()}

    def known(at: int) -> int:
        """How many cells of a row are names of columns of ids, or names that the user gave."""
        return sum(
            simplified(cell) in {*names, "id"} or any(is_usual_name(cell, role) for role in ID_ROLES)
            for cell in rows[at]
        )

    top = wide[0]
    if reading.item is not None and not names and known(top) < 2 and not _heads_numbers(*rows[top:]):
        top = several[0]
        return Header([str(at + 1) for at in range(len(rows[top]))], top, sum(map(bool, filled[:top])), False)
    if not known(top) or filled[top] < usual:
        top = next((at for at in wide if known(at) >= 2), top)
    columns = [cell.strip() for cell in rows[top]]
    names_a_log = known(top) >= 2 and bool(reading.item or guess(columns, "item"))
    return Header(columns, top + 1, sum(map(bool, filled[:top])), names_a_log)


def _heads_numbers(row: Row, *below: Row) -> bool:
    """Whether a row without any digit stands on a column of numbers."""
    if any(re.search(r"\d", cell) for cell in row):
        return False
    columns = zip(*(other for other in below if len(other) == len(row)), strict=True)
    return any(all(re.fullmatch(r"[-\d.,:/ ]+", cell) for cell in column) for column in columns)
