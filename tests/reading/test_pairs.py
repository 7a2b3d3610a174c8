"""Sorting rows into pairs, against plain Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsobought.reading import pairs

NUMBERS = st.integers(0, 3) | st.integers(2**31 - 4, 2**31 - 2)  # the large ones leave no bits for the rows


def keys_of(rows):
    return pairs.pair_keys(*(np.array([row[at] for row in rows], np.int32) for at in (0, 1)))


@given(st.lists(st.tuples(NUMBERS, NUMBERS, st.integers(-3, 3))))
def test_repeats_are_summed_and_their_times_put_in_order(rows):
    values = {}
    for customer, item, value in sorted(rows):
        values.setdefault(customer * 2**32 + item, []).append(value)
    given = np.array([row[2] for row in rows], np.int64)

    keys, sums = pairs.summed(keys_of(rows), given, np)
    assert list(zip(keys.tolist(), sums.tolist(), strict=True)) == [(k, sum(v)) for k, v in values.items()]
    starts, moments = pairs.timed(keys_of(rows), given, np)
    assert [moments[starts[at] : starts[at + 1]].tolist() for at in range(len(values))] == [
        sorted(set(each)) for each in values.values()
    ]


@given(st.lists(st.tuples(st.integers(2, 6), st.integers(0, 3))))
def test_the_matrix_is_the_same_across_the_edges_of_pieces(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alsobought.contract.sparse.HOST_PIECE", 3)
        matrix = pairs.to_sparse(pairs.distinct(keys_of(rows), np), None, (6, 4), np, first=2)
    customers = np.arange(2, 8).repeat(np.diff(matrix.starts))
    assert list(zip(customers.tolist(), matrix.indices.tolist(), strict=True)) == sorted(set(rows))
