"""TF-IDF and BM25, which let a customer who bought many things say less about each."""

from dataclasses import replace
from math import fsum, sqrt

import numpy as np

from alsobought.contract import Array, Sparse, to_host
from alsobought.contract.arithmetic import at_least, log, where
from alsobought.options.settings import Settings
from alsobought.planning.entries import history_lengths, item_totals, reweighed, spread
from alsobought.planning.fixed_point import NORM_BITS, Vectors
from alsobought.planning.powers import of_counts


def weighted(matrix: Sparse, settings: Settings) -> Sparse:
    """The weights after `--weighting`, as implicit has them: items are documents and customers are words."""
    rarity = spread(_rarity(matrix), matrix.starts, matrix.xp)
    if settings.weighting == "tfidf":
        return reweighed(matrix, lambda weights, piece: matrix.xp.sqrt(weights) * rarity[piece])
    k1, b = settings.weighting_parameters.values()
    halfway = _halfway(matrix, k1, b)
    return reweighed(
        matrix,
        lambda weights, piece: _saturated(weights, halfway.take(matrix.indices[piece]), k1) * rarity[piece],
    )


def weighted_ones(ones: Sparse, settings: Settings) -> tuple[Vectors, Vectors]:
    """Both operands of `weighted` where every weight is 1, with no values in the right one.

    A weight is then a factor of the item times one of the customer. The left operand takes the customer's
    factor twice over, so that counting adds one number along a whole history.
    """
    xp = ones.xp
    ceiling = log(np.float64(ones.width + 1))  # above any rarity
    scale = 2.0 ** (NORM_BITS - int(np.frexp(ceiling * ceiling + 1.0)[1]))
    rarity = _rarity(ones)
    left = replace(ones, values=spread(xp.rint(rarity * rarity * scale).astype(np.int32), ones.starts, xp))
    factors = xp.ones(ones.width)
    if settings.weighting == "bm25":
        k1, b = settings.weighting_parameters.values()
        factors = _saturated(factors, _halfway(ones, k1, b), k1)
    units, squares = factors / sqrt(scale), item_totals(left)
    return Vectors(left, units, squares), Vectors(ones, units, squares)


def _rarity(matrix: Sparse) -> Array:
    """Each customer's inverse document frequency, but 0 for one who bought everything."""
    items = float(max(matrix.width, 1))
    return of_counts(lambda n: at_least(log(items / (1.0 + n)), 0.0), history_lengths(matrix), matrix.xp)


def _halfway(matrix: Sparse, k1: float, b: float) -> Array:
    """For each item, the weight at which BM25 reaches half of its ceiling."""
    totals = item_totals(matrix)
    total = len(matrix.indices) if matrix.values is None else fsum(to_host(totals))
    return k1 * ((1.0 - b) + b * totals * (matrix.width / (total or 1.0)))


def _saturated(weights: Array, halfway: Array, k1: float) -> Array:
    return weights * (k1 + 1.0) / where(weights > 0.0, halfway + weights, 1.0)
