"""Kernel source, compiled by g++ and run by `runtime.cpp`."""

import ctypes
import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from alsobought_cuda.arguments import Arguments

HERE = Path(__file__).parent
CACHE = HERE.parents[2] / ".pytest_cache" / "emulator"
COMPILE = [
    "g++",
    "-std=c++17",
    "-fPIC",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-exceptions",
    f"-I{HERE}",
]
WATCHED = [
    "-O1",
    "-fsanitize=thread,signed-integer-overflow,integer-divide-by-zero",
    "--param=tsan-instrument-func-entry-exit=0",
]


class KernelFault(AssertionError):
    """A race, a bad access, an overflow or a divergent barrier."""


class Launch(NamedTuple):
    """What a kernel did. Work is counted in loads, stores and atomics, to global or shared memory."""

    kernel: str
    threads: int
    accesses: dict  # for each array that it was given
    block_work: list


class Buffer(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_size_t) for name in ("begin", "bytes", "writable", "accesses")),
    ]


def build(text, library, flags, link=()):
    """Compiling and linking are apart, so that g++ does not bring in the sanitizers' own libraries."""
    built = library.with_suffix(".o")
    subprocess.run([*COMPILE, *flags, "-c", "-x", "c++", "-", "-o", built], input=text, text=True, check=True)
    subprocess.run(["g++", "-shared", built, *link, "-o", library], check=True)
    built.unlink()
    return library


def cached_build(text, flags, link=()):
    recipe = repr((text, (HERE / "cuda.h").read_text(), COMPILE, flags, link))
    library = CACHE / f"{hashlib.sha256(recipe.encode()).hexdigest()[:24]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        build(text, library.with_stem(f"{library.stem}-{os.getpid()}"), flags, link).replace(library)
    return library


@cache
def runtime_path():
    flags = ["-O2", "-fcf-protection=none", "-fno-semantic-interposition"]
    return cached_build((HERE / "runtime.cpp").read_text(), flags)


def watched_build(text):
    return cached_build(text, WATCHED, [runtime_path()])


def with_entry(text, name):
    """The source with a way in for the runtime, and the host's layout of its struct asserted."""
    arguments = Arguments(text, name)
    struct, layout = arguments.struct, arguments.layout
    lines = [
        '#include "cuda.h"',
        text,
        '#line 1 "entry"',
        f"static_assert(sizeof({struct}) == {layout.itemsize});",
    ]
    lines += [
        f"static_assert(__builtin_offsetof({struct}, {field.path}) == {layout.fields[key][1]});"
        for key, field in arguments.fields.items()
    ]
    lines += [f'extern "C" void entry(const {struct}* job) {{ {name}(*job); }}']
    return "\n".join(lines)


class EmulatedKernel:
    """What `RawModule.get_function` returns."""

    def __init__(self, card, name, text):
        self.card, self.name = card, name
        self.arguments = Arguments(text, name)
        self.library = ctypes.PyDLL(card.build(with_entry(text, name)))
        self.library.launch.restype = ctypes.c_char_p
        self.max_dynamic_shared_size_bytes = 48 << 10
        card.kernels.append(self)

    def __call__(self, grid, block, args, *, shared_mem=0):
        [blocks], [threads], [packed] = grid, block, args
        assert 1 <= blocks < 2**31
        assert threads in range(32, 1025, 32)
        assert shared_mem <= self.max_dynamic_shared_size_bytes <= self.card.shared_bytes
        assert (packed.dtype, packed.size) == (self.arguments.layout, 1)

        buffers = [Buffer(b"the arguments", packed.ctypes.data, packed.nbytes, False)]
        for name, field in self.arguments.fields.items():
            if field.pointer and (address := int(packed[name][0])):
                array = self.card.pointers[address]
                buffers.append(Buffer(name.encode(), address, array.nbytes, not field.constant))
                if not field.constant:
                    self.card.unfinished.append(array)
        self.card.pointers.clear()

        entry, given = self.library.entry, (Buffer * len(buffers))(*buffers)
        address, work = ctypes.c_void_p(packed.ctypes.data), (ctypes.c_uint64 * blocks)()
        if fault := self.library.launch(entry, address, blocks, threads, shared_mem, given, len(given), work):
            raise KernelFault(f"{self.name}: {fault.decode()}")
        accesses = {buffer.name.decode(): buffer.accesses for buffer in given}
        self.card.launches.append(Launch(self.name, threads, accesses, list(work)))
