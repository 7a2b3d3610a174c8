"""What any result may replace, and how it reaches the disk."""

import errno
import os
import sys
from pathlib import Path

import pytest

import alsobought
from alsobought.errors import OutputError
from tests.table.shops import contents, log_of, random_matrix, table_of

SHOP = alsobought.demo_shop(300)
WRITERS = {
    "evaluate": ("out.json", lambda path: alsobought.evaluate(SHOP, output=path, backend="scipy")),
    "Evaluation.save": ("out.json", lambda path: alsobought.evaluate(SHOP, backend="scipy").save(path)),
    "Recipe.save": ("out.json", lambda path: alsobought.Recipe().save(path)),
    "report": ("out.html", lambda path: alsobought.report(table_of(), path)),
}
OTHERS = (
    b'{"user": 1, "item": "A"}\n{"user": 2, "item": "B"}\n',
    b'{"name": "shop"}',
    b"[1]",
    b"<html>\xff</html>",
)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_result_replaces_an_earlier_one_and_no_other_file(tmp_path, writer):
    name, write = WRITERS[writer]
    for other in OTHERS:
        (path := tmp_path / name).write_bytes(other)
        with pytest.raises(OutputError, match="other than an earlier result"):
            write(path)
        assert contents(tmp_path) == {path: other}
    path.write_bytes(b"")
    write(path)
    write(path)


def test_an_evaluation_does_not_replace_a_recipe(tmp_path):
    alsobought.Recipe(k=7).save(path := tmp_path / "out.json")
    with pytest.raises(OutputError, match="other than an earlier result of this kind"):
        alsobought.evaluate(SHOP, output=path, backend="scipy")
    assert alsobought.Recipe.load(path).k == 7


def test_a_file_that_appears_during_the_build_is_kept(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(OutputError, match="other than an earlier result"):
        alsobought.build_into(
            path, log_of(), backend="scipy", progress=lambda _: path.write_text("user,item")
        )
    assert path.read_text() == "user,item"


@pytest.mark.skipif(sys.platform != "linux", reason="names descriptors by /proc")
@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "table"])
def test_a_table_is_synced_before_its_rename_and_its_folder_before_the_old_one_goes(
    tmp_path, monkeypatch, small_pieces, name
):
    table, output = alsobought.build(random_matrix(), k=3, backend="scipy"), tmp_path / name
    table.save(output)
    fsync, synced = os.fsync, {}

    def noting(descriptor):
        fsync(descriptor)
        synced[os.fstat(descriptor).st_ino] = output.stat().st_ino if output.exists() else None
        if Path(f"/proc/self/fd/{descriptor}").resolve() == tmp_path and output.is_dir():
            assert list(tmp_path.glob(".*/old/*.parquet"))

    old = output.stat().st_ino
    monkeypatch.setattr(os, "fsync", noting)
    table.save(output)
    assert all(synced.get(path.stat().st_ino) == old for path in (output, *output.glob("*")))
    assert synced.get(tmp_path.stat().st_ino) == output.stat().st_ino


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_a_disk_that_fails_to_sync_keeps_the_old_table(tmp_path, monkeypatch, name):
    def failing(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    table_of(k=1).save(tmp_path / name)
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OutputError, match="unchanged"):
        table_of().save(tmp_path / name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_no_clean_up_fails_a_run_whose_table_is_in_place(tmp_path, monkeypatch, name):
    replace, output = os.replace, tmp_path / name

    def refusing(*arguments, **keywords):
        raise PermissionError(errno.EACCES, "Permission denied")

    def committing(source, target):
        replace(source, target)
        if Path(target) == output:
            for call in "rename", "replace", "unlink", "rmdir", "fsync":
                patch.setattr(os, call, refusing)

    table_of(k=1).save(output)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", committing)
        table_of().save(output)
    assert len(alsobought.load(output)) == 6
    table_of().save(output)
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("litter", [".DS_Store", "._part-00001-of-00001.parquet", "Thumbs.db", ".nfs0001"])
def test_what_a_system_leaves_in_a_folder_blocks_no_rebuild(tmp_path, litter):
    table_of(k=1).save(tmp_path / "table")
    (tmp_path / ".table.alsobought").mkdir()
    for folder in "table", ".table.alsobought":
        (tmp_path / folder / litter).write_bytes(b"x")
    table_of().save(tmp_path / "table")
    assert len(alsobought.load(tmp_path / "table")) == 6
    assert list(tmp_path.iterdir()) == [tmp_path / "table"]
