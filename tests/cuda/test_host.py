"""The host's side: refusing, checking itself, fitting memory, and launching only what a kernel declares."""

import logging
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.contract import to_host
from alsobought.contract.device_memory import free_device_memory
from alsobought.contract.forms import Ratio
from alsobought.errors import UnavailableError
from alsobought.planning import entries, fixed_point
from alsobought_cuda.arguments import Arguments
from alsobought_cuda.tracing import trace
from alsobought_cuda.tuning import TINY, Tuning
from tests.contract.jobs import assert_matches_reference, moved, ratio_job, shop, sparse
from tests.cuda.emulated import emulated_backend, emulated_card
from tests.cuda.jobs import COUNTINGS, job_of
from tests.measures import shops
from tests.measures.cases import build

# Faults that only a wrong result shows, each on a path of its own.
MISCOMPILED = {
    "count": ("atomicAdd(&supports()[slot], 1u)", "atomicAdd(&supports()[slot], 2u)"),
    "hash": ("found == 0 || found == tenant", "true"),
    "tile": ("end, last - 1)", "end, last - 2)"),
    "trim": ("if (key >= bar) offer", "if (key > bar) offer"),
    "bound": ("dot_at(middle) * SLACK", "dot_at(middle) / 4"),
    "score": ("key_of(float(exact), column)", "key_of(float(exact * (1 + 1e-7)), column)"),
    "partition": ("= update.column / parts;", "= update.column / parts / 2;"),
    "part": ("own_column * parts + part", "own_column * parts"),
    "merge": ("return parts * room;", "return room;"),
}


def miscompiled(fault):
    return emulated_backend(Tuning(), edit=lambda text: text.replace(*MISCOMPILED[fault]))


def blocks(backend, job):
    return list(backend.run(moved(job, backend.xp)))


def test_importing_the_back_end_does_not_import_cupy():
    code = "import sys, alsobought_cuda; sys.exit('cupy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("cache", ["cache", "file/cache"], ids=["writable cache", "no cache"])
def test_without_a_visible_card_the_error_says_what_is_needed(monkeypatch, tmp_path, cache):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path / cache))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import alsobought_cuda; alsobought_cuda.Cuda(1)"
    last = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    assert "UnavailableError" in last
    assert "an NVIDIA GPU, and a driver" in last
    assert "pip install" not in last  # that would put a second CuPy over the first


@pytest.mark.parametrize("capability", ["60", "70"], ids=["P100", "V100"])
def test_a_card_from_before_turing_needs_cuda_12(capability):
    assert_matches_reference(emulated_backend(capability=capability, cuda=12), job_of("counts"))
    with pytest.raises(UnavailableError, match=r"too old for CUDA 13.*gpu-cuda12"):
        emulated_backend(capability=capability, cuda=13)


def test_a_card_from_before_pascal_is_refused():
    with pytest.raises(UnavailableError, match="from Pascal"):
        emulated_backend(capability="52", cuda=12)


def test_a_failure_of_the_compiler_comes_before_the_first_block():
    backend = emulated_backend()

    def refuse(text):
        raise backend.xp.cuda.compiler.CompileException("no such target", text, "kernel.cu", ())

    backend.xp.edit = refuse
    with pytest.raises(UnavailableError, match="no such target"):
        next(backend.run(moved(job_of("counts"), backend.xp)))


@pytest.mark.parametrize("fault", MISCOMPILED)
def test_the_self_check_stops_a_kernel_that_is_wrong_even_where_the_job_would_not_show_it(fault):
    backend = miscompiled(fault)
    for _ in range(2):
        with pytest.raises(UnavailableError, match="self-check"):
            next(backend.run(moved(ratio_job(sparse([[1, 1]])), backend.xp)))


