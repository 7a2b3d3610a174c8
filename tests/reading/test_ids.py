import pickle
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsobought import build, read
from alsobought.errors import InputError
from alsobought.ids import Ids
from alsobought.reading.columns import vocabulary
from tests.reading.logs import lists, pairs, saved


def in_id_order(ids):
    return sorted(set(ids), key=lambda id: (len(str(id).encode()), str(id).encode()))


def items_of(column):
    return read({"user": [1] * len(column), "item": column}).items.values.to_pylist()


def test_each_id_comes_back_as_it_went_in(tmp_path, install):
    ids = ["007", "7", "NA", "null", "1e5", str(2**63 - 1), "🙂", "na", "0x7", "+7", "-0"]
    path = saved(tmp_path, "user,item\n" + "".join(f"1, {id} \n" for id in ids))
    assert list(lists(build(path, min_support=1, backend=install))) == in_id_order(ids)


@pytest.mark.parametrize("other", ["007", "0x7", "0xFFFFF", "-0", "+7", "7.5", str(2**64)])
def test_text_that_only_looks_like_a_whole_number_keeps_the_column_text(tmp_path, other):
    assert pairs(saved(tmp_path, f"user,item\n1,7\n1,{other}\n")) == [(1, "7"), (1, other)]


def test_whole_numbers_in_a_text_file_are_integers(tmp_path):
    path = saved(tmp_path, f"user,item\n1,10\n1,9.0\n1,-3\n1,9\n1,{2**63 - 1}\n")
    assert [item for _, item in pairs(path)] == [9, -3, 10, 2**63 - 1]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (np.array([17850.0, np.nan, 3.0]), [3, 17850]),
        (np.array([5, 9_000_000_000]), [5, 9_000_000_000]),
        (np.array([2**31 - 1, 5], np.int32), [5, 2**31 - 1]),
        (np.array([2**64 - 1, 1], np.uint64), ["1", str(2**64 - 1)]),
        (["10", "9"], ["9", "10"]),
        ([1.5, 2.0], ["2", "1.5"]),
        ([71053, "85123A", 71053.0, None, pd.NA], ["71053", "85123A"]),
        ([Decimal("12.00"), Decimal("3.00")], [3, 12]),
        (pd.Categorical(["b", None, "a"], categories=["unused", "b", "a"]), ["a", "b"]),
        (pd.Categorical([30, 4], categories=[30, 4, 1]), [4, 30]),
        (pa.array([UUID(int=255).bytes], pa.uuid()), [UUID(int=255).hex]),
    ],
)
def test_a_frame_s_ids_keep_their_kind(column, expected):
    assert items_of(column) == expected


@pytest.mark.parametrize("column", [np.array([2.0**60]), np.array([2.0**25], np.float32)])
def test_floats_that_lost_digits_are_refused(column):
    with pytest.raises(InputError, match="'item' holds ids that lost digits"):
        items_of(column)


def test_a_column_of_lists_is_refused():
    with pytest.raises(InputError, match="'item' holds list"):
        items_of([[1, 2]])


def test_numbers_in_one_batch_and_text_in_another_are_one_id():
    batches = [["5", "300"], ["A", " 5"], ["300", "6"]]
    log = pa.table({"user": list("abcdef"), "item": pa.chunked_array(batches)})
    assert [item for _, item in pairs(log)] == ["5", "300", "A", "5", "300", "6"]


TEXTS = st.text("ab\0é", max_size=19) | st.text("ab", max_size=9).map(("a" * 250).__add__)


@given(
    st.lists(st.none() | TEXTS) | st.lists(st.none() | st.integers(-(2**63), 2**63 - 1) | st.integers(0, 20))
)
def test_ids_are_numbered_by_length_and_then_by_bytes(column):
    type = pa.large_string() if any(isinstance(id, str) for id in column) else pa.int64()
    ids, numbers = Ids.of_few_repeats(pa.array(column, type))
    expected = in_id_order(id for id in column if id is not None)
    assert ids.values.to_pylist() == expected
    assert numbers.tolist() == [-1 if id is None else expected.index(id) for id in column]
    assert [ids.find(id) for id in expected] == list(range(len(expected)))
    assert ids.at(np.arange(len(expected))) == expected
    assert list(map(pickle.loads(pickle.dumps(ids)).find, expected)) == list(range(len(expected)))
    assert [ids.find(other) for other in ("07", "c", 2**63)] == [None] * 3


@given(st.lists(st.lists(st.none() | TEXTS) | st.lists(st.none() | st.integers(-9, 9)), max_size=5))
def test_a_vocabulary_gives_each_value_one_code(batches):
    words, codes = vocabulary.Vocabulary(), []
    for batch in batches:
        kind = pa.large_string() if any(isinstance(value, str) for value in batch) else pa.int64()
        codes += words.encode(pa.array([None, *batch], kind)[1:]).tolist()
    values = [str(value) for value in words.values().to_pylist()]
    assert len(set(values)) == len(values)
    expected = [None if value is None else str(value) for batch in batches for value in batch]
    assert [values[code] if code >= 0 else None for code in codes] == expected


@pytest.mark.parametrize("kind", [pa.int64(), pa.large_string()])
def test_a_vocabulary_keeps_its_codes_as_it_grows(monkeypatch, kind):
    monkeypatch.setattr(vocabulary, "ARROW_ROWS", 3000)
    monkeypatch.setattr(vocabulary, "PIECE_BYTES", 10_000)
    ids = pa.array(np.random.default_rng(0).integers(1 + np.arange(50_000) // 3) ** 3).cast(kind)
    words = vocabulary.Vocabulary()
    codes = words.encode(ids)
    assert len(words.values()) == len(ids.unique())
    assert words.values().take(codes).equals(ids)


@pytest.mark.parametrize("thousand", ["1,000", "1.000"])
def test_a_thousand_is_not_merged_with_one(tmp_path, thousand):
    assert pairs(saved(tmp_path, f"user;item\n7;1\n7;{thousand}\n")) == [(7, "1"), (7, thousand)]


@pytest.mark.parametrize("missing", [-1.0, [np.float64(-1)]])
def test_a_missing_customer_may_be_given_as_the_float_that_a_frame_holds(missing):
    assert pairs(pd.DataFrame({"user": [-1.0, 7.0], "item": ["A", "B"]}), missing=missing) == [(7, "B")]
