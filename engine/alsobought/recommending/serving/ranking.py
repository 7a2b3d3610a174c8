"""The ranker: a shortlist for each customer, the signals of each item in it, and their weighted sum."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought.contract.arithmetic import LN2, log
from alsobought.errors import SettingsError
from alsobought.options.recommending import RESTOCK
from alsobought.planning.powers import exp2
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Reason, Source, order_keys
from alsobought_cpu.votes import Offer, Picks

# What each source adds to a shortlist. That does not depend on n, so a longer list has the same start.
SHORTLISTED = {
    "bought_before": 100,
    "also_bought": 100,
    "ever_bought": 0,
    "same_basket": 30,
    "similar_name": 30,
}
POPULAR_SHORTLISTED = 40
TREND_HALF_LIVES = (2, 7, 30)  # days
CUSTOMERS_AT_ONCE = 256  # whose signals then stay in the cache
FLOOR = 0.01  # of the best score; under a logarithm, scores below it are much the same
OVERDUE = 3.0  # usual intervals after which a purchase is no more overdue


class Signals(NamedTuple):
    """Each array is [customers, the room of a shortlist]."""

    values: dict[str, Array]  # float64
    reasons: Array  # the source in which the item is nearest to the customer's best
    because: Array


class Ranker:
    def __init__(self, sources: Sources, candidates: Array | None = None) -> None:
        self._history, self._weights = sources.history, sources.recipe.ranker
        self._restocks = sources.recipe.goal == RESTOCK
        wanted = [name for name in SHORTLISTED if self._restocks or name != "bought_before"]
        if self._weights:  # the others are made only if the recipe weighs them
            weighed = {"bought_before", "also_bought", *(signal.split(".")[0] for signal in self._weights)}
            wanted = [name for name in wanted if name in weighed]
        self._sources: dict[str, Source] = {name: each for name in wanted if (each := getattr(sources, name))}
        sold = sources.popularity > 0  # nothing can be learnt about the others
        self._shelf = Shelf(sources.popularity, sold if candidates is None else sold & candidates)
        self.room = sum(SHORTLISTED[name] for name in self._sources) + POPULAR_SHORTLISTED

        someone = np.zeros(1, np.int64)
        self.names = list(self.signals(someone, self.shortlists(someone)).values)
        if lacking := self._weights.keys() - self.names:
            raise SettingsError(
                f"The recipe weighs the signal {min(lacking)!r}, which this input does not give. "
                "Give it the columns that `tune` had (times, orders, names), or tune again."
            )

    def offers(self, customers: Array) -> Iterator[tuple[Array, Offer]]:
        """Ranked shortlists, for some positions in `customers` at a time. The best of each scores 1."""
        for rows, shortlists, signals in self.in_pieces(customers):
            odds = np.where(shortlists.filled(), 0.0, -1e30)
            for name, values in signals.values.items():
                odds += self._weights.get(name, 0.0) * values
            chances = exp2(np.maximum((odds - odds.max(axis=1, keepdims=True)) / LN2, -100)).astype(
                np.float32
            )
            chances *= shortlists.filled()
            order = order_keys(chances, shortlists.items).argsort()
            order += np.arange(len(rows))[:, None] * self.room
            columns = (
                each.take(order) for each in (shortlists.items, chances, signals.reasons, signals.because)
            )
            yield rows, Picks(shortlists.lengths, *columns).as_offer()

    def in_pieces(self, customers: Array) -> Iterator[tuple[Array, Picks, Signals]]:
        shortlists = self.shortlists(customers)
        for start in range(0, len(customers), CUSTOMERS_AT_ONCE):
            rows = np.arange(start, min(start + CUSTOMERS_AT_ONCE, len(customers)))
            piece = Picks(*(column[start : start + CUSTOMERS_AT_ONCE] for column in shortlists))
            yield rows, piece, self.signals(customers[rows], piece)

    def shortlists(self, customers: Array) -> Picks:
        picks = Picks.empty(len(customers), self.room)
        for name, source in self._sources.items():
            if depth := SHORTLISTED[name]:
                for rows, offer in source.offers(customers, depth, self._shelf.candidates):
                    self._shelf.add(picks, rows, self.room, offer)
        self._shelf.add_popular(picks, customers, self.room, self._sources["also_bought"].voters.rows)
        return picks

    def signals(self, customers: Array, shortlists: Picks) -> Signals:
        offer, shape, starts = shortlists.as_offer(), shortlists.items.shape, self._history.bought.starts
        lengths = np.maximum(starts[customers + 1] - starts[customers], 1)[:, None]
        values = {name: each.take(shortlists.items) for name, each in self._of_items.items()}
        reasons, because = np.full(shape, Reason.POPULAR, np.int8), np.full(shape, -1, np.int32)
        nearest = np.zeros(shape)
        for name, source in self._sources.items():
            votes, whole = source.votes(customers, offer), source.voters.terms[customers, :1]
            totals = votes.totals.reshape(shape) / whole
            scores = totals / source.terms[0].take(shortlists.items)
            relative = scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)
            values |= {
                f"{name}.score": relative,
                f"{name}.log_score": log(relative + FLOOR),
                f"{name}.votes": _root(totals),
                f"{name}.strongest_vote": _root(votes.strongest.reshape(shape) / whole),
                f"{name}.voters": np.sqrt(votes.voters.reshape(shape) / lengths),
            }
            if not source.only_new:
                entries = votes.entries.reshape(shape)
                relative = 2.0 * (entries >= 0)  # ahead of any other reason
            leads = relative > nearest
            nearest[leads], reasons[leads] = relative[leads], source.reason
            because[leads] = source.purchases_behind(votes)[leads.ravel()]
        return Signals(self._apart(values, entries) if self._restocks else values, reasons, because)

    def _apart(self, values: dict[str, Array], entries: Array) -> dict[str, Array]:
        """Buying again and buying anew follow different signals, so each has weights of its own."""
        owned = entries >= 0
        again = {name: each for name, each in values.items() if name.startswith(("bought_before", "item"))}
        again |= {name: each.take(entries) for name, each in self._of_entries.items()}
        anew = {name: each * ~owned for name, each in values.items() if not name.startswith("bought_before")}
        return anew | {f"own.{name}": each * owned for name, each in again.items()}

    @cached_property
    def _of_items(self) -> dict[str, Array]:
        history, bought = self._history, self._history.bought
        buyers = history.popularity(None)
        signals = {"item.buyers": buyers}
        if history.has_repeat_visits:
            signals["item.repeats"] = np.bincount(bought.indices, history.repeats - 1, bought.width) / (
                buyers + 1
            )
        if history.moments is not None:
            signals |= {f"item.buyers_{days}d": history.popularity(days) for days in TREND_HALF_LIVES}
            signals["item.days_on_sale"] = np.zeros(bought.width)
            np.maximum.at(signals["item.days_on_sale"], bought.indices, history.first_ages)
        return {name: log(1.0 + each) for name, each in signals.items()}

    @cached_property
    def _of_entries(self) -> dict[str, Array]:
        history = self._history
        signals = {"constant": np.ones(len(history.repeats)), "baskets": log(history.repeats * 1.0)}
        if history.moments is not None:
            intervals = (history.first_ages - history.ages) / np.maximum(history.repeats - 1, 1)
            overdue = np.minimum(history.ages / (intervals + 1.0), OVERDUE)
            signals |= {"days_since": log(1.0 + history.ages), "overdue": overdue * (intervals > 0)}
        return signals


def _root(values: Array) -> Array:
    """Flattens a long tail as a logarithm would, and is exact everywhere."""
    return np.sqrt(np.sqrt(values))
