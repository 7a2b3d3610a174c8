import json
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.errors import InputError, SettingsError
from alsobought.options import measures
from alsobought.options.settings import Settings
from tests.measures.cases import build
from tests.measures.shops import baskets, listed, shop


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "jaccard", "beta": 0.5}, "--beta has no meaning with --measure jaccard"),
        ({"measure": "dice", "alpha": 0.5}, "--alpha has no meaning with --measure dice"),
        ({"measure": "llr", "shrink": 0}, "--shrink has no meaning with --measure llr"),
        ({"weighting": "bm25", "shrink": 1}, "--shrink has no meaning with --measure count"),
        ({"k1": 2}, "--k1 has no meaning without --weighting"),
        ({"weighting": "tfidf", "b": 0.5}, "--b has no meaning with --weighting tfidf"),
        ({"measure": "lift", "weighting": "bm25"}, "--weighting bm25 has no meaning with --measure lift"),
        ({"measure": "llr", "half_life": "9d"}, "--half-life 9d has no meaning with --measure llr"),
        ({"measure": "chi", "within": "7d"}, "--within 7d has no meaning with --measure chi"),
        ({"measure": "rp3beta", "ordered": True}, "--ordered has no meaning with --measure rp3beta"),
        ({"half_life": "9d", "within": "1d"}, "--half-life 9d has no meaning with --within 1d"),
        ({"text": "name", "within": "1d"}, "--within 1d has no meaning with --text name"),
        ({"text": "name", "measure": "lift"}, "--measure lift has no meaning with --text name"),
        ({"same": "brand", "different": "brand"}, "--same and --different both name brand"),
        ({"within": "0d,1d", "ordered": True}, "--ordered needs a later purchase"),
        ({"measure": "Jacard"}, "Did you mean jaccard"),
        ({"weighting": "idf"}, "Choose from: tfidf, bm25"),
        ({"alpha": 1.5}, "--alpha must be from 0 to 1 with cosine"),
        ({"weighting": "bm25", "b": 2}, "--b must be from 0 to 1"),
        ({"shrink": -1}, "--shrink must be a number from 0"),
        ({"shrink": float("nan")}, "--shrink must be a number from 0"),
        ({"shrink": 10**400}, "--shrink must be a number from 0"),
        ({"min_score": "high"}, "--min-score must be a number"),
        ({"within": 7}, "--within cannot be '7'. Give a number and a unit"),
        ({"within": "1m"}, "--within cannot be '1m'"),
        ({"half_life": "1d,2d"}, "--half-life cannot be '1d,2d'"),
        ({"half_life": "0d"}, "--half-life must be longer than 0"),
        ({"ordered": "no"}, "ordered must be True or False"),
        ({"k": None}, "k must be a whole number"),
    ],
)
def test_a_setting_without_meaning_is_refused_by_name(options, message):
    with pytest.raises(SettingsError, match=message):
        Settings(**options)


@pytest.mark.parametrize(
    "options",
    [{"measure": "lift"}, {"measure": "excess"}, {"within": "1d"}, {"measure": "tversky", "alpha": 2}],
    ids=str,
)
def test_weights_in_the_data_are_refused_where_they_have_no_meaning(options):
    with pytest.raises(SettingsError, match="has no meaning with --weight spent"):
        build(shop(), options | {"weight": "spent"}, "scipy")


def test_a_matrix_of_weights_is_not_counted_in_silence():
    with pytest.raises(SettingsError, match=r"--measure llr has no meaning.*matrix != 0"):
        alsobought.build(csr_array([[2, 1]]), measure="llr", backend="scipy")


@pytest.mark.parametrize(
    "options", [{"measure": "rp3beta"}, {"weighting": "tfidf"}, {"weighting": "bm25"}], ids=str
)
def test_negative_weights_are_refused_where_roots_or_shares_are_taken(options):
    with pytest.raises(InputError, match="item 1 has one of -2"):
        alsobought.build(csr_array([[1, -2], [1, 1]]), backend="scipy", **options)


def test_python_values_round_trip_through_json():
    settings = Settings(
        k=np.int64(3),
        shrink=np.float32(2),
        within=[timedelta(hours=36), "90min", "1w"],
        ordered=np.True_,
        candidates=Path("stock.txt"),
    )
    assert Settings(**json.loads(json.dumps(asdict(settings)))) == settings
    assert settings.spans == [5400 * 10**6, 129_600 * 10**6, 604_800 * 10**6]


def test_a_new_measure_takes_one_function(monkeypatch):
    monkeypatch.setitem(measures.MEASURES, "reverse-confidence", None)

    @measures.measure("c / (n_j + h)", weights=False, shrink=measures.SHRINK)
    def reverse_confidence(pair, shrink):
        return pair.ratio((1, pair.j.n + shrink))

    log, options = baskets("1: A B; 2: B"), {"measure": "reverse-confidence", "shrink": 2, "min_support": 1}
    assert listed(alsobought.build(log, backend="scipy", **options), "A") == {"B": 0.25}
    assert alsobought.explain(log, "A", "B", **options).filled_in == "1 / (2 + 2)"
