"""Approximate tables: exact scores, the recall that was asked for, and the truth about it."""

import json
import logging
import sys
from functools import cache
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import save_npz

import alsobought
from alsobought.approximate import searching, sketching
from alsobought.errors import SettingsError, UnavailableError
from benchmarks.approximate import lists_of, true_recalls
from benchmarks.datasets import Shape
from tests.vectors.shapes import clumps

faiss = pytest.importorskip("faiss")

SHOP = Shape(3000, 1200, 2.5, 0.8, 2, 0.6, 30, clusters=10, clustered=0.6).matrix()
WEIGHTED = SHOP.copy()
WEIGHTED.data = np.random.default_rng(0).uniform(-1, 5, SHOP.nnz)
VECTORS = clumps(2500, 16, noise=1.0) * (np.arange(2500) % 50 > 0)[:, None]  # some are zero
BRANDS = {"item": list(range(2500)), "brand": [item % 3 for item in range(2500)]}
EVENTS = dict(zip(["user", "item"], SHOP.nonzero(), strict=True)) | {
    "event": np.resize(["view", "buy"], SHOP.nnz)
}
JOBS = {
    "purchases": {"source": SHOP},
    "weights": {"source": WEIGHTED, "min_support": 2},
    "shrunk": {"source": SHOP, "shrink": 5, "alpha": 0.3, "weighting": "tfidf"},
    "filtered": {"source": SHOP, "candidates": range(0, 1200, 2), "only_items": range(900), "min_score": 0.1},
    "other brands": {"source": SHOP, "catalogue": BRANDS, "different": "brand"},
    "two events": {"source": EVENTS, "from_event": "view", "to_event": "buy", "min_support": 1},
    "vectors": {"vectors": VECTORS},
    "filtered vectors": {
        "vectors": VECTORS,
        "catalogue": BRANDS,
        "different": "brand",
        "only_items": range(2000),
    },
}


@cache
def exact(job, k):
    return alsobought.build(**JOBS[job], k=k, backend="numba")


def searched(job, **options):
    return alsobought.build(
        **JOBS[job], **{"k": 10, "method": "faiss", "recall": 0.9, "backend": "numba"} | options
    )


def check(table, job):
    said = table.provenance.extra
    assert said["method"] == "faiss"
    recalls = true_recalls(lists_of(table, 10), lists_of(exact(job, 10), 10))
    lists = said["searched"] * len(JOBS[job].get("only_items", table.items))
    true_recall = 1 - (1 - recalls).sum() / min(lists, len(recalls))
    assert 0.9 <= true_recall < 1
    assert said["recall"] == pytest.approx(true_recall, abs=0.02)

    # Taking the other rows out of the uncut exact table leaves this one, in its order and with its bits.
    def pairs(rows):
        return rows["item"].to_numpy() << 32 | rows["neighbour"].to_numpy()

    found, uncut = table.to_arrow().drop_columns("rank"), exact(job, 2500).to_arrow().drop_columns("rank")
    assert uncut.filter(np.isin(pairs(uncut), pairs(found))) == found


@pytest.mark.parametrize("job", JOBS)
def test_scores_are_exact_and_the_recall_is_reached_and_truly_reported(job, monkeypatch):
    monkeypatch.setattr(searching, "BATCH_ROWS", 150)
    check(searched(job), job)


@pytest.mark.parametrize("job", ["purchases", "vectors"])
def test_every_back_end_can_search(install, job):
    check(searched(job, backend=install), job)


def test_the_cheap_tail_of_purchases_is_exact():
    table = searched("purchases")
    work = SHOP.T @ np.diff(SHOP.indptr)
    costly = np.argsort(-work, kind="stable")[: round(table.provenance.extra["searched"] * 1200)]
    differing = (lists_of(table, 10) != lists_of(exact("purchases", 10), 10)).any(axis=1)
    assert set(np.flatnonzero(differing)) <= set(costly)
    assert len(costly) < 600
    assert work[costly].sum() > work.sum() / 2


def test_a_higher_target_takes_more_effort_and_threads_change_nothing():
    low, high = (searched("vectors", recall=recall).provenance.extra for recall in (0.7, 0.98))
    assert low["probes"] < high["probes"]
    assert searched("vectors", threads=1).to_arrow() == searched("vectors", threads=3).to_arrow()


def test_recall_is_measured_on_rows_that_tuning_never_saw(monkeypatch):
    samples, truth = [], searching.Search._truth
    monkeypatch.setattr(
        searching.Search, "_truth", lambda self, rows: samples.append(rows) or truth(self, rows)
    )
    searched("vectors")
    tuning, measuring = map(set, samples)
    assert len(tuning) == len(measuring) == len(measuring - tuning) == 1000


