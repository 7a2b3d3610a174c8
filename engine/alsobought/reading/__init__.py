"""From a file, frame or matrix to Purchases.

    sources, formats/   a source is one or more logs, each yielding batches of Arrow columns
    roles               which column is the customer, the item, ...
    gathering           batches become one small number a row and role (numbering, amounts, moments)
    spool, shares       those wait in memory or in files, and come back whole or by ranges of customers
    sieve               which rows count
    rules, pairs        those rows become a canonical sparse matrix

A sparse matrix goes through `matrices` instead. Each step is imported only when a source needs it.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from alsobought.contract import Namespace
from alsobought.errors import SettingsError
from alsobought.ids import Ids
from alsobought.options.declaring import flag, sort_keywords
from alsobought.options.reading import WITHHELD, Reading
from alsobought.purchases import Purchases
from alsobought.reading.matrices import is_matrix, load_matrix, read_matrix
from alsobought.reading.sources import find_files, input_files, is_one_path, is_path, open_logs
from alsobought.reading.sources.files import File
from alsobought.scale.budget import Budget

__all__ = ["input_files", "read", "read_ids"]


def read(
    source: Any,
    *,
    keep_times: bool = False,
    keep_unsold: bool = False,
    xp: Namespace = np,
    budget: Budget | None = None,
    **options: Any,
) -> Purchases:
    """Read purchases from a path, URI, glob or folder, a list of those, a data frame or a sparse matrix.

    `options` are the fields of `Reading`. `keep_times` keeps when each purchase was made, for time windows
    and decay. `keep_unsold` adds the catalogue's items that nobody bought. With CuPy as `xp`, Parquet is
    read on the GPU where cuDF is installed. What is on a GPU already stays there.
    Under a `budget`, a log that is too long for it passes through files.
    """
    reading = Reading(**sort_keywords(options, Reading)[0])
    for name, value in reading.given().items():
        if isinstance(value, str) and value == WITHHELD:
            raise SettingsError(f"The table does not store its {flag(name)}. Give it again.")

    purchases = source if isinstance(source, Purchases) else _read(source, reading, keep_times, xp, budget)
    if purchases is source and (given := reading.given()):
        raise SettingsError(f"These purchases are read already. Give {', '.join(given)} to alsobought.read.")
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


def is_saved_matrix(files: list[File], reading: Reading) -> bool:
    return len(files) == 1 and (reading.format or Path(files[0].path).suffix.lower()[1:]) == "npz"


def _read(source: Any, reading: Reading, keep_times: bool, xp: Namespace, budget: Budget | None) -> Purchases:
    files = find_files(source) if is_path(source) else []
    if is_saved_matrix(files, reading):
        purchases = read_matrix(load_matrix(files[0]), reading)
    elif is_matrix(source):
        purchases = read_matrix(source, reading)
    else:
        from alsobought.reading.columns.gathering import gather
        from alsobought.reading.rows.rules import to_purchases
        from alsobought.reading.rows.sieve import Sieve

        rows = gather(open_logs(files or source, reading, xp), reading, keep_times, budget)
        purchases = to_purchases(Sieve(rows), keep_times)
    return completed(purchases, source, reading)


def completed(purchases: Purchases, source: Any, reading: Reading) -> Purchases:
    """The purchases with their catalogue, and with the paths that they were read from."""
    if reading.catalogue is not None:
        from alsobought.reading.catalogues import add_catalogue

        purchases = add_catalogue(purchases, reading)
    beside = (reading.catalogue, reading.exclude_items, reading.exclude_users)
    inputs = [source, *filter(is_one_path, beside)]
    return replace(purchases, files=tuple(path for input in inputs for path in input_files(input)))
