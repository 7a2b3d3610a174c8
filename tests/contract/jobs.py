"""Jobs for tests: made from dense arrays or from a seed, run on any back end, and compared."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from alsobought.contract import Groups, Job, Sparse, Windows
from alsobought.contract.forms import Ratio
from alsobought_cpu.reference import Reference


def sparse(pattern, values=None):
    """`values` is dense like `pattern`, so that an entry can hold 0."""
    matrix = csr_array(pattern)
    matrix.sum_duplicates()
    stored = None if values is None else np.asarray(values)[matrix.nonzero()].astype(np.int32)
    return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), stored, matrix.shape[1])


def squares(matrix):
    weights = None if matrix.values is None else matrix.values.astype(np.float64) ** 2
    return np.bincount(matrix.indices, weights, matrix.width).astype(np.float64)


def ratio_job(left, right=None, *, measure="cosine", **fields):
    right = left if right is None else right
    qi, qj = squares(left), squares(right)
    row, column, overlap = {
        "cosine": ((np.sqrt(qi), 0 * qi), (np.sqrt(qj), 0 * qj), 0.0),
        "jaccard": ((qi, 0 * qi + 1), (0 * qj + 1, qj), -1.0),
        "count": ((0 * qi + 1, 0 * qi), (0 * qj + 1, 0 * qj), 0.0),
        "lift": ((qi + 1, 0 * qi), (qj + 1, 0 * qj), 0.0),
        # Unlike in any real measure, these terms do not follow popularity.
        "arbitrary": ((qi % 3 + 1, qi % 2), (np.arange(len(qj)) % 5 + 1.0, qj % 7), 0.0),
        # Neighbouring classes of popularity differ by less than float32 can show.
        "damped": ((0 * qi + 1, 0 * qi), (qj + 1e8, 0 * qj), 0.0),
    }[measure]
    fields.setdefault("exclusions", Sparse.identity(left.width) if left is right else None)
    fields["k"] = min(fields.get("k", 10), max(right.width, 1))
    return Job(
        left=left,
        right=right,
        form=Ratio(overlap),
        row_terms=np.stack(row, axis=1),
        column_terms=np.stack(column),
        **fields,
    )


def shop(rng, customers, items, *, history=6.0, skew=1.0):
    """bool[customers, items]: histories of very different lengths, from a power law with shuffled ids."""
    popularity = rng.permutation(1 / np.arange(1, items + 1) ** skew)
    lengths = rng.lognormal(np.log(history), 1.0, customers)
    return rng.random((customers, items)) < lengths[:, None] * popularity / popularity.sum()


def random_times(rng, matrix):
    counts = rng.integers(1, 4, len(matrix.indices))
    times = [np.sort(rng.integers(-20, 20, count)) for count in counts]
    return np.concatenate([[0], np.cumsum(counts)]), np.concatenate([np.zeros(0, np.int64), *times])


def random_job(seed, kind, customers=60, items=50):
    """`kind` is counts, weights or windows. Every other part of the job is drawn from the seed."""
    rng = np.random.default_rng(seed)
    height = rng.integers(1, customers + 1)

    def operand(weighted):
        pattern = shop(
            rng,
            height,
            rng.integers(1, items + 1),
            history=rng.choice([2, 6, 30]),
            skew=rng.choice([0, 1, 2]),
        )
        largest = rng.choice([3, 2**31 // (int(np.sqrt(height)) + 1)])
        return sparse(pattern, rng.integers(-largest // 2, largest, pattern.shape) if weighted else None)

    def sometimes():
        return rng.random() < 0.25

    left = right = operand(kind == "weights")
    if sometimes():
        left, right = rng.permutation([left, operand(kind == "weights" and rng.random() < 0.5)])

    fields = {"k": int(rng.choice([1, 2, 3, 10, 40, items])), "min_support": int(rng.choice([1, 1, 1, 2, 3]))}
    if sometimes():
        fields["rows"] = np.flatnonzero(rng.random(left.width) < 0.5).astype(np.int32)
    if sometimes():
        fields["candidates"] = rng.random(right.width) < 0.7
    if sometimes():
        fields["exclusions"] = sparse(rng.random((left.width, right.width)) < 0.2)
    if sometimes():
        fields["groups"] = Groups(*(rng.integers(0, 3, side.width, np.int32) for side in (left, right)))
    if kind == "windows":
        spans = np.sort(rng.choice(12, rng.integers(1, 4), replace=False))
        fields["windows"] = Windows(*random_times(rng, left), *random_times(rng, right), spans, sometimes())
    measures = ["cosine", "cosine", "count", "lift", "arbitrary", "damped"] + ["jaccard"] * (
        kind != "windows"
    )
    return ratio_job(left, right, measure=rng.choice(measures), **fields)


def moved(job, xp):
    """The job with its arrays in a back end's namespace."""

    def move(value):
        if isinstance(value, Sparse):
            return value.on(xp)
        if isinstance(value, Groups | Windows):
            return type(value)(*map(move, value))
        return xp.asarray(value) if isinstance(value, np.ndarray) else value

    fields = {name: move(value) for name, value in vars(job).items()}
    if job.left is job.right:
        fields["left"] = fields["right"]
    return replace(job, **fields)


def run(backend, job):
    """{row: [(neighbour, score, support), ...]}, after checking what every stream of blocks must keep to."""
    blocks = list(backend.run(moved(job, backend.xp)))
    wanted = range(job.left.width) if job.rows is None else job.rows
    assert [row for block in blocks for row in block.rows] == list(wanted)
    progress = [block.progress for block in blocks]
    assert progress == sorted(progress)
    assert not blocks or progress[-1] == 1

    lists = {}
    for block in blocks:
        assert [array.dtype for array in block[:5]] == ["int32", "int32", "int32", "float32", "int32"]
        entries = list(
            zip(block.neighbours.tolist(), block.scores.tolist(), block.support.tolist(), strict=True)
        )
        ends = np.cumsum(block.lengths).tolist()
        assert block.lengths.sum() == len(entries)
        for row, length, end in zip(block.rows.tolist(), block.lengths.tolist(), ends, strict=True):
            lists[row] = entries[end - length : end]
    return lists


def assert_matches_reference(backend, job):
    lists, expected = run(backend, job), run(Reference(), job)
    for row in expected:
        assert lists[row] == expected[row], f"row {row}"
    return lists
