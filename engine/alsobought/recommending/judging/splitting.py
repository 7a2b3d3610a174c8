"""A past to learn from, and a future to be judged by."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alsobought.contract import Array, Sparse
from alsobought.errors import InputError, SettingsError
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

    def customers(self) -> Array:
        """Those who bought both before and after."""
        return np.flatnonzero((history_lengths(self.past.bought) > 0) & (history_lengths(self.bought) > 0))

    def wanted(self, goal: str) -> Wanted:
        return Wanted(self.bought, self.past.bought if goal == DISCOVER else None)

    def has_repeats(self) -> bool:
        """Whether anybody bought an item both before and after. In a hold-out, nobody does."""
        return bool(self.wanted(DISCOVER).sizes.sum() < len(self.bought.indices))


def trial(source: Any, reading: dict[str, Any], testing: Testing, threads: int | None = None) -> Trial:
    """The past and the future that the options ask for; by default, the latest period or else a hold-out."""
    cutoff, ledger = _checked_cutoff(reading, testing), Ledger(source, reading, testing.split, threads)
    if testing.split is not None:
        past, future = (History.of(ledger.lines(part=part)) for part in ("train", "test"))
        return _aligned(past, future, f"Tested on the rows that {testing.split!r} marks as test")
    if cutoff is None:
        whole = History.of(ledger.lines())
        if testing.holdout is not None or not (edges := _edges(whole, 1)):
            return held_out(whole, testing.holdout or HOLDOUT, testing.seed)
        if not ledger.is_log:
            return _between(whole, edges[0], whole.newest + 1)
        cutoff = spelled(edges[0])
    past, future = _side(ledger, "until", cutoff), _side(ledger, "since", cutoff)
    aligned = _aligned(past, future, f"Tested on the purchases from {cutoff} on")
    return aligned._replace(cutoff=moment_of(cutoff))


def training(source: Any, reading: dict[str, Any], testing: Testing, threads: int) -> History:
    """The past of `trial`, without a look at its future; by default, everything."""
    cutoff, ledger = _checked_cutoff(reading, testing), Ledger(source, reading, testing.split, threads)
    if cutoff is not None:
        return _side(ledger, "until", cutoff)
    past = History.of(ledger.lines(part=None if testing.split is None else "train"))
    return past if testing.holdout is None else held_out(past, testing.holdout, testing.seed).past


def folds(history: History, seed: int) -> list[Trial]:
    """Trials inside a history, the latest first: periods in which customers return, or else a hold-out."""
    edges = _edges(history, FOLDS)
    periods = map(_between, [history] * FOLDS, edges, [np.iinfo(np.int64).max, *edges])
    return [each for each in periods if len(each.customers())] or [held_out(history, HOLDOUT, seed + 1)]


def held_out(history: History, share: float, seed: int) -> Trial:
    """Keep back a share of each customer's items, rounded up or down by chance, but never all of them."""
    bought, random = history.bought, np.random.default_rng(seed)
    lengths = history_lengths(bought)
    counts = np.minimum((share * lengths + random.random(len(lengths))).astype(np.int64), lengths - 1)
    order = np.argsort(
        pair_keys(owners(bought), random.integers(2**31, size=len(bought.indices))), kind="stable"
    )
    held = np.empty(len(order), bool)
    held[order] = np.arange(len(order)) < spread(bought.starts[:-1] + counts, bought.starts, np)
    lines = held[history.entries]
    later = history.where(lines)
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


def _side(ledger: Ledger, bound: str, cutoff: str) -> History:
    """The purchases `since` or `until` the cutoff. A refusal, or the summary, speaks of the cutoff."""
    try:
        side = History.of(ledger.lines(**{bound: cutoff}))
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
    return sorted({int(edge) for edge in edges if edge > moments.min()}, reverse=True)


def _between(history: History, start: int, stop: int) -> Trial:
    moments = history.line_moments
    later = history.where((moments >= start) & (moments < stop))
    protocol = f"Tested on the purchases from {spelled(start)} on"
    return Trial(history.where(moments < start), later.bought, later.baskets, protocol, start)


def _aligned(past: History, future: History, protocol: str) -> Trial:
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


def _checked_cutoff(reading: dict[str, Any], testing: Testing) -> str | None:
    if testing.cutoff is None:
        return None
    try:
        moment = moment_of(testing.cutoff)
    except SettingsError as error:
        raise SettingsError(str(error).replace("--since", "--cutoff")) from None
    given = Reading(**reading)
    too_early = given.since and moment <= moment_of(given.since)
    if too_early or (given.until and moment >= moment_of(given.until)):
        raise InputError(f"--cutoff {testing.cutoff} must lie between --since and --until.")
    return testing.cutoff


def spelled(moment: int) -> str:
    return str(np.datetime_as_string(np.datetime64(moment, "us"), unit="auto"))
