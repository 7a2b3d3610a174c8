"""From a log on disk to a Parquet table on disk, as whole processes: the command beside pandas and a peer.

Example: python -m benchmarks.file_to_file --data ../shared/data
"""

from argparse import Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyarrow.csv import write_csv

from benchmarks import agreement, datasets
from benchmarks.reporting import common_arguments, environment, report
from benchmarks.timing import best_time, run_python
from benchmarks.tools import OURS

ONLINE_RETAIL = "online_retail"


def _log(name: str, arguments: Namespace) -> tuple[Path, list[str]]:
    """The log's file, and its columns for the customer, the item and any quantity."""
    if name != ONLINE_RETAIL:
        columns = ["user", "item"]
        path = datasets.cached(f"{name}.parquet", partial(_write_generated, name, columns))
    elif arguments.data is None:
        raise SystemExit(f"{name} is real data: give its folder with --data.")
    else:
        columns = ["CustomerID", "StockCode", "Quantity"]
        path = arguments.data.resolve() / datasets.REAL[name][0]
    if arguments.csv:
        return datasets.cached(f"{name}.csv", partial(_write_as_csv, path)), columns
    return path, columns


def _write_generated(name: str, columns: list[str], path: Path) -> None:
    """In no order, as the customers of a log that is sorted by time are."""
    lines = datasets.GENERATED[name].lines()
    order = np.random.default_rng(0).permutation(len(lines[0]))
    pq.write_table(pa.table([ids[order].astype(np.int64) for ids in lines], columns), path)


def _write_as_csv(log: Path, path: Path) -> None:
    write_csv(pq.read_table(log), path)


def _totals(table: Path, k: int) -> NDArray[np.float64]:
    """Each item's sum of scores. A peer's list keeps k + 1 where twins pushed the item itself out."""
    scores = pq.read_table(table, columns=["item", "score"]).group_by("item")
    lists = scores.aggregate([("score", "sum"), ("score", "count")]).sort_by("item")
    return lists["score_sum"].to_numpy() - (lists["score_count"].to_numpy() > k)


def _case(name: str, arguments: Namespace, folder: Path) -> dict[str, Any]:
    log, columns = _log(name, arguments)
    k, threads, output = arguments.k, arguments.threads, folder / "table.parquet"
    variables = environment(arguments)
    flags = f"-k {k} --threads {threads} --backend numba --min-support 1 --label none".split()

    def run(tool: str) -> None:
        output.unlink(missing_ok=True)
        ours = ["alsobought", "build", log, "-o", output, *flags]
        theirs = ["benchmarks.with_pandas", tool, log, output, k, threads, *columns]
        run_python("-m", *(ours if tool == OURS else theirs), environment=variables)

    tools, totals = {}, []
    for tool in arguments.tools:
        if tool == OURS:
            run(tool)  # whatever must be compiled is
        seconds = best_time(partial(run, tool), arguments.runs, seconds=4.0)
        totals.append(_totals(output, k))
        tools[tool] = {"seconds": seconds, "agrees": agreement.same_totals(totals[-1], totals[0])}
    return {"data": log.name, "k": k, "tools": tools}


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=[ONLINE_RETAIL, *datasets.GENERATED])
    parser.add_argument("-k", type=int, default=50)
    parser.add_argument("--csv", action="store_true", help="read the log from CSV, not Parquet")
    arguments = parser.parse_args()
    names = arguments.sets or [
        name for name in datasets.available(arguments.data) if name in (ONLINE_RETAIL, "shop")
    ]
    with TemporaryDirectory() as folder:
        cases = (_case(name, arguments, Path(folder)) for name in names)
        report("file_to_file" + "-csv" * arguments.csv, arguments, cases)


if __name__ == "__main__":
    main()
