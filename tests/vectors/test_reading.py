"""Vectors from files, frames and arrays, and what is refused."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import InputError, SettingsError
from tests.vectors.shapes import clumps, frame

VECTORS = clumps(40)


def build(vectors, **options):
    return alsobought.build(vectors=vectors, k=3, backend="scipy", **options)


def test_every_form_of_the_same_vectors_gives_one_table(tmp_path):
    order = np.random.default_rng(0).permutation(40)
    shuffled = frame(order, VECTORS[order])
    np.save(tmp_path / "v.npy", np.asfortranarray(VECTORS.astype(">f8")))
    fixed = shuffled["vector"].cast(pa.list_(pa.float32(), 12))
    pq.write_table(pa.table({"embedding": fixed, "anything": order}), tmp_path / "v.parquet")
    (tmp_path / "parts").mkdir()
    for start in 0, 25:
        pq.write_table(shuffled.slice(start, 25), tmp_path / "parts" / f"{start}.parquet")
    forms = [
        *(tmp_path / name for name in ("v.npy", "v.parquet", "parts")),
        shuffled,
        pl.from_arrow(shuffled),
        pd.DataFrame({"id": order, "price": 1.0, "e": list(VECTORS[order])}),
        VECTORS.tolist(),
    ]
    expected = build(VECTORS)
    for form in forms:
        table = build(form)
        assert table.to_arrow() == expected.to_arrow()
        assert table.provenance.fingerprint == expected.provenance.fingerprint


def test_ids_stay_opaque_and_labels_follow_them():
    table = build(frame(["7", "007", "NA"], [[1, 0], [1, 1], [0, 1]], label=["Tea", "Jam", None]))
    assert [(each.neighbour, each.neighbour_label) for each in table.similar("007")] == [
        ("7", "Tea"),
        ("NA", None),
    ]


def test_the_caller_s_array_is_left_as_it_was():
    mine = VECTORS.copy()
    build(mine)
    assert np.array_equal(mine, VECTORS)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        ([[1, 2], [3, 4], [np.nan, 1]], "row 2: the vector holds NaN"),
        (frame(["a", "b"], [[1, 2], [np.inf, 1]]), "row 2: the vector holds NaN, infinity"),
        (pa.table({"item": [1, 2], "v": [[1.0, None], [1.0, 2.0]]}), "row 1: .* null"),
        (pa.table({"item": [1, 2, 3], "v": [[1, 2], None, [1, 2]]}), "row 2: the vector has 0 numbers"),
        (frame([1, 2, 3], [[1], [1, 2], [1, 2]]), "row 1: the vector has 1 number, and the others have 2"),
        (frame(["a", "b", " a"], np.ones((3, 2))), "row 3: the item 'a' has a vector already"),
        (frame(["a", None], np.ones((2, 2))), "row 2 has no item id"),
        (pa.table({"item": [1], "user": [2]}), "no single column with a list of numbers"),
        (pa.table({"item": [1], "a": [[2]], "b": [[3]]}), "Of a, b, rename one 'vector'"),
        (pa.table({"vector": [[2]]}), "no single column that is known to hold the item ids"),
        (frame([], []), "no rows"),
        (np.ones(4), r"its shape is \(4,\)"),
        (np.ones((2, 2), complex), "real numbers"),
        ([[1, 2], [3]], "different lengths"),
    ],
)
def test_bad_vectors_are_refused_with_their_place(vectors, message):
    with pytest.raises(InputError, match=message):
        build(vectors)


def test_a_pickled_or_cut_npy_file_is_refused(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[{}]]))
    np.save(tmp_path / "cut.npy", VECTORS)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:300])
    for name in "pickled.npy", "cut.npy":
        with pytest.raises(InputError, match=f"{name} is damaged"):
            build(tmp_path / name)


@pytest.mark.parametrize(
    "option",
    [
        {"min_support": 1},
        {"measure": "lift"},
        {"shrink": 2},
        {"within": "1d"},
        {"since": "2020-01-01"},
        {"item": "a"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_setting_with_no_meaning_for_vectors_is_refused_by_name(option):
    with pytest.raises(SettingsError, match="--" + next(iter(option)).replace("_", "-")):
        build(VECTORS, **option)


def test_the_command_builds_shows_and_verifies_a_table_of_vectors(command, tmp_path):
    np.save(tmp_path / "v.npy", VECTORS)
    np.save(tmp_path / "other.npy", VECTORS[::-1])
    built = command("build --vectors v.npy -o t.parquet -k 3 --backend scipy --json")
    assert (built.status, json.loads(built.out)["rows"]) == (0, 120)
    assert "40 vectors of 12 dimensions" in built.err
    assert alsobought.load("t.parquet").to_arrow() == build(VECTORS).to_arrow()
    assert json.loads(command("similar t.parquet 4 --json").out)[0]["support"] is None
    assert command("verify t.parquet v.npy").status == command("verify t.parquet --vectors v.npy").status == 0
    assert "40 of 40 lists differ" in command("verify t.parquet other.npy").out


def test_verify_asks_again_for_a_catalogue_that_was_a_frame():
    names = {"item": [0], "name": ["Tea"]}
    table = build(VECTORS, catalogue=names)
    assert table.similar(0)[0].item_label == "Tea"
    assert alsobought.verify(table, VECTORS, catalogue=names)
    with pytest.raises(SettingsError, match="does not store its --catalogue"):
        alsobought.verify(table, VECTORS)


def test_the_command_wants_one_input_and_never_writes_over_it(command, orders):
    pq.write_table(frame(range(40), VECTORS), "v.parquet")
    assert "Give one input" in command("build -o t.parquet").err
    assert "Give one input" in command("build orders.csv --vectors v.parquet -o t.parquet").err
    assert "also an input" in command("build --vectors v.parquet -o v.parquet --backend scipy").err
