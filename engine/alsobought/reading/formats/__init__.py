"""Each format becomes a Log. A format's module, and the libraries behind it, are imported on use."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa

from alsobought.arrays import texts, to_arrow
from alsobought.contract import Namespace
from alsobought.errors import InputError, SettingsError
from alsobought.options.declaring import flag
from alsobought.options.reading import Reading
from alsobought.reading.formats.frames import frame_log
from alsobought.reading.log import Batches, Log
from alsobought.reading.sources import find_files, is_path
from alsobought.reading.sources.files import Contents, File, empty_file

logger = logging.getLogger("alsobought")

# format: its module and function here, and which of the options about files it takes
_READERS = {
    "csv": ("delimited", "open_delimited", {"separator", "encoding"}),
    "baskets": ("baskets", "open_baskets", {"separator", "encoding"}),
    "jsonl": ("json_lines", "open_json_lines", {"encoding"}),
    "xlsx": ("workbooks", "open_workbook", {"sheet"}),
    "parquet": ("columnar", "open_parquet", set()),
    "arrow": ("columnar", "open_arrow", set()),
}


def open_logs(source: Any, reading: Reading, xp: Namespace | None = None) -> Iterator[Log]:
    """The logs in a frame, at some paths or in found files. Each is open until the next is asked for.

    Without `xp` they are on the host. With it, what is on a GPU stays there, and CuPy takes Parquet there.
    """
    files = find_files(source) if is_path(source) else source
    if not (isinstance(files, list) and all(isinstance(file, File) for file in files)):
        for name in reading.given().keys() & {"format", "separator", "sheet"}:
            raise SettingsError(f"{flag(name)} is for files, and has no meaning for a data frame.")
        yield frame_log(source, on_host=xp is None)
        return
    if xp not in (None, np) and reading.format in (None, "parquet") and _suit_cudf(files):
        from alsobought.reading.formats.device import open_parquet_on_device

        yield from (_guarded(open_parquet_on_device(file, xp), file) for file in files)
    else:
        for ordinal, file in enumerate(files):
            with file.open(reading.format) as contents:
                yield _open(file, contents._replace(ordinal=ordinal), reading)
    for file in files:
        if not file.system:  # an export may have paused while its file was read; an object appears whole
            file.require_unchanged()


def open_id_list(file: File, role: str, name_in_log: str | None) -> Iterator[Log]:
    from alsobought.reading.formats.delimited import open_id_lines

    with file.open(None) as contents:
        if contents.format == "csv":
            with file.faults():
                log = open_id_lines(file.name, contents, role, name_in_log)
            yield _guarded(log, file)
        else:
            yield _open(file, contents, Reading(label=name_in_log))  # a given name marks the header


def _suit_cudf(files: list[File]) -> bool:
    """Whether these are plain Parquet files on this machine, and a recent cuDF works."""
    if any(file.system or file.partitions or not file.path.endswith(".parquet") for file in files):
        return False
    from alsobought.reading.formats.device import cudf_is_recent

    try:
        return bool(find_spec("cudf")) and cudf_is_recent()
    except Exception as error:  # importing cuDF also checks the driver and the card
        logger.warning(f"Reading on the CPU, because cuDF is installed and fails to start: {error}")
        return False


def _open(file: File, contents: Contents, reading: Reading) -> Log:
    if contents.format not in _READERS:
        raise InputError(f"{file.name} holds a matrix, not a table. A matrix can only be the one input.")
    if not contents.head:
        file.require_unchanged()
        raise empty_file(file.name)
    module, function, options = _READERS[contents.format]
    for name in reading.given().keys() & {"separator", "sheet"} - options:
        raise SettingsError(
            f"{flag(name)} has no meaning for {file.name}, which is read as {contents.format}."
        )
    with file.faults():
        log = getattr(import_module(f"{__name__}.{module}"), function)(file.name, contents, reading)
    return _guarded(_with_partitions(log, file.partitions), file)


def _guarded(log: Log, file: File) -> Log:
    def batches(wanted: list[int]) -> Batches:
        with file.faults():
            yield from log.batches(wanted)

    return replace(log, batches=batches)


def _with_partitions(log: Log, partitions: dict[str, str | None]) -> Log:
    """A folder's name is text like a cell of a CSV file: `item=7` is a number, and `item=007` is not."""
    added = {name: value for name, value in partitions.items() if name not in log.columns}
    if not added:
        return log
    own = len(log.columns)

    def constant(text: str | None, rows: int) -> pa.Array:
        whole = text is not None and text.isdecimal() and len(text) < 19 and str(int(text)) == text
        value = to_arrow(np.array([int(text or 0)], np.int64)) if whole else texts([text])
        return pa.DictionaryArray.from_arrays(to_arrow(np.zeros(rows, np.int32)), value)

    def batches(wanted: list[int]) -> Batches:
        inner = [at for at in wanted if at < own] or [0]
        for batch in log.batches(inner):
            columns = dict(zip(inner, batch, strict=True))
            values = list(added.values())
            yield [columns[at] if at < own else constant(values[at - own], len(batch[0])) for at in wanted]

    return replace(log, columns=[*log.columns, *added], batches=batches)
