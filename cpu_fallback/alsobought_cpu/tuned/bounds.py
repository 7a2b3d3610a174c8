"""What cannot make a list of counts. Each bound rests on the form being monotone, and on nothing else."""

import numpy as np

from alsobought.contract import SLACK, Array
from alsobought_cpu.tuned.columns import Bands, Columns
from alsobought_cpu.tuned.compiling import step
from alsobought_cpu.tuned.operands import Histories
from alsobought_cpu.tuned.scoring import Row, score_bits
from alsobought_cpu.tuned.selecting import LOWEST_KEY, key_of


@step
def falls_short(row: Row, count: int, bands: Bands, band: int, floor: int) -> bool:
    """Whether such a count stays below the floor everywhere in this band and the later ones."""
    a, b = bands.best_terms[band, 0], bands.best_terms[band, 1]
    return key_of(score_bits(row, count * SLACK, a, b), 0) < floor


@step
def loses_ties(row: Row, count: int, columns: Columns, start: int, stop: int, floor: int) -> bool:
    """Whether these positions are of one class, whose first column stays below the floor with such a count."""
    column, kind = columns.described[start, 0], columns.described[start, 1]
    if not columns.ranked or kind != columns.described[stop - 1, 1]:
        return False
    return key_of(_class_score(row, count, columns, kind), column) < floor


@step
def tail_matters(row: Row, buyers: int, bands: Bands, floor: int) -> bool:
    """Two items share no more buyers than either has, so a popular row may be full after the corner."""
    for band in range(len(bands.most_buyers) - 1, -1, -1):
        if not falls_short(row, min(buyers, bands.most_buyers[band]), bands, band, floor):
            return True
    return False


@step
def outranks_later_singles(row: Row, columns: Columns, position: int) -> bool:
    """Whether every pair up to this position beats every later pair that has one shared buyer.

    Within a class the order is that of ties, so it does unless a neighbouring class scores the same.
    """
    kind = np.int64(columns.described[position, 1])
    own = _class_score(row, 1.0, columns, kind)
    below_earlier = kind == 0 or _class_score(row, 1 / SLACK, columns, kind - 1) > own
    above_later = kind == len(columns.terms) - 1 or _class_score(row, SLACK, columns, kind + 1) < own
    return below_earlier and above_later


@step
def look_ahead(
    row: Row, histories: Histories, buyers: Array, wanted: int, columns: Columns, bands: Bands
) -> tuple[int, int]:
    """A floor before any counting, and the position from which nothing reaches it (0 if there is none).

    The start of one sorted history already has `wanted` pairs with a shared buyer each.
    """
    last = columns.tail
    for header in buyers:
        if histories.records[header] > max(histories.sorted_above, wanted):
            last = min(last, histories.records[header + wanted])
    if last == columns.tail:
        return LOWEST_KEY, 0

    floor = max(_class_score(row, 1 / SLACK, columns, columns.described[last, 1]), 1) * LOWEST_KEY
    if len(buyers) == 1 and outranks_later_singles(row, columns, last):
        return floor, last + 1
    band = 0
    while band < len(bands.most_buyers) and not falls_short(row, len(buyers), bands, band, floor):
        band += 1
    return floor, bands.edges[band] if band < len(bands.most_buyers) else 0


@step
def _class_score(row: Row, d: float, columns: Columns, kind: int) -> int:
    return score_bits(row, d, columns.terms[kind, 0], columns.terms[kind, 1])
