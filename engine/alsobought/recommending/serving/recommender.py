"""The Recommender that users hold."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alsobought.arrays import TEXT, pick, texts, to_arrow
from alsobought.contract import Array, Sparse
from alsobought.errors import InputError, SettingsError
from alsobought.options.declaring import flag, require_count, sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import Filters, Lists, Tuned, require_one_list
from alsobought.options.running import Running
from alsobought.output import Output
from alsobought.planning.filters import item_groups, named_items
from alsobought.purchases import Purchases
from alsobought.reading.ledger import Ledger
from alsobought.recommending.history import History, log_summary
from alsobought.recommending.recipe import chosen_recipe, files_among
from alsobought.recommending.runner import Runner, from_scipy
from alsobought.recommending.serving.listing import Lister
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources, voting
from alsobought.recommending.serving.stock import stock_of
from alsobought.recommending.serving.voting import Reason, Voters
from alsobought.table import Table, exports, parquet
from alsobought.table.rows import ROWS_PER_GROUP, no_rows
from alsobought_cpu.votes import Picks

Id = int | str

REASONS = [str(reason) for reason in Reason]
WRITERS: dict[str, Callable[[Path, Iterator[pa.Table], pa.Schema], None]] = {
    ".parquet": parquet.write_file,
    ".csv": exports.write_csv,
    ".jsonl": partial(exports.write_json_lines, owner="user", listed="items"),
}

log = logging.getLogger("alsobought")


class Recommendation(NamedTuple):
    user: Id | None  # None for a cart
    rank: int
    item: Id
    score: float
    reason: str
    because: Id | None  # the purchase that contributed most
    item_label: str | None
    because_label: str | None


class Recommender:
    """Lists for the customers of a log, a data frame, a matrix or `Purchases`; or for carts, from a `Table`.

    The options are the flags of `recommend` with underscores. Making one does all the learning. After that
    it does not change, so many threads may ask it at once.
    """

    def __init__(self, source: Any, **options: Any) -> None:
        of_reading, *shares = sort_keywords(options, Reading, Lists, Tuned, Filters, Running)
        lists, tuned, filters = Lists(**shares[0]), Tuned(**shares[1]), Filters(**shares[2])
        self.n, self.recipe = lists.n, chosen_recipe(tuned.recipe, lists.goal)
        runner = Runner(Running(**shares[3]))
        if isinstance(source, Table):
            for name in of_reading.keys() - {"catalogue", "label", "encoding"}:
                raise SettingsError(f"{flag(name)} has no meaning with a table, which holds no purchases.")
            purchases, popularity = stock_of(source, Reading(**of_reading))
            scores = _over(
                from_scipy(source.to_scipy()), purchases.items.locate(source.items), len(popularity)
            )
            related = voting(
                Reason.ALSO_BOUGHT, scores, Voters.of(purchases.matrix), 1.0, self.recipe, runner
            )
            self._lister = Lister(_shelf(purchases, popularity, filters), related)
        else:
            history = History.of(Ledger(source, of_reading).lines())
            purchases, sources = history.purchases, Sources(history, self.recipe, runner)
            log_summary(purchases)
            self._lister = Lister.of(sources, _shelf(purchases, sources.popularity, filters))
        self._items, self._customers, self._labels = purchases.items, purchases.customers, purchases.labels
        self._inputs = (*purchases.files, *files_among(filters.candidates, tuned.recipe))

    def __repr__(self) -> str:
        return (
            f"<alsobought.Recommender of {len(self._items):,} items for {len(self._customers):,} customers>"
        )

    def for_customer(self, customer: Id, n: int | None = None) -> list[Recommendation]:
        """A customer's list. One who is unknown gets the popular items."""
        if isinstance(customer, Iterable) and not isinstance(customer, str):
            raise SettingsError(f"for_customer takes one id, not a {type(customer).__name__}. See for_all.")
        if (number := self._customers.find(customer)) is None:
            log.info("%r is not among the customers, so the list is of popular items.", customer)
            return self._spelled(customer, self._lister.for_cart(np.empty(0)), 0, n)
        return self._spelled(self._customers[number], self._lister, number, n)

    def for_cart(self, items: Iterable[Id], n: int | None = None) -> list[Recommendation]:
        """What goes with these items. They are never in the list, and unknown ones are passed over."""
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise SettingsError(f"A cart is a list of item ids, such as {str(items).split(',')!r}.")
        numbers = {item: self._items.find(item) for item in items}
        if unknown := [item for item, number in numbers.items() if number is None]:
            log.info("Nothing is known of %s, in the cart.", ", ".join(map(repr, unknown)))
        known = sorted({number for number in numbers.values() if number is not None})
        return self._spelled(None, self._lister.for_cart(np.array(known)), 0, n)

    def for_all(self, n: int | None = None) -> pa.Table:
        """Every customer's list: `user`, `rank`, `item`, `score`, `reason` and `because`."""
        return pa.concat_tables([no_rows(self._schema()), *self._groups(n)])

    def _length(self, n: int | None) -> int:
        return self.n if n is None else require_count("n", n)

    def _spelled(self, user: Id | None, lister: Lister, customer: int, n: int | None) -> list[Recommendation]:
        picks = lister.picks(np.array([customer]), self._length(n))
        rows = zip(*(column[0, : picks.lengths[0]].tolist() for column in picks[1:]), strict=True)
        ids, labels = self._items, self._labels

        def label(item: int) -> str | None:
            return None if labels is None or item < 0 else labels[item].as_py()

        return [
            Recommendation(
                user,
                rank,
                ids[item],
                score,
                REASONS[reason],
                None if cause < 0 else ids[cause],
                label(item),
                label(cause),
            )
            for rank, (item, score, reason, cause) in enumerate(rows, 1)
        ]

    def _schema(self) -> pa.Schema:
        item = self._items.values.type
        columns = {"user": self._customers.values.type, "rank": pa.int32(), "item": item}
        return pa.schema(columns | {"score": pa.float32(), "reason": TEXT, "because": item})

    def _groups(self, n: int | None) -> Iterator[pa.Table]:
        """Groups of whole lists, of which none is empty."""
        if not len(self._customers):
            raise SettingsError("A table knows no customers. Give it a --cart, or give the log.")
        for customers, picks in self._lister.in_batches(np.arange(len(self._customers)), self._length(n)):
            size = max(ROWS_PER_GROUP // picks.items.shape[1], 1)
            for part in (slice(start, start + size) for start in range(0, len(customers), size)):
                if picks.lengths[part].any():
                    yield self._as_arrow(customers[part], Picks(*(column[part] for column in picks)))

    def _as_arrow(self, customers: Array, picks: Picks) -> pa.Table:
        filled, ids = picks.filled(), self._items.values
        ranks = np.broadcast_to(np.arange(1, filled.shape[1] + 1, dtype=np.int32), filled.shape)
        columns = [
            self._customers.values.take(to_arrow(customers.repeat(picks.lengths))),
            to_arrow(ranks[filled]),
            ids.take(to_arrow(picks.items[filled])),
            to_arrow(picks.scores[filled]),
            texts(REASONS).take(to_arrow(picks.reasons[filled])),
            pick(ids, picks.because[filled]),
        ]
        return pa.Table.from_arrays(columns, schema=self._schema())


def recommend(source: Any, **options: Any) -> pa.Table:
    """Every customer's list, as an Arrow table. The same as `Recommender(source, **options).for_all()`."""
    return Recommender(source, **options).for_all()


def recommend_into(
    output: str | os.PathLike[str],
    source: Any,
    *,
    customer: Id | None = None,
    cart: Iterable[Id] | None = None,
    **options: Any,
) -> int:
    """Write every customer's list, or one customer's or cart's, and return the number of rows."""
    require_one_list(customer, cart)
    target = Output(output, WRITERS, mark="because")
    recommender = Recommender(source, **options)
    target.keep_apart_from(recommender._inputs)
    schema, rows, items = recommender._schema(), 0, () if cart is None else cart
    if customer is None and cart is None:
        groups = recommender._groups(None)
    else:
        listed = recommender.for_customer(customer) if customer is not None else recommender.for_cart(items)
        if customer is not None and recommender._customers.find(customer) is None:  # any id may be asked for
            listed = [each._replace(user=str(customer)) for each in listed]
            schema = schema.set(0, pa.field("user", TEXT))
        groups = iter([pa.Table.from_pylist([each._asdict() for each in listed], schema)] if listed else [])

    def counted(group: pa.Table) -> pa.Table:
        nonlocal rows
        rows += len(group)
        return group

    if not (first := list(islice(groups, 1))):
        raise InputError(
            "There is nothing to recommend, as all items on offer were bought already. Try --goal restock."
        )
    with target.drafting() as draft:
        WRITERS[target.suffix](draft, map(counted, chain(first, groups)), schema)
    return rows


def _shelf(purchases: Purchases, popularity: Array, filters: Filters) -> Shelf:
    candidates = (
        None if filters.candidates is None else named_items(purchases, filters.candidates, "--candidates")
    )
    groups = None if filters.group is None else item_groups(purchases, filters.group)
    return Shelf(popularity, candidates, groups, filters.max_per_group)


def _over(scores: Sparse, numbers: Array, items: int) -> Sparse:
    """An items x items matrix in a wider numbering, which keeps their order."""
    starts = scores.starts[numbers.searchsorted(np.arange(items + 1))]
    return replace(scores, starts=starts, indices=numbers.astype(np.int32).take(scores.indices), width=items)
