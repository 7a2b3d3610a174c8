"""The order in which the kernels see the columns, and the bounds that it gives them.

Columns that can be listed get positions, rarest first. So hot counters share cache lines, and a given count
scores less and less along the row. The most popular columns may form the corner, which is counted as bit
sets; the others are the tail.
"""

from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Job
from alsobought_cpu.tuned.pages import aligned
from alsobought_cpu.tuned.tuning import Tuning

STRIPE = 512  # columns of the corner that one vector holds
RUN = 64  # counters that are scanned at a time


class Columns(NamedTuple):
    tail: int  # positions below this are the tail
    end: int  # positions from `tail` to this are the corner
    position: Array  # uint32[columns]; `end` for a column that cannot be listed
    described: Array  # uint32[end, 2]: the column, and its class, which is a run of equal terms
    terms: Array  # float64[classes, 2]
    ranked: bool  # whether no term ever falls from one class to the next
    groups: Array  # int32[end], or empty
    stretch_bits: int  # a stretch is the positions that agree above so many bits
    stretch_terms: Array  # float64[stretches, 2]: the least of each term
    dense_terms: Array  # float64[2, positions + RUN]: the corner's, or with weights all

    @property
    def stripes(self) -> int:
        """The cache lines of a customer's bit set."""
        return -((self.tail - self.end) // STRIPE)


class Bands(NamedTuple):
    """Stretches of the tail whose columns score much alike."""

    edges: Array  # int64[bands + 1]; the inner ones are multiples of RUN
    best_terms: Array  # float64[bands, 2]: the least of each term in the band and all later ones
    most_buyers: Array  # int64[bands]


def arrange_columns(job: Job, updates: float, tuning: Tuning) -> tuple[Columns, Bands]:
    buyers = job.right.column_counts
    listable = buyers >= job.min_support
    kept = np.flatnonzero(listable if job.candidates is None else listable & job.candidates)
    order = _by_popularity(buyers, kept) if job.counts_only else _by_terms(buyers, job.column_terms, kept)
    corner = _corner_size(job, buyers[order], updates, tuning) if job.counts_only else 0
    tail, end = len(order) - corner, len(order)

    terms = job.column_terms.take(order, axis=1)
    starts_class = np.ones(end, bool)
    starts_class[1:] = (terms[0, 1:] != terms[0, :-1]) | (terms[1, 1:] != terms[1, :-1])
    class_terms = terms.T[starts_class]
    if (
        len(class_terms) == 1 and job.counts_only
    ):  # popularity plays no part in the score, so ties alone set the order
        order[:tail].sort()

    position = aligned(np.empty, job.right.width, np.uint32)
    position[:] = end
    position[order] = np.arange(end, dtype=np.uint32)
    described = aligned(np.empty, 2 * end, np.uint32).reshape(end, 2)
    described[:, 0], described[:, 1] = order, np.cumsum(starts_class, dtype=np.uint32) - 1
    stretch_bits = (end // tuning.stretches).bit_length()
    columns = Columns(
        tail=tail,
        end=end,
        position=position,
        described=described,
        terms=np.ascontiguousarray(class_terms),
        ranked=bool((class_terms[1:] >= class_terms[:-1]).all()),
        groups=np.zeros(0, np.int32) if job.groups is None else job.groups.of_column[order],
        stretch_bits=stretch_bits,
        stretch_terms=np.minimum.reduceat(terms, np.arange(0, end, 1 << stretch_bits), axis=1).T.copy(),
        dense_terms=np.ascontiguousarray(
            np.concatenate([terms[:, tail if job.counts_only else 0 :], np.ones((2, RUN))], axis=1)
        ),
    )
    return columns, _bands(buyers[order[:tail]], terms[:, :tail], tuning)


def _by_popularity(buyers: Array, columns: Array) -> Array:
    """Rarest first, and otherwise in order. NumPy sorts 16-bit keys by radix, and few counts are larger."""
    largest = np.iinfo(np.uint16).max
    keys = np.minimum(buyers[columns], largest).astype(np.uint16)
    order = columns[keys.argsort(kind="stable")]
    popular = order[np.count_nonzero(keys < largest) :]
    popular[:] = popular[buyers[popular].argsort(kind="stable")]
    return order


def _by_terms(buyers: Array, terms: Array, columns: Array) -> Array:
    """Roughly by popularity and then roughly by terms, which with weights do not follow it."""
    tier = np.frexp(buyers[columns])[1] // 3
    size = (terms[0] + terms[1])[columns].view(np.int64) >> 32  # a float's bits grow as its logarithm does
    size -= size.min(initial=2**31)
    keys = tier << 12 | size * 4095 // size.max(initial=1)
    return columns[keys.astype(np.uint16).argsort(kind="stable")]


def affordable_stripes(job: Job, tuning: Tuning) -> int:
    return int(tuning.corner_bytes * len(job.right.indices) * 8 / STRIPE / max(job.right.height, 1))


def _corner_size(job: Job, buyers: Array, updates: float, tuning: Tuning) -> int:
    """The number of popular columns for which bit sets save the most, by an estimate from their buyers."""
    visits, purchases = len(job.left.indices), max(len(job.right.indices), 1)
    stripes = np.arange(min(affordable_stripes(job, tuning), -(-len(buyers) // STRIPE)) + 1)
    sizes = np.minimum(stripes * STRIPE, len(buyers))
    covered = np.concatenate([[0], np.cumsum(buyers[::-1][: sizes[-1]])])[sizes]
    saved = updates * covered / purchases + (sizes == len(buyers)) * visits * tuning.visit_cost
    scoring = job.left.width * STRIPE * tuning.scoring_cost * job.form.cost
    spent = stripes * (visits * tuning.stripe_cost + scoring)
    return int(sizes[np.argmax(saved - spent)])


def _bands(buyers: Array, terms: Array, tuning: Tuning) -> Bands:
    tail = len(buyers)
    steps = np.maximum.accumulate(buyers[::RUN]).searchsorted(tuning.band_growth ** np.arange(128)) * RUN
    starts = np.unique(np.concatenate([[0], steps, tuning.first_band << np.arange(32)]))
    starts = starts[starts < tail]
    best = np.minimum.reduceat(terms, starts, axis=1).T
    best_from_here = np.minimum.accumulate(best[::-1])[::-1]
    return Bands(np.append(starts, tail), best_from_here.copy(), np.maximum.reduceat(buyers, starts))
