"""How kernels are compiled and cached, and how the engine's score forms get into them."""

import hashlib
import inspect
import logging
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload, register_jitable

from alsobought.contract import Array, Form, arithmetic, forms
from alsobought_cpu import lanes

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which threads would fight over.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINED = {"forceinline": True, **OPTIONS}
_CHECKSUM_BYTES = hashlib.sha256().digest_size

# Casts for use in kernels. An unsigned index spares the test for a negative one, but must not meet a signed
# number in a sum, which Numba would make a float.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uintp)


class _CacheFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Keeps the code for each signature in a file of its own, with a checksum and that signature.

    Numba numbers its files in a shared index, so two processes can take one number for different code.
    """

    def __init__(self, folder: str, stem: str, source_stamp: object) -> None:
        super().__init__(folder, stem, source_stamp)
        self._folder, self._stem = Path(folder), stem

    def load(self, key: Any) -> Any:
        """The code, or None if the file is absent, unreadable, damaged or made for something else."""
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == self._checksum(content):
                made_for, code = pickle.loads(content)
                return code if made_for == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        content = self._dump((key, code))
        with self._open_for_write(str(self._path(key))) as file:  # under another name until it is whole
            file.write(self._checksum(content) + content)

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{name}.nbc"

    def _checksum(self, content: bytes) -> bytes:
        """It also covers the kernel's name and Numba's version, so nothing made by others is unpickled."""
        return hashlib.sha256(f"{self._stem} {numba.__version__}".encode() + content).digest()


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first set up its whole compiler, which takes longer than most small builds do."""
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """If the cache is full or may not be written, the next process compiles again."""
        with suppress(OSError):
            self._save_overload(signature, compiled)


@cache
def _digest(folder: Path) -> str:
    """Of all the source that a kernel in this folder can call."""
    shared = [__file__, lanes.__file__, forms.__file__, arithmetic.__file__]
    sources = [*sorted(folder.glob("*.py")), *map(Path, shared)]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where possible."""
    # Numba names the cache after the function and watches its file alone, so the name covers the others.
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)).parent)}"
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # raised where no folder can be written
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_INLINED)(function))


def score(form: Form, d: float, row: Array, a: float, b: float) -> Array:
    """`form.score`, in a shape that Numba can compile: it picks the method by the type of the tuple."""
    return form.score(d, row, a, b)


def _scalar_where(condition: bool, then: float, otherwise: float) -> float:
    return then if condition else otherwise


def _scalar_frexp(x: float) -> tuple[float, float]:
    """By the bits, because a call to the C library would keep a loop from being vectorised."""
    bits = np.float64(x).view(np.int64)
    mantissa = np.int64(bits & (1 << 52) - 1 | 1022 << 52).view(np.float64)
    return mantissa, float(np.int32((bits >> 52) - 1022))


def _teach_numba_the_forms() -> None:
    overload(score, jit_options=_INLINED, strict=False)(lambda form, *types: form.instance_class.score)
    scalar_versions: dict[Any, Any] = {arithmetic.where: _scalar_where, arithmetic.frexp: _scalar_frexp}
    for function, scalar in scalar_versions.items():
        overload(function, jit_options=_INLINED, strict=False)(lambda *types, scalar=scalar: scalar)
    for module in (arithmetic, forms):
        for function in vars(module).values():
            own = inspect.isfunction(function) and function.__module__ == module.__name__
            if own and function not in scalar_versions:
                register_jitable(**_INLINED)(function)


@cache
def _say_compiling() -> None:
    logging.getLogger("alsobought").warning("Compiling for this processor. Later runs reuse the result.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            _say_compiling()

    def on_end(self, compilation: Any) -> None:
        pass


_teach_numba_the_forms()
event.register("numba:compile", _CompileNotice())
