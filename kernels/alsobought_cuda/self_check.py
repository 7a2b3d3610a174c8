"""A tiny table from the kernels that a job is about to use, compared with the reference's."""

from collections.abc import Iterable

import numpy as np

from alsobought.contract import Array, Block, Job, Namespace, Sparse, Windows, to_host
from alsobought.errors import SelfCheckError
from alsobought_cuda.copying import on_host
from alsobought_cuda.device import Device
from alsobought_cuda.lists import Lists
from alsobought_cuda.sources import Variant
from alsobought_cuda.tuning import TINY, Tuning

CUSTOMERS, ROWS, COLUMNS = 100, 12, 800


def check(device: Device, tuning: Tuning, job: Job) -> None:
    """Try each variant once: at the sizes in use, at sizes that take every path, and with uncut lists."""
    from alsobought_cpu.reference import Reference  # SciPy is slow to import, and there may be no GPU

    variant = Variant.of(job)
    if variant in device.checked or not (job.left.width and job.right.width):
        return
    for sizes, k in ((tuning, 5), (TINY, 5), (TINY, COLUMNS)):
        expected = Reference().run(_miniature(job, k, np))
        lists = Lists(device, sizes, _miniature(job, k, device.xp))
        if _as_bytes(on_host(device.xp, lists, 1)) != _as_bytes(expected):
            raise SelfCheckError("a small table differs from the CPU's")
    device.checked.add(variant)


def _miniature(job: Job, k: int, xp: Namespace) -> Job:
    """Generated purchases under the job's own form, with terms borrowed from its rows and columns."""
    rng = np.random.default_rng(0)
    counting = Variant.of(job).counting

    def operand(bought: Array) -> Sparse:
        starts = np.concatenate([[0], bought.sum(axis=1).cumsum()])
        values = rng.integers(-(2**26), 2**28, starts[-1], np.int32) if counting == "weights" else None
        return Sparse(starts, bought.nonzero()[1].astype(np.int32), values, bought.shape[1]).on(xp)

    def times(matrix: Sparse) -> tuple[Array, Array]:
        pairs = np.sort(rng.integers(0, 30, (len(matrix.indices), 2)))
        return xp.arange(0, pairs.size + 1, 2, dtype=np.int64), xp.asarray(pairs.ravel())

    # From a row that everyone bought to one with a single buyer, and from long histories to short ones.
    left = operand(np.arange(CUSTOMERS)[:, None] < np.geomspace(1, CUSTOMERS, ROWS))
    right = operand(rng.random((CUSTOMERS, COLUMNS)) < np.geomspace(0.01, 0.3, CUSTOMERS)[:, None])
    windows = Windows(*times(left), *times(right), xp.asarray([2, 9]), ordered=False)
    return Job(
        left=left,
        right=right,
        form=job.form,
        row_terms=xp.asarray(_sample(job.row_terms, ROWS)),
        column_terms=xp.asarray(_sample(job.column_terms.T, COLUMNS).T),
        k=k,
        windows=windows if counting == "windows" else None,
    )


def _sample(terms: Array, count: int) -> Array:
    """This many of the terms' rows, evenly spread, and repeated if there are too few."""
    return np.resize(to_host(terms[:: max(1, len(terms) // count)]), (count, terms.shape[1]))


def _as_bytes(blocks: Iterable[Block]) -> list[bytes]:
    return [
        np.concatenate(arrays).tobytes() for arrays in zip(*(block[:-1] for block in blocks), strict=True)
    ]
