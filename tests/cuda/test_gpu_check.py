"""The GPU check, rehearsed on the CPU, so that a mistake in it cannot waste a run on a card."""

import json
import subprocess
import sys
import time
from zipfile import ZipFile

import pytest

from alsobought.errors import UnavailableError
from benchmarks.gpu import baselines, stages
from benchmarks.gpu.__main__ import run_round
from benchmarks.gpu.archive import Archive
from benchmarks.gpu.cases import Setup
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result, summary
from benchmarks.timing import ROOT
from tests.cuda.emulated import emulated_card


@pytest.fixture(autouse=True)
def _linux():
    emulated_card()  # skips where no rehearsal can run


def command(out, *options):
    return [sys.executable, "-m", "benchmarks.gpu", "--out", out, *options]


def archived(out):
    with ZipFile(out / "results.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def check(out, *options):
    done = subprocess.run(command(out, *options), cwd=ROOT)
    stages = {name[:-5]: json.loads(text) for name, text in archived(out).items() if name.endswith(".json")}
    return done.returncode, stages


@pytest.fixture
def setup(tmp_path):
    return Setup(sets=["small"], ks=[10], data=None, threads=1, folder=tmp_path, rehearsal=True)


def test_a_rehearsal_without_data_saves_each_stage_and_never_passes_for_a_run_on_a_card(tmp_path):
    assert check(tmp_path, "--rehearse", "-k", "10", "--stages", "ours", "data", "sanitizer")[0] == 0
    code, results = check(tmp_path, "--rehearse", "-k", "10", "--stages", "numba", "cupy")
    assert code == 0
    assert {stage: result["status"] for stage, result in results.items()} == {
        **dict.fromkeys(["data", "ours", "numba", "cupy"], PASSED),
        "sanitizer": NOT_RUN,
    }
    assert [record["data"] for record in results["ours"]["records"]] == ["small", "shop-1m"]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["results.zip", "summary.txt"]
    text = (tmp_path / "summary.txt").read_text()
    assert "nothing ran on a GPU" in text
    assert "book_crossing is skipped" in text
    assert "our CPU path: alsobought on numba" in text


def test_without_a_card_a_stage_is_recorded_as_not_run_and_the_check_does_not_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code, results = check(tmp_path, "--stages", "ours")
    assert (code, results["ours"]["status"], results["ours"]["records"]) == (1, NOT_RUN, [])


def test_a_stage_that_outlasts_its_limit_is_stopped_and_fails(setup, monkeypatch):
    monkeypatch.setitem(stages.STAGES, "cupy", stages.STAGES["cupy"]._replace(seconds=0))
    run_round(["cupy"], setup, Archive(setup.folder, setup.folder / "out", rehearsal=True))
    assert Result.load(setup.folder, "cupy") == Result("cupy", FAILED, "stopped after 0 s")


def test_what_the_tests_have_printed_outlives_a_check_that_is_stopped(tmp_path):
    def printed():
        return (tmp_path / "results.zip").exists() and archived(tmp_path).get("tests-operations-0.log")

    with subprocess.Popen(command(tmp_path, "--rehearse", "--stages", "contract"), cwd=ROOT) as running:
        while running.poll() is None and not printed():
            time.sleep(0.1)
        running.terminate()
    assert printed().startswith(".")
    assert "failed: it did not finish" in archived(tmp_path)["summary.txt"]


def test_a_stage_s_error_is_archived_and_a_real_run_takes_up_no_rehearsal(tmp_path, monkeypatch):
    (tmp_path / "book_crossing.parquet").write_text("damaged")
    code, results = check(tmp_path, "--rehearse", "--stages", "data", "--data", tmp_path)
    assert (code, results["data"]["status"]) == (1, FAILED)
    assert "Parquet" in archived(tmp_path)["data.log"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert list(check(tmp_path, "--stages", "ours")[1]) == ["ours"]


def test_a_cpu_table_that_differs_from_the_card_s_fails(setup):
    [record] = stages.STAGES["numba"].run(setup)
    assert record["right"]
    record["checksums"]["support"] += 1
    Result("ours", PASSED, records=[record]).save(setup.folder)
    assert [record["right"] for record in stages.STAGES["numba"].run(setup)] == [False]


def test_the_limits_add_up_to_less_than_ten_minutes():
    rounds = stages.rounds(list(stages.STAGES))
    assert sum(max(stages.STAGES[stage].seconds for stage in each) for each in rounds) < 590


@pytest.mark.parametrize("patience", [0, 60], ids=["sampled", "whole"])
@pytest.mark.parametrize("stage", ["cupy", "torch", "cuml"])
def test_a_baseline_is_right_over_many_blocks_and_says_if_it_sampled_them(
    setup, monkeypatch, stage, patience
):
    pytest.importorskip({"cupy": "scipy", "torch": "torch", "cuml": "sklearn"}[stage])
    sizes = {"PRODUCTS_PER_BLOCK": 100, "DENSE_ROWS": 12, "DENSE_COLUMNS": 32, "SAMPLE_SECONDS": 0}
    for name, size in (sizes | {"PATIENCE": patience}).items():
        monkeypatch.setattr(baselines, name, size)
    [record] = stages.STAGES[stage].run(setup)
    assert record["right"]
    assert bool(record["sampled"]) == (patience == 0)


def test_the_vectors_stage_holds_each_method_to_the_cpu_and_needs_faiss_gpu_to_pass(setup):
    pytest.importorskip("faiss")
    records = []
    with pytest.raises(UnavailableError, match="needs faiss-gpu"):
        records.extend(stages.STAGES["vectors"].run(setup))
    assert [(record.get("method"), record["right"]) for record in records] == [
        (None, True),
        ("faiss", True),
        ("faiss", True),
    ]


def test_the_summary_compares_with_the_fastest_rival_that_is_right():
    case = {"data": "shop", "k": 10, "right": True}
    ours = case | {"seconds": 0.5, "without_copies": 0.1, "card": "a card", "peak_device_bytes": 1}
    results = [
        Result("ours", PASSED, records=[ours]),
        Result("cupy", FAILED, records=[case | {"tool": "wrong", "seconds": 1.0, "right": False}]),
        Result("torch", PASSED, records=[case | {"tool": "dense", "seconds": 3.0, "sampled": 0.25}]),
    ]
    text = summary(results, [])
    assert "GPU baseline: dense 3.0000 s (estimated from 25% of its row blocks), 6.0 times ours" in text
    assert "CPU peer: none ran" in text
