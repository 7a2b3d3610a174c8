"""The top-k cosine table from stock GPU libraries, from a host matrix to lists on the host.

Each baseline uploads and prepares, and then does blocks of rows. Like the CPU peers, each lists an item as
its own neighbour and leaves ties open, and none reports the support.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array, csr_matrix

from alsobought.contract import Array, to_host
from alsobought.errors import UnavailableError
from benchmarks.agreement import PEER_TOLERANCE
from benchmarks.gpu.cases import Case, Setup

PATIENCE = 20.0  # seconds: a baseline that would take longer is timed on a sample of its blocks
SAMPLE_SECONDS, SAMPLE_BLOCKS = 2.0, 3  # the least that such a sample holds
PRODUCTS_PER_BLOCK = 1 << 27  # cuSPARSE's work space grows with these, and its offsets have 32 bits
DENSE_ROWS, DENSE_COLUMNS, DENSE_BYTES = 4096, 1 << 16, 1 << 30  # the most in a tile


class Prepared(NamedTuple):
    edges: list[int]  # where each block of rows starts, and the last one ends
    lists: Callable[[int, int], tuple[Array, Array, Array]]  # a block's scores, neighbours and starts


def sparse_product(setup: Setup) -> Iterator[dict[str, Any]]:
    if setup.rehearsal:
        prepare = partial(_sparse, np, scipy.sparse, np.asarray)
    else:
        cupy = setup.backend().xp
        import cupyx.scipy.sparse

        def fetch(array: Array) -> Array:
            return array.get(out=cupyx.empty_pinned(array.shape, array.dtype))

        prepare = partial(_sparse, cupy, cupyx.scipy.sparse, fetch)
    return (_measure("cuSPARSE product", prepare, case) for case in setup.cases())


def dense_product(setup: Setup) -> Iterator[dict[str, Any]]:
    try:
        import torch
    except ImportError as error:
        raise UnavailableError("PyTorch is not installed") from error
    if not (setup.rehearsal or torch.cuda.is_available()):
        raise UnavailableError("PyTorch finds no GPU")
    prepare = partial(_dense, torch, "cpu" if setup.rehearsal else "cuda")
    return (_measure("PyTorch dense product", prepare, case) for case in setup.cases())


def nearest_neighbours(setup: Setup) -> Iterator[dict[str, Any]]:
    """cuML's search, or in a rehearsal scikit-learn's, which takes the same calls."""
    library = "sklearn" if setup.rehearsal else "cuml"
    if not find_spec(library):
        raise UnavailableError(f"{library} is not installed")
    setup.backend()
    sparse = import_module("scipy.sparse" if setup.rehearsal else "cupyx.scipy.sparse")
    prepare = partial(_nearest, import_module(f"{library}.neighbors").NearestNeighbors, sparse)
    return (_measure("cuML NearestNeighbors", prepare, case) for case in setup.cases())


def _nearest(search: Any, sparse: Any, matrix: csr_matrix, k: int) -> Prepared:
    """Brute-force search by cosine distance, which gives unrelated items too, at a distance of 1."""
    by_item, width = sparse.csr_matrix(matrix).T.tocsr(), matrix.shape[1]
    index = search(n_neighbors=min(k + 1, width), metric="cosine", algorithm="brute").fit(by_item)

    def lists(first: int, last: int) -> tuple[Array, Array, Array]:
        distances, neighbours = map(to_host, index.kneighbors(by_item[first:last]))
        return 1 - distances.ravel(), neighbours.ravel(), np.arange(last - first + 1) * distances.shape[1]

    return Prepared([*range(0, width, DENSE_ROWS), width], lists)


def _sparse(xp: Any, sparse: Any, fetch: Callable[[Array], Array], matrix: csr_matrix, k: int) -> Prepared:
    """cuSPARSE's product of unit vectors, and one radix sort of each block by row and score."""
    indices, starts = xp.asarray(matrix.indices), xp.asarray(matrix.indptr)
    buyers = xp.bincount(indices, minlength=matrix.shape[1]).astype(np.float32)
    unit = sparse.csr_matrix((1 / xp.sqrt(buyers[indices]), indices, starts), shape=matrix.shape)
    unit.has_canonical_format = True
    by_item = unit.T.tocsr()
    by_item.has_canonical_format = True

    products = (by_item @ xp.diff(starts).astype(np.float32)) * xp.sqrt(buyers)
    block_of = fetch(products.cumsum(dtype=np.float64)) // PRODUCTS_PER_BLOCK
    edges = [0, *(np.flatnonzero(np.diff(block_of)) + 1).tolist(), matrix.shape[1]]

    def lists(first: int, last: int) -> tuple[Array, Array, Array]:
        scores = by_item[first:last] @ unit
        rows = scores.tocoo(copy=False).row
        order = xp.argsort(rows.astype(np.int64) << 32 | (~scores.data.view(np.uint32)).astype(np.int64))
        kept = order[xp.arange(len(rows), dtype=np.int32) - scores.indptr[rows] <= k]
        lengths = fetch(xp.minimum(xp.diff(scores.indptr), k + 1))
        return fetch(scores.data[kept]), fetch(scores.indices[kept]), np.append(0, lengths.cumsum())

    return Prepared(edges, lists)


