import numpy as np
import pytest

from alsobought.approximate.recall import assured, recalls
from alsobought.contract import Block


def block(*lists):
    lengths, scores = np.array([len(each) for each in lists]), np.concatenate(lists).astype(np.float32)
    return Block(np.arange(len(lists)), lengths, None, scores, None, 1.0)


def test_a_tie_with_the_last_counts_and_a_row_with_no_true_list_does_not():
    truth = block([0.9, 0.5, 0.5], [], [0.7, 0.6], [0.3])
    found = block([0.9, 0.5, 0.4], [], [0.7, 0.6], [])
    assert recalls(found, truth).tolist() == [2 / 3, 1, 0]


def test_the_assured_recall_is_two_standard_errors_below_the_mean():
    assert assured(np.array([1, 1, 1, 0.6])) == pytest.approx(0.9 - 2 * 0.2 / 2)
