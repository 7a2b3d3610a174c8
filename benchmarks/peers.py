"""Exact top-k cosine from a SciPy matrix to a table in memory, beside the peers.

Example: python -m benchmarks.peers --data ../shared/data --sets gowalla shop -k 10
"""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipy.sparse import save_npz

from benchmarks import agreement, datasets
from benchmarks.agreement import OUR_TOLERANCE, PEER_TOLERANCE
from benchmarks.measuring import measure
from benchmarks.reporting import common_arguments, environment, report
from benchmarks.timing import in_own_process
from benchmarks.tools import OURS, TOOLS


def _cases(name: str, arguments: Namespace, file: Path) -> Iterator[dict[str, Any]]:
    matrix = datasets.load(name, arguments.data)
    save_npz(file, matrix, compressed=False)
    items = agreement.sample_items(matrix)
    truth = agreement.true_cosines(matrix, items)
    size = {"shape": matrix.shape, "pairs": matrix.nnz, "pair_updates": datasets.pair_updates(matrix)}

    def run(tool: str, k: int, runs: int) -> Any:
        job = TOOLS[tool], file, k, arguments.threads, runs, items
        return in_own_process(measure, *job, environment=environment(arguments))

    for k in arguments.k:
        if OURS in arguments.tools:
            run(OURS, k, 1)  # whatever must be compiled is, and the compiler's memory is not counted
        measured = {tool: run(tool, k, arguments.runs) for tool in arguments.tools}
        totals = measured[arguments.tools[0]].answer.totals
        tools = {}
        for tool, (seconds, peak_bytes, job_bytes, answer) in measured.items():
            deviation = agreement.deviation(answer.sampled, truth, items, k)
            right = deviation <= (OUR_TOLERANCE if tool == OURS else PEER_TOLERANCE)
            tools[tool] = {
                "seconds": seconds,
                "peak_bytes": peak_bytes,
                "job_bytes": job_bytes,
                "deviation": min(deviation, 1.0),
                "agrees": right and agreement.same_totals(answer.totals, totals),
            }
        yield {"data": name, "k": k, **size, "tools": tools}


def main() -> None:
    parser = common_arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*datasets.REAL, *datasets.GENERATED])
    parser.add_argument("-k", nargs="+", type=int, default=[10, 100])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        names = arguments.sets or datasets.available(arguments.data)
        file = Path(folder, "matrix.npz")
        report("peers", arguments, (case for name in names for case in _cases(name, arguments, file)))


if __name__ == "__main__":
    main()
