"""A past to learn from, and a future to be judged by."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.errors import InputError, SettingsError
from alsobought.memory.budget import Budget
from alsobought.options.reading import Reading
from alsobought.options.recommending import DISCOVER, Testing
from alsobought.planning.entries import history_lengths, owners, spread
from alsobought.reading.columns.moments import microseconds
from alsobought.reading.ledger import Ledger
from alsobought.reading.pairs import distinct, pair_keys, to_sparse
from alsobought.recommending.history import History
from alsobought.recommending.judging.metrics import Wanted

HOLDOUT = 0.2  # of each customer's items, where there are no times
PERIOD = 0.1  # the share of a log's lines in a test or validation period
FOLDS = 3  # validation periods


class Trial(NamedTuple):
    """The future has the past's numbers. Items that the past lacks are numbered after its own."""

    past: History
    bought: Sparse  # customers x items, later
    baskets: Sparse  # baskets x items, later; also those of new customers
    protocol: str
    cutoff: int | None = None  # the future's first moment, if it is a period
    selection: Mapping[str, str] = {}  # what gives the past from a `Ledger`, if anything does

    def customers(self) -> Array:
        """Those who bought both before and after."""
        return np.flatnonzero((history_lengths(self.past.bought) > 0) & (history_lengths(self.bought) > 0))

    def wanted(self, goal: str) -> Wanted:
        return Wanted(self.bought, self.past.bought if goal == DISCOVER else None)

    def has_repeats(self) -> bool:
        """Whether anybody bought an item both before and after. In a hold-out, nobody does."""
        return bool(self.wanted(DISCOVER).sizes.sum() < len(self.bought.indices))


def opened(
    source: Any, reading: dict[str, Any], testing: Testing, threads: int | None, budget: Budget
) -> Ledger:
    """The log, read once for all the parts that a test needs. A bad cutoff is refused before that."""
    _check_cutoff(reading, testing)
    return Ledger(source, reading, testing.split, threads, budget)


def trial(ledger: Ledger, testing: Testing, budget: Budget) -> Trial:
    """The past and the future that the options ask for; by default, the latest period or else a hold-out.

    Both have every customer. `--max-history` is a setting of the model, and so must not choose its test.
    """
    if testing.split is not None:
        past, future = (_history(ledger, budget, part=part) for part in ("train", "test"))
        ledger.refuse_repeated_rows()
        aligned = _aligned(past, future, f"Tested on the rows that {testing.split!r} marks as test", budget)
        return aligned._replace(selection={"part": "train"})
    if (cutoff := testing.cutoff) is None:
        whole = _history(ledger, budget)
        whole.require_room(budget)
        if testing.holdout is not None or not (edges := _edges(whole, 1)):
            return held_out(whole, testing.holdout or HOLDOUT, testing.seed, budget)
        if not ledger.is_log:
            return _between(whole, edges[0], whole.newest + 1, budget, keep_times=True)
        cutoff = spelled(edges[0])
        del whole
    past, future = _side(ledger, "until", cutoff, budget), _side(ledger, "since", cutoff, budget)
    aligned = _aligned(past, future, f"Tested on the purchases from {cutoff} on", budget)
    return aligned._replace(cutoff=moment_of(cutoff), selection={"until": cutoff})


def training(ledger: Ledger, testing: Testing, budget: Budget) -> History:
    """The past of `trial`, without a look at its future; by default, everything."""
    if testing.cutoff is not None:
        return _side(ledger, "until", testing.cutoff, budget)
    past = _history(ledger, budget, part=None if testing.split is None else "train")
    return past if testing.holdout is None else held_out(past, testing.holdout, testing.seed, budget).past


def folds(history: History, seed: int, budget: Budget) -> list[Trial]:
    """Trials inside a history, the latest first: periods in which customers return, or else a hold-out."""
    history.require_room(budget)
    edges = _edges(history, FOLDS)
    spans = zip(edges, [np.iinfo(np.int64).max, *edges], strict=False)
    periods = [_between(history, start, stop, budget, keep_times=False) for start, stop in spans]
    return [each for each in periods if len(each.customers())] or [
        held_out(history, HOLDOUT, seed + 1, budget)
    ]


