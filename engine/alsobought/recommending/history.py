"""What recommending knows of the past: who bought what, in which basket, and when."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeGuard

import numpy as np

from alsobought.arrays import firsts
from alsobought.contract import Array, Sparse
from alsobought.days import DAY
from alsobought.errors import InputError, SettingsError
from alsobought.memory.budget import Budget
from alsobought.planning.decay import refuse_stray_date
from alsobought.planning.entries import history_lengths, owners, reweighed, spread
from alsobought.planning.powers import exp2
from alsobought.purchases import Purchases
from alsobought.reading.ledger import Lines
from alsobought.reading.pairs import ITEM_BITS, distinct, pair_keys, timed, to_sparse
from alsobought.summary import PRIVATE_PAIRS_LEFT_OUT, counted

FADED = 64.0  # half-lives after which a purchase fades no further, so that it still counts for something
# The most that one step over a history takes, such as sorting, cutting or weighing it.
BYTES_PER_LINE, BYTES_PER_ITEM = 72, 200

log = logging.getLogger("alsobought")


@dataclass(frozen=True, eq=False)
class History:
    """An entry is a customer and an item. A line is a basket and an item, so it is one time of buying."""

    purchases: Purchases  # on the host
    baskets: Sparse  # baskets x items, sorted by customer
    buyers: Array  # int32[baskets]
    moments: Array | None  # int64[baskets]

    @classmethod
    def of(cls, lines: Lines, budget: Budget, orders_matter: bool = True) -> "History":
        """A basket is an order; failing that, what a customer bought at one moment, or ever."""
        purchases = lines.purchases
        _require_all_columns(purchases, orders_matter)
        _require_plain_purchases(purchases)
        if lines.moments is None and lines.orders is None:
            matrix = replace(purchases.matrix, values=None)
            return cls(purchases, matrix, np.arange(matrix.height, dtype=np.int32), None)

        budget.require(BYTES_PER_LINE * len(lines.items), "to sort the purchases into baskets")
        visits = np.full(len(lines.items), -1) if lines.orders is None else lines.orders.astype(np.int64)
        unnamed = visits < 0
        instants = 0 if lines.moments is None else np.unique(lines.moments[unnamed], return_inverse=True)[1]
        visits[unnamed] = visits.max(initial=-1) + 1 + instants
        keys, baskets = np.unique(pair_keys(lines.customers, visits), return_inverse=True)
        shape = len(keys), len(purchases.items)
        matrix = to_sparse(distinct(pair_keys(baskets, lines.items), np), None, shape, np)
        moments = None if lines.moments is None else _greatest(lines.moments, baskets, len(keys))
        return cls(purchases, matrix, (keys >> ITEM_BITS).astype(np.int32), moments)

    def require_room(self, budget: Budget, more: int = 0) -> None:
        """Refuse the run unless a step over all the lines fits the budget, with `more` bytes beside it."""
        size = BYTES_PER_LINE * len(self.baskets.indices) + BYTES_PER_ITEM * self.baskets.width + more
        budget.require(size, f"to learn from {self.purchases.summary.sizes()}")

    def where(self, lines: Array, keep_times: bool = True) -> "History":
        """The history with only these lines. Customers and items keep their numbers.

        Without `keep_times`, its `purchases` lack their times, which only a table's settings may need.
        """
        entries, matrix = self.entries[lines], self.purchases.matrix
        kept = np.bincount(entries, minlength=len(matrix.indices)) > 0
        times = None
        if keep_times and self.moments is not None:
            times = timed(entries.astype(np.int64), self.line_moments[lines], np)
        purchases = replace(self.purchases, matrix=masked(matrix, kept), times=times)
        return replace(self, purchases=purchases, baskets=masked(self.baskets, lines))

    def without_times(self) -> "History":
        """The same history in less memory: see `where`."""
        return replace(self, purchases=replace(self.purchases, times=None))

    def without_long_histories(self, most: int | None, budget: Budget) -> "History":
        """The history without the customers who have over `most` items, as `--max-history` asks."""
        if most is None or not (long := history_lengths(self.bought) > most).any():
            return self
        per = self.purchases.summary.per
        if not history_lengths(self.bought)[~long].any():
            raise InputError(f"Every {per} has more than {counted(most, 'item')}. Raise --max-history.")
        log.info("Nothing is learnt from %s: --max-history", counted(int(long.sum()), per))
        self.require_room(budget)
        return self.where(spread(~long.take(self.buyers), self.baskets.starts, np))

    @cached_property
    def bought(self) -> Sparse:
        return replace(self.purchases.matrix, values=None)

    @property
    def has_repeat_visits(self) -> bool:
        """Whether baskets tell anything that customers do not."""
        return not firsts(self.buyers).all()

    @cached_property
    def entries(self) -> Array:
        """The entry of each line, in 32 bits where they suffice."""
        lines = pair_keys(spread(self.buyers, self.baskets.starts, np), self.baskets.indices)
        return keys_of(self.bought).searchsorted(lines).astype(np.int32 if len(lines) < 2**31 else np.int64)

    @property
    def line_moments(self) -> Array:
        return spread(self.moments, self.baskets.starts, np)

    @cached_property
    def newest(self) -> int:
        return int(self.line_moments.max())

    @property
    def line_ages(self) -> Array:
        """float64[lines]: days before the newest purchase, or 0 where there are no times."""
        if self.moments is None:
            return np.zeros(len(self.baskets.indices))
        return (self.newest - self.line_moments) / DAY

    @cached_property
    def ages(self) -> Array:
        """float64[entries]: of each one's latest line."""
        return -_greatest(-self.line_ages, self.entries, len(self.bought.indices))

    @property
    def first_ages(self) -> Array:
        return _greatest(self.line_ages, self.entries, len(self.bought.indices))

    @property
    def repeats(self) -> Array:
        """int64[entries]: the baskets that each was in."""
        return np.bincount(self.entries, minlength=len(self.bought.indices))

    def faded(self, half_life: float | None) -> Sparse:
        """Customers x items, each entry halved for every half-life since it was last bought."""
        return _faded(self.bought, self.ages, half_life) if self._fades(half_life) else self.bought

    def faded_baskets(self, half_life: float | None) -> Sparse:
        return _faded(self.baskets, self.line_ages, half_life) if self._fades(half_life) else self.baskets

    def habits(self, half_life: float | None) -> Sparse:
        """Customers x items: the faded baskets that hold the item, summed."""
        weights = self.faded_baskets(half_life).values
        return replace(self.bought, values=np.bincount(self.entries, weights, len(self.bought.indices)) * 1.0)

    def popularity(self, half_life: float | None) -> Array:
        """float64[items]: the faded buyers."""
        matrix = self.faded(half_life)
        return np.bincount(matrix.indices, matrix.values, matrix.width) * 1.0

    def _fades(self, half_life: float | None) -> TypeGuard[float]:
        return self.moments is not None and half_life is not None


