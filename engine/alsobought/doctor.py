"""What is installed here, which back end `auto` picks, and whether each gives the reference's table."""

import platform
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from typing import Any

import alsobought
from alsobought import backends
from alsobought.building import build
from alsobought.demo import demo_shop
from alsobought.errors import UnavailableError
from alsobought.machine import allowed_threads
from alsobought.options.running import BACKENDS, Running
from alsobought.reading import read

PACKAGES = ("numpy", "scipy", "numba", "pyarrow", "pandas", "fastexcel", "faiss", "dask", "cupy", "cudf")
PARITY_RUNS: tuple[dict[str, Any], ...] = ({}, {"weight": "quantity"})
REFERENCE = "scipy"
SMALL_JOBS = ", but numba for a job that is done before the GPU has started"


@dataclass(frozen=True)
class BackendHealth:
    available: bool
    detail: str  # its hardware, or why it cannot run
    identical: bool | None  # to the reference on the demo shop; None for the reference, or if it cannot run


@dataclass(frozen=True)
class Diagnosis:
    """True unless some back end gave a table of its own."""

    version: str
    python: str
    platform: str
    threads: int
    packages: dict[str, str | None]  # versions, or None where not installed
    auto: str  # what `auto` picks, and why
    backends: dict[str, BackendHealth]

    def __bool__(self) -> bool:
        return all(health.identical is not False for health in self.backends.values())


def diagnose() -> Diagnosis:
    """Look at this machine, and build the demo shop's table on every back end that runs here."""
    shop = demo_shop(5_000)
    logs = [read(shop, **options) for options in PARITY_RUNS]

    def tables(backend: str) -> list[Any]:
        return [build(purchases, backend=backend).to_arrow() for purchases in logs]

    expected = tables(REFERENCE)
    health = {}
    for name in BACKENDS:
        try:
            detail = backends.choose(Running(backend=name)).backend.description
            health[name] = BackendHealth(
                True, detail, None if name == REFERENCE else tables(name) == expected
            )
        except UnavailableError as error:
            health[name] = BackendHealth(False, str(error), None)

    gpu = health["cuda"]
    auto = backends.choose(Running(), gpu_trouble=None if gpu.available else gpu.detail)
    return Diagnosis(
        version=alsobought.__version__,
        python=platform.python_version(),
        platform=platform.platform(),
        threads=allowed_threads(),
        packages=_versions(),
        auto=f"{auto}{SMALL_JOBS if auto.name == 'cuda' else ''}",
        backends=health,
    )


def _versions() -> dict[str, str | None]:
    """Some are published under a name for each kind of hardware, such as `cupy-cuda13x` or `faiss-cpu`."""
    published_as = packages_distributions()
    return {name: version(published_as[name][0]) if name in published_as else None for name in PACKAGES}
