import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import alsobought
from alsobought import AlsoboughtError, Recipe, tune
from alsobought.recommending.judging.regression import Examples, fit
from tests.recommending.shops import START, log_of, shop

CUTOFF = START.replace(month=10)


def with_a_label(log, label):
    return log.set_column(log.column_names.index("label"), "label", pa.array([label] * len(log)))


@pytest.mark.parametrize("goal", ["discover", "restock"])
def test_nothing_after_the_cutoff_changes_a_recipe_or_a_recommendation(log, ranked, goal):
    past = log.filter(pc.field("time") < CUTOFF)
    another = with_a_label(
        shop(customers=2000, items=180, seed=1).filter(pc.field("time") >= CUTOFF), "new name"
    )
    recipe, lists = tune(past, goal=goal), alsobought.recommend(past, recipe=ranked[goal])
    assert recipe.tuning["folds"] == 3
    for whole in log, pa.concat_tables([another, past]):
        assert tune(whole, goal=goal, cutoff=CUTOFF) == tune(whole, goal=goal, until=CUTOFF) == recipe
        assert alsobought.recommend(whole, recipe=ranked[goal], until=CUTOFF).equals(lists)
        assert not alsobought.recommend(whole, recipe=ranked[goal]).equals(lists)
        assert tune(whole, goal=goal) != recipe


def test_the_test_rows_of_a_split_change_no_recipe(log):
    train = log.select(["user", "item"]).append_column("part", pa.array(["train"] * len(log)))
    test = pa.table({"user": range(1, 301), "item": range(300), "part": ["test"] * 300})
    assert tune(pa.concat_tables([test, train]), split="part", max_history=15) == tune(train, max_history=15)


def test_it_learns_that_names_matter_where_they_alone_tell_what_is_bought_next():
    # Each customer buys a lamp, and later its shade. Nobody else has bought both, but all shades have sold.
    rows = [(f"first{nth}", f"shade{nth}", f"model{nth} shade", 0) for nth in range(400)]
    rows += [(f"c{nth}", f"lamp{nth}", f"model{nth} lamp", 1) for nth in range(400)]
    rows += [(f"c{nth}", f"shade{nth}", f"model{nth} shade", 2 + nth // 2) for nth in range(400)]
    user, item, label, days = zip(*rows, strict=True)
    log = pa.table(
        {"user": user, "item": item, "label": label, "time": np.datetime64("2024-01-01") + np.array(days)}
    )

    def hit_rate(recipe):
        discover = alsobought.evaluate(log, cutoff="2024-06-01", recipe=recipe, goal="discover").comparisons[
            "discover"
        ]
        return discover.methods["alsobought"].hit_rate.value

    assert hit_rate(None) < 0.1
    assert hit_rate(tune(log, cutoff="2024-06-01")) > 0.9


def test_the_regression_finds_the_weights_that_made_the_choices():
    random, weights = np.random.default_rng(0), np.array([1.5, -0.02, 0.0])
    signals = (random.normal(size=(5000, 12, 3)) * [1, 50, 0]).astype(np.float32)
    filled = np.broadcast_to(np.arange(12) < 10, (5000, 12))
    liking = np.where(filled, signals @ weights + random.gumbel(size=filled.shape), -np.inf)
    chosen = (liking == liking.max(axis=1, keepdims=True)) * 1.0
    assert fit([Examples(signals, filled, chosen)]) == pytest.approx(weights, rel=0.06)


def test_too_few_customers_are_refused():
    with pytest.raises(AlsoboughtError, match="too few to tune on"):
        tune(log_of({"1": "A B C D E", "2": "A B"}))


def test_a_recipe_is_plain_versioned_json(ranked, tmp_path):
    ranked["restock"].save(tmp_path / "recipe.json")
    assert json.loads((tmp_path / "recipe.json").read_text())["recipe_format"] == 1
    assert Recipe.load(tmp_path / "recipe.json") == ranked["restock"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\x80\x04", "is not a recipe"),
        ("[]", "is not a recipe"),
        ('{"k": 5}', "is not a recipe"),
        ('{"recipe_format": 2}', "later release"),
        ('{"recipe_format": 1, "kay": 5}', "'kay'"),
        ('{"recipe_format": 1, "sharpness": "2"}', "sharpness must be a number"),
        ('{"recipe_format": 1, "ranker": {"item.buyers": NaN}}', "item.buyers must be a number"),
    ],
)
def test_a_broken_recipe_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "recipe.json").write_text(text, "latin-1")
    with pytest.raises(AlsoboughtError, match=message):
        Recipe.load(tmp_path / "recipe.json")


def test_restocking_is_not_tuned_on_a_hold_out_which_would_teach_it_never_to_restock(log):
    with pytest.raises(AlsoboughtError, match="buy an item again"):
        tune(log.select(["user", "item"]), goal="restock")
