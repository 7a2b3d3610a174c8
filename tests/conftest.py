from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from alsobought import backends
from alsobought.errors import UnavailableError

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# The name that users would give for each back end under test, and the class that the engine finds by it.
PUBLIC = {
    "scipy": ("scipy", "alsobought_cpu.reference.Reference"),
    "numba": ("numba", "alsobought_cpu.tuned.Tuned"),
    "numba-small": ("numba", "alsobought_cpu.tuned.Tuned"),
    "emulated-cuda": ("cuda", "alsobought_cuda.Cuda"),
    "cuda": ("cuda", "alsobought_cuda.Cuda"),
}


@cache
def make_backend(name):
    if name == "emulated-cuda":
        from tests.cuda.emulated import emulated_backend

        return emulated_backend()
    if name == "numba-small":
        from alsobought_cpu.tuned import Tuned
        from tests.cpu.tunings import SMALL

        return Tuned(3, SMALL)
    try:
        return backends.open_backend(name, 2)
    except UnavailableError as error:
        if name != "cuda":
            raise
        pytest.skip(f"needs a GPU: {error}")


@pytest.fixture(params=PUBLIC)
def backend_name(request):
    return request.param


@pytest.fixture
def backend(backend_name):
    """Every back end in turn. The small and emulated ones have thresholds that tiny inputs cross."""
    return make_backend(backend_name)


@pytest.fixture
def install(backend_name, backend, monkeypatch):
    """The name under which `build(..., backend=install)` runs on each back end in turn."""
    public_name, where = PUBLIC[backend_name]
    monkeypatch.setattr(where, lambda threads: backend)
    return public_name


@pytest.fixture(autouse=True)
def _fresh_process(monkeypatch):
    """What `auto` picks for a test does not depend on the tests before it."""
    monkeypatch.setattr(backends, "gpu_start", backends.GpuStart())


@pytest.fixture
def gpu_is_quicker(monkeypatch):
    """`auto` takes even the smallest job to the GPU."""
    monkeypatch.setattr(backends, "_has_cupy", lambda: True)
    monkeypatch.setattr(backends.GpuStart, "pays_for", lambda self, seconds: True)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
