"""Measuring time and memory. This module imports nothing heavy, as every measured process holds it."""

import os
import pickle
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).parents[1]
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # as implicit asks
_CALL = "import pickle, sys; pickle.dump(pickle.load(sys.stdin.buffer)(), open(sys.argv[1], 'wb'))"


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = perf_counter()
    result = work()
    return perf_counter() - started, result


def best_time(work: Callable[[], object], runs: int = 2, seconds: float = 1.0) -> float:
    """The best of at least `runs` runs, with more while they fit in `seconds`."""
    times: list[float] = []
    while len(times) < runs or sum(times) < seconds:
        times.append(timed(work)[0])
    return min(times)


def in_own_process(function: Callable[..., T], *arguments: Any, environment: Mapping[str, str] = {}) -> T:
    """Call a function of an importable module in a fresh interpreter."""
    with TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        call = pickle.dumps(partial(function, *arguments))
        command = [sys.executable, "-c", _CALL, answer]
        subprocess.run(command, input=call, env=_with_bytecode(environment), cwd=ROOT, check=True)
        return pickle.loads(answer.read_bytes())


def run_python(*arguments: object, environment: Mapping[str, str] = {}) -> str:
    """What a whole Python process prints. Its failure ends this one."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=_with_bytecode(environment), cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr or done.stdout)
    return done.stdout


def _with_bytecode(environment: Mapping[str, str]) -> dict[str, str]:
    """Users have Python's cache of bytecode, even if this shell does not."""
    return {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}


def peak_memory(process: int | str = "self") -> int:
    """The most resident bytes that a process has had. On macOS, it is always this process."""
    status = Path(f"/proc/{process}/status")  # Linux's `ru_maxrss` would start from the parent's peak
    if status.exists():
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def avx2_environment() -> dict[str, str]:
    """Variables that keep Numba's code, and NumPy's, to the instructions of an ordinary laptop."""
    import numpy as np

    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    return {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2",  # left unset, Numba would add all of the host's features again
        "NPY_DISABLE_CPU_FEATURES": " ".join(name for name in found if re.match("AVX512|X86_V4", name)),
    }


def describe_machine(packages: list[str]) -> dict[str, Any]:
    """The processor, the instructions that Numba compiles for under this environment, and versions."""
    from importlib.metadata import version

    from numba.core.registry import cpu_target

    _, target, features = cpu_target.target_context.codegen().magic_tuple()
    widest = [
        name for flag, name in {"+avx512f": "AVX-512", "+avx2": "AVX2"}.items() if flag in features.split(",")
    ]
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return {
        "processor": models[0] if models else platform.machine(),
        "numba_target": f"{widest[0]} ({target})" if widest else target,
        "system": platform.system(),
        "python": platform.python_version(),
        "versions": {name: version(name) for name in ["numpy", "scipy", "numba", *packages]},
    }
