"""From a log to a sparse matrix, beside pandas with its PyArrow engine, `factorize` and SciPy.

Ours goes further: it also tidies the ids and puts them in order.

Example: python -m benchmarks.reading --rows 2000000 20000000
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.timing import in_own_process, peak_memory, timed

ROWS_PER_CUSTOMER = 8.8  # a little under the mean of the `shop` shape
ROWS_PER_ITEM = 40
PREFIXES = ("CUS-", "SKU-")
DIGITS = {"text": 8, "long": 32}

Sizes = tuple[int, int, int]  # customers, items and distinct pairs


def _write(rows: int, ids: str, path: Path) -> None:
    """A log of the `shop` shape, in no order, as the customers of a log that is sorted by time are."""
    shape = replace(
        datasets.GENERATED["shop"], customers=int(rows / ROWS_PER_CUSTOMER), items=rows // ROWS_PER_ITEM
    )
    lines = shape.lines()
    order = np.random.default_rng(0).permutation(len(lines[0]))[:rows]
    columns = [pa.array(numbers[order].astype(np.int64)) for numbers in lines]
    if ids != "integer":
        padded = [pc.utf8_lpad(column.cast(pa.string()), DIGITS[ids], "0") for column in columns]
        columns = [
            pc.utf8_replace_slice(each, 0, 0, prefix) for each, prefix in zip(padded, PREFIXES, strict=True)
        ]
    log = pa.table(columns, ["user", "item"])
    if path.suffix == ".csv":
        pa.csv.write_csv(log, path, pa.csv.WriteOptions(quoting_style="none"))
    else:
        pq.write_table(log, path)


def _ours(path: Path) -> Sizes:
    from alsobought import read

    summary = read(path).summary
    return summary.customers, summary.items, summary.pairs


def _pandas(path: Path) -> Sizes:
    import pandas as pd
    from scipy.sparse import csr_array

    log = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path, engine="pyarrow")
    matrix = csr_array(
        (np.ones(len(log), bool), (pd.factorize(log["user"])[0], pd.factorize(log["item"])[0]))
    )
    return *matrix.shape, matrix.nnz


def _measure(tool: str, path: Path, warm_up: Path, runs: int) -> tuple[float, int, Sizes]:
    """Best seconds, peak bytes, and the matrix's sizes. Imports are not timed."""
    read = {"alsobought": _ours, "pandas": _pandas}[tool]
    read(warm_up)
    seconds, counts = min(timed(partial(read, path)) for _ in range(runs))
    return seconds, peak_memory(), counts


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--ids", nargs="+", choices=["integer", *DIGITS], default=["integer", "text"])
    parser.add_argument("--formats", nargs="+", choices=["csv", "parquet"], default=["csv", "parquet"])
    parser.add_argument("--runs", type=int, default=2, help="the best of this many counts")
    arguments = parser.parse_args()

    for ids, format, rows in product(arguments.ids, arguments.formats, arguments.rows):
        path, warm_up = (
            datasets.cached(f"log-{size}-{ids}.{format}", partial(_write, size, ids)) for size in (rows, 1000)
        )
        ours, theirs = (
            in_own_process(_measure, tool, path, warm_up, arguments.runs) for tool in ("alsobought", "pandas")
        )
        if ours[2] != theirs[2]:
            raise SystemExit(f"The matrices' sizes disagree: {ours[2]} and {theirs[2]}.")
        print(
            f"{rows:>11,} rows, {ids:<7} ids, {format:<7}"
            f" | alsobought {ours[0]:6.3f} s {ours[1] / 2**20:5.0f} MiB"
            f" | pandas {theirs[0]:6.3f} s {theirs[1] / 2**20:5.0f} MiB | {theirs[0] / ours[0]:.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    from benchmarks import reading  # under its own name, by which the measuring processes find it

    reading.main()