def keys_of(matrix: Sparse) -> Array:
    """int64[entries], ascending."""
    return pair_keys(owners(matrix), matrix.indices)


def log_summary(history: History, min_support: int | None) -> None:
    """Say what was read, and what will be done with it that nobody asked for."""
    purchases = history.purchases
    for line in purchases.summary.lines():
        log.info("%s", line)
    if min_support is None and purchases.default_min_support > 1:
        log.info(PRIVATE_PAIRS_LEFT_OUT)
    if history.moments is None:
        log.info("There are no times, so a recent purchase counts no more than an old one.")


def _require_all_columns(purchases: Purchases, orders_matter: bool) -> None:
    """What `read` returns must give the lists that its log would."""
    lacking = [role for role in purchases.unkept if role == "time" or orders_matter]
    if lacking:
        columns = " and ".join({"time": "times", "basket": "orders"}[role] for role in lacking)
        without = ", ".join(f'{role}="none"' for role in lacking)
        raise SettingsError(
            f"These purchases were read without their log's {columns}, which recommending uses. "
            f"Give the log itself; or, to do without them, add {without} to your call of alsobought.read."
        )


def _require_plain_purchases(purchases: Purchases) -> None:
    if purchases.from_matrix is not None:
        raise SettingsError("Recommending learns from one kind of event. Give only --to-event.")
    if not len(purchases.matrix.indices):
        raise InputError("The matrix holds no purchases, so there is nothing to recommend from.")
    if purchases.times is not None and purchases.newest is not None:
        refuse_stray_date([purchases.times], purchases.newest)
    if (weights := purchases.matrix.values) is not None:
        if weights.min() < 0:
            item = purchases.items[int(purchases.matrix.indices[weights.argmin()])]
            raise InputError(
                f"Item {item!r} has a weight below 0, which recommending would count as a purchase. "
                "Leave such rows out."
            )
        log.info("For customers' lists, every purchase counts once, whatever its weight.")


def _faded(matrix: Sparse, ages: Array, half_life: float) -> Sparse:
    return reweighed(matrix, lambda _, piece: exp2(-np.minimum(ages[piece] / half_life, FADED)))


def masked(matrix: Sparse, kept: Array) -> Sparse:
    """The matrix with only the entries at which `kept` is true."""
    starts = np.concatenate([[0], kept.cumsum()])[matrix.starts]
    return Sparse(
        starts, matrix.indices[kept], None if matrix.values is None else matrix.values[kept], matrix.width
    )


def _greatest(values: Array, groups: Array, size: int) -> Array:
    greatest = np.full(size, values.min(initial=0))
    np.maximum.at(greatest, groups, values)
    return greatest
