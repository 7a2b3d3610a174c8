"""Our lists and the baselines', made from the past and held against the future."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from alsobought.blocks import joined
from alsobought.contract import Array, Sparse
from alsobought.errors import InputError
from alsobought.options.declaring import require_count, sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import DISCOVER, GOALS, RESTOCK, Lists, Testing, WithRecipe
from alsobought.options.running import Running
from alsobought.options.settings import Settings
from alsobought.output import Output
from alsobought.planning import finish, plan, read_for
from alsobought.planning.entries import history_lengths
from alsobought.planning.filters import named_items
from alsobought.recommending.history import log_summary
from alsobought.recommending.judging.baselines import Baselines, item_to_item_work
from alsobought.recommending.judging.evaluation import Comparison, Evaluation, Result
from alsobought.recommending.judging.metrics import METRICS, Interval, Wanted, intervals
from alsobought.recommending.judging.splitting import Trial, moment_of, sampled, trial
from alsobought.recommending.recipe import Recipe, chosen_recipe, files_among
from alsobought.recommending.runner import Runner
from alsobought.recommending.serving.listing import Lister
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Reason, offer_of
from alsobought_cpu.votes import Picks

OURS, PRODUCT_PAGE = "alsobought", "product-page"
TITLES = {
    DISCOVER: "Discover: items that are new to the customer",
    RESTOCK: "Restock: any item",
    PRODUCT_PAGE: "Product page: shown one item of a later basket, the table's list against the others",
}
FEWEST_SAMPLED, MOST_SAMPLED = 2_000, 100_000
BASELINE_UPDATES = 2e10  # about a minute of the item-to-item baseline, on two cores
TOP_ITEMS = 0.01


def evaluate(
    source: Any, *, sample: int | None = None, output: str | os.PathLike[str] | None = None, **options: Any
) -> Evaluation:
    """Score recommendations, and the table that `build`'s settings give, beside the baselines.

    The options are the flags of `evaluate` with underscores. `sample` is the most customers or baskets to
    test, and `output` a path for the result as JSON.
    """
    of_reading, *shares = sort_keywords(options, Reading, Lists, WithRecipe, Testing, Settings, Running)
    lists, tuned, testing = Lists(**shares[0]), WithRecipe(**shares[1]), Testing(**shares[2])
    settings, runner = Settings(**shares[3]), Runner(Running(**shares[4]))
    recipe, n, seed = chosen_recipe(tuned.recipe, lists.goal), lists.n, testing.seed
    most = MOST_SAMPLED if sample is None else require_count("sample", sample)
    target = None if output is None else Output(output, [".json"])

    test = trial(source, of_reading, testing, runner.threads)
    purchases, candidates = test.past.purchases, settings.candidates
    log_summary(purchases)
    if target is not None:
        target.keep_apart_from([*purchases.files, *files_among(tuned.recipe, candidates)])
    allowed = None if candidates is None else named_items(purchases, candidates, "--candidates")
    judge, caveats = Judge(test, allowed, n, seed, runner), _leaks(recipe, test)
    comparisons: dict[str, Comparison] = {}

    if len(everyone := test.customers()):
        affordable = int(BASELINE_UPDATES / item_to_item_work(test.past.bought, everyone))
        drawn = min(max(affordable, FEWEST_SAMPLED), MOST_SAMPLED) if sample is None else most
        customers = sampled(everyone, drawn, seed)
        goals = GOALS if lists.goal is None else [lists.goal]
        recipes = {goal: recipe if recipe.goal == goal else Recipe(goal=goal) for goal in goals}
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
    evaluation = Evaluation(test.protocol, n, comparisons, caveats)
    if target is not None:
        target.write_text(evaluation.to_json())
    return evaluation


class Judge:
    """Compares our lists of `n` items with the baselines', on one trial."""

    def __init__(self, test: Trial, allowed: Array | None, n: int, seed: int, runner: Runner) -> None:
        self._test, self._allowed, self._n, self._seed, self._runner = test, allowed, n, seed, runner
        self._baselines = Baselines(test.past, test.cutoff, allowed, n, runner)

    def customers(self, customers: Array, recipes: dict[str, Recipe]) -> dict[str, Comparison]:
        """For each goal. Where it has no recipe, only the baselines are compared."""
        past, comparisons = self._test.past, {}
        sources, rivals = Sources(past, self._runner), self._baselines.for_customers(customers)
        for goal in GOALS:
            picks = {name: each for name, each in rivals.items() if goal == RESTOCK or name.endswith("-new")}
            if recipe := recipes.get(goal):
                lister = Lister.of(sources, recipe, Shelf(sources.popularity(recipe), self._allowed))
                picks = {OURS: lister.all_picks(customers, self._n)} | picks
            comparisons[goal] = self._compared(goal, self._test.wanted(goal), customers, picks)
        return comparisons

    def product_page(self, baskets: Array, settings: Settings) -> Comparison:
        """An item that was first sold later has no list, and counts as a miss."""
        past, contents = self._test.past, Sparse.from_scipy(self._test.baskets.to_scipy()[baskets])
        places = np.random.default_rng(self._seed).integers(contents.starts[:-1], contents.starts[1:])
        cases, shown = np.arange(len(baskets)), contents.indices[places]

        job = plan(read_for(past.purchases, settings, np, {}), settings)
        table = finish(joined(self._runner.blocks(job)), settings)
        lengths = np.zeros(contents.width, np.int32)
        lengths[table.rows] = table.lengths
        lists = offer_of(lengths, table.neighbours, table.scores, Reason.ALSO_BOUGHT)
        offer = lists._replace(starts=lists.starts[shown], stops=lists.stops[shown])
        ours = self._baselines.shelf.empty_lists(len(cases), self._n)
        self._baselines.shelf.add(ours, cases, offer)

        pages = Sparse(np.arange(len(cases) + 1), shown, None, contents.width)
        known = shown < past.bought.width
        known_pages = replace(pages, starts=np.append(0, known.cumsum()), indices=shown[known])
        picks = {OURS: ours, "bestsellers": self._baselines.bestsellers(cases, known_pages)}
        return self._compared(PRODUCT_PAGE, Wanted(contents, pages), cases, picks)

    def _compared(self, name: str, wanted: Wanted, cases: Array, picks: dict[str, Picks]) -> Comparison:
        hits = {method: wanted.hits(cases, each) for method, each in picks.items()}
        scores = {method: wanted.scores(cases, each, self._n) for method, each in hits.items()}
        best = max((method for method in picks if method != OURS), key=lambda method: hits[method].sum())
        gaps = [scores[OURS]["precision"] - scores[best]["precision"]] if OURS in picks else []
        figures = [each[metric] for each in scores.values() for metric in METRICS]
        means = iter(intervals(figures + gaps, self._seed))

        buyers = self._test.past.bought.column_counts
        top = np.argsort(-buyers, kind="stable")[: max(round(TOP_ITEMS * np.count_nonzero(buyers)), 1)]
        methods = {}
        for method, each in picks.items():
            exposure = np.bincount(each.items[each.filled()], minlength=len(buyers))
            methods[method] = Result(
                hits=int(hits[method].sum()),
                coverage=float((exposure > 0).mean()),
                top_share=float(exposure[top].sum() / max(exposure.sum(), 1)),
                **{metric: next(means) for metric in METRICS},
            )
        difference = next(means, None)
        return Comparison(
            TITLES[name], len(cases), methods, best, difference, _verdict(name, best, difference)
        )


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


def _leaks(recipe: Recipe, test: Trial) -> list[str]:
    """Dates can show that a recipe has not seen the test. Otherwise it must have seen this very past."""
    newest, seen = recipe.tuning.get("newest"), recipe.tuning.get("fingerprint")
    if test.cutoff is not None and newest is not None:
        is_fair = moment_of(newest) < test.cutoff
    else:
        is_fair = seen is None or seen == test.past.purchases.fingerprint
    caveat = (
        "The recipe may have been tuned on some of the test purchases, so its figures may be too good. "
        "Give `tune` the same --cutoff, --split, or --holdout and --seed."
    )
    return [] if is_fair else [caveat]
