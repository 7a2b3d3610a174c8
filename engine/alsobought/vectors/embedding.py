"""Dense item vectors from purchases, whose inner products approximate the cosines."""

import logging
import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.linalg import qr
from scipy.sparse import csr_array

from alsobought.arrays import to_arrow
from alsobought.contract import Array, Sparse
from alsobought.errors import SettingsError
from alsobought.machine import allowed_threads
from alsobought.memory.budget import Budget
from alsobought.options.declaring import sort_keywords
from alsobought.options.method import Embedding
from alsobought.options.reading import Reading
from alsobought.options.scale import Memory
from alsobought.options.settings import Support
from alsobought.output import Output
from alsobought.planning.fixed_point import to_fixed_point
from alsobought.planning.privacy import customers_per_item
from alsobought.reading import read
from alsobought.summary import counted
from alsobought.vectors.threads import in_parts

SPARE_DIMENSIONS = 16  # carried along, so that the last of the wanted ones converge
POWER_STEPS = 4
STRIP = 48  # columns in a thread's product, at most: wider ones take more memory for each customer
NOISE = 1e-3  # of the largest singular value, or of an item's length of 1: what is below is no direction
BYTES_PER_ENTRY = 40  # to weigh the purchases and scale them
BASIS_COPIES = 7  # of float32[items, dimensions]: the basis, its product, the QR's and the result's


def embed(source: Any, *, output: str | os.PathLike[str] | None = None, **options: Any) -> pa.Table:
    """An Arrow table of `item`, `vector` and, with names, `label`, which `build(vectors=...)` takes.

    The source is any that `build` takes. The options are the flags of `embed` with underscores. An item
    with fewer than `min_support` customers gets zeros. With `output`, the table is also written, as Parquet.
    """
    of_reading, *shares = sort_keywords(options, Reading, Embedding, Support, Memory)
    embedding, support = Embedding(**shares[0]), Support(**shares[1])
    budget = Budget(Memory(**shares[2]).limit())
    target = None if output is None else Output(output, [".parquet"], mark="vector")
    purchases = read(source, budget=budget, **of_reading)
    if purchases.from_matrix is not None:
        raise SettingsError("--from-event has no meaning with embed: an item has one vector. Use --to-event.")
    if target:
        target.keep_apart_from(purchases.files)

    matrix, least = purchases.matrix.on(np), support.min_support or purchases.default_min_support
    purpose = f"to embed {purchases.summary.sizes()}"
    budget.require(_memory(matrix, embedding), purpose, "lower --dimensions")
    # Items that only the same customer bought would get the same vector, and so show that history.
    supported = customers_per_item(matrix, purchases.basket_customers if least > 1 else None) >= least
    if least > 1 and (rare := np.count_nonzero(~supported)):
        logging.getLogger("alsobought").info(
            "Zeros for %s with fewer than %s customers; --min-support 1 embeds all.",
            counted(int(rare), "item"),
            least,
        )
    vectors = _projected(_unit_items(matrix, supported), embedding)
    lists = pa.FixedSizeListArray.from_arrays(to_arrow(vectors.ravel()), vectors.shape[1])
    columns = {"item": purchases.items.values, "vector": lists, "label": purchases.labels}
    present = {name: column for name, column in columns.items() if column is not None}
    table = pa.Table.from_arrays(list(present.values()), names=list(present))
    if target:
        with target.drafting() as path:
            pq.write_table(table, path, use_dictionary=False, write_page_checksum=True)
    return table


def _memory(matrix: Sparse, embedding: Embedding) -> int:
    """The most bytes that embedding takes, beyond the purchases."""
    width, threads = (
        min(embedding.dimensions + SPARE_DIMENSIONS, matrix.height, matrix.width),
        allowed_threads(),
    )
    of_items = matrix.width * (BASIS_COPIES * width + 3 * embedding.dimensions)
    of_customers = matrix.height * min(STRIP * threads, width + threads)
    return BYTES_PER_ENTRY * len(matrix.indices) + 4 * (of_items + of_customers) + 40 * width**2


def _unit_items(purchases: Sparse, chosen: Array) -> csr_array:
    """Customers x items, with each `chosen` item at length 1 and the others at 0."""
    matrix, _, squares = to_fixed_point(purchases)
    values = (1 if matrix.values is None else matrix.values) / np.sqrt(squares).take(matrix.indices)
    return matrix.to_scipy(values.astype(np.float32) * chosen.take(matrix.indices))


def _projected(matrix: csr_array, embedding: Embedding) -> Array:
    """The items on the leading left singular vectors, which a randomised subspace iteration finds."""
    vectors = np.zeros((matrix.shape[1], embedding.dimensions), np.float32)
    if not matrix.data.any():
        return vectors
    width = min(embedding.dimensions + SPARE_DIMENSIONS, *matrix.shape)
    basis = np.random.default_rng(embedding.seed).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(POWER_STEPS):
        basis = qr(_cosines_times(matrix, basis), mode="economic", check_finite=False)[0]
    projected = _cosines_times(matrix, basis)
    squares, turns = np.linalg.eigh(basis.T.astype(np.float64) @ projected)
    leading = np.flatnonzero(squares > NOISE**2 * squares[-1])[::-1][: embedding.dimensions]
    vectors[:, : len(leading)] = projected @ (turns[:, leading] / np.sqrt(squares[leading]))
    vectors[np.linalg.norm(vectors, axis=1) < NOISE] = 0
    return vectors


def _cosines_times(matrix: csr_array, basis: Array) -> Array:
    """Each column is summed alone, so the threads change no bit."""

    def strip(columns: slice) -> Array:
        return matrix.T @ (matrix @ basis[:, columns])

    return np.hstack(list(in_parts(strip, basis.shape[1], STRIP, allowed_threads())))
