import json
from dataclasses import asdict
from datetime import date, datetime
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from alsobought import build, read
from alsobought.errors import InputError, SettingsError
from tests.reading.logs import baskets, entries, lists, pairs, saved, times

SHOP = """Invoice,CustomerID,SKU,Description,Qty,Date
1,7,A,Apple,1,2024-01-01
1,7,B,Bread,2,2024-01-01
2,7,A,apple,1,2024-01-02
3,,A,Apple,1,2024-01-02
3,,C,Cheese,1,2024-01-02
4,8,,,1,2024-01-03
5,8,B,Bread,-1,2024-01-03
6,8,C,Cheese,,2024-01-03
7,9,A,Apple,3,2024-01-04
"""


def test_every_row_is_kept_or_counted_under_one_reason(tmp_path):
    purchases = read(saved(tmp_path, SHOP))
    assert entries(purchases) == {(7, "A"): 1, (7, "B"): 1, (9, "A"): 1}
    assert purchases.summary.lines() == [
        "Columns: user = CustomerID, item = SKU, quantity = Qty, label = Description",
        "Read 9 rows, kept 4",
        "Left out 1 row: no item",
        "Left out 2 rows: no customer",
        "Left out 2 rows: no quantity above 0",
        "2 customers, 2 items, 3 distinct pairs",
    ]
    assert json.loads(json.dumps(purchases.summary.as_dict()))["left_out"]["no customer"] == 2


def test_per_basket_counts_the_orders_of_guests(tmp_path):
    expected = [(1, "A"), (1, "B"), (2, "A"), (3, "A"), (3, "C"), (7, "A")]
    assert pairs(saved(tmp_path, SHOP), per="basket") == expected
    assert pairs(saved(tmp_path, SHOP), user="none") == expected


def test_since_is_inclusive_and_until_is_not(tmp_path):
    assert pairs(saved(tmp_path, SHOP), since="2024-01-02", until=date(2024, 1, 4)) == [(7, "A")]


def test_an_item_gets_its_most_frequent_label_and_ties_go_as_for_ids():
    log = baskets("1: A A A B B C") | {"label": ["zz", "zz ", "a", "bb", "c", " "]}
    assert read(log).labels.to_pylist() == ["zz", "c", None]


def test_no_usable_rows_get_a_message_that_says_where_they_went(tmp_path):
    with pytest.raises(InputError, match=r"2 rows: no customer.*4 rows: before --since"):
        read(saved(tmp_path, SHOP), since="2030-01-01")
    with pytest.raises(InputError, match="columns but no rows"):
        read(saved(tmp_path, "user,item\n"))


def test_repeated_rows_count_once(install):
    table = build(baskets("1: A A A B, 2: A"), min_support=1, backend=install)
    assert lists(table)["A"] == [("B", 0.707107, 1)]


def test_ties_go_to_the_shorter_id(install):
    table = build(baskets("1: X 9 10 b a"), min_support=1, backend=install)
    assert [row[0] for row in lists(table)["X"]] == ["9", "a", "b", "10"]


def test_negative_weights_can_keep_a_pair_out(install):
    log = baskets("1: A B C, 2: A B C") | {"stars": [2, -1, 1, 1, -2, 1]}
    assert lists(build(log, weight="stars", min_support=1, backend=install))["A"] == [("C", 0.948683, 2)]


def test_weights_are_summed_alike_in_every_row_order():
    sums = {
        entries(read(baskets("1: A A A A A") | {"weight": list(order)}, weight="weight"))["1", "A"]
        for order in permutations([1e16, 1.0, -1e16, 3.0, 0.1])
    }
    assert sums == {((-1e16 + 0.1) + (1.0 + 3.0)) + 1e16}


def test_a_weight_is_never_guessed():
    assert entries(read(baskets("1: A") | {"weight": [5]})) == {("1", "A"): 1}


def test_a_weight_or_a_sum_of_zero_is_no_purchase():
    purchases = read(baskets("1: A B B C, 2: A") | {"w": [0, 2, -2, 3, 0]}, weight="w")
    assert entries(purchases) == {("1", "C"): 3}
    assert (len(purchases.customers), len(purchases.items)) == (1, 1)
    assert purchases.summary.left_out == {"a weight of 0": 2, "weights that add up to 0": 2}


@pytest.mark.parametrize("weight", ["NaN", "inf", "1e999", "lots", ""])
def test_a_weight_that_is_no_number_is_refused_by_row_if_the_row_counts(tmp_path, weight):
    with pytest.raises(InputError, match=r"log.csv, row 4: .* the column 'w'"):
        read(saved(tmp_path, f"user,item,w\n1,A,1\n,A,{weight}\n2,A,{weight}\n"), weight="w")


def test_a_sum_beyond_floats_is_refused():
    with pytest.raises(InputError, match=r"row 2: .* add up"):
        read(baskets("1: B A A") | {"w": [1.0, 1e308, 1e308]}, weight="w")


@pytest.mark.parametrize("word", ["NULL", r"\N", "nan", "guest", "Guest ", "NA"])
def test_words_for_nobody_mean_no_customer(tmp_path, word):
    purchases = read(saved(tmp_path, f"user,item\n{word},A\n{word},B\n17850.0,A\n"))
    assert list(entries(purchases)) == [(17850, "A")]
    assert purchases.summary.left_out == {"no customer": 2}


