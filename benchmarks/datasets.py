"""The benchmark's data sets, as customers x items matrices of ones."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.sparse import csr_matrix, load_npz, save_npz

from benchmarks.tools import ones

CACHE = Path(__file__).parents[1] / "data"


@dataclass(frozen=True)
class Shape:
    """A generated shop: log-normal history lengths, and items drawn by `1 / (rank + shift) ** exponent`."""

    customers: int
    items: int
    log_mean: float
    sigma: float
    fewest_draws: int
    exponent: float
    shift: int
    clusters: int
    clustered: float  # the share of a customer's draws that fall in their own taste cluster

    def lines(self, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The customer and the item of each purchase, repeats included."""
        random = np.random.default_rng(seed)
        draws = random.lognormal(self.log_mean, self.sigma, self.customers).astype(np.int64)
        customers = np.arange(self.customers, dtype=np.int32).repeat(np.maximum(draws, self.fewest_draws))

        popularity = (np.arange(self.items, dtype=np.float64) + self.shift) ** -self.exponent
        ranks = np.arange(self.items).repeat(
            random.multinomial(len(customers), popularity / popularity.sum())
        )
        random.shuffle(ranks)
        tastes = random.integers(self.clusters, size=self.customers)[customers]
        to_taste = random.random(len(ranks)) < self.clustered
        ranks += to_taste * (tastes - ranks % self.clusters)
        return customers, random.permutation(self.items).astype(np.int32).take(ranks, mode="wrap")

    def matrix(self, seed: int = 0) -> csr_matrix:
        return ones(*self.lines(seed), shape=(self.customers, self.items))


GENERATED = {
    "ratings": Shape(138_000, 27_000, 4.5, 1.2, 22, 1.7, 250, clusters=20, clustered=0.4),
    "heavy": Shape(180_000, 40_000, 5.2, 1.15, 22, 1.3, 250, clusters=20, clustered=0.4),
    "shop": Shape(2_000_000, 500_000, 1.7, 1.05, 1, 1.0, 30, clusters=200, clustered=0.6),
    "flat": Shape(500_000, 100_000, 2.3, 0.8, 1, 0.0, 1, clusters=1, clustered=0.0),
    "small": Shape(5_000, 2_000, 2.5, 1.0, 1, 1.0, 30, clusters=10, clustered=0.5),
}


def _online_retail(path: Path) -> csr_matrix:
    sold = (pc.field("Quantity") > 0) & pc.field("CustomerID").is_valid()
    return _from_ids(*pq.read_table(path, columns=["CustomerID", "StockCode"], filters=sold).columns)


def _pairs(path: Path) -> csr_matrix:
    return _from_ids(*pq.read_table(path, columns=["user", "item"]).columns)


def read_baskets(path: Path) -> csr_matrix:
    baskets = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(path.read_text().splitlines()))
    return _from_ids(pc.list_parent_indices(baskets), pc.list_flatten(baskets))


REAL: dict[str, tuple[str, Callable[[Path], csr_matrix]]] = {
    "online_retail": ("online_retail.parquet", _online_retail),
    "retail": ("retail.dat", read_baskets),
    "gowalla": ("gowalla.parquet", _pairs),
    "book_crossing": ("book_crossing.parquet", _pairs),
}
STANDARD = [*REAL, "ratings", "shop"]


def available(folder: Path | None) -> list[str]:
    """The standard data sets that are generated, or whose file is in the folder."""
    return [name for name in STANDARD if name in GENERATED or (folder and (folder / REAL[name][0]).exists())]


def load(name: str, folder: Path | str | None = None) -> csr_matrix:
    """A float32 matrix of ones. `folder` holds the real data sets; generated ones are cached in `data/`."""
    if name in GENERATED:
        return load_npz(cached(f"{name}.npz", lambda path: save_npz(path, GENERATED[name].matrix(), False)))
    if name not in REAL:
        raise SystemExit(f"There is no data set {name!r}. Choose from {', '.join([*REAL, *GENERATED])}.")
    file, reader = REAL[name]
    if folder is None:
        raise SystemExit(f"{name} is real data: give the folder that holds {file} with --data.")
    return reader(Path(folder) / file)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file in the cache, made on first use."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        draft = CACHE / f"{os.getpid()}-{name}"
        make(draft)
        draft.replace(path)
    return path


def pair_updates(matrix: csr_matrix) -> int:
    """The work of the plain algorithm: the sum over customers of their item count squared."""
    return int(np.square(np.diff(matrix.indptr), dtype=np.int64).sum())


def _from_ids(customers: pa.Array, items: pa.Array) -> csr_matrix:
    return ones(
        *(pc.rank(ids, tiebreaker="dense").to_numpy().astype(np.int32) - 1 for ids in (customers, items))
    )
