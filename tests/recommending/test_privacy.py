"""From a log, no pair is published or served on the evidence of one customer."""

import json
import re
from collections import defaultdict
from datetime import timedelta
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import alsobought
from alsobought import AlsoboughtError, Recipe, Recommender
from tests.reading.test_device import Frame, card  # noqa: F401
from tests.recommending.shops import START, log_of, shop
from tests.scale.test_spilling import Tight

ONE_BUYER = {"1": "RARE PILLS TEST", "2": "TEA MUG", "3": "TEA MUG"}
RELEASED_RECIPE = Path(__file__).parents[1] / "released" / "format-1" / "recipe.json"
PLANTED, PRIVATE = 9999, [500, 501, 502]
FROM_PAIRS = {"also-bought", "same-basket"}


def related(recommender, item):
    return [row.item for row in recommender.for_cart([item]) if row.reason in FROM_PAIRS]


def pairs_of(table):
    rows = table.to_arrow().to_pylist()
    return {(row["item"], row["neighbour"]): row["support"] for row in rows}


def orders(*baskets):
    """From `(customer, "A B")` for each order."""
    rows = [(user, nth, item) for nth, (user, items) in enumerate(baskets, 1) for item in items.split()]
    return pa.table(list(zip(*rows, strict=True)), names=["user", "order", "item"])


def planted_shop(seed):
    """One customer buys items of their own again and again. Two others each buy only the first of them."""
    log, random = shop(customers=120, items=60, seed=seed), np.random.default_rng(seed)
    visits = [(PLANTED, [*PRIVATE, int(random.integers(60))]) for _ in range(random.integers(2, 6))]
    visits += [(int(user), PRIVATE[:1]) for user in random.choice(120, 2, replace=False) + 1]
    rows = []
    for nth, (user, items) in enumerate(visits):
        order = {"user": user, "basket": 10**6 + nth, "time": START + timedelta(int(random.integers(365)))}
        rows += [order | {"item": item, "label": f"private{item}"} for item in items]
    return pa.concat_tables([log, pa.Table.from_pylist(rows, log.schema)])


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_customers_pairs_are_in_no_table_cart_report_or_other_list(seed, ranked, tmp_path):
    log, secret = planted_shop(seed), set(PRIVATE[1:])

    def leaks(pairs):
        return [pair for pair in pairs if secret & set(pair)]

    for options in {}, {"per": "basket"}, {"per": "basket", "measure": "lift", "within": "1d"}:
        assert leaks(pairs_of(alsobought.build(log, min_support=1, **options)))
        table = alsobought.build(log, **options)
        assert not leaks(pairs_of(table))
        assert not leaks((item, other) for item in PRIVATE for other in related(Recommender(table), item))
        alsobought.report(table, tmp_path / "report.html")
        assert not re.search("private50[12]", (tmp_path / "report.html").read_text())

    by_basket = Recipe(ranker={"same_basket.score": 5.0})
    for recipe in None, RELEASED_RECIPE, alsobought.tune(log), by_basket, *ranked.values():
        recommender = Recommender(log, recipe=recipe)
        assert not leaks((item, other) for item in PRIVATE for other in related(recommender, item))
        rows = [row for row in recommender.for_all(70).to_pylist() if row["reason"] in FROM_PAIRS]
        assert not leaks((row["because"], row["item"]) for row in rows)
    assert not leaks((PRIVATE[0], other) for other in related(Recommender(log, per="basket"), PRIVATE[0]))

    for options in {}, {"per": "basket"}:
        vectors = alsobought.embed(log, dimensions=64, **options)
        assert not leaks(pairs_of(alsobought.build(vectors=vectors)))


def test_a_cart_shows_one_buyers_history_only_with_a_support_of_1(command):
    pyarrow.csv.write_csv(log_of(ONE_BUYER), "orders.csv")

    def offered(flags):
        rows = json.loads(command(f"recommend orders.csv --cart RARE --json {flags}").out)
        return [row["item"] for row in rows if row["reason"] == "also-bought"]

    assert offered("") == offered(f"--recipe {RELEASED_RECIPE}") == []
    assert offered("--min-support 1") == offered(f"--min-support 1 --recipe {RELEASED_RECIPE}")
    assert sorted(offered("--min-support 1")) == ["PILLS", "TEST"]


