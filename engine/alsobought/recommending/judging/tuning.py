"""A recipe for one shop, from validation folds inside the purchases that are given."""

import logging
import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought.errors import InputError
from alsobought.memory.budget import Budget
from alsobought.options.declaring import sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import DISCOVER, RESTOCK, Lists, Testing
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Support
from alsobought.output import Output
from alsobought.recommending.history import log_summary
from alsobought.recommending.judging.metrics import BYTES_PER_SCORED_PLACE, Wanted
from alsobought.recommending.judging.regression import Examples, fit
from alsobought.recommending.judging.splitting import folds, opened, sampled, spelled, training
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.resources import Resources
from alsobought.recommending.serving.listing import Lister
from alsobought.recommending.serving.ranking import Ranker
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources

# The values that each setting may step through.
LADDERS: dict[str, dict[str, tuple[float | None, ...]]] = {
    DISCOVER: {
        "customer_damping": (0, 0.25, 0.5, 0.75, 1, 1.5),
        "item_damping": (0, 0.1, 0.25, 0.4, 0.6, 0.8),
        "k": (10, 25, 50, 100, 200),
        "half_life_days": (15, 30, 60, 120, 365, None),
        "hub_damping": (0, 0.1, 0.25, 0.4, 0.6, 0.8),
        "sharpness": (1, 1.5, 2, 3, 4),
        "trend_half_life_days": (3, 7, 14, 30, 90, None),
        "trend_power": (0, 0.25, 0.5, 0.75, 1),
    },
    RESTOCK: {
        "habit_half_life_days": (30, 60, 120, 365, None),
        "habit_trend_power": (0, 0.2, 0.4, 0.6, 0.8),
        "trend_half_life_days": (3, 7, 14, 30, 90, None),
    },
}
NEED_TIMES = {"half_life_days", "trend_half_life_days", "trend_power", "habit_half_life_days"}
ROUNDS = 2
MOST_CUSTOMERS = 10_000  # over all folds
FEWEST_CUSTOMERS = 20
BYTES_PER_CUSTOMER = 32_000  # about, for the signals of a shortlist; asked for early, as they are needed last
DIGITS = 4  # of a weight; the later ones would follow the processor's linear algebra

log = logging.getLogger("alsobought")


def tune(source: Any, *, output: str | os.PathLike[str] | None = None, **options: Any) -> Recipe:
    """Choose the settings and learn a ranker. The options are the flags of `tune` with underscores.

    With `cutoff`, `split` or `holdout`, it sees only what `evaluate` would learn from under the same option.
    """
    of_reading, *shares = sort_keywords(options, Reading, Lists, Testing, Support, Running, Memory)
    lists, testing, support = Lists(**shares[0]), Testing(**shares[1]), Support(**shares[2]).min_support
    lists.require_testable()
    resources = Resources.of(*shares[3:])
    target, budget = (
        None if output is None else Output(output, [".json"], mark="recipe_format"),
        resources.budget,
    )
    history = training(opened(source, of_reading, testing, resources.runner.threads, budget), testing, budget)
    log_summary(history, support)
    history = history.without_long_histories(Reading(**of_reading).max_history, budget).without_times()
    if target is not None:
        target.keep_apart_from(history.purchases.files)

    default = Recipe(goal=lists.goal or DISCOVER).with_support(history.purchases, support)
    trials = folds(history, testing.seed, budget)
    history.require_room(budget)
    most = MOST_CUSTOMERS // len(trials)
    parts = [
        Fold(
            Sources(each.past, resources),
            sampled(each.customers(), most, testing.seed),
            each.wanted(default.goal),
        )
        for each in trials
    ]
    if (customers := sum(len(each.customers) for each in parts)) < FEWEST_CUSTOMERS:
        raise InputError(
            f"Only {customers} customers could be used to compare settings, which is too few to tune on. "
            "Use the default recipe, or give a longer log."
        )
    if default.goal == RESTOCK and not any(each.has_repeats() for each in trials):
        raise InputError(
            "Restocking is tuned on customers who buy an item again later, and none does in the validation "
            "folds. Give a log with times (--time COLUMN), or use the default recipe."
        )
    validation, untimed = Validation(parts, lists.n, budget), NEED_TIMES if history.moments is None else ()
    seen = {
        "fingerprint": history.purchases.fingerprint,
        "newest": None if history.moments is None else spelled(history.newest),
    }
    del history, trials  # the folds have what they need of them
    budget.require(BYTES_PER_CUSTOMER * customers, "to learn a ranker")
    ladders = {name: each for name, each in LADDERS[default.goal].items() if name not in untimed}
    plain = validation.climb(default, ladders)
    ranker, gains = validation.learn_ranker(plain)
    gain = gains.sum() / max(len(gains), 1)
    log.info("Ranker: NDCG %+.4f, for customers that it did not learn from", gain)

    record = seen | {
        "folds": len(parts),
        "customers": customers,
        "n": lists.n,
        "ndcg_of_default": _rounded(validation.ndcg(default).mean()),
        "ndcg_of_settings": _rounded(validation.ndcg(plain).mean()),
        "ndcg_gain_of_ranker": _rounded(gain),
    }
    recipe = replace(plain, ranker=ranker if _is_clear(gains) else {}, tuning=record)
    if target is not None:
        target.write_text(recipe.to_json())
    return recipe


