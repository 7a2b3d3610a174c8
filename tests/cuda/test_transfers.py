"""Arrays on their way to the card and back, and matrices that are checked there."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

import alsobought
from alsobought.contract import to_host, transferred, transfers
from alsobought.errors import InputError
from tests.cuda.emulated import ON_CUDA

pytestmark = ON_CUDA


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr(transfers, "PIECE_BYTES", 512)


def matrix_of(dtype=np.float32, index_type=np.int32, ones=False):
    matrix = random_array((300, 40), density=0.2, format="csr", random_state=0)
    values = np.ones(matrix.nnz) if ones else np.ceil(matrix.data * 5)
    entries = values.astype(dtype), matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    return csr_array(entries, shape=matrix.shape)


@pytest.mark.parametrize("size", [0, 1, 32, 33, 127, 128, 129, 5000])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float64])
def test_an_array_comes_back_as_it_went(backend, dtype, size):
    array = (np.random.default_rng(size).random(2 * size) * 255).astype(dtype)[::2]
    there, nothing = transferred([array, None], backend.xp, 3)
    [back] = transferred([there], backend.xp, 3)
    assert nothing is None
    assert to_host(there).tobytes() == back.tobytes() == array.tobytes()


@pytest.mark.parametrize("ones", [True, False])
@pytest.mark.parametrize(("dtype", "index_type"), [("f4", "i4"), ("f8", "i8"), ("i1", "i4"), ("?", "i4")])
def test_a_matrix_is_checked_on_the_card_and_uploaded_once(backend, install, dtype, index_type, ones):
    matrix = matrix_of(dtype, index_type, ones)
    purchases = alsobought.read(matrix, xp=backend.xp)
    assert purchases.on(backend.xp).matrix is purchases.uploaded
    assert (purchases.matrix.xp, purchases.fingerprint) == (np, alsobought.read(matrix).fingerprint)
    table = alsobought.build(matrix, backend=install)
    assert table.to_arrow() == alsobought.build(matrix, backend="scipy").to_arrow()


@pytest.mark.parametrize(
    ("array", "value"), [("data", 0), ("data", 1e-40), ("data", -2), ("indices", 0), ("indices", 39)]
)
def test_an_untidy_matrix_gives_the_table_that_it_gives_on_the_cpu(install, array, value):
    matrix = matrix_of()
    getattr(matrix, array)[matrix.indptr[150] + 1] = value
    table = alsobought.build(matrix, backend=install)
    assert table.to_arrow() == alsobought.build(matrix, backend="scipy").to_arrow()


@pytest.mark.parametrize(
    ("array", "value", "message"),
    [
        ("data", np.nan, "NaN or infinity"),
        ("data", -np.inf, "NaN or infinity"),
        ("indices", 40, "outside its columns"),
        ("indices", -1, "outside its columns"),
        ("indptr", 0, "row offsets"),
    ],
)
def test_a_damaged_matrix_is_refused(install, array, value, message):
    matrix = matrix_of()
    getattr(matrix, array)[200] = value
    with pytest.raises(InputError, match=message):
        alsobought.build(matrix, backend=install)
