from dataclasses import replace
from math import log2

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import alsobought
from alsobought import AlsoboughtError, evaluate
from alsobought.memory.budget import Budget
from alsobought.options.recommending import Testing as KeptBack
from alsobought.reading.ledger import Ledger
from alsobought.recommending.judging import baselines
from alsobought.recommending.judging.evaluation import Evaluation
from alsobought.recommending.judging.metrics import intervals
from alsobought.recommending.judging.splitting import trial
from tests.recommending.shops import START, Textbook, lists_of, log_of

CUTOFF = START.replace(month=10)


def trial_of(log, seed=0):
    return trial(Ledger(log, {}), KeptBack(seed=seed), Budget())


def marked(train, test):
    parts = [log_of(train), log_of(test)]
    marks = ["train"] * len(parts[0]) + ["TEST"] * len(parts[1])
    return pa.concat_tables(parts).append_column("part", pa.array(marks))


def test_the_metrics_are_those_of_a_hand_calculation():
    # The bestsellers are A, B, C. Customer 1 wants B and two items that were never sold before; 2 wants D.
    log = marked({"1": "A", "2": "A B", "3": "A B C", "4": "A B C D"}, {"1": "B X Y", "2": "D", "new": "A"})
    restock = evaluate(log, split="part", n=2).comparisons["restock"]
    result = restock.methods["bestsellers"]
    assert (restock.cases, result.hits, result.coverage, result.top_share) == (2, 1, 0.5, 0.5)
    means = [each.value for each in (result.precision, result.hit_rate, result.recall, result.ndcg)]
    assert means == pytest.approx([1 / 4, 1 / 2, 1 / 6, (1 / log2(3)) / (1 + 1 / log2(3)) / 2])
    assert restock.methods["bestsellers-new"].hits == 2


@pytest.mark.parametrize(("entries", "uses"), [(5000, 4), (5000, 10**6), (10**6, 0)])
def test_every_method_scores_the_hits_of_its_definition(log, monkeypatch, entries, uses):
    monkeypatch.setattr(baselines, "ENTRIES_AT_ONCE", entries)
    monkeypatch.setattr(baselines, "FEWEST_USES", uses)
    past, future = log.filter(pc.field("time") < CUTOFF), lists_of(log.filter(pc.field("time") >= CUTOFF))
    owned = Textbook(past).owned
    recent = Textbook(past.filter(pc.field("time") >= CUTOFF.replace(month=9))).owned.sum(axis=0)
    recent = np.pad(recent, (0, owned.shape[1] - len(recent)))
    unit = owned / np.sqrt(owned.sum(axis=0).clip(1))
    again = np.zeros(owned.shape)
    for row in past.group_by(["user", "item", "basket"]).aggregate([]).to_pylist():
        again[row["user"], row["item"]] += 1
    scores = {
        "bestsellers": recent + 0 * again,
        "buy-again": again,
        "bestsellers-new": recent * ~owned,
        "item-to-item-new": (owned @ unit.T @ unit * ~owned).round(9),
    }
    users = [user for user in lists_of(past) if user in future]

    def hits(list_of):
        return sum(len(set(list_of(user)) & set(future[user])) for user in users)

    def best(scores):
        return [item for item in np.argsort(-scores, kind="stable")[:10] if scores[item]]

    comparisons = evaluate(log, cutoff=CUTOFF).comparisons
    for name, each in scores.items():
        assert comparisons["restock"].methods[name].hits == hits(lambda user, each=each: best(each[user])), (
            name
        )
    for goal in "discover", "restock":
        ours = lists_of(alsobought.recommend(past, goal=goal))
        assert comparisons[goal].methods["alsobought"].hits == hits(ours.get)


def test_it_says_plainly_when_a_baseline_wins():
    # Everyone goes on to buy the bestseller, which the table relates to nothing.
    train = (
        {f"fan{nth}": "hit" for nth in range(40)} | {f"c{nth}": "A" for nth in range(30)} | {"both": "A B"}
    )
    discover = evaluate(
        marked(train, {f"c{nth}": "hit" for nth in range(30)}), split="part", n=1, min_support=1
    ).comparisons["discover"]
    assert discover.difference == pytest.approx((-1, -1, -1))
    assert discover.verdict.startswith("The baseline bestsellers-new wins.")


