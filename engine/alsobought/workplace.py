"""The hidden folder beside an output, where one run at a time makes it.

    lock           held by the run, and let go by the system however the run ends
    scratch-*/     drafts and spilled data, which no later run wants
    parts-*/       the finished parts of a table, named after what they are made from
    parts-sums/    an empty file for each finished part, named after its checksum
    old/           the last good folder, between the two renames that replace it

The lock is no Parquet file, so a reader that is pointed at this folder fails.
"""

import errno
import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from alsobought import disk

OURS = "lock", "scratch-*", "parts-*", "old"

_held: set["Workplace"] = set()


class Taken(Exception):
    """The workplace is somebody else's. The message says why."""


def standing(output: Path) -> Path:
    """Where an output is, also if a run was killed while it replaced it."""
    old = _beside(output.resolve()) / "old"
    stepped_aside = os.path.isdir(old)  # noqa: PTH112 (`is_dir` raises where it may not look)
    return old if stepped_aside and _is_vacant(output) else output


def leave_all() -> None:
    """Tidy up for a process that is about to end without unwinding."""
    for workplace in list(_held):
        with suppress(OSError, ValueError):  # another thread may be leaving it too
            workplace.leave()


class Workplace:
    """Making one takes the lock, and mends what a killed run left."""

    def __init__(self, output: Path) -> None:
        self._output, self._folder = output, _beside(output)
        self._old, self.sums = self._folder / "old", self._folder / "parts-sums"
        self.scratch = self._folder / _scratch_name()  # a dead run's workers cannot find it
        self._lock = self._take_lock()
        try:
            self._tidy()
            self.scratch.mkdir()
        except BaseException:
            self._lock.close()
            raise
        _held.add(self)

    def parts(self, key: str) -> Path:
        """The folder for the parts with this key. Any other parts go."""
        folder = self._folder / f"parts-{key}"
        self.drop_parts(but=(folder, self.sums) if folder.exists() else ())
        for each in folder, self.sums:
            each.mkdir(exist_ok=True)
        return folder

    def drop_parts(self, but: tuple[Path, ...] = ()) -> None:
        for folder in set(self._folder.glob("parts-*")).difference(but):
            disk.discard(folder)

    def publish(self, draft: Path) -> None:
        """Put a file or folder from within the workplace in the output's place.

        The draft is on the disk before it has the name, and the name before the old folder is deleted.
        """
        for path in (*(disk.entries(draft) if draft.is_dir() else ()), draft):
            disk.sync(path)
        with suppress(OSError):  # there is no output yet, or the mount sets the modes itself
            shutil.copymode(self._output, draft)
        if self._output.is_dir():
            disk.rename(self._output, self._old)
        disk.rename(draft, self._output)
        with suppress(OSError):  # the result is in place, so the run has succeeded
            disk.sync(self._output.parent)
        with suppress(OSError):
            self.drop_parts()

    def leave(self) -> None:
        """Only finished parts stay. This never fails: the next run tidies what this one could not."""
        with suppress(OSError), self._lock:
            try:
                self._tidy()
            finally:
                _held.discard(self)
            if any(self._folder.glob("parts-*/*.parquet")):
                return
            self.drop_parts()
            if sys.platform == "win32":  # which does not remove an open file
                self._lock.close()
            (self._folder / "lock").unlink()
            self._lock.close()  # NFS and FUSE keep it under another name until then
            disk.remove_if_empty(self._folder)  # unless the next run has moved in

    def _tidy(self) -> None:
        if self._old.exists():
            # By a rename either way, so that `old` is never half of a table.
            if _is_vacant(self._output):
                with suppress(FileNotFoundError):
                    disk.remove_if_empty(self._output)
                disk.rename(self._old, self._output)
            else:
                disk.rename(self._old, self._folder / _scratch_name())  # a reader may still hold the last one
        for folder in self._folder.glob("scratch-*"):
            disk.discard(folder)

    def _take_lock(self) -> BinaryIO:
        path = self._folder / "lock"
        while True:
            with suppress(FileExistsError):
                self._folder.mkdir(mode=0o700)
            with suppress(FileNotFoundError):  # the run before this one is just leaving
                self._check_is_ours()
                file = path.open("ab")
                if not _locked(file):
                    file.close()
                    raise Taken("another run is writing it. Wait for that one, or choose another path.")
                if _is_at(file, path):
                    return file
                file.close()

    def _check_is_ours(self) -> None:
        if not stat.S_ISDIR(self._folder.lstat().st_mode) or not disk.is_ours(self._folder):
            raise Taken(f"{self._folder} is not a folder of yours. Remove it, or choose another path.")
        for entry in disk.entries(self._folder):
            if not any(map(entry.match, OURS)):
                raise Taken(f"{self._folder} holds {entry.name}, which no build wrote. Move that away.")


def _beside(output: Path) -> Path:
    return output.parent / f".{output.name}.alsobought"


def _scratch_name() -> str:
    return f"scratch-{os.urandom(6).hex()}"


def _is_vacant(output: Path) -> bool:
    """No result is an empty folder, but a script may make one before it runs the build."""
    return not disk.entries(output) if output.is_dir() else not output.exists()


def _is_at(file: BinaryIO, path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def _locked(file: BinaryIO) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            return False
        raise
    return True
