"""What cannot make a list of counts. Each bound rests on the form being monotone, and on nothing else."""

from alsobought.contract import SLACK, Array
from alsobought_cpu.compiling import signed, step
from alsobought_cpu.tuned.columns import Bands
from alsobought_cpu.tuned.operands import Histories
from alsobought_cpu.tuned.scoring import Row, score_bits
from alsobought_cpu.tuned.selecting import LOWEST_KEY, key_of


@step
def most_shared(row: Row, bands: Bands, band: int) -> int:
    """Two items share no more buyers than either has."""
    return min(row.last - row.first, signed(bands.most_buyers[band]))


@step
def falls_short(row: Row, count: int, bands: Bands, band: int, floor: int) -> bool:
    """Whether such a count stays below the floor everywhere in this band and the later ones."""
    a, b = bands.best_terms[band, 0], bands.best_terms[band, 1]
    return key_of(score_bits(row, count * SLACK, a, b), 0) < floor


@step
def loses_ties(row: Row, count: int, start: int, stop: int, floor: int) -> bool:
    """Whether these positions are of one class, and even its first column would be under the floor."""
    column, kind = row.columns.described[start, 0], row.columns.described[start, 1]
    if not row.columns.ranked or kind != row.columns.described[stop - 1, 1]:
        return False
    return key_of(_class_score(row, count, kind), column) < floor


@step
def tail_matters(row: Row, bands: Bands, floor: int) -> bool:
    """A popular row may be out of the tail's reach after the corner."""
    for band in range(len(bands.most_buyers) - 1, -1, -1):
        if not falls_short(row, most_shared(row, bands, band), bands, band, floor):
            return True
    return False


@step
def reach_of(row: Row, count: int, bands: Bands, floor: int) -> int:
    """The position from which such a count stays below the floor."""
    low, high = 0, len(bands.most_buyers)
    if falls_short(row, count, bands, 0, floor):
        return 0
    while high - low > 1:
        middle = low + high >> 1
        low, high = (low, middle) if falls_short(row, count, bands, middle, floor) else (middle, high)
    return signed(bands.edges[high])


@step
def outranks_later(row: Row, count: int, position: int) -> bool:
    """Whether every pair with this count, up to this position, beats every such pair after it.

    Within a class the order is that of ties, so it does unless a neighbouring class scores the same.
    """
    kind = signed(row.columns.described[position, 1])
    own = _class_score(row, count, kind)
    below_earlier = kind == 0 or _class_score(row, count / SLACK, kind - 1) > own
    above_later = kind == len(row.columns.terms) - 1 or _class_score(row, count * SLACK, kind + 1) < own
    return below_earlier and above_later


@step
def look_ahead(row: Row, histories: Histories, buyers: Array, bands: Bands) -> tuple[int, int]:
    """A floor before any counting, and the position from which nothing reaches it (0 if there is none).

    The start of one sorted history already has k pairs with a shared buyer each.
    """
    wanted, last = row.k + len(row.excluded), row.columns.tail
    for header in buyers:
        if histories.records[header] > max(histories.sorted_above, wanted):
            last = min(last, histories.records[header + wanted])
    if last == row.columns.tail:
        return LOWEST_KEY, 0

    floor = max(_class_score(row, 1 / SLACK, row.columns.described[last, 1]), 1) * LOWEST_KEY
    if len(buyers) == 1 and outranks_later(row, 1, last):
        return floor, last + 1
    return floor, reach_of(row, len(buyers), bands, floor)


@step
def _class_score(row: Row, d: float, kind: int) -> int:
    return score_bits(row, d, row.columns.terms[kind, 0], row.columns.terms[kind, 1])