def test_the_product_page_is_scored_with_the_table_of_the_given_settings():
    log = marked({"1": "A B", "2": "A B", "3": "C D"}, {"8": "A B", "9": "C D", "7": "X Y", "6": "A"})
    for min_support, hits in (2, 1), (1, 2):
        evaluation = evaluate(log, split="part", min_support=min_support)
        page = evaluation.comparisons["product-page"]
        assert (page.cases, page.methods["alsobought"].hits) == (3, hits)
    assert list(evaluation.comparisons) == ["product-page"]
    assert "No customer bought both" in evaluation.caveats[0]


def test_an_interval_is_as_wide_as_the_normal_one():
    (interval,) = intervals([np.arange(2500) % 2.0], seed=0)
    assert interval == pytest.approx((0.5, 0.5 - 1.96 * 0.01, 0.5 + 1.96 * 0.01), abs=0.002)


def test_a_hold_out_is_seeded_and_splits_each_history_without_emptying_it(log):
    pairs = log.select(["user", "item"])
    first, again, other = (trial_of(each, seed) for each, seed in [(pairs, 0), (pairs[::-1], 0), (pairs, 1)])
    assert np.array_equal(first.bought.indices, again.bought.indices)
    assert not np.array_equal(first.bought.indices, other.bought.indices)
    for number, items in enumerate(lists_of(pairs).values()):
        past, later = (
            each.indices[each.starts[number] : each.starts[number + 1]]
            for each in (first.past.bought, first.bought)
        )
        assert len(past)
        assert abs(len(later) - 0.2 * len(set(items))) < 1
        assert sorted(first.past.purchases.items[at] for at in [*past, *later]) == sorted(set(items))


def test_without_a_cutoff_the_last_tenth_is_the_test(log):
    test = trial_of(log)
    assert test.past.newest < test.cutoff
    assert len(test.baskets.indices) / len(test.past.baskets.indices) == pytest.approx(1 / 9, abs=0.01)


def test_a_sample_is_stated_and_the_result_loads_as_it_was_saved(log, tmp_path):
    evaluation = evaluate(
        log, holdout=0.3, half_life="30d", sample=40, goal="restock", output=tmp_path / "e.json"
    )
    assert {each.cases for each in evaluation.comparisons.values()} == {40}
    assert evaluation.caveats[0].startswith("40 of ")
    assert evaluation.caveats[1].startswith("No test purchase is a repeat")
    assert Evaluation.load(tmp_path / "e.json") == evaluation


def test_a_recipe_that_saw_the_test_period_is_pointed_out(log):
    def caveats(newest):
        return evaluate(
            log, cutoff=CUTOFF, recipe=replace(alsobought.Recipe(), tuning={"newest": newest})
        ).caveats

    assert caveats("2024-09-30T23:59") == []
    assert "tuned on some of the test purchases" in caveats("2024-10-01")[0]


def test_a_recipe_from_another_hold_out_is_pointed_out_even_if_that_was_larger(log):
    recipe = alsobought.tune(log, holdout=0.3, goal="restock")

    def is_doubted(**testing):
        return "too good" in "".join(evaluate(log, recipe=recipe, goal="restock", **testing).caveats)

    assert not is_doubted(holdout=0.3)
    assert is_doubted(holdout=0.3, seed=1)
    assert is_doubted(holdout=0.1, seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": "2030-01-01"}, "before --cutoff"),
        ({"cutoff": "2020-01-01"}, "at or after --cutoff"),
        ({"cutoff": "1/2/24"}, "--cutoff 1/2/24 is not an ISO date"),
        ({"cutoff": "2024-06-01", "until": "2024-05-01"}, "between --since and --until"),
        ({"cutoff": "2024-06-01", "time": "none"}, "--time COLUMN"),
        ({"cutoff": "2024-06-01", "split": "label"}, "Leave one out"),
        ({"split": "label"}, "never says 'train'"),
        ({"holdout": 1}, "between 0 and 1"),
        ({"holdout": 1e-9}, "nothing to test"),
    ],
)
def test_a_test_that_cannot_be_made_is_refused_with_its_cause(log, options, message):
    with pytest.raises(AlsoboughtError, match=message):
        evaluate(log, **options)


def test_the_summary_names_the_cutoff_and_says_when_there_are_no_times(log, caplog):
    caplog.set_level("INFO", "alsobought")
    evaluate(log)
    assert "at or after the cutoff" in caplog.text
    alsobought.Recommender(log)
    assert "no times" not in caplog.text
    alsobought.Recommender(log, time="none")
    assert "no times" in caplog.text
