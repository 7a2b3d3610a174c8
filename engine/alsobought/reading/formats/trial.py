"""Opening a workbook in a process of its own, to see whether it fits in memory.

fastexcel holds each sheet as a full rectangle, so one far cell in a tiny file can take all the memory there
is, and no exception tells of it. A trial shows that for every kind of workbook, whatever the cause.
"""

import io
import os
import subprocess
import sys
from contextlib import suppress
from zipfile import ZipFile, is_zipfile

import psutil
from fastexcel import read_excel

from alsobought.errors import InputError, UnavailableError
from alsobought.reading.roles import simplified

SPARE_BYTES = 1 << 30  # for empty cells
BYTES_PER_BYTE = 16  # of memory, for what the unpacked workbook really holds
LOOK_EVERY = 0.01  # seconds, in which a process can fill some tens of MB


def require_fit(name: str, workbook: bytes, wanted: str | None) -> None:
    """Refuse a workbook whose `wanted` sheet, or else any, takes far more memory than its contents need."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *([] if wanted is None else [wanted])],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    ) as trial:
        assert trial.stdin
        assert trial.stdout
        try:
            # On Windows, the process that was started may only be a launcher.
            if not (pid := trial.stdout.readline().strip()).isdigit():
                raise UnavailableError(f"{name} cannot be checked, as Python did not start. Save it as CSV.")
            with suppress(psutil.NoSuchProcess, BrokenPipeError):
                reader = psutil.Process(int(pid))
                limit = reader.memory_info().rss + SPARE_BYTES + BYTES_PER_BYTE * _unpacked_size(workbook)
                with trial.stdin:
                    trial.stdin.write(workbook)
                while not _ends_soon(trial):
                    if reader.memory_info().rss > limit:
                        reader.kill()
            status = trial.wait()
        finally:
            trial.kill()
    if status:
        raise InputError(
            f"{name} has stray cells far beyond its data, or is damaged: opening it would exhaust memory. "
            "Delete the rows and columns beyond the data in every sheet, or save the sheet as CSV."
        )


def _ends_soon(process: "subprocess.Popen[bytes]") -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(LOOK_EVERY)
    return process.returncode is not None


def _unpacked_size(workbook: bytes) -> int:
    if not is_zipfile(stream := io.BytesIO(workbook)):
        return len(workbook)
    with ZipFile(stream) as archive:
        return sum(member.file_size for member in archive.infolist())


def _open_sheets(wanted: str | None = None) -> None:
    """The trial itself. An ordinary error passes, since the real reading will meet it and name it."""
    print(os.getpid(), flush=True)
    with suppress(Exception):
        book = read_excel(sys.stdin.buffer.read())
        for sheet in book.sheet_names:
            if wanted is None or simplified(sheet) == simplified(wanted):
                with suppress(Exception):
                    book.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=1)


if __name__ == "__main__":
    _open_sheets(*sys.argv[1:])