@pytest.mark.parametrize("counting", COUNTINGS)
def test_the_self_check_runs_once_for_a_variant_and_through_every_size_of_block(counting):
    backend, job = emulated_backend(Tuning(), shared_bytes=227 << 10), job_of(counting, customers=2, items=5)
    blocks(backend, job)
    launches = backend.xp.launches
    assert {each.threads for each in launches if each.kernel == "top_k"} >= set(Tuning().block_threads)
    assert {each.kernel for each in launches} >= {"partition", "top_k_of_part", "merge"}
    backend.xp.launches.clear()
    blocks(backend, replace(job, form=Ratio(0.5)))
    assert [each.kernel for each in launches] == ["transpose", "top_k", "pack"]


@pytest.mark.usefixtures("gpu_is_quicker")
def test_auto_says_why_and_uses_the_cpu_where_cuda_raises(monkeypatch, caplog):
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: miscompiled("count"))
    matrix = csr_array(np.ones((3, 2)))
    with caplog.at_level(logging.INFO, "alsobought"):
        assert alsobought.build(matrix).to_arrow()["support"].to_pylist() == [3, 3]
    assert "self-check" in caplog.text
    with pytest.raises(UnavailableError, match="self-check"):
        alsobought.build(matrix, backend="cuda")


def old_largest_weights(matrix, groups, size):
    """`maximum.at` on floats, as CuPy computes it: in float32, with the smallest values flushed to 0."""
    largest = np.zeros(size)
    np.maximum.at(largest, to_host(groups), np.abs(to_host(entries.weights_of(matrix, slice(None)))))
    if matrix.xp is np:
        return largest
    with np.errstate(over="ignore"):
        return matrix.xp.asarray(np.where(largest < 2.0**-126, 0, largest.astype(np.float32)), np.float64)


@pytest.mark.parametrize(
    "options",
    [{"half_life": "1000d"}, {"weight": "spent"}, {"weight": "spent", "measure": "rp3beta"}],
    ids=["decay", "weights", "walk"],
)
@pytest.mark.usefixtures("gpu_is_quicker")
def test_the_self_check_stops_planning_that_is_wrong_even_where_the_job_would_not_show_it(
    monkeypatch, caplog, options
):
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: emulated_backend())
    log = shops.shop()
    expected = build(log, options, "scipy").to_arrow()
    assert build(log, options, "cuda").to_arrow() == expected
    monkeypatch.setattr("tests.cuda.emulator.arrays._check_values", lambda *call: None)  # as a card would
    for module in (entries, fixed_point):
        monkeypatch.setattr(module, "largest_weights", old_largest_weights)
    with pytest.raises(UnavailableError, match="self-check: it weighs"):
        build(log, options, "cuda")
    assert build(log, options, "auto").to_arrow() == expected
    assert "so the CPU will" in caplog.text


@pytest.mark.usefixtures("gpu_is_quicker")
@pytest.mark.parametrize("culprit", ["driver", "compiler"])
def test_auto_uses_the_cpu_where_cupy_fails_while_it_checks_or_plans(monkeypatch, caplog, culprit):
    backend = emulated_backend()

    def fail(*arguments):
        if culprit == "compiler":
            raise backend.xp.cuda.compiler.CompileException("cudaErrorUnknown", "", "kernel.cu", ())
        raise RuntimeError("cudaErrorUnknown")

    backend.xp.ones = backend.xp.zeros = fail
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: backend)
    assert alsobought.build(csr_array(np.ones((3, 2)))).to_arrow()["support"].to_pylist() == [3, 3]
    assert "cudaErrorUnknown" in caplog.text


def test_a_card_that_misjudges_tiny_matrices_is_not_trusted_to_check_a_real_one():
    card, matrix = emulated_card(), csr_array([[1.0, 2.0]])
    card.equal = lambda values, number: card.ones(len(values), bool)
    purchases = alsobought.read(matrix, xp=card)
    assert (purchases.uploaded, purchases.matrix.values.tolist()) == (None, [1, 2])