class Fold(NamedTuple):
    sources: Sources  # of its past
    customers: Array
    wanted: Wanted

    def ndcg(self, recipe: Recipe, n: int, budget: Budget) -> Array:
        popularity = self.sources.popularity(recipe)
        lister = Lister.of(self.sources, recipe, Shelf(popularity, popularity > 0))
        budget.require(BYTES_PER_SCORED_PLACE * n * len(self.customers), "to score the lists", "lower -n")
        hits = self.wanted.hits(self.customers, lister.all_picks(self.customers, n, budget))
        return self.wanted.scores(self.customers, hits, n)["ndcg"]

    def examples(self, recipe: Recipe, budget: Budget) -> tuple[list[str], list[tuple[Array, Examples]]]:
        """The names of the signals, and the shortlists of those customers who bought something from them.

        As in NDCG, a purchase counts for less where the customer made many.
        """
        ranker, pieces = Ranker(self.sources, recipe), []
        lister = Lister.of(self.sources, recipe, Shelf(self.sources.popularity(recipe)))
        size = lister.memory(self.customers, ranker.room)
        budget.require(size + 4 * len(ranker.names) * ranker.room * len(self.customers), "to learn a ranker")
        for rows, shortlists, signals in ranker.in_pieces(self.customers):
            customers = self.customers[rows]
            bought = self.wanted.hits(customers, shortlists) / np.sqrt(
                self.wanted.sizes[customers, None].clip(1)
            )
            stacked = np.stack([signals.values[name] for name in ranker.names], axis=2, dtype=np.float32)
            useful = bought.any(axis=1)
            pieces.append((customers[useful], Examples(stacked, shortlists.filled(), bought).where(useful)))
        return ranker.names, pieces


class Validation:
    def __init__(self, folds: list[Fold], n: int, budget: Budget) -> None:
        self._folds, self._n, self._budget = folds, n, budget
        self._measured: dict[str, Array] = {}

    def ndcg(self, recipe: Recipe) -> Array:
        """For each customer of each fold."""
        if (key := recipe.to_json()) not in self._measured:
            self._measured[key] = np.concatenate(
                [fold.ndcg(recipe, self._n, self._budget) for fold in self._folds]
            )
        return self._measured[key]

    def climb(self, recipe: Recipe, ladders: dict[str, tuple[float | None, ...]]) -> Recipe:
        """Step one setting at a time, for as long as a step is a clear gain."""
        log.info("Default recipe: NDCG %.4f on the validation folds", self.ndcg(recipe).mean())
        for name in [*ladders] * ROUNDS:
            ladder = ladders[name]
            for direction in (1, -1):
                while 0 <= (place := ladder.index(getattr(recipe, name)) + direction) < len(ladder):
                    change: dict[str, Any] = {name: ladder[place]}
                    gains = self.ndcg(stepped := replace(recipe, **change)) - self.ndcg(recipe)
                    if not _is_clear(gains):
                        break
                    recipe = stepped
                    log.info("%s = %s: NDCG %.4f", name, ladder[place], self.ndcg(recipe).mean())
        return recipe

    def learn_ranker(self, recipe: Recipe) -> tuple[dict[str, float], Array]:
        """The weights; and what half of the customers gain in NDCG by weights from the other half."""
        of_folds = [fold.examples(recipe, self._budget) for fold in self._folds]
        names = [name for name in of_folds[0][0] if all(name in given for given, _ in of_folds)]
        size = sum(each.signals.nbytes for _, of_fold in of_folds for _, each in of_fold)
        self._budget.require(2 * size, "to learn a ranker")
        pieces = [
            (customers, each._replace(signals=each.signals.take(list(map(given.index, names)), axis=2)))
            for given, of_fold in of_folds
            for customers, each in of_fold
        ]
        del of_folds

        def learnt(examples: list[Examples]) -> dict[str, float]:
            return dict(zip(names, map(_rounded, fit(examples)), strict=True))

        first_try = learnt([each.where(customers % 2 == 0) for customers, each in pieces])
        weights = learnt([each for _, each in pieces])
        del pieces
        held_back = np.concatenate([fold.customers for fold in self._folds]) % 2 == 1
        gains = self.ndcg(replace(recipe, ranker=first_try)) - self.ndcg(recipe)
        return weights, gains[held_back]


def _is_clear(gains: Array) -> bool:
    """Whether the mean is more than its standard error above 0."""
    return len(gains) > 1 and bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
