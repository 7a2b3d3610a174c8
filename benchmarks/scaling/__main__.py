"""Time and peak memory from Parquet to Parquet, against purchases, items, k, threads and workers.

Each sweep varies one thing from 20 million lines, an item for every 100 lines, k = 50 and all cores.
A tool leaves a sweep where it would outlast --patience or outgrow the machine.

Example: python -m benchmarks.scaling --sweeps purchases --millions 20 200 --memory 4GB
"""

import os
import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

import alsobought
from alsobought import backends
from alsobought.errors import UnavailableError
from alsobought.machine import allowed_memory, allowed_threads
from alsobought.options.running import BACKENDS
from benchmarks import datasets
from benchmarks.reporting import common_arguments, write_results
from benchmarks.scaling import running
from benchmarks.scaling.chart import AXES, draw
from benchmarks.scaling.shop import LINES_PER_ITEM, Shop
from benchmarks.timing import ONE_BLAS_THREAD, describe_machine, in_own_process
from benchmarks.tools import PEERS

FASTEST_PEER = "sparse_dot_topn"  # on `shop`, by benchmarks.peers
DISK_PER_LINE = 40  # bytes: the log, what is spilled, and the table


@dataclass(frozen=True)
class Case:
    millions: int
    catalogue: int
    k: int
    threads: int
    workers: int | None = None


