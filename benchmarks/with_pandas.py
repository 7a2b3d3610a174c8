"""The script that one would write without alsobought: pandas around a peer, from a log to a Parquet file.

It is spared sorting, ranks and support, all of which alsobought writes.

Usage: python -m benchmarks.with_pandas PEER LOG OUTPUT K THREADS USER ITEM [QUANTITY]
"""

import sys
import warnings
from pathlib import Path

import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks.tools import PEERS, ones


def read(path: Path | str, *columns: str) -> pd.DataFrame:
    if ".csv" in Path(path).suffixes:
        return pd.read_csv(path, usecols=list(columns), engine="pyarrow")
    return pd.read_parquet(path, columns=list(columns))


def numbered(
    log: pd.DataFrame, user: str, item: str, quantity: str | None = None
) -> tuple[csr_matrix, pd.Index]:
    """The customers x items matrix of ones, and the id of each of its columns."""
    if quantity:
        log = log.loc[(log[quantity] > 0) & log[user].notna(), [user, item]]
    customers, _ = pd.factorize(log[user])
    items, ids = pd.factorize(log[item])
    return ones(customers, items), ids


def main(peer: str, path: str, output: str, k: str, threads: str, *columns: str) -> None:
    matrix, ids = numbered(read(path, *columns), *columns)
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
