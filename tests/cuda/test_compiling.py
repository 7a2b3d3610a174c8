"""NVIDIA's own compiler on every kernel variant, with the product's options. It needs no driver."""

import re
from functools import cache
from importlib.util import find_spec

import pytest

from alsobought.contract.forms import Ratio
from alsobought_cuda.arguments import Arguments
from alsobought_cuda.sources import OPTIONS, Variant, source
from alsobought_cuda.tuning import most_threads
from tests.cuda.emulated import require
from tests.cuda.jobs import COUNTINGS, FORMS

VARIANTS = [
    Variant(counting, type(form), terms, most_threads(form))
    for counting in COUNTINGS
    for form, terms in FORMS
]
KERNELS = {
    **{name: (name, None) for name in ("transpose", "merge", "pack")},
    **{
        f"{name}-{variant.counting}-{variant.form.__name__}": (name, variant)
        for name in ("top_k", "partition", "top_k_of_part")
        for variant in VARIANTS
        if name != "partition" or variant.form is Ratio  # it scores nothing
    },
}


@cache
def compiled(kernel, architecture):
    """The assembler's report and the PTX."""
    require(find_spec("cuda") and find_spec("cuda.bindings"), "NVRTC, on Linux: pip install '.[test]'")
    from cuda.bindings import nvrtc

    name, variant = KERNELS[kernel]
    text = source(name, variant)
    arguments = Arguments(text, name)
    text += f"static_assert(sizeof({arguments.struct}) == {arguments.layout.itemsize});"
    _, program = nvrtc.nvrtcCreateProgram(text.encode(), b"kernel.cu", 0, [], [])
    # CuPy adds -ftz. A result from NVRTC's cache would come without the report.
    options = [*OPTIONS, "-ftz=true", f"-arch=sm_{architecture}", "--ptxas-options=-v", "--no-cache"]
    [status] = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])

    def fetch(size, get):
        buffer = bytearray(size(program)[1])
        get(program, buffer)
        return buffer.decode()

    log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log
    return log, fetch(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)


@pytest.mark.parametrize("architecture", [75, 80, 90])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_compiles_without_a_warning_or_a_fused_multiply_add(kernel, architecture):
    log, ptx = compiled(kernel, architecture)
    assert "warning" not in log
    assert f".entry {KERNELS[kernel][0]}(" in ptx
    assert not re.search(r"\b(fma|mad)\.\w+\.f64", ptx)
    # Without an explicit rounding, the assembler would be free to fuse them after all.
    assert not re.search(r"\b(add|sub|mul)\.f64", ptx)


def test_counters_are_added_by_shared_memory_s_own_32_bit_instructions():
    _, ptx = compiled("top_k-weights-Ratio", 90)
    assert set(re.findall(r"\batom\.\S+", ptx)) == {"atom.shared.add.u32", "atom.shared.cas.b32"}


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_kernel_spills_registers_on_an_h100(kernel):
    log, _ = compiled(kernel, 90)
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}, log
