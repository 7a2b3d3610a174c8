"""Every purchase votes for the items in its list. For many customers that is a Job; for one, a short loop."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alsobought.contract import SMALLEST_SCORE, Array, Job, Sparse
from alsobought.contract.forms import Ratio
from alsobought.planning.entries import history_lengths, largest_weights, owners, spread
from alsobought.recommending.runner import Runner, enlarged, from_scipy, to_scipy
from alsobought_cpu.votes import Offer, Rows, Votes, scratch, sum_votes, trace_votes

SHARE_BITS = 30  # a list's shares are integers that add up to about 2**30
WEIGHT_BITS = 32  # a customer's weights add up to less than 2**32, so that no sum of votes leaves int64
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
    terms: Array  # float64[customers, 2]: what a whole vote is in integers, and 0

    @classmethod
    def of(cls, weights: Sparse) -> "Voters":
        bits = np.minimum(SHARE_BITS, WEIGHT_BITS - np.frexp(history_lengths(weights))[1])
        scales = np.ldexp(1.0, bits)
        integers = spread(scales, weights.starts, np)
        if weights.values is not None:
            heaviest = largest_weights(weights, owners(weights), weights.height)
            integers = np.ceil(weights.values / spread(heaviest, weights.starts, np) * integers)
        # Numba would compile again for a caller's read-only arrays.
        starts, indices = (np.require(each, requirements="W") for each in (weights.starts, weights.indices))
        terms = np.zeros((weights.height, 2))
        terms[:, 0] = scales * 2.0**SHARE_BITS
        return cls(Rows(starts, indices, integers.astype(np.int32)), terms)


@dataclass(frozen=True, eq=False)
class Source:
    """An item's score is the sum of its votes, times a factor of its own."""

    reason: Reason
    voters: Voters
    lists: Sparse  # items x items: how each item shares out its vote, in integers from 1
    terms: Array  # float64[2, items]: one over each item's factor, and 0
    runner: Runner

    @property
    def only_new(self) -> bool:
        return self.reason != Reason.BOUGHT_BEFORE

    def with_voters(self, weights: Sparse) -> "Source":
        return replace(self, voters=Voters.of(weights))

    def offers(self, customers: Array, depth: int, candidates: Array) -> Iterator[tuple[Array, Offer]]:
        """The best `depth` candidates of each customer, for some positions in `customers` at a time."""
        depth = min(depth, self.lists.width)
        if len(customers) == 1:
            items, scores = self._best_of_one(int(customers[0]), depth, candidates)
            yield np.zeros(1, np.int64), offer_of(np.array([len(items)]), items, scores, self.reason)
        elif len(customers):
            blocks = self.runner.blocks(self._job(customers, depth, candidates))
            for block in enlarged(blocks, OFFERED_AT_ONCE):
                yield (
                    block.rows.astype(np.int64),
                    offer_of(block.lengths, block.neighbours, block.scores, self.reason),
                )

    def votes(self, customers: Array, offer: Offer) -> Votes:
        votes = Votes.none(len(offer.items))

        def trace(rows: tuple[int, int]) -> None:
            places, found = scratch.for_items(self.lists.width).marks, np.empty(self._longest_list, np.int32)
            trace_votes(self.voters.rows, customers, self._lists, offer, *rows, places, found, votes)

        if (threads := min(self.runner.threads, len(customers) // ROWS_PER_THREAD)) < 2:
            trace((0, len(customers)))
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(trace, pairwise(len(customers) * nth // threads for nth in range(threads + 1))))
        return votes

    def purchases_behind(self, votes: Votes) -> Array:
        """int32: the item that cast each strongest vote, or -1."""
        return np.where(votes.entries < 0, np.int32(-1), self.voters.rows.indices.take(votes.entries))

    @cached_property
    def _lists(self) -> Rows:
        return Rows(self.lists.starts, self.lists.indices, self.lists.values)

    @cached_property
    def _longest_list(self) -> int:
        return int(history_lengths(self.lists).max())

    def _job(self, customers: Array, depth: int, candidates: Array) -> Job:
        chosen = to_scipy(Sparse(*self.voters.rows, self.lists.width))[customers]
        return Job(
            left=from_scipy(chosen.T.tocsr()),
            right=self.lists,
            form=Ratio(),
            row_terms=self.voters.terms[customers],
            column_terms=self.terms,
            k=depth,
            candidates=None if candidates.all() else candidates,
            exclusions=replace(from_scipy(chosen), values=None) if self.only_new else None,
        )

    def _best_of_one(self, customer: int, depth: int, candidates: Array) -> tuple[Array, Array]:
        """What the job would give, to the bit, without laying the table out for a back end."""
        voters, starts, width = self.voters.rows, self.lists.starts, self.lists.width
        bought = voters.indices[voters.starts[customer] : voters.starts[customer + 1]]
        room = min(int((starts[bought + 1] - starts[bought]).sum()), width) + 1
        items, totals, sums = (
            np.empty(room, np.int32),
            np.empty(room, np.int64),
            scratch.for_items(width).sums,
        )
        count = sum_votes(voters, customer, self._lists, self.only_new, sums, items, totals)
        items = items[:count]
        exact = Ratio().score(
            totals[:count] * 1.0, self.voters.terms[customer], self.terms[0].take(items), 0.0
        )
        keys = order_keys(exact.astype(np.float32), items)[(exact >= SMALLEST_SCORE) & candidates.take(items)]
        if len(keys) > depth:
            keys = np.partition(keys, depth)[:depth]
        keys.sort()
        return keys.astype(np.int32), (-(keys >> 32)).astype(np.int32).view(np.float32)


def offer_of(lengths: Array, items: Array, scores: Array, reason: Reason) -> Offer:
    """Of lists that lie end to end."""
    stops = lengths.cumsum(dtype=np.int64)
    reasons, because = np.full(len(items), reason, np.int8), np.full(len(items), -1, np.int32)
    return Offer(stops - lengths, stops, items, scores, reasons, because)


def order_keys(scores: Array, items: Array) -> Array:
    """int64 that sort float32 scores, none negative, from the highest, and ties by the smaller item."""
    return -scores.view(np.int32).astype(np.int64) << 32 | items
