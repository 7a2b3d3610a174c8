"""The places where counters wrap, tiles end and lists run out."""

from dataclasses import replace

import numpy as np
import pytest

from alsobought.contract import Sparse, Windows
from tests.contract.jobs import assert_matches_reference, moved, ratio_job, run, shop, sparse


def test_twins_list_each_other_and_not_themselves(backend):
    assert run(backend, ratio_job(sparse(np.ones((4, 2))), k=1)) == {0: [(1, 1.0, 4)], 1: [(0, 1.0, 4)]}


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_a_matrix_without_entries_gives_empty_lists(backend, shape):
    assert run(backend, ratio_job(sparse(np.zeros(shape)))) == {row: [] for row in range(shape[1])}


def test_no_chosen_rows_and_no_candidates_give_nothing(backend):
    matrix = sparse(np.ones((2, 3)))
    assert run(backend, ratio_job(matrix, rows=np.zeros(0, np.int32))) == {}
    assert run(backend, ratio_job(matrix, candidates=np.zeros(3, bool))) == {0: [], 1: [], 2: []}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("buyers", [255, 256, 65_535, 65_536, 65_537])
def test_support_is_exact_where_a_counter_would_wrap(backend, buyers, weighted):
    pattern = np.ones((buyers, 2))
    job = ratio_job(sparse(pattern, 3 * pattern if weighted else None), rows=np.array([0], np.int32))
    assert run(backend, job) == {0: [(1, 1.0, buyers)]}


@pytest.mark.parametrize(
    "items", [31, 32, 33, 63, 64, 65, 255, 256, 257, 511, 512, 513, 65_535, 65_536, 65_537]
)
def test_the_last_item_is_found_whatever_the_item_count(backend, items):
    pattern = np.zeros((3, items), bool)
    pattern[0] = pattern[1:, [0, -1]] = True
    job = ratio_job(sparse(pattern), k=3, rows=np.array([0, items - 1], np.int32))
    single = float(np.float32(1 / np.sqrt(3)))
    assert run(backend, job) == {
        0: [(items - 1, 1.0, 3), (1, single, 1), (2, single, 1)],
        items - 1: [(0, 1.0, 3), (1, single, 1), (2, single, 1)],
    }


@pytest.mark.parametrize("k", [1, 2049, 5000, 6000])
def test_lists_are_full_for_any_k(backend, k):
    pattern = np.random.default_rng(k).random((8, 6000)) < 0.5
    pattern[0] = True
    lists = assert_matches_reference(
        backend, ratio_job(sparse(pattern), k=k, rows=np.array([7, 99], np.int32))
    )
    assert [len(found) for found in lists.values()] == [min(k, 5999)] * 2


def test_min_support_acts_before_the_cut(backend):
    # Item 1 scores 0.71 from one shared buyer, and item 2 scores 0.5 from two.
    pattern = np.zeros((8, 3), bool)
    pattern[:2, 0] = pattern[0, 1] = pattern[:, 2] = True
    assert run(backend, ratio_job(sparse(pattern), k=1))[0][0][0] == 1
    assert run(backend, ratio_job(sparse(pattern), k=1, min_support=2))[0] == [(2, 0.5, 2)]


def test_an_entry_of_value_zero_counts_in_the_support(backend):
    assert run(backend, ratio_job(sparse(np.ones((2, 2)), [[5, 5], [0, 0]])))[0] == [(1, 1.0, 2)]


def test_dot_products_use_all_of_62_bits(backend):
    largest = 2**31 - 1
    job = ratio_job(sparse(np.ones((1, 3)), [[largest, largest, -largest]]), measure="count")
    assert run(backend, job) == {0: [(1, 2.0**62, 1)], 1: [(0, 2.0**62, 1)], 2: []}


def test_scores_below_float32_are_zero_and_those_above_it_are_infinite(backend):
    job = ratio_job(sparse([[1]]), sparse([[1, 1, 1, 1]]), measure="count")
    divisors = [2.0**126, 2.0**126 * (1 + 2.0**-40), 2.0**140, 2.0**-200]
    job = replace(job, column_terms=np.array([divisors, [0.0] * 4]))
    assert run(backend, job) == {0: [(3, np.inf, 1), (0, 2.0**-126, 1)]}


def test_the_top_10_is_the_start_of_the_top_100(backend):
    matrix = sparse(shop(np.random.default_rng(1), 40, 150, history=20))
    short, long = (run(backend, ratio_job(matrix, k=k)) for k in (10, 100))
    assert any(len(found) == 100 for found in long.values())
    assert short == {row: found[:10] for row, found in long.items()}


def test_a_job_is_left_unchanged_and_a_stopped_one_spoils_nothing(backend):
    matrix = sparse(shop(np.random.default_rng(2), 40, 150, history=20))
    frozen = Sparse(matrix.starts.copy(), matrix.indices.copy(), None, matrix.width)
    frozen.starts.flags.writeable = frozen.indices.flags.writeable = False
    job = ratio_job(frozen)
    blocks = backend.run(moved(job, backend.xp))
    next(blocks)
    blocks.close()
    assert_matches_reference(backend, job)
    assert np.array_equal(frozen.indices, matrix.indices)


@pytest.mark.parametrize("ordered", [False, True])
def test_a_window_reaches_from_the_earliest_time_to_the_latest(backend, ordered):
    times = np.arange(4), np.array([-(2**61), 0, 2**61])
    windows = Windows(*times, *times, np.array([2**61, 2**62]), ordered)
    lists = run(backend, ratio_job(sparse(np.ones((1, 3))), measure="count", windows=windows))
    assert lists[0] == [(1, 2.0, 1), (2, 1.0, 1)]
    assert lists[2] == ([] if ordered else [(1, 2.0, 1), (0, 1.0, 1)])
