"""What the stages run on: the back end and the data."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix, load_npz, save_npz

from alsobought.contract import Array
from alsobought_cuda import Cuda
from alsobought_cuda.tuning import Tuning
from benchmarks import agreement, datasets

REHEARSED = np.s_[:400, :100]  # as much of a data set as an emulator does in a moment


class Case(NamedTuple):
    data: str
    k: int
    matrix: csr_matrix
    items: Array  # the sampled ones
    truth: csr_array  # their cosines with every item

    def report(
        self, tool: str, lists: csr_array, tolerance: float, among: Any = slice(None)
    ) -> dict[str, Any]:
        """The start of a tool's record. `lists` are those of the sampled items, or of some `among` them."""
        deviation = agreement.deviation(lists, self.truth[among], self.items[among], self.k)
        right = deviation <= tolerance and lists.nnz > 0
        return {
            "data": self.data,
            "k": self.k,
            "tool": tool,
            "deviation": min(deviation, 1.0),
            "right": right,
        }


@dataclass(frozen=True, kw_only=True)
class Setup:
    sets: list[str]
    ks: list[int]
    data: Path | None
    threads: int
    out: Path
    rehearsal: bool

    def backend(self) -> Cuda:
        if not self.rehearsal:
            return Cuda(self.threads)
        from tests.cuda.emulated import emulated_backend

        backend: Cuda = emulated_backend(Tuning())
        return backend

    def cases(self) -> Iterator[Case]:
        """All data sets at the first k come first, in case time runs out."""
        return (self._case(name, k) for k in self.ks for name in self.sets)

    def _case(self, name: str, k: int) -> Case:
        matrix = datasets.load(name, self.data)
        if self.rehearsal:
            matrix = matrix[REHEARSED]
        items = agreement.sample_items(matrix)
        file = datasets.cached(
            f"{name}-{matrix.nnz}-cosines.npz",
            lambda path: save_npz(path, agreement.true_cosines(matrix, items), compressed=False),
        )
        return Case(name, k, matrix, items, csr_array(load_npz(file)))
