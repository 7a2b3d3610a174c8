"""Where the header stands among the first rows of a sheet or a text file, if there is one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from alsobought.errors import InputError
from alsobought.options.reading import NONE, ROLES, Reading
from alsobought.reading.roles import ID_NAMES, NOBODY, guess, simplified

SAMPLE_ROWS = 100
_NUMBER = re.compile(r"[-.,:/ ]*\d[-\d.,:/ ]*")  # or a date

Row = Sequence[str]


class Header(NamedTuple):
    columns: list[str]
    skipped: int  # rows above the first row of data
    titles: int  # those of them that are neither empty nor the header
    names_a_log: bool  # whether it has an item, and a customer or a basket


def find_header(name: str, rows: Sequence[Row], reading: Reading) -> Header | None:
    """Pass over titles and empty rows. Data taken for a header would be lost, and shown in messages."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    if not any(filled):
        return None
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    several = [at for at, count in enumerate(filled) if count >= min(2, usual)]
    wide = [at for at in several if 2 * filled[at] > usual]

    given = [column for role in ROLES if (column := getattr(reading, role)) not in (None, NONE)]
    names = {simplified(column) for column in given if not column.isdecimal()}
    known_names = {*ID_NAMES, *names, "id"}

    def known(at: int) -> int:
        """How many cells of a row are names of columns of ids, or names that the user gave."""
        return sum(simplified(cell) in known_names for cell in rows[at])

    top = wide[0]
    if reading.item is not None and not names:  # columns by position suggest that there is no header
        place = f"{name}, row {top + 1}"
        is_header = known(top) >= 2 or _heads_numbers(place, rows[top:], known(top), reading)
    else:
        if not known(top) or filled[top] < usual:
            top = next((at for at in wide if known(at) >= 2), top)
        is_header = known(top) > 0 or (usual > 1 and not any(map(_is_value, rows[top])))
    if not is_header:
        top = several[0]
        return Header([str(at + 1) for at in range(len(rows[top]))], top, sum(map(bool, filled[:top])), False)
    columns = [cell.strip() for cell in rows[top]]
    names_a_log = known(top) >= 2 and bool(reading.item or guess(columns, "item"))
    return Header(columns, top + 1, sum(map(bool, filled[:top])), names_a_log)


def _is_value(cell: str) -> bool:
    return "@" in cell or bool(_NUMBER.fullmatch(cell))


def _heads_numbers(place: str, rows: Sequence[Row], known: int, reading: Reading) -> bool:
    """Whether the first row has words where the others have numbers. A single one may be an id."""
    first, *below = (row for row in rows if len(row) == len(rows[0]))
    if not below or any(re.search(r"[\d@]", cell) for cell in first):
        return False
    columns = list(zip(first, zip(*below, strict=True), strict=True))
    numeric = [_are_numbers(cells) for _, cells in columns]
    headed = [str(at + 1) for at, cell in enumerate(first) if numeric[at] and not _is_gap(cell)]
    indexed = numeric[0] and not first[0].strip()  # pandas and R save their row numbers without a name
    if indexed and (known or below[0][0] in ("0", "1")):
        return True
    if headed and (known or len(headed) > 1 or headed[0] not in (reading.user, reading.item, reading.basket)):
        return True
    if not (headed or indexed) or any(cell and cell in cells for cell, cells in columns):
        return False
    raise InputError(
        f"{place} could be a header or a purchase. If it is a header, give the columns by name. "
        "If not, put a header above it."
    )


def _are_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not _is_gap(cell)]
    return 2 * len(filled) > len(cells) and all(map(_NUMBER.fullmatch, filled))


def _is_gap(cell: str) -> bool:
    return cell.strip().lower() in ("", *NOBODY)
