"""The lists through which purchases vote, made from a history as a recipe says."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Job, Sparse
from alsobought.errors import InputError
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought.planning.entries import history_lengths, owners, reweighed, spread, weights_of
from alsobought.planning.pairing import Pairing, Side
from alsobought.planning.plan import scored_job
from alsobought.planning.powers import of_counts, power
from alsobought.planning.privacy import without_private_pairs
from alsobought.planning.words import as_words
from alsobought.purchases import Purchases
from alsobought.recommending.history import History, masked
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.resources import Resources
from alsobought.recommending.runner import Runner
from alsobought.recommending.serving.voting import SHARE_BITS, Reason, Source, Voters, heaviest
from alsobought_cpu.votes import Rows

NAMESAKES = 20  # neighbours by name; further ones share little more than a colour
KEPT = 2  # lists and voters: `tune` goes back and forth between a recipe and a change to it
# Counting pairs takes the square of a history's length, or of the number of names that hold a word. With
# these limits it takes at most so many updates for each purchase or word.
LONGEST_HISTORY = (
    2000  # items of one customer or basket that are paired; `customer_damping` mutes more anyway
)
COMMONEST_WORD = 1000  # names that may share a word; a commoner one says next to nothing
GOLDEN_RATIO = 0x9E3779B1  # in 32 bits: multiplying by it scatters neighbouring numbers
BYTES_PER_SHARE, BYTES_PER_LIST = 32, 128  # to turn a table's scores into shares


class Pairs(NamedTuple):
    """The settings that pair scores depend on."""

    k: int
    min_support: int
    customer_damping: float
    item_damping: float

    @classmethod
    def of(cls, recipe: Recipe) -> "Pairs":
        return cls(*(getattr(recipe, name) for name in cls._fields))


class Shares(NamedTuple):
    """How each item shares out its one vote."""

    lists: Rows  # items x items, in integers from 1
    received: Array  # float64[items]: the shares of each, summed over the table

    @classmethod
    def of(cls, scores: Sparse, sharpness: float) -> "Shares":
        best = heaviest(scores)

        def sharpened(weights: Array, piece: slice) -> Array:
            relative = weights / best[piece]
            return relative * relative if sharpness == 2 else power(relative, sharpness)

        shares: Array = reweighed(scores, sharpened).values
        shares /= spread(np.bincount(owners(scores), shares, scores.height), scores.starts, np)
        received = np.bincount(scores.indices, shares, scores.width) * 1.0
        shares *= 2.0**SHARE_BITS
        integers = np.ceil(shares, out=shares).astype(np.int32).clip(1)
        return cls(Rows(scores.starts, scores.indices, integers), received)

    def factors(self, hub_damping: float) -> Array:
        """These hold back the items that are in many lists."""
        return power(self.received.clip(2.0**-SHARE_BITS), -hub_damping)


class Sources:
    """A source that the history cannot give is None. A step is done again only if its own settings change."""

    def __init__(self, history: History, resources: Resources) -> None:
        """The caches do not refer to `self`: such a cycle would keep their arrays until it is collected."""
        self.history, self._runner, self._budget = history, resources.runner, resources.budget
        steps = _Steps(history, resources)
        faded = lru_cache(1)(steps.faded)
        scores = lru_cache(1)(lambda half_life, pairs: steps.customer_scores(faded(half_life), pairs))
        self._shares = lru_cache(KEPT)(lambda sharpness, *key: steps.shares(scores(*key), sharpness))
        self._voters = lru_cache(KEPT)(lambda half_life: steps.voters(faded(half_life)))
        self._basket_shares = lru_cache(1)(steps.basket_shares)
        self._name_shares = lru_cache(1)(steps.name_shares)
        self._popularity = lru_cache(None)(steps.popularity)
        self._caches = faded, scores, self._shares, self._voters, self._basket_shares, self._name_shares
        self._budget.caches.add(self)

    def clear(self) -> None:
        """Drop the steps that were kept, to make room."""
        for each in self._caches:
            each.cache_clear()

    def require_room(self) -> None:
        """Refuse the run unless one more step over the history fits the budget."""
        self.history.require_room(self._budget)

    def popularity(self, recipe: Recipe) -> Array:
        return self._popularity(recipe.trend_half_life_days)

    def also_bought(self, recipe: Recipe) -> Source:
        shares = self._shares(recipe.sharpness, recipe.half_life_days, Pairs.of(recipe))
        return self._source(Reason.ALSO_BOUGHT, shares, recipe)

    def ever_bought(self, recipe: Recipe) -> Source | None:
        if self.history.moments is None:
            return None
        return self.also_bought(replace(recipe, half_life_days=None))

    def same_basket(self, recipe: Recipe) -> Source | None:
        if not self.history.has_repeat_visits:
            return None
        shares = self._basket_shares(recipe.sharpness, recipe.half_life_days, Pairs.of(recipe))
        return self._source(Reason.SAME_BASKET, shares, recipe)

    def similar_name(self, recipe: Recipe) -> Source | None:
        shares = self._name_shares(recipe.sharpness)
        return shares and self._source(Reason.SIMILAR_NAME, shares, recipe)

    def bought_before(self, recipe: Recipe) -> Source:
        trend = power(self.popularity(recipe), recipe.habit_trend_power)
        self.require_room()
        return own_items(self.history.habits(recipe.habit_half_life_days), trend, self._runner)

    def _source(self, reason: Reason, shares: Shares, recipe: Recipe) -> Source:
        trend = 1.0 if self.history.moments is None else power(self.popularity(recipe), recipe.trend_power)
        factors = trend * shares.factors(recipe.hub_damping)
        return Source.of(reason, self._voters(recipe.half_life_days), shares.lists, factors, self._runner)


def of_table(scores: Sparse, recipe: Recipe, runner: Runner) -> Source:
    """A table has no customers to vote, so this serves only carts."""
    shares, nobody = Shares.of(scores, recipe.sharpness), Voters.of(Sparse.identity(0))
    return Source.of(Reason.ALSO_BOUGHT, nobody, shares.lists, shares.factors(recipe.hub_damping), runner)


def own_items(habits: Sparse, factors: Array, runner: Runner) -> Source:
    """Each of a customer's items votes for itself."""
    itself = Sparse.identity(habits.width)
    lists = Rows(itself.starts, itself.indices, np.full(habits.width, 2**SHARE_BITS, np.int32))
    return Source.of(Reason.BOUGHT_BEFORE, Voters.of(habits), lists, factors, runner)


