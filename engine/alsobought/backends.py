"""The back ends by name. Each is imported only when it is chosen."""

from importlib import import_module

from alsobought.contract import Backend

BACKENDS = {
    "cuda": ("alsobought_cuda", "Cuda"),
    "numba": ("alsobought_cpu.tuned", "Tuned"),
    "scipy": ("alsobought_cpu.reference", "Reference"),
}


def open_backend(name: str, threads: int) -> Backend:
    module, kind = BACKENDS[name]
    backend: Backend = getattr(import_module(module), kind)(threads)
    return backend