def test_a_recipe_can_raise_the_support_and_the_flag_overrules_it():
    log = log_of(ONE_BUYER)
    assert related(Recommender(log), "TEA") == ["MUG"]
    assert related(Recommender(log, recipe=Recipe(min_support=3)), "TEA") == []
    assert related(Recommender(log, recipe=Recipe(min_support=3), min_support=2), "TEA") == ["MUG"]
    with pytest.raises(AlsoboughtError, match="--min-support has no meaning with a table"):
        Recommender(alsobought.build(log), min_support=1)


def test_a_customers_own_restock_list_keeps_what_only_they_bought():
    listed = Recommender(log_of(ONE_BUYER), goal="restock").for_customer("1", 3)
    assert {(row.item, row.reason) for row in listed} == {
        (each, "bought-before") for each in ONE_BUYER["1"].split()
    }


def test_tune_writes_the_support_that_it_learnt_with(log):
    assert alsobought.tune(log).min_support == 2
    assert alsobought.tune(log, min_support=1).min_support == 1


def test_evaluate_scores_the_lists_that_would_be_served():
    train, test = log_of({"1": "A B", "2": "A", "3": "C", "4": "C"}), log_of({"2": "B"})
    log = pa.concat_tables([train, test]).append_column("part", pa.array(["train"] * 5 + ["test"]))
    for min_support, hits in (None, 0), (1, 1):
        discover = alsobought.evaluate(log, split="part", n=1, min_support=min_support).comparisons[
            "discover"
        ]
        assert discover.methods["alsobought"].hits == hits


def test_a_second_buyer_of_both_items_in_other_orders_does_not_make_a_same_basket_pair():
    baskets = [(1, "A B"), (1, "A B"), (2, "A"), (2, "B"), (3, "A"), (4, "C D"), (5, "C D"), (6, "C")]
    recommender = Recommender(orders(*baskets), recipe=Recipe(ranker={"same_basket.score": 9.0}))
    lone, shared = (recommender.for_customer(user) for user in (3, 6))
    assert [row.score for row in lone] == [1, 1, 1]
    assert shared[0].item == "D"
    assert shared[1].score < 0.01


def test_per_basket_needs_two_customers_and_each_guest_order_is_one(install):
    baskets = [(1, "A B")] * 3 + [(1, "C D"), (1, "C D"), (2, "C D"), (None, "E F"), (None, "E F")]
    table = alsobought.build(orders(*baskets), per="basket", backend=install)
    assert pairs_of(table) == {("C", "D"): 3, ("D", "C"): 3, ("E", "F"): 2, ("F", "E"): 2}


def test_per_basket_takes_the_ids_of_guests_from_missing():
    log = orders(("walk-in", "A B"), ("walk-in", "A B"))
    assert not pairs_of(alsobought.build(log, per="basket"))
    assert ("A", "B") in pairs_of(alsobought.build(log, per="basket", missing="walk-in"))


def test_an_order_that_names_several_customers_or_only_on_one_line_hides_no_lone_pair():
    rows = [(1, 1, "A"), (1, 1, "B"), (2, 1, "X"), (1, 2, "A"), (1, 2, "B"), (3, 2, "Y")]
    rows += [(4, 3, "C"), (None, 3, "D"), (4, 4, "C"), (None, 4, "D")]
    log = pa.table(list(zip(*rows, strict=True)), names=["user", "order", "item"])
    assert not pairs_of(alsobought.build(log, per="basket"))


@pytest.mark.parametrize("least", [2, 3])
@pytest.mark.parametrize("kind", ["plain", "ordered", "events", "same"])
def test_per_basket_lists_exactly_the_pairs_of_two_customers(kind, least, monkeypatch):
    monkeypatch.setattr("alsobought.planning.privacy.UPDATES_AT_ONCE", 200, raising=False)
    random, baskets = np.random.default_rng(0), defaultdict(list)
    for order in random.integers(150, size=600).tolist():
        user = order % 8 or None
        item = int(random.integers(5) + 4 * (order % 8) if random.random() < 0.8 else random.integers(33))
        time, event = START + timedelta(minutes=int(random.integers(9))), ["view", "buy"][random.integers(2)]
        baskets[order].append({"user": user, "order": order, "item": item, "time": time, "event": event})
    catalogue = pa.table({"item": range(33), "kind": [item % 2 for item in range(33)]})
    options, counts = {
        "plain": ({"event": "none"}, lambda a, b: True),
        "ordered": ({"event": "none", "ordered": True}, lambda a, b: a["time"] < b["time"]),
        "events": ({"from_event": "view", "to_event": "buy"}, lambda a, b: a["event"] > b["event"]),
        "same": (
            {"event": "none", "catalogue": catalogue, "same": "kind"},
            lambda a, b: a["item"] % 2 == b["item"] % 2,
        ),
    }[kind]
    evidence = defaultdict(set)
    for order, rows in baskets.items():
        for a, b in permutations(rows, 2):
            if a["item"] != b["item"] and counts(a, b):
                evidence[a["item"], b["item"]].add((a["user"] or -order, order))
    supported = {pair: each for pair, each in evidence.items() if len(each) >= least}
    expected = {pair: len(each) for pair, each in supported.items() if len(dict(each)) > 1}
    assert 0 < len(expected) < len(supported)
    log = pa.Table.from_pylist([row for rows in baskets.values() for row in rows])
    assert pairs_of(alsobought.build(log, per="basket", min_support=least, **options)) == expected


