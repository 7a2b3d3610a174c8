import csv
import json
import os
import stat
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import alsobought
from alsobought.errors import OutputError
from tests.table.shops import contents, log_of, random_matrix, table_of

OUTPUTS = ["table.parquet", "table.csv", "table.jsonl", "table"]


@pytest.mark.parametrize("name", OUTPUTS[:-1])  # a built folder's parts are cut by work, not by rows
def test_writing_while_counting_gives_the_bytes_of_saving_afterwards(tmp_path, small_pieces, install, name):
    (tmp_path / "saved").mkdir()
    (tmp_path / "streamed").mkdir()
    table = alsobought.build(random_matrix(), k=4, backend="scipy")
    table.save(tmp_path / "saved" / name)
    outcome = alsobought.build_into(tmp_path / "streamed" / name, random_matrix(), k=4, backend=install)
    saved, streamed = (sorted(contents(tmp_path / each).items()) for each in ("saved", "streamed"))
    assert [content for _, content in saved] == [content for _, content in streamed]
    assert (outcome.rows, outcome.items_listed) == (len(table), len(table.to_arrow()["item"].unique()))


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_other_programs_read_the_same_rows(tmp_path, small_pieces, name):
    import polars

    table = alsobought.build(random_matrix(), k=4, backend="scipy")
    table.save(tmp_path / name)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), table.to_pandas())
    assert polars.read_parquet(tmp_path / name).to_dicts() == table.to_arrow().to_pylist()


def test_the_metadata_has_the_settings_and_names_no_customer(tmp_path):
    baskets = {"ada": ["A", "B"], "grace": ["A", "B"], "staff-edsger": ["A"]}
    options = {"k": np.int64(3), "exclude_users": ["staff-edsger"], "candidates": np.array(["A", "B"])}
    table_of(baskets, min_support=None, **options).save(tmp_path / "table.parquet")
    metadata = pq.read_schema(tmp_path / "table.parquet").metadata[b"alsobought"]
    stored = json.loads(metadata)
    assert stored["format"] == 1
    assert stored["settings"].items() >= {"k": 3, "measure": "cosine", "min_support": 2}.items()
    assert not any(name in metadata for name in (b'"ada', b"grace", b"edsger"))


def test_fewer_parts_leave_none_of_the_old_ones(tmp_path, small_pieces):
    alsobought.build(random_matrix(), k=3, backend="scipy").save(tmp_path / "table")
    assert len(list((tmp_path / "table").iterdir())) == 5
    smaller = alsobought.build(random_matrix(), k=1, backend="scipy")
    smaller.save(tmp_path / "table")
    assert len(list((tmp_path / "table").iterdir())) == 2
    assert list(tmp_path.iterdir()) == [tmp_path / "table"]
    assert alsobought.load(tmp_path / "table").to_arrow() == smaller.to_arrow()


@pytest.mark.parametrize("stranger", ["notes.txt", "part-00001-of-00001.parquet"])
def test_a_folder_that_holds_anything_else_is_refused(tmp_path, stranger):
    pq.write_table(log_of(), tmp_path / stranger)
    before = contents(tmp_path)
    with pytest.raises(OutputError, match=f"holds {stranger}"):
        table_of().save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_empty_table_never_replaces_one_with_rows(tmp_path, name):
    empty = table_of(min_support=9)
    empty.save(tmp_path / name)
    empty.save(tmp_path / name)
    table_of().save(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(OutputError, match="new table is empty"):
        empty.save(tmp_path / name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_interrupted_build_leaves_the_old_table_and_nothing_else(tmp_path, small_pieces, name):
    def interrupt(done):
        if done > 0.7:
            assert len(list(tmp_path.iterdir())) == 2
            raise KeyboardInterrupt

    table_of().save(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        alsobought.build_into(tmp_path / name, random_matrix(), backend="scipy", progress=interrupt)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("logs/a.parquet", "logs/a.parquet"),
        ("logs/a.parquet", "logs/../logs/a.parquet"),
        ("logs/a.parquet", "hard.parquet"),
        ("logs/*.parquet", "logs/a.parquet"),
        ("logs", "logs/a.parquet"),
        ("logs", "logs/table.parquet"),
        ("logs", "stock.csv"),
    ],
)
def test_an_output_that_is_an_input_is_refused(tmp_path, monkeypatch, source, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    pq.write_table(log_of(), "logs/a.parquet")
    os.link("logs/a.parquet", "hard.parquet")
    (tmp_path / "stock.csv").write_text("A\nB\n")
    before = contents(tmp_path)
    with pytest.raises(OutputError, match="input"):
        alsobought.build_into(output, source, backend="scipy", candidates="stock.csv")
    with pytest.raises(OutputError, match="input"):
        alsobought.build(alsobought.read(source), backend="scipy", candidates="stock.csv").save(output)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("table.xlsx", "ends in .parquet"),
        ("-", "local path"),
        ("absent/table.parquet", "no folder"),
        ("~absent/table.parquet", "no folder"),
        ("folder.parquet", "not a file"),
        ("file", "not a folder"),
    ],
)
def test_a_bad_output_is_refused_before_the_log_is_read(tmp_path, monkeypatch, output, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder.parquet").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match=message):
        alsobought.build_into(output, "no-such-log.csv")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_a_replaced_table_keeps_its_link_and_its_permissions(tmp_path):
    real, link = tmp_path / "real.parquet", tmp_path / "link.parquet"
    table_of(k=1).save(real)
    real.chmod(0o600)
    link.symlink_to(real)
    table_of().save(link)
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode), len(alsobought.load(real))) == (
        True,
        0o600,
        6,
    )


