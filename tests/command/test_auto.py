"""`auto` picks the quicker device, and says why."""

import logging
import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought import backends
from alsobought.options.settings import Settings
from alsobought.workload import Workload
from alsobought_cpu.reference import Reference


@pytest.fixture
def started(monkeypatch, caplog):
    """A list that grows each time that a stand-in for the GPU is opened."""
    opened = []
    caplog.set_level(logging.INFO, "alsobought")
    monkeypatch.setattr(backends, "_has_cupy", lambda: True)
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: opened.append(threads) or Reference())
    return opened


@pytest.fixture
def backend_for(tmp_path):
    build = partial(alsobought.build_into, tmp_path / "t.parquet", force=True)
    return lambda source, **options: build(source, **options).backend


def taking(monkeypatch, seconds_for_each_update):
    monkeypatch.setattr(Workload, "cpu_seconds", lambda self, threads: self.updates * seconds_for_each_update)


def test_a_small_job_in_a_fresh_process_does_not_import_cupy():
    pytest.importorskip("cupy")
    code = (
        "import logging, sys, alsobought.demo; logging.basicConfig(level=logging.INFO);"
        "alsobought.build(alsobought.demo.demo_shop(5000)); sys.exit('cupy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Back end: numba" in done.stderr
    assert "a GPU" in done.stderr


def test_a_job_that_outlasts_the_start_of_a_gpu_goes_there(started, backend_for, monkeypatch, caplog):
    taking(monkeypatch, 1.0)
    assert backend_for(csr_array(np.ones((2, 3)))) == "cuda"
    assert "would take the CPU at least 18.00 s" in caplog.text


def test_a_few_chosen_rows_of_a_large_job_stay_on_the_cpu(started, backend_for, monkeypatch):
    taking(monkeypatch, 1.0)
    assert (backend_for(csr_array(np.ones((2, 3))), only_items=[1]), started) == ("numba", [])


def test_work_that_shows_only_on_reading_counts_too(started, backend_for, monkeypatch, caplog):
    taking(monkeypatch, 0.01)
    robot = pa.table({"user": [0] * 20 + list(range(1, 101)), "item": list(range(120))})
    assert backend_for(robot, missing="none") == "cuda"
    assert "would take the CPU about 5.00 s" in caplog.text


def test_jobs_that_add_up_to_the_start_of_a_gpu_start_it(started, backend_for, monkeypatch, caplog):
    taking(monkeypatch, 0.4 * backends.GPU_START_SECONDS / 10_000)
    matrix = csr_array(np.ones((1, 100)))
    assert ([backend_for(matrix), backend_for(matrix)], started) == (["numba", "numba"], [])
    assert "and starting a GPU" in caplog.text
    assert [backend_for(matrix), backend_for(matrix)] == ["cuda", "cuda"]
    assert backend_for(csr_array(np.ones((1, 2)))) == "numba"
    assert "a job this small" in caplog.text


def test_recommending_for_a_small_shop_starts_no_gpu(started):
    log = pa.table({"user": [1, 1, 2, 2, 3], "item": [1, 2, 1, 2, 1]})
    assert alsobought.Recommender(log).for_customer(3)
    assert started == []


def test_the_estimate_grows_with_the_job_and_falls_with_the_threads():
    shop = Workload(purchases=16_000_000, updates=4e8, entries=5e6)
    billion = Workload(purchases=900_000_000, updates=2e10, entries=1e8)
    assert shop.cpu_seconds(16) < backends.GPU_START_SECONDS < billion.cpu_seconds(16)
    assert shop.cpu_seconds(16) < shop.cpu_seconds(2) < shop._replace(weighted=True).cpu_seconds(2)


def test_a_parquet_log_is_sized_before_it_is_read(tmp_path):
    (tmp_path / "day=1").mkdir()
    ids = np.random.default_rng(0).integers(2**31, size=10_000, dtype=np.int32)
    pq.write_table(pa.table({"user": ids, "item": ids}), tmp_path / "day=1" / "part.parquet")
    assert 2000 < Workload.at_least(tmp_path, Settings()).purchases <= 10_000
