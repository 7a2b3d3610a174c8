"""Small logs in, and plain Python out."""

from datetime import datetime, timedelta

import numpy as np

from alsobought import read


def saved(folder, text, name="log.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def baskets(text):
    """A log from `1: A B, 2: A`, with its ids as text."""
    rows = [
        (customer.strip(), item)
        for customer, items in (basket.split(":") for basket in text.split(","))
        for item in items.split()
    ]
    return {"user": [row[0] for row in rows], "item": [row[1] for row in rows]}


def entries(purchases, matrix=None):
    """{(customer, item): weight}, in the matrix's order."""
    matrix = (matrix or purchases.matrix).on(np)
    customers = np.repeat(np.arange(matrix.height), np.diff(matrix.starts))
    weights = np.ones(len(matrix.indices)) if matrix.values is None else matrix.values
    return {
        (purchases.customers[int(customer)], purchases.items[int(item)]): float(weight)
        for customer, item, weight in zip(customers, matrix.indices, weights, strict=True)
    }


def pairs(source, **options):
    return list(entries(read(source, **options)))


def times(purchases):
    """{(customer, item): [naive datetimes in UTC]}"""
    starts, moments = purchases.times.on(np)
    dates = [datetime(1970, 1, 1) + timedelta(microseconds=int(moment)) for moment in moments]
    return {pair: dates[starts[at] : starts[at + 1]] for at, pair in enumerate(entries(purchases))}


def lists(table):
    """{item: [(neighbour, score to six places, support)]}"""
    found = {}
    for row in table.to_arrow().to_pylist():
        found.setdefault(row["item"], []).append((row["neighbour"], round(row["score"], 6), row["support"]))
    return found
