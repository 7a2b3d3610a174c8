import pickle

import numpy as np
import pytest
from scipy import sparse

from alsobought import build, read
from alsobought.errors import InputError, SettingsError
from tests.reading.logs import entries, lists

DENSE = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [0, -3, 0, 0]])
ENTRIES = {(0, 1): 2, (0, 3): 1, (2, 1): -3}


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_every_format_gives_its_entries_with_positions_as_ids(kind, format):
    purchases = read(kind(DENSE).asformat(format))
    assert list(entries(purchases).items()) == list(ENTRIES.items())
    assert (len(purchases.customers), purchases.items.values.to_pylist()) == (3, [0, 1, 2, 3])
    assert (purchases.reading, purchases.default_min_support) == (None, 1)


def test_a_canonical_matrix_is_not_copied():
    matrix = sparse.csr_array(DENSE.astype(np.float32))
    taken = read(matrix).matrix
    assert np.shares_memory(taken.indices, matrix.indices)
    assert np.shares_memory(taken.values, matrix.data)
    assert read(sparse.csr_array(DENSE != 0)).matrix.values is None


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("values", "indices", "starts"),
    [
        ([2, 0, 1, -3], [1, 2, 3, 1], [0, 3, 3, 4]),
        ([1, 2, -3], [3, 1, 1], [0, 2, 2, 3]),
        ([1, 1, 1, 5, -5, -3], [1, 1, 3, 0, 0, 1], [0, 3, 5, 6]),
    ],
    ids=["stored zero", "unsorted", "repeats"],
)
def test_an_untidy_matrix_is_read_as_its_canonical_form_and_left_alone(values, indices, starts, index_type):
    matrix = sparse.csr_array((values, np.array(indices, index_type), np.array(starts, index_type)), (3, 4))
    matrix.has_canonical_format = True  # a stale flag
    before = pickle.dumps(matrix)
    assert list(entries(read(matrix)).items()) == list(ENTRIES.items())
    assert pickle.dumps(matrix) == before


@pytest.mark.parametrize(("value", "expected"), [(np.int8(100), 300), (True, 1)])
def test_repeats_of_a_small_type_do_not_overflow(value, expected):
    assert entries(read(sparse.coo_array((np.full(3, value), ([0] * 3, [0] * 3))))) == {(0, 0): expected}


@pytest.mark.parametrize("value", [np.int8(1), np.int8(100), True, np.float32(1e-40), 1e-300])
def test_a_matrix_s_type_and_scale_do_not_change_its_cosines(install, value):
    assert lists(build(sparse.csr_array(np.full((300, 2), value)), backend=install))[0] == [(1, 1.0, 300)]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_weight_that_is_not_finite_is_refused_by_place(value):
    with pytest.raises(InputError, match="row 1, column 0"):
        read(sparse.csr_array(np.array([[1, 2], [value, 0]])))


def test_what_is_no_purchase_matrix_is_refused():
    outside = sparse.csr_array(DENSE)
    outside.indices[-1] = 4
    for matrix in (outside, sparse.csr_array(DENSE * 1j), sparse.coo_array(DENSE[0]), DENSE):
        with pytest.raises(InputError, match="matrix"):
            read(matrix)
    with pytest.raises(InputError, match="at most 2,147,483,647"):
        read(sparse.csr_array((1, 2**31)))
    with pytest.raises(SettingsError, match="--since has no meaning for a matrix"):
        read(sparse.csr_array(DENSE), since="2024-01-01")


def test_a_saved_matrix_is_read(tmp_path):
    sparse.save_npz(tmp_path / "matrix.npz", sparse.csc_array(DENSE))
    assert entries(read(tmp_path / "matrix.npz")) == ENTRIES