def _cases(sweep: str, arguments: Namespace) -> list[Case]:
    def sized(millions: int) -> Case:
        return Case(millions, millions * 10**6 // LINES_PER_ITEM, 50, allowed_threads())

    usual = sized(arguments.usual)
    counts = [2**power for power in range(allowed_threads().bit_length())]
    return {
        "purchases": [sized(millions) for millions in arguments.millions],
        "items": [replace(usual, catalogue=int(usual.catalogue * times)) for times in (0.1, 1, 10)],
        "k": [replace(usual, k=k) for k in (10, 50, 250)],
        "threads": [replace(usual, threads=count) for count in counts],
        "workers": [replace(usual, threads=1, workers=count) for count in counts],
    }[sweep]


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Or a run with one thread would write on a second core. Only Linux can be told."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    if cores:
        os.sched_setaffinity(0, sorted(cores)[:count])
    yield
    if cores:
        os.sched_setaffinity(0, cores)


def _measure(sweep: str, tool: str, case: Case, memory: str | None, arguments: Namespace) -> dict[str, Any]:
    shop, apart = Shop(case.millions, case.catalogue), partial(in_own_process, environment=ONE_BLAS_THREAD)
    log, updates = shop.log(), shop.pair_updates()
    with TemporaryDirectory(dir=datasets.CACHE) as folder, _on_cores(case.workers or case.threads):
        output = Path(folder, "table" if case.workers else "table.parquet")
        if tool in PEERS:
            return apart(running.peer, tool, log, output, case.k, case.threads)
        options = {"backend": tool, "min_support": arguments.min_support, "memory": memory}
        options |= {"k": case.k, "threads": case.threads, "workers": case.workers}
        runs = [apart(running.ours, log, output, options) for _ in range(arguments.runs)]
        figures = min(runs, key=itemgetter("seconds")) | {"pair_updates": updates}
        if sweep == "threads":
            figures |= apart(running.computing, log, options)
        if arguments.verify:
            figures |= apart(running.verified, log, output)
    return figures


def _runs(arguments: Namespace) -> Iterator[dict[str, Any]]:
    budgets = [None if memory == "default" else memory for memory in arguments.memory]
    first_runs: dict[str, dict[str, Any]] = {}
    for sweep, tool, memory in product(arguments.sweeps, arguments.tools, budgets):
        if tool in PEERS and (sweep == "workers" or memory != budgets[0]):
            continue
        label, last = tool if memory is None or tool in PEERS else f"{tool}, {memory}", first_runs.get(tool)
        for case in _cases(sweep, arguments):
            if _is_beyond(case, last, arguments.patience, bounded=tool not in PEERS):
                break
            last = {"sweep": sweep, "label": label, **asdict(case)}
            last |= _measure(sweep, tool, case, memory, arguments)
            first_runs.setdefault(tool, last)
            yield last


def _is_beyond(case: Case, last: dict[str, Any] | None, patience: float, bounded: bool) -> bool:
    """If time and memory only grew as the lines do."""
    if last is None:
        return False
    growth = case.millions / last["millions"]
    return last["seconds"] * growth > patience or (
        not bounded and last["peak_bytes"] * growth > allowed_memory()
    )


def _line(run: dict[str, Any]) -> str:
    line = f"{run['sweep']:<9} {run[AXES[run['sweep']][0]]:>9,}  {run['label']:<15} {run['seconds']:7.2f} s"
    line += f" {run['peak_bytes'] / 1e9:6.2f} GB {run['rows']:>12,} rows"
    if counting := run.get("counting_seconds"):
        line += f" | counting {counting:6.2f} s, {1e9 * counting / run['pair_updates']:.2f} ns an update"
        line += f", {1e9 * counting / run['rows']:.0f} ns a row"
    if computing := run.get("computing_seconds"):
        line += f", computing alone {computing:.2f} s"
    return line + {None: "", True: ", verified", False: ", NOT VERIFIED"}[run.get("verified")]


def _compile(tools: set[str]) -> None:
    """So that the compiler's time and memory are not counted. A best seller takes wider counters."""
    for tool, buyers in product(tools, (2, 2**16)):
        matrix = sparse.hstack([np.ones((buyers, 1)), sparse.eye(buyers)], "csr")
        alsobought.build(matrix, k=1, backend=tool)


def _present() -> list[str]:
    def opens(name: str) -> bool:
        try:
            return bool(backends.open_backend(name, 1))
        except UnavailableError:
            return False

    return list(filter(opens, BACKENDS))


def main() -> None:
    parser = common_arguments(__doc__, [])
    parser.add_argument("--sweeps", nargs="+", choices=AXES, default=list(AXES))
    parser.add_argument("--tools", nargs="+", choices=[*BACKENDS, *PEERS])
    parser.add_argument(
        "--millions", nargs="+", type=int, default=[2, 20, 200], help="of lines, as purchases"
    )
    parser.add_argument("--usual", type=int, default=20, metavar="MILLIONS", help="of lines in other sweeps")
    parser.add_argument(
        "--memory", nargs="+", default=["default"], metavar="SIZE", help="budgets, or 'default'"
    )
    parser.add_argument("--min-support", type=int, default=1, help="the peers have no other than 1")
    parser.add_argument("--runs", type=int, default=1, help="of ours, of which the best counts")
    parser.add_argument("--patience", type=float, default=600, metavar="SECONDS")
    parser.add_argument("--verify", action="store_true", help="check each of our tables with the reference")
    parser.add_argument(
        "--out", type=Path, default=datasets.CACHE / "results" / "scaling.json", metavar="FILE"
    )
    arguments = parser.parse_args()
    arguments.tools = arguments.tools or [*_present(), FASTEST_PEER]

    datasets.CACHE.mkdir(exist_ok=True)
    disk = DISK_PER_LINE * 10**6 * max(arguments.usual, *arguments.millions)
    if shutil.disk_usage(datasets.CACHE).free < disk:
        raise SystemExit(f"This needs {disk / 1e9:.0f} GB of free disk in {datasets.CACHE}.")
    _compile(set(arguments.tools) - {"scipy", *PEERS})

    results: dict[str, Any] = {"machine": describe_machine(["pyarrow"]), "runs": []}
    for run in _runs(arguments):
        print(_line(run), flush=True)
        results["runs"].append(run)
        write_results(arguments.out, results)
    title = f"Parquet to Parquet: {results['machine']['processor']}, {allowed_threads()} cores"
    draw(results["runs"], title, arguments.out.with_suffix(".png"))
    print(f"Wrote {arguments.out} and its chart. The logs stay in {datasets.CACHE} as shop-*.")
    if not all(run.get("verified", True) for run in results["runs"]):
        raise SystemExit("Some tables are wrong.")


if __name__ == "__main__":
    main()
