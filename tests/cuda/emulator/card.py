"""A stand-in for the `cupy` module with one card in it, so that all of the back end's host code runs."""

import threading
from types import SimpleNamespace as Names

import cupy
import numpy as np

from tests.cuda.emulator.arrays import POISON, DeviceArray, Function
from tests.cuda.emulator.kernels import EmulatedKernel, watched_build


class Card:
    ndarray = DeviceArray

    def __init__(self, *, shared_bytes=48 << 10, capability="75", cuda=13, edit=None, build=watched_build):
        """`edit` changes each kernel's source before `build` compiles it."""
        self.shared_bytes, self.edit, self.build = shared_bytes, edit, build
        self.free_bytes = self.largest_allocation = 1 << 32
        self.kernels = []
        self.launches = []
        self.pointers = {}  # the arrays whose addresses were taken for the next launch
        self.unfinished = []  # what kernels have written since the last wait for them
        self._thread = threading.local()
        self.pooled_bytes = 0
        self._pool = Names(
            malloc=object(),
            free_bytes=lambda: self.pooled_bytes,
            total_bytes=lambda: self.pooled_bytes,
            free_all_blocks=self._empty_pool,
        )
        self.allocator = self._pool.malloc

        card = self

        class Handle:
            id, compute_capability = 0, capability
            mem_info = property(lambda self: (card.free_bytes, 1 << 32))

            def use(self):
                return self

        properties = {
            "name": b"Emulated card",
            "totalGlobalMem": 1 << 32,
            "sharedMemPerBlockOptin": shared_bytes,
            "multiProcessorCount": 1,
        }
        self.cuda = Names(
            Device=Handle,
            Stream=lambda non_blocking: Names(use=lambda: setattr(self._thread, "apart", non_blocking)),
            get_current_stream=lambda: Names(synchronize=self._synchronize),
            get_allocator=lambda: self.allocator,
            nvrtc=Names(getVersion=lambda: (cuda, 0)),
            alloc_pinned_memory=lambda size: bytearray([POISON]) * (size + 512),
            runtime=Names(getDeviceProperties=lambda number: properties),
            compiler=Names(CompileException=cupy.cuda.compiler.CompileException),
        )

    def __getattr__(self, name):
        real, stand_in = getattr(cupy, name), getattr(np, name)
        return real if real is stand_in or not callable(real) else Function(self, name, real, stand_in)

    def RawModule(self, *, code, options):
        assert "--fmad=false" in options
        text = self.edit(code) if self.edit else code
        return Names(get_function=lambda name: EmulatedKernel(self, name, text))

    def get_default_memory_pool(self):
        return self._pool

    def asnumpy(self, array):
        return array.get() if isinstance(array, DeviceArray) else np.asarray(array)

    def before_allocating(self, size):
        if size > self.largest_allocation:
            raise cupy.cuda.memory.OutOfMemoryError(size, 0)

    def _empty_pool(self):
        self.free_bytes, self.pooled_bytes = self.free_bytes + self.pooled_bytes, 0

    def _synchronize(self):
        if not getattr(self._thread, "apart", False):
            self.unfinished.clear()

    def before_copy(self, memory):
        """A copy on the kernels' own stream waits for them, and a copy on another does not."""
        if not getattr(self._thread, "apart", False):
            self.unfinished.clear()
        elif any(np.may_share_memory(memory, written) for written in list(self.unfinished)):
            raise AssertionError("a copy on its own stream did not wait for the kernel that writes its array")
