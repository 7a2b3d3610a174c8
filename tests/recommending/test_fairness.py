"""A test shares no row with the past, no setting moves it, and its score stays with its own table."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import alsobought
from alsobought import AlsoboughtError, build, evaluate, report
from alsobought.recommending.judging import evaluating
from tests.recommending.shops import START, lists_of, shop

CUTOFF = "2024-10-01"
RELEASED = Path(__file__).parents[1] / "released" / "format-1"


def with_parts(train, test):
    marks = pa.array(["train"] * len(train) + ["test"] * len(test))
    return pa.concat_tables([train, test]).append_column("part", marks)


def before_and_after(log):
    earlier = pc.field("time") < START.replace(month=10)
    return log.filter(earlier), log.filter(~earlier)


@pytest.mark.parametrize("dropped", [[], ["time"], ["basket"], ["time", "basket"]])
def test_a_test_row_that_repeats_a_train_row_is_refused_by_its_number(log, dropped):
    train = log.drop_columns(dropped)
    with pytest.raises(AlsoboughtError, match=rf"row {len(log) + 1:,} is marked 'test'.*\(3 such rows"):
        evaluate(with_parts(train, train[5:8]), split="part")


@pytest.mark.parametrize("dropped", [[], ["time"], ["basket"]])
def test_buying_again_at_another_time_or_in_another_order_is_no_repeated_row(log, dropped):
    split = with_parts(*before_and_after(log)).drop_columns(dropped)
    assert evaluate(split, split="part").comparisons["restock"].methods["buy-again"].hits > 0


@pytest.mark.parametrize("testing", [{}, {"cutoff": CUTOFF}, {"holdout": 0.3}, {"split": "part"}], ids=str)
def test_max_history_changes_our_lists_and_neither_the_cases_nor_the_baselines(log, testing):
    log = with_parts(*before_and_after(log))
    whole, cut = (evaluate(log, max_history=most, **testing) for most in (None, 6))
    assert cut.protocol == whole.protocol
    for name, comparison in whole.comparisons.items():
        assert cut.comparisons[name].cases == comparison.cases
        for method, result in comparison.methods.items():
            assert (cut.comparisons[name].methods[method] == result) == (method != "alsobought")


def test_under_max_history_the_lists_that_are_scored_are_those_of_recommend(log):
    past, future = before_and_after(log)
    recommender, owned, later = alsobought.Recommender(past, max_history=9), lists_of(past), lists_of(future)
    wanted = {user: set(later[user]) - set(owned[user]) for user in owned.keys() & later.keys()}
    hits = sum(row.item in items for user, items in wanted.items() for row in recommender.for_customer(user))
    discover = evaluate(log, cutoff=CUTOFF, max_history=9).comparisons["discover"]
    assert (discover.cases, discover.methods["alsobought"].hits) == (len(wanted), hits)


def test_a_recipe_tuned_under_the_same_max_history_and_hold_out_is_not_doubted(log):
    options = {"holdout": 0.3, "max_history": 12}
    assert "too good" not in "".join(evaluate(log, recipe=alsobought.tune(log, **options), **options).caveats)


def test_batches_of_cases_change_no_figure(log, monkeypatch):
    expected = evaluate(log)
    monkeypatch.setattr(evaluating, "PLACES_AT_ONCE", 170)
    assert evaluate(log) == expected


@pytest.mark.parametrize(
    ("scored", "built", "message"),
    [
        (
            {},
            {"measure": "lift"},
            "scored one with --measure cosine, and this one was built with --measure lift",
        ),
        ({"k": 5}, {}, "-k 5"),
        ({"min_support": 1}, {}, "--min-support 1"),
        ({}, {"candidates": range(50)}, "without --candidates"),
        ({}, {"half_life": "9d"}, "without --half-life"),
        ({}, {"per": "basket"}, "its purchases are not"),
        ({"max_history": 9}, {}, "its purchases are not"),
        ({}, {"since": "2024-03-01"}, "its purchases are not"),
    ],
)
def test_a_report_refuses_the_evaluation_of_other_settings(log, tmp_path, scored, built, message):
    evaluate(log, output=tmp_path / "scores.json", **scored)
    with pytest.raises(AlsoboughtError, match=message):
        report(build(log, **built), tmp_path / "report.html", evaluation=tmp_path / "scores.json")
    assert not (tmp_path / "report.html").exists()


def test_a_report_refuses_the_evaluation_of_another_log(log, tmp_path):
    with pytest.raises(AlsoboughtError, match="its purchases are not"):
        report(build(shop(seed=1)), tmp_path / "report.html", evaluation=evaluate(log))


CATALOGUE = pa.table({"item": range(125), "text": [f"kind{item % 6} no{item}" for item in range(125)]})


@pytest.mark.parametrize(
    ("both", "only_built"),
    [
        ({}, {}),
        ({}, {"alpha": 0.5, "min_support": 2, "until": CUTOFF}),
        ({"max_history": 9, "per": "basket"}, {}),
        ({"half_life": "7d"}, {"half_life": "1w"}),
        ({"catalogue": CATALOGUE}, {}),
        ({"catalogue": CATALOGUE, "text": "text"}, {}),
    ],
)
def test_a_report_shows_the_evaluation_of_its_own_log_and_settings(log, tmp_path, both, only_built):
    undated = pa.Table.from_pylist([{"user": 1, "item": 119, "basket": 10**6}], log.schema)
    log = pa.concat_tables([log, undated])
    evaluate(log, cutoff=CUTOFF, output=tmp_path / "scores.json", **both)
    report(build(log, **both | only_built), tmp_path / "report.html", evaluation=tmp_path / "scores.json")
    assert '"product-page"' in (tmp_path / "report.html").read_text()


def test_a_released_evaluation_opens_and_claims_no_score_for_the_table(tmp_path):
    assert "product-page" in json.loads((RELEASED / "evaluation.json").read_text())["comparisons"]
    report(RELEASED / "table.parquet", tmp_path / "report.html", evaluation=RELEASED / "evaluation.json")
    page = (tmp_path / "report.html").read_text()
    assert "item-to-item-new" in page
    assert "does not record its settings" in page
    assert '"product-page"' not in page
