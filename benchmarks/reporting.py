"""The options and the output that comparisons with the peers share."""

import json
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from alsobought.machine import allowed_threads
from benchmarks import datasets
from benchmarks.chart import draw
from benchmarks.timing import avx2_environment, describe_machine, in_own_process, overall
from benchmarks.tools import OURS, PEERS, TOOLS


def common_arguments(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the folder of real data sets")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--threads", type=int, default=allowed_threads())
    parser.add_argument("--runs", type=int, default=2, help="the best of at least this many counts")
    parser.add_argument("--avx2", action="store_true", help="keep Numba and NumPy to AVX2")
    parser.add_argument("--out", type=Path, default=datasets.CACHE / "results", metavar="FOLDER")
    return parser


def report(name: str, arguments: Namespace, cases: Iterator[dict[str, Any]]) -> None:
    """Print each case as it finishes, then write the results and their chart. Disagreement is a failure."""
    machine = in_own_process(describe_machine, arguments.tools, environment=environment(arguments))
    title = (
        f"{machine['processor']}, {arguments.threads} threads, Numba compiling for {machine['numba_target']}"
    )
    print(title, flush=True)
    results: dict[str, Any] = {"machine": machine, "threads": arguments.threads, "cases": []}
    for case in cases:
        seconds = {tool: figures["seconds"] for tool, figures in case["tools"].items()}
        if OURS in seconds and (peers := [seconds[tool] for tool in seconds if tool in PEERS]):
            case["ratio"] = min(peers) / seconds[OURS]
        results["cases"].append(case)
        print(_line(case), flush=True)
    if ratios := [case["ratio"] for case in results["cases"] if "ratio" in case]:
        results["ratio"] = overall(ratios)
        print(
            "Fastest peer over ours: geometric mean {geometric_mean:.2f}, minimum {minimum:.2f}".format(
                **results["ratio"]
            )
        )

    arguments.out.mkdir(parents=True, exist_ok=True)
    path = arguments.out / f"{name}{'-avx2' * arguments.avx2}.json"
    path.write_text(json.dumps(results, indent=1) + "\n")
    draw(results["cases"], title, path.with_suffix(".png"))
    print(f"Wrote {path} and its chart.")
    if not all(figures["agrees"] for case in results["cases"] for figures in case["tools"].values()):
        raise SystemExit("Some answers disagree.")


def environment(arguments: Namespace) -> dict[str, str]:
    """For the measured processes: one BLAS thread, as implicit asks, and Python's usual bytecode cache."""
    usual = {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    return usual | (avx2_environment() if arguments.avx2 else {})


def _line(case: dict[str, Any]) -> str:
    cells = [f"{case['data']:<14} k={case['k']:<4}"]
    for tool, figures in case["tools"].items():
        memory = f" {figures['job_bytes'] / 2**20:5.0f} MiB" if "job_bytes" in figures else ""
        cells.append(f"{tool} {figures['seconds']:7.4f} s{memory}{'' if figures['agrees'] else ' DISAGREES'}")
    return " | ".join(cells + ([f"{case['ratio']:.1f}x"] if "ratio" in case else []))
