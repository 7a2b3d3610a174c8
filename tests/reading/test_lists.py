"""Lists of ids, exclusions and catalogues."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from alsobought import read
from alsobought.errors import InputError, SettingsError
from alsobought.reading import read_ids
from tests.reading.logs import baskets, pairs, saved


@pytest.mark.parametrize(
    "content",
    [
        "007\nwhole milk, 1 l\n",
        '\ufeff"007"\r\n\r\n "whole milk, 1 l" \r\n007',
        "SKU\n007\nwhole milk, 1 l\n",
        'stock,StockCode\n3,007\n4,"whole milk, 1 l"\n',
    ],
)
def test_a_file_of_ids_may_have_a_header_and_other_columns(tmp_path, content):
    assert read_ids(saved(tmp_path, content)).values.to_pylist() == ["007", "whole milk, 1 l"]


def test_a_first_id_that_is_an_everyday_word_is_not_taken_for_a_header(tmp_path):
    assert read_ids(saved(tmp_path, "book\nmilk\n")).values.to_pylist() == ["book", "milk"]


@pytest.mark.parametrize("kind", [list, set, iter, np.array, pd.Series, lambda ids: pd.DataFrame({"x": ids})])
def test_ids_may_come_from_any_sequence(kind):
    assert read_ids(kind([10, 9.0, 10])).values.to_pylist() == [9, 10]


def test_exclusions_match_numbers_with_text_and_remark_on_strangers(tmp_path, caplog):
    purchases = read(
        baskets("1: A POST, 2: A B"),
        exclude_items=["POST"],
        exclude_users=saved(tmp_path, "2\n77\n", "erased.txt"),
    )
    assert pairs(purchases) == [("1", "A")]
    assert purchases.summary.left_out == {"--exclude-items": 1, "--exclude-users": 2}
    assert "lacks 1 of the 2 ids in --exclude-users" in caplog.text


def test_an_excluded_customer_s_baskets_go_too():
    assert pairs(baskets("1: A, 2: B") | {"order": [7, 8]}, per="basket", exclude_users=[1]) == [(8, "B")]


def test_an_empty_list_excludes_nobody(tmp_path):
    assert pairs(baskets("1: A"), exclude_users=saved(tmp_path, ""), exclude_items=[]) == [("1", "A")]


LOG = baskets("1: B D, 2: E") | {"description": ["b", "d", "e"]}
CATALOGUE = "id,name,aisle\nA,Apple,fruit\nB,Bread, bakery\nC,Cake,bakery\nD,,\nB,Bread,bakery\n"


def test_a_catalogue_is_aligned_to_the_items_and_its_names_come_first(tmp_path):
    purchases = read(LOG, catalogue=saved(tmp_path, CATALOGUE))
    assert purchases.attribute("Aisle").to_pylist() == ["bakery", None, None]
    assert purchases.labels.to_pylist() == ["Bread", "d", "e"]
    assert read(LOG, catalogue=tmp_path / "log.csv", label="aisle").labels.to_pylist() == [
        "bakery",
        None,
        None,
    ]
    assert read(LOG, catalogue=tmp_path / "log.csv", label="none").labels is None
    with pytest.raises(InputError, match="no column 'colour'"):
        purchases.attribute("colour")
    with pytest.raises(SettingsError, match="--catalogue"):
        read(LOG).attribute("aisle")


def test_unsold_items_join_on_request_unless_they_are_excluded(tmp_path):
    purchases = read(read(LOG, catalogue=saved(tmp_path, CATALOGUE), exclude_items=["C"]), keep_unsold=True)
    assert purchases.items.values.to_pylist() == ["A", "B", "D", "E"]
    assert purchases.labels.to_pylist() == ["Apple", "Bread", "d", "e"]
    assert pairs(purchases) == [("1", "B"), ("1", "D"), ("2", "E")]


def test_a_catalogue_that_contradicts_itself_or_the_log_is_refused():
    purchases = read(LOG, catalogue=pd.DataFrame({"sku": ["B", "B"], "aisle": [1, 2], "tags": [[1], [2]]}))
    with pytest.raises(InputError, match="'B' more than once"):
        purchases.attribute("aisle")
    with pytest.raises(InputError, match="none of the log's items"):
        read(LOG, catalogue={"sku": ["Z"]})


def test_a_catalogue_names_a_matrix_s_columns():
    purchases = read(sparse.eye_array(2), catalogue={"item": [1, 0], "title": ["one", "zero"]})
    assert (purchases.labels.to_pylist(), purchases.default_min_support) == (["zero", "one"], 1)