def _csv_rows(table, path):
    table.save(path)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("label", ["=1+1", "+1+1", "-2+3", "@SUM(A1)", '=HYPERLINK("x","y")'])
def test_csv_guards_a_label_that_a_spreadsheet_would_run(tmp_path, label):
    (first, second) = _csv_rows(table_of({1: ["A", "B"]}, {"A": label, "B": 'a=b, "c"'}), tmp_path / "t.csv")
    assert (first["item_label"], first["neighbour_label"]) == (f"'{label}", 'a=b, "c"')
    assert second["neighbour_label"] == f"'{label}"


def test_csv_guards_ids_too_and_says_so_but_leaves_numbers(tmp_path, caplog):
    rows = _csv_rows(table_of({1: ["-1", "007", "=A1"]}), tmp_path / "t.csv")
    assert {row["item"] for row in rows} == {"-1", "007", "'=A1"}
    assert "leading '" in caplog.text


def test_csv_scores_read_back_to_the_bit(tmp_path, small_pieces):
    table = alsobought.build(random_matrix(), backend="scipy")
    scores = np.array([row["score"] for row in _csv_rows(table, tmp_path / "t.csv")], np.float32)
    np.testing.assert_array_equal(scores, table.to_arrow()["score"])


def test_json_lines_hold_one_item_each_with_its_text_unchanged(tmp_path, small_pieces):
    labels = {
        f"{n}\\": text for n, text in enumerate(["=1+1", 'a "b"', "c\nd", "e\u2028f\x1bg", "🍩", None] * 2)
    }
    table = table_of({1: list(labels)}, labels)
    table.save(tmp_path / "t.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "t.jsonl").read_text("utf-8").splitlines()]
    assert {line["item"]: line["item_label"] for line in lines} == labels
    assert len(lines) == len(labels)
    for line in lines:
        rows = [{"item": line["item"], "item_label": line["item_label"], **row} for row in line["neighbours"]]
        assert rows == [row._asdict() for row in table.similar(line["item"])]


def test_a_text_column_past_2_gib_is_written_and_loads(tmp_path):
    """Each of 22,000 items is bought with the same 100, whose labels have 1,000 bytes."""
    items, hubs = 22_100, 100
    bought = np.column_stack([np.tile(np.arange(hubs), (items - hubs, 1)), np.arange(hubs, items)])
    matrix = csr_array((np.ones(bought.size), bought.ravel(), np.arange(0, bought.size + 1, hubs + 1)))
    labels = pa.array([str(n).ljust(1000 * (n < hubs), ".") for n in range(items)], pa.large_string())
    alsobought.build_into(tmp_path / "t.parquet", replace(alsobought.read(matrix), labels=labels), k=hubs)

    table = alsobought.load(tmp_path / "t.parquet")
    assert pc.sum(pc.binary_length(table.to_arrow()["neighbour_label"])).as_py() > 2**31
    assert table.similar(items - 1)[-1].neighbour_label == "99".ljust(1000, ".")


@pytest.mark.parametrize("name", OUTPUTS[:-1])
def test_a_table_replaces_an_earlier_table_and_never_another_log(tmp_path, name):
    path, log = tmp_path / name, pd.DataFrame({"user": [1, 2], "item": ["A", "B"]})
    {".parquet": log.to_parquet, ".csv": log.to_csv, ".jsonl": log.to_json}[path.suffix](path)
    before = path.read_bytes()
    with pytest.raises(OutputError, match="other than an earlier result"):
        alsobought.build_into(path, random_matrix(), backend="scipy")
    assert path.read_bytes() == before

    path.write_bytes(b"")
    for k in (3, 2):
        assert alsobought.build_into(path, random_matrix(), k=k, backend="scipy").rows


def test_a_mount_point_is_refused_before_the_work(tmp_path, monkeypatch):
    (volume := tmp_path / "volume").mkdir()
    monkeypatch.setattr("os.path.ismount", lambda path: path == volume.resolve())
    with pytest.raises(alsobought.AlsoboughtError, match="mount point"):
        alsobought.build_into(volume, tmp_path / "never read.csv")
    assert alsobought.build_into(volume / "table", alsobought.demo_shop(50), backend="scipy").rows
