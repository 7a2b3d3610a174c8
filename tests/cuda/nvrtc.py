"""NVIDIA's compiler, of CUDA 12 and of CUDA 13 side by side. It needs no driver."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import distributions

from tests.cuda.emulated import require

PACKAGES = {12: "nvidia-cuda-nvrtc-cu12", 13: "nvidia-cuda-nvrtc"}


@cache
def library(cuda):
    files = [file for package in distributions(name=PACKAGES[cuda]) for file in package.files]
    found = {file.name.partition(".so")[0]: file.locate() for file in files if ".so." in file.name}
    require("libnvrtc" in found, f"NVRTC {cuda}, on Linux: pip install '.[test]'")
    ctypes.CDLL(found["libnvrtc-builtins"])  # the compiler opens it by name
    return ctypes.CDLL(found["libnvrtc"])


def compile_kernel(text, options, cuda):
    """The compiler's log and the PTX."""
    nvrtc, program = library(cuda), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"kernel.cu", 0, None, None)
    options = [*options, *["--no-cache"] * (cuda >= 13)]  # a result from the cache would come without its log
    words = (ctypes.c_char_p * len(options))(*map(str.encode, options))
    with ThreadPoolExecutor(1) as apart:  # NVRTC 12.4 leaves its thread in the C locale
        status = apart.submit(nvrtc.nvrtcCompileProgram, program, len(options), words).result()

    def fetch(name):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{name}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{name}")(program, buffer)
        return buffer.value.decode()

    log = fetch("ProgramLog")
    assert status == 0, log
    return log, fetch("PTX")
