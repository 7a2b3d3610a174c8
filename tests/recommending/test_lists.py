from collections import Counter
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought import AlsoboughtError, Recommender
from tests.recommending.shops import Textbook, lists_of, log_of

CATALOGUE = pa.table({"item": range(125), "kind": [f"kind{item % 6}" for item in range(125)]})
VARIED = {"catalogue": CATALOGUE, "group": "kind", "max_per_group": 2}


def test_a_customer_with_one_rare_item_gets_a_full_list_that_says_where_each_came_from(install):
    histories = {"thin": "rare", "other": "rare twin"}
    histories |= {f"c{nth}": " ".join(f"i{item:02}" for item in range(nth)) for nth in range(3, 15)}
    rows = alsobought.recommend(log_of(histories), min_support=1, backend=install).to_pylist()
    thin = [(row["item"], row["reason"], row["because"]) for row in rows if row["user"] == "thin"]
    assert thin == [("twin", "also-bought", "rare")] + [(f"i{item:02}", "popular", None) for item in range(9)]


def test_an_unknown_customer_gets_what_sold_lately(log, ranked):
    popularity = Textbook(log).popularity
    for recipe in None, ranked["restock"]:
        listed = Recommender(log, recipe=recipe).for_customer("nobody")
        assert [row.item for row in listed] == np.argsort(-popularity)[:10].tolist()
        assert {(row.user, row.reason, row.because) for row in listed} == {("nobody", "popular", None)}


def test_a_customer_is_found_however_the_id_is_spelled(log):
    recommender = Recommender(log)
    assert recommender.for_customer(7) == recommender.for_customer(" 7") == recommender.for_customer(7.0)
    assert recommender.for_customer(7)[0].reason == "also-bought"


@pytest.mark.parametrize("goal", ["discover", "restock"])
@pytest.mark.parametrize("learnt", [False, True])
@pytest.mark.parametrize(
    "filters", [{}, {"candidates": range(100, 114)}, VARIED], ids=["all", "few", "varied"]
)
def test_lists_are_full_valid_and_start_with_the_shorter_ones(log, ranked, goal, learnt, filters):
    recommender = Recommender(log, goal=goal, recipe=ranked[goal] if learnt else None, **filters)
    owned, sold = lists_of(log), set(log["item"].to_pylist())
    on_offer = set(range(125)) if filters is VARIED else sold & set(filters.get("candidates", sold))
    five, ten, everything = (lists_of(recommender.for_all(n)) for n in (5, 10, 10**30))
    for user in owned:
        allowed = on_offer - set(owned[user] if goal == "discover" else ())
        assert five[user] == ten[user][:5]
        assert ten[user] == everything[user][:10]
        assert set(everything[user]) <= allowed
        assert (
            len(set(everything[user])) == len(everything[user]) == (12 if filters is VARIED else len(allowed))
        )


def test_a_group_limit_passes_over_the_items_of_full_groups_and_no_others(log):
    unlimited = lists_of(alsobought.recommend(log, catalogue=CATALOGUE, n=125))
    for user, listed in lists_of(alsobought.recommend(log, **VARIED)).items():
        seen, expected = Counter(), []
        for item in unlimited[user]:
            seen[item % 6] += 1
            expected += [item] * (seen[item % 6] <= 2)
        assert listed == expected[:10]


def test_popular_items_fill_lists_within_the_group_limit():
    log = log_of({"1": "A", "2": "A", "3": "A", "4": "B", "5": "B", "6": "C", "7": "D"})
    catalogue = pa.table({"item": list("ABCDE"), "kind": list("xxxyz")})
    rows = alsobought.recommend(log, catalogue=catalogue, group="kind", max_per_group=1, n=3)
    assert lists_of(rows)["1"] == ["B", "D", "E"]
    assert lists_of(rows)["7"] == ["A", "E"]
    assert lists_of(rows, "reason")["1"] == ["popular", "popular", "in-catalogue"]


