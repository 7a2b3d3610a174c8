"""A recipe for one shop, from validation folds inside the purchases that are given."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought.errors import InputError
from alsobought.options.declaring import sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import DISCOVER, RESTOCK, Lists, Testing
from alsobought.options.running import Running
from alsobought.output import Output
from alsobought.recommending.history import log_summary
from alsobought.recommending.judging.metrics import Wanted
from alsobought.recommending.judging.regression import Examples, fit
from alsobought.recommending.judging.splitting import folds, sampled, spelled, training
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.runner import Runner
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
DIGITS = 4  # of a weight; the later ones would follow the processor's linear algebra

log = logging.getLogger("alsobought")


def tune(source: Any, *, output: str | os.PathLike[str] | None = None, **options: Any) -> Recipe:
    """Choose the settings and learn a ranker. The options are the flags of `tune` with underscores.

    With `cutoff`, `split` or `holdout`, it sees only what `evaluate` would learn from under the same option.
    """
    of_reading, *shares = sort_keywords(options, Reading, Lists, Testing, Running)
    lists, testing, runner = Lists(**shares[0]), Testing(**shares[1]), Runner(Running(**shares[2]))
    target = None if output is None else Output(output, [".json"])
    history = training(source, of_reading, testing, runner.threads)
    log_summary(history.purchases)
    if target is not None:
        target.keep_apart_from(history.purchases.files)

    default, trials = Recipe(goal=lists.goal or DISCOVER), folds(history, testing.seed)
    most = MOST_CUSTOMERS // len(trials)
    parts = [
        Fold(
            Sources(each.past, runner),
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
    validation, untimed = Validation(parts, lists.n), NEED_TIMES if history.moments is None else ()
    ladders = {name: each for name, each in LADDERS[default.goal].items() if name not in untimed}
    plain = validation.climb(default, ladders)
    ranker, gains = validation.learn_ranker(plain)
    gain = gains.sum() / max(len(gains), 1)
    log.info("Ranker: NDCG %+.4f, for customers that it did not learn from", gain)

    record = {
        "fingerprint": history.purchases.fingerprint,
        "newest": None if history.moments is None else spelled(history.newest),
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

    def ndcg(self, recipe: Recipe, n: int) -> Array:
        popularity = self.sources.popularity(recipe)
        lister = Lister.of(self.sources, recipe, Shelf(popularity, popularity > 0))
        hits = self.wanted.hits(self.customers, lister.all_picks(self.customers, n))
        return self.wanted.scores(self.customers, hits, n)["ndcg"]

    def examples(self, ranker: Ranker, names: list[str]) -> Iterator[tuple[Array, Examples]]:
        """As in NDCG, a purchase counts for less where the customer made many."""
        for rows, shortlists, signals in ranker.in_pieces(self.customers):
            customers = self.customers[rows]
            bought = self.wanted.hits(customers, shortlists) / np.sqrt(
                self.wanted.sizes[customers, None].clip(1)
            )
            stacked = np.stack([signals.values[name] for name in names], axis=2, dtype=np.float32)
            yield customers, Examples(stacked, shortlists.filled(), bought)


class Validation:
    def __init__(self, folds: list[Fold], n: int) -> None:
        self._folds, self._n = folds, n
        self._measured: dict[str, Array] = {}

    def ndcg(self, recipe: Recipe) -> Array:
        """For each customer of each fold."""
        if (key := recipe.to_json()) not in self._measured:
            self._measured[key] = np.concatenate([fold.ndcg(recipe, self._n) for fold in self._folds])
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
        rankers = [Ranker(fold.sources, recipe) for fold in self._folds]
        names = [name for name in rankers[0].names if all(name in each.names for each in rankers)]
        pieces = [
            piece
            for fold, ranker in zip(self._folds, rankers, strict=True)
            for piece in fold.examples(ranker, names)
        ]

        def learnt(examples: list[Examples]) -> dict[str, float]:
            return dict(zip(names, map(_rounded, fit(examples)), strict=True))

        first_try = learnt([each.where(customers % 2 == 0) for customers, each in pieces])
        held_back = np.concatenate([fold.customers for fold in self._folds]) % 2 == 1
        gains = self.ndcg(replace(recipe, ranker=first_try)) - self.ndcg(recipe)
        return learnt([each for _, each in pieces]), gains[held_back]


def _is_clear(gains: Array) -> bool:
    """Whether the mean is more than its standard error above 0."""
    return len(gains) > 1 and bool(gains.mean() > gains.std() / np.sqrt(len(gains)))


def _rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
