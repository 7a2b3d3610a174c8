"""Every purchase votes for the items in its list. For many customers that is a Job; for one, a short loop."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from alsobought.blocks import enlarged
from alsobought.contract import Array, Job, Sparse
from alsobought.contract.forms import Ratio
from alsobought.planning.entries import history_lengths, spread
from alsobought.recommending.runner import Runner
from alsobought_cpu.votes import Offer, Rows, Votes, score_votes, scratch, trace_votes

SHARE_BITS = 30  # a list's shares are integers that add up to about 2**30
WEIGHT_BITS = 32  # a customer's weights add up to less than 2**32, so that no sum of votes leaves int64
LEAST_FACTOR = 2.0**-70  # stands in for the factor of an item that nobody bought or lists
OFFERED_AT_ONCE = 1 << 20  # items; tracing their votes between small blocks would hold up the back end
ROWS_PER_THREAD = 512  # tracing fewer customers' votes takes less time than starting a thread


class Reason(IntEnum):
    ALSO_BOUGHT = 0
    BOUGHT_BEFORE = 1
    SAME_BASKET = 2
    SIMILAR_NAME = 3
    POPULAR = 4
    IN_CATALOGUE = 5

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")


class Voters(NamedTuple):
    """Customers' purchases, each weighed against the customer's heaviest."""

    rows: Rows  # customers x items; every weight is at least 1
    wholes: Array  # float64[customers]: what a whole vote is in integers

    @classmethod
    def of(cls, weights: Sparse) -> "Voters":
        bits = np.minimum(SHARE_BITS, WEIGHT_BITS - np.frexp(history_lengths(weights))[1])
        scales = np.ldexp(1.0, bits)
        integers = spread(scales, weights.starts, np)
        if weights.values is not None:
            integers = np.ceil(weights.values / heaviest(weights) * integers)
        # Copies, since the caller may go on to change their matrix.
        rows = Rows(weights.starts.copy(), weights.indices.copy(), integers.astype(np.int32))
        return cls(rows, scales * 2.0**SHARE_BITS)


@dataclass(frozen=True, eq=False)
class Source:
    """An item's score is the sum of its votes, times a factor of its own."""

    reason: Reason
    voters: Voters
    lists: Rows  # items x items: how each item shares out its vote, in integers from 1
    divisors: Array  # float64[items]: one over each factor
    runner: Runner

    @classmethod
    def of(cls, reason: Reason, voters: Voters, lists: Rows, factors: Array, runner: Runner) -> "Source":
        return cls(reason, voters, lists, 1.0 / factors.clip(LEAST_FACTOR), runner)

    @property
    def items(self) -> int:
        return len(self.divisors)

    @property
    def only_new(self) -> bool:
        return self.reason != Reason.BOUGHT_BEFORE

    def offers(self, customers: Array, depth: int, candidates: Array) -> Iterator[tuple[Array, Offer]]:
        """The best `depth` candidates of each customer, for some positions in `customers` at a time."""
        depth = min(depth, self.items)
        if len(customers) == 1:
            yield np.zeros(1, np.int64), self._offer_to_one(int(customers[0]), depth, candidates)
        elif len(customers):
            blocks = self.runner.blocks(self._job(customers, depth, candidates))
            for block in enlarged(blocks, OFFERED_AT_ONCE):
                offer = offer_of(block.lengths, block.neighbours, block.scores, self.reason)
                yield block.rows.astype(np.int64), offer

    def trace(self, customers: Array, offer: Offer, votes: Votes) -> Votes:
        """Add each customer's votes for the items that they are offered."""

        def of_rows(rows: tuple[int, int]) -> None:
            cells = scratch.for_items(self.items)
            trace_votes(
                self.voters.rows, customers, self.lists, offer, *rows, cells.marks, cells.found, votes
            )

        if (threads := min(self.runner.threads, len(customers) // ROWS_PER_THREAD)) < 2:
            of_rows((0, len(customers)))
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(
                    pool.map(of_rows, pairwise(len(customers) * nth // threads for nth in range(threads + 1)))
                )
        return votes

    def purchases_at(self, entries: Array) -> Array:
        """int32: the item of each of the voters' entries, and -1 for -1."""
        return np.where(entries < 0, np.int32(-1), self.voters.rows.indices.take(entries))

    def _job(self, customers: Array, depth: int, candidates: Array) -> Job:
        chosen = Sparse(*self.voters.rows, self.items).to_scipy()[customers]
        return voting_job(
            Sparse.from_scipy(chosen.T.tocsr()),
            Sparse(*self.lists, self.items),
            self.voters.wholes[customers],
            self.divisors,
            k=depth,
            candidates=None if candidates.all() else candidates,
            exclusions=replace(Sparse.from_scipy(chosen), values=None) if self.only_new else None,
        )

    def _offer_to_one(self, customer: int, depth: int, candidates: Array) -> Offer:
        cells, (voters, wholes) = scratch.for_items(self.items), self.voters
        terms = wholes[customer], self.divisors, candidates
        count = score_votes(voters, customer, self.lists, self.only_new, *terms, cells.sums, cells.keys)
        keys = cells.keys[:count]
        if count > depth:
            keys.partition(depth)
        keys = keys[:depth]
        keys.sort()
        scores = (-(keys >> 32)).astype(np.int32).view(np.float32)
        return offer_of(np.array([len(keys)]), keys.astype(np.int32), scores, self.reason)


def voting_job(left: Sparse, right: Sparse, wholes: Array, divisors: Array, **limits: Any) -> Job:
    """A score is the dot product, over the row's whole and the column's divisor."""
    row_terms, column_terms = np.stack([wholes, 0 * wholes], axis=1), np.stack([divisors, 0 * divisors])
    return Job(left=left, right=right, form=Ratio(), row_terms=row_terms, column_terms=column_terms, **limits)


def heaviest(matrix: Sparse) -> Array:
    """Beside each value, the largest in its row."""
    assert matrix.values is not None
    lengths = history_lengths(matrix)
    return np.maximum.reduceat(matrix.values, matrix.starts[:-1][lengths > 0]).repeat(lengths[lengths > 0])


def offer_of(lengths: Array, items: Array, scores: Array, reason: Reason) -> Offer:
    """Of lists that lie end to end."""
    stops = lengths.cumsum(dtype=np.int64)
    reasons, because = np.full(len(items), reason, np.int8), np.full(len(items), -1, np.int32)
    return Offer(stops - lengths, stops, items, scores, reasons, because)


def order_keys(scores: Array, items: Array) -> Array:
    """int64 that sort float32 scores, none negative, from the highest, and ties by the smaller item."""
    return -scores.view(np.int32).astype(np.int64) << 32 | items