def test_a_cart_is_answered_from_a_saved_table_alone(tmp_path):
    log = log_of({"1": "A B", "2": "A B", "3": "A C", "4": "D E", "5": "D E", "6": "D E"})
    log = log.append_column("label", pa.array([f"Item {item}" for item in log["item"].to_pylist()]))
    alsobought.build(log, measure="count", min_support=1).save(tmp_path / "table.parquet")
    table = alsobought.load(tmp_path / "table.parquet")
    listed = Recommender(table).for_cart(["A", "unheard of"])
    assert [(row.item, row.reason, row.because_label) for row in listed] == [
        ("B", "also-bought", "Item A"),
        ("C", "also-bought", "Item A"),
        ("D", "popular", None),
        ("E", "popular", None),
    ]
    # A's counts of 2 and 1 give shares of 4/5 and 1/5, and neither item is in another list.
    assert [row.score for row in listed[:2]] == pytest.approx([0.8**0.75, 0.2**0.75])
    catalogue = pa.table({"item": list("0ABCDE"), "kind": list("zxxxyy")})
    varied = Recommender(table, catalogue=catalogue, group="kind", max_per_group=1)
    assert [row.item for row in varied.for_cart(["A"])] == ["B", "D", "0"]


def test_a_cart_is_never_offered_its_own_items(log):
    listed = Recommender(log, goal="restock").for_cart([0, 6, 6], 500)
    assert {row.item for row in listed} == set(log["item"].to_pylist()) - {0, 6}


def test_purchases_decades_old_still_vote():
    times = [datetime(1980, 1, 1)] * 3 + [datetime(2024, 1, 1), datetime(2024, 1, 5)]
    first = Recommender(log_of({"1": "A B", "2": "A", "3": "C D"}, time=times), min_support=1).for_customer(
        "2"
    )[0]
    assert (first.item, first.reason) == ("B", "also-bought")


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (log_of({"1": "A B"}, time=["2024-01-01", "9999-12-31"]), {}, "row 2.*9999-12-31.*--until"),
        (csr_array([[1, -1]]), {}, "below 0"),
        (csr_array((2, 2)), {}, "no purchases"),
        (log_of({"1": "A B"}, event=["view", "buy"]), {"from_event": "view", "to_event": "buy"}, "one kind"),
        (log_of({"1": "A B"}), {"goal": "more"}, "discover, restock"),
        (log_of({"1": "A B"}), {"n": 0}, "from 1 up"),
        (log_of({"1": "A B"}), {"max_per_group": 1}, "go together"),
        (log_of({"1": "A B"}), {"group": "kind", "max_per_group": 1}, "--catalogue"),
        (log_of({"1": "A B"}), {"candidates": ["Z"]}, "names none"),
        (log_of({"1": "A B"}), {"recipe": alsobought.Recipe(), "goal": "restock"}, "for the goal discover"),
        (log_of({"1": "A B"}), {"recipe": alsobought.Recipe(ranker={"item.buyers_7d": 1})}, "item.buyers_7d"),
    ],
)
def test_what_cannot_be_recommended_from_is_refused_with_its_cause(source, options, message):
    with pytest.raises(AlsoboughtError, match=message):
        Recommender(source, **options)


def test_a_cart_may_be_an_array_and_a_muddled_request_is_refused(log, tmp_path):
    path, recommender = tmp_path / "list.parquet", alsobought.Recommender(log)
    assert alsobought.recommend_into(path, log, cart=np.array([1, 2])) == 10
    assert pq.read_table(path)["item"].to_pylist() == [each.item for each in recommender.for_cart([1, 2])]
    with pytest.raises(alsobought.AlsoboughtError, match="Leave one out"):
        alsobought.recommend_into(path, log, customer=1, cart=[1])
    with pytest.raises(alsobought.AlsoboughtError, match="list of item ids"):
        recommender.for_cart(1)
    with pytest.raises(alsobought.AlsoboughtError, match="takes one id"):
        recommender.for_customer([1, 2])
