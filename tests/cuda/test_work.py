"""How the kernels share out a large shop, in work that the emulator counts."""

from dataclasses import replace

import numpy as np
import pytest

from alsobought_cuda.tuning import TINY, Tuning, teams
from benchmarks.datasets import GENERATED
from tests.contract.jobs import assert_matches_reference, ratio_job, sparse
from tests.cuda.emulated import emulated_backend
from tests.cuda.jobs import job_of

# The generated shop, with its histories as they are, and shared memory shrunk along with the catalogue.
SHOP = replace(GENERATED["shop"], customers=4000, items=40_000, shift=2, clusters=4)
SHRUNK = replace(TINY, most_shared_bytes=2800, most_probes=32, least_split_updates=2000)
SIZES = replace(SHRUNK, visit_updates=Tuning().visit_updates, batch_entries=Tuning().batch_entries)


def launches_for(job, tuning):
    backend = emulated_backend(tuning)
    assert_matches_reference(backend, job_of("counts" if job.counts_only else "weights"))  # the self-check
    backend.xp.launches.clear()
    assert_matches_reference(backend, job)
    return backend.xp.launches


def visits_per_purchase(launches, job):
    visits = sum(launch.accesses.get("buyers", 0) for launch in launches if launch.kernel != "transpose")
    return visits / len(job.left.indices)


def largest_share(launches):
    """Of the work of making lists. The emulated card has few blocks for the kernels that loop."""
    work = [
        block for each in launches if each.kernel not in ("transpose", "pack") for block in each.block_work
    ]
    return max(work) / sum(work)


@pytest.fixture(scope="module", params=["counts", "weights"])
def job(request):
    matrix = sparse(SHOP.matrix())
    if request.param == "weights":
        matrix = replace(
            matrix, values=np.random.default_rng(0).integers(1, 99, len(matrix.indices), np.int32)
        )
    job = ratio_job(matrix)
    assert matrix.width / teams(SIZES, job, SIZES.most_shared_bytes)[-1].dense_width > 150  # tiles
    return job


def test_a_best_seller_s_buyers_are_visited_once_and_shared_between_blocks(job):
    launches = launches_for(job, SIZES)
    assert 1 <= visits_per_purchase(launches, job) <= 1.5
    assert largest_share(launches) <= 0.02


def test_both_limits_are_missed_where_each_row_has_one_block(job):
    launches = launches_for(job, replace(SIZES, visit_updates=0, least_split_updates=2**40))
    assert visits_per_purchase(launches, job) > 10
    assert largest_share(launches) > 0.02


def test_a_row_with_much_of_the_work_is_shared_even_where_one_tile_holds_every_column():
    bought = np.random.default_rng(0).random((20_000, 150)) < 0.02
    bought[:, 0] = True
    assert largest_share(launches_for(ratio_job(sparse(bought)), SIZES)) <= 0.02
