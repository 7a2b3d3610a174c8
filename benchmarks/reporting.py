"""The options and the output that the benchmarks share."""

import json
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from alsobought.machine import allowed_threads
from benchmarks import datasets
from benchmarks.chart import draw
from benchmarks.timing import ONE_BLAS_THREAD, avx2_environment, describe_machine, in_own_process
from benchmarks.tools import OURS, PEERS, TOOLS

OPTIONS: dict[str, dict[str, Any]] = {
    "--data": {"type": Path, "metavar": "FOLDER", "help": "the folder of real data sets"},
    "--tools": {"nargs": "+", "choices": TOOLS, "default": list(TOOLS)},
    "--threads": {"type": int, "default": allowed_threads()},
    "--runs": {"type": int, "default": 2, "help": "the best of at least this many counts"},
    "--avx2": {"action": "store_true", "help": "keep Numba and NumPy to AVX2"},
    "--out": {"type": Path, "default": datasets.CACHE / "results", "metavar": "FOLDER"},
}


def common_arguments(description: str | None, flags: Iterable[str] = OPTIONS) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    for flag in flags:
        parser.add_argument(flag, **OPTIONS[flag])
    return parser


def write_results(path: Path, results: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=1) + "\n")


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
        mean, least = geometric_mean(ratios), min(ratios)
        results["ratio"] = {"geometric_mean": mean, "minimum": least}
        print(f"Fastest peer over ours: geometric mean {mean:.2f}, minimum {least:.2f}")

    path = arguments.out / f"{name}{'-avx2' * arguments.avx2}.json"
    write_results(path, results)
    draw(results["cases"], title, path.with_suffix(".png"))
    print(f"Wrote {path} and its chart.")
    if not all(figures["agrees"] for case in results["cases"] for figures in case["tools"].values()):
        raise SystemExit("Some answers disagree.")


def environment(arguments: Namespace) -> dict[str, str]:
    """For the measured processes."""
    return ONE_BLAS_THREAD | (avx2_environment() if arguments.avx2 else {})


def _line(case: dict[str, Any]) -> str:
    cells = [f"{case['data']:<14} k={case['k']:<4}"]
    for tool, figures in case["tools"].items():
        memory = f" {figures['job_bytes'] / 2**20:5.0f} MiB" if "job_bytes" in figures else ""
        cells.append(f"{tool} {figures['seconds']:7.4f} s{memory}{'' if figures['agrees'] else ' DISAGREES'}")
    return " | ".join(cells + ([f"{case['ratio']:.1f}x"] if "ratio" in case else []))
