"""The sweep runs, and its peers do the same jobs as alsobought. No time is looked at."""

import json
from functools import partial
from importlib.util import find_spec

import pytest
from scipy.sparse import csr_array

from alsobought.command import app
from benchmarks.sweep.racing import Case, race, score_total
from benchmarks.timing import run_python
from benchmarks.tools import PEERS

# In a process of its own, which keeps the peers' libraries out of this one, and its inputs out of `data/`.
SWEEP = """
import pathlib, runpy, sys, benchmarks.datasets
benchmarks.datasets.CACHE = pathlib.Path(sys.argv[-1])
runpy.run_module("benchmarks.sweep", run_name="__main__")
"""


@pytest.mark.skipif(not all(map(find_spec, [*PEERS, "sklearn"])), reason="needs the `bench` extra")
def test_every_case_runs_and_agrees_with_its_peer(tmp_path):
    run_python("-c", SWEEP, "--lines", 6000, "--runs", 1, "--out", tmp_path)

    cases = json.loads((tmp_path / "sweep.json").read_text())["cases"]
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert {case["case"] for case in cases if case["group"] == "commands"} == {"--help", *commands}
    assert {case["agrees"] for case in cases} == {True, None}
    tables = (tmp_path / "sweep.md").read_text()
    assert all(f"| {case['case']} | " in tables for case in cases)


@pytest.mark.parametrize(
    ("first_list", "agrees"),
    [([1, 0.5, 0], True), ([0, 0.5, 0.25], True), ([1, 0, 0.25], False), ([1, 0, 0], False)],
)
def test_a_peer_may_list_the_item_itself_or_one_more_but_not_another(first_list, agrees):
    ours, theirs = partial(csr_array, [[0, 0.5, 0]]), partial(csr_array, [first_list])
    case = Case("top one", ours, {"peer": theirs}, partial(score_total, 1))
    assert race(case, runs=2, seconds=0)["agrees"] is agrees
