import logging

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought import backends, machine
from alsobought.errors import InputError, SettingsError, UnavailableError
from alsobought_cpu.reference import Reference
from tests.table.shops import random_matrix


def absent(threads):
    raise UnavailableError("no driver")


class FailsItsSelfCheck(Reference):
    def run(self, job):
        raise UnavailableError("a failed self-check")
        yield


class TooSmall(Reference):
    def run(self, job):
        raise MemoryError("out of device memory")


class FailsLater(Reference):
    def run(self, job):
        yield next(super().run(job))
        raise UnavailableError("lost")


@pytest.fixture
def gpu(monkeypatch, caplog, gpu_is_quicker):
    """Puts a stand-in where the CUDA back end is."""
    caplog.set_level(logging.INFO, "alsobought")
    return lambda stand_in: monkeypatch.setattr("alsobought_cuda.Cuda", stand_in)


def test_auto_takes_a_gpu_that_works(gpu, tmp_path):
    gpu(Reference)
    assert alsobought.build_into(tmp_path / "t", random_matrix()).backend == "cuda"


@pytest.mark.parametrize(
    ("stand_in", "why"),
    [(absent, "no driver"), (FailsItsSelfCheck, "self-check"), (TooSmall, "device memory")],
)
def test_auto_says_why_it_uses_the_cpu_where_cuda_is_an_error(gpu, tmp_path, caplog, stand_in, why):
    gpu(stand_in)
    assert alsobought.build_into(tmp_path / "t", random_matrix()).backend == "numba"
    assert why in caplog.text
    assert alsobought.verify(tmp_path / "t", random_matrix())
    with pytest.raises(UnavailableError, match=why):
        alsobought.build(random_matrix(), backend="cuda")


def test_a_gpu_that_fails_after_its_first_rows_is_an_error(gpu):
    gpu(FailsLater)
    with pytest.raises(UnavailableError, match="lost"):
        alsobought.build(random_matrix())


def test_without_cupy_auto_never_opens_the_cuda_back_end(gpu, monkeypatch, caplog):
    gpu(None)
    monkeypatch.setattr(backends, "_has_cupy", lambda: False)
    alsobought.build(random_matrix())
    assert "CuPy is not installed" in caplog.text


def test_an_unknown_keyword_is_refused_with_the_nearest():
    with pytest.raises(SettingsError, match="Did you mean 'min_support'"):
        alsobought.build(random_matrix(), minsupport=2)


def test_progress_rises_to_one(install):
    shares = []
    alsobought.build(random_matrix(), backend=install, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_a_score_beyond_float32_is_an_error_that_names_the_pair(install):
    matrix = csr_array(np.array([[0, 1, 1e30, 0, 1e30]]))
    with pytest.raises(InputError, match="score of 4 for item 2 is beyond float32"):
        alsobought.build(matrix, measure="count", backend=install)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, np.inf),
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/jobs/mine", {"jobs/cpu.max": "200000 100000", "jobs/mine/cpu.max": "800000 100000"}, 2),
        (
            "4:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            3,
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, np.inf),
    ],
)
def test_the_cpu_quota_is_the_tightest_of_the_control_groups(tmp_path, membership, files, cores):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.cpu_quota(tmp_path, tmp_path / "membership") == cores


@pytest.mark.parametrize(("quota", "threads"), [(0.5, 1), (2.5, 3), (np.inf, 6)])
def test_threads_follow_the_affinity_and_the_quota(monkeypatch, quota, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda process: set(range(6)), raising=False)
    monkeypatch.setattr(machine, "cpu_quota", lambda: quota)
    assert machine.allowed_threads() == threads
