import gc
import json
import os
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import InputError
from tests.table.shops import log_of, random_matrix, table_of


@pytest.fixture
def saved(tmp_path, small_pieces):
    alsobought.build(random_matrix(), k=5, backend="scipy").save(tmp_path / "table.parquet")
    return tmp_path / "table.parquet"


def rewrite_metadata(path, **changes):
    rows = pq.read_table(path)
    stored = json.loads(rows.schema.metadata[b"alsobought"]) | changes
    pq.write_table(rows.replace_schema_metadata({"alsobought": json.dumps(stored)}), path)


def test_a_file_that_is_not_a_table_is_refused_by_name(tmp_path):
    pq.write_table(log_of(), tmp_path / "log.parquet")
    table_of().save(tmp_path / "export.csv")
    (tmp_path / "empty.parquet").touch()
    (tmp_path / "folder").mkdir()
    for name, message in {
        "log.parquet": "not a related-items table",
        "export.csv": "is not a table.*exports only",
        "empty.parquet": "damaged",
        "folder": "no parts",
        "absent.parquet": "no table at",
    }.items():
        with pytest.raises(InputError, match=message) as refusal:
            alsobought.load(tmp_path / name)
        assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("error", "raised"), [(PermissionError, InputError), (pa.ArrowMemoryError, MemoryError)]
)
def test_a_sound_table_that_cannot_be_read_is_not_called_damaged(saved, monkeypatch, error, raised):
    monkeypatch.setattr(pq, "ParquetFile", Mock(side_effect=error("refused")))
    with pytest.raises(raised, match=r"permissions|refused"):
        alsobought.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite_metadata(saved, format=2)
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        alsobought.load(saved)


def test_further_metadata_is_kept_or_passed_over(saved):
    rewrite_metadata(saved, extra={"method": "other"}, added_later=1)
    alsobought.load(saved).save(saved.with_name("copy"))
    assert alsobought.load(saved.with_name("copy")).provenance.extra == {"method": "other"}


def test_a_truncated_or_corrupt_table_is_refused(saved):
    whole = saved.read_bytes()
    scores = pq.read_metadata(saved).row_group(1).column(3)
    last = scores.data_page_offset + scores.total_compressed_size - 1
    for damaged in whole[:-20], whole[:last] + bytes([whole[last] ^ 1]) + whole[last + 1 :]:
        saved.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            alsobought.load(saved).to_arrow()


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows.drop_columns("rank"), lambda rows: rows.slice(1), lambda rows: rows.sort_by("rank")],
)
def test_a_table_that_another_program_rearranged_is_refused(saved, change):
    pq.write_table(change(pq.read_table(saved)), saved)
    with pytest.raises(InputError, match="Build the table again"):
        alsobought.load(saved).similar(3)


def test_missing_or_mixed_parts_are_refused(tmp_path, small_pieces):
    for seed in 0, 1:
        alsobought.build(random_matrix(seed=seed), k=1, backend="scipy").save(tmp_path / str(seed))
    last = "part-00002-of-00002.parquet"
    (tmp_path / "0" / last).replace(tmp_path / "1" / last)
    with pytest.raises(InputError, match="exactly one table's parts"):
        alsobought.load(tmp_path / "0")
    with pytest.raises(InputError, match="different tables"):
        alsobought.load(tmp_path / "1")


def test_a_look_up_reads_one_row_group_and_nothing_of_any_other(saved, monkeypatch):
    read, groups = pq.ParquetFile.read_row_groups, []

    def spy(file, asked, columns):
        groups.extend(asked)
        return read(file, asked, columns)

    monkeypatch.setattr(pq.ParquetFile, "read_row_groups", spy)
    assert len(alsobought.load(saved).similar(60)) == 5
    assert len(groups) == 1 < pq.read_metadata(saved).num_row_groups


def test_a_dropped_table_frees_its_row_groups_at_once(saved):
    gc.collect()
    before = pa.total_allocated_bytes()
    table = alsobought.load(saved)
    table.similar(60)
    assert pa.total_allocated_bytes() > before
    del table
    assert pa.total_allocated_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="Windows does not replace an open file")
def test_a_loaded_table_outlives_its_replacement(saved):
    expected, table = pq.read_table(saved), alsobought.load(saved)
    table_of().save(saved)
    assert table.to_arrow() == expected
