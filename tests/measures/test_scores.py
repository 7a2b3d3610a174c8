import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.options.measures import MEASURES
from tests.measures.cases import CASES, PLAIN, build, digest
from tests.measures.shops import shop
from tests.measures.textbook import Textbook

DIGESTS = json.loads(Path(__file__).with_name("digests.json").read_text())


@cache
def seeded(name, nth):
    """Short lists make the back ends' shortcuts matter; a full one shows every score."""
    seed = 1 + 3 * list(CASES).index(name) + nth
    log = shop(seed)
    options = CASES[name] | [{"k": 1, "min_support": 1}, {"k": 5}, {"k": 100, "min_support": 1}][nth]
    return log, options, Textbook(log, options)


def test_every_measure_has_a_case():
    assert PLAIN.split() == list(MEASURES)


@pytest.mark.parametrize("name", CASES)
def test_lists_agree_with_a_dense_calculation(name, install):
    for nth in range(3):
        log, options, textbook = seeded(name, nth)
        textbook.check(build(log, options, install))


@pytest.fixture(scope="module")
def long_tail():
    return shop(seed=4, customers=1500, items=1200, longest=150)


@pytest.mark.parametrize("name", CASES)
def test_the_tuned_paths_shortcuts_drop_no_neighbour_from_a_long_tail(name, long_tail):
    options = CASES[name] | {"k": 3, "min_support": 1}
    assert build(long_tail, options, "numba").to_arrow() == build(long_tail, options, "scipy").to_arrow()


@pytest.mark.parametrize("name", CASES)
def test_the_table_has_its_committed_digest(name, install):
    assert digest(name, install) == DIGESTS[name]


@pytest.mark.parametrize("name", ["weighted rp3beta", "half-life bm25", "two kinds chi", "graded windows"])
def test_the_order_of_the_lines_changes_no_bit(name):
    log = shop()
    shuffled = log.take(np.random.default_rng(0).permutation(len(log)))
    assert build(shuffled, CASES[name], "scipy").to_arrow() == build(log, CASES[name], "scipy").to_arrow()


def digests_elsewhere(backend, names, **environment):
    printed = subprocess.run(
        [sys.executable, "-m", "tests.measures.cases", backend, *names],
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(printed.stdout)


def test_digests_hold_without_numpys_vector_instructions():
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    assert digests_elsewhere("scipy", [], NPY_DISABLE_CPU_FEATURES=" ".join(found)) == DIGESTS


def test_digests_hold_when_numba_compiles_for_a_generic_processor():
    """One case for each score form, as each must be compiled anew."""
    names = ["cosine", "jaccard", "llr", "chi", "weighted cosine"]
    assert digests_elsewhere("numba", names, NUMBA_CPU_NAME="generic") == {
        name: DIGESTS[name] for name in names
    }


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("rows", [[[1, 0, 0], [0, 1, 0], [0, 0, 0]], [[1], [1]]], ids=["apart", "one item"])
def test_items_that_share_no_buyer_give_an_empty_table(measure, rows, install):
    assert len(alsobought.build(csr_array(rows), measure=measure, backend=install)) == 0


def test_customers_with_no_purchase_do_not_count_toward_lift():
    table = alsobought.build(csr_array([[1, 1, 0], [0, 0, 1], [0, 0, 0]]), measure="lift", backend="scipy")
    assert table.similar(0)[0].score == 2


def test_weights_at_far_apart_scales_keep_their_scores(install):
    matrix = csr_array(np.array([[1.0, 3.0], [2.0, 4.0]]) * [1e-30, 1e30])
    assert alsobought.build(matrix, measure="count", backend=install).similar(0)[0].score == 11


def test_only_plain_cosine_takes_weights_whose_squares_leave_float64():
    matrix = csr_array(np.array([[3.0, 4.0], [4.0, 3.0]]) * [1, 1e200])
    assert alsobought.build(matrix, backend="scipy").similar(0)[0].score == np.float32(0.96)
    with pytest.raises(alsobought.AlsoboughtError, match="weights of item 1 are too"):
        alsobought.build(matrix, measure="jaccard", backend="scipy")


@pytest.mark.filterwarnings("error")
def test_a_divisor_beyond_float64_leaves_no_score():
    matrix = csr_array([[1.0, 1e100]])
    assert alsobought.build(matrix, measure="rp3beta", beta=4, backend="scipy").similar(0) == []


@pytest.mark.parametrize("measure", ["cosine", "jaccard", "tversky"])
@pytest.mark.parametrize("largest", [5, 2**15 - 1, 2**15, 2**24])
def test_whole_weights_score_as_the_same_weights_do_in_another_unit(measure, largest):
    rng = np.random.default_rng(largest)
    weights = rng.integers(-largest, largest, (60, 20), endpoint=True) * (rng.random((60, 20)) < 0.4)
    weights[0, 0] = largest
    whole, fractions = (
        alsobought.build(csr_array(each), measure=measure, backend="scipy").to_arrow()
        for each in (weights, weights / 2**30)
    )
    assert len(whole) > 100
    assert whole.equals(fractions)
