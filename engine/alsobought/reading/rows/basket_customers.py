"""Whose each basket is, where baskets take the customers' place in a log that also names its customers."""

import numpy as np

from alsobought.contract import Array, to_host
from alsobought.reading.pairs import ITEM_BITS, ITEM_MASK, distinct, pair_keys
from alsobought.reading.rows.sieve import Sieve


class BasketCustomers:
    """Collects the customer of each basket from the rows that count, one share of the log at a time."""

    def __init__(self, sieve: Sieve) -> None:
        self._customers = len(sieve.log.ids["user"].ids)
        self._guests = np.array(sieve.missing_among(sieve.log.ids["user"].ids), np.int64)
        self._of_baskets: Array = np.full(len(sieve.log.buyers.ids), -1, np.int32)
        self._sharing: list[Array] = []  # pairs of customers who are named in one basket

    def add(self, sieve: Sieve) -> None:
        users = sieve.rows.ids["user"]
        named = sieve.kept & (users.numbers >= 0) & ~users.among(self._guests, sieve.xp)
        baskets, customers = to_host(sieve.customers.numbers[named]), to_host(users.numbers[named])
        self._of_baskets[baskets] = customers
        chosen = self._of_baskets.take(baskets)
        others = chosen != customers
        self._sharing.append(distinct(pair_keys(chosen[others], customers[others]), np))

    def baskets(self) -> Array:
        """How many baskets each customer has."""
        return np.bincount(self._of_baskets[self._of_baskets >= 0], minlength=self._customers)

    def numbers(self, kept: Array) -> Array | None:
        """int32: a customer's number for each `kept` basket, or None if no customer has two of them.

        Each guest's basket gets a number of its own. Customers who share a basket get the same number, since
        either may have bought its items.
        """
        customers = self._of_baskets[kept]
        guests = customers < 0
        if len(sharing := np.concatenate(self._sharing)):
            from scipy.sparse import coo_array
            from scipy.sparse.csgraph import connected_components

            links = np.ones(len(sharing), bool), (sharing >> ITEM_BITS, sharing & ITEM_MASK)
            groups = connected_components(coo_array(links, (self._customers,) * 2), directed=False)[1]
            customers = groups.take(customers)
        if np.bincount(customers[~guests]).max(initial=0) < 2:
            return None
        customers[guests] = self._customers + np.arange(np.count_nonzero(guests))
        return customers
