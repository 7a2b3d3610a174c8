"""File operations that hold on any file system: local, NFS, FUSE, SMB or Windows."""

import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# What file managers leave in a folder, and the names under which a mount keeps a deleted file that is open.
LITTER = ".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".directory", ".nfs*", ".fuse_hidden*", ".smbdelete*"
PAUSES = 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0  # seconds between tries, while a file is being closed


def entries(folder: Path) -> list[Path]:
    """What a folder holds, apart from the litter that systems put there by themselves."""
    return [each for each in folder.iterdir() if not _is_litter(each)]


def sync(path: Path) -> None:
    """Wait until a file's bytes, or the names in a folder, would outlast a power cut."""
    if sys.platform == "win32" and path.is_dir():  # which cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):  # a mount that has no such call
            raise
    finally:
        os.close(descriptor)


def rename(source: Path, target: Path) -> None:
    """Move a file or folder into a place. Windows refuses that for as long as a look-up has it open."""
    _patiently(lambda: source.replace(target), lambda error: sys.platform == "win32")


def discard(path: Path) -> None:
    """Delete as much of a file or folder as the system allows. This never fails."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def remove_if_empty(folder: Path) -> None:
    """Delete a folder that holds only litter. A mount drops a deleted file some time after it was closed."""

    def remove() -> None:
        if all(map(_is_litter, found := list(folder.iterdir()))):
            for each in found:
                discard(each)
            folder.rmdir()

    _patiently(remove, lambda error: error.errno == errno.ENOTEMPTY)


def is_ours(path: Path) -> bool:
    """Whether this user made it. Where a mount maps owners, a new file shows under which one we appear."""
    if sys.platform == "win32" or (owner := path.lstat().st_uid) == os.geteuid():
        return True
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix="._") as new:
        return owner == Path(new.name).stat().st_uid


def _is_litter(path: Path) -> bool:
    return any(map(path.match, LITTER)) and not path.is_dir()


def _patiently(act: Callable[[], object], may_pass: Callable[[OSError], bool]) -> None:
    for pause in (*PAUSES, None):
        try:
            act()
            return
        except OSError as error:
            if pause is None or not may_pass(error):
                raise
            time.sleep(pause)
