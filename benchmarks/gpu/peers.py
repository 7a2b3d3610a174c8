"""The CPU peers on all of the card's machine's cores."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.sparse import save_npz

from alsobought.errors import UnavailableError
from benchmarks.agreement import PEER_TOLERANCE
from benchmarks.gpu.cases import Setup
from benchmarks.measuring import measure
from benchmarks.timing import ONE_BLAS_THREAD, describe_machine, in_own_process
from benchmarks.tools import PEERS


def peers(setup: Setup) -> Iterator[dict[str, Any]]:
    if not (present := [name for name in PEERS if find_spec(name)]):
        raise UnavailableError(f"none of {', '.join(PEERS)} is installed")
    yield {"machine": describe_machine(present), "missing": sorted(PEERS.keys() - present), "right": True}
    with TemporaryDirectory() as folder:
        file = Path(folder, "matrix.npz")
        for case in setup.cases():
            save_npz(file, case.matrix, compressed=False)
            for name in present:
                job = PEERS[name], file, case.k, setup.threads, 1, case.items
                measured = in_own_process(measure, *job, environment=ONE_BLAS_THREAD)
                report = case.report(name, measured.answer.sampled, PEER_TOLERANCE)
                yield report | {"seconds": measured.seconds, "threads": setup.threads}
