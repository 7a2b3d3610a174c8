"""Weights and quantities, as numbers or as people write them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.arrays import Spelling, to_arrow, to_numpy
from alsobought.contract import Array, Namespace
from alsobought.reading.columns.cells import as_text, cast_or_none, is_text, only
from alsobought.reading.columns.scalars import ScalarColumn
from alsobought.reading.log import Column

_MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, and the mark between thousands
_SPACING = r" '\x{A0}\x{202F}\x{2019}"  # also stands between thousands


def is_number(type: pa.DataType) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(is_kind(type) for is_kind in kinds)


def parse_numbers(cells: pa.Array, decimal: str) -> pa.Array:
    """float64, or null. A currency sign is passed over, and (3) and 3- are negative, as in accounts."""
    mark, thousands = _MARKS[decimal]
    grouping = f"[{thousands}{_SPACING}]"
    for pattern, replacement in [
        (r"[\s\x{A0}]*\p{Sc}[\s\x{A0}]*|^\+", ""),
        (r"^\((.*)\)$|^(.*)-$|^\x{2212}(.*)$", r"-\1\2\3"),
    ]:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    whole = rf"\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+"
    number = rf"^-?(({whole})({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"
    cells = only(cells, pc.match_substring_regex(cells, number))
    return pc.replace_substring(pc.replace_substring_regex(cells, grouping, ""), ",", ".").cast(pa.float64())


class Amounts(ScalarColumn):
    flag = "--decimal"
    empty = np.float64(np.nan)
    unreadable = np.float64(np.inf)

    def __init__(self, decimal: str | None, xp: Namespace) -> None:
        super().__init__([decimal] if decimal else list(_MARKS), xp)

    def plain(self, column: Column) -> Array | None:
        if not isinstance(column, pa.Array):
            return column.numbers()
        if is_text(column.type):
            is_plain = self._ways == ["point"] or not (Spelling(as_text(column)).data == ord(".")).any()
        else:
            is_plain = is_number(column.type)
        numbers = cast_or_none(column, pa.float64()) if is_plain else None
        return None if numbers is None else to_numpy(numbers, np.nan)

    def parse(self, cells: pa.Array, way: str) -> pa.Array:
        return parse_numbers(cells, way)


class Quantities(Amounts):
    """Only a quantity's sign matters, so 1,000 raises no question. A word for null is no quantity."""

    def parse(self, cells: pa.Array, way: str) -> pa.Array:
        nulls = to_numpy(pc.match_substring_regex(cells, r"^(null|nan|n/?a|none|\\N|-)$", ignore_case=True))
        numbers = np.where(nulls, 0, to_numpy(parse_numbers(cells, way), np.nan))
        return to_arrow(np.sign(numbers), ~np.isnan(numbers))
