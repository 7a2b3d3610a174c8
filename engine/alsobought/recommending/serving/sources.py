"""The lists through which purchases vote, made from a history as a recipe says."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from alsobought.contract import Array, Job, Sparse
from alsobought.errors import InputError
from alsobought.options.settings import Settings
from alsobought.planning import plan
from alsobought.planning.entries import history_lengths, largest_weights, owners, reweighed, spread
from alsobought.planning.pairing import Pairing, Side
from alsobought.planning.powers import of_counts, power
from alsobought.planning.words import as_words
from alsobought.recommending.history import History
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.runner import Runner
from alsobought.recommending.serving.voting import SHARE_BITS, Reason, Source, Voters

NAMESAKES = 20  # neighbours by name; further ones share little more than a colour
LEAST_FACTOR = 2.0**-70  # stands in for the factor of an item that nobody bought or lists


class Sources:
    """Each source is made when it is first asked for."""

    def __init__(
        self, history: History, recipe: Recipe, runner: Runner, scores: Sparse | None = None
    ) -> None:
        """`scores` are `pair_scores` for this recipe, if they are at hand."""
        self.history, self.recipe, self.runner, self._scores = history, recipe, runner, scores

    def with_ranker(self, recipe: Recipe) -> "Sources":
        """For a recipe that differs only in its ranker, which leaves every source as it is."""
        sources = copy(self)
        sources.recipe = recipe
        return sources

    @cached_property
    def popularity(self) -> Array:
        return self.history.popularity(self.recipe.trend_half_life_days)

    @cached_property
    def also_bought(self) -> Source:
        scores = self._scores or pair_scores(self._faded, self.history, self.recipe, self.runner)
        return voting(Reason.ALSO_BOUGHT, scores, self._voters, self._trend, self.recipe, self.runner)

    @cached_property
    def bought_before(self) -> Source:
        voters = Voters.of(self.history.habits(self.recipe.habit_half_life_days))
        return voting_for_itself(voters, power(self.popularity, self.recipe.habit_trend_power), self.runner)

    @cached_property
    def ever_bought(self) -> Source | None:
        """As `also_bought`, but nothing fades."""
        if self.history.moments is None:
            return None
        scores = pair_scores(self.history.bought, self.history, self.recipe, self.runner)
        voters = Voters.of(self.history.bought)
        return voting(Reason.ALSO_BOUGHT, scores, voters, self._trend, self.recipe, self.runner)

    @cached_property
    def same_basket(self) -> Source | None:
        if not self.history.has_repeat_visits:
            return None
        baskets = self.history.faded_baskets(self.recipe.half_life_days)
        scores = pair_scores(baskets, self.history, self.recipe, self.runner)
        return voting(Reason.SAME_BASKET, scores, self._voters, self._trend, self.recipe, self.runner)

    @cached_property
    def similar_name(self) -> Source | None:
        purchases = self.history.purchases
        if purchases.labels is None:
            return None
        try:
            words = as_words(purchases, purchases.labels, "label")
        except InputError:  # the labels hold no words
            return None
        scores = self.runner.scores(plan(words, Settings(k=NAMESAKES)))
        return voting(Reason.SIMILAR_NAME, scores, self._voters, self._trend, self.recipe, self.runner)

    @cached_property
    def _faded(self) -> Sparse:
        return self.history.faded(self.recipe.half_life_days)

    @cached_property
    def _voters(self) -> Voters:
        return Voters.of(self._faded)

    @cached_property
    def _trend(self) -> Array:
        return 1.0 if self.history.moments is None else power(self.popularity, self.recipe.trend_power)


def pair_scores(weights: Sparse, history: History, recipe: Recipe, runner: Runner) -> Sparse:
    """Each item's top k of `(sum over customers of x_i x_j / R^a) / q_j^b`, up to a factor for each list."""
    damping = of_counts(lambda n: power(n, -recipe.customer_damping), history_lengths(weights), np)
    damped = spread(damping, weights.starts, np) * (1.0 if weights.values is None else weights.values)
    items = history.purchases.items
    pair = Pairing(Side(replace(weights, values=damped), items), Side(weights, items))
    scoring = pair.ratio((pair.i.q_to_the(0.5), pair.j.q_to_the(recipe.item_damping)))
    job = Job(
        left=pair.i.vectors.matrix,
        right=pair.j.vectors.matrix,
        form=scoring.form,
        row_terms=scoring.row_terms,
        column_terms=scoring.column_terms,
        k=min(recipe.k, weights.width),
        min_support=min(recipe.min_support, 2**31 - 1),
        exclusions=Sparse.identity(weights.width),
    )
    return runner.scores(job)


def voting(
    reason: Reason, scores: Sparse, voters: Voters, trend: Array, recipe: Recipe, runner: Runner
) -> Source:
    """Sharpen the scores, give each list one vote, and hold back the items that are in many lists."""
    rows = owners(scores)
    best = largest_weights(scores, rows, scores.height)

    def sharpened(weights: Array, piece: slice) -> Array:
        relative = weights / best.take(rows[piece])
        return relative * relative if recipe.sharpness == 2 else power(relative, recipe.sharpness)

    shares: Array = reweighed(scores, sharpened).values
    shares /= np.bincount(rows, shares, scores.height).take(rows)
    hubs = np.bincount(scores.indices, shares, scores.width) * 1.0
    lists = replace(scores, values=np.ceil(np.ldexp(shares, SHARE_BITS)).clip(1).astype(np.int32))
    factors = trend * power(hubs.clip(2.0**-SHARE_BITS), -recipe.hub_damping)
    return Source(reason, voters, lists, _terms(factors), runner)


def voting_for_itself(voters: Voters, factors: Array, runner: Runner) -> Source:
    lists = replace(Sparse.identity(len(factors)), values=np.full(len(factors), 2**SHARE_BITS, np.int32))
    return Source(Reason.BOUGHT_BEFORE, voters, lists, _terms(factors), runner)


def _terms(factors: Array) -> Array:
    return np.stack([1.0 / factors.clip(LEAST_FACTOR), np.zeros(len(factors))])
