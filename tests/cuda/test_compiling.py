"""NVIDIA's own compiler on every kernel variant, with the product's options. It needs no driver."""

import re
from functools import cache
from importlib.resources import files

import pytest

from alsobought.contract.forms import Ratio
from alsobought_cuda import sources
from alsobought_cuda.arguments import Arguments
from alsobought_cuda.device import TURING
from alsobought_cuda.sources import OPTIONS, Variant, source
from alsobought_cuda.tuning import most_threads
from tests.cuda.jobs import COUNTINGS, FORMS
from tests.cuda.nvrtc import compile_kernel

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
    name, variant = KERNELS[kernel]
    text = source(name, variant)
    arguments = Arguments(text, name)
    text += f"static_assert(sizeof({arguments.struct}) == {arguments.layout.itemsize});"
    options = [*OPTIONS, "-ftz=true", f"-arch=sm_{architecture}", "--ptxas-options=-v"]  # CuPy adds -ftz
    return compile_kernel(text, options, cuda=12 if architecture < TURING else 13)


def test_every_kernel_is_compiled_here():
    in_files = {
        file.name[:-3] for file in (files("alsobought_cuda") / "cuda").iterdir() if file.name[-3:] == ".cu"
    }
    assert {name for name, _ in KERNELS.values()} == set(sources.KERNELS) == in_files


@pytest.mark.parametrize("architecture", [60, 70, 75, 80, 90])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_compiles_without_a_warning_or_a_fused_multiply_add(kernel, architecture):
    log, ptx = compiled(kernel, architecture)
    assert "warning" not in log
    assert f".entry {KERNELS[kernel][0]}(" in ptx
    assert not re.search(r"\b(fma|mad)\.\w+\.f64", ptx)
    # Without an explicit rounding, the assembler would be free to fuse them after all.
    assert not re.search(r"\b(add|sub|mul)\.f64", ptx)


@pytest.mark.parametrize("kernel", ["top_k", "top_k_of_part"])
def test_counters_are_added_by_shared_memory_s_own_32_bit_instructions(kernel):
    _, ptx = compiled(f"{kernel}-weights-Ratio", 90)
    assert set(re.findall(r"\batom\.\S+", ptx)) == {"atom.shared.add.u32", "atom.shared.cas.b32"}


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_kernel_spills_registers_on_an_h100(kernel):
    log, _ = compiled(kernel, 90)
    assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}, log
