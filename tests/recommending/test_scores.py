import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought import AlsoboughtError, Recommender
from alsobought.recommending.serving import listing, voting
from tests.recommending.shops import Textbook, lists_of, log_of, shop

GOALS = ["discover", "restock"]


@pytest.mark.parametrize("min_support", [None, 1])
@pytest.mark.parametrize("dropped", [[], ["time", "basket"]])
def test_the_default_follows_its_five_steps_and_names_the_strongest_purchase(dropped, min_support):
    log = shop(items=90).drop_columns(dropped)
    textbook, rows = (
        Textbook(log, min_support or 2),
        alsobought.recommend(log, min_support=min_support).to_pylist(),
    )
    assert len(rows) == 300 * 10
    for row in rows:
        user, item = row["user"], row["item"]
        if row["reason"] != "also-bought":
            assert np.count_nonzero(textbook.scores[user]) < row["rank"]
            continue
        assert row["score"] == pytest.approx(textbook.scores[user, item], rel=1e-4)
        assert row["score"] == pytest.approx(np.sort(textbook.scores[user])[-row["rank"]], rel=1e-4)
        votes = textbook.weights[user] * textbook.table[:, item]
        assert votes[row["because"]] == pytest.approx(votes.max(), rel=1e-4)


def test_restocking_starts_with_own_items_by_habit_and_trend_and_goes_on_with_new_ones():
    log = shop(items=90)
    textbook = Textbook(log)
    for row in alsobought.recommend(log, goal="restock").to_pylist():
        user, item = row["user"], row["item"]
        if row["rank"] <= textbook.owned[user].sum():
            assert (row["reason"], row["because"]) == ("bought-before", item)
            assert row["score"] == pytest.approx(np.sort(textbook.restock[user])[-row["rank"]], rel=1e-5)
            assert row["score"] == pytest.approx(textbook.restock[user, item], rel=1e-5)
        elif row["reason"] != "popular":
            assert row["score"] == pytest.approx(textbook.scores[user, item], rel=1e-4)


def test_every_back_end_gives_the_same_bits(install, ranked):
    log = shop(customers=30, items=24)
    for recipe in None, ranked["restock"]:
        expected = alsobought.recommend(log, recipe=recipe, backend="scipy")
        assert alsobought.recommend(log, recipe=recipe, backend=install).equals(expected)


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("learnt", [False, True])
def test_one_customer_gets_the_list_that_all_get_even_from_many_threads(log, ranked, goal, learnt):
    recommender = Recommender(log, goal=goal, recipe=ranked[goal] if learnt else None)
    with ThreadPoolExecutor(4) as pool:
        singly = [row[:6] for rows in pool.map(recommender.for_customer, range(1, 301)) for row in rows]
    assert singly == [tuple(row.values()) for row in recommender.for_all().to_pylist()]


def test_batches_threads_and_row_order_change_nothing(log, ranked, monkeypatch):
    expected = alsobought.recommend(log, recipe=ranked["discover"], threads=1)
    monkeypatch.setattr(listing, "PLACES_AT_ONCE", 5000)
    monkeypatch.setattr(voting, "ROWS_PER_THREAD", 3)
    shuffled = log.take(np.random.default_rng(0).permutation(len(log)))
    assert alsobought.recommend(shuffled, recipe=ranked["discover"], threads=3).equals(expected)


def test_a_ranker_orders_by_its_weights(log):
    buyers = Textbook(log).owned.sum(axis=0)
    for sign in 1, -1:
        recipe = alsobought.Recipe(ranker={"item.buyers": sign})
        listed = Recommender(log, recipe=recipe).for_customer(1, 30)
        odds = (1.0 + buyers[[row.item for row in listed]]) ** sign
        assert [row.score for row in listed] == pytest.approx(odds / odds[0], rel=1e-6)
        assert list(odds) == sorted(odds, reverse=True)


def test_equal_scores_go_to_the_smaller_id():
    log = log_of({"1": "X 9 10 b a", "2": "X"})
    assert lists_of(alsobought.recommend(log, min_support=1))["2"] == ["9", "a", "b", "10"]
    assert [row.item for row in Recommender(log, min_support=1).for_cart(["X"], 2)] == ["9", "a"]


def test_a_pickled_recommender_gives_the_same_lists_in_another_process(log, ranked):
    recommenders = Recommender(log, recipe=ranked["restock"]), Recommender(alsobought.build(log))
    ask = "[first.for_customer(7), first.for_all(), second.for_cart([1, 2])]"
    script = "import pickle, sys; first, second = pickle.load(sys.stdin.buffer); "
    script += f"pickle.dump({ask}, sys.stdout.buffer)"
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(recommenders), capture_output=True, check=True
    )
    first, second = recommenders
    assert pickle.loads(done.stdout) == [first.for_customer(7), first.for_all(), second.for_cart([1, 2])]


@pytest.mark.parametrize(
    ("reading", "goal"),
    [
        ({"keep_times": True}, "discover"),
        ({"keep_times": True, "basket": "none"}, "restock"),
        ({"time": "none", "basket": "none"}, "restock"),
    ],
)
def test_purchases_give_what_their_log_gives(log, reading, goal):
    columns = {role: name for role, name in reading.items() if role != "keep_times"}
    expected = alsobought.recommend(log, goal=goal, **columns)
    assert alsobought.recommend(alsobought.read(log, **reading), goal=goal).equals(expected)


def test_purchases_that_lack_a_column_which_would_change_the_lists_are_refused(log, ranked):
    with pytest.raises(AlsoboughtError, match=r"without their log's times.*time=.none"):
        Recommender(alsobought.read(log))
    timed = alsobought.read(log, keep_times=True)
    for call, options in [
        (Recommender, {"goal": "restock"}),
        (Recommender, {"recipe": ranked["discover"]}),
        (alsobought.evaluate, {}),
        (alsobought.tune, {}),
    ]:
        with pytest.raises(AlsoboughtError, match=r"without their log's orders.*basket=.none"):
            call(timed, **options)


def test_a_matrix_gives_what_its_log_gives(log):
    pairs = log.select(["user", "item"])
    matrix = csr_array((np.ones(len(log)), (log["user"].to_numpy(), log["item"].to_numpy())))
    from_matrix = lists_of(alsobought.recommend(matrix))
    assert from_matrix.pop(0) == np.argsort(-(matrix > 0).sum(axis=0), kind="stable")[:10].tolist()
    assert from_matrix == lists_of(alsobought.recommend(pairs, min_support=1))


def test_building_a_table_imports_nothing_of_recommending():
    code = "import sys, alsobought as a; a.build(a.demo_shop(50), backend='scipy'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "alsobought.building" in modules
    assert "recommending" not in modules


def test_changing_the_matrix_afterwards_changes_no_list():
    matrix = csr_array(np.random.default_rng(0).random((30, 20)) < 0.3)
    recommender = Recommender(matrix)
    before = recommender.for_all()
    matrix.indices[:] = 19 - matrix.indices
    assert recommender.for_all().equals(before)
