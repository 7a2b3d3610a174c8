"""Builds on a real FUSE mount, which like NFS keeps a deleted file under another name while it is open."""

import os
import shutil
import subprocess

import pytest

import alsobought
from alsobought.errors import OutputError
from tests.scale.processes import run
from tests.table.shops import table_of

MOUNTS = {
    "plain": [],
    "owners mapped": ["--force-user=nobody", "--perms=a+rwX"],
    "chmod refused": ["--chmod-deny"],
}


@pytest.fixture(params=MOUNTS)
def mount(request, tmp_path):
    if not shutil.which("bindfs"):
        pytest.skip("needs bindfs, from Debian")
    disk, mount = tmp_path / "disk", tmp_path / "mount"
    for folder in disk, mount:
        folder.mkdir()
    made = subprocess.run(
        ["bindfs", "--no-allow-other", *MOUNTS[request.param], disk, mount], capture_output=True
    )
    if made.returncode:
        pytest.skip(f"no FUSE mount can be made here: {made.stderr.decode().strip()}")
    yield mount
    subprocess.run(["fusermount", "-uz", mount], check=True)


@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_a_table_is_rebuilt_again_and_again_under_its_readers(mount, name):
    readers = []
    for k in 1, 2, 1, 2:
        table_of(k=k).save(mount / name)
        readers.append(alsobought.load(mount / name))
    assert [len(reader.to_arrow()) for reader in readers] == [3, 6, 3, 6]


def test_workers_write_one_file_and_leave_nothing_else(mount, log, expected):
    alsobought.build_into(mount / "table.parquet", log, k=1, backend="scipy")
    status, remarks = run("build", log, "-o", mount / "table.parquet", "--workers", 2, "--backend", "scipy")
    assert status == 0, remarks
    assert alsobought.load(mount / "table.parquet").to_arrow() == expected
    assert list(mount.iterdir()) == [mount / "table.parquet"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a folder for another user")
def test_another_user_s_workplace_is_still_refused(tmp_path):
    (tmp_path / ".table.alsobought").mkdir()
    os.chown(tmp_path / ".table.alsobought", 12345, -1)
    with pytest.raises(OutputError, match="not a folder of yours"):
        table_of().save(tmp_path / "table")
