"""Conditional logistic regression, by Newton's method.

Each customer's items are compared only with each other, so no weight is spent on telling who buys much.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from alsobought.contract import Array

PENALTY = 3.0  # on the squared weights of standardised signals, of which many say nearly the same
MOST_STEPS, SETTLED = 30, 1e-4


class Examples(NamedTuple):
    """Some customers' shortlists."""

    signals: Array  # float32[customers, room, signals]
    filled: Array  # bool[customers, room]
    bought: Array  # float64[customers, room]: how much it counts that the item was then bought, or 0

    def where(self, customers: Array) -> "Examples":
        return Examples(*(each[customers] for each in self))


def fit(examples: list[Examples]) -> Array:
    """The weight of each signal. On products this small, more threads would only wait for each other."""
    with threadpool_limits(1, "blas"):
        return _newton(examples)


def _newton(examples: list[Examples]) -> Array:
    weights = np.zeros(examples[0].signals.shape[2])
    examples = [each.where(useful) for each in examples if (useful := each.bought.any(axis=1)).any()]
    if not examples:
        return weights
    variances = np.mean(
        [each.signals[each.filled].var(axis=0, dtype=np.float64) for each in examples], axis=0
    )
    penalties = PENALTY * variances + 1e-6
    for _ in range(MOST_STEPS):
        slope, curvature = penalties * weights, np.diag(penalties)
        for signals, filled, bought in examples:
            x = signals.astype(np.float64)
            chances = softmax(np.where(filled, x @ weights, -np.inf), axis=1)
            x -= chances[:, None, :] @ x
            x, expected = x.reshape(-1, len(weights)), chances * bought.sum(axis=1, keepdims=True)
            slope -= bought.ravel() @ x
            curvature += (x.T * expected.ravel()) @ x
        step = np.linalg.solve(curvature, slope)
        size = np.abs(step * np.sqrt(variances)).max()
        weights -= step / max(2 * size, 1.0)  # a full step can overshoot
        if size < SETTLED:
            break
    return weights