def test_the_samples_hold_no_more_of_the_index_s_training_points_than_chance_gives(monkeypatch):
    shares, truth = [], searching.Search._truth

    def watched(self, rows):
        shares.append(
            np.isin(rows, self._space.columns[:1225]).mean()
        )  # the first half; training takes a start
        return truth(self, rows)

    monkeypatch.setattr(searching.Search, "_truth", watched)
    searched("vectors")
    assert shares == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"vectors": np.random.default_rng(0).standard_normal((1500, 200))}, "assures a recall of 0."),
        ({"vectors": VECTORS[:20]}, "too few items"),
        ({"source": SHOP, "min_score": 0.99}, "too few items have neighbours"),
        ({"source": SHOP[:0]}, "too few items"),
        ({"vectors": VECTORS, "k": 2048, "only_items": range(40)}, "at most 2,047 neighbours"),
        ({"vectors": VECTORS, "catalogue": BRANDS, "same": "brand"}, "--same splits"),
        ({"source": SHOP}, "far more than counting"),
    ],
)
def test_where_faiss_cannot_serve_it_says_so_and_the_table_is_exact(given, reason, caplog, monkeypatch):
    if "counting" in reason:
        monkeypatch.setattr(sketching, "SPARE_PRODUCTS", 0)
    table = alsobought.build(**given, method="faiss", recall=0.99, backend="numba")
    assert reason in caplog.text
    assert table.to_arrow() == alsobought.build(**given, backend="numba").to_arrow()
    assert table.provenance.extra.items() >= {"method": "exact", "recall": 1.0, "searched": 0.0}.items()


@pytest.mark.parametrize(("exact_seconds", "said"), [(0.5, True), (1e9, False)])
def test_the_summary_says_when_exact_would_have_been_quicker(exact_seconds, said, caplog, monkeypatch):
    monkeypatch.setattr(searching, "perf_counter", count().__next__)
    monkeypatch.setattr(searching.Search, "_scaled_to_all", lambda *_: exact_seconds)
    with caplog.at_level(logging.INFO, "alsobought"):
        searched("vectors")
    assert ("exact would have been quicker" in caplog.text) == said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hnsw"}, "--method cannot be 'hnsw'"),
        ({"recall": 0.9}, "--recall has no meaning with --method exact"),
        ({"method": "faiss", "recall": 95}, "above 0 and below 1"),
        ({"method": "faiss", "recall": float("nan")}, "above 0 and below 1"),
        ({"method": "faiss", "measure": "lift"}, "--measure lift has no meaning with --method faiss"),
        ({"method": "faiss", "within": "7d"}, "--within 7d has no meaning with --method faiss"),
    ],
)
def test_a_setting_with_no_meaning_is_refused_before_anything_is_read(options, message):
    with pytest.raises(SettingsError, match=message):
        alsobought.build("no such file.csv", **options)


def test_without_faiss_the_message_has_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(UnavailableError, match=r"pip install '.\[faiss\]'"):
        alsobought.build("no such file.csv", method="faiss", backend="numba")


@pytest.mark.parametrize("backend_name", ["emulated-cuda"])
def test_with_the_cuda_back_end_the_index_moves_to_cupy_s_device(install, monkeypatch):
    devices = []
    monkeypatch.setattr(faiss, "StandardGpuResources", object, raising=False)
    monkeypatch.setattr(
        faiss, "index_cpu_to_gpu", lambda _, at, index: devices.append(at) or index, raising=False
    )
    assert not searched("vectors").provenance.extra["on_gpu"]
    assert searched("vectors", backend=install).provenance.extra["on_gpu"]
    assert devices == [0]


def test_the_command_reports_stores_and_verifies_the_recall(command):
    save_npz("shop.npz", SHOP)
    built = command("build shop.npz -o t.parquet -k 10 --method faiss --backend numba --json")
    said = alsobought.load("t.parquet").provenance.extra
    assert json.loads(built.out)["search"] == said
    assert f"{said['searched']:.1%} of the lists, at a recall of {said['recall']:.3f}" in built.err
    assert said["target"] == 0.95
    assert "have exact scores, at a recall of 0.9" in command("verify t.parquet shop.npz").out


@pytest.mark.parametrize("job", ["purchases", "vectors"])
def test_verify_finds_a_wrong_score_and_lists_that_were_cut(job, tmp_path):
    def verdict(rows):
        pq.write_table(rows, tmp_path / "changed.parquet")
        return alsobought.verify(tmp_path / "changed.parquet", **JOBS[job])

    searched(job).save(tmp_path / "t.parquet")
    rows = pq.read_table(tmp_path / "t.parquet")
    assert verdict(rows)
    nudged = pa.array(np.nextafter(rows["score"].to_numpy(), np.float32(2)))
    assert verdict(rows.set_column(3, "score", nudged)).differing
    cut = verdict(rows.filter(rows["rank"].to_numpy() <= 5))
    assert (bool(cut), cut.differing) == (False, [])
    assert cut.recall == pytest.approx(0.5, abs=0.02)
