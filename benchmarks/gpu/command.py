"""Whole runs of the command, each in a fresh process, from a Parquet log to a Parquet table."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq

from benchmarks.gpu.cases import Setup
from benchmarks.scaling.shop import Shop
from benchmarks.timing import run_python, timed

MILLIONS = (1, 20)  # of lines


def whole_runs(setup: Setup) -> Iterator[dict[str, Any]]:
    """The first run on the card has nothing compiled. Numba's kernels are compiled before they are timed."""
    setup.backend()
    card = "numba" if setup.rehearsal else "cuda"  # no other process can have the emulated card
    with TemporaryDirectory() as folder:
        environment = {"CUPY_CACHE_DIR": str(Path(folder, "kernels")), "CUDA_CACHE_DISABLE": "1"}
        output = Path(folder, "table.parquet")

        def run(log: Path, backend: str) -> tuple[float, str, Any]:
            arguments = ["build", log, "-o", output, "-k", 10, "--backend", backend, "--json"]
            seconds, printed = timed(
                lambda: run_python("-m", "alsobought", *arguments, environment=environment)
            )
            table = pq.read_table(output)
            output.unlink()
            return seconds, json.loads(printed)["backend"], table

        for nth, millions in enumerate(MILLIONS[: 1 if setup.rehearsal else None]):
            log = Shop.of_size(millions).log()
            *_, expected = run(log, "numba")
            runs = {"first run on the card": card} if nth == 0 else {}
            for name, backend in (runs | {"cuda": card, "numba": "numba", "auto": "auto"}).items():
                seconds, used, table = run(log, backend)
                record = {"lines": millions * 10**6, "run": name, "backend": used, "whole_seconds": seconds}
                yield record | {"right": len(table) > 0 and table.equals(expected)}
