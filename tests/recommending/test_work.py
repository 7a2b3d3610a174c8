"""Odd logs take about the work of ordinary ones. Work is counted in pair updates, not in seconds."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

import alsobought
from alsobought import AlsoboughtError, Recommender
from alsobought.recommending.runner import Runner
from alsobought.recommending.serving import sources
from tests.recommending.shops import START, log_of, shop

ITEMS = 30_000


@pytest.fixture
def largest_job(monkeypatch):
    """Tune on a log, and give the pair updates of the largest job that this took."""
    updates, blocks = [], Runner.blocks

    def counting(runner, job):
        updates.append(int(np.diff(job.left.starts) @ np.diff(job.right.starts)))
        assert updates[-1] < ITEMS**2 / 4, "the work grows with the square of the items"
        return blocks(runner, job)

    def largest_job(log):
        updates.clear()
        alsobought.tune(log)
        return max(updates)

    monkeypatch.setattr(Runner, "blocks", counting)
    return largest_job


def with_more_items(log, users, label):
    """Early in the year, these users buy items that nobody else has."""
    columns = {"user": users, "item": 1000 + np.arange(ITEMS), "basket": 10**6 + users}
    columns |= {"time": [START] * ITEMS, "label": [label.format(nth) for nth in range(ITEMS)]}
    return pa.concat_tables([log, pa.table(columns, log.schema)])


def test_a_word_in_every_name_adds_no_work(largest_job):
    log, users = shop(customers=3000), 10**4 + np.arange(ITEMS)
    plain, shared = (largest_job(with_more_items(log, users, label)) for label in ("no{}", "acme no{}"))
    assert shared == plain


def test_the_pairs_of_a_huge_history_are_limited(largest_job):
    assert largest_job(with_more_items(shop(customers=3000), np.full(ITEMS, 10**4), "no{}")) < 5 * 10**6


def test_a_history_that_is_too_long_pairs_its_latest_items_and_is_offered_none_of_its_own(monkeypatch):
    monkeypatch.setattr(sources, "LONGEST_HISTORY", 3)
    times = [START + timedelta(days) for days in (4, 1, 3, 0, 2, 0)]
    recommender = Recommender(log_of({"long": "A B C D E", "other": "F"}, time=times), min_support=1)
    assert {row.item for row in recommender.for_cart(["A"]) if row.reason == "also-bought"} == {"C", "E"}
    assert [row.item for row in recommender.for_customer("long")] == ["F"]


@pytest.mark.parametrize("call", [alsobought.evaluate, alsobought.tune])
def test_lists_too_long_to_score_are_refused_with_the_limit(log, call):
    with pytest.raises(AlsoboughtError, match="up to 1,000 items"):
        call(log, n=100_000)
