"""What the stages run on: the back end and the data."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array, csr_matrix, load_npz, save_npz

from alsobought.contract import Array
from alsobought.errors import UnavailableError
from alsobought_cuda import Cuda
from alsobought_cuda.tuning import Tuning
from benchmarks import agreement, datasets
from benchmarks.scaling.shop import Shop

STANDARD_SETS = ["ratings", "shop", "book_crossing", "shop-200m"]
REHEARSAL_SETS = ["small", "book_crossing", "shop-1m"]
REHEARSED_CUSTOMERS, REHEARSED_ITEMS = 400, 100  # as much of a data set as an emulator does in a moment
LARGE = re.compile(r"shop-([1-9]\d*)m")  # so many million lines; too much for the baselines and the peers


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


def data_set(name: str) -> str:
    """The name, if a data set has it."""
    if name in datasets.REAL or name in datasets.GENERATED or LARGE.fullmatch(name):
        return name
    raise ValueError(name)


@dataclass(frozen=True, kw_only=True)
class Setup:
    sets: list[str]
    ks: list[int]
    data: Path | None
    threads: int
    folder: Path  # for each stage's result and output
    rehearsal: bool
    patience: int = 1  # multiplies each stage's time limit

    @property
    def missing(self) -> list[str]:
        """The real data sets whose file is not there."""
        return [name for name in self.sets if name in datasets.REAL.keys() - datasets.available(self.data)]

    def backend(self) -> Cuda:
        if not self.rehearsal:
            return Cuda(self.threads)
        from tests.cuda.emulated import emulated_backend

        backend: Cuda = emulated_backend(Tuning())
        return backend

    @contextmanager
    def on_card(self) -> Iterator[Cuda]:
        """Make `backend="cuda"` mean this setup's. Once there is a card, a refusal is a failure."""
        backend = self.backend()
        try:
            with patch("alsobought_cuda.Cuda", lambda threads: backend):
                yield backend
        except UnavailableError as error:
            raise RuntimeError("The card refused a job.") from error

    def cases(self, large: bool = False) -> Iterator[Case]:
        """Each data set at every k, with the `large` ones or without."""
        for name in self._names(large):
            loaded = self._load(name)
            yield from (Case(name, k, *loaded) for k in self.ks)

    def prepare(self) -> Iterator[dict[str, Any]]:
        """Generate the data sets and their true cosines, which the timed stages then find in the cache."""
        names = self._names(large=True)
        with ThreadPoolExecutor() as pool:
            for name, (matrix, *_) in zip(names, pool.map(self._load, names), strict=True):
                sizes = {"shape": matrix.shape, "pairs": matrix.nnz, "updates": datasets.pair_updates(matrix)}
                yield {"data": name, **sizes, "right": matrix.nnz > 0}

    def _names(self, large: bool) -> list[str]:
        if not (present := [name for name in self.sets if name not in self.missing]):
            raise UnavailableError("none of the data sets is there")
        return [name for name in present if large or not LARGE.fullmatch(name)]

    def _load(self, name: str) -> tuple[csr_matrix, Array, csr_array]:
        if large := LARGE.fullmatch(name):
            shop = Shop.of_size(int(large[1]))
            matrix = load_npz(
                datasets.cached(f"{shop.name}.npz", lambda to: save_npz(to, shop.matrix(), False))
            )
        else:
            matrix = datasets.load(name, self.data)
        if self.rehearsal:
            matrix = matrix[:REHEARSED_CUSTOMERS]
            matrix = matrix[:, np.sort(np.argsort(-matrix.getnnz(axis=0), kind="stable")[:REHEARSED_ITEMS])]
        items = agreement.sample_items(matrix)
        file = datasets.cached(
            f"{name}-{matrix.nnz}-cosines.npz",
            lambda path: save_npz(path, agreement.true_cosines(matrix, items), compressed=False),
        )
        return matrix, items, csr_array(load_npz(file))
