"""One GPU as the back end needs it: limits, free memory, kernels and copies to the host."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from alsobought.contract import Array, Namespace
from alsobought.errors import UnavailableError, import_extra
from alsobought_cuda.arguments import Arguments
from alsobought_cuda.sources import OPTIONS, Variant, source

TURING = 75  # the oldest compute capability that CUDA 13 compiles for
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
        self.handle = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self.handle.id)
        self.name = f"{properties['name'].decode()}, {properties['totalGlobalMem'] / 2**30:.0f} GiB"
        if int(self.handle.compute_capability) < TURING:
            raise UnavailableError(f"This GPU ({self.name}) is too old. Cards from Turing (2018) on will do.")
        self.shared_bytes: int = properties["sharedMemPerBlockOptin"]
        self._multiprocessors: int = properties["multiProcessorCount"]
        self._kernels: dict[tuple[str, Variant | None], Kernel] = {}
        self.checked: set[Variant] = set()
        self.kernel("transpose")  # every job needs it, and it shows at once whether the compiler works

    def kernel(self, name: str, variant: Variant | None = None) -> Kernel:
        if (name, variant) not in self._kernels:
            self._kernels[name, variant] = Kernel(self.xp, name, source(name, variant), self.shared_bytes)
        return self._kernels[name, variant]

    def loop(self, name: str, threads: int, /, **fields: Any) -> None:
        """Launch a kernel that could keep this many threads busy, and loops if it is given fewer."""
        blocks = min(threads // LOOP_THREADS + 1, LOOP_BLOCKS * self._multiprocessors)
        self.kernel(name)(blocks, LOOP_THREADS, **fields)

    def free_bytes(self) -> int:
        return int(self.handle.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())

    def wait(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def start_copier(self) -> None:
        """Give the calling thread a stream of its own, on which its copies do not wait for kernels."""
        self.handle.use()
        self.xp.cuda.Stream(non_blocking=True).use()

    def copy_to_host(self, array: Array, target: Array) -> None:
        """The bus runs at full speed only into pinned memory, which is too scarce to hold a table."""
        pinned = np.frombuffer(self.xp.cuda.alloc_pinned_memory(array.nbytes), array.dtype, len(array))
        target[:] = array.get(out=pinned)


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
        raise UnavailableError(
            f"CUDA failed ({error}). It needs an NVIDIA GPU, a driver for CUDA 13, and the libraries that "
            "come with: pip install '.[gpu]'"
        ) from error
