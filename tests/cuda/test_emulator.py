"""The emulated card refuses what a real one, or CuPy, would get wrong or refuse."""

from operator import attrgetter

import numpy as np
import pytest

from alsobought_cuda.device import Kernel
from tests.cuda.emulated import emulated_card

FAULTS = {
    "out of range": "job.out[threadIdx.x + 1] = 0;",
    "a write to in": "const_cast<int*>(job.in)[threadIdx.x] = 0;",
    "a race in out": "if (threadIdx.x == 0) job.out[0] = 1;",
    "a race in shared": "shared_memory[0] = threadIdx.x;",
    "nothing has written": "job.out[threadIdx.x] = shared_memory[0];",
    "threads diverge": "if (threadIdx.x < 32) __syncthreads();",
    "endless loop": "while (__ballot_sync(~0u, true)) {}",
    "signed overflow": "job.out[threadIdx.x] = job.in[63] * 100000000;",
}

MISTAKES = {
    "a host operand": lambda xp, x: x + np.arange(3),
    "a list as an operand": lambda xp, x: xp.add(x, [1, 2, 3]),
    "implicit conversion": lambda xp, x: np.asarray(x),
    "assigning a host array": lambda xp, x: x.__setitem__(slice(None), np.arange(3)),
    "a size on the device": lambda xp, x: xp.zeros(x.sum()),
    "an index on the device": lambda xp, x: range(x[1]),
    "a list to concatenate": lambda xp, x: xp.concatenate([[0], x]),
    "a missing function": lambda xp, x: xp.spacing(x),
    "a missing keyword": lambda xp, x: x.sum(initial=0),
    "a missing keyword of a ufunc": lambda xp, x: xp.add(x, x, out=x, where=x > 0),
}

DIFFERENCES = {
    "a maximum of floats": lambda xp, x: xp.maximum.at(xp.zeros(3), x, x * 0.1),
    "a scattered sum of floats": lambda xp, x: xp.add.at(xp.zeros(3), x, x * 0.1),
    "a type without atomics": lambda xp, x: xp.add.at(x.astype(np.int16), x, 1),
    "a sum of floats": lambda xp, x: (x * 0.1).sum(),
    "a running sum of floats": lambda xp, x: xp.cumsum(x * 0.1),
    "a weighted count": lambda xp, x: xp.bincount(x, x * 0.1),
    "a library's logarithm": lambda xp, x: xp.log(x),
    "a remainder of floats": lambda xp, x: x % 0.1,
    "a shift past the word": lambda xp, x: x << 64,
    "a power": lambda xp, x: x**0.3,
    "a missing method of a ufunc": lambda xp, x: xp.maximum.accumulate(x),
    "a cast out of range": lambda xp, x: (x * 2e9).astype(np.int32),
    "two values for one place": lambda xp, x: x.__setitem__(x // 2, x + 5),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_kernel_is_stopped(fault):
    xp = emulated_card()
    text = (
        "struct Go { const int* in; int* out; }; extern __shared__ unsigned long long shared_memory[];"
        f"__global__ void go(const Go job) {{ {FAULTS[fault]} }}"
    )
    arrays = {"in": xp.arange(64, dtype=np.int32), "out": xp.empty(64, np.int32)}
    with pytest.raises(AssertionError, match=fault):
        Kernel(xp, "go", text, 8)(2 if "race" in fault else 1, 64, 8, **arrays)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_what_cupy_refuses_is_refused(mistake):
    xp = emulated_card()
    with pytest.raises((TypeError, AttributeError, NotImplementedError)):
        MISTAKES[mistake](xp, xp.arange(3))


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_what_cupy_may_do_differently_is_refused(difference):
    xp = emulated_card()
    from tests.cuda.emulator.arrays import UnlikeNumPy

    with pytest.raises(UnlikeNumPy):
        DIFFERENCES[difference](xp, xp.arange(3))


def test_new_memory_is_poisoned():
    assert emulated_card().empty(2, np.uint16).tolist() == [0xA5A5] * 2


def test_float32_subnormals_are_flushed_to_zero():
    assert emulated_card().asarray([1e-40, 0.5], np.float32).astype(np.float64).tolist() == [0, 0.5]


def test_what_stands_in_for_cupy_s_driver_calls_exists_in_cupy():
    card = emulated_card()
    import cupy

    names = [f"cuda.{name}" for name in vars(card.cuda)]
    names += [
        f"cuda.{part}.{name}"
        for part in ("runtime", "compiler", "nvrtc")
        for name in vars(getattr(card.cuda, part))
    ]
    names += [f"cuda.Device.{name}" for name in vars(card.cuda.Device) if not name.startswith("_")]
    names += [
        "cuda.Stream.use",
        "cuda.Stream.synchronize",
        "get_default_memory_pool",
    ]
    names += ["RawModule.get_function", "RawKernel.max_dynamic_shared_size_bytes"]
    names += [f"cuda.MemoryPool.{name}" for name in vars(card.get_default_memory_pool())]
    assert all(attrgetter(*names)(cupy))
