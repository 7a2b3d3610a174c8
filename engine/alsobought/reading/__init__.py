"""From a file, frame or matrix to Purchases.

    sources/   a source is one or more files, here or in a bucket, perhaps packed
    formats/   a file or a frame is a `log`: named columns that come in batches, each with one of the `roles`
    columns/   batches become one small number a row and role
    rows/      the rows that count become `pairs`, and those a canonical sparse matrix

A sparse matrix goes through `matrices` instead. `catalogues` and `id_lists` read the tables beside a log, and
`ledger` keeps a log's single rows for recommending. Each stage is imported only when a source needs it.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from alsobought.contract import Namespace
from alsobought.errors import SettingsError
from alsobought.ids import Ids
from alsobought.memory.budget import Budget
from alsobought.options.declaring import flag, sort_keywords
from alsobought.options.reading import WITHHELD, Reading
from alsobought.options.running import Running
from alsobought.purchases import Purchases
from alsobought.reading.matrices import is_matrix, is_saved_matrix, load_matrix, read_matrix
from alsobought.reading.sources import find_files, input_files, is_one_path, is_path

__all__ = ["input_files", "read", "read_ids"]


def read(
    source: Any,
    *,
    keep_times: bool = False,
    keep_unsold: bool = False,
    threads: int | None = None,
    xp: Namespace = np,
    budget: Budget | None = None,
    **options: Any,
) -> Purchases:
    """Read purchases from a path, URI, glob or folder, a list of those, a data frame or a sparse matrix.

    `options` are the fields of `Reading`. `keep_times` keeps when each purchase was made, for time windows
    and decay. `keep_unsold` adds the catalogue's items that nobody bought. With CuPy as `xp`, Parquet is
    read on the GPU where cuDF is installed, and a matrix is checked there. What is on a GPU stays there.
    `threads` limits the threads. Under a `budget`, a log that is too long for it passes through files.
    """
    reading = Reading(**sort_keywords(options, Reading)[0])
    for name, value in reading.given().items():
        if isinstance(value, str) and value == WITHHELD:
            raise SettingsError(f"The table does not store its {flag(name)}. Give it again.")

    files = find_files(source) if is_path(source) else []
    if isinstance(source, Purchases):
        if given := reading.given():
            raise SettingsError(
                f"These purchases are read already. Give {', '.join(given)} to alsobought.read."
            )
        purchases = source
    elif is_matrix(source) or is_saved_matrix(files, reading):
        matrix = load_matrix(files[0]) if files else source
        purchases = completed(read_matrix(matrix, reading, xp, Running(threads=threads)), source, reading)
    else:
        from alsobought.reading.columns.gathering import gather
        from alsobought.reading.formats import open_logs
        from alsobought.reading.rows.rules import to_purchases
        from alsobought.reading.rows.sieve import Sieve

        logs = open_logs(files or source, reading, xp)
        rows = gather(logs, reading, keep_times, budget=budget, threads=Running(threads=threads).threads)
        purchases = completed(to_purchases(Sieve(rows), keep_times), source, reading)

    if keep_times and purchases.times is None:
        raise SettingsError("This job needs the times of a log: alsobought.read(log, keep_times=True).")
    if keep_unsold and purchases.catalogue:
        from alsobought.reading.catalogues import add_unsold

        return add_unsold(purchases)
    return purchases


def read_ids(source: Any, role: str = "item") -> Ids:
    """The ids in a sequence, in a file with one id a line, or in a table's column for `role`."""
    from alsobought.reading.id_lists import read_id_list

    return read_id_list(source, role)


def completed(purchases: Purchases, source: Any, reading: Reading) -> Purchases:
    """The purchases with their catalogue, and with the paths that they were read from."""
    if reading.catalogue is not None:
        from alsobought.reading.catalogues import add_catalogue

        purchases = add_catalogue(purchases, reading)
    beside = (reading.catalogue, reading.exclude_items, reading.exclude_users)
    inputs = [source, *filter(is_one_path, beside)]
    return replace(purchases, files=tuple(path for input in inputs for path in input_files(input)))
