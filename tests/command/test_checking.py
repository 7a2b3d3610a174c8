"""`verify` and `doctor` pass what is right, and fail what is wrong by a single bit."""

import json

import numpy as np
import pytest

import alsobought
from alsobought.errors import SettingsError
from alsobought_cpu.reference import Reference
from tests.table.shops import log_of, random_matrix, table_of


class OffByOneBit(Reference):
    def run(self, job):
        for block in super().run(job):
            block.scores[-1] = np.nextafter(block.scores[-1], np.float32(0))
            yield block


@pytest.fixture
def faulty_numba(monkeypatch):
    monkeypatch.setattr("alsobought_cpu.tuned.Tuned", OffByOneBit)


def test_verify_uses_the_settings_and_the_reading_that_the_table_stores(command, orders):
    command("build orders.csv -o t.parquet -k 1 --measure jaccard --min-score 0.6 --user 2 --item 1")
    ran = command("verify t.parquet orders.csv --json")
    assert (ran.status, json.loads(ran.out)["checked"]) == (0, 4)


@pytest.mark.parametrize("rows_ahead", [0, 8, 1000])
def test_verify_finds_one_wrong_bit(command, orders, faulty_numba, monkeypatch, rows_ahead):
    monkeypatch.setattr("alsobought.verifying.ROWS_AHEAD", rows_ahead)
    command("build orders.csv -o t.parquet --backend numba")
    ran = command("verify t.parquet orders.csv")
    assert ran.status == 1
    assert "1 of 4 lists differ, among them: 'B'" in ran.out


def test_verify_notices_other_purchases_even_where_the_lists_are_the_same(command, orders):
    command("build orders.csv -o t.parquet --backend scipy")
    orders.write_text(orders.read_text() + "\n5,D,Soap")
    ran = command("verify t.parquet orders.csv --json")
    assert ran.status == 1
    assert json.loads(ran.out) == {
        "verified": False,
        "same_purchases": False,
        "checked": 4,
        "differing": [],
        "recall": None,
        "as_claimed": True,
    }


def test_verify_samples_as_many_lists_as_asked_among_those_built():
    matrix = random_matrix()
    verdict = alsobought.verify(alsobought.build(matrix, backend="scipy"), matrix, sample=20)
    assert (bool(verdict), verdict.checked) == (True, 20)
    verdict = alsobought.verify(
        alsobought.build(matrix, only_items=[3, 5], backend="scipy"), matrix, only_items=[3, 5]
    )
    assert (bool(verdict), verdict.checked) == (True, 2)


@pytest.mark.parametrize("options", [{"candidates": np.array(["B"])}, {"exclude_users": [2]}])
def test_verify_asks_again_for_what_a_table_does_not_store(options):
    table = table_of(**options)
    with pytest.raises(SettingsError, match=next(iter(options)).replace("_", "-")):
        alsobought.verify(table, log_of())
    assert alsobought.verify(table, log_of(), **options)


def test_doctor_reports_versions_the_choice_and_parity(command):
    ran = command("doctor --json")
    found = json.loads(ran.out)
    assert ran.status == 0
    assert found["packages"]["numpy"] == np.__version__
    assert found["backends"]["numba"]["identical"] is True
    assert found["auto"].startswith("cuda" if found["backends"]["cuda"]["available"] else "numba")


def test_doctor_fails_where_a_back_end_differs(command, faulty_numba):
    ran = command("doctor")
    assert ran.status == 1
    assert "DIFFERS" in ran.out