def held_out(history: History, share: float, seed: int, budget: Budget) -> Trial:
    """Keep back a share of each customer's items, rounded up or down by chance, but never all of them."""
    history.require_room(budget)
    bought, random = history.bought, np.random.default_rng(seed)
    lengths = history_lengths(bought)
    counts = np.minimum((share * lengths + random.random(len(lengths))).astype(np.int64), lengths - 1)
    order = np.argsort(
        pair_keys(owners(bought), random.integers(2**31, size=len(bought.indices))), kind="stable"
    )
    held = np.empty(len(order), bool)
    held[order] = np.arange(len(order)) < spread(bought.starts[:-1] + counts, bought.starts, np)
    lines = held[history.entries]
    del order, held
    history.require_room(budget)
    later = history.where(lines, keep_times=False)
    protocol = f"Tested on a random {share:.0%} of each {history.purchases.summary.per}'s items (seed {seed})"
    return Trial(history.where(~lines), later.bought, later.baskets, protocol)


def sampled(cases: Array, most: int, seed: int) -> Array:
    if len(cases) <= most:
        return cases
    return np.sort(np.random.default_rng(seed).choice(cases, most, replace=False))


def moment_of(text: str) -> int:
    moment = Reading(since=text).moment("since")
    assert moment is not None
    return microseconds(moment)


def _history(ledger: Ledger, budget: Budget, **selection: str | None) -> History:
    return History.of(ledger.lines(long_histories=True, **selection), budget)


def _side(ledger: Ledger, bound: str, cutoff: str, budget: Budget) -> History:
    """The purchases `since` or `until` the cutoff. A refusal, or the summary, speaks of the cutoff."""
    try:
        side = _history(ledger, budget, **{bound: cutoff})
    except InputError as error:
        raise InputError(str(error).replace(f"--{bound}", "--cutoff")) from None
    summary = side.purchases.summary
    left_out = {why.replace(f"--{bound}", "the cutoff"): rows for why, rows in summary.left_out.items()}
    return replace(side, purchases=replace(side.purchases, summary=replace(summary, left_out=left_out)))


def _edges(history: History, count: int) -> list[int]:
    """Where the latest periods start, the latest first. There are none if no customer could return."""
    if history.moments is None or not history.has_repeat_visits:
        return []
    moments = history.line_moments
    edges = np.quantile(moments, 1 - PERIOD * np.arange(1, count + 1), method="higher")
    return sorted({int(edge) for edge in edges[edges > moments.min()]}, reverse=True)


def _between(history: History, start: int, stop: int, budget: Budget, keep_times: bool) -> Trial:
    history.require_room(budget)
    before, until_stop = (history.line_moments < edge for edge in (start, stop))
    later = history.where(until_stop & ~before, keep_times=False)
    protocol = f"Tested on the purchases from {spelled(start)} on"
    return Trial(history.where(before, keep_times), later.bought, later.baskets, protocol, start)


def _aligned(past: History, future: History, protocol: str, budget: Budget) -> Trial:
    max(past, future, key=lambda side: len(side.baskets.indices)).require_room(budget)
    items = past.purchases.items.locate(future.purchases.items)
    items[items < 0] = past.bought.width + np.arange(np.count_nonzero(items < 0))
    width = past.bought.width + len(items)

    def renumbered(matrix: Sparse, rows: Array, height: int) -> Sparse:
        keys = pair_keys(rows, items.take(matrix.indices))[rows >= 0]
        return to_sparse(distinct(keys, np), None, (height, width), np)

    customers = past.purchases.customers.locate(future.purchases.customers).take(owners(future.bought))
    return Trial(
        past,
        renumbered(future.bought, customers, past.bought.height),
        renumbered(future.baskets, owners(future.baskets), future.baskets.height),
        protocol,
    )


def _check_cutoff(reading: dict[str, Any], testing: Testing) -> None:
    if testing.cutoff is None:
        return
    try:
        moment = moment_of(testing.cutoff)
    except SettingsError as error:
        raise SettingsError(str(error).replace("--since", "--cutoff")) from None
    given = Reading(**reading)
    too_early = given.since and moment <= moment_of(given.since)
    if too_early or (given.until and moment >= moment_of(given.until)):
        raise InputError(f"--cutoff {testing.cutoff} must lie between --since and --until.")


def spelled(moment: int) -> str:
    return str(np.datetime_as_string(np.datetime64(moment, "us"), unit="auto"))
