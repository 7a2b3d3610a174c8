"""Vectors to test on, and their table from a calculation that shares nothing with the product."""

import numpy as np
import pyarrow as pa


def clumps(count=300, dimensions=12, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    centres = random.standard_normal((20, dimensions))[random.integers(20, size=count)]
    return (centres + noise * random.standard_normal((count, dimensions))).astype(np.float32)


def frame(ids, vectors, **columns):
    return pa.table({"item": ids, "vector": [list(map(float, each)) for each in vectors], **columns})


def cosines(vectors):
    """float64, with 0 for an item and itself."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    units = vectors / np.where(lengths > 0, lengths, 1)
    return units @ units.T * (1 - np.eye(len(units)))


def lists(table):
    """The columns that a table of vectors shares with the table of the same numbers as purchases."""
    return table.to_arrow().select(["item", "rank", "neighbour", "score"])
