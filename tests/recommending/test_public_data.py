"""The figures that the docs promise."""

import alsobought

CUTOFF = "2011-11-01"


def ours(evaluation, goal):
    return evaluation.comparisons[goal].methods["alsobought"]


def test_on_online_retail_the_baselines_are_exact_and_the_defaults_beat_them(shared_data):
    evaluation = alsobought.evaluate(shared_data / "online_retail.parquet", cutoff=CUTOFF)
    restock = evaluation.comparisons["restock"]
    assert restock.cases == 1544
    assert {name: each.hits for name, each in restock.methods.items() if name != "alsobought"} == {
        "bestsellers": 1867,
        "buy-again": 4227,
        "bestsellers-new": 969,
        "item-to-item-new": 845,
    }
    assert ours(evaluation, "discover").precision.value >= 0.075
    assert ours(evaluation, "restock").precision.value >= 0.32


def test_on_online_retail_a_tuned_recipe_does_better_still(shared_data):
    log = shared_data / "online_retail.parquet"
    evaluation = alsobought.evaluate(log, cutoff=CUTOFF, recipe=alsobought.tune(log, until=CUTOFF))
    assert ours(evaluation, "discover").precision.value >= 0.105
