"""The script that one would write without alsobought: pandas around a peer, from a log to a Parquet file.

It is spared sorting, ranks and support, all of which alsobought writes.

Usage: python -m benchmarks.with_pandas PEER LOG OUTPUT K THREADS USER ITEM [QUANTITY]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks.tools import PEERS


def main(peer: str, path: str, output: str, k: str, threads: str, *columns: str) -> None:
    user, item, *quantity = columns
    if path.endswith(".csv"):
        log = pd.read_csv(path, usecols=list(columns), engine="pyarrow")
    else:
        log = pd.read_parquet(path, columns=list(columns))
    if quantity:
        log = log[(log[quantity[0]] > 0) & log[user].notna()]
    customers, _ = pd.factorize(log[user])
    items, ids = pd.factorize(log[item])
    matrix = csr_matrix((np.ones(len(log), np.float32), (customers, items)))
    matrix.data[:] = 1

    pairs = PEERS[peer](matrix, int(k), int(threads)).tocoo()
    kept = (pairs.row != pairs.col) & (pairs.data > 0)
    table = {
        "item": ids.take(pairs.row[kept]),
        "neighbour": ids.take(pairs.col[kept]),
        "score": pairs.data[kept],
    }
    pd.DataFrame(table, copy=False).to_parquet(output, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
