import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.contract.forms import expected_overlap
from alsobought.planning import expected
from alsobought.planning.expected import REACH, overlap_series


def shop_with_a_robot(robot):
    """Customer 0 bought `robot` items. Item 0 is half of all purchases; 1 to 11 are ever less popular."""
    customers, items = [np.zeros(robot, int)], [np.arange(robot)]
    for item in range(1, 12):
        customers.append(1 + np.arange(2 ** (12 - item)) * item % 300)
        items.append(np.full(2 ** (12 - item), item))
    others = robot + 800
    customers, items = (
        np.concatenate([*customers, 1 + np.arange(others)]),
        np.concatenate([*items, [0] * others]),
    )
    return csr_array((np.ones(len(items), bool), (customers, items)))


def series_of(matrix):
    purchases = alsobought.read(matrix).matrix
    return overlap_series(purchases, purchases)


def exact(matrix, item, neighbours):
    counts, others = matrix.sum(axis=0), matrix.sum(axis=1)[matrix[:, [item]].nonzero()[0]] - 1
    lengths, buyers = np.unique(others, return_counts=True)
    return -buyers @ np.expm1(np.outer(lengths, np.log1p(-counts[neighbours] / counts.sum())))


@pytest.mark.parametrize(("robot", "terms"), [(20, 16), (2000, 32), (100_000, 64)])
def test_the_expected_overlap_is_within_a_millionth(robot, terms):
    matrix = shop_with_a_robot(robot)
    rows, places = series_of(matrix)
    assert rows.shape[1] == terms
    assert matrix[:, [0]].sum() / matrix.nnz == pytest.approx(0.5, abs=0.02)
    for item in range(14):
        ours = expected_overlap(rows[item], places[:14], terms)
        np.testing.assert_allclose(ours, exact(matrix, item, np.arange(14)), rtol=1e-6)


@pytest.mark.parametrize("terms", REACH)
@pytest.mark.parametrize("share", [1e-9, 0.03, 0.3, 1])
def test_each_length_of_series_follows_every_history_as_far_as_it_reaches(terms, share):
    longest, reach = 1e8, REACH[terms] * share
    lengths, places = np.geomspace(1, longest, 200), np.linspace(1e-9, 1, 700)[:, None]
    knee, span = expected.KNEE / longest, np.log1p(reach / expected.KNEE)
    ours = expected_overlap(expected._series_by_length(lengths, terms, knee, span).T, places, terms)
    np.testing.assert_allclose(ours, -np.expm1(-lengths * knee * np.expm1(span * places)), rtol=2e-7)


@pytest.mark.parametrize("robot", [200, 6000])
def test_every_back_end_scores_the_longer_series(robot, install):
    matrix = shop_with_a_robot(robot)
    table = alsobought.build(matrix, measure="chi", only_items=[3, 9, 50], k=4, backend=install)
    for item in (3, 9, 50):
        chance, shared = exact(matrix, item, np.arange(robot)), matrix[:, [item]].T.astype(int) @ matrix
        scores = (shared.toarray()[0] - chance) / np.sqrt(chance)
        scores[item] = 0
        best = np.argsort(-scores, kind="stable")[:4]
        assert [row.neighbour for row in table.similar(item)] == best.tolist()
        assert [row.score for row in table.similar(item)] == pytest.approx(scores[best], rel=1e-5)


def test_a_heavy_buyer_adds_what_the_definition_says_and_not_the_truncated_series():
    """With m = 1000 and P = 0.005 that is 0.993, where three terms of the series give 13.28."""
    matrix = np.zeros((1000, 1002))
    matrix[0, :1001] = matrix[1:10, 1] = matrix[10:, 1001] = 1
    table = alsobought.build(csr_array(matrix), measure="excess", candidates=[1], backend="scipy")
    assert 1 - table.similar(0)[0].score == pytest.approx(1 - 0.995**1000, rel=1e-6)


@pytest.mark.parametrize(("limit", "lowered"), [("REACH", {16: 36.0}), ("FINEST", 1000)])
def test_histories_beyond_the_precision_are_refused(limit, lowered, monkeypatch):
    monkeypatch.setattr(expected, limit, lowered)
    with pytest.raises(alsobought.AlsoboughtError, match=r"customer of 2,000 items.*--max-history"):
        series_of(shop_with_a_robot(2000))