def _dense(torch: Any, device: str, matrix: csr_matrix, k: int) -> Prepared:
    """Exact counts from the int8 tensor cores, in tiles that span only the customers of a block's rows."""
    height, width = matrix.shape
    items, order = torch.from_numpy(matrix.indices).to(device).sort()
    customers = torch.repeat_interleave(torch.from_numpy(matrix.indptr).to(device).diff())[order]
    scale = torch.bincount(items, minlength=width + 32).clamp(min=1).float().rsqrt()

    def tile(first: int, last: int, items: Any, places: Any, depth: int) -> Any:
        """Items x customers, padded as the product needs. `items` ascend."""
        begin, end = torch.searchsorted(items, items.new_tensor([first, last])).tolist()
        dense = torch.zeros(_padded(last - first), depth, dtype=torch.int8, device=device)
        dense[items[begin:end] - first, places[begin:end]] = 1
        return dense

    def lists(first: int, last: int) -> tuple[Array, Array, Array]:
        buys = torch.zeros(height, dtype=torch.bool, device=device)
        buys[customers[(items >= first) & (items < last)]] = True
        kept = buys[customers].nonzero()[:, 0]
        depth = _padded(int(buys.sum()))
        entries = items[kept], (buys.cumsum(0) - 1)[customers[kept]], depth

        left, found = tile(first, last, *entries), []
        step = min(DENSE_COLUMNS, _padded(DENSE_BYTES // depth))
        for column in range(0, width, step):
            right = tile(column, min(column + step, width), *entries)
            scores = torch._int_mm(left, right.T)[: last - first] * scale[column : column + len(right)]
            best, places = scores.topk(min(k + 1, len(right)), sorted=False)
            found.append((best, places + column))
        scores, neighbours = (torch.cat(parts, dim=1) for parts in zip(*found, strict=True))
        scores, places = scores.topk(min(k + 1, scores.shape[1]))
        neighbours = neighbours.gather(1, places).clamp(max=width - 1).int()  # padding scores 0
        scores *= scale[first:last, None]
        starts = np.arange(len(scores) + 1) * scores.shape[1]
        return scores.cpu().numpy().ravel(), neighbours.cpu().numpy().ravel(), starts

    return Prepared([*range(0, width, DENSE_ROWS), width], lists)


def _padded(size: int) -> int:
    return max(32, -(-size // 32) * 32)


def _measure(tool: str, prepare: Callable[[csr_matrix, int], Prepared], case: Case) -> dict[str, Any]:
    warm = prepare(case.matrix, case.k)
    warm.lists(*warm.edges[:2])
    del warm
    seconds, share, blocks = _run(prepare, case)
    if seconds < SAMPLE_SECONDS:  # the first run also filled the library's memory pools
        del blocks
        again, share, blocks = _run(prepare, case)
        seconds = min(seconds, again)

    among, lists = [], []
    for (first, last), block in blocks.items():
        among.append(np.flatnonzero((case.items >= first) & (case.items < last)))
        lists.append(
            csr_array(block, shape=(last - first, case.matrix.shape[1]))[case.items[among[-1]] - first]
        )
    report = case.report(tool, scipy.sparse.vstack(lists, "csr"), PEER_TOLERANCE, np.concatenate(among))
    return report | {"seconds": seconds, "sampled": share if share < 1 else None}


def _run(prepare: Callable[[csr_matrix, int], Prepared], case: Case) -> tuple[float, float, dict[Any, Any]]:
    """The seconds for the whole job, the share of its blocks that were done, and those blocks."""
    started = perf_counter()
    edges, lists = prepare(case.matrix, case.k)
    preparing = perf_counter() - started
    spans, blocks = list(pairwise(edges)), {}
    for nth in np.random.default_rng(0).permutation(len(spans)):
        blocks[spans[nth]] = lists(*spans[nth])
        spent, share = perf_counter() - started - preparing, len(blocks) / len(spans)
        if spent / share > PATIENCE and spent > SAMPLE_SECONDS and len(blocks) >= SAMPLE_BLOCKS:
            break
    return preparing + spent / share, share, blocks
