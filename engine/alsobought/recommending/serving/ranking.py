"""The ranker: a shortlist for each customer, the signals of each item in it, and their weighted sum."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from alsobought.contract import Array
from alsobought.contract.arithmetic import LN2, log
from alsobought.contract.sparse import pieces
from alsobought.errors import SettingsError
from alsobought.options.recommending import RESTOCK
from alsobought.planning.powers import exp2
from alsobought.recommending.history import History
from alsobought.recommending.recipe import Recipe
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources
from alsobought.recommending.serving.voting import Reason, Source, order_keys
from alsobought_cpu.votes import Offer, Picks, Rows, Votes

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
    """With a recipe that has no weights yet, it gives every signal that the history can."""

    def __init__(self, sources: Sources, recipe: Recipe, candidates: Array | None = None) -> None:
        self._weights, restocks = recipe.ranker, recipe.goal == RESTOCK
        wanted = [name for name in SHORTLISTED if restocks or name != "bought_before"]
        if self._weights:  # the others are made only if the recipe weighs them
            weighed = {"bought_before", "also_bought", *(signal.split(".")[0] for signal in self._weights)}
            wanted = [name for name in wanted if name in weighed]
        made = {name: getattr(sources, name)(recipe) for name in wanted}
        self._sources: dict[str, Source] = {name: each for name, each in made.items() if each}
        self._reasons = np.array([each.reason for each in self._sources.values()], np.int8)
        sources.require_room()
        self._of_items = _of_items(sources.history)
        self._of_entries = _of_entries(sources.history) if restocks else None
        popularity = sources.popularity(recipe)
        sold = popularity > 0  # nothing can be learnt about the others
        self._shelf = Shelf(popularity, sold if candidates is None else sold & candidates)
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
            filled = shortlists.filled()
            odds = np.where(filled, 0.0, -1e30)
            for name, values in signals.values.items():
                odds += self._weights.get(name, 0.0) * values
            chances = exp2(np.maximum((odds - odds.max(axis=1, keepdims=True)) / LN2, -100)) * filled
            columns = shortlists.items, chances.astype(np.float32), signals.reasons, signals.because
            order = order_keys(columns[1], shortlists.items).argsort()
            order += np.arange(len(rows))[:, None] * self.room
            yield rows, Picks(shortlists.lengths, *(each.take(order) for each in columns)).as_offer()

    def in_pieces(self, customers: Array) -> Iterator[tuple[Array, Picks, Signals]]:
        shortlists = self.shortlists(customers)
        for start in range(0, len(customers), CUSTOMERS_AT_ONCE):
            rows = np.arange(start, min(start + CUSTOMERS_AT_ONCE, len(customers)))
            piece = shortlists.part(slice(start, start + CUSTOMERS_AT_ONCE))
            yield rows, piece, self.signals(customers[rows], piece)

    def shortlists(self, customers: Array) -> Picks:
        picks = Picks.empty(len(customers), self.room)
        for name, source in self._sources.items():
            if depth := SHORTLISTED[name]:
                for rows, offer in source.offers(customers, depth, self._shelf.candidates):
                    self._shelf.add(picks, rows, offer)
        self._shelf.add_popular(picks, customers, self._owned)
        return picks

    def signals(self, customers: Array, shortlists: Picks) -> Signals:
        """All sources go through each step together, since one customer's time is in the number of steps."""
        sources, items, offer = self._sources.values(), shortlists.items, shortlists.as_offer()
        votes = Votes.none(len(sources), *items.shape)
        for nth, source in enumerate(sources):
            source.trace(customers, offer, Votes(*(each[nth].ravel() for each in votes)))
        wholes = np.array([source.voters.wholes[customers, None] for source in sources])
        lengths = np.maximum(self._owned.starts[customers + 1] - self._owned.starts[customers], 1)[:, None]
        totals = votes.totals / wholes
        scores = totals / np.array([source.divisors.take(items) for source in sources])
        relative = scores / np.maximum(scores.max(axis=2, keepdims=True), 1e-300)
        of_votes = {
            "score": relative,
            "log_score": log(relative + FLOOR),
            "votes": _root(totals),
            "strongest_vote": _root(votes.strongest / wholes),
            "voters": np.sqrt(votes.voters / lengths),
        }
        values = {name: each.take(items) for name, each in self._of_items.items()}
        for nth, name in enumerate(self._sources):
            values |= {f"{name}.{signal}": each[nth] for signal, each in of_votes.items()}

        nearest = relative.argmax(axis=0)
        if self._of_entries is not None:  # `bought_before` is the first source, and the first reason
            values = _apart(values, self._of_entries, votes.entries[0])
            nearest[votes.entries[0] >= 0] = 0
        entries = np.choose(nearest, votes.entries)
        reasons = np.where(entries < 0, np.int8(Reason.POPULAR), self._reasons.take(nearest))
        return Signals(values, reasons, self._sources["also_bought"].purchases_at(entries))

    @property
    def _owned(self) -> Rows:
        """Every source has these entries, with weights of its own."""
        return self._sources["also_bought"].voters.rows


def _of_items(history: History) -> dict[str, Array]:
    bought, buyers = history.bought, history.popularity(None)
    signals = {"item.buyers": buyers}
    if history.has_repeat_visits:
        repeats = np.bincount(bought.indices, history.repeats - 1, bought.width)
        signals["item.repeats"] = repeats / (buyers + 1)
    if history.moments is not None:
        signals |= {f"item.buyers_{days}d": history.popularity(days) for days in TREND_HALF_LIVES}
        signals["item.days_on_sale"] = np.zeros(bought.width)
        np.maximum.at(signals["item.days_on_sale"], bought.indices, history.first_ages)
    return {name: log(1.0 + each) for name, each in signals.items()}


def _of_entries(history: History) -> dict[str, Array]:
    repeats = history.repeats
    signals = {"constant": np.ones(len(repeats)), "baskets": _logarithms(repeats)}
    if history.moments is not None:
        intervals = (history.first_ages - history.ages) / np.maximum(repeats - 1, 1)
        overdue = np.minimum(history.ages / (intervals + 1.0), OVERDUE) * (intervals > 0)
        del repeats, intervals
        signals |= {"days_since": _logarithms(1.0 + history.ages), "overdue": overdue}
    return signals


def _logarithms(values: Array) -> Array:
    """The natural logarithm of each value, taken in pieces because it has many temporaries."""
    result = np.empty(len(values))
    for piece in pieces(len(values), np):
        result[piece] = log(values[piece] * 1.0)
    return result


def _apart(values: dict[str, Array], of_entries: dict[str, Array], entries: Array) -> dict[str, Array]:
    """Buying again and buying anew follow different signals, so each has weights of its own."""
    owned, new = (entries >= 0) * 1.0, (entries < 0) * 1.0
    again = {name: each for name, each in values.items() if name.startswith(("bought_before", "item"))}
    again |= {name: each.take(entries) for name, each in of_entries.items()}
    anew = {name: each * new for name, each in values.items() if not name.startswith("bought_before")}
    return anew | {f"own.{name}": each * owned for name, each in again.items()}


def _root(values: Array) -> Array:
    """Flattens a long tail as a logarithm would, and is exact everywhere."""
    return np.sqrt(np.sqrt(values))
