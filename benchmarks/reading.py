"""Reading and numbering a log, beside pandas with its PyArrow engine and `factorize`.

Ours goes further: it also tidies and sorts the ids, drops repeats and builds the sparse matrix.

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


def _write(rows: int, ids: str, path: Path) -> None:
    """A log of the `shop` shape, in no order, as the customers of a log that is sorted by time are."""
    shape = replace(
        datasets.GENERATED["shop"], customers=int(rows / ROWS_PER_CUSTOMER), items=rows // ROWS_PER_ITEM
    )
    lines = shape.lines()
    order = np.random.default_rng(0).permutation(len(lines[0]))[:rows]
    columns = [pa.array(numbers[order].astype(np.int64)) for numbers in lines]
    if ids == "text":
        padded = [pc.utf8_lpad(column.cast(pa.string()), 8, "0") for column in columns]
        columns = [
            pc.utf8_replace_slice(padded[0], 0, 0, "CUS-"),
            pc.utf8_replace_slice(padded[1], 0, 0, "SKU-"),
        ]
    log = pa.table(columns, ["user", "item"])
    if path.suffix == ".csv":
        pa.csv.write_csv(log, path, pa.csv.WriteOptions(quoting_style="none"))
    else:
        pq.write_table(log, path)


def _ours(path: Path) -> tuple[int, int]:
    from alsobought import read

    purchases = read(path)
    return len(purchases.customers), len(purchases.items)


def _pandas(path: Path) -> tuple[int, int]:
    import pandas as pd

    log = (pd.read_csv if path.suffix == ".csv" else pd.read_parquet)(path, engine="pyarrow")
    customers, items = pd.factorize(log["user"]), pd.factorize(log["item"])
    return len(customers[1]), len(items[1])


def _measure(tool: str, path: Path, warm_up: Path, runs: int) -> tuple[float, int, tuple[int, int]]:
    """Best seconds, peak bytes, and the counts of customers and items. Imports are not timed."""
    read = {"alsobought": _ours, "pandas": _pandas}[tool]
    read(warm_up)
    seconds, counts = min(timed(partial(read, path)) for _ in range(runs))
    return seconds, peak_memory(), counts


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--ids", nargs="+", choices=["integer", "text"], default=["integer", "text"])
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
            raise SystemExit(f"The counts of customers and items disagree: {ours[2]} and {theirs[2]}.")
        print(
            f"{rows:>11,} rows, {ids:<7} ids, {format:<7}"
            f" | alsobought {ours[0]:5.2f} s {ours[1] / 2**20:5.0f} MiB"
            f" | pandas {theirs[0]:5.2f} s {theirs[1] / 2**20:5.0f} MiB | {theirs[0] / ours[0]:.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    from benchmarks import reading  # under its own name, by which the measuring processes find it

    reading.main()
