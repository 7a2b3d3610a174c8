"""What shows only in a process of its own: imports, signals, and a disk that fills."""

import os
import re
import signal
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.table.shops import contents, table_of

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
COMMAND = [sys.executable, "-m", "alsobought"]


def imported_by(line, folder):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *line.split()]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return set(re.findall(r"\| +(\w+)$", ran.stderr, re.MULTILINE))


def write_log(path, customers, bought, items):
    columns = (
        np.arange(customers).repeat(bought),
        np.random.default_rng(0).integers(items, size=customers * bought),
    )
    pq.write_table(pa.table(list(columns), ["user", "item"]), path)


def test_help_imports_nothing_heavy(tmp_path):
    imported = imported_by("build --help", tmp_path)
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "scipy", "numba", "rich"}


def test_the_reference_goes_from_file_to_table_without_numba_or_pandas(orders):
    imported = imported_by("build orders.csv -o t.parquet --backend scipy", orders.parent)
    assert "scipy" in imported
    assert not imported & {"numba", "pandas", "cupy"}
    assert not imported_by("similar t.parquet A", orders.parent) & {"numba", "pandas", "scipy"}


def test_a_label_that_the_terminal_cannot_show_is_spelled_out(tmp_path):
    table_of({1: ["A", "B"]}, {"A": "Thé", "B": "Lait"}).save(tmp_path / "t.parquet")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([*COMMAND, "similar", "t.parquet", "A"], cwd=tmp_path, env=ascii_only)
    assert rb"Related to A (Th\xe9)" in shown


@posix
@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "table.jsonl", "table"])
def test_a_full_disk_gets_one_message_and_spoils_nothing(tmp_path, name):
    import resource

    write_log(tmp_path / "log.parquet", 100, 50, 500)
    table_of().save(tmp_path / name)
    before = contents(tmp_path)
    ran = subprocess.run(
        [*COMMAND, "build", "log.parquet", "-o", name, "--backend", "scipy"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
    )
    assert ran.returncode == 1
    assert re.match(f"Error: Cannot write {name}: .* Free some space", ran.stderr.splitlines()[-1])
    assert "Traceback" not in ran.stderr
    assert contents(tmp_path) == before


@posix
@pytest.mark.parametrize(("number", "backend"), [(signal.SIGINT, "numba"), (signal.SIGTERM, "scipy")])
def test_a_signal_stops_a_build_and_leaves_the_old_table(tmp_path, number, backend):
    write_log(tmp_path / "log.parquet", 2, 150_000, 100_000)
    table_of().save(tmp_path / "table.parquet")
    before = contents(tmp_path)
    line = f"build log.parquet -o table.parquet --min-support 1 -k 20000 --backend {backend}"
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.poll() is None and not any(tmp_path.glob(".*/scratch-*/*")):
                time.sleep(0.01)
            process.send_signal(number)
            _, remarks = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert "Traceback" not in remarks
    assert contents(tmp_path) == before


@posix
def test_a_signal_that_a_library_swallows_still_stops_the_run_and_tidies_up(tmp_path):
    script = """
import contextlib, signal, sys, time
from alsobought import building, command

def swallowing(*arguments):
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
    time.sleep(60)

building.prepare = swallowing
sys.argv[1:] = "build log.csv -o table.parquet".split()
command.main()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=50).returncode == 143
    assert not list(tmp_path.iterdir())
