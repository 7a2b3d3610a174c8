"""Whichever way the tuned path takes, it gives the reference's table."""

from dataclasses import replace

import numpy as np
import pytest

from alsobought.contract import Groups, Windows
from alsobought_cpu.reference import Reference
from alsobought_cpu.tuned import Tuned
from alsobought_cpu.tuned.columns import STRIPE, arrange_columns
from tests.contract.jobs import assert_matches_reference, random_job, ratio_job, run, shop, sparse
from tests.cpu.tunings import FORCED, SMALL

MEASURES = ["cosine", "jaccard", "count", "lift", "arbitrary", "damped"]


def assert_every_way_matches(job, tunings=None):
    expected = run(Reference(), job)
    for tuning in tunings or FORCED.values():
        assert run(Tuned(2, tuning), job) == expected, tuning


@pytest.mark.parametrize("kind", ["counts", "weights", "windows"])
def test_random_jobs_match_the_reference_whichever_way_they_go(kind):
    for seed in range(200, 260 if kind == "counts" else 220):
        assert_every_way_matches(random_job(seed, kind, customers=80, items=300))


@pytest.mark.parametrize("k", [1, 5, 60])
@pytest.mark.parametrize("measure", MEASURES)
def test_no_bound_drops_a_neighbour_in_a_long_tail_full_of_ties(measure, k):
    pattern = shop(np.random.default_rng(k), 40, 1200, history=50, skew=0.6)
    assert_every_way_matches(ratio_job(sparse(pattern), measure=measure, k=k))


@pytest.mark.parametrize("measure", MEASURES)
def test_the_corner_and_the_tail_make_one_list(measure):
    rng = np.random.default_rng(5)
    matrix = sparse(shop(rng, 700, 900, history=25, skew=1.2))
    job = ratio_job(matrix, measure=measure, k=7, rows=np.arange(0, 900, 3, dtype=np.int32))
    one_stripe = FORCED["all corner"]._replace(corner_bytes=1.5 * STRIPE / 8 * 700 / len(matrix.indices))
    columns, _ = arrange_columns(job, 1e6, one_stripe)
    assert columns.tail > 0
    assert columns.end - columns.tail == STRIPE

    scanned = one_stripe._replace(scan_cost=0.0, band_cost=0.0)
    groups = rng.integers(0, 3, 900, np.int32)
    for variant in (job, replace(job, min_support=2), replace(job, groups=Groups(groups, groups))):
        assert_every_way_matches(variant, [one_stripe, scanned, one_stripe._replace(narrow_words=0)])


@pytest.mark.parametrize("buyers", [7, 8, 9, 255, 256, 257, 65_535, 65_536, 65_537])
def test_counts_are_exact_in_planes_and_counters_of_every_width(buyers):
    pattern = np.arange(buyers)[:, None] < [buyers, buyers, buyers - 1, 5]
    assert_every_way_matches(ratio_job(sparse(pattern)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("items", [65_534, 65_535, 65_536])
def test_positions_and_lengths_are_exact_at_the_end_of_16_bits(items, weighted):
    rng = np.random.default_rng(items)
    pattern = rng.random((4, items)) < [[1], [0.3], [0.001], [0.001]]
    matrix = sparse(pattern, rng.integers(1, 6, pattern.shape) if weighted else None)
    rows = np.flatnonzero(pattern[2])[:3].astype(np.int32)
    job = ratio_job(matrix, k=items, rows=rows)
    assert_every_way_matches(job, [FORCED["all scanned"], FORCED["all streamed"]])


def test_a_history_may_hold_more_than_65_535_purchases_of_few_items():
    times = np.array([0, 70_000, 70_001]), np.append(np.arange(70_000), 70_005)
    windows = Windows(*times, *times, np.array([5, 6]), False)
    job = ratio_job(sparse([[1, 1]]), measure="count", windows=windows)
    assert run(Tuned(1), job) == {0: [(1, 1.0, 1)], 1: [(0, 1.0, 1)]}


@pytest.mark.parametrize("others", [15, 16, 17, 32])
def test_a_weighted_list_may_stay_short_after_groups_drop_its_best_pairs(others):
    # Item 0 shares its one buyer with 60 items of its own group, and with some `others`, all tied.
    pattern = np.zeros((2, 400), bool)
    pattern[0, : 61 + others] = pattern[1, 61 + others :] = True
    groups = (np.arange(400) > 60).astype(np.int32)
    job = ratio_job(sparse(pattern, 3 * pattern), k=40, groups=Groups(groups, groups))
    assert len(assert_matches_reference(Tuned(1), job)[0]) == others


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("spans", [[0], [3], [1, 4, 40], [10**6]])
def test_customers_who_restock_count_once_in_a_window(spans, ordered):
    rng = np.random.default_rng(spans)
    matrix = sparse(shop(rng, 12, 90, history=30))
    days = [np.sort(rng.choice(120, rng.integers(1, 25), replace=False)) - 60 for _ in matrix.indices]
    times = np.cumsum([0, *map(len, days)]), np.concatenate(days)
    assert_every_way_matches(ratio_job(matrix, windows=Windows(*times, *times, np.array(spans), ordered)))


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("kind", ["counts", "weights"])
def test_the_thread_count_changes_nothing(kind, threads):
    for seed in range(300, 310):
        assert_matches_reference(Tuned(threads, SMALL), random_job(seed, kind, customers=300, items=80))


def test_progress_follows_work_and_not_rows():
    pattern = np.eye(400, dtype=bool)
    pattern[:, :20] = True
    blocks = Tuned(1, SMALL).run(ratio_job(sparse(pattern), k=1))
    assert next(block.progress for block in blocks if block.rows[-1] >= 19) > 0.8