@pytest.mark.parametrize("number", [0, -1])
def test_a_number_that_may_be_all_the_guests_gets_a_question(number):
    log = {"user": [number] * 10 + [5], "item": [*range(10), 0]}
    with pytest.raises(InputError, match=f"--missing {number} .* --missing none"):
        read(log)
    assert pairs(log, missing=number) == [(5, 0)]
    assert len(pairs(log, missing="none")) == 11
    assert len(pairs({role: column[1:] for role, column in log.items()})) == 10


def test_the_summary_names_a_robot_and_max_history_leaves_it_out():
    log = {"user": ["bot"] * 2000 + ["ann"] * 3, "item": [*range(2000), 1, 1, 2]}
    assert "Customer bot has 2,000 items and causes 100% of the work." in read(log).summary.lines()[-2]
    purchases = read(log, max_history=2)
    assert list(entries(purchases)) == [("ann", 1), ("ann", 2)]
    assert (purchases.summary.left_out, purchases.summary.robot) == ({"--max-history": 2000}, None)


def test_times_are_kept_for_each_pair_in_order():
    log = baskets("1: B A A A, 2: A") | {"time": [datetime(2024, 1, day) for day in (2, 9, 3, 3, 5)]}
    purchases = read(log, keep_times=True)
    days = {pair: [moment.day for moment in moments] for pair, moments in times(purchases).items()}
    assert days == {("1", "A"): [3, 9], ("1", "B"): [2], ("2", "A"): [5]}
    assert purchases.newest.place == "the data frame, row 2"


EVENTS = baskets("1: A B C, 2: A, 3: D") | {"event": ["view", "purchase", "cart", "view", "purchase"]}


def test_several_kinds_of_event_need_a_choice():
    with pytest.raises(InputError, match=r"'view' \(2 rows\), 'purchase' \(2 rows\), 'cart' \(1 row\)"):
        read(EVENTS)
    with pytest.raises(InputError, match="no event 'buy'"):
        read(EVENTS, to_event="buy")
    assert pairs(EVENTS, to_event="purchase") == [("1", "B"), ("3", "D")]
    assert len(pairs(EVENTS, event="none")) == 5


def test_two_kinds_share_their_customers_and_items():
    log = EVENTS | {"time": [1, 2, 3, 4, 5]}
    purchases = read(log, from_event="view", to_event="purchase", keep_times=True, date_format="epoch")
    assert list(entries(purchases, purchases.from_matrix)) == [("1", "A"), ("2", "A")]
    assert list(entries(purchases)) == [("1", "B"), ("3", "D")]
    assert (purchases.from_matrix.height, purchases.from_matrix.width) == (3, 3)
    assert purchases.from_times.moments.tolist() == [1_000_000, 4_000_000]


def test_two_kinds_that_share_no_customer_get_a_message():
    with pytest.raises(InputError, match="share no customer"):
        read(baskets("1: A, 2: B") | {"event": ["view", "purchase"]}, from_event="view", to_event="purchase")


def test_the_stored_options_read_the_same_purchases_again(tmp_path):
    first = read(saved(tmp_path, SHOP), weight=5, until=date(2024, 1, 4), missing=[0, -1])
    stored = json.loads(json.dumps(asdict(first.reading)))
    assert (stored["user"], stored["weight"]) == ("CustomerID", "5")
    assert entries(read(tmp_path / "log.csv", **stored)) == entries(first) == {(7, "A"): 2, (7, "B"): 2}


@pytest.mark.parametrize("options", [{"exclude_users": ["ann@x"]}, {"missing": "ann@x"}])
def test_the_stored_options_name_no_customer(options):
    log = baskets("ann@x: A, bob: A")
    stored = asdict(read(log, **options).reading)
    assert "ann" not in json.dumps(stored)
    with pytest.raises(SettingsError, match="Give it again"):
        read(log, **stored)


def test_the_fingerprint_follows_the_purchases_and_nothing_else():
    log = pd.DataFrame({"user": [1, 1, 2], "item": [9, 10, 9], "w": [1, 1, 2]})
    fingerprint = read(log).fingerprint
    assert read(log[::-1].astype(str)).fingerprint == read(pd.concat([log, log])).fingerprint == fingerprint
    others = [
        read(log, weight="w"),
        read(log[:2]),
        read(log.replace({10: 11})),
        read(log.assign(user=[1, 2, 2])),
    ]
    assert len({fingerprint, *(other.fingerprint for other in others)}) == 5


def test_purchases_pass_through_but_take_no_more_options():
    purchases = read(baskets("1: A"))
    assert read(purchases) is purchases
    with pytest.raises(SettingsError, match="read already"):
        read(purchases, per="basket")
    with pytest.raises(SettingsError, match="keep_times=True"):
        read(purchases, keep_times=True)


@pytest.mark.parametrize(
    "options",
    [{"per": "day"}, {"since": "01/02/2024"}, {"since": "2024-02-01", "until": "2024-01-01"}, {"sheet": "x"}],
)
def test_settings_without_meaning_are_refused_by_name(options):
    with pytest.raises(SettingsError, match=f"--{next(iter(options))}"):
        read(baskets("1: A"), **options)


def test_a_long_log_keeps_each_pair_once():
    customers, items = np.random.default_rng(0).integers(1, 600, (2, 300_000)).tolist()
    assert pairs({"user": customers, "item": items}) == sorted(set(zip(customers, items, strict=True)))