@dataclass(frozen=True)
class _Steps:
    """The costly steps of `Sources`. Each first asks the budget for what it will take."""

    history: History
    resources: Resources

    def faded(self, half_life: float | None) -> Sparse:
        self.history.require_room(self.resources.budget)
        return self.history.faded(half_life)

    def popularity(self, half_life: float | None) -> Array:
        self.history.require_room(self.resources.budget)
        return self.history.popularity(half_life)

    def voters(self, weights: Sparse) -> Voters:
        self.history.require_room(self.resources.budget)
        return Voters.of(weights)

    def shares(self, scores: Sparse, sharpness: float) -> Shares:
        size = BYTES_PER_SHARE * len(scores.indices) + BYTES_PER_LIST * scores.height
        self.resources.budget.require(size, "to weigh the related items")
        return Shares.of(scores, sharpness)

    def customer_scores(self, weights: Sparse, pairs: Pairs) -> Sparse:
        return self._scores(weights, pairs, self.history.purchases.basket_customers)

    def basket_shares(self, sharpness: float, half_life: float | None, pairs: Pairs) -> Shares:
        self.history.require_room(self.resources.budget)
        customers, buyers = self.history.purchases.basket_customers, self.history.buyers
        customers = buyers if customers is None else customers.take(buyers)
        return self.shares(self._scores(self.history.faded_baskets(half_life), pairs, customers), sharpness)

    def name_shares(self, sharpness: float) -> Shares | None:
        purchases = self.history.purchases
        if purchases.labels is None:
            return None
        try:
            words = as_words(purchases, purchases.labels, "label", self.resources.budget)
        except InputError:  # the labels hold no words
            return None
        matrix = words.matrix
        telling = masked(matrix, spread(history_lengths(matrix) <= COMMONEST_WORD, matrix.starts, np))
        return self.shares(self._run(plan(replace(words, matrix=telling), Settings(k=NAMESAKES))), sharpness)

    def _scores(self, weights: Sparse, pairs: Pairs, basket_customers: Array | None) -> Sparse:
        """Each item's top k of `(sum over customers of x_i x_j / R^a) / q_j^b`, up to a factor a list."""
        self.history.require_room(self.resources.budget)
        job = _job(weights, pairs, self.history.purchases)
        return self._run(without_private_pairs(job, basket_customers, self.resources.budget))

    def _run(self, job: Job) -> Sparse:
        self.resources.require_table(job)
        return self.resources.runner.scores(job)


def _job(weights: Sparse, pairs: Pairs, purchases: Purchases) -> Job:
    damping = of_counts(lambda n: power(n, -pairs.customer_damping), history_lengths(weights), np)
    weights = _shortened(weights)
    damped = spread(damping, weights.starts, np) * (1.0 if weights.values is None else weights.values)
    pair = Pairing(Side(replace(weights, values=damped), purchases.items), Side(weights, purchases.items))
    scoring = pair.ratio((pair.i.q_to_the(0.5), pair.j.q_to_the(pairs.item_damping)))
    return scored_job(purchases, Settings(k=pairs.k, min_support=pairs.min_support), scoring)


def _shortened(weights: Sparse) -> Sparse:
    """Cut each long row to its heaviest entries, which are its latest. Among equals, the cut is scattered."""
    if not len(long := np.flatnonzero(history_lengths(weights) > LONGEST_HISTORY)):
        return weights
    kept = np.ones(len(weights.indices), bool)
    for row in long:
        span = slice(*weights.starts[row : row + 2])
        scattered = weights.indices[span].astype(np.uint32) * np.uint32(GOLDEN_RATIO)
        kept[span][np.lexsort((scattered, weights_of(weights, span)))[:-LONGEST_HISTORY]] = False
    return masked(weights, kept)
