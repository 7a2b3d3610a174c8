from decimal import Decimal, localcontext
from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chi2_contingency

from alsobought.contract import SLACK
from alsobought.contract.arithmetic import log
from alsobought.contract.forms import EXCESS_FORMS, Likelihood, Ratio
from alsobought.planning.powers import exp2, expm1, log1p, power
from tests.measures.test_expected import series_of, shop_with_a_robot

WIDE = np.geomspace(1e-300, 1e300, 5001)
NEAR_ZERO = np.concatenate([np.geomspace(1e-18, 0.9, 999), -np.geomspace(1e-18, 0.9, 999)])


@pytest.mark.parametrize(
    ("ours", "numpys", "x", "tolerance"),
    [
        (log, np.log, np.concatenate([WIDE, 1 + NEAR_ZERO]), 1e-15),
        (log1p, np.log1p, np.concatenate([WIDE, NEAR_ZERO]), 1e-15),
        (exp2, np.exp2, np.linspace(-1000, 1000, 9973), 1e-15),
        (
            expm1,
            np.expm1,
            np.concatenate([NEAR_ZERO, np.linspace(-1e6, 20, 99), np.linspace(-9, 9, 999)]),
            1e-14,
        ),
        (lambda x: power(x, 0.3), lambda x: x**0.3, np.append(WIDE, 0), 1e-13),
    ],
)
def test_our_own_functions_are_as_precise_as_numpys(ours, numpys, x, tolerance):
    np.testing.assert_allclose(ours(x), numpys(x), rtol=tolerance)


def likelihood(both, first, second, customers):
    with np.errstate(all="ignore"):
        terms = np.array([both, first, second], np.float64)
        return float(Likelihood(float(customers)).score(terms[0], terms[1:2], terms[2], 0.0))


def test_llr_is_scipys_g_statistic():
    for table in np.random.default_rng(0).integers([[1, 0], [0, 1]], [[30, 9], [60, 500]], (300, 2, 2)):
        g, _, _, expected = chi2_contingency(table, correction=False, lambda_="log-likelihood")
        ours = likelihood(table[0, 0], table[0].sum(), table[:, 0].sum(), table.sum())
        assert ours == pytest.approx(g if table[0, 0] > expected[0, 0] else 0, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    "counts", [(1, 1, 1, 2**31 - 1), (250_001, 500_000, 500_000, 10**6), (1001, 10**6, 2 * 10**6, 2 * 10**9)]
)
def test_llr_keeps_its_precision_where_the_usual_sum_cancels(counts):
    both, first, second, everyone = map(Decimal, counts)
    with localcontext(prec=60):
        cells = both, first - both, second - both, everyone - first - second + both, everyone
        margins = first, everyone - first, second, everyone - second
        g = 2 * (sum(k * k.ln() for k in cells if k) - sum(k * k.ln() for k in margins))
    assert likelihood(*counts) == pytest.approx(float(g), rel=1e-9)


def assert_monotone(form, row, d, a, b=(0.0,)):
    """Over a grid of ascending values, most of which no real pair has."""
    d, a, b = np.meshgrid(*(np.array(axis, np.float64) for axis in (d, a, b)), indexing="ij")
    with np.errstate(all="ignore"):
        row = np.array(row, np.float64)
        scores, bounds = (form.score(dots, row, a, b).astype(np.float32) for dots in (d, d * SLACK))
    assert not np.isnan(scores).any()
    best = np.maximum.accumulate(scores, axis=0)
    for axis in (1, 2):
        best = np.flip(np.maximum.accumulate(np.flip(best, axis), axis=axis), axis)
    assert (bounds >= best).all()


@pytest.mark.parametrize("overlap", [-3.0, -1.0, 0.0, 0.6])
def test_a_ratio_is_monotone(overlap):
    values = [0, 1e-200, 0.5, *range(1, 12), 1e9, 1e200]
    for row in product([0, 1, 7, 1e200], repeat=2):
        assert_monotone(Ratio(overlap), row, [0, *range(1, 20), 2.0**62], values, values)


@pytest.mark.parametrize("customers", [1, 2, 23, 10**5, 2**31 - 1])
def test_the_likelihood_is_monotone(customers):
    counts = np.concatenate([np.arange(30), np.geomspace(1, 4 * customers, 150).round()])
    counts = np.unique(np.abs([counts, customers - counts]))
    for buyers in counts[counts <= customers][:: 1 + len(counts) // 30]:
        assert_monotone(Likelihood(float(customers)), [buyers], counts, counts)


@pytest.mark.parametrize("divisor", ["constant", "root", "linear"])
@pytest.mark.parametrize("robot", [20, 2000, 100_000])
def test_the_excess_is_monotone(divisor, robot):
    rows, _ = series_of(csr_array(shop_with_a_robot(robot)))
    form = EXCESS_FORMS[rows.shape[1]](**{divisor: 1.0})
    places = [-1, 0, *np.geomspace(1e-9, 1e-3, 30), *np.linspace(0.002, 1, 400), 1.5, 1e9]
    for row in (*rows[[0, 1, 5, -1]], 0 * rows[0]):
        assert_monotone(form, row, [0, 1, 2, 3, 50, 5000, 1e9], places)
