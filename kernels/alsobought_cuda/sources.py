"""The text that is compiled for each kernel."""

import re
from importlib.resources import files
from typing import Literal, NamedTuple

from alsobought.contract import SLACK, SMALLEST_SCORE, Job
from alsobought_cuda.tracing import literal, trace
from alsobought_cuda.tuning import BANDS, most_threads

# A fused multiply-add rounds once where the CPU rounds twice, which changes the last bit of some scores.
OPTIONS = ("--std=c++17", "--fmad=false")

KERNELS = ("transpose", "top_k", "partition", "top_k_of_part", "merge", "pack")

Counting = Literal["counts", "weights", "windows"]


class Variant(NamedTuple):
    """All of a job that is compiled into its kernels. The rest reaches them as arguments."""

    counting: Counting
    form: type
    row_terms: int
    most_threads: int

    @classmethod
    def of(cls, job: Job) -> "Variant":
        counting: Counting = "counts" if job.counts_only else "weights" if job.windows is None else "windows"
        return cls(counting, type(job.form), job.row_terms.shape[1], most_threads(job.form))

    def header(self) -> str:
        """The text of `variant.cuh`."""
        return (
            "enum Counting { COUNTS, WEIGHTS, WINDOWS };\n"
            f"constexpr Counting COUNTING = {self.counting.upper()};\n"
            f"constexpr int MOST_THREADS = {self.most_threads}, BANDS = {BANDS};\n"
            f"constexpr int ROW_TERMS = {self.row_terms};\n"
            f"#define SLACK {literal(SLACK)}\n"
            f"#define SMALLEST_SCORE {literal(SMALLEST_SCORE)}\n"
        ) + trace(self.form, self.row_terms)


def source(kernel: str, variant: Variant | None = None) -> str:
    """A kernel's file with its includes in place, so that CuPy's cache notices a change in any of them."""

    def numbered(name: str) -> str:
        if variant and name == "variant.cuh":
            return f'#line 1 "{name}"\n{variant.header()}'
        text = (files(__package__) / "cuda" / name).read_text(encoding="utf-8")

        def included(match: re.Match[str]) -> str:
            line = text.count("\n", 0, match.end()) + 2
            return f'{numbered(match[1])}#line {line} "{name}"'

        return f'#line 1 "{name}"\n' + re.sub(r'^#include "(.+)"$', included, text, flags=re.MULTILINE)

    return numbered(f"{kernel}.cu")
