"""The tools under comparison, each run as its authors advise.

Each takes a customers x items matrix, k and a thread count, and gives every item's top-k cosine neighbours.
A tool is imported when it is called, so that a process holds no other.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix


def alsobought(matrix: csr_matrix, k: int, threads: int) -> Any:
    from alsobought import build

    return build(matrix, k=k, threads=threads, backend="numba")


# The peers list an item as its own neighbour, so they are asked for one more.


def similaripy(matrix: csr_matrix, k: int, threads: int) -> Any:
    from similaripy import cosine

    return cosine(matrix.T, k=k + 1, num_threads=threads, verbose=False, format_output="csr")


def sparse_dot_topn(matrix: csr_matrix, k: int, threads: int) -> Any:
    from sparse_dot_topn import sp_matmul_topn

    unit = unit_columns(matrix)
    return sp_matmul_topn(unit.T.tocsr(), unit, top_n=k + 1, n_threads=threads)


def implicit(matrix: csr_matrix, k: int, threads: int) -> Any:
    from implicit.nearest_neighbours import CosineRecommender

    model = CosineRecommender(K=k + 1, num_threads=threads)
    model.fit(matrix, show_progress=False)
    return model.similarity


def ones(customers: np.ndarray, items: np.ndarray, shape: tuple[int, int] | None = None) -> csr_matrix:
    """The matrix that the tools take, from each purchase's numbers. Buying twice counts once."""
    matrix = csr_matrix((np.ones(len(items), np.float32), (customers, items)), shape=shape)
    matrix.data[:] = 1
    return matrix


def unit_columns(matrix: csr_matrix) -> csr_matrix:
    norms = np.sqrt(np.bincount(matrix.indices, matrix.data**2)).astype(matrix.dtype)
    return csr_matrix((matrix.data / norms[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


Tool = Callable[[csr_matrix, int, int], Any]

OURS = "alsobought"
PEERS: dict[str, Tool] = {tool.__name__: tool for tool in (similaripy, sparse_dot_topn, implicit)}
TOOLS: dict[str, Tool] = {OURS: alsobought, **PEERS}
