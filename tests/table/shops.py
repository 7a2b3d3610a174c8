"""Small logs, and their tables from the reference."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

import alsobought

# A has three buyers, B two and C two; D shares none.
BASKETS = {1: ["A", "B", "C"], 2: ["A", "B"], 3: ["A", "C"], 4: ["D"]}


def log_of(baskets=BASKETS, labels=None):
    lines = [(customer, item) for customer, items in baskets.items() for item in items]
    columns = {"user": [customer for customer, _ in lines], "item": [item for _, item in lines]}
    if labels:
        columns["label"] = [labels.get(item) for item in columns["item"]]
    return pa.table(columns)


def table_of(baskets=BASKETS, labels=None, **options):
    return alsobought.build(log_of(baskets, labels), **{"backend": "scipy", "min_support": 1, **options})


def random_matrix(customers=80, items=120, seed=0):
    """Every seventh item is unsold."""
    bought = np.random.default_rng(seed).random((customers, items)) < 0.06
    bought[:, ::7] = False
    return csr_array(bought.astype(np.float32))


def contents(folder):
    """Every file and folder below this one, hidden ones included."""
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
