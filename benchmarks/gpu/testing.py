"""The project's own tests on the card, plainly and under NVIDIA's sanitizer."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from alsobought.errors import UnavailableError
from alsobought_cuda.sources import KERNELS
from benchmarks.gpu.cases import Setup
from benchmarks.timing import ROOT

SUITES = {
    "operations": ["tests/cuda/test_operations.py"],
    "kernels": ["tests/cuda/test_kernels.py"],
    "contract": ["tests/contract"],
    "measures": ["tests/measures"],
    "transfers": ["tests/cuda/test_transfers.py"],
}
SHARDS = {"operations": 2, "measures": 3}  # processes, since most of the time is CuPy compiling on one core

# Tiny jobs for the sanitizer: with the self-check before them, they take every path at both sizes.
SANITIZED = ["tests/cuda/test_kernels.py", "-k", "test_every_path_gives_the_reference_s_lists"]
SANITIZER_OPTIONS = [
    "--error-exitcode=1",
    "--report-api-errors=no",
    "--kernel-name",
    f"regex=^({'|'.join(KERNELS)})$",
]


def contract(setup: Setup) -> Iterator[dict[str, Any]]:
    """Every test that takes a back end, on the card."""
    setup.backend()
    runs = {
        f"{suite}-{shard}": _pytest(setup, *arguments, f"--shard={shard}/{SHARDS.get(suite, 1)}")
        for suite, arguments in SUITES.items()
        for shard in range(SHARDS.get(suite, 1))
    }
    yield from _side_by_side(setup, runs)


def sanitizer(setup: Setup) -> Iterator[dict[str, Any]]:
    setup.backend()
    if setup.rehearsal:
        yield from _side_by_side(setup, {"unsanitized": _pytest(setup, *SANITIZED)})
    if setup.rehearsal or not (program := shutil.which("compute-sanitizer")):
        raise UnavailableError("it needs compute-sanitizer and a card")
    tests = _pytest(setup, *SANITIZED, "--without-pool")
    runs = {
        tool: [program, f"--tool={tool}", *SANITIZER_OPTIONS, *tests]
        for tool in ("memcheck", "racecheck", "synccheck")
    }
    for record in _side_by_side(setup, runs):
        if "Device not supported" in (setup.folder / record["log"]).read_text():
            raise UnavailableError("compute-sanitizer does not support this device")
        yield record


def _pytest(setup: Setup, *arguments: str) -> list[str]:
    selecting = ["-p", "benchmarks.gpu.selecting", f"--only-backend={'emulated-' * setup.rehearsal}cuda"]
    return [sys.executable, "-u", "-m", "pytest", "-q", "--tb=short", "--maxfail=5", *selecting, *arguments]


def _side_by_side(setup: Setup, commands: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    """Each command writes straight to its log, so that what it has said outlives a time-out."""

    def run(name: str) -> dict[str, Any]:
        log = setup.folder / f"tests-{name}.log"
        with log.open("w") as output:
            done = subprocess.run(commands[name], cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
        text = log.read_text()
        right = done.returncode == 0 and " passed" in text
        return {"log": log.name, "right": right, "ending": text.splitlines()[-2 if right else -30 :]}

    with ThreadPoolExecutor(setup.threads) as pool:
        for future in as_completed([pool.submit(run, name) for name in commands]):
            yield future.result()