def test_verify_and_explain_agree_with_a_table_per_basket():
    log = orders((1, "A B"), (1, "A B"), (1, "A C"), (2, "A C"))
    assert alsobought.verify(alsobought.build(log, per="basket"), log)
    lone, shared = (alsobought.explain(log, "A", other, per="basket") for other in "BC")
    assert (lone.support, lone.rank, shared.rank) == (2, None, 1)
    assert "one customer's" in lone.kept_out_by[0]
    assert alsobought.explain(log, "A", "B", per="basket", min_support=1).listed


def test_an_approximate_table_per_basket_lists_no_lone_pair():
    pytest.importorskip("faiss")
    log = shop(customers=1500, items=600)
    habit = [{"user": 1, "basket": 10**6 + nth, "item": item} for nth in range(300) for item in (0, 700)]
    log = pa.concat_tables([log, pa.Table.from_pylist(habit, log.schema)])
    table = alsobought.build(log, per="basket", method="faiss", k=5, recall=0.5)
    assert table.provenance.extra["method"] == "faiss"
    assert pairs_of(table).keys() <= pairs_of(alsobought.build(log, per="basket", k=1000)).keys()
    assert (0, 700) not in pairs_of(table)


def test_items_with_one_buyer_are_embedded_as_zeros():
    def embedded(**options):
        rows = alsobought.embed(log_of(ONE_BUYER), dimensions=4, **options).to_pylist()
        return {row["item"] for row in rows if any(row["vector"])}

    assert embedded() == {"TEA", "MUG"}
    assert embedded(min_support=1) == {"TEA", "MUG", "RARE", "PILLS", "TEST"}
    assert embedded(min_support=3) == set()


@pytest.mark.parametrize("route", ["spilled", "emulated"])
def test_a_log_that_is_spilled_or_on_a_card_knows_the_same_customers(route, request, monkeypatch):
    log = shop(customers=200, items=600).drop_columns(["time", "label"])
    if route == "spilled":
        monkeypatch.setattr("alsobought.reading.log.BATCH_ROWS", 170)
        purchases = alsobought.read(log, per="basket", budget=Tight())
    else:
        purchases = alsobought.read(Frame(log.to_pandas(), request.getfixturevalue("card")), per="basket")
    users = log.to_pandas().groupby("basket")["user"].first().to_numpy()
    found = purchases.basket_customers
    assert np.array_equal(found[:, None] == found, users[:, None] == users)


def test_an_id_that_may_stand_for_all_guests_is_asked_about_where_orders_are_counted():
    orders = np.arange(1, 31).repeat(2)
    log = pa.table({"user": np.where(orders > 28, orders, 0), "order": orders, "item": [1, 2] * 30})
    with pytest.raises(alsobought.AlsoboughtError, match=r"customer 0 has 28 orders.*--missing 0"):
        alsobought.build(log, per="basket")
    assert alsobought.build(log, per="basket", missing=0).similar(1)[0].support == 30


def test_a_released_table_of_one_customer_s_orders_still_verifies():
    """The first release built it from this log with `per="basket"`."""
    log = pa.table({"user": [1] * 4, "order": [1, 1, 2, 2], "item": [1, 2] * 2})
    table = alsobought.load(Path(__file__).parents[1] / "released" / "format-1" / "per-basket.parquet")
    assert (len(table), len(alsobought.build(log, per="basket"))) == (2, 0)
    assert alsobought.verify(table, log)
