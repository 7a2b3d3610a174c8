"""The lists through which purchases vote, made from a history as a recipe says."""

from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.errors import InputError
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought.planning.entries import history_lengths, owners, reweighed, spread
from alsobought.planning.pairing import Pairing, Side
from alsobought.planning.plan import scored_job
from alsobought.planning.powers import of_counts, power
from alsobought.planning.words import as_words
from alsobought.recommending.history import History
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.runner import Runner
from alsobought.recommending.serving.voting import SHARE_BITS, Reason, Source, Voters, heaviest
from alsobought_cpu.votes import Rows

NAMESAKES = 20  # neighbours by name; further ones share little more than a colour
KEPT = 2  # lists and voters: `tune` goes back and forth between a recipe and a change to it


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

    def __init__(self, history: History, runner: Runner) -> None:
        self.history, self._runner = history, runner
        faded = lru_cache(1)(history.faded)
        scores = lru_cache(1)(lambda half_life, pairs: _scores(faded(half_life), pairs, history, runner))
        self._shares = lru_cache(KEPT)(lambda sharpness, *key: Shares.of(scores(*key), sharpness))
        self._voters = lru_cache(KEPT)(lambda half_life: Voters.of(faded(half_life)))
        self._basket_shares = lru_cache(1)(partial(_basket_shares, history, runner))
        self._name_shares = lru_cache(1)(partial(_name_shares, history, runner))
        self._popularity = cache(history.popularity)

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


def _scores(weights: Sparse, pairs: Pairs, history: History, runner: Runner) -> Sparse:
    """Each item's top k of `(sum over customers of x_i x_j / R^a) / q_j^b`, up to a factor for each list."""
    damping = of_counts(lambda n: power(n, -pairs.customer_damping), history_lengths(weights), np)
    damped = spread(damping, weights.starts, np) * (1.0 if weights.values is None else weights.values)
    items = history.purchases.items
    pair = Pairing(Side(replace(weights, values=damped), items), Side(weights, items))
    scoring = pair.ratio((pair.i.q_to_the(0.5), pair.j.q_to_the(pairs.item_damping)))
    settings = Settings(k=pairs.k, min_support=pairs.min_support)
    return runner.scores(scored_job(history.purchases, settings, scoring))


def _basket_shares(
    history: History, runner: Runner, sharpness: float, half_life: float | None, pairs: Pairs
) -> Shares:
    return Shares.of(_scores(history.faded_baskets(half_life), pairs, history, runner), sharpness)


def _name_shares(history: History, runner: Runner, sharpness: float) -> Shares | None:
    purchases = history.purchases
    if purchases.labels is None:
        return None
    try:
        words = as_words(purchases, purchases.labels, "label")
    except InputError:  # the labels hold no words
        return None
    return Shares.of(runner.scores(plan(words, Settings(k=NAMESAKES))), sharpness)
