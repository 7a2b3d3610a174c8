"""Each barrier and each atomic is needed, and these tests can tell: without any one of them, a run fails."""

import re
from importlib.resources import files

import pytest

from tests.contract.jobs import assert_matches_reference
from tests.cuda.emulated import emulated_backend
from tests.cuda.jobs import tour

WITHOUT = {
    "__syncthreads": "void",
    "__syncthreads_or": "bool",
    "__syncthreads_count": "int",
    "atomicAdd": "plain_add",
    "atomicCAS": "plain_swap",
}
PLAIN = """
template <typename T> T plain_add(T* word, T amount) { T old = *word; *word = old + amount; return old; }
template <typename T> T plain_swap(T* word, T if_this, T that) {
    T old = *word;
    if (old == if_this) *word = that;
    return old;
}
"""


def sites():
    for file in sorted((files("alsobought_cuda") / "cuda").iterdir(), key=str):
        text = file.read_text()
        for call in re.finditer(rf"\b({'|'.join(WITHOUT)})\(", text):
            changed = f"{text[: call.start()]}{WITHOUT[call[1]]}({text[call.end() :]}"
            line = text.count("\n", 0, call.start()) + 1
            # What follows the includes is in the compiled source as it is in the file.
            start = text.rfind("#include", 0, call.start())
            start = text.index("\n", start) + 1 if start >= 0 else 0
            yield pytest.param(text[start:], changed[start:], id=f"{file.name}:{line}:{call[1]}")


@pytest.mark.parametrize(("original", "changed"), list(sites()))
def test_a_run_fails_without(original, changed):
    def run():
        backend = emulated_backend(edit=lambda text: PLAIN + text.replace(original, changed))
        for job in tour("weights"):
            assert_matches_reference(backend, job)

    with pytest.raises(AssertionError, match=r"a race in|nothing has written|threads diverge|endless loop"):
        run()
