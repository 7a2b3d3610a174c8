"""Small logs, and the default recipe in dense floating point."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

START = datetime(2024, 1, 1)


def log_of(histories, **columns):
    """From `{customer: "A B"}`."""
    pairs = [(customer, item) for customer, items in histories.items() for item in items.split()]
    return pa.table({"user": [each[0] for each in pairs], "item": [each[1] for each in pairs], **columns})


def shop(customers=300, items=120, seed=0):
    """A year of orders. Customers keep to one of six kinds of item, which share a word in their names."""
    random, rows = np.random.default_rng(seed), []
    for user in range(1, customers + 1):
        taste = random.integers(6)
        for _ in range(random.integers(1, 7)):
            order, time = len(rows), START + timedelta(hours=int(random.integers(365 * 24)))
            for _ in range(random.integers(1, 6)):
                kind = taste if random.random() < 0.8 else random.integers(6)
                item = int(kind + 6 * int(items // 6 * random.random() ** 2))
                rows.append(
                    {
                        "user": user,
                        "item": item,
                        "basket": order,
                        "time": time,
                        "label": f"kind{kind} no{item}",
                    }
                )
    return pa.Table.from_pylist(rows)


def lists_of(rows, column="item"):
    """From a table of recommendations to `{user: [item, ...]}`."""
    lists = {}
    for user, value in zip(rows["user"].to_pylist(), rows[column].to_pylist(), strict=True):
        lists.setdefault(user, []).append(value)
    return lists


class Textbook:
    """The five steps, for fewer items than k. Ids are positions."""

    def __init__(self, log, min_support=2):
        rows = log.to_pylist()
        shape = max(row["user"] for row in rows) + 1, max(row["item"] for row in rows) + 1
        timed = "time" in log.column_names
        newest = max(row["time"] for row in rows) if timed else None
        ages, baskets = np.full(shape, np.inf), {}
        for row in rows:
            pair, age = (row["user"], row["item"]), (newest - row["time"]) / timedelta(days=1) if timed else 0
            ages[pair] = min(ages[pair], age)
            baskets[row.get("basket"), pair] = age
        self.owned, self.popularity = np.isfinite(ages), (0.5 ** (ages / 7)).sum(axis=0)

        x = 0.5 ** (ages / 60)
        pairs = x.T @ (x * self.owned.sum(axis=1, keepdims=True).clip(1) ** -0.25)
        pairs *= self.owned.T * 1 @ self.owned >= min_support
        np.fill_diagonal(pairs, 0)
        table = (pairs / (x**2).sum(axis=0).clip(1e-99) ** 0.25) ** 2
        table /= table.sum(axis=1, keepdims=True).clip(1e-99)
        table /= table.sum(axis=0).clip(1e-99) ** 0.25
        self.table = table * (self.popularity**0.5 if timed else 1)
        self.weights = x / x.max(axis=1, keepdims=True).clip(1e-99)
        self.scores = (self.weights @ self.table) * ~self.owned

        habits = np.zeros(shape)
        for (_, pair), age in baskets.items():
            habits[pair] += 0.5 ** (age / 365)
        self.restock = habits / habits.max(axis=1, keepdims=True).clip(1e-99) * self.popularity**0.4
