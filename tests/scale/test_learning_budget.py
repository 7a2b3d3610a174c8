"""`--memory` also holds for recommending, evaluating, tuning, embedding, text and vectors."""

import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import BudgetError
from alsobought.memory.budget import Budget
from alsobought.recommending.serving import listing
from alsobought.recommending.serving.sources import Sources
from benchmarks.timing import in_own_process
from tests.recommending.shops import shop
from tests.scale.calls import measured
from tests.scale.processes import run

TIGHT, ENOUGH = 420 * 10**6, 1000 * 10**6
ON_CPU = {"backend": "numba", "threads": 2}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Each is too much for the tight budget. Lines repeat each other, which keeps the counting short."""
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    users = random.integers(2000, size=3_000_000)
    visits = random.integers(3, size=len(users))
    items = (users * 7 + random.integers(4, size=len(users)) ** 2 + visits) % 5000
    days = ((users + 100 * visits) % 300).astype("datetime64[D]")
    pq.write_table(pa.table({"user": users, "item": items, "time": days}), folder / "log.parquet")
    np.save(folder / "vectors.npy", random.random((25_000, 1000), np.float32))
    texts = [" ".join(map(str, each)) for each in random.integers(10**6, size=(50_000, 60)).tolist()]
    pq.write_table(pa.table({"item": range(len(texts)), "text": texts}), folder / "texts.parquet")
    return folder


def test_a_long_log_is_refused_within_the_budget_before_any_learning(inputs):
    for call in "recommend", "evaluate", "tune":
        refused, peak = in_own_process(measured, call, inputs / "log.parquet", ON_CPU | {"memory": TIGHT})
        assert refused
        assert peak < TIGHT


@pytest.mark.parametrize("call", ["recommend", "evaluate", "tune"])
def test_learning_finishes_within_a_budget_that_suffices(inputs, call):
    getattr(alsobought, call)(
        pq.read_table(inputs / "log.parquet")[:30_000], **ON_CPU
    )  # no measured process compiles
    refused, peak = in_own_process(measured, call, inputs / "log.parquet", ON_CPU | {"memory": ENOUGH})
    assert not refused
    assert peak < ENOUGH


def test_many_dimensions_words_or_vectors_are_refused_within_the_budget(inputs):
    few = ON_CPU | {"only_items": [0]}
    for call, source, options in [
        ("embed", inputs / "log.parquet", {"dimensions": 4000}),
        ("build", inputs / "texts.parquet", few | {"text": "text"}),
        ("build", None, few | {"vectors": inputs / "vectors.npy"}),
    ]:
        refused, peak = in_own_process(measured, call, source, options | {"memory": TIGHT})
        assert refused
        assert peak < TIGHT


@pytest.mark.parametrize("line", ["recommend -o a.csv", "evaluate", "tune -o a.json", "embed -o a.parquet"])
def test_every_command_that_learns_takes_the_flag(line, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, remarks = run(*line.split(), log, "--memory", "50MB")
    assert (status, "its budget is 50 MB. Raise --memory" in remarks) == (1, True)
    assert not list(tmp_path.iterdir())


def test_the_default_budget_applies_too(monkeypatch):
    monkeypatch.setattr("alsobought.memory.budget.allowed_memory", lambda: 10**8)
    for call in alsobought.recommend, alsobought.evaluate, alsobought.tune, alsobought.embed:
        with pytest.raises(BudgetError, match="80% of what this machine allows"):
            call(shop())


def test_kept_steps_are_dropped_before_a_run_is_refused_and_that_changes_no_recipe(monkeypatch):
    log, cleared, clear = shop(), [], Sources.clear
    expected = alsobought.tune(log)

    def fits(budget, size):
        """Only after something was dropped, once there is anything to drop."""
        return not budget.caches or bool(cleared and cleared.pop())

    monkeypatch.setattr(Sources, "clear", lambda sources: (clear(sources), cleared.extend([True, True])))
    monkeypatch.setattr(Budget, "fits", fits)
    monkeypatch.setattr("alsobought.memory.budget.gc.collect", lambda: 0)
    assert alsobought.tune(log) == expected


def test_a_small_budget_makes_smaller_batches_of_the_same_lists(monkeypatch):
    log = shop()
    expected = alsobought.recommend(log)
    monkeypatch.setattr(listing, "SMALLEST_BATCH", 1)
    monkeypatch.setattr(listing, "BYTES_PER_PLACE", 10**6)
    assert alsobought.recommend(log, memory="1GB").equals(expected)


def test_what_a_server_holds_later_does_not_count_against_its_recommender(monkeypatch):
    recommender = alsobought.Recommender(shop(), memory="1GB")
    expected = recommender.for_all()
    monkeypatch.setattr("alsobought.memory.budget.resident_memory", lambda: 50 * 10**9)
    assert recommender.for_all().equals(expected)
    assert pickle.loads(pickle.dumps(recommender)).for_all().equals(expected)


def test_the_command_leaves_the_collection_of_garbage_on():
    report = "import atexit, gc, os, sys; usual = gc.get_threshold(); "
    report += "os._exit = lambda _: print(gc.isenabled() and gc.get_threshold() == usual, file=sys.stderr)"
    assert run("--version", before=report) == (0, "True\n")
