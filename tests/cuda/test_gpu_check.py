"""The GPU check, rehearsed on the CPU, so that a mistake in it cannot waste a run on a card."""

import json
import subprocess
import sys

import pytest

from alsobought.errors import UnavailableError
from benchmarks.gpu import baselines, stages
from benchmarks.gpu.__main__ import run_with_limit
from benchmarks.gpu.cases import Setup
from benchmarks.gpu.results import FAILED, NOT_RUN, PASSED, Result, summary
from benchmarks.timing import ROOT
from tests.cuda.emulated import emulated_card


@pytest.fixture(autouse=True)
def _linux():
    emulated_card()  # skips where no rehearsal can run


def check(out, *options):
    done = subprocess.run([sys.executable, "-m", "benchmarks.gpu", "--out", out, *options], cwd=ROOT)
    return done.returncode, {file.stem: json.loads(file.read_text()) for file in out.glob("*.json")}


@pytest.fixture
def setup(tmp_path):
    return Setup(sets=["small"], ks=[10], data=None, threads=1, out=tmp_path, rehearsal=True)


def test_a_rehearsal_saves_each_stage_and_never_passes_for_a_run_on_a_card(tmp_path):
    code, results = check(tmp_path, "--rehearse", "-k", "10", "--stages", "ours", "cupy", "sanitizer")
    assert code == 0
    assert {stage: result["status"] for stage, result in results.items()} == {
        "ours": PASSED,
        "cupy": PASSED,
        "sanitizer": NOT_RUN,
    }
    assert "nothing ran on a GPU" in (tmp_path / "summary.txt").read_text()


def test_without_a_card_a_stage_is_recorded_as_not_run_and_the_check_does_not_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code, results = check(tmp_path, "--stages", "ours")
    assert (code, results["ours"]["status"], results["ours"]["records"]) == (1, NOT_RUN, [])


def test_a_stage_that_outlasts_its_limit_is_stopped_and_fails(setup, monkeypatch):
    monkeypatch.setitem(stages.STAGES, "cupy", stages.STAGES["cupy"]._replace(seconds=0))
    run_with_limit("cupy", setup)
    assert Result.load(setup.out, "cupy") == Result("cupy", FAILED, "stopped after 0 s")


def test_the_limits_add_up_to_less_than_eight_minutes():
    assert sum(stage.seconds for stage in stages.STAGES.values()) < 480


@pytest.mark.parametrize("patience", [0, 60], ids=["sampled", "whole"])
@pytest.mark.parametrize("stage", ["cupy", "torch"])
def test_a_baseline_is_right_over_many_blocks_and_says_if_it_sampled_them(
    setup, monkeypatch, stage, patience
):
    if stage == "torch":
        pytest.importorskip("torch")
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
    text = summary(results, rehearsal=False)
    assert "GPU baseline: dense 3.0000 s (estimated from 25% of its row blocks), 6.0 times ours" in text
    assert "CPU peer: none ran" in text
