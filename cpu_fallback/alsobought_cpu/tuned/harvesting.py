"""Finding the counts in a row's tail that are worth scoring. Both ways leave the counters zero."""

from typing import NamedTuple

from alsobought.contract import Array
from alsobought_cpu.compiling import step, unsigned
from alsobought_cpu.lanes import bit_mask, count_bits, load, prefetch, store, zeros
from alsobought_cpu.tuned.bounds import falls_short, loses_ties, most_shared, outranks_later, reach_of
from alsobought_cpu.tuned.columns import RUN, Bands
from alsobought_cpu.tuned.scoring import Row, admit_listed
from alsobought_cpu.tuned.selecting import enough_for, note, pick, spell_out, trim

WIPED_PER_UPDATE = 32  # bytes of counters that are zeroed in the time of going back to a single one


class Stream(NamedTuple):
    """The updates of a light row, in the order in which they were made."""

    positions: Array  # words of a record
    running: Array  # uint16: the count that the update left
    marks: Array  # int64, with a bit for each update


@step
def harvest_counters(row: Row, bands: Bands, counters: Array, held: int, floor: int) -> int:
    """Go through a heavy row band by band, taking only counts that can reach the rising floor."""
    pairs, needed, crowded = row.pairs, row.min_support, row.k
    for band in range(len(bands.most_buyers)):
        start, stop, most = bands.edges[band], bands.edges[band + 1], most_shared(row, bands, band)
        while needed <= most and falls_short(row, needed, bands, band, floor):
            needed += 1
        lowest = needed + loses_ties(row, needed, start, stop, floor)
        if lowest <= most:
            count = pick(counters, start, stop, lowest, pairs.masks, pairs.positions)
            for pair in range(count):
                pairs.support[pair] = counters[pairs.positions[pair]]
            held = admit_listed(row, pairs.support, count, held, floor)
            if held > crowded:
                held, floor = trim(row.shortlist, held, row.k)
                crowded = row.k + enough_for(row.k)
        _wipe(counters, start, stop)
    return held


@step
def harvest_stream(
    row: Row, bands: Bands, counters: Array, stream: Stream, updates: int, held: int, floor: int
) -> int:
    """Go through a light row from the highest counts down, each level only as far as it can reach the floor.

    A column with a count of c or more has exactly one update that left c, so the running counts give a
    level's columns without a look at the counters.
    """
    wanted, may_cut = row.k + len(row.excluded), row.columns.ranked and not len(row.columns.groups)
    level, reach, cutting = row.min_support, row.columns.tail, False
    while _mark(stream, updates, level) > wanted + enough_for(wanted):
        level += level + 1 >> 1
    while reach:
        # Where all the new pairs have the same count, the first k of them beat the others.
        cut = _cut(stream, updates, reach, wanted) if cutting else reach
        prefetch(row.columns.described, 2 * (cut - 1))
        held = admit_listed(row, row.pairs.support, _take(row, counters, stream, updates, cut), held, floor)
        if cut < reach and not outranks_later(row, level, cut - 1):
            cutting = False
            continue
        if level == row.min_support:
            break
        if held >= row.k:
            held, floor = trim(row.shortlist, held, row.k)
            reach = reach_of(row, level - 1, bands, floor)
        lower = max(level - max(level // 3, 1), row.min_support)
        level, cutting = lower, may_cut and lower == level - 1
        _mark(stream, updates * (reach > 0), level)

    if row.columns.tail * counters.itemsize < updates * WIPED_PER_UPDATE:
        _wipe(counters, 0, row.columns.tail)
    else:
        for update in range(updates):
            counters[stream.positions[update]] = 0
    return held


@step
def _mark(stream: Stream, updates: int, level: int) -> int:
    """Mark the updates that left this count, and return their number."""
    found = 0
    for run in range(0, updates, RUN):
        marks = bit_mask(load(stream.running, run, RUN) == level)
        stream.marks[unsigned(run // RUN)] = marks
        found += count_bits(marks)
    return found


@step
def _marked_before(stream: Stream, run: int, position: int) -> int:
    marks: int = stream.marks[unsigned(run) // unsigned(RUN)] & ~bit_mask(
        load(stream.positions, run, RUN) >= position
    )
    return marks


@step
def _cut(stream: Stream, updates: int, reach: int, wanted: int) -> int:
    """A position with `wanted` marked updates before it, and not many more; `reach` if there are few."""
    low, high, probe = 0, reach, reach
    while True:
        before = 0
        for run in range(0, updates, RUN):
            before += count_bits(_marked_before(stream, run, probe))
        low, high = (probe, high) if before < wanted else (low, probe)
        if low == high or wanted <= before <= enough_for(wanted):
            return high
        probe = low + high >> 1


@step
def _take(row: Row, counters: Array, stream: Stream, updates: int, cut: int) -> int:
    """Move the marked counts before the cut into the row's pairs, so that no later level finds them again."""
    pairs, noted, taken = row.pairs, 0, 0
    for run in range(0, updates, RUN):
        noted = note(_marked_before(stream, run, cut), run, pairs.masks, noted)
    for pair in range(spell_out(pairs.masks, noted, pairs.positions)):
        position = stream.positions[pairs.positions[pair]]
        pairs.positions[unsigned(taken)], pairs.support[unsigned(taken)] = position, counters[position]
        taken += counters[position] != 0
        counters[position] = 0
    return taken


@step
def _wipe(counters: Array, start: int, stop: int) -> None:
    for run in range(start, stop, RUN):
        store(counters, run, zeros(8, RUN))