def test_a_mistake_in_the_settings_is_worded_as_on_the_cpu(monkeypatch):
    monkeypatch.setattr("alsobought_cuda.Cuda", lambda threads: emulated_backend())
    with pytest.raises(alsobought.AlsoboughtError, match="no meaning with --weight spent"):
        build(shops.shop(), {"weight": "spent", "measure": "tversky", "beta": 4}, "cuda")


def test_free_memory_counts_the_pool_of_whichever_allocator_is_in_use(monkeypatch):
    card = emulated_card()
    card.free_bytes, card.pooled_bytes = 1000, 200
    assert free_device_memory(card) == 1200

    def rmm_cupy_allocator(size): ...

    rmm_cupy_allocator.__module__ = "rmm.allocators.cupy"
    card.allocator, resource = rmm_cupy_allocator, SimpleNamespace()
    rmm = SimpleNamespace(mr=SimpleNamespace(get_current_device_resource=lambda: resource))
    monkeypatch.setitem(sys.modules, "rmm", rmm)
    assert (free_device_memory(card), card.pooled_bytes) == (1200, 0)
    resource.upstream_mr = SimpleNamespace(pool_size=lambda: 50_000)
    assert free_device_memory(card) == 51_200


@pytest.fixture
def roomy():
    """A back end that has checked itself, and a job that it does in one batch if memory allows."""
    backend = emulated_backend(replace(TINY, batch_entries=1 << 20))
    job = ratio_job(sparse(shop(np.random.default_rng(0), 10, 200, history=60)), k=100)
    assert len(blocks(backend, job)) == 1
    return backend, job


def test_batches_follow_the_free_memory(roomy):
    backend, job = roomy
    backend.xp.free_bytes = 100_000
    sizes = [12 * len(block.neighbours) for block in blocks(backend, job)]
    assert max(sizes) < 100_000 / 3 < sum(sizes)


def test_running_out_of_memory_halves_the_batch_and_goes_on(roomy):
    backend, job = roomy
    backend.xp.largest_allocation = 10_000
    assert 8 <= len(blocks(backend, job)) < 64
    assert_matches_reference(backend, job)


@pytest.mark.parametrize("largest", [100, 2000], ids=["the purchases", "one row"])
def test_what_cannot_fit_at_all_is_refused(largest):
    backend, job = emulated_backend(), ratio_job(sparse(np.ones((30, 1))), sparse(np.ones((30, 300))), k=300)
    blocks(backend, job)
    backend.xp.largest_allocation = largest
    with pytest.raises(UnavailableError, match="Memory ran out"):
        blocks(backend, job)


def test_arguments_are_checked_against_the_kernel_s_own_declaration():
    xp = emulated_card()
    arguments = Arguments("struct Go { int k; const int* rows; }; void go(const Go job) {}", "go")
    rows = xp.arange(4, dtype=np.int32)
    assert arguments.pack({"k": -2, "rows": rows}).tolist() == [(-2, rows.data.ptr)]
    assert arguments.layout.itemsize == 16
    for wrong in (rows.get(), rows[::2], rows.astype(np.int64)):
        with pytest.raises(TypeError, match=r"Go\.rows"):
            arguments.pack({"k": 1, "rows": wrong})
    with pytest.raises(OverflowError):
        arguments.pack({"k": np.int64(2**31), "rows": None})
    with pytest.raises(TypeError, match="float"):
        arguments.pack({"k": 1.0, "rows": None})
    with pytest.raises(TypeError, match="row, rows"):
        arguments.pack({"k": 1, "row": None})


@pytest.mark.parametrize(
    ("formula", "message"), [(np.log, "cannot use `log`"), (lambda d: d if d > 0 else 0.0, "cannot branch")]
)
def test_a_form_that_would_not_give_the_same_bits_is_not_traced(formula, message):
    class Odd(NamedTuple):
        def score(self, d, row, a, b):
            return formula(d)

    with pytest.raises(TypeError, match=message):
        trace(Odd, 1)
