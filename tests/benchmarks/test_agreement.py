"""The benchmark's check of answers accepts any order of ties, and nothing that is wrong."""

import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix

from benchmarks import agreement

# Item 0's cosines with items 1 to 4 are 0.707, 0.707, 0.5 and 0.
BOUGHT = csr_matrix(np.array([[1, 1, 0, 1, 0], [1, 0, 1, 0, 0], [0, 0, 0, 1, 1]], np.float32))
TIE = 0.5**0.5


@pytest.mark.parametrize(
    ("listed", "right"),
    [
        ([0, TIE, 0, 0, 0], True),
        ([1, 0, TIE, 0, 0], True),
        ([0, 0, 0, 0.5, 0], False),
        ([0, 0, 0, TIE, 0], False),
        ([0, 0, 0, 0, TIE], False),
        ([0, 0.7, 0, 0, 0], False),
        ([1, 0, 0, 0, 0], False),
    ],
)
def test_only_a_true_top_one_agrees(listed, right):
    items = np.array([0])
    deviation = agreement.deviation(csr_array([listed]), agreement.true_cosines(BOUGHT, items), items, k=1)
    assert (deviation <= agreement.PEER_TOLERANCE) == right
