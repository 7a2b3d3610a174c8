"""Every command and public call, on a small and a large shop, beside what a user would otherwise write.

Example: python -m benchmarks.sweep --groups tables calls --cases 'save|verify' --lines 2000000
"""

import logging
import re
import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.reporting import common_arguments, write_results
from benchmarks.sweep.building import filters, inputs, measures, shapes, vectors
from benchmarks.sweep.jobs import calls, commands
from benchmarks.sweep.racing import race
from benchmarks.sweep.shop import Shop
from benchmarks.sweep.tables import tables
from benchmarks.timing import describe_machine

GROUPS = [inputs, shapes, measures, filters, vectors, tables, calls, commands]
PACKAGES = ["pandas", "polars", "pyarrow", "scikit-learn", "similaripy", "sparse_dot_topn", "implicit"]
LEVEL = 0.9  # a ratio between this and 1 is within the spread between runs

Result = dict[str, Any]


def results(arguments: Namespace) -> Iterator[Result]:
    chosen = [group for group in GROUPS if group.__name__ in arguments.groups]
    for shop, group in product(map(Shop, arguments.lines), chosen):
        with TemporaryDirectory() as folder:
            for case in group(shop, Path(folder)):
                if re.search(arguments.cases, case.name):
                    figures = race(case, arguments.runs, arguments.seconds)
                    yield {"group": group.__name__, "lines": shop.lines, **figures}


def markdown(results: list[Result]) -> str:
    """A table for each group: a row for each case, with its time and ratio at each size."""
    groups: dict[str, dict[str, list[Result]]] = {}
    for each in results:
        groups.setdefault(each["group"], {}).setdefault(each["case"], []).append(each)
    sizes = [f"{lines:,} lines | Ratio" for lines in dict.fromkeys(each["lines"] for each in results)]
    text = []
    for group, cases in groups.items():
        rows = [[group.capitalize(), "Beside", *sizes], ["---"] * (2 + 2 * len(sizes))]
        for case, runs in cases.items():
            peers = "floor: " * runs[0]["floor"] + "; ".join(dict.fromkeys(run["peer"] for run in runs))
            rows.append([case, peers, *map(_cells, runs)])
        text.append("".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join(text)


def _cells(result: Result) -> str:
    time, ratio = (f"{float(f'{each:.2g}'):,g}" for each in (1000 * result["seconds"], result["ratio"]))
    return f"{time} ms | **{ratio}**" if _is_slower(result) else f"{time} ms | {ratio}"


def _line(result: Result) -> str:
    line = "{lines:>9,} {group:<8} {case:<28} {seconds:8.4f} s | {peer_seconds:8.4f} s {ratio:7.2f}x {peer}"
    marks = {"floor": result["floor"], "SLOWER": _is_slower(result), "DISAGREES": result["agrees"] is False}
    return " | ".join([line.format(**result), *(mark for mark, holds in marks.items() if holds)])


def _is_slower(result: Result) -> bool:
    return result["ratio"] < LEVEL and not result["floor"]


def main() -> None:
    parser = common_arguments(__doc__, ["--runs", "--out"])
    names = [group.__name__ for group in GROUPS]
    parser.add_argument("--groups", nargs="+", choices=names, default=names)
    parser.add_argument("--cases", default="", metavar="PATTERN", help="only the cases whose names match")
    parser.add_argument("--lines", nargs="+", type=int, default=[50_000, 2_000_000], help="the shops' sizes")
    parser.add_argument("--seconds", type=float, default=0.2, help="to spend on further runs of a quick case")
    arguments = parser.parse_args()

    logging.getLogger("alsobought").setLevel(logging.ERROR)
    cases = []
    with warnings.catch_warnings(action="ignore"):  # implicit warns about its own conversions
        for result in results(arguments):
            print(_line(result), flush=True)
            cases.append(result)
    if not cases:
        raise SystemExit(f"No case matches {arguments.cases!r}.")
    path = arguments.out / "sweep.json"
    write_results(path, {"machine": describe_machine(PACKAGES), "cases": cases})
    path.with_suffix(".md").write_text(markdown(cases))
    print(f"Wrote {path}, and its tables in Markdown.")
    if any(each["agrees"] is False for each in cases):
        raise SystemExit("Some answers disagree.")


if __name__ == "__main__":
    main()
