"""Our lists and the baselines', made from the past and held against the future."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from alsobought.blocks import joined
from alsobought.contract import Array, Block, Sparse
from alsobought.contract.sparse import pieces
from alsobought.errors import InputError
from alsobought.memory import needs
from alsobought.options.declaring import require_count, sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import DISCOVER, GOALS, RESTOCK, Lists, Testing, WithRecipe
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Settings
from alsobought.output import Output
from alsobought.planning import finish, plan, read_for
from alsobought.planning.entries import history_lengths
from alsobought.planning.filters import named_items
from alsobought.recommending.history import History, log_summary
from alsobought.recommending.judging.baselines import Baselines, item_to_item_work
from alsobought.recommending.judging.evaluation import PRODUCT_PAGE, Comparison, Evaluation, Result
from alsobought.recommending.judging.metrics import (
    BYTES_PER_SCORED_PLACE,
    METRICS,
    Interval,
    Tally,
    Wanted,
    intervals,
)
from alsobought.recommending.judging.splitting import Trial, moment_of, opened, sampled, trial
from alsobought.recommending.judging.subject import Subject
from alsobought.recommending.recipe import Recipe, chosen_recipe, files_among
from alsobought.recommending.resources import Resources
from alsobought.recommending.serving.listing import Lister
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Reason, offer_of

OURS = "alsobought"
TITLES = {
    DISCOVER: "Discover: items that are new to the customer",
    RESTOCK: "Restock: any item",
    PRODUCT_PAGE: "Product page: shown one item of a later basket, the table's list against the others",
}
FEWEST_SAMPLED, MOST_SAMPLED = 2_000, 100_000
BASELINE_UPDATES = 2e10  # about a minute of the item-to-item baseline, on two cores
TOP_ITEMS = 0.01
PLACES_AT_ONCE = 1 << 21  # of one method's lists; with fewer, the baselines prepare their matrices more often
BYTES_PER_CASE = 1000  # its figures, and the resamples of them


def evaluate(
    source: Any, *, sample: int | None = None, output: str | os.PathLike[str] | None = None, **options: Any
) -> Evaluation:
    """Score recommendations, and the table that `build`'s settings give, beside the baselines.

    The options are the flags of `evaluate` with underscores. `sample` is the most customers or baskets to
    test, and `output` a path for the result as JSON.
    """
    groups = Reading, Lists, WithRecipe, Testing, Settings, Running, Memory
    of_reading, *shares = sort_keywords(options, *groups)
    lists, tuned, testing = Lists(**shares[0]), WithRecipe(**shares[1]), Testing(**shares[2])
    lists.require_testable()
    settings, resources = Settings(**shares[3]), Resources.of(*shares[4:])
    recipe, n, seed = chosen_recipe(tuned.recipe, lists.goal), lists.n, testing.seed
    most = MOST_SAMPLED if sample is None else require_count("sample", sample)
    target = None if output is None else Output(output, [".json"], mark="evaluation_format")

    budget = resources.budget
    ledger = opened(source, of_reading, testing, resources.runner.threads, budget)
    test = trial(ledger, testing, budget)
    subject = Subject.of(ledger, test.selection, settings, budget)
    del ledger
    purchases, candidates = test.past.purchases, settings.candidates
    log_summary(test.past, settings.min_support)
    if target is not None:
        target.keep_apart_from([*purchases.files, *files_among(tuned.recipe, candidates)])
    allowed = None if candidates is None else named_items(purchases, candidates, "--candidates")
    learnt_from = test.past.without_long_histories(Reading(**of_reading).max_history, budget)
    judge, caveats = Judge(test, learnt_from, allowed, n, seed, resources), _leaks(recipe, test, learnt_from)
    comparisons: dict[str, Comparison] = {}

    if len(everyone := test.customers()):
        affordable = int(BASELINE_UPDATES / item_to_item_work(test.past.bought, everyone))
        drawn = min(max(affordable, FEWEST_SAMPLED), MOST_SAMPLED) if sample is None else most
        customers = sampled(everyone, drawn, seed)
        goals = GOALS if lists.goal is None else [lists.goal]
        recipes = {goal: recipe if recipe.goal == goal else Recipe(goal=goal) for goal in goals}
        recipes = {goal: each.with_support(purchases, settings.min_support) for goal, each in recipes.items()}
        comparisons |= judge.customers(customers, recipes)
        if len(customers) < len(everyone):
            caveats.append(
                f"{len(customers):,} of {len(everyone):,} customers were drawn; --sample draws more."
            )
        if not test.has_repeats():
            caveats.append("No test purchase is a repeat, so restocking cannot do well here.")
    else:
        caveats.append("No customer bought both before and after, so customers' lists were not tested.")
    if len(baskets := sampled(np.flatnonzero(history_lengths(test.baskets) > 1), most, seed)):
        comparisons[PRODUCT_PAGE] = judge.product_page(baskets, settings)
    if not comparisons:
        raise InputError(
            "There is nothing to test: no customer bought both before and after, and no later basket has two "
            "items. Choose another --cutoff, or use --holdout 0.2."
        )
    evaluation = Evaluation(test.protocol, n, comparisons, caveats, subject)
    if target is not None:
        target.write_text(evaluation.to_json())
    return evaluation


class Judge:
    """Compares our lists of `n` items with the baselines', on one trial.

    The baselines see the whole past, and our lists are `learnt_from` what the settings leave of it.
    """

    def __init__(
        self,
        test: Trial,
        learnt_from: History,
        allowed: Array | None,
        n: int,
        seed: int,
        resources: Resources,
    ) -> None:
        self._test, self._learnt_from, self._allowed = test, learnt_from, allowed
        self._n, self._seed, self._resources = n, seed, resources
        test.past.require_room(resources.budget)
        self._baselines = Baselines(test.past, test.cutoff, allowed, n, resources)

    def customers(self, customers: Array, recipes: dict[str, Recipe]) -> dict[str, Comparison]:
        """For each goal. Where it has no recipe, only the baselines are compared."""
        sources, budget = Sources(self._learnt_from, self._resources), self._resources.budget
        listers = {
            goal: Lister.of(sources, recipe, Shelf(sources.popularity(recipe), self._allowed))
            for goal, recipe in recipes.items()
        }
        sources.clear()
        sources.require_room()
        tallies = {goal: self._tally(self._test.wanted(goal)) for goal in GOALS}
        for batch in self._batches(customers):
            for goal, lister in listers.items():
                tallies[goal].add(OURS, batch, lister.all_picks(batch, self._n, budget))
            for method, picks in self._baselines.for_customers(batch):
                for goal in GOALS if method.endswith("-new") else [RESTOCK]:
                    tallies[goal].add(method, batch, picks)
        return {goal: self._compared(goal, tally, len(customers)) for goal, tally in tallies.items()}

    def product_page(self, baskets: Array, settings: Settings) -> Comparison:
        """An item that was first sold later has no list, and counts as a miss."""
        contents = Sparse.from_scipy(self._test.baskets.to_scipy()[baskets])
        places = np.random.default_rng(self._seed).integers(contents.starts[:-1], contents.starts[1:])
        cases, shown = np.arange(len(baskets)), contents.indices[places]
        known, table = shown < self._test.past.bought.width, self._table(settings)
        lengths = np.zeros(contents.width, np.int32)
        lengths[table.rows] = table.lengths
        lists = offer_of(lengths, table.neighbours, table.scores, Reason.ALSO_BOUGHT)

        pages = Sparse(np.arange(len(cases) + 1), shown, None, contents.width)
        known_pages = replace(pages, starts=np.append(0, known.cumsum()), indices=shown[known])
        tally, shelf = self._tally(Wanted(contents, pages)), self._baselines.shelf
        for batch in self._batches(cases):
            ours = shelf.empty_lists(len(batch), self._n)
            offer = lists._replace(starts=lists.starts[shown[batch]], stops=lists.stops[shown[batch]])
            shelf.add(ours, np.arange(len(batch)), offer)
            tally.add(OURS, batch, ours)
            tally.add("bestsellers", batch, self._baselines.bestsellers(batch, known_pages))
        return self._compared(PRODUCT_PAGE, tally, len(cases))

    def _table(self, settings: Settings) -> Block:
        """The table that the settings give on the past, as far down its lists as a page shows."""
        budget = self._resources.budget
        purchases = read_for(self._learnt_from.purchases, settings, np, {}, budget)
        self._learnt_from.require_room(budget, needs.to_plan(purchases, settings))
        job = plan(purchases, replace(settings, k=min(settings.k, self._n)), np, budget)
        self._resources.require_table(job)
        return finish(joined(self._resources.runner.blocks(job)), settings)

    def _tally(self, wanted: Wanted) -> Tally:
        return Tally(wanted, self._n, self._test.past.bought.width)

    def _batches(self, cases: Array) -> Iterator[Array]:
        """So many cases at a time that their lists take little memory, however long they are."""
        room = max(min(self._n, self._baselines.shelf.longest_list), 1)
        for piece in pieces(len(cases), np, max(PLACES_AT_ONCE // room, 1)):
            size = BYTES_PER_SCORED_PLACE * room * len(cases[piece]) + BYTES_PER_CASE * len(cases)
            self._resources.budget.require(size, "to score the lists", "lower --sample")
            yield cases[piece]

    def _compared(self, name: str, tally: Tally, cases: int) -> Comparison:
        scores = {method: tally.scores(method) for method in tally.hits}
        best = max((method for method in scores if method != OURS), key=tally.hits.__getitem__)
        gaps = [scores[OURS]["precision"] - scores[best]["precision"]] if OURS in scores else []
        figures = [each[metric] for each in scores.values() for metric in METRICS]
        means = iter(intervals(figures + gaps, self._seed))

        buyers = self._test.past.bought.column_counts
        top = np.argsort(-buyers, kind="stable")[: max(round(TOP_ITEMS * np.count_nonzero(buyers)), 1)]
        methods = {
            method: Result(
                hits=tally.hits[method],
                coverage=float((exposure > 0).mean()),
                top_share=float(exposure[top].sum() / max(exposure.sum(), 1)),
                **{metric: next(means) for metric in METRICS},
            )
            for method, exposure in tally.exposure.items()
        }
        difference = next(means, None)
        return Comparison(TITLES[name], cases, methods, best, difference, _verdict(name, best, difference))


def _verdict(name: str, best: str, difference: Interval | None) -> str:
    if difference is None:
        return f"The best baseline is {best}."
    gap = f"{difference.value:+.4f} in precision (95%: {difference.low:+.4f} to {difference.high:+.4f})"
    if difference.low > 0:
        return f"alsobought beats the best baseline, {best}: {gap}."
    if difference.high < 0:
        way_out = "another --measure" if name == PRODUCT_PAGE else f"`alsobought tune --goal {name}`"
        return f"The baseline {best} wins. alsobought is behind it: {gap}. Try {way_out}."
    lead = "is ahead of" if difference.value < 0 else "does about as well as"
    return f"The baseline {best} {lead} alsobought, and the difference may be chance: {gap}."


def _leaks(recipe: Recipe, test: Trial, learnt_from: History) -> list[str]:
    """Dates can show that a recipe has not seen the test. Otherwise it must have seen this very past."""
    newest, seen = recipe.tuning.get("newest"), recipe.tuning.get("fingerprint")
    if test.cutoff is not None and newest is not None:
        is_fair = moment_of(newest) < test.cutoff
    else:
        is_fair = seen is None or seen == learnt_from.purchases.fingerprint
    caveat = (
        "The recipe may have been tuned on some of the test purchases, so its figures may be too good. "
        "Give `tune` the same --cutoff, --split, or --holdout and --seed."
    )
    return [] if is_fair else [caveat]
