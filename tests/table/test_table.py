import pickle
import sys

import numpy as np
import pyarrow as pa
import pytest

import alsobought
from alsobought.contract import Block
from alsobought.errors import SettingsError, UnavailableError
from alsobought.options.settings import Settings
from alsobought.table import Table
from alsobought.table.computed import Computed
from tests.table.shops import log_of, random_matrix, table_of

pytestmark = pytest.mark.usefixtures("small_pieces")
TWO_OF_THREE = float(np.float32(2 / 6**0.5))


@pytest.fixture(params=["in memory", "table.parquet", "folder"])
def kept(request, tmp_path):
    """A table as it was built, or as it is loaded again."""

    def keep(table):
        if request.param == "in memory":
            return table
        table.save(tmp_path / request.param)
        return alsobought.load(tmp_path / request.param)

    return keep


def test_rows_are_sorted_by_item_and_rank_with_signed_columns(kept):
    rows = kept(table_of()).to_arrow()
    assert rows.to_pydict() == {
        "item": ["A", "A", "B", "B", "C", "C"],
        "rank": [1, 2, 1, 2, 1, 2],
        "neighbour": ["B", "C", "A", "C", "A", "B"],
        "score": [TWO_OF_THREE, TWO_OF_THREE, TWO_OF_THREE, 0.5, TWO_OF_THREE, 0.5],
        "support": [2, 2, 2, 1, 2, 1],
    }
    assert rows.schema.types == [pa.large_string(), pa.int32(), pa.large_string(), pa.float32(), pa.int32()]


def test_similar_gives_the_start_of_a_list_with_names(kept):
    table = kept(table_of(labels={"A": "Tea", "B": "Milk"}))
    assert table.similar("B", 1) == [("B", 1, "A", TWO_OF_THREE, 2, "Milk", "Tea")]
    assert [row.neighbour_label for row in table.similar("B", 10**30)] == ["Tea", None]
    with pytest.raises(SettingsError, match="n must be"):
        table.similar("B", 0)
    with pytest.raises(SettingsError, match="one item"):
        table.similar(["A", "B"])


@pytest.mark.parametrize("item", ["D", "a", "0", "unknown", ""])
def test_an_item_without_rows_has_an_empty_list(kept, item):
    assert kept(table_of()).similar(item) == []


def test_each_list_comes_back_under_its_own_item_in_any_order(kept):
    table = kept(alsobought.build(random_matrix(), k=5, backend="scipy"))
    rows = table.to_arrow().to_pylist()
    for item in np.random.default_rng(0).permutation(250) % 125:
        expected = [tuple(row.values()) for row in rows if row["item"] == item]
        assert [row[:5] for row in table.similar(item)] == expected
        assert table.similar(f" {item}") == table.similar(float(item)) == table.similar(item)


@pytest.mark.parametrize(
    "ids", [["007", "7", "NA", "null", "1e5", "🍩"], [-5, 9, 10, 9_000_000_000, 2**63 - 1]]
)
def test_ids_come_back_as_they_went_in(kept, ids):
    table = kept(table_of({1: ids}))
    for id in ids:
        assert {row.neighbour for row in table.similar(id)} == set(ids) - {id}


def test_to_scipy_of_a_matrix_keeps_its_column_numbers(kept):
    matrix = random_matrix()
    dense = matrix.toarray().astype(np.float64)
    unit = dense / np.maximum(np.linalg.norm(dense, axis=0), 1)
    cosines = unit.T @ unit
    np.fill_diagonal(cosines, 0)
    lists = kept(alsobought.build(matrix, k=1000, backend="scipy")).to_scipy()
    np.testing.assert_allclose(lists.toarray(), cosines, rtol=1e-6)


def test_to_scipy_of_a_log_is_numbered_by_items_and_leaves_the_table_alone(kept):
    table = kept(table_of({1: ["10", "9", "x"], 2: ["10", "x"]}))
    before = table.to_arrow().to_pydict()
    lists = table.to_scipy()
    assert table.items.to_pylist() == ["9", "x", "10"]
    half = 0.5**0.5
    np.testing.assert_allclose(lists.toarray(), [[0, half, half], [half, 0, 1], [half, 1, 0]], rtol=1e-6)
    lists.data[:] = 0
    assert table.to_arrow().to_pydict() == before


def test_an_empty_table_has_its_columns(kept):
    table = kept(table_of({1: ["A"], 2: ["B"]}))
    assert (len(table), table.similar("A"), table.to_scipy().nnz) == (0, [], 0)
    assert list(table.to_pandas().columns) == ["item", "rank", "neighbour", "score", "support"]


def test_a_pickled_table_has_the_rows_and_no_customer(kept):
    table = kept(table_of({"ada@example.com": ["A", "B"]}))
    pickled = pickle.dumps(table)
    assert b"ada@" not in pickled
    assert pickle.loads(pickled).similar("A") == [("A", 1, "B", 1.0, 1, None, None)]


def test_support_may_be_absent(kept):
    numbers = (np.array([n], np.int32) for n in (0, 1, 2))
    block = Block(*numbers, np.array([0.5], np.float32), None, 1.0)
    table = kept(Table(Computed(alsobought.read(log_of()), Settings(), [block])))
    assert table.similar("A") == [("A", 1, "C", 0.5, None, None, None)]


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "cudf", None)
    with pytest.raises(UnavailableError, match=r"pip install '\.\[cudf\]'"):
        table_of().to_cudf()
