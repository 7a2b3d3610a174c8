"""Recall that allows for ties: a neighbour is right if it scores at least what the true list's last does."""

import numpy as np

from alsobought.contract import Array, Block


def recalls(found: Block, truth: Block) -> Array:
    """For each row whose true list is not empty, the share of it that was found. Scores must be exact."""
    listed = truth.lengths > 0
    last = np.zeros(len(listed), np.float32)
    last[listed] = truth.scores[truth.lengths.cumsum()[listed] - 1]
    owners = np.arange(len(listed)).repeat(found.lengths)
    right = np.bincount(owners[found.scores >= last[owners]], minlength=len(listed))
    return right[listed] / truth.lengths[listed]


def assured(sample: Array) -> float:
    """The mean less two standard errors, which the other rows reach in about 39 draws of 40."""
    return float(sample.mean() - 2 * sample.std(ddof=1) / np.sqrt(len(sample)))
