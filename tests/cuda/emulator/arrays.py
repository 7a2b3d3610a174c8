"""Device arrays that compute with NumPy, and refuse whatever CuPy refuses or does differently.

What exists, and with which keywords, is read from the installed CuPy. Of that, only what `operations` names
is allowed. The rules that no signature shows are from CuPy's source, and are spelled out in `_check_details`
and `_check_values`.
"""

import inspect
import re
from functools import cache
from types import SimpleNamespace

import cupy
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tests.cuda.emulator.operations import MOVES, TRIALS

POISON = 0xA5
TAKES_HOST_ARRAYS = {"array", "asarray"}
NEEDS_HOST_SIZES = {"arange", "empty", "full", "ones", "zeros"}
COMPUTES = {"all", "any", "astype", "max", "min", "sum"}  # besides the ufuncs


class UnlikeNumPy(AssertionError):
    """CuPy would accept the call, and might give another result than NumPy."""


class DeviceArray(NDArrayOperatorsMixin):
    """Like CuPy's, it has no `__index__`, and a reduction or an element is a 0-d array of this kind."""

    def __init__(self, card, memory):
        if memory.dtype.kind not in "biufc":
            raise TypeError(f"CuPy has no arrays of {memory.dtype}")
        self._card, self._memory = card, memory

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        real, value = getattr(cupy.ndarray, name), getattr(self._memory, name)
        if not callable(value):
            return wrap(self._card, value)
        method = Function(self._card, name, real, getattr(np.ndarray, name))
        return lambda *args, **options: method(self, *args, **options)

    @property
    def data(self):
        address = self._memory.ctypes.data if self.size else 0
        self._card.pointers[address] = self._memory
        return SimpleNamespace(ptr=address)

    def get(self, *, out=None):
        self._card.before_copy(self._memory)
        if out is None:
            return self._memory.copy()
        assert (out.dtype, out.shape) == (self.dtype, self.shape)
        out[...] = self._memory
        return out

    def set(self, array):
        self._card.before_copy(self._memory)
        assert (array.dtype, array.shape) == (self.dtype, self.shape)
        self._memory[...] = array

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_ufunc__(self, ufunc, method, *operands, **options):
        if "out" in options:
            [options["out"]] = options["out"]
        function = getattr(self._card, ufunc.__name__)
        return (function if method == "__call__" else getattr(function, method))(*operands, **options)

    def __array_function__(self, function, types, args, options):
        return getattr(self._card, function.__name__)(*args, **options)

    def __getitem__(self, key):
        return wrap(self._card, self._memory[_index(key)])

    def __setitem__(self, key, value):
        key, value = _index(key), unwrap(value, lists=False)
        self._memory[key] = value
        scattered = any(isinstance(part, np.ndarray) for part in (key if isinstance(key, tuple) else [key]))
        if scattered and np.ndim(value) and (self._memory[key] != value).any(where=value == value):
            raise UnlikeNumPy("of several values for one place, CuPy keeps any")

    def __iter__(self):
        return (self[place] for place in range(len(self)))

    def __len__(self):
        return len(self._memory)

    def __bool__(self):
        return bool(self._memory)

    def __int__(self):
        return int(self._memory)

    def __float__(self):
        return float(self._memory)

    def __format__(self, specification):
        return format(self._memory, specification)

    def __repr__(self):
        return f"on the device: {self._memory!r}"


class Function:
    """A function, method or ufunc of CuPy's, which NumPy's stands in for."""

    def __init__(self, card, name, real, stand_in):
        self.card, self.name, self.real, self.stand_in = card, name, real, stand_in

    def __call__(self, *args, **options):
        if self.name not in TRIALS and self.name not in MOVES:
            raise UnlikeNumPy(f"{self.name} has not been held to NumPy's on a card. Add it to operations.py.")
        elementwise = isinstance(self.real, cupy.ufunc)
        if unknown := options.keys() - ({"out", "dtype", "casting"} if elementwise else _keywords(self.real)):
            raise TypeError(f"CuPy's {self.name} has no keyword {unknown}")
        _check_details(self.name, args, options)
        if self.name in TAKES_HOST_ARRAYS and not isinstance(args[0], DeviceArray):
            args = (DeviceArray(self.card, np.array(args[0], options.get("dtype", *args[1:2]))),)
        args = [unwrap(arg, lists=not elementwise) for arg in args]
        if elementwise or self.name in COMPUTES:
            args = [_flushed(arg) for arg in args]
        options = {name: unwrap(value) for name, value in options.items()}
        with np.errstate(all="ignore"):
            _check_values(self.name, args, options)
            result = self.stand_in(*args, **options)
        if elementwise or self.name in COMPUTES:
            result = _flushed(result)
        if self.name == "empty":
            self.card.before_allocating(result.nbytes)
            result.ravel(order="K").view(np.uint8).fill(POISON)
        return wrap(self.card, result)

    def __getattr__(self, method):
        name = f"{self.name}.{method}"
        return Function(self.card, name, getattr(self.real, method), getattr(self.stand_in, method))


