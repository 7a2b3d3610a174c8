import json
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pytest
from distributed import Client

import alsobought
from alsobought.errors import BudgetError, InputError, SettingsError, UnavailableError
from alsobought.scale.cluster import _environments
from tests.scale.processes import run, start, wait_for
from tests.table.shops import log_of, random_matrix

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), *ON_LOOPBACK]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address, *more):
    return dask("worker", address, "--no-nanny", "--nthreads", 1, *more)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    file = tmp_path_factory.mktemp("dask") / "scheduler.json"
    with dask("scheduler", "--port", 0, "--scheduler-file", file):
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"]


@pytest.fixture
def client(scheduler):
    with worker(scheduler, "--nthreads", 2), Client(scheduler, set_as_default=False) as client:
        yield client


def rows(path):
    return alsobought.load(path).to_arrow()


def parts_in(folder):
    return list(folder.glob(".*/parts-*/*.parquet"))


def test_local_workers_give_the_same_file_and_listen_on_loopback_alone(tmp_path, log, expected):
    listening, children = set(), set()

    def look(done):
        children.update(psutil.Process().children(recursive=True))
        for process in psutil.Process(), *children:
            listening.update(each.laddr.ip for each in process.net_connections() if each.status == "LISTEN")

    outcome = alsobought.build_into(
        tmp_path / "table.parquet", log, workers=2, backend="numba", progress=look
    )
    assert rows(tmp_path / "table.parquet") == expected
    assert (outcome.rows, outcome.backend, listening) == (len(expected), "numba", {"127.0.0.1"})
    assert sum("spawn_main" in " ".join(child.cmdline()) for child in children if child.is_running()) == 0
    assert list(tmp_path.iterdir()) == [tmp_path / "table.parquet"]


def test_a_killed_worker_changes_nothing(tmp_path, scheduler, log, expected):
    with ExitStack() as stack:
        doomed = stack.enter_context(worker(scheduler))
        arguments = "-o", tmp_path / "table", "--dask-scheduler", scheduler, "--backend", "scipy"
        build = stack.enter_context(start("build", log, *arguments))
        stack.callback(build.kill)
        wait_for(lambda: parts_in(tmp_path))
        doomed.kill()
        doomed.wait()
        assert len(parts_in(tmp_path)) < 5
        stack.enter_context(worker(scheduler))
        assert build.wait(120) == 0
    assert rows(tmp_path / "table") == expected


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_takes_its_workers_along_and_one_process_finishes_it(tmp_path, log, expected, stop):
    with start("build", log, "-o", tmp_path / "table", "--workers", 1, "--backend", "scipy") as build:
        wait_for(lambda: parts_in(tmp_path))
        children = psutil.Process(build.pid).children()
        build.send_signal(stop)
        build.communicate(timeout=30)  # which ends once no process holds its pipes
    assert children
    assert stop == signal.SIGKILL or not list(tmp_path.glob(".*/scratch-*/job"))
    status, remarks = run("build", log, "-o", tmp_path / "table")
    assert (status, "Resuming" in remarks) == (0, True)
    assert rows(tmp_path / "table") == expected
    assert list(tmp_path.iterdir()) == [tmp_path / "table"]


def test_a_client_serves_every_kind_of_job_and_stays_open(tmp_path, client, monkeypatch):
    monkeypatch.setattr("alsobought.scale.parts.SMALLEST_WORK", 500)
    users, items = random_matrix().nonzero()
    names = [f"sku-{item}" for item in items]
    shop = pa.table(
        {"user": users, "item": names, "label": names, "time": (items % 9).astype("datetime64[D]")}
    )
    for source, options in [
        (shop, {"min_support": 1, "min_score": 0.2, "only_items": names[:40]}),
        (shop, {"min_support": 1, "within": "3d", "backend": "scipy"}),
        (shop, {"min_support": 99}),
        (random_matrix() * 0.3, {"backend": "scipy"}),
    ]:
        table = alsobought.build(source, **options)
        assert alsobought.build(source, client=client, **options).to_arrow() == table.to_arrow()
    alsobought.build_into(tmp_path / "spread.csv", source, client=client, **options)
    table.save(tmp_path / "saved.csv")
    assert (tmp_path / "spread.csv").read_bytes() == (tmp_path / "saved.csv").read_bytes()

    with pytest.raises(InputError, match="beyond float32"):
        alsobought.build(random_matrix() * 1e30, client=client, measure="count", backend="scipy")
    monkeypatch.setattr("alsobought.__version__", "0.0.1")
    with pytest.raises(UnavailableError, match=r"Install 0\.0\.1 there"):
        alsobought.build(shop, client=client)
    assert client.submit(abs, -1).result() == 1


def test_the_budget_covers_the_workers(tmp_path, log):
    with pytest.raises(BudgetError):
        alsobought.build_into(tmp_path / "table", log, workers=2, memory="500MB")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "whole number"),
        ({"workers": 2, "dask_scheduler": "tcp://127.0.0.1:1"}, "only one"),
        ({"workers": 2, "method": "faiss"}, "exact tables"),
        ({"client": "tcp://127.0.0.1:1"}, "distributed.Client"),
    ],
)
def test_options_that_make_no_cluster_are_refused(options, message):
    with pytest.raises(SettingsError, match=message):
        alsobought.build(log_of(), **options)


@pytest.mark.parametrize(("visible", "gpus"), [(None, ["0", "1"]), ("3,5", ["3", "5"])])
def test_each_worker_gets_a_gpu_of_its_own(monkeypatch, visible, gpus):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    cupy = SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 2)))
    choice = SimpleNamespace(name="cuda", backend=SimpleNamespace(xp=cupy))
    assert _environments(3, choice) == [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in gpus]


@pytest.mark.parametrize(("frozen", "message"), [(False, "no running worker"), (True, "does not answer")])
def test_a_cluster_that_cannot_work_gives_an_error(tmp_path, log, frozen, message):
    file, patience = tmp_path / "scheduler.json", {"distributed.scheduler.no-workers-timeout": "2s"}
    with dask("scheduler", "--port", 0, "--scheduler-file", file) as process:
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        arguments = "-o", tmp_path / "table", "--dask-scheduler", json.loads(file.read_text())["address"]
        with start("build", log, *arguments, before=f"import dask; dask.config.set({patience})") as build:
            try:
                if frozen:
                    wait_for(lambda: list(tmp_path.glob(".*/scratch-*/job")))
                    process.send_signal(signal.SIGSTOP)
                _, remarks = build.communicate(timeout=40)
            finally:
                build.kill()
    assert (build.returncode, message in remarks, "Traceback" in remarks) == (1, True, False), remarks
