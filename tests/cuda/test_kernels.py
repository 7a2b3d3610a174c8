"""The kernels against the reference, where their own sizes matter. `tests/contract` holds the rest."""

import json
import subprocess
from collections import defaultdict
from dataclasses import replace
from importlib.resources import files
from unittest.mock import patch

import numpy as np
import pyarrow.compute as pc
import pytest

import alsobought
from alsobought_cuda import Cuda
from alsobought_cuda.tuning import TINY, Tuning, teams
from benchmarks import datasets
from tests.contract.jobs import assert_matches_reference, ratio_job, sparse
from tests.cuda.emulated import emulated_backend
from tests.cuda.jobs import COUNTINGS, FORMS, job_of, tour

H100 = 227 << 10  # bytes of shared memory for one block


@pytest.fixture(params=["emulated-cuda", "cuda"])
def backend_name(request):
    return request.param


@pytest.fixture
def tiny(backend):
    return Cuda(2, TINY, backend.device)


@pytest.mark.parametrize("counting", COUNTINGS)
def test_every_path_gives_the_reference_s_lists(tiny, counting):
    for job in tour(counting):
        assert any(assert_matches_reference(tiny, job).values())


@pytest.mark.parametrize(("form", "terms"), FORMS, ids=[type(form).__name__ for form, _ in FORMS])
def test_a_traced_form_gives_the_bits_of_the_form_itself(tiny, form, terms):
    rng = np.random.default_rng(terms)
    job = job_of("counts", k=400)
    row_terms = rng.random((job.left.width, terms)) * 60 / np.arange(1, terms + 1) ** 3
    column_terms = rng.random((2, job.right.width)) ** 4 * [[20], [200]]
    job = replace(job, form=form, row_terms=row_terms, column_terms=column_terms)
    lists = assert_matches_reference(tiny, job)
    assert len({score for found in lists.values() for _, score, _ in found}) > 200


@pytest.mark.parametrize("counting", COUNTINGS)
def test_columns_just_below_at_and_above_the_end_of_a_tile(tiny, counting):
    tile = teams(TINY, job_of(counting), TINY.most_shared_bytes)[-1].dense_width
    for items in (tiles * tile + more for tiles in (1, 2, 3) for more in (-1, 0, 1)):
        assert_matches_reference(tiny, job_of(counting, items=items))


@pytest.mark.parametrize("customers", [31, 32, 33, 63, 64, 65, 127, 128, 129])
def test_buyers_just_below_at_and_above_a_warp_or_a_block(tiny, customers):
    assert_matches_reference(tiny, job_of("weights", customers=customers))


@pytest.mark.parametrize("k", [1, 2, 15, 16, 17, 31, 32, 33, 64, 399, 400])
def test_k_on_both_sides_of_where_the_shortlist_leaves_shared_memory(tiny, k):
    assert_matches_reference(tiny, job_of("counts", k=k))


def test_scores_that_keep_rising_fill_the_shortlist_again_and_again(tiny):
    job = ratio_job(sparse([[1]]), sparse(np.ones((1, 900))), k=16)
    job = replace(job, column_terms=np.stack([np.arange(900.0, 0, -1), np.zeros(900)]))
    assert [j for j, _, _ in assert_matches_reference(tiny, job)[0]] == list(range(899, 883, -1))


@pytest.mark.parametrize("entries", [1, 35, 36, 37, 71, 72, 73])
def test_lists_do_not_depend_on_where_a_batch_ends(backend, entries):
    tuning = replace(TINY, batch_entries=entries)
    assert_matches_reference(Cuda(2, tuning, backend.device), job_of("counts"))


@pytest.mark.parametrize("k", [100, 512, 513])
@pytest.mark.parametrize("counting", COUNTINGS)
def test_the_sizes_in_use_fit_the_card(backend, counting, k):
    """The emulated card has the shared memory of a P100, which is the least."""
    job = job_of(counting, customers=150, items=70_000, k=k)
    assert_matches_reference(Cuda(2, Tuning(), backend.device), job)


@pytest.mark.parametrize("counting", COUNTINGS)
def test_every_size_of_block_works_with_the_shared_memory_of_an_h100(counting):
    backend = emulated_backend(Tuning(), shared_bytes=H100)
    assert_matches_reference(backend, job_of(counting))
    backend.xp.launches.clear()
    assert_matches_reference(backend, job_of(counting, customers=150, items=70_000, k=100))
    used = {launch.threads for launch in backend.xp.launches if launch.kernel == "top_k"}
    assert used == set(Tuning().block_threads)


@pytest.mark.parametrize("tuning", [TINY, Tuning()], ids=["tiny", "H100"])
def test_sampled_rows_of_online_retail(shared_data, tuning):
    matrix = sparse(datasets.load("online_retail", shared_data))
    rows = np.union1d(np.random.default_rng(0).choice(matrix.width, 60), matrix.column_counts.argmax())
    job = ratio_job(matrix, k=50, rows=rows.astype(np.int32))
    lists = assert_matches_reference(emulated_backend(tuning, shared_bytes=H100), job)
    assert sum(map(len, lists.values())) > 40 * len(rows)


def test_sampled_rows_of_online_retail_with_a_short_half_life(shared_data):
    """Items that were last sold long ago have weights far below the smallest float32."""
    log, settings = shared_data / "online_retail.parquet", {"half_life": "2d"}
    expected = alsobought.build(log, backend="numba", **settings).to_arrow()
    items = expected["item"].unique().to_pylist()[::20]
    with patch("alsobought_cuda.Cuda", lambda threads: emulated_backend(Tuning(), shared_bytes=H100)):
        rows = alsobought.build(log, backend="cuda", only_items=items, **settings).to_arrow()
    assert rows == expected.filter(pc.field("item").isin(items))


def test_every_line_and_branch_of_the_kernels_is_reached(tmp_path):
    def counting_build(text):
        from tests.cuda.emulator.kernels import build, runtime_path

        text += '\nextern "C" void __gcov_dump();\nextern "C" void save_counts() { __gcov_dump(); }'
        library = tmp_path / f"{len(list(tmp_path.glob('*.so')))}.so"
        return build(text, library, ["--coverage"], [runtime_path(), "--coverage"])

    backend = emulated_backend(build=counting_build)
    for counting in COUNTINGS:
        for job in tour(counting):
            assert_matches_reference(backend, job)
    for kernel in backend.xp.kernels:
        kernel.library.save_counts()

    complete = defaultdict(bool)  # for each line, whether some variant ran it and took all of its branches
    gcov = ["gcov", "--branch-probabilities", "--json-format", "--stdout", *tmp_path.glob("*.gcda")]
    for report in subprocess.run(gcov, capture_output=True, check=True).stdout.splitlines():
        for file in json.loads(report)["files"]:
            for line in file["lines"] if file["file"].endswith((".cu", ".cuh")) else []:
                counts = [line["count"], *(branch["count"] for branch in line["branches"])]
                complete[file["file"], line["line_number"]] |= all(counts)
    assert {file.name for file in (files("alsobought_cuda") / "cuda").iterdir()} <= {n for n, _ in complete}
    assert [line for line, reached in complete.items() if not reached] == []
