"""The figures that the docs promise."""

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

import alsobought
from tests.recommending.shops import lists_of

CUTOFF = "2011-11-01"


def ours(evaluation, goal):
    return evaluation.comparisons[goal].methods["alsobought"]


def test_on_online_retail_the_baselines_are_exact_and_the_defaults_beat_them(shared_data):
    evaluation = alsobought.evaluate(shared_data / "online_retail.parquet", cutoff=CUTOFF, min_support=1)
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


def test_on_gowalla_a_tuned_recipe_passes_lightgcn(shared_data):
    log = pq.read_table(shared_data / "gowalla.parquet")
    train, test = (log.filter(pc.field("split") == part) for part in ("train", "test"))
    wanted = lists_of(test)

    def recall(recipe):
        lists = lists_of(alsobought.recommend(train, n=20, recipe=recipe, min_support=1))
        return np.mean([len(set(lists[user]) & set(items)) / len(items) for user, items in wanted.items()])

    assert recall(None) >= 0.175
    assert recall(alsobought.tune(train, n=20, min_support=1)) >= 0.185


def test_on_online_retail_no_row_per_basket_rests_on_one_customer(shared_data):
    log = pq.read_table(shared_data / "online_retail.parquet").to_pandas().query("Quantity > 0")
    log["who"] = log["CustomerID"].astype(str).where(log["CustomerID"].notna(), "guest " + log["InvoiceNo"])
    orders = log.groupby("StockCode")["InvoiceNo"].agg(set).to_dict()
    who = dict(zip(log["InvoiceNo"], log["who"], strict=True))
    rows = alsobought.build(shared_data / "online_retail.parquet", per="basket", k=10).to_pandas()
    pairs = zip(rows["item"], rows["neighbour"], strict=True)
    assert not sum(len({who[order] for order in orders[a] & orders[b]}) < 2 for a, b in pairs)
