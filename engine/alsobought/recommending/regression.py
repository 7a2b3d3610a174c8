"""Logistic regression, by Newton's method."""

import numpy as np
from scipy.special import expit

from alsobought.contract import Array

PENALTY = 10.0  # on the squared weights of standardised signals, of which many say nearly the same
MOST_STEPS, SETTLED = 30, 1e-4
ROWS_AT_ONCE = 1 << 14


def fit(signals: Array, bought: Array) -> Array:
    """The weight of each column of `signals`, and then the constant."""
    means = signals.mean(axis=0, dtype=np.float64)
    spreads = np.sqrt(
        np.einsum("ij,ij->j", signals, signals, dtype=np.float64) / len(signals) - means**2 + 1e-9
    )
    penalties = np.append(np.full(len(means), PENALTY), 1e-6)
    weights = np.append(0 * means, np.log((bought.sum() + 1) / (len(bought) - bought.sum() + 1)))
    for _ in range(MOST_STEPS):
        slope, curvature = penalties * weights, np.diag(penalties)
        for part in (slice(start, start + ROWS_AT_ONCE) for start in range(0, len(bought), ROWS_AT_ONCE)):
            x = np.column_stack([(signals[part] - means) / spreads, np.ones(len(bought[part]))])
            chances = expit(x @ weights)
            slope += (chances - bought[part]) @ x
            curvature += (x.T * (chances * (1 - chances))) @ x
        step = np.linalg.solve(curvature, slope)
        size = np.abs(step).max()
        weights -= step / max(size, 1.0)  # a full step can overshoot where purchases are rare
        if size < SETTLED:
            break
    unscaled = weights[:-1] / spreads
    return np.append(unscaled, weights[-1] - unscaled @ means)
