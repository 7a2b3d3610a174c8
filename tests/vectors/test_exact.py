"""The exact table of vectors keeps the one-table promise."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.vectors import exact, groups
from tests.vectors.shapes import clumps, cosines, frame, lists


@pytest.fixture(autouse=True)
def _small_tiles(backend_name, monkeypatch):
    if backend_name in ("numba-small", "emulated-cuda"):
        for name in ("HOST_TILE", "DEVICE_TILE"):
            monkeypatch.setattr(exact, name, exact.Tile(32, 24))


def near_twins():
    """Their cosines differ by less than a float32 product's error, so only integers can order them."""
    random = np.random.default_rng(1)
    return random.standard_normal(96) + 4e-4 * random.standard_normal((150, 96))


SHAPES = {
    "clumps": clumps(),
    "near twins": near_twins(),
    "ties and zeros": np.random.default_rng(2).integers(-1, 2, (200, 3)),
    "all the same": np.ones((120, 5), np.float32),
    "extreme scales": clumps(100).astype(float) * 10.0 ** np.arange(-250, 250, 5)[:, None],
    "subnormal": clumps(60) * np.float32(1e-40),
    "one item": np.ones((1, 4)),
    "all zeros": np.zeros((5, 4)),
}


@pytest.mark.parametrize("k", [1, 7, 400])
@pytest.mark.parametrize("shape", SHAPES)
def test_lists_are_the_reference_s_for_the_same_numbers_as_weights(install, shape, k):
    vectors = SHAPES[shape]
    expected = alsobought.build(csr_array(vectors.T), k=k, backend="scipy")
    assert lists(alsobought.build(vectors=vectors, k=k, backend=install, threads=3)) == lists(expected)


def test_scores_are_the_highest_cosines_and_support_is_null(install):
    vectors = clumps()
    rows = alsobought.build(vectors=vectors, k=5, backend=install).to_arrow()
    truth = cosines(vectors)
    assert np.allclose(rows["score"], truth[rows["item"], rows["neighbour"]], rtol=0, atol=1e-7)
    assert np.allclose(rows["score"], -np.sort(-truth)[:, :5].ravel(), rtol=0, atol=1e-7)
    assert rows["support"].null_count == len(rows)


def test_zero_and_opposite_vectors_have_no_neighbours(install):
    table = alsobought.build(vectors=[[3, 4], [0, 0], [4, 3], [-1, -1]], backend=install)
    assert table.to_arrow()["neighbour"].to_pylist() == [2, 0]
    assert table.similar(0)[0].score == np.float32(24 / 25)


@pytest.mark.parametrize(
    "options",
    [
        {"candidates": range(0, 90, 3)},
        {"only_items": [5, 80, 7]},
        {"min_score": 0.9},
        {"different": "brand"},
        {"same": "brand"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_filters_act_as_they_do_on_purchases(install, options):
    vectors = clumps(90)
    options = options | {"k": 6, "catalogue": {"item": list(range(90)), "brand": list("abc") * 30}}
    table = alsobought.build(vectors=vectors, backend=install, **options)
    assert lists(table) == lists(alsobought.build(csr_array(vectors.T), backend="scipy", **options))
    assert table.to_arrow()["support"].null_count == len(table) > 0


@pytest.mark.parametrize("large", [1, 20])
@pytest.mark.parametrize(
    "options",
    [{"k": 500}, {"only_items": range(0, 120, 7), "candidates": range(0, 120, 2)}, {"different": "colour"}],
    ids=["uncut", "some", "different"],
)
def test_large_groups_get_the_lists_that_the_sparse_kernels_give(install, monkeypatch, large, options):
    monkeypatch.setattr(groups, "LARGE_GROUP", large)
    random, runs = np.random.default_rng(0), []
    monkeypatch.setattr(groups, "Dense", lambda job, *rest: runs.append(job) or exact.Dense(job, *rest))
    vectors, brands = random.integers(-1, 3, (120, 4)), ["a"] * 70 + ["b"] * 40 + ["c"] * 8 + [None] * 2
    catalogue = {"item": random.permutation(120), "brand": brands, "colour": list("xyz") * 40}
    options = {"k": 6, "same": "brand", "catalogue": catalogue} | options
    table = alsobought.build(vectors=vectors, backend=install, **options)
    assert lists(table) == lists(alsobought.build(csr_array(vectors.T), backend="scipy", **options))
    assert [job.right.width for job in runs[:2]] == [70, 40]


def test_ties_go_to_the_smaller_id_in_any_order_of_rows(install):
    table = alsobought.build(vectors=frame(["10", "X", "b", "9", "a"], np.ones((5, 2))), k=3, backend=install)
    assert [each.neighbour for each in table.similar("X")] == ["9", "a", "b"]


@pytest.mark.parametrize("backend_name", ["emulated-cuda"])
def test_cupy_s_choice_of_product_is_overridden_and_put_back(install, backend, monkeypatch):
    products, seen = backend.xp._core._routines_linalg, set()
    matmul, before = backend.xp.matmul, products.get_compute_type(np.float32)

    def watched(*operands):
        seen.add(products.get_compute_type(np.float32))
        return matmul(*operands)

    monkeypatch.setitem(vars(backend.xp), "matmul", watched)
    products.set_compute_type(np.float32, products.COMPUTE_TYPE_PEDANTIC)  # TF32 cannot be set without a card
    try:
        alsobought.build(vectors=clumps(40), backend=install)
        assert products.get_compute_type(np.float32) == products.COMPUTE_TYPE_PEDANTIC
    finally:
        products.set_compute_type(np.float32, before)
    assert seen == {products.COMPUTE_TYPE_DEFAULT}


@pytest.mark.parametrize("backend_name", ["emulated-cuda"])
def test_auto_moves_vectors_to_the_cpu_when_the_card_s_product_fails(install, backend, monkeypatch, tmp_path):
    def broken(*operands):
        raise RuntimeError("CUBLAS_STATUS_NOT_INITIALIZED")

    monkeypatch.setitem(vars(backend.xp), "matmul", broken)
    outcome = alsobought.build_into(tmp_path / "table.parquet", vectors=clumps(40), k=2)
    assert (outcome.backend, outcome.rows, outcome.search) == ("numba", 80, {"vectors": True})


@pytest.mark.parametrize("backend_name", ["scipy"])
def test_the_scipy_back_end_imports_neither_numba_nor_faiss():
    build = "alsobought.build(vectors=[[1, 2], [2, 1]], backend='scipy')"
    script = f"import sys, alsobought; {build}; assert not {{'numba', 'faiss'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
