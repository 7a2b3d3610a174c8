"""One GPU as the back end needs it: its limits, its kernels, and its failures."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from alsobought.contract import Namespace
from alsobought.errors import UnavailableError, import_extra
from alsobought_cuda.arguments import Arguments
from alsobought_cuda.sources import OPTIONS, Variant, source

PASCAL, TURING = 60, 75  # the oldest compute capabilities that CUDA 12 and CUDA 13 run the kernels on
LOOP_THREADS = 256  # in each block of a kernel that loops over its work
LOOP_BLOCKS = 16  # of those for each multiprocessor


class Kernel:
    def __init__(self, cupy: Namespace, name: str, text: str, shared_bytes: int) -> None:
        self._arguments = Arguments(text, name)
        self._function = cupy.RawModule(code=text, options=OPTIONS).get_function(name)
        self._function.max_dynamic_shared_size_bytes = shared_bytes

    def __call__(self, blocks: int, threads: int, shared_bytes: int = 0, /, **fields: Any) -> None:
        self._function((blocks,), (threads,), (self._arguments.pack(fields),), shared_mem=shared_bytes)


class Device:
    """The current device of `cupy`."""

    def __init__(self, cupy: Namespace) -> None:
        self.xp = cupy
        handle = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(handle.id)
        self.name = f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"
        _refuse_if_too_old(self.name, int(handle.compute_capability), cupy.cuda.nvrtc.getVersion()[0])
        self.shared_bytes: int = properties["sharedMemPerBlockOptin"]
        self.multiprocessors: int = properties["multiProcessorCount"]
        self._kernels: dict[tuple[str, Variant | None], Kernel] = {}
        self.checked: set[Variant] = set()
        self.kernel("transpose")  # every job needs it, and it shows at once whether the compiler works

    def kernel(self, name: str, variant: Variant | None = None) -> Kernel:
        if (name, variant) not in self._kernels:
            self._kernels[name, variant] = Kernel(self.xp, name, source(name, variant), self.shared_bytes)
        return self._kernels[name, variant]

    def loop(self, name: str, threads: int, /, **fields: Any) -> None:
        """Launch a kernel that could keep this many threads busy, and loops if it is given fewer."""
        blocks = min(threads // LOOP_THREADS + 1, LOOP_BLOCKS * self.multiprocessors)
        self.kernel(name)(blocks, LOOP_THREADS, **fields)


def _refuse_if_too_old(name: str, capability: int, cuda: int) -> None:
    if capability < PASCAL:
        raise UnavailableError(f"This GPU ({name}) is too old. Cards from Pascal (2016) on will do.")
    if capability < TURING and cuda >= 13:
        raise UnavailableError(
            f"This GPU ({name}) is too old for CUDA {cuda}, but works with CUDA 12. Uninstall CuPy, and then "
            "in alsobought's folder run: pip install '.[gpu-cuda12]'"
        )


def open_device() -> Device:
    """The current device, which keeps its compiled kernels for as long as the process runs."""
    cupy = _import_cupy()
    with refusing(cupy):
        return _device(cupy, cupy.cuda.Device().id)


@cache
def _import_cupy() -> Namespace:
    """CuPy fails where it cannot write its compile cache, unless it is told to keep that in memory."""
    try:
        folder = Path(os.environ.get("CUPY_CACHE_DIR", "~/.cupy/kernel_cache")).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        os.environ.update(CUPY_CACHE_IN_MEMORY="1", CUPY_CACHE_DIR=sys.prefix)  # it need only exist
    return import_extra("cupy", "gpu")


@cache
def _device(cupy: Namespace, number: int) -> Device:
    return Device(cupy)


@contextmanager
def refusing(cupy: Namespace) -> Iterator[None]:
    """Turn the failures of the driver, the compiler and the device's memory into the engine's own error."""
    try:
        yield
    except UnavailableError:
        raise
    except MemoryError as error:  # not only CuPy's own: importing cuDF gives CuPy another allocator
        raise UnavailableError(
            f"Memory ran out during the GPU's job ({error}). Free some, or use --backend numba."
        ) from error
    # The errors of the driver and the runtime are RuntimeErrors, and so is a library that cannot be found.
    except (RuntimeError, ImportError, OSError, cupy.cuda.compiler.CompileException) as error:
        raise UnavailableError(  # no install command: a second build of CuPy would break the one that is here
            f"CUDA failed ({error}). It needs an NVIDIA GPU, and a driver and libraries for the release of "
            "CUDA that the installed CuPy was built for. `alsobought doctor` shows what is installed."
        ) from error
