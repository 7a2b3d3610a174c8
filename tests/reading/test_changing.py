"""A file that is written to while it is read."""

import os

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import alsobought
from alsobought.errors import InputError
from alsobought.reading.columns import gathering
from alsobought.reading.formats import text

LOG = pa.table({"user": [row // 3 for row in range(30_000)], "item": [row % 7 for row in range(30_000)]})
WRITERS = {"orders.csv": pa.csv.write_csv, "orders.parquet": pq.write_table}


def truncate(path):
    path.write_bytes(b"")


def append(path):
    with path.open("ab") as file:
        file.write(b"1,2\n")


def overwrite(path):
    later = path.stat().st_mtime_ns + 2 * 10**9
    path.write_bytes(path.read_bytes().replace(b",5\n", b",6\n"))
    os.utime(path, ns=(later, later))


@pytest.fixture
def once_open(monkeypatch):
    """Has something done when the nth file's header has been read, and not yet its rows."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 1 << 14)
    roles, opened = gathering.Roles, []

    def once_open(act, nth=1):
        def acting(*arguments):
            opened.append(arguments)
            if len(opened) == nth:
                act()
            return roles(*arguments)

        monkeypatch.setattr(gathering, "Roles", acting)

    return once_open


@pytest.mark.parametrize("change", [truncate, append, overwrite])
@pytest.mark.parametrize("name", WRITERS)
def test_a_log_that_changes_while_it_is_read_is_refused_by_name(tmp_path, once_open, name, change):
    WRITERS[name](LOG, path := tmp_path / name)
    once_open(lambda: change(path))
    with pytest.raises(InputError, match=f"{name} changed while it was read"):
        alsobought.build_into(tmp_path / "table.parquet", path, backend="scipy")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("reading", "changed"), [(1, "b.csv"), (2, "a.csv")])
def test_no_file_of_a_folder_may_change_while_another_is_read(tmp_path, once_open, reading, changed):
    for name in "a.csv", "b.csv":
        pa.csv.write_csv(LOG, tmp_path / name)
    once_open(lambda: append(tmp_path / changed), reading)
    with pytest.raises(InputError, match=f"{changed} changed while it was read"):
        alsobought.read(tmp_path)


def test_new_permissions_are_no_change(tmp_path, once_open):
    pa.csv.write_csv(LOG, path := tmp_path / "orders.csv")
    once_open(lambda: path.chmod(0o400))
    assert alsobought.read(path).summary.rows_read == len(LOG)
