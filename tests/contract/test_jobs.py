"""Every back end against the definition of a Job, spelled out pair by pair in Python's own integers."""

from collections import Counter

import numpy as np
import pytest

from tests.contract.jobs import assert_matches_reference, random_job, run

KINDS = ["counts", "weights", "windows"]


def contribution(job, left_entry, right_entry):
    """What one customer adds to d, and whether they are part of the support."""
    if (windows := job.windows) is None:
        x = 1 if job.left.values is None else int(job.left.values[left_entry])
        y = 1 if job.right.values is None else int(job.right.values[right_entry])
        return x * y, True
    before = windows.left_times[windows.left_starts[left_entry] : windows.left_starts[left_entry + 1]]
    after = windows.right_times[windows.right_starts[right_entry] : windows.right_starts[right_entry + 1]]
    gaps = [abs(t - s) for s in before for t in after if t > s or not windows.ordered]
    grade = sum(any(gap <= span for gap in gaps) for span in windows.spans)
    return grade, grade > 0


def by_definition(job):
    dots, support = Counter(), Counter()
    for customer in range(job.left.height):
        for left_entry in range(*job.left.starts[customer : customer + 2]):
            for right_entry in range(*job.right.starts[customer : customer + 2]):
                pair = int(job.left.indices[left_entry]), int(job.right.indices[right_entry])
                added, counts = contribution(job, left_entry, right_entry)
                dots[pair] += added
                support[pair] += counts

    lists = {int(i): [] for i in (range(job.left.width) if job.rows is None else job.rows)}
    for (i, j), d in dots.items():
        excluded = job.exclusions and job.exclusions.indices[slice(*job.exclusions.starts[i : i + 2])]
        if (
            i in lists
            and d > 0
            and support[i, j] >= job.min_support
            and (job.candidates is None or job.candidates[j])
            and (excluded is None or j not in excluded)
            and (job.groups is None or job.groups.of_row[i] != job.groups.of_column[j])
        ):
            (p, q), (a, b) = job.row_terms[i], job.column_terms[:, j]
            score = np.float32(float(d) / (p * a + q * b + job.form.overlap * float(d)))
            lists[i].append((j, float(score), support[i, j]))
    return {i: sorted(found, key=lambda entry: (-entry[1], entry[0]))[: job.k] for i, found in lists.items()}


@pytest.mark.parametrize("kind", KINDS)
def test_small_jobs_give_the_lists_of_the_definition(backend, kind):
    listed = 0
    for seed in range(25):
        job = random_job(seed, kind, customers=20, items=16)
        expected = by_definition(job)
        assert run(backend, job) == expected, f"seed {seed}"
        listed += sum(map(len, expected.values()))
    assert listed > 200


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(100, 106))
def test_larger_jobs_match_the_reference_to_the_bit(backend, kind, seed):
    assert_matches_reference(backend, random_job(seed, kind, customers=150, items=200))
