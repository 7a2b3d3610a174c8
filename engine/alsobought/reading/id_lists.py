"""Lists of ids: a sequence, a file with one id a line, or a column of a table."""

from collections.abc import Iterable, Iterator
from typing import Any

from alsobought.errors import InputError, SettingsError
from alsobought.ids import Ids
from alsobought.options.reading import Reading
from alsobought.reading.columns.numbering import IdColumn
from alsobought.reading.formats import open_id_list, open_logs
from alsobought.reading.formats.frames import column_log, is_frame
from alsobought.reading.log import Log, blaming
from alsobought.reading.roles import find_column, guess, has_column, is_usual_name
from alsobought.reading.sources import find_files, is_one_path


def read_id_list(source: Any, role: str, name_in_log: str | None = None) -> Ids:
    if isinstance(source, Ids):
        return source
    ids = IdColumn()
    for log in _logs(source, role, name_in_log):
        at = key_column(log, role, name_in_log) if len(log.columns) > 1 else 0
        with blaming(log.name, log.columns[at]):
            for (column,) in log.batches([at]):
                ids.add(column, log.typed)
    with blaming("The list of ids", role):
        return ids.finish().ids


def key_column(log: Log, role: str, name_in_log: str | None) -> int:
    """The column of ids in a table beside the log: named as in the log, or as usual, or "id"."""
    if name_in_log and has_column(log, name_in_log):
        return find_column(log, name_in_log, f"--{role}")
    found = guess(log.columns, role)
    if has_column(log, "id") and all(is_usual_name(log.columns[at], "label") for at in found):
        return find_column(log, "id", f"--{role}")
    if len(found) == 1:
        return found[0]
    raise InputError(
        f"{log.name} has no single column that is known to hold the {role} ids. "
        f"Name that column {role!r} in its header."
    )


def _logs(source: Any, role: str, name_in_log: str | None) -> Iterator[Log]:
    if is_one_path(source):
        for file in find_files(source):
            yield from open_id_list(file, role, name_in_log)
    elif is_frame(source):
        yield from open_logs(source, Reading())
    elif isinstance(source, Iterable):
        yield column_log(source)
    else:
        raise SettingsError(f"Expected a file or a sequence of ids, not {source!r}.")
