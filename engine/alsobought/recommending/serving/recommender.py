"""The Recommender that users hold."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.contract import Array
from alsobought.errors import InputError, SettingsError
from alsobought.memory.budget import Budget
from alsobought.options.declaring import flag, require_count, sort_keywords
from alsobought.options.reading import Reading
from alsobought.options.recommending import RESTOCK, Filters, Lists, WithRecipe, require_one_list
from alsobought.options.running import Running
from alsobought.options.scale import Memory
from alsobought.options.settings import Support
from alsobought.output import Output
from alsobought.planning.filters import item_groups, named_items
from alsobought.purchases import Purchases
from alsobought.reading.ledger import Ledger
from alsobought.recommending.history import History, log_summary
from alsobought.recommending.recipe import chosen_recipe, files_among
from alsobought.recommending.resources import Resources
from alsobought.recommending.serving.listing import Lister
from alsobought.recommending.serving.naming import Id, Names, Recommendation
from alsobought.recommending.serving.shelf import Shelf
from alsobought.recommending.serving.sources import Sources, of_table
from alsobought.recommending.serving.stock import stock_of
from alsobought.table import Table, exports, parquet
from alsobought.table.rows import ROWS_PER_GROUP, no_rows

WRITERS: dict[str, Callable[[Path, Iterator[pa.Table], pa.Schema], None]] = {
    ".parquet": parquet.write_file,
    ".csv": exports.write_csv,
    ".jsonl": partial(exports.write_json_lines, owner="user", listed="items"),
}

log = logging.getLogger("alsobought")


class Recommender:
    """Lists for the customers of a log, a data frame, a matrix or `Purchases`; or for carts, from a `Table`.

    The options are the flags of `recommend` with underscores. Making one does all the learning. After that
    it does not change, so many threads may ask it at once, and it can be pickled for other processes.
    """

    def __init__(self, source: Any, **options: Any) -> None:
        groups = Reading, Lists, WithRecipe, Filters, Support, Running, Memory
        of_reading, *shares = sort_keywords(options, *groups)
        lists, tuned, filters = Lists(**shares[0]), WithRecipe(**shares[1]), Filters(**shares[2])
        self.n, self.recipe = lists.n, chosen_recipe(tuned.recipe, lists.goal)
        support, resources = Support(**shares[3]).min_support, Resources.of(*shares[4:])
        runner, self._budget = resources.runner, resources.budget
        if isinstance(source, Table):
            for name in (of_reading | shares[3]).keys() - {"catalogue", "label", "encoding"}:
                raise SettingsError(f"{flag(name)} has no meaning with a table, which holds no purchases.")
            purchases, scores, popularity = stock_of(source, Reading(**of_reading), self._budget)
            related = of_table(scores, self.recipe, runner)
            self._lister = Lister(_shelf(purchases, popularity, filters), related)
        else:
            orders_matter = self.recipe.goal == RESTOCK or bool(self.recipe.ranker)
            lines = Ledger(source, of_reading, threads=runner.threads, budget=self._budget).lines()
            history = History.of(lines, self._budget, orders_matter).without_times()
            del lines
            log_summary(history, support)
            purchases, sources = history.purchases, Sources(history, resources)
            self.recipe = self.recipe.with_support(purchases, support)
            shelf = _shelf(purchases, sources.popularity(self.recipe), filters)
            self._lister = Lister.of(sources, self.recipe, shelf)
        self._names = Names(purchases.customers, purchases.items, purchases.labels)
        self._inputs = (*purchases.files, *files_among(filters.candidates, tuned.recipe))

    def __repr__(self) -> str:
        items, customers = len(self._names.items), len(self._names.customers)
        return f"<alsobought.Recommender of {items:,} items for {customers:,} customers>"

    def for_customer(self, customer: Id, n: int | None = None) -> list[Recommendation]:
        """A customer's list. One who is unknown gets the popular items."""
        if isinstance(customer, Iterable) and not isinstance(customer, str):
            raise SettingsError(f"for_customer takes one id, not a {type(customer).__name__}. See for_all.")
        if (number := self._names.customers.find(customer)) is None:
            log.info("%r is not among the customers, so the list is of popular items.", customer)
            return self._one_list(customer, self._lister.for_cart(np.empty(0)), 0, n)
        return self._one_list(self._names.customers[number], self._lister, number, n)

    def for_cart(self, items: Iterable[Id], n: int | None = None) -> list[Recommendation]:
        """What goes with these items. They are never in the list, and unknown ones are passed over."""
        if isinstance(items, str) or not isinstance(items, Iterable):
            raise SettingsError(f"A cart is a list of item ids, such as {str(items).split(',')!r}.")
        numbers = {item: self._names.items.find(item) for item in items}
        if unknown := [item for item, number in numbers.items() if number is None]:
            log.info("Nothing is known of %s, in the cart.", ", ".join(map(repr, unknown)))
        known = sorted({number for number in numbers.values() if number is not None})
        return self._one_list(None, self._lister.for_cart(np.array(known)), 0, n)

    def for_all(self, n: int | None = None) -> pa.Table:
        """Every customer's list: `user`, `rank`, `item`, `score`, `reason` and `because`."""
        return self._all(n, self._budget.renewed())

    def _all(self, n: int | None, budget: Budget) -> pa.Table:
        groups = [no_rows(self._names.schema())]
        for group in self._groups(n, budget):
            groups.append(group)
            budget.require(0, "to hold the lists", "write them as they are made, with recommend_into")
        return pa.concat_tables(groups)

    def _length(self, n: int | None) -> int:
        return self.n if n is None else require_count("n", n)

    def _one_list(self, user: Id | None, lister: Lister, number: int, n: int | None) -> list[Recommendation]:
        return self._names.one_list(user, lister.picks(np.array([number]), self._length(n)))

    def _rows_for(self, customer: Id | None, cart: Iterable[Id] | None) -> Iterator[pa.Table]:
        """For that customer or cart, or else for all. No group of rows is empty."""
        if customer is not None:
            listed = self.for_customer(customer)
        elif cart is not None:
            listed = self.for_cart(cart)
        else:
            return self._groups(None, self._budget)
        return iter([self._names.as_table(listed)] if listed else [])

    def _groups(self, n: int | None, budget: Budget) -> Iterator[pa.Table]:
        """Groups of whole lists, of which none is empty."""
        if not len(everyone := np.arange(len(self._names.customers))):
            raise SettingsError("A table knows no customers. Give it a --cart, or give the log.")
        for customers, picks in self._lister.in_batches(everyone, self._length(n), budget):
            size = max(ROWS_PER_GROUP // picks.room, 1)
            for part in (slice(start, start + size) for start in range(0, len(customers), size)):
                if picks.lengths[part].any():
                    yield self._names.many_lists(customers[part], picks.part(part))


def recommend(source: Any, **options: Any) -> pa.Table:
    """Every customer's list, as an Arrow table. The same as `Recommender(source, **options).for_all()`."""
    recommender = Recommender(source, **options)
    return recommender._all(None, recommender._budget)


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
    groups, rows = recommender._rows_for(customer, cart), 0

    def counted(group: pa.Table) -> pa.Table:
        nonlocal rows
        rows += len(group)
        return group

    if (first := next(groups, None)) is None:
        raise InputError(
            "There is nothing to recommend, as all items on offer were bought already. Try --goal restock."
        )
    with target.drafting() as draft:
        WRITERS[target.suffix](draft, map(counted, chain([first], groups)), first.schema)
    return rows


def _shelf(purchases: Purchases, popularity: Array, filters: Filters) -> Shelf:
    named = filters.candidates
    candidates = None if named is None else named_items(purchases, named, "--candidates")
    groups = None if filters.group is None else item_groups(purchases, filters.group)
    return Shelf(popularity, candidates, groups, filters.max_per_group)
