"""Every command and public call, on a small and a large shop, beside what a user would otherwise write.

Example: python -m benchmarks.sweep --groups tables calls --cases 'save|verify' --lines 2000000
"""

import json
import re
import warnings
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks import datasets
from benchmarks.sweep.building import filters, inputs, measures, shapes, vectors
from benchmarks.sweep.racing import race
from benchmarks.sweep.shop import Shop
from benchmarks.sweep.using import calls, commands, tables
from benchmarks.timing import describe_machine

GROUPS = {
    each.__name__: each for each in (inputs, shapes, measures, filters, vectors, tables, calls, commands)
}
PACKAGES = ["pandas", "polars", "pyarrow", "scikit-learn", "similaripy", "sparse_dot_topn", "implicit"]

Result = dict[str, Any]


def results(arguments: Namespace) -> Iterator[Result]:
    for lines in arguments.lines:
        shop = Shop(lines)
        for group in arguments.groups:
            with TemporaryDirectory() as folder:
                for case in GROUPS[group](shop, Path(folder)):
                    if re.search(arguments.cases, case.name):
                        yield {
                            "group": group,
                            "lines": lines,
                            **race(case, arguments.runs, arguments.seconds),
                        }


def markdown(results: list[Result]) -> str:
    """A table for each group: a row for each case, with its time and ratio at each size."""
    frame = {(each["group"], each["case"], each["lines"]): each for each in results}
    groups, _, sizes = (list(dict.fromkeys(keys)) for keys in zip(*frame, strict=True))
    text = []
    for group in groups:
        heads = [
            group.capitalize(),
            "Beside",
            *(head for size in sizes for head in (f"{size:,} lines", "Ratio")),
        ]
        rows = [heads, ["---"] * len(heads)]
        for case in dict.fromkeys(name for of, name, _ in frame if of == group):
            runs = [frame[group, case, size] for size in sizes]
            peers = "floor: " * runs[0]["floor"] + "; ".join(dict.fromkeys(run["peer"] for run in runs))
            rows.append([case, peers, *(cell for run in runs for cell in _cells(run))])
        text.append("".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join(text)


def _cells(result: Result) -> tuple[str, str]:
    """Our time, and the ratio, which is bold where a peer is quicker."""
    time, ratio = (f"{float(f'{each:.2g}'):,g}" for each in (1000 * result["seconds"], result["ratio"]))
    return f"{time} ms", f"**{ratio}**" if float(ratio.replace(",", "")) < 1 and not result[
        "floor"
    ] else ratio


def _line(result: Result) -> str:
    line = "{lines:>9,} {group:<8} {case:<28} {seconds:8.4f} s | {peer_seconds:8.4f} s {ratio:7.2f}x {peer}"
    marks = {"floor": result["floor"], "SLOWER": result["ratio"] < 1 and not result["floor"]}
    marks["DISAGREES"] = result["agrees"] is False
    return " | ".join([line.format(**result), *(mark for mark, holds in marks.items() if holds)])


def main(command_line: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--cases", default="", metavar="PATTERN", help="only the cases whose names match")
    parser.add_argument("--lines", nargs="+", type=int, default=[50_000, 2_000_000], help="the shops' sizes")
    parser.add_argument("--runs", type=int, default=2, help="the best of at least this many counts")
    parser.add_argument(
        "--seconds", type=float, default=0.2, help="further runs count while they fit in this"
    )
    parser.add_argument("--out", type=Path, default=datasets.CACHE / "results", metavar="FOLDER")
    arguments = parser.parse_args(command_line)

    cases = []
    with warnings.catch_warnings(action="ignore"):  # implicit warns about its own conversions
        for result in results(arguments):
            print(_line(result), flush=True)
            cases.append(result)
    if not cases:
        raise SystemExit(f"No case matches {arguments.cases!r}.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / "sweep.json"
    path.write_text(json.dumps({"machine": describe_machine(PACKAGES), "cases": cases}, indent=1) + "\n")
    path.with_suffix(".md").write_text(markdown(cases))
    print(f"Wrote {path}, and its tables in Markdown.")
    if any(each["agrees"] is False for each in cases):
        raise SystemExit("Some answers disagree.")


if __name__ == "__main__":
    main()
