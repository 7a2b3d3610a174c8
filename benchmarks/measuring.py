"""One tool on one job, as run in a process of its own."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, load_npz

from benchmarks.agreement import Answer, answer_of
from benchmarks.timing import best_time, peak_memory, timed
from benchmarks.tools import Tool


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int  # of the whole process
    job_bytes: int  # the part of that above the imports and the input
    answer: Answer


def measure(tool: Tool, file: Path, k: int, threads: int, runs: int, items: NDArray[np.intp]) -> Measurement:
    warnings.simplefilter("ignore")  # implicit warns about its own conversions
    tool(csr_matrix(np.ones((3, 3), np.float32)), 1, threads)  # imports the tool and starts its threads
    matrix = load_npz(file)
    before = peak_memory()
    seconds, result = timed(lambda: tool(matrix, k, threads))
    peak = peak_memory()
    answer = answer_of(result, items)
    del result
    if runs > 1:
        seconds = min(seconds, best_time(lambda: tool(matrix, k, threads), runs - 1))
    return Measurement(seconds, peak, peak - before, answer)