def _check_details(name, args, options):
    if options.get("kind") not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    if name in ("sort", "argsort") and not isinstance(args[0], DeviceArray):
        raise TypeError(f"CuPy's {name} needs a device array")
    if name in NEEDS_HOST_SIZES and isinstance(args[0], DeviceArray):
        raise TypeError(f"CuPy's {name} needs its size on the host. Use int().")
    if name == "searchsorted" and not isinstance(args[1], DeviceArray | int | float):
        raise NotImplementedError("Only python scalars or ndarrays are supported for v")
    if name == "concatenate" and not all(isinstance(part, DeviceArray) for part in args[0]):
        raise TypeError("Only cupy arrays can be concatenated")


def _check_values(name, args, options):
    """Refuse the uses of an allowed operation in which CuPy's result may differ."""
    floats = isinstance(args[0], np.ndarray) and args[0].dtype.kind == "f"
    if name.endswith(".at") and args[0].dtype != np.uint64:
        raise UnlikeNumPy(f"{name} on floats rounds to float32 or depends on order, and few integers have it")
    if name in ("floor_divide", "remainder") and np.result_type(*args).kind == "f":
        raise UnlikeNumPy(f"{name} of floats starts from the rounded quotient")
    if name.endswith("_shift") and not np.all(
        (args[1] >= 0) & (args[1] < 8 * np.result_type(*args).itemsize)
    ):
        raise UnlikeNumPy("a shift by more bits than the number has is undefined")
    if name == "bincount" and (len(args) > 1 or "weights" in options):
        raise UnlikeNumPy("a sum of weights depends on its order")
    if name in ("sum", "cumsum") and floats and ((args[0] % 1).any() or np.abs(args[0]).sum() > 2**53):
        raise UnlikeNumPy("a sum of floats depends on its order")
    if name == "astype" and floats and np.dtype(args[1]).kind in "iu":
        limits = np.iinfo(args[1])
        if not ((args[0] >= float(limits.min)) & (args[0] < float(limits.max + 1))).all():
            raise UnlikeNumPy("a float that does not fit an integer is cast differently")


@cache
def _keywords(real):
    try:
        return set(inspect.signature(real).parameters)
    except ValueError:  # compiled functions give their signature in the first line of their docstring
        return set(re.findall(r"(\w+)(?==|, |\))", real.__doc__.partition("\n")[0]))


def _flushed(value):
    """CuPy's kernels read and write a float32 below 2**-126 as zero."""
    if isinstance(value, np.ndarray) and value.dtype == np.float32:
        subnormal = (np.abs(value) < 2.0**-126) & (value != 0)
        return np.where(subnormal, np.float32(0), value) if subnormal.any() else value
    return value


def _index(key):
    """CuPy copies an index that is on the host."""
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return key._memory if isinstance(key, DeviceArray) else key


def unwrap(value, lists=True):
    if isinstance(value, DeviceArray):
        return value._memory
    if isinstance(value, np.ndarray) or (isinstance(value, list | tuple) and not lists):
        raise TypeError(f"Unsupported type {type(value)}: host and device arrays do not mix")
    return type(value)(map(unwrap, value)) if type(value) in (list, tuple) else value


def wrap(card, value):
    if isinstance(value, np.ndarray | np.generic):
        return DeviceArray(card, np.asarray(value))
    return tuple(wrap(card, part) for part in value) if isinstance(value, tuple) else value
