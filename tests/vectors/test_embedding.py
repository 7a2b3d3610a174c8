"""Item vectors from purchases."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.errors import SettingsError
from benchmarks.datasets import Shape
from tests.table.shops import random_matrix
from tests.vectors.shapes import cosines


def embedded(source, **options):
    return np.stack(alsobought.embed(source, **options)["vector"].to_numpy())


def test_with_dimensions_to_spare_the_vectors_keep_every_cosine():
    matrix = random_matrix(30, 50).multiply(np.arange(1, 31)[:, None]).tocsr()
    vectors = embedded(matrix, dimensions=40)
    assert vectors.shape == (50, 40)
    assert np.allclose(cosines(vectors), cosines(matrix.toarray().T), atol=1e-4)
    assert not vectors[::7].any()  # nobody bought these


def test_few_dimensions_hold_nearly_what_the_true_svd_s_do():
    matrix = Shape(800, 300, 2.5, 0.7, 2, 0.5, 30, clusters=8, clustered=0.8).matrix().toarray()
    best = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0), compute_uv=False)[:8]
    assert np.allclose(np.linalg.norm(embedded(csr_array(matrix), dimensions=8), axis=0), best, rtol=0.02)


def test_the_seed_decides_the_vectors():
    first, again, other = (embedded(random_matrix(), dimensions=4, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [{"dimensions": 0}, {"seed": -1}, {"k": 5}])
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        alsobought.embed(random_matrix(), **options)


def test_the_command_writes_a_file_that_build_takes(command, orders):
    assert command("embed orders.csv -o v.parquet --dimensions 4").status == 0
    assert pq.read_table("v.parquet")["label"].to_pylist() == ["Tea", "Milk", "Jam", "Soap"]
    assert command("build --vectors v.parquet -o t.parquet --backend scipy").status == 0
    first = alsobought.load("t.parquet").similar("A")[0]
    assert (first.neighbour, first.neighbour_label) == ("B", "Milk")
    assert first.score == pytest.approx(2 / 6**0.5, abs=1e-5)
    assert "ends in .parquet" in command("embed orders.csv -o v.npy").err
    assert "also an input" in command("embed v.parquet -o v.parquet --user label").err
