"""The compile cache under races and damage, seen from real processes with a kernel that compiles quickly."""

import os

import pytest

from tests.cpu.test_compiling import ended, python, started

KERNEL = """
from alsobought_cpu.compiling import kernel, score

@kernel
def scored(form, row):
    return score(form, 2.0, row, 4.0, 5.0)
"""
# Checks the compiled score of each form that is named, and prints how many had to be compiled.
CALL = """
import sys
sys.path.insert(0, sys.argv[1])
import kernels
from alsobought.contract import forms
for name in sys.argv[2:]:
    form = getattr(forms, name)(50.0)
    assert kernels.scored(form, (3.0, 1.0)) == form.score(2.0, (3.0, 1.0), 4.0, 5.0) > 0
print(sum(kernels.scored.stats.cache_misses.values()))
"""
# Two processes meet before each rename and take turns to go first, so that an index and the data that it
# points to would come from different ones.
IN_STEP = """
import itertools, os, pathlib, sys, time
folder, me, count, replace = pathlib.Path(sys.argv[1]), int(os.environ["ME"]), itertools.count(1), os.replace

def in_step(source, target):
    nth, deadline = next(count), time.monotonic() + 60
    (folder / f"ready-{nth}-{me}").touch()
    while not (folder / f"{'done' if (nth + me) % 2 else 'ready'}-{nth}-{1 - me}").exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    replace(source, target)
    (folder / f"done-{nth}-{me}").touch()

os.replace = in_step
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNEL)
    return tmp_path


def compilations(folder, *forms, before=""):
    return int(python("-B", "-c", before + CALL, folder, *forms).stdout)


def cache_files(folder):
    return sorted(folder.glob("__pycache__/*.nb?"))


def test_two_first_runs_at_once_each_keep_their_own_code(folder):
    forms = "Ratio", "Likelihood"
    racers = [started("-B", "-c", IN_STEP + CALL, folder, form, ME=me) for me, form in enumerate(forms)]
    assert [ended(racer).stdout for racer in racers] == ["1\n", "1\n"]
    assert list(folder.glob("done-1-*"))
    assert compilations(folder, *forms) == 0


def test_code_is_not_loaded_from_the_file_of_another_signature(folder):
    compilations(folder, "Ratio", "Likelihood")
    first, second = (file for file in cache_files(folder) if file.suffix == ".nbc")
    first.write_bytes(second.read_bytes())
    assert compilations(folder, "Ratio", "Likelihood") == 1


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:-9], lambda code: code[:900] + bytes([code[900] ^ 1]) + code[901:]],
    ids=["empty", "cut", "flipped"],
)
def test_a_damaged_cache_file_is_compiled_and_written_again(folder, damage):
    compilations(folder, "Ratio")
    for file in cache_files(folder):
        if file.suffix == ".nbc":
            file.write_bytes(damage(file.read_bytes()))
    assert [compilations(folder, "Ratio") for _ in range(2)] == [1, 0]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_a_cache_that_cannot_be_written_stops_no_run(folder):
    assert compilations(folder, "Ratio", before=FULL_DISK) == 1
    assert compilations(folder, "Ratio") == 1
    for file in cache_files(folder):
        file.unlink()
        file.mkdir()  # which stops even root
    assert compilations(folder, "Ratio") == 1
