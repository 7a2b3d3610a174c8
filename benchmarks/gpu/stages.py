"""The stages. Each yields records, and raises `UnavailableError` if this machine cannot run it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from scipy.sparse import save_npz

from alsobought.errors import UnavailableError
from benchmarks.agreement import PEER_TOLERANCE
from benchmarks.gpu.baselines import dense_product, sparse_product
from benchmarks.gpu.cases import Setup
from benchmarks.gpu.ours import ours
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result
from benchmarks.gpu.vectors import vectors
from benchmarks.measuring import measure
from benchmarks.timing import ROOT, describe_machine, in_own_process
from benchmarks.tools import PEERS

Records = Iterator[dict[str, Any]]

SUITES = ["tests/contract", "tests/cuda/test_kernels.py", "tests/measures"]
# The tiny cases for the sanitizer: with the self-check before them, they take every path at both sizes.
SANITIZED = "test_every_path_gives_the_reference_s_lists"
SANITIZER_OPTIONS = [
    "--error-exitcode=1",
    "--report-api-errors=no",
    "--kernel-name",
    "regex=^(top_k|transpose|pack)$",
]


def contract(setup: Setup) -> Records:
    """Every test that takes a back end, on the card."""
    setup.backend()
    for suite in SUITES:
        yield {"suite": suite, **_pytest(setup, [], suite)}


def peers(setup: Setup) -> Records:
    if not (present := [name for name in PEERS if find_spec(name)]):
        raise UnavailableError(f"none of {', '.join(PEERS)} is installed")
    yield {"machine": describe_machine(present), "missing": sorted(PEERS.keys() - present), "right": True}
    with TemporaryDirectory() as folder:
        file = Path(folder, "matrix.npz")
        for case in setup.cases():
            save_npz(file, case.matrix, compressed=False)
            for name in present:
                job = PEERS[name], file, case.k, setup.threads, 1, case.items
                measured = in_own_process(measure, *job, environment={"OPENBLAS_NUM_THREADS": "1"})
                report = case.report(name, measured.answer.sampled, PEER_TOLERANCE)
                yield report | {"seconds": measured.seconds, "threads": setup.threads}


def sanitizer(setup: Setup) -> Records:
    setup.backend()
    if setup.rehearsal:
        yield {"tool": "none", **_pytest(setup, [], "tests/cuda/test_kernels.py", "-k", SANITIZED)}
    if setup.rehearsal or not (program := shutil.which("compute-sanitizer")):
        raise UnavailableError("it needs compute-sanitizer and a card")
    for tool in ("memcheck", "racecheck"):
        before = [program, f"--tool={tool}", *SANITIZER_OPTIONS]
        record = _pytest(setup, before, "tests/cuda/test_kernels.py", "-k", SANITIZED, "--without-pool")
        if "Device not supported" in record["output"]:
            raise UnavailableError("compute-sanitizer does not support this device")
        yield {"tool": tool, **record}


def _pytest(setup: Setup, before: list[str], *arguments: str) -> dict[str, Any]:
    backend = "emulated-cuda" if setup.rehearsal else "cuda"
    options = [
        "-q",
        "--tb=short",
        "--maxfail=5",
        "-p",
        "benchmarks.gpu.selecting",
        f"--only-backend={backend}",
    ]
    command = [*before, sys.executable, "-m", "pytest", *options, *arguments]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return {"right": done.returncode == 0 and " passed" in done.stdout, "output": done.stdout}


class Stage(NamedTuple):
    run: Callable[[Setup], Records]
    seconds: int


STAGES = {
    "contract": Stage(contract, 140),  # most of this is CuPy compiling its own kernels for the first time
    "ours": Stage(ours, 60),
    "vectors": Stage(vectors, 39),
    "cupy": Stage(sparse_product, 50),
    "torch": Stage(dense_product, 50),
    "peers": Stage(peers, 70),
    "sanitizer": Stage(sanitizer, 70),
}


def run_stage(stage: str, setup: Setup) -> None:
    """In a process of its own. Each record is saved as soon as it is made."""
    os.setpgrp()
    result = Result.load(setup.out, stage)
    try:
        for record in STAGES[stage].run(setup):
            result.records.append(record)
            result.save(setup.out)
            print(f"{stage}: {record.get('output', '').strip()[-2000:] or record}", flush=True)
    except UnavailableError as error:
        result.status, result.reason = NOT_RUN, str(error)
    else:
        result.status, result.reason = PASSED, ""
    if wrong := sum(not record["right"] for record in result.records):
        result.status, result.reason = FAILED, f"{wrong} of {len(result.records)} results are wrong"
    result.save(setup.out)
